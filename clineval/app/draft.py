"""The user's work so far, and the earlier states that Undo goes back to."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from clineval.app.disk import Status
from clineval.app.reach import Reach
from clineval.errors import Problem
from clineval.labels import listed
from clineval.validation import one_or_more, plain, validated


def normalise_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options as a study file holds them, without empty ones. Raise if one is not valid."""
    stated = {name: value for name, value in options.items() if value not in (None, "", [], {})}
    tables = one_or_more(stated.pop("table", []))
    table = {"table": tables if len(tables) > 1 else tables[0]} if tables else {}
    return table | plain(validated(stated))


@dataclass(eq=False)
class StudyOnDisk:
    """A study file that was named on the command line. All the drafts that came from it share this."""

    path: Path
    options: Mapping[str, Any]  # as last read
    status: Status = ()
    problems: tuple[Problem, ...] = ()  # why it cannot be used at present


class Waiting(NamedTuple):
    """A dropped file or folder that may be a correction. It is out of reach until the user has said."""

    path: Path
    may_replace: frozenset[str]


@dataclass(frozen=True)
class Draft:
    reach: Reach
    options: Mapping[str, Any] = field(default_factory=dict)  # as in a study file, with `table`; always valid
    study_file: str = ""  # the name of the one that was opened
    study_on_disk: StudyOnDisk | None = None
    waiting: tuple[Waiting, ...] = ()
    replaced: tuple[str, ...] = ()  # files that are corrected on the page, but not on the user's disk

    @property
    def is_study_file(self) -> bool:
        """If so, nothing is added to it, and the command line reads it alike."""
        return bool(self.study_file)

    @property
    def saving_advice(self) -> str:
        """What the user must do so that the saved study file reads the same data as the page."""
        reach, advice = self.reach, []
        if reach.home and reach.trusted:
            advice.append(f"Keep the study file in {reach.home.resolve()}, so that it finds your files.")
        if replaced := [label for label in self.replaced if (reach.folder / label).exists()]:
            advice.append(
                f"You replaced {listed(replaced)} on this page only. Do the same on your computer, under the "
                "old name, or a saved study file will read the old data."
            )
        return " ".join(advice)

    def with_options(self, options: Mapping[str, Any]) -> Self:
        return replace(self, options=normalise_options(options))


class _Step(NamedTuple):
    draft: Draft
    title: str  # of the change that made it


class History:
    def __init__(self, draft: Draft) -> None:
        self._done, self._undone = [_Step(draft, "")], list[_Step]()

    @property
    def draft(self) -> Draft:
        return self._done[-1].draft

    @property
    def to_undo(self) -> str:
        return self._done[-1].title

    @property
    def to_redo(self) -> str:
        return self._undone[-1].title if self._undone else ""

    def add(self, draft: Draft, title: str, *, continues: bool = False) -> None:
        """Text that is saved as it is typed `continues` its step, which is then undone at once."""
        if continues and title == self.to_undo:
            self._done.pop()
        self._done.append(_Step(draft, title))
        self._undone.clear()

    def undo(self) -> None:
        if len(self._done) > 1:
            self._undone.append(self._done.pop())

    def redo(self) -> None:
        if self._undone:
            self._done.append(self._undone.pop())
