"""The introduction, the headline table and the figure of the first page, in studies counted by hand."""

from dataclasses import replace

import pandas as pd
import pytest

import clineval
from clineval.questions.summary.report import build_headline_table, draw_against_readers, draw_by_class_size
from clineval.report.blocks import Subhead
from clineval.report.manuscript.figures import draw_main_figures
from clineval.report.numbers import load_style
from tests.document.building import by_name, printed
from tests.document.spelled import labels_of, report_of, spelled, text_in, with_probabilities
from tests.printed import drawn

TRUTH = "aaaaa bbb cc"
READS = {"truth": TRUTH, "predicted": "aaaab bbc cc", "x": "aaaaa bbb ca", "y": "aaabb bcc cc"}
RATED = {"readers": ["x", "y", "z"], "reader_scores": {"i": "{reader}_r"}, "scale": "score"}


def rated():
    """Of the 24 pairs of an ill and a well case, the readers order 21.5, 24 and 12 rightly."""
    return spelled(
        truth="iiii wwwwww",
        x_r=[5, 4, 3, 2, 1, 1, 1, 1, 1, 4],
        y_r=[5, 5, 5, 5, 1, 2, 1, 2, 1, 2],
        z_r=[5, 4, 1, 1, 3, 2, 2, 2, 2, 2],
    )


def first(cell):
    return cell.split()[0]


@pytest.mark.parametrize(
    ("truth", "size"),
    [
        ("abc", "3 cases. There were three classes, each with 1 case"),
        ("abcc", "4 cases. There were three classes, each with 1 to 2 cases"),
        ("aabbcc", "6 cases. There were three classes, each with 2 cases"),
        ("aabb", "4 cases. The reference diagnosis was b in 2 cases and a in 2"),
    ],
)
def test_the_size_of_the_classes_is_singular_only_if_none_has_a_second_case(truth, size):
    assert f"The analysis included {size}." in text_in(
        report_of(spelled(truth=truth, predicted=truth)), "summary"
    )


def test_readers_who_only_rate_are_reported_as_their_average():
    report = report_of(rated(), metrics=["macro_auroc", "auroc"], **RATED)
    (table,) = build_headline_table(report)
    assert {name: first(row["Macro AUROC"]) for name, row in by_name(table).items()} == {
        "Average reader": f"{(21.5 + 24 + 12) / 72:.3f}",
        "Majority-class baseline": "0.500",
    }
    captions = [figure.wide.caption for figure in draw_main_figures(report)]
    assert not any("Reader 1" in caption for caption in captions)
    assert "ROC curves of the readers" in captions[-1]


def test_the_console_singles_out_none_of_the_readers_who_only_rate():
    def console(readers):
        options = RATED | {"readers": readers, "metrics": ["macro_auroc"], "replicates": 20}
        return str(clineval.evaluate(rated(), **options))

    assert "--- Reader" not in console(["x", "y", "z"])
    assert "--- Reader 2: 10 cases ---" in console(["x", "y"])


def test_a_measure_in_which_lower_is_better_can_lead():
    table = with_probabilities(spelled(truth=TRUTH), "aaaab bbc cc")
    (headline,) = build_headline_table(report_of(table, primary_metric="brier", metrics=["brier"]))
    right, wrong = 0.2**2 + 2 * 0.1**2, 0.9**2 + 0.8**2 + 0.1**2
    assert first(by_name(headline)["Model"]["Brier score"]) == f"{(8 * right + 2 * wrong) / 10:.3f}"


def test_the_footnote_on_missing_answers_stands_if_any_model_abstains():
    def footnote(old):
        table = spelled(truth=TRUTH, new="aaaab bbc cc", old=old)
        (headline,) = build_headline_table(report_of(table, models={"new": "new", "old": "old"}))
        return headline.footnote

    assert "Unanswered cases count as errors." in footnote("aaaa- bbb cc")
    assert "Unanswered" not in footnote("aaaaa bbb cc")


class TestAgainstReaders:
    """The model has 8 of 10 right, and the readers 9 and 6."""

    @pytest.fixture(scope="class")
    @classmethod
    def two_sites(cls):
        """At site q, the model was not run."""
        rows = [
            (site, f"{site}{case}", truth, rater, call)
            for site in "pq"
            for rater in ("predicted", "x", "y")
            if (site, rater) != ("q", "predicted")
            for case, (truth, call) in enumerate(spelled(**READS)[["truth", rater]].to_numpy())
        ]
        table = pd.DataFrame(rows, columns=["site", "case", "truth", "rater", "call"])
        options = {"rater": "rater", "predicted": "call", "case": "case", "truth": "truth"}
        return report_of(table, cohort="site", readers=["x", "y"], primary_metric="accuracy", **options)

    def test_the_title_names_the_model_if_any_cohort_has_it(self, two_sites):
        (both,) = draw_against_readers(two_sites)
        (without,) = draw_against_readers(replace(two_sites, cohorts=two_sites.cohorts[1:]))
        assert (both.title, without.title) == ("The model compared with the readers", "The readers")
        assert "Differences are paired" in both.caption
        assert "difference" not in without.caption.lower()

    def test_each_cohort_has_its_own_rows(self, two_sites):
        (table,) = build_headline_table(two_sites)
        names = [row.text if isinstance(row, Subhead) else row[0] for row in table.rows]
        assert names[:4] == ["Cohort p", "predicted", "Average reader", "Majority-class baseline"]
        assert [first(row[3]) for row in printed(table)[:3]] == ["0.800", "0.750", "0.500"]

    def test_points_are_explained_only_for_a_difference_in_percent(self, two_sites):
        percent = replace(two_sites, style=load_style("percent"))
        assert next(draw_against_readers(percent)).caption.endswith("pp, percentage points.")
        assert "pp" not in next(draw_against_readers(two_sites)).caption
        assert "pp" not in next(draw_against_readers(replace(percent, cohorts=percent.cohorts[1:]))).caption

    def test_the_margin_is_drawn_only_where_it_was_judged(self):
        def figure(**options):
            report = report_of(spelled(**READS), readers=["x", "y"], margin=0.1, **options)
            return next(draw_against_readers(report))

        judged = figure(primary_metric="accuracy")
        assert "Non-inferiority requires a lower limit above −0.1." in judged.caption
        assert "Margin of non-inferiority" in labels_of(judged.chart)
        unjudged = figure(primary_metric="brier")
        assert "Non-inferiority" not in unjudged.caption
        assert "Margin of non-inferiority" not in labels_of(unjudged.chart)


def test_results_by_class_size_are_of_calls_if_any_model_makes_them():
    table = spelled(truth="iiii wwwwww", call="iiiw wwwwwi", score=[5, 4, 3, 2, 1, 1, 1, 1, 1, 4])
    models = {"caller": {"predicted": "call"}, "scorer": {"probabilities": {"i": "score"}}}
    report = report_of(table, models=models, scale="score", metrics=["sensitivity", "ppv", "auroc"])

    def panels(report):
        (figure,) = draw_by_class_size(report)
        return drawn.titles(figure.chart), "PPV, positive" in figure.caption

    assert panels(report) == (["Sensitivity", "PPV"], True)
    assert panels(replace(report, rater="scorer")) == (["AUROC"], False)


def test_a_reader_without_a_result_has_no_dot_beside_the_average():
    """Reader z saw only well cases at site p, and so has no AUROC there."""
    partly = rated().assign(site="p", z_r=[None] * 4 + [3, 2, 2, 2, 2, 2])
    table = pd.concat([partly, rated().assign(site="q")], ignore_index=True)
    (figure,) = draw_against_readers(report_of(table, cohort="site", metrics=["macro_auroc"], **RATED))
    dots = sorted(24 * drawn.points(drawn.to_figure(figure.chart).axes[0], "Each reader")[:, 0])
    assert dots == pytest.approx([12, 21.5, 21.5, 24, 24])


def test_a_model_with_scores_alone_has_a_row_on_the_cases_read():
    """It orders 21.5 of the 24 pairs rightly, and all 9 among the six cases that were read."""
    read = [1, 1, 1, None, 1, 1, 1, None, None, None]
    table = rated().rename(columns={"x_r": "score"})
    table[["y_r", "z_r"]] = table[["y_r", "z_r"]].mul(pd.Series(read), axis=0)
    options = RATED | {"readers": ["y", "z"], "probabilities": {"i": "score"}, "metrics": ["macro_auroc"]}
    (headline,) = build_headline_table(report_of(table, **options))
    rows = {name: (row["Cases"], first(row["Macro AUROC"])) for name, row in by_name(headline).items()}
    assert rows["Model"] == ("10", f"{21.5 / 24:.3f}")
    assert rows["Model, on the cases read"] == ("6", "1.000")
