"""The runs of a model become one rater, whose own calls and scores are their ensemble."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from clineval.errors import InputError
from clineval.inputs.cases import NO_CALL, NOT_GIVEN, Confidence, Ints, Probabilities, Rater, most_probable
from clineval.inputs.coding.patients import Groups
from clineval.inputs.coding.raters import differential


def with_runs_gathered(
    raters: Sequence[Rater], classes: tuple[str, ...], min_confidence: float | None
) -> Iterator[Rater]:
    for _, named in groupby(raters, lambda rater: rater.name):
        runs = tuple(named)
        yield runs[0] if len(runs) == 1 else _ensemble(runs, classes, min_confidence or 0)


def _ensemble(runs: tuple[Rater, ...], classes: tuple[str, ...], least: float) -> Rater:
    """A call on which the runs agree stands. Any other is the most probable on average, or the commonest."""
    first, cases = runs[0], np.arange(len(runs[0].calls))
    if len({(run.probabilities is None, run.confidence is None, run.makes_calls) for run in runs}) > 1:
        raise InputError(
            f'The runs of "{first.name}" must give the same kind of output, but some have scores or '
            "calls that others lack. Complete them, or leave them out with where.",
            option="run",
        )
    by_case, votes = Groups(np.tile(cases, len(runs)), cases), np.array([run.calls for run in runs])
    calls = by_case.commonest(votes.ravel())[0]
    probabilities = confidence = None
    if held := [run.probabilities for run in runs if run.probabilities is not None]:
        probabilities = _mean(held, by_case)
        differ = ((votes != calls) & (votes != NOT_GIVEN)).any(axis=0)
        scored = np.where(probabilities.outputs, probabilities.values, -np.inf)
        by_mean = most_probable(scored, probabilities.column_order)
        if least:
            by_mean = np.where(probabilities.values.max(axis=1) < least, NO_CALL, by_mean)
        calls = np.where(differ & probabilities.present, by_mean, calls)
    if sure := [run.confidence for run in runs if run.confidence is not None]:
        top_calls, values = (np.concatenate(parts) for parts in zip(*sure, strict=True))
        top = by_case.commonest(top_calls)[0]
        of_top = np.where(top_calls == top[by_case.of_case], values, np.nan)
        confidence = Confidence(top, by_case.means(of_top))
    ranked = _by_points(runs, calls, len(classes))
    return Rater(first.name, "model", calls, probabilities, ranked, None, confidence, first.makes_calls, runs)


def _mean(held: Sequence[Probabilities], by_case: Groups) -> Probabilities:
    present = np.sum([each.present for each in held], axis=0)
    total = sum(np.nan_to_num(each.values) for each in held)
    own = [each.log_odds for each in held if each.log_odds is not None]
    return replace(
        held[0],
        values=total / np.where(present, present, np.nan)[:, None],
        outputs=np.logical_or.reduce([each.outputs for each in held]),
        exclusive=all(each.exclusive for each in held),
        log_odds=by_case.mean_log_odds(np.concatenate(own)) if len(own) == len(held) else None,
    )


def _by_points(runs: Sequence[Rater], calls: Ints, n_classes: int) -> Ints | None:
    """After the call, the classes that stand highest in the runs' differentials (Borda's count)."""
    if not (lists := [run.ranked for run in runs if run.ranked is not None]):
        return None
    depth, points = max(each.shape[1] for each in lists), np.zeros((len(calls), n_classes))
    for ranked in lists:
        cases, ranks = np.nonzero(ranked >= 0)
        points[cases, ranked[cases, ranks]] += depth - ranks
    order = np.argsort(-points, axis=1, kind="stable")[:, :depth]
    later = np.where(np.take_along_axis(points, order, axis=1) > 0, order, NO_CALL)
    return differential(calls, list(later.T))[:, :depth]
