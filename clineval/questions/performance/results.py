"""The kinds of finding about guessing, and about classes that are small or missed."""

from clineval.results.doubts import FindingKind, Informs


class PerformanceFinding(FindingKind):
    """A kind of finding about guessing, or about classes that are small or missed."""

    NOT_ABOVE_GUESSING = Informs.NOTE
    NOT_CLEARLY_ABOVE_GUESSING = Informs.NOTE
    NEVER_FOUND = Informs.NOTE  # names: the classes; numbers: cases
    CANNOT_OUTPUT = Informs.NOTE  # names: the classes; numbers: cases
    ONLY_PREDICTED = Informs.NOTE  # names: the classes; numbers: calls
    # names: the smallest classes; numbers: their size, small (how many classes are), classes (how many there
    # are in all) and, with calls, step (how far one case moves balanced accuracy)
    SMALL_CLASSES = Informs.NOTE
