"""Cells and tables of the console."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import isnan
from typing import Self

from clineval.analyses.estimates import Estimate
from clineval.analyses.metrics import describe
from clineval.analyses.results import Results
from clineval.document.blocks import Block, Cell, Column, Heading, Table
from clineval.document.numbers import NumberStyle, load_style
from clineval.document.sentences import digits_of
from clineval.labels import listed

SMALLEST_P = 2.2e-16
HEADLINE = ("accuracy", "balanced_accuracy", "macro_f1")
_CARET_NAMES = {
    "no_information_rate": "No Information Rate",
    "balanced_accuracy": "Balanced Accuracy",
    "ppv": "Pos Pred Value",
    "npv": "Neg Pred Value",
}


def title_of(metric: str, per_class: bool = False) -> str:
    return _CARET_NAMES.get(metric) or describe(metric, per_class).title


def titled_table(
    heading: str, columns: Sequence[Column], rows: Sequence[Sequence[Cell]], footnote: str = ""
) -> Iterator[Block]:
    if rows and heading:
        yield Heading(heading, 2)
    if rows:
        yield Table("console", "", columns, rows, footnote=footnote, numbered=False)


@dataclass(frozen=True)
class Printer:
    results: Results
    style: NumberStyle

    @classmethod
    def of(cls, results: Results) -> Self:
        return cls(
            results, load_style(results.options.style).model_copy(update={"minus": "-", "infinity": "Inf"})
        )

    def value(self, row: Estimate | None) -> str:
        is_difference = (
            row is not None and not isnan(row.p_value) and (row.metric != "accuracy" or bool(row.versus))
        )
        return "" if row is None else self.style.interval(row, digits_of(row), signed=is_difference)

    def with_counts(self, row: Estimate | None) -> str:
        if row is None or not row.defined:
            return self.value(row)
        return f"{self.value(row)} {self.style.fraction(row)}".rstrip()

    def p_value(self, p: float) -> str:
        """R's way, unless a journal's style was asked for."""
        if self.results.options.style != "r" or isnan(p):
            return self.style.p_value(p)
        return f"< {SMALLEST_P}" if p < SMALLEST_P else f"{p:.3g}"

    def grid(
        self,
        heading: str,
        rows: Mapping[str, Sequence[Estimate | None]],
        sizes: Mapping[str, int] | None = None,
        footnote: str = "",
    ) -> Iterator[Block]:
        """One metric in each column. Empty columns and rows are left out; each NA is explained."""
        rows = {name: cells for name, cells in rows.items() if any(cells)}
        named = [next(filter(None, column), None) for column in zip(*rows.values(), strict=True)]
        columns = [Column("", "left"), Column("n")]
        columns += [Column(title_of(row.metric, bool(row.label)), "left") for row in named if row]
        body: list[list[Cell]] = [
            [
                name,
                sizes[name] if sizes else int(max(row.denominator for row in cells if row)),
                *(self.with_counts(row) for row, shown in zip(cells, named, strict=True) if shown),
            ]
            for name, cells in rows.items()
        ]
        reasons: dict[str, dict[str, None]] = {}
        for name, cells in rows.items():
            for row in cells:
                if row and not row.defined:
                    reasons.setdefault(row.note, {})[name] = None
        notes = [f"NA, {reason}: {listed(names)}" for reason, names in reasons.items()]
        yield from titled_table(heading, columns, body, "\n".join(filter(None, [*notes, footnote])))
