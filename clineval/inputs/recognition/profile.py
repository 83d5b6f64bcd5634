"""What each column holds, judged on a few thousand rows and only when it is asked."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clineval.errors import InputError
from clineval.inputs.cases import Floats, Ints
from clineval.inputs.layout.readers import named_for_reads
from clineval.inputs.limits import MAX_CLASSES
from clineval.inputs.names import IDENTIFIERS, has_usual_word, is_named
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.extract import FIELD
from clineval.inputs.tables.label_codes import Labels
from clineval.inputs.tables.table import Table
from clineval.labels import MISSING, find_label, label_key, quoted, tidy
from clineval.options import Options

ROWS_JUDGED = 5000
_SEARCHED_AT_EACH_END = 50  # columns
Keys = NDArray[np.str_]  # the key of each row's label; "" for none
_OF_COLUMNS = (
    *("truth", "predicted", "confidence", "case", "patient", "count", "fold", "run", "class_column", "rater"),
    *(
        "readers",
        "aided",
        "cohort",
        "referred_by",
        "condition",
        "by",
        "characteristics",
        "ignore",
        "ranked",
        "models",
        "probabilities",
        "unit",
    ),
)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from (value, *(field[1] for field in FIELD.finditer(value)))
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def spoken_for(table: Table, options: Options) -> set[str]:
    """The columns that an option names."""
    stated = options.model_dump(include=set(_OF_COLUMNS), exclude_defaults=True)
    if options.rater:  # its values are the readers, unless they have columns beside it
        stated["readers"] = [name for name in options.readers if name in table.names]
    places = (
        find_label(tidy(text), table.names)
        for text in (*_texts(stated), *options.aided)
        if text and "{}" not in text
    )
    return {table.names[place] for place in places if place is not None} | named_for_reads(table, options)


def searched_names(table: Table) -> Sequence[str]:
    """Return the columns that may get a role. The middle of a very wide table holds features."""
    return table.names if len(table.names) <= 2 * _SEARCHED_AT_EACH_END else _narrow(tuple(table.names))


@lru_cache(maxsize=4)
def _narrow(names: tuple[str, ...]) -> list[str]:
    size = _SEARCHED_AT_EACH_END
    return [*names[:size], *filter(has_usual_word, names[size:-size]), *names[-size:]]


class Profile:
    """Remembers what each column of a table holds."""

    def __init__(self, table: Table, options: Options) -> None:
        self.table, self.names = table, searched_names(table)
        self._separator = options.ranked_separator
        self._renamed = {label_key(old): label_key(new) for old, new in options.rename.items()}
        self._no_class = {*MISSING, *map(label_key, (*options.unknown, *options.abstain))}
        self._no_class -= set(map(label_key, options.classes))
        self.column, self.numbers, self.keys = cache(self._column), cache(self._numbers), cache(self._keys)
        self.is_fractional = cache(self._is_fractional)

    def free(self, options: Options) -> list[str]:
        """Return the columns that have no role yet, in their order."""
        taken = spoken_for(self.table, options)
        # A name in brackets is ours, for row numbers or a column without a header.
        return [name for name in self.names if name not in taken and name[:1] != "(" and self.column(name)]

    def _column(self, name: str) -> Column | None:
        try:
            column = self.table.column(name or "(none)")
        except InputError:  # it will be reported if the column is used
            return None
        return column if column.holds_plain_values else None

    def distinct(self, name: str) -> Labels:
        """Of all rows."""
        return self.table.column(name).distinct()

    def size(self, name: str) -> int:
        """Count the different values of a column."""
        return len(self.distinct(name).texts)

    def describe(self, name: str) -> str:
        """Return a few values of a column, by which the user can know it."""
        found = self.distinct(name)
        commonest = np.argsort(-found.counts(), kind="stable")
        return f"it holds {quoted((found.texts[place] for place in commonest.tolist()), 3)}"

    def number_rows(self, names: Sequence[str]) -> Ints:
        """Return a code for each row's values in these columns, numbered by first row."""
        codes = np.zeros(len(self.table), dtype=np.int64)
        for name in names:
            # Scores are compared as numbers, since a million of them take seconds as text.
            numbers = self.table.column(name).numbers_or_none() if self.is_fractional(name) else None
            own = self.distinct(name).codes if numbers is None else pd.factorize(numbers)[0]
            codes = pd.factorize(codes * (own.max() + 2) + own + 1)[0]
        return codes

    def count_repeats(self, key: str, *within: str) -> int:
        """Count the rows that repeat an earlier row in these columns. A blank key repeats nothing."""
        codes = self.number_rows([key, *within])[self.distinct(key).codes >= 0]
        return len(codes) - len(np.unique(codes))

    def _numbers(self, name: str) -> Floats | None:
        column = self.column(name)
        return column.some(ROWS_JUDGED).numbers_or_none() if column and column.holds_numbers else None

    def _is_fractional(self, name: str) -> bool:
        numbers = self.numbers(name)
        return numbers is not None and bool((numbers[np.isfinite(numbers)] % 1 != 0).any())

    def holds_scores(self, name: str) -> bool:
        """Or is blank, or has a slip among its numbers. Mostly words are no scores."""
        if self.numbers(name) is not None or (column := self.column(name)) is None:
            return True
        texts = column.some(200).distinct().texts
        return 2 * sum(any(map(str.isalpha, text.replace("e", ""))) for text in texts) <= len(texts)

    def is_from_0_to_1(self, name: str) -> bool:
        numbers = self.numbers(name)
        return numbers is not None and bool(np.nanmin(numbers) >= 0 and np.nanmax(numbers) <= 1 + 1e-6)

    def key_of(self, label: str) -> str:
        key = label_key(label)
        return "" if key in self._no_class else self._renamed.get(key, key)

    def _keys(self, name: str) -> Keys | None:
        """None if the column cannot hold classes. Of a differential, the first choice."""
        column = self.column(name)
        if column is None or self.is_fractional(name) or f"{column.name}.0" in self.table.names:
            return None
        found = column.as_classes().some(ROWS_JUDGED).labels()
        if not 0 < len(found.texts) <= 4 * MAX_CLASSES:
            return None
        firsts = (text.split(self._separator)[0] if self._separator else text for text in found.texts)
        return np.array([*map(self.key_of, firsts), ""])[found.codes]

    def labelled(self, names: Sequence[str]) -> dict[str, Keys]:
        """Those of the columns that could hold classes."""
        unnamed = (name for name in names if name[:1] != "(" and not is_named(name, *IDENTIFIERS))
        return {name: keys for name in unnamed if (keys := self.keys(name)) is not None}

    def is_coded(self, name: str) -> bool:
        """Numbers, yes and no, or single letters are labels that unrelated columns share too."""
        column, keys = self.column(name), self.keys(name)
        if column is None or keys is None or (self.numbers(name) is not None and not column.codes):
            return True
        common = {"", "true", "false", "yes", "no", "y", "n", "positive", "negative", "pos", "neg"}
        return set(np.unique(keys).tolist()) <= common


def share_labels(one: Keys, other: Keys) -> bool:
    """Whether most cells of each have one of the other's labels; or all of one, if a model finds few."""
    one, other = one[one != ""], other[other != ""]
    if not len(one) or not len(other):
        return False
    least, most = sorted(
        float(np.isin(first, second).mean()) for first, second in ((one, other), (other, one))
    )
    return least >= 0.5 or (most >= 0.95 and not any(np.char.isdigit(each).all() for each in (one, other)))


def are_recodings(one: Keys, other: Keys) -> bool:
    """As the index of a class and its name are."""
    return len(set(zip(one, other, strict=True))) == len(set(one)) == len(set(other))


def agreement(one: Keys, other: Keys) -> float:
    both = (one != "") & (other != "")
    return float((one == other)[both].mean()) if both.any() else 0.0
