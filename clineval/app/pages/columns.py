"""Step 2: what each column was taken for, and menus to put it right."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from flask import Blueprint, request

from clineval.app.editing import roles
from clineval.app.editing.further import COLUMN_OPTIONS
from clineval.app.editing.roles import SCORE_OF, UNUSED, Entry
from clineval.app.pages.options import facts_of
from clineval.app.pages.parts.fields import field_of
from clineval.app.pages.parts.routing import action, shown
from clineval.app.pages.parts.rows import rows_of, texts
from clineval.app.reading import Reading
from clineval.app.workspace import Workspace
from clineval.errors import InputError
from clineval.flag_text import typed_texts
from clineval.inputs.coding.raters import class_labels
from clineval.inputs.layout.derived import cut_points
from clineval.inputs.layout.where import conditions
from clineval.inputs.recognition.profile import ROWS_JUDGED, Profile, share_labels, spoken_for
from clineval.inputs.tables.table import Table
from clineval.labels import find_label, natural_order
from clineval.options import Options
from clineval.results.keys import LONE_MODEL

page = Blueprint("columns", __name__)

Menu = dict[str, dict[str, str]]  # each heading's roles, with their titles
_OF_A_MODEL = {"predicted": "Call", "probabilities": "Probabilities", "confidence": "Confidence in its call"}
_OF_THE_CASE = {
    "case": "Case or slide identifier",
    "patient": "Patient identifier",
    "cohort": "Cohort",
    "by": "Subgroup",
    "characteristics": "Patient characteristic",
}
_OF_THE_ROW = {
    "rater": "Who made the call",
    "fold": "Fold of a cross-validation",
    "run": "Seed or repeat",
    "count": "Number of cases",
    "class_column": "Class of the row",
    "referred_by": "Who referred the case",
}
_OTHER_USES = {
    "unit": "What is scored",
    "ranked": "A later choice",
    "condition": "Whether a read was aided",
    "reader_confidence": "A reader's confidence",
    "reading_time": "Reading time",
    "reader_scores": "A reader's score",
    "reader_groups": "The reader's group",
}
_CELLS_SHOWN, ROWS_SHOWN, _MOST_ENTRIES, _MOST_IN_A_MENU = 4, 10, 300, 60


@dataclass(frozen=True)
class Line:
    entry: Entry
    cells: list[str]
    menu: Menu  # empty for a column that a table of reads brought
    file: str
    is_recognised: bool
    serves_an_option: bool  # one that is no role, such as reading_time
    holds_diagnoses: bool  # and has no role
    cut_points: str | None  # of a subgroup by a number


def _checked(work: Workspace) -> Options:
    log = work.reading.log
    return log.given.model_copy(update=log.chosen)


def entries_of(work: Workspace) -> list[Entry]:
    """With the readers whom a joined table brought."""
    return _entries(work, work.reading)


@lru_cache(maxsize=1)
def _entries(work: Workspace, reading: Reading) -> list[Entry]:
    if (table := reading.log.joined) is None:
        return []
    found, brought = roles.entries(table, work.stated, _checked(work)), reading.log.joined_readers
    return [each._replace(role="readers") if each.wanted in brought else each for each in found]


def _classes(work: Workspace, table: Table) -> list[str]:
    with suppress(InputError):
        for entry in (each for each in entries_of(work) if each.role == "truth"):
            labels = class_labels(table.column(entry.names[0]))[0].texts
            return sorted(labels) if len(labels) <= _MOST_IN_A_MENU else []
    return []


def _of_models(stated: dict[str, Any], parts: tuple[str, ...]) -> dict[str, str]:
    models = list(roles.models_of(stated))
    if models in ([], [LONE_MODEL]):
        titles = {f"{part}:{LONE_MODEL}": f"Model's {_OF_A_MODEL[part].lower()}" for part in parts}
    else:
        titles = {
            f"{part}:{name}": f"{name}: {_OF_A_MODEL[part].lower()}" for name in models for part in parts
        }
    if models and "rater" not in stated:
        titles |= {
            f"{part}:": f"Another model's {_OF_A_MODEL[part].lower()}"
            for part in parts
            if part != "confidence"
        }
    return titles


def _menu(
    entry: Entry, is_numeric: bool, stated: dict[str, Any], readers: list[str], classes: list[str]
) -> Menu:
    first = {UNUSED: "Not used", "truth": "Reference diagnosis"}
    if len(entry.names) > 1:
        return {"": first, "Models": _of_models(stated, ("probabilities",))}
    others = [name for name in readers if name != entry.wanted][:_MOST_IN_A_MENU]
    menu = {
        "": first,
        "Models": _of_models(stated, ("predicted", "confidence") if is_numeric else ("predicted",)),
        "Readers": {"readers": "A reader's call"}
        | {f"aided:{name}": f"Aided call of {name}" for name in others},
        "The case": _OF_THE_CASE,
        "The row": _OF_THE_ROW,
        "One class": {f"{SCORE_OF}:{name}": f"Probability of {name}" for name in classes if is_numeric},
    }
    if not any(entry.role in each for each in menu.values()):
        option, _, owner = entry.role.partition(":")
        kinds = {SCORE_OF: "Probability of", "aided": "Aided call of", "probabilities": "Probabilities of"}
        menu[""] = first | {
            entry.role: f"{kinds.get(option, option)} {'the model' if owner == LONE_MODEL else owner}"
        }
    return {heading: own for heading, own in menu.items() if own}


def _option_of(role: str, stated: dict[str, Any]) -> str:
    option = role.partition(":")[0].replace(SCORE_OF, "probabilities")
    return "models" if option in roles.OF_A_MODEL and "models" in stated else option


def _other_uses(work: Workspace, table: Table) -> dict[str, str]:
    """The columns that serve an option which is set elsewhere on the page."""
    checked, keys = _checked(work), work.reading.log.keys.values()
    uses = {name: "Key of a join" for key in keys for name in key[:2]}
    uses |= dict.fromkeys(checked.extract, "Holds a key")
    uses |= {name: "Chooses the rows" for each in conditions(checked.where) if table.has(name := each.column)}
    for option, title in _OTHER_USES.items():
        if option in checked.model_fields_set:
            alone = Options().model_copy(
                update={name: getattr(checked, name) for name in (option, "readers", "aided")}
            )
            uses |= dict.fromkeys(spoken_for(table, alone), title)
    return uses


def _holds_diagnoses(profile: Profile, entry: Entry, every: list[Entry]) -> bool:
    truth = next((each.names[0] for each in every if each.role == "truth" and len(each.names) == 1), None)
    if truth is None or len(entry.names) > 1 or profile.is_coded(truth):
        return False
    own, classes = profile.keys(entry.names[0]), profile.keys(truth)
    return own is not None and classes is not None and share_labels(own, classes)


def _lines(work: Workspace, table: Table) -> list[Line]:
    stated, every, log = work.stated, entries_of(work), work.reading.log
    readers = [
        each.names[0] for each in every if each.role == "readers" and each.wanted not in log.joined_readers
    ]
    classes, first_rows = _classes(work, table), np.arange(min(len(table), _CELLS_SHOWN))
    in_use = _other_uses(work, table)
    cuts = dict(map(cut_points, stated.get("by", ())))
    columns = {each.name: each for each in reversed(table.columns)}
    lines, profile = [], Profile(table, _checked(work))
    for entry in sorted(every, key=lambda each: each.role == UNUSED)[:_MOST_ENTRIES]:
        column = columns[entry.names[0]]
        is_numeric = column.holds_plain_values and column.holds_numbers
        place = find_label(column.name, list(cuts)) if entry.role == "by" and is_numeric else None
        lines.append(
            Line(
                entry,
                texts(column, first_rows),
                {}
                if entry.wanted in log.joined_readers
                else _menu(entry, is_numeric, stated, readers, classes),
                column.file if isinstance(column.file, str) and len(log.tables) > 1 else "",
                entry.role != UNUSED and _option_of(entry.role, stated) in work.reading.recognised,
                entry.role == UNUSED and column.name in in_use,
                entry.role == UNUSED
                and column.name not in in_use
                and _holds_diagnoses(profile, entry, every),
                None if place is None else list(cuts.values())[place],
            )
        )
        if lines[-1].serves_an_option and lines[-1].menu:
            lines[-1].menu[""][UNUSED] = in_use[column.name]
    return sorted(lines, key=lambda line: table.names.index(line.entry.names[0]))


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
        return sorted(found, key=natural_order) if len(found) <= _MOST_IN_A_MENU else []
    return []


def _elsewhere(work: Workspace) -> list[str]:
    """What was recognised, and is not shown as the role of a column."""
    shown_roles = {UNUSED, "readers", *(_option_of(each.role, work.stated) for each in entries_of(work))}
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
        "lines": (lines := _lines(work, table)),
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
    declared = {**work.draft.options, **work.reading.to_save}
    work.change(work.draft.with_options(roles.as_stated(edited, work.stated, declared)), title)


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
