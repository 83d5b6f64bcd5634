"""The cases that a pathologist would want to pull. This table holds identifiers: it is private."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from clineval.inputs.cases import Cases, Rater
from clineval.inputs.study import Identities, Study


def _of_rater(cases: Cases, rater: Rater, identities: Identities) -> pd.DataFrame:
    rows = np.flatnonzero((cases.truth >= 0) & (rater.calls >= 0) & (rater.calls != cases.truth))
    truth, calls, names = cases.truth[rows], rater.calls[rows], np.array(cases.classes, dtype=object)
    known = {"Case": identities.cases, "Patient": identities.patients, "Row": identities.rows}
    table: dict[str, object] = {
        title: [values[origin] for origin in cases.origin[rows]] for title, values in known.items() if values
    }
    table |= {
        "Rater": identities.readers.get(rater.name, rater.name),
        "Reference": names[truth],
        "Call": names[calls],
    }
    if rater.probabilities is not None:
        table["Probability of the call"] = rater.probabilities.values[rows, calls]
        table["Probability of the reference"] = rater.probabilities.values[rows, truth]
    for column, factor in cases.factors.items():
        values = (
            np.array(factor.levels, dtype=object)[factor.codes] if factor.numbers is None else factor.numbers
        )
        table.setdefault(column, values[rows])
    frame = pd.DataFrame(table)
    if rater.probabilities is None:
        return frame
    return frame.sort_values("Probability of the call", ascending=False, kind="stable")


def wrong_calls(study: Study, models: Iterable[str]) -> pd.DataFrame:
    """These models, then the readers; within a rater, the most confident first."""
    cases = study.cases
    by_name = {rater.name: rater for rater in cases.raters}
    raters = [*(by_name[name] for name in models), *(each for each in cases.raters if each.role != "model")]
    return pd.concat([_of_rater(cases, rater, study.identities) for rater in raters], ignore_index=True)
