"""What a planned study is expected to hold: stated by the user, or taken from a pilot."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import isclose, isfinite, nan
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

from clineval.engine.raters import each_run
from clineval.errors import InputError, did_you_mean
from clineval.inputs.cases import Cases, Flags, Floats, Rater
from clineval.inputs.study import Study
from clineval.labels import listed
from clineval.validation import plain_number

Named = Mapping[Any, float | str]
Expectation = float | str | Named | None  # for all, for those named, or not stated

FEW_PILOT_PATIENTS = 10


@dataclass(frozen=True)
class ExpectedClass:
    label: str
    share: float
    sensitivity: float = nan
    auroc: float = nan


@dataclass(frozen=True)
class Assumptions:
    classes: tuple[ExpectedClass, ...] = ()
    notes: tuple[str, ...] = ()

    def with_mix(self, mix: Named) -> "Assumptions":
        """These classes and shares, with whatever performance is already expected of them."""
        shares, notes = _shares(mix)
        known = {expected.label: expected for expected in self.classes}
        if known:
            notes.append("The stated mix replaces the pilot's.")
            if new := [label for label in shares if label not in known]:
                notes.append(f"In the stated mix but not in the pilot: {', '.join(new)}.")
            if gone := [label for label in known if label not in shares]:
                notes.append(f"In the pilot but not in the stated mix, and so left out: {', '.join(gone)}.")
        classes = (
            replace(known.get(label, ExpectedClass(label, share)), share=share)
            for label, share in shares.items()
        )
        return Assumptions(tuple(classes), (*self.notes, *notes))

    def with_performance(self, sensitivity: Expectation, auroc: Expectation) -> "Assumptions":
        labels = [expected.label for expected in self.classes]
        sensitivities, aurocs = (
            _by_class("sensitivity", sensitivity, labels),
            _by_class("auroc", auroc, labels),
        )
        classes = (
            replace(
                expected,
                sensitivity=sensitivities.get(expected.label, expected.sensitivity),
                auroc=aurocs.get(expected.label, expected.auroc),
            )
            for expected in self.classes
        )
        return replace(self, classes=tuple(classes))


def as_number(option: str, value: float | str) -> float:
    """A number, or the text of one. 5% is 0.05."""
    try:
        return float(plain_number(str(value)))
    except ValueError:
        raise InputError(f'{option} must be a number such as 0.25, got "{value}".') from None


def _shares(mix: Named) -> tuple[dict[str, float], list[str]]:
    """Shares that sum to 1, from shares, percentages or counts, with a note on how they were read."""
    amounts = {str(label): as_number("mix", amount) for label, amount in mix.items()}
    for label, amount in amounts.items():
        if not (amount > 0 and isfinite(amount)):
            raise InputError(f'mix: the share of "{label}" must be above 0, got {amount:g}.')
    total = sum(amounts.values())
    if len(amounts) == 1:
        (label,) = amounts
        if total >= 1:
            raise InputError(
                f'mix: a lone class needs a share under 1, such as 0.05; got {total:g} for "{label}".'
            )
        return {label: total, f"not {label}": 1 - total}, []

    if isclose(total, 1):
        notes = []
    elif isclose(total, 1, abs_tol=0.021) or isclose(total, 100, abs_tol=2.1):
        notes = [f"The mix sums to {total:g}, and was scaled to sum to 1."]
    elif all(amount.is_integer() for amount in amounts.values()):
        notes = [f"The mix was read as counts out of {total:,.0f}."]
    else:
        raise InputError(
            f"mix must be shares that sum to 1, percentages or counts, but it sums to {total:g}. "
            "Name every class, or add one such as Other for the rest."
        )
    return {label: amount / total for label, amount in amounts.items()}, notes


def _by_class(metric: str, stated: Expectation, labels: list[str]) -> dict[str, float]:
    if stated is None:
        return {}
    given = stated if isinstance(stated, Mapping) else dict.fromkeys(labels, stated)
    values = {str(label): as_number(metric, value) for label, value in given.items()}
    for label, value in values.items():
        if label not in labels:
            raise InputError(
                f'{metric}: "{label}" is not one of {listed(labels)}.{did_you_mean(label, labels)}'
            )
        if not 0 < value < 1:
            raise InputError(
                f"{metric} must be above 0 and under 1, such as 0.85, got {value:g}. "
                "Give the lowest value that you think likely."
            )
    return values


def from_pilot(study: Study) -> Assumptions:
    """The class mix and the first rater's performance, in the first cohort."""
    cases, notes = study.cases, [note.with_advice for note in study.notes]
    if study.cohort and len(levels := cases.factors[study.cohort].levels) > 1:
        cases = cases.take(cases.factors[study.cohort].codes == 0)
        notes.append(f'Cohorts are never pooled, so the pilot is "{levels[0]}". Choose another with where.')
    usable = (cases.truth >= 0) & cases.raters[0].given
    if not usable.all():
        notes.append(f"Cases left out for want of a reference diagnosis or a read: {np.sum(~usable):,}.")
    cases = cases.take(usable)
    if np.count_nonzero(cases.class_sizes) < 2:
        raise InputError(
            "A pilot needs a reference diagnosis in at least two classes. Check truth, or give mix."
        )

    # A patient's slides share one unit of weight.
    _, person, slides = np.unique(cases.patient, return_inverse=True, return_counts=True)
    weights = 1 / slides[person]
    sizes = np.bincount(cases.truth, weights)
    classes = tuple(_piloted_class(cases, int(code), weights) for code in np.flatnonzero(sizes))
    notes.append(
        f'The pilot is "{cases.raters[0].name}" on {len(cases):,} cases from {cases.n_patients:,} patients, '
        "each patient counted once. A sensitivity or AUROC v from n patients is taken as (nv + 1)/(n + 2), "
        "so that 3 right out of 3 is 0.8."
    )
    if runs := cases.raters[0].runs:
        notes.append(f"Its performance is the mean over its {len(runs)} runs.")
    if few := [
        cases.classes[code] for code in np.flatnonzero(sizes) if round(sizes[code]) < FEW_PILOT_PATIENTS
    ]:
        notes.append(
            f"Fewer than {FEW_PILOT_PATIENTS} pilot patients make the share and performance of these classes "
            f"rough: {', '.join(few)}. State better figures if you have them."
        )
    return Assumptions(classes, tuple(notes))


def _piloted_class(cases: Cases, code: int, weights: Floats) -> ExpectedClass:
    runs, inside = each_run(cases.raters[0]), cases.truth == code
    size = weights[inside].sum()
    return ExpectedClass(
        cases.classes[code],
        share=float(size / weights.sum()),
        sensitivity=_mean([_piloted_sensitivity(run, code, inside, weights) for run in runs]),
        auroc=_mean([_piloted_auroc(run, code, inside, weights) for run in runs]),
    )


def _mean(of_runs: list[float]) -> float:
    defined = [value for value in of_runs if isfinite(value)]
    return sum(defined) / len(defined) if defined else nan


def _piloted_sensitivity(rater: Rater, code: int, inside: Flags, weights: Floats) -> float:
    size = weights[inside & rater.given].sum()
    if not (rater.makes_calls and size):
        return nan
    return _shrunk(weights[inside & (rater.calls == code)].sum() / size, size)


def _piloted_auroc(rater: Rater, code: int, inside: Flags, weights: Floats) -> float:
    held = rater.probabilities
    if held is None or not held.outputs[code]:
        return nan
    inside, weights = inside[held.present], weights[held.present]
    smaller_side = min(weights[inside].sum(), weights[~inside].sum())
    if smaller_side == 0:
        return nan
    ranks = rankdata(held.for_ranking[held.present, code])  # log odds may be infinite
    return _shrunk(roc_auc_score(inside, ranks, sample_weight=weights), smaller_side)


def _shrunk(value: float, patients: float) -> float:
    """Towards one half, where intervals are widest: a lucky pilot must not promise a small study."""
    return float((patients * value + 1) / (patients + 2))
