"""Reading a figure as its viewer does: panels by title, lines by the key, and cells by their labels."""

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.text import Text

from tests.printed.reading import tidied


def _place(text):
    return text.get_transform().transform(text.get_position())


def texts(figure):
    """Each text with its place on the figure, where y runs upward."""
    return [(tidied(each.get_text()), *_place(each)) for each in figure.artists if isinstance(each, Text)]


def panel(figure, title):
    """The axes with this title, whatever counts follow it in parentheses."""
    (axes,) = (each for each in figure.axes if tidied(each.get_label()).split(" (")[0] == title)
    return axes


def above(axes):
    """The texts over a panel, joined."""
    box = axes.get_position().transformed(axes.figure.transFigure)
    return " ".join(text for text, x, y in texts(axes.figure) if abs(x - box.x0) < 1 and y > box.y1)


def in_key(figure, name):
    """The sample of a line that stands before a name in the key."""
    for sample, text in zip(figure.artists, figure.artists[1:], strict=False):
        if isinstance(sample, Line2D) and isinstance(text, Text) and tidied(text.get_text()) == name:
            return sample
    raise AssertionError(f"{name} is not in the key")


def _lines(axes, name):
    colour = name and in_key(axes.figure, name).get_color()
    return [line for line in axes.lines if not name or line.get_color() == colour]


def curves(axes, name=""):
    """The unbroken lines, as arrays of (x, y). With a name, those in its colour in the key."""
    found = [line.get_xydata() for line in _lines(axes, name) if line.get_linestyle() != "None"]
    return [each for each in found if not np.isnan(each).any()]


def curve(axes, name):
    """The one line that has a name's colour and dashes."""
    dashes = in_key(axes.figure, name).get_linestyle()
    (line,) = (line for line in _lines(axes, name) if line.get_linestyle() == dashes)
    return line.get_xydata()


def points(axes, name=""):
    return np.vstack([line.get_xydata() for line in _lines(axes, name) if line.get_linestyle() == "None"])


def _strokes(xy):
    """A line that is broken by NaN, as its pieces of two points."""
    pieces = np.split(xy, np.flatnonzero(np.isnan(xy[:, 0])) + 1)
    return [piece[:2] for piece in pieces if len(piece) == 3 and np.isnan(piece[2, 0])]


def bars(axes, name=""):
    """The two ends of each error bar, in the order of the points."""
    return np.array([stroke for line in _lines(axes, name) for stroke in _strokes(line.get_xydata())])


def band(axes):
    """The x, the lower edge and the upper edge of the one shaded band."""
    (patch,) = axes.patches
    outline = patch.get_xy()
    half = len(outline) // 2
    return outline[:half, 0], outline[:half, 1], outline[half : 2 * half, 1][::-1]


def strip(axes):
    """The x and the signed height of each upright stroke under a panel and within its range."""
    strokes = [
        stroke
        for line in axes.figure.artists
        if isinstance(line, Line2D)
        for stroke in _strokes((line.get_transform() - axes.transData).transform(line.get_xydata()))
    ]
    (left, right), bottom = axes.get_xlim(), axes.get_ylim()[0]
    return [
        (x, end - start)
        for (x, start), (other, end) in strokes
        if np.isclose(x, other) and left < x < right and max(start, end) < bottom
    ]


def forest(figure, title, series=""):
    """Each mark down a strip: the label on its left, the text on its right, and (estimate, low, high)."""
    axes, found = panel(figure, title), []
    left = min(each.get_position().transformed(figure.transFigure).x0 for each in figure.axes)
    right = axes.get_position().transformed(figure.transFigure).x1
    labels = [(text, y) for text, x, y in texts(figure) if x < left - 1]
    for point, bar in zip(points(axes, series), bars(axes, series), strict=True):
        assert (bar[:, 1] == point[1]).all()
        height = axes.transData.transform(point)[1]
        label = min((abs(y - height), text) for text, y in labels)[1]
        level = [(x, text) for text, x, y in texts(figure) if x > right and abs(y - height) < 4]
        found.append((label, min(level)[1] if level else "", [point[0], *bar[:, 0]]))
    return found


class HeatMap:
    """`cells` gives the text and the shade, from 0 to 1 by the key, for each (group, row, column)."""

    def __init__(self, figure, rows, columns, groups=()):
        self.texts = texts(figure)
        shaded, key = (each for each in figure.artists if isinstance(each, PolyCollection))
        boxes = [path.get_extents(shaded.get_transform()) for path in shaded.get_paths()]
        left, bottom = min(box.x0 for box in boxes), min(box.y0 for box in boxes)
        self.row_at = {text: y for text, x, y in self.texts if text in rows and x < left and y > bottom}
        self.columns_at = [(text, x) for text, x, y in self.texts if text in columns and y < bottom]
        groups_at = [(text, x) for text, x, _ in self.texts if text in groups] or [("", 0)]
        steps = key.get_facecolors()[:, 0]
        self.cells = {}
        for box, colour in zip(boxes, shaded.get_facecolors(), strict=True):
            (text,) = (text for text, x, y in self.texts if box.contains(x, y))
            (row,) = (name for name, y in self.row_at.items() if box.containsy(y))
            (column,) = (name for name, x in self.columns_at if box.containsx(x))
            group = min((abs(x - box.intervalx.mean()), name) for name, x in groups_at)[1]
            self.cells[group, row, column] = (
                text,
                np.interp(-colour[0], -steps, np.linspace(0, 1, len(steps))),
            )

    def end_of_row(self, row):
        return max((x, text) for text, x, y in self.texts if abs(y - self.row_at[row]) < 2)[1]

    def foot_of_column(self, column):
        at = dict(self.columns_at)[column]
        return min((y, text) for text, x, y in self.texts if abs(x - at) < 2 and text.isdigit())[1]
