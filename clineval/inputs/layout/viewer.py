"""Each row's address in the group's slide viewer."""

import re
from urllib.parse import quote

import numpy as np

from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Table


def viewer_column(table: Table, pattern: str) -> Column:
    """A cell is text, whatever / or & it holds. A row that lacks one of the cells has no address."""
    first, *rest = re.split(r"\{([^{}]+)\}", pattern)
    addresses, is_whole = np.full(len(table), first, dtype=object), np.ones(len(table), dtype=bool)
    for name, literal in zip(rest[::2], rest[1::2], strict=True):
        column = table.column(name, "viewer")
        cells = column.distinct()
        escaped = cells._replace(texts=[quote(text, safe="", errors="replace") for text in cells.texts])
        addresses = addresses + np.array(escaped.spelled_out(), dtype=object) + literal
        is_whole &= cells.codes >= 0
    return Column("(viewer)", np.where(is_whole, addresses, ""), table.rows)
