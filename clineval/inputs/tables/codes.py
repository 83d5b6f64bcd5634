"""Apply the option `codes`, which gives the labels that the numbers in a column or a file stand for."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from clineval.core.errors import Answer, InputError
from clineval.core.labels import MISSING, clean_text, fold_text, format_quoted
from clineval.core.options import Options
from clineval.inputs.asking import ask
from clineval.inputs.log import Log
from clineval.inputs.names import has_word, is_named, split_words
from clineval.inputs.study import FIRST_TABLE
from clineval.inputs.tables.files import BOOK_AND_SHEET, is_table_file
from clineval.inputs.tables.table import NamedTable, Table, is_generated_name
from clineval.results.doubts import Informs

Codes = Mapping[str, str] | Sequence[str]  # each code's label, or the labels in order
ReadCodeTable = Callable[[str], Table | None]  # the table of a file or a sheet; None for any other text

_INTEGER = re.compile(r"-?\d+")
# The columns of a REDCap data dictionary, as it is downloaded and as the API gives it.
_REDCAP_HEADERS = (
    ("Variable / Field Name", "Field Type", "Choices, Calculations, OR Slider Labels"),
    ("field_name", "field_type", "select_choices_or_calculations"),
)
_REDCAP_FIXED_CHOICES = {"yesno": "1, Yes | 0, No", "truefalse": "1, True | 0, False"}


def is_file_name(item: str) -> bool:
    """Return whether an item of `codes` names a file or a workbook's sheet, and not a label."""
    return is_table_file(Path(item)) or bool(BOOK_AND_SHEET.fullmatch(item))


def looks_like_codes(table: Table) -> bool:
    """Return whether a table is a REDCap dictionary, or has two columns, the first named as one of codes."""
    is_code_list = len(table.names) == 2 and has_word(table.names[0], "codes")
    return is_code_list or any(all(map(table.has, header)) for header in _REDCAP_HEADERS)


def group_codes_by_target(given: Sequence[str] | dict[str, Any]) -> dict[str, Codes]:
    """Return the option `codes` by the column or file that it is for. By default that is the first table."""
    if not given:
        return {}
    if not isinstance(given, dict):
        return {FIRST_TABLE: given}
    if all(_INTEGER.fullmatch(key) for key in given):
        return {FIRST_TABLE: {code: "".join(label) for code, label in given.items()}}
    return dict(given)


def apply_codes(
    tables: list[NamedTable], options: Options, read: ReadCodeTable, log: Log
) -> list[NamedTable]:
    """Return the tables with the option `codes` attached to their columns."""
    for target, given in group_codes_by_target(options.codes).items():
        for codes in _read_code_lists(given, read):
            if not isinstance(codes, Table):
                tables = _attach_codes(tables, target, codes, options)
            elif fields := _parse_redcap_dictionary(codes):
                tables = _attach_redcap_codes(tables, fields, options)
            else:
                tables = _attach_codes(tables, target, _parse_code_table(codes), options)
        log.note(Informs.NOTE, "Numbers were read as the labels that the list of codes gives them.")
    return tables


def _read_code_lists(given: Codes, read: ReadCodeTable) -> Iterator[Table | Codes]:
    """Yield the table of each file among the items; then the rest as labels, or a single one as a sheet."""
    if isinstance(given, Mapping):
        yield given
        return
    for item in given:
        if is_file_name(item) and (table := read(item)):
            yield table
    others = [item for item in given if not is_file_name(item)]
    pairs = [item.partition("=") for item in others if re.match(r"[^=<>]+=.", item)]
    if pairs:  # "1=Lung" settles what labels in order left open
        yield {code: label for code, _, label in pairs}
    elif len(others) == 1:
        yield read(others[0]) or others[0].split(",")
    elif others:
        yield others


def _attach_redcap_codes(
    tables: list[NamedTable], fields: Mapping[str, Codes], options: Options
) -> list[NamedTable]:
    names = [name for name in fields if any(named.table.has(name) for named in tables)]
    if not names:
        raise InputError(f"No table has a field of the REDCap dictionary: {format_quoted(fields)}.")
    for name in names:
        tables = _attach_codes(tables, name, fields[name], options)
    return tables


def _attach_codes(tables: list[NamedTable], target: str, codes: Codes, options: Options) -> list[NamedTable]:
    """Attach codes to the files called `target` or, if there are none, to the columns of that name."""
    if isinstance(codes, Mapping):
        codes = {clean_text(code): clean_text(label) for code, label in codes.items()}
    elif len(codes) < 2:
        raise InputError(f"codes must be two or more labels, a file or a sheet, got {format_quoted(codes)}.")
    else:
        codes = [clean_text(label) for label in codes]
    is_target = [named.is_called(target) for named in tables]
    if target == FIRST_TABLE:
        is_target[0] = True
    if any(is_target):
        return [
            _attach_to_file(named, target, codes, options) if is_chosen else named
            for named, is_chosen in zip(tables, is_target, strict=True)
        ]
    if not any(named.table.has(target) for named in tables):
        raise InputError(f'codes names "{target}", which is no column and no file of this study.')
    return [_attach_to_column(named, target, codes) if named.table.has(target) else named for named in tables]


def _attach_to_file(named: NamedTable, target: str, codes: Codes, options: Options) -> NamedTable:
    """Give the codes to all columns, for use in those that prove to hold classes."""
    label_of = _number_labels(codes, _find_codes_in_use(named.table, options), target)
    return named.replace_columns(replace(column, file_codes=label_of) for column in named.table.columns)


def _attach_to_column(named: NamedTable, name: str, codes: Codes) -> NamedTable:
    """Let the codes stand for the cells of a column or, if it held vectors, for their indices."""
    columns = named.table.columns
    target = named.table.column(name, "codes")
    coded = [column for column in columns if column.name.startswith(f"{target.name}.")]
    if coded:
        label_of = _number_labels(codes, ["0"], target.name)
    else:
        coded = [column for column in columns if column.name == target.name]
        label_of = _number_labels(codes, target.to_levels().texts, name)
    return named.replace_columns(
        replace(column, codes=label_of) if column in coded else column for column in columns
    )


def _find_codes_in_use(table: Table, options: Options) -> list[str]:
    """Return the numbers that end the names of scores or, with none, those in the columns of classes."""
    endings = (re.search(r"\d+$", column.name) for column in table.columns if column.holds_fractions)
    codes_in_names = [ending[0] for ending in endings if ending]
    if len(codes_in_names) > 1:
        return codes_in_names
    stated = [options.truth, options.predicted, options.reads, *options.readers]
    names = [name for name in stated if name and table.has(name)]
    names += [name for name in table.names if has_word(name, "truth", "call") or is_named(name, "label")]
    codes_in_cells = []
    for column in map(table.column, names):
        if column.holds_numbers:
            codes_in_cells += column.to_levels().texts
    return codes_in_cells


def _number_labels(codes: Codes, in_use: Sequence[str], target: str) -> Mapping[str, str]:
    """Return each code's label. Labels in order count from 0 or from 1, as the codes in use show."""
    if isinstance(codes, Mapping):
        return codes
    from_zero = {str(code): label for code, label in enumerate(codes)}
    from_one = {str(code): label for code, label in enumerate(codes, 1)}
    numbers = {int(text) for text in in_use if text.isdigit()}
    if not numbers or 0 in numbers:
        return from_zero
    if len(codes) in numbers:
        return from_one
    answers = [
        Answer(meaning, {"codes": {target: [f"{code}={label}" for code, label in label_of.items()]}})
        for meaning, label_of in (("from 0", from_zero), ("from 1", from_one))
    ]
    raise ask(f'The codes of "{target}" could count from 0 or from 1.', "codes", *answers)


def _parse_redcap_dictionary(table: Table) -> dict[str, dict[str, str]]:
    """Return the codes of each field with choices, or nothing if the table is no REDCap dictionary."""
    codes_by_field = {}
    for header in _REDCAP_HEADERS:
        if not all(map(table.has, header)):
            continue
        columns = [table.column(name).to_labels().decode() for name in header]
        for field, kind, choices in zip(*columns, strict=True):
            if kind in ("radio", "dropdown", *_REDCAP_FIXED_CHOICES):
                items = _REDCAP_FIXED_CHOICES.get(kind, choices).split("|")
                pairs = (item.partition(",") for item in items)
                codes_by_field[field] = {code.strip(): label.strip() for code, _, label in pairs}
    return codes_by_field


def _is_integer(text: str) -> bool:
    return bool(_INTEGER.fullmatch(clean_text(text)))


def _parse_code_table(table: Table) -> Codes:
    """Read a column of codes and one of labels, in either order, or a column of labels alone."""
    columns = [column.to_labels().decode() for column in table.named_columns]
    names = [name for name in table.names if not is_generated_name(name)]
    if len(names) == 1:
        has_header = is_named(names[0], "label") or "name" in split_words(names[0])
        return columns[0] if has_header else (names[0], *columns[0])
    if any(map(_is_integer, names)):  # no header, so the first row is a code too
        columns = [(name, *cells) for name, cells in zip(names, columns, strict=True)]
    numeric = [cells for cells in columns if all(map(_is_integer, cells))]
    codes = numeric[0] if numeric else columns[0]
    labels = next((cells for cells in columns if cells is not codes and cells not in numeric), None)
    has_valid_codes = len(set(codes)) == len(codes) and MISSING.isdisjoint(map(fold_text, codes))
    if labels is None or len(numeric) > 1 or not has_valid_codes:
        raise InputError(
            "A list of codes must have one column with each code once, and one with its label. "
            f"The columns are {format_quoted(table.names)}."
        )
    return dict(zip(codes, labels, strict=True))
