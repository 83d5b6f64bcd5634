"""The colours, lines and markers of figures. The rcParams of a report are in report.mplstyle."""

import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clineval.report.fonts import parse_colour

Style = Mapping[str, Any]  # keywords of `Axes.plot` or `Axes.text`

INK, MUTED, FAINT, WHITE = "#1A1A1A", "#666666", "#E2E2E2", "#FFFFFF"

# "C0" is the first colour of the cycle: ours in a report, and the user's in `Result.plot`.
# In grey, series differ in their dashes and markers.
_DASHES = ("-", (0, (3.5, 1.2)), (0, (1, 1)), (0, (4, 1, 1, 1)))
LINES: list[Style] = [{"color": f"C{index}", "linestyle": dashes} for index, dashes in enumerate(_DASHES)]
MARKERS: list[Style] = [{"color": f"C{index}", "marker": marker} for index, marker in enumerate("os^D")]
MARKER_GLYPHS = "●■▲◆"
MAX_SERIES = len(LINES)
HOLLOW: Style = {"markerfacecolor": WHITE, "markeredgewidth": 0.6}
GUIDE: Style = {"color": "#8C8C8C", "linestyle": (0, (2, 2)), "linewidth": 0.55}

# rcParams are global, and the page draws in several threads. Hold this while changing them.
RC_LOCK = threading.RLock()

_PALEST = 0.13  # of the darkest shade


def mix_shades(colour: str, shades: ArrayLike) -> list[str]:
    """Return a colour for each shade from 0 to 1: from nearly white to `colour`, which is #RRGGBB."""
    strength = _PALEST + (1 - _PALEST) * np.asarray(shades)[:, None]
    # Mixed as inks are, so that the middle shades keep their hue.
    mixed = np.round(255 * np.maximum(parse_colour(colour), 0.08) ** (strength**1.45)).astype(int)
    return ["#{:02X}{:02X}{:02X}".format(*channels) for channels in mixed.tolist()]


def is_dark(colour: str) -> bool:
    """Return whether white text reads better than black on a colour, which is #RRGGBB."""
    red, green, blue = parse_colour(colour)
    return 0.3 * red + 0.59 * green + 0.11 * blue < 0.55
