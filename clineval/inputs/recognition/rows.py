"""What a row is: whose case, by which model and in which run, or how many cases."""

import re

import numpy as np

from clineval.errors import Answer
from clineval.inputs.joining.conditions import may_be_conditions, plain_sides, unpaired_condition
from clineval.inputs.layout.derived import POSITION
from clineval.inputs.layout.where import conditions
from clineval.inputs.log import Log
from clineval.inputs.names import suggests
from clineval.inputs.questions import question
from clineval.inputs.recognition.conventions import is_open
from clineval.inputs.recognition.identifiers import (
    combined,
    size,
    with_coarser_identifier,
    with_named_patient,
)
from clineval.inputs.recognition.profile import Profile
from clineval.inputs.recognition.reads import readers_rows, with_confidence_and_time
from clineval.inputs.recognition.repeats import with_repeats_explained
from clineval.inputs.recognition.splits import check_pooling
from clineval.inputs.tables.column import one_for_each
from clineval.labels import counted, quoted
from clineval.options import Options
from clineval.results.doubts import Informs
from clineval.results.quotes import quotes


def with_rows_explained(profile: Profile, options: Options, log: Log) -> Options:
    options = with_named_patient(profile, options, log)
    check_pooling(profile, options, log)
    options = with_repeats_explained(profile, options, log)
    options = _with_count(profile, options, log)
    _check_counts_are_of_one_rater(profile, options)
    options = _with_columns_of_reads(profile, options, log)
    case = (
        options.case if options.case and options.case != POSITION and profile.column(options.case) else None
    )
    if case or not options.case:
        options = with_coarser_identifier(profile, case, options, log)
    return _at_the_readers_level(profile, case, options, log)


def _with_count(profile: Profile, options: Options, log: Log) -> Options:
    if not is_open("count", options) or options.case or options.patient:
        return options
    chooses_rows = [each.column for each in conditions(options.where)]
    free = [name for name in profile.free(options) if name not in chooses_rows]
    named = [name for name in free if suggests(name, "count") and _could_be_counts(profile, name)]
    lone = [name for name in free if len(free) == 1 and _could_be_counts(profile, name)]
    for name in named or [name for name in lone if _is_a_matrix(profile, name, options)]:
        counts = profile.table.column(name).amounts(whole=True)
        every = [each for each in profile.table.names if each[0] != "(" and profile.column(each)]
        rows = combined(profile, every)
        if (np.bincount(rows)[rows] == counts).all():  # the table was expanded already
            continue
        is_tabulated = free == [name] and not (options.probabilities or options.models)
        if (
            named
            and is_tabulated
            and combined(profile, [each for each in every if each != name]).max() + 1 == len(counts)
        ):
            return log.choose(options, count=name)
        raise question(
            f'Column "{name}" may say how many cases each row stands for.',
            "count",
            Answer(f"{np.nansum(counts):,.0f} cases", {"count": name}),
            Answer(f"{len(counts):,} cases", {"ignore": (*options.ignore, name)}),
            column=name,
        )
    return options


def _check_counts_are_of_one_rater(profile: Profile, options: Options) -> None:
    for name in profile.free(options) if options.count else ():
        if suggests(name, "rater", "who read", "run") and len(texts := profile.distinct(name).texts) > 1:
            raise question(
                f'Column "{name}" holds {quoted(texts, 3)}, whose counts may be of the same cases. Counts do '
                "not say which cases, so they allow no paired comparison.",
                "where",
                Answer("one alone", {"where": (*options.where, f"{name}={texts[0]}")}),
                Answer("they are different cases", {"ignore": (*options.ignore, name)}),
                column=name,
            )


def _with_columns_of_reads(profile: Profile, options: Options, log: Log) -> Options:
    """In a long table, what differs between a case's rows may be a reader's confidence, time or score."""
    if not (options.readers and all(profile.column(each or "") for each in (options.rater, options.case))):
        return options
    case_of, reads = combined(profile, [str(options.case)]), readers_rows(profile.table, options)
    names = [
        name
        for name in (*profile.free(options), *filter(profile.column, filter(None, [options.confidence])))
        if one_for_each(profile.table.column(name), case_of)[1].any()
    ]
    for each in may_be_conditions(map(reads.column, names), options):
        if not options.aided and plain_sides(each.name, each.distinct().texts):
            raise unpaired_condition(each.name, options)
    options = with_confidence_and_time({name: [reads.column(name)] for name in names}, options, log)
    unused = [
        name
        for name in profile.free(options)
        if name in names and profile.numbers(name) is not None and not suggests(name, "identifier", "scores")
    ]
    if unused:
        log.note(
            Informs.NOTE,
            f"Not used, though holding a number for each read: {counted(len(unused), 'column')}.",
            f"That is {quoted(unused)}. See the options for reader studies.",
        )
    return options


def _is_a_matrix(profile: Profile, name: str, options: Options) -> bool:
    """Each pair of truth and call stands once, with larger numbers where they agree."""
    truth, calls = (profile.keys(each) if each else None for each in (options.truth, options.predicted))
    if (
        truth is None
        or calls is None
        or len(set(zip(truth, calls, strict=True))) < max(len(profile.table), 3)
    ):
        return False
    numbers, right = np.nan_to_num(profile.table.column(name).amounts(whole=True)), truth == calls
    return bool(0 < right.sum() < len(right) and numbers[right].mean() > 2 * max(1, numbers[~right].mean()))


def _could_be_counts(profile: Profile, name: str) -> bool:
    column = profile.column(name)
    texts = [] if column is None else column.some(2000).distinct().texts
    return bool(set(texts) - {"1"}) and all(
        re.fullmatch(r"\d+|\d{1,3}([, .']\d{3})+", text) for text in texts
    )


def _at_the_readers_level(profile: Profile, case: str | None, options: Options, log: Log) -> Options:
    """A read of an accession is one read, however many slides the accession has."""
    if log.was_given("unit"):
        return options
    for column in filter(None, map(profile.column, options.readers)):
        if not (key := column.joined_on) or profile.column(key) is None:
            continue
        keyed = profile.distinct(key).codes >= 0
        cases = len(np.unique(combined(profile, [case])[keyed])) if case else keyed.sum()
        if 0 < size(profile, key) < cases:
            log.note(
                Informs.NOTE,
                f"The readers made one call for each {quotes('column', [key])}, so every rater is scored at "
                "that level.",
                in_print=f"The readers gave one diagnosis for each {quotes('column', [key])}, so all "
                "results are at that level.",
            )
            return log.choose(options, unit="patient" if key == options.patient else key)
    return options
