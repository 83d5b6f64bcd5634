"""Blocks as HTML for notebooks, in the notebook's own colours."""

import base64
import html
from collections.abc import Mapping, Sequence

from clineval.report.blocks import Block, Figure, Heading, Listing, Paragraph, Subhead, Table
from clineval.report.fonts import without_controls
from clineval.writers.cells import spanners, text_rows
from clineval.writers.outline import caption_lead, titles

_RULE = "border-bottom:1px solid"
_TABLE_STYLE = f"border-collapse:collapse;border-top:1px solid;{_RULE};margin-left:0"


def to_html(blocks: Sequence[Block]) -> str:
    names = titles(blocks)
    body = "\n".join(filter(None, (_block(block, names) for block in blocks)))
    return f'<div class="tex2jax_ignore mathjax_ignore">\n{body}\n</div>'


def _escaped(text: str) -> str:
    # Some notebooks overlook the ignore classes, but none reads mathematics across elements.
    escaped = html.escape(without_controls(text)).replace("\n", "<br>")
    return escaped.replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def _led(lead: str, text: str) -> str:
    return (f"<strong>{_escaped(lead)}</strong> " if lead else "") + _escaped(text)


def _size(kind: str) -> str:
    return ' style="font-size:smaller"' if kind == "small" else ""


def _block(block: Block, names: Mapping[str, str]) -> str:
    match block:
        case Heading():
            return f"<h{block.level + 2}>{_escaped(block.text)}</h{block.level + 2}>"
        case Paragraph():
            return f"<p{_size(block.kind)}>{_led(block.lead, block.text)}</p>"
        case Listing():
            tag = "ol" if block.numbered else "ul"
            items = "".join(f"<li>{_escaped(item)}</li>" for item in block.items)
            return f"<{tag}{_size(block.kind)}>{items}</{tag}>"
        case Table():
            return _table(block, names)
        case Figure():
            return _figure(block)
    return ""


def _cell(tag: str, text: str, align: str, *, span: int = 1, ruled: bool = False) -> str:
    styles = [f"text-align:{align}", "padding:0.15em 0.6em"]
    if tag == "td" and align == "right":
        styles.append("white-space:nowrap")
    if ruled:
        styles.append(_RULE)
    colspan = f' colspan="{span}"' if span > 1 else ""
    return f'<{tag}{colspan} style="{";".join(styles)}">{_escaped(text)}</{tag}>'


def _rows(rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"<tr>{''.join(row)}</tr>" for row in rows if row)


def _table(table: Table, names: Mapping[str, str]) -> str:
    columns = table.columns
    head = [[_cell("th", text, "center", span=count, ruled=bool(text)) for text, count in spanners(columns)]]
    if any(column.title for column in columns):
        head.append([_cell("th", column.title, column.align, ruled=True) for column in columns])
    body = [
        [_cell("th", row.text, "left", span=len(columns))]
        if isinstance(row, Subhead)
        else [_cell("td", text, column.align) for text, column in zip(row, columns, strict=True)]
        for row in text_rows(table, names)
    ]
    caption = _led(caption_lead(table, {}), table.caption)
    return (
        (f"<p>{caption}</p>" if caption else "")
        + f'<div style="overflow-x:auto"><table style="{_TABLE_STYLE}">'
        + f"<thead>{_rows(head)}</thead><tbody>{_rows(body)}</tbody></table></div>"
        + (f"<p{_size('small')}>{_escaped(table.footnote)}</p>" if table.footnote else "")
    )


def image_source(figure: Figure) -> str:
    from clineval.writers.figures.svg import as_svg

    return "data:image/svg+xml;base64," + base64.b64encode(as_svg(figure.drawing)).decode()


def _figure(figure: Figure) -> str:
    source = image_source(figure)
    caption = _led(caption_lead(figure, {}), figure.caption)
    return f'<p><img src="{source}" alt="{html.escape(without_controls(figure.title))}"></p><p>{caption}</p>'
