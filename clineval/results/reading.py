"""The account of how the input was read: its notes, its flow of rows, and the scales of its reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from clineval.results.doubts import Consequence, Informs
from clineval.results.wording import render_wording

TimeUnit = Literal["seconds", "minutes", "milliseconds", ""]


@dataclass(frozen=True)
class Note:
    """Something that was matched, merged, converted or doubted while the input was read.

    Attributes:
        consequence: What it means for the verdict.
        wording: Its words for the author, with the marks that wording.py explains. The verdict prints them
            for a doubt that has no `in_print`.
        advice: Plain text for the author's console, which is never published.
        topic: Of a note that counts cases, its wording without the counts.
        is_method: Whether it tells how the predictions were made.
        in_print: Its wording for the appendix, if it changes how a result should be read.
        is_grave: Whether it puts the results in doubt, which makes it a finding.
    """

    consequence: Consequence
    wording: str
    advice: str = ""
    topic: str = ""
    is_method: bool = False
    in_print: str = ""
    is_grave: bool = False

    @property
    def warning(self) -> bool:
        """Whether the author should look into it."""
        return self.consequence is not Informs.NOTE

    @property
    def text(self) -> str:
        """The wording as plain text, in our own nouns."""
        return render_wording(self.wording)

    @property
    def with_advice(self) -> str:
        """The text and the advice, for the author's screen."""
        return f"{self.text} {self.advice}".rstrip()


@dataclass(frozen=True)
class FlowStep:
    """One step from the rows that were read to the cases.

    Attributes:
        wording: What was done, as in "Rows read", or why rows were left out, as in "site is not Ankara".
        remaining: The count after the step.
        unit: What that counts: "rows", "cases" or "patients". It is a key, without a placeholder.
        excluded: How many were left out: 0 for the first step and for a change of unit.
        combines: Whether cases are combined into larger ones. Other changes of unit only rearrange the table.
        units: How many combined cases the remaining rows make, if rows are combined later.
        consequence: What an exclusion means for the verdict.
        condition: The entries of the option `where` that left the rows out. The privacy gate removes them.
    """

    wording: str
    remaining: int
    unit: str
    excluded: int = 0
    combines: bool = False
    units: int | None = None
    consequence: Consequence = Informs.NOTE
    condition: tuple[str, ...] = ()

    @property
    def reason(self) -> str:
        """The wording as plain text, in our own nouns. A report prints `wording` with `Report.render`."""
        return render_wording(self.wording)

    @property
    def title(self) -> str:
        """The step's name on the console."""
        return f"Left out, {self.reason}" if self.excluded else self.reason


@dataclass(frozen=True)
class InputAccount:
    """How the input was read.

    Attributes:
        flow: The steps from the rows to the cases.
        notes: What was matched, merged, converted or doubted.
        columns_used: The column or columns of each option. Once published, it has none of their names.
        hashes: The SHA-256 of each input, by its role.
        options: The options, as the privacy gate lets them be listed.
    """

    flow: tuple[FlowStep, ...]
    notes: tuple[Note, ...]
    columns_used: Mapping[str, str]
    hashes: Mapping[str, str]
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ReadScales:
    """How the readers' confidence and time were recorded.

    Attributes:
        confidence: Each level from the least sure up, with its word if it has one.
        is_in_bands: Whether the scale is so fine that each of those levels is the start of a band.
        time_unit: The unit of the reading times, or "" if it is not known.
    """

    confidence: Mapping[float, str] = field(default_factory=dict)
    is_in_bands: bool = False
    time_unit: TimeUnit = ""
