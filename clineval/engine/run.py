"""Run the analyses of every question on a study, and gather what they yield into `FinishedResults`."""

from collections.abc import Callable, Sequence
from functools import partial

from clineval.core.errors import InputError
from clineval.core.options import Options
from clineval.engine.case_set import CaseSet
from clineval.engine.cohorts import build_cohorts, check_cohorts, count_cases
from clineval.engine.context import Analysis, Context
from clineval.engine.estimates import fix_arithmetic
from clineval.engine.raters import add_majority_vote
from clineval.engine.targets import collect_wanted_metrics, get_custom_measures, list_study_metrics
from clineval.inputs.study import Study
from clineval.intervals.resampler import Scheme
from clineval.questions import list_analyses, list_views, load_questions
from clineval.results.doubts import Finding
from clineval.results.estimates import Estimate, Estimates
from clineval.results.finished import FinishedResults
from clineval.results.keys import name_family_view
from clineval.results.reading import InputAccount
from clineval.results.summaries import Curves, Matrix

# It is called with the step (Reading, Choosing, Resampling or Writing) and the share of it that is done.
Progress = Callable[[str, float], None]


def analyse(study: Study, options: Options, progress: Progress) -> FinishedResults:
    """Run the analyses of every question on a study, and return the results."""
    results = collect_results(run_analyses(list_analyses(), study, options, progress))
    _check_views(results)
    return finish_results(results)


def build_context(study: Study, options: Options, progress: Progress, judge_winner: bool = True) -> Context:
    """Make the choices and build the cohorts, on which analyses can then run. Call it in `fix_arithmetic`.

    Without `judge_winner`, a leading model is still selected, but the slow assessment of its win is skipped.
    """
    all_cases = CaseSet(
        add_majority_vote(study.cases),
        Scheme.from_options(options),
        options.thresholds,
        collect_wanted_metrics(study, options),
        custom_measures=get_custom_measures(study),
        costs=study.costs,
        families=study.hierarchy[0].family_of_class if study.hierarchy else None,
    )
    check_cohorts(study)
    (choose,) = (question.choose for question in load_questions() if question.choose)
    choices = choose(all_cases, study, options, partial(progress, "Choosing"), judge_winner)
    cohorts = build_cohorts(all_cases, study, options, choices)
    return Context(study, options, all_cases, choices, cohorts, partial(progress, "Resampling"))


def run_analyses(
    analyses: Sequence[Analysis],
    study: Study,
    options: Options,
    progress: Progress,
    judge_winner: bool = True,
) -> Context:
    """Run these analyses on the context that `build_context` makes, and return it with their outputs."""
    with fix_arithmetic():
        context = build_context(study, options, progress, judge_winner)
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
        metrics=list_study_metrics(study),
        estimates=Estimates(sorted(context.estimates, key=rank_by_cohort), list_study_metrics(study)),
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
