"""Lay out one kind of figure by itself, for the raters, cohorts and classes that `Result.plot` names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING, Any

from clineval.core.errors import InputError
from clineval.core.labels import resolve_label
from clineval.questions import load_questions
from clineval.report.figures.charts import PLOT_KINDS
from clineval.report.figures.layout import Chart, Room
from clineval.report.manuscript import panels  # noqa: F401  It declares kinds of plot of its own.
from clineval.report.phrases import format_cohort
from clineval.report.report import Report

if TYPE_CHECKING:
    from matplotlib.lines import Line2D

_NORMALIZATIONS = ("true", "pred", "all")


@dataclass(frozen=True)
class Layer:
    """A chart that may share its axes with others."""

    chart: Chart
    names: Sequence[str]  # what tells its lines from theirs in the legend, if anything must
    rater_titles: Sequence[str]

    @property
    def panel_names(self) -> Sequence[str]:
        """The class or metric of each panel."""
        return self.chart.panels.names if self.chart.panels else ()

    def name_lines(self, lines: Sequence["Line2D"]) -> list["Line2D"]:
        """Put the layer's names into the labels of its coloured curves, and return all in legend order."""
        order = {label: place for place, label in enumerate(self.chart.frame.legend)}
        lines = sorted(lines, key=lambda line: order.get(str(line.get_label()), -1))
        raters = {line.get_label() for line in lines if line.get_label() in self.rater_titles}
        for line in (line for line in lines if self.names and str(line.get_color()).startswith("C")):
            label = str(line.get_label())
            if raters == {label}:
                line.set_label(", ".join(self.names))
            elif name := ", ".join(name for name in self.names if name not in label.split(", ")):
                line.set_label(f"{name}: {label}")
        return lines


def lay_out_layers(
    report: Report, room: Room, *, kind: str, rater: Any, cohort: Any, classes: Any, name: str | None
) -> list[Layer]:
    """Return the figure of a kind. `Result.plot` explains the keywords.

    Where the report has a figure for each model or cohort, this is the first, and it says whose it is.
    Given several raters or cohorts, there is a layer for each rater in each cohort.
    """
    kind = _resolve_kind(kind)
    known_raters = list(
        dict.fromkeys(facts.name for known in report.results.cohorts for facts in known.raters)
    )
    known_cohorts = {known.name: known for known in report.cohorts if known.name}
    raters = _resolve_all("rater", "rater", rater, known_raters)
    cohorts = [known_cohorts[name] for name in _resolve_all("cohort", "cohort", cohort, list(known_cohorts))]
    labels = _resolve_all("classes", "class", classes, report.results.classes)
    report = replace(report, room=room, cohorts=cohorts or report.cohorts, classes=labels or report.classes)
    titles = [report.title_of_rater(known) for known in known_raters]
    is_narrowed = bool(raters or cohorts or labels)
    if len(raters) < 2 and len(cohorts) < 2:
        chart = _lay_out_chart(replace(report, rater=next(iter(raters), None)), kind, is_narrowed)
        names = [] if name is None else [str(name)]
        if name is None and room.is_shared and chart.panels:
            # The legend replaces the chart's heading, and other classes may join this one.
            names = [*map(report.title_of_rater, raters), *chart.frame.heading.split(", ")]
            for known in known_cohorts.values():
                names = [known.name if part == format_cohort(known.name) else part for part in names]
            names += [known.name for known in cohorts] + (labels if chart.panels.names == labels[:1] else [])
        return [Layer(chart, list(dict.fromkeys(filter(None, names))), titles)]

    if name is not None:
        raise InputError("name labels one rater in one cohort. To name several, plot each into the same ax.")
    pairs = [(rater or known.lead, known) for rater, known in product(raters or [""], report.cohorts)]
    layers = []
    for rater, known in pairs:
        # Where the cohorts were not named, a rater is drawn in those that it has.
        if cohorts or known.get_rater(rater) or not any(other.get_rater(rater) for other in report.cohorts):
            chart = _lay_out_chart(replace(report, rater=rater, cohorts=[known]), kind, is_narrowed)
            if not chart.panels:
                raise InputError(
                    f"The {kind} plot shows no curves to overlay. Give at most one rater and one cohort."
                )
            layers.append(
                Layer(chart, list(filter(None, [report.title_of_rater(rater), known.name])), titles)
            )
    return layers


def check_matrix_options(kind: str, normalize: str | None, cmap: object) -> None:
    """Raise `InputError` for a `normalize` that is unknown, or for either option on a plot without cells."""
    if normalize is not None and normalize not in _NORMALIZATIONS:
        raise InputError(f'normalize must be "true", "pred", "all" or None, got {normalize!r}.')
    kind = _resolve_kind(kind)
    if normalize is not None and kind != "confusion":
        raise InputError(f"normalize is for the confusion plot, not for {kind}.")
    if cmap is not None and kind not in ("confusion", "sensitivity_map", "agreement"):
        raise InputError(f"cmap shades a matrix, and the {kind} plot has none. Use colours.")


def _resolve_kind(kind: str) -> str:
    load_questions()  # their figures declare the kinds as they are imported
    return resolve_label("plot", kind, sorted(PLOT_KINDS))


def _resolve_all(keyword: str, noun: str, typed: Any, known: Sequence[str]) -> list[str]:
    """Return the known names for one typed name or several, or none for None."""
    if typed is None:
        return []
    names = [typed] if isinstance(typed, str) or not hasattr(typed, "__iter__") else list(typed)
    if not names:
        raise InputError(f"{keyword} is empty. Name at least one {noun}, or leave {keyword} out.")
    return list(dict.fromkeys(resolve_label(noun, name, known) for name in names))


def _lay_out_chart(report: Report, kind: str, is_narrowed: bool) -> Chart:
    draw, needs = PLOT_KINDS[kind]
    if figure := next(draw(report), None):
        assert isinstance(figure.chart, Chart)
        return figure.chart
    if report.results.options.metrics or is_narrowed:
        needs += ", and its measures for the rater, cohort and classes asked for"
    message = f"The {kind} plot is not available here: it needs {needs}."
    if all(shown.size.classes.get(label, 0) < 2 for shown in report.cohorts for label in report.classes):
        message += " A curve needs two cases of the class or more."
    raise InputError(message)
