"""Logits, raw scores and a lone confidence, against scikit-learn and hand arithmetic on simulated studies."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from sklearn import metrics

import clineval
from tests.helpers import CLASSES, COLUMNS, row, simulated, tidy, value, with_readers

CASES = simulated(200, signal=1.3)
LOGITS = CASES.assign(**{name: 900 * np.log(CASES[name]) for name in COLUMNS})
RATINGS = CASES.assign(**{name: np.round(3 * np.log(CASES[name])) + 20 for name in COLUMNS})
MARKER = pd.DataFrame(
    {"truth": np.where(CASES["truth"] == "lung", "ill", "well"), "marker": 50 + 10 * np.log(CASES["p_lung"])}
)
ONE_SCORE = {"probabilities": {"ill": "marker"}, "scale": "score"}
SURE = CASES[["truth", "predicted"]].assign(sure=CASES[COLUMNS].max(axis=1) ** 0.25)
OF_RANKS = {
    "auroc",
    "macro_auroc",
    "micro_auroc",
    "hand_till_auroc",
    "average_precision",
    "macro_average_precision",
}
OF_TOP_CALL = {"mean_confidence", "top_call_oe_ratio", "top_call_ici", "top_call_ici_if_calibrated"}


def against_the_rest(logits, columns):
    return logsumexp(logits[columns], axis=1) - logsumexp(logits[COLUMNS].drop(columns=columns), axis=1)


def test_large_logits_keep_their_order_in_subgroups_families_and_after_a_prior_correction():
    table = LOGITS.assign(sex=np.resize(["F", "M"], len(LOGITS)))
    options = {"by": "sex", "families": {"upper": ["lung", "breast"]}, "training_mix": "balanced"}
    frame, women = tidy(table, scale="logit", **options), table[table["sex"] == "F"]

    def compute_expected(cases, names):
        scores = against_the_rest(cases, [f"p_{name}" for name in names])
        return pytest.approx(metrics.roc_auc_score(cases["truth"].isin(names), scores))

    shifted = table.assign(
        **{f"p_{name}": table[f"p_{name}"] + np.log((table["truth"] == name).sum()) for name in CLASSES}
    )
    assert value(frame, "auroc", "lung") == compute_expected(table, ["lung"])
    assert value(frame, "auroc", "lung", group="sex=F") == compute_expected(women, ["lung"])
    assert value(frame, "auroc", "upper", view="families") == compute_expected(table, ["lung", "breast"])
    assert value(frame, "auroc", "lung", view="recalibrated") == compute_expected(shifted, ["lung"])
    top3 = metrics.top_k_accuracy_score(table["truth"], table[sorted(COLUMNS)], k=3)
    assert value(frame, "top3_accuracy") == pytest.approx(top3)


def test_refitted_probabilities_are_ranked_as_they_are_now():
    result = clineval.evaluate(LOGITS, scale="logit", recalibrate=True, replicates=20)
    frame = result.tidy()
    assert value(frame, "macro_auroc", view="recalibrated") != value(frame, "macro_auroc")


def test_scores_give_the_measures_of_ranks_and_of_calls_and_no_others():
    result = clineval.evaluate(RATINGS, scale="score", families={"upper": ["lung", "breast"]}, replicates=50)
    frame, is_ovary = result.tidy(), RATINGS["truth"] == "ovary"
    of_calls = set(tidy(CASES[["truth", "predicted"]], families={"upper": ["lung", "breast"]})["metric"])
    assert set(frame["metric"]) - of_calls == OF_RANKS | {"top2_accuracy", "top3_accuracy"}
    for view in ("", "families"):
        assert value(frame, "auroc", "ovary", view=view) == pytest.approx(
            metrics.roc_auc_score(is_ovary, RATINGS["p_ovary"])
        )
    called = RATINGS["predicted"] == "ovary"
    benefit = ((called & is_ovary).sum() - (called & ~is_ovary).sum() * 0.2 / 0.8) / len(RATINGS)
    assert value(frame, "net_benefit", "ovary", 0.2) == pytest.approx(benefit)
    assert not any("rebalanced" in finding or "confident" in finding for finding in result.findings())
    with pytest.raises(clineval.InputError, match="no calibration"):
        result.curve("calibration")


def test_one_score_has_no_measure_of_calls_and_does_not_abstain():
    result = clineval.evaluate(MARKER, replicates=50, **ONE_SCORE)
    frame, expected = result.tidy(), metrics.roc_auc_score(MARKER["truth"] == "ill", MARKER["marker"])
    assert set(frame["metric"]) == OF_RANKS - {"micro_auroc"} | {"prevalence"} and set(frame["view"]) == {""}
    assert [value(frame, "auroc", name) for name in ("ill", "well")] == pytest.approx([expected] * 2)
    points = result.curve("roc").query("label == 'ill'")
    assert metrics.auc(points["false_positive_rate"], points["sensitivity"]) == pytest.approx(expected)
    with pytest.raises(clineval.InputError, match="a score and no call"):
        result.confusion()


def test_one_score_is_not_set_against_the_calls_of_readers():
    table = MARKER.assign(first=MARKER["truth"].shift(fill_value="ill"), second=MARKER["truth"])
    frame = tidy(table, readers=["first", "second"], **ONE_SCORE)
    assert set(frame.loc[frame["rater"] == "model", "versus"]) == {""}


def test_a_pilot_with_one_score_plans_for_its_auroc_alone():
    planned = clineval.plan(MARKER, width=0.2, **ONE_SCORE).tidy()
    assert "auroc" in set(planned["metric"]) and "sensitivity" not in set(planned["metric"])


@pytest.mark.parametrize("least", [None, 0.9])
def test_a_confidence_gives_the_calibration_of_the_top_call_alone(least):
    result = clineval.evaluate(SURE, confidence="sure", min_confidence=least, replicates=200)
    frame, right = result.tidy(), SURE["predicted"] == SURE["truth"]
    of_calls = set(tidy(SURE.drop(columns="sure"))["metric"])
    assert set(frame["metric"]) - of_calls == OF_TOP_CALL | {
        "confident_accuracy",
        "confident_sensitivity",
        "confident_share",
    }
    assert value(frame, "mean_confidence") == pytest.approx(SURE["sure"].mean())
    assert value(frame, "top_call_oe_ratio") == pytest.approx(right.sum() / SURE["sure"].sum())
    assert value(frame, "confident_accuracy", threshold=0.9) == pytest.approx(
        right[SURE["sure"] >= 0.9].mean()
    )
    assert value(frame, "accuracy") == pytest.approx((right & (SURE["sure"] >= (least or 0))).mean())
    assert any("overconfident" in finding for finding in result.findings())


def test_a_confidence_has_the_ici_of_the_probabilities_from_which_it_came():
    table = SURE.assign(sure=CASES[COLUMNS].max(axis=1))
    assert value(tidy(table, confidence="sure"), "top_call_ici") == pytest.approx(
        value(tidy(CASES), "top_call_ici")
    )


def test_gwets_ac1_counts_the_declared_classes():
    names = ["dr0", "dr1", "dr2"]
    calls = with_readers(CASES, [0.7] * 3)[names]
    votes = calls.apply(pd.Series.value_counts, axis=1).fillna(0)
    observed, shares = ((votes * (votes - 1)).sum(axis=1) / 6).mean(), votes.mean() / 3
    for declared, choices in (([], 5), ([*CLASSES, "skin", "bone"], 7)):
        chance = (shares * (1 - shares)).sum() / (choices - 1)
        found = row(tidy(calls, readers=names, classes=declared), "gwet_ac1")
        assert found["estimate"] == pytest.approx((observed - chance) / (1 - chance))
        assert ("7 declared classes" in found["note"]) == bool(declared)
