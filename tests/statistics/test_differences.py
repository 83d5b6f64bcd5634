"""Differences neither invent a gap nor miss one, and their p values can be read."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit, softmax
from scipy.stats import binom, chi2_contingency, multinomial, norm
from sklearn import metrics
from statsmodels.stats.multitest import multipletests

import clineval
from benchmarks.comparisons import judging, raters, standard
from benchmarks.comparisons.raters import Population, Rater
from benchmarks.comparisons.worlds import Groups, Models
from benchmarks.coverage.simulate import Scenario
from clineval.intervals.influence import SampleParts
from clineval.measures import tuning
from tests.helpers import CLASSES, COLUMNS, limits, row, simulated, tidy, value, with_readers, with_runs

CALLS = {name: {"predicted": name} for name in "ab"}
SCORED = {name: {"probabilities": name + "_{}"} for name in "ab"}


def two_models(truth, first, second):
    """From arrays of probabilities."""
    names = [f"c{index}" for index in range(first.shape[1])]
    columns = [f"{model}_{name}" for model in "ab" for name in names]
    return pd.DataFrame(np.hstack([first, second]), columns=columns).assign(truth=np.array(names)[truth])


def differences(frame):
    is_difference = (frame["versus"] != "") | frame["group"].str.contains(" - ")
    return frame[is_difference & frame["p_unadjusted"].notna()]


class TestEveryOutcomeOfASmallTable:
    """Each outcome is one class of one study, so that error rates are exact sums and not simulated."""

    @staticmethod
    def rates(found, chances, true):
        low, high = found["conf_low"].to_numpy(), found["conf_high"].to_numpy()
        return chances @ ((low > 0) | (high < 0)), chances @ ((low <= true) & (true <= high))

    @pytest.mark.parametrize("size", [1, 3, 8, 20])
    def test_two_raters(self, size):
        outcomes = [(b, c, size - b - c) for b in range(size + 1) for c in range(size + 1 - b)]
        rows = [
            (f"k{place}", *(f"k{place}" if is_right else "other" for is_right in right))
            for place, counts in enumerate(outcomes)
            for right, count in zip([(1, 0), (0, 1), (1, 1)], counts, strict=True)
            for _ in range(count)
        ]
        found = tidy(pd.DataFrame(rows, columns=["truth", "a", "b"]), models=CALLS, metrics="sensitivity")
        found = differences(found).set_index("label").loc[[f"k{place}" for place in range(len(outcomes))]]
        for first, second in product([0.01, 0.05, 0.15, 0.3, 0.45], repeat=2):
            chances = multinomial.pmf(outcomes, size, [first, second, 1 - first - second])
            significant, covered = self.rates(found, chances, first - second)
            assert covered >= 0.93 and (first != second or significant <= 0.05), (first, second)

    @pytest.mark.parametrize("sizes", [(1, 40), (3, 3), (4, 30), (10, 15)])
    def test_two_groups(self, sizes):
        outcomes = np.array(list(product(*(range(size + 1) for size in sizes))))
        rows = [
            (f"k{place}", f"k{place}" if case < right else "other", site)
            for place, counts in enumerate(outcomes)
            for site, right, size in zip("xy", counts, sizes, strict=True)
            for case in range(size)
        ]
        table = pd.DataFrame(rows, columns=["truth", "predicted", "site"])
        found = differences(tidy(table, cohort="site", metrics="sensitivity", rename={"k0": "k0"}))
        found = found.set_index("label")
        found = found.loc[[f"k{place}" for place in range(len(outcomes))]]
        for pair in product([0.3, 0.5, 0.7, 0.8, 0.9, 0.97], repeat=2):
            chances = binom.pmf(outcomes, sizes, pair).prod(axis=1)
            significant, covered = self.rates(found, chances, pair[0] - pair[1])
            assert covered >= 0.91 and (pair[0] != pair[1] or significant <= 0.08), pair


class TestSeededSlice:
    """A few hundred studies of the benchmark, with the repairs and without."""

    rare = Models(Scenario(40, 120, "good", power=1))
    accurate = Models(Scenario(8, 200, "excellent", power=1))

    @pytest.fixture(autouse=True)
    def smaller_population(self, monkeypatch):
        monkeypatch.setattr(raters, "POPULATION", 30_000)
        monkeypatch.setattr(raters, "LEAST_IN_CLASS", 500)

    @staticmethod
    def cells(world, metric, runs):
        found = judging.cells(world, judging.outcomes(world, range(runs), metrics=[metric]))
        return found.set_index("kind")

    def test_equal_models_are_seldom_called_different_and_a_real_gap_is_covered(self):
        found = self.cells(self.rare, "balanced_accuracy", 150)
        assert found["found"][["equal", "rebalanced"]].mean() <= 0.065
        assert found["coverage"]["real"] >= 0.91
        assert found["found"]["real"] >= 0.9 * found["standard_found"]["real"] > 0.4

    def test_it_fails_if_small_classes_keep_their_variance_hidden(self, monkeypatch):
        monkeypatch.setattr(
            SampleParts, "is_small", property(lambda self: np.zeros(len(self.weight), dtype=bool))
        )
        found = self.cells(self.rare, "balanced_accuracy", 150)
        assert found["found"][["equal", "rebalanced"]].mean() > 0.065

    def test_macro_f1_against_a_rebalanced_model_covers_only_with_its_bias_allowed_for(self, monkeypatch):
        world = Models(Scenario(80, 250, "good", power=1.1))
        monkeypatch.setattr(standard, "delong", lambda *sides: {})  # it would take most of the time
        assert self.cells(world, "macro_f1", 80)["coverage"]["rebalanced"] >= 0.93
        monkeypatch.setattr(tuning, "SQUARED_BIAS_WEIGHT", 0)
        assert self.cells(world, "macro_f1", 80)["coverage"]["rebalanced"] < 0.91

    def test_the_auroc_has_delongs_power_and_covers(self):
        found = self.cells(Models(Scenario(10, 300, "good", power=0.5)), "macro_auroc", 100)
        assert found["found"]["real"] >= 0.9 * found["standard_found"]["real"] > 0.5
        assert found["coverage"].min() >= 0.91

    def test_near_1_it_covers_only_with_the_unseen_patients(self, monkeypatch):
        assert self.cells(self.accurate, "macro_auroc", 100)["coverage"]["real"] >= 0.93
        monkeypatch.setattr(tuning, "UNSEEN_IN_LIMITS", 0)
        assert self.cells(self.accurate, "macro_auroc", 100)["coverage"]["real"] < 0.91

    def test_between_equal_groups_p_is_spread_out(self):
        world = Groups(Scenario(10, 200, "good", power=1))
        p_values = judging.outcomes(world, range(100), metrics=["balanced_accuracy"]).query("null")["p"]
        assert (p_values == 1).mean() <= 0.02 and 0.35 < p_values.median() < 0.65


def test_the_benchmarks_true_values_are_scikit_learns():
    scenario = Scenario(4, 100, "good")
    population = Population(scenario)
    truth, scores = population.truth, population.probabilities(Rater(), np.random.default_rng(1))
    weighted = {"sample_weight": (scenario.mix / np.bincount(truth))[truth]}
    _, ours = population.profile(Rater()).values(scenario.mix, np.ones(4, dtype=bool))
    ranked, called = (np.eye(4)[truth], scores), (truth, scores.argmax(axis=1))
    expected = {
        "macro_auroc": metrics.roc_auc_score(*ranked, **weighted),
        "micro_auroc": metrics.roc_auc_score(*ranked, average="micro", **weighted),
        "macro_average_precision": metrics.average_precision_score(*ranked, **weighted),
        "macro_f1": metrics.f1_score(*called, average="macro", **weighted),
        "mcc": metrics.matthews_corrcoef(*called, **weighted),
        "weighted_kappa": metrics.cohen_kappa_score(*called, weights="quadratic", **weighted),
    }
    assert {name: ours[name] for name in expected} == approx(expected, abs=1e-3)


def test_classes_of_one_patient_have_the_variance_of_the_swap_test():
    """Of 40 such classes, a alone is right in 14 and b alone in 6: McNemar's z is 8/√20."""
    truth = [f"k{index}" for index in range(40)]
    table = pd.DataFrame({"truth": truth, "a": truth[:34] + ["other"] * 6, "b": ["other"] * 14 + truth[14:]})
    found = row(tidy(table, models=CALLS), "balanced_accuracy", rater="a", versus="b")
    assert found["estimate"] == approx(8 / 40)
    assert norm.isf(found["p_value"] / 2) == approx(8 / 20**0.5, rel=0.02)


def test_two_large_groups_get_about_the_likelihood_ratio_test():
    table = pd.DataFrame({"truth": ["a", "b"] * 200, "site": ["x"] * 300 + ["y"] * 100})
    table["predicted"] = table["truth"].mask((table.index < 30) | (table.index >= 380), "c")
    found = row(tidy(table, cohort="site"), "accuracy", group="site=x - site=y")
    ratio = chi2_contingency([[270, 30], [80, 20]], correction=False, lambda_="log-likelihood")
    assert found["p_value"] == approx(ratio.pvalue, rel=0.2)


def test_identical_models_get_a_narrow_interval_in_a_large_class_and_a_wide_one_in_a_small():
    rng, truth = np.random.default_rng(0), np.repeat([0, 1, 2], [300, 100, 4])
    scores = softmax(1.5 * np.eye(3)[truth] + rng.standard_normal((404, 3)), axis=1)
    found = tidy(two_models(truth, scores, scores), models=SCORED)
    large, small = (row(found, "auroc", label, rater="a", versus="b") for label in ("c1", "c2"))
    assert -0.003 < large["conf_low"] < 0 < large["conf_high"] < 0.003
    assert small["conf_low"] < -0.2 and small["conf_high"] > 0.2
    assert (differences(found)["p_value"] == 1).all()


@pytest.mark.parametrize("interval", ["repaired", "percentile"])
def test_a_large_gap_stays_significant_among_a_hundred_classes(interval):
    rng, truth = np.random.default_rng(0), np.repeat(np.arange(100), 25)
    noise = rng.standard_normal((2, len(truth), 100))
    first, second = (
        softmax(lift * np.eye(100)[truth] + own, axis=1) for lift, own in zip((3, 0.5), noise, strict=True)
    )
    options = {"models": SCORED, "metrics": "auroc", "interval": interval}
    found = differences(tidy(two_models(truth, first, second), **options))
    assert (found["p_value"] < 0.05).mean() > 0.9
    assert found["p_value"].to_numpy() == approx(multipletests(found["p_unadjusted"], method="holm")[1])


@pytest.mark.parametrize(("seed", "level"), [(0, 0.95), (1, 0.9), (2, 0.8), (3, 0.99)])
def test_every_p_agrees_with_its_interval(seed, level):
    cases = with_readers(simulated(90, seed, 1.2, slides=seed % 2), [0.4, 0.5, 0.6, 0.7, 0.8])
    cases["site"] = np.where(cases["patient"] % 3, "x", "y")
    runs = pd.concat(with_runs(cases, 2, seed + lift, lift=lift).assign(model=f"m{lift}") for lift in (0, 1))
    for found in (
        tidy(cases, readers=[f"dr{index}" for index in range(5)], by="site", level=level),
        tidy(runs.drop(columns=cases.filter(like="dr")), rater="model", by="site", level=level),
    ):
        found = differences(found)
        is_clear = (found["conf_low"] > 0) | (found["conf_high"] < 0)
        assert 0 < is_clear.mean() < 1
        assert is_clear.equals(found["p_unadjusted"] < 1 - level)
        assert (found["conf_low"] < found["conf_high"]).all()


def test_naming_the_models_the_other_way_round_mirrors_every_difference():
    rng, truth = np.random.default_rng(1), np.repeat([0, 1, 2, 3], [50, 20, 3, 1])
    table = two_models(
        truth, *(softmax(2 * np.eye(4)[truth] + rng.normal(0, sd, (74, 4)), axis=1) for sd in (1, 2))
    )
    one, other = (
        differences(tidy(table, models={name: SCORED[name] for name in names})) for names in ("ab", "ba")
    )
    assert one["conf_low"].to_numpy() == approx(-other["conf_high"].to_numpy(), abs=1e-6)
    assert one["p_value"].to_numpy() == approx(other["p_value"].to_numpy())


def test_a_large_study_left_out_in_groups_is_close_to_delong():
    rng, truth = np.random.default_rng(2), np.repeat([0, 1, 2], [2000, 700, 300])
    table = two_models(truth, *softmax(1.5 * np.eye(3)[truth] + rng.standard_normal((2, 3000, 3)), axis=2))
    ours, delong = (
        np.ptp(
            limits(row(tidy(table, models=SCORED, interval=interval), "macro_auroc", rater="a", versus="b"))
        )
        for interval in ("repaired", "delong")
    )
    assert ours == approx(delong, rel=0.1)


@pytest.mark.parametrize("decimals", [None, 1])
def test_micro_auroc_is_scikit_learns(decimals):
    table, shares = simulated(decimals=decimals), dict.fromkeys(CLASSES, 0.2)
    found, is_own = tidy(table, target_mix=shares), table[["truth"]].to_numpy() == np.array(CLASSES)
    weights = 1 / table["truth"].map(table["truth"].value_counts())
    for view, sample_weight in (("", None), ("target", weights)):
        expected = metrics.roc_auc_score(is_own, table[COLUMNS], average="micro", sample_weight=sample_weight)
        assert value(found, "micro_auroc", view=view) == approx(expected)


def test_a_model_gains_nothing_by_giving_no_score_for_a_hard_class():
    rng, truth = np.random.default_rng(3), np.repeat([0, 1, 2, 3], 60)
    scores = expit(np.diag([2, 2, 2, 0])[truth] + rng.standard_normal((240, 4)))
    found = tidy(two_models(truth, scores, scores).drop(columns="b_c3"), models=SCORED)
    for metric in ("macro_auroc", "hand_till_auroc", "macro_average_precision"):
        assert value(found, metric, rater="b") > value(found, metric, rater="a")
        gap = row(found, metric, rater="a", versus="b")
        assert (gap["estimate"], gap["denominator"]) == (0, 180)
        assert "both models score (3 of 4)" in gap["note"]


def test_with_one_score_for_two_classes_the_aurocs_share_a_verdict_and_there_is_no_micro_auroc():
    rng, is_ill = np.random.default_rng(4), np.arange(88) < 8
    table = pd.DataFrame({"a": 2 * is_ill, "b": is_ill + 10}) + rng.standard_normal((88, 2))
    models = {name: {"probabilities": {"ill": name}} for name in "ab"}
    found = tidy(table.assign(truth=np.where(is_ill, "ill", "well")), models=models, scale="score")
    gaps = differences(found).query("metric in ('auroc', 'macro_auroc')")
    assert len(gaps) == 3 and np.ptp(
        gaps[["conf_low", "conf_high", "p_unadjusted"]].to_numpy(), axis=0
    ) == approx(0)
    assert "micro_auroc" not in set(found["metric"])


class TestBetweenGroups:
    def test_the_same_patients_in_both_groups_keep_the_power_of_their_pairing(self):
        rng, truth = np.random.default_rng(5), np.repeat([0, 1, 2], 60)
        evidence = 1.5 * np.eye(3)[truth] + rng.standard_normal((180, 3))
        scores = [softmax(evidence + rng.normal(0, sd, (180, 3)), axis=1) for sd in (0.2, 1.0)]
        paired = row(tidy(two_models(truth, *scores), models=SCORED), "macro_auroc", rater="a", versus="b")
        table = pd.DataFrame(np.vstack(scores)).add_prefix("p_").reset_index(names="case")
        table = table.assign(truth=[*truth] * 2, patient=[*range(180)] * 2, prep=np.repeat(["a", "b"], 180))
        grouped = row(tidy(table, by="prep"), "macro_auroc", group="prep=a - prep=b")
        assert grouped["conf_low"] == approx(paired["conf_low"], abs=0.003) and grouped["conf_low"] > 0

    def test_one_error_in_a_small_group_is_no_finding_and_a_finding_is_not_too_small_to_tell(self):
        def findings(wrong_in_small):
            truth = [*"abcd"] * 100 + [*"aaaaaabbbbbbcccccd"]
            table = pd.DataFrame({"truth": truth, "group": ["large"] * 400 + ["small"] * 18})
            is_wrong = (table.index < 16) | (table.index >= 418 - wrong_in_small)
            table["predicted"] = table["truth"].mask(is_wrong, "e")
            return " ".join(clineval.evaluate(table, by="group", replicates=20).findings())

        too_small = "too few patients to exclude a difference"
        assert "did not clearly differ by group" in findings(1)
        assert f"{too_small} for group = small (18 patients)" in findings(1)
        assert "was higher for group = large" in findings(12) and too_small not in findings(12)

    def test_macro_averages_are_over_the_classes_that_both_hold(self):
        table = simulated(300, signal=1.3).assign(site=list("xy") * 150)
        table = table.query("truth != 'kidney' or site == 'x'")
        shared = [rows for _, rows in table.query("truth != 'kidney'").groupby("site")]
        found = tidy(table, cohort="site")
        for metric, score in (("balanced_accuracy", metrics.recall_score), ("macro_f1", metrics.f1_score)):
            x, y = (
                score(rows["truth"], rows["predicted"], labels=CLASSES[:4], average="macro")
                for rows in shared
            )
            gap = row(found, metric, group="site=x - site=y")
            assert (gap["estimate"], gap["denominator"]) == approx((x - y, sum(map(len, shared))))
            assert "classes that both groups hold (4 of 5)" in gap["note"]

    def test_with_no_class_in_common_accuracy_does_not_stand_in(self):
        table = pd.DataFrame(
            {"truth": ["a"] * 40 + ["b"] * 40, "predicted": "a", "sex": ["F"] * 40 + ["M"] * 40}
        )
        result = clineval.evaluate(table, by="sex", replicates=20)
        assert "no class in common" in row(result.tidy(), "balanced_accuracy", group="sex=F - sex=M")["note"]
        assert "was higher for" not in " ".join(result.findings())

    def test_the_effect_of_the_mix_allows_for_the_sampling_of_both_mixes(self):
        """Sensitivity is 0.9 for a and 0.5 for b, so the effect is 0.4 times the shift in a's share."""
        counts = {"n": [720, 80, 100, 100, 1800, 200, 4000, 4000], "site": ["in"] * 4 + ["out"] * 4}
        table = pd.DataFrame({"truth": list("aabb") * 2, "predicted": list("abba") * 2, **counts})
        options = {
            "count": "n",
            "cohort": "site",
            "target_mix": "in",
            "metrics": "accuracy",
            "replicates": 4000,
        }
        effect = row(tidy(table, **options), "mix_effect", group="site=out", view="target")
        variance = 0.4**2 * (0.16 / 1000 + 0.16 / 10_000) + 0.6**2 * (0.09 / 2000 + 0.25 / 8000)
        assert effect["estimate"] == approx(0.4 * 0.6)
        assert limits(effect) == approx(norm(0.24, variance**0.5).interval(0.95), abs=0.002)
