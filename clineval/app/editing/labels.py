"""The labels and codes that a table holds, and the options that say what each stands for."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from clineval.app.editing.files import as_codes, codes_by_target
from clineval.app.editing.roles import SCORE_OF, Entry
from clineval.errors import InputError
from clineval.inputs.coding.raters import class_labels
from clineval.inputs.layout.columns import Layout
from clineval.inputs.layout.score_columns import score_columns
from clineval.inputs.study import FIRST_TABLE
from clineval.inputs.tables.codes import names_a_file
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Table
from clineval.labels import find_label, label_key, natural_order, tidy

SIDES = {"truth": "Reference", "predicted": "Models", "readers": "Readers", "aided": "Readers"}


@dataclass
class Label:
    text: str
    counts: Counter[str] = field(default_factory=Counter)  # of cells, by side
    has_scores: bool = False

    @property
    def is_known(self) -> bool:
        return self.has_scores or SIDES["truth"] in self.counts


def _label_columns(table: Table, entries: Sequence[Entry]) -> Iterator[tuple[str, Column]]:
    for entry in entries:
        if (side := SIDES.get(entry.role.partition(":")[0])) and len(entry.names) == 1:
            with suppress(InputError):
                yield side, table.column(entry.names[0])


def _headers(table: Table, entries: Sequence[Entry]) -> Iterator[tuple[str, Column]]:
    """The class of each column of scores."""
    for entry in entries:
        option, _, owner = entry.role.partition(":")
        with suppress(InputError):
            if option == SCORE_OF:
                yield owner, table.column(entry.names[0])
            elif option in ("probabilities", "truth") and len(entry.names) > 1:
                others = set(table.names) - set(entry.names)
                yield from score_columns(entry.wanted, table, others, "probabilities")


def _arranged_columns(layout: Layout) -> Iterator[tuple[str, Column]]:
    if layout.truth is not None:
        yield SIDES["truth"], layout.truth
    for rater in layout.raters:
        yield from (
            (SIDES["predicted" if rater.role == "model" else "readers"], each) for each in rater.choices
        )


def _each_cell_once(column: Column) -> Column:
    """A join repeats an accession's diagnosis for each of its slides."""
    return column if column.picks is None else column.take(np.unique(column.picks, return_index=True)[1])


def labels_in(
    table: Table, entries: Sequence[Entry], layout: Layout | None, separator: str | None
) -> list[Label]:
    """After any codes, and among the rows kept if the reading came so far as a `layout`.

    Those that only a rater used come first, as the likeliest to need matching.
    """
    found: dict[str, Label] = {}
    columns = _arranged_columns(layout) if layout and layout.raters else _label_columns(table, entries)
    for side, column in sorted(columns, key=lambda each: each[0] != SIDES["truth"]):
        with suppress(InputError):
            for labels in class_labels(
                _each_cell_once(column), None if side == SIDES["truth"] else separator
            ):
                for text, count in zip(labels.texts, labels.counts().tolist(), strict=True):
                    if count:
                        found.setdefault(label_key(text), Label(text)).counts[side] += count
    for text, _ in _headers(table, entries):
        found.setdefault(label_key(text), Label(text)).has_scores = True
    return sorted(found.values(), key=lambda each: (each.is_known, -each.counts[SIDES["truth"]]))


def meaning_of(options: Mapping[str, Any], label: str) -> str:
    """`unknown`, `abstain`, `rename:` with the new name, or nothing."""
    for option in ("unknown", "abstain"):
        if find_label(label, options.get(option, ())) is not None:
            return option
    renamed = options.get("rename", {})
    place = find_label(label, list(renamed))
    return "" if place is None else f"rename:{list(renamed.values())[place]}"


def for_meaning(options: Mapping[str, Any], label: str, meaning: str) -> dict[str, Any]:
    """The three options of labels, once this one has the meaning."""

    def others(option: str) -> list[str]:
        return [each for each in options.get(option, ()) if find_label(label, [each]) is None]

    new: dict[str, Any] = {"unknown": others("unknown"), "abstain": others("abstain")}
    new["rename"] = {old: options["rename"][old] for old in others("rename")}
    option, _, name = meaning.partition(":")
    if option == "rename" and name.strip() and name != label:
        # Whatever was matched to this label follows it.
        new["rename"] = {old: name if to == label else to for old, to in new["rename"].items() if old != name}
        new["rename"][label] = name
    elif option in ("unknown", "abstain"):
        new[option].append(label)
    return new


def codes_in(table: Table, entries: Sequence[Entry]) -> dict[str, dict[str, str]]:
    """By the role of each file whose classes are numbered: each code, with its label so far."""
    found: dict[str, dict[str, str]] = {}
    numbered = [(column, [text]) for text, column in _headers(table, entries)]
    for _, column in _label_columns(table, entries):
        if not column.codes and column.holds_numbers and not column.holds_fractions:
            with suppress(InputError):
                numbered.append((column, replace(column, file_codes=None).distinct().texts))
    for column, texts in numbered:
        known = column.file_codes or {}
        codes = [text for text in map(tidy, texts) if text.lstrip("-").isdigit()]
        if codes or known:
            found.setdefault(column.source or FIRST_TABLE, {}).update(dict.fromkeys(codes, "") | dict(known))
    return {role: {code: own[code] for code in sorted(own, key=natural_order)} for role, own in found.items()}


def with_codes(options: Mapping[str, Any], target: str, items: Sequence[str]) -> dict[str, Any]:
    """Any files of codes stay, since a REDCap dictionary among them serves other tables."""
    codes = codes_by_target(options)
    files = [each for each in codes.get(target, ()) if names_a_file(each) and "#" not in each]
    return {**options, "codes": as_codes(codes | {target: [*files, *items]})}
