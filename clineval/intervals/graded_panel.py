"""Limits for the average reader's weighted kappa."""

from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from clineval.intervals.contrast import Interval
from clineval.intervals.panel import Panel
from clineval.intervals.parts import Parts
from clineval.intervals.score import skewed_reach
from clineval.measures.unseen import LOWER
from clineval.results.methods import Method


class GradedPanel(Panel):
    """Replaces the published lower limit by a score limit, which is never higher.

    A study that happens to hold few large errors has both a high kappa and a small variance, so a symmetric
    interval too often lies above the truth.
    """

    def interval(self, level: float) -> Interval:
        contrast, published = self.contrast, super().interval(level)
        variance, freedom = self.covariances.of_mean()
        moves = [Parts(contrast.measure, sample, False).unseen[LOWER] for sample, _ in contrast.terms]
        # The unseen patient may be read by only some of the readers.
        presence = np.array([[len(sample) / len(contrast.rows)] for sample, _ in contrast.terms])
        unseen = (contrast.shares * presence * moves).sum(axis=0)
        reach = skewed_reach(variance, self.third_moment, unseen, stdtrit(freedom, 0.5 + level / 2))
        methods = [(*each, Method.SCORE_BELOW) for each in published.methods]
        return replace(published, low=contrast.estimate - reach, methods=methods)
