"""Run every analysis that the study allows, and gather what they found."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import ThreadpoolController

from clineval.analyses import (
    agreement,
    classes,
    comparisons,
    contraction,
    counts,
    curves,
    groups,
    judgements,
    locked,
    missing_reference,
    performance,
    probabilities,
    runs,
    target_mix,
)
from clineval.analyses.case_set import CaseSet
from clineval.analyses.choosing import choose
from clineval.analyses.cohorts import check_cohorts, cohorts_of, size_of
from clineval.analyses.context import Analysis, Context
from clineval.analyses.readers import (
    aid,
    differentials,
    differing,
    incorporation,
    panel,
    sureness,
    teamwork,
    times,
)
from clineval.analyses.readers import groups as reader_groups
from clineval.analyses.readers.margin import with_margin_judged
from clineval.analyses.targets import wanted_metrics
from clineval.analyses.verdict.changes import since_earlier
from clineval.analyses.verdict.decision import decide
from clineval.analyses.views import with_majority
from clineval.errors import InputError
from clineval.inputs.study import Study
from clineval.intervals.resampler import Scheme
from clineval.measures.catalogue import declared_metrics
from clineval.options import Options
from clineval.results.counts import Characteristic, Matrix, Pair
from clineval.results.curves import Curves
from clineval.results.estimates import Estimate, Estimates, FoldSpread
from clineval.results.findings import Claim, Finding
from clineval.results.finished import FinishedResults
from clineval.results.keys import View, family_view
from clineval.results.readers import OwnConfusion
from clineval.results.reading import Reading
from clineval.results.verdict import Decision, PassMark, Since

# These request estimates, and read none.
_REQUESTING: tuple[Analysis, ...] = (
    counts.matrices,
    counts.characteristics,
    performance.each_rater,
    runs.each_run_alone,
    runs.each_fold,
    panel.averages,
    performance.among_the_answered,
    panel.models_on_the_cases_read,
    comparisons.rater_against_rater,
    panel.models_against_panel,
    aid.effect_of_aid,
    aid.by_the_models_call,
    aid.effect_on_confidence,
    reader_groups.between_groups,
    sureness.accuracy_by_confidence,
    times.reading_times,
    differentials.on_equal_terms,
    teamwork.working_together,
    differing.where_they_differ,
    incorporation.find_incorporation_bias,
    agreement.agreement,
    missing_reference.unscored_cases,
    groups.between_subgroups,
    groups.between_cohorts,
    target_mix.lacking_classes,
    target_mix.effect_of_the_mix,
    runs.patients_across_folds,
    comparisons.winner,
    locked.under_the_choices,
    contraction.against_the_doctors,
)
ANALYSES: tuple[Analysis, ...] = (
    *_REQUESTING,
    # These read the estimates, or reuse the fits behind them.
    runs.between_folds,
    runs.differences_within_the_spread,
    classes.against_guessing,
    classes.small_and_missed_classes,
    probabilities.faults_of_probabilities,
    probabilities.class_to_watch,
    judgements.claims,
    partial(decide, analyses=_REQUESTING),
    since_earlier,
    curves.curves,
)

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
        families=study.hierarchy[0].of_class if study.hierarchy else None,
    )
    # One thread keeps sums in one order, so the seed alone fixes the results. 0/0 is an undefined value.
    with _THREADS.limit(limits=1), np.errstate(all="ignore"):
        check_cohorts(whole, study)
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
    return with_margin_judged(finished(context_after(ANALYSES, study, options, progress)))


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
            family_view(level): each.members(cases.classes) for level, each in enumerate(study.hierarchy)
        },
        target_cohort=study.target_mix if isinstance(study.target_mix, str) else None,
        cohorts=tuple(cohort.finished for cohort in context.cohorts),
        metrics=declared_metrics(),
        estimates=Estimates(sorted(context.estimates, key=cohort_order), declared_metrics()),
        between_folds=dict(context.outputs(FoldSpread)),
        matrices={each.place: each for each in context.outputs(Matrix)},
        curves={each.place: each for each in context.outputs(Curves)},
        characteristics=tuple(context.outputs(Characteristic)),
        findings=tuple(context.outputs(Finding)),
        claims=tuple(context.outputs(Claim)),
        pass_marks=tuple(context.outputs(PassMark)),
        selection=context.choices.selection,
        lock=context.choices.lock,
        pairs=tuple(context.outputs(Pair)),
        scales=cases.scales,
        aided_by=study.aided_by,
        own_confusions=tuple(context.outputs(OwnConfusion)),
        decision=next(context.outputs(Decision), None),
        since=next(context.outputs(Since), None),
    )


def with_curves(results: FinishedResults, study: Study, view: View = "") -> FinishedResults:
    """The results with the curves of a view, which a run may have left until they are asked for."""
    if any(place.view == view for place in results.curves) or not (
        results.options.metrics or view == "ensemble"
    ):
        return results
    # Nothing that is drawn depends on the aims, and the winner is known already.
    raters = sorted(study.cases.raters, key=lambda each: not results.lock or each.name != results.lock.model)
    study = replace(study, cases=replace(study.cases, raters=tuple(raters)))
    unrestricted = results.options.model_copy(update={"metrics": (), "select_by": None, "aim": {}})
    analysis = curves.of_ensembles if view == "ensemble" else curves.curves
    context = context_after([analysis], study, unrestricted, lambda step, share: None)
    return replace(
        results, curves={**results.curves, **{each.place: each for each in context.outputs(Curves)}}
    )
