"""Calls, abstentions, unscored cases, families and the target mix, where no two counts are the same."""

import pytest

from clineval.questions.performance.report import describe_accuracy_methods
from clineval.questions.performance.report_figures import build_confusion_grid
from clineval.questions.target_mix.report import describe_target_mix_methods
from clineval.report.blocks import Figure, ReportTable, Subhead
from tests.choices.counted import by_rater
from tests.document.spelled import CALLS, blocks_in, findings, headings_in, report_of, spelled, text_in

GAPS = {
    "truth": "truth",
    "unknown": ["u"],
    "abstain": ["?"],
    "metrics": [*CALLS, "answer_rate", "alert_rate"],
}
TWO_MODELS = {"cohort": "cohort", "models": {"one": "one", "two": "two"}}


def tables(report, section, anchor):
    return [block for block in blocks_in(report, section, ReportTable) if block.anchor == anchor]


def lines(report, section, anchor):
    """The rows of those tables, each as one text without the intervals."""
    return [
        row.text if isinstance(row, Subhead) else " | ".join(str(cell).split(" (")[0] for cell in row)
        for table in tables(report, section, anchor)
        for row in table.rows
    ]


@pytest.fixture(scope="module")
def second_cohort():
    """Only cohort y has abstentions and cases without a diagnosis."""
    table = spelled(
        cohort="xxxxxx yyyyyyyyyy yyyyy",
        truth=" aaabbc aaaabbbccc --uuu",
        one="   aaabba aa?bbb?cc? a?bb?",
        two="   aabbbc abbbbbcc?? ccccc",
    )
    return report_of(table, **GAPS, **TWO_MODELS)


@pytest.fixture(scope="module")
def fewer_for_the_lead():
    """The leading model lacks one case with a diagnosis and one without."""
    one = spelled(truth="aaaabbbccc --uuu", call="aa?bbb?cca abbb?").drop([9, 11])
    two = spelled(truth="aaaabbbccc --uuu", call="abbbbbcc?? ccccc")
    return report_of(by_rater(one=one, two=two), rater="rater", case="case", predicted="call", **GAPS)


def test_abstentions_in_the_second_cohort_alone_are_reported_there(second_cohort):
    assert headings_in(second_cohort, "abstention") == ["Abstention"]
    assert lines(second_cohort, "abstention", "abstention") == [
        "Cohort y",
        "one | 7/10 | 0.700 | 0.600 | 6/7 | 0.857 | 0.889",
        "two | 8/10 | 0.800 | 0.400 | 4/8 | 0.500 | 0.639",
    ]
    by_class = lines(second_cohort, "abstention", "class-abstention")
    assert by_class == ["a | 3/4 | 0.75", "b | 2/3 | 0.67", "c | 2/3 | 0.67"]
    assert findings(second_cohort)["Abstention"] == (
        "one gave no answer for 3 of 10 cases in cohort y. With unanswered cases excluded, and not counted "
        "as errors, accuracy was 0.857 (95% CI 0.421 to 0.996) in cohort y."
    )
    assert "Answer rate | 6/6 | 1.000 | 7/10 | 0.700" in lines(second_cohort, "calls", "overall-calls")
    (counts,) = tables(second_cohort, "calls", "class-counts")
    assert counts.footnote.startswith("An unanswered case is a false negative for its class.")


def test_a_class_has_a_row_if_any_model_left_one_of_its_cases_unanswered(fewer_for_the_lead):
    assert lines(fewer_for_the_lead, "abstention", "class-abstention") == [
        "a | 3/4 | 0.75 | 4/4 | 1.00",
        "b | 2/3 | 0.67 | 3/3 | 1.00",
        "c | 2/2 | 1.00 | 1/3 | 0.33",
    ]


def test_unscored_cases_in_the_second_cohort_alone_are_reported_there(second_cohort):
    """The two abstentions among them would be wrong whatever the diagnosis."""
    (bounds,) = lines(second_cohort, "missing_reference", "accuracy-bounds")
    assert bounds.endswith("6/10 | 0.600 | 6/15 | 0.400 | 9/15 | 0.600")
    assert lines(second_cohort, "missing_reference", "unscored") == [
        "Cohort y",
        "No reference diagnosis | 1/2 | 0.500",
        "Diagnosis not reached | 2/3 | 0.667",
    ]
    assert findings(second_cohort)["No reference diagnosis"] == (
        "Five of 21 cases had no reference diagnosis and were excluded. Without this exclusion, the accuracy "
        "of one could have been 0.400 to 0.600 in cohort y."
    )


def test_each_kind_of_unscored_case_is_set_against_the_scored_ones(second_cohort):
    (one,) = (subject for subject in second_cohort.subjects if subject.cohort.name == "y")
    gaps = [one.get("answer_rate", view=view, minus_view="scored") for view in ("no_reference", "unknown")]
    assert [gap.estimate for gap in gaps] == pytest.approx([1 / 2 - 7 / 10, 2 / 3 - 7 / 10])


def test_each_model_has_the_unscored_cases_that_it_was_given(fewer_for_the_lead):
    assert lines(fewer_for_the_lead, "missing_reference", "accuracy-bounds") == [
        "one | 6/9 | 0.667 | 6/13 | 0.462 | 9/13 | 0.692",
        "two | 4/10 | 0.400 | 4/15 | 0.267 | 9/15 | 0.600",
    ]
    assert lines(fewer_for_the_lead, "missing_reference", "unscored-calls") == [
        "a | 1/1 | 0/3 | 0/2 | 0/3",
        "b | 0/1 | 2/3 | 0/2 | 0/3",
        "c | 0/1 | 0/3 | 2/2 | 3/3",
    ]
    found = findings(fewer_for_the_lead)
    assert found["No reference diagnosis"] == (
        "Four of 13 cases given to one had no reference diagnosis and were excluded. Without this exclusion, "
        "the accuracy of one could have been 0.462 to 0.692."
    )
    assert found["Small classes"] == (
        "Every class had fewer than 10 cases, among the 9 cases of one. The smallest class, c, "
        "had two cases, so one case changes balanced accuracy by 16.7 percentage points."
    )


def test_a_matrix_has_a_column_and_a_total_for_no_answer(second_cohort):
    grid = build_confusion_grid(second_cohort, second_cohort.subjects[1])
    assert (grid.rows, grid.columns) == (["a", "b", "c"], ["a", "b", "c", "No answer"])
    assert grid.texts == [["2", "1", "", "1"], ["", "2", "", "1"], ["", "", "2", "1"]]
    assert (grid.row_margins["Total"], grid.column_margins["Total"]) == ([*"433"], [*"2323"])
    assert grid.shades[0, [0, 1, 3]].tolist() == [0.5, 0.25, 0.25]


def test_the_target_mix_is_that_of_the_named_cohort_and_counts_its_cases():
    """Cohort y has a, b and c as 1 : 2 : 1 by cases. In x, their sensitivities are 5/6, 1/2 and 1/2."""
    table = spelled(
        cohort=" xxxxxxxxxx yyyyyyyy",
        patient="0123456789 abccccde",
        truth="  aaaaaabbcc aabbbbcc",
        one="    aaaaabbaca abbbbacc",
        two="    aaabbbbbcc aabaaacb",
    )
    metrics = [*CALLS, "ppv", "npv", "prevalence", "mix_effect"]
    report = report_of(table, truth="truth", patient="patient", target_mix="y", metrics=metrics, **TWO_MODELS)
    assert lines(report, "target_mix", "target-mix") == [
        "Cohort x",
        "Study mix | 10 | 0.700",
        "Target mix | 10 | 0.583",
    ]
    assert lines(report, "target_mix", "class-target-mix") == [
        "Cohort x",
        f"a | 6/10 | 0.71 | 0.25 | {5 / 14:.2f} | {9 / 10:.3f}",
        f"b | 2/10 | 0.50 | 0.50 | {6 / 7:.2f} | {11 / 17:.3f}",
        f"c | 2/10 | 1.00 | 0.25 | 1.00 | {6 / 7:.3f}",
    ]
    assert tables(report, "target_mix", "class-target-mix")[0].caption == (
        "Results of one in cohort x, with the true classes reweighted to the class mix of cohort y."
    )
    assert findings(report)["Class mix"].startswith(
        "In cohort x, reweighting to the class mix of cohort y changed accuracy from 0.700 to 0.583 "
        "(difference −0.117, 95% CI "
    )
    assert "Accuracy | 7/10 | 0.700 | 6/8 | 0.750" in lines(report, "calls", "overall-calls")
    reweighting, interval = describe_target_mix_methods(report, str)
    assert reweighting.startswith("For the target mix")
    assert interval.endswith("resampled the patients of both cohorts.")
    # Only the second cohort has several cases of one patient.
    assert "binomial test on the effective number of patients." in " ".join(
        describe_accuracy_methods(report, str)
    )


def test_the_methods_tell_only_of_the_averages_that_were_computed(second_cohort):
    assert list(describe_accuracy_methods(second_cohort, str)) == [
        "Each class was assessed against all others (one-vs-rest).",
        "Macro averages give equal weight to each class with at least one true case.",
        "Balanced accuracy is the mean sensitivity.",
        "Accuracy was compared with the majority-class baseline (no-information rate) by a one-sided "
        "binomial test.",
        "Undefined values are reported as NA, with the reason.",
    ]


@pytest.mark.parametrize("metric", ["macro_f1", "macro_ppv", "macro_specificity", "accuracy"])
def test_any_one_macro_average_is_explained(metric):
    report = report_of(spelled(truth="aabc", call="abbc"), truth="truth", predicted="call", metrics=[metric])
    text = " ".join(describe_accuracy_methods(report, str))
    assert ("Macro averages give equal weight" in text) == (metric != "accuracy")
    assert ("Macro F1 is" in text) == (metric == "macro_f1")


def test_each_level_of_families_names_its_new_members_and_has_its_own_results(tmp_path):
    path = tmp_path / "families.csv"
    path.write_text("class,family,system\na,AB,ABC\nb,AB,ABC\nc,c,ABC\nd,d,d\ne,e,e\n")
    table = spelled(truth="aaaa bbb cc dd e", call="aabc bba cd cc e")
    metrics = [*CALLS, "ppv", "errors_within_family"]
    report = report_of(table, truth="truth", predicted="call", families=path, metrics=metrics)
    assert text_in(report, "families") == (
        "AB: a and b. Every other class is a family of its own. ABC: AB and c. The others stay as they were."
    )
    assert lines(report, "families", "families") == [
        f"Model | 8/12 | 0.667 | {(6 / 7 + 1 / 2 + 0 + 1) / 4:.3f} | 2/6 | 0.333",
        f"Model | 9/12 | 0.750 | {(8 / 9 + 0 + 1) / 3:.3f}",
    ]
    by_family = lines(report, "families", "each-family")
    assert by_family == ["AB | 6/7 | 0.86 | 6/6 | 1.00", "ABC | 8/9 | 0.89 | 8/10 | 0.80"]
    figures = blocks_in(report, "families", Figure)
    assert [(figure.title[-9:], "Frames mark families" in figure.caption) for figure in figures] == [
        ("(level 1)", True),
        ("(level 2)", False),
    ]
    views = ["", *report.results.hierarchy]
    frames = [build_confusion_grid(report, report.subjects[0], view).families for view in views]
    assert frames == [{range(2): "AB"}, {range(2): "ABC"}, {}]
    (confusions,) = tables(report, "calls", "confusions")
    ((truth, call, of_class, of_errors),) = (row for row in confusions.rows if not isinstance(row, Subhead))
    assert (truth, call, of_class.values[:2], of_errors.values[:2]) == ("d", "c", (2, 2), (2, 6))
    assert confusions.caption.endswith("up to 10. Those made only once are left out.")


@pytest.mark.parametrize(
    ("right", "level", "verdict"),
    [(15, 0.95, None), (15, 0.96, "was not clearly above"), (10, 0.95, "was not above")],
)
def test_guessing_is_tested_on_one_side_at_the_studys_level_for_a_model_that_does_not_lead(
    right, level, verdict
):
    """15 or more of 20 have a chance of 0.0207 by guessing."""
    truth = "ab" * 10
    table = spelled(truth=truth, one=truth, two=truth[:right] + ("ba" * 10)[right:])
    report = report_of(table, truth="truth", models=TWO_MODELS["models"], level=level)
    text = findings(report).get("Accuracy not above the baseline")
    if verdict:
        assert text.startswith(
            f"The accuracy of two {verdict} the majority-class baseline ({right / 20:.3f}, "
        )
        assert text.endswith("; baseline 0.500).")
    else:
        assert text is None


def test_missed_classes_are_told_for_each_model_and_classes_only_predicted_for_the_leading_one():
    table = spelled(truth="aaaa bbb cc dd ee", one="aaaz zzb aa dd ee", two="yyaa aaa cc aa ee")
    found = findings(report_of(table, truth="truth", models=TWO_MODELS["models"], classes=[*"abcdeyz"]))
    assert found["Missed classes"] == (
        "The sensitivity of one was zero for c (0 of 2 cases). "
        "The sensitivity of two was zero for b and d (0 of 5 cases)."
    )
    assert found["Classes only predicted"].startswith("one made 3 predictions of z, which had no true case.")
    assert found["Small classes"] == (
        "Every class had fewer than 10 cases. The smallest three classes had two cases each, so one "
        "case changes balanced accuracy by 10.0 percentage points."
    )
