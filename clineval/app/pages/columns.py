"""Step 2: what each column was taken for, and menus to put it right."""

from contextlib import suppress
from typing import Any

import numpy as np
from flask import Blueprint, request

from clineval.app.editing import roles
from clineval.app.editing.further import COLUMN_OPTIONS
from clineval.app.editing.roles import UNUSED
from clineval.app.pages.options import facts_of
from clineval.app.pages.parts.fields import field_of
from clineval.app.pages.parts.role_lines import MOST_IN_A_MENU, entries_of, option_of, role_lines
from clineval.app.pages.parts.routing import action, shown
from clineval.app.pages.parts.rows import rows_of
from clineval.app.workspace import Workspace
from clineval.errors import InputError
from clineval.flag_text import typed_texts
from clineval.inputs.recognition.profile import ROWS_JUDGED
from clineval.inputs.tables.table import Table
from clineval.labels import find_label, natural_order

page = Blueprint("columns", __name__)

ROWS_SHOWN = 10


def _raters(work: Workspace, table: Table) -> dict[str, bool]:
    """Where each call has a row: whether each of those who made them is a person."""
    with suppress(InputError):
        if name := work.stated.get("rater"):
            people = work.stated.get("readers", ())
            return {
                text: find_label(text, people) is not None
                for text in table.column(name).distinct().texts[:500]
            }
    return {}


def _levels(table: Table, name: str) -> list[str]:
    """To pick from, where they are few."""
    with suppress(InputError):
        found = table.column(name).some(ROWS_JUDGED).distinct().texts
        return sorted(found, key=natural_order) if len(found) <= MOST_IN_A_MENU else []
    return []


def _elsewhere(work: Workspace) -> list[str]:
    """What was recognised, and is not shown as the role of a column."""
    shown_roles = {UNUSED, "readers", *(option_of(each.role, work.stated) for each in entries_of(work))}
    found = {name: value for name, value in work.reading.recognised.items() if name not in shown_roles}
    told = [
        f"{name} is {', '.join(typed_texts(value))}"
        for name, value in found.items()
        if name in COLUMN_OPTIONS
    ]
    further = [name.replace("_", " ") for name in found if name not in COLUMN_OPTIONS]
    return [*told, f"the options {', '.join(further)}"] if further else told


@shown(page)
def show(work: Workspace) -> dict[str, Any]:
    if (table := work.reading.log.joined) is None:
        return {"lines": []}
    facts = facts_of(work)
    first = work.view.first_row if work.view.first_row < len(table) else 0
    return {
        "lines": (lines := role_lines(work, table)),
        "left_out": len(entries_of(work)) - len(lines),
        "raters": _raters(work, table),
        "models": [] if "rater" in work.stated else list(roles.models_of(work.stated)),
        "levels": {
            each.entry.names[0]: _levels(table, each.entry.names[0])
            for each in lines
            if len(each.entry.names) == 1
        },
        "lead": field_of("lead", facts, work.draft.options) if len(facts.raters("model")) > 1 else None,
        "elsewhere": _elsewhere(work),
        "rows": rows_of(table, np.arange(first, min(first + ROWS_SHOWN, len(table)))),
        "paging": (first, ROWS_SHOWN, len(table)),
    }


def _state(work: Workspace, edited: dict[str, Any], title: str) -> None:
    declared = {*work.draft.options.get("publish", ()), work.draft.options.get("lead")}
    unconfirmed = set(work.reading.recognised.get("models", ())) - declared
    work.change(work.draft.with_options(roles.as_stated(edited, work.stated, unconfirmed)), title)


@action(page)
def role(work: Workspace) -> None:
    every = entries_of(work)
    entry = next((each for each in every if each.names[0] == request.form["column"]), None)
    if entry is None:
        raise InputError("That column is no longer in the table.")
    _state(
        work, roles.with_role(work.stated, every, entry, request.form["role"]), f"The role of {entry.title}"
    )


@action(page)
def cut(work: Workspace) -> None:
    column = request.form["column"]
    _state(
        work,
        roles.with_cut_points(work.stated, column, request.form["points"]),
        f"The cut points of {column}",
    )


@action(page)
def people(work: Workspace) -> None:
    table = work.reading.log.joined
    in_columns = [name for name in work.stated.get("readers", ()) if table and name in table.names]
    _state(work, work.stated | {"readers": [*request.form.getlist("reader"), *in_columns]}, "Who is a reader")


@action(page)
def name(work: Workspace) -> None:
    old, new = request.form["model"], request.form["name"].strip()
    if not new:
        raise InputError("A model needs a name.")
    _state(work, roles.with_model_named(work.stated, old, new), f"The name of {old}")


@action(page)
def add_condition(work: Workspace) -> None:
    form = request.form
    if not form["column"]:
        raise InputError("Choose the column of the condition.")
    condition = f"{form['column']}{form['sign']}{form['value'].strip()}"
    work.set(f"The condition {condition}", where=[*work.draft.options.get("where", ()), condition])


@action(page)
def drop_condition(work: Workspace) -> None:
    condition = request.form["condition"]
    others = [each for each in work.draft.options.get("where", ()) if each != condition]
    work.set(f"Removing the condition {condition}", where=others)


@action(page)
def turn(work: Workspace) -> None:
    work.view.first_row = max(0, int(request.form["first"]))
