"""A table with a row for each case and class, or for each case and rank, gets one row for each case."""

import numpy as np
import pandas as pd

from clineval.errors import InputError
from clineval.inputs.cases import Ints
from clineval.inputs.limits import MAX_CLASSES
from clineval.inputs.log import Log
from clineval.inputs.names import is_call, is_named
from clineval.inputs.recognition.dividers import dividers, find_crossing_columns, find_named_dividers
from clineval.inputs.recognition.identifiers import find_identifiers
from clineval.inputs.recognition.profile import Keys, Profile, share_labels
from clineval.inputs.recognition.repeats import find_key
from clineval.inputs.tables.cells import by_class, later_choice
from clineval.inputs.tables.column import Column, one_for_each
from clineval.inputs.tables.label_codes import BLANK
from clineval.inputs.tables.paths import SOURCE_FILE
from clineval.inputs.tables.table import Table
from clineval.options import Options
from clineval.results.doubts import Informs
from clineval.results.reading import FlowStep

_FEWEST_REPEATS = 10  # with fewer, two models may never agree by chance


def spread_classes(table: Table, options: Options, log: Log) -> tuple[Table, Options]:
    """Give each class a column, if the table has a row for each case and class."""
    profile = Profile(table, options)
    fractional = [name for name in profile.names if profile.is_fractional(name)]
    if not options.class_column and not 0 < len(fractional) <= 3:
        return table, options
    stated = [options.case, options.patient, options.rater, options.run, options.fold]
    keys = [name for name in stated if name and table.has(name)] + find_identifiers(
        profile, profile.free(options), options
    )
    unnamed = [] if options.case else _find_unnamed_case(profile, keys, options)
    for own in filter(None, [[*keys, *unnamed], keys] if unnamed else [keys]):
        with_dividers = [*own, *_dividers(table)]
        case_of = profile.number_rows(with_dividers)
        if name := options.class_column or _class_column(profile, case_of, with_dividers, options):
            options = options if options.class_column else log.choose(options, class_column=name)
            return _spread(table, name, case_of, log), options
    return (table, options) if keys else _in_order_of_rows(profile, options, log)


def _find_unnamed_case(profile: Profile, keys: list[str], options: Options) -> list[str]:
    """Return the finest column, if any, that has a value for each case and a few rows for each value."""
    fewest = max([np.sqrt(len(profile.table)), *map(profile.size, keys)])
    names = [
        name
        for name in profile.free(options)
        if not profile.is_fractional(name)
        and profile.size(name) > fewest
        and profile.distinct(name).counts().min() > 1
    ]
    if options.class_column and profile.column(options.class_column):
        within = [options.class_column, *keys, *_dividers(profile.table)]
        names = [name for name in names if not profile.count_repeats(name, *within)]
    return sorted(names, key=profile.size)[-1:]


def _in_order_of_rows(profile: Profile, options: Options, log: Log) -> tuple[Table, Options]:
    """Without an identifier, the first row of each class is the first case's, and so on."""
    table = profile.table
    passed = (*options.ignore, *_dividers(table), options.rater, options.run, options.fold)
    labelled = profile.labelled([name for name in profile.names if name not in passed])
    has_counts = options.count or any(is_named(name, "count") for name in table.names)
    for name in [options.class_column] if options.class_column else () if has_counts else labelled:
        found = table.column(name, "class_column" if options.class_column else None).distinct()
        if len(found.texts) < 2 or np.ptp(found.counts()) or (found.codes < 0).any():
            continue
        case_of = pd.Series(found.codes).groupby(found.codes).cumcount().to_numpy()
        if options.class_column or _are_classes_of_cases(profile, name, labelled, case_of):
            log.note(
                Informs.NOTE,
                "With no identifier of the case, the rows of its classes were matched by their order.",
            )
            options = options if options.class_column else log.choose(options, class_column=name)
            return _spread(table, name, case_of, log), options
    if options.class_column:
        message = "With class_column, name the column of the case with the case option."
        raise InputError(message, option="case")
    return table, options


def _are_classes_of_cases(profile: Profile, name: str, labelled: dict[str, Keys], case_of: Ints) -> bool:
    """Each such case has one truth. Numbers may be seeds, so then a case's scores must sum to 1 too."""
    table, cases = profile.table, case_of.max() + 1
    if cases < 5 or cases**2 == len(table):  # a confusion matrix
        return False
    scores = (table.column(each).numbers_or_none() for each in table.names if profile.is_fractional(each))
    sums = (np.bincount(case_of, each) for each in scores if each is not None)
    if profile.is_coded(name) and not any(np.allclose(each, 1, atol=0.05) for each in sums):
        return False
    return any(
        len(set(keys)) > 1 and not one_for_each(table.column(other), case_of)[1].any()
        for other, keys in labelled.items()
        if other != name and share_labels(keys, labelled[name])
    )


def _dividers(table: Table) -> list[str]:
    roles = ("model", "reader", "doctor", "run", "fold")
    return [name for name in table.names if name == SOURCE_FILE or is_named(name, *roles)]


def _class_column(profile: Profile, case_of: Ints, keys: list[str], options: Options) -> str | None:
    """One in which no case has a class twice. The cases have all classes, or each its top few."""
    sizes = np.bincount(case_of)
    labelled = profile.labelled([name for name in profile.names if name not in (*keys, *options.ignore)])
    fitting = []
    for name, own in labelled.items() if 2 * (sizes > 1).sum() > len(sizes) else ():
        found = profile.distinct(name)
        is_once = len(np.unique(case_of * (len(found.texts) + 1) + found.codes)) == len(case_of)
        is_echoed = any(share_labels(own, other) for each, other in labelled.items() if each != name)
        if sizes.min() == len(found.texts):
            is_of_classes = is_echoed or is_named(name, "label")
        else:
            is_of_classes = is_echoed and len(sizes) >= 10 and (is_call(name) or not profile.is_coded(name))
        if is_once and is_of_classes:
            fitting.append(name)
    # A rank stands once for each case too.
    return min(fitting, key=lambda name: (profile.is_coded(name), not is_call(name)), default=None)


def spread_ranks(profile: Profile, options: Options, log: Log) -> Table | None:
    """Return the table with later choices as columns, if each case has a row for each rank.

    Ranks are numbers under which a case never gets the same call twice, as two models or runs would.
    """
    table, calls = profile.table, profile.column(options.predicted or "")
    if calls is None or options.probabilities or options.ranked or options.count:
        return None
    named = find_named_dividers(profile, options)
    within = dividers(options, **named)
    key = options.case or find_key(profile, named, options)
    if not key or not all(map(profile.column, [key, *within])):
        return None
    if profile.count_repeats(key, *within) < _FEWEST_REPEATS or profile.count_repeats(
        key, *within, calls.name
    ):
        return None
    crossing = find_crossing_columns(profile, key, within, options)
    rank = next((name for name in crossing if profile.numbers(name) is not None), None)
    if rank is None or not (profile.distinct(rank).codes >= 0).all():
        return None
    case_of, place = (
        profile.number_rows([key, *within]),
        np.unique(table.column(rank).numbers(), return_inverse=True)[1],
    )
    rows = np.full((place.max() + 1, case_of.max() + 1), BLANK)
    rows[place, case_of] = np.arange(len(table))
    if (rows[0] < 0).any():
        return None
    later = [calls.take(own).renamed(later_choice(calls.name, at)) for at, own in enumerate(rows[1:], 2)]
    log.note(Informs.NOTE, "The rows of each case were read as its differential.", f'"{rank}" is the rank.')
    log.flow.append(FlowStep("Rows of different ranks matched", len(rows[0]), "rows"))
    return table.take(rows[0]).with_columns(*later)


def _spread(table: Table, name: str, case_of: Ints, log: Log) -> Table:
    """A column that differs between the rows of a case becomes NAME.CLASS for each class."""
    column = table.column(name, "class_column")
    classes = column.as_classes().distinct()
    if len(classes.texts) > MAX_CLASSES or (classes.codes < 0).any():
        message = f'Column "{column.name}" must name a class in every row, and at most {MAX_CLASSES} in all.'
        raise InputError(column.problem(message, classes.codes < 0))
    places = np.full((len(classes.texts), case_of.max() + 1), BLANK)
    places[classes.codes, case_of] = np.arange(len(table))
    if (twice := places[classes.codes, case_of] != np.arange(len(table))).any():
        message = (
            f"Column {column.locate(twice)} has a class twice for one case. Name the case's column with case."
        )
        raise InputError(column.problem(message, twice))
    first, columns = np.unique(case_of, return_index=True)[1], []
    for each in (each for each in table.columns if each.name != column.name and each.holds_plain_values):
        rows, torn = one_for_each(each, case_of)
        if not torn.any():
            columns.append(each.take(rows))
        elif each.holds_fractions or (each.holds_numbers and (places >= 0).all()):
            columns += _for_each_class(each, classes.texts, places, first)
        elif not each.name.startswith("(") and not each.holds_numbers:
            message = (
                f"Column {each.locate(torn)} differs between the rows of one case, which must agree on it."
            )
            raise InputError(each.problem(message, torn))
    log.columns_used["class_column"] = column.name
    log.flow.append(FlowStep("Rows of different classes matched", len(first), "rows"))
    return Table(tuple(columns), table.rows[first])


def _for_each_class(column: Column, classes: list[str], places: Ints, first: Ints) -> list[Column]:
    """`places` holds each class's row for each case."""
    if (places >= 0).all():
        pairs = zip(classes, places, strict=True)
        return [column.take(own).renamed(f"{column.name}.{label}") for label, own in pairs]
    numbers = column.numbers().tolist()
    cells = [
        {classes[at]: numbers[row] for at, row in enumerate(rows) if row >= 0} for rows in places.T.tolist()
    ]
    return by_class(column.take(first), cells)
