"""Request agreement in pairs and among all readers. An abstention names no class, so it is left out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from clineval.core.cases import Rater
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.context import Context
from clineval.engine.raters import build_pair_sample
from clineval.measures.agreement import can_use_large_sample_kappa, large_sample_kappa
from clineval.measures.catalogue import find_measure, list_measures
from clineval.measures.sample import AgreementSample, Sample
from clineval.results.estimates import CaveatKind, make_caveat
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER


def request_agreement(context: Context) -> Iterator[Request]:
    """Request the agreement of each pair of raters, of the unaided readers and of the aided ones.

    Without a reference standard this is the whole study, and so covers the subgroups too.
    """
    if context.study.uncorrected:  # one model's corrections are no second opinions
        return
    classes_declared = bool(context.options.classes)
    for cohort in context.cohorts:
        case_sets = cohort.comparison_views if context.scored_cohorts else cohort.case_sets
        for case_set in case_sets:
            readers = case_set.cases.select_raters("reader")
            aided = case_set.cases.select_raters("aided")
            yield from _request_pairwise_kappas(case_set, [*cohort.get_models(case_set), *readers])
            yield from _request_panel_agreement(case_set, readers, AVERAGE_READER, classes_declared)
            yield from _request_panel_agreement(case_set, aided, AVERAGE_AIDED, classes_declared)


def _request_pairwise_kappas(case_set: CaseSet, raters: Sequence[Rater]) -> Iterator[Request]:
    """Request Cohen's kappa for each pair, on the cases for which both named a class."""

    def build_sample(first: Rater, second: Rater) -> Sample | None:
        rows = np.flatnonzero((first.calls >= 0) & (second.calls >= 0))
        return AgreementSample(case_set.cases, first, rows, others=(second,)) if len(rows) else None

    kappa = find_measure("pairwise_kappa")
    for first, second in combinations(raters, 2):
        sample = build_pair_sample(first, second, build_sample)
        if sample is None:
            continue
        if case_set.cases.ordered:
            weights = make_caveat(CaveatKind.QUADRATIC_WEIGHTS)
            yield case_set.request_one(kappa, sample, versus=second.name, caveat=weights)
            yield case_set.request_one(find_measure("pairwise_linear_kappa"), sample, versus=second.name)
        elif case_set.scheme.repaired and all(map(can_use_large_sample_kappa, sample.runs_or_self)):
            yield case_set.request_one(replace(kappa, fit=large_sample_kappa), sample, versus=second.name)
        else:
            yield case_set.request_one(kappa, sample, versus=second.name)


def _request_panel_agreement(
    case_set: CaseSet, readers: tuple[Rater, ...], name: str, classes_declared: bool
) -> Iterator[Request]:
    """Request every measure of agreement, on the cases for which two or more of the readers named a class."""
    rows = np.flatnonzero(np.sum([reader.calls >= 0 for reader in readers], axis=0) >= 2)
    if not len(rows):
        return
    sample = Sample(case_set.cases, readers[0], rows, others=readers[1:], classes_declared=classes_declared)
    kind = CaveatKind.SCORED_WITH_TWO_CALLS if case_set.cases.has_reference else CaveatKind.TWO_CALLS
    for measure in list_measures("agreement"):
        yield case_set.request_one(measure, sample, rater=name, caveat=make_caveat(kind))
