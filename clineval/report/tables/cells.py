"""An estimate becomes a cell, which keeps its values beside its text. Every NA gets its reason."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan
from typing import Literal

from clineval.report.blocks import Cell, Quantity
from clineval.report.numbers import NA, Bare
from clineval.report.report import Report
from clineval.results.caveats import Caveat, CaveatKind
from clineval.results.counts import Share
from clineval.results.estimates import Estimate

Form = Literal["value", "exact", "per thousand", "fraction", "cases", "p", "adjusted p", "non-inferior"]
COUNTED: tuple[Form, ...] = ("fraction", "value")
TESTED: tuple[Form, ...] = ("value", "p")

_MARKED = (CaveatKind.SHARED_OUTPUTS, CaveatKind.SOME_RUNS)
_WHY_NA = (
    *(CaveatKind.UNDEFINED, CaveatKind.LACKS_TARGET_CLASSES, CaveatKind.NO_SHARED_CLASS),
    *(CaveatKind.AIM_NOT_SHOWN, CaveatKind.AIM_OUT_OF_REACH),
)
_MARKS = "*†‡§¶"


@dataclass(frozen=True)
class EstimateCell:
    """What to print of an estimate, once its whole column is known."""

    row: Estimate | None
    form: Form = "value"
    digits: int | None = None  # in place of the measure's usual decimals
    says_cases: bool = False  # it is about other cases than its neighbours are


def count_cell(report: Report, count: float) -> Cell:
    """A number, which a workbook can sum, unless the style would set it differently."""
    text = report.style.mean_count(count)
    return int(text) if text.isdigit() else Quantity(text, report.style.whole_part(text), (count,))


def share_cell(report: Report, share: Share, *, percent: bool = False) -> Quantity:
    """As in 23/25, or 23 (92.0%)."""
    part, whole = map(report.style.mean_count, share)
    return Quantity(
        f"{part} ({report.style.percent(share.value, 1)})" if percent else f"{part}/{whole}",
        report.style.whole_part(part),
        share,
        is_fraction=True,
    )


class CellPrinter:
    """Prints the cells of one table, and gathers the footnotes that they need."""

    def __init__(self, report: Report) -> None:
        self._report, self._style = report, report.style
        self._marks: dict[Caveat, str] = {}
        self.has_intervals = self.has_points = False

    def column(self, cells: Sequence[Cell | EstimateCell]) -> list[Cell]:
        rows = [cell.row for cell in cells if isinstance(cell, EstimateCell) and cell.row]
        signed = any(row.conf_low < 0 for row in rows)
        return [self._cell(cell, signed) if isinstance(cell, EstimateCell) else cell for cell in cells]

    def footnotes(self) -> list[str]:
        notes = {mark: self._report.render(caveat) for caveat, mark in self._marks.items()}
        return [f"{mark} {note[0].upper()}{note[1:]}." for mark, note in notes.items()]

    def _mark(self, row: Estimate, *kinds: CaveatKind) -> str:
        caveat = next(filter(None, map(row.caveat, kinds)), None)
        repeats, place = divmod(len(self._marks), len(_MARKS))
        return self._marks.setdefault(caveat, _MARKS[place] * (repeats + 1)) if caveat else ""

    def _p_cell(self, p_value: float, row: Estimate) -> Quantity:
        text = self._style.p_value(p_value)
        return Quantity(text, self._style.p_head(p_value), (p_value,), row)

    def _cell(self, cell: EstimateCell, signed: bool) -> Cell:
        row, style = cell.row, self._style
        if row is None:
            return ""
        match cell.form:
            case "fraction":
                text = style.fraction(row) if row.denominator else ""
                if not text:
                    return ""
                head = style.whole_part(style.count_or_decimal(row.numerator))
                return Quantity(text, head, (row.numerator, row.denominator), row, is_fraction=True)
            case "cases":
                return count_cell(self._report, row.cases)
            case "p":
                return "" if isnan(row.p_value) else self._p_cell(row.p_value, row)
            case "adjusted p":
                p_values = [
                    float(each.details[0]) for each in row.caveats if each.kind is CaveatKind.ADJUSTED_P
                ]
                return self._p_cell(p_values[0], row) if p_values else ""
            case "non-inferior":
                if row.caveat(CaveatKind.NON_INFERIOR):
                    return "Yes"
                return "Not shown" if row.caveat(CaveatKind.NON_INFERIORITY_NOT_SHOWN) else ""
        if not row.defined:
            return Quantity(NA + self._mark(row, *_WHY_NA), None, (), row)
        self.has_intervals |= not isnan(row.conf_low)
        values = (row.estimate, row.conf_low, row.conf_high)
        if cell.form == "exact":
            text = style.exact(row.estimate)
            return Quantity(text, style.whole_part(text), (row.estimate,), row)
        if cell.form == "per thousand":
            value, low, high = (1000 * each for each in values)
            return Quantity(
                f"{style.number(value, 0)} ({style.limits(low, high, 0, signed=signed)})",
                style.number(value, 0),
                (value, low, high),
                row,
            )
        self.has_points |= style.in_points(row)
        estimate, limits = style.interval_parts(row, cell.digits, signed=signed)
        text = estimate + limits + self._mark(row, *_MARKED)
        if cell.says_cases:
            text += f", n = {style.count(row.cases)}"
        return Quantity(text, style.whole_part(estimate), values, row)


def verdict_cell(report: Report, words: str) -> str:
    """Return a verdict such as "not met" for a table: in lower case on the console, as R prints it."""
    return words if report.on_console else words.capitalize()


def percent_cell(report: Report, share: float) -> Quantity:
    """Return a share as a percentage with one decimal."""
    text = report.style.percent(share, 1)
    return Quantity(text, report.style.whole_part(text), (share,))


def bare_head(report: Report, number: Bare) -> str:
    """Return the text of a number in a measure's units, up to where a column of them lines up."""
    text, _ = report.style.bare_parts(number)
    return report.style.whole_part(text)
