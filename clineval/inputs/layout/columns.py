"""The columns of a study by their role, and the search for the columns that hold a rater's scores."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from clineval.core.cases import Flags, Ints
from clineval.core.errors import InputError, suggest_nearest
from clineval.core.general_options import ModelColumns
from clineval.core.labels import clean_text, find_label, format_quoted
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Table, match_column_names, strip_conventional_prefix
from clineval.results.keys import Level
from clineval.results.wording import (
    quote,
)

ScoreColumns = list[tuple[str, Column]]  # each class's label, with the column of its scores

_OPTION_OF_ROLE = {"model": "models", "reader": "readers", "aided": "aided"}
_NUMBERED = re.compile(r"(.*?)([0-9]{1,9})")
_P_VALUE = re.compile(r"p[_ ]val(ue)?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class RaterColumns:
    """The columns of one model, one run of a model, or one reader."""

    name: str  # in the results
    role: Literal["model", "reader", "aided"]
    private_name: str  # in the input
    choices: tuple[Column, ...] = ()  # the call, then the rest of a differential
    scores: ScoreColumns = field(default_factory=list)
    unaided: str | None = None  # for aided reads, the name of the same reader without aid
    confidence: Column | None = None  # a model's probability for its own call
    run: Level | None = None  # a model that was run several times has one entry for each run
    fold_of: str | None = None  # as in `Rater`
    fold: Column | None = None  # of a split in which each case was tested once
    # Of a reader:
    sureness: Column | None = None
    duration: Column | None = None
    group: Column | None = None

    @property
    def title(self) -> str:
        """The rater's name and run, quoted for a note."""
        name = quote("rater", self.name)
        if self.run is None:
            return name
        return f"{name}, {self.run.column} {quote('level', self.run.value, self.run.column)}"

    @property
    def given(self) -> Flags:
        """A mask of the cases that have a row for this rater; for a reader of scores alone, a score."""
        if self.role == "model" or self.choices:
            return self.columns[0].present
        return np.any([column.to_levels().codes >= 0 for column in self.columns], axis=0)

    @property
    def option(self) -> str:
        """The option that names such a rater."""
        return _OPTION_OF_ROLE[self.role]

    @property
    def columns(self) -> list[Column]:
        """The columns of choices, then those of scores."""
        return [*self.choices, *(column for _, column in self.scores)]

    def map_columns(self, transform: Callable[[Column], Column]) -> Self:
        """Return a copy with `transform` applied to every column."""
        scores = [(label, transform(column)) for label, column in self.scores]
        fields = _map_column_fields(self, transform)
        return replace(self, choices=tuple(map(transform, self.choices)), scores=scores, **fields)

    def take(self, indices: Ints) -> Self:
        """Return a copy with the rows at `indices`. A negative index is an absent row."""
        return self.map_columns(lambda column: column.take(indices))


@dataclass(frozen=True, eq=False)
class ColumnLayout:
    """The columns of a study by their role, whether its table was wide or long."""

    rows: Ints  # as the user's spreadsheet numbers them
    raters: tuple[RaterColumns, ...]
    factors: Mapping[str, Column]  # by name; each column knows the option that asked for it
    truth: Column | None = None
    case: Column | None = None
    patient: Column | None = None
    count: Column | None = None
    unit: Column | None = None  # rows with the same value are scored as one case
    referred_by: Column | None = None
    viewer: Column | None = None  # each row's address in the slide viewer

    @property
    def label_columns(self) -> list[Column]:
        """The truth, and every rater's calls and later choices."""
        choices = [column for rater in self.raters for column in rater.choices]
        return choices if self.truth is None else [self.truth, *choices]

    @property
    def cohort(self) -> Column | None:
        """The factor that the option `cohort` names, if any."""
        return next((column for column in self.factors.values() if column.option == "cohort"), None)

    def map_case_columns(self, transform: Callable[[Column], Column]) -> Self:
        """Return a copy with `transform` applied to every column except the raters'."""
        fields = _map_column_fields(self, transform)
        factors = {name: transform(column) for name, column in self.factors.items()}
        return replace(self, factors=factors, **fields)

    def take(self, indices: Ints) -> Self:
        """Return a copy with the rows at `indices`, which may repeat."""
        raters = tuple(rater.take(indices) for rater in self.raters)
        subset = self.map_case_columns(lambda column: column.take(indices))
        return replace(subset, rows=self.rows[indices], raters=raters)


def _map_column_fields(record: object, transform: Callable[[Column], Column]) -> dict[str, Any]:
    """Return the fields of a dataclass that hold a single column, each transformed."""
    return {name: transform(value) for name, value in vars(record).items() if isinstance(value, Column)}


def refuse_cells(column: Column, mask: Flags, complaint: str) -> None:
    """Raise an error that says where the masked cells are, if there are any."""
    if mask.any():
        raise InputError(column.make_problem(f"Column {column.locate(mask)} {complaint}", mask))


def find_score_columns(
    spec: str | Mapping[str, str], table: Table, taken: Collection[str], option: str
) -> ScoreColumns:
    """Return each class with its column of scores.

    `spec` is the option's value: a mapping from class to column, a pattern, CLASS=COLUMN, one column, or a
    range FIRST:LAST. A pattern skips the `taken` columns, which have another role.
    """
    scores = []
    for label, name in _expand_score_spec(spec, table, taken, option):
        column = table.column(name, option, "probabilities")
        scores.append((decode_header_label(label, column), column))
    if len({column.name for _, column in scores}) < len(scores):
        raise InputError(
            "probabilities gives one column to two classes. Each class needs a column of its own."
        )
    return scores


def _expand_score_spec(
    spec: str | Mapping[str, str], table: Table, taken: Collection[str], option: str
) -> list[tuple[str, str]]:
    """Return each class's label with the name of its column."""
    if not isinstance(spec, str):
        return list(spec.items())
    if pattern := find_score_pattern(spec, table):
        labels = match_score_pattern(pattern, table, taken)
        if not labels:
            raise InputError(
                f'No column fits the {option} pattern "{spec}". The columns are '
                f"{format_quoted(table.names, 12)}."
            )
        return [(label, name) for name, label in labels.items()]
    if "=" in spec and ":" not in spec and not table.has(spec):
        label, _, name = spec.rpartition("=")
        return [(label, name)]
    if ":" in spec and clean_text(spec) not in table.names:
        names = expand_column_range(spec, table, "probabilities")
    else:
        names = [table.column(spec, option, "probabilities").name]
    return list(zip(strip_conventional_prefix(names), names, strict=True))


def find_score_pattern(spec: str, table: Table) -> str | None:
    """Return the pattern that an option's value stands for, or None if it is no pattern.

    The name of a column of vectors or mappings stands for the pattern of the columns that it was split into.
    """
    if "{}" in spec:
        return spec
    pattern = f"{spec}.{{}}"
    is_number_column = table.has(spec) and table.column(spec).holds_numbers
    return pattern if len(match_column_names(pattern, table.names)) > 1 and not is_number_column else None


def match_score_pattern(pattern: str, table: Table, taken: Collection[str]) -> dict[str, str]:
    """Return the name of each column that fits a pattern, with the label that stands in place of {}."""
    calls = table.find_conventional_names("predicted")
    names = [name for name in table.names if not (name in taken or name in calls or _P_VALUE.fullmatch(name))]
    if labels := match_column_names(pattern, names):
        return labels
    # Headers may have been retyped, as in "P Lung". A single such header is more likely "p stage".
    labels = match_column_names(pattern.replace("_", " "), names) if "_" in pattern else {}
    return labels if len(labels) > 1 else {}


def match_longer_patterns(model: ModelColumns, models: Iterable[ModelColumns], table: Table) -> set[str]:
    """Return the names of the columns that fit another model's longer pattern.

    With the patterns p_{} and p_v2_{}, the column p_v2_Lung belongs to the second alone.
    """
    if not isinstance(model.probabilities, str):
        return set()
    names: set[str] = set()
    for other in models:
        pattern = other.probabilities
        if isinstance(pattern, str) and "{}" in pattern and len(pattern) > len(model.probabilities):
            names.update(match_column_names(pattern, table.names))
    return names


def decode_header_label(label: str, column: Column) -> str:
    """Return the class that a column of scores is for: the label in its name, decoded if that is a code."""
    codes = column.as_classes().codes or {}
    return codes.get(clean_text(label), label.strip())


def expand_column_range(spec: str, table: Table, option: str) -> list[str]:
    """Return the names of the columns in a range, which `spec` gives as FIRST:LAST."""
    # A name may hold a colon itself, so try each.
    splits = [(spec[: colon.start()], spec[colon.end() :]) for colon in re.finditer(":", spec)]
    for ends in splits:
        first, last = (find_label(clean_text(end), table.names) for end in ends)
        if first is not None and last is not None:
            names = table.names[min(first, last) : max(first, last) + 1]
            if skipped := _find_skipped_numbers(names, table.names):
                raise InputError(
                    f'The range of {option} "{spec}" follows the order of the columns, so it leaves out '
                    f"{format_quoted(skipped)}. List the columns, or give a pattern with {{}}."
                )
            return [name for name in names if not name.startswith("(column ")]
    messages = [
        f'There is no column "{end}" for the range of {option} "{spec}".{suggest_nearest(end, table.names)}'
        for end in splits[0]
        if find_label(clean_text(end), table.names) is None
    ]
    raise InputError(*messages)


def _find_skipped_numbers(in_range: Sequence[str], names: Sequence[str]) -> list[str]:
    """Return the columns that a range such as r1:r5 covers by their number, but not by their position."""
    parts = {name: found for name in names if (found := _NUMBERED.fullmatch(name))}
    first, last = parts.get(in_range[0]), parts.get(in_range[-1])
    if not (first and last and first[1] == last[1]):
        return []
    low, high = sorted([int(first[2]), int(last[2])])
    by_number = [name for name, part in parts.items() if part[1] == first[1] and low < int(part[2]) < high]
    return [name for name in by_number if name not in in_range]
