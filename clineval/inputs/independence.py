"""Check, for a verdict, that the test is a fair one, on the whole table with the rows that the study lacks.

The test patients must be new, which `overlap` checks. No failures of the model may be hidden in rows that
`where` leaves out, or in a pool of cohorts.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from clineval.core.cases import Cases, Flags
from clineval.core.data_files import load_template
from clineval.core.errors import InputError
from clineval.core.labels import find_label, fold_text, format_count
from clineval.core.options import Options
from clineval.inputs import overlap
from clineval.inputs.layout.where import match_rows, parse_conditions
from clineval.inputs.lock import resolve_lock_path
from clineval.inputs.log import Log
from clineval.inputs.names import (
    is_for_training,
    is_named,
    is_plain_test_name,
    is_plain_training_name,
    list_development_cohorts,
    list_test_cohorts,
    strip_seed,
)
from clineval.inputs.recognition.pooling import can_hold_cohorts, flag_development_rows, flag_predicted_rows
from clineval.inputs.records import (
    PatientList,
    Records,
    merge_patient_lists,
    read_patient_list,
    select_plain_columns,
)
from clineval.inputs.study import Study
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Table
from clineval.results.doubts import Doubt
from clineval.results.wording import (
    quote_column,
)

_SIGNIFICANCE = 0.01
_MAX_VALUES = 30  # of a column of runs or cohorts

CodeRows = Callable[[Flags], Cases]  # turns some rows of the whole table into cases


class _RowSelection:
    """Masks over the whole table: which rows are tested, and why the others are not."""

    def __init__(self, table: Table, tuning_cohort: Flags, options: Options) -> None:
        self.table = table
        self.options = options
        self.rows_by_condition = {
            condition: condition.flag_kept_rows(match_rows(condition, table, Log()).values())
            for condition in parse_conditions(options.where)
        }
        self.kept = np.ones(len(table), dtype=bool)
        for meets_condition in self.rows_by_condition.values():
            self.kept &= meets_condition
        self.predicted = flag_predicted_rows(table, options)
        # The rows that are named for training or tuning, and those on which the choices were made.
        self.used = flag_development_rows(table, options) | (tuning_cohort & self.kept)
        self.tested = self.kept & self.predicted & ~self.used


def check_independence(study: Study, table: Table, code_rows: CodeRows, options: Options, log: Log) -> Study:
    """Match the test patients against those of training and tuning, and judge what `where` left out.

    `table` has all the rows. Return the study with what was found, and with the doubts among its notes. A
    study with neither pass marks nor choices is returned as it is.
    """
    has_marks = bool(options.pass_marks or load_template(options.template).pass_marks)
    if not (has_marks or study.lock or study.tuning):
        return study
    records = Records(table, options, log)
    cohorts = _mask_cohort_rows(table, study)
    selection = _RowSelection(table, _mask_tuning_rows(table, cohorts, study, options), options)

    is_training_table = not study.cohort and _is_first_table_for_training(log)
    not_tests = [
        name for name, rows in cohorts.items() if is_training_table or not selection.tested[rows].any()
    ]
    # Within one run or fold, a case on both sides is a shared patient, and is found by the matching.
    identifiers = records.identifier.codes
    is_also_used = np.isin(identifiers[selection.tested], identifiers[selection.used & (identifiers >= 0)])
    study = replace(study, not_tests=frozenset(not_tests), runs_have_own_tests=bool(is_also_used.any()))
    study = _add_matching(study, selection, records, log)
    if has_marks:
        _check_for_pass_marks(study, selection, records, code_rows, log)
    return replace(study, notes=log.notes)


def _mask_cohort_rows(table: Table, study: Study) -> dict[str, Flags]:
    if study.cohort is None or not table.has(study.cohort):
        return {"": np.ones(len(table), dtype=bool)}
    cohorts = table.column(study.cohort).to_levels()
    return {name: cohorts.codes == code for code, name in enumerate(cohorts.texts)}


def _mask_tuning_rows(table: Table, cohorts: Mapping[str, Flags], study: Study, options: Options) -> Flags:
    """Return a mask of the rows of the cohort on which the choices were made."""
    no_rows = np.zeros(len(table), dtype=bool)
    # A recalibration alone is cross-fitted, and leaves a lone cohort a fair test.
    if not study.tuning or not (study.cohort or study.lock or options.aim or options.select_by):
        return no_rows
    by_folded_name = {fold_text(name): rows for name, rows in cohorts.items()}
    return by_folded_name.get(fold_text(study.tuning.cohort), no_rows)


def _is_training_file(path: Path) -> bool:
    if is_for_training(path.stem):
        return True
    return is_plain_training_name(path.parent.name) and not list_test_cohorts([path.stem])


def _is_first_table_for_training(log: Log) -> bool:
    """Return whether every file, or every sheet, that the first table was read from is named for training."""
    sheets_read = {sheet.name for sheet in log.sheets if sheet.was_read}
    development_sheets = list_development_cohorts([sheet.name for sheet in log.sheets])
    if sheets_read and sheets_read.issubset(development_sheets):
        return True
    files = log.tables[0].paths if log.tables else ()
    return bool(files) and all(map(_is_training_file, files))


def _add_matching(study: Study, selection: _RowSelection, records: Records, log: Log) -> Study:
    """Return the study with its test patients matched, and with the patients to keep beside a new lock."""
    tested, used = selection.tested, selection.used
    outside_lists = _read_outside_lists(study, selection.options, log)
    if study.tuning and not study.lock:
        in_table = records.list_patients(used if used.any() else tested)
        study = replace(study, patients_used=merge_patient_lists([in_table, *outside_lists]))
    if not tested.any() or not (outside_lists or used.any()):
        return study
    pairs = [(records.list_patients(tested), outside) for outside in outside_lists]
    if used.any():
        for test_rows, used_rows in overlap.pair_within_folds(records, tested, used):
            pairs.append((records.list_patients(test_rows), records.list_patients(used_rows)))
    return replace(study, matching=overlap.match_patients(pairs, records, log))


def _read_outside_lists(study: Study, options: Options, log: Log) -> list[PatientList]:
    """Return the training and tuning patients outside the table: on other sheets, and behind a lock."""
    lists = list(overlap.read_development_sheets(options, log))
    if not (study.lock and options.locked):
        return lists
    behind_lock = read_patient_list(resolve_lock_path(options.locked), study.lock.made_on)
    if behind_lock:
        return [*lists, behind_lock]
    log.note(
        Doubt.UNMATCHED_PATIENTS,
        "The lock's list of tuning patients was not found, so the test patients cannot be matched.",
        "It is private/tuning_patients.json, in the folder in which the lock was written.",
    )
    return lists


def _check_for_pass_marks(
    study: Study, selection: _RowSelection, records: Records, code_rows: CodeRows, log: Log
) -> None:
    """Note each further doubt that would keep the pass marks from giving a go."""
    table, options = selection.table, selection.options
    cohort_columns = select_plain_columns(table, lambda name: name == study.cohort or can_hold_cohorts(name))
    where_columns = [condition.column for condition in selection.rows_by_condition]
    for column in cohort_columns:
        is_selected_by = find_label(column.name, where_columns) is not None
        overlap.check_unnamed_cohorts(
            column.to_levels(), records, selection.tested, selection.used, is_selected_by, log
        )
    overlap.check_training_columns(records, selection.tested, log)
    if options.truth in (options.predicted or "", *table.find_conventional_names("predicted")):
        log.note(Doubt.CORRECTED_PREDICTIONS, "The reference standard is a column of predictions.")
    _check_joined_training_files(log)
    overlap.check_counted_once(table, records, selection.tested, options, log)
    if not (records.case.texts or records.signature.texts):
        overlap.check_rows_per_patient(study.cases, log)
    if not study.cases.has_reference:
        return

    lead = study.lock.model if study.lock else study.cases.raters[0].name
    count = partial(_count_outcomes, code_rows, lead)
    if options.where:
        _check_exclusions(selection, records, count, log)
        _check_runs_left_out(selection, count, log)
    shown_apart = [study.cohort or "", *options.by]
    for column in cohort_columns:
        if is_named(column.name, "cohort") and find_label(column.name, shown_apart) is None:
            _check_pooled_cohorts(column, selection.tested, count, log)


def _check_joined_training_files(log: Log) -> None:
    """Note a doubt if a joined file is named for training.

    Its folder's name does not count, since labels often lie in a folder called train.
    """
    for joined in log.tables[1:]:
        if joined.paths and all(is_for_training(path.stem) for path in joined.paths):
            count = format_count(log.joins[joined.role].matched, "row")
            text = f"A joined file that is named for training lists {count} of the table."
            log.note(Doubt.TRAINING_CASES, text)


# Hidden failures


@dataclass(frozen=True)
class _OutcomeCounts:
    """The leading model's cases in some rows."""

    right: int
    with_truth: int
    total: int

    def __sub__(self, other: "_OutcomeCounts") -> "_OutcomeCounts":
        return _OutcomeCounts(
            self.right - other.right, self.with_truth - other.with_truth, self.total - other.total
        )

    @property
    def accuracy(self) -> float:
        """The share that is right among the cases with a diagnosis; NaN if there are none."""
        return self.right / self.with_truth if self.with_truth else np.nan


_CountRows = Callable[[Flags], _OutcomeCounts]


def _count_outcomes(code_rows: CodeRows, model: str, rows: Flags) -> _OutcomeCounts:
    """Count the outcomes of the model in these rows, or those of their first rater if it is not there."""
    cases = code_rows(rows)
    rater = next((rater for rater in cases.raters if rater.name == model), cases.raters[0])
    has_truth = rater.given & (cases.truth >= 0)
    is_right = has_truth & (rater.calls == cases.truth)
    return _OutcomeCounts(int(is_right.sum()), int(has_truth.sum()), int(rater.given.sum()))


def _count_by_value(column: Column, rows: Flags, count: _CountRows) -> list[_OutcomeCounts] | None:
    """Return the model's outcomes in these rows, for each value of the column. Blank is a value too.

    Return None if there are too many values, or if the rows of one of them do not make a study.
    """
    codes = column.to_levels().codes
    present_codes = np.unique(codes[rows])
    if len(present_codes) > _MAX_VALUES:
        return None
    try:
        return [count(rows & (codes == code)) for code in present_codes]
    except InputError:
        return None


def is_far_worse(accuracy: float, reference: float) -> bool:
    """Return whether an accuracy is so low that it suggests a collection of errors, and not a cohort."""
    return bool(accuracy < reference / 2)


def _is_clearly_worse(counts: _OutcomeCounts, reference: _OutcomeCounts, n_tests: int = 1) -> bool:
    """Apply Fisher's exact test, one-sided, with a Bonferroni correction for `n_tests`.

    A case with no diagnosis is not known to be right. This takes the hypergeometric tail, because
    `fisher_exact` refuses a negative cell, which a difference of counts can have where rows are combined.
    """
    from scipy.stats import hypergeom  # slow to import

    if counts.total <= 0:
        return False
    p_value = hypergeom.cdf(
        counts.right, counts.total + reference.total, counts.right + reference.right, counts.total
    )
    return bool(p_value < _SIGNIFICANCE / n_tests)


def _is_column_of(option_value: str | None, column: Column) -> bool:
    return find_label(option_value or "", [column.name]) is not None


def _mask_left_out(selection: _RowSelection, records: Records) -> tuple[Flags, Flags]:
    """Return masks of the cases that were excluded, and of the cases of cohorts that were not chosen.

    To choose a model or a run leaves out no case. Rows that are simply called the test are no other cohort.
    """
    identifiers = records.case.codes if records.case.texts else records.patient.codes
    is_kept_elsewhere = np.isin(identifiers, identifiers[selection.kept & (identifiers >= 0)])
    left_out = ~selection.kept & ~selection.used & ~is_kept_elsewhere
    in_other_cohort = np.zeros(len(identifiers), dtype=bool)
    for condition, meets_condition in selection.rows_by_condition.items():
        column = selection.table.column(condition.column)
        values = column.to_levels()
        fails = ~meets_condition & (values.codes >= 0)  # a blank is no cohort, model or run
        if _is_column_of(selection.options.cohort, column) or can_hold_cohorts(column.name):
            in_other_cohort |= fails & ~values.mask_cells([is_plain_test_name(text) for text in values.texts])
        elif is_named(column.name, "model", "reader", "doctor", "run"):
            left_out &= ~fails
    return left_out & ~in_other_cohort, left_out & in_other_cohort


def _check_exclusions(selection: _RowSelection, records: Records, count: _CountRows, log: Log) -> None:
    """Note a doubt if the cases left out have no prediction, or if the model does clearly worse on them."""
    excluded, in_other_cohort = _mask_left_out(selection, records)
    n_unpredicted = int(np.count_nonzero(excluded & ~selection.predicted))
    if n_unpredicted:
        text = f"The selection left out {format_count(n_unpredicted, '$case')} with no prediction."
        log.note(Doubt.NO_PREDICTION, text)
    excluded &= selection.predicted
    in_other_cohort &= selection.predicted
    if not selection.tested.any():
        return
    # The others are counted together with the test rows, since a few rows alone may not make a study.
    count_tested = cache(lambda: count(selection.tested))
    if excluded.any():
        try:
            _note_if_worse(count_tested(), count(selection.tested | excluded) - count_tested(), log)
        except InputError:
            text = f"The selection left out {format_count(int(excluded.sum()), 'row')} that cannot be scored."
            log.note(Doubt.EXCLUSIONS, text)
    if in_other_cohort.any():
        with suppress(InputError):  # another cohort may well be of another kind
            kept = count_tested()
            others = count(selection.tested | in_other_cohort) - kept
            if others.with_truth > 0 and is_far_worse(others.accuracy, kept.accuracy):
                _note_if_worse(kept, others, log)


def _note_if_worse(kept: _OutcomeCounts, excluded: _OutcomeCounts, log: Log) -> None:
    if _is_clearly_worse(excluded, kept):
        log.note(
            Doubt.EXCLUSIONS,
            f"The model is known to be right in {excluded.right:,} of the "
            f"{format_count(excluded.total, '$case')} that the selection left out, against "
            f"{kept.right:,} of the {kept.total:,} kept.",
        )


def _mask_other_runs(column: Column, kept: Flags, options: Options) -> Flags | None:
    """Return a mask of the rows that this column names as other runs of a model that is kept.

    Return None if it is no column of runs or models.
    """
    if is_named(column.name, "run") or _is_column_of(options.run, column):
        return ~kept
    if is_named(column.name, "model") or _is_column_of(options.rater, column):
        names = column.to_levels()
        models = names.relabel([strip_seed(text) for text in names.texts]).codes
        return ~kept & np.isin(models, models[kept])
    return None


def _check_runs_left_out(selection: _RowSelection, count: _CountRows, log: Log) -> None:
    """Note a doubt if `where` leaves out a run that is clearly worse than what it keeps, or may be so."""
    run_columns = []
    of_any_run = selection.predicted & ~selection.used
    for condition, meets_condition in selection.rows_by_condition.items():
        column = selection.table.column(condition.column)
        other_runs = _mask_other_runs(column, selection.kept, selection.options)
        if other_runs is None:
            of_any_run &= meets_condition
        else:
            run_columns.append(column)
            of_any_run &= selection.kept | other_runs
    if not (of_any_run & ~selection.kept).any():
        return
    for column in run_columns:
        kept = _count_by_value(column, of_any_run & selection.kept, count)
        left_out = _count_by_value(column, of_any_run & ~selection.kept, count)
        if kept is None or left_out is None:
            log.note(Doubt.UNTESTED_RUNS, "The selection left out runs that could not be scored one by one.")
        elif any(_is_clearly_worse(run, kept_run, len(left_out)) for run in left_out for kept_run in kept):
            log.note(Doubt.UNTESTED_RUNS, "The selection left out a run that does clearly worse.")


def _check_pooled_cohorts(column: Column, tested: Flags, count: _CountRows, log: Log) -> None:
    """Note a doubt if the test pools cohorts, on one of which the model does clearly worse, or may do so.

    The others may then be its training cases, under a name that does not say so.
    """
    if len(np.unique(column.to_levels().codes[tested])) < 2:
        return
    opening = f"$Cases were pooled over {quote_column(column.name)}"
    cohorts = _count_by_value(column, tested, count)
    if cohorts is None:
        log.note(Doubt.POOLED_COHORTS, f"{opening}, whose values could not be scored one by one.")
        return
    # Missing diagnoses have a check of their own, so only the cases with one are counted.
    cohorts = [replace(cohort, total=cohort.with_truth) for cohort in cohorts]
    n_cases = sum(cohort.total for cohort in cohorts)
    pooled = _OutcomeCounts(sum(cohort.right for cohort in cohorts), n_cases, n_cases)
    if any(_is_clearly_worse(cohort, pooled - cohort, len(cohorts)) for cohort in cohorts):
        log.note(
            Doubt.POOLED_COHORTS, f"{opening}, and the model does clearly worse under one of its values."
        )
