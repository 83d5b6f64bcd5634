"""What the figures draw: ROC, precision-recall and calibration curves, and lines of net benefit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from clineval.core.cases import Floats, Rater
from clineval.engine.case_set import CaseSet
from clineval.engine.cohorts import size_of
from clineval.engine.context import Context
from clineval.engine.run import context_after
from clineval.inputs.study import Study
from clineval.intervals.analytic import clopper_pearson_limits
from clineval.measures.calibration import Calibration, get_class_calibrations, get_top_call_calibration
from clineval.measures.counts import call_counts
from clineval.measures.discrimination import compute_rankings
from clineval.measures.runs import get_distinct_runs
from clineval.measures.sample import Sample, get_observed_tally
from clineval.questions.readers.analysis_terms import panels
from clineval.results.curves import Band, CalibrationCurve, Curve, Curves, Histograms
from clineval.results.finished import FinishedResults
from clineval.results.keys import Place, View

CALIBRATION_GRID = np.array([0.001, 0.002, 0.005, *(step / 100 for step in range(1, 100)), 0.995, 0.999])
GROUP_EDGES = np.array([0.02, 0.1, 0.3, 0.5, 0.7, 0.9])
FEWEST_IN_GROUP = 5
HISTOGRAM_BINS = 40
CLOSE_UP_REACHES = (0.02, 0.05, 0.1, 0.2, 0.5)
FINE_THRESHOLDS = np.r_[0, np.geomspace(0.001, 0.1, 20), np.linspace(0.12, 0.99, 30)]


def _roc_curves(sample: Sample) -> Iterator[tuple[str, Curve]]:
    """The corners of 1 − specificity against sensitivity."""
    for index, ranking in compute_rankings(get_observed_tally(sample)).items():
        found, false = ranking.true_positives[:, 0], ranking.false_positives[:, 0]
        before = false - (0 if ranking.tied_negatives is None else ranking.tied_negatives[:, 0])
        x = np.column_stack([before, false]).ravel() / sample.case_weights[sample.truth != index].sum()
        y = np.column_stack([found - ranking.positives[:, 0], found]).ravel() / found[-1]
        yield sample.cases.classes[index], Curve(np.r_[0, x, 1], np.r_[0, y, 1])


def _precision_recall_curves(sample: Sample) -> Iterator[tuple[str, Curve]]:
    """Sensitivity against PPV, as the steps whose area is the average precision."""
    for index, ranking in compute_rankings(get_observed_tally(sample)).items():
        found = ranking.true_positives[:, 0]
        recall = np.column_stack([found - ranking.positives[:, 0], found]).ravel() / found[-1]
        ppv = np.repeat(found / (found + ranking.false_positives[:, 0]), 2)
        yield sample.cases.classes[index], Curve(recall, ppv)


def _heights(curve: Curve, x: Floats, side: Literal["left", "right"]) -> Floats:
    """At each x, as it is approached from one side: the curve may rise or fall straight there."""
    after = np.clip(np.searchsorted(curve.x, x, side), 1, len(curve.x) - 1)
    start, width = curve.x[after - 1], curve.x[after] - curve.x[after - 1]
    along = np.where(width > 0, (x - start) / width, side == "right")
    return curve.y[after - 1] + along * (curve.y[after] - curve.y[after - 1])


def _averaged_vertically(curves: Sequence[Curve]) -> Curve:
    """Every corner is kept, so the area under the mean curve is exactly the mean area."""
    if len(curves) == 1:
        return curves[0]
    x = np.unique(np.concatenate([each.x for each in curves]))
    heights = [np.column_stack([_heights(each, x, "left"), _heights(each, x, "right")]) for each in curves]
    return Curve(np.repeat(x, 2), np.mean(heights, axis=0).ravel())


def _mean_curves(sample: Sample, of_run: Callable[[Sample], Iterator[tuple[str, Curve]]]) -> dict[str, Curve]:
    runs = [dict(of_run(run)) for run in get_distinct_runs(sample)]
    by_class = {name: [each[name] for each in runs if name in each] for name in sample.cases.classes}
    return {name: _averaged_vertically(curves) for name, curves in by_class.items() if curves}


def _pooled(runs: Sequence[Calibration]) -> Calibration:
    """All the runs' predictions together, a patient's being one cluster."""
    return Calibration(
        np.concatenate([run.probability for run in runs]),
        np.concatenate([run.outcome for run in runs]),
        np.concatenate([run.weights for run in runs]),
        np.concatenate([run.patient for run in runs]),
    )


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
    return Band(x, y, *clopper_pearson_limits(y * size, size, level))


def _smooth(runs: Sequence[Calibration], level: float) -> Band | None:
    """The mean of the runs' own curves and limits, as far as the probabilities of all of them reach."""
    runs = [run for run in runs if not run.why_no_curve]
    least = max((run.probability.min() for run in runs), default=0)
    most = min((run.probability.max() for run in runs), default=1)
    grid = CALIBRATION_GRID[(least <= CALIBRATION_GRID) & (most >= CALIBRATION_GRID)]
    smooths = [smooth for run in runs if (smooth := run.curve(grid, level))]
    return Band(grid, *np.mean(smooths, axis=0)) if smooths else None


def _histograms(calibration: Calibration, reach: float) -> Histograms:
    sides = (calibration.probability[calibration.outcome == outcome] for outcome in (1, 0))
    return Histograms(reach, *(np.histogram(each, HISTOGRAM_BINS, (0, reach))[0] for each in sides))


def _calibration_curve(
    sample: Sample, of_runs: Sequence[Calibration], level: float
) -> CalibrationCurve | None:
    """From one calibration for each distinct run."""
    able = [
        pair for pair in zip(get_distinct_runs(sample), of_runs, strict=True) if not pair[1].why_impossible
    ]
    if not able:
        return None
    # Each run numbers its patients from 0, and the study's own codes are the same in all.
    calibration = _pooled([replace(each, patient=sample.cases.patient[run.rows]) for run, each in able])
    grouped, whole = _grouped(calibration, level), _histograms(calibration, 1)
    highest = max(calibration.probability.max(), grouped.y.max())
    close_up = next((_histograms(calibration, each) for each in CLOSE_UP_REACHES if highest <= each), whole)
    return CalibrationCurve(_smooth(of_runs, level), grouped, whole, close_up)


def _net_benefit(true_rate: float, false_rate: float) -> Curve:
    """Of a test that is the same at every threshold, from its true and false alerts for each case."""
    return Curve(FINE_THRESHOLDS, true_rate - false_rate * FINE_THRESHOLDS / (1 - FINE_THRESHOLDS))


def _of_scores(sample: Sample, place: Place) -> Curves:
    counts = [call_counts(get_observed_tally(run)) for run in get_distinct_runs(sample)]
    shares = np.mean([(each.true / each.total)[:, 0] for each in counts], axis=0).tolist()
    return Curves(
        place,
        size_of(sample.cases, sample.rows),
        roc=_mean_curves(sample, _roc_curves),
        precision_recall=_mean_curves(sample, _precision_recall_curves),
        prevalence={name: share for name, share in zip(sample.cases.classes, shares, strict=True) if share},
    )


def _class_calibration(sample: Sample, level: float) -> dict[str, CalibrationCurve]:
    by_class = zip(*map(get_class_calibrations, get_distinct_runs(sample)), strict=True)
    return {
        name: curve
        for name, of_runs in zip(sample.cases.classes, by_class, strict=True)
        if (curve := _calibration_curve(sample, of_runs, level))
    }


def _of_model(case_set: CaseSet, model: Rater, level: float) -> Curves | None:
    """Whichever curves its scores, probabilities or confidence allow."""
    found, place = None, case_set.place(model)
    if sample := case_set.sample(model, "scores"):
        found = _of_scores(sample, place)
    if found and (sample := case_set.sample(model, "probabilities")):
        treat_all = {name: _net_benefit(share, 1 - share) for name, share in found.prevalence.items()}
        found = replace(found, calibration=_class_calibration(sample, level), treat_all=treat_all)
    if sample := case_set.sample(model, "top call"):
        of_runs = [get_top_call_calibration(run) for run in get_distinct_runs(sample)]
        found = found or Curves(place, size_of(sample.cases, sample.rows), roc={})
        found = replace(found, top_call=_calibration_curve(sample, of_runs, level))
    return found


def _with_calls(found: Curves, sample: Sample) -> Curves:
    counts, points, lines = call_counts(get_observed_tally(sample)), {}, {}
    for index in np.flatnonzero(sample.present):
        name, tp, fp = sample.cases.classes[index], counts.tp[index], counts.fp[index]
        lines[name] = _net_benefit(tp[0] / len(sample), fp[0] / len(sample))
        if counts.others[index].any():
            points[name] = Curve(fp / counts.others[index], tp / counts.true[index])
    return replace(found, roc_points=points, acting_on_calls=lines)


def _of_readers(case_set: CaseSet, readers: Sequence[Rater], average: str) -> Iterator[Curves]:
    scored: dict[Sample, Curves] = {}
    for reader in (each for each in readers if each.given.any()):
        found = Curves(case_set.place(reader), size_of(case_set.cases, reader.given), roc={})
        if sample := case_set.sample(reader, "scores"):
            found = scored[sample] = _of_scores(sample, found.place)
        calls = case_set.sample(reader) if reader.role == "reader" else None
        yield _with_calls(found, calls) if calls else found
    if scored:
        by_class = {
            name: [each.roc[name] for each in scored.values() if name in each.roc]
            for name in case_set.cases.classes
        }
        size = size_of(case_set.cases, np.unique(np.concatenate([each.rows for each in scored])))
        roc = {name: _averaged_vertically(each) for name, each in by_class.items() if each}
        yield Curves(Place(average, case_set.group), size, roc)


def _of_models(context: Context, case_set: CaseSet) -> Iterator[Curves]:
    models = case_set.cases.select_raters("model")
    return filter(None, (_of_model(case_set, each, context.options.level) for each in models))


def curves(context: Context) -> Iterator[Curves]:
    """A run that `metrics` narrows is meant to be quick, and leaves them until they are asked for."""
    for cohort in () if context.options.metrics else context.scored:
        for case_set in (each for each in cohort.views.values() if each.view != "ensemble"):
            context.progress(1)  # a chance to cancel
            yield from _of_models(context, case_set)
        for average, readers in panels(cohort.main).items():
            yield from _of_readers(cohort.main, readers, average)


def of_ensembles(context: Context) -> Iterator[Curves]:
    """No figure draws these, so they too wait until they are asked for."""
    for cohort in (each for each in context.scored if "ensemble" in each.views):
        yield from _of_models(context, cohort.views["ensemble"])


def with_curves(results: FinishedResults, study: Study, view: View = "") -> FinishedResults:
    """The results with the curves of a view, which a run may have left until they are asked for."""
    if any(place.view == view for place in results.curves) or not (
        results.options.metrics or view == "ensemble"
    ):
        return results
    # Nothing that is drawn depends on the aims, and the winner is known already.
    raters = sorted(study.cases.raters, key=lambda each: not results.lock or each.name != results.lock.model)
    study = replace(study, cases=replace(study.cases, raters=tuple(raters)))
    unrestricted = results.options.model_copy(update={"metrics": (), "select_by": None, "aim": {}})
    analysis = of_ensembles if view == "ensemble" else curves
    context = context_after([analysis], study, unrestricted, lambda step, share: None)
    return replace(
        results, curves={**results.curves, **{each.place: each for each in context.outputs(Curves)}}
    )
