"""From the rows of a wide or a long table to one entry for each case."""

from dataclasses import replace

import numpy as np

from clineval.errors import InputError, Problem, did_you_mean
from clineval.inputs.cases import Flags, Ints
from clineval.inputs.layout.columns import Layout, RaterColumns
from clineval.inputs.layout.roles import (
    RATER_COLUMN,
    case_columns,
    check_raters,
    model_columns,
    people,
    with_later_choices,
)
from clineval.inputs.limits import MAX_RATERS, MAX_ROWS
from clineval.inputs.log import Log
from clineval.inputs.study import FlowStep
from clineval.inputs.tables.column import BLANK, Column, Labels
from clineval.inputs.tables.join import repeated
from clineval.inputs.tables.matrix import whole_counts
from clineval.inputs.tables.table import Table
from clineval.labels import counted, find_label, label_key, natural_order, quoted
from clineval.options import Options


def arranged(table: Table, options: Options, log: Log) -> Layout:
    layout = case_columns(table, options, log)
    models = model_columns(table, layout, options, log)
    if options.rater is None:
        layout = _wide(table, layout, models, options, log)
    else:
        layout = _long(table, layout, models, options, log)
    if options.readers or options.aided:
        log.columns_used["readers"] = counted(
            sum(rater.role == "reader" for rater in layout.raters), "reader"
        )
    if layout.raters and not (given := np.logical_or.reduce([rater.given for rater in layout.raters])).all():
        layout = layout.take(np.flatnonzero(given))
        log.exclude("no prediction in the joined tables", len(layout.rows))
    return layout if layout.count is None else _expanded(layout, layout.count, log)


def _wide(table: Table, layout: Layout, models: list[RaterColumns], options: Options, log: Log) -> Layout:
    named = models + people(options)
    raters = []
    for rater in named:
        with log.collecting():
            if rater.role != "model":
                rater = replace(rater, choices=(table.column(rater.private_name, rater.option, "readers"),))
            raters.append(with_later_choices(rater, table, options))
    if not log.problems:
        with log.collecting():
            check_raters(raters, options)
    if layout.case is None:
        _warn_if_stacked(table, layout, log)
    elif repeats := repeated(
        layout.case,
        layout.case.distinct(),
        ", but each case must have one row. Remove the duplicates; or, if the rows are slides "
        "of one person, give the column as patient; or, if they are calls by different raters, name "
        "their column with the rater option.",
    ):
        log.problems.append(repeats)
    return replace(layout, raters=tuple(raters))


def _warn_if_stacked(table: Table, layout: Layout, log: Log) -> None:
    for name in filter(lambda name: RATER_COLUMN.fullmatch(label_key(name)), table.names):
        who = table.column(name).distinct()
        if layout.patient is None:
            stacked = len(who.texts) > 1 and len(set(who.counts())) == 1 and who.counts()[0] > 1
        else:
            patients = layout.patient.distinct().codes
            pairs = np.unique(np.column_stack([patients, who.codes]), axis=0)
            stacked = len(pairs) >= 1.5 * len(np.unique(patients))
        if stacked and name not in layout.factors:
            log.warn(
                f"The rows seem to be calls on the same cases by {len(who.texts)} raters, named in column "
                f'"{name}", and were pooled as if one model had made them all.',
                "Give that column as rater, or keep one with where.",
            )


def _long(table: Table, layout: Layout, shared: list[RaterColumns], options: Options, log: Log) -> Layout:
    with log.collecting():
        column = table.column(str(options.rater), "rater")
    key = layout.case if layout.case is not None else layout.patient
    if key is None and options.case is None:
        message = "With rater, name the column that says which rows are the same case, with the case option."
        log.problems.append(Problem(message, "case"))
    log.stop_on_problems()
    assert key is not None
    log.columns_used["rater"] = column.name
    # A row that came only from a joined file has no rater, and is counted later as having no prediction.
    who, cases = column.distinct(), key.distinct()
    for each, found in ((column, who), (key, cases)):
        if (blank := (found.codes < 0) & column.present).any():
            message = (
                f"Column {each.locate(blank)} is blank. With rater, each row needs its rater and its case."
            )
            log.problems.append(each.problem(message, blank))
    if len(who.texts) > MAX_RATERS:
        message = (
            f'Column "{column.name}" has {len(who.texts):,} different raters, and the limit is {MAX_RATERS}.'
        )
        raise InputError(column.problem(message))
    log.stop_on_problems()
    case_of = _numbered_by_first_row(cases.codes)
    first_rows = np.unique(case_of, return_index=True)[1]

    def of_case(column: Column) -> Column:
        return _one_value_each(column, case_of, first_rows, cases, log)

    raters = []
    for rater, place in _long_raters(who, table, options, log):
        if place is None:
            raters.append(replace(rater, choices=(of_case(table.column(rater.private_name, rater.option)),)))
            continue
        with log.collecting():
            rows = _rows_by_case(who.codes == place, case_of, key, cases, rater.private_name)
            if rater.role != "model" and not shared[0].choices:
                raise InputError(
                    "Readers give calls: name their column with the predicted option.", option="predicted"
                )
            rater = replace(
                rater, choices=shared[0].choices, scores=shared[0].scores if rater.role == "model" else []
            )
            raters.append(with_later_choices(rater, table, options).take(rows))
    log.flow.append(FlowStep("Rows of different raters matched into cases", len(first_rows), "cases"))
    truth, case, patient = (
        None if each is None else of_case(each) for each in (layout.truth, layout.case, layout.patient)
    )
    factors = {name: (option, of_case(each)) for name, (option, each) in layout.factors.items()}
    return Layout(table.rows[first_rows], truth, case, patient, None, tuple(raters), factors)


def _numbered_by_first_row(codes: Ints) -> Ints:
    codes = np.where(codes < 0, -1 - np.arange(len(codes)), codes)
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def _long_raters(
    who: Labels, table: Table, options: Options, log: Log
) -> list[tuple[RaterColumns, int | None]]:
    """Each rater with its code in the rater column, or None for a reader who has a column instead."""
    readers = [(reader, find_label(reader.private_name, who.texts)) for reader in people(options)]
    for reader, place in readers:
        if place is None and not table.has(name := reader.private_name):
            message = (
                f'No row has the rater "{name}".{did_you_mean(name, who.texts)} The raters are '
                f"{quoted(who.texts)}."
            )
            log.problems.append(Problem(message, reader.option))
    log.stop_on_problems()
    rest = set(range(len(who.texts))) - {place for _, place in readers}
    places = sorted(rest, key=lambda place: natural_order(who.texts[place]))
    raters = [
        *((RaterColumns(who.texts[place], "model", who.texts[place]), place) for place in places),
        *readers,
    ]
    check_raters([rater for rater, _ in raters], options)
    return raters


def _rows_by_case(own: Flags, case_of: Ints, key: Column, cases: Labels, rater: str) -> Ints:
    if repeats := repeated(
        key,
        Labels(cases.texts, np.where(own, cases.codes, BLANK)),
        f' for the rater "{rater}", who must have one row for each case. Remove the '
        "duplicates, or name a column that tells the cases apart with the case option.",
    ):
        raise InputError(repeats)
    rows = np.full(case_of.max() + 1, BLANK)
    rows[case_of[own]] = np.flatnonzero(own)
    return rows


def _one_value_each(column: Column, case_of: Ints, first_rows: Ints, cases: Labels, log: Log) -> Column:
    """What the rows of a case say about it. They may leave it blank, but not disagree."""
    codes = column.distinct().codes
    filled = np.flatnonzero(codes >= 0)
    rows = first_rows.copy()
    rows[case_of[filled]] = filled
    torn = np.isin(case_of, case_of[filled][codes[filled] != codes[rows][case_of[filled]]])
    if torn.any():
        names = [cases.texts[code] for code in np.unique(cases.codes[torn])]
        message = (
            f"Column {column.locate(torn)} differs between the rows of one case: {quoted(names, 3)}. "
            "It describes the case, so all raters' rows must agree."
        )
        log.problems.append(column.problem(message, torn))
    return column.take(rows)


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
        log.flow.append(FlowStep("Counts expanded into cases", int(counts.sum()), "cases"))
        return layout.take(np.repeat(np.arange(len(counts)), counts.astype(np.int64)))
    return layout
