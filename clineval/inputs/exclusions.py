"""Whether the rows that `where` leaves out hide failures of the model."""

from collections.abc import Callable

import numpy as np

from clineval.errors import InputError
from clineval.inputs.cases import Cases, Flags
from clineval.inputs.layout.where import conditions, rows_by_value
from clineval.inputs.log import Log
from clineval.inputs.names import suggests
from clineval.inputs.recognition.splits import predicted_rows
from clineval.inputs.records import Records
from clineval.inputs.tables.table import Table
from clineval.labels import counted, find_label
from clineval.options import Options
from clineval.results.doubts import Doubt

_SIGNIFICANCE = 0.01


def kept_rows(table: Table, options: Options) -> Flags:
    """Flag the rows that meet every condition of `where`."""
    kept = np.ones(len(table), dtype=bool)
    for condition in conditions(options.where):
        kept &= condition.keeps(rows_by_value(condition, table, Log()).values())
    return kept


def _excluded_rows(table: Table, records: Records, kept: Flags, options: Options) -> tuple[Flags, Flags]:
    """Flag the cases that were left out, and those among them that met no condition only for a blank.

    To choose a cohort, a model or a run excludes no case from it.
    """
    key = (records.case if records.case.texts else records.patient).codes
    excluded = ~kept & ~np.isin(key, key[kept & (key >= 0)])
    for_a_blank = excluded.copy()
    for condition in conditions(options.where):
        column = table.column(condition.column)
        fails = ~condition.keeps(rows_by_value(condition, table, Log()).values())
        fails_by_value = fails & (column.distinct().codes >= 0)
        for_a_blank &= ~fails_by_value
        is_the_cohort = find_label(options.cohort or "", [column.name]) == 0
        if is_the_cohort or suggests(column.name, "cohort", "rater", "who read", "run"):
            excluded &= ~fails_by_value
    return excluded, for_a_blank


def _count_right(cases: Cases, model: str) -> tuple[int, int]:
    """Return the cases that the model got right, and all its cases. One with no diagnosis is not right."""
    rater = cases.rater(model) if model in (each.name for each in cases.raters) else cases.raters[0]
    return int(np.count_nonzero((rater.calls == cases.truth) & (cases.truth >= 0))), int(rater.given.sum())


def check_exclusions(
    table: Table,
    records: Records,
    candidates: Flags,
    model: str,
    code: Callable[[Flags], Cases],
    options: Options,
    log: Log,
) -> None:
    """Note a doubt if the model does clearly worse on the cases left out than on those kept.

    `candidates` are the rows that are not for training or tuning, and `code` turns some rows into cases.
    """
    kept, predicted = kept_rows(table, options), predicted_rows(table, options)
    excluded, for_a_blank = (rows & candidates for rows in _excluded_rows(table, records, kept, options))
    if unpredicted := int(np.count_nonzero(for_a_blank & ~predicted)):
        text = f"The selection left out {counted(unpredicted, 'case')} with no prediction."
        log.note(Doubt.NO_PREDICTION, text)
    tested, excluded = kept & candidates & predicted, excluded & predicted
    if not (excluded.any() and tested.any()):
        return
    try:
        right_kept, n_kept = _count_right(code(tested), model)
        right_all, n_all = _count_right(code(tested | excluded), model)
    except InputError:
        text = f"The selection left out {counted(int(excluded.sum()), 'row')} that cannot be scored."
        log.note(Doubt.EXCLUSIONS, text)
        return
    from scipy.stats import hypergeom  # slow to import

    right, left_out = right_all - right_kept, n_all - n_kept
    # Fisher's exact test, one-sided.
    if left_out > 0 and hypergeom.cdf(right, n_all, right_all, left_out) < _SIGNIFICANCE:
        log.note(
            Doubt.EXCLUSIONS,
            f"The model is known to be right in {right:,} of the {counted(left_out, 'case')} that the "
            f"selection left out, against {right_kept:,} of the {n_kept:,} kept.",
        )
