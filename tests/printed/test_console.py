"""The console's opening block, against the raw table: the matrix and the overall statistics."""

import re

import pandas as pd
import pytest
from scipy.stats import binomtest

from tests.printed.oracle import Key
from tests.printed.reading import assert_says
from tests.printed.study import CLASSES, NO_CALL
from tests.printed.textbook import Ratio
from tests.printed.titles import METRICS

LINES = {
    "No Information Rate": "no_information_rate",
    "Balanced Accuracy": "balanced_accuracy",
    **{
        title: METRICS[title]
        for title in [
            *("Accuracy", "Macro F1", "Macro PPV", "Macro specificity", "Weighted F1", "Kappa", "MCC"),
            *("Top-2 accuracy", "Top-3 accuracy", "Macro AUROC", "Hand–Till AUROC"),
            *("Macro average precision", "Brier score", "Scaled Brier score", "Log loss"),
            *("Top-prediction O:E", "Mean confidence"),
        ]
    },
}


def opening(run):
    """The text before the first "Overall Statistics", and what each line of that block says."""
    before, after = str(run.result).split("Overall Statistics\n", 1)
    return before, dict(line.strip().split(" : ", 1) for line in after.split("\n\n")[0].splitlines())


def matrix(run, cohort):
    cases = run.oracle.cases(Key("", run.lead, cohort))
    columns = CLASSES + [NO_CALL] * bool((cases.call == NO_CALL).any())
    return pd.crosstab(cases.truth, cases.call).reindex(index=CLASSES, columns=columns, fill_value=0)


def test_matrix_has_the_reference_down_the_rows(run):
    before = opening(run)[0]
    assert re.search(r"^Reference +" + " +".join(CLASSES), before, re.MULTILINE)
    for label, counts in matrix(run, run.cohorts[0]).iterrows():
        assert re.search(rf"^{label} +{' +'.join(map(str, counts))}$", before, re.MULTILINE), label


def test_confusion_gives_the_same_counts(run):
    for cohort in run.cohorts:
        found = run.result.confusion(cohort=cohort or None)
        assert found.to_numpy().tolist() == matrix(run, cohort).to_numpy().tolist()


def test_overall_statistics(run):
    said, key = opening(run)[1], Key("", run.lead, run.cohorts[0])
    for title, metric in LINES.items():
        interval, value = run.interval(key.but(metric=metric)), run.oracle.value(key.but(metric=metric))
        counts = [value] * isinstance(value, Ratio)
        assert_says(said[title], "{ci}" + " {}/{}" * len(counts), interval, *counts)
    ici = [run.value(key.but(metric=metric)) for metric in ("top_call_ici", "top_call_ici_if_calibrated")]
    assert_says(said["Top-prediction ICI"], "{} {} if calibrated", ici)


def test_sizes_and_the_test_against_guessing(plain):
    before, said = opening(plain)
    assert_says(before, "120 cases from 120 patients, 4 classes (largest 60, smallest 7)")
    right = int(plain.oracle.value(Key("accuracy", "model")).numerator)
    p = binomtest(right, 120, 60 / 120, "greater").pvalue
    assert float(said["P-Value [Acc > NIR]"]) == pytest.approx(p, rel=0.005, abs=0)
