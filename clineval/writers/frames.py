"""A table as a DataFrame: with the text that is printed, or with the numbers behind it."""

from typing import Any

import pandas as pd

from clineval.report.blocks import AlignedText, Cell, Column, PageLink, Quantity, Subhead, Table


def _heading(column: Column, ending: str) -> str:
    title = "" if ending and column.title == "n/N" else column.title
    return " ".join(filter(None, [column.spanner, title, ending])) or "Name"


def _numbers(cell: Cell) -> dict[str, Any]:
    """By the ending of each one's heading."""
    if not isinstance(cell, Quantity):
        return {} if cell == "" else {"": _text(cell)}
    endings = {3: ("", "low", "high"), 2: ("n", "N") if cell.is_fraction else ("low", "high")}
    return dict(zip(endings.get(len(cell.values), ("",)), cell.values or (float("nan"),), strict=True))


def _text(cell: Cell) -> str | int:
    return cell if isinstance(cell, int) else cell.text if isinstance(cell, AlignedText | PageLink) else cell


def as_frame(table: Table, *, numbers: bool = False) -> pd.DataFrame:
    """A subhead becomes the column Group. The caption and the footnote are in `attrs`."""
    groups, rows, group = [], [], ""
    for row in table.rows:
        if isinstance(row, Subhead):
            group = row.text
        else:
            groups.append(group)
            rows.append(row)
    parts = [pd.DataFrame({"Group": groups})] if any(groups) else []
    for column, cells in zip(table.columns, zip(*rows, strict=True), strict=False):
        split = pd.DataFrame([_numbers(cell) if numbers else {"": _text(cell)} for cell in cells])
        parts.append(split.set_axis([_heading(column, ending) for ending in split], axis=1))
    frame = pd.concat(parts, axis=1)
    frame.attrs = {"title": table.title, "caption": table.caption, "footnote": table.footnote}
    return frame
