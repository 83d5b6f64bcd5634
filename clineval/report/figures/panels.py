"""Small multiples: one panel of curves and points for each class, or for each model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

from clineval.report.figures.axes import Axes, add_text, get_text_scale, measure_from, shift
from clineval.report.figures.layout import TICK_WIDTH, AxesGrid, Chart, Frame, PanelAxes
from clineval.report.figures.text import LEADING, measure_height, measure_width, wrap

_NARROWEST, _WIDEST, _LOWEST, _TALLEST = 1.3, 3.6, 0.8, 2.3  # of a panel, in inches
_FLATTEST_SHAPE, _USUAL_SHAPE, _TALLEST_SHAPE = 0.62, 0.85, 1.2  # its height over its width
_MOST_OF_A_PAGE = 0.68
_TICK_HEIGHT = 0.17
_NOTE_SIZE = 6.5  # points
_NOTE_ID = "note"
_COUNTS = "(n\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}"  # as `add_counts` opens them


@dataclass(frozen=True)
class Panel:
    """One panel: the function that plots it, and the text above it."""

    title: str
    plot: Callable[[Axes], None]
    notes: Sequence[tuple[str, str]] = ()  # lines under the title, each with its colour
    name: str = ""  # its class or metric, if the panels differ in that


def lay_out_panels(
    frame: Frame,
    panels: Sequence[Panel],
    x_title: str,
    y_title: str,
    shared: str = "xy",
    strip: float = 0,
    corner: str = "best",
) -> list[Chart]:
    """Return the panels in a grid, as one chart for each page that they need.

    Args:
        shared: The axes that are alike in all panels: "x", "y", both or neither.
        strip: The inches of each panel that hold something other than its curves.
        corner: Where a legend inside a panel hides least.
    """
    if not panels:
        return []
    frame = replace(frame, notice="")  # these curves are of probabilities, whoever abstained
    columns = _count_columns(len(panels), frame)
    rows = ceil(len(panels) / columns)
    gap = TICK_WIDTH + 0.05 if "y" not in shared else 0.24 if frame.style.percentages else 0.13
    is_y_title_long = measure_width(y_title) > rows * _LOWEST + 0.4
    margin = TICK_WIDTH + (0.28 if is_y_title_long else 0.17)
    spare = frame.width - margin - 0.14 - gap * (columns - 1)
    side = spare / columns if frame.room.height else min(spare / columns, _WIDEST)
    title_size = frame.room.title_size
    panels = [_wrap_texts(panel, side + 0.05, title_size) for panel in panels]
    n_notes = max(len(panel.notes) for panel in panels)
    head = (
        0.12
        + max(measure_height(panel.title, title_size) for panel in panels)
        + n_notes * _NOTE_SIZE * LEADING
    )
    row_gap = head if "x" in shared else head + _TICK_HEIGHT
    bottom = _TICK_HEIGHT + 0.05 + measure_height(wrap(x_title, frame.width - 0.1))
    margins = head + bottom - row_gap
    pitch = _choose_pitch(frame, rows, side, row_gap + strip, margins)

    charts = []
    left = margin + (spare - columns * side) / 2
    for part in frame.split_rows(range(rows), pitch, margins):
        shown = panels[part[0] * columns : (part[-1] + 1) * columns]
        grid = AxesGrid(side, pitch - row_gap, left, head, bottom, len(shown), columns, gap, row_gap)
        least_width = margin + min(ceil(len(shown) ** 0.5), 4) * (_NARROWEST + gap + 0.05)
        axes = PanelAxes([panel.name for panel in shown], x_title, y_title, shared, corner)
        charts.append(Chart(partial(_plot_panels, shown), frame, grid, least_width, axes))
    return charts


def _count_columns(count: int, frame: Frame) -> int:
    """A few panels make even rows. More fill a page, and are as large as that allows."""
    if height := frame.room.height:
        most = min(count, max(1, int(frame.width / _NARROWEST)))
        sides = {n: min(frame.width / n, 1.4 * height / ceil(count / n)) for n in range(1, most + 1)}
        return max(sides, key=lambda n: sides[n])
    most = max(1, int((frame.width - 0.45) / (_NARROWEST + 0.13)))
    return ceil(count / ceil(count / most)) if count < 9 else min(most, 3) if count <= 12 else most


def _wrap_texts(panel: Panel, width: float, title_size: float) -> Panel:
    notes = [
        (line, colour) for text, colour in panel.notes for line in wrap(text, width, _NOTE_SIZE).splitlines()
    ]
    return replace(panel, title=wrap(panel.title, width, title_size, most=6), notes=notes)


def _choose_pitch(frame: Frame, rows: int, side: float, around: float, margins: float) -> float:
    """Return the distance between rows of panels. They flatten to save a page, and grow to fill one."""
    if wanted := frame.find_pitch_to_fill(rows, margins):
        return max(wanted, around + _LOWEST)
    usual, least = (around + min(side * shape, _TALLEST) for shape in (_USUAL_SHAPE, _FLATTEST_SHAPE))
    most_rows = len(frame.split_rows(range(rows), least, margins)[0])
    filling = (frame.room.tallest - frame.top - margins) / most_rows
    if usual > _MOST_OF_A_PAGE * filling:
        usual = around + side * _TALLEST_SHAPE
    return max(least, min(usual, filling))


def _plot_panels(panels: Sequence[Panel], axes: Sequence[Axes]) -> None:
    n_notes = max(len(panel.notes) for panel in panels)
    for panel, ax in zip(panels, axes, strict=True):
        panel.plot(ax)
        _add_title_and_notes(ax, panel, n_notes)


def _add_title_and_notes(ax: Axes, panel: Panel, n_notes: int) -> None:
    """Write the title and the notes above the axes, keeping those of any curves that are there already."""
    from matplotlib import rcParams

    align = rcParams["axes.titlelocation"]
    x = {"left": 0, "center": 0.5, "right": 1}[align]
    old_notes, line = [text for text in ax.texts if text.get_gid() == _NOTE_ID], _NOTE_SIZE * LEADING
    for text in old_notes:
        text.set_transform(shift(ax, text.get_transform(), up=n_notes * line))
    for place, (note, colour) in enumerate(panel.notes, 1):
        up = 0.08 + (n_notes - place) * line
        add_text(ax, x, 1, note, up=up, size=_NOTE_SIZE, color=colour, ha=align, gid=_NOTE_ID)
    title, rise = _merge_titles(ax.get_title(align), panel.title), (len(old_notes) + n_notes) * line
    if rcParams["axes.titley"] is None and n_notes:
        # matplotlib then keeps any title above inset axes, also one that the user sets later.
        ax.inset_axes((0, 0, 0.01, rise + 0.04), transform=measure_from(ax, x, 1)).set_axis_off()
        rise = 0
    ax.set_title(title, pad=rcParams["axes.titlepad"] + 72 * rise * get_text_scale())


def _merge_titles(old: str, new: str) -> str:
    """Return "Lung (n = 25, 12)" for two titles of one class, and otherwise one over the other."""
    name, _, counts = new.partition(_COUNTS)
    if counts and old.startswith(name + _COUNTS) and old.endswith(")"):
        return f"{old[:-1]}, {counts}"
    return "\n".join(dict.fromkeys(filter(None, [old, new])))
