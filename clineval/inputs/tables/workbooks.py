"""Read one sheet of a workbook."""

import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import ParseError

import numpy as np

from clineval.errors import Answer, InputError
from clineval.inputs.limits import MAX_SHEET_BYTES, check_extent
from clineval.inputs.log import Log, Sheet
from clineval.inputs.names import has_word
from clineval.inputs.questions import question
from clineval.inputs.study import FIRST_TABLE
from clineval.inputs.tables.cell_values import cell_text
from clineval.inputs.tables.damage import reading_as
from clineval.inputs.tables.grid import HEAD, names_found, pack_rows, to_grid, to_table
from clineval.inputs.tables.sheets import Survey, survey_ods, survey_xlsx
from clineval.inputs.tables.table import CONVENTIONAL_KEYS, Table
from clineval.labels import counted, find_label, label_key, quoted
from clineval.results.doubts import Doubt, Informs

_MOST_EMPTY_CELLS = 5_000_000


def _check_unpacked_size(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if any(member.file_size > MAX_SHEET_BYTES for member in archive.infolist()):
                raise InputError(
                    f"{path.name} is past the limit of {MAX_SHEET_BYTES:,} bytes in a sheet, once unpacked. "
                    "Save only the rows and columns that you need."
                )


class _Book:
    """calamine takes memory for the whole rectangle around a sheet's cells, so each is surveyed first."""

    def __init__(self, path: Path) -> None:
        from python_calamine import CalamineWorkbook

        self.path, self._ending = path, path.suffix.lower()
        _check_unpacked_size(path)
        self._surveys = survey_ods(path) if self._ending == ".ods" else {}
        for name, survey in self._surveys.items():  # all sheets of an .ods are loaded on opening
            self._check_extent(name, survey)
        self.workbook = CalamineWorkbook.from_path(path)

    def survey(self, name: str) -> Survey:
        if name not in self._surveys and self._ending in (".xlsx", ".xlsm"):
            self._surveys[name] = survey_xlsx(self.path, name)
            self._check_extent(name, self._surveys[name])
        return self._surveys.get(name, Survey())

    def _check_extent(self, name: str, survey: Survey) -> None:
        height, width = survey.lowest[0] + 1, survey.rightmost[1] + 1
        if height * width - survey.cells > max(_MOST_EMPTY_CELLS, 10 * survey.cells):
            from xlsxwriter.utility import xl_rowcol_to_cell

            far = " and ".join(
                xl_rowcol_to_cell(*at) for at in dict.fromkeys((survey.lowest, survey.rightmost))
            )
            raise InputError(
                f'Sheet "{name}" of {self.path.name} has only {counted(survey.cells, "filled cell")}, but '
                f"reaches to {far}. Delete what stands far from the table, or copy the table to a new file.",
                rows=[height],
            )
        check_extent(self.path.name, height - HEAD, width)

    def rows(self, name: str, most: int | None = None) -> list[list[str]]:
        """The cells as text. An error keeps its text, so that it is never taken for a blank."""
        from python_calamine import CellError

        faults = self.survey(name).faults
        with_merges = most is None and self._ending != ".ods"
        sheet = self.workbook.get_sheet_by_name(name, load_merged_cells=with_merges)
        rows = [
            [cell.value if type(cell) is CellError else cell_text(cell) for cell in row]
            for row in sheet.to_python(skip_empty_area=False, nrows=most, preserve_errors=True)
        ]
        for (row, column), text in faults.items() if most is None else ():
            rows += ([] for _ in range(row + 1 - len(rows)))
            rows[row] += [""] * (column + 1 - len(rows[row]))
            rows[row][column] = text
        width = max(map(len, rows), default=0)
        for cells in rows:
            cells += [""] * (width - len(cells))
        for (top, left), (bottom, _) in sheet.merged_cell_ranges if with_merges else ():
            # A cell merged down over a patient's slides speaks for each of them.
            for cells in rows[top + 1 : bottom + 1]:
                if left < width and any(cells):
                    cells[left] = rows[top][left]
        return rows


@contextmanager
def _opened(path: Path) -> Iterator[_Book]:
    from python_calamine import CalamineError

    advice = "Save it again as .xlsx, without a password"
    with reading_as("a workbook", path, CalamineError, KeyError, ParseError, advice=advice):
        book = _Book(path)
        with book.workbook:
            yield book


def sheet_names(path: Path) -> list[str]:
    with _opened(path) as book:
        return book.workbook.sheet_names


def read_workbook(path: Path, sheet: str | None, wanted: Collection[str], role: str, log: Log) -> Table:
    with _opened(path) as book:
        names = book.workbook.sheet_names
        place = _choose_sheet(book, wanted, role, log) if sheet is None else find_label(sheet, names)
        if place is None:
            raise InputError(
                f'{path.name} has no sheet "{sheet}". Its sheets are {quoted(names)}.', option="sheet"
            )
        name = names[place]
        if role == FIRST_TABLE:
            log.sheets += [Sheet(path, each, each == name) for each in names]
        grid, spans = log.parsed(
            name, lambda: (to_grid(pack_rows(book.rows(name)), path.name), book.survey(name).hidden)
        )
    table = to_table(grid, wanted, path.name, role, log)
    starts, stops = np.searchsorted(
        table.rows, [[span.start for span in spans], [span.stop for span in spans]]
    )
    if hidden := int((stops - starts).sum()):
        log.note(
            Doubt.HIDDEN_ROWS,
            f"Read with the rest, though hidden or filtered out in the {role}: {counted(hidden, 'row')}.",
            "To leave rows out, delete them or use the where option.",
        )
    return table


def _choose_sheet(book: _Book, wanted: Collection[str], role: str, log: Log) -> int:
    """Return the place of the one visible sheet that fits the wanted columns. Ask if several do."""
    from python_calamine import SheetVisibleEnum

    sheets = book.workbook.sheets_metadata
    if len(sheets) == 1:
        return 0
    merits, headers = {}, {}
    for place, about in enumerate(sheets):
        is_visible = about.visible == SheetVisibleEnum.Visible
        rows = log.parsed((about.name, HEAD), partial(book.rows, about.name, HEAD)) if is_visible else []
        if widest := max((sum(map(bool, row)) for row in rows), default=0):
            header = max(rows, key=lambda row: (names_found(row, wanted), sum(map(bool, row))))
            headers[place] = set(map(label_key, filter(None, header)))
            merits[place] = (names_found(header, wanted), widest > 1, not has_word(about.name, "codes"))
    best = max(merits, key=merits.__getitem__, default=0)

    def fits_too(place: int) -> bool:
        """Whether it ranks with the best, or has the columns that the user named and most of the rest."""
        shared = headers[place] & headers[best]
        named = headers[best].intersection(wanted) - CONVENTIONAL_KEYS
        is_alike = len(shared) > max(1, min(len(headers[place]), len(headers[best])) / 2)
        return merits[place] == merits[best] or (is_alike and named <= shared)

    fitting = [sheets[place].name for place in merits if fits_too(place)]
    if len(fitting) > 1:
        raise _ask_for_sheet(book.path, fitting, role, log)
    if len(merits) > 1:
        log.note(
            Informs.NOTE,
            f"The {role} is a workbook with {len(merits)} sheets in use, and sheet {best + 1} was read.",
            "The sheet option chooses another.",
        )
    return best


def _ask_for_sheet(path: Path, names: list[str], role: str, log: Log) -> InputError:
    text = f"{path.name} has several sheets that could be the {role}: {quoted(names)}."
    if role != FIRST_TABLE and not role.startswith("joined"):
        return InputError(f"{text} Name one after the file, as in {path.name}#{names[0]}.")
    if role == FIRST_TABLE:
        tables = " ".join(f'"{path.name}#{name}"' for name in names)
        text += f" To stack them, give each as a table: {tables}"
    has_other_files = log.given.join or log.given.sheet
    answers = (
        Answer(f"read {name}", {"sheet": {path.name: name} if has_other_files else name}) for name in names
    )
    return question(text, "sheet", *answers)
