"""How many patients share each text that an option names. By that the gate tells a category from a remark."""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from clineval.errors import InputError
from clineval.inputs.cases import Flags
from clineval.inputs.coding.patients import patient_codes
from clineval.inputs.coding.raters import class_labels
from clineval.inputs.layout.columns import Layout
from clineval.inputs.layout.derived import POSITION, with_composed_columns
from clineval.inputs.layout.roles import private_columns
from clineval.inputs.layout.where import conditions, rows_by_value
from clineval.inputs.log import Log
from clineval.inputs.recognition.conventions import add_barcode_patients
from clineval.inputs.recognition.dividers import dividers
from clineval.inputs.tables.extract import extracted
from clineval.inputs.tables.table import Table
from clineval.labels import fold, label_key
from clineval.options import Options

_ROWS_COUNTED = 20_000  # it is enough to know that a value is common


def patients_by_label(layout: Layout, options: Options) -> dict[str, int]:
    """By key, for the labels that options take away before they can become classes."""
    wanted = set(map(label_key, [*options.rename, *options.unknown, *options.abstain]))
    cases: dict[str, Flags] = {}
    for column in layout.label_columns if wanted else ():
        for found in class_labels(column, None if column is layout.truth else options.ranked_separator):
            keys = [label_key(text) for text in found.texts]
            for key in wanted.intersection(keys):
                cases[key] = found.among([each == key for each in keys]) | cases.get(key, False)
    if layout.patient is None or not cases:
        return {key: int(rows.sum()) for key, rows in cases.items()}
    patient = patient_codes(layout.patient.distinct(), Log())
    return {key: len(np.unique(patient[rows])) for key, rows in cases.items()}


def patients_by_value(table: Table, options: Options, log: Log) -> dict[tuple[str, str], int]:
    """By column and value of `where`: the patients who have it and meet all the other conditions.

    `table` is as it was before the conditions. A column that identifies people gets no count.
    """
    each_rows = [(each, rows_by_value(each, table, Log())) for each in conditions(options.where)]
    kept = [each.keeps(rows.values()) for each, rows in each_rows]
    counts: dict[tuple[str, str], int] = {}
    for place, (condition, by_value) in enumerate(each_rows):
        if table.column(condition.column).name in private_columns(table, options):
            continue
        others = kept[:place] + kept[place + 1 :]
        for value, rows in by_value.items():
            key = label_key(condition.column), fold(value)
            number = _patients(table, reduce(np.logical_and, others, rows), options, log)
            counts[key] = min(number, counts.get(key, number))
    for pooled in filter(table.has, log.pooled):
        found, rows = table.column(pooled).distinct(), reduce(np.logical_and, kept, np.ones(len(table), bool))
        for code, text in enumerate(found.texts):
            counts[label_key(pooled), fold(text)] = _patients(
                table, rows & (found.codes == code), options, log
            )
    return counts


def add_identifier_columns(table: Table, options: Options, log: Log) -> Table:
    """Make the columns that recognition made of others, on rows that it did not see."""
    table = with_composed_columns(extracted(table, log.chosen.get("extract", {})), options)
    return add_barcode_patients(table, options, Log())[0]


def _patients(table: Table, chosen: Flags, options: Options, log: Log) -> int:
    """Count the patients in these rows; 0 if their column cannot be made."""
    unit = None if options.unit in ("case", "patient") else options.unit
    identifier = options.patient or unit or (None if options.case == POSITION else options.case)
    if not len(rows := table.take(np.flatnonzero(chosen)[:_ROWS_COUNTED])):
        return 0
    try:
        rows = add_identifier_columns(rows, options, log)
        if identifier:
            return len(rows.column(identifier).distinct().texts)
        if options.count:
            return int(np.nansum(rows.column(options.count).amounts(whole=True)))
        return len(rows) // _combinations(rows, filter(None, [*dividers(options), options.class_column]))
    except InputError:
        return 0


def _combinations(rows: Table, names: Iterable[str]) -> int:
    """A case has at most one row for each."""
    return len(set(zip(*(rows.column(name).distinct().codes.tolist() for name in names), strict=True))) or 1
