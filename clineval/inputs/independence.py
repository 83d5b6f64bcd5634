"""The checks that a verdict needs of the whole table, with the rows that the study leaves out."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from clineval.inputs.cases import Cases, Flags
from clineval.inputs.cohort_names import (
    is_for_training,
    is_the_training_set,
    named_for_testing,
    used_in_development,
)
from clineval.inputs.duplicates import check_counted_once, check_rows_per_patient
from clineval.inputs.exclusions import check_exclusions, check_pooled_cohorts, check_runs_left_out, kept_rows
from clineval.inputs.layout.where import conditions
from clineval.inputs.lock import lock_path
from clineval.inputs.log import Log
from clineval.inputs.names import is_named
from clineval.inputs.overlap import (
    check_training_columns,
    check_unnamed_cohorts,
    match_patients,
    pair_within_parts,
    read_development_sheets,
)
from clineval.inputs.patient_list import PatientList, merge_lists, read_patient_list
from clineval.inputs.recognition.splits import development_rows, may_hold_cohorts, predicted_rows
from clineval.inputs.records import Records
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
    is_in_such_a_folder = is_the_training_set(path.parent.name) and not named_for_testing([path.stem])
    return is_for_training(path.stem) or is_in_such_a_folder


def _is_named_for_training(log: Log) -> bool:
    """Whether every file, or every sheet, that the first table was read from has such a name."""
    sheets = [each.name for each in log.sheets]
    read = [each.name for each in log.sheets if each.was_read]
    files = log.tables[0].paths if log.tables else ()
    if read and set(read) <= set(used_in_development(sheets)):
        return True
    return bool(files) and all(map(_is_a_training_file, files))


def _check_joined_training_files(log: Log) -> None:
    for joined in log.tables[1:]:
        is_of_training = bool(joined.paths) and all(is_for_training(path.stem) for path in joined.paths)
        if is_of_training and joined.role in log.joins:
            count = counted(log.joins[joined.role].matched, "row")
            log.note(
                Doubt.TRAINING_CASES, f"A joined file that is named for training lists {count} of the table."
            )


def _development_rows(table: Table, cohorts: Mapping[str, Flags], study: Study, options: Options) -> Flags:
    """Flag the rows that are named for training or tuning, and those on which the choices were made."""
    used = development_rows(table, options)
    # A recalibration alone is cross-fitted, and leaves a lone cohort a fair test.
    if study.tuning and (study.cohort or study.lock or options.aim or options.select_by):
        for name, rows in cohorts.items():
            if fold(name) == fold(study.tuning.cohort):
                used = used | (rows & kept_rows(table, options))
    return used


def _read_other_lists(study: Study, options: Options, log: Log) -> list[PatientList]:
    """Return the training and tuning patients outside the table: on other sheets, and behind a lock."""
    lists = list(read_development_sheets(options, log))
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


def _cohort_columns(table: Table, study: Study) -> list[str]:
    return [
        name
        for name in table.names
        if name == study.cohort or (may_hold_cohorts(name) and table.column(name).holds_plain_values)
    ]


def _check_hidden_failures(
    study: Study,
    table: Table,
    records: Records,
    used: Flags,
    code: Callable[[Flags], Cases],
    options: Options,
    log: Log,
) -> None:
    """Note a doubt if the model does worse on what `where` left out, or on one of some pooled cohorts."""
    lead = study.lock.model if study.lock else study.cases.raters[0].name
    if options.where:
        check_exclusions(table, records, ~used, lead, code, options, log)
        check_runs_left_out(table, ~used, lead, code, options, log)
    tested = kept_rows(table, options) & predicted_rows(table, options) & ~used
    for name in _cohort_columns(table, study):
        if is_named(name, "cohort") and find_label(name, [study.cohort or "", *options.by]) is None:
            check_pooled_cohorts(table.column(name), tested, lead, code, log)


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
    records, cohorts = Records.read(table, options, log), _cohort_rows(table, study)
    used = _development_rows(table, cohorts, study, options)
    analysed = kept_rows(table, options) & predicted_rows(table, options)
    tested = analysed & ~used
    is_training_file = not study.cohort and _is_named_for_training(log)
    not_tests = [name for name, rows in cohorts.items() if is_training_file or not (rows & tested).any()]
    # Within one run or fold, a case on both sides is a shared patient, and is found below.
    identifiers = records.identifier.codes
    is_on_both_sides = np.isin(identifiers[tested], identifiers[used & (identifiers >= 0)]).any()
    study = replace(study, not_tests=frozenset(not_tests), runs_have_own_tests=bool(is_on_both_sides))

    others = _read_other_lists(study, options, log)
    if study.tuning and not study.lock:
        own = records.list_patients(used if used.any() else analysed)
        study = replace(study, patients_used=merge_lists([own, *others]))
    if tested.any() and (others or used.any()):
        pairs = [(records.list_patients(tested), other) for other in others]
        if used.any():
            parts = pair_within_parts(records, tested, used)
            pairs += ((records.list_patients(test), records.list_patients(rest)) for test, rest in parts)
        study = replace(study, matching=match_patients(pairs, records, log))
    if has_marks:
        selected_by = [each.column for each in conditions(options.where)]
        for name in _cohort_columns(table, study):
            is_selected_by = find_label(name, selected_by) is not None
            values = table.column(name).distinct()
            check_unnamed_cohorts(values, records, tested, used, log, is_selected_by=is_selected_by)
        check_training_columns(records, tested, log)
        if options.truth in (options.predicted or "", *table.conventional("predicted")):
            log.note(Doubt.CORRECTED_PREDICTIONS, "The reference standard is a column of predictions.")
        _check_joined_training_files(log)
        check_counted_once(table, records, tested, options, log)
        if not (records.case.texts or records.signature.texts):
            check_rows_per_patient(study.cases, log)
        if study.cases.has_reference:
            _check_hidden_failures(study, table, records, used, code, options, log)
    return replace(study, notes=log.notes)
