"""What acting on a model would bring: decision curves, workload at thresholds, and costs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from clineval.report.blocks import Block, Figure, Table
from clineval.report.figures.charts import (
    curved_classes,
    drawn_classes,
    draws,
    figures,
    frame,
    legend_of,
    titled,
    with_sizes,
    without_curves,
)
from clineval.report.figures.looks import INK, LOOKS, Look
from clineval.report.figures.panels import Panel, Trace, draw_panels
from clineval.report.figures.scales import Scale
from clineval.report.phrases import cohort_title, joined, ranging, rater_title
from clineval.report.references import Citations
from clineval.report.report import Report, Subject, headed, sentences
from clineval.report.tables import COUNTED, Caption, MeasureColumns, RowSource, across, rater_rows
from clineval.report.tables.workbook import printed_if_short
from clineval.results.caveats import CaveatKind
from clineval.results.curves import Curves
from clineval.results.finished import Cohort
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER

_TREAT_ALL = Look(INK, (3, 1.5), thickness=0.7)
_TREAT_NONE = Look(INK, thickness=0.7)
_READER = Look("#B4B4B4", thickness=0.4)
_MOST_ROWS_ON_CONSOLE = 400
_CONSOLE_THRESHOLD = 0.2  # where the user chose none
_PER_THOUSAND = {"alert_rate": "Flagged", "found_rate": "", "missed_rate": "", "false_alarm_rate": ""}

VICKERS_2006 = (
    "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating prediction models. Med "
    "Decis Making 2006;26:565–74."
)


def _model_traces(subjects: Sequence[Subject], name: str) -> list[Trace]:
    traces = []
    for subject, look in zip(subjects, LOOKS, strict=False):
        rows = subject.results.estimates.along_thresholds("net_benefit", label=name, **subject.keys)
        if any(row.defined for row in rows):
            x, y, low, high = np.transpose(
                [(row.key.threshold or 0, row.estimate, row.conf_low, row.conf_high) for row in rows]
            )
            traces.append(Trace(look, x, y, (low, high) if subject is subjects[0] else None))
    return traces[::-1]


def _decision_panels(
    report: Report, subjects: Sequence[Subject], readers: Sequence[Curves]
) -> Iterator[Panel]:
    curves = subjects[0].curves()
    thresholds = Scale.over(
        0, 0.8 if max(report.results.options.thresholds, default=0) <= 0.8 else 1, is_share=True
    )
    for name in curved_classes(report, subjects[:1]):
        if name in curves.treat_all and (models := _model_traces(subjects, name)):
            traces = [
                *(
                    Trace(_READER, *each.acting_on_calls[name])
                    for each in readers
                    if name in each.acting_on_calls
                ),
                Trace(_TREAT_NONE, [0, 1], [0, 0]),
                Trace(_TREAT_ALL, *curves.treat_all[name]),
                *models,
            ]
            benefit = Scale.over(-0.25 * curves.prevalence[name], 1.35 * curves.prevalence[name])
            benefit = replace(benefit, ticks=[tick for tick in benefit.ticks if tick >= 0])
            yield Panel(with_sizes(report, name, subjects[:1]), traces, x=thresholds, y=benefit)


def _decision_figure(report: Report, subjects: Sequence[Subject], name: str, rest: str) -> Iterator[Figure]:
    cohort = subjects[0].cohort
    readers = [report.subject(cohort, reader).curves() for reader in cohort.readers]
    models = legend_of([rater_title(each.rater) for each in subjects])
    legend = [(title, replace(look, marker="")) for title, look in models]
    legend += [("Treat all", _TREAT_ALL), ("Treat none", _TREAT_NONE)]
    caption = report.say(
        "net benefit of treating a case as the class when its probability reaches the threshold: true "
        "positives per case, less false positives weighted by the odds of the threshold. The band is the "
        "{level} confidence interval of {whose}, on {cases} cases. Each panel has its own vertical "
        "scale.{rest}",
        level=report.level,
        whose=subjects[0].described,
        cases=subjects[0].curves().size.cases,
        rest=rest,
    )
    if readers:
        legend.append(("Each reader", _READER))
        caption += report.say(
            " A reader's diagnosis is the same at every threshold, on the {read} cases that they read.",
            read=ranging([each.size.cases for each in readers]),
        )
    caption = sentences(caption, without_curves(report, subjects[:1]))
    panels = list(_decision_panels(report, subjects, readers))
    drawings = draw_panels(frame(report, name, legend), panels, "Threshold probability", "Net benefit")
    return figures("decision", titled("Decision curves", name), drawings, caption)


@draws("decision", "a reference standard and a leading model with probabilities")
def _decision_figures(report: Report) -> Iterator[Figure]:
    for cohort in report.cohorts if report.results.has_reference else ():
        models = (report.subject(cohort, name) for name in cohort.models if report.rater in (None, name))
        able = [each for each in models if each.has_probabilities]
        # Net benefit depends on the class mix, so models share a figure only if they share that.
        by_mix: dict[tuple[tuple[str, int], ...], list[Subject]] = {}
        for model in able[: len(LOOKS)]:
            by_mix.setdefault(tuple(model.curves().size.classes.items()), []).append(model)
        rest = " The other models are in results.csv." if len(able) > len(LOOKS) else ""
        for subjects in by_mix.values():
            names = joined([each.rater for each in subjects]) if len(by_mix) > 1 else ""
            yield from _decision_figure(
                report, subjects, ", ".join(filter(None, [names, cohort_title(cohort.name)])), rest
            )


def _workload_groups(
    report: Report, subjects: Sequence[Subject]
) -> tuple[str, list[tuple[str, list[RowSource]]]]:
    """The stub's title, and rows by class at one threshold, or by class and threshold."""
    options, classes = report.results.options, drawn_classes(report, subjects)
    chosen = "thresholds" in options.model_fields_set
    if report.on_console and not chosen:
        at = _CONSOLE_THRESHOLD
        return f"Class, at {report.style.exact(at)}", [
            (each.name, [RowSource([name], partial(each.get, label=name, threshold=at)) for name in classes])
            for each in subjects
        ]
    most = len(classes)
    if report.on_console:
        most = max(2, _MOST_ROWS_ON_CONSOLE // (len(subjects) ** 2 * len(options.thresholds)))
    largest = sorted(classes, key=lambda name: -report.results.size.classes[name])[:most]
    return "Threshold", [
        (
            ", ".join(filter(None, [name, each.name])),
            [
                RowSource([report.style.exact(at)], partial(each.get, label=name, threshold=at))
                for at in options.thresholds
            ],
        )
        for name in classes
        for each in subjects
        if name in largest
    ]


def _workload(report: Report) -> Iterator[Block]:
    leads = (each for each in report.with_probabilities if each.rater == each.cohort.lead)
    subjects = report.named((each.cohort, each.rater) for each in leads)
    if not subjects or not report.results.options.thresholds:
        return
    text = report.say(
        "for {whose}, a case is flagged if its probability is at or above the threshold. Cases flagged, "
        "found, missed and falsely flagged are per 1000 cases.",
        whose=report.whose(subjects),
    )
    measures = [MeasureColumns(metric, ["per thousand"], title) for metric, title in _PER_THOUSAND.items()]
    others = report.metrics("class and threshold", "decisions", but=[*_PER_THOUSAND, "net_benefit"])
    measures += [*(MeasureColumns(name, COUNTED) for name in others), MeasureColumns("net_benefit")]
    stub, groups = _workload_groups(report, subjects)
    caption = Caption("workload", "Workload at decision thresholds", text)
    for table in across(report, caption, [stub], groups, measures):
        yield from printed_if_short(
            report, table, "The numbers of cases flagged, found and missed at each threshold"
        )


def _cost_rows(report: Report, cohort: Cohort) -> Iterator[RowSource]:
    for model in (report.subject(cohort, name) for name in cohort.models):
        yield RowSource([rater_title(model.rater)], model.get)
        yield RowSource(
            [f"{rater_title(model.rater)}, least-cost predictions"], partial(model.get, view="least_cost")
        )
    yield from rater_rows(report, cohort, (AVERAGE_READER, AVERAGE_AIDED))
    if constant := report.subject(cohort).get("constant_call_cost"):
        yield RowSource(
            [f"Best constant answer ({constant.caveat(CaveatKind.REMARK)})"], {"expected_cost": constant}.get
        )


def _costs(report: Report) -> Iterator[Table]:
    text = "Mean cost for each case, in the units of the authors' matrix."
    if any("least_cost" in cohort.views for cohort in report.cohorts):
        text += (
            " Least-cost predictions choose, from the same probabilities, the class with the lowest "
            "expected cost in place of the most probable class."
        )
    measures = [MeasureColumns("expected_cost"), MeasureColumns("accuracy", COUNTED)]
    groups = [(cohort_title(cohort.name), _cost_rows(report, cohort)) for cohort in report.cohorts]
    # The measure remarks on nothing but abstentions that have no price.
    costs = (row for row in report.results.estimates if row.key.metric == "expected_cost")
    unpriced = any(row.caveat(CaveatKind.REMARK) for row in costs)
    footnote = "An abstention is priced as the worst answer for its class." if unpriced else ""
    return across(report, Caption("costs", "Expected cost", text, footnote), [""], groups, measures)


def _body(report: Report) -> Iterator[Block]:
    yield from _decision_figures(report)
    yield from _workload(report)
    if "expected_cost" in report.results.computed:
        yield from _costs(report)


def build_utility_section(report: Report) -> Iterator[Block]:
    return headed("Clinical utility", _body(report))


def describe_utility_methods(report: Report, cite: Citations) -> Iterator[str]:
    if report.results.has_any("net_benefit") and report.with_probabilities:
        yield (
            f"Net benefit {cite(VICKERS_2006)} counts a probability at or above the threshold as positive "
            "for the class, and is set against treating all cases as that class, and treating none."
        )
    if report.results.has_any("expected_cost"):
        yield "Expected cost applies the authors' cost of each diagnosis for each true class."
