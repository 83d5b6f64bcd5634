"""Tables of estimates, for the report and the console alike. They lay out results, and compute none."""

from clineval.report.tables.cells import COUNTED, TESTED, EstimateCell, count_cell, share_cell
from clineval.report.tables.layout import (
    Caption,
    Getter,
    MeasureColumns,
    Row,
    RowSource,
    abbreviations,
    across,
    class_rows,
    definition,
    down,
    rater_rows,
    table,
)

__all__ = [
    "COUNTED",
    "TESTED",
    "Caption",
    "EstimateCell",
    "Getter",
    "MeasureColumns",
    "Row",
    "RowSource",
    "abbreviations",
    "across",
    "class_rows",
    "count_cell",
    "definition",
    "down",
    "rater_rows",
    "share_cell",
    "table",
]
