"""Whether failures of the model are hidden, in rows that `where` leaves out or in a pool of cohorts."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from clineval.errors import InputError
from clineval.inputs.cases import Cases, Flags, Ints
from clineval.inputs.cohort_names import is_the_test
from clineval.inputs.layout.where import conditions, rows_by_value
from clineval.inputs.log import Log
from clineval.inputs.names import is_named, without_seed
from clineval.inputs.recognition.splits import may_hold_cohorts, predicted_rows
from clineval.inputs.records import Records
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Table
from clineval.labels import counted, find_label
from clineval.options import Options
from clineval.results.doubts import Doubt
from clineval.results.quotes import quotes

_SIGNIFICANCE = 0.01
_MOST_VALUES = 30  # of a column of runs or cohorts


def kept_rows(table: Table, options: Options) -> Flags:
    """Flag the rows that meet every condition of `where`."""
    kept = np.ones(len(table), dtype=bool)
    for condition in conditions(options.where):
        kept &= condition.keeps(rows_by_value(condition, table, Log()).values())
    return kept


def is_far_worse(accuracy: float, reference: float) -> bool:
    """Whether some cases are less like another cohort than like a collection of the errors."""
    return bool(accuracy < reference / 2)


def _left_out(table: Table, records: Records, kept: Flags, options: Options) -> tuple[Flags, Flags]:
    """Flag the cases that were excluded, and the cases of cohorts that were not chosen.

    To choose a model or a run leaves out no case. Rows that are simply called the test are no other cohort.
    """
    key = (records.case if records.case.texts else records.patient).codes
    left_out = ~kept & ~np.isin(key, key[kept & (key >= 0)])
    of_other_cohorts = np.zeros(len(table), dtype=bool)
    for condition in conditions(options.where):
        column = table.column(condition.column)
        fails = ~condition.keeps(rows_by_value(condition, table, Log()).values())
        fails &= column.distinct().codes >= 0  # a blank is no cohort, model or run
        if find_label(options.cohort or "", [column.name]) == 0 or may_hold_cohorts(column.name):
            values = column.distinct()
            of_other_cohorts |= fails & ~values.among([is_the_test(text) for text in values.texts])
        elif is_named(column.name, "model", "reader", "doctor", "run"):
            left_out &= ~fails
    return left_out & ~of_other_cohorts, left_out & of_other_cohorts


def _count_outcomes(cases: Cases, model: str) -> Ints:
    """Return the model's cases that are right, those that have a diagnosis, and all of them."""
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


def check_exclusions(
    table: Table,
    records: Records,
    candidates: Flags,
    model: str,
    code: Callable[[Flags], Cases],
    options: Options,
    log: Log,
) -> None:
    """Note a doubt if the cases left out have no prediction, or if the model does clearly worse on them.

    `candidates` are the rows that are not for training or tuning, and `code` turns some rows into cases.
    """
    kept, predicted = kept_rows(table, options), predicted_rows(table, options)
    excluded, of_other_cohorts = (rows & candidates for rows in _left_out(table, records, kept, options))
    if unpredicted := int(np.count_nonzero(excluded & ~predicted)):
        text = f"The selection left out {counted(unpredicted, 'case')} with no prediction."
        log.note(Doubt.NO_PREDICTION, text)
    tested = kept & candidates & predicted
    if not tested.any():
        return

    def compare(rows: Flags) -> tuple[Ints, Ints]:
        # Coded beside the test rows, since a few rows alone may not make a study.
        own = _count_outcomes(code(tested), model)
        return own, _count_outcomes(code(tested | rows), model) - own

    if (rows := excluded & predicted).any():
        try:
            _note_if_worse(*compare(rows), log)
        except InputError:
            text = f"The selection left out {counted(int(rows.sum()), 'row')} that cannot be scored."
            log.note(Doubt.EXCLUSIONS, text)
    if (rows := of_other_cohorts & predicted).any():
        with suppress(InputError):  # another cohort may well be of another kind
            own, other = compare(rows)
            if other[1] > 0 and is_far_worse(other[0] / other[1], own[0] / own[1]):
                _note_if_worse(own, other, log)


def _count_by_value(column: Column, rows: Flags, model: str, code: Callable[[Flags], Cases]) -> list[Ints]:
    """Return the model's outcomes in these rows, for each value of the column. Blank is a value too."""
    codes, counts = column.distinct().codes, []
    values = np.unique(codes[rows]).tolist()
    for value in values if len(values) <= _MOST_VALUES else ():
        with suppress(InputError):  # a few rows alone may not make a study
            counts.append(_count_outcomes(code(rows & (codes == value)), model))
    return counts


def _other_runs(column: Column, kept: Flags, options: Options) -> Flags | None:
    """Flag the rows that this column names as other runs of a model that is kept."""
    if is_named(column.name, "run") or find_label(options.run or "", [column.name]) == 0:
        return ~kept
    if is_named(column.name, "model") or find_label(options.rater or "", [column.name]) == 0:
        models = column.distinct()
        families = models.relabel([without_seed(text) for text in models.texts]).codes
        return ~kept & np.isin(families, families[kept])
    return None


def check_runs_left_out(
    table: Table, candidates: Flags, model: str, code: Callable[[Flags], Cases], options: Options, log: Log
) -> None:
    """Note a doubt if `where` leaves out a run that is clearly worse than what it keeps."""
    kept, rows = kept_rows(table, options), candidates & predicted_rows(table, options)
    columns, others = [], []
    for condition in conditions(options.where):
        column = table.column(condition.column)
        if (runs := _other_runs(column, kept, options)) is None:
            others += condition.texts
        else:
            columns.append(column)
            rows &= kept | runs
    rows &= kept_rows(table, options.model_copy(update={"where": tuple(others)}))
    for column in columns if (rows & ~kept).any() else ():
        own, left_out = (_count_by_value(column, rows & side, model, code) for side in (kept, ~kept))
        if any(_is_clearly_worse(each, best, len(left_out)) for each in left_out for best in own):
            log.note(Doubt.UNTESTED_RUNS, "The selection left out a run that does clearly worse.")


def check_pooled_cohorts(
    column: Column, tested: Flags, model: str, code: Callable[[Flags], Cases], log: Log
) -> None:
    """Note a doubt if the test pools cohorts, on one of which the model does clearly worse.

    The others may then be its training cases, under a name that does not say so.
    """
    if len(np.unique(column.distinct().codes[tested])) < 2:
        return
    # Missing diagnoses have a check of their own, so only the cases with one are counted.
    counts = [each[[0, 1, 1]] for each in _count_by_value(column, tested, model, code)]
    total = np.sum(counts, axis=0)
    for each in counts:
        if _is_clearly_worse(each, total - each, len(counts)):
            log.note(
                Doubt.POOLED_COHORTS,
                f"Cases were pooled over {quotes('column', [column.name])}, and the model does clearly worse "
                "under one of its values.",
            )
            return
