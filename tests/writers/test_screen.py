import re

import lxml.html

from clineval.report.blocks import (
    AlignedText,
    Heading,
    Listing,
    Paragraph,
    ReportColumn,
    ReportTable,
    Subhead,
)
from clineval.writers.html import to_html
from clineval.writers.text import to_text
from tests.writers import samples


def test_text_table_lines_up_as_r_would():
    columns = [
        ReportColumn("", "left"),
        ReportColumn("n"),
        ReportColumn("Value", spanner="Sens"),
        ReportColumn("n/N", spanner="Sens"),
    ]
    rows = [
        ["Lung", 25, AlignedText("0.92", "0"), AlignedText("23/25", "23")],
        ["肺癌x", 5, "NA", AlignedText("4/5", "4")],
    ]
    assert to_text(
        [Heading("By class"), ReportTable("t", "", columns, rows, footnote="Note")]
    ).splitlines() == [
        "By class",
        "           --- Sens ---",
        "        n  Value    n/N",
        "Lung   25   0.92  23/25",
        "肺癌x   5     NA   4/5",
        "Note",
    ]


def test_text_does_not_take_a_label_for_a_number():
    table = ReportTable("t", "", [ReportColumn("Call")], [["8140.3"], ["8070"]])
    assert to_text([table]).splitlines() == ["  Call", "8140.3", "  8070"]


def test_text_keeps_to_100_columns_and_loses_no_column():
    text = to_text(samples.report().blocks)
    assert max(map(len, text.splitlines())) <= 100
    assert re.findall(r"Measure \d", text) == [f"Measure {number}" for number in range(8)]
    assert "\x07" not in text
    assert "Drawn" not in text
    assert all(label in text for label in samples.MARKUP)


def test_list_items_hang_under_their_text():
    blocks = [Paragraph("text", lead="Lead."), Listing(["one two three"], numbered=True)]
    assert to_text(blocks, width=11) == "Lead. text\n\n1. one two\n   three"


def test_html_has_every_part_of_every_block_in_order():
    columns = [
        ReportColumn("Class", "left"),
        ReportColumn("Value", spanner="Sens"),
        ReportColumn("n/N", spanner="Sens"),
    ]
    blocks = [
        Heading("Calls"),
        Heading("By class", level=2),
        Paragraph("Text.", lead="Lead."),
        Listing(["first"], numbered=True),
        Listing(["point"]),
        ReportTable(
            "t", "Title", columns, [Subhead("Internal"), ["Lung", "0.92", "23/25"]], "Caption.", "Note."
        ),
    ]
    page = lxml.html.fromstring(to_html(blocks))
    assert [(node.tag, node.text_content()) for node in page.xpath("h3 | h4 | p | ol | ul")] == [
        ("h3", "Calls"),
        ("h4", "By class"),
        ("p", "Lead. Text."),
        ("ol", "first"),
        ("ul", "point"),
        ("p", "Title. Caption."),
        ("p", "Note."),
    ]
    assert [
        [(cell.text_content(), int(cell.get("colspan", 1))) for cell in row] for row in page.iter("tr")
    ] == [
        [("", 1), ("Sens", 2)],
        [("Class", 1), ("Value", 1), ("n/N", 1)],
        [("Internal", 3)],
        [("Lung", 1), ("0.92", 1), ("23/25", 1)],
    ]


def test_html_shows_markup_as_text_and_hides_dollars_from_mathjax():
    html = to_html(
        [samples.class_table("t", samples.MARKUP), Paragraph("<i>", lead="<u>"), samples.figure("f")]
    )
    page = lxml.html.fromstring(html)
    assert [row[0].text_content() for row in page.xpath("//tbody/tr")] == samples.MARKUP
    assert not page.xpath("//b | //i | //u")
    assert len(page.xpath("//img")) == 1
    assert "$x^2$" not in html
    assert "tex2jax_ignore" in page.get("class")
