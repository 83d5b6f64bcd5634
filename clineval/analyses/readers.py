"""The panel: the average reader, a model against them, and the effect of aid."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from clineval.analyses.case_set import CaseSet, Request
from clineval.analyses.comparisons import comparable, differences, on_shared_cases, who_was_right
from clineval.analyses.context import Context, Output
from clineval.analyses.counts import matrix_of
from clineval.inputs.cases import Rater
from clineval.intervals.contrast import Contrast
from clineval.measures.catalogue import against_truth, find
from clineval.measures.measure import Measure
from clineval.results.caveats import CaveatKind, caveat
from clineval.results.estimates import Estimate
from clineval.results.findings import Finding, FindingKind
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER, Place
from clineval.results.methods import MIN_RANDOM_READERS

_OF_A_PANEL = {
    *("accuracy", "balanced_accuracy", "macro_f1", "kappa", "weighted_kappa", "expected_cost"),
    *("top2_accuracy", "top3_accuracy", "top5_accuracy", "sensitivity", "specificity"),
}
_CHANGES = ("wrong_to_right", "right_to_wrong")


def _of_a_panel(measures: Iterable[Measure]) -> list[Measure]:
    return [measure for measure in measures if measure.name in _OF_A_PANEL]


def _average(case_set: CaseSet, readers: Sequence[Rater], name: str) -> Iterator[Request]:
    for measure in _of_a_panel(against_truth()):
        terms = tuple(
            (sample, None) for reader in readers for _, sample in case_set.samples_for([measure], reader)
        )
        if terms:
            yield case_set.request(Contrast(measure, terms, panel=True), name)


def averages(context: Context) -> Iterator[Output]:
    for cohort in context.scored:
        for case_set in cohort.case_sets:
            yield from _average(case_set, case_set.cases.with_role("reader"), AVERAGE_READER)
            yield from _average(case_set, case_set.cases.with_role("aided"), AVERAGE_AIDED)
        if 0 < (count := len(cohort.finished.readers)) < MIN_RANDOM_READERS:
            yield Finding(FindingKind.FEW_READERS, cohort.group, numbers={"readers": count})


def models_on_the_cases_read(context: Context) -> Iterator[Output]:
    """Where the readers read only some of a model's cases, its results on those can stand beside theirs."""
    for cohort in context.scored:
        main = cohort.main
        if not (readers := main.cases.with_role("reader")):
            continue
        read = np.any([reader.given for reader in readers], axis=0)
        measures = [each for each in comparable(main) if each.scope == "overall" or each.name in _OF_A_PANEL]
        for model in cohort.models_in(main):
            if (model.given & ~read).any() and (calls := main.sample(model, among=read)):
                yield matrix_of(calls, Place(model.name, main.group, "read"))
                for measure, sample in main.samples_for(
                    [*measures, find("no_information_rate")], model, read
                ):
                    yield main.request_one(measure, sample, view="read")


def _judged(margin: float, difference: Estimate) -> Estimate:
    """Non-inferiority is read from the lower limit alone."""
    shown = difference.conf_low > -margin
    kind = CaveatKind.NON_INFERIOR if shown else CaveatKind.NON_INFERIORITY_NOT_SHOWN
    return difference.with_caveat(caveat(kind, margin))


def mean_difference(
    case_set: CaseSet, pairs: Sequence[tuple[Rater, Rater]], rater: str, margin: float | None
) -> Iterator[Request]:
    """The mean over readers of a difference, each on the cases that the reader read."""
    for measure in _of_a_panel(comparable(case_set)):
        if terms := tuple(term for pair in pairs if (term := on_shared_cases(case_set, measure, *pair))):
            contrast = Contrast(measure, terms, paired=True, panel=True)
            judge = partial(_judged, margin) if margin and measure.better == "higher" else None
            yield case_set.request(contrast, rater, versus=AVERAGE_READER, amend=judge)


def models_against_panel(context: Context) -> Iterator[Request]:
    for cohort in context.scored:
        for case_set in cohort.for_comparisons:
            for model in cohort.models_in(case_set):
                pairs = [(model, reader) for reader in case_set.cases.with_role("reader")]
                yield from mean_difference(case_set, pairs, model.name, context.options.margin)


def _all_paired_reads(case_set: CaseSet, pairs: Sequence[tuple[Rater, Rater]]) -> Iterator[Request]:
    """Each case stands once for each reader who read it both ways. Patients stay the unit."""
    reads = [np.flatnonzero(aided.given & unaided.given) for aided, unaided in pairs]
    if not sum(map(len, reads)):
        return
    aided, unaided = (
        np.concatenate([rater.calls[rows] for rater, rows in zip(side, reads, strict=True)])
        for side in zip(*pairs, strict=True)
    )
    both = (Rater(AVERAGE_AIDED, "aided", aided), Rater(AVERAGE_READER, "reader", unaided))
    cases = replace(replace(case_set.cases, raters=()).take(np.concatenate(reads)), raters=both)
    pooled = replace(case_set, cases=cases, caveat=caveat(CaveatKind.POOLED_READS))
    yield from who_was_right(pooled, [both], _CHANGES)


def effect_of_aid(context: Context) -> Iterator[Request]:
    for case_set in (each for cohort in context.scored for each in cohort.for_comparisons):
        aided = case_set.cases.with_role("aided")
        pairs = [(each, case_set.rater(each.unaided)) for each in aided if each.unaided]
        yield from mean_difference(case_set, pairs, AVERAGE_AIDED, context.options.margin)
        yield from differences(case_set, pairs)
        yield from who_was_right(case_set, pairs, _CHANGES)
        if not case_set.view:
            yield from _all_paired_reads(case_set, pairs)
