"""What the numbers in a column or a file stand for."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from clineval.errors import Answer, InputError
from clineval.inputs.log import Log
from clineval.inputs.names import has_word, is_named, words_of
from clineval.inputs.questions import question
from clineval.inputs.study import FIRST_TABLE
from clineval.inputs.tables.files import is_table_file
from clineval.inputs.tables.paths import BOOK_AND_SHEET
from clineval.inputs.tables.table import Named, Table
from clineval.labels import MISSING, fold, quoted, tidy
from clineval.options import Options
from clineval.results.doubts import Informs

Codes = Mapping[str, str] | Sequence[str]  # each code's label, or the labels in order
# The columns of a REDCap data dictionary, as it is downloaded and as the API gives it.
_REDCAP = (
    ("Variable / Field Name", "Field Type", "Choices, Calculations, OR Slider Labels"),
    ("field_name", "field_type", "select_choices_or_calculations"),
)
_REDCAP_FIXED = {"yesno": "1, Yes | 0, No", "truefalse": "1, True | 0, False"}


def names_a_file(item: str) -> bool:
    return is_table_file(Path(item)) or bool(BOOK_AND_SHEET.fullmatch(item))


def by_target(given: Sequence[str] | dict[str, Any]) -> dict[str, Codes]:
    """Codes without a column or a file are the first table's."""
    if isinstance(given, dict) and given and all(re.fullmatch(r"-?\d+", key) for key in given):
        return {FIRST_TABLE: {code: "".join(label) for code, label in given.items()}}
    return dict(given) if isinstance(given, dict) else {FIRST_TABLE: given} if given else {}


def decoded(
    tables: Sequence[Named], options: Options, read: Callable[[str], Table | None], log: Log
) -> list[Named]:
    """`read` gives the table of a file or a sheet, and None for any other text."""
    found = list(tables)
    for target, given in by_target(options.codes).items():
        for codes in [given] if isinstance(given, Mapping) else _lists(given, read):
            if not isinstance(codes, Table):
                found = _applied(found, target, codes, options)
            elif fields := dict(_redcap_fields(codes)):
                if not (names := [name for name in fields if any(each.table.has(name) for each in found)]):
                    raise InputError(f"No table has a field of the REDCap dictionary: {quoted(fields)}.")
                for name in names:
                    found = _applied(found, name, fields[name], options)
            else:
                found = _applied(found, target, _code_list(codes), options)
        log.note(Informs.NOTE, "Numbers were read as the labels that the list of codes gives them.")
    return found


def _lists(items: Sequence[str], read: Callable[[str], Table | None]) -> Iterator[Table | Codes]:
    """Each file among the items; and the rest as labels, or as a sheet if there is but one."""
    yield from filter(None, map(read, filter(names_a_file, items)))
    rest = [item for item in items if not names_a_file(item)]
    if pairs := [item.partition("=") for item in rest if re.match(r"[^=<>]+=.", item)]:
        yield {code: label for code, _, label in pairs}  # they settle what labels in order left open
    elif len(rest) == 1:
        yield read(rest[0]) or rest[0].split(",")
    elif rest:
        yield rest


def _applied(tables: list[Named], target: str, codes: Codes, options: Options) -> list[Named]:
    """A column's codes stand for its cells at once. A file's are used where a column holds classes."""
    if not isinstance(codes, Mapping) and len(codes) < 2:
        raise InputError(f"codes must be two or more labels, a file or a sheet, got {quoted(codes)}.")
    listed = (
        {tidy(code): tidy(codes[code]) for code in codes}
        if isinstance(codes, Mapping)
        else tuple(map(tidy, codes))
    )
    whole = [
        each.is_called(target) or (target == FIRST_TABLE and not place) for place, each in enumerate(tables)
    ]
    if not any(whole) and not any(each.table.has(target) for each in tables):
        raise InputError(f'codes names "{target}", which is no column and no file of this study.')

    def coded(named: Named, is_whole: bool) -> Named:
        table, in_file = named.table, tuple(named.table.columns)
        if is_whole:
            own = _numbered(listed, _codes_in_use(table, options), target)
            return named.with_columns(replace(each, file_codes=own) for each in in_file)
        if any(whole) or not table.has(target):
            return named
        column = table.column(target, "codes")
        if parts := [each for each in in_file if each.name.startswith(f"{column.name}.")]:  # of a vector
            own = _numbered(listed, ["0"], column.name)
            return named.with_columns(replace(each, codes=own) if each in parts else each for each in in_file)
        own = _numbered(listed, column.distinct().texts, target)
        return named.with_columns(
            replace(each, codes=own) if each.name == column.name else each for each in in_file
        )

    return [coded(each, is_whole) for each, is_whole in zip(tables, whole, strict=True)]


def _codes_in_use(table: Table, options: Options) -> list[str]:
    """Those that end the names of scores or, with none, those in the columns that seem to hold classes."""
    ends = (re.search(r"\d+$", each.name) for each in table.columns if each.holds_fractions)
    if len(in_names := [end[0] for end in ends if end]) > 1:
        return in_names
    stated = [options.truth, options.predicted, options.reads, *options.readers]
    names = [name for name in stated if name and table.has(name)]
    names += [name for name in table.names if has_word(name, "truth", "call") or is_named(name, "label")]
    return [
        text
        for name in names
        if table.column(name).holds_numbers
        for text in table.column(name).distinct().texts
    ]


def _numbered(codes: Codes, used: Sequence[str], target: str) -> Mapping[str, str]:
    """Labels in order may count from 0 or from 1, and only the numbers in use can say which."""
    if isinstance(codes, Mapping):
        return codes
    numbers = {int(text) for text in used if text.isdigit()}
    ways = [{str(code): label for code, label in enumerate(codes, start)} for start in (0, 1)]
    if numbers and numbers.isdisjoint({0, len(codes)}):
        answers = (
            Answer(f"from {start}", {"codes": {target: [f"{code}={label}" for code, label in way.items()]}})
            for start, way in enumerate(ways)
        )
        raise question(f'The codes of "{target}" could count from 0 or from 1.', "codes", *answers)
    return ways[bool(numbers) and 0 not in numbers]


def _redcap_fields(table: Table) -> Iterator[tuple[str, dict[str, str]]]:
    for names in (names for names in _REDCAP if all(map(table.has, names))):
        for field, kind, choices in zip(
            *(table.column(name).labels().spelled_out() for name in names), strict=True
        ):
            if kind in ("radio", "dropdown", *_REDCAP_FIXED):
                pairs = (choice.partition(",") for choice in _REDCAP_FIXED.get(kind, choices).split("|"))
                yield field, {code.strip(): label.strip() for code, _, label in pairs}


def looks_like_codes(table: Table) -> bool:
    """A REDCap dictionary; or two columns, of which the first is named as one of codes."""
    is_list = len(table.names) == 2 and has_word(table.names[0], "codes")
    return is_list or any(all(map(table.has, names)) for names in _REDCAP)


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"-?\d+", tidy(text)))


def _code_list(table: Table) -> Codes:
    """Read a column of codes and one of labels, in either order, or a column of labels alone."""
    cells = [column.labels().spelled_out() for column in table.columns if not column.name.startswith("(")]
    names = [name for name in table.names if not name.startswith("(")]
    if len(names) == 1:  # labels in order, under a header or without one
        return (
            cells[0] if is_named(names[0], "label") or "name" in words_of(names[0]) else (names[0], *cells[0])
        )
    if any(map(_is_number, names)):  # no header, so the first row is a code too
        sides = [(name, *each) for name, each in zip(names, cells, strict=True)]
    else:
        sides = cells
    numbers = [side for side in sides if all(map(_is_number, side))]
    codes = numbers[0] if numbers else sides[0]
    labels = next((side for side in sides if side is not codes and side not in numbers), None)
    if (
        labels is None
        or len(numbers) > 1
        or len(set(codes)) < len(codes)
        or not MISSING.isdisjoint(map(fold, codes))
    ):
        raise InputError(
            "A list of codes must have one column with each code once, and one with its label. "
            f"The columns are {quoted(table.names)}."
        )
    return dict(zip(codes, labels, strict=True))
