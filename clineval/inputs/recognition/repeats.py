"""Find why a case has several rows: models, readers, runs or folds. Such rows are never so many patients.

Throughout, `key` is the column that identifies a case, `named` are the dividers that `find_named_dividers`
suggests, and `within` are the columns of the dividers.
"""

import numpy as np

from clineval.core.cases import Ints
from clineval.core.errors import Answer, InputError
from clineval.core.labels import format_count, format_quoted
from clineval.core.options import Options
from clineval.inputs.asking import ask
from clineval.inputs.layout.derived import POSITION
from clineval.inputs.log import Log
from clineval.inputs.names import is_named
from clineval.inputs.recognition.dividers import (
    ask_what_divides,
    choose_dividers,
    find_crossed_columns,
    find_named_dividers,
    list_dividers,
    offer_as_cohort,
    offer_to_pool,
)
from clineval.inputs.recognition.identifiers import (
    MIN_IDENTIFIERS,
    MOSTLY,
    find_identifiers,
    is_like_an_identifier,
    measure_truth_consistency,
)
from clineval.inputs.recognition.profile import Profile
from clineval.inputs.tables.stacking import SOURCE_FILE
from clineval.results.doubts import Doubt, Informs
from clineval.results.wording import (
    quote_column,
)

# Smaller parts of a table may have the same order of diagnoses, or the same mix, by chance.
_MIN_ROWS_FOR_ORDER = 12
_MIN_ROWS_FOR_MIX = 20
_LONGEST_CYCLE = 200  # of a designed order of diagnoses
_MIN_SIZE_RATIO = 0.6  # of the smallest part to the largest, if the parts are models or runs
_SCORES_COMPARED = 3  # columns, to tell a copy of a row from a further call


def explain_repeats(profile: Profile, options: Options, log: Log) -> Options:
    """Choose the case, and the columns that tell its rows apart; or ask what those are."""
    stated = [*list_dividers(options), options.patient, None if options.case == POSITION else options.case]
    if not all(profile.has_column(name) for name in stated if name):
        return options  # a missing column is reported with the other problems
    named = find_named_dividers(profile, options)
    options = log.choose(options, fold=named.pop("fold", None))
    if options.case == POSITION:
        return choose_dividers(profile, None, named, options, log)

    key = options.case or find_case_column(profile, named, options)
    if key and not options.case and _is_renumbered_in_parts(profile, key, options):
        text = "An identifier starts again in each part of the table, and so identifies no case."
        log.note(Informs.NOTE, text, f'That is "{key}".')
        options = log.choose(options, ignore=(*options.ignore, key))
        key = options.patient
    if key is None:
        return _explain_by_order(profile, named, options, log)
    if _has_one_row_per_case(profile, key, named, options):
        return _choose_case_and_dividers(profile, key, named, options, log)

    n_repeats_with_named = profile.count_repeats(key, *list_dividers(options, **named))
    if n_repeats_with_named == profile.count_repeats(key, *list_dividers(options)):
        named = {}  # they explain nothing
    _check_not_crossed(profile, key, named, options)
    if key == options.patient and not options.case:
        return _explain_by_order(profile, named, options, log)
    return _explain_tiles(profile, key, list_dividers(options, **named), options, log)


def find_case_column(profile: Profile, named: dict[str, str], options: Options) -> str | None:
    """Return the column of the case: the finest identifier, unless that only numbers the rows."""
    free = profile.list_free_columns(options)
    identifiers = find_identifiers(profile, [*free, options.patient] if options.patient else free, options)
    finest = identifiers[0] if identifiers else None
    within = list_dividers(options, **named)
    if finest and (profile.count_repeats(finest) or not (within or is_named(finest, "row"))):
        return finest

    unnamed = [name for name in free if name not in identifiers and _can_be_case(profile, name, options)]
    unnamed.sort(key=profile.count_values, reverse=True)
    has_raters_or_runs = bool(list_dividers(options, **{**named, "fold": None}))
    may_be_crossed = not finest or is_named(finest, "row")
    for name in [*identifiers[1:], *unnamed]:
        if _has_few_repeats(profile, name):
            continue
        if has_raters_or_runs and not profile.count_repeats(name, *within):
            return name
        if may_be_crossed and find_crossed_columns(profile, name, within, options):
            return name
    return finest or options.patient


def _has_few_repeats(profile: Profile, key: str, *within: str) -> bool:
    """Return whether the repeats are under half the key's values: too few for a second rater or run."""
    return 2 * profile.count_repeats(key, *within) < profile.count_values(key)


def _can_be_case(profile: Profile, name: str, options: Options) -> bool:
    if profile.is_fractional(name) or profile.count_values(name) < MIN_IDENTIFIERS:
        return False
    return not options.truth or is_like_an_identifier(profile, name, options)


def _is_renumbered_in_parts(profile: Profile, key: str, options: Options) -> bool:
    """Return whether the key starts again, as the row numbers of several files or hospitals do."""
    parts = [
        name for name in (options.fold, options.cohort, SOURCE_FILE) if name and profile.has_column(name)
    ]
    if not parts or key == options.patient or profile.count_repeats(key, *list_dividers(options), *parts):
        return False
    return measure_truth_consistency(profile, key, options) < MOSTLY


def _has_one_row_per_case(profile: Profile, key: str, named: dict[str, str], options: Options) -> bool:
    """Return whether the dividers leave each case one row."""
    if profile.count_repeats(key, *list_dividers(options, **named)):
        return False
    # A few patients may have two slides, signed out by two pathologists, which are still two cases.
    if key == options.patient and is_named(named.get("rater", ""), "reader", "doctor"):
        return not (profile.count_repeats(key) and _has_few_repeats(profile, key))
    return True


def _choose_case_and_dividers(
    profile: Profile, key: str, named: dict[str, str], options: Options, log: Log
) -> Options:
    """Choose the key as the case, and those of the named dividers without which it would repeat."""
    needed = {}
    for option, text in named.items():
        other_dividers = list_dividers(options, **{**named, option: None})
        if profile.count_repeats(key, *other_dividers):
            needed[option] = text
    options = choose_dividers(profile, key, needed, options, log)
    has_one_row_per_patient = key == options.patient and not profile.count_repeats(key)
    return options if options.case or has_one_row_per_patient else log.choose(options, case=key)


def _check_not_crossed(profile: Profile, key: str, named: dict[str, str], options: Options) -> None:
    """Ask about a column that repeats the same cases or patients under each of its values."""
    within = list_dividers(options, **named)
    if options.cohort and profile.has_column(options.cohort):
        within.append(options.cohort)
    if not profile.count_repeats(key, *within):
        return
    if key == options.patient and not options.case and _has_few_repeats(profile, key, *within):
        return
    crossed = find_crossed_columns(profile, key, within, options)
    if not crossed:
        return
    as_patient = {"patient": options.patient or key, "ignore": (*options.ignore, *crossed)}
    needs_no_option = key in (options.case, options.patient) or is_named(key, "case", "row")
    # Models and runs have much the same cases. Fewer patients have a third biopsy than a first.
    sizes = profile.get_labels(crossed[0]).count_cells()
    raise ask_what_divides(
        profile,
        _describe_repeats(profile, key),
        crossed,
        key,
        options.model_copy(update=named),
        case_option={} if needs_no_option else {"case": key},
        other_answers=[] if options.case else [Answer("cases of one patient", as_patient)],
        others_first=sizes.min() < _MIN_SIZE_RATIO * sizes.max(),
    )


def _describe_repeats(profile: Profile, key: str) -> str:
    n_rows = profile.get_labels(key).count_cells().sum()
    return f'{n_rows:,} rows are {profile.count_values(key):,} different values of "{key}".'


def _explain_by_order(profile: Profile, named: dict[str, str], options: Options, log: Log) -> Options:
    """Match rows by their position, if no column identifies the case; or ask.

    Parts of the table that list the same diagnoses in the same order hold the same cases.
    """
    within = list_dividers(options, **named)
    if options.patient:
        _warn_of_copies(profile, options.patient, within, log)
    # Each row's truth and patient as one code: all that is known of its case.
    case_columns = [name for name in (options.truth, options.patient) if name and profile.has_column(name)]
    diagnoses = profile.group_rows(case_columns)
    _check_no_unnamed_divider(profile, named, diagnoses, options)

    if _find_common_order(profile.group_rows(within), diagnoses) is None:
        if "run" in named and np.ptp(profile.get_labels(within[-1]).count_cells()) == 0:
            raise ask(
                f'The rows seem to be runs on the same cases, told apart by "{named["run"]}". If so, name '
                "the column of the case with the case option.",
                "case",
                offer_to_pool(named["run"], options),
            )
        return options
    if not options.fold:
        text = "With no identifier of the case, the rows of the models or runs were matched by their order."
        log.note(Informs.NOTE, text)
        options = choose_dividers(profile, None, named, options, log)
        return log.choose(options, case=POSITION)
    if log.is_given("fold"):
        return options
    raise ask(
        f'The folds in "{options.fold}" list the same diagnoses in one order, and no column identifies '
        "a case.",
        "case",
        Answer("they are the same cases", {"case": POSITION}),
        Answer("each fold has its own cases", {"fold": options.fold}),
    )


def _check_no_unnamed_divider(
    profile: Profile, named: dict[str, str], diagnoses: Ints, options: Options
) -> None:
    """Ask about a free column whose values each have the same diagnoses, in the same order or in any."""
    within = list_dividers(options, **named)
    names = [
        name
        for name in profile.list_free_columns(options)
        if name not in within and not profile.is_fractional(name)
    ]
    for name in names:
        if _has_equal_orders(profile, name, within, diagnoses):
            raise ask_what_divides(
                profile,
                "The same diagnoses stand again in the same order.",
                [name],
                None,
                options,
                case_option={"case": POSITION},
                other_answers=[offer_to_pool(name, options)],
            )
    if options.patient:
        return
    for name in names:
        if name not in named.values() and _has_equal_mixes(profile, name, within, diagnoses):
            values = profile.get_labels(name).texts
            raise ask(
                f'Each value of "{name}" ({format_quoted(values, 3)}) has the same number of '
                "each diagnosis, and no column identifies a case. To be compared as the same cases, they "
                "need such a column.",
                "case",
                *offer_as_cohort(name, options),
                offer_to_pool(name, options),
                column=name,
            )


def _has_equal_orders(profile: Profile, name: str, within: list[str], diagnoses: Ints) -> bool:
    """Return whether each value has the same diagnoses, in an order that no sorting or design could give."""
    is_of_files = name == SOURCE_FILE
    if not is_of_files and not 1 < profile.count_values(name) <= len(diagnoses) / _MIN_ROWS_FOR_ORDER:
        return False
    order = _find_common_order(profile.group_rows([*within, name]), diagnoses)
    if order is None:
        return False
    if is_of_files:
        return True
    if within and profile.count_groups([*within, name]) == profile.count_groups(within):
        return False  # it only describes the model or the run
    is_sorted = np.count_nonzero(np.diff(order)) <= 2 * len(np.unique(order))
    periods = range(1, min(len(order) // 2, _LONGEST_CYCLE) + 1)
    return not is_sorted and not any((order[period:] == order[:-period]).all() for period in periods)


def _has_equal_mixes(profile: Profile, name: str, within: list[str], diagnoses: Ints) -> bool:
    """Return whether each value has the same diagnoses in any order, as shuffled copies of the cases have."""
    is_of_files = name == SOURCE_FILE
    if not is_of_files and not 1 < profile.count_values(name) <= len(diagnoses) / _MIN_ROWS_FOR_MIX:
        return False
    parts = profile.group_rows([*within, name])
    n_parts = parts.max() + 1
    if n_parts == profile.count_groups(within):
        return False
    mix = _find_common_order(np.sort(parts), diagnoses[np.lexsort((diagnoses, parts))])
    if mix is None:
        return False
    # A study may be designed with classes of one size, and two classes often split evenly by chance.
    n_class_sizes = len(set(np.bincount(mix).tolist()))
    return is_of_files or n_class_sizes > (1 if n_parts > 2 else 2)


def _find_common_order(parts: Ints, diagnoses: Ints) -> Ints | None:
    """Return one part's diagnoses, row by row, if all parts have the same. `parts` has each row's part."""
    sizes = np.bincount(parts)
    if len(sizes) == 1 or np.ptp(sizes) > 0 or sizes[0] == 1 or not diagnoses.any():
        return None
    by_part = diagnoses[np.argsort(parts, kind="stable")].reshape(len(sizes), -1)
    return by_part[0] if (by_part == by_part[0]).all() else None


def _list_compared_scores(profile: Profile) -> list[str]:
    """Return the columns by which a copy of a row is told from a further call."""
    return [name for name in profile.names if profile.is_fractional(name)][:_SCORES_COMPARED]


def _warn_of_copies(profile: Profile, patient: str, within: list[str], log: Log) -> None:
    """Warn of rows with the very scores of another. `check_counted_once` decides whether they block a go."""
    scores = _list_compared_scores(profile)
    if len(scores) < _SCORES_COMPARED:  # so few can be equal by chance
        return
    if n_copies := profile.count_repeats(patient, *within, *scores):
        log.note(
            Informs.WARNING,
            "With the very scores of another row of their patient, and scored again: "
            f"{format_count(n_copies, 'row')}.",
            is_grave=True,
            in_print=(
                f"{format_count(n_copies, '$case')} had the very scores of another $case of the same "
                "patient, and may have been counted twice."
            ),
        )


def _explain_tiles(profile: Profile, key: str, within: list[str], options: Options, log: Log) -> Options:
    """Settle a case that repeats with no column to say why. Its rows are a slide's tiles, or duplicates."""
    if options.case:
        return options  # the repeated rows are then reported by their numbers
    cohort = options.cohort if profile.has_column(options.cohort) else None
    if cohort and not profile.count_repeats(key, *within, cohort):
        return options if options.patient else log.choose(options, patient=key)
    if options.rater or options.run:
        return log.choose(options, case=key)  # likewise reported

    row_counts = profile.get_labels(key).count_cells()
    n_rows = int(row_counts.sum())
    n_values = len(row_counts)
    text = (
        f"{n_rows:,} rows are {n_values:,} different values of {quote_column(key)}, as of tiles or of "
        "overlapping folds. Each row is scored, and a patient's rows are resampled together."
    )
    in_print = (
        f"The {n_rows:,} predictions belong to {n_values:,} different identifiers. "
        "Each was scored as $a_case, and those of one patient were resampled together."
    )
    scores = _list_compared_scores(profile)
    has_copies = bool(scores) and profile.count_repeats(key, *within, *scores) > 0
    if options.patient and (log.is_given("patient") or not has_copies):
        log.note(Informs.WARNING, text, in_print=in_print)
        return options
    # If every case stood equally often, the rows could be those of several models.
    are_tiles = bool(scores) and not has_copies and np.ptp(row_counts) > 0
    if are_tiles and measure_truth_consistency(profile, key, options) == 1:
        advice = "With a column of the fold, each fold would be a run."
        log.note(Doubt.REPEATED_CASES, text, advice, is_grave=True, in_print=in_print)
        return log.choose(options, patient=key)
    raise _ask_about_duplicates(profile, key, options)


def _ask_about_duplicates(profile: Profile, key: str, options: Options) -> InputError:
    labels = profile.get_labels(key)
    is_repeated = labels.count_cells() > 1
    location = profile.table.column(key).locate(labels.mask_cells(is_repeated))
    return ask(
        f"{_describe_repeats(profile, key)} Column {location} repeats "
        f"{format_quoted(np.array(labels.texts)[is_repeated].tolist(), 3)}. If they are duplicates, remove "
        "them.",
        "case",
        Answer("the rows are different slides or tiles of one person", {"patient": options.patient or key}),
        Answer("it identifies nothing", {"ignore": (*options.ignore, key)}),
        column=key,
    )
