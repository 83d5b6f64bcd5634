"""The columns of a study by their use, whatever the layout of its table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from clineval.errors import InputError
from clineval.inputs.cases import Flags, Ints
from clineval.inputs.layout.score_columns import ScoreColumns
from clineval.inputs.tables.column import Column
from clineval.results.keys import Level
from clineval.results.quotes import quote

Role = Literal["model", "reader", "aided"]


def refuse_cells(column: Column, flagged: Flags, complaint: str) -> None:
    """Raise an error that says where the flagged cells are, if there are any."""
    if flagged.any():
        raise InputError(column.problem(f"Column {column.locate(flagged)} {complaint}", flagged))


def _change_columns(record: object, change: Callable[[Column], Column]) -> dict[str, Any]:
    """Return the fields that hold a single column, each changed."""
    return {name: change(value) for name, value in vars(record).items() if isinstance(value, Column)}


@dataclass(frozen=True, eq=False)
class RaterColumns:
    name: str  # in the results
    role: Role
    private_name: str
    choices: tuple[Column, ...] = ()  # the call, then the rest of a differential
    scores: ScoreColumns = field(default_factory=list)
    unaided: str | None = None
    confidence: Column | None = None
    run: Level | None = None  # a model that was run several times stands once for each run
    fold: Column | None = None  # of a split in which each case was tested once
    # Of a reader:
    sureness: Column | None = None
    duration: Column | None = None
    group: Column | None = None

    @property
    def title(self) -> str:
        """For a note."""
        name, run = quote("rater", self.name), self.run
        return name if run is None else f"{name}, {run.column} {quote('level', run.value, run.column)}"

    @property
    def given(self) -> Flags:
        if self.role == "model" or self.choices:
            return self.columns[0].present
        return np.any([column.distinct().codes >= 0 for column in self.columns], axis=0)

    @property
    def option(self) -> str:
        """The option that names such a rater."""
        return {"model": "models", "reader": "readers", "aided": "aided"}[self.role]

    @property
    def columns(self) -> list[Column]:
        return [*self.choices, *(column for _, column in self.scores)]

    def take(self, places: Ints) -> Self:
        return self.mapped(lambda column: column.take(places))

    def mapped(self, change: Callable[[Column], Column]) -> Self:
        scores = [(label, change(column)) for label, column in self.scores]
        single = _change_columns(self, change)
        return replace(self, choices=tuple(map(change, self.choices)), scores=scores, **single)


@dataclass(frozen=True, eq=False)
class Layout:
    rows: Ints
    raters: tuple[RaterColumns, ...]
    factors: Mapping[str, Column]  # by name; each column knows the option that asked for it
    truth: Column | None = None
    case: Column | None = None
    patient: Column | None = None
    count: Column | None = None
    unit: Column | None = None  # whose rows are scored as one
    referred_by: Column | None = None
    viewer: Column | None = None  # each row's address there

    @property
    def label_columns(self) -> list[Column]:
        """The truth, and every rater's calls and later choices."""
        choices = [column for rater in self.raters for column in rater.choices]
        return choices if self.truth is None else [self.truth, *choices]

    @property
    def cohort(self) -> Column | None:
        return next((column for column in self.factors.values() if column.option == "cohort"), None)

    def mapped(self, change: Callable[[Column], Column]) -> Self:
        """Change each column that describes the case."""
        single = _change_columns(self, change)
        return replace(self, factors={name: change(each) for name, each in self.factors.items()}, **single)

    def take(self, places: Ints) -> Self:
        raters = tuple(rater.take(places) for rater in self.raters)
        return replace(self.mapped(lambda column: column.take(places)), rows=self.rows[places], raters=raters)
