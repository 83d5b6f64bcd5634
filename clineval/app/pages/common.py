"""What all steps share: how their routes are declared, the frame around them, and the header's actions."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import wraps
from io import BytesIO
from threading import Timer
from typing import Any

from flask import Blueprint, current_app, jsonify, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from clineval.app.pages.parts import build_problem_boxes, find_step
from clineval.app.private_folder import DROP_TOO_LARGE, MAX_DROP_BYTES
from clineval.app.reading import explain_error
from clineval.app.workspace import STUDY_FILE, Workspace
from clineval.core.cases import Cases
from clineval.core.errors import Problem
from clineval.inputs.asking import apply_answer
from clineval.inputs.starter import describe_sizes
from clineval.inputs.tables.files import MAX_FILES
from clineval.report.fonts import use_font

blueprint = Blueprint("common", __name__)

STEPS = ("files", "columns", "labels", "options", "results", "report")
_QUIT_DELAY_SECONDS = 0.2  # so that the answer is on its way before the server stops

_ShowFunction = Callable[[Workspace], Mapping[str, Any]]
_ActionFunction = Callable[[Workspace], str | None]


def get_workspace() -> Workspace:
    """Return the workspace of the application that is serving this request."""
    workspace: Workspace = current_app.config["WORKSPACE"]
    return workspace


def register_step(step: Blueprint) -> Callable[[_ShowFunction], _ShowFunction]:
    """Return a decorator that serves GET /STEP. Its function returns the values for STEP.html."""

    def decorate(show: _ShowFunction) -> _ShowFunction:
        def respond() -> ResponseReturnValue:
            workspace = get_workspace()
            with workspace.lock, use_font(workspace.options.font if workspace.options else None):
                frame = _build_frame(workspace, step.name)  # first, so its stamp is no newer than the content
                return render_template(f"{step.name}.html", **frame, **show(workspace))

        step.add_url_rule(f"/{step.name}", "show", respond)
        return show

    return decorate


def register_action(step: Blueprint) -> Callable[[_ActionFunction], _ActionFunction]:
    """Return a decorator that serves POST /STEP/FUNCTION_NAME.

    Its function may return the name of the step to go to. Whatever it raises is shown as a refusal.
    """

    def decorate(action: _ActionFunction) -> _ActionFunction:
        @wraps(action)
        def respond() -> ResponseReturnValue:
            workspace = get_workspace()
            next_step = None
            with workspace.lock:
                workspace.refusal = ()
                workspace.remark = ""
                try:
                    next_step = action(workspace)
                except RequestEntityTooLarge:
                    workspace.refusal = (Problem(DROP_TOO_LARGE),)
                except Exception as error:
                    workspace.refusal = workspace.restore_file_names(explain_error(error))
                workspace.revision += 1
            return jsonify(go=url_for(f"{next_step}.show") if next_step else None)

        step.add_url_rule(f"/{step.name}/{action.__name__}", view_func=respond, methods=["POST"])
        return action

    return decorate


def _build_frame(workspace: Workspace, step: str) -> dict[str, Any]:
    """Return the values for base.html: the links to the steps, the study's size, and its problems."""
    stamp = workspace.stamp
    study = workspace.reading.study
    problems = build_problem_boxes(workspace)
    results = workspace.results
    task = workspace.running_task
    return {
        "stamp": stamp,
        "workspace": workspace,
        "step": step,
        "steps": STEPS,
        "has_table": "table" in workspace.draft.options,
        "sizes": _describe_sizes(study.cases) if study else "",
        "problems": problems,
        "problem_counts": Counter(problem.step for problem in problems),
        "task": task,
        "is_cancelled": results is not None and results.full is None and task is None and not problems,
        "limits": {"bytes": MAX_DROP_BYTES, "files": MAX_FILES, "message": DROP_TOO_LARGE},
    }


def _describe_sizes(cases: Cases) -> str:
    text = describe_sizes(cases)
    unscored = int((cases.truth < 0).sum()) if cases.has_reference else 0
    return f"{text}; {unscored:,} without a diagnosis" if unscored else text


@blueprint.before_app_request
def follow_disk() -> None:
    """Bring the workspace up to date before anything is shown or downloaded."""
    if request.method == "GET" and request.endpoint not in (None, "static", "common.get_status"):
        is_step = str(request.endpoint).endswith(".show")
        workspace = get_workspace()
        with workspace.lock:
            workspace.follow_disk(hash_all=not is_step)


@blueprint.app_errorhandler(Exception)
def show_failure(error: Exception) -> ResponseReturnValue:
    """Return a page that explains an error, and from which the user can go on."""
    if isinstance(error, HTTPException):
        messages = ["There is no such page. It may belong to an earlier state of your study."]
        status = error.code or 500
    else:
        messages = [problem.message for problem in explain_error(error)]
        status = 500
    return render_template("failed.html", messages=messages, **_build_frame(get_workspace(), "")), status


@blueprint.get("/")
def choose_first_step() -> ResponseReturnValue:
    """Redirect to the first problem, or else to the results, or else to the files."""
    workspace = get_workspace()
    if workspace.problems:
        step = find_step(workspace.problems[0])
    elif workspace.results:
        step = "results"
    else:
        step = "files"
    return redirect(url_for(f"{step}.show"))


@blueprint.get("/status")
def get_status() -> ResponseReturnValue:
    """Return the stamp and the progress. This takes no lock, so it answers while a large file is read."""
    workspace = get_workspace()
    task = workspace.running_task
    if task:
        return jsonify(stamp=workspace.stamp, step=task.step, share=task.share)
    # Another stamp makes the open page ask for its step again. It does so anyway when a task ends.
    return jsonify(stamp="outdated" if workspace.may_be_outdated else workspace.stamp, step=None, share=None)


@blueprint.get(f"/{STUDY_FILE}")
def download_study_file() -> ResponseReturnValue:
    """Send the study file, and mark the draft as saved."""
    workspace = get_workspace()
    with workspace.lock:
        if "table" not in workspace.draft.options:
            return redirect(url_for("files.show"))
        content = BytesIO(workspace.format_study_file().encode())
        workspace.saved_draft = workspace.draft
        workspace.remark = workspace.draft.saving_advice
        workspace.revision += 1
    return send_file(content, "application/toml", as_attachment=True, download_name=STUDY_FILE)


@blueprint.post("/quit")
def quit_app() -> ResponseReturnValue:
    """Stop the server, or first ask for confirmation if choices would be lost."""
    if get_workspace().is_unsaved and "sure" not in request.form:
        question = "Your latest choices are in no saved study file, and will be lost. Quit anyway?"
        return jsonify(confirm=question)
    Timer(_QUIT_DELAY_SECONDS, current_app.config["STOP_SERVER"]).start()
    return jsonify(stopped=True)


@register_action(blueprint)
def undo(workspace: Workspace) -> None:
    """Take back the last change."""
    workspace.history.undo()
    workspace.refresh()


@register_action(blueprint)
def redo(workspace: Workspace) -> None:
    """Repeat the last change that was taken back."""
    workspace.history.redo()
    workspace.refresh()


@register_action(blueprint)
def cancel(workspace: Workspace) -> None:
    """Stop the background work."""
    workspace.cancel()


@register_action(blueprint)
def resume(workspace: Workspace) -> None:
    """Go on with an analysis that was cancelled."""
    workspace.resume()


@register_action(blueprint)
def dismiss(workspace: Workspace) -> None:
    """Close the last refusal or remark. That needs no code, since every action clears them."""


@register_action(blueprint)
def answer(workspace: Workspace) -> None:
    """Apply the chosen answer to a question about the input.

    It is found by its content, since another question may have come since the page was drawn.
    """
    for problem in workspace.problems:
        for offered in problem.answers:
            if repr(offered) == request.form["answer"]:
                options = apply_answer(workspace.draft.options, offered)
                workspace.replace_options(options, "The answer to a question")
                return


@register_action(blueprint)
def clear(workspace: Workspace) -> None:
    """Remove an option that causes a problem."""
    option = request.form["option"]
    workspace.update_options({option: None}, f"Clearing {option}")
