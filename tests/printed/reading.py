"""Reading what was printed: cells by their names, and numbers at the precision that they show."""

import re

import numpy as np
import openpyxl

NUMBER = r"NA|[−-]?(?:∞|\d+(?:\.\d+)?)"
_COHORT = re.compile(r"(?:the )?(internal|external) cohort|cohort (internal|external)", re.IGNORECASE)


def tidied(text):
    """With plain spaces and no footnote mark. "The internal cohort" and "cohort internal" are "internal"."""
    text = " ".join(("" if text is None else str(text)).split()).rstrip("*†‡§¶ ")
    return _COHORT.sub(lambda found: (found[1] or found[2]).lower(), text)


def _rounds_to(value, printed):
    if printed == "NA":
        return np.isnan(value)
    shown = float(printed.replace("−", "-").replace("∞", "inf"))
    return shown == value or abs(shown - value) <= 0.5001 * 10.0 ** -len(printed.partition(".")[2])


def _pattern(wording):
    """In a wording, {} stands for a number, and {ci} for an estimate with its two limits.

    The limits are in parentheses of their own, or inline, as in "(difference 0.07, 95% CI −0.04 to 0.18)".
    {counted} stands for an estimate with its limits and its counts. Parentheses may end in a citation.
    """
    number, level = f"({NUMBER})", "(?:95% CI )?"
    closing = r"(?:; (?:Table|Figure)[^()]*)?\)"
    apart = rf" \({level}{number}(?:,| to) {number}{closing}"
    inline = rf", {level}{number} to {number}(?=[;)])"
    counted = rf"{number} \({level}{number} to {number}; {number} of {number}{closing}"
    pattern = re.escape(wording).replace(r"\{ci\}", f"{number}(?:{apart}|{inline})")
    return pattern.replace(r"\{counted\}", counted).replace(r"\{\}", number)


def _agree(found, values):
    numbers = [number for value in values for number in np.ravel(value)]
    printed = [text for text in found.groups() if text is not None]
    return all(_rounds_to(*pair) for pair in zip(numbers, printed, strict=True))


def reads(text, wording, *values):
    """Whether the whole text is the wording, with these values rounded into it."""
    found = re.fullmatch(_pattern(wording), tidied(text))
    return bool(found) and _agree(found, values)


def assert_says(text, wording, *values):
    """Somewhere in the text stands the wording, with these values rounded into it."""
    __tracebackhide__ = True
    places = list(re.finditer(_pattern(wording), tidied(text)))
    assert places, f"{wording!r} is not in: {tidied(text)}"
    assert any(_agree(place, values) for place in places), f"{values} in none of {[at[0] for at in places]}"


def reads_p(text, p):
    return p < 0.001 if tidied(text) == "< 0.001" else reads(text, "{}", p)


class Table:
    """A sheet of tables.xlsx. A row is (subhead, name), and a column is (spanner, title)."""

    def __init__(self, sheet):
        self.name = sheet.title
        lines = [[tidied(cell.value) for cell in row] for row in sheet.iter_rows()]
        body = sheet[sheet.freeze_panes].row - 1
        spanners = lines[2] if body == 4 else [""] * len(lines[2])
        for merged in sheet.merged_cells.ranges:
            if merged.min_row == 3 and body == 4:
                spanners[merged.min_col : merged.max_col] = [spanners[merged.min_col - 1]] * (
                    merged.max_col - merged.min_col
                )
        self.columns = list(zip(spanners, lines[body - 1], strict=True))
        self.caption, self.footnote = lines[1][0], lines[-1][0]
        self.rows, subhead = [], ""
        for number, line in enumerate(lines[body:-1], body + 1):
            if sheet.cell(number, 1).font.bold:
                subhead = line[0]
            else:
                self.rows.append(((subhead, line[0]), dict(zip(self.columns, line, strict=True))))

    def names(self, subhead=""):
        return [name for (under, name), _ in self.rows if under == subhead]

    def cell(self, row, column):
        """A row or column that stands under no heading may be given by its name alone."""
        row, column = (("", each) if isinstance(each, str) else each for each in (row, column))
        found = [cells for name, cells in self.rows if name == row]
        assert len(found) == 1, f"{self.name}: {len(found)} rows are {row}, of {[at for at, _ in self.rows]}"
        assert column in self.columns, f"{self.name}: {column} is not among {self.columns}"
        return found[0][column]


def read_tables(path):
    return {sheet.title: Table(sheet) for sheet in openpyxl.load_workbook(path) if sheet.title != "Index"}
