"""The axis of false positives in a ROC figure, opened up where the curves and the readers lie."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clineval.report.figures.panels import Panel, Trace
from clineval.report.figures.scales import Scale

# Where most panels have a curve that climbs so high by so few false positives, an even axis would hide it.
_SENSITIVITY, _FALSE_POSITIVES = 0.7, 0.08
_FINEST = 0.0004


def _climbed_by(trace: Trace) -> float:
    x, y = np.asarray(trace.x), np.asarray(trace.y)
    return 1.0 if trace.points else float(x[np.argmax(y >= _SENSITIVITY)])


def opened(panels: Sequence[Panel], cases: int) -> tuple[list[Panel], str]:
    """The panels, and what their caption must say of the axis."""
    climbed = [min(map(_climbed_by, panel.traces)) for panel in panels]
    if not climbed or np.median(climbed) > _FALSE_POSITIVES:
        return list(panels), "The grey diagonal is chance."
    scale = Scale.opened_near_zero(min(max(1.5 / cases, _FINEST), 0.005), 1, is_share=True)
    words = (
        "The horizontal axis is logarithmic (linear near 0), which opens up the region of high "
        "specificity. The grey line is chance."
    )
    return [replace(each, x=scale) for each in panels], words
