"""Who was studied: the flow diagram, the table of characteristics, and the notes on the input."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from math import floor, isnan, log10

from clineval.questions.participants.results import Characteristic
from clineval.report.blocks import (
    Block,
    Cell,
    Figure,
    Heading,
    Listing,
    Paragraph,
    Quantity,
    ReportColumn,
    ReportTable,
    Subhead,
)
from clineval.report.cells import build_count_cell, build_share_cell
from clineval.report.figures.charts import build_frame, declare_figure
from clineval.report.figures.flow import Stage, lay_out_flow
from clineval.report.findings import Priority, Statement
from clineval.report.numbers import NA
from clineval.report.phrases import (
    describe_range,
    describe_size,
    format_cohort,
    phrase,
    pluralize,
)
from clineval.report.report import MAX_SUBJECTS, Report
from clineval.results.finished import Cohort
from clineval.results.keys import View
from clineval.results.reading import FlowStep
from clineval.results.summaries import Share, Size

INPUT_TOPIC = "Caution about the data"

_WITHHELD = "withheld"
_ENTRY = "entry"  # a row of a table that has several for each case, or one for several
_MIN_BRANCH_INCHES = 1.6
_MAX_BRANCHES = 3
_MAX_COHORTS_LISTED = 20
_UNSCORED: dict[View, str] = {"no_reference": "No reference diagnosis", "unknown": "Diagnosis not reached"}


def _format_count(report: Report, count: int, noun: str = "$case") -> str:
    return report.say("{count}", count=pluralize(count, noun, "entries" if noun == _ENTRY else ""))


def _format_size(report: Report, size: Size) -> str:
    return report.say("{size}", size=describe_size(size))


def _list_exclusions(report: Report, counts: Mapping[str, int]) -> list[str]:
    """Return the lines of a box of exclusions: the total, and the reasons, with their counts if several."""
    reasons = [reason for reason, count in counts.items() if count]
    if len(reasons) > 1:
        reasons = [
            f"{reason}:\N{NO-BREAK SPACE}{report.style.format_count(counts[reason])}" for reason in reasons
        ]
    return [f"{report.style.format_count(sum(counts.values()))} excluded", *reasons] if reasons else []


def _list_unscored(report: Report, cohorts: Sequence[Cohort]) -> list[str]:
    counts = {reason: sum(cohort.unscored[view] for cohort in cohorts) for view, reason in _UNSCORED.items()}
    return _list_exclusions(report, counts)


def _list_uncompared(report: Report, cohorts: Sequence[Cohort]) -> list[str]:
    count = sum(cohort.size.cases - cohort.with_two_calls.cases for cohort in cohorts)
    return _list_exclusions(report, {"Fewer than two diagnoses": count})


def _describe_outcomes(report: Report, cohort: Cohort) -> Iterator[str]:
    """Yield a line for each leading rater, with the counts of their right and wrong calls."""
    names = cohort.leaders if len(cohort.leaders) <= MAX_SUBJECTS else [cohort.lead]
    for name in names:
        subject = report.get_subject(cohort, name)
        if not subject.facts.makes_calls:
            continue
        title = report.title_of_rater(name)
        if subject.facts.runs:
            title += f", mean of {len(subject.facts.runs)} runs"
        counts = {
            "correct": subject.matrix.right,
            "incorrect": subject.matrix.wrong,
            "no answer": subject.matrix.no_call,
            "not assessed": subject.matrix.not_given,
        }
        parts = [
            f"{report.style.format_mean_count(count)} {outcome}" for outcome, count in counts.items() if count
        ]
        yield f"{title}: " + ", ".join(part.replace(" ", "\N{NO-BREAK SPACE}") for part in parts)


def _build_reader_stages(report: Report, cohorts: Sequence[Cohort]) -> list[Stage]:
    """Return the stage of the cases that were read, or none if it would repeat the one before."""
    readers = dict.fromkeys(name for cohort in cohorts for name in cohort.readers)
    read = sum(cohort.read.cases for cohort in cohorts)
    unread = sum(cohort.size.cases for cohort in cohorts) - read
    if not readers or not (unread or any(cohort.models for cohort in cohorts)):
        return []
    lines = [
        f"Read by {_format_count(report, len(readers), '$reader')}",
        _format_size(report, cohorts[0].read) if len(cohorts) == 1 else _format_count(report, read),
    ]
    case_counts = []
    for name in readers:
        case_counts.append(sum(rater.size.cases for cohort in cohorts if (rater := cohort.get_rater(name))))
    if min(case_counts) < read:
        lines.append(report.say("{counts} $cases each", counts=describe_range(case_counts)))
    return [Stage(lines, [f"{report.style.format_count(unread)} not read"] if unread else [])]


def _build_analysis_stages(report: Report, cohort: Cohort) -> list[Stage]:
    if not report.results.has_reference:
        lines = ["Compared", _format_size(report, cohort.with_two_calls)]
        return [Stage(lines, _list_uncompared(report, [cohort]))]
    lines = ["Analysed", _format_size(report, cohort.size), *_describe_outcomes(report, cohort)]
    return [Stage(lines, _list_unscored(report, [cohort])), *_build_reader_stages(report, [cohort])]


def _build_branch(report: Report, cohort: Cohort) -> list[Stage]:
    first = Stage([format_cohort(cohort.name), _format_size(report, cohort.entered)])
    return [first, *_build_analysis_stages(report, cohort)]


def _build_unit_stages(report: Report, steps: Sequence[FlowStep]) -> list[Stage]:
    """Return the stages of selection where records are combined into cases. They count cases throughout."""
    combining = next(index for index, step in enumerate(steps) if step.combines)
    rearranging = max(index for index, step in enumerate(steps[:combining]) if not step.excluded)
    cases_lost = {}
    partial_losses = []
    for index, (previous, step) in enumerate(pairwise(steps[:combining]), 1):
        reason = report.render(step.wording)
        if lost := (previous.units or 0) - (step.units or 0):
            cases_lost[reason] = lost
        elif step.excluded:
            count = _format_count(report, step.excluded, _ENTRY if index < rearranging else "$record")
            partial_losses.append(f"{count} of the remaining {report.words('$cases')} left out: {reason}")
    left_out = _list_exclusions(report, cases_lost) + partial_losses

    combined = steps[combining]
    records = _format_count(report, steps[combining - 1].remaining, "$record")
    lines = [f"{_format_count(report, combined.remaining)} with {records}", report.render(combined.wording)]
    if added := combined.remaining - (combined.units or 0):
        lines.append(
            f"Includes {report.style.format_count(added)} scored again, for another diagnosis or cohort"
        )

    stages = [Stage([_format_count(report, steps[0].units or 0)])] if left_out else []
    stages.append(Stage(lines, left_out))
    for step in steps[combining + 1 :]:
        left_out = _list_exclusions(report, {report.render(step.wording): step.excluded})
        stages.append(Stage([_format_count(report, step.remaining)], left_out))
    return stages


def _choose_step_nouns(steps: Sequence[FlowStep]) -> list[str]:
    """Return what each step counts: entries until the table is last rearranged, records, and then cases."""
    rearrangements = [index for index, step in enumerate(steps) if not (step.excluded or step.combines)]
    combining = next((index for index, step in enumerate(steps) if step.combines), 0)
    nouns = [_ENTRY] * max(rearrangements, default=0)
    nouns += ["$record"] * (combining - len(nouns))
    return nouns + ["$case"] * (len(steps) - len(nouns))


def _build_row_stages(report: Report, steps: Sequence[FlowStep]) -> Iterator[Stage]:
    """Yield a stage for each step, except that exclusions in a row share one."""
    left_out = {}
    for step, noun, following in zip(steps, _choose_step_nouns(steps), [*steps[1:], None], strict=True):
        reason = report.render(step.wording)
        if step.excluded:
            left_out[reason] = step.excluded
        if not (step.excluded and following and following.excluded):
            count = _format_count(report, step.remaining, noun)
            yield Stage([count, reason] if step.combines else [count], _list_exclusions(report, left_out))
            left_out = {}


def _build_selection_stages(report: Report) -> tuple[list[Stage], str]:
    """Return the stages before the analysis, and the noun for what the data set's first stage counts."""
    steps = list(report.results.reading.flow)
    noun = "$case"
    if not steps:
        stages = [Stage([_format_size(report, report.results.size)])]
        in_file = report.results.size.cases
    elif steps[0].units:
        stages = _build_unit_stages(report, steps)
        in_file = steps[0].units
    else:
        # A step that only rearranged the table is shown where the counts would not add up without it.
        while len(steps) > 1 and not (steps[1].excluded or steps[1].combines):
            del steps[0]
        stages = list(_build_row_stages(report, steps))
        in_file = steps[0].remaining
        noun = _choose_step_nouns(steps)[0]
    excluded_earlier = report.results.options.excluded
    if count := sum(excluded_earlier.values()):
        opening = f"{_format_count(report, count + in_file)} considered" if noun == "$case" else "Considered"
        stages[0] = Stage(stages[0].lines, _list_exclusions(report, excluded_earlier))
        stages.insert(0, Stage([opening]))
    return stages, noun


def _build_cohort_list_stage(report: Report) -> Stage:
    cohorts, has_reference = report.cohorts, report.results.has_reference
    sizes = [cohort.size if has_reference else cohort.with_two_calls for cohort in cohorts]
    lines = ["Analysed" if has_reference else "Compared"]
    for cohort, size in zip(cohorts[:_MAX_COHORTS_LISTED], sizes, strict=False):
        lines.append(f"{format_cohort(cohort.name)}: {_format_size(report, size)}")
    if rest := sizes[_MAX_COHORTS_LISTED:]:
        lines.append(f"{len(rest)} more, {_format_count(report, sum(size.cases for size in rest))}")
    list_left_out = _list_unscored if has_reference else _list_uncompared
    return Stage(lines, list_left_out(report, cohorts))


@declare_figure("flow", "cases", of_runs="")
def draw_flow_diagram(report: Report) -> Iterator[Figure]:
    """Yield the diagram from the cases that were considered to those that were analysed and read."""
    cohorts = report.cohorts
    trunk, first_noun = _build_selection_stages(report)
    branches = []
    if len(cohorts) < len(report.results.cohorts):  # the selection is about the other cohorts too
        trunk = _build_branch(report, cohorts[0])
        first_noun = "$case"
    elif not cohorts[0].name:
        analysis = _build_analysis_stages(report, cohorts[0])
        is_count_repeated = len(trunk[-1].lines) == 1 and not analysis[0].left_out
        if is_count_repeated and len(trunk) + len(analysis) > 2:
            analysis[0] = Stage(analysis[0].lines, trunk.pop().left_out)
        trunk += analysis
    elif len(cohorts) <= min(_MAX_BRANCHES, report.room.width / _MIN_BRANCH_INCHES):
        branches = [_build_branch(report, cohort) for cohort in cohorts]
    else:
        trunk.append(_build_cohort_list_stage(report))
        if report.results.has_reference:
            trunk += _build_reader_stages(report, cohorts)
    caption = "Exclusions made before the data set was assembled are not shown."
    if report.results.options.excluded:
        caption = "$Cases considered, excluded and analysed."
    if first_noun == _ENTRY:
        caption += " An entry is a line of the data set, such as one model's result for one $case."
    chart = lay_out_flow(build_frame(report), trunk, branches)
    yield Figure("flow", report.words("Flow of $cases"), chart, report.words(caption))


def _build_quartiles_cell(report: Report, characteristic: Characteristic) -> Cell:
    if not characteristic.quartiles:
        return _WITHHELD
    low, median, high = characteristic.quartiles
    if isnan(median):
        return NA
    largest = max(abs(low), abs(high))
    digits = 2 - floor(log10(largest)) if 0 < largest < 10 else 1  # three significant figures if small
    median_text = report.style.format_number(median, digits)
    text = f"{median_text} ({report.style.format_limits(low, high, digits)})"
    return Quantity(text, report.style.strip_decimals(median_text), (median, low, high))


def _build_share_row(report: Report, title: str, shares: Sequence[Share | None]) -> list[Cell]:
    return [
        title,
        *(build_share_cell(report, share, percent=True) if share else _WITHHELD for share in shares),
    ]


def _build_characteristic_rows(report: Report, name: str) -> Iterator[list[Cell] | Subhead]:
    """Yield the rows of one characteristic, with a column for each cohort."""
    columns = [column for column in report.results.get_outputs(Characteristic) if column.name == name]
    yield Subhead(name)
    if any(column.quartiles or column.has_withheld_quartiles for column in columns):
        yield ["Median (IQR)", *(_build_quartiles_cell(report, column) for column in columns)]
    for level in columns[0].levels:
        yield _build_share_row(report, level, [column.levels[level] for column in columns])
    if any(column.pooled for column in columns):
        shares = [
            column.pooled or Share(0, report.results.get_cohort(column.group).size.cases)
            for column in columns
        ]
        yield _build_share_row(report, "Withheld levels together", shares)


def build_characteristics_table(report: Report) -> ReportTable:
    """Return each cohort's counts of patients and cases, of each characteristic, and of each class."""
    results = report.results
    characteristics = results.get_outputs(Characteristic)
    sizes = [cohort.size for cohort in report.cohorts]
    rows: list[list[Cell] | Subhead] = []
    if results.has_patients and report.words("$Cases") != "Patients":
        rows.append(["Patients", *(build_count_cell(report, size.patients) for size in sizes)])
    rows.append([report.words("$Cases"), *(build_count_cell(report, size.cases) for size in sizes)])
    for name in dict.fromkeys(characteristic.name for characteristic in characteristics):
        rows += _build_characteristic_rows(report, name)
    if results.has_reference:
        rows.append(Subhead("Reference diagnosis"))
        for name in results.size.classes:
            shares = [Share(size.classes.get(name, 0), size.cases) for size in sizes]
            rows.append(_build_share_row(report, name, shares))
    columns = [ReportColumn("", "left")]
    columns += [
        ReportColumn(format_cohort(cohort.name) or report.words("All $cases")) for cohort in report.cohorts
    ]
    scored = " with a reference diagnosis" if results.has_reference else ""
    caption = report.words(f"Counts and percentages refer to $cases{scored}.")
    if any(item.pooled or item.has_withheld_quartiles for item in characteristics):
        caption += (
            " Values that could identify a patient are withheld. Levels with fewer than "
            f"{results.options.min_patients} patients are pooled, with the next smallest level if needed."
        )
    footnote = "IQR, interquartile range." if any(item.quartiles for item in characteristics) else ""
    title = report.words("Characteristics of the $cases")
    return ReportTable("characteristics", title, columns, rows, caption, footnote)


def build_participants_section(report: Report) -> Iterator[Block]:
    """Yield the flow diagram, the table of characteristics, and the notes on how the data were handled."""
    results = report.results
    yield Heading("Participants")
    yield from draw_flow_diagram(report)
    if results.has_reference or results.get_outputs(Characteristic) or report.cohorts[0].name:
        yield build_characteristics_table(report)
    notes = [note for note in results.reading.notes if not (note.is_method or note.is_grave)]
    if texts := [report.render(note.in_print) for note in notes if note.in_print]:
        yield Paragraph("", lead="Handling of the data", is_introduction=True)
        yield Listing(texts)


def describe_input_problems(report: Report) -> Iterator[Statement]:
    """Yield the grave notes on the input as a finding, with the warnings too if no section prints those."""
    if report.on_console:  # it has every note at its top
        return
    needs_warnings = "participants" not in report.template.whole_sections
    printed = [note for note in report.results.reading.notes if note.in_print]
    notes = [note for note in printed if note.is_grave or (note.warning and needs_warnings)]
    is_grave = any(note.is_grave for note in notes)
    priority = Priority.GRAVE_INPUT_PROBLEM if is_grave else Priority.INPUT_WARNING
    texts = [report.render(note.in_print).removesuffix(".") for note in notes]
    yield Statement(INPUT_TOPIC, priority, [phrase("{text}", text=text) for text in texts])
