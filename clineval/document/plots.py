"""Any figure of the report by itself, for any rater, cohort and classes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import inf

import matplotlib.figure
import numpy as np

from clineval.analyses.results import Results
from clineval.document.blocks import Figure
from clineval.document.report import Report
from clineval.document.sections import (
    abstention,
    agreement,
    calibration,
    calls,
    class_forest,
    participants,
    probabilities,
    readers,
    rebalancing,
    subgroups,
    utility,
)
from clineval.errors import InputError
from clineval.labels import chosen_label

_CALLS = "a reference standard"
_PROBABILITIES = "a reference standard and a rater with probabilities"
_KINDS: dict[str, tuple[Callable[[Report], Iterator[Figure]], str]] = {
    "confusion": (calls.confusion_figures, _CALLS),
    "forest": (class_forest.forest_figures, _CALLS),
    "roc": (probabilities.roc_figures, _PROBABILITIES),
    "precision_recall": (probabilities.precision_recall_figures, _PROBABILITIES),
    "calibration": (calibration.class_figures, _PROBABILITIES),
    "top_call": (calibration.top_call_figures, _PROBABILITIES),
    "decision": (utility.decision_figures, "a reference standard and a leading model with probabilities"),
    "flow": (participants.flow_figures, "cases"),
    "readers": (readers.forest_figures, "a reference standard and readers"),
    "sensitivity_map": (readers.sensitivity_maps, "a reference standard and two or more raters"),
    "agreement": (agreement.kappa_maps, "two or more raters who share cases"),
    "subgroups": (subgroups.forest_figures, "a reference standard and the option by or cohort"),
    "abstention": (abstention.curve_figures, "a model with probabilities that sometimes makes no call"),
    "rebalancing": (rebalancing.method_figures, "a result of compare_rebalancing"),
}
KINDS = tuple(_KINDS)


def plot(
    results: Results,
    kind: str,
    rater: str | None = None,
    cohort: str | None = None,
    classes: str | Sequence[str] | None = None,
) -> matplotlib.figure.Figure:
    """Where the report has a figure for each model or cohort, this is the first, and it says whose it is."""
    kind = chosen_label("plot", kind, KINDS)
    report, cases = replace(Report.of(results), tallest_figure=inf), results.study.cases
    if cohort is not None:
        name = chosen_label("cohort", cohort, [each.name for each in report.cohorts if each.name])
        report = replace(report, cohorts=[each for each in report.cohorts if each.name == name])
    if rater is not None:
        names = [each.name for each in results.populations[0].all_cases.raters]
        report = replace(report, rater=chosen_label("rater", rater, names))
    if classes is not None:
        wanted = [classes] if isinstance(classes, str | int) else classes
        report = replace(
            report, classes=list(dict.fromkeys(chosen_label("class", each, cases.classes) for each in wanted))
        )
    draw, needs = _KINDS[kind]
    with np.errstate(all="ignore"):
        figure = next(draw(report), None)
    if figure is None:
        narrowed = results.options.metrics or rater or cohort or classes is not None
        advice = ", and its measures for the rater, cohort and classes asked for" if narrowed else ""
        raise InputError(f"The {kind} plot is not available here: it needs {needs}{advice}.")
    return figure.drawing
