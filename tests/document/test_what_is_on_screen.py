"""The console, and the advice where a plot cannot be drawn, in studies that lack something."""

from dataclasses import replace
from math import nan

import pandas as pd
import pytest

import clineval
from clineval.core.errors import InputError
from clineval.report.console import _RStyle
from clineval.report.explorer import draw_class_figures
from clineval.report.plots import lay_out_layers
from tests.document.spelled import report_of, spelled, with_probabilities

CASES = spelled(truth="aaaaa bbb c", predicted="aaaab bbc c")


def console(table, **options):
    return str(clineval.evaluate(table, replicates=20, **options))


def test_the_test_against_guessing_is_printed_only_with_accuracy():
    """Seven of nine are right, where always naming a would be right 5 times in 9."""
    p = sum(ways * (5 / 9) ** right * (4 / 9) ** (9 - right) for right, ways in ((7, 36), (8, 9), (9, 1)))
    assert f"P-Value [Acc > NIR] : {p:.3g}\n" in console(CASES, metrics=["accuracy", "no_information_rate"])
    alone = console(CASES, metrics=["no_information_rate"])
    assert "No Information Rate : 0.556" in alone and "P-Value" not in alone


@pytest.mark.parametrize(("p", "text"), [(nan, "NA"), (1e-20, "< 2.2e-16"), (0.000012345, "1.23e-05")])
def test_p_values_are_printed_as_r_prints_them(p, text):
    assert _RStyle(format=1).format_p(p) == text


def test_a_matrix_of_over_a_hundred_classes_gives_way_to_the_confusions():
    labels = [f"k{number}" for number in range(101)]
    text = console(pd.DataFrame({"truth": labels, "predicted": ["k1", *labels[1:]]}), metrics=["accuracy"])
    assert "The matrix is too wide for the console" in text and "100/101" in text


def test_the_console_shows_each_model_only_if_no_cohort_has_many():
    def shown(models_at_q):
        parts = [
            CASES.assign(site=site, model=model, case=[f"{site}{case}" for case in range(9)])
            for site, models in (("p", "uv"), ("q", models_at_q))
            for model in models
        ]
        table = pd.concat(parts, ignore_index=True)
        report = report_of(table, cohort="site", rater="model", case="case", metrics=["accuracy"])
        return [subject.cohort.name + subject.rater for subject in replace(report, on_console=True).subjects]

    assert shown("uvw") == ["pu", "pv", "qu", "qv", "qw"]
    assert shown("uvwx") == ["pu", "qu"]


class TestPlotThatCannotBeDrawn:
    ASKED = "and its measures for the rater, cohort and classes asked for"
    TOO_FEW = "A curve needs two cases of the class or more."

    @pytest.fixture(scope="class")
    @classmethod
    def report(cls):
        """There are no probabilities. Class c has one case at either site, and b has one at q."""
        table = pd.concat([CASES.assign(site="p"), spelled(truth="aabc", predicted="aabc").assign(site="q")])
        report = report_of(table.reset_index(drop=True), cohort="site", metrics=["accuracy"])
        options = report.results.options.model_copy(update={"metrics": ()})
        return replace(report, results=replace(report.results, options=options))

    def message(self, report, rater=None, cohort=None, classes=None):
        with pytest.raises(InputError, match="The roc plot is not available here") as caught:
            lay_out_layers(
                report, report.room, kind="roc", rater=rater, cohort=cohort, classes=classes, name=None
            )
        return str(caught.value)

    @pytest.mark.parametrize("asked", [{}, {"rater": "model"}, {"cohort": "p"}, {"classes": "a"}])
    def test_it_mentions_the_choice_only_if_one_was_made(self, report, asked):
        assert (self.ASKED in self.message(report, **asked)) == bool(asked)

    def test_it_mentions_the_measures_if_only_some_were_computed(self):
        assert self.ASKED in self.message(report_of(CASES, metrics=["accuracy"]))

    @pytest.mark.parametrize(
        ("cohort", "classes", "too_few"),
        [
            (None, "c", True),
            (None, ["a", "c"], False),
            (None, "b", False),
            ("q", "b", True),
            ("q", "a", False),
        ],
    )
    def test_it_blames_the_count_only_if_no_class_has_two_cases(self, report, cohort, classes, too_few):
        assert (self.TOO_FEW in self.message(report, cohort=cohort, classes=classes)) == too_few


def test_a_rater_who_is_in_one_cohort_is_drawn_from_that_one():
    table = pd.concat([CASES.assign(site="p"), CASES.assign(site="q", x=CASES["truth"])], ignore_index=True)
    report = replace(report_of(table, cohort="site", readers=["x"]), rater="Reader 1")
    assert [subject.cohort.name for subject in report.subjects] == ["q"]


def test_the_page_has_curves_of_a_class_only_for_a_rater_with_probabilities():
    table = with_probabilities(CASES, "aaaab bbc c").assign(x=CASES["truth"])
    report = report_of(table, readers=["x"], metrics=["auroc", "net_benefit"])

    def anchors(rater):
        subject = report.get_subject(report.cohorts[0], rater)
        return [figure.anchor for figure in draw_class_figures(report, subject, "a")]

    assert anchors("model") == ["roc", "calibration", "decision"]
    assert anchors("Reader 1") == []
    assert not report.get_subject(report.cohorts[0], "readers").has_probabilities


def test_patients_are_known_if_some_have_several_cases_even_without_a_column_for_them():
    results = report_of(CASES, metrics=["accuracy"]).results
    assert not results.has_patients
    assert replace(results, size=results.size._replace(patients=8)).has_patients
