"""What a reviewer would notice on a page: overprinting, blank space, and the software's own words."""

import re
from math import cos, radians, sin

import numpy as np
import pypdfium2

from clineval.report.figures.drawing import width

JARGON = re.compile(
    r"\b(call(s|ed|ing)?|raters?|alerts?|rows read|still missing|to complete|act on (all|none)"
    r"|training_mix|select_by|primary_metric|options?)\b",
    re.IGNORECASE,
)


def outline(label):
    """The corners of the box that holds a label's capitals and digits, in inches."""
    along = np.array([cos(radians(label.angle)), -sin(radians(label.angle))])
    up, long = (
        np.array([along[1], -along[0]]) * 0.73 * label.size / 72,
        width(label.text, label.size, label.bold),
    )
    start = np.array([label.x, label.y]) - along * long * {"left": 0, "center": 0.5, "right": 1}[label.align]
    return np.array([start, start + along * long, start + along * long + up, start + up])


def _touch(one, other):
    edges = [box[corner + 1] - box[corner] for box in (one, other) for corner in (0, 1)]
    return all(
        min(max(one @ edge), max(other @ edge)) > max(min(one @ edge), min(other @ edge)) + 1e-9
        for edge in edges
    )


def misprints(drawing):
    """Texts that lie on one another, or beyond the figure's edge."""
    labels = drawing.labels
    boxes = np.array([outline(each) for each in labels])
    low, high = boxes.min(axis=1), boxes.max(axis=1)
    beyond = (low < -0.005).any(axis=1) | (high > (drawing.width + 0.005, drawing.height + 0.005)).any(axis=1)
    near = np.argwhere(np.triu(((low[:, None] < high) & (low < high[:, None])).all(axis=2), 1))
    pairs = [
        (labels[one].text, labels[other].text) for one, other in near if _touch(boxes[one], boxes[other])
    ]
    return [*(labels[at].text for at in np.flatnonzero(beyond)), *pairs]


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
