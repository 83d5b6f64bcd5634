"""A drawing's lines, markers and fills as bare paths in points, which PDF and SVG both print."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from clineval.report.figures.drawing import Box, Drawing, Fill, Line, Plot
from clineval.report.figures.looks import WHITE
from clineval.results.curves import Points

_FINEST = 0.1  # points: steps that are smaller cannot be seen
_BENT_STEPS = 24
_TURN = np.linspace(0, 2 * np.pi, 20, endpoint=False)
# In sizes, about the centre, with y downward.
_MARKERS = {
    "o": 0.5 * np.column_stack([np.cos(_TURN), np.sin(_TURN)]),
    "s": np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)]),
    "^": np.array([(0, -0.55), (0.5, 0.4), (-0.5, 0.4)]),
    "D": np.array([(0, -0.7), (0.7, 0), (0, 0.7), (-0.7, 0)]),
}


class Path(NamedTuple):
    pieces: list[Points]  # each an array of (x, y). They are closed if there is a fill
    stroke: str | None
    fill: str | None = None
    thickness: float = 0.5
    dashes: tuple[float, ...] = ()
    opacity: float = 1.0


class Layer(NamedTuple):
    paths: list[Path]
    clip: Box | None = None


def layers(drawing: Drawing) -> list[Layer]:
    """From the lowest up. The labels go on top of them all."""
    marks = [each for kind in (Fill, Line) for each in drawing.marks if isinstance(each, kind)]
    return [
        Layer([path for mark in marks for path in _paths(mark, None)]),
        *(
            Layer(
                [path for mark in plot.marks for path in _paths(mark, plot)],
                Box(*(72 * each for each in plot.box)),
            )
            for plot in drawing.plots
        ),
    ]


def _placed(points: Any, plot: Plot | None) -> Points:
    points = np.asarray(points, dtype=float).reshape(-1, 2)
    if plot is None:
        return 72 * points
    box, x, y = plot.box, plot.x.share(points[:, 0]), plot.y.share(points[:, 1])
    # Far outside the plot, a line only has to leave in about the right direction.
    return 72 * np.column_stack([box.left + x * box.width, box.bottom - np.clip(y, -20, 20) * box.height])


def _paths(mark: Any, plot: Plot | None) -> Iterator[Path]:
    if isinstance(mark, Fill):
        for colour, alike in groupby(zip(mark.colours, mark.outlines, strict=True), lambda each: each[0]):
            outlines = [_finite(_placed(outline, plot)) for _, outline in alike]
            yield Path([each for each in outlines if len(each) > 2], None, colour, opacity=mark.opacity)
        return
    look, points = mark.look, np.column_stack([mark.x, mark.y]).astype(float)
    if look.dashes is not None and len(points) > 1:
        pieces = _pieces(_placed(bent(points) if plot and plot.x.knee else points, plot))
        dashes = tuple(each * look.thickness for each in look.dashes)
        yield Path(pieces, look.colour, None, look.thickness, dashes)
    if look.marker:
        markers = [centre + look.size * _MARKERS[look.marker] for centre in _finite(_placed(points, plot))]
        yield Path(markers, look.colour, WHITE if look.hollow else look.colour)


def _finite(points: Points) -> Points:
    return points[np.isfinite(points).all(axis=1)]


def bent(points: Points) -> Points:
    """On a logarithmic axis a sloping stretch is a curve, so it gets points between its ends."""
    slopes = np.nan_to_num(np.diff(points, axis=0)).all(axis=1)
    between = np.flatnonzero(slopes)[:, None] + np.geomspace(1e-3, 1, _BENT_STEPS)[:-1]
    at = np.sort(np.r_[np.arange(len(points)), between.ravel()])
    before, share = at.astype(int), (at % 1)[:, None]
    after = np.where(at % 1, before + 1, before)
    return points[before] + share * (points[after] - points[before])


def _pieces(points: Points) -> list[Points]:
    """The stretches between NaNs, without the points that the eye could not tell from the one before."""
    moves = np.diff(np.round(points / _FINEST), axis=0, prepend=np.nan).any(axis=1)
    points = points[moves]
    is_gap = ~np.isfinite(points).all(axis=1)
    ends = [-1, *np.flatnonzero(is_gap).tolist(), len(points)]
    return [points[start + 1 : end] for start, end in pairwise(ends) if end - start > 2]


def written(piece: Points, first: str, rest: str) -> str:
    """A piece as text, by patterns that each take an x and a y."""
    return (first + rest * (len(piece) - 1)) % tuple(piece.ravel().tolist())
