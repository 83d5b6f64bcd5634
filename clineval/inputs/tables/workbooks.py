"""Read one sheet of an Excel or OpenDocument workbook.

calamine reads the cells. What it does not tell comes from a survey of the sheet's XML: the extent, the hidden
rows, and the formulas without a value.
"""

import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from operator import itemgetter
from pathlib import Path
from typing import IO, NamedTuple
from xml.etree import ElementTree

import numpy as np

from clineval.core.errors import Answer, InputError
from clineval.core.labels import find_label, format_count, format_quoted, normalise_label
from clineval.inputs.asking import ask
from clineval.inputs.limits import MAX_SHEET_BYTES, check_extent
from clineval.inputs.log import Log, WorkbookSheet
from clineval.inputs.names import has_word
from clineval.inputs.study import FIRST_TABLE
from clineval.inputs.tables.binary import report_damage
from clineval.inputs.tables.cell_values import NO_VALUE, cell_to_text
from clineval.inputs.tables.grid import HEAD_ROWS, CellGrid, count_wanted_names, find_table, pack_rows
from clineval.inputs.tables.table import CONVENTIONAL_KEYS, Table
from clineval.results.doubts import Doubt, Informs

CellPosition = tuple[int, int]  # row and column, from 0

_MAX_EMPTY_CELLS = 5_000_000
_XML_BLOCK_SIZE = 1 << 22  # bytes
_EXCEL_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!")

# Patterns, because a parser would take longer than all the rest of reading a large sheet.
_CELL_START = rb'<(?:\w+:)?c\s(?:[^>]*?\s)??r="([A-Z]+)(\d+)"'
_FILLED_CELL = re.compile(_CELL_START + rb"[^>]*(?<!/)>(?!\s*</)")
_FORMULA_CELL = re.compile(_CELL_START + rb"[^>]*(?<!/)>\s*<(?:\w+:)?f\b.*?</(?:\w+:)?c>", re.DOTALL)
_STORED_VALUE = re.compile(rb"<(?:\w+:)?(?:v|t)\b[^>]*>([^<]*)")
_HIDDEN_ROW = re.compile(rb'<(?:\w+:)?row(?=[^>]*\shidden="(?:1|true)")[^>]*\sr="(\d+)"')


def read_workbook(path: Path, sheet: str | None, wanted: Collection[str], role: str, log: Log) -> Table:
    """Read the named sheet or, with no name, the one whose header best fits the wanted column names."""
    with _open_workbook(path) as book:
        names = book.calamine.sheet_names
        index = _choose_sheet(book, wanted, role, log) if sheet is None else find_label(sheet, names)
        if index is None:
            raise InputError(
                f'{path.name} has no sheet "{sheet}". Its sheets are {format_quoted(names)}.', option="sheet"
            )
        chosen = names[index]
        if role == FIRST_TABLE:
            log.sheets += [WorkbookSheet(path, name, name == chosen) for name in names]
        grid, hidden_rows = log.parse_cached(chosen, partial(book.read_grid, chosen))
    table = find_table(grid, wanted, path.name, role, log)
    _note_hidden_rows(table, hidden_rows, role, log)
    return table


def list_sheet_names(path: Path) -> list[str]:
    """Return the names of a workbook's sheets, hidden ones included."""
    with _open_workbook(path) as book:
        return book.calamine.sheet_names


def _note_hidden_rows(table: Table, hidden_rows: list[range], role: str, log: Log) -> None:
    starts = np.searchsorted(table.rows, [span.start for span in hidden_rows])
    stops = np.searchsorted(table.rows, [span.stop for span in hidden_rows])
    if count := int((stops - starts).sum()):
        log.note(
            Doubt.HIDDEN_ROWS,
            f"Read with the rest, though hidden or filtered out in the {role}: {format_count(count, 'row')}.",
            "To leave rows out, delete them or use the where option.",
        )


# Reading the cells


@dataclass
class _SheetSurvey:
    """What a sheet's XML tells before its cells are loaded."""

    filled_count: int = 0
    lowest: CellPosition = (0, 0)
    rightmost: CellPosition = (0, 0)
    hidden_rows: list[range] = field(default_factory=list)  # numbered from 1
    errors: dict[CellPosition, str] = field(default_factory=dict)  # in cells that would be read as blank

    def extend_to(self, position: CellPosition) -> None:
        self.lowest = max(self.lowest, position)
        self.rightmost = max(self.rightmost, position, key=itemgetter(1))


class _Workbook:
    """An open workbook. Each sheet is surveyed first, as calamine takes memory for its whole rectangle."""

    def __init__(self, path: Path) -> None:
        from python_calamine import CalamineWorkbook

        self.path = path
        self._ending = path.suffix.lower()
        _check_unpacked_size(path)
        self._surveys = _survey_ods(path) if self._ending == ".ods" else {}
        for name, survey in self._surveys.items():  # all sheets of an .ods are loaded on opening
            self._check_extent(name, survey)
        self.calamine = CalamineWorkbook.from_path(path)

    def read_grid(self, name: str) -> tuple[CellGrid, list[range]]:
        """Return the cells of a sheet, and its hidden rows."""
        grid = CellGrid.from_batches(pack_rows(self.read_rows(name)), self.path.name)
        return grid, self._survey(name).hidden_rows

    def read_rows(self, name: str, limit: int | None = None) -> list[list[str]]:
        """Return the cells of a sheet as text. An error keeps its text, so that it is not taken for a blank.

        With a `limit`, return only so many rows, and leave formulas and merged cells as calamine gives them.
        """
        from python_calamine import CellError

        survey = self._survey(name)
        with_merges = limit is None and self._ending != ".ods"
        sheet = self.calamine.get_sheet_by_name(name, load_merged_cells=with_merges)
        rows = [
            [cell.value if type(cell) is CellError else cell_to_text(cell) for cell in row]
            for row in sheet.to_python(skip_empty_area=False, nrows=limit, preserve_errors=True)
        ]
        if limit is None:
            _insert_errors(rows, survey.errors)
        width = max(map(len, rows), default=0)
        for cells in rows:
            cells += [""] * (width - len(cells))
        if with_merges:
            for (top, left), (bottom, _) in sheet.merged_cell_ranges:
                # A cell merged down over a patient's slides speaks for each of them.
                for cells in rows[top + 1 : bottom + 1]:
                    if left < width and any(cells):
                        cells[left] = rows[top][left]
        return rows

    def _survey(self, name: str) -> _SheetSurvey:
        """Return a sheet's survey, which is empty for .xls and .xlsb. Refuse a sheet that is too large."""
        if name not in self._surveys and self._ending in (".xlsx", ".xlsm"):
            self._surveys[name] = _survey_xlsx(self.path, name)
            self._check_extent(name, self._surveys[name])
        return self._surveys.get(name, _SheetSurvey())

    def _check_extent(self, name: str, survey: _SheetSurvey) -> None:
        height = survey.lowest[0] + 1
        width = survey.rightmost[1] + 1
        if height * width - survey.filled_count > max(_MAX_EMPTY_CELLS, 10 * survey.filled_count):
            from xlsxwriter.utility import xl_rowcol_to_cell

            positions = dict.fromkeys((survey.lowest, survey.rightmost))
            far_cells = " and ".join(xl_rowcol_to_cell(*position) for position in positions)
            raise InputError(
                f'Sheet "{name}" of {self.path.name} has only '
                f"{format_count(survey.filled_count, 'filled cell')}, but reaches to {far_cells}. Delete "
                "what stands far from the table, or copy the table to a new file.",
                rows=[height],
            )
        check_extent(self.path.name, height - HEAD_ROWS, width)


@contextmanager
def _open_workbook(path: Path) -> Iterator[_Workbook]:
    from python_calamine import CalamineError

    advice = "Save it again as .xlsx, without a password"
    with report_damage("a workbook", path, CalamineError, KeyError, ElementTree.ParseError, advice=advice):
        book = _Workbook(path)
        with book.calamine:
            yield book


def _check_unpacked_size(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if any(member.file_size > MAX_SHEET_BYTES for member in archive.infolist()):
            raise InputError(
                f"{path.name} is past the limit of {MAX_SHEET_BYTES:,} bytes in a sheet, once unpacked. "
                "Save only the rows and columns that you need."
            )


def _insert_errors(rows: list[list[str]], errors: dict[CellPosition, str]) -> None:
    """Write each error into its cell, and add rows and cells where it lies beyond those that were read."""
    for (row, column), text in errors.items():
        while len(rows) <= row:
            rows.append([])
        rows[row] += [""] * (column + 1 - len(rows[row]))
        rows[row][column] = text


# Choosing the sheet


class _SheetCandidate(NamedTuple):
    number: int  # its index in the workbook
    name: str
    header_keys: set[str]
    score: tuple[int, bool, bool]


def _choose_sheet(book: _Workbook, wanted: Collection[str], role: str, log: Log) -> int:
    """Return the index of the one visible sheet that fits the wanted columns. Ask if several do."""
    if len(book.calamine.sheet_names) == 1:
        return 0
    candidates = list(_score_sheets(book, wanted, log))
    if not candidates:
        return 0
    best = max(candidates, key=lambda sheet: sheet.score)
    fitting = [sheet.name for sheet in candidates if _is_as_good(sheet, best, wanted)]
    if len(fitting) > 1:
        raise _ask_for_sheet(book.path, fitting, role, log)
    if len(candidates) > 1:
        log.note(
            Informs.NOTE,
            f"The {role} is a workbook with {len(candidates)} sheets in use, "
            f"and sheet {best.number + 1} was read.",
            "The sheet option chooses another.",
        )
    return best.number


def _score_sheets(book: _Workbook, wanted: Collection[str], log: Log) -> Iterator[_SheetCandidate]:
    """Yield each visible sheet that is not empty, scored by its first rows."""
    from python_calamine import SheetVisibleEnum

    for index, sheet in enumerate(book.calamine.sheets_metadata):
        if sheet.visible != SheetVisibleEnum.Visible:
            continue
        rows = log.parse_cached((sheet.name, HEAD_ROWS), partial(book.read_rows, sheet.name, HEAD_ROWS))
        width = max(map(_count_filled, rows), default=0)
        if width:
            header = max(rows, key=lambda row: (count_wanted_names(row, wanted), _count_filled(row)))
            score = (count_wanted_names(header, wanted), width > 1, not has_word(sheet.name, "codes"))
            yield _SheetCandidate(
                index, sheet.name, {normalise_label(cell) for cell in header if cell}, score
            )


def _count_filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _is_as_good(sheet: _SheetCandidate, best: _SheetCandidate, wanted: Collection[str]) -> bool:
    """Return whether a sheet scores as the best, or has the columns that the user named and most others."""
    shared = sheet.header_keys & best.header_keys
    named_by_user = best.header_keys.intersection(wanted) - CONVENTIONAL_KEYS
    is_alike = len(shared) > max(1, min(len(sheet.header_keys), len(best.header_keys)) / 2)
    return sheet.score == best.score or (is_alike and named_by_user <= shared)


def _ask_for_sheet(path: Path, names: list[str], role: str, log: Log) -> InputError:
    text = f"{path.name} has several sheets that could be the {role}: {format_quoted(names)}."
    if role != FIRST_TABLE and not role.startswith("joined"):
        return InputError(f"{text} Name one after the file, as in {path.name}#{names[0]}.")
    if role == FIRST_TABLE:
        tables = " ".join(f'"{path.name}#{name}"' for name in names)
        text += f" To stack them, give each as a table: {tables}"
    has_other_files = log.given.join or log.given.sheet
    answers = (
        Answer(f"read {name}", {"sheet": {path.name: name} if has_other_files else name}) for name in names
    )
    return ask(text, "sheet", *answers)


# Surveying the XML


def _survey_xlsx(path: Path, name: str) -> _SheetSurvey:
    survey = _SheetSurvey()
    with zipfile.ZipFile(path) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        sheets = {sheet.get("name"): sheet for sheet in book.iterfind("{*}sheets/{*}sheet")}
        sheet_attributes = _get_attributes(sheets[name])
        targets = {link.get("Id"): link.attrib["Target"] for link in links}
        member = "xl/" + targets[sheet_attributes["id"]].lstrip("/").removeprefix("xl/")
        # XlsxWriter stores 0 for each formula, and asks for all to be calculated on opening.
        is_uncalculated = any(
            settings.get("fullCalcOnLoad") in ("1", "true") for settings in book.iterfind("{*}calcPr")
        )
        with archive.open(member) as file:
            for xml in _read_whole_rows(file):
                _survey_xlsx_rows(xml, is_uncalculated, survey)
    return survey


def _read_whole_rows(file: IO[bytes]) -> Iterator[bytes]:
    """Yield a sheet's XML in blocks that each end with the end of a row."""
    remainder = b""
    while block := file.read(_XML_BLOCK_SIZE):
        rows, end, remainder = (remainder + block).rpartition(b"row>")
        yield rows + end


def _survey_xlsx_rows(xml: bytes, is_uncalculated: bool, survey: _SheetSurvey) -> None:
    if cells := _FILLED_CELL.findall(xml):
        survey.filled_count += len(cells)
        survey.extend_to(_parse_reference(*cells[-1]))
        last_in_each_column = (_parse_reference(*cell) for cell in dict(cells).items())
        survey.extend_to(max(last_in_each_column, key=itemgetter(1)))
    if b"hidden=" in xml:
        survey.hidden_rows += (range(row, row + 1) for row in map(int, _HIDDEN_ROW.findall(xml)))
    if b"<f" in xml or b":f" in xml:
        for cell in _FORMULA_CELL.finditer(xml):
            if not _has_stored_value(cell[0], is_uncalculated):
                survey.errors[_parse_reference(cell[1], cell[2])] = NO_VALUE


def _has_stored_value(cell_xml: bytes, is_uncalculated: bool) -> bool:
    stored = _STORED_VALUE.search(cell_xml)
    if not stored or (is_uncalculated and stored[1] == b"0"):
        return False
    is_text = b't="str"' in cell_xml or b't="inlineStr"' in cell_xml  # which may rightly be empty
    return is_text or bool(stored[1].strip())


def _parse_reference(letters: bytes, digits: bytes) -> CellPosition:
    """Return the position of a cell such as AB12."""
    column = 0
    for letter in letters:
        column = 26 * column + letter - ord("A") + 1
    return int(digits) - 1, column - 1


def _get_attributes(element: ElementTree.Element) -> dict[str, str]:
    """Return an element's attributes by their names without the namespace."""
    return {name.rpartition("}")[2]: value for name, value in element.items()}


def _survey_ods(path: Path) -> dict[str, _SheetSurvey]:
    surveys: dict[str, _SheetSurvey] = {}
    survey = _SheetSurvey()
    row = 0
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as file:
        for _, element in ElementTree.iterparse(file):
            if element.tag.endswith("}table-row"):
                row += _survey_ods_row(element, row, survey)
                element.clear()
            elif element.tag.endswith("}table"):
                surveys[_get_attributes(element).get("name", "")] = survey
                survey = _SheetSurvey()
                row = 0
    return surveys


def _survey_ods_row(element: ElementTree.Element, row: int, survey: _SheetSurvey) -> int:
    """Add a row's element to the survey, and return the number of rows that it stands for."""
    row_attributes = _get_attributes(element)
    height = int(row_attributes.get("number-rows-repeated", 1))
    if row_attributes.get("visibility", "visible") != "visible":
        survey.hidden_rows.append(range(row + 1, row + height + 1))
    column = 0
    for cell in element:
        attributes = _get_attributes(cell)
        width = int(attributes.get("number-columns-repeated", 1))
        if "value-type" in attributes or "formula" in attributes:
            survey.filled_count += height * width
            survey.extend_to((row + height - 1, column + width - 1))
            if error := _find_ods_error(cell, attributes.get("value-type")):
                positions = product(range(row, row + height), range(column, column + width))
                survey.errors.update(dict.fromkeys(positions, error))
        column += width
    return height


def _find_ods_error(cell: ElementTree.Element, value_type: str | None) -> str | None:
    """Return the text for a cell that holds an error or a formula without a value, and else None."""
    if value_type is None and not len(cell):
        return NO_VALUE
    text = "".join(cell.itertext()).strip() if value_type == "error" else ""
    if not text:
        return None
    # LibreOffice has errors of its own, such as Err:502, and translates the others.
    return text if text in _EXCEL_ERRORS else "#ERROR!"
