"""`scorer`: a metric of ours for scikit-learn's cross-validation and searches."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from clineval.api.metric_choice import MetricChoice
from clineval.api.score import compute_row
from clineval.core.errors import InputError, InputWarning
from clineval.inputs.tables.arrays import convert_array
from clineval.inputs.tables.cell_values import cell_to_text
from clineval.inputs.tables.predictions import list_labels
from clineval.measures.custom import MetricFunction
from clineval.measures.names import normalise_metric_name
from clineval.results.keys import LONE_MODEL

# scikit-learn's names for the scorers of losses. Ours are negated whichever name is used.
_NEGATED = {
    "neg_log_loss": "log_loss",
    "neg_brier": "brier_score_loss",
    "neg_negative_likelihood_ratio": "lr_negative",
}
# A report ranks no raters by these, but a search can.
_FURTHER_DIRECTIONS = {"lr_positive": "higher", "lr_negative": "lower"}


@dataclass(frozen=True)
class Scorer:
    """A callable that scikit-learn takes as `scoring`. Make one with `scorer`."""

    metric: str | MetricFunction
    label: Any = None
    threshold: float | None = None
    classes: tuple[str, ...] = ()

    def choose_metric(self) -> MetricChoice:
        """Return the metric, as far as it is known without any cases."""
        return MetricChoice.from_metric(self.metric, self.label, self.threshold)

    def __call__(self, estimator: Any, X: Any, y: Any) -> float:
        """Return the fitted estimator's score on these cases. A greater score is a better one."""
        choice = self.choose_metric()
        trained = [cell_to_text(name) for name in getattr(estimator, "classes_", ())]
        # A rare class may be missing from the training cases, the test cases, or the predictions.
        untrained = [name for name in list_labels(convert_array("y", y)) if name not in trained]
        predictions, scale = _predict(estimator, X, choice, trained)
        if choice.name == "log_loss":  # which would be undefined for every candidate alike
            predictions |= dict.fromkeys(untrained, np.zeros(len(y)))
        classes = self.classes if self.classes or choice.is_graded else [*trained, *untrained]
        settings = {"classes": classes, "scale": scale, "replicates": 0}
        row, _ = compute_row(y, {LONE_MODEL: predictions}, choice, None, settings)
        if not row.is_defined:
            warnings.warn(f"{choice.name} is undefined in this fold: {row.note}.", InputWarning, stacklevel=2)
        is_loss = _FURTHER_DIRECTIONS.get(choice.name, row.metric.better) == "lower"
        return -row.estimate if is_loss else row.estimate


def _predict(estimator: Any, X: Any, choice: MetricChoice, trained: list[str]) -> tuple[Any, str | None]:
    """Return what the metric needs of the estimator, with scores by their class, and the scale of those."""
    if choice.needs != "calls" and hasattr(estimator, "predict_proba"):
        return dict(zip(trained, np.asarray(estimator.predict_proba(X)).T, strict=True)), None
    if choice.needs in ("calls", "decisions"):
        return estimator.predict(X), None
    if choice.needs not in ("scores", "ranking") or not hasattr(estimator, "decision_function"):
        raise InputError(f'"{choice.name}" needs probabilities, and {estimator} has no predict_proba.')
    scores = np.asarray(estimator.decision_function(X))
    by_class = {trained[-1]: scores} if scores.ndim == 1 else dict(zip(trained, scores.T, strict=True))
    return by_class, "score"


def scorer(
    metric: str | MetricFunction, *, label: Any = None, threshold: float | None = None, classes: Any = None
) -> Scorer:
    """Return a scorer for `cross_val_score`, `GridSearchCV` and whatever else takes `scoring`.

    It calls `predict` or `predict_proba`, whichever the metric needs. As in scikit-learn, a loss is negated,
    so that greater is always better. A macro average is over the classes that the fold has.

    Args:
        metric: A name or a function, as in `score`.
        label: The class, for a metric of one class.
        threshold: The threshold of a metric that has one, such as "net_benefit".
        classes: For weighted kappa of grades that are no numbers, the grades in order.
    """
    if isinstance(metric, str):
        metric = _NEGATED.get(normalise_metric_name(metric), metric)
    made = Scorer(metric, label, threshold, () if classes is None else tuple(map(cell_to_text, classes)))
    measure = made.choose_metric().measure
    if measure and not measure.better and measure.name not in _FURTHER_DIRECTIONS:
        message = f'A scorer needs a metric by which models can be ranked, and "{measure.name}" is not one.'
        raise InputError(message, option="metric")
    return made
