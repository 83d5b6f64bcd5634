"""Step 6: the title and the checklist's answers, and the files to send and to keep."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from flask import Blueprint, abort, request, send_file
from flask.typing import ResponseReturnValue

from clineval.api.documents import APPENDIX_PDF
from clineval.app.editing.further import REPORT_OPTIONS
from clineval.app.package import FOR_THE_JOURNAL, NOT_TO_SEND
from clineval.app.pages.options import facts_of
from clineval.app.pages.parts.fields import field_of
from clineval.app.pages.parts.routing import action, shown, workspace
from clineval.app.workspace import Workspace
from clineval.inputs.declarations import Undeclared, list_undeclared
from clineval.options import ChecklistAnswer
from clineval.questions.checklist.report import Status, asks, every_status
from clineval.report.console.disclosure import disclosure_blocks

page = Blueprint("report", __name__)


class Row(NamedTuple):
    key: str
    item: str
    applies: str
    asks: str
    answer: Mapping[str, str]
    state: str


def _row(status: Status, answers: Mapping[str, Mapping[str, str]]) -> Row:
    if status.key in answers or status.row.same_as in answers:
        state = "Answered" if status.key in answers else f"Answered under {status.row.same_as}"
    elif status.in_full:
        state = "In the appendix"
    else:
        state = "Partly in the appendix" if status.sections else "Needs you"
    return Row(
        status.key, status.row.item, status.row.applies, asks(status.row), answers.get(status.key, {}), state
    )


def _undeclared(work: Workspace) -> list[Undeclared]:
    study, options = work.reading.study, work.options
    return list_undeclared(study, options) if study and options else []


@shown(page)
def show(work: Workspace) -> dict[str, Any]:
    facts, given, package = facts_of(work), work.draft.options, work.package
    whole = work.stages.whole if work.stages and work.options else None
    answers = given.get("checklist", {})
    return {
        "fields": [field_of(name, facts, given) for name in REPORT_OPTIONS if name != "checklist"],
        "checklists": whole
        and [
            (checklist, [_row(each, answers) for each in own])
            for checklist, own in every_status(work.report_of(whole))
        ],
        "undeclared": _undeclared(work),
        "ticked": "publish" not in given,  # what the user has unticked once stays so
        "package": package,
        "disclosure": package and disclosure_blocks(package.written.disclosure),
        "failures": work.for_the_user(work.writing.problems) if work.writing else (),
        "journal": FOR_THE_JOURNAL,
        "private": NOT_TO_SEND,
        "appendix": APPENDIX_PDF,
    }


@action(page)
def answer(work: Workspace) -> None:
    key, answers = request.form["row"], dict(work.draft.options.get("checklist", {}))
    typed = {part: request.form.get(part, "").replace("\r\n", "\n") for part in ChecklistAnswer.model_fields}
    answers[key] = {part: text for part, text in typed.items() if text.strip()}
    options = {**work.draft.options, "checklist": {row: own for row, own in answers.items() if own}}
    work.change(work.draft.with_options(options), f"The answer to row {key}", continues=True)


@action(page)
def declare(work: Workspace) -> None:
    ticked = [each.text for each in _undeclared(work) if each.text in request.form.getlist("text")]
    work.set("What may be published", publish=[*work.draft.options.get("publish", ()), *ticked])


@action(page)
def write(work: Workspace) -> None:
    work.write()


@page.get("/report/<name>")
def download(name: str) -> ResponseReturnValue:
    work = workspace()
    with work.lock:
        package = work.package
        if package and name == APPENDIX_PDF and name in package.names[FOR_THE_JOURNAL]:
            return send_file(package.report / name)
        if not package or name not in package.names:
            abort(404)
        return send_file(package.folder / name, as_attachment=True)
