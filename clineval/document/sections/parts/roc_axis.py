"""The axis of false positives in a ROC figure, opened up where the curves and the readers lie."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clineval.document.figures.panels import Panel
from clineval.document.figures.scales import Scale

# Where the usual curve has climbed so high by so few false positives, an even axis would hide it.
_SENSITIVITY, _FALSE_POSITIVES = 0.7, 0.08
_FINEST = 0.0004


def opened(panels: Sequence[Panel], cases: int) -> tuple[list[Panel], str]:
    """The panels, and what their caption must say of the axis. Each one's last trace is a leading curve."""
    curves = [(np.asarray(each.traces[-1].x), np.asarray(each.traces[-1].y)) for each in panels]
    climbed = [x[np.argmax(y >= _SENSITIVITY)] for x, y in curves]
    if not climbed or np.median(climbed) > _FALSE_POSITIVES:
        return list(panels), "The grey diagonal is chance."
    scale = Scale.opened_near_zero(min(max(1.5 / cases, _FINEST), 0.005), 1, is_share=True)
    words = (
        "The horizontal axis is logarithmic, but for its start at 0, to open up the region of high "
        "specificity. The grey line is chance."
    )
    return [replace(each, x=scale) for each in panels], words
