"""Look up the columns of the cases and of the models, and give the raters their public names."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import count

from clineval.core.errors import InputError, Problem, suggest_nearest
from clineval.core.general_options import ModelColumns
from clineval.core.labels import find_label, format_count, format_list, format_quoted, normalise_label
from clineval.core.options import FACTOR_OPTIONS, Options
from clineval.inputs.layout.columns import (
    ColumnLayout,
    RaterColumns,
    ScoreColumns,
    find_score_columns,
    match_longer_patterns,
)
from clineval.inputs.layout.derived import build_viewer_column
from clineval.inputs.limits import MAX_RATERS
from clineval.inputs.log import Log
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.splitting import name_later_choice
from clineval.inputs.tables.table import Table
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER, LONE_MODEL, MAJORITY

# The options that name one column about the case. Each is also a field of `ColumnLayout`.
CASE_COLUMN_OPTIONS = ("truth", "case", "patient", "count", "referred_by")

# The options that name a column of identifiers.
IDENTIFIER_OPTIONS = ("case", "patient", "rater", "referred_by")

_RESERVED_MODEL_NAME = re.compile(r"readers|majority|aided|reader\d+(aided)?")
_MAX_COLUMNS_LISTED = 3


def find_case_columns(table: Table, options: Options, log: Log) -> ColumnLayout:
    """Return a layout with the columns that describe the cases, and no raters yet."""
    columns: dict[str, Column] = {}
    for option in CASE_COLUMN_OPTIONS:
        with log.collect_problems(option):
            if name := getattr(options, option):
                columns[option] = table.column(name, option)
                log.columns_used[option] = columns[option].name
            elif option == "truth" and not (options.readers or options.aided):
                raise InputError(
                    "Name the column of the reference standard with the truth option. "
                    f"The columns are {format_quoted(table.names, 12)}."
                )
    factors = _find_factor_columns(table, options, log)
    if options.unit == "patient" and "patient" in columns:
        columns["unit"] = columns["patient"]
    elif options.unit not in ("case", "patient"):
        with log.collect_problems():
            unit = table.column(options.unit, "unit", 'unit, which is "case", "patient" or a column')
            columns["unit"] = unit
            columns.setdefault("patient", unit)
            log.columns_used["unit"] = unit.name
    if options.viewer:
        with log.collect_problems():
            columns["viewer"] = build_viewer_column(table, options.viewer)
    return ColumnLayout(table.rows, (), factors, **columns)


def _find_factor_columns(table: Table, options: Options, log: Log) -> dict[str, Column]:
    """Return the factors by name. A column that two options name belongs to the first."""
    factors: dict[str, Column] = {}
    for option in FACTOR_OPTIONS:
        value = getattr(options, option)
        if value is None:
            continue
        names = [value] if isinstance(value, str) else value
        used = []
        for name in names:
            with log.collect_problems():
                column = table.column(name, option)
                factors.setdefault(column.name, column)
                used.append(column.name)
        if used:
            log.columns_used[option] = ", ".join(used)
    return factors


def find_private_columns(table: Table, options: Options) -> set[str]:
    """Return the names of the columns that identify a case, a patient, a reader or a doctor."""
    names = [getattr(options, option) for option in IDENTIFIER_OPTIONS]
    names += options.reader_names
    for later_names in get_ranked_columns(options).values():
        names += later_names
    return resolve_column_names(filter(None, names), table) | set(table.find_conventional_names("patient"))


def resolve_column_names(names: Iterable[str], table: Table) -> set[str]:
    """Return the table's own spelling of each name that it has a column for."""
    indices = [find_label(name, table.names) for name in names]
    return {table.names[index] for index in indices if index is not None}


def get_lone_model(options: Options) -> ModelColumns:
    """Return the model that the top-level options describe, in the form of an entry of `models`."""
    return ModelColumns.model_construct(
        predicted=options.predicted, probabilities=options.probabilities, confidence=options.confidence
    )


def find_model_columns(table: Table, layout: ColumnLayout, options: Options, log: Log) -> list[RaterColumns]:
    """Return the columns of each model. With the option `rater`, the one entry is shared by all raters."""
    models = options.models or {LONE_MODEL: get_lone_model(options)}
    taken = find_private_columns(table, options) | set(layout.factors)
    taken |= {column.name for column in (layout.truth, layout.count) if column is not None}
    taken |= {table.column(name).name for name in options.ignore}
    for model in models.values():
        if model.predicted and table.has(model.predicted):
            taken.add(table.column(model.predicted).name)

    n_earlier_problems = len(log.problems)
    raters = []
    for name, model in models.items():
        others = match_longer_patterns(model, models.values(), table)
        rater = _find_columns_of_model(name, model, table, layout.truth, taken | others, options, log)
        if rater.columns:
            raters.append(rater)
    can_lack_model = bool(name_readers(options)) and bool(options.reader_scores or not options.rater)
    if not raters and not can_lack_model and len(log.problems) == n_earlier_problems:
        message = (
            "Name the column of calls with the predicted option, or the columns of probabilities with the "
            f"probabilities option. The columns are {format_quoted(table.names, 12)}."
        )
        log.problems.append(Problem(message, "predicted"))
    return raters


def _find_columns_of_model(
    name: str,
    model: ModelColumns,
    table: Table,
    truth: Column | None,
    taken: Collection[str],
    options: Options,
    log: Log,
) -> RaterColumns:
    """Return those of one model's columns that can be found, and log a problem for each of the others."""
    rater = RaterColumns(name, "model", name)
    prefix = f"models.{name}." if options.models else ""
    if model.predicted is not None:
        option = "models" if options.models else "predicted"
        with log.collect_problems():
            calls = table.column(model.predicted, option, prefix + "predicted")
            rater = replace(rater, choices=(calls,))
            log.columns_used[prefix + "predicted"] = calls.name
            if truth is not None and calls.name == truth.name:
                message = f'truth and {prefix}predicted must be two columns, got "{calls.name}" for both.'
                raise InputError(calls.make_problem(message))
    if model.probabilities:
        option = "models" if options.models else "probabilities"
        with log.collect_problems(option):
            scores = find_score_columns(model.probabilities, table, taken, option)
            rater = replace(rater, scores=_label_numbered_scores(scores, [*rater.choices, truth], options))
            log.columns_used[prefix + "probabilities"] = _format_score_columns(scores)
    if model.confidence is not None:
        with log.collect_problems():
            confidence = table.column(model.confidence, "confidence")
            rater = replace(rater, confidence=confidence)
            log.columns_used[prefix + "confidence"] = confidence.name
    if options.fold is not None:
        with log.collect_problems():
            fold = table.column(options.fold, "fold")
            rater = replace(rater, fold=fold)
            log.columns_used["fold"] = fold.name
    return rater


def _format_score_columns(scores: ScoreColumns) -> str:
    names = [column.name for _, column in scores]
    if len(names) <= _MAX_COLUMNS_LISTED:
        return format_list(names)
    return f"{names[0]} to {names[-1]} ({format_count(len(names), 'column')})"


def _label_numbered_scores(
    scores: ScoreColumns, label_columns: Iterable[Column | None], options: Options
) -> ScoreColumns:
    """Give the scores of numbered classes their labels, from the codes of the calls or truth in their file.

    Without codes, the scores of a vector follow the order of `classes`, as an array's do, unless the classes
    are 0, 1, 2 themselves.
    """
    numbers = {label for label, _ in scores}
    if not all(map(str.isdigit, numbers)):
        return scores
    _, first = scores[0]
    for column in label_columns:
        if column is None or not column.codes or column.source != first.source:
            continue
        if numbers <= column.codes.keys():
            return [(column.codes[number], score) for number, score in scores]
    is_vector = first.name.endswith(".0") and len(options.classes) == len(scores)
    if is_vector and numbers != set(options.classes):
        codes = {str(index): name for index, name in enumerate(options.classes)}
        return [(codes.get(number, number), score) for number, score in scores]
    return scores


def name_readers(options: Options) -> list[RaterColumns]:
    """Return the readers and then their aided reads, with their public names and no columns yet."""
    aided_names = list(options.aided.values())
    aided_keys = set(map(normalise_label, aided_names))
    names = list(options.readers)
    names += [name for name in options.aided if find_label(name, names) is None]
    names = [name for name in names if normalise_label(name) not in aided_keys]
    all_names = names + aided_names
    if len(set(map(normalise_label, all_names))) < len(all_names):
        raise InputError(
            f"readers and aided must name each reader once, got {format_quoted(all_names)}.", option="readers"
        )
    readers = [RaterColumns(f"Reader {number}", "reader", name) for number, name in enumerate(names, 1)]
    aided = {}
    for unaided_name, aided_name in options.aided.items():
        index = find_label(unaided_name, names)
        if index is None:
            raise InputError(
                f'aided must pair an unaided read with an aided one, got "{unaided_name}" as both.',
                option="aided",
            )
        public_name = readers[index].name
        aided[index] = RaterColumns(f"{public_name} aided", "aided", aided_name, unaided=public_name)
    return readers + [aided[index] for index in sorted(aided)]


def check_raters(raters: Sequence[RaterColumns], options: Options) -> None:
    """Refuse too many raters, a name that the results use for another, and an unknown rater in `ranked`."""
    if len(raters) > MAX_RATERS:
        option = "models" if len(options.models) > len(options.readers) else "readers"
        raise InputError(f"There are {len(raters):,} raters, and the limit is {MAX_RATERS}.", option=option)
    models = [rater.name for rater in raters if rater.role == "model"]
    readers = [rater.private_name for rater in raters if rater.role != "model"]
    if reserved := [name for name in models if _RESERVED_MODEL_NAME.fullmatch(normalise_label(name))]:
        raise InputError(
            f"A model cannot be called {format_quoted(reserved)}: the results use such names for the "
            "readers. Rename the model or, if it is a person, list it in readers.",
            option="rater" if options.rater else "models",
        )
    if clashing := [name for name in readers if name in (AVERAGE_READER, MAJORITY, AVERAGE_AIDED, *models)]:
        raise InputError(
            f"A reader cannot be called {format_quoted(clashing)}: the results use that name. Rename it.",
            option="readers",
        )
    names = [rater.private_name for rater in raters]
    for name in get_ranked_columns(options):
        if find_label(name, names) is None:
            raise InputError(
                f'ranked names "{name}", but the raters are '
                f"{format_quoted(names)}.{suggest_nearest(name, names)}",
                option="ranked",
            )


def get_ranked_columns(options: Options) -> dict[str, tuple[str, ...]]:
    """Return the names of each rater's columns of second and later choices, if `ranked` lists them."""
    return options.ranked if isinstance(options.ranked, dict) else {}


def add_later_choices(rater: RaterColumns, table: Table, options: Options) -> RaterColumns:
    """Return the rater with its second and later choices: those in `ranked`, or those split from a list."""
    ranked = get_ranked_columns(options)
    index = find_label(rater.private_name, list(ranked))
    names: Sequence[str]
    if index is None:
        names = _find_split_choices(rater.choices[0], table) if rater.choices else []
    elif rater.choices:
        names = list(ranked.values())[index]
    else:
        raise InputError(
            f'ranked gives later choices for "{rater.private_name}", which needs predicted as its first.',
            option="ranked",
        )
    later = [table.column(name, "ranked") for name in names]
    return replace(rater, choices=(*rater.choices, *later))


def _find_split_choices(calls: Column, table: Table) -> list[str]:
    """Return the names of the columns of later choices that were made when a list of calls was split."""
    names = []
    for rank in count(2):
        name = name_later_choice(calls.name, rank)
        if name not in table.names:
            break
        names.append(name)
    return names
