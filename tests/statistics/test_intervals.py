"""Properties that every interval must have, and a seeded slice of the coverage study."""

import threading

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import beta, binomtest, kstest
from sklearn.metrics import balanced_accuracy_score
from threadpoolctl import threadpool_limits

from benchmarks.coverage.simulate import Scenario
from clineval import evaluate
from clineval.inputs.loading import load
from clineval.intervals.resampler import Resampler, Scheme
from clineval.measures.catalogue import list_measures
from clineval.measures.unseen import Unseen
from clineval.results.metrics import select_metric
from tests.helpers import CLASSES, limits, row, simulated, tidy, with_readers

KEYS = ["group", "view", "rater", "versus", "metric", "label", "threshold"]
NUMBERS = ["estimate", "conf_low", "conf_high"]


def by_key(frame):
    return frame.fillna({"threshold": -1}).set_index(KEYS).sort_index()[NUMBERS]


@pytest.mark.parametrize("seed", range(3))
def test_no_order_of_rows_columns_or_classes_changes_a_result(seed):
    rng = np.random.default_rng(seed)
    table = simulated(80, seed, slides=seed == 1, decimals=1 if seed == 2 else None).drop(columns="predicted")
    # Rounded probabilities tie, and a tie goes to the first column.
    columns = slice(None) if seed == 2 else rng.permutation(table.shape[1])
    shuffled = table.iloc[rng.permutation(len(table)), columns]
    first, second = by_key(tidy(table)), by_key(tidy(shuffled, classes=list(rng.permutation(CLASSES))))
    compared = ["estimate"] if seed == 2 else NUMBERS  # cases that look alike may swap their draws
    pd.testing.assert_frame_equal(first[compared], second[compared], rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("seed", range(12))
def test_an_interval_holds_its_estimate_and_stays_in_range(seed):
    rng = np.random.default_rng(seed)
    table = simulated(
        int(rng.integers(6, 70)), seed, rng.choice([0.3, 2, 6]), seed % 2, rng.choice([None, 1, 2])
    )
    interval, design = (
        "percentile" if seed % 4 == 3 else "repaired",
        "fixed" if seed % 3 == 2 else "consecutive",
    )
    found = tidy(
        with_readers(table, [0.5, 1]),
        readers=["dr0", "dr1"],
        min_confidence=0.4,
        interval=interval,
        design=design,
    )
    assert not found.duplicated(KEYS).any()
    assert (found["note"][found["estimate"].isna()] != "").all()
    assert found["conf_low"][found["estimate"].isna()].isna().all()
    unbounded = found[found["estimate"].notna() & found["conf_low"].isna()]
    assert unbounded["method"].str.contains("no interval|reference value").all()
    found = found.dropna(subset="conf_low")
    assert ((found["conf_low"] <= found["estimate"]) & (found["estimate"] <= found["conf_high"])).all()
    assert interval == "percentile" or (found["conf_low"] < found["conf_high"]).all()
    for (metric, label), rows in found[found["versus"] == ""].groupby(["metric", "label"]):
        least, most = select_metric(metric, list_measures(), bool(label)).bounds
        assert least <= rows["conf_low"].min()
        assert rows["conf_high"].max() <= most


def test_a_perfect_sample_has_no_interval_of_zero_width():
    table = pd.DataFrame(
        {
            "truth": list("aaabbbccc"),
            **{f"p_{name}": np.repeat(np.eye(3)[at], 3) for at, name in enumerate("abc")},
        }
    )
    found = tidy(table.assign(dr=table["truth"]), readers="dr").dropna(subset="conf_low")
    assert (found["conf_low"] < found["conf_high"]).all()


def test_for_one_proportion_the_bootstrap_is_clopper_pearson():
    table = pd.DataFrame({"truth": list("aaaaaaabbb"), "predicted": list("aaaaabbbbb"), "patient": range(10)})
    found = row(tidy(pd.concat([table] * 2), replicates=100_000, metrics="sensitivity"), "sensitivity", "a")
    assert "bootstrap" in found["method"]
    assert limits(found) == approx((beta.ppf(0.025, 5, 3), beta.ppf(0.975, 6, 2)), abs=0.005)


def test_percentile_is_the_textbook_stratified_bootstrap():
    table, rng = simulated(200), np.random.default_rng(1)
    truth, calls = (pd.Categorical(table[name], CLASSES).codes for name in ("truth", "predicted"))
    strata = [np.flatnonzero(truth == index) for index in range(5)]
    draws = (np.concatenate([rng.choice(rows, len(rows)) for rows in strata]) for _ in range(1500))
    textbook = np.quantile(
        [balanced_accuracy_score(truth[rows], calls[rows]) for rows in draws], [0.025, 0.975]
    )
    found = tidy(table, interval="percentile", replicates=10_000, metrics="balanced_accuracy")
    assert limits(row(found, "balanced_accuracy")) == approx(textbook, abs=0.008)


@pytest.mark.parametrize("repaired", [True, False])
def test_a_patient_with_two_diagnoses_is_drawn_as_one(repaired):
    table = pd.DataFrame(
        {"truth": list("aaaabbbb"), "predicted": list("aaabbbba"), "patient": [1, 1, 2, 3, 3, 4, 5, 6]}
    )
    weights, _ = next(Resampler(load(table)[0].cases, Scheme(repaired)).draw_bootstrap())
    assert (weights[0] == weights[1]).all()
    assert (weights[3] == weights[4]).all()
    assert (weights[1] != weights[2]).any()


def test_a_count_is_that_many_patients():
    counted = pd.DataFrame({"truth": list("aabb"), "predicted": list("abab"), "n": [30, 4, 2, 9]})
    expanded = counted.loc[counted.index.repeat(counted["n"]), ["truth", "predicted"]].reset_index(drop=True)
    pd.testing.assert_frame_equal(tidy(counted, count="n"), tidy(expanded))


def test_the_seed_alone_fixes_the_results():
    table = simulated(400)
    with threadpool_limits(1):
        one_thread = tidy(table)
    with threadpool_limits(2):
        assert tidy(table).equals(one_thread)
    assert not tidy(table, seed=2)["conf_low"].equals(one_thread["conf_low"])
    alone = tidy(table, metrics=["macro_f1"])
    assert limits(row(alone, "macro_f1")) == limits(row(one_thread, "macro_f1"))


def test_a_chunk_of_weights_does_not_grow_with_the_replicates():
    cases = load(simulated(3000))[0].cases
    few, many = (
        next(Resampler(cases, Scheme(replicates=count)).draw_bootstrap())[0].shape
        for count in (2000, 1_000_000)
    )
    assert few == many


class TestCoverage:
    """Three-case classes and a common class's net benefit: what the two repairs are for."""

    scenario = Scenario(5, 150, "good")
    runs = 120

    @pytest.fixture(scope="class")
    @classmethod
    def truths(cls):
        rng = np.random.default_rng(0)
        diagnoses, weights = cls.scenario.population(rng, 100_000, 20_000)
        probabilities = cls.scenario.probabilities(
            *cls.scenario.evidence(rng, diagnoses, np.arange(len(diagnoses)))
        )
        found = probabilities.argmax(axis=1) == diagnoses
        f1 = (
            2
            * np.bincount(diagnoses, weights * found)
            / (cls.scenario.mix + np.bincount(probabilities.argmax(axis=1), weights))
        )
        benefit = weights @ ((probabilities[:, 0] >= 0.2) * np.where(diagnoses == 0, 1, -0.25))
        return np.bincount(diagnoses, found) / np.bincount(diagnoses), f1, benefit

    def coverage(self, truths, **options):
        sensitivity, f1, benefit = truths
        held = []
        for seed in range(self.runs):
            table = self.scenario.study(np.random.default_rng(seed))
            present = np.isin(self.scenario.classes, table["truth"])
            found = tidy(
                table, metrics=["balanced_accuracy", "macro_f1", "net_benefit"], seed=seed, **options
            )
            rows = (
                row(found, "balanced_accuracy"),
                row(found, "macro_f1"),
                row(found, "net_benefit", "c00", 0.2),
            )
            aims = sensitivity[present].mean(), f1[present].mean(), benefit
            held.append(
                [
                    estimate["conf_low"] <= aim <= estimate["conf_high"]
                    for estimate, aim in zip(rows, aims, strict=True)
                ]
            )
        return np.mean(held, axis=0)

    def test_the_default_keeps_its_level(self, truths):
        assert self.coverage(truths).min() >= 0.91

    def test_it_fails_without_the_unseen_patients(self, truths, monkeypatch):
        monkeypatch.setattr(
            Unseen, "share_among_classes", lambda self, patients, strength=1: np.zeros((len(patients), 1))
        )
        assert self.coverage(truths)[0] < 0.85

    def test_it_fails_with_the_class_mix_frozen(self, truths):
        assert self.coverage(truths, design="fixed")[2] < 0.7


def test_the_bootstrap_starts_no_thread_and_can_be_cancelled():
    threads_before, threads_at_cancel = set(threading.enumerate()), set()

    def cancel(step, share):
        if step == "Resampling" and 0 < share < 1:
            threads_at_cancel.update(threading.enumerate())
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tidy(simulated(120), replicates=3000, progress=cancel)
    assert threads_at_cancel and threads_at_cancel <= threads_before


def test_the_quicker_draws_of_a_large_study_give_the_exact_limits_of_a_proportion():
    truth = np.resize([0, 1], 2500)
    calls = np.where(np.arange(2500) < 30, 1 - truth, truth)
    cases = load(truth=truth, predicted=calls)[0].cases
    weights, _ = next(Resampler(cases, Scheme()).draw_bootstrap())
    assert kstest(weights.ravel(), "expon").pvalue > 0.01
    result = evaluate(truth, calls, metrics="accuracy", replicates=10_000)
    low, high = (result.replicates("accuracy", limit=limit) for limit in ("conf_low", "conf_high"))
    exact = binomtest(2470, 2500).proportion_ci()
    assert (low.quantile(0.025), high.quantile(0.975)) == pytest.approx(tuple(exact), abs=2e-4)
