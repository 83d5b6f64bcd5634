"""What a row is: whose case, by which model and in which run, or how many cases."""

import re

import numpy as np

from clineval.errors import Answer
from clineval.inputs.layout.derived import POSITION
from clineval.inputs.log import Log
from clineval.inputs.names import suggests
from clineval.inputs.questions import question
from clineval.inputs.recognition.conventions import is_open
from clineval.inputs.recognition.identifiers import combined, size, with_coarser_identifier, with_named_patient
from clineval.inputs.recognition.profile import Profile
from clineval.inputs.recognition.repeats import with_repeats_explained
from clineval.inputs.tables.paths import SOURCE_FILE
from clineval.labels import quoted
from clineval.options import Options

_SIDES = (r"train(ing)?", r"val|valid(ation)?", r"test(ing)?", r"internal", r"external")


def with_rows_explained(profile: Profile, options: Options, log: Log) -> Options:
    options = with_named_patient(profile, options, log)
    options = _with_cohorts_apart(profile, options, log)
    options = with_repeats_explained(profile, options, log)
    options = _with_count(profile, options, log)
    case = options.case if options.case and options.case != POSITION and profile.column(options.case) else None
    if case or not options.case:
        options = with_coarser_identifier(profile, case, options, log)
    return _at_the_readers_level(profile, case, options, log)


def _with_cohorts_apart(profile: Profile, options: Options, log: Log) -> Options:
    """Cases that trained a model must not pass for cases that tested it."""
    for name in () if options.cohort else profile.free(options):
        column = profile.column(name)
        if column is None or column.holds_numbers or len(column.some(200).labels().texts) > 10:
            continue
        texts = profile.distinct(name).texts
        sides = {side for side in _SIDES for text in texts if re.search(rf"(?<![a-z])({side})(?![a-z])", text.lower())}
        if len(sides) > 1 and len(texts) <= 10 and suggests(name, "cohort"):
            text = f'Column "{name}" holds {quoted(texts)}'
            if name == SOURCE_FILE:
                answers = Answer("each apart", {"cohort": name}), Answer("pooled", {"ignore": (*options.ignore, name)})
                raise question(f"{text}, which sound like cohorts.", "cohort", *answers, column=name)
            log.likely["cohort"] = name
            log.warn(f"{text}, and these cases were pooled.", "Give it as cohort, or keep one with where.")
    return options


def _with_count(profile: Profile, options: Options, log: Log) -> Options:
    if not is_open("count", options) or options.case or options.patient or options.probabilities or options.models:
        return options
    free = profile.free(options)
    whole = [name for name in free if name[0] != "(" and _could_be_counts(profile, name)]
    if not whole:
        return options
    rest = [name for name in profile.table.names if name not in whole and name[0] != "(" and profile.column(name)]
    is_tabulated = combined(profile, rest).max() + 1 == len(profile.table)
    named = [name for name in whole if suggests(name, "count")]
    if len(named) == 1 and is_tabulated:
        return log.choose(options, count=named[0])
    cells = [name for name in (options.truth, options.predicted) if name and profile.column(name)]
    is_matrix = len(cells) == 2 and len(whole) == 1 and 4 <= combined(profile, cells).max() + 1 == len(profile.table)
    for name in named or (whole if is_matrix and len(free) == 1 else ()):
        total = np.nansum(profile.table.column(name).amounts(whole=True))
        raise question(
            f'Column "{name}" may say how many cases each row stands for.',
            "count",
            Answer(f"{total:,.0f} cases", {"count": name}),
            Answer(f"{len(profile.table):,} cases", {"ignore": (*options.ignore, name)}),
            column=name,
        )
    return options


def _could_be_counts(profile: Profile, name: str) -> bool:
    column = profile.column(name)
    texts = [] if column is None else column.some(2000).distinct().texts
    return bool(set(texts) - {"1"}) and all(re.fullmatch(r"\d+|\d{1,3}([, .']\d{3})+", text) for text in texts)


def _at_the_readers_level(profile: Profile, case: str | None, options: Options, log: Log) -> Options:
    """A read of an accession is one read, however many slides the accession has."""
    if "unit" in log.given.model_fields_set:
        return options
    for column in filter(None, map(profile.column, options.readers)):
        if not (key := column.joined_on) or profile.column(key) is None:
            continue
        read = column.distinct().codes >= 0
        cases = len(np.unique(combined(profile, [case])[read])) if case else read.sum()
        if len(np.unique(profile.distinct(key).codes[read])) < cases and size(profile, key):
            log.note(f'The readers made one call for each "{key}", so every rater is scored at that level.')
            return log.choose(options, unit="patient" if key == options.patient else key)
    return options
