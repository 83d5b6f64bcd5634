"""The cases that a pathologist would want to pull. These tables hold identifiers: they are private."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from clineval.engine.cohorts import levels_of
from clineval.engine.raters import each_run
from clineval.engine.voting import with_majority
from clineval.inputs.cases import NO_CALL, Cases, Flags, Ints, Rater
from clineval.inputs.study import Identities, Study
from clineval.results.keys import Place

VIEWER = "Viewer"
_OF_THE_CALL = ("Probability of the call", "Score of the call")


def naming_columns(cases: Cases, rows: Ints, rater: Rater, identities: Identities) -> dict[str, object]:
    """Which case each row is, and whose result."""
    origins = cases.origin[rows]
    named = {**identities.unit, "Case": identities.cases, "Patient": identities.patients}
    table: dict[str, object] = {
        title: list(map("; ".join, identities.of_all_rows(values, origins)))
        for title, values in named.items()
        if values
    }
    if identities.rows:
        table["Row"] = [identities.rows[origin] for origin in origins]
    if identities.links:
        table[VIEWER] = list(map("\n".join, identities.of_all_rows(identities.links, origins)))
    table["Rater"] = identities.readers.get(rater.name, rater.name)
    if rater.run is not None:
        table[rater.run.column.capitalize()] = rater.run.value
    return table


def named_calls(cases: Cases, calls: Ints) -> np.ndarray:
    return np.array([*cases.classes, "", "(no answer)"], dtype=object)[
        calls
    ]  # NOT_GIVEN is -2, and NO_CALL -1


def calls_of_others(cases: Cases, rows: Ints, rater: Rater, identities: Identities) -> dict[str, object]:
    return {
        f"Call of {identities.readers.get(each.name, each.name)}": named_calls(cases, each.calls[rows])
        for each in cases.raters
        if each.makes_calls and each.name != rater.name
    }


def _calls(cases: Cases, rows: Ints, rater: Rater, identities: Identities) -> dict[str, object]:
    truth, calls = cases.truth[rows], rater.calls[rows]
    table = naming_columns(cases, rows, rater, identities)
    if rater.folds is not None:
        table["Fold"] = np.array(rater.folds.levels, dtype=object)[rater.folds.codes[rows]]
    table |= {"Reference": named_calls(cases, truth), "Call": named_calls(cases, calls)}
    held = rater.probabilities
    noun = "Score" if held is not None and held.are_scores else "Probability"
    if held is not None:
        table[f"{noun} of the call"] = np.where(calls >= 0, held.values[rows, calls], np.nan)
        table[f"{noun} of the reference"] = held.values[rows, truth]
    elif rater.confidence is not None:
        table[f"{noun} of the call"] = np.where(calls >= 0, rater.confidence.values[rows], np.nan)
    elif rater.sureness is not None:
        table["Confidence"] = rater.sureness[rows]
    return table


def _with_factors(table: dict[str, object], cases: Cases, rows: Ints) -> pd.DataFrame:
    for column, factor in cases.factors.items():
        values = (
            np.array(factor.levels, dtype=object)[factor.codes] if factor.numbers is None else factor.numbers
        )
        table.setdefault(column, values[rows])
    return pd.DataFrame(table)


def _most_confident_first(frame: pd.DataFrame) -> pd.DataFrame:
    for column in (*_OF_THE_CALL, "Confidence"):
        if column in frame:
            return frame.sort_values(column, ascending=False, kind="stable")
    return frame


def wrong_calls(study: Study, models: Iterable[str]) -> pd.DataFrame:
    """These models, run by run, then the readers; within each, the most confident first."""
    cases = study.cases
    by_name = {rater.name: rater for rater in cases.raters}
    raters = [*(by_name[name] for name in models), *(each for each in cases.raters if each.role != "model")]
    tables = []
    for run in (run for rater in raters for run in each_run(rater)):
        rows = np.flatnonzero((cases.truth >= 0) & (run.calls >= 0) & (run.calls != cases.truth))
        table = _with_factors(_calls(cases, rows, run, study.identities), cases, rows)
        tables.append(_most_confident_first(table))
    return pd.concat(tables, ignore_index=True)


def _in_cell(cases: Cases, run: Rater, truth: str | None, call: str | None) -> Flags:
    of_class = cases.truth == cases.classes.index(truth) if truth is not None else False
    if call is not None:
        return of_class & (run.calls == (cases.classes.index(call) if call else NO_CALL))
    if truth is not None:
        return of_class | (run.calls == cases.classes.index(truth))
    return run.calls != cases.truth


def cases_behind(study: Study, place: Place, truth: str | None, call: str | None) -> pd.DataFrame:
    """The cases of one cell of a confusion matrix, with everyone's calls. An empty `call` is no call.

    Without `call`, all that have the class as their reference or their call. Without either, all errors.
    Wrong calls come first, the most confident at the top. A model with runs has a row for each run.
    """
    cases, identities = study.cases, study.identities
    rater, within = with_majority(cases).rater(place.rater), cases.truth >= 0
    for level in filter(None, place.group):
        within &= levels_of(cases, level.column)[level]
    tables, is_right = [], []
    for run in each_run(rater):
        rows = np.flatnonzero(within & run.given & _in_cell(cases, run, truth, call))
        table = _calls(cases, rows, run, identities) | calls_of_others(cases, rows, rater, identities)
        tables.append(_with_factors(table, cases, rows))
        is_right.append(run.calls[rows] == cases.truth[rows])
    frame = _most_confident_first(pd.concat(tables, ignore_index=True))
    return frame.iloc[np.argsort(np.concatenate(is_right)[frame.index], kind="stable")].reset_index(drop=True)
