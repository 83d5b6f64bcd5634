"""Step 2: what each column was taken for, and menus to put it right."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from flask import Blueprint, request

from clineval.app.editing import roles
from clineval.app.editing.roles import CLASS_SCORE, UNUSED, ColumnRole, get_models, split_role
from clineval.app.option_rules import COLUMNS_STEP_OPTIONS, MODEL_COLUMN_OPTIONS, OTHER_COLUMN_OPTIONS
from clineval.app.pages.common import register_action, register_step
from clineval.app.pages.options import build_field, outline_study
from clineval.app.pages.parts import MAX_MENU_ITEMS, Paging, format_cells, preview_rows
from clineval.app.reading import DraftReading
from clineval.app.workspace import Workspace
from clineval.core.errors import InputError
from clineval.core.flags import format_flag_values
from clineval.core.labels import find_label, natural_sort_key
from clineval.core.options import Options
from clineval.inputs.coding.label_resolver import read_choices
from clineval.inputs.layout.derived import split_cut_points
from clineval.inputs.layout.where import parse_conditions
from clineval.inputs.recognition.profile import ROWS_JUDGED, Profile, find_used_columns, have_same_labels
from clineval.inputs.tables.table import Table
from clineval.results.keys import LONE_MODEL

blueprint = Blueprint("columns", __name__)

_ROWS_PER_PAGE = 10
_SAMPLE_CELLS = 4
_MAX_LINES = 300
_MAX_RATERS = 500

_MODEL_ROLE_TITLES = {
    "predicted": "call",
    "probabilities": "probabilities",
    "confidence": "confidence in its call",
}
_CASE_ROLE_TITLES = {
    "case": "Case or slide identifier",
    "patient": "Patient identifier",
    "cohort": "Cohort",
    "by": "Subgroup",
    "characteristics": "Patient characteristic",
}
_ROW_ROLE_TITLES = {
    "rater": "Who made the call",
    "fold": "Fold of a cross-validation",
    "run": "Seed or repeat",
    "count": "Number of cases",
    "class_column": "Class of the row",
    "referred_by": "Who referred the case",
}
_OWNED_ROLE_TITLES = {
    CLASS_SCORE: "Probability of",
    "aided": "Aided call of",
    "probabilities": "Probabilities of",
}

_RoleMenu = dict[str, dict[str, str]]  # each heading's roles, with their titles


@dataclass(frozen=True)
class RoleLine:
    """What the step shows of one column, or of one group of score columns."""

    column: ColumnRole
    cells: list[str]
    menu: _RoleMenu  # empty for a column that was made from a table of reads
    file: str  # empty if the study has only one
    is_recognised: bool
    serves_an_option: bool  # one that is no role, such as reading_time
    holds_diagnoses: bool  # and has no role
    cut_points: str | None  # None unless it is a numeric subgroup


@register_step(blueprint)
def show(workspace: Workspace) -> dict[str, Any]:
    """Return a line for each column, the raters and models, and one page of the rows."""
    table = workspace.reading.log.joined
    if table is None:
        return {"lines": []}
    options = workspace.effective_options
    study = outline_study(workspace)
    lines = _build_lines(workspace, table)
    single_columns = [line.column.names[0] for line in lines if len(line.column.names) == 1]
    first = workspace.view.first_row if workspace.view.first_row < len(table) else 0
    return {
        "lines": lines,
        "hidden_count": len(get_column_roles(workspace)) - len(lines),
        "raters": _find_raters(table, options),
        "models": [] if "rater" in options else list(get_models(options)),
        "levels": {name: _list_levels(table, name) for name in single_columns},
        "lead": build_field(workspace, "lead", study) if len(study.models) > 1 else None,
        "also_recognised": _describe_other_recognised_options(workspace),
        "preview": preview_rows(table, np.arange(first, min(first + _ROWS_PER_PAGE, len(table)))),
        "paging": Paging(first, _ROWS_PER_PAGE, len(table)),
    }


def get_column_roles(workspace: Workspace) -> list[ColumnRole]:
    """Return the role of each column, including those of readers that were made from a table of reads."""
    return _find_column_roles(workspace, workspace.reading)


@lru_cache(maxsize=1)  # the roles change only with the reading, which is therefore part of the key
def _find_column_roles(workspace: Workspace, reading: DraftReading) -> list[ColumnRole]:
    table = reading.log.joined
    if table is None:
        return []
    return [
        column._replace(role="readers") if column.selector in reading.log.joined_readers else column
        for column in roles.find_column_roles(table, workspace.effective_options, reading.options_so_far)
    ]


def _build_lines(workspace: Workspace, table: Table) -> list[RoleLine]:
    """Return the lines in the order of the table. If there are too many, unused columns are left out."""
    options = workspace.effective_options
    log = workspace.reading.log
    column_roles = get_column_roles(workspace)
    readers = [
        column.names[0]
        for column in column_roles
        if column.role == "readers" and column.selector not in log.joined_readers
    ]
    classes = _list_classes(table, column_roles)
    other_uses = _find_other_uses(workspace, table)
    profile = Profile(table, workspace.reading.options_so_far)
    sample_rows = np.arange(min(len(table), _SAMPLE_CELLS))
    data_by_name = {data.name: data for data in reversed(table.columns)}  # the first of each name

    lines = []
    for column in sorted(column_roles, key=lambda column: column.role == UNUSED)[:_MAX_LINES]:
        data = data_by_name[column.names[0]]
        is_numeric = data.holds_plain_values and data.holds_numbers
        has_role = column.role != UNUSED
        other_use = None if has_role else other_uses.get(data.name)
        menu = {}
        if column.selector not in log.joined_readers:
            menu = _build_role_menu(column, is_numeric, options, readers, classes)
            if other_use:
                menu[""][UNUSED] = other_use
        line = RoleLine(
            column=column,
            cells=format_cells(data, sample_rows),
            menu=menu,
            file=data.file if isinstance(data.file, str) and len(log.tables) > 1 else "",
            is_recognised=has_role and _get_role_option(column.role, options) in workspace.reading.recognised,
            serves_an_option=other_use is not None,
            holds_diagnoses=not has_role and not other_use and _has_diagnoses(profile, column, column_roles),
            cut_points=_get_cut_points(options, data.name) if column.role == "by" and is_numeric else None,
        )
        lines.append(line)
    return sorted(lines, key=lambda line: table.names.index(line.column.names[0]))


def _build_role_menu(
    column: ColumnRole, is_numeric: bool, options: dict[str, Any], readers: list[str], classes: list[str]
) -> _RoleMenu:
    """Return the roles that this column could have, under their headings."""
    menu = {"": {UNUSED: "Not used", "truth": "Reference diagnosis"}}
    if len(column.names) > 1:
        return menu | {"Models": _list_model_roles(options, ["probabilities"])}
    other_readers = [name for name in readers if name != column.selector][:MAX_MENU_ITEMS]
    menu["Models"] = _list_model_roles(options, ["predicted", "confidence"] if is_numeric else ["predicted"])
    menu["Readers"] = {"readers": "A reader's call"}
    menu["Readers"] |= {f"aided:{name}": f"Aided call of {name}" for name in other_readers}
    menu["The case"] = _CASE_ROLE_TITLES
    menu["The row"] = _ROW_ROLE_TITLES
    if is_numeric and classes:
        menu["One class"] = {f"{CLASS_SCORE}:{name}": f"Probability of {name}" for name in classes}
    if not any(column.role in titles for titles in menu.values()):  # its present role is always on offer
        option, owner = split_role(column.role)
        owner_title = "the model" if owner == LONE_MODEL else owner
        menu[""][column.role] = f"{_OWNED_ROLE_TITLES.get(option, option)} {owner_title}"
    return menu


def _list_model_roles(options: dict[str, Any], model_options: list[str]) -> dict[str, str]:
    """Return the title of each of these roles, for each model and for a new one."""
    models = list(get_models(options))
    titles = {}
    if models in ([], [LONE_MODEL]):
        for option in model_options:
            titles[f"{option}:{LONE_MODEL}"] = f"Model's {_MODEL_ROLE_TITLES[option]}"
    else:
        for model in models:
            for option in model_options:
                titles[f"{option}:{model}"] = f"{model}: {_MODEL_ROLE_TITLES[option]}"
    if models and "rater" not in options:
        for option in model_options:
            if option != "confidence":  # which makes no model by itself
                titles[f"{option}:"] = f"Another model's {_MODEL_ROLE_TITLES[option]}"
    return titles


def _get_role_option(role: str, options: dict[str, Any]) -> str:
    """Return the name of the option that holds a role."""
    option, _ = split_role(role)
    if option == CLASS_SCORE:
        option = "probabilities"
    return "models" if option in MODEL_COLUMN_OPTIONS and "models" in options else option


def _get_cut_points(options: dict[str, Any], name: str) -> str | None:
    points_by_column = dict(map(split_cut_points, options.get("by", ())))
    index = find_label(name, list(points_by_column))
    return None if index is None else list(points_by_column.values())[index]


def _list_classes(table: Table, column_roles: list[ColumnRole]) -> list[str]:
    """List the labels of the reference column, if they fit into a menu."""
    truth = next((column for column in column_roles if column.role == "truth"), None)
    if truth is None:
        return []
    with suppress(InputError):
        labels = read_choices(table.column(truth.names[0]))[0].texts
        if len(labels) <= MAX_MENU_ITEMS:
            return sorted(labels)
    return []


def _list_levels(table: Table, name: str) -> list[str]:
    """List the values of a column to suggest for a condition, if they fit into a menu."""
    with suppress(InputError):
        levels = table.column(name).sample(ROWS_JUDGED).to_levels().texts
        if len(levels) <= MAX_MENU_ITEMS:
            return sorted(levels, key=natural_sort_key)
    return []


def _find_other_uses(workspace: Workspace, table: Table) -> dict[str, str]:
    """Return a title for each column that serves an option which is set elsewhere on the page."""
    options = workspace.reading.options_so_far
    uses = {}
    for join in workspace.reading.log.joins.values():
        uses[join.first_key] = uses[join.joined_key] = "Key of a join"
    uses |= dict.fromkeys(options.extract, "Holds a key")
    for condition in parse_conditions(options.where):
        if table.has(condition.column):
            uses[condition.column] = "Chooses the rows"
    for option, title in OTHER_COLUMN_OPTIONS.items():
        if option in options.model_fields_set:
            # The readers are needed too, since such an option may name a column for each of them.
            values = {name: getattr(options, name) for name in (option, "readers", "aided")}
            uses |= dict.fromkeys(find_used_columns(table, Options().model_copy(update=values)), title)
    return uses


def _has_diagnoses(profile: Profile, column: ColumnRole, column_roles: list[ColumnRole]) -> bool:
    """Tell whether a column shares its labels with the reference."""
    truths = [other.names[0] for other in column_roles if other.role == "truth" and len(other.names) == 1]
    if not truths or len(column.names) > 1 or profile.is_coded(truths[0]):
        return False
    labels = profile.sample_keys(column.names[0])
    classes = profile.sample_keys(truths[0])
    return labels is not None and classes is not None and have_same_labels(labels, classes)


def _find_raters(table: Table, options: dict[str, Any]) -> dict[str, bool]:
    """Return whether each rater is a reader, for a table in which each call has a row."""
    if options.get("rater"):
        with suppress(InputError):
            names = table.column(options["rater"]).to_levels().texts[:_MAX_RATERS]
            return {name: find_label(name, options.get("readers", ())) is not None for name in names}
    return {}


def _describe_other_recognised_options(workspace: Workspace) -> list[str]:
    """Return phrases for what was recognised, and is not shown as the role of a column."""
    options = workspace.effective_options
    shown = {_get_role_option(column.role, options) for column in get_column_roles(workspace)}
    phrases, other_names = [], []
    for name, value in workspace.reading.recognised.items():
        if name in shown or name in (UNUSED, "readers"):
            continue
        if name in COLUMNS_STEP_OPTIONS:
            phrases.append(f"{name} is {', '.join(format_flag_values(value))}")
        else:
            other_names.append(name.replace("_", " "))
    if other_names:
        phrases.append(f"the options {', '.join(other_names)}")
    return phrases


def _apply_edit(workspace: Workspace, edited: dict[str, Any], title: str) -> None:
    """Make an edit of the effective options the draft's.

    That states all that was recognised, so that nothing else changes under the user's hands.
    """
    stated = workspace.draft.options
    declared = {*stated.get("publish", ()), stated.get("lead")}
    unconfirmed = set(workspace.reading.recognised.get("models", ())) - declared
    options = roles.withhold_unconfirmed_names(edited, workspace.effective_options, unconfirmed)
    workspace.replace_options(options, title)


@register_action(blueprint)
def set_role(workspace: Workspace) -> None:
    """Give a column the role that was chosen in its menu."""
    column_roles = get_column_roles(workspace)
    column = next((column for column in column_roles if column.names[0] == request.form["column"]), None)
    if column is None:
        raise InputError("That column is no longer in the table.")
    edited = roles.assign_role(workspace.effective_options, column_roles, column, request.form["role"])
    _apply_edit(workspace, edited, f"The role of {column.title}")


@register_action(blueprint)
def set_cut_points(workspace: Workspace) -> None:
    """Cut a numeric subgroup column into bands."""
    column = request.form["column"]
    edited = roles.assign_cut_points(workspace.effective_options, column, request.form["points"])
    _apply_edit(workspace, edited, f"The cut points of {column}")


@register_action(blueprint)
def set_readers(workspace: Workspace) -> None:
    """Make the ticked raters readers. Those who have a column of their own stay readers."""
    options = workspace.effective_options
    table = workspace.reading.log.joined
    with_column = [name for name in options.get("readers", ()) if table and name in table.names]
    readers = [*request.form.getlist("reader"), *with_column]
    _apply_edit(workspace, options | {"readers": readers}, "Who is a reader")


@register_action(blueprint)
def rename_model(workspace: Workspace) -> None:
    """Give a model the name that was typed, which declares it for print."""
    old = request.form["model"]
    new = request.form["name"].strip()
    if not new:
        raise InputError("A model needs a name.")
    _apply_edit(workspace, roles.rename_model(workspace.effective_options, old, new), f"The name of {old}")


@register_action(blueprint)
def add_condition(workspace: Workspace) -> None:
    """Add a condition that rows must meet to be kept."""
    form = request.form
    if not form["column"]:
        raise InputError("Choose the column of the condition.")
    condition = f"{form['column']}{form['sign']}{form['value'].strip()}"
    where = [*workspace.draft.options.get("where", ()), condition]
    workspace.update_options({"where": where}, f"The condition {condition}")


@register_action(blueprint)
def drop_condition(workspace: Workspace) -> None:
    """Remove a condition on the rows."""
    condition = request.form["condition"]
    where = [other for other in workspace.draft.options.get("where", ()) if other != condition]
    workspace.update_options({"where": where}, f"Removing the condition {condition}")


@register_action(blueprint)
def turn_page(workspace: Workspace) -> None:
    """Show another page of the rows."""
    workspace.view.first_row = max(0, int(request.form["first"]))
