"""Step 1: drop files, say what each is for, and join them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from flask import Blueprint, request

from clineval.app.draft import Draft
from clineval.app.editing import new_files
from clineval.app.editing.files import (
    DraftFile,
    assign_join_key,
    assign_use,
    get_file_setting,
    list_draft_files,
    list_sheets,
    remove_file,
    set_file_setting,
)
from clineval.app.file_access import get_file_name
from clineval.app.option_rules import CASE_TABLE_OPTIONS, FILE_USE_OPTIONS, TABLE_FILE_OPTIONS
from clineval.app.pages.common import register_action, register_step
from clineval.app.pages.parts import RowPreview, SelectMenu, find_step, preview_rows
from clineval.app.workspace import ViewState, Workspace
from clineval.core.data_files import DEMO_STUDY
from clineval.core.errors import InputError
from clineval.inputs.log import Join
from clineval.inputs.study_file import is_study_file
from clineval.inputs.tables.files import is_table_file, is_text_file
from clineval.inputs.tables.table import NamedTable, Table

blueprint = Blueprint("files", __name__)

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
_PREVIEW_ROWS = 4


@dataclass(frozen=True)
class FileCard:
    """What the step shows of one file."""

    file: DraftFile
    can_be_table: bool
    settings: dict[str, SelectMenu]  # by option
    table: Table | None  # None unless it was read as a table of cases
    preview: RowPreview | None
    join: Join | None
    other_columns: list[str]  # of the other files
    other_key: str  # the one among those from which the key of its join comes


@register_step(blueprint)
def show(workspace: Workspace) -> dict[str, Any]:
    """Return a card for each file."""
    files = list_draft_files(workspace.draft)
    sources = _match_files_to_tables(workspace, files)
    return {
        "cards": [_build_card(workspace, file, sources.get(file)) for file in files],
        "uses": FILE_USE_OPTIONS | {"": "Not used"},
        "stacked_count": sum(file.use == "table" for file in files),
    }


def _match_files_to_tables(workspace: Workspace, files: list[DraftFile]) -> dict[DraftFile, NamedTable]:
    """Return the table that was read from each file. Stacked files are one table, under the first of them."""
    stacked = [file for file in files if file.use == "table"]
    joined = [file for file in files if file.use == "join"]
    return dict(zip(stacked[:1] + joined, workspace.reading.log.tables, strict=False))


def _build_card(workspace: Workspace, file: DraftFile, source: NamedTable | None) -> FileCard:
    log = workspace.reading.log
    other_columns = [name for other in log.tables if other is not source for name in other.table.names]
    table = preview = join = None
    if source:
        table = source.table
        preview = preview_rows(table, np.arange(min(len(table), _PREVIEW_ROWS)))
        join = log.joins.get(source.role)
    return FileCard(
        file=file,
        can_be_table=file.path is not None and (file.path.is_dir() or is_table_file(file.path)),
        settings=_build_setting_menus(workspace, file),
        table=table,
        preview=preview,
        join=join,
        other_columns=list(dict.fromkeys(other_columns)),
        other_key=_find_key_source(workspace, join.first_key) if join else "",
    )


def _find_key_source(workspace: Workspace, key: str) -> str:
    """Return the column from which a key was extracted, or else the key itself."""
    for column, pattern in workspace.effective_options.get("extract", {}).items():
        if "{" + key in pattern:
            return column
    return key


def _build_setting_menus(workspace: Workspace, file: DraftFile) -> dict[str, SelectMenu]:
    titles_by_option = {}
    sheets = list_sheets(file)
    if len(sheets) > 1 and file.use in CASE_TABLE_OPTIONS:
        titles_by_option["sheet"] = {"": "The first that fits"} | {name: name for name in sheets}
    if file.use in TABLE_FILE_OPTIONS and file.path and is_text_file(file.path):
        titles_by_option["encoding"] = dict(_ENCODINGS)
        titles_by_option["separator"] = dict(_SEPARATORS)
    menus = {}
    for option, titles in titles_by_option.items():
        value = get_file_setting(workspace.draft.options, option, file)
        titles.setdefault(value, value)  # a study file may state one that the menu lacks
        menus[option] = SelectMenu(value, titles)
    return menus


def _get_requested_file(workspace: Workspace) -> DraftFile:
    for file in list_draft_files(workspace.draft):
        if file.path_text == request.form["file"]:
            return file
    raise InputError("That file is no longer part of the study.")


def _start_new_draft(workspace: Workspace) -> Draft:
    """Reset the view, and return an empty draft."""
    workspace.view = ViewState()
    return workspace.create_empty_draft()


@register_action(blueprint)
def drop(workspace: Workspace) -> str:
    """Add dropped files, which replace the example if that is open, and return the step to go to."""
    dropped = [(upload.filename or "", upload.stream) for upload in request.files.getlist("files")]
    is_example = any(Path(path).parent == DEMO_STUDY.parent for path in workspace.draft.access.trusted)
    before = _start_new_draft(workspace) if is_example else workspace.draft
    had_problems = bool(workspace.problems)
    workspace.change(new_files.add_dropped_files(before, dropped, workspace.uploads), "Adding files")

    opened = workspace.draft.study_file_name
    toml_names = [get_file_name(name) for name, _ in dropped if is_study_file(name)]
    if opened in toml_names and (before.options or len(toml_names) > 1):
        workspace.remark = f"Opened {opened}."
        if before.options:
            workspace.remark += (
                " It takes the place of your earlier choices and answers, which Undo brings back."
            )

    if opened and not workspace.problems and (toml_names or had_problems):
        return "results"
    if len(list_draft_files(workspace.draft)) > 1:
        return "files"
    return find_step(workspace.problems[0]) if workspace.problems else "columns"


@register_action(blueprint)
def answer_correction(workspace: Workspace) -> None:
    """Apply the answer to the question whether a dropped file replaces one that is in use."""
    name = request.form["file"]
    answer = request.form["answer"]
    question = next((question for question in workspace.questions if question.path.name == name), None)
    if question is None:
        raise InputError("That question has been answered already.")
    draft, uploads = workspace.draft, workspace.uploads
    if answer == "replace":
        _replace_original(workspace, question, request.form.get("original"))
    elif answer == "add":
        workspace.change(new_files.add_pending_files(draft, [question.path], uploads), f"Adding {name}")
    elif answer == "add_all":
        paths = [question.path for question in workspace.questions]
        workspace.change(new_files.add_pending_files(draft, paths, uploads), "Adding the new files")
    elif answer == "discard":
        workspace.change(new_files.discard_pending_files(draft, [question.path]), f"Leaving out {name}")


def _replace_original(
    workspace: Workspace, question: new_files.CorrectionQuestion, label: str | None
) -> None:
    name = question.path.name
    old = next((original for original in question.originals if original.label == label), None)
    if old is None:
        raise InputError(f"Choose the old file that {name} replaces.")
    draft = new_files.replace_original(workspace.draft, question.path, old, workspace.uploads)
    workspace.change(draft, f"Replacing {old.label}")
    if old.label in workspace.draft.replaced_files:
        workspace.remark = workspace.draft.saving_advice
    else:
        workspace.remark = f"The new {name} has replaced {old.label}."


@register_action(blueprint)
def open_example(workspace: Workspace) -> str:
    """Open the simulated study, and go to its results."""
    draft = new_files.open_in_place(_start_new_draft(workspace), [DEMO_STUDY])
    # Its files lie inside the package, which is no place to put a saved study file.
    workspace.change(draft.with_access(home=None), "Opening the example")
    workspace.saved_draft = workspace.draft
    return "results"


@register_action(blueprint)
def start_again(workspace: Workspace) -> None:
    """Remove all files and options, as one step for Undo."""
    workspace.change(_start_new_draft(workspace), "Starting again")


@register_action(blueprint)
def set_use(workspace: Workspace) -> None:
    """Set what a file is for."""
    file = _get_requested_file(workspace)
    options = assign_use(workspace.draft.options, file.path_text, request.form["use"])
    workspace.replace_options(options, f"The use of {file.name}")


@register_action(blueprint)
def remove(workspace: Workspace) -> None:
    """Take a file out of the study."""
    file = _get_requested_file(workspace)
    workspace.change(remove_file(workspace.draft, file, workspace.uploads), f"Removing {file.name}")


@register_action(blueprint)
def change_setting(workspace: Workspace) -> None:
    """Set a file's sheet, encoding or separator."""
    file = _get_requested_file(workspace)
    option = request.form["setting"]
    options = set_file_setting(workspace.draft.options, option, file, request.form["value"])
    workspace.replace_options(options, f"The {option} of {file.name}")


@register_action(blueprint)
def set_join_key(workspace: Workspace) -> None:
    """Join a file by its column `theirs` to the column `ours` of another file."""
    file = _get_requested_file(workspace)
    ours, theirs = request.form["ours"], request.form["theirs"]
    joined = _match_files_to_tables(workspace, list_draft_files(workspace.draft))[file]
    sources = workspace.reading.log.tables
    tables = [source.table for source in sources if source is not joined and source.table.has(ours)]
    if not (ours and theirs and tables):
        raise InputError("Choose a column on each side: the two that hold the same identifiers.")
    options = assign_join_key(workspace.draft.options, tables[0], ours, joined.table, theirs)
    workspace.replace_options(options, f"The key of {file.name}")
