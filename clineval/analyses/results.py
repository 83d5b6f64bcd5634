"""Everything that the analyses found, as data."""

from dataclasses import dataclass, field
from typing import Literal

from clineval.analyses.estimates import Estimate, Estimates
from clineval.analyses.selection import Selection
from clineval.analyses.setting import Setting
from clineval.inputs.cases import Cases
from clineval.inputs.study import Study
from clineval.options import Options


@dataclass(frozen=True, eq=False)
class Population:
    """The whole study, or one of its cohorts."""

    name: str  # the cohort's level; empty for the whole study
    all_cases: Cases  # with those that have no reference diagnosis
    views: dict[str, Setting]  # "" is the main analysis
    featured: tuple[str, ...]  # the models that get curves and comparisons, the leading one first
    subgroups: dict[str, dict[str, Setting]] = field(default_factory=dict)  # by column, then level
    selection: Selection | None = None

    @property
    def main(self) -> Setting:
        return self.views[""]

    @property
    def group(self) -> str:
        return self.main.group


@dataclass(frozen=True)
class Claim:
    stated: str
    actual: Estimate
    holds: bool
    digits: int  # the decimals that show on which side of the rounding the result lies
    explanations: tuple[str, ...] = ()  # other definitions that would give the stated figure


@dataclass(frozen=True)
class PassMark:
    mark: float
    at_least: bool  # otherwise at most
    actual: Estimate
    verdict: Literal["met", "not met", "too few cases to say"]


@dataclass(frozen=True, eq=False)
class Results:
    study: Study
    options: Options
    populations: tuple[Population, ...]
    estimates: Estimates
    claims: tuple[Claim, ...] = ()
    pass_marks: tuple[PassMark, ...] = ()

    @property
    def has_reference(self) -> bool:
        """Without a reference standard the results are about agreement alone."""
        return self.study.cases.has_reference
