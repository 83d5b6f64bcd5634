"""Count the patients who share a text. By that the gate tells a category from a remark."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from clineval.errors import InputError
from clineval.inputs.cases import Ints
from clineval.inputs.coding.patients import number_units
from clineval.inputs.coding.raters import class_labels
from clineval.inputs.layout.columns import Layout
from clineval.inputs.layout.derived import with_composed_columns
from clineval.inputs.log import Log
from clineval.inputs.recognition.conventions import add_barcode_patients
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.extract import extracted
from clineval.inputs.tables.label_codes import Labels
from clineval.inputs.tables.table import Table
from clineval.labels import label_key
from clineval.options import Options


def add_identifier_columns(table: Table, options: Options, log: Log) -> Table:
    """Make the columns that recognition made of others, on rows that it did not see."""
    table = with_composed_columns(extracted(table, log.chosen.get("extract", {})), options)
    return add_barcode_patients(table, options, Log())[0]


def count_by_label(layout: Layout, classes: Collection[str], options: Options) -> dict[str, int]:
    """Count the patients of each label that did not become a class, by its key."""
    found = [
        labels
        for column in layout.label_columns
        for labels in class_labels(column, None if column is layout.truth else options.ranked_separator)
    ]
    keys = {label_key(text) for labels in found for text in labels.texts} - set(map(label_key, classes))
    return _count_patients(keys, found, layout.patient, layout.count)


def count_by_value(
    table: Table, columns: Collection[str], options: Options, log: Log
) -> dict[tuple[str, str], int]:
    """Count the patients of each value of these columns, by the keys of column and value.

    `table` is as it was before `where`. Nothing is counted if it cannot say whose each row is.
    """
    if not columns:
        return {}
    unit = None if options.unit in ("case", "patient") else options.unit
    try:
        table = add_identifier_columns(table, options, log)
        identifier = options.patient or unit or options.case
        patient, count = (table.column(name) if name else None for name in (identifier, options.count))
        counts = {}
        for name in filter(table.has, columns):
            found = table.column(name).distinct()
            for key, number in _count_patients(map(label_key, found.texts), [found], patient, count).items():
                counts[label_key(name), key] = number
    except InputError:
        return {}
    return counts


def _count_patients(
    keys: Iterable[str], columns: Sequence[Labels], patient: Column | None, count: Column | None
) -> dict[str, int]:
    """Count the patients who have each key in any of the columns. A row with a count is that many."""
    places = {key: place for place, key in enumerate(keys)}
    if not places:
        return {}
    pairs: list[Ints] = []
    owner = np.arange(len(columns[0].codes)) if patient is None else number_units(patient)
    for labels in columns:
        codes = labels.recode([places.get(label_key(text), -1) for text in labels.texts])
        pairs.append((owner * len(places) + codes)[codes >= 0])
    owners, codes = np.divmod(np.unique(np.concatenate(pairs)), len(places))
    weights = None if count is None or patient is not None else np.nan_to_num(count.amounts())[owners]
    totals = np.bincount(codes, weights, minlength=len(places))
    return {key: int(totals[place]) for key, place in places.items()}
