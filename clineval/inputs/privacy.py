"""Gather what the gate needs to judge whether a study's text may be printed.

That is where each text came from, how many patients share it, and whether the user declared it. By the count
of patients the gate tells a category from a remark.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from clineval.core.cases import Cases, Ints
from clineval.core.errors import InputError
from clineval.core.flags import PUBLISH_SEPARATOR
from clineval.core.labels import find_label, is_date, normalise_label
from clineval.core.options import Options
from clineval.inputs.coding.grouping import code_units
from clineval.inputs.coding.hierarchy import FamilyTree
from clineval.inputs.coding.label_resolver import read_choices
from clineval.inputs.layout.columns import ColumnLayout
from clineval.inputs.layout.where import parse_conditions
from clineval.inputs.log import Log
from clineval.inputs.names import is_named_for_people
from clineval.inputs.recognition.conventions import find_tool
from clineval.inputs.recognition.profile import list_searched_names
from clineval.inputs.records import add_identifier_columns
from clineval.inputs.study import Origins, Study
from clineval.inputs.tables.cell_values import BLANK, Labels
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.splitting import FIELD
from clineval.inputs.tables.table import Table
from clineval.results.keys import LONE_MODEL

# Lowering min_patients shows small groups. It must not also let out every remark.
MIN_PATIENTS_FOR_LABEL = 5

# How a column with no role is known to hold identifiers, from a sample of its cells.
_SAMPLE_SIZE = 200
_MIN_DIGITS_IN_CODE = 2
_MIN_DIGITS_IN_NUMBER = 6  # shorter numbers may be measurements
_MIN_DISTINCT_CODES = 10
_MAX_CELLS_PER_CODE = 3
_MIN_SHARE_OF_CODES = 0.8  # among the distinct values


# Where the text came from, recorded while the table is still at hand


def trace_origins(
    all_rows: Table,
    layout: ColumnLayout,
    classes: Sequence[str],
    tree: FamilyTree,
    options: Options,
    log: Log,
) -> Origins:
    """Return the origins of the study's text. `options` include those that were recognised."""
    # A condition is printed only if its column is, and a note may name the values that were pooled.
    where_columns = [condition.column for condition in parse_conditions(options.where)]
    printed = [name for name in where_columns if find_label(name, list(layout.factors)) is not None]
    identifiers = (layout.case, layout.patient, layout.unit, *_find_other_identifiers(all_rows, layout))
    return Origins(
        given_labels=tuple(_list_given_labels(layout, tree)),
        raters_are_settings=_is_rater_named_by_settings(all_rows, options.rater or ""),
        patients_by_label=_count_patients_by_label(layout, classes, options),
        patients_by_value=_count_patients_by_value(all_rows, [*printed, *log.pooled], options, log),
        identifiers=tuple(column.values for column in identifiers if column is not None),
        file_prefixes=log.file_prefixes,
    )


def _find_other_identifiers(table: Table, layout: ColumnLayout) -> list[Column]:
    """Return the columns with no role that seem to hold identifiers."""
    with_role = (*layout.label_columns, layout.case, layout.patient)
    names = set(list_searched_names(table)) - {column.name for column in with_role if column is not None}
    return [column for column in table.columns if column.name in names and _has_identifier_values(column)]


def _has_identifier_values(column: Column) -> bool:
    """Return whether the values have digits and seldom repeat, as slides' numbers do."""
    if not column.holds_plain_values or column.holds_fractions:
        return False
    sample = column.sample(_SAMPLE_SIZE).to_levels()
    if column.holds_numbers and min(map(len, sample.texts)) < _MIN_DIGITS_IN_NUMBER:
        return False
    digit_counts = [sum(map(str.isdigit, text)) for text in sample.texts]
    n_codes = sum(n_digits >= _MIN_DIGITS_IN_CODE for n_digits in digit_counts)
    return bool(
        n_codes >= _MIN_DISTINCT_CODES
        and n_codes >= sample.count_cells().sum() / _MAX_CELLS_PER_CODE
        and n_codes >= _MIN_SHARE_OF_CODES * len(sample.texts)
        and not any(map(is_date, sample.texts))
    )


def _list_given_labels(layout: ColumnLayout, tree: FamilyTree) -> Iterator[str]:
    """Yield the labels that come from families, lists of codes, and the headers of models' scores."""
    for family, members in tree.members.items():
        yield from (family, *members)
    for column in layout.label_columns:
        yield from (column.as_classes().codes or {}).values()
    for rater in layout.raters:
        if rater.role == "model":
            yield from (label for label, _ in rater.scores)


def _is_rater_named_by_settings(table: Table, rater: str) -> bool:
    """Return whether the option `rater` names the raters after the tuning settings of a known tool."""
    tool = find_tool(table)
    if tool is None or not rater:
        return False
    fields = [match[1] for match in FIELD.finditer(rater)]
    if tool.no_settings is None:
        return set(fields or [rater]) <= set(tool.roles.get("rater", ()))
    # Such a tool names its columns after the settings, which recognition joins in a template.
    return bool(fields) and not any(map(is_named_for_people, fields))


# How many patients share a text


def _count_patients_by_label(
    layout: ColumnLayout, classes: Collection[str], options: Options
) -> dict[str, int]:
    """Count the patients of each label that did not become a class, by its key."""
    columns: list[Labels] = []
    for column in layout.label_columns:
        separator = None if column is layout.truth else options.ranked_separator
        columns += read_choices(column, separator)
    keys = {normalise_label(text) for labels in columns for text in labels.texts}
    return _count_patients(keys - set(map(normalise_label, classes)), columns, layout.patient, layout.count)


def _count_patients_by_value(
    table: Table, columns: Collection[str], options: Options, log: Log
) -> dict[tuple[str, str], int]:
    """Count the patients of each value of these columns, by the keys of column and value.

    `table` is as it was before `where`. Nothing is counted if it cannot say whose each row is.
    """
    if not columns:
        return {}
    unit = None if options.unit in ("case", "patient") else options.unit
    identifier = options.patient or unit or options.case
    counts: dict[tuple[str, str], int] = {}
    try:
        table = add_identifier_columns(table, options, log)
        patient = table.column(identifier) if identifier else None
        count = table.column(options.count) if options.count else None
        for name in filter(table.has, columns):
            values = table.column(name).to_levels()
            by_key = _count_patients(map(normalise_label, values.texts), [values], patient, count)
            counts |= {(normalise_label(name), key): n_patients for key, n_patients in by_key.items()}
    except InputError:
        return {}
    return counts


def _count_patients(
    keys: Iterable[str], columns: Sequence[Labels], patient: Column | None, count: Column | None
) -> dict[str, int]:
    """Count the patients who have each key in any of the columns. A row with a count is that many."""
    code_by_key = {key: code for code, key in enumerate(keys)}
    n_keys = len(code_by_key)
    if not n_keys:
        return {}
    patient_of_row = np.arange(len(columns[0].codes)) if patient is None else code_units(patient)
    pairs: list[Ints] = []  # a patient and a key, packed into one number
    for labels in columns:
        codes = labels.recode([code_by_key.get(normalise_label(text), BLANK) for text in labels.texts])
        pairs.append((patient_of_row * n_keys + codes)[codes >= 0])
    patients, codes = np.divmod(np.unique(np.concatenate(pairs)), n_keys)
    weights = None
    if count is not None and patient is None:
        weights = np.nan_to_num(count.to_amounts())[patients]
    totals = np.bincount(codes, weights, minlength=n_keys)
    return {key: int(totals[code]) for key, code in code_by_key.items()}


# What the user declared


class Undeclared(NamedTuple):
    """A rare class or a model that a report does not name until the user lists it in `publish`."""

    kind: Literal["label", "rater"]
    text: str
    patients: int  # who have the label, or whom the rater had


def list_undeclared(study: Study, options: Options) -> list[Undeclared]:
    """List the classes and the models that a report would not name. `options` are as the user stated them."""
    cases = study.cases
    declared = collect_declared_labels(study, options)
    min_patients = max(options.min_patients, MIN_PATIENTS_FOR_LABEL)
    undeclared = [
        Undeclared("label", name, n_patients)
        for name, n_patients in zip(cases.classes, _count_patients_by_class(cases).tolist(), strict=True)
        if n_patients < min_patients and normalise_label(name) not in declared
    ]
    # Raters and classes may both be numbered, and one text has one form throughout the results.
    printed_classes = set(cases.classes) - {item.text for item in undeclared}
    for model in cases.select_raters("model"):
        if model.name not in printed_classes and not _is_declared_model(model.name, study, options):
            undeclared.append(Undeclared("rater", model.name, len(np.unique(cases.patient[model.given]))))
    released = set(map(normalise_label, split_publish(study, options)))
    return [item for item in undeclared if normalise_label(item.text) not in released]


def split_publish(study: Study, options: Options) -> list[str]:
    """Return the texts that `publish` lists. An item that is no text of this study may hold several."""
    cases = study.cases
    raters = [rater.name for rater in cases.raters]
    levels = [level for factor in cases.factors.values() for level in factor.levels]
    known = set(map(normalise_label, [*cases.classes, *raters, *cases.factors, *levels]))
    known |= study.origins.patients_by_label.keys()
    texts: list[str] = []
    for item in options.publish:
        texts += [item] if normalise_label(item) in known else item.split(PUBLISH_SEPARATOR)
    return [text.strip() for text in texts if text.strip()]


def collect_declared_labels(study: Study, options: Options) -> set[str]:
    """Return the keys of the labels that the user gave in an option, or that a model scores."""
    cases = study.cases
    renamed = set(map(normalise_label, options.rename))
    # `classes` may list a label under its old name, which `rename` is there to take away.
    texts = [name for name in options.classes if normalise_label(name) not in renamed]
    # To rename a label to itself says that it is no code for missing, and not that it may be printed.
    texts += [new for old, new in options.rename.items() if normalise_label(old) != normalise_label(new)]
    texts += study.origins.given_labels
    for model in cases.select_raters("model"):
        for run in model.runs or (model,):
            if run.probabilities is not None:
                texts += cases.select_classes(run.probabilities.outputs)
    return set(map(normalise_label, texts))


def _count_patients_by_class(cases: Cases) -> Ints:
    """Count the patients who have each class as their reference, a call, or a later choice."""
    columns = [cases.truth]
    for rater in cases.raters:
        for run in rater.runs or (rater,):
            columns.append(run.calls)
            if run.ranked is not None:
                columns.extend(run.ranked.T)
    return cases.count_patients(len(cases.classes), *columns)


def _is_declared_model(name: str, study: Study, options: Options) -> bool:
    """Return whether the model's name is ours, or one that the user gave in an option or a path."""
    if name == LONE_MODEL or study.uncorrected or study.origins.raters_are_settings:
        return True
    if _is_named_in_path(study.columns_used.get("rater", ""), study.paths):
        return True
    stated: Iterable[str | None] = (*options.models, options.lead, options.aided_by)
    models = [model.name for model in study.cases.select_raters("model")]
    return any(text and find_label(text, models) == models.index(name) for text in stated)


def _is_named_in_path(rater: str, paths: Sequence[str]) -> bool:
    return rater in ("model", "{model}") and bool(paths) and all("{model}" in path for path in paths)
