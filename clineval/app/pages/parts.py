"""Values for the macros in parts.html: previews of rows, boxes for problems, and the report's blocks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from clineval.app.file_access import get_file_name, list_option_paths
from clineval.app.option_rules import (
    COLUMNS_STEP_OPTIONS,
    FILE_LAYOUT_OPTIONS,
    FILES_STEP_OPTIONS,
    LABELS_STEP_OPTIONS,
    REPORT_STEP_OPTIONS,
)
from clineval.app.workspace import Workspace
from clineval.core.cases import Ints
from clineval.core.errors import Answer, Problem
from clineval.core.flags import format_flag_values
from clineval.core.labels import format_count
from clineval.core.options import Options
from clineval.inputs.asking import strip_answers
from clineval.inputs.log import Log
from clineval.inputs.tables.cell_values import cell_to_text
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Table
from clineval.report import blocks
from clineval.report.blocks import Command, Figure, Heading, Listing, Paragraph, Subhead
from clineval.writers.cells import format_rows, list_spanners
from clineval.writers.html import to_data_url

MAX_MENU_ITEMS = 60
_MAX_PREVIEW_COLUMNS = 80
_MAX_CELL_LENGTH = 120
_MAX_PROBLEM_ROWS = 5
_MAX_PROBLEM_COLUMNS = 6

# The messages name options, as for the command line. These say where the page has them.
_OPTION_HINTS = {
    "truth": "Mark its column under Columns. If it is in another file, drop that file on this page too.",
    "predicted": (
        "Mark the model's columns under Columns, and match its labels or codes under Labels. If they are in "
        "another file, drop that on this page too."
    ),
    "join_on": "Under Files, choose the column of the identifiers on each side.",
    "encoding": "Under Files, try the menu Encoding until the rows read rightly.",
    "codes": "Under Labels, each number has a field for its label.",
    "rename": "Under Labels, each label has a menu that matches it to a class.",
}


class Paging(NamedTuple):
    """The part of a long list that is on show."""

    first: int
    size: int
    total: int


class SelectMenu(NamedTuple):
    """A drop-down menu."""

    selected: str
    titles: dict[str, str]  # by the value that the form sends


class RowPreview(NamedTuple):
    """Some rows of a table, as they were read."""

    titles: list[str]
    rows: list[tuple[int, list[str]]]  # each after its number in the user's spreadsheet
    hidden_column_count: int
    marked_column: str = ""  # the one that has a problem


def preview_rows(
    table: Table, rows: Ints, columns: Sequence[Column] = (), marked_column: str = ""
) -> RowPreview:
    """Return these rows of the table as text: in the given columns, or else in as many as fit."""
    shown = (columns or table.columns)[:_MAX_PREVIEW_COLUMNS]
    cells_by_row = zip(*(format_cells(column, rows) for column in shown), strict=True)
    return RowPreview(
        titles=[column.name for column in shown],
        rows=[
            (int(number), list(cells)) for number, cells in zip(table.rows[rows], cells_by_row, strict=True)
        ],
        hidden_column_count=0 if columns else len(table.columns) - len(shown),
        marked_column=marked_column,
    )


def format_cells(column: Column, rows: Ints) -> list[str]:
    """Return the column's cells in these rows as short texts, before any codes are applied."""
    return [_format_cell(value) for value in replace(column, codes=None).take(rows).get_cells()]


def _format_cell(value: object) -> str:
    if value is None or (pd.api.types.is_scalar(value) and pd.isna(value)):
        return ""
    is_fraction = isinstance(value, float | np.floating) and not value.is_integer()
    text = f"{value:.6g}" if is_fraction else cell_to_text(value)
    return text if len(text) <= _MAX_CELL_LENGTH else text[:_MAX_CELL_LENGTH] + "…"


class AnswerButton(NamedTuple):
    """One answer to a question about the input."""

    title: str
    effect: str  # the options that it sets
    value: str  # what the form sends


@dataclass(frozen=True)
class ProblemBox:
    """A problem of the input, with its rows, its answers, and the step on which it is mended."""

    text: str
    step: str
    hint: str
    option: str | None
    column: str | None
    row_count: int
    preview: RowPreview | None
    answers: list[AnswerButton]
    can_clear: bool  # the user stated the option, and removing it may help


def find_step(problem: Problem) -> str:
    """Return the name of the step on which a problem is mended."""
    option = problem.option
    if option in FILES_STEP_OPTIONS or option in FILE_LAYOUT_OPTIONS:
        return "files"
    if option in LABELS_STEP_OPTIONS:
        return "labels"
    if option in REPORT_STEP_OPTIONS:
        return "report"
    if option in Options.model_fields and option not in COLUMNS_STEP_OPTIONS:
        return "options"
    return "columns"


def build_problem_boxes(workspace: Workspace) -> list[ProblemBox]:
    """Return a box for each problem.

    If the first is a question, it is shown alone, as in `init`, since its answer may settle the rest.
    """
    problems = workspace.problems
    if problems and problems[0].answers:
        problems = problems[:1]
    options = workspace.draft.options
    file_options = {option for option, _ in list_option_paths(options)} - {"codes"}
    clearable_options = options.keys() - file_options - {"checklist"}
    return [
        ProblemBox(
            text=strip_answers(problem) if problem.answers else problem.message,
            step=find_step(problem),
            hint="" if problem.rows else _OPTION_HINTS.get(problem.option or "", ""),
            option=problem.option,
            column=problem.column,
            row_count=len(problem.rows),
            preview=_preview_problem_rows(problem, workspace.reading.log),
            answers=[_build_answer_button(answer) for answer in problem.answers],
            can_clear=problem.option in clearable_options and not (problem.answers or problem.rows),
        )
        for problem in problems
    ]


def _preview_problem_rows(problem: Problem, log: Log) -> RowPreview | None:
    """Return the first rows that a problem is about. Several files have a row 3; the message says which."""
    sources = [
        source for source in log.tables if problem.column is None or problem.column in source.table.names
    ]
    sources = [source for source in sources if source.file in problem.message] or sources
    if not problem.rows or not sources:
        return None
    table = sources[0].table
    column = next((column for column in table.columns if column.name == problem.column), table.columns[0])
    rows = np.flatnonzero(np.isin(table.rows, problem.rows))
    if not isinstance(column.file, str):  # the table was stacked from several files
        files = column.file if column.picks is None else column.file[column.picks]
        rows = rows[[Path(name).name in problem.message for name in files[rows]]]
    if not len(rows):
        return None
    rows = rows[:_MAX_PROBLEM_ROWS]
    if not problem.column:
        return preview_rows(table, rows)
    columns = [other for other in table.columns if other is not column]
    columns.insert(1, column)  # after the first, which usually identifies the case
    return preview_rows(table, rows, columns[:_MAX_PROBLEM_COLUMNS], problem.column)


def _build_answer_button(answer: Answer) -> AnswerButton:
    effect = "; ".join(
        f"{name}: {', '.join(format_flag_values(value))}" for name, value in answer.options.items()
    )
    return AnswerButton(answer.meaning[:1].upper() + answer.meaning[1:], effect, repr(answer))


_BLOCK_KINDS = {
    Heading: "heading",
    Command: "command",  # before Paragraph, which is its base class
    Paragraph: "paragraph",
    Listing: "list",
    blocks.ReportTable: "table",
    Figure: "figure",
    Subhead: "subhead",
}


def _get_block_kind(block: object) -> str:
    """Return the templates' name for a block or a table's subhead; empty for anything else."""
    return next((kind for block_type, kind in _BLOCK_KINDS.items() if isinstance(block, block_type)), "")


TEMPLATE_FUNCTIONS: dict[str, Any] = {
    "get_block_kind": _get_block_kind,
    "format_rows": lambda table: format_rows(table, {}),
    "list_spanners": list_spanners,
    "encode_image": to_data_url,
    "get_file_name": get_file_name,
    "format_count": format_count,
}
