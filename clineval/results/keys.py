"""What a result is about: which rater, on which cases, in which view."""

from typing import Literal, NamedTuple

# The names that we give to raters.
LONE_MODEL = "model"
UNCORRECTED = "none"  # among the corrections for imbalance
AVERAGE_READER = "readers"
AVERAGE_AIDED = "aided"
MAJORITY = "majority"
DOCTORS = "doctors"  # who chose which cases got a diagnosis

# The columns and levels that we give to groups.
REFERRED_BY = "referred_by"  # one of the doctors is the group referred_by=Doctor 2
READER_GROUPS = "reader_groups"  # some of the readers are the group reader_groups=junior
ALL_LEVELS = "(all)"  # a test across the levels of a column is the group site=(all)

Role = Literal["model", "reader", "aided", "vote"]

# Another way to look at the same cases; "" is the main analysis. docs/analyses.md explains each.
# Each question declares the names of its own.
View = str


class Level(NamedTuple):
    """One value of a column that divides the cases."""

    column: str
    value: str


class Group(NamedTuple):
    """A subset of the cases. With neither a cohort nor a subgroup, it is all of them.

    >>> print(Group(Level("site", "Ankara"), Level("sex", "F")))
    site=Ankara; sex=F
    """

    cohort: Level | None = None
    subgroup: Level | None = None  # also one fold, one of a model's runs, or a group of readers

    @property
    def name(self) -> str:
        """The value of its narrowest level, or "" for all the cases."""
        level = self.subgroup or self.cohort
        return level.value if level else ""

    @property
    def is_reader_group(self) -> bool:
        """Whether it selects readers rather than cases."""
        return self.subgroup is not None and self.subgroup.column == READER_GROUPS

    @property
    def whole_cohort(self) -> "Group":
        """The group without its subgroup."""
        return Group(self.cohort)

    def __str__(self) -> str:
        return "; ".join(f"{level.column}={level.value}" for level in self if level)


ALL_CASES = Group()


class RaterKey(NamedTuple):
    """One rater, on one group, in one view: the key of a confusion matrix or of a set of curves."""

    rater: str
    group: Group = ALL_CASES
    view: View = ""


def make_test_group(column: str, cohort: Level | None = None) -> Group:
    """Return the group of a test across a column's levels. The test between cohorts is in no cohort."""
    return Group(cohort, Level(column, ALL_LEVELS))


def name_family_view(level: int, *, locked: bool = False) -> View:
    """Return the view of a level of the hierarchy: 0 is the families of classes, and 1 the families of those.

    >>> name_family_view(0), name_family_view(1, locked=True)
    ('families', 'locked_families_2')
    """
    name = "locked_families" if locked else "families"
    return f"{name}_{level + 1}" if level else name


def name_doctor(index: int) -> str:
    """Return the neutral name of a referring doctor, who is counted from 0."""
    return f"Doctor {index + 1}"


def name_difference(first: object, second: object | None) -> str:
    """Return a group or a view as results.csv writes it, less the second if there is one."""
    return str(first) if second is None else f"{first} - {second}"
