"""Make every choice, on the tuning cohort alone: the best model, the recalibration and the thresholds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import cast, get_args

import numpy as np

from clineval.core.cases import Cases, Floats, Rater
from clineval.core.errors import InputError, blame_option
from clineval.core.labels import format_list, resolve_label
from clineval.core.options import Options
from clineval.engine.case_set import CaseSet
from clineval.engine.cohorts import Choices, RecalibrationByModel, select_featured_models
from clineval.engine.estimates import answer_requests
from clineval.engine.raters import flag_usable, get_probabilities, get_runs
from clineval.engine.targets import WILDCARD, Target, parse_key
from clineval.inputs.lock import compute_fingerprint, get_lock_unit
from clineval.inputs.study import Study
from clineval.intervals.contrast import Contrast
from clineval.measures.catalogue import list_measures
from clineval.measures.measure import Measure
from clineval.measures.sample import Sample, Tally, get_observed_tally
from clineval.questions.choices.analysis_thresholds import Aims, Tuner, round_for_lock
from clineval.questions.recalibration.analysis import (
    apply_recalibration,
    compute_prior_corrections,
    cross_fit,
    fit_recalibration,
    list_recalibratable_models,
    name_fitted_view,
)
from clineval.questions.target_mix.analysis import reweight_to_mix
from clineval.results.estimates import CaveatKind, Estimate, make_caveat
from clineval.results.keys import Group, Level, View
from clineval.results.lock import (
    PROBABILITY_OUTPUTS,
    ClassMetric,
    Lock,
    MadeOn,
    ModelChoices,
    Recalibration,
    Selection,
)
from clineval.results.metrics import Method, check_can_lead
from clineval.results.wording import quote

_TIE_TOLERANCE = 1e-12
# For each metric that can be an aim, the kinds of output of which a model must give one.
_OUTPUTS_FOR_AIM = {
    "accuracy": (*PROBABILITY_OUTPUTS, "confidence"),
    "set_coverage": PROBABILITY_OUTPUTS,
    **dict.fromkeys(get_args(ClassMetric), (*PROBABILITY_OUTPUTS, "scores")),
}


def _parse_aim(key: str, study: Study) -> Target:
    target = parse_key("aim", key, study)
    if target.metric not in _OUTPUTS_FOR_AIM or (target.metric == "set_coverage" and target.label):
        raise InputError(
            f'aim: no choice can promise "{key}". An aim is accuracy (among the answered), set_coverage, or '
            "sensitivity, specificity or ppv with a class or with *, as in sensitivity:*=0.9."
        )
    if target != Target(target.metric, target.rater, label=target.label):
        raise InputError(
            f'aim: "{key}" can name a model and a class, and no more. The cohort is that of tune_on.'
        )
    return target


def _resolve_aim_classes(target: Target, model: Rater, study: Study, is_required: bool) -> list[str]:
    """Return the classes that an aim names and that the model scores."""
    scored = study.cases.select_classes(get_probabilities(model).outputs)
    if target.label == WILDCARD:
        return scored
    label = resolve_label("class", target.label, study.cases.classes)
    if label not in scored and is_required:
        raise InputError(f'aim: {model.name} gives no score for "{label}", so there is no threshold to set.')
    return [label] if label in scored else []


@blame_option("aim")
def _resolve_aims(model: Rater, is_lead: bool, aims: Mapping[str, float], study: Study) -> Aims:
    """Return what the option `aim` asks of one model.

    An aim for a named class or model overrides one for all. The leading model must suit every aim for all
    models, and another model skips those that it cannot serve.
    """
    model_names = [rater.name for rater in study.cases.select_raters("model")]
    targets = {key: _parse_aim(key, study) for key in aims}
    general_first = sorted(
        targets, key=lambda key: (targets[key].label != WILDCARD, bool(targets[key].rater))
    )
    overall: dict[str, float] = {}
    by_class: dict[str, tuple[ClassMetric, float]] = {}
    key_by_scope: dict[tuple[str, str], str] = {}
    for key in general_first:
        target = targets[key]
        if target.rater and resolve_label("model", target.rater, model_names) != model.name:
            continue
        is_required = is_lead or bool(target.rater)
        if model.output not in _OUTPUTS_FOR_AIM[target.metric]:
            if is_required:
                needs = "probabilities or a confidence" if target.metric == "accuracy" else "probabilities"
                raise InputError(f'aim: "{key}" needs {needs}, and {model.name} gives {model.output} alone.')
        elif not target.label:
            overall[target.metric] = aims[key]
        elif labels := _resolve_aim_classes(target, model, study, is_required):
            scope = (target.rater, WILDCARD if target.label == WILDCARD else labels[0])
            first_key = key_by_scope.setdefault(scope, key)
            if first_key != key:
                raise InputError(
                    f'aim: a class has one threshold, which cannot serve both "{first_key}" and "{key}". '
                    "Aim at one, and set a pass mark for the other."
                )
            by_class |= dict.fromkeys(labels, (cast(ClassMetric, target.metric), aims[key]))
    return Aims(overall, dict(sorted(by_class.items())))


def _get_locked_aims(choices: ModelChoices) -> Aims:
    """Return the aims for which these choices were made."""
    overall = filter(None, [choices.cut_off, choices.differential])
    by_class = choices.class_thresholds.items()
    return Aims(
        {threshold.metric: threshold.aim for threshold in overall},
        {label: (cast(ClassMetric, threshold.metric), threshold.aim) for label, threshold in by_class},
    )


def _compute_merits(measure: Measure, samples: Sequence[Sample], weights: Floats | None = None) -> Floats:
    """Return the measure, candidates by replicates, signed so that higher is better.

    Without weights, the one column holds the estimates.
    """
    tally = get_observed_tally if weights is None else partial(Tally, weights=weights)
    values = np.vstack(
        [Contrast(measure, ((sample, None),)).compute_term_replicates(tally) for sample in samples]
    )
    return values if measure.better == "higher" else -values


def _list_candidates(case_set: CaseSet, metric: str) -> tuple[Measure, list[Sample]]:
    """Return the measure, and a sample of each model that has it, on the cases that they all share."""
    measures = [*list_measures(), *case_set.custom_measures]
    check_can_lead("select_by", metric, measures)
    measure = next(measure for measure in measures if measure.name == metric and measure.can_lead)
    models = [
        model for model in case_set.cases.select_raters("model") if flag_usable(model, measure.needs).any()
    ]
    shared = np.all([flag_usable(model, measure.needs) for model in models], axis=0)
    samples = [
        sample for model in models for _, sample in case_set.pair_with_samples([measure], model, shared)
    ]
    samples = [sample for sample in samples if np.isfinite(_compute_merits(measure, [sample])).all()]
    if len(samples) < 2:
        raise InputError(
            f"select_by needs two or more models that have {metric} on the same cases.", option="select_by"
        )
    return measure, samples


def _find_best_model(case_set: CaseSet, metric: str) -> str:
    """Return the name of the winner of `_select_model`, without the resampling that judges it."""
    measure, samples = _list_candidates(case_set, metric)
    best = min(samples, key=lambda sample: (-_compute_merits(measure, [sample]).item(), sample.rater.name))
    return best.rater.name


def _resample_selection(
    case_set: CaseSet, measure: Measure, samples: Sequence[Sample], progress: Callable[[float], None]
) -> tuple[Floats, float]:
    """Choose again on each resample of patients, and score on those left out (Tsamardinos et al. 2018).

    Return each candidate's share of the wins, and the merit that the winner can be expected to have.
    """
    resampler = replace(case_set.resampler, scheme=replace(case_set.scheme, repaired=False))
    batches = []
    for counts, _ in resampler.draw_bootstrap():
        progress(1)  # a chance to cancel
        # A choice on one bootstrap sample is so much noisier than the real one that it often misses a truly
        # better model, and over-corrects. Two samples together hold 86% of the patients.
        is_drawn = counts + np.roll(counts, 1, axis=1) > 0
        in_sample = _compute_merits(measure, samples, is_drawn.astype(float))
        left_out = _compute_merits(measure, samples, (~is_drawn).astype(float))
        # Candidates that tie share the win, so that their order in the file changes nothing.
        wins = in_sample >= np.fmax.reduce(in_sample, axis=0) - _TIE_TOLERANCE
        wins = wins / wins.sum(axis=0)
        winner_merit = np.where(wins > 0, wins * left_out, 0).sum(axis=0)
        batches.append((wins, winner_merit, left_out.mean(axis=0)))
    wins, winner_merit, mean_merit = (np.concatenate(parts, axis=-1) for parts in zip(*batches, strict=True))
    is_defined = np.isfinite(winner_merit + mean_merit + wins.sum(axis=0))
    if not is_defined.any():
        raise InputError(
            f"select_by: {measure.name} is undefined on the left-out patients. Choose another metric.",
            option="select_by",
        )
    # Left-out patients are few and often lack a rare class, which shifts every candidate's score alike.
    # The mean of all candidates, which no selection inflates, measures that shift and takes it out.
    shift = _compute_merits(measure, samples).mean() - mean_merit[is_defined].mean()
    return wins[:, is_defined].mean(axis=1), winner_merit[is_defined].mean() + shift


def _correct_estimate(apparent: Estimate, value: float, bounds: tuple[float, float]) -> Estimate:
    """Return the winner's row with its corrected value, kept within the bounds of the measure.

    The limits span the apparent interval both where it is and moved by the correction.
    """
    value = float(np.clip(value, *bounds))
    change = value - apparent.estimate
    low, high = np.clip([apparent.conf_low + min(change, 0), apparent.conf_high + max(change, 0)], *bounds)
    return apparent._replace(
        key=apparent.key._replace(view="bias_corrected"),
        estimate=value,
        conf_low=float(low),
        conf_high=float(high),
        methods=(Method.BIAS_CORRECTED,),
        numerator=np.nan,
        spread=None,
    )


def _select_model(case_set: CaseSet, metric: str, progress: Callable[[float], None]) -> Selection:
    """Rank the models by a metric, and correct the winner's value for the luck of having won."""
    measure, samples = _list_candidates(case_set, metric)
    sign = 1 if measure.better == "higher" else -1
    requests = (case_set.request_one(measure, sample, view="candidates", always=True) for sample in samples)
    ranking = sorted(
        answer_requests(requests, progress), key=lambda row: (-sign * row.estimate, row.key.rater)
    )
    wins, merit = _resample_selection(case_set, measure, samples, progress)
    share_won = {sample.rater.name: float(share) for sample, share in zip(samples, wins, strict=True)}

    corrected = _correct_estimate(ranking[0], sign * merit, measure.get_bounds(samples[0]))
    corrected = corrected.with_caveat(make_caveat(CaveatKind.BEST_OF, len(samples)))
    models = case_set.cases.select_raters("model")
    if unranked := [quote("rater", model.name) for model in models if model.name not in share_won]:
        corrected = corrected.with_caveat(make_caveat(CaveatKind.UNRANKED, metric, format_list(unranked)))
    return Selection(tuple(ranking), corrected, share_won)


def _weight_to_target_mix(tuning: CaseSet, study: Study) -> CaseSet:
    """Return the tuning cohort under the target mix, if that is stated and the cohort has all its classes.

    A target mix that is another cohort's would let that cohort's diagnoses into the choices.
    """
    if study.target_mix is None or isinstance(study.target_mix, str):
        return tuning
    weighted = replace(reweight_to_mix(tuning, study.target_mix), cases=tuning.cases)
    return tuning if weighted.find_missing_classes(weighted.cases.truth >= 0) else weighted


def _round_recalibration(recalibration: Recalibration) -> Recalibration:
    factors = {label: round_for_lock(factor) for label, factor in sorted(recalibration.factors.items())}
    power = None if recalibration.power is None else round_for_lock(recalibration.power)
    return Recalibration(factors, power)


def _fit_recalibrations(tuning: CaseSet, study: Study, options: Options) -> dict[View, RecalibrationByModel]:
    """Return the prior corrections and then the fits, as far as they were asked for, by their views."""
    by_view: dict[View, RecalibrationByModel] = {}
    if study.training_mix is not None:
        corrections = compute_prior_corrections(tuning, study, options)
        by_view["recalibrated"] = {name: _round_recalibration(corrections[name]) for name in corrections}
    if options.recalibrate:
        by_view[name_fitted_view(study)] = {
            model.name: _round_recalibration(fit_recalibration(tuning, get_runs(model)))
            for model in list_recalibratable_models(tuning)
            if model.given.any()
        }
    return by_view


def _list_family_levels(study: Study, tuning: Cases) -> tuple[dict[str, tuple[str, ...]], ...]:
    """Return the families that a model could answer with: at each level, the ones that are new there.

    A class that only another cohort's diagnoses hold is no member, since those must change no choice.
    """
    known = set(tuning.known_classes)
    seen = {tuple(sorted(known))}
    levels = []
    for level in study.hierarchy:
        families = {}
        for name, classes in sorted(level.list_members(tuning.classes).items()):
            members = tuple(sorted(known.intersection(classes)))
            if len(members) > 1 and members not in seen:
                families[name] = members
        seen.update(families.values())
        if families:
            levels.append(families)
    return tuple(levels)


def _list_model_classes(model: Rater, tuning: Cases, study: Study, options: Options) -> tuple[str, ...]:
    """Return the classes that a model scores or, with calls alone, those that it is known to call."""
    if model.probabilities is not None:
        is_known = model.probabilities.outputs
    else:
        # Its calls in the other cohorts tell of the model, and not of their diagnoses.
        all_calls = [run.calls for run in get_runs(study.cases.get_rater(model.name))]
        used = np.concatenate([tuning.truth, *all_calls])
        is_known = np.isin(np.arange(len(tuning.classes)), used) | bool(options.classes)
    return tuple(sorted(tuning.select_classes(is_known)))


def _tune_model(
    tuning: CaseSet,
    model: Rater,
    aims: Aims,
    recalibration: Recalibration | None,
    study: Study,
    options: Options,
) -> ModelChoices:
    """Return one model's choices, with thresholds that are set on its recalibrated probabilities."""
    cases = tuning.cases
    runs: Sequence[Rater] = get_runs(model)
    classes = _list_model_classes(model, cases, study, options)
    choices = ModelChoices(model.output, classes, len(runs), recalibration)
    if not aims.overall and not aims.by_class:
        return choices
    if recalibration and recalibration.power is not None:
        # A fit flatters the patients who made it, so the thresholds are set on fits to other patients.
        runs = cross_fit(tuning, runs, options.min_confidence)
    elif recalibration:
        runs = get_runs(apply_recalibration(model, recalibration, cases.classes, options.min_confidence))
    return Tuner(cases, runs, options.level).add_thresholds(choices, aims, _list_family_levels(study, cases))


def _check_options_match_lock(lock: Lock, study: Study, options: Options) -> None:
    """Raise if an option asks for another choice. The study file that made a lock may be used with it."""
    lead = study.cases.get_rater(lock.model)
    recalibration = lock.lead_choices.recalibration
    conflicts = {
        "aim": options.aim
        and _resolve_aims(lead, True, options.aim, study) != _get_locked_aims(lock.lead_choices),
        "select_by": options.select_by not in (None, lock.made_on.selected_by),
        "recalibrate": options.recalibrate and not (recalibration and recalibration.power),
        "training_mix": options.training_mix and not recalibration,
    }
    for option, is_conflict in conflicts.items():
        if is_conflict:
            raise InputError(
                f"{option} asks for another choice than the locked one, which is applied as it is. Leave out "
                f"{option}; or leave out locked, and tune again.",
                option=option,
            )


def choose(
    all_cohorts: CaseSet,
    study: Study,
    options: Options,
    progress: Callable[[float], None],
    judge_winner: bool = True,
) -> Choices:
    """Return the choices of the study's lock or, without one, make them on its tuning cohort.

    Without `judge_winner`, the best model is chosen but its value is not corrected, which saves resampling.
    """
    if lock := study.lock:
        _check_options_match_lock(lock, study, options)
        locked = {name: model.recalibration for name, model in lock.models.items() if model.recalibration}
        return Choices(recalibrations={"recalibrated": locked}, lock=lock)
    if study.tuning is None:
        return Choices()
    cases = all_cohorts.cases.take(study.tuning.rows & (all_cohorts.cases.truth >= 0))
    cohort = Level(study.cohort, study.tuning.cohort) if study.cohort else None
    tuning = replace(all_cohorts, cases=cases, group=Group(cohort))

    selection = None
    if not options.select_by:
        lead = all_cohorts.cases.raters[0].name
    elif judge_winner:
        selection = _select_model(tuning, options.select_by, progress)
        lead = selection.apparent.key.rater
    else:
        lead = _find_best_model(tuning, options.select_by)
    names = [model.name for model in cases.select_raters("model") if model.given.any()]
    if lead not in names:
        raise InputError(
            "Nothing can be chosen: the model that leads has no case in the tuning cohort.", option="tune_on"
        )

    tuning = _weight_to_target_mix(tuning, study)
    recalibrations = _fit_recalibrations(tuning, study, options)
    # Where there is both a prior correction and a fit, the fit is locked.
    to_lock = recalibrations.get("refitted", recalibrations.get("recalibrated", {}))
    models = {}
    for name in select_featured_models(names, lead, study, options):
        progress(1)  # a chance to cancel
        model = tuning.get_rater(name)
        aims = _resolve_aims(model, name == lead, options.aim, study)
        models[name] = _tune_model(tuning, model, aims, to_lock.get(name), study, options)

    made_on = MadeOn(
        cases=len(cases),
        patients=cases.n_patients,
        fingerprint=compute_fingerprint(all_cohorts.cases.take(study.tuning.all_rows), lead),
        cohort=study.tuning.cohort,
        unit=get_lock_unit(options),
        selected_by=options.select_by,
        candidates=len(selection.ranking) if selection else None,
    )
    has_families = any(choices.family_cut_offs for choices in models.values())
    families = _list_family_levels(study, cases) if has_families else ()
    lock = Lock(lead, options.level, made_on, models, options.min_confidence, families)
    return Choices(selection, recalibrations, lock)
