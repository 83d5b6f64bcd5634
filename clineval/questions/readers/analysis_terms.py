"""What the questions about readers share: a term for each reader, and the request for their mean."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from clineval.core.cases import Flags, Rater
from clineval.engine.case_set import CaseSet, Request, beside
from clineval.engine.context import Context
from clineval.intervals.contrast import Contrast, Term
from clineval.measures.catalogue import find_measure
from clineval.measures.sample import Sample
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER

Pair = tuple[Rater, Rater]


def studies(context: Context) -> Iterator[tuple[CaseSet, Rater | None]]:
    """Each cohort that has readers, with its leading model."""
    for cohort in context.scored:
        if cohort.finished.readers:
            yield cohort.main, next(iter(cohort.models_in(cohort.main)), None)


def panels(case_set: CaseSet) -> dict[str, tuple[Rater, ...]]:
    """The unaided and the aided reads, by the name of their average."""
    return {
        AVERAGE_READER: case_set.cases.select_raters("reader"),
        AVERAGE_AIDED: case_set.cases.select_raters("aided"),
    }


def calling_readers(case_set: CaseSet) -> list[Rater]:
    return [each for each in case_set.cases.readers_with_calls if each.given.any()]


def aided_pairs(case_set: CaseSet) -> list[Pair]:
    """Each reader with aid, and without."""
    return [
        (each, case_set.rater(each.unaided)) for each in case_set.cases.select_raters("aided") if each.unaided
    ]


def sample_on(
    case_set: CaseSet, rater: Rater, rows: Flags, *others: Rater, thresholds: tuple[float, ...] = ()
) -> Sample | None:
    return (
        Sample(case_set.cases, rater, np.flatnonzero(rows), thresholds, others=others) if rows.any() else None
    )


def sample_beside(
    case_set: CaseSet,
    first: Rater,
    second: Rater,
    rows: Callable[[Rater, Rater], Flags],
    *further: Rater,
    thresholds: tuple[float, ...] = (),
) -> Sample | None:
    """Where one of them is a model with runs, each run stands beside the reader on its own rows."""

    def of_pair(one: Rater, other: Rater) -> Sample | None:
        return sample_on(case_set, one, rows(one, other), other, *further, thresholds=thresholds)

    return beside(first, second, of_pair)


def alone(sample: Sample, reader: Rater) -> Sample:
    """The reader on the same cases, without the model."""
    runs = tuple(alone(run, reader) for run in sample.runs)
    return Sample(sample.cases, reader, sample.rows, sample.thresholds, runs=runs)


def mean_over(
    case_set: CaseSet,
    metric: str,
    samples: Iterable[Sample | None],
    rater: str,
    *,
    pooled: bool = False,
    **details: Any,
) -> Iterator[Request]:
    """The mean over the readers who have a sample. `pooled`, it is over all their reads."""
    if terms := tuple((each, None) for each in samples if each):
        yield case_set.request(
            Contrast(find_measure(metric), terms, panel=True, pooled=pooled), rater, **details
        )


def mean_gap(
    case_set: CaseSet,
    metric: str,
    pairs: Iterable[Sequence[Sample | None]],
    rater: str,
    *,
    pooled: bool = False,
    **details: Any,
) -> Iterator[Request]:
    """The same for a difference from each reader's unaided reads."""
    terms: tuple[Term, ...] = tuple((first, second) for first, second in pairs if first and second)
    if terms:
        contrast = Contrast(find_measure(metric), terms, paired=True, panel=True, pooled=pooled)
        yield case_set.request(contrast, rater, versus=AVERAGE_READER, **details)
