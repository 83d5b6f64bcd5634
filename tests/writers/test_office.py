import re
import zipfile
from unittest.mock import Mock
from xml.etree import ElementTree

import docx
import matplotlib.style
import numpy as np
import openpyxl
import pandas as pd
import pytest
from matplotlib.font_manager import fontManager
from PIL import Image
from pypdf import PdfReader

import clineval
from clineval.report.blocks import Document, Listing, PageSetup
from clineval.writers import figure_files
from clineval.writers.excel import frame_to_xlsx, write_tables
from clineval.writers.figure_files import write_figures
from clineval.writers.pdf import write_pdf
from clineval.writers.word import write_word
from tests.helpers import simulated
from tests.writers import samples

AWKWARD = [*samples.MARKUP, *samples.SCRIPTS, samples.UNBROKEN, "肺癌", "bell[U+0007]"]


@pytest.fixture(scope="module")
def document():
    return samples.report(first_page=7)


@pytest.fixture(scope="module")
def word(document, tmp_path_factory):
    path = tmp_path_factory.mktemp("word") / "appendix.docx"
    write_word(document, path)
    return docx.Document(path)


def test_word_tables_are_real_and_hold_text_as_typed(word):
    table = word.tables[0]
    assert [row.cells[0].text for row in table.rows[2:]] == AWKWARD
    assert [cell.text for cell in table.rows[3].cells[1:4]] == ["3", "0.91 (0.10, 0.99)", "2/3"]
    assert len(word.element.xpath("(//w:tbl)[1]//w:tblHeader")) == 2
    assert len(word.element.xpath("(//w:tbl)[1]//w:cantSplit")) == len(table.rows)


def test_word_uses_its_own_styles_and_page_numbers(word):
    styles = {
        paragraph.text[:10]: paragraph.style.name for paragraph in word.paragraphs if not paragraph.hyperlinks
    }
    assert (styles["Summary"], styles["Intervals"]) == ("Heading 1", "Heading 2")
    assert styles["Table S1. "] == styles["Figure S1."] == "Caption"
    assert word.element.xpath("//w:pgNumType/@w:start") == ["7"]
    assert word.element.xpath("//wp:docPr/@descr")[0].startswith("Figure S1. Curves of roc.")
    assert word.core_properties.author == word.core_properties.comments == ""


def test_word_lists_are_numbered_or_bulleted_as_asked(document, word):
    def marker(item):
        (paragraph,) = (node for node in word.element.xpath("//w:p") if node.text == item)
        (number,) = paragraph.xpath(".//w:numId/@w:val")
        numbering = word.part.numbering_part.element
        (definition,) = numbering.xpath(f"w:num[@w:numId={number}]/w:abstractNumId/@w:val")
        return numbering.xpath(f"w:abstractNum[@w:abstractNumId={definition}]/w:lvl/*/@w:val")[:3]

    numbered, bulleted = (block.items for block in document.blocks if isinstance(block, Listing))
    assert [marker(item) for item in numbered] == [["1", "decimal", "%1."]] * 2
    assert [marker(item) for item in bulleted] == [["1", "bullet", "•"]] * 2


def test_word_links_by_name_and_has_no_field_that_waits_for_an_update(word):
    def targets(node):
        marks = node.xpath(".//w:hyperlink/@w:anchor")
        return [word.element.xpath(f"//w:p[w:bookmarkStart/@w:name='{mark}']")[0].text for mark in marks]

    table, figure = targets(word.element.xpath("//w:tr")[-1])
    assert table.startswith("Table S2.")
    assert figure.startswith("Figure S1.")
    assert word.tables[-1].rows[2].cells[2].text == "Methods (Figure S1; Table S2)"
    entries = word.element.xpath("//w:p[w:pPr/w:pStyle/@w:val='ContentsEntry' and w:hyperlink]")
    assert len(entries) == 10
    assert all(targets(entry)[0].startswith(entry.text.split("\t")[0]) for entry in entries)
    footer = word.sections[0].footer.part.element
    assert not word.element.xpath("//w:instrText | //w:fldSimple")
    assert footer.xpath(".//w:fldSimple/@w:instr") == ["PAGE"]
    assert "?" not in "".join([*word.element.xpath("//w:t/text()"), *footer.xpath(".//w:t/text()")])
    assert "updateFields" not in word.settings.element.xml


@pytest.mark.parametrize("write", [write_word, write_tables])
def test_office_files_carry_no_time_of_writing(document, tmp_path, write):
    write(document, tmp_path / "file")
    with zipfile.ZipFile(tmp_path / "file") as package:
        assert {entry.date_time[0] for entry in package.infolist()} == {1980}
        assert set(re.findall(r">(\d{4})-\d\d-", package.read("docProps/core.xml").decode())) == {"2000"}


def test_workbook_has_an_index_and_no_formula_or_link(document, tmp_path):
    write_tables(document, tmp_path / "tables.xlsx")
    book = openpyxl.load_workbook(tmp_path / "tables.xlsx")
    assert book.sheetnames == ["Index", "awkward", "long", "wide", "checklist"]
    assert list(book["Index"].iter_rows(min_row=5, values_only=True)) == [
        ("Table S1", "Results of awkward", "awkward"),
        ("Table S2", "Results of long", "long"),
        ("Table S3", "Results of wide", "wide"),
        ("Table S4", "Checklist", "checklist"),
    ]
    assert [link.hyperlink.location for link in book["Index"]["C"][4:]] == [
        f"'{name}'!A1" for name in book.sheetnames[1:]
    ]
    rows = list(book["awkward"].iter_rows(min_row=5, max_row=4 + len(AWKWARD)))
    assert [row[0].value for row in rows] == AWKWARD
    assert {(row[0].data_type, row[0].hyperlink) for row in rows} == {("s", None)}
    assert [cell.value for cell in rows[1][1:4]] == [3, "0.91 (0.10, 0.99)", "2/3"]
    assert book["checklist"]["C8"].value == "Reported here: Table S2; Figure S1"


def test_long_anchors_get_distinct_sheets(tmp_path):
    tables = [samples.class_table("a" * 40 + end, ["Lung"]) for end in "xy"]
    write_tables(Document("Title", "", tables), tmp_path / "tables.xlsx")
    assert len(openpyxl.load_workbook(tmp_path / "tables.xlsx").sheetnames) == 3


def test_private_sheet_keeps_identifiers_and_full_precision(tmp_path):
    frame = pd.DataFrame(
        {"case": ["007", "=1+1", None], "row": [2, 3, 4], "p": [0.123456789, np.nan, np.inf]}
    )
    (tmp_path / "errors.xlsx").write_bytes(frame_to_xlsx(frame, "Errors: model/v2"))
    sheet = openpyxl.load_workbook(tmp_path / "errors.xlsx").active
    assert list(sheet.values)[1:] == [("007", 2, 0.123456789), ("=1+1", 3, None), (None, 4, "inf")]
    assert (sheet["A3"].data_type, sheet.freeze_panes, sheet.auto_filter.ref) == ("s", "A2", "A1:C4")


def test_private_sheet_shows_fractions_to_three_decimals_and_whole_numbers_whole(tmp_path):
    frame = pd.DataFrame({"case": ["a", "b"], "row": [2, 3], "age": [61.0, np.nan], "p": [0.004, 1.0]})
    (tmp_path / "errors.xlsx").write_bytes(frame_to_xlsx(frame, "Errors"))
    sheet = openpyxl.load_workbook(tmp_path / "errors.xlsx").active
    for row in (2, 3):
        assert [cell.number_format for cell in sheet[row]] == ["@", "General", "General", "0.000"]


def test_figure_files_repeat_and_a_prefix_steers_no_path(tmp_path):
    for folder in ("one", "two"):
        write_figures(
            Document("", "", [samples.figure("roc", 2)], PageSetup(prefix="../x/")), tmp_path / folder
        )
    names = [f"Figure_x_1_roc.{suffix}" for suffix in ("pdf", "png", "svg")]
    assert sorted(path.name for path in (tmp_path / "one").iterdir()) == names
    assert all(
        (tmp_path / "one" / name).read_bytes() == (tmp_path / "two" / name).read_bytes() for name in names
    )
    with Image.open(tmp_path / "one" / names[1]) as image:
        assert image.size == (2010, 600)


def test_a_figure_is_vectors_and_real_text_in_pdf_and_svg(tmp_path):
    write_figures(Document("", "", [samples.figure("roc")]), tmp_path)
    (page,) = PdfReader(tmp_path / "Figure_S1_roc.pdf").pages
    assert not page.images and "Drawn roc $x^2$" in page.extract_text()
    svg = ElementTree.parse(tmp_path / "Figure_S1_roc.svg")
    assert {"Drawn roc $x^2$", "Across", "Up"} <= {node.text for node in svg.findall(".//{*}text")}


def test_word_holds_the_same_pictures_as_the_figures_folder(tmp_path):
    folder = clineval.evaluate(simulated(60), replicates=20, formats=["docx", "figures"]).report(
        tmp_path / "a"
    )
    with zipfile.ZipFile(folder / "appendix.docx") as word:
        pictures = [word.read(name) for name in word.namelist() if name.startswith("word/media/")]
    assert len(pictures) > 1
    assert sorted(pictures) == sorted(path.read_bytes() for path in folder.glob("figures/*.png"))


def test_a_report_draws_each_figure_once_and_only_what_was_asked_for(tmp_path, monkeypatch):
    draw, rasterise = (Mock(wraps=getattr(figure_files, name)) for name in ("draw_figure", "_rasterise"))
    monkeypatch.setattr(figure_files, "draw_figure", draw)
    monkeypatch.setattr(figure_files, "_rasterise", rasterise)
    result = clineval.evaluate(truth=list("aabb"), predicted=list("abbb"), replicates=20)
    result.report(tmp_path / "none", formats=["xlsx", "text"])
    assert draw.call_count == 0
    folder = result.report(tmp_path / "all", formats=["pdf", "docx", "figures"])
    assert draw.call_count == rasterise.call_count == len(list(folder.glob("figures/*.svg"))) == 3
    result.report(tmp_path / "pdf", formats=["pdf"])
    assert (draw.call_count, rasterise.call_count) == (6, 3)


def test_the_appendix_holds_the_figures_as_vectors_with_embedded_truetype_fonts(tmp_path):
    write_pdf(Document("Title", "", [samples.figure("roc"), samples.figure("other")]), tmp_path / "a.pdf")
    (page,) = PdfReader(tmp_path / "a.pdf").pages
    assert not page.images
    assert {"Drawn roc $x^2$", "Drawn other $x^2$"} <= set(page.extract_text().splitlines())
    forms = page["/Resources"]["/XObject"].values()
    fonts = {font.idnum: font for form in forms for font in form["/Resources"]["/Font"].values()}
    (font,) = fonts.values()  # which the figures share
    descriptor = font["/DescendantFonts"][0]["/FontDescriptor"]
    assert descriptor["/FontName"].split("+")[1].startswith("Arimo") and "/FontFile2" in descriptor


def test_a_report_is_the_same_under_any_rcparams_and_leaves_them_alone(tmp_path):
    result = clineval.evaluate(simulated(60), replicates=20)
    theirs = {"font.size": 19, "text.usetex": True, "savefig.bbox": "tight", "svg.fonttype": "path"}
    files = []
    for name, style in (("plain", []), ("styled", ["dark_background", "ggplot", theirs])):
        with matplotlib.style.context(style):
            before = dict(matplotlib.rcParams.copy()), list(fontManager.ttflist)
            folder = result.report(tmp_path / name, formats=["pdf", "figures"])
            assert (dict(matplotlib.rcParams.copy()), fontManager.ttflist) == before
        files.append(
            {path.name: path.read_bytes() for path in [folder / "appendix.pdf", *folder.glob("figures/*")]}
        )
    assert files[0] == files[1]
    assert all(
        b"font-family: 'Arial'" in svg or b" 'Arial'" in svg
        for name, svg in files[0].items()
        if ".svg" in name
    )


def test_the_notice_is_in_a_figures_own_files_and_only_at_the_foot_of_the_appendix(tmp_path):
    result = clineval.evaluate(simulated(60), min_confidence=0.5, replicates=20)
    folder, notice = result.report(tmp_path, formats=["pdf", "figures"]), "A model gave no answer when"
    (svg,) = folder.glob("figures/*confusion.svg")
    assert notice in svg.read_text("utf-8")
    assert notice in PdfReader(svg.with_suffix(".pdf")).pages[0].extract_text()
    page = next(
        text
        for page in PdfReader(folder / "appendix.pdf").pages
        if "Share of the row" in (text := page.extract_text())
    )
    assert page.count(notice) == 1
