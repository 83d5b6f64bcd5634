"""The Flask application: its steps, and what all of them share."""

from collections.abc import Callable
from io import BytesIO
from threading import Timer
from typing import Any

from flask import Blueprint, Flask, jsonify, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from clineval.app.pages import columns, files, labels, options, report, results
from clineval.app.pages.parts import blocks
from clineval.app.pages.parts.frame import frame
from clineval.app.pages.parts.problems import step_of
from clineval.app.pages.parts.routing import action, workspace
from clineval.app.reading import problems_of
from clineval.app.uploads import MAX_REQUEST
from clineval.app.workspace import STUDY_FILE, Workspace
from clineval.inputs.questions import answered
from clineval.inputs.tables.paths import MAX_FILES

shared = Blueprint("shared", __name__)


@shared.before_app_request
def follow_disk() -> None:
    """Bring the workspace up to date before anything is shown or downloaded."""
    if request.method == "GET" and request.endpoint not in (None, "static", "shared.status"):
        is_step = str(request.endpoint).endswith(".show")
        work = workspace()
        with work.lock:
            work.follow_disk(hash_all=not is_step)


@shared.get("/")
def start() -> ResponseReturnValue:
    work = workspace()
    step = step_of(work.problems[0]) if work.problems else "results" if work.stages else "files"
    return redirect(url_for(f"{step}.show"))


@shared.get("/status")
def status() -> ResponseReturnValue:
    """Without the lock, so that it answers while a large file is being read."""
    work = workspace()
    task = work.running
    # Another stamp makes the open page ask for its step again. It does so anyway when a task ends.
    stamp = "outdated" if task is None and work.may_be_outdated else work.stamp
    return jsonify(stamp=stamp, step=task and task.step, share=task and task.share)


@shared.get(f"/{STUDY_FILE}")
def study_file() -> ResponseReturnValue:
    work = workspace()
    with work.lock:
        if "table" not in work.draft.options:
            return redirect(url_for("files.show"))
        text, work.saved = work.study_file(), work.draft
        work.remark = work.draft.saving_advice
        work.revision += 1
    return send_file(BytesIO(text.encode()), "application/toml", True, STUDY_FILE)


@action(shared)
def undo(work: Workspace) -> None:
    work.history.undo()
    work.refresh()


@action(shared)
def redo(work: Workspace) -> None:
    work.history.redo()
    work.refresh()


@action(shared)
def cancel(work: Workspace) -> None:
    work.cancel()


@action(shared)
def resume(work: Workspace) -> None:
    work.resume()


@action(shared)
def dismiss(work: Workspace) -> None:
    """Every action clears the last refusal."""


@action(shared)
def answer(work: Workspace) -> None:
    """It is found by its words, since another question may have come since the page was drawn."""
    offered = (each for problem in work.problems for each in problem.answers)
    if chosen := next((each for each in offered if repr(each) == request.form["answer"]), None):
        work.change(work.draft.with_options(answered(work.draft.options, chosen)), "The answer to a question")


@action(shared)
def clear(work: Workspace) -> None:
    work.set(f"Clearing {request.form['option']}", **{request.form["option"]: None})


def _failed(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        messages, status = (
            ["There is no such page. It may belong to an earlier state of your study."],
            error.code,
        )
    else:
        messages, status = [each.message for each in problems_of(error)], 500
    return render_template("failed.html", messages=messages, **frame(workspace(), "")), status or 500


def make_site(work: Workspace, stop: Callable[[], Any]) -> Flask:
    site = Flask(__name__)
    site.config.update(
        WORKSPACE=work,
        MAX_CONTENT_LENGTH=MAX_REQUEST,
        MAX_FORM_PARTS=MAX_FILES + 10,
    )
    site.jinja_env.trim_blocks = site.jinja_env.lstrip_blocks = True
    site.jinja_env.globals.update(blocks.FOR_TEMPLATES)
    for name in site.jinja_env.list_templates():  # now, and not while the user waits for a first result
        site.jinja_env.get_template(name)
    for step in (files, columns, labels, options, results, report):
        site.register_blueprint(step.page)
    site.register_blueprint(shared)
    site.register_error_handler(Exception, _failed)

    @site.post("/quit")
    def quit_app() -> ResponseReturnValue:
        if work.is_unsaved and "sure" not in request.form:
            return jsonify(
                confirm="Your latest choices are in no saved study file, and will be lost. Quit anyway?"
            )
        Timer(0.2, stop).start()  # once this answer is on its way
        return jsonify(stopped=True)

    return site
