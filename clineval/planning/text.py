"""A study plan as blocks."""

from collections.abc import Callable, Sequence
from math import isnan

from clineval.planning.assumptions import ExpectedClass
from clineval.planning.widths import Precision, Sizing
from clineval.report.blocks import Block, Column, Heading, Listing, Paragraph, Table

_TITLES = {
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "auroc": "AUROC",
    "oe_ratio": "O:E",
}
_METHODS = {
    "balanced_accuracy": "Balanced accuracy: a normal approximation to the bootstrap interval of the report.",
    "sensitivity": "Sensitivity: exact (Clopper-Pearson) limits at the expected counts.",
    "auroc": "AUROC: Newcombe's variance (Riley et al., Stat Med 2021), and never narrower than the "
    "report's interval for a perfect ranking of that many patients.",
    "oe_ratio": "O:E: observed over expected cases, for a true ratio of 1 (Riley et al., Stat Med 2021). "
    "A model that discriminates well needs fewer patients.",
}


def plan_blocks(sizing: Sizing) -> list[Block]:
    blocks: list[Block] = [Heading("Study Size")]
    if sizing.needed:
        blocks += _needed(sizing)
    if sizing.bought:
        blocks += _bought(sizing)
    planned = {precision.metric for precision in (*sizing.needed, *sizing.bought)}
    notes = [
        *sizing.assumptions.notes,
        *_unknown_performance(sizing.assumptions.classes),
        f"A width is the whole {sizing.level * 100:g}% interval, upper limit minus lower. It is what an "
        "average study gives: one that draws fewer patients of a class will be less precise.",
        "Patients are consecutive, with one case each, and all have a reference diagnosis.",
        *(method for metric, method in _METHODS.items() if metric in planned),
    ]
    return [*blocks, Heading("Assumptions", level=2), Listing(notes, kind="small")]


def _needed(sizing: Sizing) -> list[Block]:
    hardest = max(sizing.needed, key=lambda precision: precision.patients)
    wanted = {precision.metric: precision.width for precision in sizing.needed}
    subject = _TITLES[hardest.metric] + (f" of {hardest.of_class.label}" if hardest.of_class else "")
    widths = ", ".join(f"{_TITLES[metric]} {width:g}" for metric, width in wanted.items())
    return [
        Paragraph(f"Wanted widths: {widths}."),
        Paragraph(f"{hardest.patients:,} patients meet every wanted width. {subject} needs the most."),
        *(
            Paragraph(f"{_overall(precision)} needs {precision.patients:,} patients.")
            for precision in sizing.needed
            if precision.of_class is None
        ),
        *_by_class(
            sizing,
            sizing.needed,
            anchor="patients-needed",
            title="Patients needed in the whole study",
            spanner="Patients needed for",
            cell=_patients,
            footnote="In brackets: how many of them have that class." if "sensitivity" in wanted else "",
        ),
    ]


def _bought(sizing: Sizing) -> list[Block]:
    patients = sizing.bought[0].patients
    too_rare = any(isnan(precision.width) for precision in sizing.bought)
    return [
        *(
            Paragraph(f"{_overall(precision)} has a width of {_width(precision)} with {patients:,} patients.")
            for precision in sizing.bought
            if precision.of_class is None
        ),
        *_by_class(
            sizing,
            sizing.bought,
            anchor="widths-bought",
            title=f"Widths with {patients:,} patients",
            spanner="Width of",
            cell=_width,
            footnote="NA: less than one patient of a class is expected." if too_rare else "",
        ),
    ]


def _overall(precision: Precision) -> str:
    return f"Balanced accuracy (expected {precision.expected:.2f})"


def _patients(precision: Precision) -> str:
    if precision.metric == "sensitivity" and precision.of_class:
        return f"{precision.patients:,} ({precision.patients * precision.of_class.share:,.0f})"
    return f"{precision.patients:,}"


def _width(precision: Precision) -> str:
    return "NA" if isnan(precision.width) else f"{precision.width:.3f}"


def _by_class(
    sizing: Sizing,
    precisions: Sequence[Precision],
    *,
    anchor: str,
    title: str,
    spanner: str,
    cell: Callable[[Precision], str],
    footnote: str,
) -> list[Block]:
    cells = {(each.metric, each.of_class.label): cell(each) for each in precisions if each.of_class}
    metrics = list(dict.fromkeys(metric for metric, _ in cells))
    if not metrics:
        return []
    assumed = [metric for metric in metrics if metric != "oe_ratio"]
    columns = [
        Column("Class", "left"),
        Column("Share", spanner="Expected"),
        *(Column(_TITLES[metric], spanner="Expected") for metric in assumed),
        *(Column(_TITLES[metric], spanner=spanner) for metric in metrics),
    ]
    rows = [
        [
            expected.label,
            f"{expected.share * 100:.{1 if expected.share >= 0.01 else 2}f}%",
            *("-" if isnan(value := getattr(expected, metric)) else f"{value:.3f}" for metric in assumed),
            *(cells.get((metric, expected.label), "-") for metric in metrics),
        ]
        for expected in sizing.assumptions.classes
    ]
    return [Table(anchor, title, columns, rows, footnote=footnote, numbered=False)]


def _unknown_performance(classes: Sequence[ExpectedClass]) -> list[str]:
    notes = []
    for metric, lost in (("sensitivity", "that or for balanced accuracy"), ("auroc", "that")):
        if lacking := [expected.label for expected in classes if isnan(getattr(expected, metric))]:
            whose = "" if len(lacking) == len(classes) else f" for {', '.join(lacking)}"
            notes.append(f"No expected {metric} is known{whose}, so there is no plan for {lost}.")
    return notes
