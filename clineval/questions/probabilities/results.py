"""The kinds of finding about a model's probabilities."""

from clineval.results.doubts import Informs
from clineval.results.findings import FindingKind


class ProbabilityFinding(FindingKind):
    """A finding about a model's probabilities. Each comment lists its names, then its numbers."""

    REBALANCED = Informs.NOTE  # rare_classes, observed, expected
    OVER_CONFIDENT = Informs.NOTE
    UNDER_CONFIDENT = Informs.NOTE
    NO_PROBABILITIES = Informs.NOTE  # count, total
    CLIPPED = Informs.NOTE  # cases
    # The models are one model's corrections for imbalance: the rare class to watch
    CORRECTIONS = Informs.NOTE
