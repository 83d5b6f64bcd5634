"""Whether the rows that `where` leaves out hide failures of the model."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from clineval.errors import InputError
from clineval.inputs.cases import Cases, Flags, Ints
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


def is_far_worse(accuracy: float, reference: float) -> bool:
    """Whether some cases are less like another cohort than like a collection of the errors."""
    return bool(accuracy < reference / 2)


def _left_out(table: Table, records: Records, kept: Flags, options: Options) -> tuple[Flags, Flags]:
    """Flag the cases that were excluded, and the cases of cohorts that were not chosen.

    To choose a model or a run leaves out no case.
    """
    key = (records.case if records.case.texts else records.patient).codes
    left_out = ~kept & ~np.isin(key, key[kept & (key >= 0)])
    of_other_cohorts = np.zeros(len(table), dtype=bool)
    for condition in conditions(options.where):
        column = table.column(condition.column)
        fails = ~condition.keeps(rows_by_value(condition, table, Log()).values())
        fails &= column.distinct().codes >= 0  # a blank is no cohort, model or run
        if find_label(options.cohort or "", [column.name]) == 0 or suggests(column.name, "cohort"):
            of_other_cohorts |= fails
        elif suggests(column.name, "rater", "who read", "run"):
            left_out &= ~fails
    return left_out & ~of_other_cohorts, left_out & of_other_cohorts


def _count_outcomes(cases: Cases, model: str) -> Ints:
    """Return the model's cases that are right, those that have a diagnosis, and all of them."""
    rater = cases.rater(model) if model in (each.name for each in cases.raters) else cases.raters[0]
    scored = rater.given & (cases.truth >= 0)
    return np.count_nonzero([scored & (rater.calls == cases.truth), scored, rater.given], axis=1)


def _note_if_worse(kept: Ints, excluded: Ints, log: Log) -> None:
    """Apply Fisher's exact test, one-sided. A case with no diagnosis is not known to be right."""
    from scipy.stats import hypergeom  # slow to import

    (right_kept, _, n_kept), (right, _, n) = kept.tolist(), excluded.tolist()
    if n > 0 and hypergeom.cdf(right, n + n_kept, right + right_kept, n) < _SIGNIFICANCE:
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
