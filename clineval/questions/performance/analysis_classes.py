"""Is accuracy above guessing, and which classes are small, never found or impossible to call?"""

from collections.abc import Iterator

import numpy as np

from clineval.core.cases import Flags
from clineval.engine.cohorts import CohortCases
from clineval.engine.context import Context
from clineval.measures.counts import mean_confusion_counts
from clineval.measures.runs import has_same_cases_in_all_runs
from clineval.measures.sample import Sample
from clineval.questions.performance.results import PerformanceFinding
from clineval.results.findings import Finding
from clineval.results.methods import FEW_CASES


def against_guessing(context: Context) -> Iterator[Finding]:
    for cohort in context.scored:
        for name in cohort.finished.leaders:
            accuracy = context.estimates.get("accuracy", name, group=cohort.group)
            rate = context.estimates.get("no_information_rate", name, group=cohort.group)
            if not accuracy or not rate:
                continue
            # The test gains nothing from averaging runs, so it could contradict the interval beside it.
            if (
                accuracy.conf_low <= rate.estimate
                if accuracy.spread and accuracy.spread.sd
                else accuracy.p_value >= (1 - context.options.level) / 2
            ):
                above = accuracy.estimate > rate.estimate
                kind = (
                    PerformanceFinding.NOT_CLEARLY_ABOVE_GUESSING
                    if above
                    else PerformanceFinding.NOT_ABOVE_GUESSING
                )
                yield Finding(kind, cohort.group, name)


def _not_output(run: Sample) -> Flags:
    held = run.rater.probabilities
    return np.zeros(run.n_classes, dtype=bool) if held is None else ~held.outputs


def _missed(cohort: CohortCases, sample: Sample) -> Iterator[Finding]:
    """A class is missed, or cannot be called, only if that is so in every run."""
    counts = mean_confusion_counts(sample)[:, :-1]
    calls = counts.sum(axis=0)
    impossible = sample.present & (calls == 0) & np.all(list(map(_not_output, sample.runs_or_self)), axis=0)
    missed = sample.present & (np.diag(counts) == 0) & ~impossible
    for kind, classes, noun, amounts in (
        (PerformanceFinding.CANNOT_OUTPUT, impossible, "cases", sample.class_sizes),
        (PerformanceFinding.NEVER_FOUND, missed, "cases", sample.class_sizes),
        (PerformanceFinding.ONLY_PREDICTED, ~sample.present & (calls > 0), "calls", calls),
    ):
        if names := tuple(sample.cases.select_classes(classes)):
            yield Finding(kind, cohort.group, sample.rater.name, names, {noun: amounts[classes].sum().item()})


def _small(cohort: CohortCases, sample: Sample) -> Iterator[Finding]:
    sizes = sample.class_sizes[sample.present]
    if (least := int(sizes.min())) < FEW_CASES:
        numbers: dict[str, float] = {
            "size": least,
            "small": int((sizes < FEW_CASES).sum()),
            "classes": len(sizes),
        }
        if sample.rater.makes_calls and has_same_cases_in_all_runs(sample):
            numbers["step"] = 1 / (len(sizes) * least)  # of balanced accuracy, for one case
        smallest = tuple(sample.cases.select_classes(sample.class_sizes == least))
        yield Finding(PerformanceFinding.SMALL_CLASSES, cohort.group, sample.rater.name, smallest, numbers)


def small_and_missed_classes(context: Context) -> Iterator[Finding]:
    for cohort in context.scored:
        main, leaders = cohort.main, cohort.finished.leaders
        for sample in main.samples_of(leaders):
            yield from _missed(cohort, sample)
        for sample in main.samples_of(leaders[:1]) or main.samples_of(leaders[:1], "scores"):
            yield from _small(cohort, sample)
