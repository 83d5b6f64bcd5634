"""Turn the rows of a wide or a long table into one entry for each case.

A wide table has one row for each case. A long table has one for each rater, run or fold of a case.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from clineval.core.cases import Flags, Ints, separate_blanks
from clineval.core.errors import InputError, Problem, suggest_nearest
from clineval.core.labels import find_label, format_count, format_quoted, natural_sort_key
from clineval.core.options import Options
from clineval.inputs.layout.columns import ColumnLayout, RaterColumns, refuse_cells
from clineval.inputs.layout.derived import LONG_TABLE_OPTIONS
from clineval.inputs.layout.readers import (
    add_reader_columns,
    check_reader_options,
    drop_unused_reader_columns,
)
from clineval.inputs.layout.roles import (
    add_later_choices,
    check_raters,
    find_case_columns,
    find_model_columns,
    name_readers,
)
from clineval.inputs.limits import MAX_RATERS, MAX_ROWS, check_size
from clineval.inputs.log import Log
from clineval.inputs.tables.cell_values import BLANK, Labels
from clineval.inputs.tables.column import Column, find_repeated_identifiers, pick_row_per_group
from clineval.inputs.tables.matrix import read_case_counts
from clineval.inputs.tables.table import Table
from clineval.results.doubts import Doubt, Informs
from clineval.results.keys import Level
from clineval.results.reading import FlowStep

# A rater with a mask of its rows in a long table; None for a reader who has a column instead.
_RaterRows = tuple[RaterColumns, Flags | None]

_ONE_ROW_EACH = (
    ", but each case must have one row. Remove the duplicates. If the rows are slides of one person, "
    "give the column as patient. If they are calls by different raters, name their column with the "
    "rater option."
)


def assign_roles(table: Table, options: Options, log: Log) -> ColumnLayout:
    """Return the columns that the options name, by role, with one entry for each case.

    Most problems are collected in the log and not raised, so that the user gets them in one list.
    """
    layout = find_case_columns(table, options, log)
    models = find_model_columns(table, layout, options, log)
    if options.rater or options.run or (options.fold and options.case):
        layout = _arrange_long_table(table, layout, models, options, log)
    else:
        layout = _arrange_wide_table(table, layout, models, options, log)
    if options.readers or options.aided:
        n_readers = sum(rater.role == "reader" for rater in layout.raters)
        log.columns_used["readers"] = format_count(n_readers, "reader")
    if not log.problems:
        with log.collect_problems():
            layout = replace(layout, raters=drop_unused_reader_columns(layout.raters, log))
            check_reader_options(layout.raters, table, options, log)
    if layout.raters:
        is_assessed = np.logical_or.reduce([rater.given for rater in layout.raters])
        layout = drop_unassessed(layout, is_assessed, "no prediction", options, log)
    if layout.count is not None:
        with log.collect_problems():
            layout = _expand_counts(layout, layout.count, log)
    return layout


def drop_unassessed(
    layout: ColumnLayout, is_assessed: Flags, reason: str, options: Options, log: Log
) -> ColumnLayout:
    """Leave out the cases that no model or reader assessed, as when a joined file lists more than those.

    They stay if they belong in the denominator of a locked answer rate.
    """
    keep = is_assessed
    has_locked_test = options.locked or (options.aim and options.cohort)
    if has_locked_test and layout.count is None and Doubt.NO_PREDICTION.key not in options.accept:
        cohort = np.zeros(len(is_assessed)) if layout.cohort is None else layout.cohort.to_levels().codes
        keep = np.isin(cohort, cohort[is_assessed])
    if keep.all():
        return layout
    has_model = any(rater.role == "model" for rater in layout.raters)
    layout = layout.take(np.flatnonzero(keep))
    log.exclude(Doubt.NO_PREDICTION if has_model else Informs.NOTE, reason, layout)
    return layout


def _expand_counts(layout: ColumnLayout, column: Column, log: Log) -> ColumnLayout:
    """Repeat each row as often as its count says."""
    counts = read_case_counts(column)
    refuse_cells(column, np.isnan(counts), "is blank. Write the count, or 0.")
    total = counts.sum()
    if not 0 < total <= MAX_ROWS:
        message = f"The counts must add up to between 1 and {MAX_ROWS:,} cases, got {total:,.0f}."
        raise InputError(column.make_problem(message))
    check_size(int(total), sum(len(rater.scores) for rater in layout.raters))
    log.flow.append(FlowStep("Counts expanded into $cases", int(total), "cases"))
    return layout.take(np.repeat(np.arange(len(counts)), counts.astype(np.int64)))


def _add_named_columns(
    rater: RaterColumns, table: Table, options: Options, *, has_rows: bool
) -> RaterColumns:
    """Add the columns that are found by the rater's name: a reader's own, and anyone's later choices."""
    if rater.role != "model":
        rater = add_reader_columns(rater, table, options, has_rows=has_rows)
    return add_later_choices(rater, table, options)


def _arrange_wide_table(
    table: Table, layout: ColumnLayout, models: list[RaterColumns], options: Options, log: Log
) -> ColumnLayout:
    raters = []
    for rater in models + name_readers(options):
        with log.collect_problems():
            raters.append(_add_named_columns(rater, table, options, has_rows=False))
    if not log.problems:
        with log.collect_problems():
            check_raters(raters, options)
    if layout.case is not None:
        problem = find_repeated_identifiers(layout.case, layout.case.to_levels(), _ONE_ROW_EACH)
        if problem:
            log.problems.append(problem)
    check_size(len(table), sum(len(rater.scores) for rater in raters))
    return replace(layout, raters=tuple(raters))


def _arrange_long_table(
    table: Table, layout: ColumnLayout, models: list[RaterColumns], options: Options, log: Log
) -> ColumnLayout:
    """Match the rows into cases. With the option `rater`, `models` has the columns that all raters share."""
    key, rater_column = _find_long_table_keys(table, layout, options, log)
    case_ids = key.to_levels()
    case_of_row = pd.factorize(separate_blanks(case_ids.codes))[0]
    first_rows = np.unique(case_of_row, return_index=True)[1]
    collapse = partial(_collapse_to_cases, case_of_row=case_of_row, case_ids=case_ids, log=log)

    rater_rows: list[_RaterRows]
    if options.rater:
        log.columns_used["rater"] = rater_column.name
        rater_rows = _split_into_raters(rater_column, models, table, options, log)
    else:
        rater_rows = [(model, model.given) for model in models]
        rater_rows += [(reader, None) for reader in name_readers(options)]
    check_raters([rater for rater, _ in rater_rows], options)
    rater_rows = _split_into_runs(rater_rows, table, case_of_row, options, log)
    check_size(len(first_rows), sum(len(rater.scores) for rater, _ in rater_rows))

    raters = []
    for rater, mask in rater_rows:
        with log.collect_problems():
            rater = _add_named_columns(rater, table, options, has_rows=mask is not None)
            if mask is None:
                raters.append(rater.map_columns(collapse))
            else:
                rows = find_row_of_each_case(key, case_ids, case_of_row, mask, _format_one_row_each(rater))
                raters.append(rater.take(rows))
    if options.rater or len(first_rows) < len(table):
        noun = "runs" if any(rater.run for rater in raters) else "raters"
        log.flow.append(FlowStep(f"Rows of different {noun} matched into $cases", len(first_rows), "cases"))
    # The rows of a case need not agree on their address in the viewer.
    viewer = None if layout.viewer is None else layout.viewer.take(first_rows)
    layout = replace(layout, count=None, viewer=None).map_case_columns(collapse)
    return replace(layout, rows=table.rows[first_rows], raters=tuple(raters), viewer=viewer)


def _find_long_table_keys(
    table: Table, layout: ColumnLayout, options: Options, log: Log
) -> tuple[Column, Column]:
    """Return the column that identifies each row's case, and that of its rater, or else its run or fold."""
    option = next(option for option in LONG_TABLE_OPTIONS if getattr(options, option))
    with log.collect_problems():
        rater_column = table.column(getattr(options, option), option)
    key = layout.case if layout.case is not None else layout.patient
    if key is None and options.case is None:
        message = (
            f"With {option}, name the column that says which rows are the same case, with the case option."
        )
        log.problems.append(Problem(message, "case"))
    log.stop_on_problems()
    assert key is not None
    required = [rater_column, key] if options.rater else [key]
    needs = "its case and its rater" if options.rater else "its case"
    for column in required:
        with log.collect_problems():
            # A row that came only from a joined file has no rater, and later counts as having no prediction.
            is_blank = (column.to_levels().codes < 0) & rater_column.present
            refuse_cells(column, is_blank, f"is blank. With {option}, each row needs {needs}.")
    log.stop_on_problems()
    return key, rater_column


def _split_into_raters(
    column: Column, shared: list[RaterColumns], table: Table, options: Options, log: Log
) -> list[_RaterRows]:
    """Return the models in order of name and then the readers, each with their rows.

    `column` names each row's rater. Any rater that the options do not list as a reader is a model.
    """
    names, codes = column.to_levels()
    if len(names) > MAX_RATERS:
        message = (
            f'Column "{column.name}" has {len(names):,} different raters, and the limit is {MAX_RATERS}.'
        )
        raise InputError(column.make_problem(message))
    reader_codes = {reader: find_label(reader.private_name, names) for reader in name_readers(options)}
    for reader, code in reader_codes.items():
        name = reader.private_name
        if code is None and not table.has(name):
            message = (
                f'No row has the rater "{name}".{suggest_nearest(name, names)} The raters are '
                f"{format_quoted(names)}."
            )
            log.problems.append(Problem(message, reader.option))
    model_codes = [code for code in range(len(names)) if code not in reader_codes.values()]
    if model_codes and not shared:
        models = format_quoted(names[code] for code in model_codes)
        message = f"{models} have no calls or probabilities. Name those, or list these raters in readers."
        log.problems.append(Problem(message, "predicted"))
    log.stop_on_problems()

    rater_rows: list[_RaterRows] = []
    for code in sorted(model_codes, key=lambda code: natural_sort_key(names[code])):
        rater_rows.append((replace(shared[0], name=names[code], private_name=names[code]), codes == code))
    for reader, code in reader_codes.items():
        if code is not None and shared:
            reader = replace(reader, choices=shared[0].choices, scores=shared[0].scores)
        rater_rows.append((reader, None if code is None else codes == code))
    return rater_rows


def _split_into_runs(
    rater_rows: Sequence[_RaterRows], table: Table, case_of_row: Ints, options: Options, log: Log
) -> list[_RaterRows]:
    """Replace each model that has several runs by those runs. Any other rater stays as it is."""
    runs = _read_levels(table, "run", options, log)
    folds = _read_levels(table, "fold", options, log)
    cohorts = _read_levels(table, "cohort", options, log)
    split: list[_RaterRows] = []
    for rater, mask in rater_rows:
        model_runs = []
        if rater.role == "model" and mask is not None:
            model_runs = list(_find_runs(rater, mask, case_of_row, runs, folds, cohorts))
        split += model_runs if len(model_runs) > 1 else [(rater, mask)]
    return split


def _find_runs(
    model: RaterColumns, mask: Flags, case_of_row: Ints, runs: Labels, folds: Labels, cohorts: Labels
) -> Iterator[_RaterRows]:
    """Yield each run of a model with its rows. Disjoint folds are pooled; otherwise each fold is a run."""
    run_masks = _split_by_level(runs, mask)
    for run, in_run in run_masks.items():
        # One cohort may be a cross-validation, and another be scored by the model of every fold.
        rows_per_case = np.bincount(case_of_row[in_run], minlength=len(case_of_row))
        is_repeated = in_run & (rows_per_case[case_of_row] > 1)
        is_overlapping = in_run & np.isin(cohorts.codes, cohorts.codes[is_repeated]) & bool(folds.texts)
        is_pooled = in_run & ~is_overlapping
        seed = run if runs.texts else "pooled"
        if is_pooled.any():
            yield replace(model, run=Level("run", seed)), is_pooled
        for fold, in_fold in _split_by_level(folds, is_overlapping).items():
            level = Level("run", f"{run}, fold {fold}") if len(run_masks) > 1 else Level("fold", fold)
            yield replace(model, run=level, fold=None, fold_of=seed), in_fold


def _read_levels(table: Table, option: str, options: Options, log: Log) -> Labels:
    """Return the values of an option's column; blank throughout if the study has none."""
    name = getattr(options, option)
    if name is None:
        return Labels([], np.full(len(table), BLANK))
    column = table.column(name, option)
    log.columns_used[option] = column.name
    return column.to_levels()


def _split_by_level(levels: Labels, mask: Flags) -> dict[str, Flags]:
    """Return a mask for each run or fold that the masked rows have, in order of name."""
    codes = np.unique(levels.codes[mask]).tolist()
    if len(codes) > MAX_RATERS:
        raise InputError(
            f"A model has {len(codes):,} runs or folds, and the limit is {MAX_RATERS}.", option="run"
        )
    names = {code: "(missing)" if code == BLANK else levels.texts[code] for code in codes}
    codes.sort(key=lambda code: natural_sort_key(names[code]))
    return {names[code]: mask & (levels.codes == code) for code in codes}


def find_row_of_each_case(
    key: Column, case_ids: Labels, case_of_row: Ints, mask: Flags, message_end: str
) -> Ints:
    """Return the index of each case's row among one rater's masked rows, or BLANK if it has none.

    `case_ids` are the values of `key`. A case with two rows raises an error that ends with `message_end`.
    """
    masked_ids = Labels(case_ids.texts, np.where(mask, case_ids.codes, BLANK))
    if problem := find_repeated_identifiers(key, masked_ids, message_end):
        raise InputError(problem)
    rows = np.full(case_of_row.max() + 1, BLANK)
    rows[case_of_row[mask]] = np.flatnonzero(mask)
    return rows


def _format_one_row_each(rater: RaterColumns) -> str:
    within = f" in {rater.run.column} {rater.run.value}" if rater.run else ""
    return (
        f' for the rater "{rater.private_name}", who must have one row for each case{within}. Remove the '
        "duplicates, or name a column that tells the rows apart with the case, run or fold option."
    )


def _collapse_to_cases(column: Column, case_of_row: Ints, case_ids: Labels, log: Log) -> Column:
    """Return one value for each case. Its rows may leave the cell blank, but must not disagree."""
    rows, is_conflicting = pick_row_per_group(column, case_of_row)
    if is_conflicting.any():
        names = [case_ids.texts[code] for code in np.unique(case_ids.codes[is_conflicting])]
        message = (
            f"Column {column.locate(is_conflicting)} differs between the rows of one case: "
            f"{format_quoted(names, 3)}. It describes the case, so all its rows must agree."
        )
        if column.option == "cohort":
            message += " If each fold has its own split, keep the test rows with where instead."
        log.problems.append(column.make_problem(message, is_conflicting))
    return column.take(rows)
