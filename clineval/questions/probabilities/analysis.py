"""What is amiss with a model's probabilities: are they rebalanced, too sure, absent or clipped?"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from clineval.core.cases import Flags, Rater
from clineval.engine.context import Context
from clineval.engine.raters import in_any_run, usable
from clineval.measures.sample import Sample
from clineval.questions.probabilities.results import ProbabilityFinding
from clineval.results.estimates import Estimate
from clineval.results.findings import Finding, FindingKind
from clineval.results.methods import CLIP, FEW_CASES

SIGNIFICANCE = 0.01
# In a very large study any trifle is beyond chance; the rare classes must also be this far over-predicted.
MOST_OE_OF_RARE = 0.9


@dataclass(frozen=True)
class Tilt:
    """Rare classes are those with some cases, but less than an equal share of them."""

    p_value: float
    n_rare: int
    rare_observed: float
    rare_expected: float

    @property
    def looks_rebalanced(self) -> bool:
        return self.p_value < SIGNIFICANCE and self.rare_observed < MOST_OE_OF_RARE * self.rare_expected


def tilt_towards_rare(sample: Sample) -> Tilt:
    """A one-sided score test of residuals along rarity, −ln(cases of the class).

    Each patient's rarity scale is counted from the other patients, so that a class which came up
    short by chance does not testify against itself. A class with no case takes no part: the study
    may have left it out, which says nothing of how the model was trained.
    """
    held = sample.probabilities
    classes = np.flatnonzero(held.outputs & sample.present)
    if len(classes) < 2:
        return Tilt(1.0, 0, 0.0, 0.0)
    values = held.values[:, classes]
    outcome = sample.truth[:, None] == classes
    own = np.zeros((sample.n_patients, values.shape[1]))
    cases, columns = np.nonzero(outcome)
    np.add.at(own, (sample.patient[cases], columns), 1)
    observed, expected = own.sum(axis=0), values.sum(axis=0)
    if held.exclusive:  # given that the case is of one of these classes
        values = values / np.maximum(values.sum(axis=1, keepdims=True), CLIP)
    rarity = -np.log(observed - own[sample.patient] + 0.5)
    rarity -= rarity.mean(axis=1, keepdims=True)
    scores = np.bincount(sample.patient, ((outcome - values) * rarity).sum(axis=1))
    if held.exclusive:
        variance = ((values * rarity**2).sum(axis=1) - (values * rarity).sum(axis=1) ** 2).sum()
    else:
        variance = (values * (1 - values) * rarity**2).sum()
    variance = max(variance, ((scores - scores.mean()) ** 2).sum())
    rare = observed < observed.mean()
    return Tilt(
        float(ndtr(scores.sum() / np.sqrt(variance))) if variance > 0 else 1.0,
        int(rare.sum()),
        float(observed[rare].sum()),
        float(expected[rare].sum()),
    )


def _rebalanced(sample: Sample) -> dict[str, float]:
    """Of a model with runs, if most of them look so. The numbers are then the means of those."""
    tilts = [tilt for tilt in map(tilt_towards_rare, sample.runs_or_self) if tilt.looks_rebalanced]
    if 2 * len(tilts) <= len(sample.runs_or_self):
        return {}
    means = np.mean([(tilt.n_rare, tilt.rare_observed, tilt.rare_expected) for tilt in tilts], axis=0)
    return dict(zip(("rare_classes", "observed", "expected"), means.tolist(), strict=True))


def _clipped_cases(sample: Sample) -> int:
    """In any run."""
    clipped = np.zeros(len(sample.cases), dtype=bool)
    for run in sample.runs_or_self:
        held = run.probabilities
        clipped[run.rows] |= (held.values[np.arange(len(run)), run.truth] < CLIP) & held.outputs[run.truth]
    return int(clipped.sum())


def _without_scores(run: Rater) -> Flags:
    if run.confidence is not None:
        return (run.calls >= 0) & ~usable(run, "top call")
    return run.given & ~usable(run, "scores") & (run.probabilities is not None)


def _faults(
    model: Rater, sample: Sample | None, top_call: Estimate | None
) -> Iterator[tuple[FindingKind, dict[str, float]]]:
    if sample and (numbers := _rebalanced(sample)):
        yield ProbabilityFinding.REBALANCED, numbers
    if top_call and top_call.conf_high < 1:
        yield ProbabilityFinding.OVER_CONFIDENT, {}
    if top_call and top_call.conf_low > 1:
        yield ProbabilityFinding.UNDER_CONFIDENT, {}
    if sample and (clipped := _clipped_cases(sample)):
        yield ProbabilityFinding.CLIPPED, {"cases": clipped}
    if count := int(in_any_run(model, _without_scores).sum()):
        yield ProbabilityFinding.NO_PROBABILITIES, {"count": count, "total": int(model.given.sum())}


def faults_of_probabilities(context: Context) -> Iterator[Finding]:
    for cohort in context.scored:
        for model in cohort.models_in(cohort.main):
            top_call = context.estimates.get("top_call_oe_ratio", model.name, group=cohort.group)
            for kind, numbers in _faults(model, cohort.main.sample(model, "probabilities"), top_call):
                yield Finding(kind, cohort.group, model.name, numbers=numbers)


def class_to_watch(context: Context) -> Iterator[Finding]:
    """Corrections for imbalance show in the rarest class that has enough cases to show its calibration."""
    for cohort in context.scored if context.study.uncorrected else ():
        sizes = cohort.finished.size.classes
        enough = [name for name, size in sizes.items() if size >= FEW_CASES]
        rarest = min(enough if len(enough) > 1 else sizes, key=sizes.__getitem__)
        yield Finding(ProbabilityFinding.CORRECTIONS, cohort.group, names=(rarest,))
