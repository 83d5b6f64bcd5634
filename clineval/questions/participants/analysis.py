"""Count the characteristics of the cases."""

from collections.abc import Iterator

import numpy as np

from clineval.engine.context import Context
from clineval.inputs.coding.grouping import RECORDED
from clineval.questions.participants.results import Characteristic, Quartiles
from clineval.results.summaries import Share


def count_characteristics(context: Context) -> Iterator[Characteristic]:
    """Yield, for each cohort and factor, the cases and patients of each level, and any quartiles."""
    for cohort in context.cohorts:
        cases = cohort.main.cases
        for name, factor in cases.factors.items():
            if name == context.study.cohort:
                continue
            counts = np.bincount(factor.codes, minlength=len(factor.levels)).tolist()
            patient_counts = cases.count_patients(len(factor.levels), factor.codes).tolist()
            shares = [Share(count, len(cases)) for count in counts]
            levels = dict(zip(factor.levels, shares, strict=True))
            patients = dict(zip(factor.levels, patient_counts, strict=True))
            if factor.numbers is None:
                yield Characteristic(cohort.group, name, levels, patients)
            else:
                known = factor.numbers[~np.isnan(factor.numbers)]
                values = np.percentile(known, [25, 50, 75]) if len(known) else np.full(3, np.nan)
                quartiles = Quartiles(*values.tolist())
                del levels[RECORDED]
                measured = patients.pop(RECORDED)
                yield Characteristic(cohort.group, name, levels, patients, quartiles, measured)
