"""Why a case has several rows: models, readers, runs or folds. Such rows are never pooled as patients."""

import numpy as np

from clineval.errors import Answer, InputError, Problem
from clineval.inputs.layout.derived import POSITION
from clineval.inputs.limits import MAX_RATERS
from clineval.inputs.log import Log
from clineval.inputs.names import is_call, is_reader, suggests
from clineval.inputs.questions import question
from clineval.inputs.recognition.conventions import is_open, tool_of
from clineval.inputs.recognition.identifiers import combined, identifier_columns, repeats, share_with_one_truth, size
from clineval.inputs.recognition.profile import Profile, spoken_for
from clineval.inputs.recognition.score_groups import stated_group
from clineval.inputs.tables.column import one_for_each
from clineval.inputs.tables.extract import FIELD
from clineval.inputs.tables.paths import SOURCE_FILE
from clineval.labels import quoted
from clineval.options import Options

_KINDS = {"rater": ("rater", "who read"), "run": ("run",), "fold": ("fold",)}


def _stated(options: Options) -> list[str]:
    """The columns that the options give for telling a case's rows apart."""
    texts = filter(None, (getattr(options, option) for option in _KINDS))
    return [name for text in texts for name in [field[1] for field in FIELD.finditer(text)] or [text]]


def _named(profile: Profile, options: Options) -> dict[str, str]:
    """Those whose names would, as an option and its column or its template of several."""
    free, found = profile.free(options), {}
    for option, kinds in _KINDS.items():
        names = [name for name in free if suggests(name, *kinds) and 1 < size(profile, name) <= MAX_RATERS]
        if names and is_open(option, options):
            found[option] = names[0] if len(names) == 1 else " ".join(f"{{{name}}}" for name in names)
    has_scores = options.probabilities or options.confidence
    if SOURCE_FILE in free and has_scores and (options.run or options.fold) and is_open("rater", options):
        found.setdefault("rater", SOURCE_FILE)
    tool = tool_of(profile.table)
    if tool and tool.no_settings is not None and is_open("rater", options):
        scores = stated_group(profile, options.probabilities, options)
        passed = {*tool.no_settings, *(scores.names if scores else ()), *found.values()}
        if settings := [name for name in free if name not in passed and name[0] != "(" and size(profile, name) > 1]:
            found.setdefault("rater", ", ".join(f"{name} {{{name}}}" for name in settings))
    return found


def with_repeats_explained(profile: Profile, options: Options, log: Log) -> Options:
    if any(name and profile.column(name) is None for name in (*_stated(options), options.patient, options.case != POSITION and options.case)):
        return options  # a missing column is reported with the other problems
    named = _named(profile, options)
    options = log.choose(options, fold=named.pop("fold", None))
    if options.case == POSITION:
        return _with_columns(profile, None, named, options, log)
    identifiers = identifier_columns(profile, [*profile.free(options), *filter(None, [options.patient])])
    key = options.case or next(iter(identifiers), options.patient)
    stated, every = _stated(options), _stated(options.model_copy(update=named))
    if key is not None and not options.case and _starts_again(profile, key, options):
        log.note(f'Column "{key}" starts again in each part of the table, and so identifies no case.')
        options, key = log.choose(options, ignore=(*options.ignore, key)), options.patient
    if key is not None and not repeats(profile, key, *every) and _is_dense(profile, key, named, options):
        needed = {option: text for option, text in named.items() if repeats(profile, key, *_stated(options.model_copy(update=named | {option: None})))}
        options = _with_columns(profile, key, needed, options, log)
        is_needed = key != options.patient or repeats(profile, key) > 0
        return options if options.case or not is_needed else log.choose(options, case=key)
    if key is None or key == options.patient and not options.case:
        return _without_a_case(profile, key, named, options, log)
    return _unexplained(profile, key, every if repeats(profile, key, *every) < repeats(profile, key, *stated) else stated, options, log)


def _starts_again(profile: Profile, key: str, options: Options) -> bool:
    """As the row numbers of several files do, or of several hospitals."""
    parts = [name for name in (options.fold, options.cohort, SOURCE_FILE) if name and profile.column(name)]
    is_unique_within = bool(parts) and not repeats(profile, key, *_stated(options), *parts)
    return key != options.patient and is_unique_within and share_with_one_truth(profile, key, options) < 0.8


def _is_dense(profile: Profile, key: str, named: dict[str, str], options: Options) -> bool:
    """A patient's two slides may have been signed out by two pathologists, and are still two cases."""
    if key != options.patient or not suggests(named.get("rater", ""), "who read") or not repeats(profile, key):
        return True
    return 2 * repeats(profile, key) >= size(profile, key)


def _with_columns(profile: Profile, key: str | None, found: dict[str, str], options: Options, log: Log) -> Options:
    rater = found.get("rater", "")
    if not suggests(rater, "who read"):
        return log.choose(options, **found)
    if key and options.predicted and not one_for_each(profile.table.column(options.predicted), combined(profile, [key]))[1].any():
        others = [name for name in profile.free(options) if name != rater and profile.keys(name) is not None]
        if reads := [name for name in others if is_call(name) or is_reader(name) or suggests(name, "like truth")]:
            answers = (Answer("the readers' calls", {"case": key, "read_by": rater, "reads": name}) for name in reads)
            raise question(f'"{options.predicted}" is the same for all in "{rater}", and so is not their call.', "reads", *answers)
    people = tuple(name for name in profile.distinct(rater).texts if not is_call(name))
    return log.choose(options, **found, readers=() if options.readers or options.aided else people)


def _without_a_case(profile: Profile, patient: str | None, named: dict[str, str], options: Options, log: Log) -> Options:
    """Parts that list the same diagnoses in the same order are about the same cases."""
    files = [SOURCE_FILE] if SOURCE_FILE in profile.free(options) and SOURCE_FILE not in named.values() else []
    every = [*_stated(options.model_copy(update=named)), *files]
    if not every or not options.truth or profile.column(options.truth) is None:
        return _unless_crossed(profile, patient, options, log)
    parts, content = combined(profile, every), combined(profile, [options.truth, *filter(None, [patient])])
    sizes = np.bincount(parts)
    is_even = len(sizes) > 1 and sizes.min() == sizes.max() > 1
    in_order = is_even and (np.ptp(content[np.argsort(parts, kind="stable")].reshape(len(sizes), -1), axis=0) == 0).all()
    if in_order and files:
        raise _which_kind(profile, "The files list the same diagnoses in the same order.", SOURCE_FILE, {"case": POSITION}, options, Answer("different cases", {"ignore": (*options.ignore, SOURCE_FILE)}))
    if in_order and (named or options.rater or options.run) and not options.fold:
        log.note("With no identifier of the case, the rows of the models or runs were matched by their order.")
        return log.choose(_with_columns(profile, None, named, options, log), case=POSITION)
    if in_order and options.fold and not log.given.fold:
        raise question(
            f'The folds in "{options.fold}" list the same diagnoses in the same order, and no column identifies a case.',
            "case",
            Answer("they are the same cases", {"case": POSITION}),
            Answer("each fold has its own cases", {"fold": options.fold}),
        )
    if is_even and (column := next((text for text in named.values() if profile.column(text) and not suggests(text, "who read")), None)):
        raise question(
            f'The rows seem to be calls on the same cases, told apart by "{column}". If so, name the column of the case with the case option.',
            "case",
            Answer("one alone", {"where": (*options.where, f"{column}={profile.distinct(column).texts[0]}")}),
            Answer("they are different cases", {"ignore": (*options.ignore, column)}),
        )
    return _unless_crossed(profile, patient, options, log)


def _tellers(profile: Profile, key: str, within: list[str], options: Options) -> list[str]:
    """The columns that have one row for each case and value, for most cases and values."""
    cases = len(np.unique(combined(profile, [key, *within])))
    return [
        name
        for name in profile.free(options)
        if name not in (key, *within)
        and name[0] != "("
        and len(profile.column(name).some(2000).labels().texts) <= MAX_RATERS  # type: ignore[union-attr]
        and 1 < size(profile, name) <= max(2 * len(profile.table) / cases, 2 if name != SOURCE_FILE else MAX_RATERS)
        and not repeats(profile, key, *within, name)
    ]


def _unless_crossed(profile: Profile, patient: str | None, options: Options, log: Log) -> Options:
    """A patient may have several cases, as of two eyes; but one row each for the same values raises a doubt."""
    if patient is None or options.rater or 2 * repeats(profile, patient, *_stated(options)) < size(profile, patient):
        return options
    tellers = _tellers(profile, patient, _stated(options), options)
    if SOURCE_FILE in tellers:
        raise _which_kind(profile, "The files hold the same patients.", SOURCE_FILE, {}, options)
    for name in tellers:
        if not suggests(name, "case", "identifier", "part of a patient") and np.ptp(profile.distinct(name).counts()) == 0:
            log.warn(
                f'Each patient has one row for each value of "{name}", and these were pooled as cases of one model.',
                "If they are different raters or runs, give that column as rater or run.",
            )
    return options


def _which_kind(profile: Profile, text: str, column: str, also: dict[str, str], options: Options, *more: Answer) -> InputError:
    values = profile.distinct(column).texts
    answers = [Answer("models", also | {"rater": column})] if is_open("rater", options) else []
    answers += [Answer("readers", also | {"rater": column, "readers": values})] if answers and not options.probabilities else []
    answers += [Answer("runs of one model, such as seeds", also | {"run": column})] if not options.run else []
    answers += [Answer("folds", also | {"fold": column})] if not options.fold else []
    answers += [Answer("one alone", {"where": (*options.where, f"{column}={values[0]}")})]
    return question(f'{text} They differ in "{column}" ({quoted(values, 3)}): say what those are, as with the rater option.', "rater", *answers, *more, column=column)


def _unexplained(profile: Profile, key: str, within: list[str], options: Options, log: Log) -> Options:
    found, column = profile.distinct(key), profile.table.column(key, "case")
    counts = f'{found.counts().sum():,} rows are {size(profile, key):,} different values of "{key}"'
    if options.cohort and not options.case and profile.column(options.cohort) and not repeats(profile, key, *within, options.cohort):
        return log.choose(options, patient=None if options.patient else key)
    tellers = _tellers(profile, key, within, options)
    if tellers and not (options.patient and all(suggests(name, "case", "identifier", "part of a patient") for name in tellers)):
        as_cases = Answer("cases of one patient", {"patient": options.patient or key, "ignore": (*options.ignore, *tellers)})
        raise _which_kind(profile, f"{counts}.", tellers[0], {}, options, *([] if options.case else [as_cases]))
    if options.case or options.rater or options.run:
        return options if options.case else log.choose(options, case=key)  # the repeated rows are reported by number
    scores = [name for name in profile.table.names if profile.is_fractional(name)][:3]
    are_copies = repeats(profile, key, *within, *scores) > 0
    if log.given.patient or (options.patient and not (scores and are_copies)):
        log.warn(f"{counts}. Each row is scored, and a patient's rows are resampled together.")
        return options
    if scores and not are_copies and np.ptp(found.counts()) and share_with_one_truth(profile, key, options) == 1:
        log.warn(f"{counts}, as where folds overlap. Each row is scored, and the rows of one are resampled together.", "With a column of the fold, each fold would be a run.")
        return log.choose(options, patient=key)
    flagged = found.among(found.counts() > 1)
    raise question(
        f"{counts}: column {column.locate(flagged)} repeats {quoted((text for text, count in zip(found.texts, found.counts(), strict=True) if count > 1), 3)}. If they are duplicates, remove them.",
        "case",
        Answer("the rows are different slides or tiles of one person", {"patient": options.patient or key}),
        Answer("it identifies nothing", {"ignore": (*options.ignore, key)}),
        column=key,
    )
