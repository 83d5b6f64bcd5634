"""Why a case has several rows: models, readers, runs or folds. Such rows are never so many patients."""

import numpy as np

from clineval.errors import Answer
from clineval.inputs.cases import Ints
from clineval.inputs.layout.derived import POSITION
from clineval.inputs.log import Log
from clineval.inputs.names import suggests
from clineval.inputs.questions import question
from clineval.inputs.recognition.dividers import (
    crossing_columns,
    dividers,
    named_dividers,
    which_kind,
    with_dividers,
)
from clineval.inputs.recognition.identifiers import (
    combined,
    identifier_columns,
    repeats,
    share_with_one_truth,
    size,
)
from clineval.inputs.recognition.profile import Profile
from clineval.inputs.tables.paths import SOURCE_FILE
from clineval.labels import counted, quoted
from clineval.options import Options
from clineval.results.doubts import Doubt, Informs
from clineval.results.quotes import as_typed, quotes


def with_repeats_explained(profile: Profile, options: Options, log: Log) -> Options:
    stated = [*dividers(options), options.patient, None if options.case == POSITION else options.case]
    if not all(map(profile.column, filter(None, stated))):
        return options  # a missing column is reported with the other problems
    named = named_dividers(profile, options)
    options = log.choose(options, fold=named.pop("fold", None))
    if options.case == POSITION:
        return with_dividers(profile, None, named, options, log)
    key = options.case or _finest_identifier(profile, named, options)
    if key and not options.case and _starts_again(profile, key, options):
        log.note(
            Informs.NOTE,
            f"Column {quotes('column', [key])} starts again in each part of the table, and so identifies no "
            "case.",
        )
        options, key = log.choose(options, ignore=(*options.ignore, key)), options.patient
    if key and _are_enough(profile, key, named, options):
        needed = {
            option: text
            for option, text in named.items()
            if repeats(profile, key, *dividers(options, **named | {option: None}))
        }
        options = with_dividers(profile, key, needed, options, log)
        is_the_patient_alone = key == options.patient and not repeats(profile, key)
        return options if options.case or is_the_patient_alone else log.choose(options, case=key)
    if key is None or (key == options.patient and not options.case):
        return _without_a_case(profile, named, options, log)
    every, stated_alone = dividers(options, **named), dividers(options)
    helps = repeats(profile, key, *every) < repeats(profile, key, *stated_alone)
    return _unexplained(profile, key, named if helps else {}, options, log)


def _finest_identifier(profile: Profile, named: dict[str, str], options: Options) -> str | None:
    """A number of the row is no case, if a coarser identifier stands once for each model, reader or run."""
    names = [name for name in profile.free(options) if not suggests(name, "patient")]
    found = identifier_columns(profile, [*names, *filter(None, [options.patient])], options)
    by_rater = dividers(options, **named, fold=None)
    for name in found[1:] if found and not repeats(profile, found[0]) else ():
        if (
            repeats(profile, name) < size(profile, name) / 2
            or share_with_one_truth(profile, name, options) < 1
        ):
            continue
        is_explained = by_rater and not repeats(profile, name, *dividers(options, **named))
        if is_explained or (
            suggests(found[0], "row number") and _doubtful_dividers(profile, name, [], options)
        ):
            return name
    return next(iter(found), options.patient)


def _doubtful_dividers(profile: Profile, key: str, within: list[str], options: Options) -> list[str]:
    """A patient may well have a row for each eye or each stain."""
    names = crossing_columns(profile, key, within, options)
    return [name for name in names if not suggests(name, "case", "identifier", "part of a patient")]


def _starts_again(profile: Profile, key: str, options: Options) -> bool:
    """As the row numbers of several files do, or of several hospitals."""
    parts = [name for name in (options.fold, options.cohort, SOURCE_FILE) if name and profile.column(name)]
    if not parts or key == options.patient or repeats(profile, key, *dividers(options), *parts):
        return False
    return share_with_one_truth(profile, key, options) < 0.8


def _are_enough(profile: Profile, key: str, named: dict[str, str], options: Options) -> bool:
    """Whether the dividers leave each case one row."""
    if repeats(profile, key, *dividers(options, **named)):
        return False
    # A few patients may have two slides, signed out by two pathologists, which are still two cases.
    by_readers = key == options.patient and suggests(named.get("rater", ""), "who read")
    return not (by_readers and 0 < repeats(profile, key) < size(profile, key) / 2)


def _without_a_case(profile: Profile, named: dict[str, str], options: Options, log: Log) -> Options:
    """Parts that list the same diagnoses in the same order are about the same cases."""
    _check_not_crossed(profile, named, options)
    scores = _some_scores(profile)
    if (
        options.patient
        and len(scores) > 2
        and (copies := repeats(profile, options.patient, *dividers(options, **named), *scores))
    ):
        # A few scores can be equal by chance. `check_counted_once` decides whether copies block a go.
        log.note(
            Informs.WARNING,
            "With the very scores of another row of their patient, and scored again: "
            f"{counted(copies, 'row')}.",
            is_grave=True,
            in_print=f"{counted(copies, 'case')} had the very scores of another case of the same patient, "
            "and may have been counted twice.",
        )
    by_file = SOURCE_FILE in profile.free(options) and SOURCE_FILE not in named.values()
    parts = combined(profile, [*dividers(options, **named), *([SOURCE_FILE] if by_file else [])])
    sizes = np.bincount(parts)
    if len(sizes) == 1 or not sizes.min() == sizes.max() > 1:
        return options
    content = combined(
        profile, [name for name in (options.truth, options.patient) if name and profile.column(name)]
    )
    in_order = _one_order(parts, content) is not None
    # Files that were shuffled apart still have the same number of each diagnosis.
    are_alike = _one_order(np.sort(parts), content[np.lexsort((content, parts))]) is not None
    if by_file and are_alike and not in_order and not options.patient:
        raise question(
            "The files have the same number of each diagnosis, and no column identifies a case. If they hold "
            "the same cases, they need such a column.",
            "case",
            Answer("they hold different cases", {"ignore": (*options.ignore, SOURCE_FILE)}),
        )
    if in_order and by_file:
        apart = Answer("different cases", {"ignore": (*options.ignore, SOURCE_FILE)})
        text = "The files list the same diagnoses in the same order."
        raise which_kind(profile, text, SOURCE_FILE, options, apart, case=POSITION)
    if in_order and not options.fold:
        log.note(
            Informs.NOTE,
            "With no identifier of the case, the rows of the models or runs were matched by their order.",
        )
        return log.choose(with_dividers(profile, None, named, options, log), case=POSITION)
    if in_order and not log.was_given("fold"):
        raise question(
            f'The folds in "{options.fold}" list the same diagnoses in one order, and no column '
            "identifies a case.",
            "case",
            Answer("they are the same cases", {"case": POSITION}),
            Answer("each fold has its own cases", {"fold": options.fold}),
        )
    for name in (name for name in named.values() if profile.column(name) and not suggests(name, "who read")):
        raise question(
            f'The rows seem to be calls on the same cases, told apart by "{name}". If so, name the column of '
            "the case with the case option.",
            "case",
            Answer("one alone", {"where": (*options.where, f"{name}={profile.distinct(name).texts[0]}")}),
            Answer("they are different cases", {"ignore": (*options.ignore, name)}),
        )
    return options


def _some_scores(profile: Profile) -> list[str]:
    """By which a copy of a row is told from a further call."""
    return [name for name in profile.table.names if profile.is_fractional(name)][:3]


def _check_not_crossed(profile: Profile, named: dict[str, str], options: Options) -> None:
    """A patient may have several cases; but one row each for the same few values is a question."""
    patient, within = options.patient, dividers(options, **named)
    if patient is None:
        for name in profile.free(options):
            if name not in within and _repeats_the_diagnoses(profile, name, options):
                apart = Answer("different cases", {"ignore": (*options.ignore, name)})
                raise which_kind(
                    profile,
                    "The same diagnoses stand again in the same order.",
                    name,
                    options,
                    apart,
                    case=POSITION,
                )
    elif repeats(profile, patient, *within) >= size(profile, patient) / 2:
        for name in _doubtful_dividers(profile, patient, within, options):
            if name == SOURCE_FILE or share_with_one_truth(profile, patient, options) == 1:
                as_cases = Answer("cases of one patient", {"ignore": (*options.ignore, name)})
                options = options.model_copy(update=named)
                raise which_kind(
                    profile, "Most patients have a row for each of a few values.", name, options, as_cases
                )


def _repeats_the_diagnoses(profile: Profile, name: str, options: Options) -> bool:
    """For each of the column's values, in an order that neither sorting nor a design could give."""
    truth = profile.keys(options.truth or "")
    if truth is None or profile.is_fractional(name) or not 1 < size(profile, name) <= len(profile.table) / 12:
        return False
    order = _one_order(combined(profile, [name]), combined(profile, [str(options.truth)]))
    if order is None or np.count_nonzero(np.diff(order)) <= 2 * len(np.unique(order)):
        return False
    return not any((order[step:] == order[:-step]).all() for step in range(1, min(len(order) // 2, 200) + 1))


def _one_order(parts: Ints, content: Ints) -> Ints | None:
    """The content of each part, row by row, if all parts have the same."""
    sizes = np.bincount(parts)
    if len(sizes) == 1 or np.ptp(sizes) or not content.any():
        return None
    rows = content[np.argsort(parts, kind="stable")].reshape(len(sizes), -1)
    return rows[0] if (rows == rows[0]).all() else None


def _unexplained(profile: Profile, key: str, named: dict[str, str], options: Options, log: Log) -> Options:
    """The identifier of the case repeats, and the columns with usual names do not say why."""
    within = dividers(options, **named)
    found, cohort = profile.distinct(key), options.cohort if profile.column(options.cohort or "") else None
    if cohort and not options.case and not repeats(profile, key, *within, cohort):
        return options if options.patient else log.choose(options, patient=key)
    counts = (
        f"{found.counts().sum():,} rows are {size(profile, key):,} different values of "
        f"{quotes('column', [key])}"
    )
    repeated = (
        f"The {found.counts().sum():,} predictions belong to {size(profile, key):,} different identifiers. "
        "Each was scored as a case, and those of one patient were resampled together."
    )
    of_a_patient = {"patient": options.patient or key}
    crossing = (_doubtful_dividers if options.patient else crossing_columns)(profile, key, within, options)
    if crossing:
        as_cases = Answer("cases of one patient", of_a_patient | {"ignore": (*options.ignore, *crossing)})
        options = options.model_copy(update=named)
        raise which_kind(
            profile, f"{as_typed(counts)}.", crossing[0], options, *([] if options.case else [as_cases])
        )
    if options.case or options.rater or options.run:  # the repeated rows are then reported by their numbers
        return options if options.case else log.choose(options, case=key)
    scores = _some_scores(profile)
    are_copies = bool(scores) and repeats(profile, key, *within, *scores) > 0
    # If every case stood equally often, the rows could be those of several models.
    are_further_calls = scores and not are_copies and np.ptp(found.counts()) > 0
    if options.patient and (log.was_given("patient") or not are_copies):
        log.note(
            Informs.WARNING,
            f"{counts}. Each row is scored, and a patient's rows are resampled together.",
            in_print=repeated,
        )
        return options
    if are_further_calls and share_with_one_truth(profile, key, options) == 1:
        log.note(
            Doubt.REPEATED_CASES,
            f"{counts}, as of tiles or of overlapping folds. Each row is scored, and those of one value are "
            "resampled together.",
            "With a column of the fold, each fold would be a run.",
            is_grave=True,
            in_print=repeated,
        )
        return log.choose(options, patient=key)
    again = found.counts() > 1
    raise question(
        f"{as_typed(counts)}. Column {profile.table.column(key).locate(found.among(again))} repeats "
        f"{quoted(np.array(found.texts)[again].tolist(), 3)}. If they are duplicates, remove them.",
        "case",
        Answer("the rows are different slides or tiles of one person", of_a_patient),
        Answer("it identifies nothing", {"ignore": (*options.ignore, key)}),
        column=key,
    )
