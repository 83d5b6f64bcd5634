"""What the figures draw: ROC, precision-recall and calibration curves, and lines of net benefit."""

from collections.abc import Iterator

import numpy as np

from clineval.analyses.cohorts import size_of
from clineval.analyses.context import Context
from clineval.intervals.exact import exact_limits
from clineval.measures.calibration import Calibration, class_calibrations, top_call_calibration
from clineval.measures.counts import call_counts
from clineval.measures.discrimination import rankings
from clineval.measures.sample import Sample, observed
from clineval.results.curves import Band, CalibrationCurve, Curve, Curves, Histograms
from clineval.results.keys import Place

CALIBRATION_GRID = np.array([0.001, 0.002, 0.005, *(step / 100 for step in range(1, 100)), 0.995, 0.999])
GROUP_EDGES = np.array([0.02, 0.1, 0.3, 0.5, 0.7, 0.9])
FEWEST_IN_GROUP = 5
HISTOGRAM_BINS = 40
CLOSE_UP_REACHES = (0.02, 0.05, 0.1, 0.2, 0.5)
FINE_THRESHOLDS = np.r_[0, np.geomspace(0.001, 0.1, 20), np.linspace(0.12, 0.99, 30)]


def _roc_curves(sample: Sample) -> Iterator[tuple[str, Curve]]:
    """The corners of 1 − specificity against sensitivity."""
    for index, ranking in rankings(observed(sample)).items():
        found, false = ranking.own_so_far[:, 0], ranking.others_so_far[:, 0]
        before = false - (0 if ranking.tied is None else ranking.tied[:, 0])
        x = np.column_stack([before, false]).ravel() / sample.case_weights[sample.truth != index].sum()
        y = np.column_stack([found - ranking.own[:, 0], found]).ravel() / found[-1]
        yield sample.cases.classes[index], Curve(np.r_[0, x, 1], np.r_[0, y, 1])


def _precision_recall_curves(sample: Sample) -> Iterator[tuple[str, Curve]]:
    """Sensitivity against PPV, as the steps whose area is the average precision."""
    for index, ranking in rankings(observed(sample)).items():
        found = ranking.own_so_far[:, 0]
        recall = np.column_stack([found - ranking.own[:, 0], found]).ravel() / found[-1]
        ppv = np.repeat(found / (found + ranking.others_so_far[:, 0]), 2)
        yield sample.cases.classes[index], Curve(recall, ppv)


def _grouped(calibration: Calibration, level: float) -> Band:
    """Fixed bins, each joined to the next until it holds a few cases. Limits count a patient once."""
    probability, weights = calibration.probability, calibration.weights
    bins = np.searchsorted(GROUP_EDGES, probability, side="right")
    for index in range(len(GROUP_EDGES)):
        if (bins == index).sum() < FEWEST_IN_GROUP and (bins > index).any():
            bins[bins == index] += 1
    points = []
    for index in np.unique(bins):
        rows = bins == index
        by_patient = np.bincount(calibration.patient[rows], weights[rows])
        means = np.average([probability[rows], calibration.outcome[rows]], axis=1, weights=weights[rows])
        points.append((*means, by_patient.sum() ** 2 / (by_patient**2).sum()))
    x, y, size = np.array(points).T
    return Band(x, y, *exact_limits(y * size, size, level))


def _smooth(calibration: Calibration, level: float) -> Band | None:
    probability = calibration.probability
    grid = CALIBRATION_GRID[(probability.min() <= CALIBRATION_GRID) & (probability.max() >= CALIBRATION_GRID)]
    smooth = calibration.curve(grid, level)
    return None if smooth is None else Band(grid, *smooth)


def _histograms(calibration: Calibration, reach: float) -> Histograms:
    sides = (calibration.probability[calibration.outcome == outcome] for outcome in (1, 0))
    return Histograms(reach, *(np.histogram(each, HISTOGRAM_BINS, (0, reach))[0] for each in sides))


def _calibration_curve(calibration: Calibration, level: float) -> CalibrationCurve:
    grouped, whole = _grouped(calibration, level), _histograms(calibration, 1)
    highest = max(calibration.probability.max(), grouped.y.max())
    close_up = next((_histograms(calibration, each) for each in CLOSE_UP_REACHES if highest <= each), whole)
    return CalibrationCurve(_smooth(calibration, level), grouped, whole, close_up)


def _net_benefit(true_rate: float, false_rate: float) -> Curve:
    """Of a test that is the same at every threshold, from its true and false alerts for each case."""
    return Curve(FINE_THRESHOLDS, true_rate - false_rate * FINE_THRESHOLDS / (1 - FINE_THRESHOLDS))


def _of_probabilities(sample: Sample, place: Place, level: float) -> Curves:
    classes, counts = sample.cases.classes, call_counts(observed(sample))
    shares = (counts.true / counts.total)[:, 0]
    prevalence = {name: float(share) for name, share in zip(classes, shares, strict=True) if share}
    return Curves(
        place,
        size_of(sample.cases, sample.rows),
        roc=dict(_roc_curves(sample)),
        precision_recall=dict(_precision_recall_curves(sample)),
        prevalence=prevalence,
        calibration={
            name: _calibration_curve(each, level)
            for name, each in zip(classes, class_calibrations(sample), strict=True)
            if not each.impossible
        },
        top_call=_calibration_curve(top_call_calibration(sample), level),
        treat_all={name: _net_benefit(share, 1 - share) for name, share in prevalence.items()},
    )


def _of_calls(sample: Sample, place: Place) -> Curves:
    counts, points, lines = call_counts(observed(sample)), {}, {}
    for index in np.flatnonzero(sample.present):
        name, tp, fp = sample.cases.classes[index], counts.tp[index], counts.fp[index]
        lines[name] = _net_benefit(tp[0] / len(sample), fp[0] / len(sample))
        if counts.others[index].any():
            points[name] = Curve(fp / counts.others[index], tp / counts.true[index])
    return Curves(place, size_of(sample.cases, sample.rows), roc=points, acting_on_calls=lines)


def curves(context: Context) -> Iterator[Curves]:
    """A run that `metrics` narrows is meant to be quick, and leaves them until they are asked for."""
    for cohort in () if context.options.metrics else context.scored:
        for case_set in cohort.views.values():
            everyone = [rater.name for rater in case_set.cases.raters]
            for sample in case_set.samples_of(everyone, "probabilities"):
                yield _of_probabilities(sample, case_set.place(sample.rater), context.options.level)
        for sample in cohort.main.samples_of(cohort.finished.readers):
            yield _of_calls(sample, cohort.main.place(sample.rater))
