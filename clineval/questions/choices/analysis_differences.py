"""Models under their choices, against each other and against the readers."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from clineval.core.cases import Rater
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.cohorts import CohortCases
from clineval.engine.raters import each_run, only_on
from clineval.engine.requests import on_shared_cases
from clineval.intervals.contrast import Contrast
from clineval.measures.catalogue import find_measure
from clineval.questions.choices.analysis_one_model import AMONG_THE_ANSWERED, LockedModel, where_listed
from clineval.questions.readers.analysis import mean_difference
from clineval.results.caveats import CaveatKind, caveat


def _where_it_answers(model: Rater) -> Rater:
    """In every run, so that a difference from it is of the same cases on both sides."""
    always = np.all([run.calls >= 0 for run in each_run(model)], axis=0)
    return only_on(model, lambda run: always)


def _difference(
    case_set: CaseSet, metric: str, first: Rater, second: Rater, **details: Any
) -> Iterator[Request]:
    measure = find_measure(metric, "overall")
    if term := on_shared_cases(case_set, measure, first, second):
        yield case_set.request(
            Contrast(measure, (term,), paired=True), first.name, versus=second.name, **details
        )


def comparisons(case_set: CaseSet, cohort: CohortCases, locked: dict[str, LockedModel]) -> Iterator[Request]:
    """A model without choices stands as it is. One whose cut-off could not be shown is not compared."""
    models = {
        name: locked[name].answering if name in locked else case_set.rater(name)
        for name in cohort.featured
        if name not in locked or not (cut_off := locked[name].choices.cut_off) or cut_off.value is not None
    }
    answered = {name: _where_it_answers(each) for name, each in models.items()}
    note = caveat(CaveatKind.BOTH_ANSWERED)
    for first, second in combinations(models, 2):
        yield from _difference(case_set, "answer_rate", models[first], models[second])
        yield from _difference(case_set, "accuracy", answered[first], answered[second], caveat=note)
    for one, other in combinations(filter(None, (each.listing for each in locked.values())), 2):
        yield from _difference(case_set, "set_coverage", one, other)
        yield from _difference(case_set, "set_size", where_listed(one), where_listed(other))
    for name in (name for name in locked if name in answered):
        pairs = [(answered[name], reader) for reader in case_set.cases.select_raters("reader")]
        for request in mean_difference(case_set, pairs, name):
            if request.key.metric in ("accuracy", "balanced_accuracy"):
                yield replace(request, caveat=AMONG_THE_ANSWERED)
