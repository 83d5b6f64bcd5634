"""The ROC curves of readers who gave ratings or probabilities."""

from collections.abc import Iterator
from dataclasses import replace

from clineval.questions.readers.report_subjects import panels
from clineval.report.blocks import Figure
from clineval.report.figures.charts import draws, figures, frame, has_curve, titled, with_cases
from clineval.report.figures.looks import GUIDE, LOOKS, Look
from clineval.report.figures.panels import Panel, Trace, draw_panels
from clineval.report.figures.roc_axis import opened
from clineval.report.phrases import rater_title
from clineval.report.report import Report, Subject, sentences
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER

_EACH_READER = Look("#A8A8A8", thickness=0.4)


def _with_curves(panel: Subject, names: list[str]) -> list[Subject]:
    subjects = (replace(panel, rater=name) for name in names)
    return [each for each in subjects if (curves := panel.results.curves.get(each.place())) and curves.roc]


def _panel(report: Report, panel: Subject, name: str, series: list[tuple[Subject, Look]]) -> Panel:
    curves = (each.curves().roc.get(name) for each in _with_curves(panel, panel.cohort.readers))
    traces, notes = (
        [Trace(GUIDE, [0, 1], [0, 1]), *(Trace(_EACH_READER, *each) for each in curves if each)],
        [],
    )
    for subject, look in series:
        if curve := subject.curves().roc.get(name):
            traces.append(Trace(look, *curve))
        if row := subject.defined("auroc", label=name):
            notes.append((report.style.interval(row), look.colour))
    return Panel(with_cases(report, name, panel.curves().size.classes[name]), traces, notes)


@draws("reader_roc", "a reference standard and readers with ratings or probabilities")
def reader_curves(report: Report) -> Iterator[Figure]:
    for panel in (each for each in panels(report) if _with_curves(each, [AVERAGE_READER])):
        subjects = _with_curves(panel, [*panel.cohort.models[:1], AVERAGE_READER, AVERAGE_AIDED])
        series = [(each, replace(look, marker="")) for each, look in zip(subjects, LOOKS, strict=False)]
        drawn = [
            _panel(report, panel, name, series)
            for name in report.classes
            if name in panel.curves().roc and has_curve(panel, name)
        ]
        drawn, axis = opened(drawn, panel.curves().size.cases)
        legend = [
            *((rater_title(each.rater), look) for each, look in series),
            (f"Each {report.unaided}reader", _EACH_READER),
        ]
        caption = sentences(
            "Each class against all the others. An average curve is the readers' own averaged vertically, so "
            "its area is their mean area. Above each panel are the cases of the class that were rated, "
            f"and the areas in the order of the key, with {report.level} confidence intervals.",
            "The model's curve is on all of its cases."
            if replace(panel, rater=panel.cohort.lead).beside_readers
            else "",
            axis,
            "No curve is drawn through a single case." if 1 in panel.curves().size.classes.values() else "",
        )
        drawings = draw_panels(frame(report, panel.name, legend), drawn, "1 − specificity", "Sensitivity")
        yield from figures("reader-roc", titled("ROC curves of the readers", panel.name), drawings, caption)
