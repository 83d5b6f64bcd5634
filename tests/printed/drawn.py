"""Reading a figure from its axes: panels by title, lines by their labels, and cells by their ticks."""

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.patches import PathPatch
from matplotlib.text import Text

from clineval.writers.figure_files import draw_figure, use_report_style
from tests.printed.reading import tidied


def to_figure(chart):
    """A chart as the report draws it."""
    with use_report_style():
        return draw_figure(chart)


def shown_texts(figure):
    """Every text that is printed, ticks included."""
    hidden = set()
    for axes in figure.findobj(lambda artist: hasattr(artist, "xaxis")):
        for axis in (axes.xaxis, axes.yaxis):
            hidden.update(axis.findobj(Text))
            if axes.axison and axis.get_visible():
                low, high = sorted(axis.get_view_interval())
                ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
                hidden -= {axis.label, *(label for at, label in ticks if low - 1e-9 <= at <= high + 1e-9)}
    found = dict.fromkeys(figure.findobj(Text))
    return [text for text in found if text.get_visible() and text.get_text() and text not in hidden]


def texts(figure):
    """Each line of text with its place on the figure, where y runs upward."""
    return [
        (tidied(line), *text.get_transform().transform(text.get_position()))
        for text in shown_texts(figure)
        for line in text.get_text().splitlines()
    ]


def labels(chart):
    """The lines of text in a report's chart."""
    return [text for text, _, _ in texts(to_figure(chart))]


def title(axes):
    return tidied(axes.get_title() or axes.get_title("left"))


def titles(chart):
    """The titles of the panels of a report's chart."""
    return [title(axes) for axes in to_figure(chart).axes]


def panel(figure, name):
    """The axes with this title, whatever counts follow it in parentheses."""
    (axes,) = (axes for axes in figure.axes if title(axes).split(" (")[0] == name)
    return axes


def above(axes):
    """The title and the notes over a panel, joined."""
    return " ".join([title(axes), *(tidied(text.get_text()) for text in axes.texts if text.get_gid())])


def legend(figure):
    """The labels in all of a figure's legends."""
    legends = [*figure.legends, *filter(None, (axes.get_legend() for axes in figure.axes))]
    return [tidied(text.get_text()).replace(r"\$", "$") for legend in legends for text in legend.get_texts()]


def _is_curve(line):
    return line.get_linestyle() != "None"


def _named(axes, name):
    return [line for line in axes.lines if not name or tidied(line.get_label()) == name]


def _coloured_as(axes, name):
    colours = {str(line.get_color()) for line in _named(axes, name)}
    return [line for line in axes.lines if str(line.get_color()) in colours]


def curves(axes, name=""):
    """The lines that join their points, as arrays of (x, y). With a name, those in that label's colour."""
    return [line.get_xydata() for line in _coloured_as(axes, name) if _is_curve(line)]


def curve(axes, name):
    """The one line that has this label."""
    (line,) = _named(axes, name)
    return line.get_xydata()


def _markers(axes, name):
    return [line for line in _named(axes, name) if not _is_curve(line)] or [
        line for line in _coloured_as(axes, name) if not _is_curve(line)
    ]


def points(axes, name=""):
    """The markers with this label or, if it is a curve's, those in its colour."""
    return np.vstack([line.get_xydata() for line in _markers(axes, name)])


def bars(axes, name=""):
    """The two ends of each error bar, in the order of the points. Bars are added right after their points."""
    artists = axes.get_children()
    following = [artists[artists.index(line) + 1] for line in _markers(axes, name)]
    return np.array(
        [bar for lines in following if isinstance(lines, LineCollection) for bar in lines.get_segments()]
    )


def bands(axes):
    return [collection for collection in axes.collections if isinstance(collection, PolyCollection)]


def band(axes, number=None):
    """The x, the lower edge and the upper edge of the one shaded band, or of that with this number."""
    (shaded,) = bands(axes) if number is None else [bands(axes)[number]]
    (path,) = shaded.get_paths()
    outline = path.vertices[1:-1]  # the lower edge, a corner, and the upper edge backwards
    half = len(outline) // 2
    return outline[:half, 0], outline[:half, 1], outline[:half:-1, 1]


def strip(axes):
    """The middle x and the signed height of each bar of the histograms under a calibration curve."""
    filled = [patch for patch in axes.patches if isinstance(patch, PathPatch) and patch.get_fill()]
    boxes = [box for patch in filled for box in patch.get_path().vertices.reshape(-1, 5, 2)]
    return [((box[0, 0] + box[1, 0]) / 2, box[2, 1] - box[0, 1]) for box in boxes]


def forest(figure, name, series=""):
    """Each mark down a column: its row's label, the text on its right, and (estimate, low, high)."""
    axes, found = panel(figure, name), []
    rows = [tidied(label.get_text()) for label in figure.axes[0].get_yticklabels()]
    beside = {text.get_position()[1]: tidied(text.get_text()) for text in axes.texts}
    for (x, y), bar in zip(points(axes, series), bars(axes, series), strict=True):
        assert (bar[:, 1] == y).all()
        found.append((rows[round(y)], beside.get(y, ""), [x, *bar[:, 0]]))
    return found


class HeatMap:
    """`cells` gives the text and the shade for each (group, row, column)."""

    def __init__(self, figure):
        (axes,) = figure.axes
        self.rows = [tidied(label.get_text()) for label in axes.get_yticklabels()]
        self.columns = [tidied(label.get_text()) for label in axes.get_xticklabels()]
        (self.mesh,) = axes.collections
        inside = {text.get_position(): text for text in axes.texts if text.get_transform() is axes.transData}
        outside = [text for text in axes.texts if text not in inside.values()]
        groups = [
            (text.get_position()[0], tidied(text.get_text()))
            for text in outside
            if text.get_weight() == "bold"
        ]
        shades = self.mesh.get_array()
        self.cells = {}
        for row, column in np.argwhere(~np.ma.getmaskarray(shades)):
            group = min(groups or [(0, "")], key=lambda group: abs(group[0] - column))[1]
            text = tidied(inside.pop((column, row)).get_text())
            self.cells[group, self.rows[row], self.columns[column]] = (text, shades[row, column])
        assert not inside
        self._margins = [text for text in outside if text.get_weight() != "bold"]

    def _read_margin(self, name, names, is_row):
        # A margin's texts are written first, and then its title, in a corner of the axes.
        for end, text in enumerate(self._margins):
            if text.get_text() == name and text.get_position() == ((1, 1) if is_row else (0, 0)):
                cells = self._margins[end - len(names) : end]
                return {names[cell.get_position()[is_row]]: cell.get_text() for cell in cells}
        return None

    def row_margin(self, name):
        return self._read_margin(name, self.rows, is_row=True)

    def column_margin(self, name):
        return self._read_margin(name, self.columns, is_row=False)
