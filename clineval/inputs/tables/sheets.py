"""What calamine does not tell of a sheet: its extent, hidden rows, and cells without a value."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from operator import itemgetter
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

NO_VALUE = "#NO VALUE!"
_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!")
Place = tuple[int, int]  # row and column, from 0

# Patterns, because a parser would take longer than all the rest of reading a large sheet.
_CELL = rb'<(?:\w+:)?c\s(?:[^>]*?\s)??r="([A-Z]+)(\d+)"'
_FILLED = re.compile(_CELL + rb"[^>]*(?<!/)>(?!\s*</)")
_FORMULA = re.compile(_CELL + rb"[^>]*(?<!/)>\s*<(?:\w+:)?f\b.*?</(?:\w+:)?c>", re.DOTALL)
_STORED = re.compile(rb"<(?:\w+:)?(?:v|t)\b[^>]*>([^<]*)")
_HIDDEN = re.compile(rb'<(?:\w+:)?row(?=[^>]*\shidden="(?:1|true)")[^>]*\sr="(\d+)"')


@dataclass
class Survey:
    cells: int = 0  # that hold something
    lowest: Place = (0, 0)
    rightmost: Place = (0, 0)
    hidden: list[range] = field(default_factory=list)  # rows, from 1
    faults: dict[Place, str] = field(default_factory=dict)  # the text for cells that would be read as blank

    def reach(self, place: Place) -> None:
        self.lowest = max(self.lowest, place)
        self.rightmost = max(self.rightmost, place, key=itemgetter(1))


def _place(letters: bytes, digits: bytes) -> Place:
    return int(digits) - 1, reduce(lambda number, letter: 26 * number + letter - 64, letters, 0) - 1


def survey_xlsx(path: Path, name: str) -> Survey:
    with zipfile.ZipFile(path) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        sheet = {each.get("name"): each for each in book.iterfind("{*}sheets/{*}sheet")}[name]
        target = {link.get("Id"): link.attrib["Target"] for link in links}[_attributes(sheet)["id"]]
        # XlsxWriter stores 0 for each formula, and asks for all to be calculated on opening.
        uncalculated = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
        survey = Survey()
        with archive.open("xl/" + target.lstrip("/").removeprefix("xl/")) as file:
            for rows in _whole_rows(file):
                _survey_rows(rows, uncalculated, survey)
    return survey


def _whole_rows(file: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while block := file.read(1 << 22):
        rows, end, rest = (rest + block).rpartition(b"row>")
        yield rows + end


def _survey_rows(rows: bytes, uncalculated: bool, survey: Survey) -> None:
    if cells := _FILLED.findall(rows):
        survey.cells += len(cells)
        survey.reach(_place(*cells[-1]))
        survey.reach(max((_place(*cell) for cell in dict(cells).items()), key=itemgetter(1)))
    if b"hidden=" in rows:
        survey.hidden += (range(row, row + 1) for row in map(int, _HIDDEN.findall(rows)))
    if b"<f" in rows or b":f" in rows:
        for cell in _FORMULA.finditer(rows):
            stored = _STORED.search(cell[0])
            is_text = b't="str"' in cell[0] or b't="inlineStr"' in cell[0]  # which may rightly be empty
            if not stored or not (is_text or stored[1].strip()) or (uncalculated and stored[1] == b"0"):
                survey.faults[_place(cell[1], cell[2])] = NO_VALUE


def _attributes(element: ElementTree.Element) -> dict[str, str]:
    return {name.rpartition("}")[2]: value for name, value in element.items()}


def survey_ods(path: Path) -> dict[str, Survey]:
    surveys: dict[str, Survey] = {}
    survey, row = Survey(), 0
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as file:
        for _, element in ElementTree.iterparse(file):
            if element.tag.endswith("}table-row"):
                row += _survey_ods_row(element, row, survey)
                element.clear()
            elif element.tag.endswith("}table"):
                surveys[_attributes(element).get("name", "")] = survey
                survey, row = Survey(), 0
    return surveys


def _survey_ods_row(element: ElementTree.Element, row: int, survey: Survey) -> int:
    """Returns the number of rows that the element stands for."""
    about = _attributes(element)
    height = int(about.get("number-rows-repeated", 1))
    if about.get("visibility", "visible") != "visible":
        survey.hidden.append(range(row + 1, row + height + 1))
    column = 0
    for cell in element:
        about = _attributes(cell)
        width = int(about.get("number-columns-repeated", 1))
        if "value-type" in about or "formula" in about:
            survey.cells += height * width
            survey.reach((row + height - 1, column + width - 1))
            fault = "".join(cell.itertext()).strip() if about.get("value-type") == "error" else ""
            if fault or ("value-type" not in about and not len(cell)):
                # LibreOffice has errors of its own, such as Err:502, and translates the others.
                text = NO_VALUE if not fault else fault if fault in _ERRORS else "#ERROR!"
                block = ((row + down, column + across) for down in range(height) for across in range(width))
                survey.faults.update(dict.fromkeys(block, text))
        column += width
    return height
