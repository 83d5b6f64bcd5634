"""The log that every stage of the input writes to: its notes, its flow of rows, and its problems."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from clineval.core.cases import Flags
from clineval.core.errors import InputError, Problem, blame_option
from clineval.core.labels import format_count, format_list
from clineval.core.options import Options
from clineval.inputs.study import Source
from clineval.results.doubts import Consequence
from clineval.results.keys import LONE_MODEL
from clineval.results.reading import FlowStep, Note
from clineval.results.wording import (
    render_wording,
)

if TYPE_CHECKING:
    from clineval.inputs.layout.columns import ColumnLayout
    from clineval.inputs.tables.table import NamedTable, Table

Parsed = TypeVar("Parsed")
_MAX_RATERS_IN_NOTE = 20


class Join(NamedTuple):
    """How a table was joined to the first table."""

    first_key: str  # the key's column in the first table
    joined_key: str  # and in the joined one
    matched: int  # rows of the first table that found a match
    rows: int  # of the first table


class WorkbookSheet(NamedTuple):
    """One sheet of a workbook, and whether it was read."""

    path: Path
    name: str
    was_read: bool


class _RaterCount(NamedTuple):
    number: int
    noun: str  # "$case" or "row"
    rater_suffix: str  # the rater's name in brackets; empty for a lone model


def _append_counts(opening: str, counts: list[_RaterCount], word_for_row: str) -> str:
    if not opening:
        return ""
    texts = []
    for count in counts:
        noun = word_for_row if count.noun == "row" else count.noun
        texts.append(format_count(count.number, noun) + count.rater_suffix)
    return f"{opening}: {format_list(texts, _MAX_RATERS_IN_NOTE)}."


def _complete_note(note: Note, counts: list[_RaterCount]) -> Note:
    """Return the note with the counts that `Log.tally` gathered for it."""
    if not counts:
        return note
    return replace(
        note,
        wording=_append_counts(note.wording, counts, "row"),
        topic=note.wording,
        in_print=_append_counts(note.in_print, counts, "$record"),
    )


@dataclass
class Log:
    """All that is recorded while one input is read.

    Problems and advice are for the console. Notes and the flow may be published, so they are wordings
    (results/wording.py), and must mark any of the user's text with `quote`.
    """

    flow: list[FlowStep] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    columns_used: dict[str, str] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    entry: str = "$case"  # what notes call one entry as it was read: "row", if rows are then combined
    given: Options = field(default_factory=Options)  # as the user stated them
    can_ask: bool = False  # someone is there to answer, so even a small doubt is worth a question
    chosen: dict[str, Any] = field(default_factory=dict)  # options that were not stated, and were recognised
    likely: dict[str, Any] = field(default_factory=dict)  # options that the table suggests, but does not need
    file_prefixes: dict[str, str] = field(default_factory=dict)  # in columns' names, with the file's role
    # As far as the reading came, for a page to show beside its problems:
    tables: list["NamedTable"] = field(default_factory=list)  # each as it was read
    joins: dict[str, Join] = field(default_factory=dict)  # by the role of the joined table
    joined: "Table | None" = None
    layout: "ColumnLayout | None" = None
    joined_readers: tuple[str, ...] = ()  # whose columns were made from a table of reads
    kept: dict[int, "Table | ColumnLayout"] = field(default_factory=dict)  # after each exclusion in the flow
    pooled: list[str] = field(default_factory=list)  # columns whose values a note names
    sheets: list[WorkbookSheet] = field(default_factory=list)  # of the workbooks that hold the first table
    # The cells of each file, by its hash, if a caller reads the same files again and again.
    cells: dict[str, dict[Hashable, Any]] | None = None
    _counts_by_note: dict[Note, list[_RaterCount]] = field(default_factory=dict)

    def parse_cached(self, way: Hashable, parse: Callable[[], Parsed]) -> Parsed:
        """Return the result of `parse` for the latest source, from the cache of cells if there is one.

        `way` stands for the settings with which the source is parsed.
        """
        if self.cells is None:
            return parse()
        cache = self.cells.setdefault(self.sources[-1].sha256, {})
        if way not in cache:
            cache[way] = parse()
        return cache[way]

    def is_given(self, option: str) -> bool:
        """Return whether the user stated this option, even if with its default value."""
        return option in self.given.model_fields_set

    def choose(self, options: Options, **values: Any) -> Options:
        """Record these values as recognised, and return the options with them. Empty values are skipped."""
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
        if in_print is True:
            in_print = text
        note = Note(consequence, text, advice, in_print=in_print or "", is_grave=is_grave)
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
        """Add to the note `what` a count of one rater's `affected` entries, or cases once `combined`.

        All raters share the note, so that twenty make one line.
        """
        number = int(np.count_nonzero(affected))
        if not number:
            return
        noun = "$case" if combined else self.entry
        rater_suffix = "" if render_wording(rater) == LONE_MODEL else f" ({rater})"
        counts = self._counts_by_note.setdefault(Note(consequence, what, in_print=in_print), [])
        counts.append(_RaterCount(number, noun, rater_suffix))

    @property
    def notes(self) -> tuple[Note, ...]:
        """The notes so far, each once, in the order in which they were first made."""
        return tuple(_complete_note(note, counts) for note, counts in self._counts_by_note.items())

    def add_notes(self, notes: Iterable[Note]) -> None:
        """Record the finished notes of another log."""
        for note in notes:
            self._counts_by_note.setdefault(note, [])

    def exclude(
        self,
        consequence: Consequence,
        reason: str,
        kept: "Table | ColumnLayout",
        condition: Iterable[str] = (),
    ) -> None:
        """Add a step to the flow of cases, if `kept` has fewer rows than the last step left.

        `condition` holds the entries of the option `where` that the rows failed, if that is the reason.
        """
        if not self.flow:
            return
        last_step = self.flow[-1]
        remaining = len(kept.rows)
        excluded = last_step.remaining - remaining
        if excluded > 0:
            self.kept[len(self.flow)] = kept
            step = FlowStep(reason, remaining, last_step.unit, excluded)
            self.flow.append(replace(step, consequence=consequence, condition=tuple(condition)))

    @contextmanager
    def collect_problems(self, option: str | None = None) -> Iterator[None]:
        """Record any `InputError` of the block and go on, so that the user gets all problems in one list."""
        try:
            with blame_option(option):
                yield
        except InputError as error:
            self.problems.extend(error.problems)

    def stop_on_problems(self) -> None:
        """Raise the problems that were collected, if any, each message once."""
        if self.problems:
            by_message = {problem.message: problem for problem in self.problems}
            raise InputError(*by_message.values())
