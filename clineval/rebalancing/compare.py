"""Cross-validate each method, and evaluate its predictions as those of one model in an ordinary result."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import indexable

from clineval.api.pipeline import run, warn_of_doubts
from clineval.api.result import Result
from clineval.core.cases import Cases, Ints
from clineval.core.errors import InputError
from clineval.core.options import Options
from clineval.inputs.coding.raters import STATED_CALL_STANDS
from clineval.inputs.loading import load
from clineval.inputs.log import Log
from clineval.inputs.names import is_named
from clineval.inputs.study import Study
from clineval.inputs.tables.reading import read_tables
from clineval.inputs.tables.table import Table
from clineval.rebalancing.cross_validation import (
    CrossValidation,
    FoldSettings,
    Predictions,
    cross_validate,
    take_feature_rows,
)
from clineval.rebalancing.methods import THRESHOLD_SHIFT, Learner
from clineval.results.doubts import Informs
from clineval.results.finished import FinishedResults
from clineval.results.keys import UNCORRECTED
from clineval.results.reading import Note
from clineval.results.wording import (
    mark_number,
    quote,
)

# These describe predictions that already exist, or would change the cases after the models had seen them.
_UNSUITED_OPTIONS = {
    *("predicted", "probabilities", "scale", "models", "rater", "readers", "aided", "ranked", "abstain"),
    *("matrix", "count", "join", "where", "rename", "confidence", "fold", "run", "class_column", "reads"),
}
# These decide how the diagnoses and the patients are read.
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
    folds: int = FoldSettings.folds,
    beta: float = FoldSettings.beta,
    progress: bool = False,
    **options: Any,
) -> Result:
    """Cross-validate a classifier without and with each correction for class imbalance.

    Args:
        estimator: Any scikit-learn classifier or pipeline. Copies of it are fitted.
        X, y: The features and the reference diagnosis of each case.
        patients: Whose each case is. A patient's cases stay in one fold.
        folds: Folds of the class-stratified cross-validation.
        beta: The b of `effective_number`, whose weights are (1 - b)/(1 - b^n).
        progress: Whether to show a bar on a terminal.
        options: Those of `evaluate`. `seed` also fixes the folds, the resampling and the estimator.
    """
    given_twice = sorted(options.keys() & {"truth", "patient"})
    if given_twice:
        raise InputError(
            f"Give the diagnoses as y and the patients as patients, not as {' and '.join(given_twice)}."
        )
    results, study = compare_methods(
        estimator, X, None, options | {"truth": y, "patient": patients}, folds, beta, progress=progress
    )
    warn_of_doubts(results)
    return Result(results, study)


def compare_methods(
    estimator: Any,
    features: Any,
    source: Path | None,
    options: Mapping[str, Any],
    folds: int,
    beta: float,
    notes: Sequence[Note] = (),
    progress: bool = False,
) -> tuple[FinishedResults, Study]:
    """Cross-validate the methods, and return the results of evaluating them, with their study.

    `features` has one row for each row of the file `source`, or of the arrays among the options. `notes` say
    how the features were read.
    """
    unsuited = sorted(options.keys() & _UNSUITED_OPTIONS)
    if unsuited:
        raise InputError(
            f"{', '.join(unsuited)} cannot be used here, because the predictions are made from the features. "
            "Choose the cases and merge any classes beforehand."
        )
    table, checked = read_tables(source, {**options, "metrics": None}, Log())
    ignored = _list_columns_to_ignore(table) if source else []
    (features,) = indexable(features)
    if np.shape(features)[:1] != (len(table),):
        raise InputError(
            f"X must have one row for each of the {len(table):,} cases, got shape {np.shape(features)}."
        )
    cases, case_rows = _read_reference(source, {**options, "ignore": ignored}, table, checked.truth)
    learner = Learner.from_estimator(estimator, checked.seed)
    settings = FoldSettings(folds, checked.seed, beta)
    outcome = cross_validate(learner, take_feature_rows(features, case_rows), cases, settings, progress)

    models = {
        method: _make_model_columns(predictions, cases, case_rows, len(table))
        for method, predictions in outcome.predictions.items()
    }
    notes = [
        *notes,
        *_describe_methods(learner, settings, cases, outcome),
        *_list_warnings(learner, cases, outcome, checked),
    ]
    method_notes = [replace(note, is_method=not note.warning, in_print=note.wording) for note in notes]

    def read_with_predictions(source: Path | None, **given: Any) -> tuple[Study, Options]:
        """Load the study with the methods as its models. They are not listed among the user's columns."""
        study, options = load(source, models=models, **given | {"ignore": ignored})
        columns = {option: name for option, name in study.columns_used.items() if "models." not in option}
        # A shifted threshold is meant to call other classes than the most probable.
        input_notes = [note for note in study.notes if note.topic != STATED_CALL_STANDS]
        study = replace(
            study, notes=(*method_notes, *input_notes), columns_used=columns, uncorrected=UNCORRECTED
        )
        return study, options.model_copy(update={"models": {}, "ignore": checked.ignore})

    return run(source, options, progress=progress, read=read_with_predictions)


def _list_columns_to_ignore(table: Table) -> list[str]:
    """Return the columns that recognition must skip, since a feature may be called fold, n or label."""
    truth_names = table.find_conventional_names("truth")
    return [name for name in table.names if not is_named(name, "patient") and name not in truth_names]


def _read_reference(
    source: Path | None, options: Mapping[str, Any], table: Table, truth: str | None
) -> tuple[Cases, Ints]:
    """Return the cases, coded as the evaluation will code them, and each one's index in the table."""
    column = table.find_column_for("truth", truth)
    if column is None:
        raise InputError("Name the column of the reference standard with the truth option.")
    # Reading needs a rater, so the reference stands in for one.
    study, _ = load(
        source,
        models={UNCORRECTED: np.array(column.to_labels().decode(), dtype=object)},
        **{option: options.get(option) for option in _REFERENCE_OPTIONS},
    )
    if np.count_nonzero(study.cases.class_sizes) < 2:
        raise InputError("A classifier needs cases of at least two classes. Check the reference diagnoses.")
    row_numbers = np.take(study.identities.rows, study.cases.origin)
    return study.cases, np.searchsorted(table.rows, row_numbers)


def _make_model_columns(
    predictions: Predictions, cases: Cases, case_rows: Ints, n_rows: int
) -> dict[str, Any]:
    """Return one method's entry in the option `models`, blank in the rows of the table that are no case."""
    calls = np.full(n_rows, "", dtype=object)
    calls[case_rows] = np.take(cases.classes, predictions.calls)
    if predictions.probabilities is None:
        return {"predicted": calls}
    values = np.full((n_rows, len(cases.classes)), np.nan)
    values[case_rows] = predictions.probabilities
    by_class = {cases.classes[code]: values[:, code] for code in np.flatnonzero(cases.class_sizes)}
    return {"predicted": calls, "probabilities": by_class}


def _describe_methods(
    learner: Learner, settings: FoldSettings, cases: Cases, outcome: CrossValidation
) -> Iterator[Note]:
    """Yield the notes that say how the predictions were made."""
    grouping = (
        "with each patient in one fold" if cases.n_patients < len(cases) else "taking each $case as a patient"
    )
    yield Note(
        Informs.NOTE,
        f"Predictions are out of fold, from {learner.name} under {settings.folds}-fold cross-validation, "
        f"stratified by class, {grouping}. Each correction acts on the training folds alone, after any "
        "preprocessing. The intervals allow for the sampling of patients, and not for refitting the model.",
    )
    if "effective_number" in outcome.predictions:
        yield Note(
            Informs.NOTE,
            f"effective_number weights a class of n $cases by (1 - b)/(1 - b^n), with "
            f"b = {mark_number(str(settings.beta))}.",
        )
    if THRESHOLD_SHIFT in outcome.predictions:
        yield Note(
            Informs.NOTE,
            f"{THRESHOLD_SHIFT} keeps the uncorrected probabilities, and predicts the class whose "
            "probability is highest relative to its share of the training fold.",
        )


def _list_warnings(
    learner: Learner, cases: Cases, outcome: CrossValidation, options: Options
) -> Iterator[Note]:
    """Yield a warning for each method that did not run, and for all else that limits the comparison."""
    for failure in dict.fromkeys(outcome.not_run.values()):
        methods = [method for method in outcome.not_run if outcome.not_run[method] == failure]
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
    if outcome.missing_classes:
        missing = ", ".join(quote("label", cases.classes[code]) for code in sorted(outcome.missing_classes))
        yield Note(
            Informs.WARNING,
            f"A training fold had no $case of {missing}. Every method gives such a class a probability of 0 "
            "in that fold, and so misses its held-out $cases.",
        )
    if outcome.warned:
        yield Note(
            Informs.WARNING,
            f"Fitting gave warnings: {', '.join(sorted(outcome.warned))}. Some models may be poorly fitted.",
        )
    if options.training_mix:
        yield Note(
            Informs.WARNING,
            "The prior correction is applied to every method, but suits only those that trained on the "
            f"stated mix, and so not {UNCORRECTED}, {THRESHOLD_SHIFT} or, as a rule, effective_number.",
        )
