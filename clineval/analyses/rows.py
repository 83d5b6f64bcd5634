"""An interval becomes rows of the results table, with their counts and notes."""

from dataclasses import dataclass
from itertools import product
from math import isnan, nan
from typing import Any

import numpy as np

from clineval.analyses.estimates import Estimate
from clineval.inputs.cases import Floats
from clineval.intervals.contrast import Contrast, Interval
from clineval.intervals.exact import holm
from clineval.measures.measure import Measure
from clineval.measures.sample import FEW_CASES, Sample, Tally, observed

HOLM = "; Holm-adjusted across classes"


@dataclass(frozen=True)
class Request:
    contrast: Contrast
    rater: str
    versus: str = ""
    metric: str = ""  # where the row is not named after its measure
    group: str = ""  # where it is not the setting's
    view: str = ""
    note: str = ""
    always: bool = False  # whatever `metrics` says

    @property
    def name(self) -> str:
        return self.metric or self.contrast.measure.name


def alone(measure: Measure, sample: Sample, **names: Any) -> Request:
    return Request(Contrast(measure, ((sample, None),)), names.pop("rater", sample.rater.name), **names)


def _counts(contrast: Contrast, n_rows: int) -> tuple[Floats, Floats]:
    """The counts behind a ratio; otherwise only the number of cases on which the row rests."""
    measure, lone, first = contrast.measure, contrast.lone_sample, contrast.terms[0][0]
    if measure.counts is not None and lone is not None and lone.target is None:
        numerators, denominators = np.broadcast_arrays(*measure.counts(observed(lone)))
        return numerators[:, 0], denominators[:, 0]
    trials = np.full(n_rows, float(len(contrast.rows)))
    if measure.counts is not None and measure.binomial and lone is not None:
        trials = np.broadcast_to(measure.counts(Tally(lone, np.ones((len(lone.cases), 1))))[1][:, 0], n_rows)
    elif measure.outcomes is not None and measure.scope == "class":
        trials = (measure.outcomes(Sample(first.cases, first.rater, contrast.rows)) >= 0).sum(
            axis=0, dtype=float
        )
    return np.full(n_rows, nan), trials


def _why_undefined(contrast: Contrast, index: int) -> str:
    reason = contrast.measure.undefined
    if isinstance(reason, str):
        return reason
    samples = [each for each in contrast.terms[0] if each]
    return next(filter(None, (reason(sample, index) for sample in samples)), "undefined")


def _remarks(contrast: Contrast, n_classes: int) -> list[str]:
    measure = contrast.measure
    if contrast.panel:
        unlike = len({first.present.tobytes() for first, _ in contrast.terms}) > 1
        is_macro = measure.scope == "overall" and measure.rests_on_class
        return ["each over the classes that the reader had" * (is_macro and unlike)] * n_classes
    if measure.remark is not None:
        return [" against ".join(dict.fromkeys(measure.remark(each) for each in contrast.terms[0] if each))]
    if measure.scope == "class" and measure.rests_on_class:
        sizes = np.min([each.class_sizes for each in contrast.terms[0] if each], axis=0)
        return [
            f"only {size} {'case' if size == 1 else 'cases'}" * bool(0 < size < FEW_CASES) for size in sizes
        ]
    return [""] * n_classes


def rows_of(request: Request, interval: Interval, group: str, view: str) -> list[Estimate]:
    contrast, sample = request.contrast, request.contrast.terms[0][0]
    by_class = "class" in contrast.measure.scope
    labels = sample.cases.classes if by_class else ("",)
    thresholds = sample.thresholds if "threshold" in contrast.measure.scope else (nan,)
    n_rows = len(interval.estimate)
    raw_p = np.where(np.isnan(interval.estimate), nan, nan if interval.p_value is None else interval.p_value)
    adjusted = by_class and interval.p_value is not None
    p_values = holm(raw_p.reshape(-1, len(labels))).ravel() if adjusted else raw_p
    numbers = np.column_stack(
        [interval.estimate, interval.low, interval.high, p_values, *_counts(contrast, n_rows)]
    ).tolist()
    remarks, notes = _remarks(contrast, len(labels)), interval.notes or [""] * n_rows
    keys = (request.group or group, request.view or view, request.rater, request.versus, request.name)

    rows = []
    for (index, label), (step, threshold) in product(enumerate(labels), enumerate(thresholds)):
        at = step * len(labels) + index
        value, low, high, p_value, numerator, denominator = numbers[at]
        if isnan(value):
            method, said = "", [notes[at] if contrast.measure.fit else _why_undefined(contrast, index)]
        else:
            method, said = interval.method[at], [notes[at], remarks[index], request.note]
            if low == high:
                said.append("every resample was alike, so this interval understates the uncertainty")
            if adjusted:
                method += HOLM
                said.append(f"unadjusted p = {raw_p[at]:.3g}")
        note = "; ".join(filter(None, said))
        rows.append(
            Estimate(*keys, label, threshold, value, low, high, p_value, method, numerator, denominator, note)
        )
    return rows
