"""Dividers are the columns that tell the rows of one case apart: the rater, the run and the fold."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from clineval.errors import Answer, InputError
from clineval.inputs.limits import MAX_RATERS
from clineval.inputs.log import Log
from clineval.inputs.names import IDENTIFIERS, is_call, is_named
from clineval.inputs.questions import question
from clineval.inputs.recognition.conventions import is_open, tool_of
from clineval.inputs.recognition.identifiers import share_with_one_truth
from clineval.inputs.recognition.profile import Profile, share_labels
from clineval.inputs.recognition.score_groups import loose_columns, stated_group
from clineval.inputs.tables.column import one_for_each
from clineval.inputs.tables.extract import FIELD, template_of
from clineval.inputs.tables.paths import SOURCE_FILE
from clineval.labels import quoted
from clineval.options import Options

_ROLES = {"rater": ("model", "reader", "doctor"), "run": ("run",), "fold": ("fold",)}


def dividers(options: Options, **instead: str | None) -> list[str]:
    """Return the columns that these three options name. Each may be a template of several."""
    texts = filter(None, (instead.get(option, getattr(options, option)) for option in _ROLES))
    return [name for text in texts for name in [field[1] for field in FIELD.finditer(text)] or [text]]


def find_named_dividers(profile: Profile, options: Options) -> dict[str, str]:
    """Return, for each of the options that is open, the column with its usual name."""
    free, found = profile.free(options), {}
    for option, roles in _ROLES.items():
        names = [name for name in free if is_named(name, *roles) and 1 < profile.size(name) <= MAX_RATERS]
        if names and is_open(option, options):
            found[option] = template_of(names)
    if "rater" in found or not is_open("rater", options):
        return found
    # Paths that differ in their seed or fold, and in something else, name their models by that.
    if (
        SOURCE_FILE in free
        and (options.probabilities or options.confidence)
        and (options.run or options.fold)
    ):
        found["rater"] = SOURCE_FILE
    elif settings := list(_list_settings(profile, options)):
        found["rater"] = ", ".join(f"{name} {{{name}}}" for name in settings)
    return found


def _list_settings(profile: Profile, options: Options) -> Iterator[str]:
    """Yield the tuning parameters of a tool that writes a row for each case and each of their values."""
    tool = tool_of(profile.table)
    if tool and tool.no_settings is not None:
        scores = stated_group(profile, options.probabilities, options)
        for name in loose_columns(profile, [scores] if scores else [], options):
            if name not in tool.no_settings and profile.size(name) > 1:
                yield name


def choose_dividers(
    profile: Profile, key: str | None, found: dict[str, str], options: Options, log: Log
) -> Options:
    """Choose them. In a column of readers, all are people but those named as a model is."""
    rater = found.get("rater", "")
    if not is_named(rater, "reader", "doctor"):
        return log.choose(options, **found)
    if key:
        options = _choose_reads(profile, key, rater, options, log)
    if options.readers or options.aided:
        return log.choose(options, **found)
    values = profile.distinct(rater).texts
    people = [name for name in values if not is_call(name)]
    # R1, R2 and CNN are not three readers.
    stems = {name: re.sub(r"\d+|\b\w\b", "", name.casefold()) for name in people}
    ((stem, size),) = Counter(stems.values()).most_common(1) or [("", 0)]
    if people == values and 1 < size < len(people) <= 2 * size:
        alike = [name for name in people if stems[name] == stem]
        raise question(
            f'Column "{rater}" holds {quoted(values)}, and it is not clear that all are people.',
            "readers",
            Answer("the others are models", {"readers": alike}),
            Answer("all are people", {"readers": people}),
        )
    return log.choose(options, **found, readers=tuple(people))


def _choose_reads(profile: Profile, key: str, rater: str, options: Options, log: Log) -> Options:
    """Find the readers' calls, which vary within a case and within a reader. A model's may stand beside."""

    def varies_within(name: str, group: str) -> bool:
        return bool(one_for_each(profile.table.column(name), profile.number_rows([group]))[1].any())

    calls = profile.keys(options.predicted or "")
    if options.has_model and (calls is None or varies_within(str(options.predicted), key)):
        return options
    reads = [
        name
        for name, keys in profile.labelled(profile.free(options)).items()
        if name != rater and varies_within(name, key) and varies_within(name, rater)
        if calls is None or share_labels(keys, calls)
    ]
    if calls is not None and reads:
        raise question(
            f'"{options.predicted}" is the same for all in "{rater}", and so is not their call.',
            "reads",
            *(
                Answer(profile.describe(name), {"case": key, "read_by": rater, "reads": name})
                for name in reads
            ),
        )
    if len(reads) > 1 and not options.reader_scores:
        answers = (Answer(profile.describe(name), {"predicted": name}) for name in reads)
        raise question("It is not clear which column holds the readers' calls.", "predicted", *answers)
    return log.choose(options, predicted=reads[0] if reads and not options.reader_scores else None)


def find_crossing_columns(profile: Profile, key: str, within: list[str], options: Options) -> list[str]:
    """Return the columns that would leave each case one row, and in which most cases have most values."""
    rows_of_a_case = len(profile.table) / len(np.unique(profile.number_rows([key, *within])))

    def crosses(name: str) -> bool:
        most = MAX_RATERS if name == SOURCE_FILE else min(2 * rows_of_a_case, MAX_RATERS)
        if len(profile.table.column(name).some(2000).labels().texts) > 2 * most:
            return False
        return 1 < profile.size(name) <= most and not profile.count_repeats(key, *within, name)

    # What the user joins on is part of the case, as the side is beside the patient.
    passed = (key, *within, *options.join_on, *(name for names in options.join_on.values() for name in names))
    names = [name for name in profile.free(options) if name not in passed]
    found = [
        name
        for name in names
        if crosses(name) and not (options.patient and is_named(name, *IDENTIFIERS, "part"))
    ]
    return sorted(found, key=lambda name: profile.numbers(name) is not None)


def offer_to_pool(name: str, options: Options) -> Answer:
    return Answer("different cases, to be pooled", {"ignore": (*options.ignore, name)})


def ask_what_divides(
    profile: Profile,
    text: str,
    columns: Sequence[str],
    key: str | None,
    options: Options,
    more: Sequence[Answer],
    also: Mapping[str, str],
    more_first: bool = False,
) -> InputError:
    """Ask what the values of a column that repeats the cases are. The options `also` go with each answer."""
    answers = [answer for name in columns for answer in _offer_kinds(profile, name, key, options, also)]
    held = "; ".join(f'"{name}" ({quoted(profile.distinct(name).texts, 3)})' for name in columns)
    how = ", for example with the rater option" if any("rater" in each.options for each in answers) else ""
    text += f" They differ in {held}: say what those are{how}."
    if SOURCE_FILE in columns:
        text += " A path with fields can say more, as in out/{model}_s{run}.csv."
    answers = [*more, *answers] if more_first else [*answers, *more]
    return question(text, "rater", *answers, column=columns[0])


def _offer_kinds(
    profile: Profile, column: str, key: str | None, options: Options, also: Mapping[str, str]
) -> Iterator[Answer]:
    values = profile.distinct(column).texts
    if key and share_with_one_truth(profile, key, options) < 1:  # raters and runs would share the truth
        if not options.cohort:
            yield Answer("separate tasks, each with its own results", {"cohort": column})
        if options.patient:
            yield Answer("each numbers its own patients", {"patient": template_of([column, options.patient])})
    else:
        has_readers = is_named(options.rater or "", "reader", "doctor") or (options.rater and options.readers)
        if len(values) == 2 and has_readers:
            yield Answer("a reader's reads without and with aid", {**also, "condition": column})
        if is_open("rater", options):
            yield Answer("models", {**also, "rater": column})
            if options.predicted and (people := [each for each in values if not is_call(each)]):
                meaning = "readers; strike out any model" if people == values else "a model and readers"
                yield Answer(meaning, {**also, "rater": column, "readers": people})
        elif options.rater and not FIELD.search(options.rater):
            yield Answer("variants of each model", {**also, "rater": template_of([options.rater, column])})
        for option, meaning in (("run", "runs of one model, such as seeds"), ("fold", "folds")):
            if is_open(option, options):
                yield Answer(meaning, {**also, option: column})
    yield Answer("one alone", {"where": (*options.where, f"{column}={values[0]}")})
