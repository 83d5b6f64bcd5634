"""The cases that nobody scored: how they differ from the rest, and what accuracy they allow."""

from collections.abc import Iterator
from dataclasses import replace

from clineval.core.cases import Rater
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.cohorts import UNSCORED, with_sampled_mix
from clineval.engine.context import Context, Output
from clineval.intervals.contrast import Contrast
from clineval.measures.catalogue import find_measure, list_measures
from clineval.measures.cohorts import best_case_accuracy
from clineval.measures.measure import make_proportion_traits
from clineval.questions.missing_reference.results import ReferenceFinding
from clineval.results.findings import Finding


def _against_scored(entered: CaseSet, model: Rater) -> Iterator[Request]:
    need_no_truth = (
        find_measure("answer_rate", "overall"),
        find_measure("mean_confidence"),
        find_measure("alert_rate", "class"),
    )
    scored = dict(entered.samples_for(need_no_truth, model, entered.cases.truth >= 0))
    for view, code in UNSCORED.items():
        for measure, sample in entered.samples_for(need_no_truth, model, entered.cases.truth == code):
            yield entered.request_one(measure, sample, view=view)
            if measure in scored:
                contrast = Contrast(measure, ((sample, scored[measure]),))
                yield entered.request(contrast, model.name, view=view, minus_view="scored")


def _bounds(entered: CaseSet, model: Rater) -> Iterator[Request]:
    accuracy = find_measure("accuracy")
    for sample in entered.samples_of([model.name]):
        yield from (entered.request_one(measure, sample) for measure in list_measures("unscored"))
        yield entered.request_one(accuracy, sample, view="worst_case")
        yield entered.request_one(
            replace(accuracy, **make_proportion_traits(best_case_accuracy)), sample, view="best_case"
        )


def unscored_cases(context: Context) -> Iterator[Output]:
    for cohort in context.scored:
        unscored = cohort.entered.truth < 0
        if not unscored.any():
            continue
        entered = replace(with_sampled_mix(cohort.main), cases=cohort.entered, by_class=False)
        models = [model for model in cohort.models_in(entered) if (unscored & model.given).any()]
        for model in models:
            yield from _against_scored(entered, model)
            yield from _bounds(entered, model)
        # Counted among the leading model's cases, as its bounds are.
        lead = cohort.finished.lead
        counted = next((unscored[model.given] for model in models if model.name == lead), unscored)
        numbers = {"count": int(counted.sum()), "total": len(counted)}
        yield Finding(ReferenceFinding.NO_REFERENCE, cohort.group, lead, numbers=numbers)
