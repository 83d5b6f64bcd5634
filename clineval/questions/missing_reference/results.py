"""The kinds of finding about the cases with no reference diagnosis."""

from clineval.results.doubts import FindingKind, Informs


class ReferenceFinding(FindingKind):
    """A kind of finding about the cases with no reference diagnosis."""

    NO_REFERENCE = Informs.NOTE  # numbers: count, total
