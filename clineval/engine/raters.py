"""What a rater can be measured on, and ways to treat all the runs of a model alike."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np

from clineval.core.cases import NOT_GIVEN, Flags, Probabilities, Rater
from clineval.inputs.coding.grouping import MISSING_LEVEL
from clineval.results.keys import Level
from clineval.results.metrics import Needs


def each_run(rater: Rater) -> tuple[Rater, ...]:
    """A rater without runs is its own only run."""
    return rater.runs or (rater,)


def probabilities_of(run: Rater) -> Probabilities:
    """Of a rater that is known to have them."""
    assert run.probabilities is not None
    return run.probabilities


def in_any_run(rater: Rater, flags: Callable[[Rater], Flags]) -> Flags:
    return np.any([flags(run) for run in rater.runs], axis=0) if rater.runs else flags(rater)


def usable(rater: Rater, needs: Needs) -> Flags:
    """The cases that count for a kind of measure. A case with no probabilities leaves those measures."""
    if rater.runs:
        return in_any_run(rater, lambda run: usable(run, needs))
    held = rater.probabilities
    if needs == "lists":
        return rater.given & (rater.flagged is not None)
    if needs == "calls" or (needs == "ranking" and rater.ranked is not None):
        return rater.given & rater.makes_calls
    if held is not None and (needs in ("scores", "ranking") or not held.are_scores):
        return rater.given & held.present
    if rater.confidence is not None and needs in ("top call", "confidence"):
        return rater.given & ~np.isnan(rater.confidence.values)
    return rater.given & (needs == "decisions" and rater.makes_calls)


def abstains(rater: Rater) -> bool:
    return rater.makes_calls and bool(in_any_run(rater, lambda run: run.given & (run.calls < 0)).any())


def changed(rater: Rater, change: Callable[[Rater], Rater]) -> Rater:
    """The rater with this change made to each of its runs too."""
    return replace(change(rater), runs=tuple(replace(change(run), run=run.run) for run in rater.runs))


def only_on(rater: Rater, kept: Callable[[Rater], Flags]) -> Rater:
    """The rater as if each run had been given only the cases that are kept for it."""

    def narrowed(each: Rater) -> Rater:
        return replace(each, calls=np.where(in_any_run(each, kept), each.calls, NOT_GIVEN))

    return changed(rater, narrowed)


def run_pairs(first: Rater, second: Rater) -> list[tuple[Rater, Rater]]:
    """Each run with the run of the same name, if both raters have the same; otherwise with every run."""
    named = {run.run: run for run in each_run(second)}
    if named.keys() == {run.run for run in each_run(first)}:
        return [(run, named[run.run]) for run in each_run(first)]
    return list(product(each_run(first), each_run(second)))


def in_fold(run: Rater, fold: Level) -> Flags:
    if run.folds is None or fold.value not in run.folds.levels:
        return np.zeros(len(run.calls), dtype=bool)
    return run.given & (run.folds.codes == run.folds.levels.index(fold.value))


def folds_of(rater: Rater) -> dict[Level, Flags]:
    """The cases of each fold of a disjoint split, in any run. One fold alone is no split."""
    names = dict.fromkeys(name for run in each_run(rater) if run.folds for name in run.folds.levels)
    folds = {
        fold: rows
        for fold in (Level("fold", name) for name in names if name != MISSING_LEVEL)
        if (rows := np.any([in_fold(run, fold) for run in each_run(rater)], axis=0)).any()
    }
    return folds if len(folds) > 1 else {}
