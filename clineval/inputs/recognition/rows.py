"""Find what a row is: whose case, by which rater and in which run, or how many cases."""

import numpy as np

from clineval.inputs.joining.conditions import may_be_conditions, plain_sides, unpaired_condition
from clineval.inputs.layout.derived import POSITION
from clineval.inputs.log import Log
from clineval.inputs.names import IDENTIFIERS, has_word, is_named
from clineval.inputs.recognition.blocks import check_blocks
from clineval.inputs.recognition.counts import choose_count
from clineval.inputs.recognition.dividers import dividers
from clineval.inputs.recognition.patients import choose_named_patient, choose_unnamed_patient
from clineval.inputs.recognition.profile import Profile
from clineval.inputs.recognition.reads import readers_rows, with_confidence_and_time
from clineval.inputs.recognition.repeats import explain_repeats
from clineval.inputs.recognition.splits import check_pooling
from clineval.inputs.tables.column import one_for_each
from clineval.labels import counted, quoted
from clineval.options import Options
from clineval.results.doubts import Informs
from clineval.results.quotes import quotes


def explain_rows(profile: Profile, options: Options, log: Log) -> Options:
    """Choose the patient, the case, the count and the dividers. Ask about rows that must not be pooled."""
    options = choose_named_patient(profile, options, log)
    check_pooling(profile, options, log)
    options = choose_count(profile, options, log)
    options = explain_repeats(profile, options, log)
    check_blocks(profile, options)
    options = _choose_columns_of_reads(profile, options, log)
    case = options.case if options.case != POSITION and profile.column(options.case or "") else None
    if options.case == POSITION and all(map(profile.column, dividers(options))):
        # Each model or run lists the same cases, so the rows of the first show who has several.
        rows = np.flatnonzero(profile.number_rows(dividers(options)) == 0)
        options = choose_unnamed_patient(Profile(profile.table.take(rows), options), None, options, log)
    elif case or not options.case:
        options = choose_unnamed_patient(profile, case, options, log)
    return _choose_readers_unit(profile, case, options, log)


def _choose_columns_of_reads(profile: Profile, options: Options, log: Log) -> Options:
    """In a long table, what differs between a case's rows may be a reader's confidence, time or score."""
    if not (options.readers and all(profile.column(each or "") for each in (options.rater, options.case))):
        return options
    case_of, reads = profile.number_rows([str(options.case)]), readers_rows(profile.table, options)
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
        if name in names
        and profile.numbers(name) is not None
        and not (is_named(name, *IDENTIFIERS) or has_word(name, "scores"))
    ]
    if unused:
        log.note(
            Informs.NOTE,
            f"Not used, though holding a number for each read: {counted(len(unused), 'column')}.",
            f"That is {quoted(unused)}. See the options for reader studies.",
        )
    return options


def _choose_readers_unit(profile: Profile, case: str | None, options: Options, log: Log) -> Options:
    """A read of an accession is one read, however many slides the accession has."""
    if log.was_given("unit"):
        return options
    for column in filter(None, map(profile.column, options.readers)):
        if not (key := column.joined_on) or profile.column(key) is None:
            continue
        keyed = profile.distinct(key).codes >= 0
        cases = len(np.unique(profile.number_rows([case])[keyed])) if case else keyed.sum()
        if 0 < profile.size(key) < cases:
            log.note(
                Informs.NOTE,
                f"The readers made one call for each {quotes('column', [key])}, so every rater is scored at "
                "that level.",
                in_print=f"The readers gave one diagnosis for each {quotes('column', [key])}, so all "
                "results are at that level.",
            )
            return log.choose(options, unit="patient" if key == options.patient else key)
    return options
