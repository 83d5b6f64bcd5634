"""Run the whole input step: from what the user gave to a checked `Study`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from clineval.core.cases import Cases, Flags
from clineval.core.errors import Answer, InputError, blame_option
from clineval.core.general_options import RENAME_FILE
from clineval.core.labels import format_quoted, normalise_label, resolve_label
from clineval.core.options import Options
from clineval.core.validation import ensure_list
from clineval.inputs.asking import apply_answer, ask, include_file_options
from clineval.inputs.coding.build import code_cases
from clineval.inputs.coding.class_options import ClassOptions
from clineval.inputs.coding.grouping import code_units
from clineval.inputs.coding.hierarchy import FamilyTree, read_family_tree
from clineval.inputs.coding.label_checks import check_classes_match, check_doubtful_labels
from clineval.inputs.coding.label_resolver import LabelResolver
from clineval.inputs.coding.readers import find_aiding_model, group_readers, note_unpaired_aid
from clineval.inputs.independence import check_independence
from clineval.inputs.layout.arrange import assign_roles
from clineval.inputs.layout.columns import ColumnLayout
from clineval.inputs.layout.roles import find_private_columns
from clineval.inputs.layout.where import filter_rows
from clineval.inputs.lock import find_tuning, load_lock
from clineval.inputs.log import Log
from clineval.inputs.privacy import trace_origins
from clineval.inputs.recognition import recognise_roles
from clineval.inputs.recognition.pooling import flag_development_rows, flag_predicted_rows
from clineval.inputs.records import add_identifier_columns
from clineval.inputs.study import Study
from clineval.inputs.study_file import is_study_file, read_study_file
from clineval.inputs.tables.matrix import looks_like_a_matrix, read_confusion_matrix
from clineval.inputs.tables.reading import read_side_file, read_side_table, read_tables
from clineval.inputs.tables.table import Table
from clineval.results.doubts import Informs
from clineval.results.reading import FlowStep

_MAX_ASKED_AT_ONCE = 5
_MATRIX_COLUMN_OPTIONS = ("truth", "predicted", "count")  # a confusion matrix gets a column named after each


def load(table: Any = None, **given: Any) -> tuple[Study, Options]:
    """Read and check a table, a study file or plain arrays, and return the study with its options.

    Keywords override the study file.
    """
    log = Log()
    if isinstance(table, list | tuple) and len(table) == 1 and isinstance(table[0], str | Path):
        table = table[0]
    if not is_study_file(table):
        return read_with_follow_ups(table, given, log)
    table, file_options = read_study_file(Path(table), log)
    given = {name: value for name, value in given.items() if value is not None}
    if "publish" in file_options and "publish" in given:  # the flag that a report prints adds to the file's
        given["publish"] = [*ensure_list(file_options["publish"]), *ensure_list(given["publish"])]
    try:
        return read_with_follow_ups(table, file_options | given, log)
    except InputError as error:
        in_force = {name: value for name, value in file_options.items() if name not in given}
        raise InputError(*(include_file_options(problem, in_force) for problem in error.problems)) from None


def read_with_follow_ups(table: Any, given: Mapping[str, Any], log: Log) -> tuple[Study, Options]:
    """Read the study. If it has to ask the user, raise that with whatever the first answer would ask next."""
    try:
        return read_study(table, given, log)
    except InputError as error:
        problems = list(error.problems)
    asked = problems[0]
    while asked.answers and len(problems) < _MAX_ASKED_AT_ONCE:
        given = apply_answer(given, asked.answers[0])
        try:
            read_study(table, given, Log())
            break
        except InputError as error:
            asked = error.problems[0]
        if not asked.answers or any(problem.option == asked.option for problem in problems):
            break
        problems.append(replace(asked, message=f"After the first answer above: {asked.message}"))
    raise InputError(*problems)


def read_study(table: Any, given: Mapping[str, Any], log: Log) -> tuple[Study, Options]:
    """Read a table or arrays once, and return the study with its options.

    The options come back as they were given, but with the unit at which the cases are scored, and with the
    pairs from any file that `rename` names.
    """
    all_rows, options = read_tables(table, given, log)
    if RENAME_FILE in options.rename:
        options = options.model_copy(update={"rename": _read_rename_file(options, log)})
    if options.matrix is not None:
        study = _build_study_from_matrix(all_rows, options, given, log)
    elif not (options.truth or options.has_model or options.readers) and looks_like_a_matrix(all_rows):
        raise _ask_about_matrix()
    else:
        log.flow.append(FlowStep("Rows read", len(all_rows), "rows"))
        study = _build_study(all_rows, options, given, log)

    paths = tuple(str(path) for path in ensure_list(table) if isinstance(path, str | PathLike))
    resolved = {}
    if "unit" in log.chosen:
        resolved["unit"] = log.chosen["unit"]
    if RENAME_FILE in log.given.rename:
        resolved["rename"] = options.rename
    return replace(study, paths=paths), log.given.model_copy(update=resolved)


@blame_option("rename")
def _read_rename_file(options: Options, log: Log) -> dict[str, str]:
    """Return the pairs of old and new labels in the file or sheet that `rename` names.

    Pairs that were typed overrule those of the file. A row with no new label is skipped.
    """
    typed = dict(options.rename)
    table = read_side_file(Path(typed.pop(RENAME_FILE)), "rename", options, log)
    columns = table.named_columns
    if len(columns) != 2:
        raise InputError(
            "The table for rename must have two columns, the old label and then the new one, got "
            f"{format_quoted(table.names)}."
        )
    # The first row is a pair too, since the table need have no header.
    old_labels, new_labels = ((column.name, *column.to_labels().decode()) for column in columns)
    pair_by_key: dict[str, tuple[str, str]] = {}
    for old, new in zip(old_labels, new_labels, strict=True):
        if not (old and new):
            continue
        _, first_new = pair_by_key.setdefault(normalise_label(old), (old, new))
        if normalise_label(first_new) != normalise_label(new):
            raise InputError(
                f'The table for rename gives "{old}" both "{first_new}" and "{new}". Each old label must '
                "stand once, in the first column."
            )
    for old in typed:
        pair_by_key.pop(normalise_label(old), None)
    return dict(pair_by_key.values()) | typed


def _ask_about_matrix() -> InputError:
    return ask(
        "The table looks like a confusion matrix. If it is one, its cells must be counts of cases, and not "
        "percentages. Say which way it runs with the matrix option. Otherwise name the column of the truth.",
        "matrix",
        Answer("each row is a true class", {"matrix": "truth-in-rows"}),
        Answer("each column is a true class", {"matrix": "truth-in-columns"}),
    )


def _build_study_from_matrix(matrix: Table, options: Options, given: Mapping[str, Any], log: Log) -> Study:
    """Build the study from a confusion matrix, by way of a table with one row for each cell."""
    assert options.matrix is not None
    with blame_option("matrix"):
        cells = read_confusion_matrix(matrix, options.matrix == "truth-in-rows", log)
    log.flow.append(FlowStep("Cells", len(cells), "rows"))
    cell_options = options.model_copy(update={name: name for name in _MATRIX_COLUMN_OPTIONS})
    study = _build_study(cells, cell_options, given, log)
    flow = (FlowStep("$Cases in the confusion matrix", len(study.cases), "cases"),)
    return replace(study, flow=flow, columns_used={"matrix": options.matrix})


def _build_study(all_rows: Table, options: Options, given: Mapping[str, Any], log: Log) -> Study:
    """Select, recognise, arrange and code the rows of a table, and check the study that they make."""
    table = filter_rows(all_rows, options.where, log)
    log.stop_on_problems()
    table, options = recognise_roles(table, options, log)
    table = _drop_unpredicted_development_rows(table, options, log)
    private = find_private_columns(table, options)
    log.layout = layout = assign_roles(table, options, log)
    with blame_option("families"):
        tree = read_family_tree(
            read_side_table("families", given.get("families"), options, log), options, layout, log
        )
    cases, identities, resolver = code_cases(layout, private, tree, options, log)
    check_classes_match(cases, layout, options)
    check_doubtful_labels(cases, options, log)
    if options.lead is not None:
        cases = _put_lead_first(cases, options.lead)

    cohort = None if options.cohort is None else table.column(options.cohort).name
    study = Study(cases, identities=identities, cohort=cohort)
    study = replace(study, **_resolve_options(study, layout, tree, resolver, options, given, log))
    study = _add_lock_and_tuning(study, options, log)
    study = replace(
        study,
        by=tuple(dict.fromkeys(table.column(name).name for name in options.by)),
        flow=_count_units_in_flow(all_rows, layout, options, log),
        notes=log.notes,
        columns_used=log.columns_used,
        sources=tuple(log.sources),
        origins=trace_origins(all_rows, layout, cases.classes, tree, options, log),
    )

    # Recognition may have changed the options to name columns that only the selected rows have.
    stated = log.given.model_copy(update=log.chosen) if log.given.matrix is None else options
    stated = stated.model_copy(update={"rename": options.rename})
    return check_independence(study, all_rows, partial(_code_rows, all_rows, tree, stated), stated, log)


def _drop_unpredicted_development_rows(table: Table, options: Options, log: Log) -> Table:
    """Leave out the training and tuning cases that only a joined file lists. No test lacks those."""
    kept = flag_predicted_rows(table, options)
    for reader in filter(table.has, options.readers):
        kept |= table.column(reader).to_levels().codes >= 0
    if not kept.all():
        kept |= ~flag_development_rows(table, options)
    if kept.all():
        return table
    table = table.take(np.flatnonzero(kept))
    log.exclude(Informs.NOTE, "for training or tuning, with no prediction", table)
    return table


@blame_option("lead")
def _put_lead_first(cases: Cases, name: str) -> Cases:
    lead = resolve_label("model", name, [model.name for model in cases.select_raters("model")])
    return replace(cases, raters=tuple(sorted(cases.raters, key=lambda rater: rater.name != lead)))


def _resolve_options(
    study: Study,
    layout: ColumnLayout,
    tree: FamilyTree,
    resolver: LabelResolver,
    options: Options,
    given: Mapping[str, Any],
    log: Log,
) -> dict[str, Any]:
    """Check the options that name classes or raters, and return the fields of `Study` that they fill."""
    cases = study.cases
    class_options = ClassOptions(cases, resolver, log)
    fields: dict[str, Any] = {}
    with log.collect_problems("families"):
        fields["hierarchy"] = tree.build_levels(cases.classes, resolver, log)
        fields["family_names"] = tuple(tree.members)
    with log.collect_problems("reader_groups"):
        fields["reader_groups"] = group_readers(layout.raters, options, log)
    note_unpaired_aid(cases, log)
    with log.collect_problems("aided_by"):
        fields["aided_by"] = find_aiding_model(cases, options, log)
    with log.collect_problems("referred_for"):
        if options.referred_for:
            fields["referred_for"] = class_options.read_referred_for(options.referred_for)
    with log.collect_problems("target_mix"):
        if options.target_mix:
            fields["target_mix"] = class_options.read_target_mix(options.target_mix, study.cohort)
    with log.collect_problems("training_mix"):
        if options.training_mix:
            headers = [label for rater in layout.raters for label, _ in rater.scores]
            fields["training_mix"] = class_options.read_training_mix(options.training_mix, headers)
    log.stop_on_problems()
    with blame_option("costs"):
        costs = read_side_table("costs", given.get("costs"), options, log)
        if costs is not None:
            fields["costs"] = class_options.read_costs(costs)
        log.stop_on_problems()
    return fields


def _add_lock_and_tuning(study: Study, options: Options, log: Log) -> Study:
    """Return the study with any lock and any tuning cohort, which becomes the first cohort."""
    if options.locked:
        with blame_option("locked"):
            study = replace(study, lock=load_lock(options.locked, study.cases, options, log))
    with blame_option("tune_on"):
        tuning = find_tuning(study, options, log)
    cases = study.cases
    if study.cohort and tuning:
        cohorts = cases.factors[study.cohort].move_to_front(tuning.cohort)
        cases = replace(cases, factors={**cases.factors, study.cohort: cohorts})
    return replace(study, cases=cases, tuning=tuning)


def _count_units_in_flow(
    all_rows: Table, layout: ColumnLayout, options: Options, log: Log
) -> tuple[FlowStep, ...]:
    """Return the flow of rows. Where `unit` combines rows into cases, each step also counts the cases left.

    They are counted only if all the rows have that column.
    """
    if layout.unit is None:
        return tuple(log.flow)
    unit_name = layout.unit.name

    def count_units(kept: Table | ColumnLayout) -> int:
        if isinstance(kept, ColumnLayout):
            assert kept.unit is not None
            column = kept.unit
        elif kept.has(unit_name):
            column = kept.column(unit_name)
        else:
            column = add_identifier_columns(kept, options, log).column(unit_name)
        return len(np.unique(code_units(column)))

    kept_by_step = {0: all_rows} | log.kept
    try:
        units_by_step = {index: count_units(kept) for index, kept in kept_by_step.items()}
    except InputError:
        return tuple(log.flow)
    steps = []
    n_units = 0
    for index, step in enumerate(log.flow):
        n_units = units_by_step.get(index, n_units)
        steps.append(replace(step, units=n_units))
    return tuple(steps)


def _code_rows(table: Table, tree: FamilyTree, options: Options, rows: Flags) -> Cases:
    """Turn some rows into cases as the study does, but with no selection, and noting nothing."""
    log = Log(given=options)
    table, options = recognise_roles(table.take(np.flatnonzero(rows)), options, log)
    cases, _, _ = code_cases(assign_roles(table, options, log), (), tree, options, log)
    return cases
