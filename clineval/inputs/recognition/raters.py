"""Find the columns of the models and the readers, among those that hold the truth's labels."""

import re
from itertools import combinations
from typing import Any

import pandas as pd

from clineval.errors import Answer, InputError, about
from clineval.inputs.layout.score_columns import range_of
from clineval.inputs.log import Log
from clineval.inputs.names import has_word, is_call, is_named, is_reader, model_names
from clineval.inputs.questions import question
from clineval.inputs.recognition.one_score import choose_one_score, has_a_rival_score
from clineval.inputs.recognition.profile import (
    Keys,
    Profile,
    agreement,
    are_recodings,
    share_labels,
    spoken_for,
)
from clineval.inputs.recognition.score_groups import ScoreGroup, loose_columns, stated_group
from clineval.inputs.recognition.scores import check_are_of_classes, check_unmatched_scores, choose_scores
from clineval.inputs.tables.cells import is_later_choice, later_choice
from clineval.inputs.tables.table import Table, matching
from clineval.labels import counted, differing_parts, quoted
from clineval.options import ModelColumns, Options
from clineval.results.doubts import Informs
from clineval.results.keys import LONE_MODEL

_MOST_MIXED_ANSWERS = 6
_FEWEST_FOR_RANKS = 10  # rows
_LEAST_KAPPA = 0.2  # of a column that is taken for the model's calls with no name to say so


def expand_readers(table: Table, options: Options, log: Log) -> Options:
    """Replace each pattern or range in `readers` by the columns, or the raters, that it stands for."""
    if not any("{}" in name or ":" in name for name in options.readers):
        return options
    taken = spoken_for(table, options)
    names = [name for name in table.names if name not in taken and not is_later_choice(name)]
    if options.rater and table.has(options.rater):
        names = table.column(options.rater).distinct().texts
    readers, aided = [], dict(options.aided)
    for wanted in options.readers:
        if wanted in (*table.names, *names) or not ("{}" in wanted or ":" in wanted):
            readers.append(wanted)
            continue
        with about("readers"):
            found = matching(wanted, names) if "{}" in wanted else range_of(wanted, table, "readers")
        if not (fitting := [name for name in found if name in names]):
            raise InputError(
                f'readers has "{wanted}", which fits none of {quoted(names, 12)}.', option="readers"
            )
        panel = _pair_aided(fitting)
        readers += panel["readers"]
        aided |= panel["aided"]
    return log.choose(options, readers=tuple(readers), aided=aided)


def _pair_aided(names: list[str]) -> dict[str, Any]:
    """Return the options readers and aided. A column such as r1_aided or r1_time is no further reader."""
    readers, aided = [], {}
    for name in names:
        owners = [each for each in names if re.match(rf"{re.escape(each)}[\W_]", name)]
        if not owners:
            readers.append(name)
        elif has_word(name, "aided"):
            aided[max(owners, key=len)] = name
    return {"readers": tuple(readers), "aided": aided}


def find_list_separator(profile: Profile, options: Options) -> tuple[str, list[str]] | None:
    """Return the separator in cells such as "Lung; Breast", whose parts are classes, and their columns."""
    truth = profile.keys(options.truth) if options.truth and not options.ranked else None
    if truth is None:
        return None
    classes = set(truth.tolist()) - {""}
    columns = profile.labelled(profile.names)

    def lists_classes(text: str, separator: str) -> bool:
        first, *later = map(profile.key_of, text.split(separator))
        return first in classes and not classes.isdisjoint(later)

    others = {name: set(keys.tolist()) - classes - {""} for name, keys in columns.items()}
    for separator in ";|,":
        names = [
            name
            for name, texts in others.items()
            if 2 * sum(lists_classes(text, separator) for text in texts if separator in text) > len(texts)
        ]
        if names:
            return separator, names
    return None


def choose_raters(profile: Profile, groups: list[ScoreGroup], options: Options, log: Log) -> Options:
    """Choose the models' scores and calls and, where there is no model, the readers."""
    if (classes := _find_classes(profile, options)) is None:
        return options
    one_hot = stated_group(profile, options.truth, options)
    groups = [each for each in groups if not one_hot or set(each.names).isdisjoint(one_hot.names)]
    loose = loose_columns(profile, [*groups, *filter(None, [one_hot])], options)
    fitting = [each for each in groups if each.names_labels_of(classes)]
    alike = {
        name: keys
        for name, keys in profile.labelled(loose).items()
        if share_labels(keys, classes)
        or (is_call(name) and any(each.names_labels_of(keys) for each in fitting))
    }
    people = [name for name in alike if is_reader(name)]
    calls = {name: alike[name] for name in alike if name not in people and not has_word(name, "truth")}
    has_people = bool(people or options.readers)
    # Scores of numbered classes, beside named diagnoses, are still the model's: they only lack their codes.
    whole = [each for each in groups if each.sums_to_1]
    scores = fitting or [each for each in whole if has_word(each.title, "scores")]
    options = _prefer_names_to_indices(profile, calls, options, log)
    options = choose_scores(profile, scores, calls, options, log)
    check_are_of_classes(profile, options, log)
    if not options.has_model:
        if not any(map(is_call, calls)):
            check_unmatched_scores(profile, [each for each in whole if not each.is_one_hot], classes, options)
        options = _choose_calls(profile, calls, classes, people, options, log)
    options = choose_one_score(profile, loose, has_people, options, log)
    if not has_people and not options.has_model:
        # It shares no label with the truth, and that is then reported as the cause.
        named = list(profile.labelled(list(filter(is_call, loose))))
        options = log.choose(options, predicted=named[0] if len(named) == 1 else None)
    if people and not (options.readers or options.aided):
        panel = {option: value for option, value in _pair_aided(people).items() if value}
        if options.has_model:
            log.likely |= panel
        else:
            options = log.choose(options, **panel)
    unused = [name for name in alike if name in people or not profile.is_coded(name)]
    if not options.probabilities and not options.models:
        unused += [name for name in loose if profile.numbers(name) is not None and has_word(name, "scores")]
    if options.rater and options.readers:  # their confidence is found later
        unused = [name for name in unused if not has_word(name, "confidence")]
    _point_out_unused(profile, unused, scores or whole, options, log)
    return options


def _find_classes(profile: Profile, options: Options) -> Keys | None:
    """Return the truth's labels or, in a study of agreement, a reader's."""
    if one_hot := stated_group(profile, options.truth, options):
        return one_hot.top
    if options.truth:
        return profile.keys(options.truth)
    # A column such as reader says who read, and holds no calls.
    people = [name for name in profile.names if is_reader(name) and not is_named(name, "reader")]
    people = [name for name in options.readers if name in profile.names] or people
    return next(iter(profile.labelled([*filter(None, [options.predicted]), *people]).values()), None)


def _prefer_names_to_indices(profile: Profile, calls: dict[str, Keys], options: Options, log: Log) -> Options:
    """A call may stand twice, as the index of its class and as its name, of which the truth has one."""
    own = profile.keys(options.predicted or "")
    if own is None or log.was_given("predicted") or not profile.is_coded(str(options.predicted)):
        return options
    for name, keys in calls.items():
        if is_call(name) and are_recodings(own, keys) and not profile.is_coded(name):
            return log.choose(options, predicted=name)
    return options


def _choose_calls(
    profile: Profile, calls: dict[str, Keys], truth: Keys, people: list[str], options: Options, log: Log
) -> Options:
    """Take the columns named as predictions, or else the only one with the truth's labels; or ask."""
    named = [name for name in calls if is_call(name)]
    if log.given.readers and not options.rater:  # any other column may be a reader's who was left out
        named = [name for name in named if not name.startswith(options.readers)]
        return _choose_models(profile, calls, named, options, log) if named else options
    # With a second truth, such as that of the other eye, the calls may not all be of this one.
    truths = profile.labelled([name for name in profile.free(options) if has_word(name, "truth")]).values()
    if len(named) > 1 and any(share_labels(each, truth) and agreement(each, truth) < 1 for each in truths):
        answers = (
            Answer(profile.describe(name), {"predicted": name})
            for name in sorted(named, key=lambda name: -agreement(calls[name], truth))
        )
        raise question(
            "There are several columns of truth, and of calls. Say which calls belong to this truth or, to "
            "score all together, give each case a row of its own.",
            "predicted",
            *answers,
        )
    if named:
        return _choose_models(profile, calls, named, options, log)
    # Unrelated columns, such as sex, share the labels 0 and 1 too.
    is_binary = len(set(truth.tolist()) - {""}) <= 2
    names = [name for name in calls if not profile.is_coded(name)] or ([] if is_binary else list(calls))
    if is_binary and len(names) == 1 and has_a_rival_score(profile, calls[names[0]], truth, options):
        if not (people or options.readers):
            return options  # it is offered in the question about that score
    elif len(names) == 1 and agreement(calls[names[0]], truth) < 1:
        # In a table of counts each pair of labels stands once, so its rows agree only by chance.
        has_counts = options.count or any(is_named(name, "count") for name in profile.names)
        if has_counts or _beats_chance(calls[names[0]], truth):
            return log.choose(options, predicted=names[0])
    has_a_score = any(map(profile.is_fractional, profile.free(options)))
    if not calls or (not names and (people or has_a_score)):
        return options
    names = sorted(names or calls, key=lambda name: -agreement(calls[name], truth))
    raise _ask_whose_calls(profile, names, people)


def _beats_chance(calls: Keys, truth: Keys) -> bool:
    """Return whether the calls agree with the truth more than unrelated labels would."""
    both = (calls != "") & (truth != "")
    shares = [pd.Series(each[both]).value_counts(normalize=True) for each in (calls, truth)]
    chance = float((shares[0] * shares[1]).sum())
    return agreement(calls, truth) > chance + _LEAST_KAPPA * (1 - chance)


def _choose_models(
    profile: Profile, calls: dict[str, Keys], names: list[str], options: Options, log: Log
) -> Options:
    """Read several columns as several models or, if they never agree, as one model's ranked choices."""
    lists = [name for name in names if later_choice(name, 2) in profile.table.names]
    # A model's call may stand again at the head of its differential.
    titles = {
        next((each for each in lists if (calls[each] == calls[name]).all()), name): name
        for name in sorted(names, key=lambda name: name not in lists)
    }
    names = sorted(titles, key=names.index)
    if len(names) == 1:
        return log.choose(options, predicted=names[0])
    are_ranks = all(agreement(calls[one], calls[other]) == 0 for one, other in combinations(names, 2))
    if are_ranks and not options.rater and not options.ranked:
        return log.choose(options, predicted=names[0], ranked={LONE_MODEL: tuple(names[1:])})
    if options.rater or are_ranks:
        raise _ask_whose_calls(profile, names, [])
    models = zip(model_names([titles[name] for name in names]), names, strict=True)
    return log.choose(options, models={model: ModelColumns(predicted=name) for model, name in models})


def _ask_whose_calls(profile: Profile, names: list[str], people: list[str]) -> InputError:
    """`names` come with the likeliest first. `people` are known to be readers."""
    answers = [Answer(f"this model alone; {profile.describe(name)}", {"predicted": name}) for name in names]
    text = f"It is not clear whose calls are in {quoted(names)}."
    if len(names) == 1:
        return question(text, "predicted", *answers)
    in_order = sorted(names, key=profile.table.names.index)
    others = {name: [each for each in in_order if each != name] for name in names}
    # Readers' columns are named alike, so the model's is the one without which the rest share most.
    likeness = {name: _count_shared_letters(rest) for name, rest in others.items()}
    mixed = [
        Answer("a model and people", {"predicted": name, "readers": [*others[name], *people]})
        for name in sorted(names, key=lambda name: -likeness[name])[:_MOST_MIXED_ANSWERS]
    ]
    models: dict[str, Any] = {"models": dict(zip(model_names(in_order), in_order, strict=True))}
    alike = [
        Answer("all are people", {"readers": [*in_order, *people]}),
        Answer("all are models", models | ({"readers": people} if people else {})),
    ]
    together = [*mixed, *alike] if len(set(likeness.values())) > 1 else [*alike, *mixed]
    return question(text, "predicted", *_offer_ranks(profile, in_order, people), *together, *answers)


def _offer_ranks(profile: Profile, names: list[str], people: list[str]) -> list[Answer]:
    """Offer the columns that never agree with each other as one model's first and later choices."""
    calls = profile.labelled(names)
    apart = {
        name
        for pair in combinations(calls, 2)
        if not agreement(*map(calls.__getitem__, pair))
        for name in pair
    }
    if len(profile.table) < _FEWEST_FOR_RANKS or not apart:
        return []
    first, *later = (name for name in names if name in apart)
    options: dict[str, Any] = {"predicted": first, "ranked": {LONE_MODEL: later}}
    if readers := [*(name for name in names if name not in apart), *people]:
        return [Answer("a model's ranked choices, and people", options | {"readers": readers})]
    return [Answer("a model's ranked choices", options)]


def _count_shared_letters(names: list[str]) -> int:
    """Count the letters with which two or more names all start and end."""
    return len(names[0]) - len(differing_parts(list(map(list, names)))[0]) if len(names) > 1 else 0


def _point_out_unused(
    profile: Profile, names: list[str], groups: list[ScoreGroup], options: Options, log: Log
) -> None:
    """Where the user named a model or the readers, the others of that kind were left out on purpose."""
    if log.given.has_model:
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
