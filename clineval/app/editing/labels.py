"""Find the labels and codes that a table holds, and edit the options that say what each stands for.

A label's meaning is `unknown`, `abstain`, `rename:` with its new name, or empty if it stands as it is.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from clineval.app.editing.files import pack_codes, unpack_codes
from clineval.app.editing.roles import CLASS_SCORE, ColumnRole, split_role
from clineval.app.option_rules import NON_CLASS_LABEL_OPTIONS
from clineval.core.errors import InputError
from clineval.core.labels import clean_text, find_label, natural_sort_key, normalise_label
from clineval.inputs.coding.label_resolver import read_choices
from clineval.inputs.layout.columns import ColumnLayout, find_score_columns
from clineval.inputs.study import FIRST_TABLE
from clineval.inputs.tables.codes import is_file_name
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Table

# The sources of labels, each with the title of its column of counts.
SOURCE_TITLES = {"truth": "Reference", "predicted": "Models", "readers": "Readers"}


@dataclass
class LabelUsage:
    """A label, and where the table uses it."""

    text: str
    counts: Counter[str] = field(default_factory=Counter)  # of cells, by source
    has_scores: bool = False

    @property
    def is_known(self) -> bool:
        """Whether the reference or a column of scores has it, and not only a rater's calls."""
        return self.has_scores or "truth" in self.counts


def count_labels(
    table: Table,
    column_roles: Sequence[ColumnRole],
    layout: ColumnLayout | None,
    ranked_separator: str | None,
) -> list[LabelUsage]:
    """Count the labels after any codes, and among the rows kept if the reading came as far as a `layout`.

    Those that only a rater used come first, as the likeliest to need matching.
    """
    if layout and layout.raters:
        columns = list(_list_layout_columns(layout))
    else:
        columns = list(_list_label_columns(table, column_roles))
    columns.sort(key=lambda pair: pair[0] != "truth")  # so that a label is spelled as in the reference
    usages: dict[str, LabelUsage] = {}
    for source, column in columns:
        separator = None if source == "truth" else ranked_separator
        with suppress(InputError):
            for labels in read_choices(_drop_repeated_cells(column), separator):
                for text, count in zip(labels.texts, labels.count_cells().tolist(), strict=True):
                    if count:
                        usages.setdefault(normalise_label(text), LabelUsage(text)).counts[source] += count
    for text, _ in _list_score_columns(table, column_roles):
        usages.setdefault(normalise_label(text), LabelUsage(text)).has_scores = True
    return sorted(usages.values(), key=lambda usage: (usage.is_known, -usage.counts["truth"]))


def _list_label_columns(table: Table, column_roles: Sequence[ColumnRole]) -> Iterator[tuple[str, Column]]:
    """Yield (source, column) for each column of the table that holds diagnoses or calls."""
    for column in column_roles:
        option, _ = split_role(column.role)
        source = "readers" if option == "aided" else option
        if source in SOURCE_TITLES and len(column.names) == 1:
            with suppress(InputError):
                yield source, table.column(column.names[0])


def _list_layout_columns(layout: ColumnLayout) -> Iterator[tuple[str, Column]]:
    """Yield (source, column) for each column of the layout that holds diagnoses or calls."""
    if layout.truth is not None:
        yield "truth", layout.truth
    for rater in layout.raters:
        source = "predicted" if rater.role == "model" else "readers"
        for column in rater.choices:
            yield source, column


def _list_score_columns(table: Table, column_roles: Sequence[ColumnRole]) -> Iterator[tuple[str, Column]]:
    """Yield (class label, column) for each column of scores."""
    for column in column_roles:
        option, owner = split_role(column.role)
        with suppress(InputError):
            if option == CLASS_SCORE:
                yield owner, table.column(column.names[0])
            elif option in ("probabilities", "truth") and len(column.names) > 1:
                others = set(table.names) - set(column.names)
                yield from find_score_columns(column.selector, table, others, "probabilities")


def _drop_repeated_cells(column: Column) -> Column:
    """Return each cell of the file once. A join repeats an accession's diagnosis for each of its slides."""
    if column.picks is None:
        return column
    _, first_rows = np.unique(column.picks, return_index=True)
    return column.take(first_rows)


def get_meaning(options: Mapping[str, Any], label: str) -> str:
    """Return the meaning that the options give a label."""
    for option in NON_CLASS_LABEL_OPTIONS:
        if find_label(label, options.get(option, ())) is not None:
            return option
    renamed = options.get("rename", {})
    index = find_label(label, list(renamed))
    return "" if index is None else f"rename:{list(renamed.values())[index]}"


def assign_meaning(options: Mapping[str, Any], label: str, meaning: str) -> dict[str, Any]:
    """Return the options `unknown`, `abstain` and `rename`, once the label has this meaning."""

    def list_other_labels(option: str) -> list[str]:
        return [text for text in options.get(option, ()) if find_label(label, [text]) is None]

    changes = {option: list_other_labels(option) for option in NON_CLASS_LABEL_OPTIONS}
    renamed = {old: options["rename"][old] for old in list_other_labels("rename")}
    option, _, new_name = meaning.partition(":")
    if option == "rename" and new_name.strip() and new_name != label:
        renamed.pop(new_name, None)
        # Whatever was matched to this label follows it.
        renamed = {old: new_name if target == label else target for old, target in renamed.items()}
        renamed[label] = new_name
    elif option in NON_CLASS_LABEL_OPTIONS:
        changes[option].append(label)
    return {**changes, "rename": renamed}


def is_code(label: str) -> bool:
    """Tell whether a label is a whole number, which may stand for a class."""
    return label.lstrip("-").isdigit()


def find_codes(table: Table, column_roles: Sequence[ColumnRole]) -> dict[str, dict[str, str]]:
    """Return each code with its label so far, by the role of each file whose classes are numbered."""
    numbered = [(column, [label]) for label, column in _list_score_columns(table, column_roles)]
    for _, column in _list_label_columns(table, column_roles):
        if not column.codes and column.holds_numbers and not column.holds_fractions:
            with suppress(InputError):
                numbered.append((column, replace(column, file_codes=None).to_levels().texts))
    codes_by_file: dict[str, dict[str, str]] = {}
    for column, texts in numbered:
        codes = {text: "" for text in map(clean_text, texts) if is_code(text)}
        codes.update(column.file_codes or {})
        if codes:
            codes_by_file.setdefault(column.source or FIRST_TABLE, {}).update(codes)
    return {
        role: {code: codes[code] for code in sorted(codes, key=natural_sort_key)}
        for role, codes in codes_by_file.items()
    }


def assign_codes(options: Mapping[str, Any], target: str, items: Sequence[str]) -> dict[str, Any]:
    """Return the options with these codes for one file. An item is `1=Lung`, or a sheet of codes.

    Any files of codes stay, since a REDCap dictionary among them serves other tables.
    """
    codes = unpack_codes(options)
    files = [item for item in codes.get(target, ()) if is_file_name(item) and "#" not in item]
    codes[target] = [*files, *items]
    return {**options, "codes": pack_codes(codes)}
