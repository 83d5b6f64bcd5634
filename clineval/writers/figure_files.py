"""Draw a document's figures in the reports' own style, once for all formats, and write their files."""

import io
import pickle
import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Literal

import matplotlib.style
import pikepdf
import pypdfium2
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox
from PIL import TiffImagePlugin  # noqa: F401  Or Pillow would load all its formats to find this one.

from clineval.report.blocks import Document
from clineval.report.figures.font_setup import add_fallback_fonts, use_bundled_arial
from clineval.report.figures.layout import AnyChart, Chart
from clineval.report.figures.style import MUTED, RC_LOCK
from clineval.report.figures.text import SMALL, measure_height, wrap
from clineval.version import __version__

Pixels = Literal["png", "tiff"]

# Journals ask for 600 dpi where a figure has both lines and shading.
_SAVING: dict[Pixels, tuple[int, dict[str, Any]]] = {
    "png": (300, {"compress_level": 2}),
    "tiff": (600, {"compression": "tiff_lzw"}),
}
_STYLE_SHEET = Path(__file__).parents[1] / "report" / "figures" / "report.mplstyle"
_PDF_METADATA = {"Creator": f"clineval {__version__}", "Producer": None, "CreationDate": None}
_SVG_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))

_PDFIUM_LOCK = threading.Lock()  # only one thread at a time may be in it


@contextmanager
def use_report_style() -> Iterator[None]:
    """Draw and save in the reports' style, whatever the user's matplotlibrc and installed fonts are."""
    with RC_LOCK, matplotlib.style.context(["default", _STYLE_SHEET]), use_bundled_arial():
        yield


@cache
def _pickle_blank_figure(n_axes: int) -> bytes:
    """Return a pickled figure with so many axes. Unpickling axes takes a quarter of the time to make them."""
    figure = Figure(dpi=72)
    for _ in range(n_axes):
        figure.add_axes((0, 0, 1, 1)).patch.set_visible(False)
    return pickle.dumps(figure)


def draw_figure(chart: AnyChart) -> Figure:
    """Return a chart as a matplotlib figure of its printed size. Call it within `use_report_style`."""
    if isinstance(chart, Chart):
        figure: Figure = pickle.loads(_pickle_blank_figure(chart.grid.n_axes))
        figure.set_size_inches(chart.width, chart.height)
        chart.draw(figure, axes=figure.axes)
    else:
        chart.draw(figure := Figure((chart.width, chart.height), dpi=72))
    add_fallback_fonts(figure.findobj(Text))
    return figure


def _add_notice(figure: Figure, notice: str) -> Bbox | None:
    """Write the notice above a figure, and return the page that then holds both."""
    if not notice:
        return None
    width, height = figure.get_size_inches()
    notice = wrap(notice, width - 0.04, SMALL)
    text = figure.text(1 - 0.02 / width, 1, notice, size=SMALL, color=MUTED, ha="right", va="bottom")
    add_fallback_fonts([text])
    return Bbox.from_bounds(0, 0, width, height + measure_height(notice, SMALL) + 0.01)


def _save_svg(figure: Figure, page: Bbox | None = None) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="svg", bbox_inches=page, metadata=_SVG_METADATA)
    return file.getvalue()


def to_svg(chart: AnyChart) -> bytes:
    """Return a chart as SVG for a screen, without its notice."""
    with use_report_style():
        return _save_svg(draw_figure(chart))


def save_pdf(pdf: pikepdf.Pdf) -> bytes:
    """Return a PDF as bytes, which are the same on every run."""
    file = io.BytesIO()
    pdf.save(file, deterministic_id=True)
    return file.getvalue()


def _rasterise(pdf: bytes, kind: Pixels) -> bytes:
    """Return a page as pixels. PDFium leaves Python free meanwhile, where matplotlib would draw it again."""
    dpi, settings = _SAVING[kind]
    with _PDFIUM_LOCK, pypdfium2.PdfDocument(pdf) as document:
        # Without the small allowance, rounding up would add a column of pixels.
        bitmap = document[0].render(scale=dpi / 72 - 1e-6, rev_byteorder=True)
        image = bitmap.to_pil()  # a copy, as Pillow shares no memory that is RGB
        bitmap.close()
    file = io.BytesIO()
    image.save(file, kind, dpi=(dpi, dpi), **settings)
    return file.getvalue()


class DrawnCharts:
    """Charts that are drawn as the pages of one PDF, so that their fonts are embedded once.

    A chart with a notice has two pages. The one for a file of its own states the notice, and the one for the
    appendix does not, since every page's foot does.
    """

    def __init__(self, charts: Iterable[AnyChart]) -> None:
        self._figures: dict[AnyChart, tuple[Figure, Bbox | None]] = {}
        self._page_numbers: dict[AnyChart, tuple[int, int]] = {}  # without the notice, and with it
        self._pdf_files: dict[AnyChart, bytes] = {}
        self._images: dict[tuple[AnyChart, Pixels], Future[bytes]] = {}
        file = io.BytesIO()
        with use_report_style(), PdfPages(file, metadata=_PDF_METADATA) as pages:
            for chart in charts:
                figure, first = draw_figure(chart), pages.get_pagecount()
                pages.savefig(figure)
                if page := _add_notice(figure, chart.frame.notice if isinstance(chart, Chart) else ""):
                    pages.savefig(figure, bbox_inches=page)
                self._figures[chart] = (figure, page)
                self._page_numbers[chart] = (first, pages.get_pagecount() - 1)
        self._pdf = pikepdf.open(file) if self._figures else pikepdf.new()

    def get_page(self, chart: AnyChart) -> pikepdf.Page:
        """Return a chart's page without the notice, to be placed in another PDF."""
        return self._pdf.pages[self._page_numbers[chart][0]]

    def to_pdf(self, chart: AnyChart) -> bytes:
        """Return a chart as a PDF file of its own. It is made once, for the file and for its pixels."""
        if chart not in self._pdf_files:
            pdf = pikepdf.new()
            pdf.pages.append(self._pdf.pages[self._page_numbers[chart][1]])
            pdf.docinfo["/Creator"] = _PDF_METADATA["Creator"]
            self._pdf_files[chart] = save_pdf(pdf)
        return self._pdf_files[chart]

    def start_rasterising(self, charts: Iterable[AnyChart], kind: Pixels = "png") -> None:
        """Start making the charts' pixels in other threads, so that other files can be written meanwhile."""
        threads = ThreadPoolExecutor(1, "clineval-pixels")
        for chart in charts:
            if (chart, kind) not in self._images:
                self._images[chart, kind] = threads.submit(_rasterise, self.to_pdf(chart), kind)
        threads.shutdown(wait=False)

    def to_pixels(self, chart: AnyChart, kind: Pixels = "png") -> bytes:
        """Return a chart as a PNG or TIFF file. It is made once, however many writers ask."""
        self.start_rasterising([chart], kind)
        return self._images[chart, kind].result()

    def write(self, charts: Mapping[str, AnyChart], folder: Path, kind: Pixels = "png") -> None:
        """Write each chart as PDF, SVG and `kind`. `charts` are by the stems of their files."""
        self.start_rasterising(charts.values(), kind)
        for stem, chart in charts.items():
            folder.mkdir(exist_ok=True)
            (folder / f"{stem}.pdf").write_bytes(self.to_pdf(chart))
            with use_report_style():
                (folder / f"{stem}.svg").write_bytes(_save_svg(*self._figures[chart]))
        for stem, chart in charts.items():
            (folder / f"{stem}.{kind}").write_bytes(self.to_pixels(chart, kind))


def draw_charts(document: Document) -> DrawnCharts:
    """Draw a document's figures. Give the result to each writer, or each draws them again."""
    return DrawnCharts(figure.chart for figure in document.figures)


def write_figures(document: Document, folder: Path, drawn: DrawnCharts | None = None) -> None:
    """Write each figure as PDF, SVG and PNG, under a name such as Figure_S1_calibration."""
    labels = document.collect_labels()
    charts = {
        f"{_make_file_safe(labels[figure.anchor])[:40]}_{_make_file_safe(figure.anchor)}": figure.chart
        for figure in document.figures
    }
    (drawn or draw_charts(document)).write(charts, folder)


def _make_file_safe(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]+", "_", text)
