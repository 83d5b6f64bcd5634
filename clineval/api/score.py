"""`score` and `compare`: one number with its interval. Their docstrings are part of the manual."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import isnan, nan
from typing import Any, Literal, SupportsFloat

from clineval.api.metric_choice import (
    MetricChoice,
    check_comparable,
    choose_class,
    choose_measure,
    explain_missing_measure,
)
from clineval.api.score_doubts import check_precision_is_defined, list_doubts
from clineval.core.errors import InputError, InputWarning
from clineval.core.labels import format_count
from clineval.core.options import Options
from clineval.core.validation import validate_options
from clineval.engine.single import estimate_row
from clineval.inputs.log import Log
from clineval.inputs.plain_arrays import ArrayCases, read_arrays
from clineval.inputs.tables.predictions import convert_classes
from clineval.measures.custom_function import MetricFunction
from clineval.results.estimates import CaveatKind, Estimate
from clineval.results.keys import LONE_MODEL
from clineval.results.metrics import Method
from clineval.results.wording import DEFAULT_NOUNS

Scale = Literal["probability", "percent", "logit", "score"]
Design = Literal["consecutive", "fixed"]

_PLAIN_TYPES = (type(None), bool, int, float, str)


@dataclass(frozen=True, repr=False)
class Score:
    """One estimate with its confidence interval. It prints as one line.

    `float()`, `round()`, formats and comparisons such as `>` take the estimate.

    Attributes:
        metric: Our name for the metric.
        label: Its class, or "" for a metric of all classes.
        threshold: Its threshold, if it has one.
        estimate: The value. NaN if it is undefined, and `note` then says why.
        conf_low: The lower limit. NaN without an interval.
        conf_high: The upper limit.
        p_value: Of a difference, the two-sided p value. Otherwise NaN.
        level: The confidence level.
        method: How the interval and the p value were made.
        numerator: The count above the line, if the value is a ratio of counts. Otherwise NaN.
        denominator: The count below it, or else the number of cases.
        n_cases: The cases on which it was computed.
        n_patients: Their patients.
        note: What should be known beside the value.
    """

    metric: str
    label: str
    threshold: float | None
    estimate: float
    conf_low: float
    conf_high: float
    p_value: float
    level: float
    method: str
    numerator: float
    denominator: float
    n_cases: int
    n_patients: int
    note: str
    _title: str
    _is_difference: bool

    def __float__(self) -> float:
        return self.estimate

    def __round__(self, digits: int | None = None) -> float:
        return round(self.estimate, digits)

    def __lt__(self, other: SupportsFloat) -> bool:
        return self.estimate < float(other)

    def __le__(self, other: SupportsFloat) -> bool:
        return self.estimate <= float(other)

    def __gt__(self, other: SupportsFloat) -> bool:
        return self.estimate > float(other)

    def __ge__(self, other: SupportsFloat) -> bool:
        return self.estimate >= float(other)

    def __format__(self, spec: str) -> str:
        return format(self.estimate, spec) if spec else str(self)

    def __str__(self) -> str:
        sign = "+" if self._is_difference else ""
        value = "undefined" if isnan(self.estimate) else f"{self.estimate:{sign}.3f}"
        if not isnan(self.conf_low):
            value += f" ({100 * self.level:g}% CI {self.conf_low:.3f} to {self.conf_high:.3f})"
        if not isnan(self.p_value):
            value += ", p < 0.001" if self.p_value < 0.001 else f", p = {self.p_value:.3f}"
        counts = format_count(self.n_cases, "case")
        if self.n_patients < self.n_cases:
            counts += f" from {format_count(self.n_patients, 'patient')}"
        if self.numerator.is_integer() and self.denominator.is_integer():
            counts = f"{self.numerator:.0f}/{self.denominator:.0f} in {counts}"
        return "; ".join(filter(None, [f"{self._title}: {value}", counts, self.note]))

    __repr__ = __str__


def score(
    truth: Any,
    predictions: Any,
    metric: str | MetricFunction,
    *,
    classes: Any = None,
    label: Any = None,
    patient: Any = None,
    threshold: float | None = None,
    scale: Scale | None = None,
    interval: str | Sequence[str] | None = None,
    level: float = 0.95,
    replicates: int = 2000,
    seed: int = 1,
    design: Design = "consecutive",
) -> Score:
    """Return one metric with its confidence interval. It equals the same row of `evaluate`.

    >>> score(list("aabbb"), list("aabba"), "accuracy")
    Accuracy: 0.800 (95% CI 0.284 to 0.995); 4/5 in 5 cases
    >>> score([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], "roc_auc", replicates=0).estimate
    0.75

    Arrays may be lists, NumPy arrays, pandas or polars objects, or tensors on the CPU.

    Args:
        truth: The true class of each case.
        predictions: A predicted label for each case; a matrix of probabilities with a column for each class;
            or, with two classes, the probability of the positive one.
        metric: A name, ours or scikit-learn's, caret's or yardstick's, such as "macro_f1" or "recall". Or a
            function with scikit-learn's signature, which takes `sample_weight`.
        classes: The class of each column of the matrix, such as `model.classes_`. It is not needed if the
            columns have names, or the labels number them. For weighted kappa, the grades in order.
        label: The class, for a metric of one class. Of two classes, by default the positive one.
        patient: The patient of each case, if some have several. Patients are then what is resampled.
        threshold: The threshold of a metric that has one, such as "net_benefit".
        scale: "logit" for a network's raw outputs, "score" for any that only rank the cases, or "percent".
        interval: A published method in place of the default, or a list of them: "wilson", "delong", "bca",
            "percentile", or "standard" for the usual one.
        level: The confidence level.
        replicates: The number of bootstrap replicates. 0 skips the interval.
        seed: The seed of the resampling.
        design: "fixed" if the study chose how many cases each class has.
    """
    settings = {"classes": classes, "scale": scale, "interval": interval, "level": level, "design": design}
    settings |= {"replicates": replicates, "seed": seed}
    choice = MetricChoice.from_metric(metric, label, threshold)
    return _make_score(truth, {LONE_MODEL: predictions}, choice, patient, settings)


def compare(
    truth: Any,
    first: Any,
    second: Any,
    metric: str | MetricFunction,
    *,
    classes: Any = None,
    label: Any = None,
    patient: Any = None,
    threshold: float | None = None,
    scale: Scale | None = None,
    interval: str | Sequence[str] | None = None,
    level: float = 0.95,
    replicates: int = 2000,
    seed: int = 1,
    design: Design = "consecutive",
) -> Score:
    """Return a metric of `first` minus that of `second`, paired by case, with its interval and p value.

    >>> truth = list("aaaaabbbbb")
    >>> compare(truth, truth, list("bbbaaaaabb"), "accuracy").p_value
    0.03125

    `first` and `second` are two models' predictions for the same cases. They, and all other arguments, are as
    in `score`. The p value of one class is not adjusted for the other classes.
    """
    settings = {"classes": classes, "scale": scale, "interval": interval, "level": level, "design": design}
    settings |= {"replicates": replicates, "seed": seed}
    choice = MetricChoice.from_metric(metric, label, threshold)
    return _make_score(truth, {"first": first, "second": second}, choice, patient, settings)


def _make_score(
    truth: Any,
    predictions: Mapping[str, Any],
    choice: MetricChoice,
    patient: Any,
    settings: Mapping[str, Any],
) -> Score:
    """Return the score, and warn of each doubt at the user's line."""
    row, read, log = compute_row(truth, predictions, choice, patient, settings)
    check_precision_is_defined(read.cases, choice)
    for doubt in list_doubts(read, choice, log):
        warnings.warn(doubt, InputWarning, stacklevel=3)
    return _build_score(row, log.given, n_left_out=len(read.cases) - row.cases)


def compute_row(
    truth: Any,
    predictions: Mapping[str, Any],
    choice: MetricChoice,
    patient: Any,
    settings: Mapping[str, Any],
) -> tuple[Estimate, ArrayCases, Log]:
    """Return one model's result, or the difference of two, with how it was read. `settings` are options."""
    given = {**settings, "thresholds": choice.threshold, "ordered": choice.is_graded}
    given["classes"] = convert_classes(given["classes"])
    is_plain = all(type(value) in _PLAIN_TYPES for value in given.values())
    options = _validate_plain_settings(**given) if is_plain else _validate_settings(**given)
    log = Log(given=options)
    cases, positive = read = read_arrays(truth, predictions, patient, choice.needs, choice.label, log)
    measure = choose_measure(choice, cases, truth)
    if len(predictions) > 1:
        check_comparable(measure)
    label = choose_class(measure, choice.label, cases, positive)
    threshold = None if choice.threshold is None else options.thresholds[0]
    row = estimate_row(cases, options, measure, label, threshold)
    if row is None:
        raise InputError(explain_missing_measure(measure, cases), option="metric")
    return row, read, log


def _validate_settings(**given: Any) -> Options:
    if given["replicates"] != 0:
        return validate_options(given)
    # The option does not allow 0, since a report must have intervals.
    return validate_options(given | {"replicates": None}).model_copy(update={"replicates": 0})


# A loop gives the same settings again and again, and checking them takes a tenth of a small call.
_validate_plain_settings = lru_cache(maxsize=64, typed=True)(_validate_settings)


def _build_score(row: Estimate, options: Options, n_left_out: int) -> Score:
    key, has_interval = row.key, options.replicates > 0
    title = DEFAULT_NOUNS.fill(row.metric.title)
    if key.label:
        title += f" of {'class ' if key.label.isdecimal() else ''}{key.label}"
    if key.threshold is not None:
        title += f" at {key.threshold:g}"
    if row.is_difference:
        title += ", first minus second"
    left_out = [CaveatKind.UNADJUSTED_P] if has_interval else [CaveatKind.UNADJUSTED_P, CaveatKind.NO_SPREAD]
    notes = [str(caveat) for caveat in row.caveats if caveat.kind not in left_out]
    if key.metric == "brier" and not key.label:
        notes.insert(0, "summed over the classes")  # with two, that is twice what many tools print
    if not has_interval:
        row = row._replace(conf_low=nan, conf_high=nan, p_unadjusted=nan, methods=(Method.NOT_ASKED,))
    if n_left_out:
        notes.append(f"{n_left_out:,} left out for a missing value")
    method = "".join(part.value for part in row.methods if part is not Method.HOLM)
    if options.interval and has_interval:  # the name that was asked for may not suit this metric
        notes.append(method)
    return Score(
        key.metric,
        key.label,
        key.threshold,
        row.estimate,
        row.conf_low,
        row.conf_high,
        row.p_unadjusted,
        options.level,
        method,
        row.numerator,
        row.denominator,
        row.cases,
        row.n_patients,
        "; ".join(filter(None, notes)),
        title,
        row.is_difference,
    )
