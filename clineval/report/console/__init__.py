"""The R-style summary: caret's opening block for each model, and then the report's own tables."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import isnan
from textwrap import fill

from clineval.core.data_files import load_template
from clineval.core.labels import format_count
from clineval.questions import load_sections
from clineval.questions.performance.report_figures import build_confusions_table
from clineval.questions.summary.report import build_headline_table
from clineval.report.blocks import Block, Cell, Heading, Listing, Paragraph, ReportColumn, ReportTable
from clineval.report.cells import build_count_cell
from clineval.report.findings import collect_statements
from clineval.report.numbers import POINTS_IN_SHORT, MetricValue, NumberStyle
from clineval.report.report import INTERVALS_OF_RUNS, MEANS_OVER_RUNS, Report, Subject, join_sentences
from clineval.report.sections import build_section
from clineval.results.estimates import CaveatKind, Estimate
from clineval.results.finished import Cohort, FinishedResults
from clineval.results.metrics import WILSON_METHODS, Method
from clineval.results.summaries import Matrix, Size

_WIDTH = 100  # characters
_SMALLEST_P = 2.2e-16
_IF_CALIBRATED = {"top_call_ici": "top_call_ici_if_calibrated"}  # the second is a remark on the first


class _RStyle(NumberStyle):
    """A number style that prints p values as R does."""

    def format_p(self, p: float) -> str:
        if isnan(p):
            return super().format_p(p)
        return f"< {_SMALLEST_P}" if p < _SMALLEST_P else f"{p:.3g}"

    def format_p_head(self, p: float) -> str:
        """Return the text up to the first digit, since 1e-05 has no decimal point to line up on."""
        text = self.format_p(p)
        return text[: len("< 2")] if p < _SMALLEST_P else text[:1]


def build_console_report(results: FinishedResults) -> Report:
    """Return the report for a screen, with only those signs that every code page of Windows has."""
    report = Report.from_results(results).without_nouns()
    thousands = " " if report.style.thousands.isspace() else report.style.thousands
    fields = report.style.model_dump() | {"minus": "-", "infinity": "Inf", "thousands": thousands}
    style_class = _RStyle if results.options.style == "r" else NumberStyle
    style = style_class.model_validate(fields)
    return replace(report, style=style, template=load_template("tripod"), on_console=True)


def describe_data(size: Size) -> str:
    """Return the line that counts the cases, patients and classes."""
    line = f"Data: {format_count(size.cases, 'case')} from {format_count(size.patients, 'patient')}"
    if not size.classes:
        return f"{line}, with no reference standard"
    classes = format_count(len(size.classes), "class", "classes")
    return f"{line}, {classes} (largest {max(size.classes.values())}, smallest {min(size.classes.values())})"


def describe_input(report: Report, reader_names: Mapping[str, str]) -> Iterator[Block]:
    """Yield how the input was read: its columns, the flow of its rows, the readers' names and every note."""
    reading = report.results.reading
    lines = [] if report.cohorts[0].name else [describe_data(report.cohorts[0].size)]
    lines.append("Columns: " + "; ".join(f"{role} = {name}" for role, name in reading.columns_used.items()))
    if len(reading.flow) > 1:
        steps = "; ".join(f"{step.title}: {step.excluded or step.remaining}" for step in reading.flow)
        lines.append(f"Flow: {steps}. That leaves {reading.flow[-1].remaining} {reading.flow[-1].unit}")
    readers = report.results.list_raters("reader")
    if names := [f"{reader} = {name}" for reader, name in reader_names.items() if reader in readers]:
        lines.append("Readers: " + "; ".join(names))
    yield Paragraph("\n".join(filter(None, [*lines, report.notice, report.describe_runs(MEANS_OVER_RUNS)])))
    if reading.notes:
        yield Listing([note.with_advice for note in reading.notes])


def _build_matrix_table(report: Report, matrix: Matrix) -> ReportTable | None:
    """Return the matrix with names across the top if they fit, else with numbers, or None if too wide."""
    if len(matrix.used_classes) > _WIDTH:
        return None
    indices = [matrix.classes.index(name) for name in matrix.used_classes]
    names = list(matrix.used_classes)
    numbers = [str(number) for number in range(1, len(names) + 1)]
    digits = len(str(len(names)))
    numbered_names = [f"{number:>{digits}} {name}" for number, name in zip(numbers, names, strict=True)]
    counts = matrix.counts[:, indices]
    if matrix.no_call:
        counts = matrix.counts[:, [*indices, len(matrix.classes)]]
        names.append("(no call)")
        numbers.append("none")
    count_widths = [
        max(map(len, map(report.style.format_mean_count, column))) for column in counts.T.tolist()
    ]
    for row_titles, titles in ((matrix.used_classes, names), (numbered_names, numbers)):
        widths = [max(len(title), width) + 2 for title, width in zip(titles, count_widths, strict=True)]
        if max(len("Reference"), *map(len, row_titles)) + sum(widths) > _WIDTH:
            continue
        columns = [
            ReportColumn("Reference", "left"),
            *(ReportColumn(title, spanner="Prediction") for title in titles),
        ]
        rows: list[list[Cell]] = []
        for title, row in zip(row_titles, counts[indices].tolist(), strict=True):
            cells = [count if isinstance(count, int) else build_count_cell(report, count) for count in row]
            rows.append([title, *cells])
        return ReportTable("matrix", "", columns, rows, numbered=False)
    return None


def _build_matrix_blocks(report: Report, subject: Subject) -> Iterator[Block]:
    """Yield a rater's confusion matrix or, if it is too wide, the most frequent errors."""
    if not subject.facts.makes_calls:
        yield Paragraph("One score and no call: with no cut-off, there is no matrix and no measure of calls.")
        return
    if subject.facts.runs:
        yield Heading(f"Mean counts of {len(subject.facts.runs)} runs", 2)
    if table := _build_matrix_table(report, subject.matrix):
        yield table
    else:
        yield Heading("The matrix is too wide for the console; the report has it whole.", 2)
        yield from build_confusions_table(report, [subject], fewest=1)


def _format_remarks(report: Report, subject: Subject, row: Estimate) -> str:
    """Return what stands beside an overall statistic: its counts, caveats, and spread between runs."""
    remarks = [report.style.format_fraction(row)]
    if row.metric.name == "balanced_accuracy":  # caret's figure of that name is another
        remarks.append(f"mean sensitivity of {format_count(len(subject.size.classes), 'class', 'classes')}")
    elif row.metric.name != "accuracy":
        remarks += [str(caveat) for caveat in row.caveats if caveat.kind is not CaveatKind.MEAN_OF_RUNS]
    if row.spread and (row.spread.sd or row.metric.better):  # a rate of the cases alone does not vary
        sd = MetricValue(row.spread.sd, row.metric, True, row.metric.digits)
        remarks.append(f"SD {report.style.format_value(sd, POINTS_IN_SHORT)}")
    shows_cases = row.numerator >= 0 and row.denominator == row.cases
    if row.cases != subject.size.cases and not shows_cases:
        remarks.append(f"n = {row.cases}")
    if row.metric.name in _IF_CALIBRATED and (ideal := subject.get_defined(_IF_CALIBRATED[row.metric.name])):
        remarks.append(f"{report.style.format_interval(ideal)} if calibrated")
    return "; ".join(filter(None, remarks))


def _build_overall_blocks(report: Report, subject: Subject) -> Iterator[Block]:
    """Yield a rater's overall statistics as caret lays them out, with the intervals that it lacks."""
    left_out = list(_IF_CALIBRATED.values())
    if not subject.facts.abstains:
        left_out.append("answer_rate")
    accuracy = subject.get("accuracy")
    lines = []
    for metric in report.results.metrics:
        if metric.scope == "overall" and metric.name not in left_out and (row := subject.get(metric.name)):
            remarks = _format_remarks(report, subject, row)
            lines.append((report.title_of(row.metric), report.style.format_interval(row), remarks))
            if metric.name == "no_information_rate" and accuracy:
                lines.append(("P-Value [Acc > NIR]", report.style.format_p(accuracy.p_value), ""))
    if not lines:
        return
    title_width = max(len(title) for title, _, _ in lines)
    remark_width = _WIDTH - title_width - max(len(value) for _, value, _ in lines) - len(" :   ")
    rows = [[f"{title:>{title_width}} : {value}", fill(text, remark_width)] for title, value, text in lines]
    heading = "Overall Statistics"
    if subject.facts.runs:
        heading += f": mean of {len(subject.facts.runs)} runs, and SD between them"
    yield Heading(heading, 2)
    yield ReportTable("overall", "", [ReportColumn("", "left")] * 2, rows, numbered=False)


def _build_cohort_blocks(report: Report, cohort: Cohort) -> Iterator[Block]:
    if cohort.name:
        yield Heading(f"=== {cohort.group}{' (for tuning, not a test)' if cohort.is_tuning else ''} ===")
        yield Paragraph(describe_data(cohort.size))
    if unscored := sum(cohort.unscored.values()):
        yield Paragraph(f"Left out with no reference diagnosis: {unscored} of {cohort.entered.cases} cases")
    if cohort.is_reported_as_average:
        return
    for subject in report.subjects:
        if subject.cohort is cohort:
            if len(cohort.raters) > 1:
                yield Heading(f"--- {subject.rater}: {format_count(subject.size.cases, 'case')} ---")
            yield from _build_matrix_blocks(report, subject)
            yield from _build_overall_blocks(report, subject)


def _describe_intervals(results: FinishedResults) -> str:
    options = results.options
    stratified = "stratified " if results.has_reference else ""
    replicates = f"{options.replicates} {stratified}bootstrap replicates of patients"
    exact = "class shares only" if options.bootstrap == "percentile" else "proportions of independent cases"
    otherwise = "otherwise " if results.methods & {Method.CLOPPER_PEARSON, *WILSON_METHODS} else ""
    bca = f"{otherwise}BCa from {options.replicates} bootstrap replicates of patients"
    descriptions = {
        Method.PERCENTILE: f"percentiles of {replicates}",
        Method.CLOPPER_PEARSON: f"exact for {exact}",
        Method.WILSON: "Wilson's for proportions",
        Method.WILSON_CLUSTERED: "Wilson's for proportions",
        Method.BCA: bca,
        Method.STRATIFIED_BCA: bca,
        Method.REPAIRED: f"{otherwise}{replicates}, with pseudo-patients",
        Method.DELONG: "DeLong's for AUROCs",
        Method.BAYESIAN: "a plain Bayesian bootstrap for your own metrics",
        Method.NEWCOMBE: "Newcombe's for differences of proportions",
        Method.NEWCOMBE_PAIRED: "Newcombe's for differences of proportions",
        Method.LOG: "log method for likelihood ratios",
        Method.WALD: "Wald's for calibration fits",
        Method.ROBUST_WALD: "Wald's for calibration fits",
        Method.SCORE: "jackknife score intervals for differences",
        Method.PROFILE: "profile likelihood for calibration fits",
        Method.DELTA: "delta method for Cohen's kappa",
        Method.RANDOM_READERS: "jackknife for the average reader",
        Method.FIXED_READERS: "jackknife for the average reader",
    }
    used = dict.fromkeys(text for method, text in descriptions.items() if method in results.methods)
    line = f"{100 * options.level:g}% CI: {'; '.join(used) or 'none'}. Seed {options.seed}."
    has_runs = any(rater.runs for cohort in results.cohorts for rater in cohort.raters)
    return f"{line} The {INTERVALS_OF_RUNS}." if has_runs else line


def build_finding_blocks(report: Report) -> Iterator[Block]:
    """Yield every finding with its advice, under a heading."""
    texts = [
        join_sentences(finding.render(report), report.words(finding.advice))
        for finding in collect_statements(report)
    ]
    if texts:
        yield Heading("Findings", 2)
        yield Listing(texts)


def build_full_summary(results: FinishedResults, reader_names: Mapping[str, str]) -> list[Block]:
    """Return what `print(result)` shows. `reader_names` maps "Reader 1" to the name in the input."""
    report = build_console_report(results)
    title = "Agreement"
    if results.has_reference:
        title = "Confusion Matrix and Statistics" if report.subjects_with_calls else "Statistics of Scores"
    blocks = [Heading(title), *describe_input(report, reader_names)]
    if results.has_reference and any(len(cohort.raters) > 1 for cohort in results.cohorts):
        blocks += build_headline_table(report)
    for cohort in results.cohorts:
        blocks += _build_cohort_blocks(report, cohort)
    for name in report.template.section_names:
        if load_sections()[name].on_console:
            blocks += build_section(name, report)
    return [*blocks, *build_finding_blocks(report), Paragraph(_describe_intervals(results), kind="small")]
