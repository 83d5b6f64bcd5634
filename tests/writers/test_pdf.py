import re
import subprocess
import sys
from dataclasses import replace

import pytest
from pypdf import PdfReader
from reportlab import rl_config

from clineval.report.blocks import (
    AlignedText,
    Contents,
    Document,
    Heading,
    Paragraph,
    ReportColumn,
    ReportTable,
    Subhead,
)
from clineval.report.fonts import make_printable
from clineval.writers.layout import (
    TEXT_WIDTH,
    TextRun,
    fit_table,
    measure_columns,
    measure_line,
    measure_text,
    wrap_runs,
)
from clineval.writers.pdf import write_pdf
from tests.writers import samples


def flat(page):
    return " ".join(page.extract_text().split())


def write_and_read(tmp_path, *blocks):
    pages = write_pdf(Document("Title", "", blocks), tmp_path / "a.pdf")
    return pages, [flat(page) for page in PdfReader(tmp_path / "a.pdf").pages]


def filler(lines):
    return Paragraph("\n".join(["filler"] * lines))


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    path = tmp_path_factory.mktemp("pdf") / "appendix.pdf"
    document = samples.report(first_page=7, prefix="A", first_table=3, paper="letter")
    pages = write_pdf(document, path)
    reader = PdfReader(path)
    return document, pages, reader, dict(enumerate(map(flat, reader.pages), 7)), path


def test_returned_pages_and_contents_are_where_the_captions_stand(report):
    document, pages, _, texts, _ = report
    for block in document.blocks:
        if label := document.collect_labels().get(getattr(block, "anchor", None)):
            assert f"{label}. {block.title}." in texts[pages[block.anchor]]
            assert f"{label} {block.title} {pages[block.anchor]}" in texts[8]
    assert "Table A3. Results of awkward" in texts[7]


def test_links_give_true_pages_and_skip_what_the_template_left_out(report):
    _, pages, _, texts, _ = report
    first, second = sorted([pages["long"], pages["roc"]])
    assert f"Reported here: pp. {first}, {second}" in texts[pages["checklist"]]
    assert f"and why p. {pages['methods']}" in texts[pages["checklist"]]


def test_paper_page_numbers_and_bookmarks(report):
    _, pages, reader, texts, _ = report
    assert list(reader.pages[0].mediabox) == [0, 0, 612, 792]
    assert all(f"Page {number} of {max(texts)}" in text for number, text in texts.items())
    bookmarks = {item.title: item for item in reader.outline if not isinstance(item, list)}
    assert list(bookmarks) == ["Summary", "Contents", "Methods", "Wide results", "Reporting"]
    assert reader.get_destination_page_number(bookmarks["Methods"]) + 7 == pages["methods"]


def test_users_text_prints_as_typed(report):
    text = report[3][7]
    for label in [*samples.MARKUP, *samples.SCRIPTS[:2], make_printable("肺癌"), "bell[U+0007]"]:
        assert label in text


def test_a_long_table_repeats_its_header_and_loses_no_row(report):
    texts = [text for text in report[3].values() if "Class 0" in text]
    assert len(texts) > 1
    assert all("Table A4 (continued) Sensitivity PPV" in text for text in texts[1:])
    assert re.findall(r"Class \d{3}", " ".join(texts)) == samples.numbered_classes(100)


def test_figures_are_vector_and_every_font_is_embedded(report):
    _, pages, reader, texts, path = report
    assert "Drawn roc $x^2$" in texts[pages["roc"]]
    assert not any(page.images for page in reader.pages)
    assert b"Helvetica" not in path.read_bytes()
    fonts = [font.get_object() for font in reader.pages[0]["/Resources"]["/Font"].values()]
    assert all("/FontFile2" in font["/FontDescriptor"] for font in fonts)


def test_the_p_of_a_p_value_is_italic(report):
    italic = []

    def note(text, matrix, text_matrix, font, size):
        if font and "Italic" in font["/BaseFont"]:
            italic.append(text.strip())

    report[2].pages[0].extract_text(visitor_text=note)
    assert set(italic) - {""} == {"P"}


def test_bytes_repeat_and_metadata_is_bare(report, tmp_path):
    document, _, reader, _, path = report
    write_pdf(replace(samples.report(), layout=document.layout), tmp_path / "again.pdf")
    assert (tmp_path / "again.pdf").read_bytes() == path.read_bytes()
    assert set(reader.metadata) == {"/Title", "/Creator"}


WRITE_WITH_USERS_SETTINGS = """
import sys
from pathlib import Path
from reportlab import rl_config

rl_config.pageCompression = 0
before = dict(vars(rl_config))
from clineval.report.blocks import Document
from clineval.writers.pdf import write_pdf

write_pdf(Document("Title", "", []), Path(sys.argv[1]))
assert vars(rl_config) == before
"""


def test_importing_and_writing_leave_reportlabs_settings_alone(tmp_path):
    subprocess.run([sys.executable, "-c", WRITE_WITH_USERS_SETTINGS, tmp_path / "a.pdf"], check=True)


@pytest.mark.parametrize("setting", [0, 1])
def test_pages_are_compressed_as_binary_whatever_reportlabs_settings(report, tmp_path, monkeypatch, setting):
    document, _, reader, _, path = report
    for name in ("useA85", "pageCompression", "invariant"):
        monkeypatch.setattr(rl_config, name, setting)
    write_pdf(document, tmp_path / "again.pdf")
    assert (tmp_path / "again.pdf").read_bytes() == path.read_bytes()
    contents = [page["/Contents"] for page in reader.pages]  # a page with a figure has several streams
    streams = [
        stream for content in contents for stream in (content if isinstance(content, list) else [content])
    ]
    assert {str(stream["/Filter"]).strip("[']") for stream in streams} == {"/FlateDecode"}


@pytest.mark.parametrize("lines", range(36, 58, 3))
def test_headings_and_subheads_stay_with_their_rows(tmp_path, lines):
    rows = [row for number in range(12) for row in (Subhead(f"Head{number}."), [f"Row{number}."])]
    table = ReportTable("t", "Long", [ReportColumn("Name", "left")], rows, footnote="Footnote")
    _, texts = write_and_read(tmp_path, filler(lines), Heading("Section"), table)
    for text in texts:
        assert ("Section" in text) == ("Row0." in text)
        assert ("Footnote" in text) == ("Row11." in text)
        assert re.findall(r"Head(\d+)", text) == re.findall(r"Row(\d+)", text)


def test_a_figure_that_does_not_fit_lets_the_next_table_pass(tmp_path):
    table = samples.class_table("t", samples.numbered_classes(15))
    pages, texts = write_and_read(tmp_path, filler(25), Heading("Section"), samples.figure("f", 7.9), table)
    assert pages == {"t": 1, "f": 2}
    assert "Section" in texts[0] and "Figure S1." in texts[1]


def test_a_figure_moves_up_to_fill_a_page_but_never_above_its_heading(tmp_path):
    figure, whole = samples.figure("f", 1.8), samples.class_table("t", samples.numbered_classes(12))
    pages, _ = write_and_read(tmp_path, filler(42), whole, figure, Heading("Next", new_page=True), filler(1))
    assert pages == {"f": 1, "t": 2}
    pages, texts = write_and_read(tmp_path, filler(42), whole, Heading("Section"), figure)
    assert "Section" in texts[pages["f"] - 1] and pages["f"] > 1


def test_a_figure_does_not_drift_behind_a_run_of_long_tables(tmp_path):
    tables = [samples.class_table(f"t{number}", samples.numbered_classes(55)) for number in range(4)]
    pages, _ = write_and_read(tmp_path, filler(15), samples.figure("f", 7.9), *tables)
    assert pages["f"] <= pages["t1"]


@pytest.mark.parametrize(("measures", "is_split"), [(2, False), (12, True)])
def test_a_table_has_its_caption_first_every_column_and_its_footnote_last(tmp_path, measures, is_split):
    names = [f"M{number}" for number in range(measures)]
    table = samples.class_table("t", ["Lung"], names)
    _, (text,) = write_and_read(tmp_path, table)
    assert ("(continued)" in text) == is_split
    parts = re.findall(r"Each class is set|M\d+|PPV, positive predictive value", text)
    assert parts == ["Each class is set", *names, "PPV, positive predictive value"]
    assert text.count("0.92 (0.10, 0.99) 1/1") == measures
    assert text.rindex("1/1") < text.index(table.footnote)


def test_one_cell_can_run_across_pages(tmp_path):
    words = [f"word{number}" for number in range(1500)]
    _, texts = write_and_read(tmp_path, samples.checklist(" ".join(words)))
    assert len(texts) > 1
    assert re.findall(r"word\d+", " ".join(texts)) == words


def test_contents_of_45_entries_take_one_page(tmp_path):
    tables = [samples.class_table(f"t{number}", ["Lung"]) for number in range(44)]
    pages, _ = write_and_read(
        tmp_path, Contents(), Heading("Results", anchor="results", new_page=True), *tables
    )
    assert pages["results"] == 2


def test_a_wide_table_shrinks_and_then_splits_between_spanners():
    def panels(measures):
        table = samples.class_table("t", [samples.UNBROKEN], [f"M{number}" for number in range(measures)])
        return fit_table(table, [[str(cell) for cell in row] for row in table.rows], TEXT_WIDTH)

    assert [panel.size for panel in panels(2)] == [8]
    assert [6.5 <= panel.size < 8 for panel in panels(5)] == [True]
    split = panels(12)
    assert [fitted.index for panel in split for fitted in panel.columns[1:]] == list(range(1, 26))
    for panel in split:
        assert panel.columns[0].index == 0
        assert panel.size >= 6.5
        assert measure_columns(panel.columns) * panel.size == pytest.approx(TEXT_WIDTH)
        assert all(len(span) == 2 for span in panel.spans if span[0].column.spanner)


@pytest.mark.parametrize(
    ("short", "long"),
    [
        (AlignedText("4/5", "4"), AlignedText("23/250", "23")),
        (AlignedText("0.92 (0.74, 0.99)", "0"), AlignedText("12.5 (3.1, 140.0)", "12")),
        (AlignedText("4.5", "4"), 23),
    ],
)
def test_numbers_line_up_on_the_point_or_slash(short, long):
    table = ReportTable("t", "", [ReportColumn("Value")], [[short], [long]])
    (column,) = fit_table(table, table.rows, TEXT_WIDTH)[0].columns
    assert column.find_number_offset(short) - column.find_number_offset(long) == pytest.approx(
        measure_text("0")
    )


@pytest.mark.parametrize("cell", ["8140.3", AlignedText("NA", None), AlignedText("3" + " words" * 9, "3")])
def test_labels_and_sentences_are_not_lined_up_as_numbers(cell):
    table = ReportTable("t", "", [ReportColumn("Value")], [[cell], [25]])
    (column,) = fit_table(table, table.rows, TEXT_WIDTH)[0].columns
    assert column.find_number_offset(cell) is None
    assert column.after_point == 0


def test_an_unbroken_label_wraps_whole():
    for label in (samples.UNBROKEN, "W" * 60):
        lines = wrap_runs([TextRun(label)], 13)
        assert max(map(measure_line, lines)) <= 13.001
        assert "".join(run.text for line in lines for run in line) == label
