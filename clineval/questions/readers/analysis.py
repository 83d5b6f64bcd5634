"""Score the average reader, compare each model with it, and judge non-inferiority.

A panel is all the unaided readers, or all the aided ones. Its result is a mean with one term for each reader.
The functions that build those terms and request their mean serve the other analysis modules too.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from clineval.core.cases import Flags, Rater
from clineval.core.options import Options
from clineval.engine.case_set import CaseSet, Request
from clineval.engine.context import Context, Output
from clineval.engine.requests import build_confusion_matrix, build_paired_term, list_comparable_measures
from clineval.intervals.contrast import Contrast, Term
from clineval.measures.catalogue import find_measure
from clineval.measures.measure import Measure
from clineval.measures.sample import Sample
from clineval.questions.readers.results import ReaderFinding
from clineval.results.doubts import Finding
from clineval.results.estimates import MARGIN_VERDICTS, CaveatKind, Estimate, Estimates, make_caveat
from clineval.results.finished import FinishedResults
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER, RaterKey
from clineval.results.metrics import HEADLINES, MIN_RANDOM_READERS, Metric

RaterPair = tuple[Rater, Rater]

_PANEL_METRICS = {
    "accuracy",
    "balanced_accuracy",
    "macro_f1",
    "kappa",
    "weighted_kappa",
    "expected_cost",
    "top2_accuracy",
    "top3_accuracy",
    "top5_accuracy",
    "sensitivity",
    "specificity",
    "macro_auroc",
    "auroc",
}


# The analyses


def score_average_readers(context: Context) -> Iterator[Output]:
    """Request each panel's mean results, and yield a finding if there are too few readers to generalise."""
    for cohort in context.scored_cohorts:
        for case_set in cohort.case_sets:
            measures = _select_panel_measures(case_set.list_measures(), context.options.primary_metric)
            for average, readers in get_panels(case_set).items():
                for measure in measures:
                    if terms := build_reader_terms(case_set, measure, readers):
                        contrast = Contrast(measure, tuple(terms.values()), panel=True)
                        yield case_set.request(contrast, average)
        n_readers = len(cohort.summary.readers)
        if 0 < n_readers < MIN_RANDOM_READERS:
            yield Finding(ReaderFinding.FEW_READERS, cohort.group, numbers={"readers": n_readers})


def score_models_on_cases_read(context: Context) -> Iterator[Output]:
    """Score each model on the cases that any reader read, if it had others too. The view is "read"."""
    for cohort in context.scored_cohorts:
        case_set = cohort.main
        readers = case_set.cases.select_raters("reader")
        if not readers:
            continue
        is_read = np.any([reader.given for reader in readers], axis=0)
        measures = [
            measure
            for measure in list_comparable_measures(case_set)
            if measure.scope == "overall" or measure.name in _PANEL_METRICS
        ]
        measures.append(find_measure("no_information_rate"))
        for model in cohort.get_models(case_set):
            if not (model.given & ~is_read).any():
                continue
            if calls := case_set.get_sample(model, among=is_read):
                yield build_confusion_matrix(calls, RaterKey(model.name, case_set.group, "read"))
            for measure, sample in case_set.pair_with_samples(measures, model, is_read):
                yield case_set.request_one(measure, sample, view="read")


def compare_models_with_readers(context: Context) -> Iterator[Request]:
    """Request each model minus the average unaided reader."""
    for cohort in context.scored_cohorts:
        for case_set in cohort.comparison_views:
            for model in cohort.get_models(case_set):
                pairs = [(model, reader) for reader in case_set.cases.select_raters("reader")]
                yield from request_panel_differences(
                    case_set, pairs, model.name, context.options.primary_metric
                )


def _select_panel_measures(measures: Iterable[Measure], primary: str | None) -> list[Measure]:
    return [
        measure
        for measure in measures
        if measure.name in _PANEL_METRICS
        or measure.is_custom
        or (measure.name == primary and measure.scope == "overall")
    ]


def build_panel_contrasts(
    case_set: CaseSet, pairs: Sequence[RaterPair], primary: str | None
) -> dict[str, Contrast]:
    """Return, by metric, the mean over pairs of first minus second, each on the cases that the pair shares.

    `primary` is the study's primary metric, which is added to the usual metrics of a panel.
    """
    contrasts = {}
    for measure in _select_panel_measures(list_comparable_measures(case_set), primary):
        if not case_set.wants(measure.name):
            continue
        if terms := tuple(filter(None, (build_paired_term(case_set, measure, *pair) for pair in pairs))):
            contrasts[measure.name] = Contrast(measure, terms, paired=True, panel=True)
    return contrasts


def request_panel_differences(
    case_set: CaseSet, pairs: Sequence[RaterPair], rater: str, primary: str | None = None
) -> Iterator[Request]:
    """Request the contrasts of `build_panel_contrasts`, as rows of `rater` versus the average reader."""
    for contrast in build_panel_contrasts(case_set, pairs, primary).values():
        yield case_set.request(contrast, rater, versus=AVERAGE_READER)


# Non-inferiority


def judge_non_inferiority(results: FinishedResults) -> FinishedResults:
    """Return the results with a verdict on each difference from the readers in the primary metric.

    It rests on the lower limit alone. Any earlier verdict is dropped, since a report may name another metric.
    """
    margin = results.options.margin
    if not margin:
        return results
    keys_to_judge = {row.key for row in _find_rows_to_judge(results)}

    def judge(row: Estimate) -> Estimate:
        if row.key.versus != AVERAGE_READER:
            return row
        row = row._replace(caveats=tuple(old for old in row.caveats if old.kind not in MARGIN_VERDICTS))
        if row.key not in keys_to_judge:
            return row
        kind = CaveatKind.NON_INFERIOR if row.conf_low > -margin else CaveatKind.NON_INFERIORITY_NOT_SHOWN
        return row.with_caveat(make_caveat(kind, margin))

    return replace(results, estimates=Estimates(map(judge, results.estimates), results.metrics))


def _find_rows_to_judge(results: FinishedResults) -> Iterator[Estimate]:
    """Yield each model minus the readers or, in a cohort without a model, aided minus unaided."""
    for cohort in results.cohorts:
        for rater in cohort.models or [AVERAGE_AIDED]:
            get = partial(results.estimates.get, rater=rater, versus=AVERAGE_READER, group=cohort.group)
            compared = [metric for metric in results.metrics if get(metric.name)]
            name = choose_margin_metric(compared, results.options)
            row = get(name) if name else None
            if row and row.is_defined:
                yield row


def choose_margin_metric(metrics: Iterable[Metric], options: Options) -> str | None:
    """Return the name of the metric on which a margin is judged, or None if none of these will do.

    It must be an overall metric in which higher is better. It is the stated primary metric or, without one,
    the first in a fixed order, whatever the template.
    """
    allowed = {metric.name for metric in metrics if metric.better == "higher" and metric.scope == "overall"}
    names = [options.primary_metric] if options.primary_metric else HEADLINES
    return next((name for name in names if name in allowed), None)


# Panels, their samples, and requests for their means


def list_reader_studies(context: Context) -> Iterator[tuple[CaseSet, Rater | None]]:
    """Yield the main case set of each cohort that has readers, with its leading model if it has one."""
    for cohort in context.scored_cohorts:
        if cohort.summary.readers:
            yield cohort.main, next(iter(cohort.get_models(cohort.main)), None)


def get_panels(case_set: CaseSet) -> dict[str, tuple[Rater, ...]]:
    """Return the unaided and the aided readers, by the name of their average."""
    return {
        AVERAGE_READER: case_set.cases.select_raters("reader"),
        AVERAGE_AIDED: case_set.cases.select_raters("aided"),
    }


def list_aided_pairs(case_set: CaseSet) -> list[RaterPair]:
    """Return (aided, unaided) for each reader who read both ways."""
    aided_readers = case_set.cases.select_raters("aided")
    return [(aided, case_set.get_rater(aided.unaided)) for aided in aided_readers if aided.unaided]


def build_reader_terms(case_set: CaseSet, measure: Measure, readers: Iterable[Rater]) -> dict[Rater, Term]:
    """Return the term of a panel's mean for each of the readers to whom the measure applies."""
    return {
        reader: (sample, None)
        for reader in readers
        for _, sample in case_set.pair_with_samples([measure], reader)
    }


def build_sample(
    case_set: CaseSet, rater: Rater, mask: Flags, *others: Rater, thresholds: tuple[float, ...] = ()
) -> Sample | None:
    """Return a rater's sample on the masked cases, or None if there are none.

    `others` are the further raters whose calls the measure needs.
    """
    if not mask.any():
        return None
    return Sample(case_set.cases, rater, np.flatnonzero(mask), thresholds, others=others)


def request_mean(
    case_set: CaseSet,
    metric: str,
    samples: Iterable[Sample | None],
    rater: str,
    *,
    pooled: bool = False,
    **details: Any,
) -> Iterator[Request]:
    """Request a metric's mean over the readers who have a sample or, if `pooled`, over all their reads.

    `rater` names the row, and `details` go to `CaseSet.request`.
    """
    if terms := tuple((sample, None) for sample in samples if sample):
        contrast = Contrast(find_measure(metric), terms, panel=True, pooled=pooled)
        yield case_set.request(contrast, rater, **details)


def request_mean_difference(
    case_set: CaseSet,
    metric: str,
    pairs: Iterable[Sequence[Sample | None]],
    rater: str,
    *,
    pooled: bool = False,
    **details: Any,
) -> Iterator[Request]:
    """Request, as `request_mean` does, the first of each pair minus the second: a reader's unaided reads."""
    if terms := tuple((first, second) for first, second in pairs if first and second):
        contrast = Contrast(find_measure(metric), terms, paired=True, panel=True, pooled=pooled)
        yield case_set.request(contrast, rater, versus=AVERAGE_READER, **details)
