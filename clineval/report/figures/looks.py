"""The colours, dashes and markers of the figures."""

from collections.abc import Sequence
from dataclasses import dataclass

from clineval.report.fonts import ACCENT

INK, MUTED, FAINT, WHITE = "#1A1A1A", "#666666", "#E2E2E2", "#FFFFFF"
BAND_OPACITY = 0.17


@dataclass(frozen=True)
class Look:
    colour: str
    dashes: tuple[float, ...] | None = ()  # on and off, in thicknesses; none for solid, None for no line
    marker: str = ""  # o, s, ^ or D
    thickness: float = 1.0
    size: float = 3.0
    hollow: bool = False


# Safe for colour-blind readers, and told apart in grey by dashes and markers.
LOOKS = (
    Look(ACCENT, (), "o"),
    Look("#D55E00", (3.5, 1.2), "s", size=2.7),
    Look("#00855F", (1, 1), "^", size=3.3),
    Look("#B5568A", (4, 1, 1, 1), "D", size=2.5),
)
PALETTE = tuple(look.colour for look in LOOKS)
GLYPHS = "●■▲◆"  # the same markers, as text
GUIDE = Look("#8C8C8C", (2, 2), thickness=0.55)

Legend = Sequence[tuple[str, Look]]


def channels(colour: str) -> list[float]:
    """Red, green and blue of #RRGGBB, from 0 to 1."""
    return [int(colour[at : at + 2], 16) / 255 for at in (1, 3, 5)]


def is_dark(colour: str) -> bool:
    """Whether white text reads better on it than black."""
    red, green, blue = channels(colour)
    return 0.3 * red + 0.59 * green + 0.11 * blue < 0.55
