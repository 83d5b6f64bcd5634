"""The running account of one reading: its notes, its flow of rows, and its problems."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from clineval.errors import InputError, Problem, about
from clineval.inputs.cases import Flags
from clineval.inputs.study import Source
from clineval.labels import counted, listed
from clineval.options import Options
from clineval.results.doubts import Consequence
from clineval.results.keys import LONE_MODEL
from clineval.results.quotes import render_wording
from clineval.results.reading import FlowStep, Note

if TYPE_CHECKING:
    from clineval.inputs.layout.columns import Layout
    from clineval.inputs.tables.table import Named, Table

Parsed = TypeVar("Parsed")
_Count = tuple[int, str, str]  # how many, of what, and whose


class Join(NamedTuple):
    ours: str  # the key's column on each side
    theirs: str
    matched: int  # of our rows
    rows: int


class Sheet(NamedTuple):
    path: Path
    name: str
    was_read: bool


def _with_counts(note: Note, counts: list[_Count]) -> Note:
    def told(opening: str, row: str) -> str:
        each = (counted(number, row if noun == "row" else noun) + whose for number, noun, whose in counts)
        return opening and f"{opening}: {listed(each, 20)}."

    if not counts:
        return note
    return replace(
        note, wording=told(note.wording, "row"), topic=note.wording, in_print=told(note.in_print, "record")
    )


@dataclass
class Log:
    """Problems and advice are for the console. Notes and the flow may be published, and `quote` user text."""

    flow: list[FlowStep] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    columns_used: dict[str, str] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    entry: str = "case"  # what notes call one entry as it was read: "row", if rows are then combined
    given: Options = field(default_factory=Options)  # as the user stated them
    can_ask: bool = False  # someone is there to answer, so even a small doubt is worth a question
    chosen: dict[str, Any] = field(default_factory=dict)  # options that were not stated, and were recognised
    likely: dict[str, Any] = field(default_factory=dict)  # options that the table suggests, but does not need
    file_prefixes: dict[str, str] = field(default_factory=dict)  # in columns' names, with the file's role
    # As far as the reading came, for a page to show beside its problems:
    tables: list["Named"] = field(default_factory=list)  # each as it was read
    joins: dict[str, Join] = field(default_factory=dict)  # by the role of the joined table
    joined: "Table | None" = None
    layout: "Layout | None" = None
    joined_readers: tuple[str, ...] = ()  # whose columns were made from a table of reads
    kept: dict[int, "Table | Layout"] = field(default_factory=dict)  # after each exclusion in the flow
    pooled: list[str] = field(default_factory=list)  # columns whose values a note names
    sheets: list[Sheet] = field(default_factory=list)  # of the workbooks that hold the first table
    # The cells of each file, by its hash, if a caller reads the same files again and again.
    cells: dict[str, dict[Hashable, Any]] | None = None
    _counts_by_note: dict[Note, list[_Count]] = field(default_factory=dict)

    def parsed(self, way: Hashable, parse: Callable[[], Parsed]) -> Parsed:
        """What this way of parsing makes of the latest source."""
        known = {} if self.cells is None else self.cells.setdefault(self.sources[-1].sha256, {})
        if way not in known:
            known[way] = parse()
        return known[way]

    def was_given(self, option: str) -> bool:
        return option in self.given.model_fields_set

    def choose(self, options: Options, **values: Any) -> Options:
        values = {name: value for name, value in values.items() if value}
        self.chosen |= values
        return options.model_copy(update=values)

    def note(
        self,
        consequence: Consequence,
        text: str,
        advice: str = "",
        *,
        in_print: str | bool = False,
        is_grave: bool = False,
    ) -> None:
        """Record how something was read, or a doubt about it.

        `in_print` says whether the appendix has it too, or gives the words that it has there.
        """
        printed = text if in_print is True else in_print or ""
        note = Note(consequence, text, advice, in_print=printed, is_grave=is_grave)
        self._counts_by_note.setdefault(note, [])

    def tally(
        self,
        consequence: Consequence,
        what: str,
        rater: str,
        affected: Flags,
        *,
        combined: bool = False,
        in_print: str = "",
    ) -> None:
        """Count the entries of one rater, or its cases once they are `combined`.

        All raters share the note, so that twenty make one line.
        """
        if number := int(np.count_nonzero(affected)):
            whose = "" if render_wording(rater) == LONE_MODEL else f" ({rater})"
            count = (number, "case" if combined else self.entry, whose)
            self._counts_by_note.setdefault(Note(consequence, what, in_print=in_print), []).append(count)

    @property
    def notes(self) -> tuple[Note, ...]:
        return tuple(_with_counts(note, counts) for note, counts in self._counts_by_note.items())

    def exclude(self, consequence: Consequence, reason: str, kept: "Table | Layout") -> None:
        """Add a step to the flow of cases, if any were left out."""
        if self.flow and (remaining := len(kept.rows)) < (before := self.flow[-1]).remaining:
            excluded = before.remaining - remaining
            self.kept[len(self.flow)] = kept
            self.flow.append(FlowStep(reason, remaining, before.unit, excluded, consequence=consequence))

    @contextmanager
    def collecting(self, option: str | None = None) -> Iterator[None]:
        """Go on after a problem, so that the user gets all of them in one list."""
        try:
            with about(option):
                yield
        except InputError as error:
            self.problems.extend(error.problems)

    def stop_on_problems(self) -> None:
        if self.problems:
            raise InputError(*{problem.message: problem for problem in self.problems}.values())
