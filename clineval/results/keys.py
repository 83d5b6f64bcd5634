"""What a result is about: which cases, in which view, and whose calls."""

from typing import Literal, NamedTuple

# Names that we give to raters.
LONE_MODEL = "model"
UNCORRECTED = "none"  # among the corrections for imbalance
AVERAGE_READER, AVERAGE_AIDED, MAJORITY = "readers", "aided", "majority"

Role = Literal["model", "reader", "aided", "vote"]

# Another way to look at the same cases; "" is the main analysis. docs/analyses.md explains each.
View = Literal[
    "",
    "ensemble",
    "answered",
    "read",
    "families",
    "target",
    "recalibrated",
    "refitted",
    "least_cost",
    "scored",
    "no_reference",
    "unknown",
    "worst_case",
    "best_case",
    "candidates",
    "bias_corrected",
]


class Level(NamedTuple):
    column: str
    value: str


class Group(NamedTuple):
    """Some of the cases. With neither a cohort nor a subgroup, all of them.

    >>> print(Group(Level("site", "Ankara"), Level("sex", "F")))
    site=Ankara; sex=F
    """

    cohort: Level | None = None
    subgroup: Level | None = None  # also one fold, or one of a model's runs

    @property
    def name(self) -> str:
        """The narrowest of its levels."""
        level = self.subgroup or self.cohort
        return level.value if level else ""

    @property
    def whole_cohort(self) -> "Group":
        return Group(self.cohort)

    def __str__(self) -> str:
        return "; ".join(f"{level.column}={level.value}" for level in self if level)


ALL_CASES = Group()


class Place(NamedTuple):
    """One rater, on one group, in one view."""

    rater: str
    group: Group = ALL_CASES
    view: View = ""


def difference_name(first: object, second: object | None) -> str:
    """How results.csv writes a group or a view, less any other."""
    return str(first) if second is None else f"{first} - {second}"
