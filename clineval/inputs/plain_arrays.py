"""Turn the arrays that `score` and `compare` take into `Cases`, the same ones that `evaluate` makes of them.

They come from a program and have known roles, so nothing is recognised and no question is asked. Clean
labels, which are the rule, are coded here, since the general way takes several times as long as a metric.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import gcd
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from clineval.core.cases import NO_CALL, Cases, Rater, find_most_probable
from clineval.core.errors import InputError
from clineval.core.labels import (
    MISSING,
    clean_text,
    find_matching_labels,
    find_numbered_pair,
    format_quoted,
    natural_sort_key,
    normalise_label,
)
from clineval.core.options import Options
from clineval.inputs.coding.build import code_cases
from clineval.inputs.coding.classes import WHOLE_NUMBER
from clineval.inputs.coding.grouping import code_patients
from clineval.inputs.coding.hierarchy import FamilyTree
from clineval.inputs.coding.label_resolver import NO_CALL_KEYS
from clineval.inputs.coding.scores import RaterScores, add_complement, build_probabilities, read_scores
from clineval.inputs.layout.columns import ColumnLayout, RaterColumns
from clineval.inputs.limits import MAX_CLASSES
from clineval.inputs.log import Log
from clineval.inputs.tables.arrays import ArrayColumns, convert_array, name_scores
from clineval.inputs.tables.cell_values import Labels
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.predictions import holds_scores, list_labels
from clineval.results.metrics import Needs

_MAX_DECIMALS_OF_CLASS = 3
_SPECIAL_KEYS = MISSING | NO_CALL_KEYS


class ArrayCases(NamedTuple):
    """The cases of some arrays."""

    cases: Cases  # with any that have no reference diagnosis
    positive: str | None  # the class that a single score speaks for


def read_arrays(
    truth: Any, predictions: Mapping[str, Any], patient: Any, needs: Needs, label: str | None, log: Log
) -> ArrayCases:
    """Return the cases of these arrays. The options are `log.given`, and the log receives the notes.

    Args:
        truth: The true class of each case.
        predictions: Each model's labels or scores, by its name.
        patient: The patient of each case, or None.
        needs: What the metric needs, which decides whether floats that are all 0 or 1 are labels.
        label: The class that a single score speaks for, where nothing else tells.
        log: The log.
    """
    options = log.given
    arrays = ArrayColumns()
    truth = convert_array("truth", truth)
    if isinstance(truth, Mapping) or truth.shape[1:] not in ((), (1,)):
        raise InputError(
            "truth must have one label for each case, and comes before the predictions. Concatenate any "
            "batches. If it is one-hot, pass truth.argmax(axis=1).",
            option="truth",
        )
    truth_column = arrays.add_column("truth", truth)
    truth_labels = _to_labels(truth_column)
    known = [text for text in truth_labels.texts if normalise_label(text) not in MISSING]
    if len(known) > MAX_CLASSES or (truth_column.values.dtype.kind == "f" and _are_fractions(known)):
        message = (
            f"truth must hold classes, got {format_quoted(known, 3)}. It comes first, before predictions."
        )
        raise InputError(message, option="truth")

    raters = []
    for name, given in predictions.items():
        title = "predictions" if len(predictions) == 1 else name
        values = convert_array(title, given)
        expects_scores = needs not in ("calls", "decisions")
        is_rating = needs == "scores" and _is_rating(values, known, label)
        if is_rating and options.scale == "probability":
            options = options.model_copy(update={"scale": "score"})
        if is_rating or holds_scores(values, lambda: known, options.scale, expects_scores=expects_scores):
            by_class = name_scores(values, options.classes, known, label)
            scores = [(key, arrays.add_column(f"{title}[{key}]", column)) for key, column in by_class.items()]
            raters.append(RaterColumns(name, "model", title, scores=scores))
        else:
            calls = _match_booleans(arrays.add_column(title, values), known)
            raters.append(RaterColumns(name, "model", title, choices=(calls,)))
    patients = None if patient is None else arrays.add_column("patient", convert_array("patient", patient))
    arrays.check_alignment()
    layout = ColumnLayout(truth_column.rows, tuple(raters), {}, truth_column, patient=patients)

    calls_by_name = {rater.name: _to_labels(rater.choices[0]) for rater in raters if rater.choices}
    positive = next((rater.scores[0][0] for rater in raters if len(rater.scores) == 1), None)
    predicted = [header for rater in raters for header, _ in rater.scores]
    if not predicted and options.scale != "probability":
        options = options.model_copy(update={"scale": "probability"})  # labels have none
    predicted += [text for calls in calls_by_name.values() for text in calls.texts]
    _check_labels(known, [*predicted, *options.classes])
    if options.ordered and not options.classes:
        options = options.model_copy(update={"classes": _list_grades([*known, *predicted])})
    elif positive and len(known) == 1 and not options.classes:
        options = options.model_copy(update={"classes": find_numbered_pair([*known, *predicted]) or ()})
    elif options.classes and not options.ordered:
        answers = [text for calls in calls_by_name.values() for text in calls.texts]
        options = options.model_copy(update={"classes": _add_unlisted(options.classes, [*known, *answers])})
    try:
        cases = _code_clean_cases(layout, truth_labels, calls_by_name, options, log)
        if cases is None:
            cases, _, _ = code_cases(layout, (), FamilyTree(), options, log)
    except InputError:
        _check_finite(raters)  # which would be the cause
        raise
    return ArrayCases(cases, positive)


def _check_labels(truth: Sequence[str], predicted: Sequence[str]) -> None:
    """Refuse a truth that marks cases to ignore, or has no label in common with the predictions."""
    if not truth or not predicted or find_numbered_pair([*truth, *predicted]):
        return
    negative = [label for label in truth if label[0] == "-" and WHOLE_NUMBER.fullmatch(label)]
    if negative and not any(label[0] == "-" for label in predicted):
        raise InputError(
            f"truth holds {format_quoted(negative)}, which no prediction has. If it marks cases to ignore, "
            "leave them out. If it is a class, list the classes in classes.",
            option="truth",
        )
    is_numbered = all(map(str.isdecimal, [*truth, *predicted]))  # then a small batch may just be all wrong
    if not is_numbered and not any(find_matching_labels(label, truth) for label in predicted):
        raise InputError(
            f"truth holds {format_quoted(truth, 5)}, and the predictions {format_quoted(predicted, 5)}: they "
            "have no label in common. Give both the same labels, as with model.classes_[numbers].",
            option="predictions",
        )


def _add_unlisted(classes: tuple[str, ...], labels: Sequence[str]) -> tuple[str, ...]:
    """Return the classes, and then any other labels. The caller warns of those by name, as a note cannot."""
    listed = _SPECIAL_KEYS.union(map(normalise_label, classes))
    unlisted = {normalise_label(label): label for label in labels if normalise_label(label) not in listed}
    return (*classes, *unlisted.values())


def _check_finite(raters: Sequence[RaterColumns]) -> None:
    """Refuse scores that are NaN or infinite, in a programmer's words."""
    for rater in raters:
        numbers = [column.to_numbers_or_none() for _, column in rater.scores]
        is_bad = [np.isnan(values) | np.isposinf(values) for values in numbers if values is not None]
        is_all_nan = bool(rater.scores) and all(pd.isna(column.values).all() for _, column in rater.scores)
        if is_all_nan or (np.any(is_bad, axis=0) & ~np.all(is_bad, axis=0)).any():
            raise InputError(
                f"{rater.private_name} holds scores that are NaN or infinite, as a diverged network gives.",
                option="predictions",
            ) from None


def _to_labels(column: Column) -> Labels:
    """Return a column's labels. Small whole numbers are their own codes, which saves hashing them."""
    values = column.values
    if not (isinstance(values, np.ndarray) and values.dtype.kind in "iu" and len(values)) or column.codes:
        return column.to_labels()
    if values.min() < 0 or values.max() >= MAX_CLASSES:
        return column.to_labels()
    is_used = np.zeros(int(values.max()) + 1, dtype=bool)
    is_used[values] = True
    codes = values.astype(np.int64, copy=False) if is_used.all() else (is_used.cumsum() - 1).take(values)
    return Labels([str(number) for number in np.flatnonzero(is_used).tolist()], codes)


def _are_fractions(labels: Sequence[str]) -> bool:
    """Return whether labels look like probabilities. A class may be 1.5, but not 0.8312."""
    return any(len(label.partition(".")[2]) > _MAX_DECIMALS_OF_CLASS for label in labels)


def _is_rating(values: Any, truth_labels: Sequence[str], label: str | None) -> bool:
    """Return whether a vector of numbers can only be a score that ranks the cases, and no probability."""
    if getattr(values, "ndim", None) != 1 or values.dtype.kind not in "iuf" or not len(values):
        return False
    if len(truth_labels) > 2:  # then it is one class's score against the rest
        return label is not None and values.dtype.kind == "f"
    numbers = np.asarray(values, dtype=float)
    if np.fmin.reduce(numbers) >= 0 and np.fmax.reduce(numbers) <= 1:
        return False
    return values.dtype.kind == "f" or not set(list_labels(values)) <= set(truth_labels)


def _match_booleans(calls: Column, truth_labels: Sequence[str]) -> Column:
    """Return booleans as the truth's two numbers, or 0 and 1 as booleans if the truth has those."""
    pair, kind = find_numbered_pair(truth_labels), calls.values.dtype.kind
    if pair and kind == "b":
        return replace(calls, codes=dict(zip(("False", "True"), pair, strict=True)))
    if pair == ("False", "True") and kind in "iuf":
        return replace(calls, codes={"0": "False", "1": "True"})
    return calls


def _list_grades(labels: Sequence[str]) -> tuple[str, ...]:
    """Return numbered grades in order, with any that the cases skip. Words have no order of their own."""
    if not labels or not all(map(WHOLE_NUMBER.fullmatch, labels)):
        return ()
    numbers = sorted(set(map(int, labels)))
    step = gcd(*(number - numbers[0] for number in numbers)) or 1
    return tuple(map(str, range(numbers[0], numbers[-1] + 1, step)[: MAX_CLASSES + 1]))


def _order_clean_classes(
    truth: Labels, predicted: Sequence[Sequence[str]], options: Options
) -> list[str] | None:
    """Return the classes in order, or None if a label, such as a blank, needs the general rules."""
    sizes = dict(zip(truth.texts, truth.count_cells().tolist(), strict=True))
    labels = set(options.classes).union(sizes, *predicted)
    keys = set(map(normalise_label, labels))
    if len(keys) < len(labels) or len(keys) > MAX_CLASSES or keys & _SPECIAL_KEYS:
        return None
    if any(label != clean_text(label) for label in labels):
        return None
    if options.classes or options.ordered:
        classes = list(options.classes)
        return classes if len(classes) == len(labels) and all(predicted) else None
    # Words with none in common are a slip. Numbers may just be a small batch that was all wrong.
    if any(sizes.keys().isdisjoint(texts) for texts in predicted) and not all(map(str.isdecimal, labels)):
        return None
    return sorted(labels, key=lambda label: (-sizes.get(label, 0), natural_sort_key(label)))


def _code_clean_cases(
    layout: ColumnLayout, truth: Labels, calls_by_name: Mapping[str, Labels], options: Options, log: Log
) -> Cases | None:
    """Return the cases, or None if a label or a score is missing or does not match exactly."""
    if any(labels.codes.min() < 0 for labels in (truth, *calls_by_name.values())):
        return None
    predicted = [
        [header for header, _ in rater.scores] or calls_by_name[rater.name].texts for rater in layout.raters
    ]
    classes = _order_clean_classes(truth, predicted, options)
    if classes is None:
        return None
    indices = {name: index for index, name in enumerate(classes)}

    def encode(labels: Labels) -> np.ndarray:
        # With a million cases, taking fresh memory is half of the time, so these are 32-bit.
        return np.array([indices[text] for text in labels.texts], dtype=np.int32)[labels.codes]

    trial_log = Log(given=options)  # its notes are kept only if the general way is not needed
    raters = []
    for rater in layout.raters:
        if rater.choices:
            raters.append(Rater(rater.name, "model", encode(calls_by_name[rater.name])))
            continue
        scores = read_scores(rater, options.scale, trial_log)
        if scores is None or scores.is_blank.any():
            return None
        is_complete = len(classes) == 2 if len(scores.labels) == 1 else set(truth.texts) <= set(scores.labels)
        if not is_complete:
            return None
        raters.append(_build_scoring_rater(rater, scores, indices, trial_log))
    log.add_notes(trial_log.notes)
    patients = layout.rows if layout.patient is None else code_patients(layout.patient.to_levels(log), log)
    # No identifiers are kept, so `origin` has nothing to index.
    return Cases(tuple(classes), encode(truth), patients, tuple(raters), layout.rows, ordered=options.ordered)


def _build_scoring_rater(
    rater: RaterColumns, scores: RaterScores, indices: Mapping[str, int], log: Log
) -> Rater:
    classes = tuple(indices)
    column_classes = np.array([indices[label] for label in scores.labels])
    scores = scores._replace(classes=column_classes, calls=column_classes)
    if len(column_classes) == 1:
        scores = add_complement(scores, 1 - int(column_classes[0]), classes, log)
    calls: Any
    if scores.has_top_class:
        calls = scores.calls.astype(np.int32)[find_most_probable(scores.values, scores.column_order)]
    else:
        calls = np.full(len(scores.values), NO_CALL)
    probabilities = build_probabilities(scores, rater, classes, log)
    return Rater(rater.name, "model", calls, probabilities, makes_calls=scores.has_top_class)
