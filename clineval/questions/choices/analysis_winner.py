"""The winner among many candidates, and how much of its lead is luck (after Tsamardinos et al. 2018)."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from clineval.core.cases import Floats
from clineval.core.errors import InputError
from clineval.core.labels import format_list
from clineval.engine.case_set import CaseSet
from clineval.engine.estimates import answer
from clineval.engine.raters import usable
from clineval.intervals.contrast import Contrast
from clineval.measures.catalogue import find_measure, list_measures
from clineval.measures.measure import Measure
from clineval.measures.sample import Sample, Tally, get_observed_tally
from clineval.results.caveats import CaveatKind, caveat
from clineval.results.lock import Selection
from clineval.results.methods import Method
from clineval.results.metrics import check_can_lead
from clineval.results.quotes import quote


def _merit(measure: Measure, sample: Sample, weights: Floats | None = None) -> Floats:
    """One row of replicates, higher for better. Without weights, the estimate."""
    tally = get_observed_tally if weights is None else partial(Tally, weights=weights)
    (values,) = Contrast(measure, ((sample, None),)).compute_replicates(tally)
    return values if measure.better == "higher" else -values


def _choose_and_score(
    case_set: CaseSet, measure: Measure, samples: list[Sample], progress: Callable[[float], None]
) -> tuple[Floats, Floats, Floats]:
    """For each resample: the winner, and its merit and the field's mean merit on those left out."""
    resampler = replace(case_set.resampler, scheme=replace(case_set.scheme, repaired=False))
    pieces = []
    for counts, _ in resampler.draw_bootstrap():
        progress(1)  # a chance to cancel
        # A choice on one bootstrap sample is so much noisier than the real one that it often misses a truly
        # better model, and over-corrects. Two samples together hold 86% of the patients.
        drawn = counts + np.roll(counts, 1, axis=1) > 0
        chosen_on, scored_on = (
            np.vstack([_merit(measure, sample, weights) for sample in samples])
            for weights in (drawn.astype(float), (~drawn).astype(float))
        )
        # Candidates that tie share the win, so that their order in the file changes nothing.
        wins = chosen_on >= np.fmax.reduce(chosen_on, axis=0) - 1e-12
        wins = wins / wins.sum(axis=0)
        pieces.append((wins, np.where(wins > 0, wins * scored_on, 0).sum(axis=0), scored_on.mean(axis=0)))
    wins, winner, field = (np.concatenate(parts, axis=-1) for parts in zip(*pieces, strict=True))
    scored = np.isfinite(winner + field + wins.sum(axis=0))
    if not scored.any():
        raise InputError(
            f"select_by: {measure.name} is undefined on the left-out patients. Choose another metric.",
            option="select_by",
        )
    return wins[:, scored].mean(axis=1), winner[scored], field[scored]


def _candidates(case_set: CaseSet, metric: str) -> tuple[Measure, list[Sample]]:
    check_can_lead("select_by", metric, list_measures())
    measure, models = find_measure(metric, "overall"), case_set.cases.select_raters("model")
    able = [model for model in models if usable(model, measure.needs).any()]
    shared = np.all([usable(model, measure.needs) for model in able], axis=0)
    samples = [sample for model in able for _, sample in case_set.samples_for([measure], model, shared)]
    samples = [sample for sample in samples if np.isfinite(_merit(measure, sample)).all()]
    if len(samples) < 2:
        raise InputError(
            f"select_by needs two or more models that have {metric} on the same cases.", option="select_by"
        )
    return measure, samples


def best_model(case_set: CaseSet, metric: str) -> str:
    """The winner of `select`, without the resampling that judges it."""
    measure, samples = _candidates(case_set, metric)
    return min((-_merit(measure, each).item(), each.rater.name) for each in samples)[1]


def select(case_set: CaseSet, metric: str, progress: Callable[[float], None]) -> Selection:
    measure, samples = _candidates(case_set, metric)
    unranked = [
        model.name
        for model in case_set.cases.select_raters("model")
        if model not in [sample.rater for sample in samples]
    ]
    sign = 1 if measure.better == "higher" else -1
    rows = answer(
        (case_set.request_one(measure, each, view="candidates", always=True) for each in samples), progress
    )
    ranking = sorted(rows, key=lambda row: (-sign * row.estimate, row.key.rater))
    share_won, winner, field = _choose_and_score(case_set, measure, samples, progress)

    # Left-out patients are few and often lack a rare class, which shifts every candidate's score alike.
    # The whole field's mean, which no selection inflates, measures that shift and takes it out.
    shift = np.vstack([_merit(measure, sample) for sample in samples]).mean() - field.mean()
    bounds = measure.get_bounds(samples[0])
    value, apparent = float(np.clip(sign * (winner.mean() + shift), *bounds)), ranking[0]
    # The limits span the apparent interval both where it is and moved by the correction.
    moved = value - apparent.estimate
    low, high = np.clip([apparent.conf_low + min(moved, 0), apparent.conf_high + max(moved, 0)], *bounds)
    corrected = apparent._replace(
        key=apparent.key._replace(view="bias_corrected"),
        estimate=value,
        conf_low=float(low),
        conf_high=float(high),
        methods=(Method.BIAS_CORRECTED,),
        numerator=np.nan,
        spread=None,
    ).with_caveat(caveat(CaveatKind.BEST_OF, len(samples)))
    if unranked:
        corrected = corrected.with_caveat(
            caveat(CaveatKind.UNRANKED, metric, format_list(quote("rater", name) for name in unranked))
        )
    return Selection(
        tuple(ranking),
        corrected,
        {each.rater.name: float(won) for each, won in zip(samples, share_won, strict=True)},
    )
