"""The checks that a verdict needs of the whole table, with the rows that the study leaves out."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from clineval.inputs.cases import Cases, Flags
from clineval.inputs.cohort_names import is_for_training, used_in_development
from clineval.inputs.exclusions import check_exclusions, kept_rows
from clineval.inputs.lock import lock_path
from clineval.inputs.log import Log
from clineval.inputs.overlap import (
    check_counted_once,
    match_patients,
    pair_within_parts,
    read_development_sheets,
)
from clineval.inputs.patient_list import merge_lists, read_patient_list
from clineval.inputs.recognition.splits import development_rows, predicted_rows
from clineval.inputs.records import Records
from clineval.inputs.study import Study
from clineval.inputs.tables.table import Table
from clineval.labels import fold
from clineval.options import Options
from clineval.results.doubts import Doubt
from clineval.templates import load_template


def _cohort_rows(table: Table, study: Study) -> dict[str, Flags]:
    if study.cohort is None or not table.has(study.cohort):
        return {"": np.ones(len(table), dtype=bool)}
    found = table.column(study.cohort).distinct()
    return {name: found.codes == place for place, name in enumerate(found.texts)}


def _is_named_for_training(log: Log) -> bool:
    """Whether every file, or every sheet, that the first table was read from has such a name."""
    sheets = [each.name for each in log.sheets]
    read = [each.name for each in log.sheets if each.was_read]
    files = [path.stem for path in log.tables[0].paths] if log.tables else []
    if read and set(read) <= set(used_in_development(sheets)):
        return True
    return bool(files) and all(map(is_for_training, files))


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
    used = development_rows(table, options)
    if study.tuning and (study.cohort or study.lock or options.aim or options.select_by):
        tuning = next(
            (rows for name, rows in cohorts.items() if fold(name) == fold(study.tuning.cohort)), False
        )
        used = used | (tuning & kept_rows(table, options))
    analysed = kept_rows(table, options) & predicted_rows(table, options)
    tested = analysed & ~used
    is_training_file = not study.cohort and _is_named_for_training(log)
    not_tests = [name for name, rows in cohorts.items() if is_training_file or not (rows & tested).any()]

    others = list(read_development_sheets(options, log))
    patients_used = None
    if study.tuning and not study.lock:
        patients_used = merge_lists([records.list_patients(used if used.any() else analysed), *others])
    if study.lock and options.locked:
        if behind_lock := read_patient_list(lock_path(options.locked), study.lock.made_on):
            others.append(behind_lock)
        else:
            log.note(
                Doubt.UNMATCHED_PATIENTS,
                "The lock's list of tuning patients was not found, so the test patients cannot be matched.",
                "It is private/tuning_patients.json, in the folder in which the lock was written.",
            )
    pairs = [(tested, other) for other in others]
    if used.any():
        pairs += (
            (own, records.list_patients(rows)) for own, rows in pair_within_parts(records, tested, used)
        )
    matching = None
    if pairs and tested.any():
        matching = match_patients(
            [(records.list_patients(rows), other) for rows, other in pairs], records, log
        )
    if has_marks:
        check_counted_once(table, records, tested, options, log)
        if options.where and study.cases.has_reference:
            lead = study.lock.model if study.lock else study.cases.raters[0].name
            check_exclusions(table, records, ~used, lead, code, options, log)
    return replace(
        study, notes=log.notes, not_tests=frozenset(not_tests), patients_used=patients_used, matching=matching
    )
