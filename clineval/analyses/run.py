"""Run every analysis that the study allows."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, combinations, product

import numpy as np
from threadpoolctl import ThreadpoolController

from clineval.analyses import groups, readers, recalibration, views
from clineval.analyses.agreement import agreement
from clineval.analyses.comparisons import differences, discordance
from clineval.analyses.estimates import Estimate, Estimates
from clineval.analyses.judgements import check_claims, judge_pass_marks, parse_key
from clineval.analyses.metrics import check_names
from clineval.analyses.missing_reference import without_reference
from clineval.analyses.performance import abstention, beyond_target, performance, with_test_against_guessing
from clineval.analyses.results import Population, Results
from clineval.analyses.rows import Request
from clineval.analyses.selection import select
from clineval.analyses.setting import Setting
from clineval.errors import InputError
from clineval.inputs.cases import Cases, Floats
from clineval.inputs.study import Study
from clineval.intervals.resampler import Scheme
from clineval.options import Options

# With more models than this the report gives a ranking, and only the leading one is compared and drawn.
MAX_FEATURED_MODELS = 10

_THREADS = ThreadpoolController()


def _whole_study(study: Study, options: Options) -> Setting:
    check_names("metrics", options.metrics)
    judged = [
        parse_key(option, key, study).metric
        for option in ("claims", "pass_marks")
        for key in getattr(options, option)
    ]
    return Setting(
        readers.with_majority(study.cases),
        Scheme(
            options.interval == "repaired",
            options.design == "fixed",
            options.level,
            options.replicates,
            options.seed,
        ),
        tuple(sorted(set(options.thresholds))),
        frozenset([*options.metrics, *judged] if options.metrics else ()),
        costs=study.costs,
        families=None if study.families is None else study.families.of_class,
    )


def _scored(cases: Cases) -> Cases:
    return cases if (cases.truth >= 0).all() else cases.take(cases.truth >= 0)


def _target_shares(study: Study, cohort: str) -> Floats | None:
    if not isinstance(study.target_mix, str):
        return study.target_mix
    if cohort == study.target_mix or study.cohort is None:
        return None
    sizes = study.cases.take(groups.levels_of(study.cases, study.cohort)[study.target_mix]).class_sizes
    return sizes / sizes.sum()


def _views(main: Setting, study: Study, options: Options, shares: Floats | None) -> dict[str, Setting]:
    found = [main]
    if shares is not None:
        found.append(views.under_target_mix(main, shares))
    where_used = found[-1]
    if study.training_mix is not None:
        found.append(
            recalibration.prior_corrected(
                where_used, study.training_mix, options.training_mix == "balanced", options.min_confidence
            )
        )
    if options.recalibrate:
        name = "recalibrated" if study.training_mix is None else "refitted"
        found.append(recalibration.refitted(where_used, name, options.min_confidence))
    if study.families is not None:
        coarse = views.in_families(main, study.families)
        found.append(replace(coarse, cases=readers.with_majority(coarse.cases)))
    if study.costs is not None and (cheapest := views.with_cheapest_calls(main, study.costs)):
        found.append(cheapest)
    return {setting.view: setting for setting in found}


def _population(
    name: str, whole: Setting, study: Study, options: Options, first: Population | None
) -> Population:
    """A winner is chosen in the first cohort alone, so that the others stay independent tests of it."""
    models = tuple(model.name for model in whole.cases.with_role("model") if model.given.any())
    if not study.cases.has_reference:
        return Population(
            name, whole.cases, {"": whole}, models, {by: groups.subgroups(whole, by) for by in study.by}
        )
    main = replace(whole, cases=_scored(whole.cases))
    if not len(main.cases):
        raise InputError(
            f"No case of {whole.group} has a reference diagnosis. Leave that cohort out with where."
        )
    selection = select(main, options.select_by) if options.select_by and first is None else None
    chosen = selection or (first and first.selection)
    if chosen and chosen.apparent.rater in models:
        models = tuple(dict.fromkeys([chosen.apparent.rater, *models]))
    return Population(
        name,
        whole.cases,
        _views(main, study, options, _target_shares(study, name)),
        models if len(models) <= MAX_FEATURED_MODELS else models[:1],
        {by: groups.subgroups(main, by) for by in study.by},
        selection,
    )


def _comparisons(setting: Setting, featured: tuple[str, ...], study: Study) -> Iterator[Request]:
    models = [setting.rater(name) for name in featured]
    people = [*setting.cases.with_role("reader"), *setting.cases.with_role("vote")]
    pairs = (
        [(model, models[0]) for model in models[1:]]
        if study.model_kind == "rebalancing"
        else list(combinations(models, 2))
    )
    pairs += product(models, people)
    return chain(
        differences(setting, pairs),
        discordance(setting, pairs),
        readers.against_panel(setting, models),
        agreement(setting, models),
    )


def _estimates_in(setting: Setting, population: Population, study: Study) -> list[Estimate]:
    """Every setting gets each rater's measures; the main view and the families get comparisons too."""
    if not study.cases.has_reference:
        return setting.answer(agreement(setting, [setting.rater(name) for name in population.featured]))
    whole, raters = setting.group == population.group, setting.cases.raters
    requests = [
        *performance(setting, raters, population.featured if whole else ()),
        *readers.averages(setting),
    ]
    if not setting.view:
        requests += abstention(setting, raters)
    if whole and setting.view in ("", "families"):
        # A model ranks every family, but a reader's few classes may all fall into one: no fair top-k there.
        compared = _comparisons(setting, population.featured, study)
        requests += (
            each for each in compared if not setting.view or each.contrast.measure.needs != "ranking"
        )
    return [*with_test_against_guessing(setting, setting.answer(requests)), *beyond_target(setting)]


def _estimates_of(population: Population, study: Study) -> Iterator[Estimate]:
    main = population.main
    for setting in chain(
        population.views.values(), *(levels.values() for levels in population.subgroups.values())
    ):
        yield from _estimates_in(setting, population, study)
    if main.cases.has_reference:
        yield from readers.changed_calls(main)
        yield from without_reference(main, population.all_cases, population.featured)
        for column in population.subgroups:
            yield from groups.between_levels(main, column, population.featured)
    if population.selection is not None:
        yield from [*population.selection.ranking, population.selection.corrected]


def analyse(study: Study, options: Options) -> Results:
    # One thread keeps sums in one order, so the seed alone fixes the results. 0/0 is an undefined value.
    with _THREADS.limit(limits=1), np.errstate(all="ignore"):
        whole = _whole_study(study, options)
        cohorts = {"": whole} if study.cohort is None else groups.cohorts(whole, study.cohort)
        populations: tuple[Population, ...] = ()
        for name, setting in cohorts.items():
            populations += (_population(name, setting, study, options, next(iter(populations), None)),)
        rows = [row for population in populations for row in _estimates_of(population, study)]
        if study.cohort is not None and study.cases.has_reference:
            scored = replace(whole, cases=_scored(whole.cases))
            featured = dict.fromkeys(name for population in populations for name in population.featured)
            rows += groups.between_levels(scored, study.cohort, list(featured))
        if options.metrics and not rows:
            raise InputError(f"This input gives none of the metrics asked for: {', '.join(options.metrics)}.")
        results = Results(study, options, populations, Estimates(readers.with_margin(rows, options.margin)))
        return replace(
            results, claims=tuple(check_claims(results)), pass_marks=tuple(judge_pass_marks(results))
        )
