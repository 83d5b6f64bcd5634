"""A table with several rows for a case, one for each rater or run, becomes one entry for each case."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from clineval.errors import InputError, Problem, did_you_mean
from clineval.inputs.cases import Flags, Ints
from clineval.inputs.layout.columns import Layout, RaterColumns
from clineval.inputs.layout.readers import with_own_columns
from clineval.inputs.layout.roles import check_raters, people, with_later_choices
from clineval.inputs.layout.runs import Repeats
from clineval.inputs.limits import MAX_RATERS, check_size
from clineval.inputs.log import Log
from clineval.inputs.tables.column import BLANK, Column, Labels, one_for_each, repeated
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
    for each in (column, key) if options.rater else (key,):
        if (blank := (each.distinct().codes < 0) & column.present).any():
            message = f"Column {each.locate(blank)} is blank. With {rows_by}, each row needs its case"
            log.problems.append(each.problem(message + (" and its rater." if options.rater else "."), blank))
    log.stop_on_problems()
    case_of = _numbered_by_first_row(cases.codes)
    first_rows = np.unique(case_of, return_index=True)[1]

    def of_case(column: Column) -> Column:
        return _one_value_each(column, case_of, cases, log)

    if options.rater:
        log.columns_used["rater"] = column.name
        named = list(_named_raters(column, models, table, options, log))
    else:
        named = [*((model, model.given) for model in models), *((each, None) for each in people(options))]
    check_raters([rater for rater, _ in named], options)
    repeats = Repeats.of(table, case_of, options, log)
    parts = [
        part
        for rater, own in named
        for part in ([(rater, None)] if own is None else repeats.split(rater, own))
    ]
    check_size(len(first_rows), sum(len(rater.scores) for rater, _ in parts))
    raters = []
    for rater, own in parts:
        with log.collecting():
            if rater.role != "model":
                rater = with_own_columns(rater, table, options, has_rows=own is not None)
            rater = with_later_choices(rater, table, options)
            raters.append(
                rater.mapped(of_case)
                if own is None
                else rater.take(_rows_by_case(own, case_of, key, cases, rater))
            )
    if options.rater or len(first_rows) < len(table):
        whose = "runs" if any(rater.run for rater in raters) else "raters"
        log.flow.append(FlowStep(f"Rows of different {whose} matched into cases", len(first_rows), "cases"))
    truth, case, patient, unit, doctor = (
        None if each is None else of_case(each)
        for each in (layout.truth, layout.case, layout.patient, layout.unit, layout.referred_by)
    )
    factors = {name: (option, of_case(each)) for name, (option, each) in layout.factors.items()}
    viewer = None if layout.viewer is None else layout.viewer.take(first_rows)
    return Layout(
        table.rows[first_rows], truth, case, patient, None, tuple(raters), factors, unit, doctor, viewer
    )


def _numbered_by_first_row(codes: Ints) -> Ints:
    codes = np.where(codes < 0, -1 - np.arange(len(codes)), codes)
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def _named_raters(
    column: Column, shared: list[RaterColumns], table: Table, options: Options, log: Log
) -> Iterator[tuple[RaterColumns, Flags | None]]:
    """Each rater with their rows, or None for a reader who has a column instead."""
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


def _rows_by_case(own: Flags, case_of: Ints, key: Column, cases: Labels, rater: RaterColumns) -> Ints:
    within = f" in {rater.run.column} {rater.run.value}" if rater.run else ""
    if repeats := repeated(
        key,
        Labels(cases.texts, np.where(own, cases.codes, BLANK)),
        f' for the rater "{rater.private_name}", who must have one row for each case{within}. Remove the '
        "duplicates, or name a column that tells the rows apart with the case, run or fold option.",
    ):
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
