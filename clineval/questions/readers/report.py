"""Put the sections on readers together, with the panel's own tables and figures and the methods text."""

from collections.abc import Iterator, Sequence
from functools import partial

from clineval.questions.models.report import draw_class_differences
from clineval.questions.performance.report_figures import build_confusion_matrices
from clineval.questions.readers import report_aid, report_case_level
from clineval.questions.readers.report_findings import (
    build_rows_on_cases_read,
    choose_table_metrics,
    format_incorporation_caution,
    list_margin_rows,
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
from clineval.report.numbers import MetricValue
from clineval.report.phrases import describe_range, format_cohort, lower_metric_title
from clineval.report.references import HILLIS_2007, Citations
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
from clineval.results.metrics import MIN_RANDOM_READERS, Method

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
        yield from report_case_level.build_errors_paragraph(report)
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
        text = f"With fewer than {MIN_RANDOM_READERS} $readers, an average is about these $readers only."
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
        report.words("Each on the $cases that they had."),
        _describe_scoring_rules(report),
        _describe_scope(report),
        format_incorporation_caution(report),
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
        return f"An abstention counts as wrong{tie}." if has_accuracy else ""
    abstention = "An abstention counts as wrong, and as the greatest disagreement in weighted kappa."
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
        f"Each on the $cases that they had, with {report.level} confidence intervals and the number of "
        "$cases. "
    ) + _describe_scope(report)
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
    caption = report.words(
        "The share of each class's $cases that were diagnosed correctly, among those that each had."
    )
    if sizes := [facts.size.cases for cohort in columns for facts in cohort.raters if facts.role == "reader"]:
        caption += report.say(" Each $reader had {sizes} $cases.", sizes=describe_range(sizes))
    if any(model.read_view for model in report.all_models):
        caption += report.words(" A model is on the $cases that any $reader had.")
    caption += (
        " An empty cell means that they had none. Small classes give unsteady values; results.csv has the "
        "counts and intervals."
    )
    charts = lay_out_rater_maps(
        report, classes, columns, get_sensitivity, ("Reference diagnosis", "Sensitivity")
    )
    return build_figures("sensitivity-map", report.words("Sensitivity by class and $reader"), charts, caption)


# The model against the readers


def _build_model_against_average_table(report: Report) -> Iterator[ReportTable]:
    results = report.results
    exception = ", except for cost" if "expected_cost" in results.computed_metrics else ""
    text = (
        "Each $reader is compared with the model on the $cases that both had, and the differences are "
        f"averaged. A positive difference favours the model{exception}."
    )
    if margin := _format_margin(report):
        metric, limit = margin
        text += (
            f" Non-inferiority is judged on {metric} alone, and is shown if the lower limit is above {limit}."
        )
    text = join_sentences(report.words(text), _describe_scope(report), format_incorporation_caution(report))
    caption = Caption("model-readers", report.words("Model minus the average $reader"), text)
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


def _format_margin(report: Report) -> tuple[str, str] | None:
    """Return the metric on which non-inferiority was judged and the lower limit to pass, if it was judged."""
    margin = report.results.options.margin
    rows = list_margin_rows(report) if margin else []
    if not (margin and rows):
        return None
    return lower_metric_title(rows[0].metric), report.style.format_value(
        MetricValue(-margin, rows[0].metric, True)
    )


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
        MeasureColumns("only_rater_right", ["fraction"], "Only the model right"),
        MeasureColumns("only_versus_right", ["fraction"], report.words("Only the $reader right")),
    ]
    text = report.say(
        "results of {whose}, on the $cases shared with $a_reader. The counts say who was right when only one "
        "of them was. Differences are the model minus the $reader.",
        whose=report.describe_subjects(models),
    )
    caption = Caption("model-each-reader", report.words("The model against each $reader"), text)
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
        yield from move_long_table_to_workbook(
            report, table, report.words("The confusion matrices of all the $readers")
        )
    else:
        yield table  # however long, since results.csv does not have these counts


# Methods


def describe_panel_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the methods of the average reader's intervals, of non-inferiority and of the majority vote."""
    results, methods = report.results, report.results.methods
    if Method.RANDOM_READERS in methods:
        yield report.words(
            "The average $reader, and differences from it, were analysed by the Obuchowski–Rockette method "
            f"with Hillis's degrees of freedom {cite(HILLIS_2007)} and jackknife covariances, which treats "
            "both patients and $readers as samples."
        )
    if Method.FIXED_READERS in methods:
        yield report.words(
            f"An average of fewer than {MIN_RANDOM_READERS} $readers treats them as fixed, with the variance "
            "from a jackknife over patients, and is about those $readers only."
        )
    if methods & {Method.RANDOM_READERS, Method.FIXED_READERS}:
        yield "The limits of an average proportion are the wider of those on the plain and the logit scale."
    if Method.SCORE_BELOW in methods:
        yield (
            "The lower limit of an average weighted kappa is a score limit, which allows for large errors "
            "that are rare or were not seen. That extension is clineval's own and unpublished."
        )
    if Method.WIDENED in methods:
        which = "is an AUROC or " if _has_average_auroc(report) else ""
        yield report.words(
            f"Where an average {which}rests on few $cases, its limits were widened to those of the bootstrap."
        )
    if Method.AS_SCORE in methods:
        yield report.words(
            "Where a difference from it rests on few $cases, that variance was used in a score interval."
        )
    if any(model.read_view for model in report.all_models):
        yield report.words(
            "Beside the $readers, a model is also given on the $cases that at least one of them read."
        )
    if margin := _format_margin(report):
        metric, limit = margin
        is_stated = results.options.primary_metric
        why = "the primary measure" if is_stated else "no primary measure having been stated"
        yield report.words(
            f"Non-inferiority to the average {report.unaided_prefix}$reader was judged on {metric} alone, "
            f"{why}, and means that the lower limit of the difference is above {limit}."
        )
    if results.has_reference and any(cohort.list_raters("vote") for cohort in report.cohorts):
        yield _describe_vote_methods(report)


def _has_average_auroc(report: Report) -> bool:
    return any(report.get_subject(cohort, AVERAGE_READER).get("macro_auroc") for cohort in report.cohorts)


def _describe_vote_methods(report: Report) -> str:
    if not report.results.options.ordered:
        return report.words("The majority vote is the class that most $readers named; a tie is no answer.")
    text = (
        "The majority vote is the median of the $readers' grades. Of two middle grades, it is the one that "
        "more $readers named or, if as many named each, the higher."
    )
    if report.results.hierarchy:  # families have no order
        text += " Among families, it is the one that most $readers named; a tie is no answer."
    return report.words(text)


def describe_further_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the methods of whichever further analyses of the readers were made."""
    results, computed = report.results, report.results.computed_metrics
    if _has_average_auroc(report):
        yield report.words(
            "$A_reader's ratings or probabilities gave an empirical AUROC, in which ties count half."
        )
    if any(first.is_reader_group for first, _ in results.compared_groups):
        yield report.words(
            "Between two groups of $readers, the method was extended to take each group's own variance "
            "between $readers, and their covariances within and across groups, with Satterthwaite's degrees "
            "of freedom. That extension is clineval's own and unpublished."
        )
    if computed & {"level_accuracy", "follows_wrong_model", "ignores_right_model", "review_rate"}:
        yield report.words(
            "For a proportion of all the $readers' reads, clineval extends the method by weighing each "
            "$reader as their number of reads."
        )
    if any(row.key.metric == "sure_accuracy" and row.key.versus for row in results.estimates):
        yield report.words(
            "At each level of confidence, the model answered as many of $a_reader's $cases as the $reader "
            "did."
        )
    sentences_by_metric = {
        "mean_reading_time": "The upper limit of a mean time is the higher of those on the plain and the log "
        "scale.",
        "reading_time_ratio": "The ratio of reading times is from the mean difference of their logarithms.",
        "list_accuracy": "$A_reader's differential was set against the model's list of the same length on "
        "the same $case.",
        "review_rate": (
            f"Ways of working together were worked out from the {report.unaided_prefix}reads and were not "
            "observed, so they assume that $readers would read as they did alone."
        ),
        "triage_accuracy": "$Cases that tied in the model's confidence shared the places left.",
        "reference_in_doubt": "Most $readers means more than half of those who read $a_case.",
    }
    for metric, sentence in sentences_by_metric.items():
        if metric in computed:
            yield report.words(sentence)
