"""The mean over runs, against scikit-learn and pandas on simulated studies."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn import metrics

import clineval
from tests.helpers import (
    CLASSES,
    COLUMNS,
    limits,
    most_probable,
    row,
    simulated,
    tidy,
    value,
    with_readers,
    with_runs,
)

KEYS = ["group", "view", "rater", "versus", "metric", "label", "threshold"]
NAMED = {"case": "case", "patient": "patient", "run": "run"}
CASES = simulated(150, signal=1.3, slides=True).assign(
    sex=lambda table: np.where(table["patient"] % 2, "F", "M")
)
RUNS = with_runs(CASES)
COSTS = pd.DataFrame(np.arange(25).reshape(5, 5) % 4 + 1.0, CLASSES, CLASSES) * (1 - np.eye(5))
EVERY_VIEW = {
    "by": "sex",
    "families": {"upper": ["lung", "breast"]},
    "target_mix": dict.fromkeys(CLASSES, 0.2),
    "training_mix": "balanced",
    "min_confidence": 0.5,
    "costs": COSTS,
}


def accuracy(table):
    return (most_probable(table) == table["truth"]).mean()


def auroc(table, name):
    return metrics.roc_auc_score(table["truth"] == name, table[f"p_{name}"])


BY_LIBRARY = {
    ("accuracy", ""): accuracy,
    ("balanced_accuracy", ""): lambda t: metrics.balanced_accuracy_score(t["truth"], most_probable(t)),
    ("kappa", ""): lambda t: metrics.cohen_kappa_score(t["truth"], most_probable(t)),
    ("macro_auroc", ""): lambda t: np.mean([auroc(t, name) for name in CLASSES]),
    ("log_loss", ""): lambda t: metrics.log_loss(t["truth"], t[sorted(COLUMNS)]),
    ("ppv", "lung"): lambda t: metrics.precision_score(t["truth"] == "lung", most_probable(t) == "lung"),
    ("brier", "lung"): lambda t: metrics.brier_score_loss(t["truth"] == "lung", t["p_lung"]),
    ("oe_ratio", "ovary"): lambda t: (t["truth"] == "ovary").sum() / t["p_ovary"].sum(),
}


def of_runs(table, measure, column="run"):
    return np.array([measure(run) for _, run in table.groupby(column)])


def ensemble_of(table):
    return table.groupby("case").agg({"truth": "first"} | dict.fromkeys(COLUMNS, "mean"))


def two_models(runs=(3, 3), lift=1.0):
    return pd.concat(
        [
            with_runs(CASES, runs[0], 1, lift=lift).assign(model="a"),
            with_runs(CASES, runs[1], 2).assign(model="b"),
        ]
    )


def overlapping():
    """Each fold tests another random half of the patients."""
    rng = np.random.default_rng(4)
    halves = rng.random((4, CASES["patient"].max() + 1)) < 0.5
    return RUNS[halves[RUNS["run"], RUNS["patient"]]].rename(columns={"run": "fold"})


@pytest.fixture(scope="module")
def result():
    return clineval.evaluate(RUNS, replicates=200, **NAMED)


@pytest.mark.parametrize(("metric", "label"), BY_LIBRARY)
def test_the_mean_the_spread_each_run_and_the_ensemble(result, metric, label):
    frame, measure = result.tidy(), BY_LIBRARY[metric, label]
    expected, found = of_runs(RUNS, measure), row(frame, metric, label)
    assert (found["estimate"], found["run_sd"]) == pytest.approx((expected.mean(), expected.std(ddof=1)))
    assert found["conf_low"] < found["estimate"] < found["conf_high"]
    assert "mean of 3 runs" in found["note"]
    assert value(frame, metric, label, view="ensemble") == pytest.approx(measure(ensemble_of(RUNS)))
    if not label:
        assert [value(frame, metric, group=f"run={run}") for run in (1, 2, 3)] == pytest.approx(expected)


def test_the_spread_follows_the_released_columns_and_blank_without_runs(result):
    frame = result.tidy()
    assert list(frame.columns[-3:]) == ["note", "run_sd", "p_unadjusted"]
    assert frame.loc[(frame["view"] != "") | (frame["group"] != ""), "run_sd"].isna().all()
    assert tidy(CASES)["run_sd"].isna().all()


@pytest.mark.parametrize("design", ["consecutive", "fixed"])
def test_every_row_of_every_view_is_the_mean_of_the_runs_alone(design):
    table = RUNS.assign(truth=RUNS["truth"].mask(RUNS["case"] % 17 == 3))
    table.loc[table["run"] == 3, "p_kidney"] *= 1e-4  # so that this run has no PPV for it
    table[COLUMNS] = table[COLUMNS].div(table[COLUMNS].sum(axis=1), axis=0)
    options = EVERY_VIEW | {"design": design, "replicates": 20, "case": "case", "patient": "patient"}
    together = tidy(table, run="run", **options).fillna({"threshold": -1}).set_index(KEYS)
    alone = [tidy(run.drop(columns="run"), **options) for _, run in table.groupby("run")]
    # The test between groups is made once, on the patients' mean scores: test_group_gaps.py checks it.
    measured = pd.concat(alone).query("metric != 'accuracy_heterogeneity'")
    estimates = measured.fillna({"threshold": -1}).groupby(KEYS)["estimate"]
    expected, views = estimates.agg(["mean", "std", "count"]), together.index.get_level_values("view")
    assert {"answered", "families", "target", "recalibrated", "least_cost", "worst_case"} < set(views)
    found = together.loc[expected.index]
    is_difference = found.index.map(lambda key: " - " in key[0] + key[1]).to_numpy(bool)
    # A difference of means is the mean of the differences only where every run has both sides.
    comparable = ~is_difference | (expected["count"] == 3)
    np.testing.assert_allclose(found["estimate"][comparable], expected["mean"][comparable], atol=1e-9)
    np.testing.assert_allclose(found["run_sd"][~is_difference], expected["std"][~is_difference], atol=1e-9)
    partly = expected["count"].isin([1, 2]) & ~is_difference
    assert partly.any() and found["note"][partly].str.contains("defined in only").all()
    assert together["denominator"].notna().all()


def test_refitting_is_done_for_each_run():
    frame = tidy(RUNS, recalibrate=True, **NAMED)
    refitted = row(frame, "log_loss", view="recalibrated")
    assert refitted["run_sd"] > 0
    assert value(frame, "log_loss", view="ensemble") < refitted["estimate"] < value(frame, "log_loss")


@pytest.mark.parametrize("slides", [False, True])
def test_copies_of_a_run_give_that_runs_own_result(slides):
    one = with_runs(with_readers(simulated(120, slides=slides), [0.6, 0.7]), 1).drop(columns="run")
    readers = pd.concat(
        one[["case", "patient", "truth"]].assign(rater=name, predicted=one[name]) for name in ("dr0", "dr1")
    )
    one = one.drop(columns=["dr0", "dr1"]).assign(rater="m")
    options = {"rater": "rater", "readers": ["dr0", "dr1"], "case": "case", "patient": "patient"}
    alone = tidy(pd.concat([one.assign(predicted=most_probable(one)), readers]), **options).set_index(KEYS)
    copies = [one.assign(run=run, predicted=most_probable(one)) for run in range(4)]
    together = tidy(pd.concat([*copies, readers]), run="run", **options).set_index(KEYS).loc[alone.index]
    same = ["estimate", "conf_low", "conf_high", "p_value", "method", "numerator", "denominator"]
    pd.testing.assert_frame_equal(together[same], alone[same], check_exact=True)
    assert set(together["run_sd"].dropna()) == {0}


def test_runs_that_differ_only_in_their_probabilities_keep_the_exact_limits_of_their_calls():
    table = with_runs(simulated(60)).assign(predicted=np.tile(simulated(60)["predicted"], 3))
    found = row(tidy(table, **NAMED), "accuracy")
    right = (simulated(60)["predicted"] == simulated(60)["truth"]).sum()
    assert limits(found) == pytest.approx(tuple(binomtest(int(right), 60).proportion_ci()))


def test_a_mean_of_runs_that_differ_has_no_exact_limits():
    assert "bootstrap" in row(tidy(with_runs(simulated(60)), **NAMED), "accuracy")["method"]


def test_repeating_every_run_changes_no_limit(result):
    twice = tidy(pd.concat([RUNS, RUNS.assign(run=RUNS["run"] + 3)]), **NAMED)
    for metric in ("accuracy", "balanced_accuracy", "macro_auroc"):
        assert limits(row(twice, metric)) == pytest.approx(limits(row(result.tidy(), metric)), abs=1e-6)


def test_the_interval_is_that_of_a_bootstrap_of_patients():
    table = with_runs(simulated(600, signal=1.0, slides=True), noise=2)
    table["right"] = most_probable(table) == table["truth"]
    sums = table.groupby("patient")["right"].agg(["sum", "size"]).to_numpy()
    drawn = sums[np.random.default_rng(0).integers(0, 600, (4000, 600))].sum(axis=1)
    expected = np.quantile(drawn[:, 0] / drawn[:, 1], [0.025, 0.975])
    found = row(tidy(table.drop(columns="right"), replicates=4000, metrics="accuracy", **NAMED), "accuracy")
    assert limits(found) == pytest.approx(expected, abs=0.004)


def test_sums_that_are_pooled_over_runs_give_the_limits_of_runs_taken_one_by_one(result, monkeypatch):
    monkeypatch.setattr("clineval.measures.runs.has_same_cases_in_all_runs", lambda sample: False)
    apart, pooled = tidy(RUNS, **NAMED), result.tidy()
    rows = pooled["metric"].isin(["net_benefit", "found_rate", "missed_rate", "false_alarm_rate", "brier"])
    numbers = ["estimate", "conf_low", "conf_high"]
    np.testing.assert_allclose(pooled.loc[rows, numbers], apart.loc[rows, numbers], atol=2e-5)


def test_fitted_limits_are_the_means_of_the_runs_limits(result):
    alone = [tidy(run.drop(columns="run"), patient="patient") for _, run in RUNS.groupby("run")]
    expected = np.mean([limits(row(run_rows, "calibration_slope", "lung")) for run_rows in alone], axis=0)
    found = row(result.tidy(), "calibration_slope", "lung")
    assert limits(found) == pytest.approx(expected)
    assert found["method"].endswith("limits averaged over runs")


def test_counts_are_given_only_where_they_make_the_estimate(result):
    frame = result.tidy()
    counted = frame.dropna(subset=["numerator", "estimate"])
    np.testing.assert_allclose(counted["numerator"] / counted["denominator"], counted["estimate"])
    assert row(frame, "accuracy")["numerator"] == pytest.approx(of_runs(RUNS, accuracy).mean() * len(CASES))
    ppv = row(frame, "ppv", "lung")
    assert np.isnan(ppv["numerator"])
    assert ppv["denominator"] == pytest.approx((most_probable(RUNS) == "lung").sum() / 3)


def test_matrices_are_mean_counts_and_the_ensembles_own(result):
    def cross_tabulate(table):
        return metrics.confusion_matrix(table["truth"], most_probable(table), labels=result.confusion().index)

    np.testing.assert_allclose(result.confusion(), cross_tabulate(RUNS) / 3)
    np.testing.assert_array_equal(result.confusion(view="ensemble"), cross_tabulate(ensemble_of(RUNS)))
    np.testing.assert_allclose(result.two_by_two().sum(axis=1), len(CASES))


@pytest.mark.parametrize("name", ["lung", "kidney"])
def test_the_area_under_a_mean_curve_is_the_mean_area(name):
    table = RUNS.round(dict.fromkeys(COLUMNS, 2))  # with ties
    result = clineval.evaluate(table, replicates=20, **NAMED)

    def area(kind, view=""):
        points = result.curve(kind, view=view).set_index("label").loc[name]
        return metrics.auc(*points.to_numpy().T)

    def precision(run):
        return metrics.average_precision_score(run["truth"] == name, run[f"p_{name}"])

    assert area("roc") == pytest.approx(of_runs(table, lambda run: auroc(run, name)).mean())
    assert area("precision_recall") == pytest.approx(of_runs(table, precision).mean())
    assert area("roc", "ensemble") == pytest.approx(value(result.tidy(), "auroc", name, view="ensemble"))


def test_the_smooth_calibration_curve_is_the_mean_of_the_runs_curves(result):
    def curve(run_result):
        return run_result.curve("calibration").set_index(["label", "probability"])

    alone = [
        clineval.evaluate(run.drop(columns="run"), patient="patient", replicates=20)
        for _, run in RUNS.groupby("run")
    ]
    expected = (sum(map(curve, alone)) / 3).loc["lung"].dropna()
    pd.testing.assert_frame_equal(curve(result).loc["lung"], expected)


def test_overlapping_folds_are_runs_each_on_its_own_cases():
    table = overlapping()
    result = clineval.evaluate(table, case="case", patient="patient", fold="fold", replicates=200)
    frame, expected = result.tidy(), of_runs(table, accuracy, "fold")
    found = row(frame, "accuracy")
    assert (found["estimate"], found["run_sd"]) == pytest.approx((expected.mean(), expected.std(ddof=1)))
    assert np.isnan(found["numerator"]) and found["denominator"] == table["case"].nunique()
    assert value(frame, "accuracy", group="fold=2") == pytest.approx(expected[1])
    assert result.confusion().to_numpy().sum() == pytest.approx(len(table) / 3)
    assert not any("different folds" in finding for finding in result.findings())


@pytest.mark.parametrize("runs", [(3, 3), (3, 2), (3, 1)])
def test_models_are_compared_by_the_difference_of_their_means(runs):
    table = two_models(runs)
    frame, keys = tidy(table, rater="model", **NAMED), {"rater": "a", "versus": "b"}
    first, second = (of_runs(model_cases, accuracy).mean() for _, model_cases in table.groupby("model"))
    found = row(frame, "accuracy", **keys)
    assert found["estimate"] == pytest.approx(first - second)
    assert "exact" not in found["method"] and (found["p_value"] < 0.05) == (found["conf_low"] > 0)
    gained, lost = (value(frame, name, **keys) for name in ("only_rater_right", "only_versus_right"))
    assert gained - lost == pytest.approx(first - second)
    calls = {key: most_probable(run) for key, run in table.groupby(["model", "run"])}
    pairs = [(i, j) for i in range(1, 4) for j in range(1, runs[1] + 1) if i == j or runs[1] < 3]
    kappas = [metrics.cohen_kappa_score(calls["a", i], calls["b", j]) for i, j in pairs]
    assert value(frame, "pairwise_kappa", **keys) == pytest.approx(np.mean(kappas))


def test_a_model_with_runs_against_readers_who_read_some_cases():
    read = with_readers(CASES, [0.6, 0.7, 0.8]).assign(case=np.arange(len(CASES))).iloc[:150]
    names = ["dr0", "dr1", "dr2"]
    readers = [read[["case", "patient", "truth"]].assign(model=name, predicted=read[name]) for name in names]
    model = RUNS.drop(columns="sex").assign(model="m", predicted=most_probable(RUNS))
    frame = tidy(pd.concat([model, *readers]), rater="model", readers=names, **NAMED)
    own = of_runs(RUNS[RUNS["case"] < 150], accuracy).mean()
    theirs = np.mean([(read[name] == read["truth"]).mean() for name in names])
    assert value(frame, "accuracy", rater="m", view="read") == pytest.approx(own)
    assert value(frame, "accuracy", rater="m", versus="readers") == pytest.approx(own - theirs)


def test_the_winner_is_chosen_by_its_mean_and_not_by_its_ensemble():
    noisy, steady = with_runs(CASES, 6, noise=3, lift=1.2), with_runs(CASES, 2, noise=0.1)
    assert accuracy(noisy) < accuracy(steady) and accuracy(ensemble_of(noisy)) > accuracy(ensemble_of(steady))
    table = pd.concat([noisy.assign(model="noisy"), steady.assign(model="steady")])
    frame = tidy(table, rater="model", select_by="accuracy", **NAMED)
    assert row(frame, "accuracy", view="bias_corrected")["rater"] == "steady"
    assert value(frame, "accuracy", view="candidates", rater="noisy") == pytest.approx(accuracy(noisy))


@pytest.mark.parametrize(
    ("stated", "told"),
    [
        (accuracy(RUNS), "Every claim held"),
        (accuracy(ensemble_of(RUNS)), "which the ensemble of the runs would give"),
        (of_runs(RUNS, accuracy).max(), "which the best run would give"),
    ],
)
def test_a_claim_is_held_against_the_mean(stated, told):
    result = clineval.evaluate(RUNS, claims={"accuracy": f"{stated:.5f}"}, replicates=20, **NAMED)
    assert any(told in finding for finding in result.findings())


def test_a_pass_mark_is_held_against_the_mean(result):
    mark = row(result.tidy(), "accuracy")["conf_low"] + 0.005
    assert mark < row(result.tidy(), "accuracy", view="ensemble")["conf_low"]
    assert not clineval.evaluate(RUNS, pass_marks={"accuracy": mark}, replicates=200, **NAMED).passed


def test_a_pilot_with_runs_plans_from_their_mean():
    table = with_runs(simulated(100))
    planned = clineval.plan(table, width=0.2, **NAMED).tidy().set_index(["metric", "label"])["expected"]
    lung = table[table["truth"] == "lung"]
    size = len(lung) / 3
    assert planned["sensitivity", "lung"] == pytest.approx((size * accuracy(lung) + 1) / (size + 2))


def test_the_private_list_of_errors_says_which_run(result, tmp_path):
    path = result.report(tmp_path / "out", formats="text") / "private" / "errors.xlsx"
    errors = pd.read_excel(path, engine="openpyxl")
    wrong = RUNS[most_probable(RUNS) != RUNS["truth"]]
    assert sorted(zip(errors["Run"].astype(int), errors["Case"].astype(int), strict=True)) == sorted(
        zip(wrong["run"], wrong["case"], strict=True)
    )


def test_the_order_of_the_rows_changes_nothing(result):
    shuffled = tidy(RUNS.sample(frac=1, random_state=0), **NAMED)
    assert limits(row(shuffled, "macro_f1")) == pytest.approx(
        limits(row(result.tidy(), "macro_f1")), abs=1e-6
    )


# Disjoint folds

FOLDS = CASES.drop(columns="predicted").assign(case=np.arange(len(CASES)), fold=CASES["patient"] % 4)
IN_FOLDS = {"case": "case", "patient": "patient", "fold": "fold"}


def test_disjoint_folds_are_pooled_with_each_fold_beside_them():
    frame = tidy(FOLDS, **IN_FOLDS)
    pooled = frame[frame["group"] == ""].reset_index(drop=True)
    pd.testing.assert_frame_equal(pooled, tidy(FOLDS.drop(columns="fold"), patient="patient"))
    for fold, fold_cases in FOLDS.groupby("fold"):
        found = row(frame, "accuracy", group=f"fold={fold}")
        assert (found["estimate"], found["denominator"]) == pytest.approx(
            (accuracy(fold_cases), len(fold_cases))
        )
        assert found["conf_low"] < found["estimate"]


def test_folds_that_are_also_subgroups_stand_once():
    assert not tidy(FOLDS, by="fold", **IN_FOLDS).duplicated(KEYS).any()


def test_with_runs_a_fold_is_the_mean_over_runs_of_each_ones_own_fold():
    table = RUNS.assign(fold=(RUNS["patient"] // RUNS["run"]) % 3)
    found = row(tidy(table, fold="fold", **NAMED), "accuracy", group="fold=1")
    assert found["estimate"] == pytest.approx(of_runs(table[table["fold"] == 1], accuracy).mean())
    assert np.isnan(found["conf_low"]) and found["method"].startswith("no interval")


def test_patients_with_cases_in_different_folds_are_the_first_finding():
    table = FOLDS.assign(fold=FOLDS["case"] // 2 % 3).astype({"fold": "Int64"})
    table.loc[::9, "fold"] = pd.NA  # no fold is not another fold
    known = table.dropna(subset="fold")
    leaked = known[known.groupby("patient")["fold"].transform("nunique") > 1]
    result = clineval.evaluate(table, replicates=20, **IN_FOLDS)
    told = f"{leaked['patient'].nunique()} patients had cases in different folds ({len(leaked)} cases in all)"
    assert told in result.findings()[0]
    assert set(result.tidy()["group"]) == {"", "fold=0", "fold=1", "fold=2"}
    assert not any(
        "different folds" in finding for finding in clineval.evaluate(FOLDS, **IN_FOLDS).findings()
    )


def test_one_cohort_is_cross_validated_and_another_scored_by_every_folds_model():
    external = RUNS.rename(columns={"run": "fold"}).assign(site="external")
    external[["case", "patient"]] += 1000
    frame = tidy(pd.concat([FOLDS.assign(site="internal"), external]), cohort="site", **IN_FOLDS)
    inner, outer = (row(frame, "accuracy", group=f"site={name}") for name in ("internal", "external"))
    assert (inner["estimate"], outer["estimate"]) == pytest.approx((accuracy(FOLDS), accuracy(RUNS)))
    assert np.isnan(inner["run_sd"]) and outer["run_sd"] > 0
    assert value(frame, "accuracy", group="site=external; fold=2") == pytest.approx(
        of_runs(RUNS, accuracy)[1]
    )
    between = frame[frame["group"].str.contains(" - ") & (frame["metric"] == "accuracy")]
    assert between["estimate"].abs().item() == pytest.approx(abs(accuracy(FOLDS) - accuracy(RUNS)))
