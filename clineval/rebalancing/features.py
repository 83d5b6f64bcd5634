"""For the command line: read the features from a table, and build a ready-made estimator for them."""

import re
from collections.abc import Iterator, Mapping, Sequence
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

from clineval.core.errors import InputError
from clineval.core.labels import format_count, format_list
from clineval.core.options import Options
from clineval.inputs.log import Log
from clineval.inputs.names import is_named
from clineval.inputs.recognition.identifiers import ask_for_patient, is_like_an_identifier
from clineval.inputs.recognition.profile import Profile
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.reading import read_tables
from clineval.inputs.tables.table import Table
from clineval.results.doubts import Informs
from clineval.results.reading import Note
from clineval.results.wording import (
    quote,
)

_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|mrn|accession)([\W_]?(no|number))?|(case|patient|slide|sample)([\W_]?(id|no|number))?)"
    r"|.*[a-z](ID|Id)"
)
_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)? ?%?")
_MAX_CATEGORIES = 50
_MAX_LISTED_COLUMNS = 40
_NON_FEATURE_OPTIONS = ("truth", "case", "patient")  # the columns that they name are never features


def build_estimator(name: str) -> Any:
    """Return a pipeline that imputes, scales and encodes, and ends in a "forest" or a logistic regression."""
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
    """Read the features from a file, and return them with notes that list them.

    They are the `chosen` columns, or else every one that has no role and does not look like an identifier.
    """
    table, checked = read_tables(source, options, Log())
    with_role = _find_columns_with_role(table, checked)
    names = [table.column(name, "feature").name for name in chosen]
    clashes = [name for name in names if name in with_role]
    if clashes:
        raise InputError(
            f"The diagnosis and the identifiers cannot be features: {format_list(clashes)}.",
            option="feature",
            column=clashes[0],
        )
    left_out = with_role | {table.column(name, "ignore").name for name in checked.ignore}
    _check_for_patients(table, checked, names)
    columns = [table.column(name) for name in names or table.names if name not in left_out]
    identifiers = [] if chosen else [column.name for column in columns if _is_like_identifier(column)]
    features = pd.DataFrame(
        {column.name: _read_feature(column) for column in columns if column.name not in identifiers}
    )
    if features.empty:
        raise InputError(
            "No column is left to serve as a feature. Name the features with --feature.", option="feature"
        )
    return features, list(_describe_features(features, identifiers))


def _check_for_patients(table: Table, options: Options, features: Sequence[str]) -> None:
    """Ask about a column that may be the patient, whose cases would otherwise be split over the folds."""
    truth = table.find_column_for("truth", options.truth)
    if options.patient or truth is None or any(is_named(name, "patient") for name in table.names):
        return
    options = options.model_copy(update={"truth": truth.name})
    profile = Profile(table, options)
    names = [name for name in profile.list_free_columns(options) if name not in features]
    candidates = [name for name in names if is_like_an_identifier(profile, name, options)]
    if candidates:
        raise ask_for_patient(profile, candidates, options)


def _find_columns_with_role(table: Table, options: Options) -> set[str]:
    columns = [table.find_column_for(option, getattr(options, option)) for option in _NON_FEATURE_OPTIONS]
    return {column.name for column in columns if column is not None}


def _is_mostly_numeric(column: Column) -> bool:
    """Return whether over half of the cells that are not blank hold numbers."""
    values = column.to_levels()
    counts = values.count_cells()
    is_number = np.array([_NUMBER.fullmatch(text) is not None for text in values.texts], dtype=bool)
    return bool(counts[is_number].sum() > counts.sum() / 2)


def _is_like_identifier(column: Column) -> bool:
    """Return whether a column is named as an identifier, has too many categories, or is a running number."""
    if _IDENTIFIER_NAME.fullmatch(column.name):
        return True
    values = column.to_levels()
    if not _is_mostly_numeric(column):
        return len(values.texts) > min(values.count_cells().sum() / 2, _MAX_CATEGORIES)
    numbers = sorted(int(text) for text in values.texts if text.isdecimal())
    return len(numbers) == len(column) and numbers[-1] - numbers[0] < 2 * len(column)


def _read_feature(column: Column) -> Any:
    """Return numbers if most cells are, so that a stray "<5" is an error, and otherwise categories."""
    if _is_mostly_numeric(column):
        return column.to_numbers()
    return pd.Categorical(column.to_levels().decode())


def _describe_features(features: pd.DataFrame, identifiers: list[str]) -> Iterator[Note]:
    """Yield notes on which columns were used and how, and on the `identifiers` that were not."""
    numbers = features.select_dtypes("number")
    if len(numbers.columns):
        headings = format_list((quote("heading", name) for name in numbers), _MAX_LISTED_COLUMNS)
        yield Note(Informs.NOTE, f"Features that are numbers, standardised: {headings}.")
    categories = [name for name in features if name not in numbers]
    if categories:
        headings = format_list((quote("heading", name) for name in categories), _MAX_LISTED_COLUMNS)
        yield Note(Informs.NOTE, f"Features that are categories, a blank being one of them: {headings}.")
    n_blanks = int(numbers.isna().to_numpy().sum())
    if n_blanks:
        yield Note(Informs.NOTE, f"Blank numbers that took the median of the training fold: {n_blanks:,}.")
    if identifiers:
        text = f"Not used, as they look like identifiers: {format_count(len(identifiers), 'column')}."
        yield Note(Informs.NOTE, text, advice=f"Left out: {format_list(identifiers, _MAX_LISTED_COLUMNS)}.")
