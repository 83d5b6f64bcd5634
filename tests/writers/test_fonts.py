import io
import warnings

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.t2CharStringPen import T2CharStringPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from PIL import Image
from pypdf import PdfReader

import clineval
from clineval.report import fonts
from clineval.report.figures.layout import AxesGrid, Chart, Frame, Room
from clineval.report.fonts import escape_controls, make_printable
from clineval.report.numbers import NumberStyle
from clineval.writers.figure_files import DrawnCharts
from tests.writers.samples import MARKUP, SCRIPTS


@pytest.mark.parametrize("text", [*MARKUP, *SCRIPTS, "0·78 (−0·60–1·00) ≥ 5", "two\nlines"])
def test_text_with_glyphs_is_left_alone(text):
    assert make_printable(text) == text


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("क a", "[U+0915] a"),
        ("a\x00b\x1b", "a[U+0000]b[U+001B]"),
        ("a\u200bb", "a[U+200B]b"),
        ("אב", "[U+05D0][U+05D1]"),
        ("s\u0327", "ş"),
        ("a\tb\r\nc", "a b\nc"),
    ],
)
def test_what_cannot_be_printed_is_made_visible(text, printed):
    assert make_printable(text) == printed


def test_editable_outputs_keep_every_script():
    assert escape_controls("肺\x07") == "肺[U+0007]"


LABELS = ["肺癌", "びまん", "위암"]


def font_with(path, characters, *, postscript):
    """A made-up font, in which each of these characters is a filled square."""
    builder = FontBuilder(1000, isTTF=not postscript)
    names = {ord(char): f"u{ord(char)}" for char in characters}
    order = [".notdef", *names.values()]
    builder.setupGlyphOrder(order)
    builder.setupCharacterMap(names)
    pens = {name: T2CharStringPen(1000, None) if postscript else TTGlyphPen(None) for name in order}
    for pen in pens.values():
        pen.moveTo((50, 0))
        for corner in ((50, 800), (950, 800), (950, 0)):
            pen.lineTo(corner)
        pen.closePath()
    if postscript:
        builder.setupCFF("Squares", {}, {name: pen.getCharString() for name, pen in pens.items()}, {})
    else:
        builder.setupGlyf({name: pen.glyph() for name, pen in pens.items()})
    builder.setupHorizontalMetrics(dict.fromkeys(order, (1000, 50)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Squares", "styleName": "Regular", "psName": "Squares"})
    builder.setupOS2(fsType=0)
    builder.setupPost()
    builder.save(path)
    return str(path)


@pytest.fixture
def installed(monkeypatch):
    """The machine's fonts, whichever it really has."""

    def clear():
        for cached in (
            fonts._search_installed_faces,
            fonts._find_named_face,
            fonts._make_printable,
            fonts._measure_ems,
        ):
            cached.cache_clear()

    paths = []
    monkeypatch.setattr(fonts, "_list_font_files", lambda: paths)
    clear()
    yield paths
    clear()


def result_of(labels, **options):
    return clineval.evaluate(truth=labels * 2, predicted=labels * 2, publish=labels, replicates=20, **options)


@pytest.mark.parametrize(("way", "postscript"), [("found", True), ("family", False), ("file", True)])
def test_east_asian_labels_print_in_a_font_that_is_found_or_named(
    installed, tmp_path, caplog, way, postscript
):
    path = font_with(tmp_path / "secret-folder.otf", "".join(LABELS), postscript=postscript)
    installed += [] if way == "file" else [path]
    result = result_of(LABELS, font={"found": None, "family": "squares", "file": path}[way])
    with warnings.catch_warnings(action="error"):
        folders = [result.report(tmp_path / name, formats=["pdf", "figures"]) for name in ("one", "two")]
        result.plot("confusion").savefig(io.BytesIO())
    for pdf in (folders[0] / "appendix.pdf", *folders[0].glob("figures/*confusion.pdf")):
        text = " ".join(page.extract_text() for page in PdfReader(pdf).pages)
        assert all(label in text for label in LABELS) and "[U+" not in text and "secret" not in text
    records = [(folder / "record.json").read_text() for folder in folders]
    assert records[0] == records[1] and "secret" not in records[0]
    assert not [record for record in caplog.records if record.name.startswith("fontTools")]


def test_a_borrowed_letter_is_really_drawn(installed, tmp_path):
    installed.append(font_with(tmp_path / "squares.otf", "肺", postscript=True))

    def plot(axes):
        axes[0].set_axis_off()
        axes[0].text(0, 0.1, "肺", size=72)

    chart = Chart(plot, Frame(NumberStyle(format=1), room=Room(width=1)), AxesGrid(1, 0.96), 1)
    with Image.open(io.BytesIO(DrawnCharts([chart]).to_pixels(chart))) as image:
        assert (np.asarray(image.convert("L")) < 128).mean() == pytest.approx(0.9 * 0.8, abs=0.01)


def test_a_label_that_cannot_be_printed_gets_a_warning(installed, tmp_path):
    with pytest.warns(
        clineval.InputWarning, match='cannot print "سرطان", "肺癌".*font option.*rename'
    ) as caught:
        folder = result_of(["سرطان", "肺癌", "Печень"], classes=["سرطان", "肺癌", "Печень"]).report(
            tmp_path, formats="pdf"
        )
    assert "Печень" not in str(caught[-1].message)
    assert "[U+80BA][U+764C]" in PdfReader(folder / "appendix.pdf").pages[0].extract_text()
    assert "cannot print" in (folder / "private" / "notes.txt").read_text("utf-8")


def test_a_font_that_is_not_there_or_no_font_stops_the_run(installed, tmp_path):
    installed.append(font_with(tmp_path / "squares.ttf", "肺", postscript=False))
    (tmp_path / "text.ttf").write_text("no font")
    for font, message in (("Sqares", 'Did you mean "Squares"'), (str(tmp_path / "text.ttf"), "no TrueType")):
        with pytest.raises(clineval.InputError, match=message):
            result_of(LABELS, font=font)
