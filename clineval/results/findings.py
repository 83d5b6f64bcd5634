"""What the analyses concluded, as facts. The document finds the words."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

from clineval.results.doubts import Consequence, Informs
from clineval.results.keys import Group


class FindingKind(Enum):
    """The base of each question's kinds of finding. A member's value is its consequence for the verdict."""

    consequence: Consequence

    def __new__(cls, consequence: Consequence) -> "FindingKind":
        kind = object.__new__(cls)
        kind._value_ = len(cls.__members__)  # or kinds with one consequence would be aliases
        kind.consequence = consequence
        return kind


class WithheldFinding(FindingKind):
    """A count of what the gate left out. Each comment lists its names, then its numbers."""

    WITHHELD_COHORTS = Informs.NOTE  # groups, cases
    WITHHELD_VERDICTS = Informs.NOTE  # claims, pass_marks
    WITHHELD_SUBGROUPS = Informs.NOTE  # the column; groups, cases, largest (in patients)
    WITHHELD_OF_RATERS = Informs.NOTE  # those who had too few patients of some subgroup; groups, largest
    WITHHELD_FOLDS = Informs.NOTE  # folds or runs of any model; groups, largest
    WITHHELD_READER_GROUPS = Informs.NOTE


@dataclass(frozen=True)
class Finding:
    kind: FindingKind
    group: Group
    rater: str = ""
    names: tuple[str, ...] = ()
    numbers: Mapping[str, float] = field(default_factory=dict)
