"""Choices, costs and recalibrations applied to a few cases, at the edges of each rule."""

import numpy as np
import pytest
from scipy.special import logit
from scipy.stats import binom

from clineval.core.cases import NO_CALL, NOT_GIVEN, Probabilities, Rater
from clineval.questions.choices import analysis_applying as applying
from clineval.questions.choices import analysis_thresholds as thresholds
from clineval.questions.families.analysis import _merge_probabilities
from clineval.questions.recalibration.analysis import apply_recalibration
from clineval.results.lock import Lock, MadeOn, ModelChoices, Recalibration, Threshold

ABC = ("a", "b", "c")
NONE = (np.nan,) * 3


def model(rows, calls=None, **kind):
    values = np.array(rows, dtype=float)
    n_classes = values.shape[1]
    kind = {"outputs": np.ones(n_classes, dtype=bool), "column_order": tuple(range(n_classes))} | kind
    calls = values.argmax(axis=1) if calls is None else np.array(calls)
    return Rater("m", "model", calls, Probabilities(values, **kind))


def at(value, metric="accuracy"):
    return Threshold(metric, 0.9, 50, value)


def prepared(rater, classes=ABC, min_confidence=None, **given):
    choices = ModelChoices("probabilities", classes, **given)
    lock = Lock("m", 0.95, MadeOn(50, 50, ""), {"m": choices}, min_confidence)
    return applying.prepare_model(rater, lock, classes)


def test_a_cut_off_keeps_a_case_exactly_on_it_and_leaves_one_that_was_not_given():
    rater = model([(0.2, 0.7, 0.1), (0.69, 0.21, 0.1), NONE, NONE], [1, 0, 2, NOT_GIVEN])
    assert applying.apply_cut_off(rater, at(0.7)).calls.tolist() == [1, NO_CALL, NO_CALL, NOT_GIVEN]
    assert applying.apply_cut_off(rater, at(None)).calls.tolist() == [NO_CALL] * 3 + [NOT_GIVEN]


def test_a_case_not_given_is_unanswered_only_under_a_cut_off():
    rater = model([(0.2, 0.7, 0.1), (0.6, 0.3, 0.1), NONE], [1, 0, NOT_GIVEN])
    assert prepared(rater, cut_off=at(0.9)).calls.tolist() == [1, 0, NO_CALL]
    assert prepared(rater, min_confidence=0.7).calls.tolist() == [1, NO_CALL, NOT_GIVEN]


def test_a_deciding_threshold_changes_neither_an_abstention_nor_a_call_without_probabilities():
    rater = model([(0.7, 0.3), (0.71, 0.29), (0.1, 0.9), NONE[:2]], [0, 1, NO_CALL, 1])
    found = prepared(rater, ("a", "b"), class_thresholds={"b": at(0.3, "sensitivity")})
    assert found.calls.tolist() == [1, 0, NO_CALL, 1]


def test_a_family_answers_only_where_the_model_called_and_the_family_is_likelier_than_not():
    rows = [(0.1, 0.1, 0.8), (0.3, 0.4, 0.3), (0.3, 0.4, 0.3), (0.25, 0.25, 0.5), (0.8, 0.1, 0.1)]
    choices = ModelChoices("probabilities", ABC, cut_off=at(0.8), family_cut_offs=(at(0.4),))
    answers = applying.compute_answers(model(rows, [2, 1, NO_CALL, 2, 0]), choices, [{"ab": ("a", "b")}], ABC)
    assert answers.names.tolist() == ["c", "ab", "", "", "a"]
    assert answers.level.tolist() == [0, 1, applying.NO_ANSWER, applying.NO_ANSWER, 0]
    assert answers.probability.tolist() == [0.8, 0.7, 0.4, 0.5, 0.8]
    assert answers.covers.astype(int).tolist() == [[0, 0, 1], [1, 1, 0], [0, 0, 0], [0, 0, 0], [1, 0, 0]]


def test_a_differential_holds_the_most_probable_class_and_those_far_above_their_share():
    choices = ModelChoices("probabilities", ABC, differential=at(2), expected_shares={"a": 0.5, "b": 0.125})
    rater = model([(0.5, 0.25, 0.25), (0.6, 0.2, 0.2), (0.1, 0.1, 0.8), NONE], [0, 0, 2, 0])
    flagged = applying.flag_differentials(rater, choices, ABC).flagged
    assert flagged.astype(int).tolist() == [[1, 1, 0], [1, 0, 0], [0, 0, 1], [0, 0, 0]]


def test_a_threshold_of_0_flags_no_class_that_the_model_cannot_output():
    own = {"a": at(0.6, "ppv"), "b": at(None, "ppv"), "c": at(0, "ppv")}
    rater = model([(0.6, 0.4, 0), (0.1, 0.9, 0)], outputs=np.array([True, True, False]))
    choices = ModelChoices("probabilities", ABC, class_thresholds=own)
    flagged = applying.apply_class_thresholds(rater, choices, ABC).flagged
    assert flagged.astype(int).tolist() == [[1, 0, 0], [0, 0, 0]]


def test_after_recalibration_only_an_abstention_from_low_confidence_is_reconsidered():
    rows = [(0.5, 0.25, 0.25), (0.75, 0.125, 0.125), (0.8, 0.1, 0.1), NONE, (0.1, 0.8, 0.1)]
    rater = model(rows, [NO_CALL, 0, NO_CALL, 2, NOT_GIVEN])
    found = apply_recalibration(rater, Recalibration({"a": 1, "b": 6, "c": 1}), ABC, 0.6)
    assert found.calls.tolist() == [1, NO_CALL, NO_CALL, 2, NOT_GIVEN]
    assert found.probabilities.values[0] == pytest.approx(np.array([2, 6, 1]) / 9)


def test_a_fit_raises_to_the_power_before_it_multiplies():
    found = apply_recalibration(
        model([(0.6, 0.3, 0.1)]), Recalibration({"a": 1, "b": 5, "c": 9}, 2), ABC, None
    )
    assert found.probabilities.values[0] == pytest.approx([0.4, 0.5, 0.1])
    assert found.calls.tolist() == [1]


@pytest.mark.parametrize(
    ("exclusive", "expected"), [(True, [5 / 15, 9 / 15, 1 / 15]), (False, [1 / 2, 9 / 16, 1 / 9])]
)
def test_a_prior_correction_moves_the_log_odds_with_the_probabilities(exclusive, expected):
    rows = np.array([(0.5, 0.3, 0.2)])
    rater = model(rows, exclusive=exclusive, log_odds=logit(rows))
    found = apply_recalibration(rater, Recalibration({"a": 1, "b": 3, "c": 0.5}), ABC, None).probabilities
    assert found.values[0] == pytest.approx(expected)
    assert found.log_odds[0] == pytest.approx(logit(expected))


@pytest.mark.parametrize(("level", "aim"), [(0.8, 0.9), (0.99, 0.7)])
def test_a_class_threshold_follows_the_level_and_the_aim(level, aim):
    scores, patients = np.arange(1, 81) / 100, np.arange(80)
    allowed = int((binom.cdf(np.arange(80), 80, 1 - aim) <= (1 - level) / 2).sum()) - 1
    low = thresholds.threshold_for_sensitivity(scores, patients, aim, level)
    high = thresholds.threshold_for_specificity(scores, patients, aim, level)
    assert ((scores < low.threshold).sum(), (scores >= high.threshold).sum()) == (allowed, allowed)
    assert (low.patients, high.patients) == (80, 80)


@pytest.mark.parametrize(
    "search", [thresholds.threshold_for_sensitivity, thresholds.threshold_for_specificity]
)
def test_a_search_counts_patients_and_not_cases(search):
    scores = np.arange(1, 81) / 100
    assert search(scores, np.arange(80) // 2, 0.9, 0.95).patients == 40
    assert search(scores, np.arange(80) // 4, 0.9, 0.95) == (None, 20, 36)  # 0.9 ** 36 is under 0.025


def test_an_accuracy_uses_the_whole_error_and_counts_patients():
    scores, is_right = np.full(58, 0.75), np.ones(58, dtype=bool)
    assert thresholds.cut_off_for_accuracy(scores, is_right, np.arange(58) // 2, 0.9, 0.95) == (
        0.75,
        29,
        None,
    )
    short = thresholds.cut_off_for_accuracy(scores[2:], is_right[2:], np.arange(56) // 2, 0.9, 0.95)
    assert short == (None, 28, 30)  # a twentieth more than 28; 0.9 ** 29 is the first power under 0.05


@pytest.mark.parametrize(("exclusive", "expected"), [(True, [0.7, 0.3]), (False, [0, 0.3])])
def test_a_family_has_the_log_odds_of_its_own_probability(exclusive, expected):
    rows = np.array([(0.5, 0.3, 0.2)])
    given = model(rows, exclusive=exclusive, log_odds=logit(rows), column_order=(1, 2, 0)).probabilities
    merged = _merge_probabilities(given, np.array([(1, 0), (0, 1), (1, 0)], dtype=bool))
    assert merged.values[0] == pytest.approx(expected)
    assert merged.outputs.tolist() == [exclusive, True]
    assert merged.log_odds[0, merged.outputs] == pytest.approx(logit(expected)[merged.outputs])
    assert merged.column_order[0] == 1
