"""A line for each column: its first cells, and the menu of the roles that it could have."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from clineval.app.editing import roles
from clineval.app.editing.roles import SCORE_OF, UNUSED, Entry
from clineval.app.pages.parts.rows import texts
from clineval.app.reading import Reading
from clineval.app.workspace import Workspace
from clineval.errors import InputError
from clineval.inputs.coding.raters import class_labels
from clineval.inputs.layout.derived import cut_points
from clineval.inputs.layout.where import conditions
from clineval.inputs.recognition.profile import Profile, share_labels, spoken_for
from clineval.inputs.tables.table import Table
from clineval.labels import find_label
from clineval.options import Options
from clineval.results.keys import LONE_MODEL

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
_CELLS_SHOWN, _MOST_ENTRIES, MOST_IN_A_MENU = 4, 300, 60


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


def entries_of(work: Workspace) -> list[Entry]:
    """With the readers whom a joined table brought."""
    return _entries(work, work.reading)


@lru_cache(maxsize=1)
def _entries(work: Workspace, reading: Reading) -> list[Entry]:
    if (table := reading.log.joined) is None:
        return []
    found, brought = roles.entries(table, work.stated, work.reading.in_force), reading.log.joined_readers
    return [each._replace(role="readers") if each.wanted in brought else each for each in found]


def _classes(work: Workspace, table: Table) -> list[str]:
    with suppress(InputError):
        for entry in (each for each in entries_of(work) if each.role == "truth"):
            labels = class_labels(table.column(entry.names[0]))[0].texts
            return sorted(labels) if len(labels) <= MOST_IN_A_MENU else []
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
    others = [name for name in readers if name != entry.wanted][:MOST_IN_A_MENU]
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


def option_of(role: str, stated: dict[str, Any]) -> str:
    option = role.partition(":")[0].replace(SCORE_OF, "probabilities")
    return "models" if option in roles.OF_A_MODEL and "models" in stated else option


def _other_uses(work: Workspace, table: Table) -> dict[str, str]:
    """The columns that serve an option which is set elsewhere on the page."""
    checked, joins = work.reading.in_force, work.reading.log.joins.values()
    uses = {name: "Key of a join" for join in joins for name in (join.ours, join.theirs)}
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


def role_lines(work: Workspace, table: Table) -> list[Line]:
    stated, every, log = work.stated, entries_of(work), work.reading.log
    readers = [
        each.names[0] for each in every if each.role == "readers" and each.wanted not in log.joined_readers
    ]
    classes, first_rows = _classes(work, table), np.arange(min(len(table), _CELLS_SHOWN))
    in_use = _other_uses(work, table)
    cuts = dict(map(cut_points, stated.get("by", ())))
    columns = {each.name: each for each in reversed(table.columns)}
    lines, profile = [], Profile(table, work.reading.in_force)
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
                entry.role != UNUSED and option_of(entry.role, stated) in work.reading.recognised,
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
