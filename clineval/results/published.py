"""What comes out of the gate: results that may be sent, and the author's account of what was decided."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from clineval.results.finished import FinishedResults

PRIVATE_OPTION = "(private)"  # the published value of an option that holds the user's text
PLACEHOLDER = re.compile(r"\(withheld \w+ \d+\)|\bRater \d+")
# Why text is withheld, for the two kinds that `init` and the page ask about.
RARE_CLASSES = "Rare labels that you have not declared"
UNDECLARED_RATERS = "Raters whom you have not declared as models"


def is_known(published: object) -> bool:
    """Tell whether an option's value in record.json is all there. Folders of 0.1.0 may say "(withheld)"."""
    return published not in (PRIVATE_OPTION, "(withheld)") and not PLACEHOLDER.search(str(published))


@dataclass(frozen=True, eq=False)
class PublishedResults(FinishedResults):
    """Only the gate makes them, and every file outside private/ is made of them alone."""


class Withheld(NamedTuple):
    text: str  # as it stands in the input
    placeholder: str  # what the files say instead; empty for results that are left out
    why: str
    release: Mapping[str, Any]  # the options that would publish it


@dataclass(frozen=True)
class Disclosure:
    """Private, for it holds what was withheld."""

    published: Mapping[str, Sequence[str]]  # the user's text in the files, under headings such as "Classes"
    withheld: Sequence[Withheld]
    released: Sequence[str]  # by the option publish
    idle: Sequence[str]  # of those, the texts that were found nowhere
