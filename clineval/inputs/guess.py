"""A first guess at what a table's columns are, for a study file that the user then checks."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np

from clineval.errors import InputError
from clineval.inputs.layout.identifying import has_dates, named_as_identifier
from clineval.inputs.layout.roles import RATER_COLUMN
from clineval.inputs.limits import MAX_CLASSES
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Table, matching
from clineval.labels import find_label, fold, label_key
from clineval.options import Options

_TRUTH = re.compile(r"truth|true|actual|gold|reference|expected|observed|final")
_LIKE_TRUTH = re.compile(r"diagnos|label|class|type|target|outcome")
_CALL = re.compile(r"pred|call|model|output|top|1st|(?<![a-z])ai(?![a-z])")
_NUMBERING = re.compile(r"(?<![^\W_])(id|no|nr|num\w*|patient|mrn)(?![^\W_])")


def _is_score(column: Column) -> bool:
    try:
        values = column.numbers()
    except InputError:
        return False
    values = values[np.isfinite(values)]
    return bool(len(values) and values.min() >= 0 and values.max() <= 100)


def _patterns(scores: list[str], labels: list[str]) -> list[str]:
    """The ways in which names of numeric columns wrap the labels, such as p_{}; {} for the bare label."""
    fitted: defaultdict[str, set[str]] = defaultdict(set)
    for name in scores:
        if find_label(name, labels) is not None:
            fitted["{}"].add(name)
            continue
        for label in sorted(labels, key=len, reverse=True):
            if found := re.search(rf"(?<![^\W_]){re.escape(label)}(?![^\W_])", name, re.IGNORECASE):
                fitted[name[: found.start()] + "{}" + name[found.end() :]].add(name)
                break
    enough = 1 if len(labels) == 2 else max(2, len(labels) // 3)
    return [pattern for pattern, names in fitted.items() if len(names) >= enough]


class Guess:
    def __init__(self, table: Table, options: Options) -> None:
        self._table, self._options = table, options
        columns = {column.name: column for column in table.columns}
        self._scores = [name for name, column in columns.items() if _is_score(column)]
        # The head of a column tells a score from a label without sorting a million scores.
        head = table.take(np.arange(min(len(table), 5000)))
        texts = {column.name: column.distinct().texts for column in head.columns}
        self._labels = {
            name: found
            for name, found in texts.items()
            if 1 < len(found) <= MAX_CLASSES
            and not named_as_identifier(columns[name])
            and not (name in self._scores and any(re.search("[.,]", text) for text in found))
        }
        self._truth = self._named("truth") or max(self._labels, key=self._merit_as_truth, default=None)

    @property
    def classes(self) -> list[str]:
        return self._labels.get(self._truth or "", [])

    def _named(self, option: str) -> str | None:
        given = getattr(self._options, option)
        return (
            self._table.column(given, option).name
            if given
            else next(iter(self._table.conventional(option)), None)
        )

    def _sharing_labels(self, name: str) -> list[str]:
        own = set(map(label_key, self._labels.get(name, ())))
        return [
            other
            for other, labels in self._labels.items()
            if other != name
            and 2 * len(own.intersection(map(label_key, labels))) > min(len(own), len(labels))
        ]

    def _merit_as_truth(self, name: str) -> tuple[bool, ...]:
        echoed = bool(self._sharing_labels(name) or _patterns(self._scores, self._labels[name]))
        words = fold(name)
        return echoed, not _CALL.search(words), bool(_TRUTH.search(words)), bool(_LIKE_TRUTH.search(words))

    def options(self) -> dict[str, Any]:
        found: dict[str, Any] = {"truth": self._truth, "patient": self._named("patient")}
        scores = self._probabilities()
        if len(scores) > 1:
            found["models"] = {
                re.sub(r"^[\W_]+|[\W_]+$", "", each.replace("{}", "")) or each: {"probabilities": each}
                for each in scores
            }
        else:
            found["probabilities"] = next(iter(scores), None)
            found["predicted"] = self._named("predicted") or self._calls(needed=not scores)
        found["count"] = next(
            (name for name in self._table.names if fold(name) in ("n", "count", "freq")), None
        )
        found |= self._case_and_rater(found["patient"])
        return {option: value for option, value in found.items() if value}

    def like_a_patient(self, taken: Collection[str | None]) -> str | None:
        """A column of identifiers, by its name or its codes, of which some repeat."""
        for column in self._table.columns:
            if find_label(column.name, list(filter(None, taken))) is not None:
                continue
            found = column.take(np.arange(min(len(column), 5000))).distinct()
            filled = found.counts().sum()
            if not max(2, filled / 20) < len(found.texts) < filled or has_dates(found):
                continue
            codes = all(re.fullmatch(r"(?=.*\d)\w[\w/-]{4,}", text) for text in found.texts)
            if codes or named_as_identifier(column) or _NUMBERING.search(fold(column.name)):
                return column.name
        return None

    def _calls(self, needed: bool) -> str | None:
        alike = self._sharing_labels(self._truth or "")
        named = [name for name in alike if _CALL.search(fold(name))]
        return next(iter(named or (alike if needed else ())), None)

    def _probabilities(self) -> list[str]:
        scores = [name for name in self._scores if name != self._truth]
        patterns = [
            each
            for each in _patterns(scores, self.classes)
            if each == "{}" or matching(each, scores).keys() - self._labels.keys()
        ]
        if "{}" not in patterns:
            return patterns
        # Bare class names: the whole run of scores, for it may hold classes that have no case.
        names = self._table.names
        places = [names.index(name) for name in scores if find_label(name, self.classes) is not None]
        first, last = min(places), max(places)
        for step in (-1, 1):
            while 0 <= (beyond := first - 1 if step < 0 else last + 1) < len(names) and self._is_fraction(
                names[beyond]
            ):
                first, last = min(first, beyond), max(last, beyond)
        return [names[first] if first == last else f"{names[first]}:{names[last]}"]

    def _is_fraction(self, name: str) -> bool:
        other_use = re.search(r"conf|prob|score|max|entropy|margin", fold(name))
        return (
            name in self._scores
            and name not in self._labels
            and not other_use
            and float(np.nanmax(self._table.column(name).numbers())) <= 1
        )

    def _case_and_rater(self, patient: str | None) -> dict[str, str | None]:
        table = self._table
        rater = self._named("rater") or next(
            (name for name in self._labels if RATER_COLUMN.fullmatch(label_key(name))), None
        )
        who = table.column(rater).distinct().codes if rater else np.zeros(len(table), dtype=np.int64)
        identifiers = [
            column.name for column in table.columns if named_as_identifier(column) and column.name != patient
        ]
        for name in [*identifiers, *filter(None, [patient])]:
            codes = table.column(name).distinct().codes
            if len(np.unique(codes * (who.max() + 2) + who)) == len(table) and codes.min() >= 0:
                stacked = len(np.unique(codes)) < len(table)
                return {"case": None if name == patient else name, "rater": rater if stacked else None}
        return {}
