"""A model's scores as probabilities: checked, and converted only where that is said."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from clineval.errors import InputError
from clineval.inputs.cases import Flags, Floats, Ints
from clineval.inputs.layout.columns import RaterColumns
from clineval.inputs.log import Log
from clineval.inputs.tables.column import Column, problem_in
from clineval.labels import label_key, quoted
from clineval.results.doubts import Informs

_FLOAT_ERROR = 1e-6
HALF_PRECISION = 0.005  # how far 16-bit floats of either kind can move a sum from 1


class Scores(NamedTuple):
    """A rater's scores before classes merge: the model chose, and was confident or not, among these."""

    labels: list[str]  # as the columns name them, before any renaming
    column_order: tuple[int, ...]  # of the labels, as their columns stand in the input; it decides a tie
    values: Floats  # cases by columns; a row of NaN where a case has none
    exclusive: bool
    log_odds: Floats | None = None  # where the values came from logits, and have rounded to 0 or 1
    are_scores: bool = False
    # For each column, once the study's classes are known:
    classes: Ints = np.empty(0, dtype=np.int64)
    calls: Ints = np.empty(0, dtype=np.int64)  # that it stands for: its class, or no call

    @property
    def is_one_score(self) -> bool:
        """One rating or raw score has no cut-off, and so makes no call."""
        return self.are_scores and len(self.labels) == 1

    @property
    def has_top_class(self) -> bool:
        return len(self.classes) > 1 and not self.is_one_score


def read_scores(rater: RaterColumns, scale: str, log: Log) -> Scores | None:
    """Return None for a rater without any. A column that is blank throughout is a class that it lacks."""
    if not rater.scores:
        return None
    # In a fixed order, so that the order of the columns cannot change a sum in its last digit.
    ordered = sorted(rater.scores, key=lambda pair: label_key(pair[0]))
    values = np.empty((len(rater.given), len(ordered)), order="F")
    before = len(log.problems)
    for place, (_, column) in enumerate(ordered):
        with log.collecting():
            values[:, place] = column.numbers()
    if len(log.problems) > before:
        return None
    used = np.asarray(~np.isnan(values).all(axis=0))
    if not used.any():
        if not rater.choices:
            raise InputError(
                f'The probability columns of "{rater.private_name}" are blank, and it has no calls.',
                option=ordered[0][1].option,
            )
        log.tally(Informs.NOTE, "No probabilities, so only the calls are scored", rater.title, rater.given)
        return None
    if not used.all():
        log.note(
            Informs.WARNING,
            f"{(~used).sum()} of the probability columns of {rater.title} are blank throughout and were not "
            "read.",
            in_print=f"{rater.title} gave no probability at all for {(~used).sum()} of the classes.",
        )
        values = values[:, used]
    labels = [label for (label, _), keep in zip(ordered, used, strict=True) if keep]
    columns = [column for (_, column), keep in zip(ordered, used, strict=True) if keep]
    order = tuple(labels.index(label) for label, _ in rater.scores if label in labels)
    present = _complete_rows(values, columns)
    if scale == "score":
        return Scores(labels, order, values, False, are_scores=True)
    if scale == "logit":
        function = "softmax" if len(labels) > 1 else "the logistic function"
        what = f"Logits were turned into probabilities by {function}"
        log.tally(Informs.NOTE, what, rater.title, present, in_print=what)
        probabilities = _from_logits(values)
        log_odds = _log_odds(values) if saturated(probabilities) else None
        return Scores(labels, order, probabilities, len(labels) > 1, log_odds)
    tolerance = _rounding(values.max(axis=1)[present], len(labels))
    if scale == "percent" or _are_percentages(values, present, columns):
        log.tally(Informs.NOTE, "Scores read as percentages, and divided by 100", rater.title, present)
        values /= 100
        tolerance /= 100
    _refuse(
        (values < -_FLOAT_ERROR) | (values > 1 + _FLOAT_ERROR),
        columns,
        "a probability must be from 0 to 1. If the scores are logits, set scale to logit; if they are "
        "ratings or raw scores, to score; and if they run from 0 to 100 throughout, to percent.",
    )
    np.clip(values, 0, 1, out=values)
    off = np.abs(values.sum(axis=1) - 1) > np.clip(tolerance, HALF_PRECISION, 0.1) + _FLOAT_ERROR
    if len(labels) > 1:
        how = "The probabilities did not sum to 1, so all were taken as one-vs-rest scores, without rescaling"
        log.tally(Informs.WARNING, how, rater.title, off, in_print=how)
    return Scores(labels, order, values, len(labels) > 1 and not off.any())


def read_readers_scores(reader: RaterColumns, scale: str, log: Log) -> Scores | None:
    """They only rank cases, on any scale. But probabilities that stand alone give calls, as a model's do."""
    found = (column.numbers_or_none() for _, column in reader.scores)
    are_shares = not any(((each < 0) | (each > 1)).any() for each in found if each is not None)
    gives_calls = are_shares and scale == "probability" and not reader.choices
    return read_scores(reader, "probability" if gives_calls else "score", log)


def read_confidence(rater: RaterColumns, scale: str, log: Log) -> Floats | None:
    if rater.confidence is None:
        return None
    if rater.scores or not rater.choices:
        message = (
            "confidence is for a model that gives its call and no other probabilities. Name its predicted."
        )
        raise InputError(rater.confidence.problem(message))
    if scale == "score":
        message = 'confidence must be a probability, so scale cannot be "score".'
        raise InputError(rater.confidence.problem(message))
    scores = read_scores(replace(rater, scores=[("", rater.confidence)]), scale, log)
    return None if scores is None else scores.values[:, 0]


def saturated(probabilities: Floats) -> bool:
    """Whether some are so near 0 or 1 that cases with different scores may have the same value."""
    return bool(((probabilities > 1 - 1e-9) | (probabilities < 1e-300)).any())


def _log_odds(logits: Floats) -> Floats:
    """Each class's logit against all the others together, in the order of its probability."""
    if logits.shape[1] == 1:
        return logits
    top = logits == logits.max(axis=1, keepdims=True)
    top &= top.cumsum(axis=1) == 1
    with np.errstate(all="ignore"):
        logs = logits - logsumexp(logits, axis=1, keepdims=True)
        against_rest = logits - logsumexp(np.where(top, -np.inf, logits), axis=1, keepdims=True)
        return np.where(top, against_rest, logs - np.log1p(-np.exp(logs)))


def _refuse(flagged: Flags, columns: list[Column], complaint: str) -> None:
    places = np.flatnonzero(flagged.any(axis=0))
    if len(places):
        where = ", ".join(columns[place].locate(flagged[:, place]) for place in places[:3])
        more = f" and {len(places) - 3} more" if len(places) > 3 else ""
        message = f"{'Column' if len(places) == 1 else 'Columns'} {where}{more}: {complaint}"
        raise InputError(problem_in(message, ((columns[place], flagged[:, place]) for place in places)))


def _complete_rows(values: Floats, columns: list[Column]) -> Flags:
    blank = np.isnan(values)
    present = np.asarray(~blank.all(axis=1))
    _refuse(np.isinf(values), columns, "a score must be a finite number.")
    _refuse(
        blank & present[:, None],
        columns,
        "blank, though the case has other probabilities. Write the number (0 if that is meant), "
        "or clear them all.",
    )
    return present


def _from_logits(values: Floats) -> Floats:
    if values.shape[1] == 1:
        return np.exp(-np.logaddexp(0, -np.nan_to_num(values))) + values * 0
    odds = np.exp(values - values.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _rounding(tops: Floats, n_classes: int) -> float:
    """How far rounding can move the sum of a row: half the last printed decimal for each class."""
    # The largest of a row has the fewest decimals, where a file keeps significant digits.
    decimals = next(
        (d for d in range(7) if np.abs(tops - tops.round(d)).max() <= 1e-7 * max(1, tops.max())), 7
    )
    return n_classes * 0.5 * 10.0**-decimals


def _are_percentages(values: Floats, present: Flags, columns: list[Column]) -> bool:
    """Most rows must be past 1, or one slip would rescale a file; and some far past, or a rating would."""
    tops = values.max(axis=1)
    past_one = tops > 1 + _FLOAT_ERROR
    have_signs = all("%" in column.name for column in columns)
    if 2 * past_one.sum() <= present.sum() and not have_signs:
        return False
    if not past_one.any() or np.nanmin(values) < 0 or np.nanmax(tops) <= 10 or np.nanmedian(tops) > 100:
        return False
    sums = values.sum(axis=1)
    if len(columns) > 1 and np.abs(np.nanmedian(sums) - 100) <= 10:
        complaint = "these rows sum to 1, and most others to 100. Use one scale throughout."
        _refuse(np.abs(sums - 1)[:, None] <= 0.1, columns, complaint)
    elif not have_signs:
        raise InputError(
            f"The scores in {quoted(column.name for column in columns)} go up to {np.nanmax(tops):g}, and "
            "nothing shows that they are percentages. If they are, add --scale percent. For a measurement or "
            "a rating, which ranks cases and has no calibration, add --scale score. "
            "For logits, add --scale logit.",
            option="scale",
        )
    return True
