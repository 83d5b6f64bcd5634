"""Read and check a rater's scores, and turn them into probabilities of the study's classes.

Scores are rescaled only where an option or the input says so.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logit, logsumexp

from clineval.core.cases import NO_CALL, Flags, Floats, Ints, Probabilities, merge_log_odds
from clineval.core.errors import InputError
from clineval.core.labels import format_quoted, normalise_label
from clineval.inputs.coding.label_resolver import LabelResolver
from clineval.inputs.layout.columns import RaterColumns
from clineval.inputs.log import Log
from clineval.inputs.tables.cell_values import Labels
from clineval.inputs.tables.column import Column, make_problem_for_cells
from clineval.results.doubts import Informs
from clineval.results.wording import (
    quote_list,
)

_FLOAT_ERROR = 1e-6
_MIN_SUM_TOLERANCE = 0.005  # how far 16-bit floats of either kind can move a sum from 1
_MAX_SUM_TOLERANCE = 0.1
_MERGED_SUM_TOLERANCE = 1e-9
_NEAR_ZERO = 1e-300
_NEAR_ONE = 1 - 1e-9
_LOW_PROBABILITY = 0.25
_MAX_DECIMALS = 7  # about as many as a 32-bit float keeps
_MAX_RATING = 10  # scores that stay within it are not taken for percentages
_MAX_COLUMNS_LISTED = 3


class RaterScores(NamedTuple):
    """A rater's scores before classes merge: the model chose, and was confident or not, among these."""

    labels: list[str]  # as the columns name them, before any renaming
    column_order: tuple[int, ...]  # of the labels, as their columns stand in the input; it decides a tie
    values: Floats  # cases by columns; a row of NaN where a case has none
    exclusive: bool  # rows sum to 1
    log_odds: Floats | None = None  # where the values came from logits, and have rounded to 0 or 1
    are_scores: bool = False  # ratings or raw scores, and no probabilities
    # For each column, once `assign_classes` has run:
    classes: Ints = np.empty(0, dtype=np.int64)
    calls: Ints = np.empty(0, dtype=np.int64)  # that it stands for: its class, or no call

    @property
    def is_one_score(self) -> bool:
        """Whether it is one rating or raw score, which has no cut-off and so makes no call."""
        return self.are_scores and len(self.labels) == 1

    @property
    def has_top_class(self) -> bool:
        """Whether a call can be made from the highest score."""
        return len(self.classes) > 1 and not self.is_one_score

    @property
    def is_blank(self) -> Flags:
        """A mask of the rows without scores."""
        return np.isnan(self.values[:, 0])


def read_scores(rater: RaterColumns, scale: str, log: Log) -> RaterScores | None:
    """Read a rater's scores on the option `scale`. Return None if it has none, or a problem was logged."""
    if not rater.scores:
        return None
    if rater.role != "model":
        scale = _choose_reader_scale(rater, scale)
    matrix = _read_score_matrix(rater, scale, log)
    if matrix is None:
        return None
    labels, columns, values = matrix
    order = tuple(labels.index(label) for label, _ in rater.scores if label in labels)
    has_scores = ~np.isnan(values[:, 0])
    if scale == "score":
        return RaterScores(labels, order, values, exclusive=False, are_scores=True)
    if scale == "logit":
        _check_not_probabilities(values, has_scores, rater, log)
        function = "softmax" if len(labels) > 1 else "the logistic function"
        note = f"Logits were turned into probabilities by {function}"
        log.tally(Informs.NOTE, note, rater.title, has_scores, in_print=note)
        probabilities = _convert_logits(values)
        log_odds = _compute_log_odds(values) if _is_saturated(probabilities) else None
        return RaterScores(labels, order, probabilities, len(labels) > 1, log_odds)

    divisor = 1
    is_in_range = np.fmin.reduce(values, axis=None) >= 0 and np.fmax.reduce(values, axis=None) <= 1
    as_given = values
    if scale == "percent" or (not is_in_range and _detect_percentages(values, has_scores, columns)):
        log.tally(Informs.NOTE, "Scores read as percentages, and divided by 100", rater.title, has_scores)
        divisor = 100
        values = values / divisor
    if not is_in_range:
        _refuse_scores(
            (values < -_FLOAT_ERROR) | (values > 1 + _FLOAT_ERROR),
            columns,
            "a probability must be from 0 to 1. If the scores are logits, set scale to logit; if they are "
            "ratings or raw scores, to score; and if they run from 0 to 100 throughout, to percent.",
        )
        values = np.clip(values, 0, 1)
    if len(labels) == 1:
        return RaterScores(labels, order, values, exclusive=False)
    misses_one = _flag_sums_other_than(divisor, as_given, has_scores)
    note = "The probabilities did not sum to 1, so all were taken as one-vs-rest scores, without rescaling"
    log.tally(Informs.WARNING, note, rater.title, misses_one, in_print=note)
    return RaterScores(labels, order, values, exclusive=not misses_one.any())


def read_confidence(rater: RaterColumns, scale: str, log: Log) -> Floats | None:
    """Return a model's probability for its own call in each row, or None if it gives none."""
    if rater.confidence is None:
        return None
    if rater.scores or not rater.choices:
        message = (
            "confidence is for a model that gives its call and no other probabilities. Name its predicted."
        )
        raise InputError(rater.confidence.make_problem(message))
    if scale == "score":
        message = 'confidence must be a probability, so scale cannot be "score".'
        raise InputError(rater.confidence.make_problem(message))
    scores = read_scores(replace(rater, scores=[("", rater.confidence)]), scale, log)
    return None if scores is None else scores.values[:, 0]


def _choose_reader_scale(reader: RaterColumns, scale: str) -> str:
    """Return "score", since a reader's scores only rank cases; but probabilities alone give calls."""
    if reader.choices or scale != "probability":
        return "score"
    for _, column in reader.scores:
        numbers = column.to_numbers_or_none()
        if numbers is not None and ((numbers < 0) | (numbers > 1)).any():
            return "score"
    return "probability"


def _read_score_matrix(
    rater: RaterColumns, scale: str, log: Log
) -> tuple[list[str], list[Column], Floats] | None:
    """Return the labels, their columns, and the numbers as rows by columns. Each row is whole or blank.

    A column that is blank throughout is a class that the rater lacks, and is left out.
    """
    # In a fixed order, so that the order of the columns cannot change a sum in its last digit.
    scores = sorted(rater.scores, key=lambda pair: normalise_label(pair[0]))
    values = np.empty((len(rater.given), len(scores)), order="F")
    n_earlier_problems = len(log.problems)
    for index, (_, column) in enumerate(scores):
        try:
            values[:, index] = column.to_numbers()
        except InputError as error:
            log.problems.extend(error.problems)
    if len(log.problems) > n_earlier_problems:
        return None
    if np.isfinite(values).all():
        return [label for label, _ in scores], [column for _, column in scores], values
    is_used = np.asarray(~np.isnan(values).all(axis=0))
    if not is_used.any():
        if not rater.choices:
            raise InputError(
                f'The probability columns of "{rater.private_name}" are blank, and it has no calls.',
                option=scores[0][1].option,
            )
        log.tally(Informs.NOTE, "No probabilities, so only the calls are scored", rater.title, rater.given)
        return None
    if n_unused := (~is_used).sum():
        log.note(
            Informs.WARNING,
            f"{n_unused} of the probability columns of {rater.title} are blank throughout and were not read.",
            in_print=f"{rater.title} gave no probability at all for {n_unused} of the classes.",
        )
        values = values[:, is_used]
        scores = [scores[index] for index in np.flatnonzero(is_used)]
    columns = [column for _, column in scores]
    is_infinite = np.isinf(values)
    if scale == "logit":  # minus infinity rules a class out, if another is left
        is_infinite &= (values > 0) | is_infinite.all(axis=1, keepdims=True)
    _refuse_scores(is_infinite, columns, "a score must be a finite number.")
    is_blank = np.isnan(values)
    _refuse_scores(
        is_blank & ~is_blank.all(axis=1, keepdims=True),
        columns,
        "blank, though the case has other probabilities. Write the number (0 if that is meant), "
        "or clear them all.",
    )
    return [label for label, _ in scores], columns, values


def _refuse_scores(mask: Flags, columns: list[Column], complaint: str) -> None:
    """Raise an error that says where the masked cells are, if there are any. `mask` is rows by columns."""
    cells = [(columns[index], mask[:, index]) for index in np.flatnonzero(mask.any(axis=0))]
    if not cells:
        return
    locations = ", ".join(column.locate(rows) for column, rows in cells[:_MAX_COLUMNS_LISTED])
    if len(cells) > _MAX_COLUMNS_LISTED:
        locations += f" and {len(cells) - _MAX_COLUMNS_LISTED} more"
    noun = "Column" if len(cells) == 1 else "Columns"
    raise InputError(make_problem_for_cells(f"{noun} {locations}: {complaint}", cells))


def _flag_sums_other_than(total: int, values: Floats, has_scores: Flags) -> Flags:
    """Return a mask of the rows whose sum is further from `total` than rounding explains."""
    gaps = np.abs(values.sum(axis=1) / total - 1)
    is_off = gaps > _MIN_SUM_TOLERANCE + _FLOAT_ERROR
    if is_off.any():
        rounding = _estimate_rounding_error(values.max(axis=1)[has_scores], values.shape[1]) / total
        is_off &= gaps > min(rounding, _MAX_SUM_TOLERANCE) + _FLOAT_ERROR
    return is_off


def _check_not_probabilities(logits: Floats, has_scores: Flags, rater: RaterColumns, log: Log) -> None:
    """Refuse logits that are plainly probabilities, and doubt a single column that looks like them."""
    lowest, highest = np.fmin.reduce(logits, axis=None), np.fmax.reduce(logits, axis=None)
    if lowest < 0 or highest > 1:
        return
    if logits.shape[1] == 1:
        if lowest < _LOW_PROBABILITY and highest > 1 - _LOW_PROBABILITY:
            note = 'scale is "logit", but the scores all lie between 0 and 1, as probabilities do'
            log.tally(Informs.WARNING, note, rater.title, has_scores)
    elif not _flag_sums_other_than(1, logits, has_scores).any():
        raise InputError(
            f'scale is "logit", but the scores of "{rater.private_name}" sum to 1 in every case, so they are '
            "probabilities. Give all models on one scale, and state that.",
            option="scale",
        )


def _convert_logits(logits: Floats) -> Floats:
    """Return probabilities: by the logistic function of one column, or the softmax of several."""
    if logits.shape[1] == 1:
        probabilities = np.exp(-np.logaddexp(0, -np.nan_to_num(logits)))
        return np.where(np.isnan(logits), np.nan, probabilities)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _is_saturated(probabilities: Floats) -> bool:
    """Return whether some are so near 0 or 1 that cases with different scores may have the same value."""
    return bool(((probabilities > _NEAR_ONE) | (probabilities < _NEAR_ZERO)).any())


def _compute_log_odds(logits: Floats) -> Floats:
    """Return each class's log odds against all the others, which rank the cases as its probability does."""
    if logits.shape[1] == 1:
        return logits
    is_top = logits == logits.max(axis=1, keepdims=True)
    is_top &= is_top.cumsum(axis=1) == 1  # the first of a tie
    with np.errstate(all="ignore"):
        log_probabilities = logits - logsumexp(logits, axis=1, keepdims=True)
        # For the top class, 1 - p may round to 0, so the other classes are summed instead.
        top_log_odds = logits - logsumexp(np.where(is_top, -np.inf, logits), axis=1, keepdims=True)
        return np.where(is_top, top_log_odds, log_probabilities - np.log1p(-np.exp(log_probabilities)))


def _estimate_rounding_error(row_maxima: Floats, n_classes: int) -> float:
    """Return how far rounding can move the sum of a row: half the last printed decimal for each class."""
    # The largest of a row has the fewest decimals, where a file keeps significant digits.
    precision = 1e-7 * max(1, row_maxima.max())
    decimals = 0
    while decimals < _MAX_DECIMALS and np.abs(row_maxima - row_maxima.round(decimals)).max() > precision:
        decimals += 1
    return n_classes * 0.5 * 10.0**-decimals


def _detect_percentages(values: Floats, has_scores: Flags, columns: list[Column]) -> bool:
    """Return whether scores are percentages. Raise an error if they may be, and nothing shows it.

    Most rows must be past 1, or one slip would rescale a file; and some far past, or a rating would.
    """
    row_maxima = values.max(axis=1)
    is_past_one = row_maxima > 1 + _FLOAT_ERROR
    has_percent_signs = all("%" in column.name for column in columns)
    if 2 * is_past_one.sum() <= has_scores.sum() and not has_percent_signs:
        return False
    if not is_past_one.any() or np.nanmin(values) < 0:
        return False
    if np.nanmax(row_maxima) <= _MAX_RATING or np.nanmedian(row_maxima) > 100:
        return False
    sums = values.sum(axis=1)
    if len(columns) > 1 and np.abs(np.nanmedian(sums) - 100) <= 100 * _MAX_SUM_TOLERANCE:
        complaint = "these rows sum to 1, and most others to 100. Use one scale throughout."
        _refuse_scores(np.abs(sums - 1)[:, None] <= _MAX_SUM_TOLERANCE, columns, complaint)
    elif not has_percent_signs:
        raise InputError(
            f"The scores in {format_quoted(column.name for column in columns)} go up to "
            f"{np.nanmax(row_maxima):g}, and nothing shows that they are percentages. If they are, add "
            "--scale percent. For a measurement or a rating, which ranks cases and has no calibration, add "
            "--scale score. For logits, add --scale logit.",
            option="scale",
        )
    return True


def assign_classes(scores: RaterScores, classes: tuple[str, ...], resolver: LabelResolver) -> RaterScores:
    """Return the scores with each column's class, and the call that it stands for."""
    labels = [resolver.rename(label) for label in scores.labels]
    indices = resolver.encode(Labels(labels, np.arange(len(labels))), classes)
    abstains = [resolver.is_abstention(label) for label in scores.labels]
    return scores._replace(classes=indices, calls=np.where(abstains, NO_CALL, indices))


def complete_single_score(
    scores: RaterScores,
    rater: RaterColumns,
    truth: Ints,
    stated_calls: Ints | None,
    classes: tuple[str, ...],
    log: Log,
) -> RaterScores:
    """Return a single column of scores with its complement, if there is one other class.

    With more classes it stays a one-vs-rest score, from which no call can be made.
    """
    # A reader's stray label must not turn a study of two classes into one of three.
    in_use = truth if stated_calls is None else np.append(truth, stated_calls)
    others = np.setdiff1d(in_use[in_use >= 0], scores.classes)
    if len(others) == 0:
        others = np.setdiff1d(np.arange(len(classes)), scores.classes)
    if len(others) == 1:
        return add_complement(scores, int(others[0]), classes, log)
    if stated_calls is None and not scores.are_scores:
        message = (
            f'One probability column is enough only for two classes, and "{rater.private_name}" has one '
            f"for {format_quoted(classes)}. Give a column for each class, or the calls as predicted, or "
            "list the two classes in classes and merge the rest with rename."
        )
        raise InputError(rater.scores[0][1].make_problem(message))
    log.note(
        Informs.WARNING,
        f"Only {quote_list('label', [classes[scores.classes[0]]])} has a probability, which is read as a "
        "one-vs-rest score.",
        in_print=True,
    )
    return scores


def add_complement(scores: RaterScores, other_class: int, classes: tuple[str, ...], log: Log) -> RaterScores:
    """Return a single column of scores with a second one, for the other of two classes."""
    positive = quote_list("label", [classes[scores.classes[0]]])
    negative = quote_list("label", [classes[other_class]])
    log_odds = scores.log_odds
    values = np.empty((len(scores.values), 2), order="F")
    values[:, :1] = scores.values
    np.subtract(0 if scores.are_scores else 1, scores.values, out=values[:, 1:])
    if scores.are_scores:
        log.note(
            Informs.NOTE,
            f"A higher score speaks for {positive}, and a lower one for {negative}.",
            in_print=True,
        )
    else:
        log.note(Informs.NOTE, f"The probability of {negative} is 1 minus that of {positive}.")
        if log_odds is None and _is_saturated(values):
            log_odds = logit(scores.values)
    return scores._replace(
        column_order=(1, 0),  # as in predict_proba, so a score of 0.5 is negative
        values=values,
        classes=np.append(scores.classes, other_class),
        calls=np.append(scores.calls, other_class),
        exclusive=not scores.are_scores,
        log_odds=None if log_odds is None else np.column_stack([log_odds, -log_odds]),
    )


def build_probabilities(
    scores: RaterScores, rater: RaterColumns, classes: tuple[str, ...], log: Log
) -> Probabilities:
    """Return the scores with one column for each class. Those of classes that `rename` merges are added."""
    class_indices = np.arange(len(classes))
    values = np.zeros((len(scores.values), len(classes)), order="F")  # which is quicker across the classes
    for column, index in zip(scores.values.T, scores.classes, strict=True):
        values[:, index] += column
    values[scores.is_blank] = np.nan
    merged = [classes[index] for index in np.flatnonzero(np.bincount(scores.classes) > 1)]
    if merged:
        if scores.are_scores:
            raise InputError(
                f"rename merges classes into {format_quoted(merged)}, but their scores cannot be added, as "
                "probabilities can. Give the merged class one score.",
                option="rename",
            )
        log.note(
            Informs.NOTE,
            f"The probabilities of merged classes were added, for {quote_list('label', merged)}.",
            in_print=True,
        )
        log.tally(
            Informs.NOTE if scores.exclusive else Informs.WARNING,
            "The sum for a merged class passed 1, and is read as 1",
            rater.title,
            values.max(axis=1) > 1 + _MERGED_SUM_TOLERANCE,
            combined=True,
            in_print="The summed score of a merged class was capped at 1",
        )
        np.minimum(values, 1, out=values)

    if scores.log_odds is None:
        log_odds = None
    elif merged:
        log_odds = merge_log_odds(scores.log_odds, scores.classes[:, None] == class_indices)
    else:
        log_odds = np.where(np.isnan(values), np.nan, -np.inf)
        log_odds[:, scores.classes] = scores.log_odds
    has_column = np.bincount(scores.classes, minlength=len(classes)) > 0
    are_scores = scores.are_scores or rater.role != "model"  # a reader's probabilities only rank cases
    column_order = tuple(scores.classes[list(scores.column_order)].tolist())
    return Probabilities(values, has_column, scores.exclusive, log_odds, are_scores, column_order)
