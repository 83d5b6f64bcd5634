"""The published methods that `interval` can name, against statsmodels, SciPy and the papers' own tables."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from click.testing import CliRunner
from scipy import stats
from scipy.special import logit
from statsmodels.stats.contingency_tables import Table2x2
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from clineval import InputError, compare, evaluate, score
from clineval.cli import main
from tests.helpers import CLASSES, COLUMNS, limits, row, simulated, tidy, with_readers, with_runs

TABLE = simulated(200, signal=1.3).assign(sex=np.resize(["F", "M", "M"], 200))
WITH_RARE_CLASS = TABLE[:120]
SLIDES = simulated(150, signal=1.3, slides=True)


def limits_of(found):
    return found.conf_low, found.conf_high


@pytest.fixture(scope="module")
def standard():
    return tidy(TABLE, interval="standard", by="sex", replicates=40)


def test_wilson_equals_statsmodels_and_leaves_the_rest_as_it_was():
    frame, default = (tidy(TABLE, interval=name, level=0.9, replicates=40) for name in ("wilson", None))
    is_wilson = frame["method"] == "Wilson"
    assert is_wilson.tolist() == (default["method"] == "exact (Clopper-Pearson)").tolist()
    found = frame[is_wilson]
    low, high = proportion_confint(found["numerator"], found["denominator"], 0.1, "wilson")
    assert found["conf_low"].tolist() == pytest.approx(low.tolist(), abs=1e-12)
    assert found["conf_high"].tolist() == pytest.approx(high.tolist(), abs=1e-12)
    pd.testing.assert_frame_equal(frame[~is_wilson], default[~is_wilson])


def test_wilson_allows_for_patients():
    cases = SLIDES[SLIDES["truth"] == "colon"]
    cases = pd.concat([cases, cases[cases["patient"] % 2 == 0]])
    is_found = (cases["predicted"] == "colon").to_numpy(float)
    robust = sm.OLS(is_found, np.ones(len(cases))).fit(
        cov_type="cluster", cov_kwds={"groups": cases["patient"]}
    )
    effective = is_found.var() / robust.bse[0] ** 2
    assert effective < len(cases)
    table = pd.concat([cases, SLIDES[SLIDES["truth"] != "colon"]])
    options = {"label": "colon", "patient": table["patient"], "interval": "wilson"}
    found = score(table["truth"], table["predicted"], "sensitivity", **options)
    assert limits_of(found) == pytest.approx(
        proportion_confint(is_found.mean() * effective, effective, method="wilson")
    )
    assert found.method == "Wilson, on the Rao-Scott effective sample size"


@pytest.mark.parametrize("calls", ["aaaaabbbbb", "aaabbbbbba"])
def test_wilson_gains_nothing_from_repeated_slides(calls):
    truth, calls = np.array(list("aaaaabbbbb")), np.array(list(calls))
    once = score(truth, calls, "accuracy", interval="wilson")
    repeated = score(
        truth.repeat(5), calls.repeat(5), "accuracy", patient=np.arange(10).repeat(5), interval="wilson"
    )
    assert once.conf_high - once.conf_low <= repeated.conf_high - repeated.conf_low + 1e-12 < 0.6


@pytest.mark.parametrize(
    ("cells", "expected"),
    [  # Table III, method 10, of Stat Med 1998;17:2635: both right, first only, second only, neither
        ((36, 12, 2, 0), (0.0569, 0.3404)),
        ((20, 12, 2, 16), (0.0562, 0.3292)),
        ((35, 14, 0, 1), (0.1461, 0.4175)),
        ((0, 29, 1, 0), (0.6666, 0.9882)),
        ((54, 0, 0, 0), (-0.0664, 0.0664)),
        ((30, 0, 0, 24), (-0.0358, 0.0358)),
    ],
)
def test_paired_proportions_have_newcombes_limits(cells, expected):
    first, second = np.repeat([1, 1, 0, 0], cells), np.repeat([1, 0, 1, 0], cells)
    found = compare(np.ones(len(first), int), first, second, "sensitivity", interval="wilson")
    assert limits_of(found) == pytest.approx(expected, abs=6e-5)
    assert found.method == "Newcombe-Wilson, paired; p by exact McNemar"


def test_two_groups_have_newcombes_limits_and_the_chi_square_test(standard):
    counts = pd.crosstab(TABLE["sex"], TABLE["truth"] == TABLE["predicted"])
    (right_f, right_m), (n_f, n_m) = counts[True], counts.sum(axis=1)
    found = row(standard, "accuracy", group="sex=F - sex=M")
    assert limits(found) == pytest.approx(
        confint_proportions_2indep(right_f, n_f, right_m, n_m, method="newcomb")
    )
    assert found["p_unadjusted"] == pytest.approx(stats.chi2_contingency(counts, correction=False).pvalue)


@pytest.mark.parametrize(
    ("metric", "weights"),
    [("kappa", None), ("weighted_kappa", "quadratic"), ("linear_weighted_kappa", "linear")],
)
def test_standard_kappa_equals_statsmodels(metric, weights):
    expected = cohens_kappa(pd.crosstab(TABLE["truth"], TABLE["predicted"]).loc[CLASSES, CLASSES], wt=weights)
    found = score(TABLE["truth"], TABLE["predicted"], metric, classes=CLASSES, interval="standard")
    assert limits_of(found) == pytest.approx((expected.kappa_low, expected.kappa_upp))


def test_standard_likelihood_ratios_equal_statsmodels(standard):
    counts = pd.crosstab(TABLE["truth"] != "lung", TABLE["predicted"] != "lung").to_numpy()
    assert limits(row(standard, "lr_positive", "lung")) == pytest.approx(Table2x2(counts).riskratio_confint())
    assert limits(row(standard, "lr_negative", "lung")) == pytest.approx(
        Table2x2(counts[:, ::-1]).riskratio_confint()
    )
    none_missed = score([1, 1, 1, 0, 0, 0], [1, 1, 1, 1, 0, 0], "lr_negative", interval="standard")
    assert limits_of(none_missed) == pytest.approx(
        (0, Table2x2([[0.5, 3.5], [2.5, 1.5]]).riskratio_confint()[1])
    )


@pytest.mark.parametrize("table", [TABLE, SLIDES], ids=["cases", "slides"])
def test_standard_calibration_fits_equal_statsmodels(table):
    frame = tidy(table, interval="standard", metrics=["calibration_intercept", "calibration_slope"])
    outcome, log_odds = (table["truth"] == "lung").to_numpy(float), logit(table["p_lung"].to_numpy())
    clusters = {"cov_type": "cluster", "cov_kwds": {"groups": table["patient"], "use_correction": False}}
    for metric, design, offset in (
        ("calibration_intercept", np.ones(len(table)), log_odds),
        ("calibration_slope", sm.add_constant(log_odds), None),
    ):
        fit = sm.GLM(outcome, design, sm.families.Binomial(), offset).fit(
            **clusters if table is SLIDES else {}
        )
        assert limits(row(frame, metric, "lung")) == pytest.approx(fit.conf_int()[-1].tolist(), abs=1e-4)


def scipy_bca(samples, statistic, replicates):
    """Return SciPy's limits from our replicates, so that only its own jackknife and formulas are compared."""
    earlier = stats.bootstrap(samples, statistic, n_resamples=2, method="percentile")
    earlier.bootstrap_distribution = replicates.to_numpy()
    return tuple(
        stats.bootstrap(samples, statistic, n_resamples=0, bootstrap_result=earlier).confidence_interval
    )


def test_bca_equals_scipy():
    result = evaluate(
        WITH_RARE_CLASS, interval="bca", replicates=1000, metrics=["log_loss", "macro_average_precision"]
    )
    truth = WITH_RARE_CLASS["truth"].map(CLASSES.index).to_numpy()
    matrix = WITH_RARE_CLASS[COLUMNS].to_numpy()
    losses = -np.log(matrix[np.arange(120), truth])
    found = row(result.tidy(), "log_loss")
    assert found["method"] == "BCa bootstrap"
    assert limits(found) == pytest.approx(
        scipy_bca([losses], np.mean, result.replicates("log_loss")), abs=1e-6
    )
    own_draws = stats.bootstrap([losses], np.mean, random_state=1).confidence_interval
    assert limits(found) == pytest.approx(tuple(own_draws), abs=0.03)

    def macro_average_precision(*strata):
        rows = np.concatenate(strata).astype(int)
        is_positive = truth[rows][np.argsort(-matrix[rows], axis=0)] == np.arange(5)
        ppv = is_positive.cumsum(axis=0) / np.arange(1, len(rows) + 1)[:, None]
        return ((ppv * is_positive).sum(axis=0) / is_positive.sum(axis=0)).mean()

    strata = [np.flatnonzero(truth == index) for index in range(5)]
    found = row(result.tidy(), "macro_average_precision")
    expected = scipy_bca(strata, macro_average_precision, result.replicates("macro_average_precision"))
    assert found["method"] == "stratified BCa bootstrap" and limits(found) == pytest.approx(
        expected, abs=1e-6
    )


def test_bca_of_a_large_study_is_skewed_as_scipys_is():
    losses = np.random.default_rng(0).lognormal(-3, 1.6, 2400).clip(0, 12)
    result = evaluate(np.resize([0, 1], 2400), np.abs(np.resize([1, 0], 2400) - np.exp(-losses)),
                      interval="bca", replicates=400, metrics="log_loss")  # fmt: skip
    expected = scipy_bca([losses], np.mean, result.replicates("log_loss"))
    assert limits(row(result.tidy(), "log_loss")) == pytest.approx(expected, abs=5e-4)


def test_a_bca_p_value_is_the_level_at_which_a_limit_reaches_zero():
    other = TABLE[COLUMNS] ** 0.6
    arguments = (TABLE["truth"], TABLE[COLUMNS], other.div(other.sum(axis=1), axis=0), "brier")
    found = compare(*arguments, interval="bca")
    assert 0.002 < found.p_value < 0.5
    at_p = compare(*arguments, interval="bca", level=1 - found.p_value)
    assert min(abs(at_p.conf_low), abs(at_p.conf_high)) < 0.02 * (found.conf_high - found.conf_low)


def test_replicates_that_tie_at_zero_count_against_a_difference():
    truth = np.repeat([0, 1], [40, 20])
    first = np.where(np.arange(60) < 3, 1, truth)
    second = np.where(np.isin(np.arange(60), [40, 41]), 0, first)
    for pair in ((first, second), (second, first)):
        found = compare(truth, *pair, "balanced_accuracy", interval="bca")
        assert 0 in limits_of(found) and found.p_value > 0.05


@pytest.mark.parametrize(
    ("interval", "expected"),
    [
        ("standard", ("Wilson", "DeLong", "delta", "BCa", "stratified BCa")),
        (["bca", "wilson"], ("Wilson", "stratified BCa", "BCa", "BCa", "stratified BCa")),
        (["wilson", "delong"], ("Wilson", "DeLong", *["stratified bootstrap with unseen"] * 3)),
        (["standard", "percentile"], ("Wilson", "DeLong", "delta", *["stratified percentile"] * 2)),
    ],
    ids=str,
)
def test_each_name_in_a_list_applies_to_the_measures_that_it_suits(interval, expected):
    names = ["accuracy", "macro_auroc", "kappa", "log_loss", "macro_f1"]
    frame = tidy(WITH_RARE_CLASS, interval=interval, metrics=names, replicates=20)
    assert [
        row(frame, name)["method"][: len(start)] for name, start in zip(names, expected, strict=True)
    ] == list(expected)


@pytest.mark.parametrize(
    ("setting", "flags"),
    [('interval = ["wilson", "bca"]', []), ("", ["--interval", "wilson", "--interval", "bca"])],
    ids=["study file", "command line"],
)
def test_a_list_of_methods_works_outside_python(tmp_path, setting, flags):
    TABLE.to_csv(tmp_path / "cases.csv", index=False)
    study = tmp_path / "study.toml"
    study.write_text(f'table = "cases.csv"\nreplicates = 20\nformats = ["text"]\n{setting}\n', "utf-8")
    done = CliRunner().invoke(main, ["report", str(study), "-o", str(tmp_path / "out"), *flags])
    assert done.exit_code == 0, done.output
    methods = pd.read_csv(tmp_path / "out" / "results.csv").groupby("metric")["method"].first()
    assert methods["accuracy"].startswith("Wilson") and "BCa" in methods["macro_f1"]


def test_two_bootstraps_cannot_both_apply():
    with pytest.raises(InputError, match="interval must have only one of repaired, percentile and bca"):
        evaluate(TABLE, interval=["bca", "percentile"])


def test_the_methods_say_what_ran_and_nothing_else(tmp_path):
    table = with_readers(TABLE, [0.7, 0.8])
    result = evaluate(table, readers=["dr0", "dr1"], by="sex", interval="standard", replicates=20)
    folder = result.report(tmp_path / "out", formats=["text"])
    text = " ".join((folder / "methods.txt").read_text("utf-8").split())
    for words in (
        "Wilson's score",
        "DeLong's",
        "delta-method",
        "log method",
        "(BCa)",
        "Wald limits",
        "Newcombe's",
    ):
        assert words in text
    for words in (
        "unseen",
        "has not been published",
        "Bayesian",
        "Clopper",
        "profile",
        "plentiful",
        "did not apply",
    ):
        assert words not in text
    assert not result.tidy()["method"].str.contains("unseen|score interval|widened").any()
    assert "95% CI: Wilson's for proportions; otherwise BCa from 20 bootstrap replicates" in " ".join(
        str(result).split()
    )


def test_the_methods_own_up_where_a_formula_did_not_apply(tmp_path):
    result = evaluate(with_runs(simulated(60), 2), interval="wilson", metrics="accuracy", replicates=20)
    assert {"Wilson", "stratified bootstrap with unseen patients"} == set(result.tidy()["method"])
    text = (result.report(tmp_path / "out", formats="text") / "methods.txt").read_text("utf-8")
    assert "Where a formula did not apply, as to a mean over runs" in text
