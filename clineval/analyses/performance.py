"""How well does each rater do?"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from clineval.analyses.case_set import CaseSet, Request
from clineval.analyses.context import Context, Output
from clineval.analyses.counts import matrix_of
from clineval.analyses.raters import abstains, only_on
from clineval.inputs.cases import Rater
from clineval.intervals.exact import p_above_rate
from clineval.measures.catalogue import against_truth, catalogue, find
from clineval.measures.runs import distinct_runs
from clineval.measures.sample import Sample, gives_probabilities
from clineval.results.caveats import CaveatKind, caveat
from clineval.results.estimates import Estimate
from clineval.results.keys import Place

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
    weights = [np.bincount(run.truth, run.case_weights) for run in distinct_runs(sample)]
    rate = float(np.mean([each.max() / each.sum() for each in weights]))
    p_value = p_above_rate(sample, accuracy.estimate, rate)
    return accuracy._replace(p_value=p_value, p_unadjusted=p_value).with_caveat(
        caveat(CaveatKind.P_AGAINST_GUESSING)
    )


def _as_no_result(row: Estimate) -> Estimate:
    return Estimate(row.key, row.metric, cases=row.cases, caveats=(caveat(CaveatKind.FITTED),))


def every_measure(case_set: CaseSet, rater: Rater, whole_decision_curve: bool) -> Iterator[Request]:
    for measure, sample in case_set.samples_for(against_truth(), rater):
        if measure.name == "accuracy":
            yield case_set.request_one(measure, sample, amend=partial(_tested_against_guessing, sample))
        elif measure.name in case_set.fitted:
            yield case_set.request_one(measure, sample, amend=_as_no_result)
        elif measure.name == "net_benefit" and whole_decision_curve and gives_probabilities(rater):
            finer = case_set.sample(rater, "decisions", thresholds=_decision_grid(case_set))
            yield case_set.request_one(measure, finer or sample)
        # A call has the same workload at every threshold, so there only its net benefit is tabulated.
        elif measure.needs != "decisions" or gives_probabilities(rater) or measure.name == "net_benefit":
            yield case_set.request_one(measure, sample)


def _prevalence_without_calls(case_set: CaseSet, rater: Rater) -> Iterator[Request]:
    """It is counted with the calls, but an average precision cannot be read without it."""
    if not rater.makes_calls and (sample := case_set.sample(rater, "scores")):
        yield case_set.request_one(find("prevalence"), sample)


def each_rater(context: Context) -> Iterator[Request]:
    """Every measure of each rater, in every view and subgroup."""
    for cohort in context.scored:
        for case_set in cohort.case_sets:
            for rater in case_set.cases.raters:
                is_drawn = rater.name in cohort.featured and case_set.group == cohort.group
                yield from every_measure(case_set, rater, is_drawn and case_set.view != "ensemble")
                yield from _prevalence_without_calls(case_set, rater)


def at_each_cut_off(case_set: CaseSet, rater: Rater) -> Iterator[Request]:
    if graded := case_set.sample(rater, "confidence", thresholds=CONFIDENCE_STEPS):
        yield from (case_set.request_one(measure, graded) for measure in catalogue("confidence"))


def _answered(case_set: CaseSet, rater: Rater) -> Iterator[Output]:
    answers, of_calls = only_on(rater, lambda run: run.calls >= 0), catalogue("calls")
    for measure, sample in case_set.samples_for(of_calls, answers):
        if measure.name != "answer_rate":
            yield case_set.request_one(measure, sample, view="answered")
    if any(case_set.wants(measure.name) for measure in of_calls):
        for measure, sample in case_set.samples_for([find("answer_rate", "overall")], rater):
            yield case_set.request_one(measure, sample, view="answered", always=True)
    yield from at_each_cut_off(case_set, rater)
    if not case_set.group.subgroup and (calls := case_set.sample(answers)):
        yield matrix_of(calls, Place(rater.name, case_set.group, "answered"))


def among_the_answered(context: Context) -> Iterator[Output]:
    """What each cut-off of confidence would give and, for those who abstain, the results of their answers."""
    for cohort in context.scored:
        mains = (each for each in cohort.case_sets if not each.view)
        for case_set, rater in ((each, rater) for each in mains for rater in each.cases.raters):
            if abstains(rater):
                yield from _answered(case_set, rater)
            elif rater.confidence is not None or (rater.name in cohort.featured and case_set is cohort.main):
                yield from at_each_cut_off(case_set, rater)
