"""The kinds of finding about a model's probabilities."""

from clineval.results.doubts import FindingKind, Informs


class ProbabilityFinding(FindingKind):
    """A kind of finding about a model's probabilities."""

    REBALANCED = Informs.NOTE  # numbers: rare_classes, observed, expected
    OVER_CONFIDENT = Informs.NOTE
    UNDER_CONFIDENT = Informs.NOTE
    NO_PROBABILITIES = Informs.NOTE  # numbers: count, total
    CLIPPED = Informs.NOTE  # numbers: cases
    # The models are one model's corrections for imbalance.
    CORRECTIONS = Informs.NOTE  # names: the rare class to watch
