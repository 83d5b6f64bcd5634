"""Find the faults in a model's probabilities, and compute the curves that the figures draw.

The curves are ROC, precision-recall and calibration curves, and the fixed lines of a decision curve.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtr

from clineval.core.cases import Flags, Floats, Rater
from clineval.engine.case_set import CaseSet
from clineval.engine.cohorts import count_cases
from clineval.engine.context import Context
from clineval.engine.raters import flag_in_any_run, flag_usable
from clineval.engine.run import run_analyses
from clineval.inputs.study import Study
from clineval.intervals.analytic import clopper_pearson_limits
from clineval.measures.calibration import Calibration, get_class_calibrations, get_top_call_calibration
from clineval.measures.counts import call_counts
from clineval.measures.discrimination import compute_rankings
from clineval.measures.runs import get_distinct_runs
from clineval.measures.sample import Sample, get_observed_tally
from clineval.questions.probabilities.results import ProbabilityFinding
from clineval.questions.readers.analysis import get_panels
from clineval.results.doubts import Finding
from clineval.results.finished import FinishedResults
from clineval.results.keys import RaterKey, View
from clineval.results.metrics import CLIP, FEW_CASES
from clineval.results.summaries import Band, CalibrationCurve, Curve, Curves, Histograms

_REBALANCING_SIGNIFICANCE = 0.01
# In a very large study any trifle is beyond chance, so the rare classes must also be this far over-predicted.
_MAX_REBALANCED_OE_RATIO = 0.9

_CALIBRATION_GRID = np.array([0.001, 0.002, 0.005, *(step / 100 for step in range(1, 100)), 0.995, 0.999])
_CALIBRATION_BIN_EDGES = np.array([0.02, 0.1, 0.3, 0.5, 0.7, 0.9])
_MIN_CASES_IN_BIN = 5
_HISTOGRAM_BINS = 40
_CLOSE_UP_REACHES = (0.02, 0.05, 0.1, 0.2, 0.5)
_NET_BENEFIT_GRID = np.r_[0, np.geomspace(0.001, 0.1, 20), np.linspace(0.12, 0.99, 30)]


# Faults


def find_probability_faults(context: Context) -> Iterator[Finding]:
    """Yield findings on probabilities that look rebalanced, over- or under-confident, clipped or absent."""
    for cohort in context.scored_cohorts:
        for model in cohort.get_models(cohort.main):
            make_finding = partial(Finding, group=cohort.group, rater=model.name)
            sample = cohort.main.get_sample(model, "probabilities")
            ratio = context.estimates.get("top_call_oe_ratio", model.name, group=cohort.group)
            if sample and (rare_counts := _detect_rebalancing(sample)):
                yield make_finding(ProbabilityFinding.REBALANCED, numbers=rare_counts._asdict())
            if ratio and ratio.conf_high < 1:
                yield make_finding(ProbabilityFinding.OVER_CONFIDENT)
            if ratio and ratio.conf_low > 1:
                yield make_finding(ProbabilityFinding.UNDER_CONFIDENT)
            if sample and (n_clipped := _count_clipped_cases(sample)):
                yield make_finding(ProbabilityFinding.CLIPPED, numbers={"cases": n_clipped})
            if n_missing := int(flag_in_any_run(model, _mask_missing_scores).sum()):
                numbers = {"count": n_missing, "total": int(model.given.sum())}
                yield make_finding(ProbabilityFinding.NO_PROBABILITIES, numbers=numbers)


class _RareCounts(NamedTuple):
    """The number of rare classes, and their cases. A rare class has some, but less than an equal share."""

    rare_classes: float
    observed: float
    expected: float


def _detect_rebalancing(sample: Sample) -> _RareCounts | None:
    """Return the mean counts of the runs that over-predict their rare classes, if most runs do."""
    by_run = [counts for run in sample.runs_or_self if (counts := _detect_over_prediction(run))]
    if 2 * len(by_run) <= len(sample.runs_or_self):
        return None
    return _RareCounts(*np.mean(by_run, axis=0).tolist())


def _detect_over_prediction(run: Sample) -> _RareCounts | None:
    """Return the counts of one run's rare classes, if it clearly over-predicts them.

    A class with no case takes no part: the study may have left it out, which says nothing of how the model
    was trained.
    """
    classes = np.flatnonzero(run.probabilities.outputs & run.present)
    if len(classes) < 2:
        return None
    predicted = run.probabilities.values[:, classes]
    outcomes = run.truth[:, None] == classes
    observed, expected = outcomes.sum(axis=0), predicted.sum(axis=0)
    is_rare = observed < observed.mean()
    counts = _RareCounts(int(is_rare.sum()), float(observed[is_rare].sum()), float(expected[is_rare].sum()))
    is_large = counts.observed < _MAX_REBALANCED_OE_RATIO * counts.expected
    if is_large and _compute_rarity_p_value(run, predicted, outcomes) < _REBALANCING_SIGNIFICANCE:
        return counts
    return None


def _compute_rarity_p_value(run: Sample, predicted: Floats, outcomes: Flags) -> float:
    """Return the p value of a one-sided score test of the residuals along rarity, −ln(cases of the class).

    No library has this test, which allows for patients. Each patient's rarity scale is counted from the other
    patients, so that a class which came up short by chance does not testify against itself.
    `predicted` and `outcomes` are cases by classes.
    """
    by_patient = np.zeros((run.n_patients, outcomes.shape[1]))
    rows, columns = np.nonzero(outcomes)
    np.add.at(by_patient, (run.patient[rows], columns), 1)
    rarity = -np.log(by_patient.sum(axis=0) - by_patient[run.patient] + 0.5)
    rarity -= rarity.mean(axis=1, keepdims=True)
    if run.probabilities.exclusive:
        # Given that the case is of one of these classes.
        predicted = predicted / np.maximum(predicted.sum(axis=1, keepdims=True), CLIP)
        variance = ((predicted * rarity**2).sum(axis=1) - (predicted * rarity).sum(axis=1) ** 2).sum()
    else:
        variance = (predicted * (1 - predicted) * rarity**2).sum()
    scores = np.bincount(run.patient, ((outcomes - predicted) * rarity).sum(axis=1))
    variance = max(variance, ((scores - scores.mean()) ** 2).sum())  # the model's, or that between patients
    return float(ndtr(scores.sum() / np.sqrt(variance))) if variance > 0 else 1.0


def _count_clipped_cases(sample: Sample) -> int:
    """Count the cases whose true class has a probability under `CLIP` in any run that outputs that class."""
    is_clipped = np.zeros(len(sample.cases), dtype=bool)
    for run in sample.runs_or_self:
        of_true_class = run.probabilities.values[np.arange(len(run)), run.truth]
        is_clipped[run.rows] |= (of_true_class < CLIP) & run.probabilities.outputs[run.truth]
    return int(is_clipped.sum())


def _mask_missing_scores(run: Rater) -> Flags:
    """Return a mask of the cases that lack the scores, or the confidence, that this run otherwise gives."""
    if run.confidence is not None:
        return (run.calls >= 0) & ~flag_usable(run, "top call")
    return run.given & ~flag_usable(run, "scores") & (run.probabilities is not None)


def find_class_to_watch(context: Context) -> Iterator[Finding]:
    """Yield the class in which corrections for imbalance will show, in a study that compares them.

    It is the rarest that has enough cases to show its calibration.
    """
    if not context.study.uncorrected:
        return
    for cohort in context.scored_cohorts:
        sizes = cohort.summary.size.classes
        large_enough = [label for label, size in sizes.items() if size >= FEW_CASES]
        rarest = min(large_enough if len(large_enough) > 1 else sizes, key=lambda label: sizes[label])
        yield Finding(ProbabilityFinding.CORRECTIONS, cohort.group, names=(rarest,))


# Each rater's curves


def compute_curves(context: Context) -> Iterator[Curves]:
    """Yield the curves of each model in every view but the ensemble, and those of the readers.

    A run that `metrics` narrows is meant to be quick, and leaves them to `add_deferred_curves`.
    """
    if context.options.metrics:
        return
    for cohort in context.scored_cohorts:
        for case_set in cohort.views.values():
            if case_set.view != "ensemble":
                context.progress(1)  # a chance to cancel
                yield from _compute_model_curves(case_set, context.options.level)
        for average_name, readers in get_panels(cohort.main).items():
            yield from _compute_reader_curves(cohort.main, readers, average_name)


def _compute_ensemble_curves(context: Context) -> Iterator[Curves]:
    for cohort in context.scored_cohorts:
        if "ensemble" in cohort.views:
            yield from _compute_model_curves(cohort.views["ensemble"], context.options.level)


def add_deferred_curves(results: FinishedResults, study: Study, view: View = "") -> FinishedResults:
    """Return the results with the curves of a view, computing them now if the run left them out.

    A run leaves out all curves if `metrics` narrows it, and always the ensemble's, which no figure draws.
    """
    is_deferred = bool(results.options.metrics) or view == "ensemble"
    if not is_deferred or any(place.view == view for place in results.curves):
        return results
    # Nothing that is drawn depends on the aims. The winner is known already, and leads by coming first.
    winner = results.lock.model if results.lock else None
    raters = sorted(study.cases.raters, key=lambda rater: rater.name != winner)
    study = replace(study, cases=replace(study.cases, raters=tuple(raters)))
    options = results.options.model_copy(update={"metrics": (), "select_by": None, "aim": {}})
    analysis = _compute_ensemble_curves if view == "ensemble" else compute_curves
    context = run_analyses([analysis], study, options, lambda step, share: None)
    added = {curves.key: curves for curves in context.get_outputs(Curves)}
    return replace(results, curves={**results.curves, **added})


def _compute_model_curves(case_set: CaseSet, level: float) -> Iterator[Curves]:
    """Yield whichever curves each model's scores, probabilities or confidence allow."""
    for model in case_set.cases.select_raters("model"):
        curves = None
        if sample := case_set.get_sample(model, "scores"):
            curves = _compute_score_curves(sample, case_set.get_key(model))
        if curves and (sample := case_set.get_sample(model, "probabilities")):
            treat_all = {
                label: _compute_net_benefit(share, 1 - share) for label, share in curves.prevalence.items()
            }
            curves = replace(
                curves, calibration=_compute_class_calibration(sample, level), treat_all=treat_all
            )
        if sample := case_set.get_sample(model, "top call"):
            by_run = [get_top_call_calibration(run) for run in get_distinct_runs(sample)]
            curves = curves or Curves(case_set.get_key(model), count_cases(sample.cases, sample.rows), roc={})
            curves = replace(curves, top_call=_compute_calibration_curve(sample, by_run, level))
        if curves:
            yield curves


def _compute_reader_curves(
    case_set: CaseSet, readers: Sequence[Rater], average_name: str
) -> Iterator[Curves]:
    """Yield each reader's curves and points, and then the mean ROC curves of those who gave scores."""
    rocs, scored_rows = [], []
    for reader in readers:
        if not reader.given.any():
            continue
        curves = Curves(case_set.get_key(reader), count_cases(case_set.cases, reader.given), roc={})
        if sample := case_set.get_sample(reader, "scores"):
            curves = _compute_score_curves(sample, curves.key)
            rocs.append(curves.roc)
            scored_rows.append(sample.rows)
        if reader.role == "reader" and (sample := case_set.get_sample(reader)):
            curves = _add_curves_of_calls(curves, sample)
        yield curves
    if rocs:
        size = count_cases(case_set.cases, np.unique(np.concatenate(scored_rows)))
        yield Curves(
            RaterKey(average_name, case_set.group), size, _average_by_class(rocs, case_set.cases.classes)
        )


def _add_curves_of_calls(curves: Curves, sample: Sample) -> Curves:
    """Return a reader's curves with the ROC point and the net benefit of their calls, for each class."""
    counts = call_counts(get_observed_tally(sample))
    points, net_benefits = {}, {}
    for index in np.flatnonzero(sample.present):
        label = sample.cases.classes[index]
        tp, fp = counts.tp[index], counts.fp[index]
        net_benefits[label] = _compute_net_benefit(tp[0] / len(sample), fp[0] / len(sample))
        if counts.others[index].any():
            points[label] = Curve(fp / counts.others[index], tp / counts.true[index])
    return replace(curves, roc_points=points, acting_on_calls=net_benefits)


def _compute_net_benefit(true_rate: float, false_rate: float) -> Curve:
    """Return the net benefit at each threshold of a fixed test, from its true and false alerts per case."""
    return Curve(_NET_BENEFIT_GRID, true_rate - false_rate * _NET_BENEFIT_GRID / (1 - _NET_BENEFIT_GRID))


# ROC and precision-recall curves


def _compute_score_curves(sample: Sample, place: RaterKey) -> Curves:
    """Return each class's ROC curve, precision-recall curve and prevalence, as means over any runs.

    They come from the same rankings as the AUROC and the average precision, so their areas are those numbers.
    scikit-learn has these curves too, but is slow to import and would sort the cases again.
    """
    classes = sample.cases.classes
    runs = get_distinct_runs(sample)
    by_run = [call_counts(get_observed_tally(run)) for run in runs]
    shares = np.mean([(counts.true / counts.total)[:, 0] for counts in by_run], axis=0).tolist()
    return Curves(
        place,
        count_cases(sample.cases, sample.rows),
        roc=_average_by_class([_compute_roc_curves(run) for run in runs], classes),
        precision_recall=_average_by_class([_compute_precision_recall_curves(run) for run in runs], classes),
        prevalence={label: share for label, share in zip(classes, shares, strict=True) if share},
    )


def _compute_roc_curves(run: Sample) -> dict[str, Curve]:
    """Return the corners of each class's curve of sensitivity against 1 − specificity."""
    curves = {}
    for index, ranking in compute_rankings(get_observed_tally(run)).items():
        tp, fp = ranking.true_positives[:, 0], ranking.false_positives[:, 0]
        tied = 0 if ranking.tied_negatives is None else ranking.tied_negatives[:, 0]
        # Each level of the scores has two corners: just above it, and at it.
        x = np.column_stack([fp - tied, fp]).ravel() / run.case_weights[run.truth != index].sum()
        y = np.column_stack([tp - ranking.positives[:, 0], tp]).ravel() / tp[-1]
        curves[run.cases.classes[index]] = Curve(np.r_[0, x, 1], np.r_[0, y, 1])
    return curves


def _compute_precision_recall_curves(run: Sample) -> dict[str, Curve]:
    """Return each class's PPV against sensitivity, as the steps whose area is the average precision."""
    curves = {}
    for index, ranking in compute_rankings(get_observed_tally(run)).items():
        tp, fp = ranking.true_positives[:, 0], ranking.false_positives[:, 0]
        recall = np.column_stack([tp - ranking.positives[:, 0], tp]).ravel() / tp[-1]
        curves[run.cases.classes[index]] = Curve(recall, np.repeat(tp / (tp + fp), 2))
    return curves


def _average_by_class(curve_sets: Sequence[Mapping[str, Curve]], classes: Sequence[str]) -> dict[str, Curve]:
    """Return each class's mean curve, over the runs or readers that have a curve for it."""
    by_class = {label: [curves[label] for curves in curve_sets if label in curves] for label in classes}
    return {label: _average_vertically(curves) for label, curves in by_class.items() if curves}


def _average_vertically(curves: Sequence[Curve]) -> Curve:
    """Return the mean curve. It keeps every corner, so the area under it is exactly the mean area."""
    if len(curves) == 1:
        return curves[0]
    x = np.unique(np.concatenate([curve.x for curve in curves]))
    heights = [
        np.column_stack([_interpolate(curve, x, "left"), _interpolate(curve, x, "right")]) for curve in curves
    ]
    return Curve(np.repeat(x, 2), np.mean(heights, axis=0).ravel())


def _interpolate(curve: Curve, x: Floats, side: Literal["left", "right"]) -> Floats:
    """Return the curve's height at each x, approached from one side. `np.interp` allows no vertical step."""
    end = np.clip(np.searchsorted(curve.x, x, side), 1, len(curve.x) - 1)
    start = end - 1
    width = curve.x[end] - curve.x[start]
    fraction = np.where(width > 0, (x - curve.x[start]) / width, side == "right")
    return curve.y[start] + fraction * (curve.y[end] - curve.y[start])


# Calibration curves


def _compute_class_calibration(sample: Sample, level: float) -> dict[str, CalibrationCurve]:
    by_run = [get_class_calibrations(run) for run in get_distinct_runs(sample)]
    curves = {}
    for index, label in enumerate(sample.cases.classes):
        if curve := _compute_calibration_curve(sample, [by_class[index] for by_class in by_run], level):
            curves[label] = curve
    return curves


def _compute_calibration_curve(
    sample: Sample, by_run: Sequence[Calibration], level: float
) -> CalibrationCurve | None:
    """Return the curve from one calibration for each distinct run, or None if none can be assessed.

    Its points and histograms pool the predictions of all runs, and a patient's are one cluster.
    """
    calibrations, patients = [], []
    for run, calibration in zip(get_distinct_runs(sample), by_run, strict=True):
        if not calibration.why_impossible:
            calibrations.append(calibration)
            # Each run numbers its patients from 0, whereas the study's own codes are the same in all.
            patients.append(sample.cases.patient[run.rows])
    if not calibrations:
        return None
    pooled = Calibration(
        np.concatenate([calibration.probability for calibration in calibrations]),
        np.concatenate([calibration.outcome for calibration in calibrations]),
        np.concatenate([calibration.weights for calibration in calibrations]),
        np.concatenate(patients),
    )
    grouped = _compute_grouped_points(pooled, level)
    histograms = _compute_histograms(pooled, 1)
    highest = max(pooled.probability.max(), grouped.y.max())
    reaches = [reach for reach in _CLOSE_UP_REACHES if highest <= reach]
    close_up = _compute_histograms(pooled, reaches[0]) if reaches else histograms
    return CalibrationCurve(_compute_smooth_curve(by_run, level), grouped, histograms, close_up)


def _compute_grouped_points(calibration: Calibration, level: float) -> Band:
    """Return the observed share against the mean probability in fixed bins, with exact limits.

    A bin with too few cases joins the next. Unlike scikit-learn's `calibration_curve`, this allows for
    weights and for patients: the limits rest on the effective number of patients in the bin.
    """
    probability, weights = calibration.probability, calibration.weights
    bins = np.searchsorted(_CALIBRATION_BIN_EDGES, probability, side="right")
    for index in range(len(_CALIBRATION_BIN_EDGES)):
        if (bins == index).sum() < _MIN_CASES_IN_BIN and (bins > index).any():
            bins[bins == index] += 1
    points = []
    for index in np.unique(bins):
        mask = bins == index
        by_patient = np.bincount(calibration.patient[mask], weights[mask])
        means = np.average([probability[mask], calibration.outcome[mask]], axis=1, weights=weights[mask])
        points.append((*means, by_patient.sum() ** 2 / (by_patient**2).sum()))
    x, y, effective_size = np.array(points).T
    return Band(x, y, *clopper_pearson_limits(y * effective_size, effective_size, level))


def _compute_smooth_curve(by_run: Sequence[Calibration], level: float) -> Band | None:
    """Return the mean of the runs' own curves and limits, over the probabilities that all of them reach."""
    runs = [run for run in by_run if not run.why_no_curve]
    low = max((run.probability.min() for run in runs), default=0)
    high = min((run.probability.max() for run in runs), default=1)
    grid = _CALIBRATION_GRID[(low <= _CALIBRATION_GRID) & (high >= _CALIBRATION_GRID)]
    curves = [curve for run in runs if (curve := run.curve(grid, level))]
    return Band(grid, *np.mean(curves, axis=0)) if curves else None


def _compute_histograms(calibration: Calibration, reach: float) -> Histograms:
    """Return the histograms of the probabilities from 0 to `reach`, with the outcome and without it."""
    sides = (calibration.probability[calibration.outcome == outcome] for outcome in (1, 0))
    return Histograms(reach, *(np.histogram(side, _HISTOGRAM_BINS, (0, reach))[0] for side in sides))
