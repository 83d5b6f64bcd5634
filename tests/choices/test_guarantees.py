"""The rules that set a threshold, against binomial arithmetic."""

import numpy as np
import pytest
from scipy.stats import binom

from benchmarks.choices import aims
from benchmarks.choices.worlds import World
from clineval.questions.choices.analysis_thresholds import (
    cut_off_for_accuracy,
    threshold_for_sensitivity,
    threshold_for_specificity,
)


def alone(size):
    return np.arange(size)


@pytest.mark.parametrize(("size", "aim"), [(36, 0.9), (100, 0.9), (500, 0.99), (1000, 0.8)])
def test_a_sensitivity_or_specificity_allows_the_errors_that_the_binomial_does(size, aim):
    scores = np.random.default_rng(size).random(size)
    allowed = max(errors for errors in range(size) if binom.cdf(errors, size, 1 - aim) <= 0.025)
    assert (scores < threshold_for_sensitivity(scores, alone(size), aim, 0.95).threshold).sum() == allowed
    assert (scores >= threshold_for_specificity(scores, alone(size), aim, 0.95).threshold).sum() == allowed


def test_too_few_patients_show_nothing_however_many_slides_they_have():
    # 0.9 ** 35 is over 0.025, and 0.9 ** 36 is under.
    scores = np.linspace(0.5, 1, 350)
    assert threshold_for_sensitivity(scores, np.arange(350) % 35, 0.9, 0.95) == (None, 35, 36)
    assert threshold_for_sensitivity(scores[:0], alone(0), 0.9, 0.95) == (None, 0, 36)
    assert cut_off_for_accuracy(scores, scores > 0, np.arange(350) % 35, 0.95, 0.95).threshold is None


def test_copies_of_a_patient_change_no_threshold():
    rng = np.random.default_rng(0)
    scores = rng.random(400)
    right, thrice = rng.random(400) < scores**0.2, np.tile(alone(400), 3)
    assert cut_off_for_accuracy(scores[thrice], right[thrice], thrice, 0.9, 0.95) == cut_off_for_accuracy(
        scores, right, alone(400), 0.9, 0.95
    )


def test_a_cut_off_stops_where_the_errors_begin_and_keeps_ties_together():
    scores = np.repeat([0.9, 0.7, 0.5], 200)
    right = np.r_[np.ones(395), np.zeros(205)] == 1
    assert cut_off_for_accuracy(scores, right, alone(600), 0.95, 0.95) == (0.7, 600, None)


def test_thresholds_among_nearly_equal_scores_keep_their_digits():
    scores = 1 - np.arange(1, 101) * 1e-9
    assert (scores < threshold_for_sensitivity(scores, alone(100), 0.9, 0.95).threshold).sum() == 4


def test_a_specificity_above_scores_of_0_lets_any_other_score_count():
    assert 0 < threshold_for_specificity(np.zeros(500), alone(500), 0.99, 0.95).threshold < 0.002


def test_the_patients_needed_would_show_the_aim():
    def tried(size):
        return cut_off_for_accuracy(
            np.linspace(1, 0.5, size), np.ones(size, dtype=bool), alone(size), 0.95, 0.95
        )

    # 0.95 ** 58 is over 0.05.
    assert 59 <= tried(30).needed <= 62 and tried(58).threshold is None and tried(59).threshold == 0.5
    hopeless = cut_off_for_accuracy(np.linspace(1, 0.5, 200), np.arange(200) % 2 == 1, alone(200), 0.95, 0.95)
    assert hopeless == (None, 200, None)


@pytest.mark.parametrize(
    "world", [World("plain", 15, 2.9), World("slides", 15, 3.1, most_slides=6)], ids=["plain", "slides"]
)
def test_a_slice_of_the_benchmark_keeps_its_aims_and_answers_most_of_what_it_could(world):
    rng = np.random.default_rng(1)
    new = world.draw(20_000, rng)
    results = [aims.on_new_patients(world, aims.tuned(world, 1000, rng, 0.9), new) for _ in range(40)]
    means = {name: np.mean([each[name] for each in results]) for name in ("answered", "possible", "rare")}
    assert max(aims.missed(results, 0.9).values()) <= 0.1  # of 40 studies; by eye it would be half
    assert means["answered"] >= 0.85 * means["possible"] and means["rare"] >= 0.87
