"""Which cases a rater can be measured on, how a model's runs are treated alike, and the readers' vote."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from clineval.core.cases import NO_CALL, NOT_GIVEN, Cases, Flags, Ints, Probabilities, Rater
from clineval.inputs.coding.grouping import MISSING_LEVEL
from clineval.measures.sample import Sample
from clineval.results.keys import MAJORITY, Level
from clineval.results.metrics import MIN_VOTERS, Needs


def get_runs(rater: Rater) -> tuple[Rater, ...]:
    """Return a model's runs. A rater without runs is its own only run."""
    return rater.runs or (rater,)


def get_probabilities(run: Rater) -> Probabilities:
    """Return the probabilities of a rater that is known to have them."""
    assert run.probabilities is not None
    return run.probabilities


def flag_in_any_run(rater: Rater, flag: Callable[[Rater], Flags]) -> Flags:
    """Return a mask of the cases that `flag` marks in at least one of the rater's runs."""
    return np.any([flag(run) for run in rater.runs], axis=0) if rater.runs else flag(rater)


def flag_usable(rater: Rater, needs: Needs) -> Flags:
    """Return a mask of the rater's cases that have what a measure needs, such as probabilities."""
    if rater.runs:
        return flag_in_any_run(rater, lambda run: flag_usable(run, needs))
    probabilities = rater.probabilities
    if needs == "lists":
        return rater.given & (rater.flagged is not None)
    if needs == "calls" or (needs == "ranking" and rater.ranked is not None):
        return rater.given & rater.makes_calls
    if probabilities is not None and (needs in ("scores", "ranking") or not probabilities.are_scores):
        return rater.given & probabilities.present
    if rater.confidence is not None and needs in ("top call", "confidence"):
        return rater.given & ~np.isnan(rater.confidence.values)
    return rater.given & (needs == "decisions" and rater.makes_calls)


def has_abstentions(rater: Rater) -> bool:
    """Return whether a rater that makes calls left any case without one, in any run."""
    return rater.makes_calls and bool(flag_in_any_run(rater, lambda run: run.given & (run.calls < 0)).any())


def transform_rater(rater: Rater, transform: Callable[[Rater], Rater]) -> Rater:
    """Return the rater with a function applied to it and to each of its runs."""
    return replace(transform(rater), runs=tuple(replace(transform(run), run=run.run) for run in rater.runs))


def restrict_rater(rater: Rater, keep: Callable[[Rater], Flags]) -> Rater:
    """Return the rater as if each run had been given only the cases that `keep` flags for that run."""

    def restrict(rater_or_run: Rater) -> Rater:
        is_kept = flag_in_any_run(rater_or_run, keep)
        return replace(rater_or_run, calls=np.where(is_kept, rater_or_run.calls, NOT_GIVEN))

    return transform_rater(rater, restrict)


def _pair_runs(first: Rater, second: Rater) -> list[tuple[Rater, Rater]]:
    """Pair runs by name if both raters have the same names, and otherwise each with every other."""
    by_name = {run.run: run for run in get_runs(second)}
    if by_name.keys() == {run.run for run in get_runs(first)}:
        return [(run, by_name[run.run]) for run in get_runs(first)]
    return list(product(get_runs(first), get_runs(second)))


def build_pair_sample(
    first: Rater, second: Rater, sample_pair: Callable[[Rater, Rater], Sample | None]
) -> Sample | None:
    """Return the sample for a measure of two raters, or None if they share no case.

    `sample_pair` gives the sample of one run of each. With several pairs, the measure is their mean.
    """
    samples = tuple(filter(None, (sample_pair(*pair) for pair in _pair_runs(first, second))))
    if len(samples) < 2:
        return samples[0] if samples else None
    rows = np.unique(np.concatenate([sample.rows for sample in samples]))
    return replace(samples[0], rater=first, rows=rows, others=(second,), runs=samples)


def flag_fold(run: Rater, fold: Level) -> Flags:
    """Return a mask of the cases that one run tested in this fold."""
    if run.folds is None or fold.value not in run.folds.levels:
        return np.zeros(len(run.calls), dtype=bool)
    return run.given & (run.folds.codes == run.folds.levels.index(fold.value))


def split_by_fold(rater: Rater) -> dict[Level, Flags]:
    """Return a mask for each fold of a disjoint split, of its cases in any run. One fold is no split."""
    runs = get_runs(rater)
    masks = {}
    for name in dict.fromkeys(name for run in runs if run.folds for name in run.folds.levels):
        fold = Level("fold", name)
        mask = np.any([flag_fold(run, fold) for run in runs], axis=0)
        if name != MISSING_LEVEL and mask.any():
            masks[fold] = mask
    return masks if len(masks) > 1 else {}


def count_votes(cases: Cases, readers: Sequence[Rater]) -> NDArray[np.int16]:
    """Return how many of the readers called each class (columns) for each case (rows)."""
    votes = np.zeros((len(cases), len(cases.classes)), dtype=np.int16)
    for reader in readers:
        votes[reader.calls >= 0, reader.calls[reader.calls >= 0]] += 1
    return votes


def _find_commonest_class(votes: NDArray[np.int16]) -> Ints:
    """Return each case's class with the most votes. A tie is no call."""
    is_top = (votes == votes.max(axis=1, keepdims=True)) & (votes > 0)
    return np.where(is_top.sum(axis=1) == 1, is_top.argmax(axis=1), NO_CALL)


def _find_median_grade(votes: NDArray[np.int16]) -> Ints:
    """Return each case's median grade. Of two middle grades, take the one with more votes, or the higher."""
    cumulative, total = votes.cumsum(axis=1), votes.sum(axis=1)
    lower = np.argmax(2 * cumulative >= total[:, None], axis=1)
    upper = np.argmax(2 * cumulative > total[:, None], axis=1)
    rows = np.arange(len(votes))
    median = np.where(votes[rows, lower] > votes[rows, upper], lower, upper)
    return np.where(total > 0, median, NO_CALL)


def add_majority_vote(cases: Cases) -> Cases:
    """Return the cases with the readers' vote as a further rater, if there are enough readers.

    The vote is the commonest class or, for ordered classes, the median grade. Abstentions cast no vote.
    """
    readers = cases.readers_with_calls
    if len(readers) < MIN_VOTERS:
        return cases
    votes = count_votes(cases, readers)
    calls = _find_median_grade(votes) if cases.ordered else _find_commonest_class(votes)
    is_read = np.any([reader.given for reader in readers], axis=0)
    majority = Rater(MAJORITY, "vote", np.where(is_read, calls, NOT_GIVEN))
    return replace(cases, raters=(*cases.raters, majority))
