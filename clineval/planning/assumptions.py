"""The class mix and performance expected of a planned study: stated by the user, or taken from a pilot."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import isclose, isfinite, nan
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

from clineval.core.cases import Cases, Flags, Floats, Rater
from clineval.core.errors import InputError, suggest_nearest
from clineval.core.labels import format_list
from clineval.core.validation import normalise_number
from clineval.engine.raters import get_runs
from clineval.inputs.study import Study

NumbersByName = Mapping[Any, float | str]
Expectation = float | str | NumbersByName | None  # for all, for those named, or not stated

_FEW_PILOT_PATIENTS = 10
_ROUNDING_OF_SHARES = 0.021  # by which stated shares may miss a sum of 1
_ROUNDING_OF_PERCENTAGES = 2.1


@dataclass(frozen=True)
class ExpectedClass:
    """One class's share of the patients, and the performance expected for it; NaN where that is unknown."""

    label: str
    share: float
    sensitivity: float = nan
    auroc: float = nan


@dataclass(frozen=True)
class Assumptions:
    """What is expected of each class, with notes on where that came from."""

    classes: tuple[ExpectedClass, ...] = ()
    notes: tuple[str, ...] = ()

    def replace_mix(self, mix: NumbersByName) -> "Assumptions":
        """Return assumptions with these classes and shares, and any performance already expected of them."""
        shares, notes = _parse_mix(mix)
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

    def replace_performance(self, sensitivity: Expectation, auroc: Expectation) -> "Assumptions":
        """Return the assumptions with the stated values. What is not stated stays as it was."""
        labels = [expected.label for expected in self.classes]
        sensitivities = _parse_performance("sensitivity", sensitivity, labels)
        aurocs = _parse_performance("auroc", auroc, labels)
        classes = (
            replace(
                expected,
                sensitivity=sensitivities.get(expected.label, expected.sensitivity),
                auroc=aurocs.get(expected.label, expected.auroc),
            )
            for expected in self.classes
        )
        return replace(self, classes=tuple(classes))


def parse_option(option: str, value: float | str) -> float:
    """Return the value of an option that is a number, or the text of one. 5% is 0.05."""
    try:
        return float(normalise_number(str(value)))
    except ValueError:
        raise InputError(f'{option} must be a number such as 0.25, got "{value}".') from None


def _parse_mix(mix: NumbersByName) -> tuple[dict[str, float], list[str]]:
    """Return shares that sum to 1, from shares, percentages or counts, with notes on how they were read."""
    amounts = {str(label): parse_option("mix", amount) for label, amount in mix.items()}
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
    elif isclose(total, 1, abs_tol=_ROUNDING_OF_SHARES) or isclose(
        total, 100, abs_tol=_ROUNDING_OF_PERCENTAGES
    ):
        notes = [f"The mix sums to {total:g}, and was scaled to sum to 1."]
    elif all(amount.is_integer() for amount in amounts.values()):
        notes = [f"The mix was read as counts out of {total:,.0f}."]
    else:
        raise InputError(
            f"mix must be shares that sum to 1, percentages or counts, but it sums to {total:g}. "
            "Name every class, or add one such as Other for the rest."
        )
    return {label: amount / total for label, amount in amounts.items()}, notes


def _parse_performance(metric: str, stated: Expectation, labels: list[str]) -> dict[str, float]:
    """Return the stated value of a metric for each class that has one."""
    if stated is None:
        return {}
    given = stated if isinstance(stated, Mapping) else dict.fromkeys(labels, stated)
    values = {str(label): parse_option(metric, value) for label, value in given.items()}
    for label, value in values.items():
        if label not in labels:
            raise InputError(
                f'{metric}: "{label}" is not one of {format_list(labels)}.{suggest_nearest(label, labels)}'
            )
        if not 0 < value < 1:
            raise InputError(
                f"{metric} must be above 0 and under 1, such as 0.85, got {value:g}. "
                "Give the lowest value that you think likely."
            )
    return values


def estimate_assumptions(study: Study) -> Assumptions:
    """Return a pilot's class mix and its first rater's performance, in its first cohort."""
    cases, selection_notes = _select_pilot_cases(study)
    # A patient's cases share one unit of weight.
    _, patient, cases_per_patient = np.unique(cases.patient, return_inverse=True, return_counts=True)
    weights = 1 / cases_per_patient[patient]
    class_patients = np.bincount(cases.truth, weights)
    codes = np.flatnonzero(class_patients).tolist()

    rater = cases.raters[0]
    notes = [
        *(note.with_advice for note in study.notes),
        *selection_notes,
        f'The pilot is "{rater.name}" on {len(cases):,} cases from {cases.n_patients:,} patients, '
        "each patient counted once. A sensitivity or AUROC v from n patients is taken as (nv + 1)/(n + 2), "
        "so that 3 right out of 3 is 0.8.",
    ]
    if rater.runs:
        notes.append(f"Its performance is the mean over its {len(rater.runs)} runs.")
    rare = [cases.classes[code] for code in codes if round(class_patients[code]) < _FEW_PILOT_PATIENTS]
    if rare:
        notes.append(
            f"Fewer than {_FEW_PILOT_PATIENTS} pilot patients make the share and performance of these "
            f"classes rough: {', '.join(rare)}. State better figures if you have them."
        )
    return Assumptions(tuple(_estimate_class(cases, code, weights) for code in codes), tuple(notes))


def _select_pilot_cases(study: Study) -> tuple[Cases, list[str]]:
    """Return the first cohort's cases that have a diagnosis and a read, with notes on what was left out."""
    cases = study.cases
    notes = []
    cohorts = cases.factors[study.cohort] if study.cohort else None
    if cohorts and len(cohorts.levels) > 1:
        cases = cases.take(cohorts.codes == 0)
        notes.append(
            f'Cohorts are never pooled, so the pilot is "{cohorts.levels[0]}". Choose another with where.'
        )
    usable = (cases.truth >= 0) & cases.raters[0].given
    if not usable.all():
        notes.append(f"Cases left out for want of a reference diagnosis or a read: {np.sum(~usable):,}.")
    cases = cases.take(usable)
    if np.count_nonzero(cases.class_sizes) < 2:
        raise InputError(
            "A pilot needs a reference diagnosis in at least two classes. Check truth, or give mix."
        )
    return cases, notes


def _estimate_class(cases: Cases, code: int, weights: Floats) -> ExpectedClass:
    runs = get_runs(cases.raters[0])
    in_class = cases.truth == code
    return ExpectedClass(
        cases.classes[code],
        share=float(weights[in_class].sum() / weights.sum()),
        sensitivity=_average_finite([_estimate_sensitivity(run, code, in_class, weights) for run in runs]),
        auroc=_average_finite([_estimate_auroc(run, code, in_class, weights) for run in runs]),
    )


def _average_finite(values: list[float]) -> float:
    finite = [value for value in values if isfinite(value)]
    return sum(finite) / len(finite) if finite else nan


def _estimate_sensitivity(rater: Rater, code: int, in_class: Flags, weights: Floats) -> float:
    n_patients = weights[in_class & rater.given].sum()
    if not (rater.makes_calls and n_patients):
        return nan
    return _shrink_to_half(weights[in_class & (rater.calls == code)].sum() / n_patients, n_patients)


def _estimate_auroc(rater: Rater, code: int, in_class: Flags, weights: Floats) -> float:
    probabilities = rater.probabilities
    if probabilities is None or not probabilities.outputs[code]:
        return nan
    rows = probabilities.present
    in_class, weights = in_class[rows], weights[rows]
    smaller_side = min(weights[in_class].sum(), weights[~in_class].sum())
    if smaller_side == 0:
        return nan
    ranks = rankdata(probabilities.ranking_scores[rows, code])  # log odds may be infinite
    return _shrink_to_half(roc_auc_score(in_class, ranks, sample_weight=weights), smaller_side)


def _shrink_to_half(value: float, n_patients: float) -> float:
    """Move a value towards 0.5, where intervals are widest: a lucky pilot must not promise a small study."""
    return float((n_patients * value + 1) / (n_patients + 2))
