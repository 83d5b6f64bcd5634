"""Measures of who is in a cohort: gaps between groups, the class mix, missing references and referrals."""

import numpy as np

from clineval.core.cases import Floats
from clineval.measures.bins import Bins
from clineval.measures.counts import call_counts, count_cases_where
from clineval.measures.measure import declare_metric, measure, proportion
from clineval.measures.sample import Sample, Tally, build_class_bins, get_observed_tally, memoize
from clineval.measures.unseen import Unseen
from clineval.results.metrics import GROUP_TEST

# The analysis of cohorts and subgroups gives its rows.
declare_metric(
    GROUP_TEST,
    "Chi-square between groups",
    "the generalised Cochran–Mantel–Haenszel statistic of correct against wrong, stratified by true class",
    needs="two cohorts",
    bounds=(0, np.inf),
    better=None,
    decimals=2,
)


@memoize
def _build_target_class_bins(sample: Sample) -> Bins:
    assert sample.target_rows is not None
    return build_class_bins(Sample(sample.cases, sample.rater, sample.target_rows))


@memoize
def _compute_prevalence_shift(tally: Tally) -> Floats:
    """Return each class's share in the target cohort less its share here. Both cohorts are resampled."""
    counts = call_counts(tally)
    target = _build_target_class_bins(tally.sample) @ tally.weights
    return target / target.sum(axis=0) - counts.true / counts.total


@measure(
    "mix_effect",
    "Effect of the class mix",
    "accuracy under the class mix of the target cohort − accuracy under the cohort's own",
    needs="two cohorts",
    is_share=True,
    bounds=(-1, 1),
    better=None,
)
def mix_effect(tally: Tally, unseen: Unseen) -> Floats:
    """Return the part of a gap in accuracy that the class mixes explain: Σ prevalence shift × sensitivity."""
    sample = tally.sample
    counts = call_counts(tally)
    extra = unseen.share_among_classes(sample.class_patients)
    # A case found raises the effect if its class is commoner in the target, and lowers it otherwise.
    is_commoner_in_target = _compute_prevalence_shift(get_observed_tally(sample)) > 0
    is_found = is_commoner_in_target if unseen.raises else ~is_commoner_in_target
    sensitivity = (counts.tp + extra * is_found) / (counts.true + extra)
    return np.sum((_compute_prevalence_shift(tally) * sensitivity)[sample.present], axis=0, keepdims=True)


@proportion(
    "no_reference_rate",
    "No reference diagnosis",
    "$cases with no reference diagnosis / all $cases",
    needs="unscored",
    better=None,
)
def no_reference_rate(tally: Tally) -> tuple[Floats, Floats]:
    """Return the cases whose reference is blank or unknown, and all cases."""
    return count_cases_where(tally, tally.sample.truth < 0)


def best_case_accuracy(tally: Tally) -> tuple[Floats, Floats]:
    """Return the counts of accuracy, with every call on an unscored case taken to be right.

    Plain accuracy takes them all to be wrong.
    """
    calls, truth = tally.sample.calls, tally.sample.truth
    return count_cases_where(tally, (calls >= 0) & ((calls == truth) | (truth < 0)))


# The analysis of referrals gives these rows, by contraction (Lakkaraju et al. 2017).
_REFERRAL_TRAITS = {"is_share": True, "needs": "referrals", "decimals": 3}
declare_metric("referral_rate", "Referred", "$cases referred / $cases seen", better=None, **_REFERRAL_TRAITS)
for _scope, _classes in (("overall", "the classes sought"), ("class", "the class")):
    declare_metric(
        "cases_found",
        "Share found",
        f"referred $cases of {_classes} / $cases seen",
        scope=_scope,
        **_REFERRAL_TRAITS,
    )
    declare_metric(
        "contraction_bound",
        "Bound",
        "$cases that the model would refer and that the most lenient doctor did not / $cases seen",
        scope=_scope,
        better=None,
        **_REFERRAL_TRAITS,
    )
