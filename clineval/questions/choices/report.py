"""Tabulate the results at the cut-off, by family, at thresholds and as differentials."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from clineval.questions.choices.report_findings import describe_aim, select_thresholds
from clineval.questions.choices.results import DifferentialPair
from clineval.report.blocks import Block, ReportColumn, ReportTable, Subhead
from clineval.report.cells import COUNTED, build_share_cell
from clineval.report.phrases import (
    format_marked_cohort,
    name_rater,
)
from clineval.report.report import Report, Subject, add_heading, join_sentences
from clineval.report.tables import (
    Caption,
    MeasureColumns,
    Row,
    RowSource,
    tabulate_across,
    tabulate_down,
    tabulate_rows,
)
from clineval.results.finished import Cohort
from clineval.results.keys import View, name_family_view
from clineval.results.lock import Lock, Threshold

_DIFFERENTIAL_METRICS = (
    "set_coverage",
    "top_k_coverage",
    "rare_set_coverage",
    "rare_top_k_coverage",
    "set_size",
    "single_set_rate",
)
_CUT_OFF_COLUMNS = (MeasureColumns("cut_off", ["exact"]), MeasureColumns("answer_rate", COUNTED))
_CLASS_COVERAGE_COLUMNS = (
    MeasureColumns("set_coverage", ["fraction"], "n/N"),
    MeasureColumns("set_coverage", title="Coverage"),
    MeasureColumns("top_k_coverage", title="Top-k"),
)
_COHORTS_PER_TABLE = 3
_COHORTS_PER_CLASS_TABLE = 2
_MOST_PAIRS = 12  # over all cohorts
_FEWEST_PAIRS_PER_COHORT = 3


def describe_answered_count(report: Report) -> str:
    """Return the footnote on how answered cases are counted over runs, or nothing if there are no runs."""
    return (
        report.words("With runs, n counts the $cases that any run answered.")
        if report.models_with_runs
        else ""
    )


def _build_model_rows(report: Report, cohort: Cohort, models: Sequence[str]) -> tuple[str, list[RowSource]]:
    """Return a cohort's subhead, and a row for each model under its choices."""
    rows = [
        RowSource(
            [report.title_of_rater(model)], partial(report.get_subject(cohort, model).get, view="locked")
        )
        for model in models
    ]
    return format_marked_cohort(cohort), rows


def _build_cut_off_table(report: Report, lock: Lock) -> Iterator[ReportTable]:
    cut_offs = {model: choices.cut_off for model, choices in lock.models.items() if choices.cut_off}
    groups = [_build_model_rows(report, cohort, list(cut_offs)) for cohort in report.cohorts]
    measures = [
        *_CUT_OFF_COLUMNS,
        MeasureColumns("accuracy", COUNTED, "Accuracy, answered"),
        MeasureColumns("balanced_accuracy", title="Balanced accuracy, answered"),
    ]
    distinct_aims = {cut_off.aim: describe_aim(cut_off) for cut_off in cut_offs.values()}
    text = report.say(
        "a model answers when its highest probability reaches its cut-off, which was set for {aims}. "
        "Balanced accuracy is over the classes that have an answered $case.",
        aims=list(distinct_aims.values()),
    )
    caption = Caption("cut-offs", "Results at the cut-off", text, describe_answered_count(report))
    return tabulate_across(report, caption, ["Model"], groups, measures)


def _build_family_table(report: Report, lock: Lock) -> Iterator[ReportTable]:
    n_levels = len(lock.lead_choices.family_cut_offs)
    if not n_levels:
        return
    titles: dict[View, str] = {"locked": "The class"}
    for index in range(n_levels):
        title = f"A family of level {index + 1}" if n_levels > 1 else "A family"
        titles[name_family_view(index, locked=True)] = title
    titles["locked_any"] = "Any of these"
    groups = []
    for cohort in report.cohorts:
        lead = report.get_subject(cohort, lock.model)
        rows = [RowSource([title], partial(lead.get, view=view)) for view, title in titles.items()]
        groups.append((format_marked_cohort(cohort), rows))
    measures = [*_CUT_OFF_COLUMNS, MeasureColumns("accuracy", COUNTED, "Correct")]
    text = report.say(
        "where {who} is unsure of the class, it answers with the smallest family whose probability reaches "
        "that level's cut-off. Such an answer is correct if the family contains the true class.",
        who=name_rater(lock.model),
    )
    footnote = describe_answered_count(report)
    caption = Caption("family-answers", "Answers with a family", text, footnote, expects=("cohorts",))
    yield from tabulate_across(report, caption, ["Answered with"], groups, measures)


def _build_differential_tables(report: Report, lock: Lock, threshold: Threshold) -> Iterator[ReportTable]:
    """Yield the leading model's differentials in every cohort, beside top-k lists of the same mean length."""
    leads = report.name_subjects((cohort, lock.model) for cohort in report.cohorts)
    text = report.say(
        "the differentials of {whose}, set for {aim} over all $cases. Top-k gives every $case the same "
        "number of classes, with the same mean. Rare classes are the third with the fewest $cases.",
        whose=report.describe_subjects(leads),
        aim=describe_aim(threshold),
    )
    caption = Caption("differentials", "Differential diagnoses", text, expects=())
    sources = [(lead.name, partial(lead.get, view="locked")) for lead in leads]
    for start in range(0, len(sources), _COHORTS_PER_TABLE):
        yield from tabulate_down(
            report, caption, _DIFFERENTIAL_METRICS, sources[start : start + _COHORTS_PER_TABLE]
        )


def _build_pair_table(report: Report, leads: Sequence[Subject]) -> Iterator[ReportTable]:
    rows: list[Row] = []
    for lead in leads:
        place = lead.get_key("locked")
        pairs = [pair for pair in report.results.get_outputs(DifferentialPair) if pair.key == place]
        rows.append(Subhead(lead.name))
        for pair in pairs[: max(_FEWEST_PAIRS_PER_COHORT, _MOST_PAIRS // len(leads))]:
            shares = build_share_cell(report, pair.of_lists), build_share_cell(report, pair.holds_truth)
            rows.append([pair.first, pair.second, *shares])
    columns = [
        ReportColumn("Class", "left"),
        ReportColumn("With", "left"),
        ReportColumn("Differentials with both"),
        ReportColumn("Of those, one is the true class"),
    ]
    text = join_sentences(
        report.say(
            "the pairs that {whose} most often lists together.", whose=report.describe_subjects(leads)
        ),
        report.describe_runs("{its} counts are means over runs."),
    )
    return tabulate_rows(
        report, Caption("pairs", "Classes most often listed together", text, expects=()), columns, rows
    )


def _build_class_coverage_table(report: Report, leads: Sequence[Subject]) -> Iterator[ReportTable]:
    measures = [
        replace(column, keys=lead.keys | {"view": "locked"}, spanner=lead.name)
        for lead in leads
        for column in _CLASS_COVERAGE_COLUMNS
    ]
    present = {label for lead in leads for label in lead.cohort.size.classes}
    labels = [label for label in report.classes if label in present]
    rows = [RowSource([label], partial(leads[0].get, label=label)) for label in labels]
    text = report.say(
        "how often the differential of {whose} contained the true class, beside top-k lists of the same mean "
        "length. The guarantee does not apply to single classes.",
        whose=report.describe_subjects(leads),
    )
    caption = Caption("class-differentials", "Coverage by class", text, expects=("classes",))
    return tabulate_across(report, caption, ["Class"], [("", rows)], measures)


def _build_model_differentials_table(report: Report, lock: Lock) -> Iterator[ReportTable]:
    models = [model for model, choices in lock.models.items() if choices.differential]
    if len(models) < 2:
        return
    groups = [_build_model_rows(report, cohort, models) for cohort in report.test_cohorts]
    measures = [
        MeasureColumns("set_coverage", COUNTED),
        *map(MeasureColumns, ("rare_set_coverage", "set_size", "single_set_rate")),
    ]
    title = "Differential diagnoses of each model"
    caption = Caption("model-differentials", title, "Each under its own threshold.")
    yield from tabulate_across(report, caption, ["Model"], groups, measures)


def _format_aim(report: Report, threshold: Threshold) -> str:
    return f"{report.title_of(threshold.metric)} {report.style.format_exact(threshold.aim, is_share=True)}"


def _build_class_threshold_table(
    report: Report, thresholds: Mapping[str, Threshold], leads: Sequence[Subject]
) -> Iterator[ReportTable]:
    """Yield the results of each class that has a threshold. An aim that all share goes into the caption."""
    aims = {label: _format_aim(report, threshold) for label, threshold in thresholds.items()}
    has_one_aim = len(set(aims.values())) == 1
    stubs = {
        label: [label] if has_one_aim else [label, aims[label]]
        for label, threshold in thresholds.items()
        if threshold.value is not None
    }
    groups = []
    for lead in leads:
        rows = [RowSource(stubs[label], partial(lead.get, label=label, view="locked")) for label in stubs]
        groups.append((lead.name, rows))
    measures = [
        MeasureColumns("cut_off", ["exact"], "Threshold"),
        *(MeasureColumns(metric, COUNTED) for metric in ("sensitivity", "specificity", "ppv")),
    ]
    text = report.say(
        "results of {whose}. $A_case counts for every class whose threshold it reaches, whether or not "
        "the model answers.",
        whose=report.describe_subjects(leads),
    )
    if has_one_aim:
        aim = describe_aim(next(iter(thresholds.values())))
        text = join_sentences(text, report.say("each was set for {aim}.", aim=aim))
    caption = Caption(
        "class-thresholds",
        "Each class at its own threshold",
        text,
        expects=("cohorts",),
        side_by_side=has_one_aim,
    )
    return tabulate_across(report, caption, ["Class"] if has_one_aim else ["Class", "Aim"], groups, measures)


def _build_aims_not_shown_table(report: Report, thresholds: Mapping[str, Threshold]) -> Iterator[ReportTable]:
    rows: list[Row] = []
    for label, threshold in thresholds.items():
        if threshold.value is None:
            needed = threshold.patients_needed or "More are unlikely to help"
            rows.append([label, _format_aim(report, threshold), threshold.patients, needed])
    columns = [ReportColumn("Class", "left"), ReportColumn("Aim", "left")]
    columns += [ReportColumn("Patients in tuning"), ReportColumn("Needed, about")]
    text = (
        "These classes have no threshold. Patients are those of the class for a sensitivity, those outside "
        "it for a specificity, and all for a PPV."
    )
    caption = Caption("aims-not-shown", "Aims that could not be shown", text, expects=())
    return tabulate_rows(report, caption, columns, rows)


def _build_blocks(report: Report) -> Iterator[Block]:
    lock = report.results.lock
    if not lock or not report.results.is_locked:
        return
    choices = lock.lead_choices
    leads = report.name_subjects((cohort, lock.model) for cohort in report.test_cohorts)
    yield from _build_cut_off_table(report, lock)
    yield from _build_family_table(report, lock)
    if choices.differential and choices.differential.value is not None:
        yield from _build_differential_tables(report, lock, choices.differential)
        yield from _build_pair_table(report, leads)
        for start in range(0, len(leads), _COHORTS_PER_CLASS_TABLE):
            yield from _build_class_coverage_table(report, leads[start : start + _COHORTS_PER_CLASS_TABLE])
    yield from _build_model_differentials_table(report, lock)
    thresholds = select_thresholds(choices, report.classes)
    yield from _build_class_threshold_table(report, thresholds, leads)
    yield from _build_aims_not_shown_table(report, thresholds)


def build_choices_section(report: Report) -> Iterator[Block]:
    """Yield the section on the locked choices and their results, if there are any."""
    return add_heading("Locked choices", _build_blocks(report))
