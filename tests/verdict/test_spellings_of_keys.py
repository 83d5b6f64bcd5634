"""Every accepted spelling of a mark's key, and the row that it finds."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from clineval import InputError
from clineval.questions.verdict.results import PassMark
from tests.helpers import COLUMNS, simulated
from tests.verdict.by_hand import counted, evaluate, join, scored

CASES = simulated(90, seed=2).assign(sex=np.resize(list("FFM"), 90))
CASES["old"] = CASES["truth"].mask(CASES.index % 5 < 2, "lung")
TRUTH, CALLS, WOMEN = CASES["truth"], CASES["predicted"], CASES["sex"] == "F"
GAIN = (CALLS == TRUTH).astype(int) - (CASES["old"] == TRUTH)
ONE_HOT = pd.get_dummies(TRUTH).add_prefix("p_")[COLUMNS]
ALERTS = CASES["p_lung"] >= 0.2
BENEFIT = ((ALERTS & (TRUTH == "lung")).sum() - (ALERTS & (TRUTH != "lung")).sum() / 4) / 90
RECALL, PRECISION = (
    score(TRUTH, CALLS, average="macro") for score in (metrics.recall_score, metrics.precision_score)
)
VALUES = {
    **dict.fromkeys(["recall", "Sensitivity", "macro_recall"], RECALL),
    **dict.fromkeys(["precision", "PPV", "macro_precision"], PRECISION),
    **dict.fromkeys(["AUC", "auroc"], metrics.roc_auc_score(ONE_HOT, CASES[COLUMNS])),
    "f1": metrics.f1_score(TRUTH, CALLS, average="macro"),
    "specificity": np.mean([(CALLS[name != TRUTH] != name).mean() for name in set(TRUTH)]),
    "average_precision": metrics.average_precision_score(ONE_HOT, CASES[COLUMNS]),
    "Recall: LUNG": (CALLS[TRUTH == "lung"] == "lung").mean(),
    "precision:lung": (TRUTH[CALLS == "lung"] == "lung").mean(),
    "auc:lung": metrics.roc_auc_score(TRUTH == "lung", CASES["p_lung"]),
    **{f"accuracy {word} old": GAIN.mean() for word in ("vs", "vs.", "versus", "VS", "Versus")},
    "OLD/accuracy vs New": -GAIN.mean(),
    **{f"net_benefit:lung at {number}": BENEFIT for number in ("0.2", ".2", "0,2", "20%", " 0.20")},
    **dict.fromkeys(["old/main/accuracy", "MAIN/old/accuracy"], (CASES["old"] == TRUTH).mean()),
    **dict.fromkeys(["accuracy@sex=F", "accuracy @ SEX=f"], (CALLS == TRUTH)[WOMEN].mean()),
    "old/accuracy@sex=M": (CASES["old"] == TRUTH)[~WOMEN].mean(),
}
SIDES = {
    **{f"accuracy{sign}": False for sign in ("<", " <", "<=", " <= ", "≤", " ≤", "≤=")},
    **{f"brier{sign}": True for sign in (">", " >", ">=", " >= ", "≥", " ≥")},
    **{"accuracy": True, "brier": False, "accuracy vs old ≤": False, "accuracy@sex=F ≤": False},
    **{"answer_rate": True, "confident_accuracy at 0.9": True, "confident_share at 0.9": True},
}


@pytest.fixture(scope="module")
def marks():
    keys = list({**VALUES, **SIDES})
    options = {"models": {"old": "old", "new": "p_{}"}, "lead": "new", "by": "sex", "thresholds": [0.1, 0.2]}
    result = evaluate(CASES.drop(columns="predicted"), dict.fromkeys(keys, 0.5), **options)
    return dict(zip(keys, result._results.get_outputs(PassMark), strict=True))


def test_each_spelling_finds_the_same_number_as_another_library(marks):
    assert {key: marks[key].actual.estimate for key in VALUES} == pytest.approx(VALUES)


def test_each_sign_makes_a_floor_or_a_ceiling_whichever_way_is_better(marks):
    assert {key: marks[key].at_least for key in SIDES} == SIDES
    assert [marks[f"accuracy {sign}"].verdict for sign in "<≤"] == ["not met"] * 2


def test_a_class_s_name_may_hold_any_of_the_signs():
    names = ["grade >", "size ≤", "a@b", "stage at 2", "x/y", "M:1"]
    rows = [row for n, name in enumerate(names) for row in [(10 + n, name, name), (1, name, names[n - 1])]]
    keys = [f"sensitivity:{name}{side}" for name in names for side in ("", " ≤")]
    marks = evaluate(counted(*rows), dict.fromkeys(keys, 0.1))._results.get_outputs(PassMark)
    assert [(mark.actual.numerator, mark.at_least) for mark in marks] == [
        (10 + n, is_floor) for n in range(6) for is_floor in (True, False)
    ]


def test_a_model_s_name_may_hold_a_slash_or_be_that_of_a_view():
    table = join(*(scored(40, n, model=name) for n, name in enumerate(["lab/v2", "answered", "third"], 1)))
    keys = [
        "lab/v2/accuracy",
        "lab/v2/main/accuracy",
        "main/lab/v2/accuracy",
        "answered/accuracy",
        "accuracy",
    ]
    result = evaluate(table, dict.fromkeys(keys, 0.1), rater="model", lead="third")
    assert [mark.actual.numerator for mark in result._results.get_outputs(PassMark)] == [39, 39, 39, 38, 37]


def test_a_subgroup_is_of_each_test_cohort_unless_the_key_names_its_own():
    sexes = {"sex": np.repeat(["F", "M"], [16, 24])}
    table = join(
        *(
            scored(40, n, 100 * n, site=name, **sexes)
            for n, name in [(1, "train"), (3, "north"), (18, "south")]
        )
    )
    found = {
        "accuracy": [37 / 40, 22 / 40],
        "accuracy@SOUTH": [22 / 40],
        "accuracy@site=south": [22 / 40],
        "accuracy@sex=F": [13 / 16, 0],
        "accuracy@train; sex=F": [15 / 16],
        "accuracy@site=south; sex=M": [22 / 24],
        "accuracy@north; sex=*": [13 / 16, 1],
        "accuracy@sex=M - sex=F": [3 / 16, 22 / 24],
        "accuracy@north; sex=F - north; sex=M": [-3 / 16],
    }
    result = evaluate(table, dict.fromkeys(found, 0.1), cohort="site", by="sex")
    estimates = [mark.actual.estimate for mark in result._results.get_outputs(PassMark)]
    assert estimates == pytest.approx([value for values in found.values() for value in values])


def test_the_wildcard_is_each_class_of_each_cohort():
    north = counted((12, "a", "a"), (13, "b", "b")).assign(site="north")
    south = counted((14, "b", "b"), (15, "c", "c"), (1, "c", "a")).assign(site="south", case=range(100, 130))
    result = evaluate(join(north, south), {"sensitivity:*": 0.1}, cohort="site")
    rows = [mark.actual for mark in result._results.get_outputs(PassMark)]
    assert sorted((row.key.group.name, row.key.label, row.denominator) for row in rows) == [
        ("north", "a", 12),
        ("north", "b", 13),
        ("south", "b", 14),
        ("south", "c", 16),
    ]


@pytest.mark.parametrize(
    ("key", "mark", "limits"),
    [("accuracy", -0.1, "0 to 1"), ("accuracy vs old", -1.5, "-1 to 1"), ("kappa vs old", 2.5, "-2 to 2")],
)
def test_a_mark_beyond_what_is_possible_is_told_the_range(key, mark, limits):
    table = join(scored(20, 2, model="new"), scored(20, 5, model="old"))
    with pytest.raises(InputError, match=f'"{key}" must be from {limits}, got {mark}'):
        evaluate(table, {key: mark}, rater="model", lead="new")
