"""What can simply be counted: confusion matrices, and the characteristics of the cases."""

from collections.abc import Iterator

import numpy as np

from clineval.analyses.cohorts import size_of
from clineval.analyses.context import Context
from clineval.inputs.coding.factors import RECORDED
from clineval.measures.counts import mean_confusion_counts
from clineval.measures.sample import Sample
from clineval.results.counts import Characteristic, Matrix, Quartiles, Share
from clineval.results.keys import Place


def matrix_of(sample: Sample, place: Place) -> Matrix:
    cases = sample.cases
    size, runs = size_of(cases, sample.rows), sample.each_run
    not_given = len(cases) - sum(map(len, runs)) / len(runs)
    return Matrix(place, size, cases.classes, mean_confusion_counts(sample), not_given)


def matrices(context: Context) -> Iterator[Matrix]:
    """Every rater's in each view, and the leading raters' in each subgroup. Reweighted cases have none."""
    for cohort in context.scored:
        for case_set in cohort.case_sets:
            everyone = [rater.name for rater in case_set.cases.raters]
            names = cohort.finished.leaders if case_set.group.subgroup else everyone
            for sample in case_set.samples_of(names) if case_set.target is None else ():
                yield matrix_of(sample, case_set.place(sample.rater))


def characteristics(context: Context) -> Iterator[Characteristic]:
    for cohort in context.cohorts:
        cases = cohort.main.cases
        for name, factor in cases.factors.items():
            if name == context.study.cohort:
                continue
            size = len(factor.levels)
            counts = np.bincount(factor.codes, minlength=size).tolist()
            people = cases.patients_with(size, factor.codes).tolist()
            levels = {
                level: Share(count, len(cases)) for level, count in zip(factor.levels, counts, strict=True)
            }
            patients = dict(zip(factor.levels, people, strict=True))
            if factor.numbers is None:
                yield Characteristic(cohort.group, name, levels, patients)
            else:
                known = factor.numbers[~np.isnan(factor.numbers)]
                quartiles = np.percentile(known, [25, 50, 75]) if len(known) else np.full(3, np.nan)
                del levels[RECORDED]
                measured = patients.pop(RECORDED)
                yield Characteristic(
                    cohort.group, name, levels, patients, Quartiles(*quartiles.tolist()), measured
                )
