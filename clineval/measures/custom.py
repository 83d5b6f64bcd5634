"""Make a measure of a function of the user's, having checked that it can have an interval."""

import inspect
import re
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from clineval.core.cases import Cases, Floats, Ints, Probabilities, Rater
from clineval.core.errors import InputError
from clineval.core.labels import find_numbered_pair
from clineval.measures.custom_function import (
    CustomFunction,
    MetricFunction,
    decode_classes,
    find_needs,
    get_function_name,
    get_second_parameter,
    unwrap_partial,
)
from clineval.measures.measure import MEASURES, UNBOUNDED, Measure
from clineval.measures.sample import Sample, Tally
from clineval.measures.unseen import Unseen
from clineval.results.metrics import Needs

# A name heads a column, and stands in the keys of pass marks, where "at" and "vs" have a meaning.
_NAME = re.compile(r"(?!.* (at|vs\.?|versus) )[^\W\d]([\w .+%()-]*[\w%)])?", re.IGNORECASE)
_COLUMNS_OF_RESULTS = ("n", "n_cases", "rater", "group")
_SIGNATURE = "function(y_true, y_pred, sample_weight=None)"
_MAX_TRIAL_CASES = 2000
_TOLERANCE = 1e-6


def check_metric_function(name: object, function: object) -> None:
    """Raise unless the name can head a column and is not ours, and the function can be given weights."""
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        message = f'A name must start with a letter, and be plain words without "at" or "vs", got {name!r}.'
    elif name.lower() in (*_COLUMNS_OF_RESULTS, *(measure.name for measure in MEASURES)):
        message = f'"{name}" is the name of a built-in metric or column. Give another, such as "my_{name}".'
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


def _find_real_sample(cases: Cases, function: MetricFunction) -> Sample | None:
    """Return the scored cases of the first rater who gives what a function takes."""
    needs = find_needs(function)
    # Logits are kept only as probabilities, which are no decision values.
    needs_raw_scores = "decision" in get_second_parameter(function)
    for run in (run for rater in cases.raters for run in rater.runs or (rater,)):
        scores = run.probabilities
        if needs == "calls":
            is_usable = run.calls >= 0
        elif scores is None or (needs == "probabilities" if scores.are_scores else needs_raw_scores):
            continue
        else:
            is_usable = run.given & scores.present
        if len(rows := np.flatnonzero(is_usable & (cases.truth >= 0))):
            return Sample(cases, run, rows)
    return None


def _find_positive_class(custom: CustomFunction, sample: Sample) -> int | None:
    """Return the class that the function's `pos_label` names. Raise if it needs one and has none."""
    classes = sample.cases.select_classes(sample.probabilities.outputs)
    parameter = inspect.signature(custom.function).parameters.get("pos_label")
    if parameter and str(parameter.default) in classes:
        return sample.cases.classes.index(str(parameter.default))
    is_sklearns = str(getattr(unwrap_partial(custom.function), "__module__", "")).startswith("sklearn.")
    if len(classes) == 2 and not is_sklearns and not find_numbered_pair(classes):
        first, second = custom.labels[sample.probabilities.outputs].tolist()
        raise InputError(
            f'The function for "{custom.name}" gets one score for each case, and must say whose. Give it a '
            f"parameter such as pos_label={first!r}, or pos_label={second!r}.",
            option="metrics",
        )
    return None


def _make_up_sample(like: Sample, truth: Ints, calls: Ints) -> Sample:
    """Return made-up cases with the classes of a real sample, and probabilities that favour these calls."""
    probabilities = None
    if like.rater.probabilities is not None:
        outputs = like.rater.probabilities.outputs
        values = (1 + 9 * like.n_classes * (calls[:, None] == np.arange(like.n_classes))) * outputs
        probabilities = Probabilities(values / values.sum(axis=1, keepdims=True), outputs)
    rater = Rater("", "model", calls, probabilities)
    rows = np.arange(len(truth))
    return Sample(Cases(like.cases.classes, truth, rows, (rater,), rows), rater, rows)


def _list_confusions(like: Sample) -> tuple[Ints, Ints]:
    """Return a truth and a call for every pair of the classes or, if they are many, for the nearer pairs."""
    scores = like.rater.probabilities
    classes = np.arange(like.n_classes) if scores is None else np.flatnonzero(scores.outputs)
    shifts = range(min(len(classes), max(_MAX_TRIAL_CASES // len(classes), 2)))
    return np.tile(classes, len(shifts)), np.concatenate([np.roll(classes, shift) for shift in shifts])


def _compute(custom: CustomFunction, sample: Sample, weights: Floats | None = None) -> float:
    column = np.ones(len(sample.cases)) if weights is None else weights
    return custom.compute(Tally(sample, column[:, None]), Unseen(sample)).item()


def _check_use_of_weights(custom: CustomFunction, real: Sample, value: float) -> None:
    """Raise unless the function counts a case as often as its weight says. `value` is that of `real`."""
    truth, calls = _list_confusions(real)
    weights = np.random.default_rng(0).integers(1, 4, len(truth)) + 4 * (truth == calls)
    weighted = _compute(custom, _make_up_sample(real, truth, calls), weights.astype(float))
    repeated = custom.call_on_cases(_make_up_sample(real, truth.repeat(weights), calls.repeat(weights)))
    if not np.allclose([weighted, _compute(custom, real)], [repeated, value], _TOLERANCE, equal_nan=True):
        raise InputError(
            f'The function for "{custom.name}" does not use sample_weight as scikit-learn\'s metrics do: a '
            "case of weight 2 must count as two cases. Its interval is made by varying those weights.",
            option="metrics",
        )


def _find_direction(custom: CustomFunction, real: Sample) -> Literal["higher", "lower"] | None:
    """Return which way is better, if errors of several kinds all move the value one way from the perfect."""
    truth, confused = _list_confusions(real)
    perfect = _compute(custom, _make_up_sample(real, truth, truth))
    first, last = truth.min(), truth.max()
    mistaken = [
        confused,
        *(np.where(truth == wrong, call, truth) for wrong, call in ((first, last), (last, first))),
    ]
    gains = np.array([perfect - _compute(custom, _make_up_sample(real, truth, calls)) for calls in mistaken])
    is_higher, is_lower = (gains > _TOLERANCE).any(), (gains < -_TOLERANCE).any()
    if is_higher == is_lower:
        return None
    return "higher" if is_higher else "lower"


def _explain_undefined(custom: CustomFunction, sample: Sample) -> str:
    if custom.lacks_answers(sample):
        return "the function cannot take $a_case with no answer; see the results among the answered"
    return "the function gives no value for these $cases"


def build_custom_measure(name: str, function: MetricFunction, cases: Cases, has_text_labels: bool) -> Measure:
    """Return the measure that a function computes, having tried it on these cases and on made-up ones.

    With `has_text_labels` it gets text, even where that looks like numbers.
    """
    needs: Needs = find_needs(function)
    takes: str = "predicted classes" if needs == "calls" else needs
    real = _find_real_sample(cases, function)
    if real is None:
        if "decision" in get_second_parameter(function):
            takes = 'raw scores, with scale="score"'
        message = f'The function for "{name}" needs a reference standard and {takes}, which this input lacks.'
        raise InputError(message, option="metrics")
    custom = CustomFunction(name, function, needs, decode_classes(cases.classes, has_text_labels))
    if needs != "calls":
        custom = replace(custom, positive=_find_positive_class(custom, real))
    value = custom.call_on_cases(real)
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        _check_use_of_weights(custom, real, value)
        better = _find_direction(custom, real)
    return Measure(
        name,
        name,
        f"the authors' own function of the reference and the {takes}",
        needs=needs,
        bounds=UNBOUNDED,
        better=better,
        is_custom=True,
        compute=custom.compute,
        undefined=lambda sample, row: _explain_undefined(custom, sample),
    )
