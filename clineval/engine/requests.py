"""Is one rater better than another, on the cases that both had?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from clineval.core.cases import Flags, Rater
from clineval.engine.case_set import CaseSet, Request, beside
from clineval.engine.cohorts import size_of
from clineval.engine.raters import usable
from clineval.intervals.analytic import no_information_p_value
from clineval.intervals.contrast import Contrast, Term
from clineval.measures.catalogue import find_measure, list_measures, list_performance_measures
from clineval.measures.counts import mean_confusion_counts
from clineval.measures.measure import Measure
from clineval.measures.runs import get_distinct_runs
from clineval.measures.sample import Sample, has_probabilities
from clineval.results.caveats import Caveat, CaveatKind, caveat
from clineval.results.counts import Matrix
from clineval.results.estimates import Estimate
from clineval.results.keys import Place


def comparable(case_set: CaseSet) -> list[Measure]:
    """The measures of which a difference means something."""
    return [
        measure
        for measure in list_performance_measures()
        if measure.better
        # Macro PPV covers the classes that a rater happens to call, so two values are not of the same thing.
        and measure.name != "macro_ppv"
        # A model ranks every family, but a reader's few classes may all fall into one.
        and not (case_set.is_of_families and measure.needs == "ranking")
    ]


def on_shared_cases(
    case_set: CaseSet, measure: Measure, first: Rater, second: Rater, among: Flags | bool = True
) -> Term | None:
    shared = usable(first, measure.needs) & usable(second, measure.needs) & among
    one, other = (case_set.sample(rater, measure.needs, shared) for rater in (first, second))
    return (one, other) if one and other and measure.applies_to(one) and measure.applies_to(other) else None


def _scored_by_both(
    case_set: CaseSet, measure: Measure, *raters: Rater
) -> tuple[Flags | bool, Caveat | None]:
    """A model that gives no score for a hard class must not gain by it in an average over classes."""
    outputs = [
        each.probabilities.outputs & (case_set.cases.class_sizes > 0) for each in raters if each.probabilities
    ]
    if measure.needs != "scores" or measure.per_class or len(outputs) < 2 or (outputs[0] == outputs[1]).all():
        return True, None
    both, either = np.logical_and(*outputs), np.logical_or(*outputs)
    return both[case_set.cases.truth], caveat(CaveatKind.SHARED_OUTPUTS, int(both.sum()), int(either.sum()))


def differences(case_set: CaseSet, pairs: Sequence[tuple[Rater, Rater]]) -> Iterator[Request]:
    for (first, second), measure in product(pairs, comparable(case_set)):
        among, note = _scored_by_both(case_set, measure, first, second)
        if term := on_shared_cases(case_set, measure, first, second, among):
            contrast = Contrast(measure, (term,), paired=True)
            yield case_set.request(contrast, first.name, versus=second.name, caveat=note)


def who_was_right(
    case_set: CaseSet, pairs: Sequence[tuple[Rater, Rater]], metrics: Sequence[str]
) -> Iterator[Request]:
    """The shared cases that only one of a pair got right."""

    def on_shared(first: Rater, second: Rater) -> Sample | None:
        shared = case_set.sample(first, among=usable(second, "calls"))
        return shared and replace(shared, others=(second,))

    for first, second in pairs:
        if both := beside(first, second, on_shared):
            yield from (
                case_set.request_one(find_measure(name), both, versus=second.name) for name in metrics
            )


def matrix_of(sample: Sample, place: Place) -> Matrix:
    cases = sample.cases
    size, runs = size_of(cases, sample.rows), sample.runs_or_self
    not_given = len(cases) - sum(map(len, runs)) / len(runs)
    return Matrix(place, size, cases.classes, mean_confusion_counts(sample), not_given)


HUNDREDTHS = tuple(step / 100 for step in range(1, 100))

LOW_THRESHOLDS = (0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005)

CONFIDENCE_STEPS = (*(step / 50 for step in range(50)), 0.99, 0.995, 0.999, 0.9999)


def _decision_grid(case_set: CaseSet) -> tuple[float, ...]:
    """Every hundredth, the user's own thresholds, and lower ones down to a tenth of the rarest prevalence."""
    rarest = case_set.mix[case_set.mix > 0].min()
    return tuple(
        sorted({*HUNDREDTHS, *case_set.thresholds, *(low for low in LOW_THRESHOLDS if low >= rarest / 10)})
    )


def _tested_against_guessing(sample: Sample, accuracy: Estimate) -> Estimate:
    """The one-sided p against the no-information rate, as caret prints it."""
    weights = [np.bincount(run.truth, run.case_weights) for run in get_distinct_runs(sample)]
    rate = float(np.mean([each.max() / each.sum() for each in weights]))
    p_value = no_information_p_value(sample, accuracy.estimate, rate)
    return accuracy._replace(p_value=p_value, p_unadjusted=p_value).with_caveat(
        caveat(CaveatKind.P_AGAINST_GUESSING)
    )


def _as_no_result(row: Estimate) -> Estimate:
    return Estimate(row.key, row.metric, cases=row.cases, caveats=(caveat(CaveatKind.FITTED),))


def every_measure(case_set: CaseSet, rater: Rater, whole_decision_curve: bool) -> Iterator[Request]:
    for measure, sample in case_set.samples_for(list_performance_measures(), rater):
        if measure.name == "accuracy":
            yield case_set.request_one(measure, sample, amend=partial(_tested_against_guessing, sample))
        elif measure.name in case_set.fitted:
            yield case_set.request_one(measure, sample, amend=_as_no_result)
        elif measure.name == "net_benefit" and whole_decision_curve and has_probabilities(rater):
            finer = case_set.sample(rater, "decisions", thresholds=_decision_grid(case_set))
            yield case_set.request_one(measure, finer or sample)
        # A call has the same workload at every threshold, so there only its net benefit is tabulated.
        elif measure.needs != "decisions" or has_probabilities(rater) or measure.name == "net_benefit":
            yield case_set.request_one(measure, sample)


def at_each_cut_off(case_set: CaseSet, rater: Rater) -> Iterator[Request]:
    if graded := case_set.sample(rater, "confidence", thresholds=CONFIDENCE_STEPS):
        yield from (case_set.request_one(measure, graded) for measure in list_measures("confidence"))
