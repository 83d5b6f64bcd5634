"""Make a measure of the user's own function, which has the signature of a scikit-learn metric.

The function is called once for each replicate, with the replicate's weights as `sample_weight`.
"""

import inspect
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clineval.core.cases import Cases, Floats, Ints, Probabilities, Rater
from clineval.core.errors import InputError
from clineval.measures.bins import Bins
from clineval.measures.measure import MEASURES, UNBOUNDED, Measure
from clineval.measures.sample import Sample, Tally, memoize
from clineval.measures.unseen import Unseen
from clineval.results.metrics import Needs

MetricFunction = Callable[..., Any]

_NAME = re.compile(r"[^\W\d]([\w .+%()-]*[\w%)])?")
_SIGNATURE = "function(y_true, y_pred, sample_weight=None)"
_NO_ANSWER = "(no answer)"
_TRIAL_CASES_PER_CLASS = 4
_TRIAL_TOLERANCE = 1e-6


class _Arguments(NamedTuple):
    truth: NDArray[Any]
    predictions: NDArray[Any]
    bins: Bins | None = None  # of the cases, where each entry stands for all with its truth and prediction


def _decode_classes(classes: tuple[str, ...]) -> NDArray[Any]:
    """Return the labels as the user's code has them, and then one for no answer."""
    if set(classes) <= {"False", "True"}:
        return np.array([*(name == "True" for name in classes), -1])
    if all(re.fullmatch(r"0|-?[1-9]\d{0,17}", name) for name in classes):
        numbers = [int(name) for name in classes]
        return np.array([*numbers, min(*numbers, 0) - 1])
    return np.array([*classes, _NO_ANSWER])


@memoize
def _arrange_calls(sample: Sample) -> _Arguments:
    """Return each pair of a truth and a prediction once, which is far quicker than an entry for each case."""
    labels = _decode_classes(sample.cases.classes)
    cells, case_cells = np.unique(
        sample.truth * len(labels) + sample.calls % len(labels), return_inverse=True
    )
    truth, calls = np.divmod(cells, len(labels))
    return _Arguments(labels[truth], labels[calls], sample.build_bins(case_cells, len(cells)))


@memoize
def _arrange_scores(sample: Sample) -> _Arguments:
    """Return the scores as scikit-learn takes them: by sorted label or, of two classes, the greater's."""
    labels = _decode_classes(sample.cases.classes)
    scored = np.flatnonzero(sample.probabilities.outputs)
    scores = sample.probabilities.values[:, scored[np.argsort(labels[scored])]]
    return _Arguments(labels[sample.truth], scores[:, -1] if len(scored) <= 2 else scores)


def find_needs(function: MetricFunction) -> Needs:
    """Return what the function takes, by the name of its second parameter, as scikit-learn names them."""
    second = next(iter(list(inspect.signature(function).parameters)[1:]), "")
    # Before scikit-learn 1.8, log loss called its probabilities y_pred.
    if "prob" in second or get_function_name(function) in ("log_loss", "d2_log_loss_score"):
        return "probabilities"
    return "scores" if "score" in second or "decision" in second else "calls"


def get_function_name(function: MetricFunction) -> str:
    """Return the name of a function, or of the one that a partial wraps."""
    name = getattr(function.func if isinstance(function, partial) else function, "__name__", "")
    return name if name.isidentifier() else "custom"


@dataclass(frozen=True, eq=False)
class _CustomFunction:
    name: str
    function: MetricFunction
    needs: Needs

    def arrange(self, sample: Sample) -> _Arguments:
        return _arrange_calls(sample) if self.needs == "calls" else _arrange_scores(sample)

    def call(self, arguments: _Arguments, weights: Floats) -> float:
        """Return the function's value. It gets copies, which it is free to change."""
        truth, predictions = arguments.truth.copy(), arguments.predictions.copy()
        value = self.function(truth, predictions, sample_weight=weights.astype(float))
        if np.size(value) != 1:
            raise TypeError(f"it must return one number, and returned {np.size(value)}")
        return float(np.asarray(value).item())

    def _call_or_nan(self, arguments: _Arguments, weights: Floats) -> float:
        try:
            return self.call(arguments, weights)
        except (ValueError, ZeroDivisionError):  # how a metric says that it is undefined
            return np.nan

    def compute(self, tally: Tally, unseen: Unseen) -> Floats:
        """Return one row of replicates. No unseen patient can be placed in a function that is not ours."""
        arguments = self.arrange(tally.sample)
        if arguments.bins is None:
            columns, positions = tally.weights[tally.sample.rows].T, np.arange(tally.weights.shape[1])
        else:  # most columns of a jackknife are then alike
            columns, positions = np.unique((arguments.bins @ tally.weights).T, axis=0, return_inverse=True)
        with warnings.catch_warnings(action="ignore"):  # or each would come thousands of times
            values = np.array([self._call_or_nan(arguments, weights) for weights in columns])
        return values[positions.reshape(1, -1)]

    def try_out(self, sample: Sample, weights: Floats | None = None) -> float:
        """Return the function's value with an entry for each case, or raise and say what it got."""
        arguments = self.arrange(sample)
        if arguments.bins is not None:
            cells = arguments.bins.case_bins[:, 0]
            arguments = _Arguments(arguments.truth[cells], arguments.predictions[cells])
        try:
            return self.call(arguments, sample.case_weights if weights is None else weights)
        except Exception as error:
            given = "scores, with a column for each class in sorted order, or of two classes the greater's"
            if self.needs == "calls":
                given = "predicted labels. For probabilities, name its second parameter y_proba or y_score"
            cause = f"{type(error).__name__}: {str(error).rstrip('.')}"
            raise InputError(
                f'The function for "{self.name}" failed with {cause}. '
                f"It must work on any selection of the cases, and was given {given}.",
                option="metrics",
            ) from error


def _build_trial_sample(like: Sample, truth: Ints, calls: Ints) -> Sample:
    """Return made-up cases with the classes of a real sample, and probabilities that favour these calls."""
    probabilities = None
    if like.rater.probabilities is not None:
        outputs = like.rater.probabilities.outputs
        values = (1 + 9 * like.n_classes * (calls[:, None] == np.arange(like.n_classes))) * outputs
        probabilities = Probabilities(values / values.sum(axis=1, keepdims=True), outputs)
    rater = Rater("", "model", calls, probabilities)
    rows = np.arange(len(truth))
    return Sample(Cases(like.cases.classes, truth, rows, (rater,), rows), rater, rows)


def _examine(custom: _CustomFunction, like: Sample) -> Literal["higher", "lower"]:
    """Raise unless the function counts a case as often as its weight says. Return which way is better."""
    classes = np.flatnonzero(like.present)
    truth = np.tile(classes, _TRIAL_CASES_PER_CLASS)
    all_wrong = np.roll(truth, 1)
    generator = np.random.default_rng(0)
    is_wrong = np.arange(len(truth)) < len(classes)
    calls = np.where(is_wrong, all_wrong, truth)
    weights = generator.integers(1, 4, len(truth)) + 4 * is_wrong

    weighted = custom.try_out(_build_trial_sample(like, truth, calls), weights.astype(float))
    repeated = custom.try_out(_build_trial_sample(like, truth.repeat(weights), calls.repeat(weights)))
    if not np.isclose(weighted, repeated, rtol=_TRIAL_TOLERANCE, equal_nan=True):
        raise InputError(
            f'The function for "{custom.name}" does not use sample_weight as scikit-learn\'s metrics do: a '
            "case of weight 2 must count as two cases. Its interval is made by varying those weights.",
            option="metrics",
        )
    return "lower" if custom.try_out(_build_trial_sample(like, truth, truth)) < repeated else "higher"


def check_metric_function(name: object, function: object) -> None:
    """Raise unless the name can head a column and is not ours, and the function can be given weights."""
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        message = f"The name of a metric must start with a letter, and be plain words, got {name!r}."
    elif any(measure.name == name.lower() for measure in MEASURES):
        message = f'"{name}" is the name of a built-in metric. Give yours another, such as "my_{name}".'
    elif not callable(function):
        message = f'"{name}" must be a {_SIGNATURE}, got {function!r}. Give built-in metrics as a list.'
    elif "estimator" in inspect.signature(function).parameters:
        message = f'"{name}" is a scorer, which needs an estimator. Give a {_SIGNATURE}.'
    else:
        try:
            inspect.signature(function).bind(None, None, sample_weight=None)
            return
        except TypeError as error:
            message = (
                f'The function for "{name}" cannot be called as {_SIGNATURE}: {error}. Its interval is made '
                "by varying sample_weight. Set any other argument with functools.partial."
            )
    raise InputError(message, option="metrics")


def _find_trial_sample(cases: Cases, needs: Needs) -> Sample | None:
    """Return the scored cases of the first rater who gives what a function needs."""
    for run in (run for rater in cases.raters for run in rater.runs or (rater,)):
        is_usable = run.given & (cases.truth >= 0)
        if needs == "calls":
            is_usable &= run.makes_calls
        elif run.probabilities is None or (needs == "probabilities" and run.probabilities.are_scores):
            continue
        else:
            is_usable &= run.probabilities.present
        if is_usable.any():
            return Sample(cases, run, np.flatnonzero(is_usable))
    return None


def build_custom_measure(name: str, function: MetricFunction, cases: Cases) -> Measure:
    """Return the measure that a function computes, having tried it on these cases and on made-up ones."""
    custom = _CustomFunction(name, function, find_needs(function))
    takes = "predicted classes" if custom.needs == "calls" else custom.needs
    sample = _find_trial_sample(cases, custom.needs)
    if sample is None:
        message = f'The function for "{name}" needs a reference standard and {takes}, which this input lacks.'
        raise InputError(message, option="metrics")
    custom.try_out(sample)
    with warnings.catch_warnings(action="ignore"):
        better = _examine(custom, sample)
    return Measure(
        name,
        name,
        f"the authors' own function of the reference and the {takes}",
        needs=custom.needs,
        bounds=UNBOUNDED,
        better=better,
        is_custom=True,
        compute=custom.compute,
        undefined="the function gives no value for these $cases",
    )


def split_metrics_option(metrics: Any) -> tuple[Any, dict[str, MetricFunction]]:
    """Return the value of the option `metrics` without its functions, and those by their names."""
    items = list(metrics) if isinstance(metrics, list | tuple) else [metrics]
    names, functions = [], {}
    for item in items:
        if not (callable(item) or isinstance(item, Mapping)):
            names.append(item)
            continue
        for name, function in ({get_function_name(item): item} if callable(item) else item).items():
            check_metric_function(name, function)
            if name in functions:
                message = f'Two functions are called "{name}". Name each: metrics={{"name": function}}.'
                raise InputError(message, option="metrics")
            functions[name] = function
    return names if functions else metrics, functions
