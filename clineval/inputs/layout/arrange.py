"""From the rows of a wide or a long table to one entry for each case."""

from dataclasses import replace

import numpy as np

from clineval.errors import InputError
from clineval.inputs.layout.columns import Layout, RaterColumns
from clineval.inputs.layout.long import from_long
from clineval.inputs.layout.readers import checked_readers, with_own_columns
from clineval.inputs.layout.roles import case_columns, check_raters, model_columns, people, with_later_choices
from clineval.inputs.layout.unassessed import drop_unassessed
from clineval.inputs.layout.viewer import viewer_column
from clineval.inputs.limits import MAX_ROWS, check_size
from clineval.inputs.log import Log
from clineval.inputs.tables.column import Column, repeated
from clineval.inputs.tables.matrix import whole_counts
from clineval.inputs.tables.table import Table
from clineval.labels import counted
from clineval.options import Options
from clineval.results.reading import FlowStep

_ONE_ROW_EACH = (
    ", but each case must have one row. Remove the duplicates; or, if the rows are slides of one person, "
    "give the column as patient; or, if they are calls by different raters, name their column with the "
    "rater option."
)


def arranged(table: Table, options: Options, log: Log) -> Layout:
    layout = case_columns(table, options, log)
    if options.viewer:
        with log.collecting():
            layout = replace(layout, viewer=viewer_column(table, options.viewer))
    models = model_columns(table, layout, options, log)
    is_long = options.rater or options.run or (options.fold and options.case)
    layout = (from_long if is_long else _wide)(table, layout, models, options, log)
    if options.readers or options.aided:
        log.columns_used["readers"] = counted(
            sum(rater.role == "reader" for rater in layout.raters), "reader"
        )
    if not log.problems:
        with log.collecting():
            layout = replace(layout, raters=checked_readers(layout.raters, table, options, log))
    if layout.raters:
        given = np.logical_or.reduce([rater.given for rater in layout.raters])
        layout = drop_unassessed(layout, given, "no prediction", options, log)
    return layout if layout.count is None else _expanded(layout, layout.count, log)


def _wide(table: Table, layout: Layout, models: list[RaterColumns], options: Options, log: Log) -> Layout:
    named = models + people(options)
    raters = []
    for rater in named:
        with log.collecting():
            if rater.role != "model":
                rater = with_own_columns(rater, table, options, has_rows=False)
            raters.append(with_later_choices(rater, table, options))
    if not log.problems:
        with log.collecting():
            check_raters(raters, options)
    if layout.case is not None and (repeats := repeated(layout.case, layout.case.distinct(), _ONE_ROW_EACH)):
        log.problems.append(repeats)
    check_size(len(table), sum(len(rater.scores) for rater in raters))
    return replace(layout, raters=tuple(raters))


def _expanded(layout: Layout, column: Column, log: Log) -> Layout:
    """A row with a count of N is N cases."""
    with log.collecting():
        counts = whole_counts(column)
        if (blank := np.isnan(counts)).any():
            raise InputError(
                column.problem(f"Column {column.locate(blank)} is blank. Write the count, or 0.", blank)
            )
        if not 0 < counts.sum() <= MAX_ROWS:
            message = f"The counts must add up to between 1 and {MAX_ROWS:,} cases, got {counts.sum():,.0f}."
            raise InputError(column.problem(message))
        check_size(int(counts.sum()), sum(len(rater.scores) for rater in layout.raters))
        log.flow.append(FlowStep("Counts expanded into cases", int(counts.sum()), "cases"))
        return layout.take(np.repeat(np.arange(len(counts)), counts.astype(np.int64)))
    return layout
