"""Who was studied: the flow of cases, the size of each class, and their characteristics."""

from collections.abc import Iterator, Sequence
from math import floor, isnan, log10

from clineval.questions.participants.report_flow import flow_figure
from clineval.questions.participants.results import Characteristic, Quartiles
from clineval.report.blocks import Block, Cell, Column, Heading, Listing, Paragraph, Quantity, Subhead, Table
from clineval.report.numbers import NA
from clineval.report.phrases import cohort_title, phrase
from clineval.report.report import Report
from clineval.report.statement import Priority, Statement
from clineval.report.tables import count_cell, share_cell
from clineval.results.counts import Share

_WITHHELD = "withheld"


def _quartiles(report: Report, quartiles: Quartiles) -> Cell:
    low, median, high = quartiles
    if isnan(median):
        return NA
    largest = max(abs(low), abs(high))
    digits = 1 if largest >= 10 or not largest else 2 - floor(log10(largest))
    first = report.style.number(median, digits)
    text = f"{first} ({report.style.limits(low, high, digits)})"
    return Quantity(text, report.style.whole_part(first), (median, low, high))


def _characteristic_rows(
    report: Report, by_cohort: Sequence[Characteristic]
) -> Iterator[list[Cell] | Subhead]:
    yield Subhead(by_cohort[0].name)
    if any(each.quartiles or each.has_withheld_quartiles for each in by_cohort):
        cells = (_quartiles(report, each.quartiles) if each.quartiles else _WITHHELD for each in by_cohort)
        yield ["Median (quartiles)", *cells]
    for level in by_cohort[0].levels:
        shares = (each.levels[level] for each in by_cohort)
        yield [level, *(share_cell(report, each, percent=True) if each else _WITHHELD for each in shares)]
    if any(each.pooled for each in by_cohort):
        pooled = (
            each.pooled or Share(0, report.results.cohort_of(each.group).size.cases) for each in by_cohort
        )
        cells = (share_cell(report, each, percent=True) for each in pooled)
        yield ["Withheld levels together", *cells]


def characteristics(report: Report) -> Table:
    results, sizes = report.results, [cohort.size for cohort in report.cohorts]
    rows: list[list[Cell] | Subhead] = [
        ["Patients", *(count_cell(report, size.patients) for size in sizes)],
        ["Cases", *(count_cell(report, size.cases) for size in sizes)],
    ]
    if not results.has_patients or report.words("$Cases") == "Patients":
        del rows[0]
    for name in dict.fromkeys(each.name for each in results.all_of(Characteristic)):
        rows += _characteristic_rows(
            report, [each for each in results.all_of(Characteristic) if each.name == name]
        )
    if results.has_reference:
        rows.append(Subhead("Reference diagnosis"))
        for name in results.size.classes:
            shares = (Share(size.classes.get(name, 0), size.cases) for size in sizes)
            rows.append([name, *(share_cell(report, share, percent=True) for share in shares)])
    columns = [Column(cohort_title(each.name) or "All cases") for each in report.cohorts]
    scored = " with a reference diagnosis" if results.has_reference else ""
    caption = f"Counts and any percentages are of the cases{scored}."
    if any(each.pooled or each.has_withheld_quartiles for each in results.all_of(Characteristic)):
        caption += (
            " What could point to a single patient is withheld. Levels of under "
            f"{results.options.min_patients} patients are counted together, and with the next smallest if "
            "they are still too few."
        )
    return Table(
        "characteristics", "Characteristics of the cases", [Column("", "left"), *columns], rows, caption
    )


def build_participants_section(report: Report) -> Iterator[Block]:
    results = report.results
    yield Heading("Participants")
    yield from flow_figure(report)
    if results.has_reference or results.all_of(Characteristic) or report.cohorts[0].name:
        yield characteristics(report)
    if notes := [
        each for each in results.reading.notes if each.in_print and not (each.is_method or each.is_grave)
    ]:
        yield Paragraph("", lead="Handling of the data")
        yield Listing([report.render(each.in_print) for each in notes])


INPUT = "Caution about the data"


def about_input(report: Report) -> Iterator[Statement]:
    """The grave notes alone, where a section has the others. The console has them all at its top."""
    notes = () if report.on_console else report.results.reading.notes
    has_others = "participants" in report.template.whole_sections
    told = [each for each in notes if each.in_print and (each.is_grave or (each.warning and not has_others))]
    priority = Priority.GRAVE_INPUT_PROBLEM if any(each.is_grave for each in told) else Priority.INPUT_WARNING
    texts = (report.render(each.in_print).removesuffix(".") for each in told)
    yield Statement(INPUT, priority, [phrase("{text}", text=text) for text in texts])
