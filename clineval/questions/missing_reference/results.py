"""The kinds of finding about the cases with no reference diagnosis."""

from clineval.results.doubts import Informs
from clineval.results.findings import FindingKind


class ReferenceFinding(FindingKind):
    """A finding about the cases with no reference diagnosis.

    Each comment lists its names, then its numbers.
    """

    NO_REFERENCE = Informs.NOTE  # count, total
