"""Step 1: drop files, say what each is for, and join them."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from flask import Blueprint, request

from clineval.app.draft import Draft
from clineval.app.editing import files as editing
from clineval.app.editing.corrections import replace_original, stop_waiting
from clineval.app.editing.files import File
from clineval.app.editing.opening import add_files, started_with, with_dropped
from clineval.app.pages.parts.problems import step_of
from clineval.app.pages.parts.routing import action, shown
from clineval.app.pages.parts.rows import Rows, rows_of
from clineval.app.reach import Reach, file_name
from clineval.app.workspace import View, Workspace
from clineval.bundled import DEMO_STUDY
from clineval.errors import InputError
from clineval.inputs.joining.keys import options_for_pair
from clineval.inputs.log import Join
from clineval.inputs.study_file import is_study_file
from clineval.inputs.tables.files import is_table_file, is_text_file, is_workbook
from clineval.inputs.tables.table import Named
from clineval.inputs.tables.workbooks import sheet_names

page = Blueprint("files", __name__)

USES = {
    "table": "Predictions",
    "join": "Join to the predictions",
    "codes": "List of codes",
    "families": "Families of classes",
    "costs": "Costs of errors",
    "locked": "Locked choices",
    "earlier": "Earlier report",
    "template": "Template",
    "style": "Number style",
    "font": "Font",
    "": "Not used",
}
_ENCODINGS = {
    "": "UTF-8",
    "cp1252": "Western Europe (cp1252)",
    "cp1250": "Central Europe (cp1250)",
    "cp1254": "Turkish (cp1254)",
    "cp1251": "Cyrillic (cp1251)",
    "cp1253": "Greek (cp1253)",
    "utf-16": "Excel's Unicode text (utf-16)",
    "gb18030": "Chinese (gb18030)",
    "cp932": "Japanese (cp932)",
    "cp949": "Korean (cp949)",
    "mac_roman": "Older Mac (mac_roman)",
}
_SEPARATORS = {"": "Recognise it", ",": "Comma", ";": "Semicolon", "tab": "Tab", "space": "Space", "|": "Bar"}
_ROWS_SHOWN = 4


@dataclass(frozen=True)
class Card:
    file: File
    is_a_table: bool
    settings: dict[str, tuple[str, dict[str, str]]]  # each one's value and choices
    named: Named | None
    rows: Rows | None
    join: Join | None
    other_columns: list[str]
    our_key: str  # the column of another file from which the key comes


def sheets_of(file: File) -> list[str]:
    with suppress(InputError):
        return sheet_names(file.path) if file.path and is_workbook(file.path) and file.path.is_file() else []
    return []


def _settings(work: Workspace, file: File) -> dict[str, tuple[str, dict[str, str]]]:
    menus = {}
    if len(sheets := sheets_of(file)) > 1 and file.use in ("table", "join"):
        menus["sheet"] = {"": "The first that fits"} | {name: name for name in sheets}
    if file.use in ("table", "join", "codes", "costs", "families") and file.path and is_text_file(file.path):
        menus |= {"encoding": _ENCODINGS, "separator": _SEPARATORS}
    values = {name: editing.setting_of(work.draft.options, name, file) for name in menus}
    return {
        name: (value, menus[name] | {value: menus[name].get(value, value)}) for name, value in values.items()
    }


def _tables_by_file(work: Workspace, files: list[File]) -> dict[File, Named]:
    """Stacked files are one table, which the first of them stands for."""
    firsts = [
        *[each for each in files if each.use == "table"][:1],
        *(each for each in files if each.use == "join"),
    ]
    return dict(zip(firsts, work.reading.log.tables, strict=False))


def _card(work: Workspace, file: File, named: Named | None) -> Card:
    log = work.reading.log
    others = [name for each in log.tables if each is not named for name in each.table.names]
    join = log.joins.get(named.role) if named else None
    sources = [
        name
        for name, pattern in work.stated.get("extract", {}).items()
        if join and f"{{{join.ours}" in pattern
    ]
    return Card(
        file,
        bool(file.path and (file.path.is_dir() or is_table_file(file.path))),
        _settings(work, file),
        named,
        named and rows_of(named.table, np.arange(min(len(named.table), _ROWS_SHOWN))),
        join,
        list(dict.fromkeys(others)),
        sources[0] if sources else join.ours if join else "",
    )


@shown(page)
def show(work: Workspace) -> dict[str, Any]:
    files = editing.files_of_draft(work.draft)
    tables = _tables_by_file(work, files)
    cards = [_card(work, file, tables.get(file)) for file in files]
    return {"cards": cards, "uses": USES, "stacked": sum(each.file.use == "table" for each in cards)}


def _file(work: Workspace) -> File:
    for file in editing.files_of_draft(work.draft):
        if file.written == request.form["file"]:
            return file
    raise InputError("That file is no longer part of the study.")


@action(page)
def drop(work: Workspace) -> str:
    dropped = [(each.filename or "", each.stream) for each in request.files.getlist("files")]
    is_example = any(Path(each).parent == DEMO_STUDY.parent for each in work.draft.reach.trusted)
    before, had_problems = _empty(work) if is_example else work.draft, bool(work.problems)
    work.change(with_dropped(before, dropped, work.uploads), "Adding files")
    files, opened = editing.files_of_draft(work.draft), work.draft.study_file
    studies = [name for name, _ in dropped if is_study_file(name)]
    if opened in map(file_name, studies) and (before.options or len(studies) > 1):
        work.remark = f"Opened {opened}."
        if before.options:
            work.remark += " It takes the place of your earlier choices and answers, which Undo brings back."
    if opened and not work.problems and (studies or had_problems):
        return "results"
    if len(files) > 1:
        return "files"
    return step_of(work.problems[0]) if work.problems else "columns"


@action(page)
def correction(work: Workspace) -> None:
    """Apply the answer to the question whether a dropped file replaces one that is in use."""
    name, answer = request.form["file"], request.form["answer"]
    question = next((question for question in work.questions if question.path.name == name), None)
    if question is None:
        raise InputError("That question has been answered already.")
    if answer == "replace":
        old = next((old for old in question.originals if old.label == request.form.get("original")), None)
        if old is None:
            raise InputError(f"Choose the old file that {name} replaces.")
        work.change(replace_original(work.draft, question.path, old, work.uploads), f"Replacing {old.label}")
        work.remark = f"The new {name} has replaced {old.label}."
        if old.label in work.draft.replaced:
            work.remark = work.draft.saving_advice
    elif answer == "add":
        work.change(add_files(work.draft, [question.path], work.uploads), f"Adding {name}")
    elif answer == "add_all":
        paths = [question.path for question in work.questions]
        work.change(add_files(work.draft, paths, work.uploads), "Adding the new files")
    elif answer == "discard":
        work.change(stop_waiting(work.draft, [question.path]), f"Leaving out {name}")


def _empty(work: Workspace) -> Draft:
    work.view = View()
    return Draft(Reach(work.uploads.new_folder()))


@action(page)
def example(work: Workspace) -> str:
    draft = started_with(_empty(work), [DEMO_STUDY])
    # Its files lie inside the package, which is no place to put a saved study file.
    work.change(replace(draft, reach=replace(draft.reach, home=None)), "Opening the example")
    work.saved = work.draft
    return "results"


@action(page)
def start_again(work: Workspace) -> None:
    work.change(_empty(work), "Starting again")


@action(page)
def use(work: Workspace) -> None:
    file = _file(work)
    options = editing.with_use(work.draft.options, file.written, request.form["use"])
    work.change(work.draft.with_options(options), f"The use of {file.name}")


@action(page)
def remove(work: Workspace) -> None:
    file = _file(work)
    work.change(editing.removed(work.draft, file, work.uploads), f"Removing {file.name}")


@action(page)
def setting(work: Workspace) -> None:
    file, name = _file(work), request.form["setting"]
    options = editing.with_setting(work.draft.options, name, file, request.form["value"])
    work.change(work.draft.with_options(options), f"The {name} of {file.name}")


@action(page)
def key(work: Workspace) -> None:
    file, ours, theirs = _file(work), request.form["ours"], request.form["theirs"]
    named = _tables_by_file(work, editing.files_of_draft(work.draft))[file]
    options = dict(work.draft.options)
    others = [each.table for each in work.reading.log.tables if each is not named and each.table.has(ours)]
    if not (ours and theirs and others):
        raise InputError("Choose a column on each side: the two that hold the same identifiers.")
    pair = options_for_pair(others[0].column(ours), named.table.column(theirs))
    # An earlier key of this file gives way, and those of the other files stay.
    kept = {
        one: [name for name in names if not named.table.has(name)]
        for one, names in options.get("join_on", {}).items()
    }
    for one, names in pair["join_on"].items():
        kept[one] = [*kept.get(one, ()), *names]
    options["join_on"] = {one: names for one, names in kept.items() if names}
    options["extract"] = options.get("extract", {}) | pair.get("extract", {})
    work.change(work.draft.with_options(options), f"The key of {file.name}")
