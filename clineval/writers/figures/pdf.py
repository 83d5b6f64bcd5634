"""A drawing on a ReportLab canvas, as vectors and real text."""

from math import cos, radians, sin

from reportlab.pdfgen.canvas import Canvas

from clineval.report.figures.drawing import Drawing, Label
from clineval.report.figures.lettering import width
from clineval.report.fonts import FIGURE_FONTS
from clineval.writers.canvas import finished, new_canvas, rgb, set_in
from clineval.writers.figures.paths import Path, layers, written

_BEFORE_ANCHOR = {"left": 0, "center": 0.5, "right": 1}


def as_pdf(drawing: Drawing) -> bytes:
    canvas = new_canvas(72 * drawing.width, 72 * drawing.height, FIGURE_FONTS[False][0])
    paint(canvas, drawing, 0, 72 * drawing.height)
    canvas.showPage()
    return finished(canvas)


def paint(canvas: Canvas, drawing: Drawing, left: float, top: float) -> None:
    canvas.saveState()
    canvas.transform(1, 0, 0, -1, left, top)
    canvas.setLineJoin(1)
    for paths, clip in layers(drawing):
        canvas.saveState()
        if clip:
            canvas.addLiteral("{:.2f} {:.2f} {:.2f} {:.2f} re W n".format(*clip))
        for path in paths:
            _path(canvas, path)
        canvas.restoreState()
    canvas.restoreState()
    _labels(canvas, drawing.labels, left, top)


def _path(canvas: Canvas, path: Path) -> None:
    """Written as PDF's own operators, since ReportLab's paths take ten times as long."""
    if not path.pieces:
        return
    canvas.setFillAlpha(path.opacity)
    parts = [f"{rgb(path.fill)} rg"] if path.fill else []
    if path.stroke:
        dashes = " ".join(f"{each:.2f}" for each in path.dashes)
        parts.append(f"{rgb(path.stroke)} RG {path.thickness} w [{dashes}] 0 d")
    ending = "S" if not path.fill else "b" if path.stroke else "f"
    parts += (written(piece, "%.2f %.2f m ", "%.2f %.2f l ") + ending for piece in path.pieces)
    canvas.addLiteral("\n".join(parts))


def _labels(canvas: Canvas, labels: list[Label], left: float, top: float) -> None:
    canvas.saveState()
    for label in labels:
        along, up = cos(radians(label.angle)), sin(radians(label.angle))
        back = width(label.text, label.size, label.bold) * _BEFORE_ANCHOR[label.align]
        x, y = left + 72 * (label.x - back * along), top - 72 * (label.y + back * up)
        set_in(canvas, [(FIGURE_FONTS[label.bold], label.text)], label.size, label.colour, x, y, (along, up))
    canvas.restoreState()
