"""The kinds of finding about guessing, and about classes that are small or missed."""

from clineval.results.doubts import Informs
from clineval.results.findings import FindingKind


class PerformanceFinding(FindingKind):
    """A finding about guessing, and about classes that are small or missed.

    Each comment lists its names, then its numbers.
    """

    NOT_ABOVE_GUESSING = Informs.NOTE
    NOT_CLEARLY_ABOVE_GUESSING = Informs.NOTE
    NEVER_FOUND = Informs.NOTE  # classes; cases
    CANNOT_OUTPUT = Informs.NOTE  # classes; cases
    ONLY_PREDICTED = Informs.NOTE  # classes; calls
    SMALL_CLASSES = Informs.NOTE  # the smallest classes; size, small, classes and, with calls, step
