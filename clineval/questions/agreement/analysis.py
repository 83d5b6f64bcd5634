"""Do the raters agree with each other? An abstention names no class, so it is left out here."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from clineval.core.cases import Rater
from clineval.engine.case_set import CaseSet, Request, beside
from clineval.engine.context import Context
from clineval.measures.agreement import can_use_large_sample_kappa, large_sample_kappa
from clineval.measures.catalogue import find_measure, list_measures
from clineval.measures.sample import AgreementSample, Sample
from clineval.results.caveats import CaveatKind, caveat
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER


def _in_pairs(case_set: CaseSet, raters: Sequence[Rater]) -> Iterator[Request]:
    kappa = find_measure("pairwise_kappa")

    def where_both_called(first: Rater, second: Rater) -> Sample | None:
        rows = np.flatnonzero((first.calls >= 0) & (second.calls >= 0))
        return AgreementSample(case_set.cases, first, rows, others=(second,)) if len(rows) else None

    for first, second in combinations(raters, 2):
        if (sample := beside(first, second, where_both_called)) is None:
            continue
        if case_set.cases.ordered:
            weights = caveat(CaveatKind.QUADRATIC_WEIGHTS)
            yield case_set.request_one(kappa, sample, versus=second.name, caveat=weights)
            yield case_set.request_one(find_measure("pairwise_linear_kappa"), sample, versus=second.name)
        elif case_set.scheme.repaired and all(map(can_use_large_sample_kappa, sample.runs_or_self)):
            yield case_set.request_one(replace(kappa, fit=large_sample_kappa), sample, versus=second.name)
        else:
            yield case_set.request_one(kappa, sample, versus=second.name)


def _of_panel(case_set: CaseSet, readers: tuple[Rater, ...], name: str, declared: bool) -> Iterator[Request]:
    rows = np.flatnonzero(np.sum([reader.calls >= 0 for reader in readers], axis=0) >= 2)
    if not len(rows):
        return
    sample = Sample(case_set.cases, readers[0], rows, others=readers[1:], classes_declared=declared)
    which = CaveatKind.SCORED_WITH_TWO_CALLS if case_set.cases.has_reference else CaveatKind.TWO_CALLS
    for measure in list_measures("agreement"):
        yield case_set.request_one(measure, sample, rater=name, caveat=caveat(which))


def agreement(context: Context) -> Iterator[Request]:
    """Without a reference standard this is the whole study, and so covers the subgroups too."""
    if context.study.uncorrected:  # one model's corrections are no second opinions
        return
    declared = bool(context.options.classes)
    for cohort in context.cohorts:
        for case_set in cohort.for_comparisons if context.scored else cohort.case_sets:
            readers = case_set.cases.select_raters("reader")
            yield from _in_pairs(case_set, [*cohort.models_in(case_set), *readers])
            yield from _of_panel(case_set, readers, AVERAGE_READER, declared)
            yield from _of_panel(case_set, case_set.cases.select_raters("aided"), AVERAGE_AIDED, declared)
