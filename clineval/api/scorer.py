"""`scorer`: a metric of ours for scikit-learn's cross-validation and searches."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from clineval.api.metric_choice import MetricChoice
from clineval.api.score import compute_row
from clineval.api.score_doubts import flag_called_classes, list_definition_doubts
from clineval.core.cases import Cases
from clineval.core.errors import InputError, InputWarning
from clineval.core.labels import find_label, find_numbered_pair
from clineval.inputs.tables.arrays import convert_array
from clineval.inputs.tables.cell_values import cell_to_text
from clineval.inputs.tables.predictions import list_labels
from clineval.measures.custom_function import MetricFunction
from clineval.measures.names import NEGATED_LOSSES, normalise_metric_name
from clineval.results.keys import LONE_MODEL

# A report ranks no raters by these, but a search can.
_FURTHER_DIRECTIONS = {"lr_positive": "higher", "lr_negative": "lower"}
# The values of no skill, for predictions that leave a metric undefined. A search may take NaN for the best.
_IF_UNDEFINED = {"mcc": 0.0, "ppv": 0.0, "npv": 0.0, "lr_positive": 1.0, "lr_negative": 1.0}


def _has_both_sides(cases: Cases, label: str) -> bool:
    """Return whether a fold has two classes and any that is named, so that it can test a model."""
    present = cases.select_classes(cases.class_sizes > 0)
    return len(present) > 1 and label in ("", *present)


@dataclass(frozen=True)
class _FoldScore:
    """A metric as a function of one fold's truth and predictions, of which a greater value is better."""

    metric: str | MetricFunction
    label: Any
    threshold: float | None
    grades: tuple[str, ...]

    @property
    def __name__(self) -> str:  # for scikit-learn to print
        return self.choose_metric().name

    def choose_metric(self) -> MetricChoice:
        return MetricChoice.from_metric(self.metric, self.label, self.threshold)

    def __call__(
        self, y_true: Any, y_pred: Any, scale: str | None = None, trained: Sequence[str] = ()
    ) -> float:
        choice = self.choose_metric()
        classes = self.grades
        if not (classes or choice.is_graded):
            # A rare class may be missing from the training cases, the test cases, or the predictions.
            predicted = y_pred if isinstance(y_pred, dict) else list_labels(y_pred)
            classes = tuple(dict.fromkeys([*trained, *predicted, *list_labels(convert_array("y", y_true))]))
            if (pair := find_numbered_pair(classes)) and choice.label in (None, "0", "1", *pair):
                classes = pair
            elif choice.label is not None and find_label(choice.label, classes) is None:
                classes += (choice.label,)
        settings = {"classes": classes, "scale": scale, "replicates": 0}
        row, read, _ = compute_row(y_true, {LONE_MODEL: y_pred}, choice, None, settings)
        cases, value = read.cases, row.estimate
        doubts = list(list_definition_doubts(cases, choice))
        if choice.name == "macro_ppv":  # or a search would favour models that ignore the rare classes
            is_called = flag_called_classes(cases, cases.raters[0])
            value = float(np.nan_to_num(value) * is_called[cases.class_sizes > 0].mean())
        elif not row.is_defined and choice.name in _IF_UNDEFINED and _has_both_sides(cases, row.key.label):
            value = _IF_UNDEFINED[choice.name]
        elif not row.is_defined:
            doubts.append(f"{choice.name} is undefined in this fold: {row.note}.")
        elif row.cases < np.count_nonzero(cases.truth >= 0):
            raise InputError(
                "The estimator gave NaN for some cases, and scoring the others alone would be too optimistic."
            )
        for doubt in doubts:
            warnings.warn(doubt, InputWarning, stacklevel=2)
        better = _FURTHER_DIRECTIONS.get(choice.name, row.metric.better)
        if better is None:
            raise InputError(
                f'Errors neither always raise nor always lower "{choice.name}", so it ranks no models.'
            )
        return -value if better == "lower" else value


@dataclass(frozen=True)
class _EstimatorScorer:
    """A scorer that needs the estimator's classes, which `make_scorer` does not pass on."""

    fold_score: _FoldScore

    def _accept_sample_weight(self) -> bool:
        """Return False. In a dict of scorers, a search that is fitted with weights asks this of each."""
        return False

    def __call__(self, estimator: Any, X: Any, y: Any) -> float:
        choice = self.fold_score.choose_metric()
        trained = [cell_to_text(name) for name in estimator.classes_]
        has_probabilities = hasattr(estimator, "predict_proba")
        if choice.needs == "calls" or (choice.needs == "decisions" and not has_probabilities):
            return self.fold_score(y, estimator.predict(X), trained=trained)
        if has_probabilities:
            columns = dict(zip(trained, np.asarray(estimator.predict_proba(X)).T, strict=True))
            if choice.name == "log_loss":  # which a class without a column leaves undefined for any candidate
                untrained = set(list_labels(convert_array("y", y))).difference(trained)
                columns |= dict.fromkeys(untrained, np.zeros(len(y)))
            return self.fold_score(y, columns)
        if choice.needs not in ("scores", "ranking") or not hasattr(estimator, "decision_function"):
            raise InputError(f'"{choice.name}" needs probabilities, and {estimator} has no predict_proba.')
        scores = np.asarray(estimator.decision_function(X))
        columns = {trained[-1]: scores} if scores.ndim == 1 else dict(zip(trained, scores.T, strict=True))
        return self.fold_score(y, columns, scale="score")


def scorer(
    metric: str | MetricFunction, *, label: Any = None, threshold: float | None = None, classes: Any = None
) -> Callable[[Any, Any, Any], float]:
    """Return a scorer for `cross_val_score`, `GridSearchCV` and other functions that take `scoring`.

    It calls `predict` or `predict_proba`, whichever the metric needs. As in scikit-learn, a loss is negated,
    so that greater is always better. A macro average is over the classes that the fold has. In macro PPV, a
    class that is never predicted counts as 0.

    Args:
        metric: A name or a function, as in `score`.
        label: The class, for a metric of one class.
        threshold: The threshold of a metric that has one, such as "net_benefit".
        classes: For weighted kappa of grades that are no numbers, the grades in order.
    """
    from sklearn.metrics import make_scorer

    if isinstance(metric, str):
        metric = NEGATED_LOSSES.get(normalise_metric_name(metric), metric)
    fold_score = _FoldScore(
        metric, label, threshold, () if classes is None else tuple(map(cell_to_text, classes))
    )
    choice = fold_score.choose_metric()
    if choice.measure and not choice.measure.better and choice.name not in _FURTHER_DIRECTIONS:
        message = f'A scorer needs a metric by which models can be ranked, and "{choice.name}" is not one.'
        raise InputError(message, option="metric")
    # Only one from `make_scorer` can tune a threshold.
    return (
        make_scorer(fold_score)
        if choice.measure and choice.needs == "calls"
        else _EstimatorScorer(fold_score)
    )
