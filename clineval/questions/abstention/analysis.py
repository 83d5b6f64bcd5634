"""Results among the answered cases, and at each cut-off of confidence."""

from collections.abc import Iterator

from clineval.core.cases import Rater
from clineval.engine.case_set import CaseSet
from clineval.engine.context import Context, Output
from clineval.engine.raters import abstains, only_on
from clineval.engine.requests import at_each_cut_off, matrix_of
from clineval.measures.catalogue import find_measure, list_measures
from clineval.results.keys import Place


def _answered(case_set: CaseSet, rater: Rater) -> Iterator[Output]:
    answers, of_calls = only_on(rater, lambda run: run.calls >= 0), list_measures("calls")
    for measure, sample in case_set.samples_for(of_calls, answers):
        if measure.name != "answer_rate":
            yield case_set.request_one(measure, sample, view="answered")
    if any(case_set.wants(measure.name) for measure in of_calls):
        for measure, sample in case_set.samples_for([find_measure("answer_rate", "overall")], rater):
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
