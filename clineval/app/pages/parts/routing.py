"""The two kinds of request: to show a step, and to do something on it."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

from flask import Blueprint, current_app, jsonify, render_template, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import RequestEntityTooLarge

from clineval.app.pages.parts.frame import frame
from clineval.app.reading import problems_of
from clineval.app.uploads import TOO_LARGE
from clineval.app.workspace import Workspace
from clineval.errors import Problem
from clineval.report.installed_fonts import using_font

Show = Callable[[Workspace], Mapping[str, Any]]
Act = Callable[[Workspace], str | None]


def workspace() -> Workspace:
    work: Workspace = current_app.config["WORKSPACE"]
    return work


def shown(page: Blueprint) -> Callable[[Show], Show]:
    """The function gives the values for the template of the page's name."""

    def declare(show: Show) -> Show:
        def respond() -> ResponseReturnValue:
            work = workspace()
            with work.lock, using_font(work.options.font if work.options else None):
                around = frame(work, page.name)  # first, so that its stamp is no newer than what is shown
                return render_template(f"{page.name}.html", **around, **show(work))

        page.add_url_rule(f"/{page.name}", "show", respond)
        return show

    return declare


def action(page: Blueprint) -> Callable[[Act], Act]:
    """The function may name the step to go to. Whatever it raises becomes a message, and changes nothing."""

    def declare(act: Act) -> Act:
        @wraps(act)
        def respond() -> ResponseReturnValue:
            work, step = workspace(), None
            with work.lock:
                work.refusal, work.remark = (), ""
                try:
                    step = act(work)
                except RequestEntityTooLarge:
                    work.refusal = (Problem(TOO_LARGE),)
                except Exception as error:
                    work.refusal = work.for_the_user(problems_of(error))
                work.revision += 1
            return jsonify(go=step and url_for(f"{step}.show"))

        page.add_url_rule(f"/{page.name}/{act.__name__}", view_func=respond, methods=["POST"])
        return act

    return declare
