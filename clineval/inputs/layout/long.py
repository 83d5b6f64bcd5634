"""A table with several rows for a case, one for each rater or run, becomes one entry for each case."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from clineval.errors import InputError, Problem, did_you_mean
from clineval.inputs.cases import Flags, Ints, separate_blanks
from clineval.inputs.layout.columns import Layout, RaterColumns, refuse_cells
from clineval.inputs.layout.readers import with_own_columns
from clineval.inputs.layout.roles import check_raters, people
from clineval.inputs.layout.runs import RaterRows, split_into_runs
from clineval.inputs.limits import MAX_RATERS, check_size
from clineval.inputs.log import Log
from clineval.inputs.tables.column import Column, one_for_each, repeated
from clineval.inputs.tables.label_codes import BLANK, Labels
from clineval.inputs.tables.table import Table
from clineval.labels import find_label, natural_order, quoted
from clineval.options import Options
from clineval.results.reading import FlowStep


def from_long(table: Table, layout: Layout, models: list[RaterColumns], options: Options, log: Log) -> Layout:
    """With a rater column, `models` holds the columns that all raters share."""
    rows_by = "rater" if options.rater else "run" if options.run else "fold"
    with log.collecting():
        column = table.column(str(getattr(options, rows_by)), rows_by)
    key = layout.case if layout.case is not None else layout.patient
    if key is None and options.case is None:
        message = (
            f"With {rows_by}, name the column that says which rows are the same case, with the case option."
        )
        log.problems.append(Problem(message, "case"))
    log.stop_on_problems()
    assert key is not None
    cases = key.distinct()
    # A row that came only from a joined file has no rater, and is counted later as having no prediction.
    needs = "its case and its rater" if options.rater else "its case"
    for each in (column, key) if options.rater else (key,):
        with log.collecting():
            blank = (each.distinct().codes < 0) & column.present
            refuse_cells(each, blank, f"is blank. With {rows_by}, each row needs {needs}.")
    log.stop_on_problems()
    case_of = pd.factorize(separate_blanks(cases.codes))[0]
    first_rows = np.unique(case_of, return_index=True)[1]

    def of_case(column: Column) -> Column:
        return _one_value_each(column, case_of, cases, log)

    if options.rater:
        log.columns_used["rater"] = column.name
        named = list(_named_raters(column, models, table, options, log))
    else:
        named = [*((model, model.given) for model in models), *((each, None) for each in people(options))]
    check_raters([rater for rater, _ in named], options)
    parts = list(split_into_runs(named, table, case_of, options, log))
    check_size(len(first_rows), sum(len(rater.scores) for rater, _ in parts))
    raters = []
    for rater, own in parts:
        with log.collecting():
            rater = with_own_columns(rater, table, options, has_rows=own is not None)
            if own is None:
                raters.append(rater.mapped(of_case))
            else:
                raters.append(rater.take(rows_by_case(key, cases, case_of, own, _one_row_each(rater))))
    if options.rater or len(first_rows) < len(table):
        whose = "runs" if any(rater.run for rater in raters) else "raters"
        log.flow.append(FlowStep(f"Rows of different {whose} matched into cases", len(first_rows), "cases"))
    # The rows of a case need not agree on their address in the viewer.
    viewer = None if layout.viewer is None else layout.viewer.take(first_rows)
    described = replace(layout, count=None, viewer=None).mapped(of_case)
    return replace(described, rows=table.rows[first_rows], raters=tuple(raters), viewer=viewer)


def _named_raters(
    column: Column, shared: list[RaterColumns], table: Table, options: Options, log: Log
) -> Iterator[RaterRows]:
    """Yield the models in order of name and then the readers, each with their rows."""
    who = column.distinct()
    if len(who.texts) > MAX_RATERS:
        message = (
            f'Column "{column.name}" has {len(who.texts):,} different raters, and the limit is {MAX_RATERS}.'
        )
        raise InputError(column.problem(message))
    readers = [(reader, find_label(reader.private_name, who.texts)) for reader in people(options)]
    for reader, place in readers:
        if place is None and not table.has(name := reader.private_name):
            message = (
                f'No row has the rater "{name}".{did_you_mean(name, who.texts)} The raters are '
                f"{quoted(who.texts)}."
            )
            log.problems.append(Problem(message, reader.option))
    rest = set(range(len(who.texts))) - {place for _, place in readers}
    if rest and not shared:
        others = quoted(who.texts[place] for place in sorted(rest))
        message = f"{others} have no calls or probabilities. Name those, or list these raters in readers."
        log.problems.append(Problem(message, "predicted"))
    log.stop_on_problems()
    for place in sorted(rest, key=lambda place: natural_order(who.texts[place])):
        yield replace(shared[0], name=who.texts[place], private_name=who.texts[place]), who.codes == place
    for reader, place in readers:
        if place is not None and shared:
            reader = replace(reader, choices=shared[0].choices, scores=shared[0].scores)
        yield reader, None if place is None else who.codes == place


def _one_row_each(rater: RaterColumns) -> str:
    within = f" in {rater.run.column} {rater.run.value}" if rater.run else ""
    return (
        f' for the rater "{rater.private_name}", who must have one row for each case{within}. Remove the '
        "duplicates, or name a column that tells the rows apart with the case, run or fold option."
    )


def rows_by_case(key: Column, cases: Labels, case_of: Ints, own: Flags, sequel: str) -> Ints:
    """Return one rater's row for each case, or BLANK. A case with two is an error that ends with `sequel`."""
    if repeats := repeated(key, Labels(cases.texts, np.where(own, cases.codes, BLANK)), sequel):
        raise InputError(repeats)
    rows = np.full(case_of.max() + 1, BLANK)
    rows[case_of[own]] = np.flatnonzero(own)
    return rows


def _one_value_each(column: Column, case_of: Ints, cases: Labels, log: Log) -> Column:
    """What the rows of a case say about it. They may leave it blank, but not disagree."""
    rows, torn = one_for_each(column, case_of)
    if torn.any():
        names = [cases.texts[code] for code in np.unique(cases.codes[torn])]
        message = (
            f"Column {column.locate(torn)} differs between the rows of one case: {quoted(names, 3)}. "
            "It describes the case, so all its rows must agree."
        )
        if column.option == "cohort":
            message += " If each fold has its own split, keep the test rows with where instead."
        log.problems.append(column.problem(message, torn))
    return column.take(rows)
