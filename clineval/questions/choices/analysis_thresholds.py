"""Set thresholds on the tuning cohort that keep an aim on new patients.

A score at or above a threshold counts as reaching it. Each threshold rests on exact binomial tests, so that
the aim is missed in at most 1 − level of studies. The tests are our own because they allow for patients
with several cases, which makes the sample size fractional.

The searches share their arguments. `scores` and `patients` give each case's score and the code of its
patient, `aim` is the share to be shown, and `level` is the confidence with which to show it.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from math import ceil, inf, log, log2
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import betainc

from clineval.core.cases import Cases, Flags, Floats, Ints, Rater
from clineval.engine.raters import get_probabilities
from clineval.questions.choices import analysis_applying as applying
from clineval.results.lock import ClassMetric, ModelChoices, Threshold

_CANDIDATE_STEP = 1.02  # each candidate cut-off takes in so many times the cases of the last
_GROWTH_FACTORS = 1.05 ** np.arange(1, 142)  # of a cohort, up to a thousand times its size
_NEGLIGIBLE_VARIANCE = 1e-9

# Takes one run, and returns the mask of the cases that count, their scores, and the mask of the successes.
Trials = Callable[[Rater], tuple[Flags, Floats, Flags]]


class ThresholdSearch(NamedTuple):
    """The outcome of a search for a threshold."""

    threshold: float | None  # None if the aim cannot be shown
    patients: int  # on whom it was sought
    needed: int | None = None  # about how many could show it; None if more would not help


class Aims(NamedTuple):
    """What the option `aim` asks of one model."""

    overall: Mapping[str, float]  # for accuracy and set_coverage
    by_class: Mapping[str, tuple[ClassMetric, float]]


def _alpha_of_single_test(level: float) -> float:
    """Return half of the error. One test would use all of it, and leave no room for what is approximate."""
    return (1 - level) / 2


def _count_patients_needed(aim: float, alpha: float) -> int:
    """Return the number of patients who show an aim if none of them fails."""
    return ceil(log(alpha) / log(aim))


def _sum_earlier_of_patient(patients: Ints, values: Floats) -> Floats:
    """Return, for each entry, the sum of its patient's values before it."""
    order = np.argsort(patients, kind="stable")
    before = np.cumsum(values[order]) - values[order]
    sums = np.empty(len(values))
    sums[order] = before - before[np.searchsorted(patients[order], patients[order])]
    return sums


def _effective_size(cases: Floats, errors: Floats, sum_nn: Floats, sum_ne: Floats, sum_ee: Floats) -> Floats:
    """Return the number of independent cases that these are worth. With one case each, it is their number.

    The sums are over patients, of the products of their numbers of cases (n) and of errors (e). A patient's
    cases count as fully correlated (Kish), and as fewer still if the errors gather in the patients with
    many cases (Korn and Graubard).
    """
    rate = errors / cases
    variance = sum_ee - 2 * rate * sum_ne + rate**2 * sum_nn
    observed = np.full(len(rate), inf)
    np.divide(rate * (1 - rate), variance, out=observed, where=variance > _NEGLIGIBLE_VARIANCE)
    return cases**2 * np.minimum(1 / sum_nn, observed)


def _binomial_p_values(error_rate: Floats, size: Floats, aim: float) -> Floats:
    """Return the p values of the exact test that the true share of successes is no more than the aim."""
    return np.where(error_rate < 1, betainc((1 - error_rate) * size, error_rate * size + 1, aim), 1.0)


def _round_down(value: float, scores: Floats) -> float:
    """Return a number of few digits that is at or below a value, and above every lower score."""
    next_lower = scores[scores < value].max(initial=-inf)
    return next(number for number in _round_ever_finer(value, ROUND_FLOOR) if number > next_lower)


def _round_up(value: float, limit: float) -> float:
    """Return a number of few digits that is above a value, and no more than the limit."""
    just_above = float(np.nextafter(value, inf))
    return next(number for number in _round_ever_finer(just_above, ROUND_CEILING) if number <= limit)


def _round_ever_finer(value: float, rounding: str) -> Iterator[float]:
    """Yield the value rounded to 3 significant digits, to 4, and so on to all 17 that a float can have."""
    return (float(Context(digits, rounding).plus(Decimal(repr(value)))) for digits in range(3, 18))


def _count_errors_allowed(patients: Ints, aim: float, level: float) -> int:
    """Return how many of these cases, from the first on, may fail with the aim still shown.

    The result is -1 if it cannot be shown even with no failure.
    """
    n_cases = len(patients)
    if not n_cases:
        return -1
    patient_sizes = np.bincount(patients).astype(float)
    # Entry k of each array is for the first k cases failing.
    errors = np.arange(n_cases + 1.0)
    cases = np.full(n_cases + 1, float(n_cases))
    sum_nn = np.full_like(cases, patient_sizes @ patient_sizes)
    sum_ne = np.append(0, np.cumsum(patient_sizes[patients]))
    sum_ee = np.append(0, np.cumsum(2 * _sum_earlier_of_patient(patients, np.ones(n_cases)) + 1))
    p_values = _binomial_p_values(errors / cases, _effective_size(cases, errors, sum_nn, sum_ne, sum_ee), aim)
    return int(np.argmax(p_values > _alpha_of_single_test(level))) - 1


def _report_too_few(patients: Ints, aim: float, level: float) -> ThresholdSearch:
    """Return a failed search with the patients needed, who are more if their numbers of cases are unequal."""
    _, sizes = np.unique(patients, return_counts=True)
    design_effect = len(sizes) * (sizes @ sizes) / len(patients) ** 2 if len(sizes) else 1
    needed = ceil(_count_patients_needed(aim, _alpha_of_single_test(level)) * design_effect)
    return ThresholdSearch(None, len(sizes), max(needed, len(sizes) + 1))


def threshold_for_sensitivity(scores: Floats, patients: Ints, aim: float, level: float) -> ThresholdSearch:
    """Find the highest threshold that the share `aim` of such cases reaches.

    Given the scores of the positive cases, that is a sensitivity. It also sets a differential's coverage.
    """
    order = np.lexsort((np.bincount(patients)[patients], scores))
    allowed = _count_errors_allowed(patients[order], aim, level)
    if allowed < 0:
        return _report_too_few(patients, aim, level)
    value = float(scores[order[allowed]])
    n_patients = len(np.unique(patients))
    if np.isinf(value):
        return ThresholdSearch(inf if value > 0 else None, n_patients)
    return ThresholdSearch(_round_down(value, scores), n_patients)


def threshold_for_specificity(scores: Floats, patients: Ints, aim: float, level: float) -> ThresholdSearch:
    """Find the lowest threshold that the share `aim` of such cases, the negative ones, stays under."""
    order = np.lexsort((np.bincount(patients)[patients], -scores))
    allowed = _count_errors_allowed(patients[order], aim, level)
    if allowed < 0:
        return _report_too_few(patients, aim, level)
    value = float(scores[order[allowed]])
    next_higher = scores[scores > value].min(initial=inf)
    if value == 0:  # just above 0 would be a number that nobody can read
        value = min(next_higher, 1) / 1000
    return ThresholdSearch(_round_up(value, next_higher), len(np.unique(patients)))


def _find_candidates(descending_scores: Floats) -> Ints:
    """Return the index of the last case that each candidate cut-off takes in. Ties stay together."""
    n_cases = len(descending_scores)
    tie_ends = np.flatnonzero(np.append(descending_scores[1:] < descending_scores[:-1], True))
    counts = n_cases / _CANDIDATE_STEP ** np.arange(ceil(log(n_cases, _CANDIDATE_STEP)) + 1)
    return tie_ends[np.unique(np.searchsorted(tie_ends, np.round(counts) - 1))]


def _allocate_alpha(sizes: Floats, aim: float, alpha: float) -> Floats:
    """Return each candidate's own share of the error, given their sizes in patients.

    The error goes in equal parts to a few starting points, about one for each doubling of the patients.
    """
    largest = sizes.max()
    n_starts = max(1, round(log2(largest / _count_patients_needed(aim, alpha))))
    smallest = min(_count_patients_needed(aim, alpha / n_starts), largest)
    shares = np.zeros(len(sizes))
    for size in np.geomspace(smallest, largest, 2 * n_starts + 1)[1::2]:
        shares[np.argmax(sizes >= min(size, largest))] += alpha / n_starts
    return shares


def _find_last_passed(p_values: Floats, alpha_shares: Floats) -> int | None:
    """Return the index of the last test that passes Wiens's fallback procedure, if any does.

    A test that passes hands its share of the error on to the next, and one that fails loses it.
    """
    last_passed = None
    available = 0.0
    for index, (p_value, share) in enumerate(zip(p_values, alpha_shares, strict=True)):
        available += share
        if available > 0 and p_value <= available:
            last_passed = index
        else:
            available = 0.0
    return last_passed


def cut_off_for_accuracy(
    scores: Floats, is_right: Flags, patients: Ints, aim: float, level: float
) -> ThresholdSearch:
    """Find the lowest cut-off from which the share `aim` is right: an accuracy among the answered, or a PPV.

    Candidates are tested from the highest down (Learn then Test).
    """
    if not len(scores):
        return ThresholdSearch(None, 0)
    order = np.argsort(-scores, kind="stable")
    scores, patients = scores[order], patients[order]
    wrong = (~is_right[order]).astype(float)
    candidates = _find_candidates(scores)

    # The sums over the cases that each candidate takes in, from what each further case adds to them.
    earlier_cases = _sum_earlier_of_patient(patients, np.ones(len(scores)))
    earlier_errors = _sum_earlier_of_patient(patients, wrong)
    cases = (candidates + 1).astype(float)
    errors = np.cumsum(wrong)[candidates]
    sum_nn = np.cumsum(2 * earlier_cases + 1)[candidates]
    sum_ne = np.cumsum(earlier_errors + wrong * (earlier_cases + 1))[candidates]
    sum_ee = np.cumsum(wrong * (2 * earlier_errors + 1))[candidates]
    sizes = _effective_size(cases, errors, sum_nn, sum_ne, sum_ee)

    alpha = 1 - level
    n_patients = len(np.unique(patients))
    p_values = _binomial_p_values(errors / cases, sizes, aim)
    passed = _find_last_passed(p_values, _allocate_alpha(cases**2 / sum_nn, aim, alpha))
    if passed is not None:
        return ThresholdSearch(_round_down(float(scores[candidates[passed]]), scores), n_patients)

    # The smallest cohort with the same error rates in which a starting point would pass.
    for growth in _GROWTH_FACTORS:
        shares = _allocate_alpha(growth * cases**2 / sum_nn, aim, alpha)
        p_values = _binomial_p_values(errors / cases, growth * sizes, aim)
        if ((shares > 0) & (p_values <= shares)).any():
            return ThresholdSearch(None, n_patients, ceil(growth * n_patients))
    # Fewer patients than this say nothing of what more would show.
    fewest = _count_patients_needed(aim, alpha)
    return ThresholdSearch(None, n_patients, fewest if n_patients < fewest else None)


def round_for_lock(number: float) -> float:
    """Round a number as locked.toml holds it, so that the results are the same under the file."""
    return float(f"{number:.5g}")


@dataclass(frozen=True, eq=False)
class Tuner:
    """One model's runs on the tuning cohort, from which the thresholds that they share are set."""

    cases: Cases
    runs: Sequence[Rater]
    level: float  # of confidence

    def add_thresholds(
        self, choices: ModelChoices, aims: Aims, families: Sequence[applying.FamilyLevel]
    ) -> ModelChoices:
        """Return the choices with a threshold for each aim. That for accuracy holds for families too."""
        if aim := aims.overall.get("accuracy"):
            choices = replace(choices, cut_off=self._find_threshold("accuracy", aim, self._get_call_trials))
            if choices.output == "probabilities":
                for _ in families:
                    choices = self._add_family_cut_off(choices, aim, families)
        if aim := aims.overall.get("set_coverage"):
            choices = self._add_differential(choices, aim)
        thresholds = {
            label: self._find_class_threshold(label, metric, aim)
            for label, (metric, aim) in aims.by_class.items()
        }
        return replace(choices, class_thresholds=thresholds)

    def _find_threshold(
        self, metric: Literal["accuracy", "set_coverage", ClassMetric], aim: float, get_trials: Trials
    ) -> Threshold:
        """Pool the trials of all runs, and return the threshold that keeps the aim on them."""
        by_run = []
        for run in self.runs:
            is_counted, scores, is_success = get_trials(run)
            mask = is_counted & run.given & ~np.isnan(scores)
            by_run.append((scores[mask], is_success[mask], self.cases.patient[mask]))
        scores, is_success, patients = map(np.concatenate, zip(*by_run, strict=True))
        if metric in ("accuracy", "ppv"):
            search = cut_off_for_accuracy(scores, is_success, patients, aim, self.level)
        elif metric == "specificity":
            search = threshold_for_specificity(scores, patients, aim, self.level)
        else:
            search = threshold_for_sensitivity(scores, patients, aim, self.level)
        return Threshold(metric, aim, search.patients, search.threshold, search.needed)

    def _get_call_trials(self, run: Rater) -> tuple[Flags, Floats, Flags]:
        return run.calls >= 0, run.top_scores, run.calls == self.cases.truth

    def _add_family_cut_off(
        self, choices: ModelChoices, aim: float, families: Sequence[applying.FamilyLevel]
    ) -> ModelChoices:
        """Add the cut-off of the next level, set on the cases that the finer levels left unanswered."""
        classes, truth = self.cases.classes, self.cases.truth
        next_level = families[len(choices.family_cut_offs)]

        def get_trials(run: Rater) -> tuple[Flags, Floats, Flags]:
            answers = applying.compute_answers(run, choices, families, classes)
            is_left = (answers.level == applying.NO_ANSWER) & (run.calls >= 0)
            _, probability, members = applying.find_likeliest_family(run, next_level, classes)
            return is_left, probability, members[np.arange(len(truth)), truth]

        cut_off = self._find_threshold("accuracy", aim, get_trials)
        return replace(choices, family_cut_offs=(*choices.family_cut_offs, cut_off))

    def _find_class_threshold(self, label: str, metric: ClassMetric, aim: float) -> Threshold:
        column = self.cases.classes.index(label)
        is_class = self.cases.truth == column
        counted = {"sensitivity": is_class, "specificity": ~is_class, "ppv": np.ones_like(is_class)}
        return self._find_threshold(
            metric, aim, lambda run: (counted[metric], get_probabilities(run).values[:, column], is_class)
        )

    def _add_differential(self, choices: ModelChoices, aim: float) -> ModelChoices:
        """Add the threshold of the differential, and the expected shares that it applies to.

        Those are the model's own mean probabilities, so the diagnoses serve the threshold alone.
        """
        classes, truth = self.cases.classes, self.cases.truth
        values = np.vstack([get_probabilities(run).values for run in self.runs])
        n_scored = max((~np.isnan(values[:, 0])).sum(), 1)
        # One case more, so that a class which the model all but never names is not listed for everybody.
        expected = np.nansum(values, axis=0) / n_scored + 1 / len(truth)
        shares = {label: round_for_lock(expected[classes.index(label)]) for label in choices.classes}

        def get_trials(run: Rater) -> tuple[Flags, Floats, Flags]:
            is_scored = ~np.isnan(run.top_scores)
            ratios = applying.divide_by_expected_shares(run, shares, classes)
            return is_scored, ratios[np.arange(len(truth)), truth], is_scored

        threshold = self._find_threshold("set_coverage", aim, get_trials)
        return replace(choices, differential=threshold, expected_shares=shares)
