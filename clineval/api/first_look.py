"""The few results that the page shows first, for every rater in every cohort and subgroup."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from clineval.core.options import Options
from clineval.engine.context import Analysis, Context, Output
from clineval.engine.requests import at_each_cut_off, every_measure, matrix_of
from clineval.engine.run import context_after, finished
from clineval.inputs.study import Study
from clineval.questions.agreement import analysis as agreement
from clineval.questions.readers.analysis import averages, models_on_the_cases_read
from clineval.results.finished import FinishedResults
from clineval.results.metrics import HEADLINES

_METRICS = (
    *HEADLINES,
    *("no_information_rate", "sensitivity", "specificity", "ppv", "npv", "auroc"),
    *("confident_accuracy", "confident_share"),
)


def _each_rater(context: Context) -> Iterator[Output]:
    case_sets = (each for cohort in context.scored for each in cohort.case_sets if not each.view)
    for case_set in case_sets:
        for rater in case_set.cases.raters:
            if sample := case_set.sample(rater):
                yield matrix_of(sample, case_set.place(rater))
            yield from every_measure(case_set, rater, whole_decision_curve=False)
            if rater.role == "model":
                yield from at_each_cut_off(case_set, rater)


def first_look(
    study: Study, options: Options, progress: Callable[[str, float], None], *, resample: bool
) -> FinishedResults:
    """Its numbers are those of the whole analysis, which has the same seeded draws.

    Of the choices, which can take a minute, it needs only to know which model leads.
    """
    quick: dict[str, Any] = {"aim": {}, "recalibrate": False, "training_mix": None}
    quick["replicates"] = options.replicates if resample else 0
    analyses: Sequence[Analysis] = (agreement.agreement,)
    if study.cases.has_reference:
        quick["metrics"] = options.metrics or (*_METRICS, *filter(None, [options.primary_metric]))
        analyses = (_each_rater, averages, models_on_the_cases_read)
    study = replace(study, training_mix=None)
    context = context_after(analyses, study, options.model_copy(update=quick), progress, judge_winner=False)
    return replace(finished(context), options=options)
