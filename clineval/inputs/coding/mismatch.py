"""Ask about results that point to a slip in the file: nothing is right, or classes seem to be swapped."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from clineval.errors import Answer, InputError
from clineval.inputs.cases import Cases, Ints, Rater
from clineval.inputs.layout.columns import Layout, RaterColumns
from clineval.inputs.questions import question
from clineval.inputs.tables.column import Column
from clineval.labels import find_label, listed, quoted
from clineval.options import Options
from clineval.results.doubts import Doubt

_FEWEST_MENDED = 10  # cases
_MANY_LABELS = 200
_LEAST_GAIN = 3  # times as many right answers
_UNLIKELY = 0.001  # the chance that guessing gets nothing right


def check_classes_match(cases: Cases, layout: Layout, options: Options) -> None:
    """Raise a question if a rater would be far better with some classes swapped, or is never right."""
    if layout.truth is None or Doubt.MISMATCHED_CLASSES.key in options.accept:
        return
    _check_truth_repeats(cases, layout.truth)
    counts = {rater.name: _count_calls(cases, rater) for rater in cases.raters}
    moves = {name: found for name, own in counts.items() if (found := _find_moves(own))}
    as_it_is = Answer("it is right as it is", {"accept": [Doubt.MISMATCHED_CLASSES.key]})
    for model in cases.with_role("model"):
        own = counts[model.name]
        is_mended = len(moves.get(model.name, ())) == np.count_nonzero(own.sum(axis=1))
        if _is_never_right(own) and not is_mended:
            raise question(
                f'None of the {own.sum():,} calls of "{model.name}" is right, which is worse than guessing. '
                "If the file lists only the errors, add the right calls. Or the column may hold a second "
                "choice.",
                "predicted",
                as_it_is,
            )
    if moves:
        raise _ask_about_moves(cases, layout, counts, moves, options, as_it_is)


def _check_truth_repeats(cases: Cases, truth: Column) -> None:
    """Refuse a truth in which no label repeats and few are ever given, as is so of an identifier."""
    sizes = cases.class_sizes
    given = np.unique(np.concatenate([rater.calls for rater in cases.raters]))
    if sizes.max() == 1 and sizes.sum() >= max(_MANY_LABELS, 5 * len(given)):
        message = (
            f'Column "{truth.name}" has another label for each of {sizes.sum():,} cases. Is it an identifier?'
        )
        raise InputError(truth.problem(message))


def _is_never_right(counts: Ints) -> bool:
    size = int(counts.sum())
    if size < _FEWEST_MENDED or np.trace(counts):
        return False
    chance = counts.sum(axis=0) @ counts.sum(axis=1) / size**2
    return bool((1 - chance) ** size < _UNLIKELY)


def _count_calls(cases: Cases, rater: Rater) -> Ints:
    """Return the confusion matrix, truth by call."""
    size, both = len(cases.classes), (cases.truth >= 0) & (rater.calls >= 0)
    return np.bincount(cases.truth[both] * size + rater.calls[both], minlength=size * size).reshape(
        size, size
    )


def _find_moves(counts: Ints) -> dict[int, int]:
    """Return the true class that each call would better stand for, among classes that are swapped or shifted.

    Most of a class's cases must get one other call, which is mostly given to that class and is not its own.
    """
    usual_call = counts.argmax(axis=1)
    classes = np.arange(len(counts))
    mended = counts[classes, usual_call]
    is_moved = (usual_call != classes) & (2 * mended > counts.sum(axis=1))
    is_moved &= 2 * mended > counts.sum(axis=0)[usual_call]
    moves = {int(usual_call[truth]): int(truth) for truth in np.flatnonzero(is_moved)}
    # One class that is taken for another is an ordinary error, so each needs a second in its chain.
    moves = {call: truth for call, truth in moves.items() if truth in moves or call in moves.values()}
    truths = list(moves.values())
    is_clear = mended[truths].sum() >= max(_FEWEST_MENDED, _LEAST_GAIN * np.diag(counts)[truths].sum())
    return moves if is_clear else {}


def _ask_about_moves(
    cases: Cases,
    layout: Layout,
    counts: Mapping[str, Ints],
    moves: Mapping[str, dict[int, int]],
    options: Options,
    as_it_is: Answer,
) -> InputError:
    moved = [each for each in layout.raters if each.name in moves]
    own, first = counts[moved[0].name], moves[moved[0].name]
    meant = {cases.classes[call]: cases.classes[truth] for call, truth in first.items()}
    if step := _find_step(meant):
        change = "numbered from another start than the truth's"
        meant = {str(int(name) - step): name for name in cases.classes_where(cases.class_sizes > 0)}
    else:
        change = "swapped"
        # A weak class may be missing from a ring of swaps, and no two calls may become one.
        ends = [name for name in meant.values() if name not in meant]
        meant |= dict(zip(ends, [name for name in meant if name not in meant.values()], strict=True))
    places = {name: place for place, name in enumerate(cases.classes)}
    after = sum(own[places[meant.get(name, name)], place] for name, place in places.items())
    answers = [Answer("mend the calls", each) for each in _list_mends(moved, meant, options)]
    if len(moves) == len(counts) and layout.truth is not None:
        codes = {layout.truth.name: [f"{truth}={call}" for call, truth in meant.items()]}
        of_truth = Answer("mend the truth", {"codes": codes})
        answers = [of_truth] if step else [*answers, of_truth]
    return question(
        f"The classes of {quoted(dict.fromkeys(each.private_name for each in moved))} seem to be {change}. "
        f"Reading {listed(f'{call} as {truth}' for call, truth in meant.items())} would make {after:,} of "
        f"{own.sum():,} calls right, in place of {np.trace(own):,}. Check the order of the classes.",
        "codes",
        *answers,
        as_it_is,
    )


def _find_step(meant: Mapping[str, str]) -> int | None:
    """Return by how much numbered classes are all shifted. R counts from 1, and Python from 0."""
    if not all(map(str.isdigit, [*meant, *meant.values()])):
        return None
    steps = {int(truth) - int(call) for call, truth in meant.items()}
    return steps.pop() if len(steps) == 1 else None


def _list_mends(
    moved: list[RaterColumns], meant: Mapping[str, str], options: Options
) -> Iterator[dict[str, Any]]:
    """Yield the options that give the calls and scores their other meaning, if there are such."""
    mend: dict[str, Any] = {}
    calls = list(meant)
    for rater in moved:
        for column in rater.choices:
            name = options.reads if rater.role != "model" and options.reads else column.name
            mend.setdefault("codes", {})[name] = [f"{call}={truth}" for call, truth in meant.items()]
        if rater.scores and (options.models or options.rater or rater.role != "model"):
            return
        for label, column in rater.scores:
            place = find_label(label, calls)
            mend.setdefault("probabilities", {})[label if place is None else meant[calls[place]]] = (
                column.name
            )
    yield mend
