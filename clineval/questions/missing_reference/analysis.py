"""Compare the cases that have no reference diagnosis with the rest, and bound the accuracy over both."""

from collections.abc import Iterator
from dataclasses import replace

from clineval.core.cases import Rater
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.cohorts import UNSCORED_CODES, unfix_class_mix
from clineval.engine.context import Context, Output
from clineval.intervals.contrast import Contrast
from clineval.measures.catalogue import find_measure, list_measures
from clineval.measures.cohorts import best_case_accuracy
from clineval.measures.measure import make_proportion_traits
from clineval.questions.missing_reference.results import ReferenceFinding
from clineval.results.doubts import Finding


def assess_unscored_cases(context: Context) -> Iterator[Output]:
    """Yield each model's requests about the unscored cases, and a finding that counts them in each cohort."""
    for cohort in context.scored_cohorts:
        is_unscored = cohort.entered.truth < 0
        if not is_unscored.any():
            continue
        # Some of these cases have no true class, so the resampling cannot be stratified by it.
        entered = replace(unfix_class_mix(cohort.main), cases=cohort.entered, by_class=False)
        lead = cohort.summary.lead
        mask = is_unscored
        for model in cohort.get_models(entered):
            if (is_unscored & model.given).any():
                yield from _compare_with_scored_cases(entered, model)
                yield from _request_accuracy_bounds(entered, model)
                if model.name == lead:  # count among the leading model's cases, as its bounds do
                    mask = is_unscored[model.given]
        numbers = {"count": int(mask.sum()), "total": len(mask)}
        yield Finding(ReferenceFinding.NO_REFERENCE, cohort.group, lead, numbers=numbers)


def _compare_with_scored_cases(entered: CaseSet, model: Rater) -> Iterator[Request]:
    """Request the measures that need no truth: on each kind of unscored case, and minus the scored cases."""
    measures = [
        find_measure("answer_rate", "overall"),
        find_measure("mean_confidence"),
        find_measure("alert_rate", "class"),
    ]
    scored_samples = dict(entered.pair_with_samples(measures, model, entered.cases.truth >= 0))
    for view, code in UNSCORED_CODES.items():
        for measure, sample in entered.pair_with_samples(measures, model, entered.cases.truth == code):
            yield entered.request_one(measure, sample, view=view)
            if measure in scored_samples:
                difference = Contrast(measure, ((sample, scored_samples[measure]),))
                yield entered.request(difference, model.name, view=view, minus_view="scored")


def _request_accuracy_bounds(entered: CaseSet, model: Rater) -> Iterator[Request]:
    """Request the share of cases unscored, and the accuracy if they were all wrong or all right."""
    sample = entered.get_sample(model)
    if not sample:
        return
    for measure in list_measures("unscored"):
        yield entered.request_one(measure, sample)
    accuracy = find_measure("accuracy")  # which counts a case with no truth as wrong
    yield entered.request_one(accuracy, sample, view="worst_case")
    best_case = replace(accuracy, **make_proportion_traits(best_case_accuracy))
    yield entered.request_one(best_case, sample, view="best_case")
