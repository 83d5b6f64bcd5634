"""Requests that several questions make: every measure of one rater, and the differences between two."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from clineval.core.cases import Cases, Flags, Rater
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.cohorts import count_cases
from clineval.engine.raters import build_pair_sample, flag_usable
from clineval.intervals.analytic import no_information_p_value
from clineval.intervals.contrast import Contrast, Term
from clineval.measures.catalogue import find_measure, list_measures
from clineval.measures.counts import mean_confusion_counts
from clineval.measures.measure import Measure
from clineval.measures.runs import get_distinct_runs
from clineval.measures.sample import Sample, has_probabilities
from clineval.results.estimates import Caveat, CaveatKind, Estimate, make_caveat
from clineval.results.keys import RaterKey
from clineval.results.summaries import Matrix

_HUNDREDTHS = tuple(step / 100 for step in range(1, 100))
_LOW_THRESHOLDS = (0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005)
CONFIDENCE_CUT_OFFS = (*(step / 50 for step in range(50)), 0.99, 0.995, 0.999, 0.9999)


def build_confusion_matrix(sample: Sample, place: RaterKey) -> Matrix:
    """Return a sample's confusion matrix. With several runs, it has the mean counts of a run."""
    cases, runs = sample.cases, sample.runs_or_self
    not_given = len(cases) - sum(map(len, runs)) / len(runs)
    return Matrix(
        place, count_cases(cases, sample.rows), cases.classes, mean_confusion_counts(sample), not_given
    )


def request_every_measure(case_set: CaseSet, rater: Rater, whole_decision_curve: bool) -> Iterator[Request]:
    """Yield a request for each measure of performance that applies to the rater.

    With `whole_decision_curve`, net benefit is estimated on a fine grid as well as the user's thresholds.
    """
    for measure, sample in case_set.pair_with_samples(case_set.list_measures(), rater):
        if measure.name == "accuracy":
            yield case_set.request_one(measure, sample, amend=partial(_add_no_information_test, sample))
        elif measure.name in case_set.fitted_metrics:
            yield case_set.request_one(measure, sample, amend=_blank_fitted_row)
        elif measure.name == "net_benefit" and whole_decision_curve and has_probabilities(rater):
            on_grid = case_set.get_sample(rater, "decisions", thresholds=build_decision_grid(case_set))
            yield case_set.request_one(measure, on_grid or sample)
        # A call has the same workload at every threshold, so there only its net benefit is tabulated.
        elif measure.needs != "decisions" or has_probabilities(rater) or measure.name == "net_benefit":
            yield case_set.request_one(measure, sample)


def build_decision_grid(case_set: CaseSet) -> tuple[float, ...]:
    """Return every hundredth, the user's thresholds, and lower ones to a tenth of the rarest prevalence."""
    rarest = case_set.mix[case_set.mix > 0].min()
    low = [threshold for threshold in _LOW_THRESHOLDS if threshold >= rarest / 10]
    return tuple(sorted({*_HUNDREDTHS, *case_set.thresholds, *low}))


def _add_no_information_test(sample: Sample, accuracy: Estimate) -> Estimate:
    """Return the row with the one-sided p against the no-information rate, as caret prints it."""
    class_weights = [np.bincount(run.truth, run.case_weights) for run in get_distinct_runs(sample)]
    rate = float(np.mean([weights.max() / weights.sum() for weights in class_weights]))
    p_value = no_information_p_value(sample, accuracy.estimate, rate)
    tested = accuracy._replace(p_value=p_value, p_unadjusted=p_value)
    return tested.with_caveat(make_caveat(CaveatKind.P_AGAINST_GUESSING))


def _blank_fitted_row(row: Estimate) -> Estimate:
    return Estimate(row.key, row.metric, cases=row.cases, caveats=(make_caveat(CaveatKind.FITTED),))


def request_confidence_curve(case_set: CaseSet, rater: Rater) -> Iterator[Request]:
    """Yield requests for the rater's results at each cut-off of confidence, if it has a confidence."""
    if sample := case_set.get_sample(rater, "confidence", thresholds=CONFIDENCE_CUT_OFFS):
        overall = (measure for measure in list_measures("confidence") if measure.scope == "threshold")
        yield from (case_set.request_one(measure, sample) for measure in overall)


def list_comparable_measures(case_set: CaseSet) -> list[Measure]:
    """Return the measures of which a difference means something."""
    return [
        measure
        for measure in case_set.list_measures()
        if measure.is_comparable
        # A model ranks every family, but a reader's few classes may all fall into one.
        and not (case_set.is_of_families and measure.needs == "ranking")
    ]


def build_paired_term(
    case_set: CaseSet, measure: Measure, first: Rater, second: Rater, among: Flags | bool = True
) -> Term | None:
    """Return two raters' samples on the cases that both had, or None unless the measure applies to both."""
    shared = flag_usable(first, measure.needs) & flag_usable(second, measure.needs) & among
    left, right = (case_set.get_sample(rater, measure.needs, shared) for rater in (first, second))
    return (
        (left, right) if left and right and measure.applies_to(left) and measure.applies_to(right) else None
    )


def request_differences(case_set: CaseSet, pairs: Sequence[tuple[Rater, Rater]]) -> Iterator[Request]:
    """Yield requests for first minus second in each comparable measure, on the cases that both had."""
    for (first, second), measure in product(pairs, list_comparable_measures(case_set)):
        if request := request_difference(case_set, measure, first, second):
            yield request


def request_difference(case_set: CaseSet, measure: Measure, first: Rater, second: Rater) -> Request | None:
    """Return a request for first minus second in one measure, or None unless it applies to both."""
    among, narrowing = _flag_shared_outputs(case_set.cases, measure, first, second)
    term = build_paired_term(case_set, measure, first, second, among)
    if term is None:
        return None
    contrast = Contrast(measure, (term,), paired=True)
    return case_set.request(contrast, first.name, versus=second.name, caveat=narrowing)


def _flag_shared_outputs(
    cases: Cases, measure: Measure, first: Rater, second: Rater
) -> tuple[Flags | bool, Caveat | None]:
    """Return a mask of the cases whose class both models score, and a caveat if that leaves any out.

    A model that gives no score for a hard class must not gain by it in an average over classes.
    """
    if measure.needs != "scores" or measure.per_class or not (first.probabilities and second.probabilities):
        return True, None
    is_present = cases.class_sizes > 0
    both = first.probabilities.outputs & second.probabilities.outputs & is_present
    either = (first.probabilities.outputs | second.probabilities.outputs) & is_present
    if (both == either).all():
        return True, None
    return both[cases.truth], make_caveat(CaveatKind.SHARED_OUTPUTS, int(both.sum()), int(either.sum()))


def request_discordance(
    case_set: CaseSet, pairs: Sequence[tuple[Rater, Rater]], metrics: Sequence[str]
) -> Iterator[Request]:
    """Yield requests for these metrics of each pair, such as the shared cases that only one got right."""

    def sample_shared_cases(first: Rater, second: Rater) -> Sample | None:
        shared = case_set.get_sample(first, among=flag_usable(second, "calls"))
        return replace(shared, others=(second,)) if shared else None

    for first, second in pairs:
        if sample := build_pair_sample(first, second, sample_shared_cases):
            for name in metrics:
                yield case_set.request_one(find_measure(name), sample, versus=second.name)
