"""Lay out both kinds of plan as blocks of a document."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from math import isnan, sqrt

from clineval.planning.assumptions import ExpectedClass
from clineval.planning.power import CAUTION, MAX_PATIENTS, PanelSize, PilotDifference, PowerAim
from clineval.planning.widths import Precision, Sizing
from clineval.report.blocks import (
    AlignedText,
    Block,
    Cell,
    Heading,
    Listing,
    Paragraph,
    ReportColumn,
    ReportTable,
)
from clineval.report.phrases import lower_metric_title
from clineval.results.keys import AVERAGE_AIDED, LONE_MODEL
from clineval.results.metrics import FEW_CASES
from clineval.results.wording import DEFAULT_NOUNS

_TITLES = {
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "auroc": "AUROC",
    "oe_ratio": "O:E",
}
_METHODS = {
    "balanced_accuracy": "Balanced accuracy: a normal approximation to the bootstrap interval of the report.",
    "sensitivity": "Sensitivity: exact (Clopper-Pearson) limits at the expected counts.",
    "auroc": "AUROC: Newcombe's variance (Riley et al., Stat Med 2021;40:4230), and never narrower than the "
    "report's interval for a perfect ranking of that many patients.",
    "oe_ratio": "O:E: observed over expected cases, for a true ratio of 1 (Riley et al., Stat Med 2021). "
    "A model that discriminates well needs fewer patients.",
}


# The plan for the widths of intervals


def lay_out_width_plan(sizing: Sizing) -> list[Block]:
    """Return the blocks that give the patients needed, the widths expected, and the assumptions."""
    blocks: list[Block] = [Heading("Study Size")]
    if sizing.for_widths:
        blocks += _lay_out_patients_needed(sizing)
    if sizing.for_patients:
        blocks += _lay_out_widths(sizing)
    planned = {precision.metric for precision in (*sizing.for_widths, *sizing.for_patients)}
    notes = [
        *sizing.assumptions.notes,
        *_describe_unknown_performance(sizing.assumptions.classes),
        f"A width is the whole {sizing.level * 100:g}% interval, upper limit minus lower. It is what an "
        "average study gives: one that draws fewer patients of a class will be less precise.",
        "Patients are consecutive, with one case each, and all have a reference diagnosis.",
        *(method for metric, method in _METHODS.items() if metric in planned),
    ]
    return [*blocks, Heading("Assumptions", level=2), Listing(notes, kind="small")]


def _lay_out_patients_needed(sizing: Sizing) -> Iterator[Block]:
    wanted = {precision.metric: precision.width for precision in sizing.for_widths}
    widths = ", ".join(f"{_TITLES[metric]} {width:g}" for metric, width in wanted.items())
    yield Paragraph(f"Wanted widths: {widths}.")
    hardest = max(sizing.for_widths, key=lambda precision: precision.patients)
    subject = _TITLES[hardest.metric]
    if hardest.of_class:
        subject += f" of {hardest.of_class.label}"
    yield Paragraph(f"{hardest.patients:,} patients meet every wanted width. {subject} needs the most.")
    for precision in sizing.for_widths:
        if precision.of_class is None:
            yield Paragraph(f"{_name_balanced_accuracy(precision)} needs {precision.patients:,} patients.")
    yield from _lay_out_class_table(
        sizing.assumptions.classes,
        sizing.for_widths,
        anchor="patients-needed",
        title="Patients needed in the whole study",
        spanner="Patients needed for",
        format_cell=_format_patients,
        footnote="In brackets: how many of them have that class." if "sensitivity" in wanted else "",
    )


def _lay_out_widths(sizing: Sizing) -> Iterator[Block]:
    patients = sizing.for_patients[0].patients
    for precision in sizing.for_patients:
        if precision.of_class is None:
            subject = _name_balanced_accuracy(precision)
            yield Paragraph(
                f"{subject} has a width of {_format_width(precision)} with {patients:,} patients."
            )
    is_any_too_rare = any(isnan(precision.width) for precision in sizing.for_patients)
    yield from _lay_out_class_table(
        sizing.assumptions.classes,
        sizing.for_patients,
        anchor="widths-bought",
        title=f"Widths with {patients:,} patients",
        spanner="Width of",
        format_cell=_format_width,
        footnote="NA: less than one patient of a class is expected." if is_any_too_rare else "",
    )


def _name_balanced_accuracy(precision: Precision) -> str:
    return f"Balanced accuracy (expected {precision.expected:.2f})"


def _align(number: str, ending: str = "") -> AlignedText:
    """Return a cell that lines up on the number's decimal point, or else on its last digit."""
    return AlignedText(number + ending, number.partition(".")[0])


def _format_patients(precision: Precision) -> Cell:
    if precision.metric == "sensitivity" and precision.of_class:
        return _align(f"{precision.patients:,}", f" ({precision.patients * precision.of_class.share:,.0f})")
    return _align(f"{precision.patients:,}")


def _format_width(precision: Precision) -> Cell:
    return "NA" if isnan(precision.width) else _align(f"{precision.width:.3f}")


def _format_expected(value: float) -> Cell:
    return "-" if isnan(value) else _align(f"{value:.3f}")


def _format_share(share: float) -> Cell:
    return _align(f"{share:.1%}" if share >= 0.01 else f"{share:.2%}")


def _lay_out_class_table(
    classes: Sequence[ExpectedClass],
    precisions: Sequence[Precision],
    *,
    anchor: str,
    title: str,
    spanner: str,
    format_cell: Callable[[Precision], Cell],
    footnote: str,
) -> list[Block]:
    """Return a table with a row for each class, or nothing if no metric is planned by class."""
    cells = {
        (precision.metric, precision.of_class.label): format_cell(precision)
        for precision in precisions
        if precision.of_class
    }
    metrics = list(dict.fromkeys(metric for metric, _ in cells))
    if not metrics:
        return []
    assumed = [metric for metric in metrics if metric != "oe_ratio"]
    columns = [
        ReportColumn("Class", "left"),
        ReportColumn("Share", spanner="Expected"),
        *(ReportColumn(_TITLES[metric], spanner="Expected") for metric in assumed),
        *(ReportColumn(_TITLES[metric], spanner=spanner) for metric in metrics),
    ]
    rows = [
        [
            expected.label,
            _format_share(expected.share),
            *(_format_expected(getattr(expected, metric)) for metric in assumed),
            *(cells.get((metric, expected.label), "-") for metric in metrics),
        ]
        for expected in classes
    ]
    return [ReportTable(anchor, title, columns, rows, footnote=footnote, numbered=False)]


def _describe_unknown_performance(classes: Sequence[ExpectedClass]) -> Iterator[str]:
    for metric, unplanned in (("sensitivity", "that or for balanced accuracy"), ("auroc", "that")):
        lacking = [expected.label for expected in classes if isnan(getattr(expected, metric))]
        if lacking:
            whose = "" if len(lacking) == len(classes) else f" for {', '.join(lacking)}"
            yield f"No expected {metric} is known{whose}, so there is no plan for {unplanned}."


# The plan for the power of a reader study


def lay_out_reader_plan(
    sizes: Sequence[PanelSize], aim: PowerAim, patients: int | None, notes: Sequence[str]
) -> list[Block]:
    """Return the blocks that give the aim, a table for each comparison, and the assumptions."""
    blocks: list[Block] = [Heading("Size of a Reader Study"), Paragraph(_describe_aim(aim, patients))]
    sizes_by_pilot = {pilot: list(group) for pilot, group in groupby(sizes, key=lambda size: size.pilot)}
    for pilot, pilot_sizes in sizes_by_pilot.items():
        blocks += [
            Heading(
                f"{_name_comparison(pilot)}, in {DEFAULT_NOUNS.fill(lower_metric_title(pilot.metric))}",
                level=2,
            ),
            Paragraph(_describe_pilot(pilot)),
            _lay_out_panel_table(pilot_sizes, patients),
        ]
    assumptions = [*notes, *_describe_reader_assumptions(list(sizes_by_pilot))]
    return [*blocks, Heading("Assumptions", level=2), Listing(assumptions, kind="small")]


def _describe_aim(aim: PowerAim, patients: int | None) -> str:
    claim = f"non-inferiority at a margin of {aim.margin:g}" if aim.margin else "superiority"
    wanted = "The power to show" if patients else f"For a power of {aim.power:.0%} to show"
    return (
        f"{wanted} {claim}, if the true difference is {aim.difference:g}. That is shown when the lower limit "
        f"of the {aim.level * 100:g}% interval is above {0 - aim.margin:g}."
    )


def _name_comparison(pilot: PilotDifference) -> str:
    if pilot.rater == AVERAGE_AIDED:
        return "Readers with aid minus without"
    model = "The model" if pilot.rater == LONE_MODEL else pilot.rater
    return f"{model} minus the average reader"


def _describe_pilot(pilot: PilotDifference) -> str:
    share_read = f", of which each read {pilot.share_read:.0%}" if pilot.share_read < 1 else ""
    deviation = sqrt(pilot.between_reader_variance)
    cautious_deviation = sqrt(pilot.make_cautious().between_reader_variance)
    return (
        f"The pilot has {pilot.readers} readers and {pilot.cases:,} cases from {pilot.patients:,} patients"
        f"{share_read}. Its difference is {pilot.estimate:.3f}. The standard deviation between readers' true "
        f"differences is estimated as {deviation:.3f}, and cautiously as {cautious_deviation:.3f}."
    )


def _format_panel_cells(size: PanelSize, show_power: bool) -> list[Cell]:
    if show_power:
        return [_align(f"{size.power:.2f}")]
    return (
        [_align(f"{size.patients:,}"), _align(f"{size.cases_per_reader:,}")] if size.patients else ["-", "-"]
    )


def _lay_out_panel_table(sizes: Sequence[PanelSize], patients: int | None) -> ReportTable:
    """Return a table with a row for each number of readers: as in the pilot, and then cautiously."""
    titles = ["Power"] if patients else ["Patients", "Cases for each reader"]
    columns = [
        ReportColumn(title, spanner=kind) for kind in ("As in the pilot", "Cautious") for title in titles
    ]
    rows = []
    for readers, group in groupby(sizes, key=lambda size: size.readers):
        row: list[Cell] = [readers]
        for size in group:
            row += _format_panel_cells(size, show_power=bool(patients))
        rows.append(row)
    unreached = f"-: with so few readers, no study of up to {MAX_PATIENTS:,} patients is enough."
    return ReportTable(
        "readers-needed",
        f"Power with {patients:,} patients" if patients else "Patients needed",
        [ReportColumn("Readers"), *columns],
        rows,
        footnote="" if all(size.patients for size in sizes) else unreached,
        numbered=False,
    )


def _describe_reader_assumptions(pilots: Sequence[PilotDifference]) -> Iterator[str]:
    yield (
        "The study is like the pilot in its class mix, its readers, its cases for each patient and the share "
        "of the cases that a reader reads. The method is that of Hillis, Obuchowski and Berbaum (Acad Radiol "
        "2011)."
    )
    yield (
        "A few readers tell little of how much readers differ. The cautious plan takes the upper "
        f"{CAUTION:.0%} confidence limit of their spread, and is the one to follow if you can."
    )
    rarest = min(pilot.rarest_class for pilot in pilots)
    if 0 < rarest < FEW_CASES:
        yield (
            f"The pilot's rarest class has only {rarest} of its patients, and weighs as much as any in this "
            "measure. The plan is rough, and is more likely too small than too large."
        )
