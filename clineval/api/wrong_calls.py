"""The cases that a pathologist would want to pull. This table holds identifiers: it is private."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from clineval.analyses.raters import each_run
from clineval.inputs.cases import Cases, Ints, Rater
from clineval.inputs.study import Identities, Study


def naming_columns(cases: Cases, rows: Ints, rater: Rater, identities: Identities) -> dict[str, object]:
    """Which case each row is, and whose result."""
    known = {"Case": identities.cases, "Patient": identities.patients, "Row": identities.rows}
    table: dict[str, object] = {
        title: [values[origin] for origin in cases.origin[rows]] for title, values in known.items() if values
    }
    table["Rater"] = identities.readers.get(rater.name, rater.name)
    if rater.run is not None:
        table[rater.run.column.capitalize()] = rater.run.value
    return table


def _of_rater(cases: Cases, rater: Rater, identities: Identities) -> pd.DataFrame:
    rows = np.flatnonzero((cases.truth >= 0) & (rater.calls >= 0) & (rater.calls != cases.truth))
    truth, calls, names = cases.truth[rows], rater.calls[rows], np.array(cases.classes, dtype=object)
    table = naming_columns(cases, rows, rater, identities)
    if rater.folds is not None:
        table["Fold"] = np.array(rater.folds.levels, dtype=object)[rater.folds.codes[rows]]
    table |= {"Reference": names[truth], "Call": names[calls]}
    held = rater.probabilities
    noun = "Score" if held is not None and held.are_scores else "Probability"
    if held is not None:
        table[f"{noun} of the call"] = held.values[rows, calls]
        table[f"{noun} of the reference"] = held.values[rows, truth]
    elif rater.confidence is not None:
        table[f"{noun} of the call"] = rater.confidence.values[rows]
    for column, factor in cases.factors.items():
        values = (
            np.array(factor.levels, dtype=object)[factor.codes] if factor.numbers is None else factor.numbers
        )
        table.setdefault(column, values[rows])
    frame = pd.DataFrame(table)
    if f"{noun} of the call" not in frame:
        return frame
    return frame.sort_values(f"{noun} of the call", ascending=False, kind="stable")


def wrong_calls(study: Study, models: Iterable[str]) -> pd.DataFrame:
    """These models, run by run, then the readers; within each, the most confident first."""
    cases = study.cases
    by_name = {rater.name: rater for rater in cases.raters}
    raters = [*(by_name[name] for name in models), *(each for each in cases.raters if each.role != "model")]
    tables = [_of_rater(cases, run, study.identities) for rater in raters for run in each_run(rater)]
    return pd.concat(tables, ignore_index=True)
