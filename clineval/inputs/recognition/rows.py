"""Recognise a table whose rows are not cases: a row is one class or rank of a case, or a count of cases.

Rows of classes or ranks are pivoted to one row for each case. `case_of_row` numbers each row's case from 0.
"""

import re

import numpy as np
import pandas as pd

from clineval.core.cases import Ints
from clineval.core.errors import Answer, InputError
from clineval.core.options import Options
from clineval.inputs.asking import ask
from clineval.inputs.layout.where import parse_conditions
from clineval.inputs.limits import MAX_CLASSES
from clineval.inputs.log import Log
from clineval.inputs.names import IDENTIFIERS, is_named, is_prediction_name
from clineval.inputs.recognition.conventions import is_open
from clineval.inputs.recognition.dividers import find_crossed_columns, find_named_dividers, list_dividers
from clineval.inputs.recognition.identifiers import find_identifiers
from clineval.inputs.recognition.profile import Keys, Profile, have_same_labels
from clineval.inputs.recognition.repeats import find_case_column
from clineval.inputs.tables.cell_values import BLANK
from clineval.inputs.tables.column import Column, pick_row_per_group
from clineval.inputs.tables.splitting import name_later_choice, unpack_mappings
from clineval.inputs.tables.stacking import SOURCE_FILE
from clineval.inputs.tables.table import Table, is_generated_name
from clineval.results.doubts import Informs
from clineval.results.reading import FlowStep

_MAX_SCORE_COLUMNS = 3  # of a table with a row for each class
_MIN_CASES_BY_ORDER = 5
_MIN_CASES_WITH_TOP_CLASSES = 10
_MIN_REPEATS_FOR_RANKS = 10  # with fewer, two models may never agree by chance

_MAX_TALLY_COLUMNS = 12  # a tally has a few columns of categories and one of counts
_COUNTS_JUDGED = 2000
_SMALL_COUNT = 3
_SURE_TO_REPEAT = 4  # so many repeats expected by chance
_WHOLE_NUMBER = re.compile(r"\d+|\d{1,3}([, .']\d{3})+")


def pivot_classes(table: Table, options: Options, log: Log) -> tuple[Table, Options]:
    """Return the table with a column for each class, if it has a row for each case and class.

    The options come back with the column of the class.
    """
    profile = Profile(table, options)
    n_scores = sum(map(profile.is_fractional, profile.names))
    if not options.class_column and not 0 < n_scores <= _MAX_SCORE_COLUMNS:
        return table, options
    stated = [options.case, options.patient, options.rater, options.run, options.fold]
    keys = [name for name in stated if name and table.has(name)]
    keys += find_identifiers(profile, profile.list_free_columns(options), options)
    unnamed_case = None if options.case else _find_unnamed_case(profile, keys, options)

    layout = None
    if unnamed_case:
        layout = _match_classes_by_keys(profile, [*keys, unnamed_case], options)
    if layout is None and keys:
        layout = _match_classes_by_keys(profile, keys, options)
    elif layout is None:
        layout = _match_classes_by_order(profile, options, log)
    if layout is None:
        return table, options
    class_column, case_of_row = layout
    if not options.class_column:
        options = log.choose(options, class_column=class_column)
    return _pivot_class_column(table, class_column, case_of_row, log), options


def _list_likely_dividers(table: Table) -> list[str]:
    """Return the columns that are named as a rater, a run, a fold or the source file."""
    roles = ("model", "reader", "doctor", "run", "fold")
    return [name for name in table.names if name == SOURCE_FILE or is_named(name, *roles)]


def _find_unnamed_case(profile: Profile, keys: list[str], options: Options) -> str | None:
    """Return the finest column, if any, that has a value for each case and a few rows for each value."""
    min_values = max([np.sqrt(len(profile.table)), *map(profile.count_values, keys)])
    names = [
        name
        for name in profile.list_free_columns(options)
        if not profile.is_fractional(name)
        and profile.count_values(name) > min_values
        and profile.get_labels(name).count_cells().min() > 1
    ]
    if options.class_column and profile.has_column(options.class_column):
        within = [options.class_column, *keys, *_list_likely_dividers(profile.table)]
        names = [name for name in names if not profile.count_repeats(name, *within)]
    return max(reversed(names), key=profile.count_values, default=None)


def _match_classes_by_keys(profile: Profile, keys: list[str], options: Options) -> tuple[str, Ints] | None:
    """Return the column of the class and each row's case, as the keys and any dividers tell it; or None."""
    keys = [*keys, *_list_likely_dividers(profile.table)]
    case_of_row = profile.group_rows(keys)
    class_column = options.class_column or _find_class_column(profile, case_of_row, keys, options)
    return (class_column, case_of_row) if class_column else None


def _find_class_column(profile: Profile, case_of_row: Ints, keys: list[str], options: Options) -> str | None:
    """Return a column in which no case has a class twice. The cases have all classes, or each its top few."""
    rows_per_case = np.bincount(case_of_row)
    n_cases = len(rows_per_case)
    columns = profile.find_label_columns(
        [name for name in profile.names if name not in (*keys, *options.ignore)]
    )
    if 2 * (rows_per_case > 1).sum() <= n_cases:
        return None
    candidates = []
    for name in columns:
        labels = profile.get_labels(name)
        n_pairs = len(np.unique(case_of_row * (len(labels.texts) + 1) + labels.codes))
        if n_pairs < len(case_of_row):
            continue
        has_shared_labels = any(
            have_same_labels(columns[name], columns[other]) for other in columns if other != name
        )
        if rows_per_case.min() == len(labels.texts):
            holds_classes = has_shared_labels or is_named(name, "label")
        else:
            is_no_rank = is_prediction_name(name) or not profile.is_coded(name)
            holds_classes = has_shared_labels and is_no_rank and n_cases >= _MIN_CASES_WITH_TOP_CLASSES
        if holds_classes:
            candidates.append(name)
    # A rank stands once for each case too.
    return min(
        candidates, key=lambda name: (profile.is_coded(name), not is_prediction_name(name)), default=None
    )


def _match_classes_by_order(profile: Profile, options: Options, log: Log) -> tuple[str, Ints] | None:
    """Return the column of the class and each row's case, in a table without an identifier; or None.

    The first row of each class is the first case's, and so on.
    """
    table = profile.table
    excluded = (*options.ignore, *_list_likely_dividers(table), options.rater, options.run, options.fold)
    columns = profile.find_label_columns([name for name in profile.names if name not in excluded])
    has_counts = options.count or any(is_named(name, "count") for name in table.names)
    if has_counts and not options.class_column:
        return None
    candidates = [options.class_column] if options.class_column else list(columns)
    for name in candidates:
        labels = table.column(name, "class_column" if options.class_column else None).to_levels()
        if len(labels.texts) < 2 or np.ptp(labels.count_cells()) > 0 or (labels.codes < 0).any():
            continue
        case_of_row = pd.Series(labels.codes).groupby(labels.codes).cumcount().to_numpy()
        if options.class_column or _is_class_column_by_order(profile, name, columns, case_of_row):
            text = "With no identifier of the case, the rows of its classes were matched by their order."
            log.note(Informs.NOTE, text)
            return name, case_of_row
    if options.class_column:
        message = "With class_column, name the column of the case with the case option."
        raise InputError(message, option="case")
    return None


def _is_class_column_by_order(
    profile: Profile, name: str, columns: dict[str, Keys], case_of_row: Ints
) -> bool:
    """Return whether each case that the order gives has one truth, in another of the `columns` of labels."""
    table = profile.table
    n_cases = case_of_row.max() + 1
    is_confusion_matrix = n_cases**2 == len(table)
    if n_cases < _MIN_CASES_BY_ORDER or is_confusion_matrix:
        return False
    if profile.is_coded(name):  # numbers may be seeds, so a case's scores must sum to 1 too
        scores = (
            table.column(other).to_numbers_or_none() for other in table.names if profile.is_fractional(other)
        )
        sums = (np.bincount(case_of_row, values) for values in scores if values is not None)
        if not any(np.allclose(case_sums, 1, atol=0.05) for case_sums in sums):
            return False
    for other, keys in columns.items():
        if other != name and have_same_labels(keys, columns[name]) and len(set(keys)) > 1:
            _, disagrees = pick_row_per_group(table.column(other), case_of_row)
            if not disagrees.any():
                return True
    return False


def _pivot_class_column(table: Table, name: str, case_of_row: Ints, log: Log) -> Table:
    """Return one row for each case. Numbers that differ between its rows become NAME.CLASS for each class."""
    class_column = table.column(name, "class_column")
    classes = class_column.as_classes().to_levels()
    if len(classes.texts) > MAX_CLASSES or (classes.codes < 0).any():
        message = (
            f'Column "{class_column.name}" must name a class in every row, and at most {MAX_CLASSES} in all.'
        )
        raise InputError(class_column.make_problem(message, classes.codes < 0))
    rows_by_class = _index_rows(classes.codes, len(classes.texts), case_of_row)
    is_duplicate = rows_by_class[classes.codes, case_of_row] != np.arange(len(table))
    if is_duplicate.any():
        message = (
            f"Column {class_column.locate(is_duplicate)} has a class twice for one case. "
            "Name the case's column with case."
        )
        raise InputError(class_column.make_problem(message, is_duplicate))

    first_rows = np.unique(case_of_row, return_index=True)[1]
    columns = []
    for column in table.columns:
        if column.name == class_column.name or not column.holds_plain_values:
            continue
        rows, disagrees = pick_row_per_group(column, case_of_row)
        if not disagrees.any():
            columns.append(column.take(rows))
        elif column.holds_fractions or (column.holds_numbers and (rows_by_class >= 0).all()):
            columns += _split_by_class(column, classes.texts, rows_by_class, first_rows)
        elif not is_generated_name(column.name) and not column.holds_numbers:
            location = column.locate(disagrees)
            message = f"Column {location} differs between the rows of one case, which must agree on it."
            raise InputError(column.make_problem(message, disagrees))
    log.columns_used["class_column"] = class_column.name
    log.flow.append(FlowStep("Rows of different classes matched", len(first_rows), "rows"))
    return Table(tuple(columns), table.rows[first_rows])


def _index_rows(level_of_row: Ints, n_levels: int, case_of_row: Ints) -> Ints:
    """Return the row of each class or rank (first axis) and case (second axis), or BLANK if it has none."""
    rows = np.full((n_levels, case_of_row.max() + 1), BLANK)
    rows[level_of_row, case_of_row] = np.arange(len(case_of_row))
    return rows


def _split_by_class(
    column: Column, classes: list[str], rows_by_class: Ints, first_rows: Ints
) -> list[Column]:
    """Return a column of scores as one column for each class, with a row for each case."""
    if (rows_by_class >= 0).all():
        pairs = zip(classes, rows_by_class, strict=True)
        return [column.take(rows).with_name(f"{column.name}.{label}") for label, rows in pairs]
    numbers = column.to_numbers().tolist()
    scores_by_case = [
        {label: numbers[row] for label, row in zip(classes, rows, strict=True) if row >= 0}
        for rows in rows_by_class.T.tolist()
    ]
    return unpack_mappings(column.take(first_rows), scores_by_case)


def pivot_ranks(profile: Profile, options: Options, log: Log) -> Table | None:
    """Return the table with later choices as columns, if each case has a row for each rank; or None.

    Ranks are numbers under which a case never gets the same call twice, as two models or runs would.
    """
    table = profile.table
    calls = profile.find_column(options.predicted)
    if calls is None or options.probabilities or options.ranked or options.count:
        return None
    named = find_named_dividers(profile, options)
    within = list_dividers(options, **named)
    key = options.case or find_case_column(profile, named, options)
    if not key or not all(map(profile.has_column, [key, *within])):
        return None
    if profile.count_repeats(key, *within) < _MIN_REPEATS_FOR_RANKS:
        return None
    if profile.count_repeats(key, *within, calls.name):
        return None
    rank_column = next(filter(profile.is_numeric, find_crossed_columns(profile, key, within, options)), None)
    if rank_column is None or (profile.get_labels(rank_column).codes < 0).any():
        return None

    ranks, rank_of_row = np.unique(table.column(rank_column).to_numbers(), return_inverse=True)
    first_rows, *later_rows = _index_rows(rank_of_row, len(ranks), profile.group_rows([key, *within]))
    if (first_rows < 0).any():
        return None
    later = [
        calls.take(rows).with_name(name_later_choice(calls.name, rank))
        for rank, rows in enumerate(later_rows, 2)
    ]
    log.note(
        Informs.NOTE, "The rows of each case were read as its differential.", f'"{rank_column}" is the rank.'
    )
    log.flow.append(FlowStep("Rows of different ranks matched", len(first_rows), "rows"))
    return table.take(first_rows).with_columns(*later)


def choose_count(profile: Profile, options: Options, log: Log) -> Options:
    """Choose the column that says how many cases a row stands for.

    A column such as n, beside pairs of labels that each stand once, is taken. Any like it is asked about.
    """
    if not is_open("count", options) or options.case or options.patient:
        return options
    selected_on = [condition.column for condition in parse_conditions(options.where)]
    free = [name for name in profile.list_free_columns(options) if name not in selected_on]
    if any(is_named(name, *IDENTIFIERS) and not profile.count_repeats(name) for name in free):
        return options
    all_names = [name for name in profile.names if not is_generated_name(name) and profile.has_column(name)]
    can_be_tally = len(all_names) <= _MAX_TALLY_COLUMNS and not options.probabilities
    for name in sorted(free, key=lambda name: not is_named(name, "count")):
        has_usual_name = is_named(name, "count")
        if not (has_usual_name or can_be_tally) or not _has_whole_numbers(profile, name):
            continue
        categories = [
            other
            for other in all_names
            if other not in (name, *options.ignore) and not profile.is_fractional(other)
        ]
        if not has_usual_name and not _is_tally(profile, name, categories, options):
            continue
        counts = profile.table.column(name).to_amounts(whole=True)
        groups = profile.group_rows(all_names)
        if (np.bincount(groups)[groups] == counts).all():  # the table was expanded already
            continue
        is_tabulated = free == [name] and not (options.probabilities or options.models)
        if has_usual_name and is_tabulated and _has_unique_rows(profile, categories):
            return log.choose(options, count=name)
        raise ask(
            f'Column "{name}" may say how many cases each row stands for: {profile.describe(name)}.',
            "count",
            Answer(f"{np.nansum(counts):,.0f} cases", {"count": name}),
            Answer(f"{len(counts):,} cases", {"ignore": (*options.ignore, name)}),
            column=name,
        )
    return options


def _has_whole_numbers(profile: Profile, name: str) -> bool:
    """Return whether a column holds only whole numbers from 0, and not just 1."""
    if profile.is_fractional(name):
        return False
    texts = profile.table.column(name).sample(_COUNTS_JUDGED).to_levels().texts
    return bool(set(texts) - {"1"}) and all(map(_WHOLE_NUMBER.fullmatch, texts))


def _has_unique_rows(profile: Profile, names: list[str]) -> bool:
    return profile.count_groups(names) == len(profile.table)


def _is_tally(profile: Profile, name: str, categories: list[str], options: Options) -> bool:
    """Return whether a column holds the counts of a tally, which has each combination of categories once."""
    truth = profile.sample_keys(options.truth)
    calls = profile.sample_keys(options.predicted)
    counts = profile.sample_numbers(name)
    if truth is None or calls is None or counts is None:
        return False
    rows_per_value = profile.get_labels(name).count_cells()
    if len(rows_per_value) < 3:
        return False
    if np.ptp(rows_per_value) == 0 and rows_per_value[0] > 1:
        return False  # a rank, a seed or a reader's number takes each of its values equally often
    truth_and_call = [str(options.truth), str(options.predicted)]
    if _has_unique_rows(profile, truth_and_call):
        categories = truth_and_call  # the rest may be totals or percentages
    are_categories = all(
        profile.sample_keys(other) is not None and profile.count_repeats(other) for other in categories
    )
    if not (are_categories and _has_unique_rows(profile, categories)):
        return False

    n_combinations = np.prod([float(profile.count_values(other)) for other in categories])
    repeats_by_chance = len(truth) ** 2 / (2 * n_combinations)  # if each row were one case
    if repeats_by_chance > _SURE_TO_REPEAT and np.nanmin(counts) <= _SMALL_COUNT:
        return True
    # Otherwise the right calls must have far higher counts, as on the diagonal of a confusion matrix.
    right = np.nan_to_num(counts[truth == calls])
    wrong = np.nan_to_num(counts[truth != calls])
    return bool(len(right) and len(wrong) and right.mean() > 2 * max(1, wrong.mean()))
