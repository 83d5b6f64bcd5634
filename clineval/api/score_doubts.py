"""Doubts about the input of `score` and `compare`, which a report would point out and one number hides."""

from collections.abc import Iterator

import numpy as np

from clineval.api.metric_choice import MetricChoice
from clineval.core.cases import Cases, Flags, Rater, count_codes
from clineval.core.errors import InputError
from clineval.core.labels import find_numbered_pair, format_count, format_quoted, natural_sort_key
from clineval.inputs.coding.label_checks import find_swapped_classes
from clineval.inputs.log import Log
from clineval.inputs.plain_arrays import ArrayCases

_MIN_SWAPPED_NUMBERS = 3  # an untrained network often swaps two classes by chance
_REVERSED_Z = 3  # standard errors by which a class's own score is lower in that class


def list_doubts(read: ArrayCases, choice: MetricChoice, log: Log) -> Iterator[str]:
    """Yield each doubt once."""
    cases, declared = read.cases, log.given.classes
    yield from (note.with_advice for note in log.notes if note.warning)
    if n_blank := int(np.count_nonzero(cases.truth < 0)):
        yield f"Left out, with no true class: {format_count(n_blank, 'case')} of {len(cases):,}."
    if declared and len(cases.classes) > len(declared):
        yield (
            f"classes lacks {format_quoted(cases.classes[len(declared) :])}, which is scored as a further "
            "class. If it marks cases to ignore, leave them out."
        )
    is_numbered = all(map(str.isdecimal, cases.classes)) and list(declared) == sorted(
        declared, key=natural_sort_key
    )
    for rater in cases.raters:
        whose = "" if len(cases.raters) == 1 else f" in {rater.name}"
        if not rater.makes_calls and rater.probabilities and not rater.probabilities.present.all():
            n_unscored = int(np.count_nonzero(~rater.probabilities.present))
            yield f"Left out, with no score{whose}: {format_count(n_unscored, 'case')}."
        if unscored := _list_unscored_classes(cases, rater, len(declared) or len(cases.classes)):
            yield f"There is no column of probabilities for {format_quoted(unscored)}{whose}."
        if (
            read.positive
            and not find_numbered_pair(cases.classes)
            and _is_reversed(cases, rater, read.positive)
        ):
            yield (
                f'The score{whose} is read as that of "{read.positive}", but is lower in that class. If it '
                'is another class\'s, pass it as {"CLASS": score}.'
            )
        elif len(swaps := find_swapped_classes(cases, rater)) >= (_MIN_SWAPPED_NUMBERS if is_numbered else 1):
            pairs = ", ".join(f'"{truth}" as "{call}"' for truth, call in swaps[:4])
            yield f"The classes seem to be in the wrong order{whose}. It predicts most cases of {pairs}."
    yield from list_definition_doubts(cases, choice)


def _list_unscored_classes(cases: Cases, rater: Rater, n_listed: int) -> list[str]:
    """Return the true classes that have no column. Those that `classes` lacks have a doubt of their own."""
    if not (rater.makes_calls and rater.probabilities) or rater.probabilities.outputs.all():
        return []
    is_listed = np.arange(len(cases.classes)) < n_listed
    return cases.select_classes((cases.class_sizes > 0) & ~rater.probabilities.outputs & is_listed)


def _is_reversed(cases: Cases, rater: Rater, positive: str) -> bool:
    """Return whether the score that speaks for a class is clearly lower in it than outside."""
    if rater.probabilities is None or positive not in cases.classes:
        return False
    index = cases.classes.index(positive)
    is_scored = (cases.truth >= 0) & rater.probabilities.present
    scores, is_positive = rater.probabilities.values[is_scored, index], cases.truth[is_scored] == index
    with np.errstate(all="ignore"):
        correlation = np.corrcoef(scores, is_positive)[0, 1] if len(scores) > 1 else 0
    return bool(correlation * np.sqrt(len(scores)) < -_REVERSED_Z)


def flag_called_classes(cases: Cases, rater: Rater) -> Flags:
    """Return a mask of the classes that a rater predicts for any case."""
    return count_codes(rater.calls, len(cases.classes)) > 0


def check_precision_is_defined(cases: Cases, choice: MetricChoice) -> None:
    """Refuse scikit-learn's name for macro PPV where ours would leave out a class that it counts as 0."""
    if choice.name != "macro_ppv" or not choice.is_foreign_average:
        return
    for rater in cases.raters:
        if missed := cases.select_classes((cases.class_sizes > 0) & ~flag_called_classes(cases, rater)):
            raise InputError(
                f'{format_quoted(missed)} is never predicted, which "{choice.typed}" counts as a precision '
                'of 0. Our "macro_ppv" leaves such a class out. Ask for that, or for "macro_f1".',
                option="metric",
            )


def list_definition_doubts(cases: Cases, choice: MetricChoice) -> Iterator[str]:
    """Yield a doubt if a metric has scikit-learn's name, and on these cases not its value."""
    if not choice.is_foreign_average:
        return
    is_absent = cases.class_sizes == 0
    if any((flag_called_classes(cases, rater) & is_absent).any() for rater in cases.raters):
        # It names no class, so that Python shows it only once in a loop.
        yield (
            f'"{choice.typed}" is read as our "{choice.name}", which leaves out a class that is predicted '
            "but has no case. scikit-learn counts it as 0. Under our name there is no warning."
        )
