"""What the internal review prints and draws."""

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

from clineval.questions.verdict.results import PassMark
from clineval.report.manuscript.abstract import write_abstract
from clineval.report.report import Report
from clineval.writers.pdf import write_pdf
from tests.choices.studies import TEST, evaluated, two_cohorts, with_old_model
from tests.document.building import build_document, by_name, figures_in, methods_text, printed, tables_in
from tests.helpers import row
from tests.printed import drawn

OPTIONS = {
    "models": {"old": "old_{}", "new": "p_{}"},
    "select_by": "accuracy",
    "aim": {"accuracy": 0.9, "set_coverage": 0.9, "specificity:*": 0.95},
    "template": "internal-review",
    "metrics": None,
}


def pages(result, tmp_path):
    results = result._results
    write_pdf(build_document(results), tmp_path / "review.pdf")
    return [" ".join(page.extract_text().split()) for page in PdfReader(tmp_path / "review.pdf").pages]


@pytest.fixture(scope="module")
def review(tmp_path_factory):
    table, folder = with_old_model(two_cohorts()), tmp_path_factory.mktemp("earlier")
    first = evaluated(
        table, **OPTIONS | {"pass_marks": {"accuracy": 0.5}, "formats": [], "metrics": "accuracy"}
    )
    later = with_old_model(two_cohorts(test=200, seed=7))
    marks = {"answer_rate": 0.3, "accuracy": 0.93, "accuracy vs old": 0, "brier": 0.5}
    return first, evaluated(later, earlier=first.report(folder), pass_marks=marks, **OPTIONS)


def test_page_1_has_all_that_the_decision_rests_on(review, tmp_path):
    result = review[1]
    first, second, *_ = pages(result, tmp_path)
    cut_off, more = (
        row(result.tidy(), "cut_off", rater="new", **TEST)["estimate"],
        result._results.get_outputs(PassMark)[1].more_cases,
    )
    for text in (
        "Verdict: not yet known",
        "Of four pass marks for new in the test cohort, three were met and one was not settled",
        f"would take about {more} more cases in the test cohort",
        "The choices were made on 600 patients in the tuning cohort",
        f"is at least {cut_off}, a cut-off chosen for an accuracy of 0.9",
        "Every model",
        "Its verdict was go",
    ):
        assert text in first
    assert "Details" in second[:80] and "Results by class" in second


def test_each_mark_is_drawn_against_its_interval(review):
    results = review[1]._results
    figure = figures_in(results, "verdict")["Pass marks"]
    assert [" ".join(axes.texts[0].get_text().split()) for axes in figure.axes] == [
        "Answer rate in the test cohort",
        "Accuracy among the answered in the test cohort",
        "Accuracy on all cases minus that of old in the test cohort",
        "Brier score in the test cohort",
    ]
    for axes, mark in zip(figure.axes, results.get_outputs(PassMark), strict=True):
        _, interval, point = (line.get_xdata() for line in axes.lines)
        assert [*point, *interval] == pytest.approx(list(mark.actual[2:5]))
        assert np.mean(axes.get_xlim()) == pytest.approx(mark.mark)
    shaded = [axes.patches[0].get_bbox().xmax > np.mean(axes.get_xlim()) + 1e-9 for axes in figure.axes]
    assert shaded == [True, True, True, False]  # a Brier score passes on the left
    assert [text for text, _, _ in drawn.texts(figure) if "et" in text[-6:] and text[0] in "MN"] == [
        "Met",
        "Not settled",
        "Met",
        "Met",
    ]


def test_the_earlier_results_stand_beside_the_new(review):
    table = by_name(tables_in(review[1]._results, "verdict")["Since the earlier report"])
    assert list(table) == ["Test cohort, earlier", "Test cohort, now"]
    for result, cells in zip(review, table.values(), strict=True):
        found = row(result.tidy(), "accuracy", rater="new", **TEST)
        expected = "{estimate:.3f} ({conf_low:.3f}, {conf_high:.3f}), n = {denominator:.0f}".format(**found)
        assert cells["Accuracy among the answered"] == expected


def test_the_tuning_cohort_comes_first_and_is_marked(review):
    results = review[1]._results
    for table in (
        tables_in(results, "summary")["Headline measures"],
        tables_in(results, "choices")["Results at the cut-off"],
    ):
        assert table.rows[0].text == "Tuning cohort (not a test)"
    assert "tuning cohort is not a test" in tables_in(results, "cohorts")["Results by cohort"].footnote
    abstract = write_abstract(Report.from_results(results))
    assert "on 200 cases in the test cohort" in abstract and "tuning" not in abstract
    assert "Every choice was made on the tuning cohort alone" in str(methods_text(results))


def test_the_tables_of_the_choices_hold_the_results(review):
    rows, tables = review[1].tidy(), tables_in(review[1]._results, "choices")
    lung = by_name(tables["Each class at its own threshold"])["lung"]
    assert float(lung["Threshold"]) == row(rows, "cut_off", "lung", rater="new", **TEST)["estimate"]
    assert lung["Specificity n/N"] == "{numerator:.0f}/{denominator:.0f}".format(
        **row(rows, "specificity", "lung", rater="new", **TEST)
    )
    lengths = next(each for each in printed(tables["Differential diagnoses"]) if each[0] == "Mean length")
    assert lengths[-1].startswith(f"{row(rows, 'set_size', rater='new', **TEST)['estimate']:.2f} (")


@pytest.mark.parametrize("paper", ["a4", "letter"])
def test_many_models_cohorts_and_marks_still_make_one_page(paper, tmp_path):
    table = two_cohorts(300, 400)
    table = table.assign(
        cohort=table["cohort"].mask(
            table["cohort"] == "test", np.resize([f"Site {each}" for each in "ABCDE"], 700)
        )
    )
    options = {
        "models": {f"m{place}": "p_{}" for place in range(6)},
        "aim": {"accuracy": 0.85},
        "template": "internal-review",
    }
    result = evaluated(
        table, paper=paper, pass_marks={"answer_rate": 0.99, "ppv:*": 0.1, "sensitivity:*": 0.9}, **options
    )
    first, second, *_ = pages(result, tmp_path)
    assert (
        "Verdict: no go" in first
        and "of the 55" in first
        and "Answer rate in" in first
        and "Details" in second[:80]
    )


def test_a_class_of_one_case_does_not_lead_the_weakest():
    calls = {"one": (0, 1), "weak": (12, 40), "good": (38, 40)}
    pairs = [
        (name, name if case < right else "other")
        for name, (right, size) in calls.items()
        for case in range(size)
    ]
    table = pd.DataFrame(pairs, columns=["truth", "predicted"]).assign(patient=range(81))
    results = evaluated(table, predicted="predicted", metrics=None, template="internal-review")._results
    assert list(by_name(tables_in(results, "review")["Results by class"])) == ["weak", "one", "good"]
