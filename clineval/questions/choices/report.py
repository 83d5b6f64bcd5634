"""The results under the locked choices: the cut-off, answers with a family, thresholds and differentials."""

from collections.abc import Iterator
from functools import partial

from clineval.questions.choices.report_differentials import differential_tables
from clineval.questions.choices.report_findings import aim_of, what_was_chosen
from clineval.report.blocks import Block, Column, Paragraph, Table
from clineval.report.phrases import marked_title, rater_title, who
from clineval.report.report import Report, Subject, headed, sentences
from clineval.report.tables import COUNTED, Caption, MeasureColumns, Row, RowSource, across, table
from clineval.results.keys import View, family_view
from clineval.results.lock import Lock


def answered_in_any_run(report: Report) -> str:
    """For a footnote."""
    return "With runs, n counts the cases that any run answered." if report.with_runs else ""


def _cut_offs(report: Report, lock: Lock) -> Iterator[Table]:
    tuned = {name: choices.cut_off for name, choices in lock.models.items() if choices.cut_off}
    groups = [
        (
            marked_title(cohort),
            [
                RowSource([rater_title(name)], partial(report.subject(cohort, name).get, view="locked"))
                for name in tuned
            ],
        )
        for cohort in report.cohorts
    ]
    measures = [
        MeasureColumns("cut_off", ["exact"]),
        MeasureColumns("answer_rate", COUNTED),
        MeasureColumns("accuracy", COUNTED, "Accuracy, answered"),
        MeasureColumns("balanced_accuracy", title="Balanced accuracy, answered"),
    ]
    text = report.say(
        "a model answers when its highest probability reaches its cut-off, which was set for {aims}. "
        "Balanced accuracy is over the classes that have an answered case.",
        aims=list({each.aim: aim_of(each) for each in tuned.values()}.values()),
    )
    return across(
        report,
        Caption("cut-offs", "Results at the cut-off", text, answered_in_any_run(report)),
        ["Model"],
        groups,
        measures,
    )


def _with_families(report: Report, lock: Lock) -> Iterator[Table]:
    levels = range(len(lock.of_lead.family_cut_offs))
    names: dict[View, str] = {"locked": "The class"}
    for level in levels:
        names[family_view(level, locked=True)] = (
            f"A family of level {level + 1}" if len(levels) > 1 else "A family"
        )
    names["locked_any"] = "Any of these"
    groups = [
        (
            marked_title(cohort),
            [
                RowSource([name], partial(report.subject(cohort, lock.model).get, view=view))
                for view, name in names.items()
            ],
        )
        for cohort in (report.cohorts if levels else ())
    ]
    measures = [
        MeasureColumns("cut_off", ["exact"]),
        MeasureColumns("answer_rate", COUNTED),
        MeasureColumns("accuracy", COUNTED, "Right"),
    ]
    text = report.say(
        "where {who} is unsure of the class, it answers with the smallest family whose probability reaches "
        "that level's cut-off. Such an answer is right if the family holds the true class.",
        who=who(lock.model),
    )
    caption = Caption(
        "family-answers", "Answers with a family", text, answered_in_any_run(report), expects=("cohorts",)
    )
    return across(report, caption, ["Answered with"], groups, measures)


def _class_thresholds(report: Report, lock: Lock, leads: list[Subject]) -> Iterator[Table]:
    thresholds = lock.of_lead.class_thresholds
    chosen = {name: thresholds[name] for name in report.classes if name in thresholds}
    shown = {name: each for name, each in chosen.items() if each.value is not None}
    aims = {
        name: f"{report.title_of(each.metric)} {report.style.exact(each.aim, is_share=True)}"
        for name, each in chosen.items()
    }
    is_one_aim = len(set(aims.values())) == 1
    groups = [
        (
            each.name,
            [
                RowSource(
                    [name] if is_one_aim else [name, aims[name]], partial(each.get, label=name, view="locked")
                )
                for name in shown
            ],
        )
        for each in leads
    ]
    measures = [
        MeasureColumns("cut_off", ["exact"], "Threshold"),
        *(MeasureColumns(name, COUNTED) for name in ("sensitivity", "specificity", "ppv")),
    ]
    text = sentences(
        report.say(
            "results of {whose}. A case counts for every class whose threshold it reaches, whether or not "
            "the model answers.",
            whose=report.whose(leads),
        ),
        report.say("each was set for {aim}.", aim=aim_of(next(iter(chosen.values())))) if is_one_aim else "",
    )
    caption = Caption("class-thresholds", "Each class at its own threshold", text, expects=("cohorts",))
    yield from across(report, caption, ["Class"] if is_one_aim else ["Class", "Aim"], groups, measures)
    rows: list[Row] = [
        [name, aims[name], each.patients, each.patients_needed or "More are unlikely to help"]
        for name, each in chosen.items()
        if name not in shown
    ]
    columns = [
        Column("Class", "left"),
        Column("Aim", "left"),
        Column("Patients in tuning"),
        Column("Needed, about"),
    ]
    text = (
        "These classes have no threshold. Patients are those of the class for a sensitivity, those outside "
        "it for a specificity, and all for a PPV."
    )
    yield from table(
        report, Caption("aims-not-shown", "Aims that could not be shown", text, expects=()), columns, rows
    )


def _body(report: Report, lock: Lock) -> Iterator[Block]:
    leads = report.named((cohort, lock.model) for cohort in report.tests)
    yield Paragraph(report.say("{told:sentences}", told=list(what_was_chosen(report))))
    yield from _cut_offs(report, lock)
    yield from _with_families(report, lock)
    yield from differential_tables(report, lock, leads)
    yield from _class_thresholds(report, lock, leads)


def build_choices_section(report: Report) -> Iterator[Block]:
    lock = report.results.lock
    return headed("Locked choices", _body(report, lock) if lock and report.results.is_locked else ())
