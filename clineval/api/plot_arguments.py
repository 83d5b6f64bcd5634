"""Check the arguments of `Result.plot` that are matplotlib's."""

from numbers import Real
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, is_color_like, to_hex

from clineval.core.errors import InputError, suggest_nearest

_MAX_INCHES = 40  # a larger size was meant as millimetres or pixels


def parse_axes(ax: Any) -> list[Axes]:
    """Return the user's axes as a flat list, which is empty if none were given."""
    if ax is None:
        return []
    axes = list(np.ravel(np.asarray(ax, dtype=object)))
    if not axes or not all(isinstance(item, Axes) for item in axes):
        raise InputError(f"ax must be matplotlib axes, or a list of them, got {type(ax).__name__}.")
    return axes


def parse_colours(colours: Any) -> list[str]:
    """Return the user's colours as #rrggbb."""
    if colours is None:
        return []
    given = [colours] if is_color_like(colours) or not np.iterable(colours) else list(colours)
    if not all(map(is_color_like, given)) or (isinstance(colours, str) and len(given) > 1):
        raise InputError(
            f'colours must be a colour or a list of them, such as ["navy", "#D55E00"], got {colours!r}.'
        )
    return [to_hex(colour) for colour in given]


def parse_cmap(cmap: Any, colours: list[str]) -> Any:
    """Return the user's colour map. Without it or colours, return any that their rcParams set, or None."""
    usual = matplotlib.rcParams["image.cmap"]
    if cmap is None:
        return None if colours or usual == matplotlib.rcParamsDefault["image.cmap"] else usual
    if not (isinstance(cmap, Colormap) or str(cmap) in matplotlib.colormaps):
        nearest = suggest_nearest(str(cmap), list(matplotlib.colormaps))
        raise InputError(f"cmap must be a matplotlib colour map or its name, got {cmap!r}.{nearest}")
    return cmap


def parse_size(size: Any) -> tuple[float, ...]:
    """Return no side, the width, or the width and the height, in inches."""
    if size is None:
        return ()
    sides = list(size) if np.iterable(size) else [size]
    are_inches = all(isinstance(side, Real) and 0 < float(side) <= _MAX_INCHES for side in sides)
    if len(sides) not in (1, 2) or not are_inches:
        raise InputError(
            f"size must be a width, or a width and a height such as (3.5, 3), in inches up to {_MAX_INCHES}, "
            f"got {size!r}."
        )
    return tuple(map(float, sides))
