"""The `Study` that the input step returns: the cases, and an account of how they were read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from clineval.core.cases import Cases, Flags, Floats, Ints
from clineval.core.labels import find_label
from clineval.questions.verdict.results import Outcome, PatientMatching
from clineval.results.doubts import Informs
from clineval.results.lock import Lock
from clineval.results.metrics import Metric
from clineval.results.reading import FlowStep, Note

if TYPE_CHECKING:
    from clineval.inputs.records import PatientList

FIRST_TABLE = "table"  # the role of its source
_OPTIONS_THAT_SETTLE_PATIENTS = ("patient", "count", "matrix")
_NO_PATIENTS = Note(
    Informs.NOTE,
    "No patient column was given, so each case is taken as a separate patient.",
    advice="If a patient can have several cases, name the column with the patient option.",
)


@dataclass(frozen=True)
class Source:
    """One file or in-memory table that was read, with its hash."""

    role: str  # safe to publish: "table", "joined table 1", "costs", "study file"
    sha256: str
    path: Path | None = None  # private; None for a DataFrame or arrays


@dataclass(frozen=True)
class Identities:
    """Who the cases and the readers are. `Cases.origin` indexes the sequences."""

    rows: tuple[int, ...] = ()  # as the user's spreadsheet numbers them
    cases: tuple[str, ...] | None = None
    patients: tuple[str, ...] | None = None
    readers: Mapping[str, str] = field(default_factory=dict)  # "Reader 1" to the name in the input
    doctors: Mapping[str, str] = field(default_factory=dict)  # likewise "Doctor 1"
    unit: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # a column that combines rows, by name
    links: tuple[str, ...] | None = None  # each row's address in the slide viewer
    # For each row, the origin of the case into which it was combined.
    origin_of_row: Ints | None = field(default=None, compare=False)

    def collect_row_values(self, values: Sequence[str], origins: Ints) -> list[list[str]]:
        """Return, for each of these cases, the distinct non-blank values of the rows that it was made of."""
        if self.origin_of_row is None:
            return [[values[origin]] if values[origin] else [] for origin in origins.tolist()]
        by_origin: dict[int, list[str]] = {origin: [] for origin in origins.tolist()}
        for row in np.flatnonzero(np.isin(self.origin_of_row, origins)).tolist():
            if values[row]:
                by_origin[self.origin_of_row[row]].append(values[row])
        return [list(dict.fromkeys(by_origin[origin])) for origin in origins.tolist()]

    def get_public_name(self, name: str) -> str:
        """Return what the results call a rater whom the user calls by this name."""
        index = find_label(name, list(self.readers.values()))
        return name if index is None else list(self.readers)[index]


@dataclass(frozen=True, eq=False)
class Origins:
    """Where the study's text came from, by which the gate judges it."""

    given_labels: tuple[str, ...] = ()  # by families, a list of codes, or the header of a model's scores
    raters_are_settings: bool = False  # of a known tool, as in "mtry 2"
    patients_by_label: Mapping[str, int] = field(default_factory=dict)  # see `privacy`
    patients_by_value: Mapping[tuple[str, str], int] = field(default_factory=dict)
    identifiers: tuple[Any, ...] = ()  # arrays of cases, patients and units, with the rows that were left out
    file_prefixes: Mapping[str, str] = field(default_factory=dict)  # in columns' names, with the file's role


@dataclass(frozen=True, eq=False)
class Families:
    """One level of a hierarchy, which puts each class into a family."""

    names: tuple[str, ...]  # a class in no family is a family of its own
    family_of_class: Ints  # each class's family, as an index into `names`

    @property
    def membership(self) -> Flags:
        """A mask of classes by families."""
        return self.family_of_class[:, None] == np.arange(len(self.names))

    def list_members(self, classes: Sequence[str]) -> dict[str, tuple[str, ...]]:
        """Return the names of each family's classes, by the family's name."""
        return {
            name: tuple(compress(classes, self.family_of_class == family))
            for family, name in enumerate(self.names)
        }


@dataclass(frozen=True, eq=False)
class Tuning:
    """The cohort on which the choices are made or, under a lock, were made."""

    cohort: str  # empty in a study without cohorts
    all_rows: Flags  # a mask of the study's cases
    rows: Flags  # without the patients who are in another cohort too


@dataclass(frozen=True, eq=False)
class Earlier:
    """What an earlier output folder published."""

    results: pd.DataFrame  # its results.csv
    lead: str
    real_lead: str | None  # None if `lead` is a placeholder, and the folder has no key to it
    tests: Mapping[str, str]  # each test cohort's name to its group in the results
    outcome: Outcome | None
    hashes: Mapping[str, str]
    locks: frozenset[str]  # the SHA-256 of the locked file that it read, or of those that it wrote
    options: Mapping[str, Any]  # as published
    typed_options: Mapping[str, Any]  # from its private folder, if that is there; never to be printed


@dataclass(frozen=True, eq=False)
class Study:
    """The checked cases, the options that were resolved against them, and all that is private."""

    cases: Cases  # with those that have no reference diagnosis; in an agreement study none has one
    flow: tuple[FlowStep, ...] = ()  # ends at len(cases)
    notes: tuple[Note, ...] = ()
    columns_used: Mapping[str, str] = field(default_factory=dict)  # option to column(s)
    sources: tuple[Source, ...] = ()
    identities: Identities = Identities()
    cohort: str | None = None  # a key of cases.factors
    by: tuple[str, ...] = ()  # keys of cases.factors
    hierarchy: tuple[Families, ...] = ()  # from the finest level up
    family_names: tuple[str, ...] = ()  # as the user named them, at any level
    tuning: Tuning | None = None  # None if nothing is chosen, or a lock was made on other cases
    lock: Lock | None = None  # of the option locked, in this study's names
    not_tests: frozenset[str] = frozenset()  # cohorts of training or tuning cases; "" if that is every case
    patients_used: "PatientList | None" = None  # in training and tuning, to keep beside a new lock
    runs_have_own_tests: bool = False  # each run or fold has its own training rows
    matching: PatientMatching | None = None  # None if there was nobody to match the test patients against
    earlier: Earlier | None = None
    referred_for: Flags | None = None  # for each class
    target_mix: Floats | str | None = None  # shares in class order that sum to 1, or a level of the cohort
    training_mix: Floats | None = None  # shares in class order that sum to 1
    costs: Floats | None = None  # truth by call, with one last column for "no call" (NaN if not given)
    reader_groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # each group's readers
    aided_by: str | None = None  # the model whose calls the aided readers saw, if that is known
    uncorrected: str | None = None  # the model of which all the others are corrections for imbalance
    custom_metrics: tuple[Metric, ...] = ()  # the measures made of the user's functions
    origins: Origins = Origins()
    paths: tuple[str, ...] = ()  # of the table, as they were given

    @property
    def all_notes(self) -> tuple[Note, ...]:
        """The notes, with one more if each case had to be taken as a separate patient."""
        if self.columns_used.keys().isdisjoint(_OPTIONS_THAT_SETTLE_PATIENTS):
            return (*self.notes, _NO_PATIENTS)
        return self.notes
