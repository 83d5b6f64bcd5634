"""What can simply be counted: confusion matrices, and the characteristics of the cases."""

from collections.abc import Iterator

import numpy as np

from clineval.engine.context import Context
from clineval.inputs.coding.grouping import RECORDED
from clineval.questions.participants.results import Characteristic, Quartiles
from clineval.results.counts import Share


def characteristics(context: Context) -> Iterator[Characteristic]:
    for cohort in context.cohorts:
        cases = cohort.main.cases
        for name, factor in cases.factors.items():
            if name == context.study.cohort:
                continue
            size = len(factor.levels)
            counts = np.bincount(factor.codes, minlength=size).tolist()
            people = cases.count_patients(size, factor.codes).tolist()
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
