"""What a result is about: which cases, in which view, and whose calls."""

from typing import Literal, NamedTuple

# Names that we give to raters.
LONE_MODEL = "model"
UNCORRECTED = "none"  # among the corrections for imbalance
AVERAGE_READER, AVERAGE_AIDED, MAJORITY = "readers", "aided", "majority"
DOCTORS = "doctors"  # who chose which cases got a diagnosis; one of them is the group referred_by=Doctor 2
REFERRED_BY = "referred_by"
READER_GROUPS = "reader_groups"  # some of the readers are the group reader_groups=junior
ALL_LEVELS = "(all)"  # a test across the levels of a column is the group site=(all)

Role = Literal["model", "reader", "aided", "vote"]

# Another way to look at the same cases; "" is the main analysis. docs/analyses.md explains each.
# Each question declares the names of its own.
View = str


def family_view(level: int, *, locked: bool = False) -> View:
    """Level 0 is the families of classes, and level 1 the families of those.

    >>> family_view(0), family_view(1, locked=True)
    ('families', 'locked_families_2')
    """
    return f"{'locked_' if locked else ''}families{f'_{level + 1}' if level else ''}"


def doctor_name(place: int) -> str:
    return f"Doctor {place + 1}"


class Level(NamedTuple):
    column: str
    value: str


class Group(NamedTuple):
    """Some of the cases. With neither a cohort nor a subgroup, all of them.

    >>> print(Group(Level("site", "Ankara"), Level("sex", "F")))
    site=Ankara; sex=F
    """

    cohort: Level | None = None
    subgroup: Level | None = None  # also one fold, one of a model's runs, or a group of readers

    @property
    def name(self) -> str:
        """The narrowest of its levels."""
        level = self.subgroup or self.cohort
        return level.value if level else ""

    @property
    def is_of_readers(self) -> bool:
        return self.subgroup is not None and self.subgroup.column == READER_GROUPS

    @property
    def whole_cohort(self) -> "Group":
        return Group(self.cohort)

    def __str__(self) -> str:
        return "; ".join(f"{level.column}={level.value}" for level in self if level)


ALL_CASES = Group()


def across_levels(column: str, cohort: Level | None = None) -> Group:
    """Return the group of a test across a column's levels. The test between cohorts is in no cohort."""
    return Group(cohort, Level(column, ALL_LEVELS))


class Place(NamedTuple):
    """One rater, on one group, in one view."""

    rater: str
    group: Group = ALL_CASES
    view: View = ""


def difference_name(first: object, second: object | None) -> str:
    """How results.csv writes a group or a view, less any other."""
    return str(first) if second is None else f"{first} - {second}"
