"""Find the column for each option, and give the raters their public names."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count, takewhile
from typing import Any

from clineval.errors import InputError, Problem, did_you_mean
from clineval.inputs.layout.columns import Layout, RaterColumns
from clineval.inputs.layout.score_columns import ScoreColumns, fit_better_elsewhere, score_columns
from clineval.inputs.layout.viewer import viewer_column
from clineval.inputs.limits import MAX_RATERS
from clineval.inputs.log import Log
from clineval.inputs.tables.cells import later_choice
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Table
from clineval.labels import counted, find_label, label_key, listed, quoted
from clineval.options import ModelColumns, Options
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER, LONE_MODEL, MAJORITY

_RESERVED = re.compile(r"readers|majority|aided|reader\d+(aided)?")


def later_columns(options: Options) -> dict[str, tuple[str, ...]]:
    """Return each rater's columns of second and later choices, if the option ranked lists them."""
    return options.ranked if isinstance(options.ranked, dict) else {}


def private_columns(table: Table, options: Options) -> set[str]:
    """The columns that identify a case, a patient, a reader or a doctor."""
    later = [name for names in later_columns(options).values() for name in names]
    named = (options.case, options.patient, options.rater, options.referred_by, *options.reader_names)
    places = [find_label(name, table.names) for name in (*named, *later) if name]
    return {table.names[place] for place in places if place is not None} | set(table.conventional("patient"))


def people(options: Options) -> list[RaterColumns]:
    """The readers and their aided reads, as yet without columns."""
    names = list(options.readers)
    names += [name for name in options.aided if find_label(name, names) is None]
    with_aid = list(options.aided.values())
    names = [name for name in names if label_key(name) not in map(label_key, with_aid)]
    if len({label_key(name) for name in names + with_aid}) < len(names + with_aid):
        raise InputError(
            f"readers and aided must name each reader once, got {quoted(names + with_aid)}.", option="readers"
        )
    readers = [RaterColumns(f"Reader {number}", "reader", name) for number, name in enumerate(names, 1)]
    aided = {}
    for unaided, name in options.aided.items():
        if (place := find_label(unaided, names)) is None:
            raise InputError(
                f'aided must pair an unaided read with an aided one, got "{unaided}" as both.', option="aided"
            )
        reader = readers[place].name
        aided[place] = RaterColumns(f"{reader} aided", "aided", name, unaided=reader)
    return readers + [aided[place] for place in sorted(aided)]


def check_raters(raters: Sequence[RaterColumns], options: Options) -> None:
    if len(raters) > MAX_RATERS:
        option = "models" if len(options.models) > len(options.readers) else "readers"
        raise InputError(f"There are {len(raters):,} raters, and the limit is {MAX_RATERS}.", option=option)
    models = [each.name for each in raters if each.role == "model"]
    readers = [each.private_name for each in raters if each.role != "model"]
    if reserved := [name for name in models if _RESERVED.fullmatch(label_key(name))]:
        raise InputError(
            f"A model cannot be called {quoted(reserved)}: the results use such names for the readers. "
            "Rename the model or, if it is a person, list it in readers.",
            option="rater" if options.rater else "models",
        )
    if clashing := [name for name in readers if name in (AVERAGE_READER, MAJORITY, AVERAGE_AIDED, *models)]:
        raise InputError(
            f"A reader cannot be called {quoted(clashing)}: the results use that name. Rename it.",
            option="readers",
        )
    names = [rater.private_name for rater in raters]
    for name in later_columns(options):
        if find_label(name, names) is None:
            raise InputError(
                f'ranked names "{name}", but the raters are {quoted(names)}.{did_you_mean(name, names)}',
                option="ranked",
            )


def with_later_choices(rater: RaterColumns, table: Table, options: Options) -> RaterColumns:
    ranked = later_columns(options)
    place = find_label(rater.private_name, list(ranked))
    if place is None:
        names = (later_choice(column.name, rank) for column in rater.choices for rank in count(2))
        of_list = [table.column(name, "ranked") for name in takewhile(table.names.__contains__, names)]
        return replace(rater, choices=(*rater.choices, *of_list))
    if not rater.choices:
        raise InputError(
            f'ranked gives later choices for "{rater.private_name}", which needs predicted as its first.',
            option="ranked",
        )
    later = [table.column(name, "ranked") for name in list(ranked.values())[place]]
    return replace(rater, choices=(*rater.choices, *later))


def case_columns(table: Table, options: Options, log: Log) -> Layout:
    """The columns that describe the case, without raters."""
    found: dict[str, Column] = {}
    for option in ("truth", "case", "patient", "count", "referred_by"):
        with log.collecting(option):
            if name := getattr(options, option):
                found[option] = table.column(name, option)
                log.columns_used[option] = found[option].name
            elif option == "truth" and not (options.readers or options.aided):
                raise InputError(
                    "Name the column of the reference standard with the truth option. "
                    f"The columns are {quoted(table.names, 12)}."
                )
    factors: dict[str, Column] = {}
    cohort = () if options.cohort is None else (options.cohort,)
    for option in ("cohort", "by", "characteristics"):
        used = []
        for name in cohort if option == "cohort" else getattr(options, option):
            with log.collecting():
                column = table.column(name, option)
                factors.setdefault(column.name, column)
                used.append(column.name)
        if used:
            log.columns_used[option] = ", ".join(used)
    if options.unit == "patient" and "patient" in found:
        found["unit"] = found["patient"]
    elif options.unit not in ("case", "patient"):
        with log.collecting():
            found["unit"] = table.column(options.unit, "unit", 'unit, which is "case", "patient" or a column')
            found.setdefault("patient", found["unit"])
            log.columns_used["unit"] = found["unit"].name
    if options.viewer:
        with log.collecting():
            found["viewer"] = viewer_column(table, options.viewer)
    return Layout(table.rows, (), factors, **found)


def lone_model(options: Options) -> ModelColumns:
    return ModelColumns.model_construct(
        predicted=options.predicted, probabilities=options.probabilities, confidence=options.confidence
    )


def model_columns(table: Table, layout: Layout, options: Options, log: Log) -> list[RaterColumns]:
    """The models of a wide table; in a long one, the columns that all raters share."""
    private = private_columns(table, options)
    described = [column.name for column in (layout.truth, layout.count) if column is not None]
    taken = {*private, *described, *layout.factors, *(table.column(name).name for name in options.ignore)}
    before = len(log.problems)
    models = options.models or {LONE_MODEL: lone_model(options)}
    predicted = (each.predicted for each in models.values() if each.predicted)
    taken |= {table.column(name).name for name in predicted if table.has(name)}
    found = []
    for name, model in models.items():
        rater = RaterColumns(name, "model", name)
        prefix = f"models.{name}." if options.models else ""
        if model.predicted is not None:
            with log.collecting():
                option = "models" if prefix else "predicted"
                calls = table.column(model.predicted, option, prefix + "predicted")
                rater = replace(rater, choices=(calls,))
                log.columns_used[prefix + "predicted"] = calls.name
                if layout.truth is not None and calls.name == layout.truth.name:
                    message = f'truth and {prefix}predicted must be two columns, got "{calls.name}" for both.'
                    raise InputError(calls.problem(message))
        if model.probabilities:
            option = "models" if prefix else "probabilities"
            with log.collecting(option):
                others = fit_better_elsewhere(model, models.values(), table)
                scores = score_columns(model.probabilities, table, taken | others, option)
                rater = replace(rater, scores=_with_codes(scores, [*rater.choices, layout.truth], options))
                names = [column.name for _, column in rater.scores]
                log.columns_used[prefix + "probabilities"] = (
                    listed(names)
                    if len(names) < 4
                    else f"{names[0]} to {names[-1]} ({counted(len(names), 'column')})"
                )
        for field, column in (("confidence", model.confidence), ("fold", options.fold)):
            if column is not None:
                with log.collecting():
                    chosen: dict[str, Any] = {field: table.column(column, field)}
                    rater = replace(rater, **chosen)
                    log.columns_used[field if field == "fold" else prefix + field] = chosen[field].name
        found += [rater] if rater.choices or rater.scores else []
    has_readers_alone = people(options) and (options.reader_scores or not options.rater)
    if not found and len(log.problems) == before and not has_readers_alone:
        message = (
            "Name the column of calls with the predicted option, or the columns of probabilities with the "
            f"probabilities option. The columns are {quoted(table.names, 12)}."
        )
        log.problems.append(Problem(message, "predicted"))
    return found


def _with_codes(scores: ScoreColumns, beside: Iterable[Column | None], options: Options) -> ScoreColumns:
    """Scores of numbered classes take the codes of the calls or the truth in their file.

    Those of a vector stand in the order of `classes`, as an array's do, unless those are 0, 1, 2 themselves.
    """
    labels, source = [label for label, _ in scores], scores[0][1].source
    if not all(map(str.isdigit, labels)):
        return scores
    columns = [each for each in beside if each is not None]
    own = (each.codes for each in columns if each.codes and each.source == source)
    codes = next((each for each in own if each.keys() >= set(labels)), None)
    is_vector = scores[0][1].name.endswith(".0") and len(options.classes) == len(scores)
    if codes is None and is_vector and set(labels) != set(options.classes):
        codes = {str(place): name for place, name in enumerate(options.classes)}
    return [((codes or {}).get(label, label), column) for label, column in scores]
