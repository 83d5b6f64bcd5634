"""Rebalanced probabilities, the winner's bias, claims and pass marks."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import clineval
from benchmarks.flattery import candidates, warns_of_rebalancing
from tests.helpers import row, tidy, value

# Truth in rows. Sensitivities 0.9, 0.5 and 0.4; accuracy 95/120.
MATRIX = pd.DataFrame([[81, 7, 2], [6, 10, 4], [3, 3, 4]], index=list("abc"), columns=list("abc"))


def judge(**options):
    return clineval.evaluate(MATRIX, matrix="truth-in-rows", replicates=200, **options)


def test_the_finding_fires_for_rebalanced_models_and_spares_calibrated_ones():
    fired = {
        kind: np.mean([warns_of_rebalancing(seed, kind) for seed in range(20)]) for kind in (True, False)
    }
    assert fired[True] >= 0.8
    assert fired[False] <= 0.05


def test_a_class_with_no_case_is_not_among_the_rarer():
    """B and C have 100 cases, where 100.8 are expected. D has none, where 16 are expected."""
    truth = np.repeat([0, 1, 2], [100, 60, 40])
    top = np.repeat([0, 1, 2], [94, 64, 42])
    probabilities = 0.8 * np.eye(4)[top] + [0.04, 0.04, 0.04, 0.08]
    assert probabilities[:, 1:3].sum() == approx(100.8)
    result = clineval.evaluate(truth=truth, probabilities=probabilities, classes=[0, 1, 2, 3], replicates=20)
    assert "rebalanced" not in str(result)


def test_rebalancing_is_still_found_beside_a_class_with_no_case():
    truth = np.repeat(list("abc"), [160, 20, 20])
    probabilities = pd.DataFrame({"a": 0.3, "b": 0.3, "c": 0.3, "d": 0.1}, index=range(200))
    said = " ".join(clineval.evaluate(truth=truth, probabilities=probabilities, replicates=20).findings())
    assert "too high for the two rarest classes (120 cases expected, 40 observed)" in said


def test_the_winner_among_equals_is_corrected_to_their_true_value():
    table, models, _ = candidates(np.random.default_rng(0), count=60)
    found = tidy(table, models=models, select_by="accuracy", metrics="accuracy")
    apparent = found.query("view == 'candidates'")["estimate"]
    corrected = row(found, "accuracy", view="bias_corrected")
    assert apparent.is_monotonic_decreasing
    assert value(found, "accuracy", rater=corrected["rater"]) == apparent.iloc[0] > apparent.mean() + 0.03
    assert corrected["estimate"] < apparent.iloc[0] - 0.015
    assert (found["versus"] == "").all()


def test_a_clear_winner_keeps_its_value():
    table, models, _ = candidates(np.random.default_rng(0), count=12, lead=0.2)
    found = tidy(
        table, models=models, select_by="balanced_accuracy", metrics="balanced_accuracy", replicates=1000
    )
    corrected = value(found, "balanced_accuracy", rater="m0", view="bias_corrected")
    assert corrected == approx(value(found, "balanced_accuracy", rater="m0"), abs=0.02)


@pytest.mark.parametrize(
    ("key", "stated", "holds"),
    [
        ("accuracy", "0.79", True),
        ("accuracy", "79.2%", True),
        ("accuracy", "0.8", True),
        ("accuracy", "0.80", False),
        ("recall:c", "40", True),
        ("sensitivity", "0.60", True),
        ("specificity:a", "0.70", True),
    ],
)
def test_a_claim_is_allowed_its_rounding(key, stated, holds):
    assert judge(claims={key: stated}).passed is holds


def test_another_definition_explains_a_failed_claim():
    lopsided = pd.DataFrame([[80, 20], [2, 18]], index=list("ab"), columns=list("ab"))
    for key, stated, reason in [
        ("sensitivity:b", "0.47", "transposed"),
        ("macro_f1", "0.82", "micro"),
        ("ppv:b", "0.98", "positive class"),
    ]:
        result = clineval.evaluate(lopsided, matrix="truth-in-rows", claims={key: stated}, replicates=50)
        assert reason in " ".join(str(result).split())


@pytest.mark.parametrize(("mark", "verdict"), [(0.7, "met"), (0.8, "too few cases to say"), (0.9, "not met")])
def test_a_pass_mark_is_judged_on_the_interval(mark, verdict):
    result = judge(pass_marks={"accuracy": mark})  # 95/120 has exact limits 0.708 and 0.860
    assert result.passed is (verdict == "met")
    assert any(line.endswith(f"  {verdict}") for line in str(result).splitlines())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"claims": {"acuracy": "0.8"}}, 'Did you mean "accuracy"'),
        ({"claims": {"npv": "0.8"}}, "needs a class"),
        ({"claims": {"ppv:z": "0.8"}}, 'no class "z"'),
        ({"claims": {"auroc:a": "0.8"}}, "cannot be judged"),
        ({"pass_marks": {"accuracy": 80}}, "from 0 to 1"),
        ({"select_by": "accuracy"}, "two or more models"),
        ({"metrics": ["kapa"]}, 'Did you mean "kappa"'),
        ({"recalibrate": True}, "needs probabilities"),
    ],
)
def test_slips_are_named(options, message):
    with pytest.raises(clineval.InputError, match=message):
        judge(**options)


def test_the_winner_of_the_first_cohort_is_the_one_tested_in_the_others():
    truth, poor = list("ab" * 20), list("ab" * 14 + "ba" * 6)
    table = pd.DataFrame(
        {
            "truth": truth * 2,
            "one": truth + poor,
            "two": poor + truth,
            "same": "a",
            "at": ["internal"] * 40 + ["external"] * 40,
        }
    )
    models = {name: {"predicted": name} for name in ("two", "same", "one")}
    result = clineval.evaluate(
        table, models=models, cohort="at", select_by="mcc", pass_marks={"accuracy": 0.8}, replicates=50
    )
    corrected = result.tidy().query("view == 'bias_corrected'")
    assert corrected[["group", "rater"]].to_numpy().tolist() == [["at=internal", "one"]]
    assert "no mcc for same" in corrected["note"].item()
    assert not result.passed


def test_a_key_names_readers_classes_and_cohorts_as_the_user_does():
    truth = ["a@1", "b/2"] * 4
    table = pd.DataFrame({"truth": truth, "Reader 2": truth, "Reader 1": truth[::-1], "year": "2020/21"})
    claims = {
        "Reader 2/sensitivity:a@1": "1.00",
        "Reader 1/accuracy@2020/21": "0",
        "Reader 2/ppv:b/2@2020/21": "1",
    }
    options = {"readers": ["Reader 2", "Reader 1"], "cohort": "year", "replicates": 50}
    assert clineval.evaluate(table, claims=claims, **options).passed
    assert not judge(claims={"accuracy": "1"}).passed


def test_a_reader_never_stands_in_for_the_model():
    table = pd.DataFrame(
        {"case": [1, 2, 3, 4, 3, 4], "truth": list("ababab"), "who": ["dr"] * 4 + ["ai"] * 2}
    )
    table = table.assign(predicted=table["truth"], site=list("xxyyyy"))
    with pytest.raises(clineval.InputError, match="no accuracy for ai in site=x"):
        tidy(table, case="case", rater="who", readers="dr", cohort="site", pass_marks={"accuracy": 0.1})
