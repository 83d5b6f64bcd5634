"""The kinds of finding about the target mix."""

from clineval.results.doubts import Informs
from clineval.results.findings import FindingKind


class MixFinding(FindingKind):
    """A finding about the target mix. Each comment lists its names, then its numbers."""

    LACKS_TARGET_CLASSES = Informs.NOTE  # classes
