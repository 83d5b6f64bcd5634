"""Classes in families, and families in families, from the study file or from a table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from clineval.errors import InputError, did_you_mean
from clineval.inputs.coding.meanings import Meanings
from clineval.inputs.layout.columns import Layout
from clineval.inputs.log import Log
from clineval.inputs.names import has_word, holds_people
from clineval.inputs.study import Families
from clineval.inputs.tables.table import Table
from clineval.labels import find_label, is_a_date, label_key, quoted
from clineval.options import Options
from clineval.results.doubts import Informs
from clineval.results.quotes import quotes


@dataclass(frozen=True, eq=False)
class Tree:
    """A member with the name of another family is that family. Any other is a class."""

    members: Mapping[str, Sequence[str]] = field(default_factory=dict)
    is_from_table: bool = False  # which may list a whole ontology, with classes at any depth

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {label_key(name): name for name in self.members}

    def _inner(self, family: str) -> list[str]:
        """The families within it. A member of its own name is a class."""
        named = (self._by_key.get(label_key(member), family) for member in self.members[family])
        return [name for name in named if label_key(name) != label_key(family)]

    @cached_property
    def _parents(self) -> dict[str, str]:
        parents: dict[str, str] = {}
        for family in self.members:
            for inner in self._inner(family):
                _place(parents, inner, family)
        return parents

    def _lineage(self, family: str) -> list[str]:
        """The family, and each that holds it."""
        line = [family]
        while parent := self._parents.get(line[-1]):
            if parent in line:
                raise InputError(f"families goes round in a circle: {quoted(line)} hold each other.")
            line.append(parent)
        return line

    @cached_property
    def _heights(self) -> dict[str, int]:
        """A family of classes alone is at level 0, and any other is one above its highest member."""
        heights = dict.fromkeys(self.members, 0)
        for family in self.members:
            for height, name in enumerate(self._lineage(family)):
                heights[name] = max(heights[name], height)
        return heights

    def _listed_classes(self) -> Iterator[tuple[str, str]]:
        for family, members in self.members.items():
            inner = set(map(label_key, self._inner(family)))
            yield from ((family, member) for member in members if label_key(member) not in inner)

    def _families_of(self, classes: Sequence[str], meanings: Meanings) -> tuple[dict[str, str], list[str]]:
        """The smallest family of each class that has one, and the members that are no class here."""
        pairs = list(self._listed_classes())
        family_of: dict[str, str] = {}
        absent = []
        labels = meanings.in_option([member for _, member in pairs])
        for (family, member), label in zip(pairs, labels, strict=True):
            if (place := find_label(label, classes)) is None:
                absent.append(member)
            else:
                _place(family_of, classes[place], family)
        for name in (name for name in classes if name not in family_of and label_key(name) in self._by_key):
            family = self._by_key[label_key(name)]
            if self.is_from_table or family in self._parents:
                family_of[name] = family
        return family_of, absent

    def by_family(self, classes: tuple[str, ...], meanings: Meanings) -> tuple[str, ...]:
        """The members of each family together, where the first of them stood."""
        if not self.members:
            return classes
        levels = self._levels(classes, self._families_of(classes, meanings)[0])
        return tuple(classes[place] for place in np.lexsort([each.of_class for each in levels]))

    def _levels(self, classes: Sequence[str], family_of: Mapping[str, str]) -> list[Families]:
        lines = {name: self._lineage(family) for name, family in family_of.items()}
        levels = []
        for height in range(max(self._heights.values()) + 1):
            each = [
                [name, *(family for family in lines.get(name, ()) if self._heights[family] <= height)][-1]
                for name in classes
            ]
            names = tuple(dict.fromkeys(each))
            levels.append(Families(names, np.array([names.index(name) for name in each], dtype=np.int64)))
        return levels

    def levels(self, classes: Sequence[str], meanings: Meanings, log: Log) -> tuple[Families, ...]:
        """A level that merges nothing, or everything, says nothing, and is passed over."""
        if not self.members:
            return ()
        family_of, absent = self._families_of(classes, meanings)
        if not family_of:
            raise InputError(f"families names no class of this study. The classes are {quoted(classes)}.")
        outside = [name for name in classes if name not in family_of]
        if self.is_from_table and outside:
            log.note(
                Informs.WARNING,
                f"The table of families gives none for {quotes('label', outside)}. Each is a family of its "
                "own.",
                next(filter(None, (did_you_mean(name, absent) for name in outside)), "").strip(),
                in_print=f"{quotes('label', outside)} had no family, so each is a family of its own.",
            )
        elif absent and not self.is_from_table:
            log.note(
                Informs.WARNING,
                f"families names {quotes('label', absent)}, which is no class here.",
                did_you_mean(absent[0], classes).strip(),
            )
        used = {label_key(name) for family in family_of.values() for name in self._lineage(family)}
        if clash := [name for name in outside if label_key(name) in used]:
            raise InputError(
                f"{quoted(clash)} is a family, and a class outside it. Add it as a member, "
                "or rename the family."
            )
        levels = self._levels(classes, family_of)
        sizes = [len(classes), *(len(each.names) for each in levels)]
        telling = [each for each, finer in zip(levels, sizes, strict=False) if 1 < len(each.names) < finer]
        return tuple(telling or levels[:1])


def _place(parents: dict[str, str], member: str, family: str) -> None:
    if parents.setdefault(member, family) != family:
        raise InputError(
            f'families puts "{member}" in both "{parents[member]}" and "{family}". Choose one.',
            option="families",
        )


def _tree_of_paths(paths: Sequence[Sequence[str]]) -> Tree:
    """Each path runs from a class up."""
    members: dict[str, dict[str, None]] = {}
    spellings: dict[str, str] = {}
    paths = [[spellings.setdefault(label_key(name), name) for name in path] for path in paths]
    for member, family in (pair for path in paths for pair in pairwise(path)):
        members.setdefault(family, {})[member] = None
    for name in (one for path in paths for one, other in pairwise(path[1:]) if one == other):
        if any(member != name and len(members.get(member, ())) > 1 for member in members[name]):
            raise InputError(f'The table of families has two different families called "{name}". Rename one.')
    return Tree({family: list(own) for family, own in members.items()}, is_from_table=True)


def _columns(table: Table, classes: set[str], log: Log) -> Iterator[tuple[str, ...]]:
    """Those that can be levels. Where a class heads a column, the table has no header."""
    named = [column for column in table.columns if column.name[:1] != "("]
    has_header = classes.isdisjoint(label_key(column.name) for column in named)
    for column in named:
        cells = column.labels().spelled_out()
        is_aside = holds_people(column.name) or has_word(column.name, "remark") or any(map(is_a_date, cells))
        if has_header and is_aside and classes.isdisjoint(map(label_key, cells)):
            log.note(
                Informs.NOTE,
                f"In the table of families, column {quotes('column', [column.name])} is no level.",
            )
        else:
            yield cells if has_header else (column.name, *cells)


def tree_of(table: Table | None, options: Options, layout: Layout, log: Log) -> Tree:
    """A table has a column for each level, in either direction, or a column of members and one of parents."""
    if table is None:
        return Tree(options.families if isinstance(options.families, dict) else {})
    labels = [text for column in layout.label_columns for text in column.as_classes().labels().texts]
    known = set(map(label_key, [*labels, *options.rename.values()]))
    columns = list(_columns(table, known, log))
    paths = [path for row in zip(*columns, strict=True) if len(path := [each for each in row if each]) > 1]
    if not paths:
        raise InputError(
            "The table of families needs a column of classes, and beside it one for each level of families."
        )

    def fit(end: int) -> tuple[int, int]:
        """The end with more of the study's classes, and else with more names, is that of the classes."""
        names = {label_key(path[end]) for path in paths}
        return len(names & known), len(names)

    return _tree_of_paths(paths if fit(0) >= fit(-1) else [path[::-1] for path in paths])
