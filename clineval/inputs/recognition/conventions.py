"""Choose the roles that follow from a convention: a column's usual name, a tool's layout, a barcode."""

import re

import numpy as np

from clineval.core.errors import Answer, InputError
from clineval.core.labels import format_quoted, normalise_label
from clineval.core.options import NOT_TOGETHER, Options
from clineval.inputs.asking import ask
from clineval.inputs.layout.columns import find_score_pattern
from clineval.inputs.log import Log
from clineval.inputs.names import APPARENT_RESAMPLES, BARCODES, TOOLS, Tool, is_named
from clineval.inputs.recognition.profile import (
    ROWS_GLANCED_AT,
    Profile,
    collect_classes,
    find_used_columns,
    list_searched_columns,
    list_searched_names,
)
from clineval.inputs.tables.cell_values import Labels
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.splitting import compile_pattern, extract_fields, make_column_template
from clineval.inputs.tables.table import Table
from clineval.results.doubts import Doubt, Informs


def is_open(option: str, options: Options) -> bool:
    """Return whether an option may still be chosen: neither it is set, nor one that rules it out."""
    rivals = [name for name, excluded in NOT_TOGETHER.items() if option in excluded]
    return not any(getattr(options, name) for name in (option, *rivals, *NOT_TOGETHER.get(option, ())))


def find_tool(table: Table) -> Tool | None:
    """Return the well-known tool whose columns the table has, if any."""
    return next((tool for tool in TOOLS if all(map(table.has, tool.columns))), None)


def drop_apparent_resample(table: Table, log: Log) -> Table:
    """Return the table without the rows in which a resampler scored the model on its own training data."""
    for name, value in APPARENT_RESAMPLES.items():
        if name not in table.names:
            continue
        column = table.column(name)
        if not column.holds_plain_values or column.holds_numbers:
            continue
        labels = column.to_labels()
        if value not in labels.texts:
            continue
        is_apparent = labels.codes == labels.texts.index(value)
        if is_apparent.all():
            text = f"Every row is of the resample {value}, which scores the model on its own training data."
            log.note(Doubt.TRAINING_CASES, text, in_print=True, is_grave=True)
        else:
            table = table.take(np.flatnonzero(~is_apparent))
            log.exclude(Informs.NOTE, f"training data (resample {value})", table)
    return table


def apply_conventions(table: Table, options: Options, log: Log) -> tuple[Table, Options]:
    """Choose the roles of a known tool's layout, and the truth and the call by their usual names.

    Return the table with any columns that the tool packs into others, and the options.
    """
    options = _forget_shared_name(table, options)
    if tool := find_tool(table):
        for name, pattern in tool.extract.items():
            table, options = _extract_tool_fields(table, name, pattern, options, log)
        for option, names in tool.roles.items():
            options = _choose_tool_role(table, option, names, options, log)
    if not options.truth:
        options = log.choose(options, truth=_find_conventional_column(table, "truth", set(options.ignore)))
    if not options.predicted and not options.models:
        predicted = _find_conventional_column(table, "predicted", find_used_columns(table, options))
        truth = table.column(options.truth) if options.truth and table.has(options.truth) else None
        # Fractions under such a name are a score, unless the classes are numbers such as 174.1.
        if predicted and (not table.column(predicted).holds_fractions or (truth and truth.holds_fractions)):
            options = log.choose(options, predicted=predicted)
    return table, options


def _forget_shared_name(table: Table, options: Options) -> Options:
    """Unset a name that is given for both truth and model, if two files have it: either may be the truth."""
    pattern = options.probabilities if isinstance(options.probabilities, str) else None
    if not options.truth or options.truth not in (options.predicted, pattern):
        return options
    first_name = options.truth.partition(":")[0]  # of a range of columns
    n_files = sum(name.endswith(f".{first_name}") for name in table.names)
    if n_files == 2 and not table.has(first_name):
        return options.model_copy(update={"truth": None, "predicted": None, "probabilities": None})
    return options


def _extract_tool_fields(
    table: Table, name: str, pattern: str, options: Options, log: Log
) -> tuple[Table, Options]:
    if not table.has(name) or name in options.extract or any(map(table.has, compile_pattern(pattern).fields)):
        return table, options
    try:
        table = extract_fields(table, {name: pattern})
    except InputError:  # the cells have another form
        return table, options
    return table, log.choose(options, extract=log.chosen.get("extract", options.extract) | {name: pattern})


def _choose_tool_role(
    table: Table, option: str, names: tuple[str, ...], options: Options, log: Log
) -> Options:
    """Give an option the first of a tool's columns that has several values. The rater gets them all."""
    used = find_used_columns(table, options)
    columns = [table.column(name) for name in names if table.has(name)]
    may_be_constant = option in ("truth", "predicted")
    candidates = [
        column.name
        for column in columns
        if column.name not in used and (may_be_constant or len(column.to_levels().texts) > 1)
    ]
    if not candidates or not is_open(option, options):
        return options
    return log.choose(
        options, **{option: make_column_template(candidates if option == "rater" else candidates[:1])}
    )


def _find_conventional_column(table: Table, option: str, used: set[str]) -> str | None:
    """Return the column with a conventional name for the option, unless it holds vectors. Ask if several."""
    names = [
        name
        for name in table.find_conventional_names(option)
        if name not in used and not find_score_pattern(name, table)
    ]
    # caret's name for the truth heads the remarks in Portuguese, Spanish and French sheets.
    names = [
        name for name in names if normalise_label(name) != "obs" or not _is_mostly_blank(table.column(name))
    ]
    if len(names) > 1:
        answers = (Answer(f"it is {option}", {option: name}) for name in names)
        raise ask(f"The columns {format_quoted(names)} could each be {option}.", option, *answers)
    return names[0] if names else None


def _is_mostly_blank(column: Column) -> bool:
    return column.holds_plain_values and (column.to_labels().codes < 0).mean() > 0.5


def add_barcode_patients(table: Table, options: Options, log: Log) -> tuple[Table, Options]:
    """Add a column of patients, taken from an identifier that holds them, and choose it as the patient."""
    has_patient_column = any(
        is_named(name, "patient") for name in list_searched_names(table) if name not in options.ignore
    )
    needs_patient = not (options.patient or has_patient_column or options.count)
    for name, barcode in BARCODES.items():
        if not needs_patient and options.patient != name:
            continue
        patients_by_column = {
            column: _extract_patients(column, barcode)
            for column in list_searched_columns(table)
            if column.name not in options.ignore and _has_barcodes(column, barcode)
        }
        if patients_by_column and name not in table.names:
            column, patients = min(patients_by_column.items(), key=lambda item: _count_patients(item[1]))
            table = table.with_columns(column.derive(name, np.array(patients.decode(), dtype=object)))
            if not options.patient:
                options = log.choose(options, patient=name)
            break
    return table, options


def _has_barcodes(column: Column, barcode: re.Pattern[str]) -> bool:
    """Return whether most cells are barcodes, or some stand among other identifiers.

    A column of remarks may mention one, and is otherwise mostly blank or alike.
    """
    if column.values.dtype.kind in "fiub" or not column.holds_plain_values:
        return False
    sample = column.sample(ROWS_GLANCED_AT)
    if not barcode.search(" ".join(map(str, sample.get_cells().tolist()))):
        return False
    labels = sample.to_labels()
    n_barcodes = labels.mask_cells([bool(barcode.search(text)) for text in labels.texts]).sum()
    return bool(n_barcodes and 2 * max(n_barcodes, len(labels.texts)) > len(labels.codes))


def _extract_patients(column: Column, barcode: re.Pattern[str]) -> Labels:
    """Return the patient of each cell. A cell that is no barcode stands for itself."""
    labels = column.to_levels()
    patients = []
    for text in labels.texts:
        match = barcode.search(text)
        patients.append(re.sub(r"[._]", "-", match[0].upper()) if match else text)
    return labels.relabel(patients)


def _count_patients(patients: Labels) -> int:
    """Count the patients, with each blank as another one."""
    return len(patients.texts) + int((patients.codes < 0).sum())


def match_true_to_1(profile: Profile, options: Options, log: Log) -> Options:
    """Rename 1 and 0 to True and False, if the truth has one pair and the calls have the other.

    Otherwise return the very options that were passed.
    """
    columns = [profile.sample_keys(name) for name in (options.truth, options.predicted) if name]
    classes = [collect_classes(keys) for keys in columns if keys is not None]
    if options.rename or {"0", "1"} not in classes or {"false", "true"} not in classes:
        return options
    return log.choose(options, rename={"1": "True", "0": "False"})
