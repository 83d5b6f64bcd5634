"""The Word appendix as plain text, with its tables aligned."""

import re
import textwrap

import docx
from docx.table import Table

WIDTH = 120
_WIDEST_CELL = 60
_SOFTWARE = "clineval|Python|numpy|scipy|pandas|scikit-learn|statsmodels|matplotlib|reportlab"


def plain(text):
    """With plain spaces, and without the versions and hashes, which differ between machines."""
    text = re.sub(r"\b(?:[0-9a-f]{64}|[0-9a-f]{16}|[0-9a-f]{12})\b", "[hash]", " ".join(text.split()))
    return re.sub(rf"\b({_SOFTWARE}) \d[\w.+]*\w", r"\1 [version]", text)


def wrapped(text):
    return textwrap.fill(text, WIDTH, break_on_hyphens=False)


def table_rows(table):
    """Each cell as its text and the number of columns that it spans."""
    return [
        [(plain(" ".join(part.text for part in cell.p_lst)), cell.grid_span) for cell in row.tc_lst]
        for row in table._tbl.tr_lst
    ]


def _aligned(table):
    rows = table_rows(table)
    widths = [0] * len(table.columns)
    for row in rows:
        column = 0
        for text, span in row:
            if span == 1:
                widths[column] = max(widths[column], min(len(text), _WIDEST_CELL))
            column += span
    lines = []
    for row in rows:
        column, cells = 0, []
        for text, span in row:
            cells.append(text.ljust(sum(widths[column : column + span]) + 3 * (span - 1)))
            column += span
        lines.append(" | ".join(cells).rstrip())
    return "\n".join(lines)


def appendix_text(path):
    blocks = []
    for block in docx.Document(path).iter_inner_content():
        if isinstance(block, Table):
            blocks.append("\n" + _aligned(block))
        elif text := plain(block.text):
            style = block.style.name
            if style.startswith("Heading"):
                blocks.append("\n\n" + "#" * int(style[-1]) + " " + text)
            else:
                blocks.append("\n" * (style != "Contents Entry") + wrapped(text.removesuffix(" ?")))
    return "\n".join(blocks).lstrip() + "\n"
