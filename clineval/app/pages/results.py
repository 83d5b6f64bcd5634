"""Step 5: the results, and the cases behind them."""

import json
from dataclasses import replace
from functools import lru_cache
from io import BytesIO
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import pandas as pd
from flask import Blueprint, abort, request, send_file
from flask.typing import ResponseReturnValue

from clineval.api.case_lists import CaseColumn, CaseField, apply_titles, list_cases_in_cell
from clineval.app.pages.options import facts_of
from clineval.app.pages.parts.case_list import CASES_SHOWN, cells_of
from clineval.app.pages.parts.fields import field_of
from clineval.app.pages.parts.matrix import cell_value, matrix_of
from clineval.app.pages.parts.routing import action, shown, workspace
from clineval.app.workspace import Workspace
from clineval.document import explorer
from clineval.document.blocks import Block, Heading, Table
from clineval.document.findings import statements
from clineval.document.phrases import marked_title, rater_title
from clineval.document.report import Report, Subject, sentences
from clineval.document.sections import blocks_of, printed_blocks
from clineval.document.sections.judgements import pass_mark_table
from clineval.document.sections.parts.answer_curve import NEEDS_NEW_CASES
from clineval.document.sections.parts.matrices import mean_counts
from clineval.document.sections.parts.verdict import checks_table, verdict_paragraphs
from clineval.document.sections.summary import introduction
from clineval.inputs.layout.viewer import viewer_column
from clineval.results.keys import Level
from clineval.writers.excel import one_sheet

page = Blueprint("results", __name__)

_MENUS = ("cohort", "rater", "subgroup", "label", "section", "cut_off")
_NO_RESULTS = ("summary", "contents", "findings", "checklist", "reproducibility")


class Focus(NamedTuple):
    """What the menus offer and have chosen. A choice that the study no longer has gives way to the first."""

    subject: Subject
    label: str
    menus: dict[str, tuple[str, dict[str, str]]]


def _focus(work: Workspace, report: Report) -> Focus:
    view, names = work.view, work.reading.study.identities.readers if work.reading.study else {}
    cohorts = {each.name: each for each in report.cohorts}
    cohort = cohorts.get(view.cohort) or report.tests[0]
    raters = {
        each.name: report.nouns.in_text(rater_title(each.name))
        + (f" ({names[each.name]})" if each.name in names else "")
        for each in cohort.raters
    }
    subject = report.subject(
        cohort, view.rater if view.rater in raters else cohort.lead or next(iter(raters))
    )
    levels: dict[str, Level] = {
        json.dumps(each.subgroup): each.subgroup for each in subject.facts.subgroups if each.subgroup
    }
    subject = replace(subject, subgroup=levels.get(view.subgroup))
    has_calls = subject.place() in report.results.matrices
    classes = list(subject.matrix.used if has_calls else subject.size.classes)
    label = view.label if view.label in classes else ""
    menus = {
        "cohort": (cohort.name, {name: marked_title(each) for name, each in cohorts.items()}),
        "rater": (subject.rater, raters),
        "subgroup": (
            view.subgroup,
            {"": "All"} | {key: f"{at.column}: {at.value}" for key, at in levels.items()},
        ),
        "label": (label, {"": "All"} | {name: name for name in classes}),
    }
    return Focus(subject, label, {name: menu for name, menu in menus.items() if len(menu[1]) > 1})


def _listed(work: Workspace, report: Report, subject: Subject) -> pd.DataFrame | None:
    study, listed = work.reading.study, work.view.listed
    if study is None or listed is None or subject.place() not in report.results.matrices:
        return None
    if any(name and name not in study.cases.classes for name in listed):
        return None
    return list_cases_in_cell(study, subject.place(), *listed)


def _case_list(work: Workspace, report: Report, subject: Subject) -> dict[str, Any] | None:
    if (frame := _listed(work, report, subject)) is None or work.view.listed is None:
        return None
    facts = facts_of(work)
    first = work.view.first_case if work.view.first_case < len(frame) else 0
    shown_rows = frame.drop(columns=[CaseColumn(CaseField.RATER)]).iloc[first : first + CASES_SHOWN]
    shown_rows = shown_rows.drop(
        columns=[CaseColumn(CaseField.ROW)] if CaseColumn(CaseField.CASE) in frame else []
    )
    return {
        "truth": work.view.listed[0],
        "call": work.view.listed[1],
        "value": cell_value(*work.view.listed),
        "whose": report.say("{whose}", whose=subject.described),
        "runs": len(subject.facts.runs),
        "titles": [column.name or column.title for column in shown_rows.columns],
        "rows": cells_of(report, shown_rows),
        "paging": (first, CASES_SHOWN, len(frame)),
        "viewer": field_of("viewer", facts, work.draft.options),
        "host": urlsplit(work.draft.options.get("viewer", "")).netloc,
        "columns": facts.columns,
    }


@lru_cache(maxsize=1)
def _section_titles(report: Report) -> dict[str, str]:
    names = (name for name in report.template.whole_sections if name not in _NO_RESULTS)
    firsts = {name: next(blocks_of(name, report), None) for name in names}
    return {
        name: report.nouns.in_text(first.text) for name, first in firsts.items() if isinstance(first, Heading)
    }


@lru_cache(maxsize=1)
def _section(report: Report, name: str) -> list[Block]:
    blocks = (each for each in printed_blocks(name, report) if not getattr(each, "in_workbook_only", False))
    return report.nouns.throughout(list(blocks)[1:])


@lru_cache(maxsize=1)
def _findings(report: Report) -> list[tuple[str, str, str]]:
    told = [(each.topic, each.text(report), each.advice) for each in statements(report)]
    return report.nouns.throughout(told)


def _headlines(report: Report, subject: Subject) -> list[Table]:
    return report.nouns.throughout(list(explorer.headlines(report, subject)))


def _from_the_whole(work: Workspace, whole: Report, focus: Focus) -> dict[str, Any]:
    subject = whole.subject(whole.results.cohort_of(focus.subject.group), focus.subject.rater)
    sections = _section_titles(whole)
    values: dict[str, Any] = {"findings": _findings(whole), "sections": sections}
    if decision := whole.results.decision:
        blocks: list[Block] = [*verdict_paragraphs(whole), *checks_table(whole), *pass_mark_table(whole)]
        values |= {"outcome": decision.outcome, "verdict": whole.nouns.throughout(blocks)}
    if work.view.section in sections:
        values["section"] = _section(whole, work.view.section)
    if focus.subject.subgroup is None:
        values["headlines"] = _headlines(whole, subject)
        values["answer_curve"] = whole.nouns.throughout(list(explorer.answer_curve(whole, subject)))
        if focus.label:
            values["curves"] = whole.nouns.throughout(
                list(explorer.figures_of_class(whole, subject, focus.label))
            )
    return values


@shown(page)
def show(work: Workspace) -> dict[str, Any]:
    stages = work.stages
    whole, results = (stages.whole, stages.shown) if stages else (None, None)
    if results is None or work.problems:
        return {"subject": None}
    report = work.report_of(results)
    subject, label, menus = focus = _focus(work, report)
    worded, has_reference = report.nouns.throughout, results.has_reference
    by_class: list[Table] = list(explorer.by_class(report, subject, label or None)) if has_reference else []
    values = {
        "subject": subject,
        "label": label,
        "menus": menus if has_reference else {name: menus[name] for name in menus.keys() & {"cohort"}},
        "words": report.nouns.in_text,
        "has_intervals": stages is not None and results is stages.with_intervals,
        "introduction": worded(introduction(report)),
        "matrix": (matrix := matrix_of(report, subject)),
        "about_matrix": matrix
        and sentences(mean_counts(report, [subject]), report.not_a_test([subject.cohort.group])),
        "by_class": worded(by_class),
        "cut_offs": explorer.cut_offs(report, subject),
        "about_cut_offs": explorer.cut_off_caption(report, subject),
        "caution": NEEDS_NEW_CASES.format(where="here, by looking at the results,"),
        "cases": _case_list(work, report, subject),
        "cell_value": cell_value,
    }
    values |= _from_the_whole(work, work.report_of(whole), focus) if whole else {}
    return values if "headlines" in values else values | {"headlines": _headlines(report, subject)}


@action(page)
def choose(work: Workspace) -> None:
    view = work.view
    for name in (name for name in _MENUS if name in request.form):
        setattr(view, name, request.form[name])
    if "label" in request.form and view.listed:
        view.listed = (view.label, None) if view.label else None
    view.first_case = 0


@action(page)
def cases(work: Workspace) -> None:
    """Without a cell, the list is closed."""
    view, cell = work.view, request.form.get("cell")
    truth, call = json.loads(cell) if cell else (None, None)
    view.listed, view.first_case = (truth, call) if cell else None, 0
    if truth is not None and call is None:
        view.label = truth


@action(page)
def turn(work: Workspace) -> None:
    work.view.first_case = max(0, int(request.form["first"]))


@action(page)
def viewer(work: Workspace) -> None:
    """A slip is refused here, since as a problem of the input it would take the results away."""
    draft = work.draft.with_options({**work.draft.options, "viewer": request.form["value"].strip()})
    if (table := work.reading.log.joined) and (pattern := draft.options.get("viewer")):
        viewer_column(table, pattern)
    work.change(draft, "The slide viewer's address")


@page.get("/PRIVATE-cases.xlsx")
def export() -> ResponseReturnValue:
    work = workspace()
    with work.lock:
        if not work.stages or not work.stages.shown or work.problems:
            abort(404)
        report = work.report_of(work.stages.shown)
        if (frame := _listed(work, report, _focus(work, report).subject)) is None:
            abort(404)
    return send_file(
        BytesIO(one_sheet(apply_titles(frame), "Cases")),
        as_attachment=True,
        download_name="PRIVATE-cases.xlsx",
    )
