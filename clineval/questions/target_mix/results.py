"""The kinds of finding about the target mix."""

from clineval.results.doubts import FindingKind, Informs


class MixFinding(FindingKind):
    """A kind of finding about the target mix."""

    LACKS_TARGET_CLASSES = Informs.NOTE  # names: the classes with no case
