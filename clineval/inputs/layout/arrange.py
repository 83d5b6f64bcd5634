"""From the rows of a wide or a long table to one entry for each case."""

from dataclasses import replace

import numpy as np

from clineval.errors import InputError
from clineval.inputs.cases import Flags
from clineval.inputs.layout.columns import Layout, RaterColumns, refuse_cells
from clineval.inputs.layout.long import from_long
from clineval.inputs.layout.readers import checked_readers, with_own_columns
from clineval.inputs.layout.roles import case_columns, check_raters, model_columns, people
from clineval.inputs.limits import MAX_ROWS, check_size
from clineval.inputs.log import Log
from clineval.inputs.tables.column import Column, repeated
from clineval.inputs.tables.matrix import whole_counts
from clineval.inputs.tables.table import Table
from clineval.labels import counted
from clineval.options import Options
from clineval.results.doubts import Doubt, Informs
from clineval.results.reading import FlowStep

_ONE_ROW_EACH = (
    ", but each case must have one row. Remove the duplicates; or, if the rows are slides of one person, "
    "give the column as patient; or, if they are calls by different raters, name their column with the "
    "rater option."
)


def arranged(table: Table, options: Options, log: Log) -> Layout:
    layout = case_columns(table, options, log)
    models = model_columns(table, layout, options, log)
    is_long = options.rater or options.run or (options.fold and options.case)
    layout = (from_long if is_long else _wide)(table, layout, models, options, log)
    if options.readers or options.aided:
        n_readers = sum(rater.role == "reader" for rater in layout.raters)
        log.columns_used["readers"] = counted(n_readers, "reader")
    if not log.problems:
        with log.collecting():
            layout = replace(layout, raters=checked_readers(layout.raters, table, options, log))
    if layout.raters:
        given = np.logical_or.reduce([rater.given for rater in layout.raters])
        layout = drop_unassessed(layout, given, "no prediction", options, log)
    return layout if layout.count is None else _expanded(layout, layout.count, log)


def _wide(table: Table, layout: Layout, models: list[RaterColumns], options: Options, log: Log) -> Layout:
    raters = []
    for rater in models + people(options):
        with log.collecting():
            raters.append(with_own_columns(rater, table, options, has_rows=False))
    if not log.problems:
        with log.collecting():
            check_raters(raters, options)
    if layout.case is not None and (repeats := repeated(layout.case, layout.case.distinct(), _ONE_ROW_EACH)):
        log.problems.append(repeats)
    check_size(len(table), sum(len(rater.scores) for rater in raters))
    return replace(layout, raters=tuple(raters))


def drop_unassessed(layout: Layout, assessed: Flags, reason: str, options: Options, log: Log) -> Layout:
    """Leave out the cases that no model or reader assessed, as when a joined file lists more than those.

    They stay if they belong in the denominator of a locked answer rate.
    """
    kept = assessed
    has_locked_test = options.locked or (options.aim and options.cohort)
    if has_locked_test and layout.count is None and Doubt.NO_PREDICTION.key not in options.accept:
        cohort = np.zeros(len(assessed)) if layout.cohort is None else layout.cohort.distinct().codes
        kept = np.isin(cohort, cohort[assessed])
    if kept.all():
        return layout
    has_model = any(rater.role == "model" for rater in layout.raters)
    layout = layout.take(np.flatnonzero(kept))
    log.exclude(Doubt.NO_PREDICTION if has_model else Informs.NOTE, reason, layout)
    return layout


def _expanded(layout: Layout, column: Column, log: Log) -> Layout:
    """A row with a count of N is N cases."""
    with log.collecting():
        counts = whole_counts(column)
        refuse_cells(column, np.isnan(counts), "is blank. Write the count, or 0.")
        if not 0 < counts.sum() <= MAX_ROWS:
            message = f"The counts must add up to between 1 and {MAX_ROWS:,} cases, got {counts.sum():,.0f}."
            raise InputError(column.problem(message))
        check_size(int(counts.sum()), sum(len(rater.scores) for rater in layout.raters))
        log.flow.append(FlowStep("Counts expanded into cases", int(counts.sum()), "cases"))
        return layout.take(np.repeat(np.arange(len(counts)), counts.astype(np.int64)))
    return layout
