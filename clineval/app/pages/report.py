"""Step 6: the title and the checklist's answers, and the files to send and to keep."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from flask import Blueprint, abort, request, send_file
from flask.typing import ResponseReturnValue

from clineval.api.publish import APPENDIX_PDF
from clineval.app.option_rules import REPORT_STEP_OPTIONS
from clineval.app.pages.common import get_workspace, register_action, register_step
from clineval.app.pages.options import build_field, outline_study
from clineval.app.tasks import JOURNAL_ARCHIVE, PRIVATE_ARCHIVE
from clineval.app.workspace import Workspace
from clineval.core.data_files import Checklist
from clineval.inputs.privacy import Undeclared, list_undeclared
from clineval.questions.checklist.options import ChecklistAnswer
from clineval.questions.checklist.report import RowStatus, assess_checklists
from clineval.report.console.author import build_disclosure

blueprint = Blueprint("report", __name__)


class ChecklistLine(NamedTuple):
    """What the step shows of one row of a checklist."""

    key: str
    item: str
    applies: str
    question: str
    answer: Mapping[str, str]  # the parts that the user has typed
    state: str
    state_style: str  # the CSS class of the state's tag


@register_step(blueprint)
def show(workspace: Workspace) -> dict[str, Any]:
    """Return the report's options, the checklists, and the written files if there are any."""
    study = outline_study(workspace)
    package = workspace.package
    task = workspace.writing_task
    return {
        "fields": [
            build_field(workspace, name, study) for name in REPORT_STEP_OPTIONS if name != "checklist"
        ],
        "checklists": _build_checklists(workspace),
        "undeclared": _list_undeclared(workspace),
        "is_ticked": "publish" not in workspace.draft.options,  # what the user has unticked once stays so
        "package": package,
        "disclosure": build_disclosure(package.written.disclosure) if package else [],
        "failures": workspace.restore_file_names(task.problems) if task else (),
        "journal_archive": JOURNAL_ARCHIVE,
        "private_archive": PRIVATE_ARCHIVE,
        "appendix": APPENDIX_PDF,
    }


def _build_checklists(workspace: Workspace) -> list[tuple[Checklist, list[ChecklistLine]]] | None:
    """Return each checklist with its lines, or None until the full results are there."""
    results = workspace.results.full if workspace.results and workspace.options else None
    if results is None:
        return None
    answers = workspace.draft.options.get("checklist", {})
    return [
        (checklist, [_build_line(status, answers) for status in statuses])
        for checklist, statuses in assess_checklists(workspace.get_report(results))
    ]


def _build_line(status: RowStatus, answers: Mapping[str, Mapping[str, str]]) -> ChecklistLine:
    row = status.row
    if status.key in answers:
        state, style = "Answered", "good"
    elif row.same_as in answers:
        state, style = f"Answered under {row.same_as}", "good"
    elif status.in_full:
        state, style = "In the appendix", "good"
    elif status.sections:
        state, style = "Partly in the appendix", ""
    else:
        state, style = "Needs you", "caution"
    answer = answers.get(status.key, {})
    return ChecklistLine(status.key, row.item, row.applies, status.question, answer, state, style)


def _list_undeclared(workspace: Workspace) -> list[Undeclared]:
    study, options = workspace.reading.study, workspace.options
    return list_undeclared(study, options) if study and options else []


@register_action(blueprint)
def answer(workspace: Workspace) -> None:
    """Store the answer to a row of a checklist, as it is typed."""
    key = request.form["row"]
    typed = {part: request.form.get(part, "").replace("\r\n", "\n") for part in ChecklistAnswer.model_fields}
    answers = dict(workspace.draft.options.get("checklist", {}))
    answers[key] = {part: text for part, text in typed.items() if text.strip()}
    answers = {row: parts for row, parts in answers.items() if parts}
    workspace.update_options({"checklist": answers}, f"The answer to row {key}", merge=True)


@register_action(blueprint)
def declare(workspace: Workspace) -> None:
    """Allow the ticked labels and names to be published."""
    ticked = [item.text for item in _list_undeclared(workspace) if item.text in request.form.getlist("text")]
    publish = [*workspace.draft.options.get("publish", ()), *ticked]
    workspace.update_options({"publish": publish}, "What may be published")


@register_action(blueprint)
def write(workspace: Workspace) -> None:
    """Start writing the report in the background."""
    workspace.start_writing()


@blueprint.get("/report/<name>")
def download(name: str) -> ResponseReturnValue:
    """Send one of the two archives, or the appendix to be read in the browser."""
    workspace = get_workspace()
    with workspace.lock:
        package = workspace.package
        if package and name == APPENDIX_PDF and name in package.contents[JOURNAL_ARCHIVE]:
            return send_file(package.report_folder / name)
        if not package or name not in package.contents:
            abort(404)
        return send_file(package.folder / name, as_attachment=True)
