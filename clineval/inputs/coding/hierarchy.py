"""Put classes into families, and families into families, as the study file or a table says."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from clineval.core.errors import InputError, suggest_nearest
from clineval.core.labels import find_label, format_quoted, is_date, normalise_label
from clineval.core.options import Options
from clineval.inputs.coding.label_resolver import LabelResolver
from clineval.inputs.layout.columns import ColumnLayout
from clineval.inputs.log import Log
from clineval.inputs.names import has_word, is_named_for_people
from clineval.inputs.study import Families
from clineval.inputs.tables.table import Table
from clineval.results.doubts import Informs
from clineval.results.wording import (
    quote_column,
    quote_list,
)


@dataclass(frozen=True, eq=False)
class FamilyTree:
    """The members of each family. A member named as another family is that family; any other is a class."""

    members: Mapping[str, Sequence[str]] = field(default_factory=dict)
    is_from_table: bool = False  # which may list a whole ontology, with classes at any depth

    def sort_by_family(self, classes: tuple[str, ...], resolver: LabelResolver) -> tuple[str, ...]:
        """Return the classes with the members of each family together, where the first of them stood."""
        if not self.members:
            return classes
        family_of_class, _ = self._match_classes(classes, resolver)
        levels = self._build_all_levels(classes, family_of_class)
        return tuple(classes[index] for index in np.lexsort([level.family_of_class for level in levels]))

    def build_levels(self, classes: Sequence[str], resolver: LabelResolver, log: Log) -> tuple[Families, ...]:
        """Return the classes' families at each level, from the finest up.

        A level that merges nothing, or everything, is left out; but if all are such, the finest stays.
        """
        if not self.members:
            return ()
        family_of_class, absent = self._match_classes(classes, resolver)
        if not family_of_class:
            raise InputError(
                f"families names no class of this study. The classes are {format_quoted(classes)}."
            )
        orphans = [name for name in classes if name not in family_of_class]
        self._note_unmatched(orphans, absent, classes, log)
        family_keys = {
            normalise_label(name)
            for family in family_of_class.values()
            for name in self._trace_lineage(family)
        }
        if clashing := [name for name in orphans if normalise_label(name) in family_keys]:
            raise InputError(
                f"{format_quoted(clashing)} is a family, and a class outside it. Add it as a member, "
                "or rename the family."
            )
        levels = self._build_all_levels(classes, family_of_class)
        informative = []
        n_finer = len(classes)
        for level in levels:
            if 1 < len(level.names) < n_finer:
                informative.append(level)
            n_finer = len(level.names)
        return tuple(informative or levels[:1])

    def _note_unmatched(
        self, orphans: list[str], absent: list[str], classes: Sequence[str], log: Log
    ) -> None:
        """Warn of the classes that a table gives no family, or of an option's members that are no class."""
        if self.is_from_table and orphans:
            hints = (suggest_nearest(name, absent) for name in orphans)
            log.note(
                Informs.WARNING,
                f"The table of families gives none for {quote_list('label', orphans)}. Each is a family of "
                "its own.",
                next(filter(None, hints), "").strip(),
                in_print=f"{quote_list('label', orphans)} had no family, so each is a family of its own.",
            )
        elif absent and not self.is_from_table:
            log.note(
                Informs.WARNING,
                f"families names {quote_list('label', absent)}, which is no class here.",
                suggest_nearest(absent[0], classes).strip(),
            )

    @cached_property
    def _family_by_key(self) -> dict[str, str]:
        return {normalise_label(name): name for name in self.members}

    @cached_property
    def _parents(self) -> dict[str, str]:
        parents: dict[str, str] = {}
        for family, members in self.members.items():
            for member in members:
                if self._is_subfamily(member, family):
                    _set_parent(parents, self._family_by_key[normalise_label(member)], family)
        return parents

    @cached_property
    def _heights(self) -> dict[str, int]:
        """Each family's level: 0 if it holds classes alone, and otherwise one above its highest member."""
        heights = dict.fromkeys(self.members, 0)
        for family in self.members:
            for height, ancestor in enumerate(self._trace_lineage(family)):
                heights[ancestor] = max(heights[ancestor], height)
        return heights

    def _is_subfamily(self, member: str, family: str) -> bool:
        """Return whether a member is itself a family. One with the name of its own family is a class."""
        return normalise_label(member) in self._family_by_key and normalise_label(member) != normalise_label(
            family
        )

    def _trace_lineage(self, family: str) -> list[str]:
        """Return the family, and then each family that holds it, up to the top."""
        lineage = [family]
        while parent := self._parents.get(lineage[-1]):
            if parent in lineage:
                raise InputError(
                    f"families goes round in a circle: {format_quoted(lineage)} hold each other."
                )
            lineage.append(parent)
        return lineage

    def _match_classes(
        self, classes: Sequence[str], resolver: LabelResolver
    ) -> tuple[dict[str, str], list[str]]:
        """Return the smallest family of each class that has one, and the members that are no class here."""
        leaves = [
            (family, member)
            for family, members in self.members.items()
            for member in members
            if not self._is_subfamily(member, family)
        ]
        labels = resolver.resolve_option([member for _, member in leaves])
        family_of_class: dict[str, str] = {}
        absent = []
        for (family, member), label in zip(leaves, labels, strict=True):
            index = find_label(label, classes)
            if index is None:
                absent.append(member)
            else:
                _set_parent(family_of_class, classes[index], family)
        # A class may also be an inner node of the tree. It then belongs to the family of its own name.
        for name in classes:
            namesake = self._family_by_key.get(normalise_label(name))
            if name in family_of_class or namesake is None:
                continue
            if self.is_from_table or namesake in self._parents:
                family_of_class[name] = namesake
        return family_of_class, absent

    def _build_all_levels(self, classes: Sequence[str], family_of_class: Mapping[str, str]) -> list[Families]:
        """Return the families at every height. A class with none so low stands for itself."""
        lineages = {name: self._trace_lineage(family) for name, family in family_of_class.items()}
        levels = []
        for height in range(max(self._heights.values()) + 1):
            families = []
            for name in classes:
                ancestors = [family for family in lineages.get(name, ()) if self._heights[family] <= height]
                families.append(ancestors[-1] if ancestors else name)
            names = tuple(dict.fromkeys(families))
            levels.append(Families(names, np.array([names.index(name) for name in families], dtype=np.int64)))
        return levels


def _set_parent(parents: dict[str, str], member: str, family: str) -> None:
    """Record a member's family, and refuse a second one."""
    if parents.setdefault(member, family) != family:
        raise InputError(
            f'families puts "{member}" in both "{parents[member]}" and "{family}". Choose one.',
            option="families",
        )


def read_family_tree(table: Table | None, options: Options, layout: ColumnLayout, log: Log) -> FamilyTree:
    """Return the families of a table or, without one, those that the option `families` lists.

    A table has a column for each level, in either direction, or a column of members and one of parents.
    """
    if table is None:
        return FamilyTree(options.families if isinstance(options.families, dict) else {})
    labels = [text for column in layout.label_columns for text in column.as_classes().to_labels().texts]
    class_keys = set(map(normalise_label, [*labels, *options.rename.values()]))
    paths = []
    for row in zip(*_read_level_columns(table, class_keys, log), strict=True):
        path = [cell for cell in row if cell]
        if len(path) > 1:
            paths.append(path)
    if not paths:
        raise InputError(
            "The table of families needs a column of classes, and beside it one for each level of families."
        )
    # The end with more of the study's classes, or else with more names, is that of the classes.
    first_keys = {normalise_label(path[0]) for path in paths}
    last_keys = {normalise_label(path[-1]) for path in paths}
    if (len(last_keys & class_keys), len(last_keys)) > (len(first_keys & class_keys), len(first_keys)):
        paths = [path[::-1] for path in paths]
    return _build_tree(paths)


def _read_level_columns(table: Table, class_keys: set[str], log: Log) -> Iterator[tuple[str, ...]]:
    """Yield the cells of each column that can be a level. If a class heads a column, there is no header."""
    columns = table.named_columns
    has_header = class_keys.isdisjoint(normalise_label(column.name) for column in columns)
    for column in columns:
        cells = column.to_labels().decode()
        is_aside = (
            is_named_for_people(column.name) or has_word(column.name, "remark") or any(map(is_date, cells))
        )
        if not has_header:
            yield (column.name, *cells)
        elif is_aside and class_keys.isdisjoint(map(normalise_label, cells)):
            log.note(
                Informs.NOTE,
                f"In the table of families, column {quote_column(column.name)} is no level.",
            )
        else:
            yield cells


def _build_tree(paths: Sequence[Sequence[str]]) -> FamilyTree:
    """Return the tree of some paths, each of which runs from a class up through its families."""
    spellings: dict[str, str] = {}
    members: dict[str, dict[str, None]] = {}  # each an ordered set
    nested_in_namesake = []
    for typed_path in paths:
        path = [spellings.setdefault(normalise_label(name), name) for name in typed_path]
        for member, family in pairwise(path):
            members.setdefault(family, {})[member] = None
        nested_in_namesake += [inner for inner, outer in pairwise(path[1:]) if inner == outer]
    for name in nested_in_namesake:
        if any(member != name and len(members.get(member, ())) > 1 for member in members[name]):
            raise InputError(f'The table of families has two different families called "{name}". Rename one.')
    return FamilyTree({family: list(names) for family, names in members.items()}, is_from_table=True)
