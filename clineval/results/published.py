"""What comes out of the gate: results that may be sent, and the author's account of what was decided."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from clineval.results.finished import FinishedResults


@dataclass(frozen=True, eq=False)
class PublishedResults(FinishedResults):
    """Only the gate makes them, and every file outside private/ is made of them alone."""


class Withheld(NamedTuple):
    text: str  # as it stands in the input
    placeholder: str  # what the files say instead; empty for results that are left out
    why: str
    release: Mapping[str, str | int]  # the options that would publish it


@dataclass(frozen=True)
class Disclosure:
    """Private, for it holds what was withheld."""

    published: Mapping[str, Sequence[str]]  # the user's text in the files, under headings such as "Classes"
    withheld: Sequence[Withheld]
    idle: Sequence[str]  # named in the option publish, and found nowhere
