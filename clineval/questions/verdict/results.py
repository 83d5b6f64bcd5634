"""The pass marks as judged, the evidence beside them, and what has changed since an earlier review."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pydantic import BaseModel

from clineval.results.doubts import Doubt
from clineval.results.estimates import CaveatKind, Estimate
from clineval.results.finished import FinishedResults
from clineval.results.keys import Group, Level
from clineval.results.reading import FlowStep

Verdict = Literal["met", "not met", "too few cases to say"]
Outcome = Literal["go", "no go", "not yet known"]
LockChange = Literal["same", "other", "dropped", "new"]  # "other" was read from a file; "new" was made here


def find_possible_range(row: Estimate) -> tuple[float, float]:
    """Return the lowest and highest value that a row could have, which is wider for a difference."""
    lowest, highest = row.metric.bounds
    return (lowest - highest, highest - lowest) if row.is_difference else (lowest, highest)


@dataclass(frozen=True)
class PassMark:
    """A pass mark, the result that it is about, and whether that result meets it."""

    mark: float
    at_least: bool  # otherwise at most
    actual: Estimate
    verdict: Verdict
    # With too few cases: how many more of the cohort's would settle it, if the estimate stayed as it is.
    more_cases: int | None = None

    @classmethod
    def from_estimate(cls, row: Estimate, mark: float, at_least: bool) -> "PassMark":
        """Judge the row's whole interval against the mark. An interval with no width is no evidence."""
        sign = 1 if at_least else -1
        margins = [sign * (limit - mark) for limit in (row.conf_low, row.conf_high)]
        if all(margin >= 0 for margin in margins) and not row.get_caveat(CaveatKind.NO_SPREAD):
            return cls(mark, at_least, row, "met")
        if all(margin < 0 for margin in margins):
            return cls(mark, at_least, row, "not met")
        return cls(mark, at_least, row, "too few cases to say")

    @property
    def is_unsettled(self) -> bool:
        """Whether there are too few cases to say that it is met, or that it is not."""
        return self.verdict == "too few cases to say"

    @property
    def can_fail(self) -> bool:
        """Whether any result could fall short of it. None can fall short of an accuracy of 0."""
        lowest, highest = find_possible_range(self.actual)
        return self.mark > lowest if self.at_least else self.mark < highest

    @property
    def looks_met(self) -> bool:
        """Whether the estimate meets it, whatever the interval."""
        return self.actual.estimate >= self.mark if self.at_least else self.actual.estimate <= self.mark


class MissedMark(NamedTuple):
    """A mark that the study meets, as judged again in a worst case or for one run, where it is not met."""

    mark: PassMark
    run: Level | str | None = None  # a run that was given as a model of its own has that model's name


@dataclass(frozen=True)
class Concern:
    """A doubt that was raised in this study. It blocks a go unless it is accepted."""

    doubt: Doubt
    wording: str = ""  # for `Report.render`; empty if the report has a standard sentence for the doubt
    misses: tuple[MissedMark, ...] = ()


class PatientMatching(NamedTuple):
    """How many test patients were matched against how many training and tuning patients."""

    tested: int
    used: int
    by_patient: bool  # otherwise only the cases have identifiers


class Evidence(NamedTuple):
    """The counts behind the checks, in the cohorts where the marks were judged."""

    matching: PatientMatching | None  # None if there was nobody to match against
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
    without_cases: tuple[Estimate, ...] = ()  # rows that a mark asks for, of empty classes or subgroups


class EarlierText(NamedTuple):
    """A name or an option's value, as an earlier output folder published it."""

    text: str


class ResultChange(NamedTuple):
    """A result of the leading model, beside that of the leading model in an earlier output folder."""

    now: Estimate
    before: Estimate  # under the same key
    cohort_before: EarlierText


class MarkChange(NamedTuple):
    """A pass mark of the earlier review that was changed or dropped."""

    key: EarlierText
    before: float
    now: float | None  # None if it was dropped
    is_weaker: bool


@dataclass(frozen=True)
class ReviewChanges:
    """How this review differs from an earlier one. `lead` and `outcome` are those of the earlier one."""

    lead: EarlierText
    has_same_lead: bool | None  # None if that folder has a placeholder for it, and no key
    outcome: Outcome | None
    has_same_table: bool
    cases_before: int
    changes: tuple[ResultChange, ...]
    marks: tuple[MarkChange, ...]
    new_marks: int
    lock: LockChange
    runs_before: int  # of the leading model
    runs_now: int
    dropped_cohorts: tuple[EarlierText, ...]
    new_cohorts: tuple[Group, ...]
    options: Mapping[str, EarlierText]  # that bear on the verdict and differ, with their earlier values
    unknown_options: tuple[str, ...]  # that may differ, as their earlier values are in a missing private/


def format_option(value: object) -> str:
    """Return an option's value as it is typed after a flag.

    >>> format_option(["site=A", "age>17"]), format_option({"CRC": "Colon"}), format_option([])
    ('site=A, age>17', 'CRC=Colon', 'not set')
    """
    if isinstance(value, BaseModel):
        value = value.model_dump()
    if isinstance(value, Mapping):
        value = [f"{key}={format_option(item)}" for key, item in value.items() if item is not None]
    if isinstance(value, list | tuple):
        value = ", ".join(map(str, value)) or None
    return "not set" if value is None else str(value)


def name_unit(step: FlowStep) -> str:
    """Return the singular noun for what a flow step counts, as a placeholder if it is the cases."""
    return {"rows": "row", "cases": "$case", "patients": "patient"}[step.unit]


def meets_marks(results: FinishedResults) -> bool:
    """Return whether the verdict is go, or there is none."""
    decision = results.get_output(Decision)
    return decision is None or decision.outcome == "go"
