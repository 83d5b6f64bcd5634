"""What acting on a model would bring: decision curves, workload at thresholds, and costs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from clineval.analyses.curves import fixed_test_benefit
from clineval.analyses.findings.cohort import Cohort
from clineval.analyses.findings.phrases import rater_title
from clineval.analyses.readers import AVERAGE_AIDED, AVERAGE_READER
from clineval.document.blocks import Block, Figure, Table
from clineval.document.charts import drawn_classes, figures, frame, key_of, titled, with_sizes
from clineval.document.figures.panels import Panel, Trace, draw_panels
from clineval.document.figures.sheet import GUIDE, INK, LOOKS, Look, Scale
from clineval.document.report import Report, Subject, cohort_title, headed
from clineval.document.tables import COUNTED, Field, Heads, Line, across, rater_lines
from clineval.measures.counts import confusion_counts
from clineval.measures.utility import UNPRICED

_TREAT_ALL = replace(GUIDE, colour=INK)
_TREAT_NONE = Look(INK, thickness=0.5)
_READER = Look("#A0A0A0", thickness=0.45)
_FINE_THRESHOLDS = np.r_[0, np.geomspace(0.001, 0.1, 20), np.linspace(0.12, 0.99, 30)]
_WORKLOAD_ROWS = 80
_WORKLOAD_ROWS_IF_ASKED = 400


def _reader_lines(cohort: Cohort) -> dict[str, list[Trace]]:
    lines: dict[str, list[Trace]] = {}
    for sample in filter(None, map(cohort.sample, cohort.readers)):
        counts = confusion_counts(sample)[:, :-1] / len(sample)
        for index in np.flatnonzero(sample.present):
            found = counts[index, index]
            line = fixed_test_benefit(found, counts[:, index].sum() - found, _FINE_THRESHOLDS)
            lines.setdefault(sample.cases.classes[index], []).append(Trace(_READER, *line))
    return lines


def _model_traces(subjects: Sequence[Subject], name: str) -> list[Trace]:
    traces = []
    for subject, look in zip(subjects, LOOKS, strict=False):
        rows = subject.cohort.results.estimates.along_thresholds("net_benefit", label=name, **subject.keys)
        if any(row.defined for row in rows):
            x, y, low, high = np.transpose(
                [(row.threshold, row.estimate, row.conf_low, row.conf_high) for row in rows]
            )
            traces.append(Trace(look, x, y, (low, high) if subject is subjects[0] else None))
    return traces[::-1]


def _decision_panels(report: Report, subjects: Sequence[Subject]) -> Iterator[Panel]:
    sample, readers = subjects[0].sample("probabilities"), _reader_lines(subjects[0].cohort)
    assert sample is not None
    thresholds = Scale.over(0, 0.8 if max(report.results.options.thresholds, default=0) <= 0.8 else 1)
    for name in drawn_classes(report, subjects[:1]):
        share = sample.class_sizes[sample.cases.classes.index(name)] / len(sample)
        if (models := _model_traces(subjects, name)) and share:
            everyone = fixed_test_benefit(share, 1 - share, _FINE_THRESHOLDS)
            traces = [
                *readers.get(name, []),
                Trace(_TREAT_NONE, [0, 1], [0, 0]),
                Trace(_TREAT_ALL, *everyone),
                *models,
            ]
            benefit = Scale.over(-0.25 * share, 1.35 * share)
            benefit = replace(benefit, ticks=[tick for tick in benefit.ticks if tick >= 0])
            yield Panel(with_sizes(report, name, subjects[:1]), traces, x=thresholds, y=benefit)


def decision_figures(report: Report) -> Iterator[Figure]:
    for cohort in report.cohorts if report.results.has_reference else ():
        names = [
            name
            for name in cohort.models
            if report.rater in (None, name) and cohort.sample(name, "probabilities")
        ]
        subjects = [Subject(cohort, name) for name in names[: len(LOOKS)]]
        if not subjects:
            continue
        key = [
            (name, replace(look, marker=""))
            for name, look in key_of([rater_title(each.rater) for each in subjects])
        ]
        key += [
            ("Act on all", _TREAT_ALL),
            ("Act on none", _TREAT_NONE),
            *[("Each reader", _READER)] * bool(cohort.readers),
        ]
        caption = report.say(
            "net benefit of acting on a class when its probability reaches the threshold: true alerts per "
            "case, less false alerts weighted by the odds of the threshold. The band is the {level} "
            "confidence interval of {whose}. Each panel has its own vertical scale."
            + " The other models are in results.csv." * (len(names) > len(subjects))
            + " A reader's call is the same at every threshold, on the cases that they read."
            * bool(cohort.readers),
            level=report.level,
            whose=subjects[0].described,
        )
        panels = list(_decision_panels(report, subjects))
        drawings = draw_panels(
            frame(report, cohort_title(cohort), key), panels, "Threshold probability", "Net benefit"
        )
        yield from figures("decision", titled("Decision curves", cohort_title(cohort)), drawings, caption)


def _workload(report: Report) -> Iterator[Table]:
    subjects = [each for each in report.with_probabilities if each.rater == each.cohort.lead]
    options = report.results.options
    if not subjects or not options.thresholds:
        return
    room = _WORKLOAD_ROWS_IF_ASKED if "thresholds" in options.model_fields_set else _WORKLOAD_ROWS
    classes = drawn_classes(report, subjects)
    most = max(2, room // (len(subjects) ** 2 * len(options.thresholds)))
    largest = sorted(classes, key=lambda name: -sum(each.sizes.get(name, 0) for each in subjects))[:most]
    groups = [
        (
            ", ".join(filter(None, [name, each.cohort.name])),
            [
                ([report.style.exact(at)], partial(each.get, label=name, threshold=at))
                for at in options.thresholds
            ],
        )
        for name in classes
        for each in subjects
        if name in largest
    ]
    caption = report.say(
        "for {whose}, a probability at or above the threshold is an alert. Alerts, cases found, cases "
        "missed and false alarms are per 1000 cases."
        + " The {most} largest classes are shown; results.csv has them all."
        * (most < len(classes)),
        whose=report.whose(subjects),
        most=most,
    )
    rates = {"alert_rate": "Alerts", "found_rate": "", "missed_rate": "", "false_alarm_rate": ""}
    fields = [Field(metric, ["per thousand"], title) for metric, title in rates.items()]
    fields += [Field("alerts_per_case_found", COUNTED), Field("net_benefit")]
    heads = Heads("workload", "Workload at decision thresholds", caption)
    yield from across(report, heads, ["Threshold"], groups, fields)


def _cost_lines(cohort: Cohort) -> Iterator[Line]:
    for name in cohort.models:
        yield [rater_title(name)], partial(cohort.get, rater=name)
        yield [f"{rater_title(name)}, least-cost calls"], partial(cohort.get, rater=name, view="least_cost")
    yield from rater_lines(cohort, (AVERAGE_READER, AVERAGE_AIDED))
    if constant := cohort.get("constant_call_cost"):
        yield [f"Best constant call ({constant.note})"], {"expected_cost": constant}.get


def _costs(report: Report) -> Iterator[Table]:
    caption = (
        "Mean cost for each case, in the units of the authors' matrix. Least-cost calls choose, from the "
        "same probabilities, the call with the lowest expected cost in place of the most probable class."
    )
    fields = [Field("expected_cost"), Field("accuracy", COUNTED)]
    groups = [(cohort_title(cohort), _cost_lines(cohort)) for cohort in report.cohorts]
    unpriced = {
        row.note for row in report.results.estimates if row.metric == "expected_cost" and UNPRICED in row.note
    }
    footnote = "An abstention is priced as the worst call for its class." * bool(unpriced)
    return across(report, Heads("costs", "Expected cost", caption, footnote), [""], groups, fields)


def _body(report: Report) -> Iterator[Block]:
    yield from decision_figures(report)
    yield from _workload(report)
    if "expected_cost" in report.computed:
        yield from _costs(report)


def blocks(report: Report) -> Iterator[Block]:
    return headed("Clinical utility", _body(report))
