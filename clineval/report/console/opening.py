"""One rater's matrix and overall statistics, as caret lays them out, with the intervals that it lacks."""

from collections.abc import Iterator
from textwrap import fill

from clineval.core.labels import format_count
from clineval.questions.performance.report_matrices import confusions_table
from clineval.report.blocks import Block, Cell, Column, Heading, Paragraph, Table
from clineval.report.numbers import POINTS_IN_SHORT, Bare
from clineval.report.report import Report, Subject
from clineval.report.tables import count_cell
from clineval.results.caveats import CaveatKind
from clineval.results.estimates import Estimate

WIDTH = 100
NO_CALL = "(no call)"
_IF_CALIBRATED = {"top_call_ici": "top_call_ici_if_calibrated"}  # it stands beside its measure


def _cell(report: Report, count: float) -> Cell:
    return count if isinstance(count, int) else count_cell(report, count)


def _matrix(report: Report, subject: Subject) -> Iterator[Block]:
    """With names across the top if they fit, else numbers, else the commonest confusions."""
    matrix = subject.matrix
    used = [matrix.classes.index(name) for name in matrix.used]
    called = [*used, len(matrix.classes)] if matrix.no_call else used
    count = report.style.mean_count
    numbers = {index: str(place) for place, index in enumerate(used, 1)}
    named = (list(matrix.used), [[*matrix.classes, NO_CALL][index] for index in called])
    numbered = (
        [f"{numbers[index]:>{len(str(len(used)))}} {matrix.classes[index]}" for index in used],
        [numbers.get(index, "none") for index in called],
    )
    for down, across in (named, numbered) if len(called) <= WIDTH else ():
        widths = [
            max(len(title), *(len(count(each)) for each in matrix.counts[:, index].tolist())) + 2
            for title, index in zip(across, called, strict=True)
        ]
        if max(len("Reference"), *map(len, down)) + sum(widths) <= WIDTH:
            columns = [
                Column("Reference", "left"),
                *(Column(title, spanner="Prediction") for title in across),
            ]
            rows: list[list[Cell]] = [
                [name, *(_cell(report, each) for each in matrix.counts[index, called].tolist())]
                for name, index in zip(down, used, strict=True)
            ]
            yield Table("matrix", "", columns, rows, numbered=False)
            return
    yield Heading("The matrix is too wide for the console; the report has it whole.", 2)
    yield from confusions_table(report, [subject], fewest=1)


def _remarks(report: Report, subject: Subject, row: Estimate) -> str:
    said = [report.style.fraction(row)]
    if row.metric.name == "balanced_accuracy":  # caret's figure of that name is another
        said.append(f"mean sensitivity of {format_count(len(subject.size.classes), 'class', 'classes')}")
    elif row.metric.name != "accuracy":
        said += (str(each) for each in row.caveats if each.kind is not CaveatKind.MEAN_OF_RUNS)
    if row.spread and (row.spread.sd or row.metric.better):  # a rate of the cases alone does not vary
        sd = Bare(row.spread.sd, row.metric, True, row.metric.digits)
        said.append(f"SD {report.style.bare(sd, POINTS_IN_SHORT)}")
    is_counted = row.numerator >= 0 and row.denominator == row.cases
    if row.cases != subject.size.cases and not is_counted:
        said.append(f"n = {row.cases}")
    beside = _IF_CALIBRATED.get(row.metric.name)
    if beside and (calibrated := subject.defined(beside)):
        said.append(f"{report.style.interval(calibrated)} if calibrated")
    return "; ".join(filter(None, said))


def _overall(report: Report, subject: Subject) -> Iterator[Block]:
    left_out = [*_IF_CALIBRATED.values(), *([] if subject.facts.abstains else ["answer_rate"])]
    metrics = [each.name for each in report.results.metrics if each.scope == "overall"]
    lines, accuracy = [], subject.get("accuracy")
    for row in filter(None, (subject.get(name) for name in metrics if name not in left_out)):
        lines.append(
            (report.title_of(row.metric), report.style.interval(row), _remarks(report, subject, row))
        )
        if row.metric.name == "no_information_rate" and accuracy:
            lines.append(("P-Value [Acc > NIR]", report.style.p_value(accuracy.p_value), ""))
    if lines:
        indent = max(len(name) for name, _, _ in lines)
        room = WIDTH - indent - max(len(value) for _, value, _ in lines) - len(" :   ")
        rows = [[f"{name:>{indent}} : {value}", fill(said, room)] for name, value, said in lines]
        runs = len(subject.facts.runs)
        yield Heading(
            f"Overall Statistics: mean of {runs} runs, and SD between them" if runs else "Overall Statistics",
            2,
        )
        yield Table("overall", "", [Column("", "left")] * 2, rows, numbered=False)


def opening_block(report: Report, subject: Subject) -> Iterator[Block]:
    if subject.facts.makes_calls:
        if runs := len(subject.facts.runs):
            yield Heading(f"Mean counts of {runs} runs", 2)
        yield from _matrix(report, subject)
    else:
        yield Paragraph("One score and no call: with no cut-off, there is no matrix and no measure of calls.")
    yield from _overall(report, subject)
