"""The panel: the average reader, and a model against them."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from clineval.core.cases import Rater
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.context import Context, Output
from clineval.engine.requests import comparable, matrix_of, on_shared_cases
from clineval.intervals.contrast import Contrast
from clineval.measures.catalogue import find_measure, list_performance_measures
from clineval.measures.measure import Measure
from clineval.questions.readers.analysis_terms import Pair, panels
from clineval.questions.readers.results import ReaderFinding
from clineval.results.findings import Finding
from clineval.results.keys import AVERAGE_READER, Place
from clineval.results.methods import MIN_RANDOM_READERS

_OF_A_PANEL = {
    *("accuracy", "balanced_accuracy", "macro_f1", "kappa", "weighted_kappa", "expected_cost"),
    *(
        "top2_accuracy",
        "top3_accuracy",
        "top5_accuracy",
        "sensitivity",
        "specificity",
        "macro_auroc",
        "auroc",
    ),
}


def _of_a_panel(measures: Iterable[Measure], primary: str | None) -> list[Measure]:
    def is_primary(measure: Measure) -> bool:
        return measure.name == primary and measure.scope == "overall"

    return [measure for measure in measures if measure.name in _OF_A_PANEL or is_primary(measure)]


def _average(
    case_set: CaseSet, readers: Sequence[Rater], name: str, primary: str | None
) -> Iterator[Request]:
    for measure in _of_a_panel(list_performance_measures(), primary):
        terms = tuple(
            (sample, None) for reader in readers for _, sample in case_set.samples_for([measure], reader)
        )
        if terms:
            yield case_set.request(Contrast(measure, terms, panel=True), name)


def averages(context: Context) -> Iterator[Output]:
    for cohort in context.scored:
        for case_set in cohort.case_sets:
            for name, readers in panels(case_set).items():
                yield from _average(case_set, readers, name, context.options.primary_metric)
        if 0 < (count := len(cohort.finished.readers)) < MIN_RANDOM_READERS:
            yield Finding(ReaderFinding.FEW_READERS, cohort.group, numbers={"readers": count})


def models_on_the_cases_read(context: Context) -> Iterator[Output]:
    """Where the readers read only some of a model's cases, its results on those can stand beside theirs."""
    for cohort in context.scored:
        main = cohort.main
        if not (readers := main.cases.select_raters("reader")):
            continue
        read = np.any([reader.given for reader in readers], axis=0)
        measures = [each for each in comparable(main) if each.scope == "overall" or each.name in _OF_A_PANEL]
        for model in cohort.models_in(main):
            if (model.given & ~read).any():
                if calls := main.sample(model, among=read):
                    yield matrix_of(calls, Place(model.name, main.group, "read"))
                for measure, sample in main.samples_for(
                    [*measures, find_measure("no_information_rate")], model, read
                ):
                    yield main.request_one(measure, sample, view="read")


def panel_differences(case_set: CaseSet, pairs: Sequence[Pair], primary: str | None) -> dict[str, Contrast]:
    """By metric: the mean over readers of a difference, each on the cases that the reader read."""
    return {
        measure.name: Contrast(measure, terms, paired=True, panel=True)
        for measure in _of_a_panel(comparable(case_set), primary)
        if case_set.wants(measure.name)
        and (terms := tuple(term for pair in pairs if (term := on_shared_cases(case_set, measure, *pair))))
    }


def mean_difference(
    case_set: CaseSet, pairs: Sequence[Pair], rater: str, primary: str | None = None
) -> Iterator[Request]:
    for contrast in panel_differences(case_set, pairs, primary).values():
        yield case_set.request(contrast, rater, versus=AVERAGE_READER)


def models_against_panel(context: Context) -> Iterator[Request]:
    for cohort in context.scored:
        for case_set in cohort.for_comparisons:
            for model in cohort.models_in(case_set):
                pairs = [(model, reader) for reader in case_set.cases.select_raters("reader")]
                yield from mean_difference(case_set, pairs, model.name, context.options.primary_metric)
