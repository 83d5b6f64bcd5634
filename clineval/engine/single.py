"""Estimate one row of the results without running the questions, for `score` and `compare`.

It makes the request that a whole run would make, on the same cases, and so gets the same resamples.
"""

from dataclasses import replace

import numpy as np

from clineval.core.cases import Cases
from clineval.core.options import Options
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.cohorts import drop_unscored
from clineval.engine.estimates import answer_requests, fix_arithmetic
from clineval.engine.requests import CONFIDENCE_CUT_OFFS, build_decision_grid, request_difference
from clineval.intervals.resampler import Scheme
from clineval.measures.measure import Measure
from clineval.measures.sample import Sample
from clineval.results.estimates import Estimate
from clineval.results.metrics import Method

_DEFAULT_THRESHOLDS = Options.model_fields["thresholds"].default


def estimate_row(
    cases: Cases, options: Options, measure: Measure, label: str = "", threshold: float | None = None
) -> Estimate | None:
    """Return the measure of the one rater, or the first minus the second. None if it does not apply."""
    # A whole run sums along all its thresholds, and another order would change the last digits of a limit.
    usual = CONFIDENCE_CUT_OFFS if measure.needs == "confidence" else _DEFAULT_THRESHOLDS
    thresholds = () if threshold is None else tuple(sorted({*usual, threshold}))
    case_set = drop_unscored(CaseSet(cases, Scheme.from_options(options), thresholds))
    with fix_arithmetic():
        request = _build_request(case_set, measure)
        if request is None:
            return None
        if label:
            request = _narrow_to_class(request, label)
        if not options.replicates:
            request = replace(request, contrast=replace(request.contrast, why_no_limits=Method.NOT_ASKED))
        rows = answer_requests([request], progress=lambda share: None)
    return next(row for row in rows if row.key.threshold == threshold)


def _build_request(case_set: CaseSet, measure: Measure) -> Request | None:
    first, *others = case_set.cases.raters
    if others:
        return request_difference(case_set, measure, first, others[0])
    if measure.name == "net_benefit" and case_set.scheme.replicates:
        case_set = replace(case_set, thresholds=build_decision_grid(case_set))
    return next((case_set.request_one(*pair) for pair in case_set.pair_with_samples([measure], first)), None)


def _narrow_to_class(request: Request, label: str) -> Request:
    """Return the request for one class's row, without ranking or calibrating the other classes."""
    contrast = request.contrast
    first, second = contrast.terms[0]

    def keep_one_output(sample: Sample) -> Sample:
        return sample.with_outputs(sample.probabilities.outputs & (np.array(sample.cases.classes) == label))

    if contrast.measure.needs in ("scores", "probabilities"):
        contrast = replace(
            contrast, terms=((keep_one_output(first), keep_one_output(second) if second else None),)
        )
    return replace(request, contrast=contrast, labels=[label])
