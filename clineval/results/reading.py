"""The account of how the input was read. Each wording marks the user's text in it with `quote`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from clineval.results.doubts import Consequence, Informs
from clineval.results.quotes import render_wording


@dataclass(frozen=True)
class Note:
    """Something that was matched, merged, converted or doubted, with its count. It is for the author."""

    consequence: Consequence
    wording: str
    advice: str = ""  # for the author's console, and never published
    topic: str = ""  # of a note that counts cases: its words without the counts
    is_method: bool = False  # it tells how the predictions were made
    in_print: str = ""  # its wording for the appendix, if it changes how a result should be read
    is_grave: bool = False  # it puts the results in doubt, and is a finding

    @property
    def warning(self) -> bool:
        """Whether the author should look into it."""
        return self.consequence is not Informs.NOTE

    @property
    def text(self) -> str:
        return render_wording(self.wording)

    @property
    def text_in_print(self) -> str:
        return render_wording(self.in_print)

    @property
    def with_advice(self) -> str:
        return f"{self.text} {self.advice}".rstrip()


@dataclass(frozen=True)
class FlowStep:
    """One step from the rows that were read to the cases. `remaining` is the count after it."""

    wording: str  # "Rows read", "Counts expanded into cases"; of an exclusion, "site is not Ankara"
    remaining: int
    unit: str  # what `remaining` counts: "rows", "cases" or "patients"
    excluded: int = 0  # 0 for the first step and for a change of unit
    combines: bool = False  # cases into larger ones, where other changes of unit only rearrange the table
    units: int | None = None  # the combined cases that the remaining rows make, if rows are combined later
    consequence: Consequence = Informs.NOTE  # of an exclusion, which `Log.exclude` must be told

    @property
    def reason(self) -> str:
        return render_wording(self.wording)

    @property
    def title(self) -> str:
        return f"Left out, {self.reason}" if self.excluded else self.reason


@dataclass(frozen=True)
class Reading:
    flow: tuple[FlowStep, ...]
    notes: tuple[Note, ...]
    columns_used: Mapping[str, str]  # option to column(s); once published, without their names
    hashes: Mapping[str, str]  # each input's role to its SHA-256
    options: Mapping[str, Any] = field(default_factory=dict)  # as the gate lets them be listed
