"""The first page (who was studied, the headline measures, one figure, the main findings) and the contents."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import product
from math import inf, isnan
from typing import NamedTuple

import numpy as np

from clineval.questions.agreement.report_overall import build_agreement_table, draw_kappa_maps
from clineval.questions.participants.report_sample import (
    describe_runs,
    describe_sample,
    describe_tuning_cohort,
)
from clineval.questions.performance.report_figures import draw_class_forests
from clineval.questions.probabilities.results import ProbabilityFinding
from clineval.questions.readers.report_findings import (
    build_rows_on_cases_read,
    find_leading_difference,
    list_margin_rows,
    list_reader_cohorts,
)
from clineval.report.blocks import Block, Contents, Figure, Heading, Paragraph, ReportTable
from clineval.report.cells import COUNTED
from clineval.report.figures.axes import Axes, format_ticks, plot_points, set_range
from clineval.report.figures.charts import (
    Draw,
    build_figures,
    build_frame,
    build_subject_frame,
    declare_figure,
    label_subject,
    list_drawn_classes,
)
from clineval.report.figures.forest import MARGIN_LABEL, ForestColumn, ForestRow, lay_out_forest
from clineval.report.figures.panels import Panel, lay_out_panels
from clineval.report.figures.style import MARKERS, MAX_SERIES
from clineval.report.findings import Statement, collect_statements
from clineval.report.numbers import POINTS, POINTS_IN_SHORT, MetricValue
from clineval.report.phrases import (
    Phrase,
    count_in_words,
    describe_range,
    format_marked_cohort,
    name_cohort,
    phrase,
)
from clineval.report.report import Report, Subject, add_heading, join_sentences
from clineval.report.sections import LINES_PER_INCH, count_first_page_lines, count_page_lines, estimate_lines
from clineval.report.tables import Caption, MeasureColumns, RowSource, build_rater_rows, tabulate_across
from clineval.results.estimates import Estimate
from clineval.results.finished import Cohort
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER, View

_BASELINE = "Majority-class baseline"
_MAX_COHORTS = 5
_MAX_HEADLINE_ROWS = 20
_MAX_HEADLINE_ROWS_ON_CONSOLE = 30
_MAX_FINDINGS = 5
_FINDINGS_BEFORE_FIGURE = 3  # so many are kept, even if that means a less informative figure
_MIN_FIGURE_INCHES = 1.8
_MAX_MODELS_DRAWN = 3
_MAX_READERS_IN_ROWS = 8
_SERIES_OFFSET = 1.04  # keeps the points of different series apart on a logarithmic axis
_SHORT_PAGE_SHARE = 0.75


def describe_study(report: Report) -> list[Phrase]:
    """Return sentences on what was assessed, and on which cases."""
    results = report.results
    counts = {"model": len(results.list_raters("model")), "$reader": len(results.list_raters("reader"))}
    raters = [count_in_words(count, noun) for noun, count in counts.items() if count]
    pattern = "{raters} was evaluated" if sum(counts.values()) == 1 else "{raters} were evaluated"
    if not results.has_reference:
        pattern = "agreement was measured among {raters}"
    sentences = [phrase(pattern, raters=raters)]
    if results.get_findings(ProbabilityFinding.CORRECTIONS):
        sentences.append(Phrase("they are one model with different corrections for class imbalance"))
    sentences += describe_sample(report)
    if len(report.cohorts) > _MAX_COHORTS:
        sentences.append(phrase("this page shows the first {count:word} cohorts", count=_MAX_COHORTS))
    return sentences + describe_tuning_cohort(report) + describe_runs(report)


def _build_baseline_row(report: Report, lead: Subject, view: View = "") -> RowSource:
    """Return the row of what would be scored by always predicting the largest class."""

    def get_baseline(metric: str, label: str = "") -> Estimate | None:
        if label:
            return None
        if metric == "accuracy":
            return lead.get("no_information_rate", view=view)
        row = lead.get(metric, view=view)
        if row is None or isnan(row.by_guessing):
            return None
        return Estimate(row.key, row.metric, row.by_guessing, cases=row.cases)

    return RowSource([report.words(_BASELINE + (", on the $cases read" if view else ""))], get_baseline)


def _build_headline_rows(report: Report, cohort: Cohort, max_rows: int) -> list[RowSource]:
    """Return a cohort's rows, with as many leaders as fit. A baseline follows the raters on its cases."""
    readers = [AVERAGE_READER] if len(cohort.readers) > 1 else list(cohort.readers)
    if cohort.list_raters("aided"):
        readers.append(AVERAGE_AIDED)
    lead = report.get_subject(cohort)
    baseline = _build_baseline_row(report, lead)
    if cohort.is_reported_as_average:
        return [*build_rater_rows(report, cohort, readers), baseline]
    rows: list[RowSource] = []
    for count in range(len(cohort.leaders), 0, -1):
        leaders = cohort.leaders[:count]
        rows = build_rater_rows(report, cohort, leaders)
        reader_rows = build_rater_rows(report, cohort, [name for name in readers if name not in leaders])
        if subset_rows := build_rows_on_cases_read(report, cohort, leaders):
            rows += [baseline, *subset_rows, *reader_rows, _build_baseline_row(report, lead, "read")]
        else:
            rows += [*reader_rows, baseline]
        if len(rows) <= max_rows:
            break
    return rows


def _describe_unequal_reading(report: Report, cohorts: Sequence[Cohort]) -> str:
    counts = []
    for cohort in cohorts:
        if case_counts := report.get_subject(cohort).unequal_read_counts:
            pattern = "{read} in {cohort}" if cohort.name else "{read}"
            counts.append(phrase(pattern, read=describe_range(case_counts), cohort=name_cohort(cohort.name)))
    pattern = "each $reader is scored on the $cases that they read: {counts}."
    return report.say(pattern, counts=counts) if counts else ""


def build_headline_table(
    report: Report, cohorts: Sequence[Cohort] = (), positive_class: str = "", max_rows: int = 0
) -> Iterator[ReportTable]:
    """Yield the table of the headline measures, beside those of guessing.

    Without `cohorts`, it shows the first few, or all on the console. With a `positive_class`, its
    sensitivity and specificity take the place of the fourth measure. `max_rows` is for each cohort.
    """
    if not cohorts:
        cohorts = report.cohorts if report.on_console else report.cohorts[:_MAX_COHORTS]
    if not report.results.has_reference:
        title = report.words("Agreement among the $readers")
        return build_agreement_table(report, cohorts, Caption("headline", title, numbered=False))
    if not max_rows:
        max_rows = _MAX_HEADLINE_ROWS_ON_CONSOLE if report.on_console else _MAX_HEADLINE_ROWS // len(cohorts)
    groups = [
        (format_marked_cohort(cohort), _build_headline_rows(report, cohort, max_rows)) for cohort in cohorts
    ]
    abstains = any(
        rater.abstains
        for cohort in cohorts
        for rater in cohort.raters
        if rater.role != "vote" or rater.name == cohort.lead
    )
    footnote = join_sentences(
        report.words("Unanswered $cases count as errors.") if abstains else "",
        _describe_unequal_reading(report, cohorts),
    )
    caption = Caption("headline", "Headline measures", footnote=footnote, numbered=False)
    measures = [
        MeasureColumns(name, COUNTED) for name in report.list_headlines(2 if report.on_console else 4)
    ]
    if positive_class:
        del measures[3:]
        for name in ("sensitivity", "specificity"):
            title = f"{report.title_of(name)} for {positive_class}"
            measures.append(MeasureColumns(name, COUNTED, title, {"label": positive_class}))
        caption = replace(caption, expects=("models", "cohorts"))
    return tabulate_across(report, caption, [""], groups, measures)


def _choose_reader_metric(report: Report, cohorts: Sequence[Cohort]) -> str | None:
    """Return the metric on which the model or aid is compared with the readers, or else their headline."""
    leads = [report.get_subject(cohort) for cohort in cohorts]
    rows = [find_leading_difference(lead, name) for lead in leads for name in (lead.rater, AVERAGE_AIDED)]
    rows += [lead.get_headline(rater=AVERAGE_READER) for lead in leads]
    return next((row.key.metric for row in rows if row), None)


def _build_forest_rows(
    report: Report, cohort: Cohort, metric: str, *, row_per_reader: bool
) -> Iterator[ForestRow]:
    """Yield the rows of a cohort's models and averages. A reader has a row, or a dot beside the average."""
    members_by_average = {AVERAGE_READER: cohort.readers, AVERAGE_AIDED: cohort.list_raters("aided")}
    names = [*cohort.models[:_MAX_MODELS_DRAWN], *members_by_average]
    if row_per_reader:
        names += cohort.readers
    if len(report.cohorts) > 1:
        yield ForestRow(format_marked_cohort(cohort))
    for name in names:
        subject = report.get_subject(cohort, name)
        members = [] if row_per_reader else members_by_average.get(name, [])
        dots = [row.estimate for reader in members if (row := subject.get_defined(metric, rater=reader))]
        if row := subject.get(metric, view=subject.read_view if name in cohort.models else ""):
            estimates: list[list[Estimate | None]] = [[row], [subject.get(metric, versus=AVERAGE_READER)]]
            is_bold = row_per_reader and name not in cohort.readers
            yield ForestRow(report.title_of_rater(name), estimates, is_bold, dots if len(dots) > 1 else ())


@declare_figure("against_readers", "a reference standard and readers")
def draw_against_readers(report: Report) -> Iterator[Figure]:
    """Yield a forest plot of the models and the readers, with their differences from the average reader."""
    cohorts = list_reader_cohorts(report)
    name = _choose_reader_metric(report, cohorts)
    if not name:
        return iter(())
    metric = report.results.get_metric(name)
    are_few = len(cohorts) == 1 and 1 < len(cohorts[0].readers) <= _MAX_READERS_IN_ROWS
    rows: list[ForestRow] = []
    for cohort in cohorts:
        rows += _build_forest_rows(report, cohort, name, row_per_reader=are_few)
    each_reader = report.words("Each $reader")
    legend = [each_reader] if any(row.members for row in rows) else []
    level = "" if report.as_panel else f", with {report.level} confidence intervals"
    caption = report.words(f"{report.title_of(metric)} on the $cases that were read{level}.")
    differences = [row.estimates[1][0] for row in rows if row.estimates]
    if any(differences):
        caption += report.words(" Differences are paired, on shared $cases")
        caption += "." if report.as_panel else ", so they can differ from the gaps between the points."
    limit = None
    if report.results.options.margin and any(row.key.metric == name for row in list_margin_rows(report)):
        limit = -report.results.options.margin
        legend.append(MARGIN_LABEL)
        limit_text = report.style.format_value(MetricValue(limit, metric, True))
        caption += f" Non-inferiority requires a lower limit above {limit_text}."
    if any(report.style.is_in_points(row) for row in differences if row):
        caption += f" {POINTS_IN_SHORT}, {POINTS}."
    columns = [
        ForestColumn(report.title_of(metric)),
        ForestColumn(report.words("Difference from the average $reader"), guide=0, margin=limit),
    ]
    charts = lay_out_forest(
        build_frame(report, legend=legend),
        rows,
        columns,
        lambda row: report.style.format_interval(row, signed=row.is_difference),
        each_reader,
    )
    title = (
        "The model compared with the $readers" if any(cohort.models for cohort in cohorts) else "The $readers"
    )
    return build_figures("overview", report.words(title), charts, caption)


def _list_class_results(report: Report, subject: Subject, metric: str) -> list[tuple[float, ...]]:
    """Return each class's size, and its estimate of a metric with the limits."""
    return [
        (subject.size.classes[name], row.estimate, row.conf_low, row.conf_high)
        for name in list_drawn_classes(report, [subject])
        if (row := subject.get_defined(metric, label=name))
    ]


def _plot_by_class_size(report: Report, subjects: Sequence[Subject], metric: str, ax: Axes) -> None:
    from matplotlib.ticker import LogLocator, NullLocator

    largest = max(2, *(max(subject.size.classes.values()) for subject in subjects))
    ax.set(xscale="log", xlim=(0.85, 1.2 * largest))
    ticks = LogLocator(subs=(1, 2, 5) if largest <= 200 else (1,), numticks=99)
    ax.xaxis.set(major_locator=ticks, minor_locator=NullLocator())
    format_ticks(ax.xaxis, report.style, is_share=False)
    set_range(ax.yaxis, report.style)
    for index, subject in enumerate(subjects):
        if points := _list_class_results(report, subject, metric):
            sizes, values, low, high = np.transpose(points)
            style = {**MARKERS[index], "label": label_subject(report, subject, subjects)}
            plot_points(ax, (sizes * _SERIES_OFFSET**index, values, low, high), style)


@declare_figure("class_sizes", "a reference standard")
def draw_by_class_size(report: Report) -> Iterator[Figure]:
    """Yield a plot of each class's results against its size, for more classes than can be named."""
    subjects = [subject for subject in report.subjects if subject.size.classes][:MAX_SERIES]
    makes_calls = any(subject.facts.makes_calls for subject in subjects)
    metrics = ["sensitivity", "ppv"] if makes_calls else ["auroc"]
    panels = [
        Panel(report.title_of(metric), partial(_plot_by_class_size, report, subjects, metric), name=metric)
        for metric in metrics
        if any(_list_class_results(report, subject, metric) for subject in subjects)
    ]
    if not panels:
        return iter(())
    caption = report.say(
        "results of {whose}. Each point is a class{interval}; equal points overlap.{terms}",
        whose=report.describe_subjects(subjects),
        interval="" if report.as_panel else f", with its {report.level} confidence interval",
        terms=" PPV, positive predictive value." if makes_calls else "",
    )
    x_title = report.words("$Cases in the class (logarithmic scale)")
    charts = lay_out_panels(build_subject_frame(report, subjects), panels, x_title, "")
    return build_figures("overview", "Results against class size", charts, caption)


class FirstPage(NamedTuple):
    """What the first page of a report holds, and what it had no room for."""

    blocks: list[Block]
    remaining_findings: list[Statement]  # the findings for which there is no room
    figure_anchor: str = ""  # that of its figure in another section
    moved: Sequence[Block] = ()  # tables and text that had no room, and open the next section


def _fit_figure(report: Report, draw: Draw, lines: float) -> Figure | None:
    """Return the figure, if the study has it in one part and it can be made to fit in so many lines."""
    report = replace(report, cohorts=report.cohorts[:_MAX_COHORTS], room=replace(report.room, tallest=inf))
    parts = list(draw(report))
    if len(parts) != 1:
        return None
    excess_lines = estimate_lines(parts) - lines
    if excess_lines <= 0:
        return parts[0]
    inches = parts[0].chart.height - excess_lines / LINES_PER_INCH
    if inches < _MIN_FIGURE_INCHES:
        return None
    figure = next(draw(replace(report, room=replace(report.room, height=inches))))
    return figure if figure.chart.height <= inches + 0.01 else None


@lru_cache(maxsize=1)  # other sections ask what it had room for
def lay_out_summary(report: Report) -> FirstPage:
    """Return the summary page, with the most important findings and the best figure that fit.

    Findings after the first few give way to the best figure, and all but one give way to any figure.
    """
    opening: list[Block] = [Heading("Summary"), Paragraph(report.write(describe_study(report)))]
    opening += build_headline_table(report)
    findings = collect_statements(report)
    paragraphs = [finding.build_paragraph(report) for finding in findings[:_MAX_FINDINGS]]

    def list_findings(count: int) -> list[Block]:
        return [Heading("Main findings", level=2), *paragraphs[:count]] if count else []

    def count_spare_lines(count: int) -> float:
        return count_first_page_lines(report) - estimate_lines([*opening, *list_findings(count)])

    most = len(paragraphs)
    while most and count_spare_lines(most) < 0:
        most -= 1
    fewest = min(_FINDINGS_BEFORE_FIGURE, most)
    candidates = [draw_against_readers, draw_class_forests, draw_by_class_size]
    if not report.results.has_reference:
        candidates = [draw_kappa_maps]
    for counts in (range(most, fewest - 1, -1), range(fewest - 1, 0, -1)):
        for draw, count in product(candidates, counts):
            if figure := _fit_figure(report, draw, count_spare_lines(count)):
                blocks = [*opening, replace(figure, anchor="overview"), *list_findings(count)]
                return FirstPage(blocks, findings[count:], figure.anchor)
    return FirstPage([*opening, *list_findings(most)], findings[most:])


def is_on_first_page(report: Report, anchor: str) -> bool:
    """Return whether the summary shows this figure, so that its own section need not."""
    is_printed = "summary" in report.template.whole_sections and "overview" not in report.template.leave_out
    has_all_cohorts = len(report.cohorts) <= _MAX_COHORTS
    return is_printed and has_all_cohorts and lay_out_summary(report).figure_anchor == anchor


def build_summary_section(report: Report) -> Iterator[Block]:
    """Yield the blocks of the summary page."""
    yield from lay_out_summary(report).blocks


def build_contents_section(report: Report) -> Iterator[Block]:
    """Yield the contents. They start a new page, unless a short summary would leave much of its own blank."""
    new_page = True
    if "summary" in report.template.whole_sections:
        summary_lines = estimate_lines(lay_out_summary(report).blocks)
        new_page = summary_lines >= _SHORT_PAGE_SHARE * count_page_lines(report)
    return add_heading("Contents", [Contents()], new_page=new_page)
