"""A drawing as SVG, whose text stays text, so that it can be edited."""

from xml.sax.saxutils import escape

from clineval.report.figures.drawing import Drawing, Label
from clineval.writers.figures.paths import Path, layers, written

_ANCHORS = {"left": "start", "center": "middle", "right": "end"}


def as_svg(drawing: Drawing) -> bytes:
    width, height = f"{72 * drawing.width:.2f}", f"{72 * drawing.height:.2f}"
    lines = [
        '<?xml version="1.0" encoding="utf-8"?>',
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}pt" height="{height}pt" '
        f'viewBox="0 0 {width} {height}" stroke-linejoin="round" xml:space="preserve" '
        "font-family=\"'DejaVu Sans', Arial, sans-serif\">",
        f'<rect width="{width}" height="{height}" fill="#FFFFFF"/>',
    ]
    for number, (paths, clip) in enumerate(layers(drawing)):
        if clip:
            box = '<rect x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}"/>'.format(*clip)
            lines.append(f'<clipPath id="plot{number}">{box}</clipPath>')
        opening = f'<g clip-path="url(#plot{number})">' if clip else "<g>"
        lines += [opening, *(_path(each) for each in paths if each.pieces), "</g>"]
    return "\n".join([*lines, *map(_text, drawing.labels), "</svg>\n"]).encode()


def _path(path: Path) -> str:
    ending = "Z" if path.fill else ""
    steps = "".join(written(piece, "M%.2f %.2f", "L%.2f %.2f") + ending for piece in path.pieces)
    look = {
        "fill": path.fill or "none",
        "fill-opacity": path.opacity < 1 and path.opacity,
        "stroke": path.stroke,
        "stroke-width": path.stroke and path.thickness,
        "stroke-dasharray": " ".join(f"{each:.2f}" for each in path.dashes),
    }
    attributes = " ".join(f'{name}="{value}"' for name, value in look.items() if value)
    return f'<path d="{steps}" {attributes}/>'


def _text(label: Label) -> str:
    x, y = f"{72 * label.x:.2f}", f"{72 * label.y:.2f}"
    bold = ' font-weight="bold"' if label.bold else ""
    turned = f' transform="rotate({-label.angle} {x} {y})"' if label.angle else ""
    return (
        f'<text x="{x}" y="{y}" font-size="{label.size}" fill="{label.colour}" '
        f'text-anchor="{_ANCHORS[label.align]}"{bold}{turned}>{escape(label.text)}</text>'
    )
