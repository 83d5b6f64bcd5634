"""The cases on which the model and the readers agree against the reference, or part. They are private."""

import numpy as np
import pandas as pd

from clineval.api.wrong_calls import calls_of_others, named_calls, naming_columns
from clineval.inputs.cases import Flags, Rater
from clineval.inputs.study import Study
from clineval.measures.teamwork import is_shared_error
from clineval.questions.readers.analysis_differing import most_readers
from clineval.results.finished import FinishedResults


def _table(study: Study, model: Rater, most: Rater, chosen: Flags) -> pd.DataFrame:
    cases, rows = study.cases, np.flatnonzero(chosen)
    readers = cases.readers_with_calls
    table = naming_columns(cases, rows, model, study.identities)
    table["Model"] = f"{table.pop('Rater')}{' (ensemble)' if model.runs else ''}"
    if study.cohort:
        cohort = cases.factors[study.cohort]
        table["Cohort"] = np.array(cohort.levels, dtype=object)[cohort.codes[rows]]
    table |= {
        "Reference": named_calls(cases, cases.truth[rows]),
        "Model's call": named_calls(cases, model.calls[rows]),
    }
    if not np.isnan(model.highest).all():
        table["Its highest score"] = model.highest[rows]
    table |= {
        "Most readers' call": named_calls(cases, most.calls[rows]),
        "Readers with that call": np.sum([each.calls[rows] == most.calls[rows] for each in readers], axis=0),
        "Readers of the case": np.sum([each.given[rows] for each in readers], axis=0),
    }
    return pd.DataFrame(table | calls_of_others(cases, rows, model, study.identities))


def differing_cases(study: Study, results: FinishedResults) -> dict[str, pd.DataFrame]:
    """By the name of their sheet, with the most readers agreed first. Each cohort has its leading model."""
    cases = study.cases
    found: dict[str, list[pd.DataFrame]] = {"Reference in doubt": [], "Model alone wrong": []}
    if not cases.readers_with_calls:
        return {}
    most = most_readers(cases)
    for cohort in (each for each in results.cohorts if each.readers and each.lead in each.models_with_calls):
        model, factor = cases.rater(cohort.lead), cases.factors.get(study.cohort or "")
        within = (cases.truth >= 0) & (factor is None or factor.codes == factor.levels.index(cohort.name))
        shared = is_shared_error(cases.truth, model.calls, most.calls)
        own = (model.calls >= 0) & (model.calls != cases.truth) & (most.calls == cases.truth)
        for tables, chosen in zip(found.values(), (shared, own), strict=True):
            tables.append(_table(study, model, most, within & chosen))
    return {
        name: pd.concat(tables, ignore_index=True).sort_values(
            "Readers with that call", ascending=False, kind="stable"
        )
        for name, tables in found.items()
        if tables
    }
