"""Each problem of the input, with its rows, its answers, and the step on which it is mended."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clineval.app.editing.further import COLUMN_OPTIONS, FILE_OPTIONS, LABEL_OPTIONS, REPORT_OPTIONS
from clineval.app.pages.parts.rows import Rows, rows_of
from clineval.app.reach import files_in
from clineval.app.workspace import Workspace
from clineval.errors import Answer, Problem
from clineval.flag_text import typed_texts
from clineval.inputs.log import Log
from clineval.inputs.questions import without_answers
from clineval.options import Options

_ROWS_SHOWN, _COLUMNS_SHOWN = 5, 6
# The messages name options, as for the command line. These say where the page has them.
_ON_THE_PAGE = {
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


@dataclass(frozen=True)
class Shown:
    text: str
    step: str
    hint: str
    option: str | None
    column: str | None
    row_numbers: tuple[int, ...]
    rows: Rows | None
    answers: list[tuple[str, str, str]]  # its words, the options that it sets, and what the form sends
    can_clear: bool  # the user stated the option


def step_of(problem: Problem) -> str:
    option = problem.option
    if option in (*FILE_OPTIONS, "reads", "read_by", "matrix"):
        return "files"
    if option in LABEL_OPTIONS:
        return "labels"
    if option in REPORT_OPTIONS:
        return "report"
    return "options" if option in Options.model_fields and option not in COLUMN_OPTIONS else "columns"


def _rows(problem: Problem, log: Log) -> Rows | None:
    """Several files have a row 3, so the message says which is meant."""
    tables = [each for each in log.tables if problem.column is None or problem.column in each.table.names]
    tables = [each for each in tables if each.file in problem.message] or tables
    if not problem.rows or not tables:
        return None
    table = tables[0].table
    column = next((each for each in table.columns if each.name == problem.column), table.columns[0])
    places = np.flatnonzero(np.isin(table.rows, problem.rows))
    if not isinstance(column.file, str):
        files = column.file if column.picks is None else column.file[column.picks]
        places = places[[Path(name).name in problem.message for name in files[places]]]
    others = [each for each in table.columns if each is not column]
    chosen = [*others[:1], column, *others[1 : _COLUMNS_SHOWN - 1]] if problem.column else ()
    return rows_of(table, places[:_ROWS_SHOWN], chosen, problem.column or "") if len(places) else None


def _worded(answer: Answer) -> tuple[str, str, str]:
    sets = "; ".join(f"{name}: {', '.join(typed_texts(value))}" for name, value in answer.options.items())
    return answer.meaning[:1].upper() + answer.meaning[1:], sets, repr(answer)


def shown_problems(work: Workspace) -> list[Shown]:
    """A question that stands first stands alone, as in `init`, since its answer may settle the rest."""
    options, problems = work.draft.options, work.problems
    problems = problems[:1] if problems and problems[0].answers else problems
    with_files = {name for name, _ in files_in(options)} - {"codes"}
    return [
        Shown(
            without_answers(problem) if problem.answers else problem.message,
            step_of(problem),
            "" if problem.rows else _ON_THE_PAGE.get(problem.option or "", ""),
            problem.option,
            problem.column,
            problem.rows,
            _rows(problem, work.reading.log),
            list(map(_worded, problem.answers)),
            problem.option in options.keys() - with_files - {"checklist"}
            and not (problem.answers or problem.rows),
        )
        for problem in problems
    ]
