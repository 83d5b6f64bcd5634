"""Whether failures of the model are hidden, in rows that `where` leaves out or in a pool of cohorts."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache

import numpy as np

from clineval.errors import InputError
from clineval.inputs.cases import Cases, Flags, Ints
from clineval.inputs.cohort_names import is_the_test
from clineval.inputs.layout.where import conditions, rows_by_value
from clineval.inputs.log import Log
from clineval.inputs.names import is_named, without_seed
from clineval.inputs.recognition.splits import development_rows, may_hold_cohorts, predicted_rows
from clineval.inputs.records import Records
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Table
from clineval.labels import counted, find_label
from clineval.options import Options
from clineval.results.doubts import Doubt
from clineval.results.quotes import quotes

_SIGNIFICANCE = 0.01
_MOST_VALUES = 30  # of a column of runs or cohorts
CountRows = Callable[[Flags], Ints]  # from some rows to the model's outcomes in them


class Selection:
    """Which rows of the whole table are tested, and why the others are not."""

    def __init__(self, table: Table, tuning_cohort: Flags, options: Options) -> None:
        self.table, self.options = table, options
        self.meets = {
            each: each.keeps(rows_by_value(each, table, Log()).values()) for each in conditions(options.where)
        }
        self.kept = np.all([np.ones(len(table), dtype=bool), *self.meets.values()], axis=0)
        self.predicted = predicted_rows(table, options)
        # The rows that are named for training or tuning, and those on which the choices were made.
        self.used = development_rows(table, options) | (tuning_cohort & self.kept)
        self.tested = self.kept & self.predicted & ~self.used


def is_far_worse(accuracy: float, reference: float) -> bool:
    """Whether some cases are less like another cohort than like a collection of the errors."""
    return bool(accuracy < reference / 2)


def _left_out(rows: Selection, records: Records) -> tuple[Flags, Flags]:
    """Flag the cases that were excluded, and the cases of cohorts that were not chosen.

    To choose a model or a run leaves out no case. Rows that are simply called the test are no other cohort.
    """
    key = (records.case if records.case.texts else records.patient).codes
    left_out = ~rows.kept & ~rows.used & ~np.isin(key, key[rows.kept & (key >= 0)])
    of_other_cohorts = np.zeros(len(key), dtype=bool)
    for condition, meets in rows.meets.items():
        column = rows.table.column(condition.column)
        values = column.distinct()
        fails = ~meets & (values.codes >= 0)  # a blank is no cohort, model or run
        if find_label(rows.options.cohort or "", [column.name]) == 0 or may_hold_cohorts(column.name):
            of_other_cohorts |= fails & ~values.among([is_the_test(text) for text in values.texts])
        elif is_named(column.name, "model", "reader", "doctor", "run"):
            left_out &= ~fails
    return left_out & ~of_other_cohorts, left_out & of_other_cohorts


def count_outcomes(code: Callable[[Flags], Cases], model: str, rows: Flags) -> Ints:
    """Count the model's cases in these rows: those that are right, those with a diagnosis, and all."""
    cases = code(rows)
    rater = cases.rater(model) if model in (each.name for each in cases.raters) else cases.raters[0]
    scored = rater.given & (cases.truth >= 0)
    return np.count_nonzero([scored & (rater.calls == cases.truth), scored, rater.given], axis=1)


def _is_clearly_worse(counts: Ints, reference: Ints, tests: int = 1) -> bool:
    """Apply Fisher's exact test, one-sided. A case with no diagnosis is not known to be right."""
    from scipy.stats import hypergeom  # slow to import

    (right, _, n), (right_there, _, n_there) = counts.tolist(), reference.tolist()
    return bool(n > 0 and hypergeom.cdf(right, n + n_there, right + right_there, n) < _SIGNIFICANCE / tests)


def _note_if_worse(kept: Ints, excluded: Ints, log: Log) -> None:
    (right_kept, _, n_kept), (right, _, n) = kept.tolist(), excluded.tolist()
    if _is_clearly_worse(excluded, kept):
        log.note(
            Doubt.EXCLUSIONS,
            f"The model is known to be right in {right:,} of the {counted(n, 'case')} that the selection "
            f"left out, against {right_kept:,} of the {n_kept:,} kept.",
        )


def check_exclusions(rows: Selection, records: Records, count: CountRows, log: Log) -> None:
    """Note a doubt if the cases left out have no prediction, or if the model does clearly worse on them."""
    excluded, of_other_cohorts = _left_out(rows, records)
    if unpredicted := int(np.count_nonzero(excluded & ~rows.predicted)):
        text = f"The selection left out {counted(unpredicted, 'case')} with no prediction."
        log.note(Doubt.NO_PREDICTION, text)
    excluded, of_other_cohorts = excluded & rows.predicted, of_other_cohorts & rows.predicted
    if not rows.tested.any():
        return
    # The others are counted together with the test rows, since a few rows alone may not make a study.
    count_tested = cache(lambda: count(rows.tested))
    if excluded.any():
        try:
            _note_if_worse(count_tested(), count(rows.tested | excluded) - count_tested(), log)
        except InputError:
            text = f"The selection left out {counted(int(excluded.sum()), 'row')} that cannot be scored."
            log.note(Doubt.EXCLUSIONS, text)
    if of_other_cohorts.any():
        with suppress(InputError):  # another cohort may well be of another kind
            own, other = count_tested(), count(rows.tested | of_other_cohorts) - count_tested()
            if other[1] > 0 and is_far_worse(other[0] / other[1], own[0] / own[1]):
                _note_if_worse(own, other, log)


def _count_by_value(column: Column, rows: Flags, count: CountRows) -> list[Ints] | None:
    """Return the model's outcomes in these rows, for each value of the column. Blank is a value too.

    Return None if there are too many values, or if the rows of one of them do not make a study.
    """
    codes = column.distinct().codes
    values = np.unique(codes[rows])
    try:
        return [count(rows & (codes == value)) for value in values] if len(values) <= _MOST_VALUES else None
    except InputError:
        return None


def _other_runs(column: Column, kept: Flags, options: Options) -> Flags | None:
    """Flag the rows that this column names as other runs of a model that is kept."""
    if is_named(column.name, "run") or find_label(options.run or "", [column.name]) == 0:
        return ~kept
    if is_named(column.name, "model") or find_label(options.rater or "", [column.name]) == 0:
        models = column.distinct()
        families = models.relabel([without_seed(text) for text in models.texts]).codes
        return ~kept & np.isin(families, families[kept])
    return None


def check_runs_left_out(rows: Selection, count: CountRows, log: Log) -> None:
    """Note a doubt if `where` leaves out a run that is clearly worse than what it keeps, or may be so."""
    columns, of_any_run = [], rows.predicted & ~rows.used
    for condition, meets in rows.meets.items():
        column = rows.table.column(condition.column)
        if (runs := _other_runs(column, rows.kept, rows.options)) is None:
            of_any_run &= meets
        else:
            columns.append(column)
            of_any_run &= rows.kept | runs
    for column in columns if (of_any_run & ~rows.kept).any() else ():
        own, others = (_count_by_value(column, of_any_run & side, count) for side in (rows.kept, ~rows.kept))
        if own is None or others is None:
            log.note(Doubt.UNTESTED_RUNS, "The selection left out runs that could not be scored one by one.")
        elif any(_is_clearly_worse(each, best, len(others)) for each in others for best in own):
            log.note(Doubt.UNTESTED_RUNS, "The selection left out a run that does clearly worse.")


def check_pooled_cohorts(column: Column, tested: Flags, count: CountRows, log: Log) -> None:
    """Note a doubt if the test pools cohorts, on one of which the model does clearly worse, or may do so.

    The others may then be its training cases, under a name that does not say so.
    """
    if len(np.unique(column.distinct().codes[tested])) < 2:
        return
    pooled = f"Cases were pooled over {quotes('column', [column.name])}"
    if (outcomes := _count_by_value(column, tested, count)) is None:
        log.note(Doubt.POOLED_COHORTS, f"{pooled}, whose values could not be scored one by one.")
        return
    # Missing diagnoses have a check of their own, so only the cases with one are counted.
    counts = np.array(outcomes)[:, [0, 1, 1]]
    if any(_is_clearly_worse(each, counts.sum(axis=0) - each, len(counts)) for each in counts):
        log.note(Doubt.POOLED_COHORTS, f"{pooled}, and the model does clearly worse under one of its values.")
