"""Put the sections on readers together, with the panel's own tables and figures."""

from collections.abc import Iterator, Sequence
from functools import partial

from clineval.questions.models.report import draw_class_differences
from clineval.questions.performance.report_figures import build_confusion_matrices
from clineval.questions.readers import report_aid, report_case_level
from clineval.questions.readers.report_findings import (
    build_rows_on_cases_read,
    choose_table_metrics,
    describe_incorporation_bias,
    format_margin,
    list_panels,
    list_reader_cohorts,
)
from clineval.questions.readers.report_roc import draw_reader_roc_curves
from clineval.questions.readers.results import ReaderFinding
from clineval.report.blocks import Block, Cell, Figure, ReportColumn, ReportTable, Subhead
from clineval.report.cells import COUNTED, TESTED, build_count_cell
from clineval.report.figures.charts import (
    build_figures,
    build_frame,
    declare_figure,
    lay_out_rater_maps,
    split_series,
)
from clineval.report.figures.forest import ForestColumn, ForestRow, lay_out_forest
from clineval.report.phrases import describe_range, format_cohort
from clineval.report.report import Report, Subject, add_heading, join_sentences
from clineval.report.tables import (
    Caption,
    MeasureColumns,
    RowSource,
    build_rater_rows,
    move_long_table_to_workbook,
    tabulate_across,
    tabulate_down,
)
from clineval.results.estimates import Estimate
from clineval.results.finished import Cohort
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER
from clineval.results.metrics import MIN_RANDOM_READERS

_TOP_K = ("top2_accuracy", "top3_accuracy", "top5_accuracy")
_MOST_MATRIX_FIGURES = 6
_FEW_CLASSES = 3  # whose matrices read as well in a table


def build_readers_section(report: Report) -> Iterator[Block]:
    """Yield the section on readers, if there are readers and a reference standard."""
    if list_reader_cohorts(report):
        title = "$Readers and models" if report.all_models else "$Readers"
        yield from add_heading(report.words(title), _build_blocks(report))


def _build_blocks(report: Report) -> Iterator[Block]:
    yield from _build_readers_table(report)
    yield from _draw_readers_forest(report)
    yield from _build_model_against_average_table(report)
    yield from _draw_differences_by_class(report)
    names = choose_table_metrics(report, _list_panel_metrics(report))
    differences = [MeasureColumns(name, TESTED) for name in names]
    yield from _build_model_against_each_table(report, differences)
    yield from draw_reader_roc_curves(report)
    yield from _draw_sensitivity_maps(report)
    yield from report_aid.build_groups_table(report)
    yield from report_case_level.build_confidence_table(report)
    yield from report_case_level.build_differentials_table(report)
    yield from report_aid.build_aid_table(report, differences)
    yield from report_aid.build_aid_by_model_table(report)
    yield from report_aid.build_times_table(report)
    if report.on_console:
        yield from report_case_level.build_teamwork_table(report)
    else:
        yield from report_case_level.draw_teamwork(report)
    yield from report_case_level.build_model_only_confusions_table(report)


def _list_averages(cohort: Cohort) -> list[str]:
    """Return the names of the averages that are of more than one reader."""
    panels = {AVERAGE_READER: cohort.readers, AVERAGE_AIDED: cohort.list_raters("aided")}
    return [average for average, readers in panels.items() if len(readers) > 1]


def _has_reader_scores(cohort: Cohort) -> bool:
    return any(facts.role == "reader" and facts.has_raw_scores for facts in cohort.raters)


def _list_comparable_models(cohort: Cohort) -> list[str]:
    """Return the models that give something that the readers give: calls or scores."""
    return list(cohort.models) if _has_reader_scores(cohort) else cohort.models_with_calls


def _list_panel_metrics(report: Report) -> list[str]:
    """Return the overall metrics that the average reader has."""
    panels = list_panels(report)
    names = (metric.name for metric in report.results.metrics if metric.can_lead or metric.is_custom)
    return [name for name in names if any(panel.get(name) for panel in panels)]


def _describe_scope(report: Report) -> str:
    """Return a caption's sentence on whether an average speaks for readers in general."""
    text = "Intervals for the average $reader allow for the sampling of both patients and $readers."
    if report.results.get_findings(ReaderFinding.FEW_READERS):
        text = f"With fewer than {MIN_RANDOM_READERS} $readers, an average applies to these $readers only."
    return report.words(text)


# Each reader


def _build_readers_table(report: Report) -> Iterator[ReportTable]:
    cohorts = list_reader_cohorts(report)
    metrics = [
        "balanced_accuracy",
        "macro_auroc" if any(map(_has_reader_scores, cohorts)) else "macro_f1",
        "weighted_kappa" if report.results.options.ordered else "kappa",
    ]
    if any(facts.has_differential for cohort in cohorts for facts in cohort.raters):
        metrics.append("top3_accuracy")
    text = join_sentences(
        report.words("Each is scored on their own $cases."),
        _describe_scoring_rules(report),
        _describe_scope(report),
        report.write(describe_incorporation_bias(report)),
    )
    caption = Caption("readers", report.words("Results of each $reader"), text)
    groups = [(format_cohort(cohort.name), _build_rater_rows(report, cohort)) for cohort in cohorts]
    measures = [MeasureColumns("accuracy", COUNTED), *map(MeasureColumns, metrics)]
    return tabulate_across(report, caption, [""], groups, measures)


def _build_rater_rows(report: Report, cohort: Cohort) -> list[RowSource]:
    """Return rows for the models, the averages, the vote and each reader."""
    models = _list_comparable_models(cohort)
    readers = [*_list_averages(cohort), *cohort.list_raters("vote"), *cohort.readers]
    aided = cohort.list_raters("aided")
    if len(aided) == 1:  # there is no average to stand for them
        readers += aided
    return [
        *build_rater_rows(report, cohort, models),
        *build_rows_on_cases_read(report, cohort, models),
        *build_rater_rows(report, cohort, readers),
    ]


def _describe_scoring_rules(report: Report) -> str:
    """Return a caption's sentences on how an abstention and the readers' vote are scored."""
    has_vote = any(cohort.list_raters("vote") for cohort in list_reader_cohorts(report))
    has_accuracy = "accuracy" in report.results.computed_metrics
    if not report.results.options.ordered:
        tie = ", as does a tied vote" if has_vote else ""
        return f"An abstention counts as an error{tie}." if has_accuracy else ""
    abstention = "An abstention counts as an error, and as the largest disagreement in weighted kappa."
    median = report.words("The majority vote is the $readers' median grade.")
    return join_sentences(abstention if has_accuracy else "", median if has_vote else "")


@declare_figure("readers", "a reference standard and readers")
def _draw_readers_forest(report: Report) -> Iterator[Figure]:
    def format_with_counts(row: Estimate) -> str:
        counts = report.style.format_fraction(row) or f"n = {report.style.format_count(row.cases)}"
        return f"{report.style.format_interval(row)}  {counts}"

    metrics = report.list_headlines(2, _list_panel_metrics(report))
    columns = [ForestColumn(report.title_of(metric)) for metric in metrics]
    caption = report.words(
        f"Each is scored on their own $cases, with {report.level} confidence intervals and counts."
    )
    for cohorts in split_series(list_reader_cohorts(report)):
        # For each cohort, the way to each row's estimates by the row's title.
        series = [
            {str(row.names[0]): row.get for row in _build_rater_rows(report, cohort)} for cohort in cohorts
        ]
        rows = []
        for title in dict.fromkeys(title for getters in series for title in getters):
            getters = [by_title.get(title) for by_title in series]
            estimates = [[get(metric) if get else None for get in getters] for metric in metrics]
            rows.append(ForestRow(title, estimates, bold=title == report.title_of_rater(AVERAGE_READER)))
        legend = [format_cohort(cohort.name) for cohort in cohorts]
        charts = lay_out_forest(build_frame(report, legend=legend), rows, columns, format_with_counts)
        yield from build_figures("reader-forest", report.words("The $readers side by side"), charts, caption)


@declare_figure("sensitivity_map", "a reference standard and two or more raters")
def _draw_sensitivity_maps(report: Report) -> Iterator[Figure]:
    def get_sensitivity(subject: Subject, label: str) -> Estimate | None:
        return subject.get_defined("sensitivity", label=label, view=subject.read_view)

    classes = [label for label in report.classes if label in report.results.size.classes]
    columns = {}
    for cohort in report.cohorts:
        raters = [*cohort.models_with_calls, *_list_averages(cohort), *cohort.readers]
        if classes and len(raters) > 1:
            columns[cohort] = {rater: report.title_of_rater(rater) for rater in raters}
    caption = report.words("Each is scored on their own $cases.")
    if sizes := [facts.size.cases for cohort in columns for facts in cohort.raters if facts.role == "reader"]:
        caption += report.say(" Each $reader had {sizes} $cases.", sizes=describe_range(sizes))
    if any(model.read_view for model in report.all_models):
        caption += report.words(" A model is scored on the $cases that any $reader read.")
    caption += (
        " An empty cell had no $case. Values for small classes are imprecise; results.csv has the counts and "
        "intervals."
    )
    charts = lay_out_rater_maps(
        report, classes, columns, get_sensitivity, ("Reference diagnosis", "Sensitivity")
    )
    return build_figures(
        "sensitivity-map", report.words("Sensitivity by class and $reader"), charts, report.words(caption)
    )


# The model against the readers


def _build_model_against_average_table(report: Report) -> Iterator[ReportTable]:
    results = report.results
    exception = ", except for cost" if "expected_cost" in results.computed_metrics else ""
    text = (
        "Paired differences on shared $cases, averaged over $readers. "
        f"A positive difference favours the model{exception}."
    )
    if margin := format_margin(report):
        metric, limit = margin
        text += f" Non-inferiority was tested for {metric} only, and required a lower limit above {limit}."
    caption = Caption("model-readers", report.words("Model minus the average $reader"), report.words(text))
    pairs = [
        (cohort, name) for cohort in list_reader_cohorts(report) for name in _list_comparable_models(cohort)
    ]
    models = report.name_subjects(sorted(pairs, key=lambda pair: pair[0].models.index(pair[1])))
    sources = [(model.name, partial(model.get, versus=AVERAGE_READER)) for model in models]
    metrics = _list_panel_metrics(report)
    if "list_accuracy" in results.computed_metrics:
        # Top-k lets the model name k diagnoses where a reader named fewer. Equal terms have their own table.
        metrics = [name for name in metrics if name not in _TOP_K or name in report.list_headlines(1)]
    return tabulate_down(report, caption, metrics, sources, [*TESTED, "non-inferior"])


def _draw_differences_by_class(report: Report) -> Iterator[Figure]:
    series = []
    for cohort in list_reader_cohorts(report):
        if models := _list_comparable_models(cohort):
            name = report.title_of_rater(models[0]) + report.words(" minus the average $reader")
            get = partial(report.get_subject(cohort, models[0]).get, versus=AVERAGE_READER)
            series.append((f"{name}, {cohort.name}" if cohort.name else name, get))
    title = report.words("Model minus the average $reader, by class")
    metrics = ("sensitivity", "specificity", "auroc")
    return draw_class_differences(report, series, metrics, "model-readers-forest", title)


def _build_model_against_each_table(
    report: Report, differences: Sequence[MeasureColumns]
) -> Iterator[ReportTable]:
    models = [
        subject
        for subject in report.subjects
        if subject.cohort.readers and subject.rater in _list_comparable_models(subject.cohort)
    ]
    groups = []
    for model in models:
        readers = [*model.cohort.readers, *model.cohort.list_raters("vote")]
        rows = [
            RowSource([report.title_of_rater(reader)], partial(model.get, versus=reader))
            for reader in readers
        ]
        groups.append((model.name, rows))
    counts = [
        MeasureColumns("only_rater_right", ["fraction"], "Only model correct"),
        MeasureColumns("only_versus_right", ["fraction"], report.words("Only $reader correct")),
    ]
    text = report.say(
        "results of {whose}, on the $cases shared with each $reader. Differences are the model minus the "
        "$reader.",
        whose=report.describe_subjects(models),
    )
    caption = Caption("model-each-reader", report.words("The model compared with each $reader"), text)
    return tabulate_across(report, caption, [report.words("$Reader")], groups, [*counts, *differences])


# Confusion matrices


def build_reader_matrices_section(report: Report) -> Iterator[Block]:
    """Yield the confusion matrix of each reader who has none elsewhere: as figures, or one table if many."""
    shown = [(subject.cohort, subject.rater) for subject in report.subjects]
    pairs = [
        (cohort, facts.name)
        for cohort in report.cohorts
        for facts in cohort.raters
        if facts.role == "reader" and facts.makes_calls and (cohort, facts.name) not in shown
    ]
    readers = report.name_subjects(pairs) if shown else []
    most_figures = 2 if len(report.classes) <= _FEW_CLASSES else _MOST_MATRIX_FIGURES
    build = _build_matrices_table if len(readers) > most_figures else build_confusion_matrices
    return add_heading(report.words("Each $reader's diagnoses"), build(report, readers))


def _build_matrices_table(report: Report, readers: Sequence[Subject]) -> Iterator[Block]:
    labels = [*readers[0].matrix.classes, "No answer"]
    called = [
        index
        for index in range(len(labels))
        if any(reader.matrix.counts[:, index].any() for reader in readers)
    ]
    rows: list[list[Cell] | Subhead] = []
    for reader in readers:
        rows.append(Subhead(reader.name))
        for label, counts in zip(labels, reader.matrix.counts, strict=False):
            if counts.any():
                rows.append([label, *(build_count_cell(report, counts[index]) for index in called)])
    columns = [ReportColumn("Reference diagnosis", "left")]
    columns += [
        ReportColumn(labels[index], spanner=report.words("The $reader's diagnosis")) for index in called
    ]
    title = report.words("Confusion matrix of each $reader")
    table = ReportTable(
        "confusion-of-each", title, columns, rows, report.words("Counts of the $cases that each read.")
    )
    if "xlsx" in report.results.options.formats:
        yield move_long_table_to_workbook(report, table)
    else:
        yield table  # however long, since results.csv does not have these counts
