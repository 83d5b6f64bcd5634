"""Work out which measure, and which class, the arguments of `score`, `compare` and `scorer` ask for."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from clineval.core.cases import Cases
from clineval.core.errors import InputError
from clineval.core.labels import find_label, find_numbered_pair, format_quoted, resolve_label
from clineval.inputs.tables.cell_values import cell_to_text
from clineval.inputs.tables.predictions import convert_tensor, has_text_labels
from clineval.measures.catalogue import PERFORMANCE_NEEDS, list_measures
from clineval.measures.custom import build_custom_measure, check_metric_function
from clineval.measures.custom_function import MetricFunction, find_needs, get_function_name
from clineval.measures.measure import Measure
from clineval.measures.names import (
    FOREIGN_AVERAGES,
    MACRO_AVERAGES,
    WITH_TWO_CLASSES,
    normalise_metric_name,
    translate_metric_name,
)
from clineval.results.metrics import Needs

_OF_PREDICTIONS: tuple[Needs, ...] = (*PERFORMANCE_NEEDS, "confidence")
_SWAPPED_BOOLEANS = {"0": "False", "1": "True", "False": "0", "True": "1"}


@dataclass(frozen=True)
class MetricChoice:
    """A metric, its class and its threshold, as far as they are known before the cases are read."""

    typed: str
    name: str
    needs: Needs
    label: str | None
    threshold: float | None
    measure: Measure | None = None  # None for the user's function
    function: MetricFunction | None = None

    @classmethod
    def from_metric(cls, metric: str | MetricFunction, label: Any, threshold: float | None) -> Self:
        """Return the choice that a name or a function stands for, or raise what is wrong with it."""
        label = None if label is None else cell_to_text(convert_tensor(label))
        if callable(metric):
            name = get_function_name(metric)
            if any(measure.name == name.lower() for measure in list_measures()):
                name += " (yours)"
            check_metric_function(name, metric)
            if threshold is not None:
                raise InputError(
                    "threshold is for built-in metrics, such as net_benefit.", option="threshold"
                )
            return cls(name, name, find_needs(metric), label, None, function=metric)
        if not isinstance(metric, str):
            message = (
                f'metric must be one name, such as "macro_f1", or a function, got {type(metric).__name__}.'
            )
            raise InputError(f"{message} For several metrics, use evaluate.", option="metric")
        name = WITH_TWO_CLASSES.get(normalise_metric_name(metric)) or translate_metric_name(metric)
        measure = _find_measure(name, label is not None, threshold is not None)
        return cls(metric, name, measure.needs, label, threshold, measure)

    @property
    def is_graded(self) -> bool:
        """Whether the metric takes the classes as grades, and so needs their order."""
        return self.measure is not None and self.measure.is_graded

    @property
    def is_foreign_average(self) -> bool:
        """Whether it was asked for by a name under which scikit-learn may average other classes."""
        return normalise_metric_name(self.typed) in FOREIGN_AVERAGES


@cache
def _find_measure(name: str, has_label: bool, has_threshold: bool) -> Measure:
    """Return the measure of this name. A few names have several, which the class and threshold tell apart."""
    named = [measure for measure in list_measures(*_OF_PREDICTIONS) if measure.name == name]
    if not named:
        raise InputError(f'"{name}" needs more than a truth and predictions. Use evaluate.', option="metric")
    fitting = [measure for measure in named if measure.per_threshold == has_threshold]
    if not fitting:
        remedy = "has no threshold" if has_threshold else "needs a threshold, as in threshold=0.1"
        if has_threshold and named[0].needs == "calls":
            remedy += ": it scores the predicted labels. Pass those, as in probability >= 0.3"
        raise InputError(f'"{name}" {remedy}.', option="threshold")
    return next((measure for measure in fitting if measure.per_class == has_label), fitting[0])


def choose_measure(choice: MetricChoice, cases: Cases, truth: Any) -> Measure:
    """Return the measure, now that the classes are known."""
    if choice.measure is None:
        assert choice.function is not None
        return build_custom_measure(choice.name, choice.function, cases, has_text_labels(truth))
    typed = normalise_metric_name(choice.typed)
    if typed not in WITH_TWO_CLASSES:
        return choice.measure
    if len(cases.classes) == 2:
        return _find_measure(choice.name, has_label=choice.name == "brier", has_threshold=False)
    if typed != "brier_score_loss":
        translate_metric_name(choice.typed)  # raises, and says how the definitions differ
    return choice.measure


def check_comparable(measure: Measure) -> None:
    """Raise unless a difference between two models in this measure means something."""
    if measure.is_comparable:
        return
    if measure.name == "macro_ppv":
        why = 'it is over the classes that each model predicts. Compare "macro_f1", or "ppv" for one class'
    else:
        why = "models are not ranked by it. Score each model by itself"
    raise InputError(f'There is no difference in "{measure.name}", since {why}.', option="metric")


def choose_class(measure: Measure, label: str | None, cases: Cases, positive: str | None) -> str:
    """Return the class that the measure is wanted for, or "" if it is of all classes.

    `positive` is the class of a single score, which is the default.
    """
    classes = cases.classes
    if not measure.per_class:
        if label is not None and positive not in (label, _SWAPPED_BOOLEANS.get(label, label)):
            _refuse_label(measure)
        return ""
    if label is not None:
        if find_label(label, classes) is None and _SWAPPED_BOOLEANS.get(label) in classes:
            return _SWAPPED_BOOLEANS[label]
        return resolve_label("class", label, classes)
    if positive is not None:
        return resolve_label("class", positive, classes)
    if (pair := find_numbered_pair(classes)) and pair[1] in classes:
        return pair[1]
    if len(classes) == 2 and measure.name in ("auroc", "brier"):  # the same for either
        return max(classes)
    message = f'"{measure.name}" has a value for each class. Give label as one of {format_quoted(classes, 5)}'
    if average := MACRO_AVERAGES.get(measure.name):
        message += f', or ask for their mean, "{average}"'
    if measure.name == "auroc":
        message += ', or for "hand_till_auroc", the mean over pairs of classes'
    raise InputError(f"{message}.", option="label")


def _refuse_label(measure: Measure) -> None:
    of_one_class = next((name for name, mean in MACRO_AVERAGES.items() if mean == measure.name), None)
    remedy = f'For one class, ask for "{of_one_class}".' if of_one_class else "Leave out label."
    raise InputError(f'"{measure.name}" is a metric of all classes. {remedy}', option="label")


def explain_missing_measure(measure: Measure, cases: Cases) -> str:
    """Return why the predictions do not give a measure."""
    name = f'"{measure.name}"'
    outputs = [rater.probabilities for rater in cases.raters]
    if measure.needs in ("calls", "decisions") and not all(rater.makes_calls for rater in cases.raters):
        return f"{name} needs predicted labels or probabilities, and one score has no cut-off."
    if measure.needs != "calls" and None in outputs:
        return (
            f"{name} needs probabilities, and got labels. Pass predict_proba's matrix, or a vector of floats."
        )
    if measure.needs not in ("calls", "scores", "ranking") and any(
        scores and scores.are_scores for scores in outputs
    ):
        return f'{name} needs probabilities, and got scores. If they are logits, give scale="logit".'
    if measure.needs == "ranking":
        return f"{name} needs more classes than it ranks, and there are {len(cases.classes)}."
    return f"{name} needs more than these predictions give. See evaluate and its options."
