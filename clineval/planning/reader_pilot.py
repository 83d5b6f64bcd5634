"""What a pilot reader study tells of the variance between readers and between patients."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from clineval.engine.case_set import CaseSet
from clineval.engine.cohorts import CohortCases
from clineval.engine.run import context_after
from clineval.errors import InputError
from clineval.inputs.study import Study
from clineval.intervals.contrast import Contrast
from clineval.intervals.estimate import panel_covariances
from clineval.measures.sample import Sample
from clineval.options import Options
from clineval.questions.readers.analysis import panel_differences
from clineval.questions.readers.analysis_margin import primary_among
from clineval.questions.readers.analysis_terms import Pair, aided_pairs
from clineval.results.keys import AVERAGE_AIDED
from clineval.results.metrics import Metric

FEWEST_PILOT_READERS = 2


@dataclass(frozen=True)
class PilotDifference:
    """A difference from the unaided readers, of which each reader has one."""

    rater: str  # a model, or the aided readers
    metric: Metric
    estimate: float
    readers: int
    patients: int
    cases: int
    share_read: float  # of the cases, by the average reader
    rarest_class: int  # its patients, where the measure averages over classes; otherwise 0
    spread: float  # the variance of the readers' differences
    variance: float  # of one reader's difference, from the sampling of patients
    covariance: float  # of two readers' differences, from the same


def _difference(case_set: CaseSet, rater: str, contrast: Contrast) -> PilotDifference:
    defined = contrast.defined[:, 0]
    if (readers := int(defined.sum())) < FEWEST_PILOT_READERS:
        raise InputError(
            f"A plan needs a pilot with {FEWEST_PILOT_READERS} or more readers in each comparison, to see "
            f"how much readers differ. This one has {readers}."
        )
    covariances = panel_covariances(contrast, case_set.resampler)
    variance, of_mean = covariances.of_terms[defined, 0].mean(), covariances.for_these_readers[0]
    first, rows = contrast.terms[0][0], contrast.rows
    sizes = Sample(first.cases, first.rater, rows).class_patients
    if not variance > 0:
        raise InputError("In this pilot the two sides never differ, so it tells nothing of the variance.")
    return PilotDifference(
        rater,
        contrast.measure.metric,
        float(contrast.estimate[0]),
        readers,
        patients=len(np.unique(first.cases.patient[rows])),
        cases=len(rows),
        share_read=float(np.mean([len(sample) for sample, _ in contrast.terms]) / len(rows)),
        rarest_class=int(sizes[sizes > 0].min()) if contrast.measure.rests_on_class else 0,
        spread=float(contrast.term_estimates[defined, 0].var(ddof=1)),
        variance=float(variance),
        covariance=max(float(readers * of_mean - variance) / (readers - 1), 0),
    )


def _comparisons(cohort: CohortCases) -> Iterator[tuple[str, Sequence[Pair]]]:
    for model in cohort.models_in(cohort.main)[:1]:
        yield model.name, [(model, reader) for reader in cohort.main.cases.with_role("reader")]
    yield AVERAGE_AIDED, aided_pairs(cohort.main)


@np.errstate(all="ignore")
def pilot_differences(study: Study, options: Options) -> tuple[list[PilotDifference], list[str]]:
    """In the primary measure, and in the first cohort with readers; and notes."""
    context = context_after((), study, options.model_copy(update={"metrics": ()}), lambda *_: None)
    cohorts = [each for each in context.scored if each.finished.readers]
    if not cohorts:
        raise InputError(
            "A plan for power needs a pilot with a reference diagnosis and readers. Name them with the "
            "readers option.",
            option="readers",
        )
    cohort = next((each for each in cohorts if each.is_test), cohorts[0])
    found = []
    for rater, pairs in _comparisons(cohort):
        contrasts = panel_differences(cohort.main, pairs, options.primary_metric)
        if name := primary_among((each.measure.metric for each in contrasts.values()), options):
            found.append(_difference(cohort.main, rater, contrasts[name]))
    if not found:
        raise InputError(
            f"The pilot has no difference from its readers in {options.primary_metric or 'any measure'}. A "
            "plan needs a model or aided reads, and a measure that both sides give, with higher as better.",
            option="primary_metric" if options.primary_metric else None,
        )
    notes = [note.with_advice for note in study.notes]
    if len(context.cohorts) > 1:
        notes.append(
            f'Cohorts are never pooled, so the pilot is "{cohort.group.name}". Choose another with where.'
        )
    if not options.primary_metric:
        notes.append("No primary measure was stated. To plan for another one, give primary_metric.")
    return found, notes
