"""A table of features, and the ready-made estimators of the command line."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from clineval.errors import InputError
from clineval.inputs.gathering import gathered
from clineval.inputs.log import Log
from clineval.inputs.names import is_named
from clineval.inputs.recognition.identifiers import looks_like_an_identifier
from clineval.inputs.recognition.patients import ask_for_patient
from clineval.inputs.recognition.profile import Profile
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Table
from clineval.labels import counted, listed
from clineval.options import Options
from clineval.results.doubts import Informs
from clineval.results.quotes import quote
from clineval.results.reading import Note

_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|mrn|accession)([\W_]?(no|number))?|(case|patient|slide|sample)([\W_]?(id|no|number))?)"
    r"|.*[a-z](ID|Id)"
)
_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)? ?%?")
MAX_CATEGORIES = 50


def ready_made(name: str) -> Any:
    numbers = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler())
    preprocessing = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (
            OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            make_column_selector(dtype_exclude="number"),
        ),
    )
    classifier = RandomForestClassifier() if name == "forest" else LogisticRegression(max_iter=2000)
    return make_pipeline(preprocessing, classifier)


def read_features(
    source: Path, options: Mapping[str, Any], chosen: Sequence[str]
) -> tuple[pd.DataFrame, list[Note]]:
    """The chosen columns, or else every one that has no other job and does not look like an identifier."""
    table, checked = gathered(source, options, Log())
    barred = _with_a_job(table, checked)
    names = [table.column(name, "feature").name for name in chosen]
    if clash := [name for name in names if name in barred]:
        raise InputError(
            f"The diagnosis and the identifiers cannot be features: {listed(clash)}.",
            option="feature",
            column=clash[0],
        )
    left_out = barred | {table.column(name, "ignore").name for name in checked.ignore}
    _check_for_patients(table, checked, names)
    columns = [table.column(name) for name in names or table.names if name not in left_out]
    identifiers = [] if chosen else [column.name for column in columns if _looks_like_identifier(column)]
    features = pd.DataFrame({each.name: _values(each) for each in columns if each.name not in identifiers})
    if features.empty:
        raise InputError(
            "No column is left to serve as a feature. Name the features with --feature.", option="feature"
        )
    return features, list(_account(features, identifiers))


def _check_for_patients(table: Table, options: Options, features: Sequence[str]) -> None:
    """Ask about a column that may be the patient, whose cases would otherwise be split over the folds."""
    truth = table.for_option("truth", options.truth)
    if options.patient or truth is None or any(is_named(name, "patient") for name in table.names):
        return
    options = options.model_copy(update={"truth": truth.name})
    profile = Profile(table, options)
    names = [name for name in profile.free(options) if name not in features]
    if found := [name for name in names if looks_like_an_identifier(profile, name, options)]:
        raise ask_for_patient(profile, found, options)


def _with_a_job(table: Table, options: Options) -> set[str]:
    named = (table.for_option(option, getattr(options, option)) for option in ("truth", "case", "patient"))
    return {column.name for column in named if column is not None}


def _share_numeric(column: Column) -> float:
    found = column.distinct()
    numeric = [_NUMBER.fullmatch(text) is not None for text in found.texts]
    return float(found.counts()[np.array(numeric, dtype=bool)].sum() / max(found.counts().sum(), 1))


def _looks_like_identifier(column: Column) -> bool:
    """By its name, as text with too many values to be categories, or as a running number."""
    if _IDENTIFIER_NAME.fullmatch(column.name):
        return True
    found = column.distinct()
    if _share_numeric(column) <= 0.5:
        return len(found.texts) > min(found.counts().sum() / 2, MAX_CATEGORIES)
    numbers = sorted(int(text) for text in found.texts if text.isdecimal())
    return len(numbers) == len(column) and numbers[-1] - numbers[0] < 2 * len(column)


def _values(column: Column) -> Any:
    """Numbers where most cells are, so that a stray "<5" is an error and does not make categories."""
    if _share_numeric(column) > 0.5:
        return column.numbers()
    return pd.Categorical(column.distinct().spelled_out())


def _named(columns: Iterable[str]) -> str:
    return listed((quote("heading", name) for name in columns), 40)


def _account(features: pd.DataFrame, identifiers: list[str]) -> Iterator[Note]:
    numbers = features.select_dtypes("number")
    if len(numbers.columns):
        yield Note(Informs.NOTE, f"Features that are numbers, standardised: {_named(numbers.columns)}.")
    if categories := [name for name in features if name not in numbers]:
        yield Note(
            Informs.NOTE,
            f"Features that are categories, a blank being one of them: {_named(categories)}.",
        )
    if blanks := int(numbers.isna().to_numpy().sum()):
        yield Note(Informs.NOTE, f"Blank numbers that took the median of the training fold: {blanks:,}.")
    if identifiers:
        text = f"Not used, as they look like identifiers: {counted(len(identifiers), 'column')}."
        yield Note(Informs.NOTE, text, advice=f"Left out: {listed(identifiers, 40)}.")
