"""Our numbers against R's, which make_answers.R stores in answers.json."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import clineval
from clineval.measures.calibration import build_spline_basis
from clineval.measures.logistic import LogisticModel

CASES = pd.read_csv(Path(__file__).with_name("cases.csv"))
R = json.loads(Path(__file__).with_name("answers.json").read_text(encoding="utf-8"))
READERS = list(R["mcnemar"])
LIMITS = ["estimate", "conf_low", "conf_high"]


def same_as(expected):
    return pytest.approx(expected, rel=1e-7, abs=0)


def evaluate_cases(**options):
    """A function that finds one row of the main analysis."""
    numbers = clineval.evaluate(
        CASES,
        classes=R["classes"],
        replicates=200,
        ignore=() if "patient" in options else "person",
        **options,
    ).tidy()
    main = numbers[(numbers["view"] == "") & numbers.threshold.isna()]
    keyed = main.set_index(["metric", "label", "rater", "versus"]).sort_index()
    return lambda metric, label="", rater="model", versus="": keyed.loc[metric, label, rater, versus]


@pytest.fixture(scope="module")
def ours():
    return evaluate_cases(readers=READERS)


@pytest.fixture(scope="module")
def ours_by_patient():
    return evaluate_cases(patient="person")


@pytest.fixture(scope="module")
def ours_as_grades():
    return evaluate_cases(readers=READERS, ordered=True)


def test_overall_statistics_match_caret(ours):
    caret = R["caret"]["overall"]
    exact = [caret["Accuracy"], caret["AccuracyLower"], caret["AccuracyUpper"]]
    assert list(ours("accuracy")[LIMITS]) == same_as(exact)
    assert ours("accuracy").p_value == same_as(caret["AccuracyPValue"])
    assert ours("no_information_rate").estimate == same_as(caret["AccuracyNull"])
    assert ours("kappa").estimate == same_as(caret["Kappa"])


@pytest.mark.parametrize(
    ("metric", "macro", "in_caret"),
    [
        ("sensitivity", "balanced_accuracy", "Sensitivity"),
        ("specificity", "macro_specificity", "Specificity"),
        ("ppv", "macro_ppv", "Pos Pred Value"),
        ("f1", "macro_f1", "F1"),
        ("npv", None, "Neg Pred Value"),
        ("prevalence", None, "Prevalence"),
        ("alert_rate", None, "Detection Prevalence"),
    ],
)
def test_statistics_by_class_and_their_means_match_caret(ours, metric, macro, in_caret):
    expected = [R["caret"]["by_class"][label][in_caret] for label in R["classes"]]
    assert [ours(metric, label).estimate for label in R["classes"]] == same_as(expected)
    if macro:
        assert ours(macro).estimate == same_as(np.mean(expected))


def test_the_counts_match_carets_table(ours):
    table = np.array(R["caret"]["truth_in_rows"])
    for metric, totals in (("sensitivity", table.sum(axis=1)), ("ppv", table.sum(axis=0))):
        assert [ours(metric, label).numerator for label in R["classes"]] == list(table.diagonal())
        assert [ours(metric, label).denominator for label in R["classes"]] == list(totals)


@pytest.mark.parametrize("label", R["classes"])
def test_exact_limits_and_likelihood_ratios_match_epir(ours, label):
    epir = R["epiR"][label]
    for metric, name in {"sensitivity": "se", "specificity": "sp", "ppv": "pv.pos", "npv": "pv.neg"}.items():
        assert list(ours(metric, label)[LIMITS]) == same_as(epir[name])
    # With no false positive R gives Inf, stored as null, and we give an undefined value with the reason.
    if epir["lr.pos"][0] is None:
        assert np.isnan(ours("lr_positive", label).estimate)
        assert "no false positive" in ours("lr_positive", label).note
    else:
        assert ours("lr_positive", label).estimate == same_as(epir["lr.pos"][0])
    assert ours("lr_negative", label).estimate == same_as(epir["lr.neg"][0])


def test_auroc_with_ties_matches_proc(ours):
    assert {label: ours("auroc", label).estimate for label in R["classes"]} == same_as(R["pROC"]["by_class"])
    assert ours("hand_till_auroc").estimate == same_as(R["pROC"]["hand_till"])


@pytest.mark.parametrize("label", R["calibration"])
@pytest.mark.parametrize("term", ["intercept", "slope"])
def test_calibration_matches_glm_and_holds_its_profile_limits(ours, label, term):
    glm, found = R["calibration"][label], ours(f"calibration_{term}", label)
    assert found.estimate == pytest.approx(glm[term], abs=1e-6)
    assert ours("oe_ratio", label).estimate == same_as(glm["oe_ratio"])
    # R interpolates its profile, which is good to about three decimals.
    low, high = glm[f"{term}_profile"]
    assert found.conf_low <= low + 1e-3
    assert found.conf_high >= high - 1e-3
    assert found.conf_high - found.conf_low < 1.5 * (high - low)


@pytest.mark.parametrize("label", R["calibration"])
@pytest.mark.parametrize("term", ["intercept", "slope"])
def test_limits_by_patient_are_at_least_as_wide_as_robcov_gives(ours_by_patient, label, term):
    glm, found = R["calibration"][label], ours_by_patient(f"calibration_{term}", label)
    assert found.estimate == pytest.approx(glm[term], abs=1e-6)
    assert found.conf_high - found.conf_low >= 2 * 1.96 * glm[f"{term}_robust_se"]


@pytest.mark.parametrize("label", R["spline"])
def test_the_restricted_cubic_spline_matches_rms(label):
    rms = R["spline"][label]
    knots = np.array(rms["knots"], dtype=float)
    terms = build_spline_basis(logit(CASES[f"p_{label}"].to_numpy()), knots)
    fit = LogisticModel(terms, (CASES.truth == label).to_numpy(float), np.ones(len(CASES))).fit(np.zeros(3))
    fitted = expit(fit.coefficients @ build_spline_basis(logit(rms["at"]), knots))
    assert fitted == pytest.approx(rms["fitted"], abs=1e-6)


@pytest.mark.parametrize("psych", R["kappa"], ids=lambda pair: f"{pair['one']}-{pair['other']}")
def test_cohens_kappa_matches_psych(ours, ours_as_grades, psych):
    pair = {"rater": psych["one"], "versus": psych["other"]}
    assert ours("pairwise_kappa", **pair).estimate == same_as(psych["unweighted"])
    assert ours_as_grades("pairwise_kappa", **pair).estimate == same_as(psych["quadratic"])
    assert ours_as_grades("pairwise_linear_kappa", **pair).estimate == same_as(psych["linear"])


@pytest.mark.parametrize("reader", READERS)
def test_exact_mcnemar_matches_binom_test(ours, reader):
    expected = R["mcnemar"][reader]
    assert ours("only_rater_right", versus=reader).numerator == expected["model_only"]
    assert ours("only_versus_right", versus=reader).numerator == expected["reader_only"]
    assert ours("accuracy", versus=reader).p_value == same_as(expected["p_value"])
