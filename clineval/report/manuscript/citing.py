"""How the main text points to its own tables and figures, and to the supplement's."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from clineval.report.blocks import Document, Quantity, Table
from clineval.report.phrases import Phrase, Value
from clineval.report.references import cited
from clineval.results.estimates import Estimate, Key


def _parts(value: Value) -> Iterator[Key | str]:
    """The rows and the names in a sentence."""
    if isinstance(value, Estimate):
        yield value.key
    elif isinstance(value, str):
        yield value
    elif isinstance(value, Phrase | list):
        for each in value.values.values() if isinstance(value, Phrase) else value:
            yield from _parts(each)


def _held(table: Table) -> set[Key | str]:
    """The rows that a table prints, and whose they are."""
    keys = {cell.source.key for cell in table.cells if isinstance(cell, Quantity) and cell.source}
    return {*keys, *(key.rater for key in keys), *(key.versus for key in keys)}


@dataclass(frozen=True)
class Citing:
    own: Mapping[str, str]  # each name to its label, such as "Figure 2A"
    supplement: Document
    models: Sequence[str]

    @cached_property
    def _tables(self) -> dict[str, set[Key | str]]:
        return {
            each.anchor: _held(each)
            for each in self.supplement.blocks
            if isinstance(each, Table) and each.numbered
        }

    def _in_supplement(self, names: Sequence[str], about: Sequence[Phrase]) -> list[str]:
        """Those named, unless they lack a model that is spoken of; and others for any rows that they lack."""
        labels = self.supplement.labels()
        # Where each cohort has one, the later ones are named like confusion-2.
        chosen = [anchor for anchor in labels if re.sub(r"-\d+$", "", anchor) in names]
        wanted = [part for part in _parts(list(about)) if isinstance(part, Key) or part in self.models]
        held = {part for anchor in chosen for part in self._tables.get(anchor, ())}
        if held and any(isinstance(part, str) and part not in held for part in wanted):
            chosen, held = [], set()
        for anchor, parts in self._tables.items():
            if any(isinstance(key, Key) and key in parts and key not in held for key in wanted):
                chosen, held = [*chosen, anchor], held | parts
        return [label for anchor, label in labels.items() if anchor in chosen]

    def __call__(self, text: str, *names: str, about: Sequence[Phrase] = ()) -> str:
        """The text, whose last sentence cites the tables and figures that show what it is about."""
        own = [self.own[name] for name in names if name in self.own]
        places = "; ".join(filter(None, [cited(own), cited(self._in_supplement(names, about))]))
        return f"{text.removesuffix('.')} ({places})." if text and places else text
