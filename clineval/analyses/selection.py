"""The winner among many candidates, and how much of its lead is luck (Tsamardinos et al. 2018)."""

from dataclasses import dataclass, replace

import numpy as np

from clineval.analyses.estimates import Estimate
from clineval.analyses.rows import alone
from clineval.analyses.setting import Setting, usable
from clineval.errors import InputError, did_you_mean
from clineval.inputs.cases import Floats
from clineval.labels import listed
from clineval.measures.catalogue import CATALOGUE
from clineval.measures.measure import Measure
from clineval.measures.sample import Sample, Tally, observed
from clineval.measures.unseen import Unseen

CORRECTED = "bias_corrected"
METHOD = "bootstrap bias correction: chosen on the drawn patients, scored on those left out"


@dataclass(frozen=True)
class Selection:
    ranking: list[Estimate]  # best first, on the cases that all candidates share
    corrected: Estimate
    share_won: dict[str, float]  # of the resamples

    @property
    def apparent(self) -> Estimate:
        return self.ranking[0]


def _measure_to_choose_by(name: str) -> Measure:
    known = {
        each.name: each
        for each in CATALOGUE
        if each.scope == "overall" and each.better and each.needs != "agreement"
    }
    if name not in known:
        raise InputError(
            f'select_by must be an overall metric such as balanced_accuracy, got "{name}".'
            + did_you_mean(name, known)
        )
    return known[name]


def _merit(measure: Measure, tally: Tally) -> Floats:
    """One row of replicates, higher for better."""
    assert measure.compute is not None
    values = measure.compute(tally, Unseen(tally.sample))
    return values if measure.better == "higher" else -values


def _choose_and_score(
    setting: Setting, measure: Measure, samples: list[Sample]
) -> tuple[Floats, Floats, Floats]:
    """For each resample: the winner, and its merit and the field's mean merit on those left out."""
    resampler = replace(setting.resampler, scheme=replace(setting.scheme, repaired=False))
    pieces = []
    for counts, _ in resampler.bootstrap():
        # A choice on one bootstrap sample is so much noisier than the real one that it often misses a truly
        # better model, and over-corrects. Two samples together hold 86% of the patients.
        drawn = counts + np.roll(counts, 1, axis=1) > 0
        chosen_on, scored_on = (
            np.vstack([_merit(measure, Tally(sample, weights)) for sample in samples])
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
            f"select_by: {measure.name} is undefined on the left-out patients. Choose another metric."
        )
    return wins[:, scored].mean(axis=1), winner[scored], field[scored]


def select(setting: Setting, metric: str) -> Selection:
    measure, models = _measure_to_choose_by(metric), setting.cases.with_role("model")
    able = [model for model in models if usable(model, measure.needs).any()]
    shared = np.all([usable(model, measure.needs) for model in able], axis=0)
    samples = [sample for model in able for _, sample in setting.samples_for([measure], model, shared)]
    samples = [sample for sample in samples if np.isfinite(_merit(measure, observed(sample))).all()]
    if len(samples) < 2:
        raise InputError(f"select_by needs two or more models that have {metric} on the same cases.")
    unranked = [model.name for model in models if model not in [sample.rater for sample in samples]]
    sign = 1 if measure.better == "higher" else -1
    rows = replace(setting, metrics=frozenset()).answer(
        alone(measure, each, view="candidates") for each in samples
    )
    ranking = sorted(rows, key=lambda row: (-sign * row.estimate, row.rater))
    share_won, winner, field = _choose_and_score(setting, measure, samples)

    # Left-out patients are few and often lack a rare class, which shifts every candidate's score alike.
    # The whole field's mean, which no selection inflates, measures that shift and takes it out.
    shift = np.vstack([_merit(measure, observed(sample)) for sample in samples]).mean() - field.mean()
    value, apparent = float(np.clip(sign * (winner.mean() + shift), *measure.bounds)), ranking[0]
    # The limits span the apparent interval both where it is and moved by the correction.
    moved = value - apparent.estimate
    low, high = np.clip(
        [apparent.conf_low + min(moved, 0), apparent.conf_high + max(moved, 0)], *measure.bounds
    )
    corrected = apparent._replace(
        view=CORRECTED,
        estimate=value,
        conf_low=float(low),
        conf_high=float(high),
        method=METHOD,
        numerator=np.nan,
    ).noting(f"best of {len(samples)} candidates" + f"; no {metric} for {listed(unranked)}" * bool(unranked))
    return Selection(
        ranking,
        corrected,
        {each.rater.name: float(won) for each, won in zip(samples, share_won, strict=True)},
    )
