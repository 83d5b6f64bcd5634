"""Roles that follow from a convention: a column's usual name, a tool's layout, a barcode."""

import numpy as np

from clineval.errors import InputError
from clineval.inputs.log import Log
from clineval.inputs.names import suggests
from clineval.inputs.recognition.profile import spoken_for
from clineval.inputs.tables.extract import compiled, extracted
from clineval.inputs.tables.table import Table
from clineval.inputs.tools import BARCODES, TOOLS, Tool
from clineval.options import NOT_TOGETHER, Options


def is_open(option: str, options: Options) -> bool:
    """Whether neither the option is set, nor one that rules it out."""
    rivals = [name for name, others in NOT_TOGETHER.items() if option in others]
    return not any(getattr(options, name) for name in (option, *rivals, *NOT_TOGETHER.get(option, ())))


def tool_of(table: Table) -> Tool | None:
    return next((tool for tool in TOOLS if set(tool.columns).issubset(table.names)), None)


def without_shared_names(table: Table, options: Options) -> Options:
    """A name given for both truth and model, and found in two files, leaves open which file is which."""
    names = {options.predicted, options.probabilities if isinstance(options.probabilities, str) else None}
    first = (options.truth or "").partition(":")[0]
    in_two_files = not table.has(first) and sum(name.endswith(f".{first}") for name in table.names) == 2
    if options.truth and options.truth in names and in_two_files:
        return options.model_copy(update=dict.fromkeys(("truth", "predicted", "probabilities")))
    return options


def by_convention(table: Table, options: Options, log: Log) -> tuple[Table, Options]:
    if tool := tool_of(table):
        for name, pattern in tool.extract.items():
            table, options = _with_fields(table, name, pattern, options, log)
        for option, names in tool.roles.items():
            taken = spoken_for(table, options)
            free = [name for name in names if name in table.names and name not in taken]
            varying = [name for name in free if len(table.column(name).distinct().texts) > 1]
            if is_open(option, options) and (
                fitting := varying or (free if option in ("truth", "predicted") else [])
            ):
                several = option == "rater" and len(fitting) > 1
                options = log.choose(
                    options,
                    **{option: " ".join(f"{{{each}}}" for each in fitting) if several else fitting[0]},
                )
    for option in ("truth", "predicted"):
        taken = spoken_for(table, options) if option == "predicted" else set(options.ignore)
        usual = [name for name in table.conventional(option) if name not in taken]
        if usual and not getattr(options, option) and not (option == "predicted" and options.models):
            column = Table(tuple(map(table.column, usual)), table.rows).for_option(option, None)
            if column is not None and not column.holds_fractions and not _is_vector(table, column.name):
                options = log.choose(options, **{option: column.name})
    return table, options


def _is_vector(table: Table, name: str) -> bool:
    return f"{name}.0" in table.names or not table.column(name).holds_plain_values


def _with_fields(table: Table, name: str, pattern: str, options: Options, log: Log) -> tuple[Table, Options]:
    if not table.has(name) or name in options.extract or any(map(table.has, compiled(pattern).fields)):
        return table, options
    try:
        table = extracted(table, {name: pattern})
    except InputError:  # the cells have another form
        return table, options
    return table, log.choose(options, extract=log.chosen.get("extract", options.extract) | {name: pattern})


def with_barcodes(table: Table, options: Options, log: Log) -> tuple[Table, Options]:
    """The patient, from an identifier that holds it. A cell that is no barcode stands for itself."""
    has_patient = any(suggests(name, "patient") for name in table.names if name not in options.ignore)
    for name, barcode in BARCODES.items():
        if options.patient != name and (options.patient or has_patient or options.count):
            continue
        found = []
        for column in table.columns:
            is_text = column.values.dtype.kind not in "fiub" and column.holds_plain_values
            if (
                is_text
                and column.name not in options.ignore
                and any(map(barcode.search, column.some(200).labels().texts))
            ):
                cells = column.distinct()
                found.append(
                    (
                        column,
                        cells.relabel(
                            [
                                each[0].upper() if (each := barcode.search(text)) else text
                                for text in cells.texts
                            ]
                        ),
                    )
                )
        if found and name not in table.names:
            column, patients = min(found, key=lambda each: len(each[1].texts) + (each[1].codes < 0).sum())
            table = table.with_columns(column.derived(name, np.array(patients.spelled_out(), dtype=object)))
            return table, options if options.patient else log.choose(options, patient=name)
    return table, options
