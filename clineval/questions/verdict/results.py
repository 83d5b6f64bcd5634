"""The pass marks as judged, the evidence beside them, and what has changed since an earlier review."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pydantic import BaseModel

from clineval.results.doubts import Doubt
from clineval.results.estimates import Estimate
from clineval.results.finished import FinishedResults
from clineval.results.keys import Group, Level

Verdict = Literal["met", "not met", "too few cases to say"]
Outcome = Literal["go", "no go", "not yet known"]


@dataclass(frozen=True)
class PassMark:
    mark: float
    at_least: bool  # otherwise at most
    actual: Estimate
    verdict: Verdict
    # With too few cases: how many more of the cohort's would settle it, if the estimate stayed as it is.
    more_cases: int | None = None

    @property
    def can_fail(self) -> bool:
        """Whether any result could fall short of it, as none can of an accuracy of 0."""
        least, most = self.actual.metric.bounds
        if self.actual.is_difference:
            least, most = least - most, most - least
        return self.mark > least if self.at_least else self.mark < most

    @property
    def looks_met(self) -> bool:
        """By the estimate alone."""
        return self.actual.estimate >= self.mark if self.at_least else self.actual.estimate <= self.mark


class Miss(NamedTuple):
    """A mark that is met, as it comes out in the worst case or for one run."""

    mark: PassMark
    run: Level | str | None = None  # a run that was given as a model of its own has that model's name


@dataclass(frozen=True)
class Concern:
    """A doubt that was raised in this study. It blocks a go unless it is accepted."""

    doubt: Doubt
    wording: str = ""  # of a doubt about the input: its note, in which `quote` marks the user's text
    misses: tuple[Miss, ...] = ()


class Matching(NamedTuple):
    """How many test patients were matched against how many training and tuning patients."""

    tested: int
    used: int
    by_patient: bool  # otherwise only the cases have identifiers


class Evidence(NamedTuple):
    """What the checks had to go on, in the cohorts where the marks were judged."""

    matching: Matching | None  # None if there was nobody to match against
    cases: int
    without_output: int  # of those, the cases for which a judged model gave nothing, or no probabilities
    without_diagnosis: int
    runs: int  # that could be the one deployed; 0 if the marks are about one model or its ensemble


@dataclass(frozen=True)
class Decision:
    """The one decision that the report, the page, `require_pass` and `Result` all follow."""

    outcome: Outcome
    evidence: Evidence
    concerns: tuple[Concern, ...]
    without_cases: tuple[Estimate, ...] = ()  # of the classes and subgroups that a mark asks for in vain


class FromEarlier(NamedTuple):
    """A name that an earlier output folder published."""

    text: str


class Change(NamedTuple):
    """A result of the leading model, beside that of the leading model in an earlier output folder."""

    now: Estimate
    before: Estimate  # under the same key
    cohort_before: FromEarlier


def option_text(value: object) -> str:
    """Return an option's value as it is typed after a flag.

    >>> option_text(["site=A", "age>17"]), option_text({"CRC": "Colon"}), option_text([])
    ('site=A, age>17', 'CRC=Colon', 'not set')
    """
    if isinstance(value, BaseModel):
        value = value.model_dump()
    if isinstance(value, Mapping):
        value = [f"{key}={option_text(item)}" for key, item in value.items() if item is not None]
    if isinstance(value, list | tuple):
        value = ", ".join(map(str, value)) or None
    return "not set" if value is None else str(value)


class MarkChange(NamedTuple):
    """A pass mark of the earlier review that is no longer the same."""

    key: FromEarlier
    before: float
    now: float | None  # None if it was dropped
    is_weaker: bool


@dataclass(frozen=True)
class Since:
    lead: FromEarlier
    has_same_lead: bool | None  # None if that folder has a placeholder for it, and no key
    outcome: Outcome | None
    has_same_table: bool
    cases_before: int
    changes: tuple[Change, ...]
    marks: tuple[MarkChange, ...]
    new_marks: int
    lock: Literal["same", "other", "dropped", "new"]  # "other" is one that was read, and "new" one made here
    runs: tuple[int, int]  # of the leading model, then and now
    dropped_cohorts: tuple[FromEarlier, ...]
    new_cohorts: tuple[Group, ...]
    options: Mapping[str, FromEarlier]  # that bear on the verdict and differ, with their earlier values
    unknown_options: tuple[str, ...]  # likewise, but with earlier values that are in a missing private/


def meets_marks(results: FinishedResults) -> bool:
    """Return whether the verdict is go, or there is none."""
    decision = results.one_of(Decision)
    return decision is None or decision.outcome == "go"
