"""Run every analysis that the study allows, and gather what they found."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from threadpoolctl import ThreadpoolController

from clineval.core.errors import InputError
from clineval.core.options import Options
from clineval.engine.case_set import CaseSet
from clineval.engine.cohorts import check_cohorts, cohorts_of, size_of
from clineval.engine.context import Analysis, Context
from clineval.engine.targets import wanted_metrics
from clineval.engine.voting import with_majority
from clineval.inputs.study import Study
from clineval.intervals.resampler import Scheme
from clineval.measures.catalogue import list_metrics
from clineval.questions import list_analyses, list_views, load_questions
from clineval.results.counts import Matrix
from clineval.results.curves import Curves
from clineval.results.estimates import Estimate, Estimates
from clineval.results.findings import Finding
from clineval.results.finished import FinishedResults
from clineval.results.keys import family_view
from clineval.results.reading import Reading

_THREADS = ThreadpoolController()


def context_after(
    analyses: Sequence[Analysis],
    study: Study,
    options: Options,
    progress: Callable[[str, float], None],
    judge_winner: bool = True,
) -> Context:
    scheme = Scheme(
        options.interval != "percentile",
        options.design == "fixed",
        options.level,
        options.replicates,
        options.seed,
        delong=options.interval == "delong",
    )
    whole = CaseSet(
        with_majority(study.cases),
        scheme,
        options.thresholds,
        wanted_metrics(study, options),
        costs=study.costs,
        families=study.hierarchy[0].family_of_class if study.hierarchy else None,
    )
    # One thread keeps sums in one order, so the seed alone fixes the results. 0/0 is an undefined value.
    with _THREADS.limit(limits=1), np.errstate(all="ignore"):
        check_cohorts(whole, study)
        (choose,) = (question.choose for question in load_questions() if question.choose)
        choices = choose(whole, study, options, partial(progress, "Choosing"), judge_winner)
        cohorts = cohorts_of(whole, study, options, choices)
        context = Context(study, options, whole, choices, cohorts, partial(progress, "Resampling"))
        for analysis in analyses:
            context.run(analysis)
        if not context.estimates and options.metrics:
            raise InputError(
                f"This input gives none of the metrics asked for: {', '.join(options.metrics)}.",
                option="metrics",
            )
    return context


def analyse(study: Study, options: Options, progress: Callable[[str, float], None]) -> FinishedResults:
    """Run the analyses of every question on a study, and return the results."""
    context = context_after(list_analyses(), study, options, progress)
    results = finished(context)
    _check_views(results)
    return finish_results(results)


def finish_results(results: FinishedResults) -> FinishedResults:
    """Return the results after each question's last step, which may depend on options of the report."""
    for question in load_questions():
        if question.finish:
            results = question.finish(results)
    return results


def _check_views(results: FinishedResults) -> None:
    """Raise for a view that no question declares, which the gate would take for the user's text."""
    known = {"", *list_views(), *results.family_views}
    unknown = {row.key.view for row in results.estimates} - known
    if unknown:
        raise ValueError(f"Add these views to the `views` of their Question: {sorted(unknown)}.")


def finished(context: Context) -> FinishedResults:
    study, options, cases = context.study, context.options, context.study.cases
    hashes = {source.role: source.sha256 for source in study.sources}
    places = {cohort.group.cohort: place for place, cohort in enumerate(context.cohorts)}

    def cohort_order(row: Estimate) -> int:
        """Each cohort's rows stand together, and the differences between cohorts last."""
        group, other = row.key.group, row.key.minus_group
        is_between = group.cohort not in places or (other and other.cohort != group.cohort)
        return len(places) if is_between else places[group.cohort]

    return FinishedResults(
        options=options,
        reading=Reading(study.flow, study.all_notes, study.columns_used, hashes),
        size=size_of(cases),
        classes=cases.classes,
        hierarchy={
            family_view(level): each.list_members(cases.classes) for level, each in enumerate(study.hierarchy)
        },
        target_cohort=study.target_mix if isinstance(study.target_mix, str) else None,
        cohorts=tuple(cohort.finished for cohort in context.cohorts),
        metrics=list_metrics(),
        estimates=Estimates(sorted(context.estimates, key=cohort_order), list_metrics()),
        matrices={each.place: each for each in context.outputs(Matrix)},
        curves={each.place: each for each in context.outputs(Curves)},
        outputs=tuple(
            output for output in context.outputs(object) if not isinstance(output, Matrix | Curves | Finding)
        ),
        findings=tuple(context.outputs(Finding)),
        selection=context.choices.selection,
        lock=context.choices.lock,
        scales=cases.scales,
        aided_by=study.aided_by,
    )
