"""Run the analyses of every question on a study, and gather what they yield into `FinishedResults`."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from threadpoolctl import ThreadpoolController

from clineval.core.errors import InputError
from clineval.core.options import Options
from clineval.engine.case_set import CaseSet
from clineval.engine.cohorts import build_cohorts, check_cohorts, count_cases
from clineval.engine.context import Analysis, Context
from clineval.engine.raters import add_majority_vote
from clineval.engine.targets import collect_wanted_metrics
from clineval.inputs.study import Study
from clineval.intervals.resampler import Scheme
from clineval.measures.catalogue import list_metrics
from clineval.questions import list_analyses, list_views, load_questions
from clineval.results.doubts import Finding
from clineval.results.estimates import Estimate, Estimates
from clineval.results.finished import FinishedResults
from clineval.results.keys import name_family_view
from clineval.results.reading import InputAccount
from clineval.results.summaries import Curves, Matrix

# It is called with the step (Reading, Choosing, Resampling or Writing) and the share of it that is done.
Progress = Callable[[str, float], None]

_THREADS = ThreadpoolController()


def analyse(study: Study, options: Options, progress: Progress) -> FinishedResults:
    """Run the analyses of every question on a study, and return the results."""
    results = collect_results(run_analyses(list_analyses(), study, options, progress))
    _check_views(results)
    return finish_results(results)


def run_analyses(
    analyses: Sequence[Analysis],
    study: Study,
    options: Options,
    progress: Progress,
    judge_winner: bool = True,
) -> Context:
    """Make the choices, build the cohorts and run these analyses. Return the context, with their outputs.

    Without `judge_winner`, a leading model is still selected, but the slow assessment of its win is skipped.
    """
    scheme = Scheme(
        repaired=options.interval != "percentile",
        fixed_mix=options.design == "fixed",
        level=options.level,
        replicates=options.replicates,
        seed=options.seed,
        delong=options.interval == "delong",
    )
    all_cases = CaseSet(
        add_majority_vote(study.cases),
        scheme,
        options.thresholds,
        collect_wanted_metrics(study, options),
        costs=study.costs,
        families=study.hierarchy[0].family_of_class if study.hierarchy else None,
    )
    check_cohorts(study)
    # One thread keeps sums in one order, so the seed alone fixes the results. 0/0 is an undefined value.
    with _THREADS.limit(limits=1), np.errstate(all="ignore"):
        (choose,) = (question.choose for question in load_questions() if question.choose)
        choices = choose(all_cases, study, options, partial(progress, "Choosing"), judge_winner)
        cohorts = build_cohorts(all_cases, study, options, choices)
        context = Context(study, options, all_cases, choices, cohorts, partial(progress, "Resampling"))
        for analysis in analyses:
            context.run(analysis)
        estimates = context.estimates  # answers the last requests, which must happen within these limits
    if options.metrics and not estimates:
        raise InputError(
            f"This input gives none of the metrics asked for: {', '.join(options.metrics)}.", option="metrics"
        )
    return context


def collect_results(context: Context) -> FinishedResults:
    """Return all that the analyses yielded, in a form that holds no case."""
    study, cases = context.study, context.study.cases
    hashes = {source.role: source.sha256 for source in study.sources}
    positions = {cohort.group.cohort: index for index, cohort in enumerate(context.cohorts)}

    def rank_by_cohort(row: Estimate) -> int:
        """Put each cohort's rows together, and the differences between cohorts last."""
        group, other = row.key.group, row.key.minus_group
        is_between = group.cohort not in positions or (other and other.cohort != group.cohort)
        return len(positions) if is_between else positions[group.cohort]

    return FinishedResults(
        options=context.options,
        reading=InputAccount(study.flow, study.all_notes, study.columns_used, hashes),
        size=count_cases(cases),
        classes=cases.classes,
        hierarchy={
            name_family_view(level): families.list_members(cases.classes)
            for level, families in enumerate(study.hierarchy)
        },
        target_cohort=study.target_mix if isinstance(study.target_mix, str) else None,
        cohorts=tuple(cohort.summary for cohort in context.cohorts),
        metrics=list_metrics(),
        estimates=Estimates(sorted(context.estimates, key=rank_by_cohort), list_metrics()),
        matrices={matrix.key: matrix for matrix in context.get_outputs(Matrix)},
        curves={curves.key: curves for curves in context.get_outputs(Curves)},
        outputs=tuple(
            output
            for output in context.get_outputs(object)
            if not isinstance(output, Matrix | Curves | Finding)
        ),
        findings=tuple(context.get_outputs(Finding)),
        selection=context.choices.selection,
        lock=context.choices.lock,
        scales=cases.scales,
        aided_by=study.aided_by,
    )


def finish_results(results: FinishedResults) -> FinishedResults:
    """Return the results after each question's last step, which may depend on options of the report."""
    for question in load_questions():
        if question.finish:
            results = question.finish(results)
    return results


def _check_views(results: FinishedResults) -> None:
    """Raise for a view that no question declares, which the gate would take for the user's text."""
    known = {"", *list_views(), *results.family_views}
    if unknown := {row.key.view for row in results.estimates} - known:
        raise ValueError(f"Add these views to the `views` of their Question: {sorted(unknown)}.")
