"""Score each rater on the cases that it answered, and at each cut-off of confidence."""

from collections.abc import Iterator

from clineval.core.cases import Rater
from clineval.engine.case_set import CaseSet
from clineval.engine.context import Context, Output
from clineval.engine.raters import has_abstentions, restrict_rater
from clineval.engine.requests import build_confusion_matrix, request_confidence_curve
from clineval.measures.catalogue import find_measure
from clineval.results.keys import RaterKey

_CLASS_CUT_OFFS = (0.0, 0.5, 0.7, 0.9)


def score_answered_cases(context: Context) -> Iterator[Output]:
    """Yield the "answered" view of each rater who abstains, and the results at each cut-off of confidence.

    The cut-offs are for raters who abstain or state a confidence, and for featured models on a whole cohort.
    Only those models also have results by class, at a few cut-offs.
    """
    for cohort in context.scored_cohorts:
        for case_set in cohort.case_sets:
            if case_set.view:  # only the main view, of the cohort and of its subgroups
                continue
            for rater in case_set.cases.raters:
                is_featured = rater.name in cohort.featured_models and case_set is cohort.main
                if has_abstentions(rater):
                    yield from _score_abstaining_rater(case_set, rater)
                elif rater.confidence is not None or is_featured:
                    yield from request_confidence_curve(case_set, rater)
                if is_featured and (
                    sample := case_set.get_sample(rater, "confidence", thresholds=_CLASS_CUT_OFFS)
                ):
                    yield case_set.request_one(find_measure("confident_sensitivity"), sample)


def _score_abstaining_rater(case_set: CaseSet, rater: Rater) -> Iterator[Output]:
    """Yield the measures of the rater's answers, its answer rate, its cut-offs and its confusion matrix."""
    answers = restrict_rater(rater, lambda run: run.calls >= 0)
    measures = case_set.list_measures("calls")
    for measure, sample in case_set.pair_with_samples(measures, answers):
        if measure.name != "answer_rate":
            yield case_set.request_one(measure, sample, view="answered")
    # Results among the answered mislead without the answer rate, which is taken over all the rater's cases.
    if any(case_set.wants(measure.name) for measure in measures):
        for measure, sample in case_set.pair_with_samples([find_measure("answer_rate", "overall")], rater):
            yield case_set.request_one(measure, sample, view="answered", always=True)
    yield from request_confidence_curve(case_set, rater)
    if not case_set.group.subgroup and (answered := case_set.get_sample(answers)):
        yield build_confusion_matrix(answered, RaterKey(rater.name, case_set.group, "answered"))
