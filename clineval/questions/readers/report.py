"""The readers: each one, their average, the model against them, and then the further questions in parts/."""

from collections.abc import Iterator, Sequence
from functools import partial

from clineval.questions.models.report import difference_forest
from clineval.questions.readers.report_aid import table_of_aid, table_of_times
from clineval.questions.readers.report_differentials import table_of_lists
from clineval.questions.readers.report_differing import where_they_differ
from clineval.questions.readers.report_findings import judged_rows
from clineval.questions.readers.report_groups import table_of_groups
from clineval.questions.readers.report_incorporation import incorporation_caution
from clineval.questions.readers.report_roc import reader_curves
from clineval.questions.readers.report_rows import on_cases_read
from clineval.questions.readers.report_subjects import leading_measures, reader_cohorts
from clineval.questions.readers.report_sureness import table_by_confidence
from clineval.questions.readers.report_teamwork import working_together
from clineval.questions.readers.results import ReaderFinding
from clineval.report.blocks import Block, Figure, Table
from clineval.report.figures.charts import draws, figures, frame, legend_of, overlays, rater_maps
from clineval.report.figures.forest import ForestColumn, ForestRow, draw_forest
from clineval.report.numbers import Bare
from clineval.report.phrases import cohort_title, in_sentence, ranging, rater_title
from clineval.report.report import Report, Subject, headed, sentences
from clineval.report.tables import (
    COUNTED,
    TESTED,
    Caption,
    MeasureColumns,
    RowSource,
    across,
    down,
    rater_rows,
)
from clineval.results.estimates import Estimate
from clineval.results.finished import Cohort
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER
from clineval.results.methods import MIN_RANDOM_READERS

_TOP_K = ("top2_accuracy", "top3_accuracy", "top5_accuracy")


def _averages(cohort: Cohort) -> list[str]:
    panels = {AVERAGE_READER: cohort.readers, AVERAGE_AIDED: cohort.with_role("aided")}
    return [name for name, members in panels.items() if len(members) > 1]


def _have_scores(cohort: Cohort) -> bool:
    return any(each.role == "reader" and each.has_raw_scores for each in cohort.raters)


def _models(cohort: Cohort) -> list[str]:
    """Those that give something that the readers give."""
    return list(cohort.models) if _have_scores(cohort) else cohort.models_with_calls


def _rows(report: Report, cohort: Cohort) -> list[RowSource]:
    aided = cohort.with_role("aided")
    people = [
        *_averages(cohort),
        *cohort.with_role("vote"),
        *cohort.readers,
        *(aided if len(aided) == 1 else ()),
    ]
    return [
        *rater_rows(report, cohort, _models(cohort)),
        *on_cases_read(report, cohort, _models(cohort)),
        *rater_rows(report, cohort, people),
    ]


def _of_a_panel(report: Report) -> list[str]:
    """The overall measures that the average reader has."""
    panels = [report.subject(cohort, AVERAGE_READER) for cohort in reader_cohorts(report)]
    leading = (each.name for each in report.results.metrics if each.can_lead)
    return [name for name in leading if any(each.get(name) for each in panels)]


def _scope(report: Report) -> str:
    if report.results.found(ReaderFinding.FEW_READERS):
        return f"With fewer than {MIN_RANDOM_READERS} readers, an average is about these readers only."
    return "Intervals for the average reader allow for the sampling of both patients and readers."


def _scoring_rules(report: Report) -> str:
    """Say how an abstention and the readers' vote are scored."""
    has_vote = any(cohort.with_role("vote") for cohort in reader_cohorts(report))
    has_accuracy = "accuracy" in report.results.computed
    if not report.results.options.ordered:
        tie = ", as does a tied vote" if has_vote else ""
        return f"An abstention counts as wrong{tie}." if has_accuracy else ""
    abstention = "An abstention counts as wrong, and as the greatest disagreement in weighted kappa."
    median = "The majority vote is the readers' median grade."
    return sentences(abstention if has_accuracy else "", median if has_vote else "")


def _each_rater(report: Report) -> Iterator[Table]:
    cohorts = reader_cohorts(report)
    metrics = [
        "balanced_accuracy",
        "macro_f1",
        "weighted_kappa" if report.results.options.ordered else "kappa",
    ]
    if any(rater.has_differential for cohort in cohorts for rater in cohort.raters):
        metrics.append("top3_accuracy")
    if any(map(_have_scores, cohorts)):
        metrics[1:2] = ["macro_auroc"]
    groups = [(cohort_title(cohort.name), _rows(report, cohort)) for cohort in cohorts]
    text = sentences(
        "Each on the cases that they had.",
        _scoring_rules(report),
        _scope(report),
        incorporation_caution(report),
    )
    measures = [MeasureColumns("accuracy", COUNTED), *map(MeasureColumns, metrics)]
    return across(report, Caption("readers", "Results of each reader", text), [""], groups, measures)


def _with_counts(report: Report, row: Estimate) -> str:
    counts = report.style.fraction(row) or f"n = {report.style.count(row.cases)}"
    return f"{report.style.interval(row)}  {counts}"


@draws("readers", "a reference standard and readers")
def _forest(report: Report) -> Iterator[Figure]:
    metrics = report.headlines(2, _of_a_panel(report))
    for cohorts in overlays(reader_cohorts(report)):
        by_cohort = [{str(names[0]): get for names, get in _rows(report, cohort)} for cohort in cohorts]
        rows = [
            ForestRow(
                title,
                [
                    [each[title](metric) if title in each else None for each in by_cohort]
                    for metric in metrics
                ],
                bold=title == rater_title(AVERAGE_READER),
            )
            for title in dict.fromkeys(title for each in by_cohort for title in each)
        ]
        columns = [ForestColumn(report.title_of(metric)) for metric in metrics]
        legend = legend_of([cohort_title(cohort.name) for cohort in cohorts])
        caption = (
            f"Each on the cases that they had, with {report.level} confidence intervals and the number "
            f"of cases. {_scope(report)}"
        )
        drawings = draw_forest(frame(report, legend=legend), rows, columns, partial(_with_counts, report))
        yield from figures("reader-forest", "The readers side by side", drawings, caption)


def _sensitivity(column: Subject, name: str) -> Estimate | None:
    return column.defined("sensitivity", label=name, view=column.beside_readers)


@draws("sensitivity_map", "a reference standard and two or more raters")
def _sensitivity_maps(report: Report) -> Iterator[Figure]:
    classes = [name for name in report.classes if name in report.results.size.classes]
    columns = {
        cohort: {name: rater_title(name) for name in names}
        for cohort in report.cohorts
        if len(names := [*cohort.models_with_calls, *_averages(cohort), *cohort.readers]) > 1 and classes
    }
    read = [facts.size.cases for cohort in columns for facts in cohort.raters if facts.role == "reader"]
    caption = sentences(
        "The share of each class's cases that were diagnosed correctly, among those that each had.",
        report.say("each reader had {read} cases.", read=ranging(read)) if read else "",
        "A model is on the cases that any reader had."
        if any(each.beside_readers for each in report.every_model)
        else "",
        "An empty cell means that they had none. Small classes give unsteady values; results.csv has the "
        "counts and intervals.",
    )
    drawings = rater_maps(report, classes, columns, _sensitivity, ("Reference diagnosis", "Sensitivity"))
    return figures("sensitivity-map", "Sensitivity by class and reader", drawings, caption)


def _against_average(report: Report) -> Iterator[Block]:
    pairs = [(cohort, name) for cohort in reader_cohorts(report) for name in _models(cohort)]
    models = report.named(sorted(pairs, key=lambda pair: pair[0].models.index(pair[1])))
    margin, but = (
        report.results.options.margin,
        ", except for cost" if "expected_cost" in report.results.computed else "",
    )
    text = sentences(
        "Each reader is compared with the model on the cases that both had, and the differences are "
        "averaged.",
        f"A positive difference favours the model{but}.",
        f"Non-inferiority is judged on {in_sentence(judged[0].metric)} alone, and is shown if the lower "
        f"limit is above {report.style.bare(Bare(-margin, judged[0].metric, True))}."
        if margin and (judged := judged_rows(report))
        else "",
        _scope(report),
        incorporation_caution(report),
    )
    caption = Caption("model-readers", "Model minus the average reader", text)
    sources = [(each.name, partial(each.get, versus=AVERAGE_READER)) for each in models]
    # Top-k lets the model name k diagnoses where a reader named fewer. Equal terms have their own table.
    unequal = _TOP_K if "list_accuracy" in report.results.computed else ()
    metrics = [name for name in _of_a_panel(report) if name not in unequal or name in report.headlines(1)]
    yield from down(report, caption, metrics, sources, [*TESTED, "non-inferior"])
    named = [
        (
            ", ".join(
                filter(
                    None,
                    [f"{rater_title(_models(cohort)[0])} minus the average reader", cohort.name],
                )
            ),
            partial(report.subject(cohort, _models(cohort)[0]).get, versus=AVERAGE_READER),
        )
        for cohort in reader_cohorts(report)
        if _models(cohort)
    ]
    title = "Model minus the average reader, by class"
    yield from difference_forest(
        report, named, ("sensitivity", "specificity", "auroc"), "model-readers-forest", title
    )


def _paired(report: Report, counts: Sequence[MeasureColumns]) -> list[MeasureColumns]:
    return [
        *counts,
        *(MeasureColumns(name, TESTED) for name in leading_measures(report, _of_a_panel(report))),
    ]


def _against_each(report: Report) -> Iterator[Table]:
    subjects = [
        each for each in report.subjects if each.rater in _models(each.cohort) and each.cohort.readers
    ]
    groups = [
        (
            each.name,
            [
                RowSource([rater_title(name)], partial(each.get, versus=name))
                for name in [*each.cohort.readers, *each.cohort.with_role("vote")]
            ],
        )
        for each in subjects
    ]
    counts = [
        MeasureColumns("only_rater_right", ["fraction"], "Only the model right"),
        MeasureColumns("only_versus_right", ["fraction"], "Only the reader right"),
    ]
    text = report.say(
        "results of {whose}, on the cases shared with a reader. The counts say who was right when only one "
        "of them was. Differences are the model minus the reader.",
        whose=report.whose(subjects),
    )
    caption = Caption("model-each-reader", "The model against each reader", text)
    return across(report, caption, ["Reader"], groups, _paired(report, counts))


def _aid_rows(report: Report, cohort: Cohort) -> Iterator[RowSource]:
    pairs = [(each.name, each.unaided) for each in cohort.raters if each.unaided]
    for aided, unaided in [(AVERAGE_AIDED, AVERAGE_READER), *pairs] if len(pairs) > 1 else pairs:
        yield RowSource([rater_title(unaided)], partial(report.subject(cohort, aided).get, versus=unaided))


def _aid(report: Report) -> Iterator[Table]:
    text = sentences(
        "Differences are aided minus unaided, on the cases read both ways.",
        "Counts for the average reader are over all readers' paired reads."
        if "wrong_to_right" in report.results.computed
        else "",
    )
    groups = [(cohort_title(cohort.name), _aid_rows(report, cohort)) for cohort in reader_cohorts(report)]
    counts = [MeasureColumns(name, ["fraction"]) for name in ("wrong_to_right", "right_to_wrong")]
    return across(
        report, Caption("aid", "The effect of aid", text), ["Reader"], groups, _paired(report, counts)
    )


def _body(report: Report) -> Iterator[Block]:
    for make in (
        *(_each_rater, _forest, _against_average, _against_each, reader_curves, _sensitivity_maps),
        *(table_of_groups, table_by_confidence, table_of_lists, _aid, table_of_aid, table_of_times),
        *(working_together, where_they_differ),
    ):
        yield from make(report)


def build_readers_section(report: Report) -> Iterator[Block]:
    title = "Readers and models" if report.every_model else "Readers"
    return headed(title, _body(report) if reader_cohorts(report) else ())
