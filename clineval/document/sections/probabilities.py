"""How good the probabilities are: proper scores and discrimination, then calibration."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from clineval.analyses.curves import Line, precision_recall_curves, roc_curves
from clineval.analyses.metrics import METRICS
from clineval.document.blocks import Block, Figure, Table
from clineval.document.charts import (
    drawn_classes,
    figures,
    overlays,
    printed,
    whose_frame,
    with_sizes,
)
from clineval.document.figures.panels import Panel, Trace, draw_panels
from clineval.document.figures.sheet import GLYPHS, GUIDE, LOOKS, MUTED, Look
from clineval.document.report import Report, Subject, headed
from clineval.document.sections import calibration
from clineval.document.tables import COUNTED, Field, Heads, across, class_lines, down
from clineval.measures.sample import Sample

_OVERALL = [
    each.name for each in METRICS if each.scope == "overall" and each.needs in ("ranking", "probabilities")
]

Extras = Callable[[Subject, str, Look], list[Trace]]


def _overall(report: Report) -> Iterator[Table]:
    subjects = report.with_probabilities
    sizes = [len(sample) for each in subjects if (sample := each.sample("probabilities"))]
    caption = report.say("results of {whose}, on {sizes} cases.", whose=report.whose(subjects), sizes=sizes)
    footnote = "For O:E, n/N is right top calls over the sum of their probabilities." * (
        "top_call_oe_ratio" in report.computed
    )
    heads = Heads("overall-probabilities", "Probabilities over all classes", caption, footnote)
    return down(report, heads, _OVERALL, [(each.name, each.get) for each in subjects])


def _by_class(report: Report) -> Iterator[Table]:
    subjects = report.with_probabilities
    caption = report.say(
        "each class against all the others, for {whose}. The prevalence is the average precision of a guess.",
        whose=report.whose(subjects),
    )
    fields = [Field("prevalence", COUNTED), Field("auroc"), Field("average_precision"), Field("brier")]
    if report.computed & {"auroc", "average_precision", "brier"}:
        heads = Heads("class-probabilities", "Discrimination by class", caption)
        yield from across(report, heads, ["Class"], class_lines(subjects, with_cases=True), fields)


def _panels(
    report: Report,
    subjects: Sequence[Subject],
    curves_of: Callable[[Sample], dict[int, Line]],
    metric: str,
    extras: Extras,
) -> list[Panel]:
    curves = [curves_of(sample) for each in subjects if (sample := each.sample("probabilities"))]
    panels = []
    for name in drawn_classes(report, subjects):
        index, traces, notes = subjects[0].cohort.cases.classes.index(name), [], []
        for subject, found, look, glyph in zip(subjects, curves, LOOKS, GLYPHS, strict=False):
            if index in found:
                traces += [*extras(subject, name, look), Trace(look, *found[index])]
            if row := subject.get(metric, label=name):
                notes.append((f"{glyph} " * (len(subjects) > 1) + printed(report, row), look.colour))
        if traces:
            panels.append(Panel(with_sizes(report, name, subjects), traces, notes))
    return panels


def _reader_points(subject: Subject, name: str, look: Look) -> list[Trace]:
    pairs = [
        (1 - spared.estimate, found.estimate)
        for reader in subject.cohort.readers
        if (spared := subject.cohort.defined("specificity", reader, name))
        and (found := subject.cohort.defined("sensitivity", reader, name))
    ]
    chance = Trace(GUIDE, [0, 1], [0, 1])
    if not pairs or subject.rater != subject.cohort.lead:
        return [chance]
    x, y = np.transpose(pairs)
    return [chance, Trace(replace(look, hollow=True), x, y, points=True)]


def roc_figures(report: Report) -> Iterator[Figure]:
    for subjects in overlays(report.with_probabilities):
        has_readers = any(each.cohort.readers for each in subjects)
        key = [("Each reader", Look(MUTED, "none", "o", hollow=True))] * has_readers
        panels = _panels(report, subjects, roc_curves, "auroc", _reader_points)
        caption = report.say(
            "each class against all the others, for {whose}. Above each panel are the cases of the class "
            "and the area under the curve, with its {level} confidence interval. The diagonal is chance."
            + " Open symbols are the readers, each on the cases that they read."
            * has_readers,
            whose=report.whose(subjects),
            level=report.level,
        )
        drawings = draw_panels(whose_frame(report, subjects, key), panels, "1 − specificity", "Sensitivity")
        yield from figures("roc", "Receiver operating characteristic curves", drawings, caption)


def _prevalence_line(subject: Subject, name: str, look: Look) -> list[Trace]:
    sample = subject.sample("probabilities")
    assert sample is not None
    share = sample.class_sizes[sample.cases.classes.index(name)] / len(sample)
    return [Trace(replace(look, thickness=0.4), [0, 1], [share, share])]


def precision_recall_figures(report: Report) -> Iterator[Figure]:
    for subjects in overlays(report.with_probabilities):
        panels = _panels(report, subjects, precision_recall_curves, "average_precision", _prevalence_line)
        caption = report.say(
            "each class against all the others, for {whose}. Above each panel are the cases of the class "
            "and the average precision, with its {level} confidence interval. A thin level line marks the "
            "prevalence.",
            whose=report.whose(subjects),
            level=report.level,
        )
        drawings = draw_panels(
            whose_frame(report, subjects),
            panels,
            "Sensitivity (recall)",
            "Positive predictive value (precision)",
        )
        yield from figures("precision-recall", "Precision–recall curves", drawings, caption)


def _body(report: Report) -> Iterator[Block]:
    yield from _overall(report)
    yield from roc_figures(report)
    yield from _by_class(report)
    yield from precision_recall_figures(report)
    # A table between tall figures fills the rest of their pages.
    curves = list(calibration.class_figures(report))
    of_first = len(curves) // len(report.with_probabilities)
    yield from curves[:of_first]
    yield from calibration.class_table(report)
    yield from curves[of_first:]
    yield from calibration.top_call_figures(report)


def blocks(report: Report) -> Iterator[Block]:
    return headed("Probabilities", _body(report) if report.with_probabilities else ())
