"""The whole input step: from what the user gave to a checked study."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from clineval.errors import Answer, InputError, about
from clineval.inputs.cases import Cases, Flags
from clineval.inputs.coding.build import coded_cases
from clineval.inputs.coding.class_options import ClassOptions
from clineval.inputs.coding.doubtful import check_labels
from clineval.inputs.coding.hierarchy import Tree, tree_of
from clineval.inputs.coding.mismatch import check_classes_match
from clineval.inputs.coding.readers import model_of_the_aid, point_out_unpaired_aid, reader_groups
from clineval.inputs.gathering import gathered, side_table
from clineval.inputs.independence import check_independence
from clineval.inputs.layout.arrange import arranged
from clineval.inputs.layout.roles import private_columns
from clineval.inputs.layout.where import filtered
from clineval.inputs.lock import fitted_lock
from clineval.inputs.log import Log
from clineval.inputs.origins import trace_origins
from clineval.inputs.questions import answered, include_written, question
from clineval.inputs.recognition import recognised
from clineval.inputs.recognition.splits import development_rows, predicted_rows
from clineval.inputs.spellings import read_spellings
from clineval.inputs.study import Study
from clineval.inputs.study_file import is_study_file, read_study_file
from clineval.inputs.tables.matrix import as_counted_rows, looks_like_a_matrix
from clineval.inputs.tables.table import Table
from clineval.inputs.tuning import tuning_of
from clineval.inputs.unit_counts import count_units
from clineval.labels import chosen_label
from clineval.options import RENAME_FILE, Options
from clineval.results.doubts import Informs
from clineval.results.reading import FlowStep
from clineval.validation import one_or_more

_MOST_QUESTIONS = 5  # in one round


def load(table: Any = None, **given: Any) -> tuple[Study, Options]:
    """Read and check a table, a study file or plain arrays. Keywords override the study file."""
    log = Log()
    if isinstance(table, list | tuple) and len(table) == 1 and isinstance(table[0], str | Path):
        table = table[0]
    if not is_study_file(table):
        return read_or_ask(table, given, log)
    table, written = read_study_file(Path(table), log)
    given = {key: value for key, value in given.items() if value is not None}
    if "publish" in written and "publish" in given:  # the flag that a report prints adds to the file's
        given["publish"] = [*one_or_more(written["publish"]), *one_or_more(given["publish"])]
    try:
        return read_or_ask(table, written | given, log)
    except InputError as error:
        in_force = {key: value for key, value in written.items() if key not in given}
        raise InputError(*(include_written(problem, in_force) for problem in error.problems)) from None


def read_or_ask(table: Any, given: Mapping[str, Any], log: Log) -> tuple[Study, Options]:
    """Read the study. If that stops with a question, raise it with those that its first answer leads to."""
    try:
        return read_study(table, given, log)
    except InputError as error:
        problems = list(error.problems)
    asked = problems[0]
    while asked.answers and len(problems) < _MOST_QUESTIONS:
        given = answered(given, asked.answers[0])
        try:
            read_study(table, given, Log())
            break
        except InputError as error:
            if not (asked := error.problems[0]).answers or asked.option in (each.option for each in problems):
                break
            problems.append(replace(asked, message=f"After the first answer above: {asked.message}"))
    raise InputError(*problems)


def read_study(table: Any, given: Mapping[str, Any], log: Log) -> tuple[Study, Options]:
    """The options come back as they were given, but with the unit at which the cases are scored."""
    rows, options = gathered(table, given, log)
    if RENAME_FILE in options.rename:
        options = options.model_copy(update={"rename": read_spellings(options, log)})
    if options.matrix is None:
        if not (options.truth or options.has_model or options.readers) and looks_like_a_matrix(rows):
            raise _ask_about_matrix()
        log.flow.append(FlowStep("Rows read", len(rows), "rows"))
        study = _study(rows, options, given, log)
    else:
        with about("matrix"):
            rows = as_counted_rows(rows, options.matrix == "truth-in-rows", log)
        log.flow.append(FlowStep("Cells", len(rows), "rows"))
        study = _study(
            rows,
            options.model_copy(update={name: name for name in ("truth", "predicted", "count")}),
            given,
            log,
        )
        flow = (FlowStep("Cases in the confusion matrix", len(study.cases), "cases"),)
        study = replace(study, flow=flow, columns_used={"matrix": options.matrix})
    study = replace(
        study, paths=tuple(str(each) for each in one_or_more(table) if isinstance(each, str | PathLike))
    )
    settled = {"unit": log.chosen["unit"]} if "unit" in log.chosen else {}
    if RENAME_FILE in log.given.rename:
        settled["rename"] = options.rename
    return study, log.given.model_copy(update=settled)


def _ask_about_matrix() -> InputError:
    return question(
        "The table looks like a confusion matrix. If it is one, its cells must be counts of cases, and not "
        "percentages. Say which way it runs with the matrix option. Otherwise name the column of the truth.",
        "matrix",
        Answer("each row is a true class", {"matrix": "truth-in-rows"}),
        Answer("each column is a true class", {"matrix": "truth-in-columns"}),
    )


def _study(all_rows: Table, options: Options, given: Mapping[str, Any], log: Log) -> Study:
    table = filtered(all_rows, options.where, log)
    log.stop_on_problems()
    table, options = recognised(table, options, log)
    table = _drop_unpredicted_development_rows(table, options, log)
    private = private_columns(table, options)
    log.layout = layout = arranged(table, options, log)
    with about("families"):
        tree = tree_of(side_table("families", given.get("families"), options, log), options, layout, log)
    cases, identities, meanings = coded_cases(layout, private, tree, options, log)
    check_classes_match(cases, layout, options)
    check_labels(cases, options, log)
    if options.lead is not None:
        with about("lead"):
            lead = chosen_label("model", options.lead, [model.name for model in cases.with_role("model")])
        cases = replace(cases, raters=tuple(sorted(cases.raters, key=lambda rater: rater.name != lead)))
    cohort = None if options.cohort is None else table.column(options.cohort).name
    class_options = ClassOptions(cases, meanings, log)
    found: dict[str, Any] = {}
    with log.collecting("families"):
        found["hierarchy"] = tree.levels(cases.classes, meanings, log)
        found["family_names"] = tuple(tree.members)
    with log.collecting("reader_groups"):
        found["reader_groups"] = reader_groups(layout.raters, options, log)
    point_out_unpaired_aid(cases, log)
    with log.collecting("aided_by"):
        found["aided_by"] = model_of_the_aid(cases, options, log)
    with log.collecting("referred_for"):
        if options.referred_for:
            found["referred_for"] = class_options.sought(options.referred_for)
    with log.collecting("target_mix"):
        if options.target_mix:
            found["target_mix"] = class_options.target_mix(options.target_mix, cohort)
    with log.collecting("training_mix"):
        if options.training_mix:
            headers = [label for rater in layout.raters for label, _ in rater.scores]
            found["training_mix"] = class_options.training_mix(options.training_mix, headers)
    log.stop_on_problems()
    with about("costs"):
        if (costs := side_table("costs", given.get("costs"), options, log)) is not None:
            found["costs"] = class_options.costs(costs)
        log.stop_on_problems()
    with about("locked"):
        found["lock"] = options.locked and fitted_lock(options.locked, cases, options, log)
    with about("tune_on"):
        found["tuning"] = tuning_of(cases, cohort, found["lock"], identities, options, log)
    if cohort and found["tuning"]:
        cases = replace(
            cases, factors={**cases.factors, cohort: cases.factors[cohort].with_first(found["tuning"].cohort)}
        )
    by = tuple(dict.fromkeys(table.column(name).name for name in options.by))
    study = Study(
        cases,
        tuple(log.flow) if layout.unit is None else count_units(all_rows, layout.unit.name, options, log),
        log.notes,
        log.columns_used,
        tuple(log.sources),
        identities,
        cohort,
        by,
        origins=trace_origins(all_rows, layout, cases.classes, tree, options, log),
        **found,
    )
    # Recognition may have changed the options to name columns that only the selected rows have.
    stated = log.given.model_copy(update=log.chosen) if log.given.matrix is None else options
    stated = stated.model_copy(update={"rename": options.rename})
    return check_independence(study, all_rows, partial(_code_rows, all_rows, tree, stated), stated, log)


def _drop_unpredicted_development_rows(table: Table, options: Options, log: Log) -> Table:
    """Leave out the training and tuning cases that only a joined file lists. No test lacks those."""
    kept = predicted_rows(table, options)
    for reader in filter(table.has, options.readers):
        kept |= table.column(reader).distinct().codes >= 0
    if not kept.all():
        kept |= ~development_rows(table, options)
    if kept.all():
        return table
    table = table.take(np.flatnonzero(kept))
    log.exclude(Informs.NOTE, "for training or tuning, with no prediction", table)
    return table


def _code_rows(table: Table, tree: Tree, options: Options, rows: Flags) -> Cases:
    """Turn some rows into cases as the study does, but with no selection, and noting nothing."""
    log = Log(given=options)
    table, options = recognised(table.take(np.flatnonzero(rows)), options, log)
    return coded_cases(arranged(table, options, log), (), tree, options, log)[0]
