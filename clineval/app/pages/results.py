"""Step 5: the results, and the cases behind them."""

import json
from dataclasses import replace
from functools import lru_cache
from io import BytesIO
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
from flask import Blueprint, abort, request, send_file
from flask.typing import ResponseReturnValue

from clineval.api.case_lists import CaseColumn, CaseField, apply_titles, list_cases_in_cell
from clineval.app.pages.common import get_workspace, register_action, register_step
from clineval.app.pages.options import OptionField, build_field, outline_study
from clineval.app.pages.parts import Paging, SelectMenu
from clineval.app.workspace import Workspace
from clineval.inputs.layout.derived import build_viewer_column
from clineval.questions.abstention.report import NEEDS_NEW_CASES
from clineval.questions.performance.report_figures import build_confusion_grid, describe_mean_counts
from clineval.questions.summary.report import describe_study
from clineval.questions.verdict.report import build_pass_mark_table
from clineval.questions.verdict.report_evidence import build_checks_table, build_verdict_paragraphs
from clineval.questions.verdict.results import Decision
from clineval.report.blocks import Block, Heading, Paragraph, ReportTable
from clineval.report.explorer import (
    build_class_table,
    build_headline_tables,
    describe_cut_offs,
    draw_answer_curve,
    draw_class_figures,
    list_cut_offs,
)
from clineval.report.figures.heat_map import HeatMap
from clineval.report.figures.style import is_dark, mix_shades
from clineval.report.findings import collect_statements
from clineval.report.fonts import ACCENT
from clineval.report.phrases import format_marked_cohort
from clineval.report.report import Report, Subject, join_sentences
from clineval.report.sections import build_printed_section, build_section
from clineval.writers.excel import frame_to_xlsx

blueprint = Blueprint("results", __name__)

_CASES_PER_PAGE = 50
_PROBABILITY_DECIMALS = 3
_LEGEND_SHADES = 11
_EXPORT_FILE = "PRIVATE-cases.xlsx"
_VIEW_CHOICES = ("cohort", "rater", "subgroup", "label", "section", "cut_off")  # fields of ViewState
_SECTIONS_NOT_OFFERED = ("summary", "contents", "findings", "checklist", "reproducibility")


class ResultsFocus(NamedTuple):
    """What the menus above the results offer, and what they have chosen."""

    subject: Subject
    label: str  # empty for all classes
    menus: dict[str, SelectMenu]  # only those with a choice to make


class MatrixButton(NamedTuple):
    """One cell of the confusion matrix."""

    text: str  # empty where there is no case
    colour: str = ""
    is_dark: bool = False
    value: str = ""  # the reference and the call, for the form


class ClickableMatrix(NamedTuple):
    """The report's confusion matrix, as cells that can be clicked."""

    grid: HeatMap
    cells: list[list[MatrixButton]]
    legend: list[str]  # the colours, from none of a row to all of it
    caption: str


class CaseCell(NamedTuple):
    """One cell in the list of cases."""

    text: str
    kind: str = ""  # number, correct or wrong
    links: tuple[str, ...] = ()


class CaseListPage(NamedTuple):
    """One page of the cases behind a cell or a class."""

    truth: str | None
    call: str | None
    value: str  # that of the button which opened it
    whose: str
    run_count: int
    titles: list[str]
    rows: list[list[CaseCell]]
    paging: Paging
    viewer: OptionField
    viewer_host: str
    input_columns: list[str]  # that the viewer's address can name


@register_step(blueprint)
def show(workspace: Workspace) -> dict[str, Any]:
    """Return the results of the chosen cohort, rater, subgroup and class, as far as they are computed."""
    staged = workspace.results
    if staged is None or workspace.problems:
        return {"subject": None, "cases": None}
    full_results, results = staged.full, staged.preview  # read once, since the analysis may be running
    if results is None:
        return {"subject": None, "cases": None}
    report = workspace.get_report(results)
    focus = _resolve_focus(workspace, report)
    subject = focus.subject
    menus = focus.menus
    class_tables: list[ReportTable] = []
    if results.has_reference:
        class_tables = list(build_class_table(report, subject, focus.label))
    else:
        menus = {name: menu for name, menu in menus.items() if name == "cohort"}
    values = {
        "subject": subject,
        "label": focus.label,
        "menus": menus,
        "words": report.words,  # for the templates' own fixed text alone
        "encode_cell": _encode_cell,
        "has_intervals": results is staged.with_intervals,
        "introduction": Paragraph(join_sentences(report.write(describe_study(report)), report.notice)),
        "matrix": _build_matrix(report, subject),
        "class_tables": class_tables,
        "cut_offs": list_cut_offs(report, subject),
        "cut_off_caption": describe_cut_offs(report, subject),
        "cut_off_caution": report.words(NEEDS_NEW_CASES.format(where="here, by looking at the results,")),
        "cases": _build_case_list(workspace, report, subject),
        # These wait for the full results.
        "findings": None,
        "verdict": [],
        "sections": {},
        "section_blocks": [],
        "answer_curve": [],
        "class_figures": [],
    }
    if full_results:
        values |= _build_full_values(workspace, workspace.get_report(full_results), focus)
    if "headlines" not in values:
        values["headlines"] = list(build_headline_tables(report, subject))
    return values


def _resolve_focus(workspace: Workspace, report: Report) -> ResultsFocus:
    """Apply the view's choices to the report. One that the study no longer has gives way to the default."""
    view = workspace.view
    cohorts = {cohort.name: cohort for cohort in report.cohorts}
    cohort = cohorts.get(view.cohort) or report.test_cohorts[0]

    rater_titles = {rater.name: _format_rater_title(workspace, report, rater.name) for rater in cohort.raters}
    default_rater = cohort.lead or next(iter(rater_titles))
    subject = report.get_subject(cohort, view.rater if view.rater in rater_titles else default_rater)

    levels = {json.dumps(size.subgroup): size.subgroup for size in subject.facts.subgroups if size.subgroup}
    subgroup_titles = {key: f"{level.column}: {level.value}" for key, level in levels.items()}
    subject = replace(subject, subgroup=levels.get(view.subgroup))

    classes = list(subject.matrix.used_classes if _has_matrix(report, subject) else subject.size.classes)
    label = view.label if view.label in classes else ""
    menus = {
        "cohort": SelectMenu(cohort.name, {name: format_marked_cohort(cohorts[name]) for name in cohorts}),
        "rater": SelectMenu(subject.rater, rater_titles),
        "subgroup": SelectMenu(view.subgroup, {"": "All"} | subgroup_titles),
        "label": SelectMenu(label, {"": "All"} | {name: name for name in classes}),
    }
    return ResultsFocus(subject, label, {name: menu for name, menu in menus.items() if len(menu.titles) > 1})


def _format_rater_title(workspace: Workspace, report: Report, rater: str) -> str:
    """Return the rater's title in the report, followed by a reader's name in the input."""
    title = report.title_of_rater(rater)
    study = workspace.reading.study
    if study and rater in study.identities.readers:
        return f"{title} ({study.identities.readers[rater]})"
    return title


def _has_matrix(report: Report, subject: Subject) -> bool:
    return subject.get_key() in report.results.matrices


def _build_full_values(workspace: Workspace, report: Report, focus: ResultsFocus) -> dict[str, Any]:
    """Return the template's values that come from the report of the full results."""
    sections = _list_section_titles(report)
    values: dict[str, Any] = {"findings": _list_findings(report), "sections": sections}
    if decision := report.results.get_output(Decision):
        blocks: list[Block] = [
            *build_verdict_paragraphs(report),
            *build_checks_table(report),
            *build_pass_mark_table(report),
        ]
        values["outcome"] = decision.outcome
        values["verdict"] = blocks
    if workspace.view.section in sections:
        values["section_blocks"] = _build_section(report, workspace.view.section)
    if focus.subject.subgroup is None:
        subject = report.get_subject(report.results.get_cohort(focus.subject.group), focus.subject.rater)
        values["headlines"] = list(build_headline_tables(report, subject))
        values["answer_curve"] = list(draw_answer_curve(report, subject))
        if focus.label:
            values["class_figures"] = list(draw_class_figures(report, subject, focus.label))
    return values


@lru_cache(maxsize=1)
def _list_section_titles(report: Report) -> dict[str, str]:
    """Return the title of each section of the appendix that has results to show, by its name."""
    titles = {}
    for name in report.template.whole_sections:
        if name not in _SECTIONS_NOT_OFFERED:
            first_block = next(build_section(name, report), None)
            if isinstance(first_block, Heading):
                titles[name] = first_block.text
    return titles


@lru_cache(maxsize=1)
def _build_section(report: Report, name: str) -> list[Block]:
    """Return the printed blocks of a section, without its heading."""
    blocks = [
        block
        for block in build_printed_section(name, report)
        if not (isinstance(block, ReportTable) and block.in_workbook_only)
    ]
    return blocks[1:]


@lru_cache(maxsize=1)
def _list_findings(report: Report) -> list[tuple[str, str, str]]:
    """Return the topic, text and advice of each finding."""
    return [
        (report.words(finding.topic), finding.render(report), report.words(finding.advice))
        for finding in collect_statements(report)
    ]


def _encode_cell(truth: str | None, call: str | None) -> str:
    """Return what a button sends to `list_cases`. See `list_cases_in_cell` for the meaning of None."""
    return json.dumps([truth, call])


def _build_matrix(report: Report, subject: Subject) -> ClickableMatrix | None:
    grid = build_confusion_grid(report, subject) if _has_matrix(report, subject) else None
    if grid is None:
        return None
    calls = list(grid.columns)
    if subject.matrix.no_call:
        calls[-1] = ""
    is_filled = ~np.isnan(grid.shades)
    colours = mix_shades(ACCENT, grid.shades[is_filled])
    cells = [[MatrixButton("")] * len(calls) for _ in grid.rows]
    for (row, column), colour in zip(np.argwhere(is_filled).tolist(), colours, strict=True):
        value = _encode_cell(grid.rows[row], calls[column])
        cells[row][column] = MatrixButton(grid.texts[row][column], colour, is_dark(colour), value)
    legend = mix_shades(ACCENT, np.linspace(0, 1, _LEGEND_SHADES))
    caption = join_sentences(
        describe_mean_counts(report, [subject]), report.warn_of_tuning_cohort([subject.cohort.group])
    )
    return ClickableMatrix(grid, cells, legend, caption)


def _find_listed_cases(workspace: Workspace, report: Report, subject: Subject) -> pd.DataFrame | None:
    """Return all cases of the open list. Return None if none is open, or the study no longer has its cell."""
    study = workspace.reading.study
    cell = workspace.view.cell
    if study is None or cell is None or not _has_matrix(report, subject):
        return None
    if any(label and label not in study.cases.classes for label in cell):
        return None
    return list_cases_in_cell(study, subject.get_key(), *cell)


def _build_case_list(workspace: Workspace, report: Report, subject: Subject) -> CaseListPage | None:
    view = workspace.view
    frame = _find_listed_cases(workspace, report, subject)
    if frame is None or view.cell is None:
        return None
    hidden_columns = [CaseColumn(CaseField.RATER)]
    if CaseColumn(CaseField.CASE) in frame:
        hidden_columns.append(CaseColumn(CaseField.ROW))
    first = view.first_case if view.first_case < len(frame) else 0
    page = frame.drop(columns=hidden_columns).iloc[first : first + _CASES_PER_PAGE]
    rows = []
    for record in page.to_dict("records"):
        reference = record[CaseColumn(CaseField.REFERENCE)]
        rows.append([_format_case_cell(report, key.field, value, reference) for key, value in record.items()])
    study = outline_study(workspace)
    truth, call = view.cell
    return CaseListPage(
        truth=truth,
        call=call,
        value=_encode_cell(truth, call),
        whose=report.say("{whose}", whose=subject.description),
        run_count=len(subject.facts.runs),
        titles=[column.name or column.title for column in page.columns],  # a rater's name, without "Call of"
        rows=rows,
        paging=Paging(first, _CASES_PER_PAGE, len(frame)),
        viewer=build_field(workspace, "viewer", study),
        viewer_host=urlsplit(workspace.draft.options.get("viewer", "")).netloc,
        input_columns=study.columns,
    )


def _format_case_cell(report: Report, field: CaseField, value: object, reference: str) -> CaseCell:
    """Return one cell of the list of cases. A call is marked as correct or wrong against the reference."""
    if field is CaseField.VIEWER:
        return CaseCell("", links=tuple(str(value).splitlines()))
    if isinstance(value, float):
        if pd.isna(value):
            return CaseCell("", "number")
        if field in (CaseField.CALL_PROBABILITY, CaseField.REFERENCE_PROBABILITY):
            return CaseCell(report.style.format_number(value, _PROBABILITY_DECIMALS), "number")
        return CaseCell(f"{value:g}", "number")
    if value and field in (CaseField.CALL, CaseField.OTHER_CALL):
        return CaseCell(str(value), "correct" if value == reference else "wrong")
    return CaseCell(str(value))


@register_action(blueprint)
def choose(workspace: Workspace) -> None:
    """Store the choice of a menu or the slider. An open list of cases follows the choice of a class."""
    view = workspace.view
    for name in _VIEW_CHOICES:
        if name in request.form:
            setattr(view, name, request.form[name])
    if "label" in request.form and view.cell:
        view.cell = (view.label, None) if view.label else None
    view.first_case = 0


@register_action(blueprint)
def list_cases(workspace: Workspace) -> None:
    """Open the list of the cases in a cell or a class, or close it if the form names none."""
    view = workspace.view
    view.first_case = 0
    if not request.form.get("cell"):
        view.cell = None
        return
    truth, call = json.loads(request.form["cell"])
    view.cell = (truth, call)
    if truth is not None and call is None:
        view.label = truth


@register_action(blueprint)
def turn_page(workspace: Workspace) -> None:
    """Show another page of the list of cases."""
    workspace.view.first_case = max(0, int(request.form["first"]))


@register_action(blueprint)
def set_viewer(workspace: Workspace) -> None:
    """Set the address of the slide viewer.

    A mistake in it is refused here, since as a problem of the input it would take the results away.
    """
    draft = workspace.draft.with_options({**workspace.draft.options, "viewer": request.form["value"].strip()})
    table = workspace.reading.log.joined
    if table and "viewer" in draft.options:
        build_viewer_column(
            table, draft.options["viewer"]
        )  # raises if it names a column that the table lacks
    workspace.change(draft, "The slide viewer's address")


@blueprint.get(f"/{_EXPORT_FILE}")
def export_cases() -> ResponseReturnValue:
    """Send every page of the open list of cases as a workbook."""
    workspace = get_workspace()
    with workspace.lock:
        results = workspace.results.preview if workspace.results else None
        if not results or workspace.problems:
            abort(404)
        report = workspace.get_report(results)
        frame = _find_listed_cases(workspace, report, _resolve_focus(workspace, report).subject)
        if frame is None:
            abort(404)
    content = BytesIO(frame_to_xlsx(apply_titles(frame), "Cases"))
    return send_file(content, as_attachment=True, download_name=_EXPORT_FILE)
