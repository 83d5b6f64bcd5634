"""Any figure of the report by itself, for any rater, cohort and classes."""

from collections.abc import Sequence
from dataclasses import replace

from clineval.core.errors import InputError
from clineval.core.labels import resolve_label
from clineval.questions import load_questions
from clineval.report.figures.charts import PLOT_KINDS
from clineval.report.figures.drawing import Drawing
from clineval.report.manuscript import panels  # noqa: F401  It declares kinds of its own.
from clineval.report.report import Report


def plot(
    report: Report, kind: str, rater: str | None, cohort: str | None, classes: str | Sequence[str] | None
) -> Drawing:
    """Where the report has a figure for each model or cohort, this is the first, and it says whose it is."""
    load_questions()  # their figures declare the kinds as they are imported
    kind, results = resolve_label("plot", kind, sorted(PLOT_KINDS)), report.results
    if cohort is not None:
        name = resolve_label("cohort", cohort, [each.name for each in report.cohorts if each.name])
        report = replace(report, cohorts=[each for each in report.cohorts if each.name == name])
    if rater is not None:
        names = dict.fromkeys(facts.name for each in results.cohorts for facts in each.raters)
        report = replace(report, rater=resolve_label("rater", rater, list(names)))
    if classes is not None:
        wanted = [classes] if isinstance(classes, str | int) else classes
        chosen = dict.fromkeys(resolve_label("class", each, results.classes) for each in wanted)
        report = replace(report, classes=list(chosen))
    draw, needs = PLOT_KINDS[kind]
    figure = next(draw(report), None)
    if figure is None:
        narrowed = results.options.metrics or rater or cohort or classes is not None
        advice = ", and its measures for the rater, cohort and classes asked for" if narrowed else ""
        few = [
            name
            for name in report.classes
            if all(each.size.classes.get(name, 0) < 2 for each in report.cohorts)
        ]
        single = " A curve needs two cases of the class or more." if len(few) == len(report.classes) else ""
        raise InputError(f"The {kind} plot is not available here: it needs {needs}{advice}.{single}")
    return figure.drawing
