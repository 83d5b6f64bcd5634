"""From features and diagnoses to an ordinary result, with one rater for each method."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing, indexable

from clineval.api.pipeline import run, warn_of_doubts
from clineval.api.result import Result
from clineval.errors import InputError
from clineval.inputs.cases import Cases, Ints
from clineval.inputs.coding.raters import STATED_CALL_STANDS
from clineval.inputs.gathering import gathered
from clineval.inputs.loading import load
from clineval.inputs.log import Log
from clineval.inputs.names import is_named
from clineval.inputs.study import Study
from clineval.inputs.tables.table import Table
from clineval.options import Options
from clineval.rebalancing.folds import CrossValidation, Predictions, Protocol, cross_validate
from clineval.rebalancing.learner import Learner, as_learner
from clineval.rebalancing.methods import THRESHOLD_SHIFT
from clineval.results.doubts import Informs
from clineval.results.finished import FinishedResults
from clineval.results.keys import UNCORRECTED
from clineval.results.quotes import quote
from clineval.results.reading import Note

# These describe predictions that already exist, or would change the cases after the models had seen them.
_UNSUITED_OPTIONS = {
    *("predicted", "probabilities", "scale", "models", "rater", "readers", "aided", "ranked", "abstain"),
    *("matrix", "count", "join", "where", "rename", "confidence", "fold", "run", "class_column", "reads"),
}
_REFERENCE_OPTIONS = (
    "truth",
    "case",
    "patient",
    "classes",
    "unknown",
    "sheet",
    "encoding",
    "separator",
    "ignore",
)


def compare_rebalancing(
    estimator: Any,
    X: Any,
    y: Any,
    patients: Any = None,
    *,
    folds: int = Protocol.folds,
    beta: float = Protocol.beta,
    **options: Any,
) -> Result:
    """Cross-validate a classifier without and with each correction for class imbalance.

    Args:
        estimator: Any scikit-learn classifier or pipeline. Copies of it are fitted.
        X, y: The features and the reference diagnosis of each case.
        patients: Whose each case is. A patient's cases stay in one fold.
        folds: Folds of the class-stratified cross-validation.
        beta: The b of `effective_number`, whose weights are (1 - b)/(1 - b^n).
        options: Those of `evaluate`. `seed` also fixes the folds, the resampling and the estimator.
    """
    if twice := sorted(options.keys() & {"truth", "patient"}):
        raise InputError(
            f"Give the diagnoses as y and the patients as patients, not as {' and '.join(twice)}."
        )
    results, study = compare(estimator, X, None, options | {"truth": y, "patient": patients}, folds, beta)
    warn_of_doubts(results)
    return Result(results, study)


def compare(
    estimator: Any,
    features: Any,
    source: Path | None,
    options: Mapping[str, Any],
    folds: int,
    beta: float,
    notes: Sequence[Note] = (),
) -> tuple[FinishedResults, Study]:
    """`features` has one row for each row of the file, or of the arrays among the options."""
    if unsuited := sorted(options.keys() & _UNSUITED_OPTIONS):
        raise InputError(
            f"{', '.join(unsuited)} cannot be used here, because the predictions are made from the features. "
            "Choose the cases and merge any classes beforehand."
        )
    table, checked = gathered(source, options, Log())
    # A feature may be called fold, n or label, and must get no role by that.
    stated = {
        **options,
        "ignore": [
            name
            for name in table.names
            if source and not is_named(name, "patient") and name not in table.conventional("truth")
        ],
    }
    (features,) = indexable(features)
    if np.shape(features)[:1] != (len(table),):
        raise InputError(
            f"X must have one row for each of the {len(table):,} cases, got shape {np.shape(features)}."
        )
    cases, places = _reference(source, stated, table, checked.truth)
    learner, protocol = as_learner(estimator, checked.seed), Protocol(folds, checked.seed, beta)
    outcome = cross_validate(learner, _safe_indexing(features, places), cases, protocol)

    models = {
        method: _as_columns(predictions, cases, places, len(table))
        for method, predictions in outcome.predictions.items()
    }
    told = [*notes, *_account(learner, protocol, cases, outcome)]
    if checked.training_mix:
        told.append(
            Note(
                Informs.WARNING,
                "The prior correction is applied to every method, but suits only those that trained on the "
                f"stated mix, and so not {UNCORRECTED}, {THRESHOLD_SHIFT} or, as a rule, effective_number.",
            )
        )
    account = [replace(note, is_method=not note.warning, in_print=note.wording) for note in told]

    def read(source: Path | None, **given: Any) -> tuple[Study, Options]:
        """The predictions are ours, so the account does not list them among the user's columns."""
        study, options = load(source, models=models, **given | {"ignore": stated["ignore"]})
        columns = {option: name for option, name in study.columns_used.items() if "models." not in option}
        # A shifted threshold is meant to call other classes than the most probable.
        notes = [note for note in study.notes if note.topic != STATED_CALL_STANDS]
        study = replace(study, notes=(*account, *notes), columns_used=columns, uncorrected=UNCORRECTED)
        return study, options.model_copy(update={"models": {}, "ignore": checked.ignore})

    return run(source, options, read=read)


def _reference(
    source: Path | None, options: Mapping[str, Any], table: Table, truth: str | None
) -> tuple[Cases, Ints]:
    """Diagnoses and patients, coded as the evaluation will code them, and each case's place in the table."""
    column = table.for_option("truth", truth)
    if column is None:
        raise InputError("Name the column of the reference standard with the truth option.")
    # Reading needs a rater, so the reference stands in for one.
    study, _ = load(
        source,
        models={UNCORRECTED: np.array(column.labels().spelled_out(), dtype=object)},
        **{option: options.get(option) for option in _REFERENCE_OPTIONS},
    )
    if np.count_nonzero(study.cases.class_sizes) < 2:
        raise InputError("A classifier needs cases of at least two classes. Check the reference diagnoses.")
    return study.cases, np.searchsorted(table.rows, np.take(study.identities.rows, study.cases.origin))


def _as_columns(predictions: Predictions, cases: Cases, places: Ints, rows: int) -> dict[str, Any]:
    calls = np.full(rows, "", dtype=object)
    calls[places] = np.take(cases.classes, predictions.calls)
    if predictions.probabilities is None:
        return {"predicted": calls}
    values = np.full((rows, len(cases.classes)), np.nan)
    values[places] = predictions.probabilities
    by_class = {cases.classes[code]: values[:, code] for code in np.flatnonzero(cases.class_sizes)}
    return {"predicted": calls, "probabilities": by_class}


def _account(learner: Learner, protocol: Protocol, cases: Cases, outcome: CrossValidation) -> Iterator[Note]:
    grouping = (
        "with each patient in one fold" if cases.n_patients < len(cases) else "taking each case as a patient"
    )
    yield Note(
        Informs.NOTE,
        f"Predictions are out of fold, from {learner.name} under {protocol.folds}-fold cross-validation, "
        f"stratified by class, {grouping}. Each correction acts on the training folds alone, after any "
        "preprocessing. The intervals allow for the sampling of patients, and not for refitting the model.",
    )
    if "effective_number" in outcome.predictions:
        yield Note(
            Informs.NOTE,
            f"effective_number weights a class of n cases by (1 - b)/(1 - b^n), with b = {protocol.beta}.",
        )
    if THRESHOLD_SHIFT in outcome.predictions:
        yield Note(
            Informs.NOTE,
            f"{THRESHOLD_SHIFT} keeps the uncorrected probabilities, and predicts the class whose "
            "probability is highest relative to its share of the training fold.",
        )
    for failure in dict.fromkeys(outcome.not_run.values()):
        methods = [method for method, why in outcome.not_run.items() if why == failure]
        yield Note(
            Informs.WARNING, f"Not run: {', '.join(methods)}. {failure.reason}.", advice=failure.message
        )
    if not learner.gives_probabilities:
        yield Note(
            Informs.WARNING, "The estimator gives no probabilities, so only its predictions are compared."
        )
    if learner.had_class_weight:
        yield Note(
            Informs.WARNING,
            f"The estimator's own class_weight was removed, so that {UNCORRECTED} is uncorrected.",
        )
    if outcome.unlearned:
        unlearned = ", ".join(quote("label", cases.classes[code]) for code in sorted(outcome.unlearned))
        yield Note(
            Informs.WARNING,
            f"A training fold had no case of {unlearned}. Every method gives such a class a probability of 0 "
            "in that fold, and so misses its held-out cases.",
        )
    if outcome.warned:
        yield Note(
            Informs.WARNING,
            f"Fitting gave warnings: {', '.join(sorted(outcome.warned))}. Some models may be poorly fitted.",
        )
