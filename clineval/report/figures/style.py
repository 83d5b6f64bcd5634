"""The colours, lines and markers of figures, and the rcParams under which reports draw them."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clineval.report.figures.text import NORMAL
from clineval.report.fonts import ACCENT, parse_colour

Style = Mapping[str, Any]  # keywords of `Axes.plot`

INK, MUTED, FAINT, WHITE = "#1A1A1A", "#666666", "#E2E2E2", "#FFFFFF"
# Safe for colour-blind readers. In grey, series differ in their dashes and markers.
PALETTE = (ACCENT, "#D55E00", "#00855F", "#B5568A")

# "C0" is the first colour of the cycle: ours in a report, and the user's in `Result.plot`.
_DASHES = ("-", (0, (3.5, 1.2)), (0, (1, 1)), (0, (4, 1, 1, 1)))
LINES: list[Style] = [{"color": f"C{index}", "linestyle": dashes} for index, dashes in enumerate(_DASHES)]
MARKERS: list[Style] = [{"color": f"C{index}", "marker": marker} for index, marker in enumerate("os^D")]
MARKER_GLYPHS = "●■▲◆"
MAX_SERIES = len(LINES)
HOLLOW: Style = {"markerfacecolor": WHITE}
GUIDE: Style = {"color": "#8C8C8C", "linestyle": (0, (2, 2)), "linewidth": 0.55}

_PALEST = 0.13  # of the darkest shade

# rcParams are global, and the page draws in several threads. Hold this while changing them.
RC_LOCK = threading.RLock()

# What differs from matplotlib's defaults, besides the colour cycle.
REPORT_RC: dict[str, Any] = {
    "font.sans-serif": ["Arial", "Arimo", "Liberation Sans", "Helvetica"],
    "font.size": NORMAL,
    "text.color": INK,
    "text.hinting": "none",
    "text.parse_math": False,
    "axes.edgecolor": MUTED,
    "axes.facecolor": "none",
    "axes.labelcolor": INK,
    "axes.labelpad": 3,
    "axes.linewidth": 0.5,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlepad": 3,
    "axes.titlesize": NORMAL,
    "axes.titley": 1,  # which saves measuring the ticks at each drawing
    "grid.color": FAINT,
    "grid.linewidth": 0.4,
    "legend.borderaxespad": 0,
    "legend.borderpad": 0,
    "legend.columnspacing": 1.5,
    "legend.frameon": False,
    "legend.handlelength": 2.5,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.35,
    "lines.linewidth": 1,
    "lines.markeredgewidth": 0.5,
    "lines.markersize": 2.8,
    "lines.solid_capstyle": "butt",
    **{f"{axis}tick.color": MUTED for axis in "xy"},
    **{f"{axis}tick.labelcolor": INK for axis in "xy"},
    **{f"{axis}tick.major.pad": 1.5 for axis in "xy"},
    **{f"{axis}tick.major.size": 2.2 for axis in "xy"},
    **{f"{axis}tick.major.width": 0.5 for axis in "xy"},
    "pdf.fonttype": 42,  # TrueType, which can be edited
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "clineval",  # the same identifiers on a rerun
}


def mix_shades(colour: str, shades: ArrayLike) -> list[str]:
    """Return a colour for each shade from 0 to 1: from nearly white to `colour`, which is #RRGGBB."""
    strength = _PALEST + (1 - _PALEST) * np.asarray(shades)[:, None]
    # Mixed as inks are, so that the middle shades keep their hue.
    mixed = np.round(255 * np.maximum(parse_colour(colour), 0.08) ** (strength**1.45)).astype(int)
    return ["#{:02X}{:02X}{:02X}".format(*channels) for channels in mixed.tolist()]


def build_colour_rc(colours: Sequence[str]) -> dict[str, Any]:
    """Return the rcParams that give series these colours."""
    from matplotlib.rcsetup import cycler

    return {"axes.prop_cycle": cycler(color=list(colours))}


def is_dark(colour: str) -> bool:
    """Return whether white text reads better than black on a colour, which is #RRGGBB."""
    red, green, blue = parse_colour(colour)
    return 0.3 * red + 0.59 * green + 0.11 * blue < 0.55
