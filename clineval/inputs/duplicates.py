"""Whether a test case or patient counts more than once, which narrows the intervals and can lift a result."""

import numpy as np

from clineval.inputs.cases import Cases, Flags, Ints, separate_blanks
from clineval.inputs.log import Log
from clineval.inputs.names import is_named, words_of
from clineval.inputs.recognition.dividers import dividers
from clineval.inputs.records import FEWEST_COPIES, LEAST_AGREEMENT_OF_COPIES, Records, plain_columns
from clineval.inputs.tables.table import Table
from clineval.labels import counted
from clineval.options import Options
from clineval.results.doubts import Doubt
from clineval.results.quotes import quotes

_LEAST_LIFT, _LEAST_Z = 0.02, 3.1  # in accuracy; one-sided p = 0.001


def _check_patient_columns(table: Table, records: Records, tested: Flags, options: Options, log: Log) -> None:
    """Note a doubt if a column of patients is passed over, and has fewer patients than the study."""
    n_people = len(np.unique(separate_blanks(records.identifier.codes)[tested]))
    for column in plain_columns(table, lambda name: is_named(name, "patient")):
        if "name" in words_of(column.name) or column.name in (options.patient or ""):
            continue
        n_values = len(np.unique(separate_blanks(column.distinct().codes)[tested]))
        if 2 < n_values < n_people:
            log.note(
                Doubt.REPEATED_CASES,
                f"Column {quotes('column', [column.name])} has {counted(n_values, 'patient')}, but the "
                f"intervals rest on {n_people:,}.",
            )


def check_counted_once(table: Table, records: Records, tested: Flags, options: Options, log: Log) -> None:
    """Note a doubt if one case or patient seems to count as several."""
    if dividers(options) and not records.identifier.texts:
        return  # its rows are matched by their order
    _check_patient_columns(table, records, tested, options, log)
    is_by_patient = options.unit == "patient" or (dividers(options) and not records.case.texts)
    case = separate_blanks((records.patient if is_by_patient else records.case).codes)
    rows = tested & (records.signature.codes >= 0)

    def count_by_signature(codes: Ints) -> Ints:
        pairs = np.unique(np.column_stack([records.signature.codes[rows], codes[rows]]), axis=0)
        return np.bincount(pairs[:, 0])

    is_repeated = count_by_signature(case) > 1
    copies = int(np.count_nonzero(is_repeated & (count_by_signature(records.diagnosis.codes) == 1)))
    if copies >= max(FEWEST_COPIES, LEAST_AGREEMENT_OF_COPIES * is_repeated.sum()):
        log.note(
            Doubt.REPEATED_CASES,
            f"At least {counted(copies, 'case')} stand more than once, with the very same scores and "
            "diagnosis.",
        )


def check_rows_per_patient(cases: Cases, log: Log) -> None:
    """Note a doubt if the patients whom the model gets right have clearly more rows.

    With neither scores nor identifiers of the cases, that is the only sign of rows that were pasted again.
    """
    model = cases.raters[0]
    scored = model.given & (cases.truth >= 0)
    patient = np.unique(cases.patient[scored], return_inverse=True)[1]
    rows, right = np.bincount(patient), np.bincount(patient, (model.calls == cases.truth)[scored])
    if not len(rows) or right.sum() / rows.sum() - np.mean(right / rows) < _LEAST_LIFT:
        return
    if np.corrcoef(rows, right / rows)[0, 1] * np.sqrt(len(rows)) > _LEAST_Z:
        log.note(
            Doubt.REPEATED_CASES,
            "Patients whom the model gets right have more rows: its accuracy is "
            f"{right.sum() / rows.sum():.3f} by row, and {np.mean(right / rows):.3f} by patient.",
        )
