"""Roles that follow from a convention: a column's usual name, a tool's layout, a barcode."""

import re

import numpy as np

from clineval.errors import Answer, InputError
from clineval.inputs.layout.score_columns import pattern_of
from clineval.inputs.log import Log
from clineval.inputs.names import is_named
from clineval.inputs.questions import question
from clineval.inputs.recognition.profile import Profile, searched_names, spoken_for
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.extract import compiled, extracted, template_of
from clineval.inputs.tables.label_codes import Labels
from clineval.inputs.tables.table import Table
from clineval.inputs.tools import APPARENT_RESAMPLES, BARCODES, TOOLS, Tool
from clineval.labels import label_key, quoted
from clineval.options import NOT_TOGETHER, Options
from clineval.results.doubts import Doubt, Informs


def is_open(option: str, options: Options) -> bool:
    """Whether neither the option is set, nor one that rules it out."""
    rivals = [name for name, others in NOT_TOGETHER.items() if option in others]
    return not any(getattr(options, name) for name in (option, *rivals, *NOT_TOGETHER.get(option, ())))


def tool_of(table: Table) -> Tool | None:
    return next((tool for tool in TOOLS if all(map(table.has, tool.columns))), None)


def _forget_shared_name(table: Table, options: Options) -> Options:
    """A name given for both truth and model, and found in two files, leaves open which file is which."""
    names = {options.predicted, options.probabilities if isinstance(options.probabilities, str) else None}
    first = (options.truth or "").partition(":")[0]
    in_two_files = not table.has(first) and sum(name.endswith(f".{first}") for name in table.names) == 2
    if options.truth and options.truth in names and in_two_files:
        return options.model_copy(update=dict.fromkeys(("truth", "predicted", "probabilities")))
    return options


def drop_apparent_resample(table: Table, log: Log) -> Table:
    """Leave out the rows in which a resampler scored the model on its own training data."""
    for name, value in APPARENT_RESAMPLES.items():
        if name not in table.names or not table.column(name).holds_plain_values:
            continue
        if table.column(name).holds_numbers or value not in (found := table.column(name).labels()).texts:
            continue
        is_apparent = found.codes == found.texts.index(value)
        if is_apparent.all():
            text = f"Every row is of the resample {value}, which scores the model on its own training data."
            log.note(Doubt.TRAINING_CASES, text, in_print=True, is_grave=True)
        else:
            table = table.take(np.flatnonzero(~is_apparent))
            log.exclude(Informs.NOTE, f"training data (resample {value})", table)
    return table


def apply_conventions(table: Table, options: Options, log: Log) -> tuple[Table, Options]:
    """Choose the roles of a known tool's layout, and the truth and the call by their usual names."""
    options = _forget_shared_name(table, options)
    if tool := tool_of(table):
        for name, pattern in tool.extract.items():
            table, options = _with_fields(table, name, pattern, options, log)
        for option, names in tool.roles.items():
            options = _with_role(table, option, names, options, log)
    if not options.truth:
        options = log.choose(options, truth=_usual(table, "truth", set(options.ignore)))
    if not options.predicted and not options.models:
        usual = _usual(table, "predicted", spoken_for(table, options))
        truth = table.column(options.truth) if options.truth and table.has(options.truth) else None
        # Fractions under such a name are a score, unless the classes are numbers such as 174.1.
        if usual and (not table.column(usual).holds_fractions or (truth and truth.holds_fractions)):
            options = log.choose(options, predicted=usual)
    return table, options


def _with_role(table: Table, option: str, names: tuple[str, ...], options: Options, log: Log) -> Options:
    taken = spoken_for(table, options)
    columns = [
        column for name in names if table.has(name) and (column := table.column(name)).name not in taken
    ]
    found = [
        each.name for each in columns if option in ("truth", "predicted") or len(each.distinct().texts) > 1
    ]
    if not found or not is_open(option, options):
        return options
    return log.choose(options, **{option: template_of(found if option == "rater" else found[:1])})


def _usual(table: Table, option: str, taken: set[str]) -> str | None:
    """The column with a conventional name, unless it holds vectors."""
    names = [name for name in table.conventional(option) if name not in taken and not pattern_of(name, table)]
    # caret's name for the truth heads the remarks in Portuguese, Spanish and French sheets.
    names = [name for name in names if label_key(name) != "obs" or not _is_mostly_blank(table.column(name))]
    if len(names) > 1:
        answers = (Answer(f"it is {option}", {option: name}) for name in names)
        raise question(f"The columns {quoted(names)} could each be {option}.", option, *answers)
    return next(iter(names), None)


def _is_mostly_blank(column: Column) -> bool:
    return column.holds_plain_values and (column.labels().codes < 0).mean() > 0.5


def _with_fields(table: Table, name: str, pattern: str, options: Options, log: Log) -> tuple[Table, Options]:
    if not table.has(name) or name in options.extract or any(map(table.has, compiled(pattern).fields)):
        return table, options
    try:
        table = extracted(table, {name: pattern})
    except InputError:  # the cells have another form
        return table, options
    return table, log.choose(options, extract=log.chosen.get("extract", options.extract) | {name: pattern})


def add_barcode_patients(table: Table, options: Options, log: Log) -> tuple[Table, Options]:
    """The patient, from an identifier that holds it. A cell that is no barcode stands for itself."""
    has_patient = any(
        is_named(name, "patient") for name in searched_names(table) if name not in options.ignore
    )
    for name, barcode in BARCODES.items():
        if options.patient != name and (options.patient or has_patient or options.count):
            continue
        searched = set(searched_names(table)) - set(options.ignore)
        columns = (each for each in table.columns if each.name in searched)
        found = {each: _patients(each, barcode) for each in columns if _has_barcodes(each, barcode)}
        if found and name not in table.names:
            column = min(found, key=lambda each: len(found[each].texts) + (found[each].codes < 0).sum())
            table = table.with_columns(
                column.derived(name, np.array(found[column].spelled_out(), dtype=object))
            )
            return table, options if options.patient else log.choose(options, patient=name)
    return table, options


def _has_barcodes(column: Column, barcode: re.Pattern[str]) -> bool:
    """Most cells are, or they stand among other identifiers. A remark may only mention one."""
    if column.values.dtype.kind in "fiub" or not column.holds_plain_values:
        return False
    if not barcode.search(" ".join(map(str, column.some(200).cells().tolist()))):
        return False
    some = column.some(200).labels()
    barcodes = some.among([bool(barcode.search(text)) for text in some.texts]).sum()
    return bool(barcodes and 2 * max(barcodes, len(some.texts)) > len(some.codes))


def _patients(column: Column, barcode: re.Pattern[str]) -> Labels:
    found = column.distinct()
    parts = map(barcode.search, found.texts)
    return found.relabel(
        [
            re.sub(r"[._]", "-", part[0].upper()) if part else text
            for part, text in zip(parts, found.texts, strict=True)
        ]
    )


def match_true_to_1(profile: Profile, options: Options, log: Log) -> Options:
    """Beside a column of True and False, one of 1 and 0 means the same."""
    keys = [profile.keys(name) for name in (options.truth, options.predicted) if name]
    labels = [set(each.tolist()) - {""} for each in keys if each is not None]
    if options.rename or sorted(labels, key=sorted) != [{"0", "1"}, {"false", "true"}]:
        return options
    return log.choose(options, rename={"1": "True", "0": "False"})
