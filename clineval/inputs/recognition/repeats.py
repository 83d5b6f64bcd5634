"""Find why a case has several rows: models, readers, runs or folds. Such rows are never so many patients."""

import numpy as np

from clineval.errors import Answer, InputError
from clineval.inputs.cases import Ints
from clineval.inputs.layout.derived import POSITION
from clineval.inputs.log import Log
from clineval.inputs.names import is_named
from clineval.inputs.questions import question
from clineval.inputs.recognition.dividers import (
    ask_what_divides,
    choose_dividers,
    dividers,
    find_crossing_columns,
    find_named_dividers,
    offer_to_pool,
)
from clineval.inputs.recognition.identifiers import (
    find_identifiers,
    looks_like_an_identifier,
    share_with_one_truth,
)
from clineval.inputs.recognition.profile import Profile
from clineval.inputs.tables.paths import SOURCE_FILE
from clineval.labels import counted, quoted
from clineval.options import Options
from clineval.results.doubts import Doubt, Informs
from clineval.results.quotes import quotes


def explain_repeats(profile: Profile, options: Options, log: Log) -> Options:
    """Choose the case, and the columns that tell its rows apart; or ask what those are."""
    stated = [*dividers(options), options.patient, None if options.case == POSITION else options.case]
    if not all(map(profile.column, filter(None, stated))):
        return options  # a missing column is reported with the other problems
    named = find_named_dividers(profile, options)
    options = log.choose(options, fold=named.pop("fold", None))
    if options.case == POSITION:
        return choose_dividers(profile, None, named, options, log)
    key = options.case or find_key(profile, named, options)
    if key and not options.case and _starts_again(profile, key, options):
        text = "An identifier starts again in each part of the table, and so identifies no case."
        log.note(Informs.NOTE, text, f'That is "{key}".')
        options, key = log.choose(options, ignore=(*options.ignore, key)), options.patient
    if key is None:
        return _explain_by_order(profile, named, options, log)
    if _leave_one_row(profile, key, named, options):
        needed = {
            option: text
            for option, text in named.items()
            if profile.count_repeats(key, *dividers(options, **named | {option: None}))
        }
        options = choose_dividers(profile, key, needed, options, log)
        is_the_patient_alone = key == options.patient and not profile.count_repeats(key)
        return options if options.case or is_the_patient_alone else log.choose(options, case=key)
    if profile.count_repeats(key, *dividers(options, **named)) == profile.count_repeats(
        key, *dividers(options)
    ):
        named = {}
    _check_not_crossed(profile, key, named, options)
    if key == options.patient and not options.case:
        return _explain_by_order(profile, named, options, log)
    return _explain_tiles(profile, key, dividers(options, **named), options, log)


def find_key(profile: Profile, named: dict[str, str], options: Options) -> str | None:
    """Return the column of the case: the finest identifier, unless that only numbers the rows."""
    free = profile.free(options)
    found = find_identifiers(profile, [*free, *filter(None, [options.patient])], options)
    within = dividers(options, **named)
    if found and (profile.count_repeats(found[0]) or not (within or is_named(found[0], "row"))):
        return found[0]
    unnamed = [name for name in free if name not in found and _could_be_the_case(profile, name, options)]
    for name in [*found[1:], *sorted(unnamed, key=profile.size, reverse=True)]:
        if 2 * profile.count_repeats(name) < profile.size(name):
            continue
        is_explained = dividers(options, **named, fold=None) and not profile.count_repeats(name, *within)
        may_be_crossed = not found or is_named(found[0], "row")
        if is_explained or (may_be_crossed and find_crossing_columns(profile, name, within, options)):
            return name
    return next(iter(found), options.patient)


def _could_be_the_case(profile: Profile, name: str, options: Options) -> bool:
    if profile.is_fractional(name) or profile.size(name) < 10:
        return False
    return not options.truth or looks_like_an_identifier(profile, name, options)


def _starts_again(profile: Profile, key: str, options: Options) -> bool:
    """Return whether it is like the row numbers of several files, or of several hospitals."""
    parts = [name for name in (options.fold, options.cohort, SOURCE_FILE) if name and profile.column(name)]
    if not parts or key == options.patient or profile.count_repeats(key, *dividers(options), *parts):
        return False
    return share_with_one_truth(profile, key, options) < 0.8


def _leave_one_row(profile: Profile, key: str, named: dict[str, str], options: Options) -> bool:
    """Return whether the dividers leave each case one row."""
    if profile.count_repeats(key, *dividers(options, **named)):
        return False
    # A few patients may have two slides, signed out by two pathologists, which are still two cases.
    by_readers = key == options.patient and is_named(named.get("rater", ""), "reader", "doctor")
    return not (by_readers and 0 < profile.count_repeats(key) < profile.size(key) / 2)


def _check_not_crossed(profile: Profile, key: str, named: dict[str, str], options: Options) -> None:
    """Ask about a column that repeats the same cases or patients under each of its values."""
    within = dividers(options, **named)
    within += [options.cohort] if options.cohort and profile.column(options.cohort) else []
    repeats = profile.count_repeats(key, *within)
    if not repeats or (key == options.patient and not options.case and 2 * repeats < profile.size(key)):
        return
    if crossing := find_crossing_columns(profile, key, within, options):
        of_a_patient = {"patient": options.patient or key, "ignore": (*options.ignore, *crossing)}
        pooled = [] if options.case else [Answer("cases of one patient", of_a_patient)]
        is_usual = key in (options.case, options.patient) or is_named(key, "case", "row")
        also = {} if is_usual else {"case": key}
        options = options.model_copy(update=named)
        # Models and runs have much the same cases. Fewer patients have a third biopsy than a first.
        sizes = profile.distinct(crossing[0]).counts()
        text, is_uneven = _count_values(profile, key), sizes.min() < 0.6 * sizes.max()
        raise ask_what_divides(profile, text, crossing, key, options, pooled, also, more_first=is_uneven)


def _count_values(profile: Profile, key: str) -> str:
    rows = profile.distinct(key).counts().sum()
    return f'{rows:,} rows are {profile.size(key):,} different values of "{key}".'


def _explain_by_order(profile: Profile, named: dict[str, str], options: Options, log: Log) -> Options:
    """Without an identifier, parts that list the same diagnoses in the same order hold the same cases."""
    within = dividers(options, **named)
    if options.patient:
        _warn_of_copies(profile, options.patient, within, log)
    content = profile.number_rows(
        [name for name in (options.truth, options.patient) if name and profile.column(name)]
    )
    for name in profile.free(options):
        if name not in within and _repeats_the_diagnoses(profile, name, within, content):
            text, pooled = "The same diagnoses stand again in the same order.", [offer_to_pool(name, options)]
            raise ask_what_divides(profile, text, [name], None, options, pooled, {"case": POSITION})
    for name in () if options.patient else profile.free(options):
        if (
            name not in within
            and name not in named.values()
            and _has_equal_mixes(profile, name, within, content)
        ):
            apart = [] if options.cohort else [Answer("each with its own results", {"cohort": name})]
            raise question(
                f'Each value of "{name}" ({quoted(profile.distinct(name).texts, 3)}) has the same number of '
                "each diagnosis, and no column identifies a case. To be compared as the same cases, they "
                "need such a column.",
                "case",
                *apart,
                offer_to_pool(name, options),
                column=name,
            )
    if _find_one_order(profile.number_rows(within), content) is None:
        if "run" in named and not np.ptp(profile.distinct(within[-1]).counts()):
            raise question(
                f'The rows seem to be runs on the same cases, told apart by "{named["run"]}". If so, name '
                "the column of the case with the case option.",
                "case",
                offer_to_pool(named["run"], options),
            )
        return options
    if not options.fold:
        text = "With no identifier of the case, the rows of the models or runs were matched by their order."
        log.note(Informs.NOTE, text)
        return log.choose(choose_dividers(profile, None, named, options, log), case=POSITION)
    if log.was_given("fold"):
        return options
    raise question(
        f'The folds in "{options.fold}" list the same diagnoses in one order, and no column identifies '
        "a case.",
        "case",
        Answer("they are the same cases", {"case": POSITION}),
        Answer("each fold has its own cases", {"fold": options.fold}),
    )


def _repeats_the_diagnoses(profile: Profile, name: str, within: list[str], content: Ints) -> bool:
    """Return whether each value has the same diagnoses, in an order that no sorting or design could give."""
    is_of_files = name == SOURCE_FILE
    if profile.is_fractional(name) or not (is_of_files or 1 < profile.size(name) <= len(content) / 12):
        return False
    order = _find_one_order(profile.number_rows([*within, name]), content)
    if order is None or is_of_files:
        return order is not None
    if within and profile.number_rows([*within, name]).max() == profile.number_rows(within).max():
        return False  # it only describes the model or the run
    if np.count_nonzero(np.diff(order)) <= 2 * len(np.unique(order)):
        return False
    return not any((order[step:] == order[:-step]).all() for step in range(1, min(len(order) // 2, 200) + 1))


def _has_equal_mixes(profile: Profile, name: str, within: list[str], content: Ints) -> bool:
    """Return whether each value has the same diagnoses in any order, as shuffled copies of the cases have."""
    is_of_files = name == SOURCE_FILE
    if profile.is_fractional(name) or not (is_of_files or 1 < profile.size(name) <= len(content) / 20):
        return False
    parts = profile.number_rows([*within, name])
    if parts.max() == profile.number_rows(within).max():
        return False
    mix = _find_one_order(np.sort(parts), content[np.lexsort((content, parts))])
    # A study may be designed with classes of one size, and two classes often split evenly by chance.
    return mix is not None and (
        is_of_files or len(set(np.bincount(mix).tolist())) > (1 if parts.max() > 1 else 2)
    )


def _find_one_order(parts: Ints, content: Ints) -> Ints | None:
    """Return the content of each part, row by row, if all parts have the same."""
    sizes = np.bincount(parts)
    if len(sizes) == 1 or np.ptp(sizes) or sizes[0] == 1 or not content.any():
        return None
    rows = content[np.argsort(parts, kind="stable")].reshape(len(sizes), -1)
    return rows[0] if (rows == rows[0]).all() else None


def _list_some_scores(profile: Profile) -> list[str]:
    """Return the columns by which a copy of a row is told from a further call."""
    return [name for name in profile.names if profile.is_fractional(name)][:3]


def _warn_of_copies(profile: Profile, patient: str, within: list[str], log: Log) -> None:
    """A few scores can be equal by chance. `check_counted_once` decides whether copies block a go."""
    scores = _list_some_scores(profile)
    if len(scores) > 2 and (copies := profile.count_repeats(patient, *within, *scores)):
        log.note(
            Informs.WARNING,
            "With the very scores of another row of their patient, and scored again: "
            f"{counted(copies, 'row')}.",
            is_grave=True,
            in_print=f"{counted(copies, 'case')} had the very scores of another case of the same patient, "
            "and may have been counted twice.",
        )


def _explain_tiles(profile: Profile, key: str, within: list[str], options: Options, log: Log) -> Options:
    """The case repeats and no column says why. Its rows may be tiles of one slide, or else duplicates."""
    found, cohort = profile.distinct(key), options.cohort if profile.column(options.cohort or "") else None
    if cohort and not options.case and not profile.count_repeats(key, *within, cohort):
        return options if options.patient else log.choose(options, patient=key)
    if options.case or options.rater or options.run:  # the repeated rows are then reported by their numbers
        return options if options.case else log.choose(options, case=key)
    rows, size = int(found.counts().sum()), len(found.texts)
    text = (
        f"{rows:,} rows are {size:,} different values of {quotes('column', [key])}, as of tiles or of "
        "overlapping folds. Each row is scored, and a patient's rows are resampled together."
    )
    in_print = (
        f"The {rows:,} predictions belong to {size:,} different identifiers. "
        "Each was scored as a case, and those of one patient were resampled together."
    )
    scores = _list_some_scores(profile)
    are_copies = bool(scores) and profile.count_repeats(key, *within, *scores) > 0
    if options.patient and (log.was_given("patient") or not are_copies):
        log.note(Informs.WARNING, text, in_print=in_print)
        return options
    # If every case stood equally often, the rows could be those of several models.
    if (
        scores
        and not are_copies
        and np.ptp(found.counts())
        and share_with_one_truth(profile, key, options) == 1
    ):
        advice = "With a column of the fold, each fold would be a run."
        log.note(Doubt.REPEATED_CASES, text, advice, is_grave=True, in_print=in_print)
        return log.choose(options, patient=key)
    raise _ask_about_duplicates(profile, key, options)


def _ask_about_duplicates(profile: Profile, key: str, options: Options) -> InputError:
    found = profile.distinct(key)
    again = found.counts() > 1
    place = profile.table.column(key).locate(found.among(again))
    return question(
        f"{_count_values(profile, key)} Column {place} repeats "
        f"{quoted(np.array(found.texts)[again].tolist(), 3)}. If they are duplicates, remove them.",
        "case",
        Answer("the rows are different slides or tiles of one person", {"patient": options.patient or key}),
        Answer("it identifies nothing", {"ignore": (*options.ignore, key)}),
        column=key,
    )
