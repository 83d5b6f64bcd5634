"""The checks that a verdict needs of the whole table, with the rows that the study leaves out."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from clineval.inputs import cohort_names, exclusions, overlap
from clineval.inputs.cases import Cases, Flags
from clineval.inputs.duplicates import check_counted_once, check_rows_per_patient
from clineval.inputs.lock import lock_path
from clineval.inputs.log import Log
from clineval.inputs.names import is_named
from clineval.inputs.patient_list import PatientList, merge_lists, read_patient_list
from clineval.inputs.recognition.splits import may_hold_cohorts
from clineval.inputs.records import Records, plain_columns
from clineval.inputs.study import Study
from clineval.inputs.tables.table import Table
from clineval.labels import counted, find_label, fold
from clineval.options import Options
from clineval.results.doubts import Doubt
from clineval.templates import load_template


def _cohort_rows(table: Table, study: Study) -> dict[str, Flags]:
    if study.cohort is None or not table.has(study.cohort):
        return {"": np.ones(len(table), dtype=bool)}
    found = table.column(study.cohort).distinct()
    return {name: found.codes == place for place, name in enumerate(found.texts)}


def _is_a_training_file(path: Path) -> bool:
    is_in_such_a_folder = cohort_names.is_the_training_set(path.parent.name)
    is_a_test = cohort_names.named_for_testing([path.stem])
    return cohort_names.is_for_training(path.stem) or (is_in_such_a_folder and not is_a_test)


def _is_named_for_training(log: Log) -> bool:
    """Whether every file, or every sheet, that the first table was read from has such a name."""
    read = {each.name for each in log.sheets if each.was_read}
    files = log.tables[0].paths if log.tables else ()
    if read and read <= set(cohort_names.used_in_development([each.name for each in log.sheets])):
        return True
    return bool(files) and all(map(_is_a_training_file, files))


def _check_joined_training_files(log: Log) -> None:
    """A joined file is judged by its own name alone, since labels often lie in a folder called train."""
    for joined in log.tables[1:]:
        if joined.paths and all(cohort_names.is_for_training(path.stem) for path in joined.paths):
            count = counted(log.joins[joined.role].matched, "row")
            text = f"A joined file that is named for training lists {count} of the table."
            log.note(Doubt.TRAINING_CASES, text)


def _tuning_rows(table: Table, cohorts: Mapping[str, Flags], study: Study, options: Options) -> Flags:
    """Flag the rows of the cohort on which the choices were made."""
    tuned = np.zeros(len(table), dtype=bool)
    # A recalibration alone is cross-fitted, and leaves a lone cohort a fair test.
    if study.tuning and (study.cohort or study.lock or options.aim or options.select_by):
        tuned = {fold(name): rows for name, rows in cohorts.items()}.get(fold(study.tuning.cohort), tuned)
    return tuned


def _read_other_lists(study: Study, options: Options, log: Log) -> list[PatientList]:
    """Return the training and tuning patients outside the table: on other sheets, and behind a lock."""
    lists = list(overlap.read_development_sheets(options, log))
    if not (study.lock and options.locked):
        return lists
    if behind_lock := read_patient_list(lock_path(options.locked), study.lock.made_on):
        return [*lists, behind_lock]
    log.note(
        Doubt.UNMATCHED_PATIENTS,
        "The lock's list of tuning patients was not found, so the test patients cannot be matched.",
        "It is private/tuning_patients.json, in the folder in which the lock was written.",
    )
    return lists


def _check_for_marks(
    study: Study, rows: exclusions.Selection, records: Records, code: Callable[[Flags], Cases], log: Log
) -> None:
    """Note each further doubt that would keep the pass marks from giving a go."""
    table, options = rows.table, rows.options
    cohort_columns = plain_columns(table, lambda name: name == study.cohort or may_hold_cohorts(name))
    for column in cohort_columns:
        is_selected_by = find_label(column.name, [each.column for each in rows.meets]) is not None
        overlap.check_unnamed_cohorts(column.distinct(), records, rows.tested, rows.used, is_selected_by, log)
    overlap.check_training_columns(records, rows.tested, log)
    if options.truth in (options.predicted or "", *table.conventional("predicted")):
        log.note(Doubt.CORRECTED_PREDICTIONS, "The reference standard is a column of predictions.")
    _check_joined_training_files(log)
    check_counted_once(table, records, rows.tested, options, log)
    if not (records.case.texts or records.signature.texts):
        check_rows_per_patient(study.cases, log)
    if not study.cases.has_reference:
        return
    lead = study.lock.model if study.lock else study.cases.raters[0].name
    count = partial(exclusions.count_outcomes, code, lead)
    if options.where:
        exclusions.check_exclusions(rows, records, count, log)
        exclusions.check_runs_left_out(rows, count, log)
    shown_apart = [study.cohort or "", *options.by]
    for column in cohort_columns:
        if is_named(column.name, "cohort") and find_label(column.name, shown_apart) is None:
            exclusions.check_pooled_cohorts(column, rows.tested, count, log)


def check_independence(
    study: Study, table: Table, code: Callable[[Flags], Cases], options: Options, log: Log
) -> Study:
    """Match the test patients against those of training and tuning, and judge what `where` left out.

    `table` has all the rows, and `code` turns some of them into cases. A study with neither pass marks nor
    choices is returned as it is.
    """
    has_marks = bool(options.pass_marks or load_template(options.template).pass_marks)
    if not (has_marks or study.lock or study.tuning):
        return study
    records, cohorts = Records(table, options, log), _cohort_rows(table, study)
    rows = exclusions.Selection(table, _tuning_rows(table, cohorts, study, options), options)
    tested, used = rows.tested, rows.used
    is_training_file = not study.cohort and _is_named_for_training(log)
    not_tests = [name for name, own in cohorts.items() if is_training_file or not (own & tested).any()]
    # Within one run or fold, a case on both sides is a shared patient, and is found below.
    identifiers = records.identifier.codes
    is_on_both_sides = np.isin(identifiers[tested], identifiers[used & (identifiers >= 0)]).any()
    study = replace(study, not_tests=frozenset(not_tests), runs_have_own_tests=bool(is_on_both_sides))

    others = _read_other_lists(study, options, log)
    if study.tuning and not study.lock:
        own = records.list_patients(used if used.any() else tested)
        study = replace(study, patients_used=merge_lists([own, *others]))
    if tested.any() and (others or used.any()):
        pairs = [(records.list_patients(tested), other) for other in others]
        if used.any():
            parts = overlap.pair_within_parts(records, tested, used)
            pairs += ((records.list_patients(test), records.list_patients(rest)) for test, rest in parts)
        study = replace(study, matching=overlap.match_patients(pairs, records, log))
    if has_marks:
        _check_for_marks(study, rows, records, code, log)
    return replace(study, notes=log.notes)
