"""The account of how the input was read. All of it is safe to publish."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Note:
    """Something that was matched, merged, converted or doubted, with its count."""

    text: str
    warning: bool = False  # it may change how the results should be read
    advice: str = ""  # on our options: for the author's console, and not for the readers of the report
    topic: str = ""  # of a note that counts cases: its words without the counts
    is_method: bool = False  # it tells how the predictions were made

    @property
    def with_advice(self) -> str:
        return f"{self.text} {self.advice}".rstrip()


@dataclass(frozen=True)
class FlowStep:
    """One step from the rows that were read to the cases. `remaining` is the count after it."""

    reason: str  # "Rows read", "Counts expanded into cases"; of an exclusion, "site is not Ankara"
    remaining: int
    unit: str  # what `remaining` counts: "rows", "cases" or "patients"
    excluded: int = 0  # 0 for the first step and for a change of unit

    @property
    def title(self) -> str:
        return f"Left out, {self.reason}" if self.excluded else self.reason


@dataclass(frozen=True)
class Reading:
    flow: tuple[FlowStep, ...]
    notes: tuple[Note, ...]
    columns_used: Mapping[str, str]  # option to column(s)
    hashes: Mapping[str, str]  # each input's role to its SHA-256
    public_options: Mapping[str, Any]  # without identifiers, readers' names or paths
