"""Compare each model's results between cohorts, and between subgroups: in pairs, and by a stratified test."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtrc

from clineval.core.cases import Flags, Floats, Ints, Rater
from clineval.core.labels import format_count
from clineval.core.options import Options
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.cohorts import drop_unscored, split_by_level, unfix_class_mix
from clineval.engine.context import Context, Output
from clineval.engine.requests import list_comparable_measures
from clineval.inputs.coding.grouping import MISSING_LEVEL
from clineval.intervals.contrast import Contrast
from clineval.measures.catalogue import find_measure, list_measures
from clineval.measures.runs import average_runs_by_case
from clineval.measures.sample import Sample
from clineval.questions.groups.results import GroupFinding
from clineval.results.doubts import Finding
from clineval.results.estimates import CaveatKind, Estimate, Key, make_caveat
from clineval.results.keys import ALL_CASES, Group, Level, make_test_group
from clineval.results.metrics import GROUP_TEST, Method

_MAX_LEVELS_IN_PAIRS = 6
_MIN_PATIENTS_IN_SUBGROUP = 30  # a smaller one is reported as too small to tell
_COMPARED_CLASS_METRICS = ("sensitivity", "ppv")
# A group whose number correct has less variance than this gets a continuity correction. Without it, one
# error among five patients would be significant wherever errors are rare.
_SMALL_VARIANCE = 1.5
_NEGLIGIBLE = 1e-9

Item = TypeVar("Item")


def compare_subgroups(context: Context) -> Iterator[Output]:
    """Yield the comparisons between each cohort's subgroups, and a finding for each small subgroup."""
    for cohort in context.scored_cohorts:
        make_group = partial(Group, cohort.group.cohort)
        for column, sizes in cohort.summary.subgroups.items():
            yield from _compare_levels(
                cohort.main, column, cohort.featured_models, make_group, context.options
            )
            for group, size in sizes.items():
                if size.patients < _MIN_PATIENTS_IN_SUBGROUP:
                    yield Finding(GroupFinding.SMALL_SUBGROUP, group, numbers={"patients": size.patients})


def compare_cohorts(context: Context) -> Iterator[Output]:
    """Yield the comparisons between the cohorts, and a finding if any patient is in several."""
    cases, column = context.study.cases, context.study.cohort
    if column is None:
        return
    if models := dict.fromkeys(name for cohort in context.scored_cohorts for name in cohort.featured_models):
        yield from _compare_levels(drop_unscored(context.all_cases), column, models, Group, context.options)
    patient_and_cohort = np.unique(np.column_stack([cases.patient, cases.factors[column].codes]), axis=0)
    if n_shared := int((np.bincount(patient_and_cohort[:, 0]) > 1).sum()):
        yield Finding(GroupFinding.SHARED_PATIENTS, ALL_CASES, numbers={"patients": n_shared})


def choose_pairs(sizes: Mapping[Item, int]) -> list[tuple[Item, Item]]:
    """Return the pairs of groups to compare: all or, if there are many groups, each against the largest."""
    if len(sizes) <= _MAX_LEVELS_IN_PAIRS:
        return list(combinations(sizes, 2))
    largest = max(sizes, key=sizes.__getitem__)
    return [(group, largest) for group in sizes if group != largest]


def _compare_levels(
    case_set: CaseSet,
    column: str,
    models: Iterable[str],
    make_group: Callable[[Level], Group],
    options: Options,
) -> Iterator[Request | Estimate]:
    """Yield each model's test across a column's levels, and its differences between pairs of them.

    One case set serves all levels, so a patient with cases in two of them stays one unit.
    """
    joint = replace(unfix_class_mix(case_set), strata=case_set.cases.factors[column].codes)
    levels = split_by_level(joint.cases, column)
    masks = {make_group(level): mask for level, mask in levels.items() if level.value != MISSING_LEVEL}
    pairs = choose_pairs({group: int(mask.sum()) for group, mask in masks.items()})
    # The test goes with any measure of calls, so that `metrics` does not change the finding.
    wants_calls = any(joint.wants(measure.name) for measure in list_measures("calls"))
    for model in map(joint.get_rater, models):
        if pairs and (wants_calls or joint.wants(GROUP_TEST)) and (sample := joint.get_sample(model)):
            key = Key(GROUP_TEST, model.name, group=make_test_group(column, joint.group.cohort))
            yield _run_stratified_test(sample, masks, key, options)
        for pair in pairs:
            differences = _compare_pair(joint, model, [masks[group] for group in pair], pair)
            yield from (difference for difference in differences if joint.wants(difference.key.metric))


def _compare_pair(
    joint: CaseSet, model: Rater, masks: Sequence[Flags], groups: Sequence[Group]
) -> Iterator[Request | Estimate]:
    """Yield a request for the first group minus the second, for each measure that both have.

    Macro averages are compared over the classes that both groups hold, or they would differ by those.
    """
    measures = [
        measure
        for measure in list_comparable_measures(joint)
        if measure.scope == "overall" or measure.name in _COMPARED_CLASS_METRICS
    ]
    first_samples, second_samples = (dict(joint.pair_with_samples(measures, model, mask)) for mask in masks)
    for measure, first in first_samples.items():
        if measure not in second_samples:
            continue
        second = second_samples[measure]
        in_both, in_either = first.present & second.present, first.present | second.present
        if measure.is_macro and not in_both.any():
            key = Key(measure.name, model.name, group=groups[0], minus_group=groups[1])
            caveats = (make_caveat(CaveatKind.NO_SHARED_CLASS),)
            yield Estimate(key, measure.metric, caveats=caveats, is_difference=True)
            continue
        note = None
        if measure.is_macro and (in_both != in_either).any():
            note = make_caveat(CaveatKind.SHARED_CLASSES, int(in_both.sum()), int(in_either.sum()))
            shared_masks = [mask & in_both[joint.cases.truth] for mask in masks]
            first, second = (
                dict(joint.pair_with_samples([measure], model, mask))[measure] for mask in shared_masks
            )
        contrast = Contrast(measure, ((first, second),))
        yield joint.request(contrast, model.name, group=groups[0], minus_group=groups[1], caveat=note)


def _run_stratified_test(
    sample: Sample, masks: Mapping[Group, Flags], key: Key, options: Options
) -> Estimate:
    """Test whether one model's accuracy differs between the groups, within true classes.

    A group that is too small to publish takes no part, or the statistic would give its results away.
    """
    metric = find_measure(GROUP_TEST).metric
    groups: list[Group] = []
    codes = np.full(len(sample), -1)
    for group, mask in masks.items():
        if len(np.unique(sample.patient[mask[sample.rows]])) >= options.min_patients:
            codes[mask[sample.rows]] = len(groups)
            groups.append(group)
    if len(groups) < 2:
        reason = f"fewer than two groups had {format_count(options.min_patients, 'patient')} or more"
        return Estimate(key, metric, caveats=(make_caveat(CaveatKind.UNDEFINED, reason),))

    correct = average_runs_by_case(sample, lambda run: (run.calls == run.truth)[:, None])[:, 0].astype(float)
    used = codes >= 0
    test = cochran_mantel_haenszel(correct[used], sample.truth[used], codes[used], sample.patient[used])
    if not test.degrees_of_freedom:
        reason = "no class that the groups share had both correct and wrong predictions"
        return Estimate(key, metric, caveats=(make_caveat(CaveatKind.UNDEFINED, reason),))

    # A group with no z score shares no such class, but its cases are still among those counted.
    best_first = np.argsort(-np.nan_to_num(test.z_scores), kind="stable")
    n_patients = len(np.unique(sample.patient[used]))
    return Estimate(
        key,
        metric,
        test.statistic,
        p_value=test.p_value,
        p_unadjusted=test.p_value,
        denominator=float(used.sum()),
        cases=int(used.sum()),
        methods=(Method.STRATIFIED_TEST, *([Method.CONTINUITY] if test.is_corrected else [])),
        caveats=(make_caveat(CaveatKind.GROUPS_TESTED, len(groups), n_patients, test.degrees_of_freedom),),
        direction="higher" if test.p_value < 1 - options.level else "",
        groups=tuple(groups[index] for index in best_first),
    )


class StratifiedTest(NamedTuple):
    """The result of `cochran_mantel_haenszel`."""

    statistic: float  # chi-square; NaN, as is the p value, with no degree of freedom
    degrees_of_freedom: int
    p_value: float
    z_scores: Floats  # of each group: (observed − expected)/√variance, or NaN if it cannot be compared
    is_corrected: bool  # for continuity, in any group


def cochran_mantel_haenszel(correct: Floats, truth: Ints, group: Ints, patient: Ints) -> StratifiedTest:
    """Test whether the groups' shares of correct cases differ, stratified by true class.

    This is the generalised Cochran-Mantel-Haenszel test of mean scores (Landis, Heyman and Koch, Int Stat Rev
    1978;46:237). A patient's score is their share of correct cases.

    Each argument has one entry for each case. `correct` is 0 or 1, or a mean of those over runs, and the
    others are codes from 0. A patient may have cases in several classes or groups.

    SciPy has no such test. statsmodels' `StratifiedTable.test_null_odds` gives the same statistic for two
    groups with one case a patient and one run, but it takes only 2 × 2 tables of independent counts. So it
    has no third group, no scores between 0 and 1, and no allowance for a patient's correlated cases. It
    also gives NaN if a class has a single case, and returns neither the groups' deviations, by which we rank
    them, nor the variance, by which we decide on a continuity correction.

    >>> correct = np.repeat([1.0, 0.0, 1.0, 0.0], [45, 5, 30, 20])
    >>> test = cochran_mantel_haenszel(correct, np.zeros(100, int), np.repeat([0, 1], 50), np.arange(100))
    >>> round(test.statistic, 2), test.degrees_of_freedom
    (11.88, 1)
    """
    # A unit is one patient's cases of one class in one group.
    n_groups, n_classes = group.max() + 1, truth.max() + 1
    codes = (patient * n_classes + truth) * n_groups + group
    _, first, unit, sizes = np.unique(codes, return_index=True, return_inverse=True, return_counts=True)
    scores = np.bincount(unit, correct) / sizes
    # A mean of several cases varies less than one case, which matters if groups differ in cases a patient.
    within_unit = _estimate_correlation(*_compute_residuals_and_sds(correct, truth), unit)
    relative_variance = within_unit + (1 - within_unit) / sizes
    truth, group, patient = truth[first], group[first], patient[first]

    residuals, sds = _compute_residuals_and_sds(scores, truth)
    sds = sds * np.sqrt(relative_variance / _average_by_class(relative_variance, truth))
    # The usual covariance takes the units to be independent. Those of one patient are not.
    within_patient = _estimate_correlation(residuals, sds, patient)
    covariance = (1 - within_patient) * _compute_covariance(sds, truth, group, np.arange(len(sds)))
    if within_patient:
        covariance += within_patient * _compute_covariance(sds, truth, group, patient)

    # The usual size of an error: 1 with one case a patient, and less where scores are shares.
    error_size = ((1 - scores) ** 2).sum() / max((1 - scores).sum(), _NEGLIGIBLE)
    return _run_chi_square_test(np.bincount(group, residuals).astype(float), covariance, error_size)


def _average_by_class(values: Floats, truth: Ints) -> Floats:
    """Return the mean of each entry's class."""
    return np.bincount(truth, values)[truth] / np.bincount(truth)[truth]


def _compute_residuals_and_sds(scores: Floats, truth: Ints) -> tuple[Floats, Floats]:
    """Return each score less the mean of its class, and the sample standard deviation of its class."""
    residuals = scores - _average_by_class(scores, truth)
    variances = np.bincount(truth, residuals**2) / np.maximum(np.bincount(truth) - 1, 1)
    return residuals, np.sqrt(variances)[truth]


def _estimate_correlation(residuals: Floats, sds: Floats, cluster: Ints) -> float:
    """Estimate the correlation of two residuals in one cluster, from 0 to 1. With no such pair it is 0."""

    def sum_over_pairs(values: Floats) -> float:
        return float((np.bincount(cluster, values) ** 2 - np.bincount(cluster, values**2)).sum())

    if (maximum := sum_over_pairs(sds)) < _NEGLIGIBLE:
        return 0.0
    return float(np.clip(sum_over_pairs(residuals) / maximum, 0, 1))


def _compute_covariance(sds: Floats, truth: Ints, group: Ints, cluster: Ints) -> Floats:
    """Return the covariance of the groups' summed residuals, if each cluster's units are fully correlated."""
    counts = csr_array((np.ones(len(sds)), (truth, group))).toarray()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    # A cluster adds `by_group - by_class @ shares`. That is dense, so the product is taken term by term.
    by_group, by_class = csr_array((sds, (cluster, group))), csr_array((sds, (cluster, truth)))
    cross = (by_group.T @ by_class) @ shares
    return (by_group.T @ by_group).toarray() - cross - cross.T + shares.T @ (by_class.T @ by_class @ shares)


def _run_chi_square_test(deviations: Floats, covariance: Floats, error_size: float) -> StratifiedTest:
    """Test the groups' deviations from their expected scores. A group with no variance takes no part."""
    from scipy.linalg import pinvh

    variances = covariance.diagonal()
    z_scores = np.full(len(deviations), np.nan)
    used = variances > _NEGLIGIBLE
    if not used.any():
        return StratifiedTest(np.nan, 0, np.nan, z_scores, False)
    deviations, sds = deviations[used], np.sqrt(variances[used])
    z_scores[used] = deviations / sds
    is_small = variances[used] < _SMALL_VARIANCE * error_size**2
    corrected = np.sign(deviations) * np.maximum(np.abs(deviations) - is_small * error_size / 2, 0) / sds
    # The deviations sum to zero, so the matrix is singular. Its rank is the degrees of freedom.
    correlation = covariance[np.ix_(used, used)] / np.outer(sds, sds)
    inverse, rank = pinvh(correlation, atol=_NEGLIGIBLE, rtol=0, return_rank=True)
    statistic = max(0.0, float(corrected @ inverse @ corrected))  # rounding can take a zero below 0
    return StratifiedTest(statistic, rank, float(chdtrc(rank, statistic)), z_scores, bool(is_small.any()))
