"""An output folder in a form that is small enough to store: its text, and totals of its numbers."""

import json
import re
import zlib
from functools import cache
from itertools import groupby
from unittest import mock
from xml.etree import ElementTree

import docx
import numpy as np
import openpyxl
import pandas as pd
import pypdfium2
from docx.table import Table

from tests.printed.word_text import plain, table_rows

FORMATS = ["docx", "xlsx", "figures", "text", "manuscript"]
NUMBER = re.compile(r"-?\d+\.\d+")
SENTENCE_END = re.compile(r"(?<=[^\s.]{2}\.) (?=[A-Z(])")


def write_report(result, folder, **layout):
    """Write a report whose bitmaps are thumbnails, since the pixels would take most of the time."""
    render = pypdfium2.PdfPage.render

    def render_thumbnail(page, **settings):
        return render(page, **settings | {"scale": 0.1})

    with mock.patch.object(pypdfium2.PdfPage, "render", render_thumbnail):
        return result.report(folder, **{"formats": FORMATS} | layout)


def checksum(lines):
    return format(zlib.crc32("\n".join(lines).encode()), "08x")


def split_sentences(text):
    return [part for line in text.splitlines() for part in SENTENCE_END.split(plain(line)) if part]


def read_word(path):
    """Return a line for each sentence, heading and row of a table."""
    lines = []
    document = docx.Document(path)
    styles = {style.style_id: style.name for style in document.styles}
    for block in document.iter_inner_content():
        if isinstance(block, Table):
            lines += [
                " ".join(text + " " + "|" * span for text, span in row).strip() for row in table_rows(block)
            ]
        elif styles.get(block._p.style, "").startswith("Heading"):
            lines.append("# " + plain(block.text))
        elif styles.get(block._p.style) != "Contents Entry":
            lines += split_sentences(block.text)
    return lines


def read_labels(path):
    """Return the text of an SVG figure."""
    return [plain(label.text or "") for label in ElementTree.parse(path).iterfind(".//{*}text")]


def read_workbook(path):
    """Return a line for each row of each sheet."""
    lines = []
    for sheet in openpyxl.load_workbook(path):
        lines.append(f"# {sheet.title}")
        for row in sheet.iter_rows(values_only=True):
            cells = [f"{cell:.3g}" if isinstance(cell, float) else cell for cell in row]
            lines.append(" | ".join(plain(str(cell)) for cell in cells if cell is not None))
    return lines


def transcribe(folder):
    """Return the lines of each file that holds prose, by the file's name."""
    texts = {}
    for name in ("abstract.txt", "manuscript/manuscript.docx", "appendix.docx", "locked.toml"):
        path = folder / name
        if path.exists():
            texts[name] = (
                read_word(path) if path.suffix == ".docx" else split_sentences(path.read_text("utf-8"))
            )
    if "[models]" in texts.get("locked.toml", []):  # an empty heading, which only an old tomlkit writes
        texts["locked.toml"].remove("[models]")
    for name in ("private/notes.txt", "private/published.txt"):
        paragraphs = (folder / name).read_text("utf-8").split("\n\n")
        texts[name] = [line for paragraph in paragraphs for line in split_sentences(plain(paragraph))]
    return texts


@cache
def mask_numbers(line):
    """Return the wording of a line, without its numbers or, in a row of results, the row's name."""
    wording = re.sub(r"[−-]?\d[\d.,·]*", "0", line)
    return wording.partition("|")[2] if "| 0" in wording else wording


def abridge(lines, earlier, key):
    """Return the lines, with each stretch of known ones cut to its opening words and a checksum.

    A line is known if its `key` is that of a line before it, here or in `earlier`.
    """
    known, marked = set(map(key, earlier)), []
    for line in lines:
        marked.append((key(line) in known, line))
        known.add(key(line))
    abridged = []
    for is_known, pairs in groupby(marked, key=lambda pair: pair[0]):
        stretch = [line for _, line in pairs]
        stub = f"~ {stretch[0][:24]}… {checksum(stretch)}"
        abridged += [stub] if is_known and len("".join(stretch)) > len(stub) else stretch
    return abridged


def total(values):
    """Return a sum whose weights run between 1 and 2, so that it also changes if two values are swapped."""
    values = np.asarray(values, float)
    return values @ (1 + np.arange(len(values)) * 0.618 % 1)


def summarise_results(folder):
    """Yield a name, a checksum of the text and totals of the numbers for each view in results.csv."""
    results = pd.read_csv(folder / "results.csv", dtype=str, keep_default_na=False, encoding="utf-8-sig")
    texts = ["group", "rater", "versus", "metric", "label", "threshold", "method", "note"]
    kinds = [
        ["estimate", "run_sd"],
        ["conf_low", "conf_high"],
        ["p_value", "p_unadjusted"],
        ["numerator", "denominator"],
    ]
    for view, rows in results.groupby("view"):
        numbers = [rows[columns].replace("", "nan").to_numpy(float).ravel() for columns in kinds]
        # On this scale a ratio in the thousands does not drown a change in a proportion.
        totals = [
            total(np.nan_to_num(np.arcsinh(values), nan=-1, posinf=20, neginf=-20)) for values in numbers
        ]
        yield f"results.csv {view}".strip(), checksum(rows[texts].to_numpy().ravel()), totals


def summarise_figures(folder):
    """Yield a name, a checksum of the labels and colours, and totals of the coordinates for each figure.

    The coordinates are of what is plotted inside the axes. Those of text vary with matplotlib's version.
    """
    for path in sorted(folder.rglob("*.svg"), key=lambda path: path.as_posix()):
        root = ElementTree.parse(path).getroot()
        shapes = root.findall(".//{*}path[@clip-path]")
        markers = root.findall(".//{*}g[@clip-path]/{*}use")
        points = np.array(NUMBER.findall(" ".join(shape.get("d", "") for shape in shapes)), float)
        places = np.array([[marker.get("x"), marker.get("y")] for marker in markers], float).reshape(-1, 2)
        colours = re.findall("#[0-9a-f]{6}", " ".join(shape.get("style", "") for shape in shapes + markers))
        totals = [total(points[0::2]), total(points[1::2]), total(places[:, 0]), total(places[:, 1])]
        yield path.relative_to(folder).as_posix(), checksum(read_labels(path) + colours), totals


def _find_corner(drawn):
    """Return where a figure is placed on its page, or the lower left corner of anything else."""
    is_figure = drawn.type == pypdfium2.raw.FPDF_PAGEOBJ_FORM
    return drawn.get_matrix().get()[4:] if is_figure else drawn.get_bounds()[:2]


def summarise_pages(folder):
    """Yield a name, a checksum of the text and totals of the positions for each page of any PDF appendix."""
    if not (folder / "appendix.pdf").exists():
        return
    with pypdfium2.PdfDocument(folder / "appendix.pdf") as document:
        for number, page in enumerate(document, 1):
            text = page.get_textpage().get_text_bounded()
            # The other corner would move with the length of a version number.
            corners = np.array([_find_corner(drawn) for drawn in page.get_objects(max_depth=1)])
            letters = "".join(plain(text).split())
            yield f"appendix.pdf page {number}", checksum([letters]), [total(axis) for axis in corners.T]


def read_markup(path):
    """Return the tag and the attributes of each element of a Word file's body, apart from its pictures."""
    elements = docx.Document(path).element.body.xpath(".//w:*")
    return [f"{element.tag} {sorted(element.items())}" for element in elements]


def summarise_other_outputs(result, folder):
    """Yield a name and a checksum for each output that mostly repeats the appendix, or lists cases."""
    record = json.loads((folder / "record.json").read_text("utf-8"))
    outputs = {
        "console": str(result).splitlines(),
        "manuscript.docx markup": read_markup(folder / "manuscript" / "manuscript.docx"),
        "findings": result.findings(),
        "html": [result._repr_html_()],
        "record.json": [
            json.dumps(record.get(key)) for key in ("options", "groups", "lead", "tuning", "verdict")
        ],
    }
    for path in sorted(folder.rglob("*.xlsx"), key=lambda path: path.as_posix()):
        outputs[path.relative_to(folder).as_posix()] = read_workbook(path)
    for name, lines in outputs.items():
        yield name, checksum(lines), []
