"""Accuracy against the share answered, with the cut-offs along the curve."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from clineval.report.blocks import Figure
from clineval.report.figures.charts import draws, figures, frame
from clineval.report.figures.looks import LOOKS, Look
from clineval.report.figures.panels import Panel, Trace, draw_panels
from clineval.report.figures.scales import Scale
from clineval.report.phrases import rater_title
from clineval.report.report import Report, Subject, sentences
from clineval.results.estimates import Estimate
from clineval.results.keys import View

NEEDS_NEW_CASES = "A cut-off chosen {where} needs testing on new cases."
_CURVE = replace(LOOKS[0], marker="")
_CUT_OFF = replace(LOOKS[0], dashes=None, size=2.2)
_POINTS: dict[View, tuple[str, Look]] = {
    "answered": ("As run in this study", replace(LOOKS[1], dashes=None, size=3.5)),
    "locked": ("At the locked cut-off", replace(LOOKS[2], dashes=None, size=4.5)),
}
_LABELLED = (0.9, 0.5, 0.99, 0.7, 0.8, 0.6, 0.3, 0.999, 0.96, 0.4, 0.2)  # the first that have room
_LABELS_APART = 0.17
_FEWEST_ANSWERED = 10  # on the axis; fewer would stretch it for the sake of noise


def along_cut_offs(subject: Subject) -> list[tuple[Estimate, Estimate]]:
    """Of the recalibrated probabilities, where the locked cut-off is of those."""
    along = subject.results.estimates.along_thresholds
    view = "locked" if along("confident_share", **subject.keys, view="locked") else ""
    shares, accuracies = (
        along(name, **subject.keys, view=view) for name in ("confident_share", "confident_accuracy")
    )
    return [(share, row) for share, row in zip(shares, accuracies, strict=False) if row.defined]


def _points(subject: Subject) -> Iterator[Trace]:
    for view, (_, look) in _POINTS.items():
        rate, accuracy = (subject.defined(name, view=view) for name in ("answer_rate", "accuracy"))
        if rate and accuracy and (view != "locked" or subject.get("cut_off", view=view)):
            yield Trace(look, [rate.estimate], [accuracy.estimate], points=True)


def _panel(report: Report, subject: Subject, scale: Scale) -> Panel:
    rows = along_cut_offs(subject)
    x, y, low, high = np.transpose(
        [(share.estimate, row.estimate, row.conf_low, row.conf_high) for share, row in rows]
    )
    at = {row.key.threshold: (share.estimate, row.estimate) for share, row in rows}
    labels: list[tuple[float, float, str]] = []
    for cut_off in (each for each in _LABELLED if each in at and at[each][1] > scale.low):
        if all(abs(at[cut_off][0] - other) > _LABELS_APART for other in (0, *(each[0] for each in labels))):
            labels.append((*at[cut_off], report.style.exact(cut_off)))
    marked = Trace(_CUT_OFF, [each[0] for each in labels], [each[1] for each in labels], points=True)
    traces = [Trace(_CURVE, x, y, (low, high)), marked, *_points(subject)]
    return Panel(subject.name or rater_title(subject.rater), traces, y=scale, labels=labels)


@draws()
def answer_curves(report: Report, subjects: Sequence[Subject]) -> Iterator[Figure]:
    subjects = [each for each in subjects if along_cut_offs(each)]
    rows = [row for each in subjects for _, row in along_cut_offs(each)]
    lowest = min((row.estimate for row in rows if not row.denominator < _FEWEST_ANSWERED), default=0)
    scale = Scale.over(max(0, np.floor(10 * lowest - 0.5) / 10), 1, steps=5, is_share=True)
    panels = [_panel(report, each, scale) for each in subjects]
    drawn = [trace.look for panel in panels for trace in panel.traces]
    legend = [
        ("At each cut-off of confidence", _CURVE),
        *(each for each in _POINTS.values() if each[1] in drawn),
    ]
    is_unnamed = len({each.rater for each in subjects}) == 1 and any(each.name for each in subjects)
    is_recalibrated = any(row.key.view for row in rows)
    caption = sentences(
        "Accuracy of the top prediction among the cases whose highest probability"
        + (", after recalibration," if is_recalibrated else "")
        + " reaches a cut-off, against the share of cases that do. Numbers on the curve are cut-offs. The "
        f"band is a pointwise {report.level} confidence interval.",
        NEEDS_NEW_CASES.format(where="from this figure"),
        report.say("results of {whose}.", whose=report.whose(subjects)) if is_unnamed else "",
        report.not_a_test([each.cohort.group for each in subjects]),
    )
    drawings = draw_panels(
        frame(report, legend=legend), panels, "Share of cases answered", "Accuracy if answered"
    )
    return figures("abstention-curve", "Accuracy against the share answered", drawings, caption)
