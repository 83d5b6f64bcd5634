"""Which columns are a model's and which are the readers', among those that speak of the truth's classes."""

import re
from typing import Any

from clineval.inputs.log import Log
from clineval.inputs.names import is_call, is_reader, suggests
from clineval.inputs.recognition.calls import in_the_truths_words, with_calls
from clineval.inputs.recognition.one_score import with_one_score
from clineval.inputs.recognition.profile import Keys, Profile, share_labels, spoken_for
from clineval.inputs.recognition.score_groups import ScoreGroup, loose_columns, stated_group
from clineval.inputs.recognition.scores import check_are_of_classes, with_scores
from clineval.labels import counted, quoted
from clineval.options import Options
from clineval.results.doubts import Informs


def with_raters(profile: Profile, groups: list[ScoreGroup], options: Options, log: Log) -> Options:
    if (classes := _classes(profile, options)) is None:
        return options
    one_hot = stated_group(profile, options.truth, options)
    groups = [each for each in groups if not one_hot or set(each.names).isdisjoint(one_hot.names)]
    loose = loose_columns(profile, [*groups, *filter(None, [one_hot])], options)
    fitting = [each for each in groups if each.names_labels_of(classes)]
    alike = {
        name: keys
        for name, keys in profile.labelled([name for name in loose if not suggests(name, "verdict")]).items()
        if share_labels(keys, classes)
        or (is_call(name) and any(each.names_labels_of(keys) for each in fitting))
    }
    people = [name for name in alike if is_reader(name)]
    calls = {
        name: keys for name, keys in alike.items() if is_call(name) or not suggests(name, "truth", "reader")
    }
    has_people = bool(people or options.readers)
    # Scores of numbered classes, beside named diagnoses, are still the model's: they only lack their codes.
    numbered = [each for each in groups if each.sums_to_1 and suggests(each.title, "scores")]
    options = in_the_truths_words(profile, calls, options, log)
    options = with_scores(profile, fitting or numbered, calls, options, log)
    check_are_of_classes(profile, options, log)
    options = with_calls(profile, calls, has_people, options, log)
    options = with_one_score(profile, loose, has_people, options, log)
    if not has_people and not (options.models or options.predicted or options.probabilities):
        # It shares no label with the truth, and that is then reported as the cause.
        named = list(profile.labelled(list(filter(is_call, loose))))
        options = log.choose(options, predicted=named[0] if len(named) == 1 else None)
    if people and not (options.readers or options.aided):
        if options.models or options.predicted or options.probabilities:
            log.likely |= _panel(people)
        else:
            options = log.choose(options, **_panel(people))
    results = [name for name in alike if name in people or not profile.is_coded(name)]
    if not options.probabilities and not options.models:
        results += [name for name in loose if profile.numbers(name) is not None and suggests(name, "scores")]
    _point_out_unused(profile, results, fitting or numbered, options, log)
    return options


def _classes(profile: Profile, options: Options) -> Keys | None:
    """The truth's or, in a study of agreement, a reader's."""
    if one_hot := stated_group(profile, options.truth, options):
        return one_hot.top
    if options.truth:
        return profile.keys(options.truth)
    people = [name for name in profile.table.names if name in options.readers or is_reader(name)]
    return next(iter(profile.labelled([*filter(None, [options.predicted]), *people]).values()), None)


def _panel(people: list[str]) -> dict[str, Any]:
    """A column named as another's, with a word such as "aided", holds the same reader's aided calls."""
    aided = {}
    for name in (name for name in people if suggests(name, "aided")):
        if owners := [each for each in people if re.match(rf"{re.escape(each)}[\W_]", name)]:
            aided[max(owners, key=len)] = name
    readers = tuple(name for name in people if name not in aided.values())
    return {"readers": readers, "aided": aided} if aided else {"readers": readers}


def _point_out_unused(
    profile: Profile, names: list[str], groups: list[ScoreGroup], options: Options, log: Log
) -> None:
    """Where the user named a model or the readers, the others of that kind were left out on purpose."""
    if log.given.predicted or log.given.probabilities or log.given.models:
        return
    names = [name for name in names if not (log.given.readers and is_reader(name))]
    taken = spoken_for(profile.table, options)
    in_use = [options.probabilities, *(each.probabilities for each in options.models.values())]
    unused = [name for name in names if name not in taken]
    unused += [each.title for each in groups if each.wanted not in in_use and not each.is_one_hot]
    if unused:
        log.note(
            Informs.NOTE,
            f"Not used, though holding diagnoses or scores: {counted(len(unused), 'column')}.",
            f"The options readers, models, probabilities and confidence can name {quoted(unused)}.",
        )
