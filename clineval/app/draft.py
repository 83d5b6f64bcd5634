"""The user's work so far, and the earlier states that Undo goes back to."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from clineval.app.reach import Reach
from clineval.validation import one_or_more, plain, validated


@dataclass(frozen=True)
class Draft:
    reach: Reach
    options: Mapping[str, Any] = field(default_factory=dict)  # as in a study file, with `table`; always valid
    study_file: str = ""  # the name of the one that was opened

    @property
    def is_study_file(self) -> bool:
        """If so, nothing is added to it, and the command line reads it alike."""
        return bool(self.study_file)

    def with_options(self, options: Mapping[str, Any]) -> Self:
        """An empty value is no value. It is an error if one is not valid."""
        stated = {name: value for name, value in options.items() if value not in (None, "", [], {})}
        tables = one_or_more(stated.pop("table", []))
        table = {"table": tables if len(tables) > 1 else tables[0]} if tables else {}
        return replace(self, options=table | plain(validated(stated)))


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
