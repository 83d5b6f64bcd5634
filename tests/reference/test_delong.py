"""`interval = "delong"` against pROC, whose answers make_delong.R stores in delong.json."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import norm

import clineval
from tests.helpers import limits, row, tidy

CASES = pd.read_csv(Path(__file__).with_name("cases.csv"))
R = json.loads(Path(__file__).with_name("delong.json").read_text(encoding="utf-8"))["by_class"]
SCORES = CASES.filter(like="p_")
SECOND = SCORES.add((CASES.index + 1) * 7 % 11 / 20, axis=0).rename(columns=lambda name: "q" + name[1:])
TABLE = pd.concat([CASES["truth"], SCORES, SECOND], axis=1).assign(half=CASES["person"] % 2)
MODELS = {"models": {name: {"probabilities": name + "_{}"} for name in "pq"}, "scale": "score"}


@pytest.fixture(scope="module")
def ours():
    return tidy(TABLE, **MODELS, interval="delong")


@pytest.mark.parametrize("label", R)
def test_one_auroc_and_a_paired_difference(ours, label):
    assert limits(row(ours, "auroc", label, rater="p")) == approx(R[label]["limits"])
    difference = row(ours, "auroc", label, rater="p", versus="q")
    assert limits(difference) == approx(R[label]["paired_limits"])
    assert difference["p_unadjusted"] == approx(R[label]["paired_p"])
    assert difference["method"].startswith("DeLong")


@pytest.mark.parametrize("label", R)
def test_between_groups_with_two_classes_the_macro_auroc_is_procs(label):
    table = TABLE.assign(truth=np.where(TABLE["truth"] == label, "yes", "no"))[
        ["truth", "half", f"p_{label}"]
    ]
    found = tidy(table, probabilities={"yes": f"p_{label}"}, cohort="half", interval="delong")
    p_value = row(found, "macro_auroc", group="half=0 - half=1")["p_value"]
    assert p_value == approx(2 * norm.sf(abs(R[label]["unpaired_statistic"])))


def test_copies_of_a_patients_slide_narrow_nothing(ours):
    twice = (
        pd.concat([TABLE.assign(patient=TABLE.index)] * 2).reset_index(drop=True).reset_index(names="case")
    )
    found = tidy(twice, **MODELS, interval="delong")
    assert limits(row(found, "auroc", "Lung", rater="p")) == approx(R["Lung"]["limits"])


def test_other_measures_keep_the_default(ours):
    default = tidy(TABLE, **MODELS)
    others = ~default["metric"].isin(["auroc", "macro_auroc"])
    pd.testing.assert_frame_equal(ours[others], default[others])


def test_a_class_of_one_patient_has_no_interval_and_the_methods_name_delong():
    table = TABLE.drop(TABLE.index[TABLE["truth"] == "Kidney"][1:])
    result = clineval.evaluate(table, **MODELS, interval="delong", replicates=20)
    lone = row(result.tidy(), "auroc", "Kidney", rater="p")
    assert np.isnan(limits(lone)).all() and "two patients" in lone["method"]
    assert "DeLong's for AUROCs" in " ".join(str(result).split())
