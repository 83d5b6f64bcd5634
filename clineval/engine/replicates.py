"""Draw again the bootstrap replicates behind a row of the results, which keep none of them."""

import numpy as np

from clineval.core.cases import Floats
from clineval.core.errors import InputError
from clineval.core.options import Options
from clineval.engine.case_set import Request
from clineval.engine.estimates import fix_arithmetic
from clineval.engine.run import build_context
from clineval.inputs.study import Study
from clineval.intervals.bca import choose_bca_resampler
from clineval.intervals.bootstrap import make_tally_getter, uses_default_method
from clineval.measures.unseen import NEITHER
from clineval.questions import Step, list_analyses
from clineval.results.estimates import Estimate
from clineval.results.metrics import Method

# Exact limits are those which the default bootstrap nears as its replicates grow.
_PERCENTILES = (Method.REPAIRED, Method.PERCENTILE, Method.BAYESIAN, Method.CLOPPER_PEARSON)


def _find_request(study: Study, options: Options, row: Estimate) -> Request | None:
    """Return the request that gave the row, if one did."""
    context = build_context(study, options, lambda step, share: None, judge_winner=False)
    key = row.key._replace(label="", threshold=None)
    for analysis in list_analyses(before=Step.CONCLUDE):
        for output in analysis(context):
            if not (isinstance(output, Request) and output.key == key):
                continue
            has_class = output.labels is None or not row.key.label or row.key.label in output.labels
            if has_class and output.contrast.measure.scope == row.metric.scope:
                return output
    return None


def draw_replicates(study: Study, options: Options, rows: list[Estimate], side: int = NEITHER) -> Floats:
    """Return replicates by rows, for rows that differ only in their class.

    With a `side`, they hold the unseen patients of the default method for that limit.
    """
    first = rows[0]
    with fix_arithmetic():
        request = _find_request(study, options, first)
        if request is None or request.contrast.measure.compute is None:
            raise InputError(
                f'This result for "{first.key.metric}" is not computed from bootstrap replicates.'
            )
        contrast, resampler = request.contrast, request.case_set.resampler
        if side != NEITHER and any(row.methods[:1] and row.methods[0] not in _PERCENTILES for row in rows):
            raise InputError("These limits are no percentiles of any replicates. Leave out limit.")
        if not uses_default_method(contrast, resampler.scheme):
            side = NEITHER
        if resampler.scheme.bca:
            resampler = choose_bca_resampler(contrast, resampler)
        chunks = []
        for weights, gamma in resampler.draw_bootstrap():
            arguments = () if side == NEITHER else (side, gamma)
            chunks.append(contrast.compute_replicates(make_tally_getter(weights), *arguments))

    sample = contrast.first_sample
    labels = sample.cases.classes if first.metric.per_class else ("",)
    step = 0 if first.key.threshold is None else sample.thresholds.index(first.key.threshold)
    indices = [step * len(labels) + labels.index(row.key.label) for row in rows]
    return np.hstack([chunk[indices] for chunk in chunks]).T.astype(float)
