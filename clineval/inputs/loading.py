"""The whole input step: from what the user gave to a checked study."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clineval.errors import InputError, Problem, about
from clineval.inputs.coding.build import coded_cases
from clineval.inputs.coding.class_options import ClassOptions
from clineval.inputs.layout.arrange import arranged
from clineval.inputs.layout.roles import case_columns, model_columns, private_columns
from clineval.inputs.layout.where import filtered
from clineval.inputs.limits import MAX_ROWS
from clineval.inputs.log import Log
from clineval.inputs.study import Source, Study
from clineval.inputs.study_file import is_study_file, read_study_file
from clineval.inputs.tables.arrays import ArrayColumns
from clineval.inputs.tables.files import FileSettings, is_workbook, read_file, sheet_names
from clineval.inputs.tables.grid import without_total_row
from clineval.inputs.tables.join import Named, joined
from clineval.inputs.tables.matrix import as_counted_rows, looks_like_a_matrix
from clineval.inputs.tables.table import CONVENTIONAL_KEYS, Table, content_hash, from_frame
from clineval.labels import chosen_label, find_label, label_key
from clineval.options import SEPARATOR_NAMES, Options, validated
from clineval.results.reading import FlowStep

_MATRIX_HINT = (
    "The table looks like a confusion matrix. If it is one, say which way it runs with the matrix option: "
    "--matrix truth-in-rows or --matrix truth-in-columns."
)


def load(table: Any = None, **given: Any) -> tuple[Study, Options]:
    """Read and check a table, a study file or plain arrays. Keywords override the study file."""
    log = Log()
    if is_study_file(table):
        table, written = read_study_file(Path(table), log)
        given = written | {key: value for key, value in given.items() if value is not None}
    rows, options = gathered(table, given, log)
    if options.matrix is None:
        log.flow.append(FlowStep("Rows read", len(rows), "rows"))
        try:
            study = _study(rows, options, given.get("costs"), log)
        except InputError as error:
            if not looks_like_a_matrix(rows):
                raise
            raise InputError(Problem(_MATRIX_HINT, "matrix"), *error.problems) from None
    else:
        with about("matrix"):
            rows = as_counted_rows(rows, options.matrix == "truth-in-rows", log)
        log.flow.append(FlowStep("Cells", len(rows), "rows"))
        study = _study(rows, options.model_copy(update={"count": "count"}), given.get("costs"), log)
        flow = (FlowStep("Cases in the confusion matrix", len(study.cases), "cases"),)
        study = replace(study, flow=flow, columns_used={"matrix": options.matrix})
    return study, options


def gathered(source: Any, given: Mapping[str, Any], log: Log) -> tuple[Table, Options]:
    """The validated options, and one table that holds every file, DataFrame and array."""
    arrays = ArrayColumns()
    others = _to_join(given.get("join"))
    raw = arrays.named(given) | {"join": [each for _, each in others if not isinstance(each, pd.DataFrame)]}
    if isinstance(raw.get("costs"), pd.DataFrame):
        del raw["costs"]
    options = validated(raw)
    if options.matrix is not None and not isinstance(source, str | PathLike):
        source = _matrix_frame(source, options)
    reader = _Reader(options, [source, *(each for _, each in others)], log)
    with about("table"):
        first = None if source is None else reader.read(source, "table")
    table = arrays.added_to(None if first is None else first.table)
    if first is None or table is not first.table:
        log.sources.append(Source("arrays", content_hash(table)))
    if not 0 < len(table) <= MAX_ROWS:
        raise InputError(
            f"The table must have from 1 to {MAX_ROWS:,} rows, got {len(table):,}.", option="table"
        )
    if not others:
        return table, options
    with about("join"):
        named = [
            reader.read(each, f"joined table {number}", name) for number, (name, each) in enumerate(others, 1)
        ]
    return joined(
        Named(table, "", "the arrays") if first is None else first._replace(table=table), named, options, log
    )


def _to_join(join: Any) -> list[tuple[str | None, Any]]:
    """Each table to join, with the name that a mapping gives it."""
    if isinstance(join, Mapping):
        return [(str(name), each) for name, each in join.items()]
    return [(None, each) for each in (join if isinstance(join, list | tuple) else [join]) if each is not None]


def _matrix_frame(source: Any, options: Options) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return _with_row_labels(source)
    size = len(options.classes)
    if np.asarray(source, dtype=object).shape != (size, size):
        raise InputError(
            "A confusion matrix given as an array must be square, with classes naming its rows in order.",
            option="classes",
        )
    return pd.DataFrame(source, index=list(options.classes), columns=list(options.classes))


def _with_row_labels(frame: pd.DataFrame) -> pd.DataFrame:
    """In a matrix of numbers alone, the index holds the labels, even if they are 0, 1, 2."""
    unnamed = frame.index.names == [None] and all(dtype.kind in "fiu" for dtype in frame.dtypes)
    labelled = not isinstance(frame.index, pd.RangeIndex) or frame.shape[0] == frame.shape[1]
    return frame.rename_axis("(row names)") if unnamed and labelled else frame


class _Reader:
    """Reads each of a study's tables with the options that they share."""

    def __init__(self, options: Options, sources: list[Any], log: Log) -> None:
        self._options, self._log = options, log
        named = (
            options.truth,
            options.predicted,
            options.case,
            options.patient,
            options.rater,
            options.count,
        )
        wanted = [*filter(None, named), *(() if options.rater else options.readers)]
        self._wanted = set() if options.matrix else {label_key(name) for name in wanted} | CONVENTIONAL_KEYS
        self._with_sheet: list[Path] = []
        if options.sheet is not None:
            books = [
                Path(each) for each in sources if isinstance(each, str | PathLike) and is_workbook(Path(each))
            ]
            if not books:
                raise InputError(
                    f'sheet is "{options.sheet}", but none of the tables is a workbook.', option="sheet"
                )
            fitting = [
                book
                for book in books
                if book.is_file() and find_label(options.sheet, sheet_names(book)) is not None
            ]
            self._with_sheet = fitting or books

    def read(self, source: Any, role: str, name: str | None = None) -> Named:
        if isinstance(source, str | PathLike):
            path = Path(source)
            sheet = self._options.sheet if path in self._with_sheet else None
            separator = self._options.separator
            settings = FileSettings(sheet, self._options.encoding, SEPARATOR_NAMES.get(separator, separator))
            table = read_file(path, settings, self._wanted, role, self._log)
            table = table if self._options.matrix else without_total_row(table, self._log)
            return Named(table, name or Path(path.name.removesuffix(".gz")).stem, path.name)
        if not isinstance(source, pd.DataFrame):
            raise InputError(
                f"The {role} must be a pandas DataFrame or the path of a file, got {type(source).__name__}. "
                "Give arrays by keyword, as in truth=y, predicted=calls."
            )
        table = from_frame(source)
        self._log.sources.append(Source(role, content_hash(table)))
        return Named(table, name or role, name or f"the {role}")


def _costs_table(frame: Any, options: Options, log: Log) -> Table | None:
    if options.costs is not None:
        return read_file(options.costs, FileSettings(encoding=options.encoding), (), "costs", log)
    if not isinstance(frame, pd.DataFrame):
        return None
    table = from_frame(_with_row_labels(frame))
    log.sources.append(Source("costs", content_hash(table)))
    return table


def _study(table: Table, options: Options, costs_frame: Any, log: Log) -> Study:
    private = private_columns(table, options)
    table = filtered(table, options.where, private, log)
    if log.problems:
        # The rows are not yet the right ones, so only the columns can be judged.
        model_columns(table, case_columns(table, options, log), options, log)
        log.stop_on_problems()
    layout = arranged(table, options, log)
    cases, identities, meanings = coded_cases(layout, private, options, log)
    if options.lead is not None:
        with about("lead"):
            lead = chosen_label("model", options.lead, [model.name for model in cases.with_role("model")])
        cases = replace(cases, raters=tuple(sorted(cases.raters, key=lambda rater: rater.name != lead)))
    cohort = None if options.cohort is None else table.column(options.cohort).name
    class_options = ClassOptions(cases, meanings, log)
    found: dict[str, Any] = {}
    with log.collecting("families"):
        if options.families:
            found["families"] = class_options.families(options.families)
    with log.collecting("target_mix"):
        if options.target_mix:
            found["target_mix"] = class_options.target_mix(options.target_mix, cohort)
    with log.collecting("training_mix"):
        if options.training_mix:
            headers = [label for rater in layout.raters for label, _ in rater.scores]
            found["training_mix"] = class_options.training_mix(options.training_mix, headers)
    log.stop_on_problems()
    with about("costs"):
        if (costs := _costs_table(costs_frame, options, log)) is not None:
            found["costs"] = class_options.costs(costs)
        log.stop_on_problems()
    by = tuple(dict.fromkeys(table.column(name).name for name in options.by))
    return Study(
        cases,
        tuple(log.flow),
        log.notes,
        log.columns_used,
        tuple(log.sources),
        identities,
        cohort,
        by,
        public_where=frozenset(log.public_where),
        **found,
    )
