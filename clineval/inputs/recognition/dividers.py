"""Dividers are the columns that tell the rows of one case apart: the rater, the run and the fold."""

from collections.abc import Iterator

import numpy as np

from clineval.errors import Answer, InputError
from clineval.inputs.limits import MAX_RATERS
from clineval.inputs.log import Log
from clineval.inputs.names import is_call, is_reader, suggests
from clineval.inputs.questions import question
from clineval.inputs.recognition.conventions import is_open, tool_of
from clineval.inputs.recognition.identifiers import combined, repeats, share_with_one_truth, size
from clineval.inputs.recognition.profile import Profile
from clineval.inputs.recognition.score_groups import loose_columns, stated_group
from clineval.inputs.tables.column import one_for_each
from clineval.inputs.tables.extract import FIELD, template_of
from clineval.inputs.tables.paths import SOURCE_FILE
from clineval.labels import quoted
from clineval.options import Options

_KINDS = {"rater": ("rater", "who read"), "run": ("run",), "fold": ("fold",)}


def dividers(options: Options, **instead: str | None) -> list[str]:
    """The columns that these three options name. Each may be a template of several."""
    texts = filter(None, (instead.get(option, getattr(options, option)) for option in _KINDS))
    return [name for text in texts for name in [field[1] for field in FIELD.finditer(text)] or [text]]


def named_dividers(profile: Profile, options: Options) -> dict[str, str]:
    """For each of the options that is open, the column whose name suits it."""
    free, found = profile.free(options), {}
    for option, kinds in _KINDS.items():
        names = [name for name in free if suggests(name, *kinds) and 1 < size(profile, name) <= MAX_RATERS]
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
    elif settings := list(_settings(profile, options)):
        found["rater"] = ", ".join(f"{name} {{{name}}}" for name in settings)
    return found


def _settings(profile: Profile, options: Options) -> Iterator[str]:
    """Of a tool that writes one row for each case and each value of its tuning parameters."""
    tool = tool_of(profile.table)
    if tool and tool.no_settings is not None:
        scores = stated_group(profile, options.probabilities, options)
        for name in loose_columns(profile, [scores] if scores else [], options):
            if name not in tool.no_settings and size(profile, name) > 1:
                yield name


def with_dividers(
    profile: Profile, key: str | None, found: dict[str, str], options: Options, log: Log
) -> Options:
    """In a column that names readers, all are people but those named as a model is."""
    rater = found.get("rater", "")
    if not suggests(rater, "who read"):
        return log.choose(options, **found)
    if key and options.predicted:
        _check_calls_are_theirs(profile, key, rater, options)
    people = tuple(name for name in profile.distinct(rater).texts if not is_call(name))
    return log.choose(options, **found, readers=() if options.readers or options.aided else people)


def _check_calls_are_theirs(profile: Profile, key: str, rater: str, options: Options) -> None:
    """A model's call may stand again beside each read."""
    calls = profile.column(str(options.predicted))
    if calls is None or one_for_each(calls, combined(profile, [key]))[1].any():
        return
    others = profile.labelled([name for name in profile.free(options) if name != rater])
    if reads := [name for name in others if is_call(name) or is_reader(name) or suggests(name, "like truth")]:
        raise question(
            f'"{calls.name}" is the same for all in "{rater}", and so is not their call.',
            "reads",
            *(Answer("the readers' calls", {"case": key, "read_by": rater, "reads": name}) for name in reads),
        )


def crossing_columns(profile: Profile, key: str, within: list[str], options: Options) -> list[str]:
    """Those that would leave each case one row, and in which most cases have most values."""
    rows_of_a_case = len(profile.table) / len(np.unique(combined(profile, [key, *within])))

    def crosses(name: str) -> bool:
        most = MAX_RATERS if name == SOURCE_FILE else min(2 * rows_of_a_case, MAX_RATERS)
        if len(profile.table.column(name).some(2000).labels().texts) > 2 * most:
            return False
        return 1 < size(profile, name) <= most and not repeats(profile, key, *within, name)

    return [name for name in profile.free(options) if name not in (key, *within) and crosses(name)]


def which_kind(
    profile: Profile, text: str, column: str, options: Options, *more: Answer, **also: str
) -> InputError:
    """Asks what a divider's values are. `also` are options that go with each answer."""
    values, answers = profile.distinct(column).texts, []
    if len(values) == 2 and (
        suggests(options.rater or "", "who read") or (options.rater and options.readers)
    ):
        answers.append(Answer("a reader's reads without and with aid", also | {"condition": column}))
    if is_open("rater", options):
        answers.append(Answer("models", also | {"rater": column}))
        if options.predicted and (people := [each for each in values if not is_call(each)]):
            meaning = "readers" if people == values else "a model and readers"
            answers.append(Answer(meaning, {**also, "rater": column, "readers": people}))
    elif options.rater and not FIELD.search(options.rater):
        answers.append(
            Answer("variants of each model", also | {"rater": template_of([options.rater, column])})
        )
    if options.patient and share_with_one_truth(profile, options.patient, options) < 0.8:
        answers.append(
            Answer("each numbers its own patients", {"patient": template_of([column, options.patient])})
        )
    for option, meaning in (("run", "runs of one model, such as seeds"), ("fold", "folds")):
        if is_open(option, options):
            answers.append(Answer(meaning, also | {option: column}))
    answers.append(Answer("one alone", {"where": (*options.where, f"{column}={values[0]}")}))
    text += f' They differ in "{column}" ({quoted(values, 3)}): say what those are, as with the rater option.'
    if column == SOURCE_FILE:
        text += " A path with fields can say more, as in out/{model}_s{run}.csv."
    return question(text, "rater", *answers, *more, column=column)
