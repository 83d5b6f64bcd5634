"""What the leading model says of each case under the locked choices. It holds identifiers: it is private."""

import numpy as np
import pandas as pd

from clineval.api.wrong_calls import naming_columns
from clineval.engine.raters import each_run
from clineval.inputs.cases import Flags, Rater
from clineval.inputs.study import Study
from clineval.questions.choices.analysis_applying import answers, at_class_thresholds, listing, prepared
from clineval.results.lock import Lock


def _lists(run: Rater, classes: tuple[str, ...]) -> list[str]:
    """Each case's flagged classes, the most probable first."""
    assert run.flagged is not None and run.probabilities is not None
    orders = np.argsort(-run.probabilities.for_ranking, axis=1, kind="stable")
    return [
        "; ".join(classes[place] for place in order[flagged[order]]) if is_given else ""
        for order, flagged, is_given in zip(orders, run.flagged, run.given, strict=True)
    ]


def _of_run(run: Rater, study: Study, lock: Lock) -> pd.DataFrame:
    cases, choices, every = study.cases, lock.of_lead, np.arange(len(study.cases))

    def is_right(allowed: Flags) -> np.ndarray:
        judged = (cases.truth >= 0) & allowed.any(axis=1)
        return np.where(judged, np.where(allowed[every, np.maximum(cases.truth, 0)], "yes", "no"), "")

    table = naming_columns(cases, every, run, study.identities)
    if study.cohort:
        factor = cases.factors[study.cohort]
        table["Cohort"] = np.array(factor.levels, dtype=object)[factor.codes]
    given = answers(run, choices, lock.families, cases.classes)
    table |= {
        "Reference": np.array([*cases.classes, "", ""], dtype=object)[cases.truth],
        "Answer": given.names,
        "Answered with": np.array(["nothing", "class", "family"])[np.minimum(given.level, 1) + 1],
        "Answer is right": is_right(given.covers),
        "Highest score" if choices.output == "scores" else "Confidence": given.probability,
    }
    if choices.differential and choices.differential.value is not None:
        listed = listing(run, choices, cases.classes)
        assert listed.flagged is not None
        table["Differential"] = _lists(listed, cases.classes)
        table["Holds the reference"] = is_right(listed.flagged & listed.given[:, None])
    if choices.class_thresholds:
        table["At their thresholds"] = _lists(at_class_thresholds(run, choices, cases.classes), cases.classes)
    return pd.DataFrame(table)[run.given]


def locked_answers(study: Study, lock: Lock) -> pd.DataFrame:
    """Run by run, and with the cases that have no reference diagnosis."""
    model = study.cases.rater(lock.model)
    with np.errstate(all="ignore"):
        runs = each_run(prepared(model, lock, study.cases.classes))
        return pd.concat([_of_run(run, study, lock) for run in runs], ignore_index=True)
