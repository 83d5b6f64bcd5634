"""What each column holds, judged on a sample of the rows and only when it is asked."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clineval.core.cases import Floats, Ints
from clineval.core.errors import InputError
from clineval.core.labels import MISSING, clean_text, find_label, format_quoted, normalise_label
from clineval.core.option_group import Names
from clineval.core.options import Options, select_options
from clineval.inputs.layout.readers import list_read_detail_names
from clineval.inputs.limits import MAX_CLASSES
from clineval.inputs.names import IDENTIFIERS, has_usual_word, is_named
from clineval.inputs.tables.cell_values import Labels
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.splitting import FIELD
from clineval.inputs.tables.table import Table, is_generated_name

# Each row's label as `normalise_label` spells it, so that columns can be compared; "" for no label.
Keys = NDArray[np.str_]

ROWS_JUDGED = 5000
ROWS_GLANCED_AT = 200  # for a first look, which may save reading a whole column
MAX_LABELS = 4 * MAX_CLASSES  # a column with more different values holds no classes
_COLUMNS_SEARCHED_AT_EACH_END = 50
_GENERIC_KEYS = {"", "true", "false", "yes", "no", "y", "n", "positive", "negative", "pos", "neg"}

# Those that describe a read are left to `list_read_detail_names`.
_CASE_COLUMN_OPTIONS = set(select_options(lambda traits: traits.names not in (None, Names.READ_COLUMN)))


def find_used_columns(table: Table, options: Options) -> set[str]:
    """Return the names of the columns that an option names."""
    stated = options.model_dump(include=_CASE_COLUMN_OPTIONS, exclude_defaults=True)
    if options.rater:  # its values are the readers, unless they have columns beside it
        stated["readers"] = [name for name in options.readers if name in table.names]
    texts = [text for text in (*_list_texts(stated), *options.aided) if text and "{}" not in text]
    indices = (find_label(clean_text(text), table.names) for text in texts)
    return {table.names[index] for index in indices if index is not None} | list_read_detail_names(
        table, options
    )


def _list_texts(value: Any) -> Iterator[str]:
    """Yield every string within a nested value, and the fields of each that is a template."""
    if isinstance(value, str):
        yield value
        yield from (field[1] for field in FIELD.finditer(value))
    elif isinstance(value, dict):
        yield from _list_texts(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _list_texts(item)


def list_searched_names(table: Table) -> Sequence[str]:
    """Return the names of the columns that may get a role. The middle of a very wide table holds features."""
    if len(table.names) <= 2 * _COLUMNS_SEARCHED_AT_EACH_END:
        return table.names
    return _drop_feature_names(tuple(table.names))


@lru_cache(maxsize=4)
def _drop_feature_names(names: tuple[str, ...]) -> list[str]:
    end = _COLUMNS_SEARCHED_AT_EACH_END
    return [*names[:end], *filter(has_usual_word, names[end:-end]), *names[-end:]]


def list_searched_columns(table: Table) -> list[Column]:
    """Return the columns that may get a role, in the table's order."""
    names = set(list_searched_names(table))
    return [column for column in table.columns if column.name in names]


class Profile:
    """What each column of a table holds, worked out on first use and then remembered.

    `names` are the columns that may get a role. Methods that take None for a name treat it as a missing
    column, so an option that is not set can be passed as it is.
    """

    def __init__(self, table: Table, options: Options) -> None:
        self.table = table
        self.names = list_searched_names(table)
        self._separator = options.ranked_separator
        self._renamed = {normalise_label(old): normalise_label(new) for old, new in options.rename.items()}
        self._no_class = {*MISSING, *map(normalise_label, (*options.unknown, *options.abstain))}
        self._no_class -= set(map(normalise_label, options.classes))
        self._columns: dict[str, Column | None] = {}
        self._numbers: dict[str | None, Floats | None] = {}
        self._keys: dict[str | None, Keys | None] = {}
        self._is_fractional: dict[str | None, bool] = {}

    def list_free_columns(self, options: Options) -> list[str]:
        """Return the names of the columns that have no role yet, in the table's order."""
        used = find_used_columns(self.table, options)
        return [
            name
            for name in self.names
            if name not in used and not is_generated_name(name) and self.has_column(name)
        ]

    def find_column(self, name: str | None) -> Column | None:
        """Return the column, or None if it is missing, faulty or holds no plain values."""
        if not name:
            return None
        if name not in self._columns:
            try:
                column = self.table.column(name)
            except InputError:  # it will be reported if the column is used
                self._columns[name] = None
            else:
                self._columns[name] = column if column.holds_plain_values else None
        return self._columns[name]

    def has_column(self, name: str | None) -> bool:
        """Return whether the table has a usable column of this name."""
        return bool(self.find_column(name))

    def get_labels(self, name: str) -> Labels:
        """Return a column's different values, with a code for each of all the table's rows."""
        return self.table.column(name).to_levels()

    def count_values(self, name: str) -> int:
        """Count the different values of a column."""
        return len(self.get_labels(name).texts)

    def describe(self, name: str) -> str:
        """Return a phrase with the commonest values of a column, by which the user can know it."""
        labels = self.get_labels(name)
        commonest = np.argsort(-labels.count_cells(), kind="stable")
        return f"it holds {format_quoted((labels.texts[code] for code in commonest.tolist()), 3)}"

    def group_rows(self, names: Sequence[str]) -> Ints:
        """Return a code for each row, shared by rows that agree in these columns, in order of appearance."""
        groups = np.zeros(len(self.table), dtype=np.int64)
        for name in names:
            # Scores are compared as numbers, since a million of them take seconds as text.
            numbers = self.table.column(name).to_numbers_or_none() if self.is_fractional(name) else None
            codes = self.get_labels(name).codes if numbers is None else pd.factorize(numbers)[0]
            groups = pd.factorize(groups * (codes.max() + 2) + codes + 1)[0]
        return groups

    def count_groups(self, names: Sequence[str]) -> int:
        """Count the different combinations of values in these columns. A blank counts as a value."""
        return int(self.group_rows(names).max()) + 1

    def count_repeats(self, key: str, *within: str) -> int:
        """Count the rows that repeat an earlier row in all these columns. A blank `key` repeats nothing."""
        groups = self.group_rows([key, *within])[self.get_labels(key).codes >= 0]
        return len(groups) - len(np.unique(groups))

    def count_cases_with(self, name: str, case: str | None) -> int:
        """Count the cases that have a value in a column. Without a column of the `case`, each row is one."""
        is_filled = self.get_labels(name).codes >= 0
        return len(np.unique(self.group_rows([case])[is_filled])) if case else int(is_filled.sum())

    def sample_numbers(self, name: str | None) -> Floats | None:
        """Return a column's numbers in the rows that are judged, or None if it holds no numbers."""
        if name not in self._numbers:
            column = self.find_column(name)
            if column and column.holds_numbers:
                self._numbers[name] = column.sample(ROWS_JUDGED).to_numbers_or_none()
            else:
                self._numbers[name] = None
        return self._numbers[name]

    def is_numeric(self, name: str) -> bool:
        """Return whether a column holds numbers."""
        return self.sample_numbers(name) is not None

    def is_fractional(self, name: str | None) -> bool:
        """Return whether a column holds numbers, some of which are not whole."""
        if name not in self._is_fractional:
            numbers = self.sample_numbers(name)
            has_fraction = numbers is not None and (numbers[np.isfinite(numbers)] % 1 != 0).any()
            self._is_fractional[name] = bool(has_fraction)
        return self._is_fractional[name]

    def is_from_0_to_1(self, name: str) -> bool:
        """Return whether a column holds numbers that all lie from 0 to 1, allowing for rounding."""
        numbers = self.sample_numbers(name)
        return numbers is not None and bool(np.nanmin(numbers) >= 0 and np.nanmax(numbers) <= 1 + 1e-6)

    def can_hold_scores(self, name: str) -> bool:
        """Return whether a column is anything but mostly words. It may be blank, or have a few slips."""
        column = self.find_column(name)
        if column is None or self.is_numeric(name):
            return True
        texts = column.sample(ROWS_GLANCED_AT).to_levels().texts
        n_words = sum(any(map(str.isalpha, text.replace("e", ""))) for text in texts)  # 1e-5 is no word
        return 2 * n_words <= len(texts)

    def make_key(self, label: str) -> str:
        """Return a label's key after any renaming, or "" if the label names no class."""
        key = normalise_label(label)
        return "" if key in self._no_class else self._renamed.get(key, key)

    def sample_keys(self, name: str | None) -> Keys | None:
        """Return a column's label keys in the rows that are judged, or None if it cannot hold classes.

        A differential gives its first choice.
        """
        if name not in self._keys:
            self._keys[name] = self._compute_keys(name)
        return self._keys[name]

    def _compute_keys(self, name: str | None) -> Keys | None:
        column = self.find_column(name)
        if column is None or self.is_fractional(name) or f"{column.name}.0" in self.table.names:
            return None
        labels = column.as_classes().sample(ROWS_JUDGED).to_labels()
        if not 0 < len(labels.texts) <= MAX_LABELS:
            return None
        first_choices = (text.split(self._separator)[0] if self._separator else text for text in labels.texts)
        return np.array([*map(self.make_key, first_choices), ""])[labels.codes]

    def find_label_columns(self, names: Sequence[str]) -> dict[str, Keys]:
        """Return the keys of those of the columns that could hold classes, by name."""
        columns = {}
        for name in names:
            if is_generated_name(name) or is_named(name, *IDENTIFIERS):
                continue
            if (keys := self.sample_keys(name)) is not None:
                columns[name] = keys
        return columns

    def is_coded(self, name: str) -> bool:
        """Return whether a column lacks labels in words of its own.

        Numbers, and words such as yes and no, are labels that unrelated columns share too.
        """
        column = self.find_column(name)
        keys = self.sample_keys(name)
        if column is None or keys is None or (self.is_numeric(name) and not column.codes):
            return True
        return set(np.unique(keys).tolist()) <= _GENERIC_KEYS


def collect_classes(keys: Keys) -> set[str]:
    """Return the different keys of a column, without that of no label."""
    return set(keys.tolist()) - {""}


def have_same_labels(first: Keys, second: Keys) -> bool:
    """Return whether two columns draw on the same labels.

    Most cells of each must have one of the other's labels. A model may call only a few of the classes, so
    nearly all cells of just one column will do, if the labels are words.
    """
    first = first[first != ""]
    second = second[second != ""]
    if not len(first) or not len(second):
        return False
    shares = [float(np.isin(first, second).mean()), float(np.isin(second, first).mean())]
    if min(shares) >= 0.5:
        return True
    return max(shares) >= 0.95 and not (np.char.isdigit(first).all() or np.char.isdigit(second).all())


def is_recoding(first: Keys, second: Keys) -> bool:
    """Return whether the labels of two columns match one to one, as a class's index and its name do."""
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


def agreement(first: Keys, second: Keys) -> float:
    """Return the share of equal labels among the rows in which both columns have one; 0 if there are none."""
    has_both = (first != "") & (second != "")
    return float((first == second)[has_both].mean()) if has_both.any() else 0.0
