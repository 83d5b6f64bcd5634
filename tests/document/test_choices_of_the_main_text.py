"""Which class, cohort, rater and panel the main text picks, in studies counted by hand."""

import re
from dataclasses import replace

import pandas as pd
import pytest

from clineval.report.blocks import Document
from clineval.report.manuscript.abstract import write_abstract
from clineval.report.manuscript.cross_references import CrossReferences
from clineval.report.manuscript.figures import draw_main_figures, draw_top_k
from clineval.report.manuscript.methods import write_methods
from clineval.report.references import Citations
from tests.document.building import main_text
from tests.document.spelled import CALLS, labels_of, report_of, spelled, with_probabilities
from tests.printed import drawn

TRUTH = "aaaaa bbb cc"


def figures_of(report):
    return {figure.wide.anchor: figure for figure in draw_main_figures(report)}


def methods_of(report):
    return write_methods(report, Citations(), CrossReferences({}, Document("", "", []), []))


@pytest.mark.parametrize(
    ("truth", "positive"), [("aabbb", "a"), ("aaabb", "b"), ("aabb", "b"), ("aabbc", "")]
)
def test_the_positive_class_is_the_rarer_of_two_wherever_it_is_listed(truth, positive):
    report = report_of(spelled(truth=truth, predicted=truth), classes=sorted(set(truth)))
    assert report.positive_class == positive


def test_a_lone_reader_is_named_and_two_are_averaged():
    table = spelled(truth=TRUTH, x="aaaaa bbb ca", y="aaabb bcc cc")
    options = {"metrics": ["accuracy"]}
    one = write_abstract(report_of(table, readers=["x"], **options))
    assert "The accuracy of Reader 1 was 0.900 (" in one
    two = write_abstract(report_of(table, readers=["x", "y"], **options))
    assert "The accuracy of the average reader was 0.750 (" in two


def test_a_measure_on_fewer_cases_than_the_others_says_how_many():
    table = with_probabilities(spelled(truth=TRUTH, predicted="aaaab bbc cc"), "aaaab bbc cc")
    table.loc[0, ["p_a", "p_b", "p_c"]] = None
    report = report_of(table, primary_metric="brier", metrics=["brier", "accuracy"])
    brier = (7 * (0.2**2 + 2 * 0.1**2) + 2 * (0.9**2 + 0.8**2 + 0.1**2)) / 9
    text = main_text(report.results)
    assert re.search(rf"The Brier score of the model was {brier:.3f} \([^)]*\) on 9 cases\.", text)
    assert "Accuracy was 0.800 (0.444 to 0.975; 8 of 10;" in text


def test_the_methods_cite_fleiss_only_if_his_kappa_was_computed():
    table = spelled(x=TRUTH, y="aaaaa bbb ca", z="aaabb bcc cc")
    assert "measured by Fleiss' kappa" in methods_of(
        report_of(table, readers=list("xyz"), metrics=["fleiss_kappa"])
    )
    assert "Fleiss" not in methods_of(report_of(table, readers=list("xyz"), metrics=["gwet_ac1"]))


def test_the_methods_describe_no_interval_if_there_is_none():
    table = with_probabilities(spelled(truth=TRUTH), "aaaab bbc cc")
    report = report_of(table, metrics=["prevalence"], design="fixed")
    assert not re.search("interval|CIs", methods_of(report))


@pytest.mark.parametrize(("order", "names"), [("abcd", "b and d"), ("dcba", "d and b")])
def test_the_lowest_sensitivity_names_all_classes_that_share_it(order, names):
    """Classes a and c have all of theirs found, and b and d half."""
    table = spelled(truth="aa bb ccc dddd", predicted="aa ba ccc ddaa")
    text = main_text(report_of(table, classes=list(order)).results)
    assert f"Sensitivity was lowest for {names} (3 of 6 cases together;" in text


@pytest.mark.parametrize(
    ("predicted", "sentence"),
    [
        ("aaaab bcc cc", "The most frequent error was b classified as c (2 of 3 cases;"),
        ("aaabb bcc ca", "One of the most frequent errors was a classified as b (2 of 5 cases;"),
    ],
)
def test_the_most_frequent_error_is_found_by_its_count(predicted, sentence):
    assert sentence in main_text(report_of(spelled(truth=TRUTH, predicted=predicted)).results)


@pytest.mark.parametrize(
    ("readers", "sentence"),
    [
        ("x", "The most frequent error was a classified as b (2 of 5 cases;"),
        ("xy", "Figure 2 shows the results of Reader 1."),
        ("xyz", "Figure 2 shows the results of the majority vote."),
    ],
)
def test_beside_an_average_of_readers_no_error_passes_for_theirs(readers, sentence):
    table = spelled(truth=TRUTH, x="aaabb bbb cc", y="aaaaa ccc cc", z="aaabb bbb ca")
    text = main_text(report_of(table[["truth", *readers]], readers=list(readers)).results)
    assert sentence in text
    assert ("most frequent error" in text) == (readers == "x")


class TestTopK:
    TABLE = with_probabilities(spelled(truth="aaa bbb cc dd", call="aa- bbc cc da"), "aab bbc cc da")
    METRICS = ("accuracy", "top2_accuracy")
    NOTE = "Unanswered cases are ranked too."

    def figure(self, **models):
        return next(draw_top_k(report_of(self.TABLE, models=models, metrics=self.METRICS)))

    def test_a_model_without_a_ranking_does_not_remove_the_others(self):
        figure = self.figure(plain={"predicted": "call"}, ranker={"probabilities": "p_{}"})
        assert [label for label in labels_of(figure.chart) if label.startswith("Top")] == ["Top 1", "Top 2"]
        assert self.NOTE not in figure.caption

    def test_the_caption_explains_missing_answers_of_any_model_that_ranks(self):
        silent = {"predicted": "call", "probabilities": "p_{}"}
        assert self.NOTE in self.figure(ranker={"probabilities": "p_{}"}, silent=silent).caption


class TestFigureOfTheReaders:
    """Five classes, listed so that the largest comes last. Nobody read the cases of class a."""

    TRUTH = "aa bbb cccc ddddd eeeeee"

    @pytest.fixture(scope="class")
    @classmethod
    def figure(cls):
        table = spelled(truth=cls.TRUTH, x="-- bbb cccd ddddd eeeeee", y="-- bbc cccc dddee eeeeed")
        table = with_probabilities(table, "ab bbb cccc dddde eeeeee")
        report = report_of(table, readers=["x", "y"], classes=list("abcde"), metrics=[*CALLS, "auroc"])
        return figures_of(report)["readers-main"]

    def test_the_classes_that_were_read_stand_largest_first(self, figure):
        assert [label for label in labels_of(figure.narrow) if label in set("abcde")][:4] == list("edcb")
        assert "Sensitivity by class. Largest class first" in figure.wide.caption

    def test_the_curves_are_of_the_four_largest_classes(self, figure):
        assert [title.split()[0] for title in drawn.titles(figure.narrow)[-4:]] == list("edcb")
        assert "Curves are of the four largest classes." in figure.wide.caption


class TestTwoCohorts:
    """The readers read only at site p, which is the smaller."""

    ROC = "Receiver operating characteristic curves"

    @pytest.fixture(scope="class")
    @classmethod
    def report(cls):
        small = spelled(truth="aaaa bbb", x="aaab bbb", y="aaaa bba").assign(site="p")
        large = spelled(truth="aaaaaa bbbb").assign(site="q")
        parts = [with_probabilities(small, "aaab bbb"), with_probabilities(large, "aaaaab bbba")]
        metrics = [*CALLS, "auroc", "average_precision"]
        return report_of(
            pd.concat(parts, ignore_index=True), readers=["x", "y"], cohort="site", metrics=metrics
        )

    def test_the_roc_curve_moves_to_the_readers_figure_if_any_cohort_has_readers(self, report):
        figures = figures_of(report)
        assert "Precision–recall curves" in figures["model-main"].wide.caption
        assert self.ROC not in figures["model-main"].wide.caption
        assert self.ROC in figures["readers-main"].wide.caption
        without = figures_of(replace(report, cohorts=report.cohorts[1:]))
        assert self.ROC in without["model-main"].wide.caption
        assert "readers-main" not in without

    def test_the_matrix_is_of_the_largest_cohort(self, report):
        assert "Predictions of the model in cohort q" in figures_of(report)["model-main"].wide.caption


def test_a_cohort_without_the_positive_class_removes_no_panel_of_the_other():
    both = spelled(truth="aaaa bbb", x="aaab bbb", y="aaaa bba", p_b=[0.1, 0.2, 0.3, 0.6, 0.4, 0.7, 0.9])
    table = pd.concat([both.assign(site="p"), both[:4].assign(site="q")], ignore_index=True)
    figures = figures_of(report_of(table, readers=["x", "y"], cohort="site", probabilities={"b": "p_b"}))
    assert "reader-classes-panel" in figures["readers-main"].letters
    assert "probability of b, for the model in cohort p." in figures["model-main"].wide.caption


def test_the_matrix_is_of_the_external_cohort_even_if_it_is_smaller():
    table = spelled(truth="aaabb aab", predicted="aabbb aab", site=["internal"] * 5 + ["external"] * 3)
    caption = figures_of(report_of(table, cohort="site"))["model-main"].wide.caption
    assert "Predictions of the model in the external cohort" in caption


def test_a_figure_with_nothing_to_show_is_left_out():
    reads = spelled(x=TRUTH, y="aaaaa bbb ca", z="aaabb bcc cc")
    scored = report_of(reads, truth="x", predicted="y", readers=["z"], metrics=["prevalence"])
    assert list(figures_of(scored)) == ["flow-main", "model-main"]
    assert list(figures_of(report_of(reads, readers=list("xyz"), metrics=["gwet_ac1"]))) == ["flow-main"]
