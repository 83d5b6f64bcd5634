"""How well does each rater do?"""

from collections.abc import Iterator

from clineval.core.cases import Rater
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.context import Context
from clineval.engine.requests import every_measure, matrix_of
from clineval.measures.catalogue import find_measure
from clineval.results.counts import Matrix


def _prevalence_without_calls(case_set: CaseSet, rater: Rater) -> Iterator[Request]:
    """It is counted with the calls, but an average precision cannot be read without it."""
    if not rater.makes_calls and (sample := case_set.sample(rater, "scores")):
        yield case_set.request_one(find_measure("prevalence"), sample)


def each_rater(context: Context) -> Iterator[Request]:
    """Every measure of each rater, in every view and subgroup."""
    for cohort in context.scored:
        for case_set in cohort.case_sets:
            for rater in case_set.cases.raters:
                is_drawn = rater.name in cohort.featured and case_set.group == cohort.group
                yield from every_measure(case_set, rater, is_drawn and case_set.view != "ensemble")
                yield from _prevalence_without_calls(case_set, rater)


def matrices(context: Context) -> Iterator[Matrix]:
    """Every rater's in each view, and the leading raters' in each subgroup. Reweighted cases have none."""
    for cohort in context.scored:
        for case_set in cohort.case_sets:
            everyone = [rater.name for rater in case_set.cases.raters]
            names = cohort.finished.leaders if case_set.group.subgroup else everyone
            for sample in case_set.samples_of(names) if case_set.target is None else ():
                yield matrix_of(sample, case_set.place(sample.rater))
