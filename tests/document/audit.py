"""What a reviewer would notice on a page: overprinting, blank space, and the software's own words."""

import io
import re
from math import cos, radians, sin

import numpy as np
import pypdfium2
from matplotlib.backends.backend_svg import RendererSVG

from clineval.writers.figure_files import draw_figure, use_report_style
from tests.printed import drawn

JARGON = re.compile(
    r"\b(call(s|ed|ing)?|raters?|alerts?|rows read|still missing|to complete|act on (all|none)"
    r"|training_mix|select_by|primary_metric|options?)\b",
    re.IGNORECASE,
)


def _outline(text, renderer):
    """The corners of a text without its descenders, in pixels. matplotlib measures them, not we."""
    angle, mode = text.get_rotation(), text.get_rotation_mode()
    centre = text.get_window_extent(renderer).corners().mean(axis=0)
    text.set(rotation=0)
    width, height = text.get_window_extent(renderer).size
    text.set(rotation=angle, rotation_mode=mode)
    height -= 0.2 * text.get_fontsize() * text.figure.dpi / 72
    along = np.array([cos(radians(angle)), sin(radians(angle))]) * width / 2
    up = np.array([-sin(radians(angle)), cos(radians(angle))]) * height / 2
    return centre + np.array([-along - up, along - up, along + up, up - along])


def _touch(one, other):
    edges = [box[corner + 1] - box[corner] for box in (one, other) for corner in (0, 1)]
    return all(
        min(max(one @ edge), max(other @ edge)) > max(min(one @ edge), min(other @ edge)) + 1e-9
        for edge in edges
    )


def misprints(chart):
    """Texts of a report's chart that lie on one another, or beyond its edge."""
    with use_report_style():
        return misprints_in(draw_figure(chart))


def misprints_in(figure):
    """The same, of any matplotlib figure."""
    renderer = RendererSVG(*figure.bbox.size, io.StringIO())  # whose text is not fitted to pixels
    figure.set_dpi(72)
    figure.draw(renderer)
    texts = drawn.shown_texts(figure)
    boxes = np.array([_outline(text, renderer) for text in texts])
    low, high = boxes.min(axis=1), boxes.max(axis=1)
    beyond = (low < -0.4).any(axis=1) | (high > np.add(figure.bbox.size, 0.4)).any(axis=1)
    near = np.argwhere(np.triu(((low[:, None] < high) & (low < high[:, None])).all(axis=2), 1))
    names = [text.get_text() for text in texts]
    pairs = [(names[one], names[other]) for one, other in near if _touch(boxes[one], boxes[other])]
    return [*(names[at] for at in np.flatnonzero(beyond)), *pairs]


def font_sizes(chart):
    """The sizes of the text in a report's chart."""
    return {round(text.get_fontsize(), 6) for text in drawn.shown_texts(drawn.to_figure(chart))}


def pages_of(path):
    """Each page's text, and the share of its height that is blank under the last thing on it."""
    pages = []
    with pypdfium2.PdfDocument(path) as document:
        for page in document:
            ink = (page.render(scale=0.5, grayscale=True).to_numpy().squeeze() < 250).any(axis=1)[30:-27]
            blank = 1 - (np.flatnonzero(ink)[-1] + 1) / len(ink)
            pages.append((" ".join(page.get_textpage().get_text_range().split()), blank))
    return pages


def jargon_in(text):
    """Apart from the titles of cited works, and the list of settings at the end."""
    text = re.sub(r"among many raters|inter-rater", "", text.rpartition("SHA-256")[0] or text)
    return [text[max(hit.start() - 30, 0) : hit.end() + 30] for hit in JARGON.finditer(text)]
