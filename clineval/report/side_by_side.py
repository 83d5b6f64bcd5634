"""Rearrange tables for print, so that each measure's cohorts stand side by side.

The workbook and `Result.table` keep one row for each cohort and class, which is easier to calculate with.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from clineval.report.blocks import Cell, Document, ReportColumn, ReportTable, Subhead

_MAX_GROUPS = 3  # the columns of one measure must fit across a page


def arrange_for_print(document: Document) -> Document:
    """Return the document with the groups of each table side by side, where the table allows it."""
    blocks = [_pivot(block) if isinstance(block, ReportTable) else block for block in document.blocks]
    return replace(document, blocks=blocks)


def _pivot(table: ReportTable) -> ReportTable:
    """Return the table with one row for each name, and under each measure a column for each subhead."""
    groups: dict[str, dict[str, Sequence[Cell]]] = {}  # the rows under each subhead, by their names
    subhead = ""
    for row in table.rows:
        if isinstance(row, Subhead):
            subhead = row.text
        else:
            groups.setdefault(subhead, {})[str(row[0])] = row
    n_rows = sum(not isinstance(row, Subhead) for row in table.rows)
    has_unique_names = n_rows == sum(map(len, groups.values()))
    if not (table.side_by_side and 1 < len(groups) <= _MAX_GROUPS and has_unique_names):
        return replace(table, side_by_side=False)

    columns, sources = [table.columns[0]], []
    measures = groupby(list(enumerate(table.columns))[1:], lambda pair: pair[1].spanner or pair[1].title)
    for measure, numbered_columns in ((measure, list(pairs)) for measure, pairs in measures):
        for subhead, rows in groups.items():
            for index, column in numbered_columns:
                if any(row[index] != "" for row in rows.values()):
                    columns.append(ReportColumn("n/N" if column.title == "n/N" else subhead, spanner=measure))
                    sources.append((rows, index))
    names = _merge_orders([list(rows) for rows in groups.values()])
    body = [[name, *(rows[name][index] if name in rows else "" for rows, index in sources)] for name in names]
    return replace(table, columns=columns, rows=body)


def _merge_orders(orders: Sequence[Sequence[str]]) -> list[str]:
    """Return all the names. One that the first list lacks follows its predecessor in its own list."""
    merged: list[str] = []
    for order in orders:
        position = 0
        for name in order:
            if name not in merged:
                merged.insert(position, name)
            position = merged.index(name) + 1
    return merged
