"""How a claim or a pass mark names the result that it is about."""

from dataclasses import replace

import pandas as pd
import pytest

import clineval
from clineval.report.descriptions import name_estimate_in_full
from clineval.results.estimates import Estimate, Key
from clineval.results.keys import REFERRED_BY, Group, Level
from clineval.results.lock import ModelChoices, Threshold
from tests.document.spelled import report_of, spelled, with_probabilities
from tests.helpers import simulated

CASES = spelled(truth="aaaaa bbb cc", predicted="aaaab bbc cc")


def claimed(table, key, **options):
    """The name under which a claim is printed."""
    result = clineval.evaluate(table, claims={key: "0.5"}, replicates=20, metrics=["accuracy"], **options)
    return result.table("claims").iloc[0, 0]


def test_a_kappa_between_two_raters_is_no_difference():
    table = CASES.assign(old=list("aaabbbbbcc"))
    models = {"new": "predicted", "old": "old"}
    assert claimed(table, "accuracy vs old", models=models) == "Accuracy of new minus that of old"
    assert claimed(table, "pairwise_kappa vs old", models=models).endswith("kappa of new against old")


def test_a_difference_from_the_scored_cases_says_so():
    unscored = spelled(truth="----", predicted="aa-b")
    name = claimed(pd.concat([CASES, unscored], ignore_index=True), "no_reference - scored/answer_rate")
    assert name.endswith(" without a reference diagnosis minus that of the scored cases")


@pytest.mark.parametrize(
    ("key", "name"),
    [
        (Key("set_coverage", "model"), "Coverage of the differential"),
        (Key("set_coverage", "model", "a"), "Coverage for a"),
        (Key("errors_flagged", "model"), "Readers' errors flagged"),
        (
            Key("accuracy", "model", group=Group(None, Level(REFERRED_BY, "Doctor 2"))),
            "Accuracy in the share of Doctor 2",
        ),
        (
            Key("accuracy", "model", group=Group(Level("site", "Leeds"), Level("sex", "F"))),
            "Accuracy in cohort Leeds, sex = F",
        ),
    ],
)
def test_a_result_is_named_with_its_class_and_its_group(key, name):
    report = report_of(CASES, metrics=["accuracy"])
    row = Estimate(key, report.results.get_metric(key.metric, per_class=bool(key.label)))
    assert report.say("{name}", name=name_estimate_in_full(report, row)) == name
    assert (
        report.say("the {name}", name=name_estimate_in_full(report, row))
        == f"The {name[0].lower()}{name[1:]}"
    )


def test_choices_that_were_made_but_not_applied_do_not_change_a_name():
    table = simulated(60).drop(columns="predicted")
    options = {"recalibrate": True, "metrics": ["accuracy"], "probabilities": "p_{}"}
    made = report_of(table, **options)
    applied = report_of(table.assign(site=["p", "q"] * 30), cohort="site", tune_on="p", **options)
    assert made.results.lock.lead_choices.changes_calls

    def describe(report):
        lead = report.get_subject(report.cohorts[-1])
        return report.say(
            "{name}", name=name_estimate_in_full(report, lead.get("accuracy"))
        ), lead.locked_view

    assert describe(made) == ("Accuracy", "")
    assert describe(applied) == ("Accuracy without the locked choices in cohort q", "locked_all")


def test_a_threshold_makes_the_calls_only_between_two_classes_with_no_cut_off():
    threshold, unshown = Threshold("sensitivity", 0.9, 100, 0.3), Threshold("sensitivity", 0.9, 5)
    choices = ModelChoices("probabilities", ("a", "b"), class_thresholds={"b": threshold})
    assert (choices.deciding_class, choices.changes_calls, choices.unshown_thresholds) == ("b", True, [])
    assert replace(choices, class_thresholds={"b": unshown}).unshown_thresholds == [unshown]
    for change in (
        {"cut_off": Threshold("accuracy", 0.9, 100, 0.7), "class_thresholds": {"b": unshown}},
        {"classes": ("a", "b", "c")},
        {"class_thresholds": {"a": threshold, "b": threshold}},
    ):
        other = replace(choices, **change)
        assert (other.deciding_class, other.changes_calls, other.unshown_thresholds) == (None, False, [])


class TestFirstMeasure:
    TABLE = spelled(truth="iiii wwwwww", call="iiiw wwwwwi", score=[5, 4, 3, 2, 1, 1, 1, 1, 1, 4])
    CALLER, SCORER = {"predicted": "call"}, {"probabilities": {"i": "score"}}

    def headlines(self, models, **options):
        metrics = ["accuracy", "balanced_accuracy", "macro_auroc", "macro_average_precision"]
        return report_of(self.TABLE, models=models, scale="score", metrics=metrics, **options).list_headlines(
            3
        )

    def test_it_is_the_auroc_if_one_of_the_models_without_calls_leads(self):
        models = {"one": self.SCORER, "two": self.SCORER, "three": self.CALLER}
        assert self.headlines(models) == ["macro_auroc", "balanced_accuracy", "accuracy"]
        assert self.headlines(models, lead="three") == ["balanced_accuracy", "macro_auroc", "accuracy"]

    def test_a_primary_measure_of_scores_keeps_its_place(self):
        first = self.headlines(
            {"one": self.SCORER, "two": self.CALLER}, primary_metric="macro_average_precision"
        )
        assert first == ["macro_average_precision", "macro_auroc", "balanced_accuracy"]


def test_only_some_models_are_said_to_have_runs():
    probabilities = with_probabilities(CASES[["truth"]], "aaaab bbc cc").assign(case=range(10))
    parts = [probabilities.assign(model=name, run=run) for name, run in (("new", 1), ("new", 2), ("old", 1))]
    options = {"rater": "model", "run": "run", "case": "case", "metrics": ["accuracy"]}
    pattern = "{its} results are means."
    some = report_of(pd.concat(parts, ignore_index=True), **options)
    assert some.describe_runs(pattern) == "Where a model has several runs, its results are means."
    every = report_of(pd.concat(parts[:2], ignore_index=True), **options)
    assert every.describe_runs(pattern) == "A model's results are means."
