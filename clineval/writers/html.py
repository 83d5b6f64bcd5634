"""Format blocks as HTML for notebooks, in the notebook's own colours."""

import base64
import html
from collections.abc import Mapping, Sequence

from clineval.report.blocks import (
    Block,
    Figure,
    Heading,
    Listing,
    Paragraph,
    ReportColumn,
    ReportTable,
    Subhead,
)
from clineval.report.fonts import escape_controls
from clineval.writers.cells import TextRow, format_rows, list_spanners
from clineval.writers.outline import collect_titles, format_caption_lead

_RULE = "border-bottom:1px solid"
_TABLE_STYLE = f"border-collapse:collapse;border-top:1px solid;{_RULE};margin-left:0"
_SIZE_ATTRIBUTES = {"body": "", "small": ' style="font-size:smaller"'}


def to_html(blocks: Sequence[Block]) -> str:
    """Return the blocks as one <div>, in which no text is read as markup or as mathematics."""
    names = collect_titles(blocks)
    body = "\n".join(filter(None, (_format_block(block, names) for block in blocks)))
    return f'<div class="tex2jax_ignore mathjax_ignore">\n{body}\n</div>'


def to_data_url(figure: Figure) -> str:
    """Return the figure as SVG in a data URL, for the `src` of an image."""
    from clineval.writers.figure_files import to_svg

    return "data:image/svg+xml;base64," + base64.b64encode(to_svg(figure.chart)).decode()


def _escape(text: str) -> str:
    # Some notebooks overlook the ignore classes, but none reads mathematics across elements.
    escaped = html.escape(escape_controls(text)).replace("\n", "<br>")
    return escaped.replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def _format_with_lead(lead: str, text: str) -> str:
    return f"<strong>{_escape(lead)}</strong> {_escape(text)}" if lead else _escape(text)


def _format_block(block: Block, names: Mapping[str, str]) -> str:
    match block:
        case Heading():
            return f"<h{block.level + 2}>{_escape(block.text)}</h{block.level + 2}>"
        case Paragraph():
            return f"<p{_SIZE_ATTRIBUTES[block.kind]}>{_format_with_lead(block.lead, block.text)}</p>"
        case Listing():
            tag = "ol" if block.numbered else "ul"
            items = "".join(f"<li>{_escape(item)}</li>" for item in block.items)
            return f"<{tag}{_SIZE_ATTRIBUTES[block.kind]}>{items}</{tag}>"
        case ReportTable():
            return _format_table(block, names)
        case Figure():
            return _format_figure(block)
    return ""


def _format_figure(figure: Figure) -> str:
    alt_text = html.escape(escape_controls(figure.title))
    caption = _format_with_lead(format_caption_lead(figure, {}), figure.caption)
    return f'<p><img src="{to_data_url(figure)}" alt="{alt_text}"></p><p>{caption}</p>'


def _format_table(table: ReportTable, names: Mapping[str, str]) -> str:
    caption = _format_with_lead(format_caption_lead(table, {}), table.caption)
    head = _format_header(table.columns)
    body = "\n".join(_format_body_row(row, table.columns) for row in format_rows(table, names))
    parts = [f"<p>{caption}</p>"] if caption else []
    parts.append(
        f'<div style="overflow-x:auto"><table style="{_TABLE_STYLE}">'
        f"<thead>{head}</thead><tbody>{body}</tbody></table></div>"
    )
    if table.footnote:
        parts.append(f"<p{_SIZE_ATTRIBUTES['small']}>{_escape(table.footnote)}</p>")
    return "".join(parts)


def _format_header(columns: Sequence[ReportColumn]) -> str:
    rows = []
    if spanners := list_spanners(columns):
        rows.append(
            [_format_cell("th", text, "center", span=count, ruled=bool(text)) for text, count in spanners]
        )
    if any(column.title for column in columns):
        rows.append([_format_cell("th", column.title, column.align, ruled=True) for column in columns])
    return "\n".join(f"<tr>{''.join(cells)}</tr>" for cells in rows)


def _format_body_row(row: TextRow, columns: Sequence[ReportColumn]) -> str:
    if isinstance(row, Subhead):
        cells = [_format_cell("th", row.text, "left", span=len(columns))]
    else:
        cells = [_format_cell("td", text, column.align) for text, column in zip(row, columns, strict=True)]
    return f"<tr>{''.join(cells)}</tr>"


def _format_cell(tag: str, text: str, align: str, *, span: int = 1, ruled: bool = False) -> str:
    styles = [f"text-align:{align}", "padding:0.15em 0.6em"]
    if tag == "td" and align == "right":
        styles.append("white-space:nowrap")
    if ruled:
        styles.append(_RULE)
    colspan = f' colspan="{span}"' if span > 1 else ""
    return f'<{tag}{colspan} style="{";".join(styles)}">{_escape(text)}</{tag}>'
