"""Turn estimates and counts into a table's cells, which keep their values beside their text."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan
from typing import Literal

from clineval.report.blocks import Cell, Quantity
from clineval.report.numbers import NA, MetricValue
from clineval.report.report import Report
from clineval.results.estimates import Caveat, CaveatKind, Estimate
from clineval.results.summaries import Share

CellForm = Literal[
    "value",  # the estimate with its limits
    "exact",  # the estimate alone, with all its decimals
    "per thousand",  # the estimate and its limits, times 1000
    "fraction",  # its counts, as in 23/25
    "cases",  # the number of cases that it is about
    "p",
    "adjusted p",
    "non-inferior",  # "Yes" or "Not shown"
]
# The usual pairs of columns: for a proportion, and for a difference.
COUNTED: tuple[CellForm, ...] = ("fraction", "value")
TESTED: tuple[CellForm, ...] = ("value", "p")

_FOOTNOTED_CAVEATS = (CaveatKind.SHARED_OUTPUTS, CaveatKind.SOME_RUNS)
_REASONS_FOR_NA = (
    *(CaveatKind.UNDEFINED, CaveatKind.LACKS_TARGET_CLASSES, CaveatKind.NO_SHARED_CLASS),
    *(CaveatKind.AIM_NOT_SHOWN, CaveatKind.AIM_OUT_OF_REACH),
)
_FOOTNOTE_MARKS = "*†‡§¶"


@dataclass(frozen=True)
class EstimateCell:
    """An estimate in a row of `tabulate_rows`, which formats it once its whole column is known.

    Attributes:
        row: The estimate. None, for one that was not computed, leaves the cell empty.
        form: What to print of it.
        digits: Decimals, in place of the metric's usual number.
        says_cases: Add "n = 80", since it is about other cases than its neighbours are.
    """

    row: Estimate | None
    form: CellForm = "value"
    digits: int | None = None
    says_cases: bool = False


def build_count_cell(report: Report, count: float) -> Cell:
    """Return a count as an int, which a workbook can sum, unless the style would print it differently."""
    text = report.style.format_mean_count(count)
    return int(text) if text.isdigit() else Quantity(text, report.style.strip_decimals(text), (count,))


def build_share_cell(report: Report, share: Share, *, percent: bool = False) -> Quantity:
    """Return a cell such as 23/25 or, with `percent`, 23 (92.0%)."""
    part, total = map(report.style.format_mean_count, share)
    text = f"{part} ({report.style.format_percent(share.value, 1)})" if percent else f"{part}/{total}"
    return Quantity(text, report.style.strip_decimals(part), share, is_fraction=True)


def build_percent_cell(report: Report, share: float) -> Quantity:
    """Return a share as a percentage with one decimal."""
    text = report.style.format_percent(share, 1)
    return Quantity(text, report.style.strip_decimals(text), (share,))


def build_verdict_cell(report: Report, words: str) -> str:
    """Return a verdict such as "not met" for a table: in lower case on the console, as R prints it."""
    return words if report.on_console else words.capitalize()


def format_value_head(report: Report, number: MetricValue) -> str:
    """Return the text of a number in a metric's units, up to where a column of them lines up."""
    text, _ = report.style.format_value_parts(number)
    return report.style.strip_decimals(text)


class CellFormatter:
    """Formats the estimates of one table, and gathers the footnotes that they need. Every NA gets its reason.

    Attributes:
        has_intervals: A cell so far has limits.
        has_points: A cell so far is in percentage points.
    """

    def __init__(self, report: Report) -> None:
        self._report = report
        self._style = report.style
        self._marks: dict[Caveat, str] = {}
        self.has_intervals = self.has_points = False

    def format_column(self, cells: Sequence[Cell | EstimateCell]) -> list[Cell]:
        """Return a column's finished cells. If any limit is negative, all have "to" between their limits."""
        signed = any(isinstance(cell, EstimateCell) and cell.row and cell.row.conf_low < 0 for cell in cells)
        return [self._format_cell(cell, signed) if isinstance(cell, EstimateCell) else cell for cell in cells]

    def list_footnotes(self) -> list[str]:
        """Return a note for each mark in the cells so far."""
        notes = {mark: self._report.render(caveat) for caveat, mark in self._marks.items()}
        return [f"{mark} {note[0].upper()}{note[1:]}." for mark, note in notes.items()]

    def _assign_mark(self, row: Estimate, kinds: Sequence[CaveatKind]) -> str:
        """Return the footnote mark for the first of these caveats that an estimate has, or ""."""
        caveat = next(filter(None, map(row.get_caveat, kinds)), None)
        repeats, index = divmod(len(self._marks), len(_FOOTNOTE_MARKS))
        return self._marks.setdefault(caveat, _FOOTNOTE_MARKS[index] * (repeats + 1)) if caveat else ""

    def _format_cell(self, cell: EstimateCell, signed: bool) -> Cell:
        row = cell.row
        if row is None:
            return ""
        match cell.form:
            case "fraction":
                return self._format_fraction(row)
            case "cases":
                return build_count_cell(self._report, row.cases)
            case "p":
                return "" if isnan(row.p_value) else self._format_p(row.p_value, row)
            case "adjusted p":
                adjusted = row.get_caveat(CaveatKind.ADJUSTED_P)
                return self._format_p(float(adjusted.details[0]), row) if adjusted else ""
            case "non-inferior":
                if row.get_caveat(CaveatKind.NON_INFERIOR):
                    return "Yes"
                return "Not shown" if row.get_caveat(CaveatKind.NON_INFERIORITY_NOT_SHOWN) else ""
        return self._format_estimate(row, cell, signed)

    def _format_fraction(self, row: Estimate) -> Cell:
        text = self._style.format_fraction(row)
        if not text or not row.denominator:
            return ""
        head = self._style.strip_decimals(self._style.format_count_or_decimal(row.numerator))
        return Quantity(text, head, (row.numerator, row.denominator), row, is_fraction=True)

    def _format_p(self, p_value: float, row: Estimate) -> Quantity:
        return Quantity(self._style.format_p(p_value), self._style.format_p_head(p_value), (p_value,), row)

    def _format_estimate(self, row: Estimate, cell: EstimateCell, signed: bool) -> Quantity:
        style = self._style
        if not row.is_defined:
            return Quantity(NA + self._assign_mark(row, _REASONS_FOR_NA), None, (), row)
        self.has_intervals |= not isnan(row.conf_low)
        values = (row.estimate, row.conf_low, row.conf_high)
        if cell.form == "exact":
            text = style.format_exact(row.estimate)
            return Quantity(text, style.strip_decimals(text), (row.estimate,), row)
        if cell.form == "per thousand":
            rate, low, high = (1000 * value for value in values)
            head = style.format_number(rate, 0)
            return Quantity(
                f"{head} ({style.format_limits(low, high, 0, signed=signed)})", head, (rate, low, high), row
            )
        self.has_points |= style.is_in_points(row)
        estimate, limits = style.format_interval_parts(row, cell.digits, signed=signed)
        text = estimate + limits + self._assign_mark(row, _FOOTNOTED_CAVEATS)
        if cell.says_cases:
            text += f", n = {style.format_count(row.cases)}"
        return Quantity(text, style.strip_decimals(estimate), values, row)
