"""Which columns hold the models' calls and scores, and which the readers'."""

import os
import re
from itertools import combinations
from typing import Any

import numpy as np

from clineval.errors import Answer
from clineval.inputs.layout.score_columns import columns_fitting
from clineval.inputs.log import Log
from clineval.inputs.names import CONVENTIONAL_PATTERNS, is_call, is_reader, splits, suggests
from clineval.inputs.questions import question
from clineval.inputs.recognition.profile import Keys, Profile, agreement, share_labels, spoken_for
from clineval.inputs.recognition.score_groups import ScoreGroup, cuts_off, stated_group
from clineval.inputs.tables.cells import is_later_choice
from clineval.labels import counted, find_label, quoted
from clineval.options import ModelColumns, Options
from clineval.results.keys import LONE_MODEL

_IS_ITS_CALL = 0.9  # a stated call may depart from the most probable class now and then
_POSITIVE = ("1", "true", "yes", "positive", "pos")


def with_raters(profile: Profile, groups: list[ScoreGroup], options: Options, log: Log) -> Options:
    truth = _truth_keys(profile, options)
    of_truth = stated_group(profile, options.truth, options)
    groups = [each for each in groups if not of_truth or set(each.names).isdisjoint(of_truth.names)]
    in_groups = {name for each in (*groups, of_truth) if each for name in each.names}
    free = [name for name in profile.free(options) if name not in in_groups and not is_later_choice(name)]
    labelled = profile.labelled(free)
    if truth is None:  # an agreement study
        truth = next((keys for name, keys in profile.labelled(profile.table.names).items() if name in options.readers or is_reader(name)), None)
    fitting = [each for each in groups if truth is None or each.names_labels_of(truth)]
    alike = {
        name: keys
        for name, keys in labelled.items()
        if truth is not None and (share_labels(keys, truth) or (is_call(name) and any(each.names_labels_of(keys) for each in fitting)))
    }
    people = tuple(name for name in alike if is_reader(name))
    calls = {name: keys for name, keys in alike.items() if name not in people and not suggests(name, "truth")}
    calls |= {name: keys for name, keys in alike.items() if name not in people and is_call(name)}
    if not options.models:
        # Scores of numbered classes, beside named diagnoses, are still the model's: they only lack their codes.
        numbered = [each for each in groups if each.sums_to_1 and suggests(each.title, "scores") and not each.is_one_hot]
        options = _with_scores(profile, fitting or numbered, calls, options, log)
    if not (options.models or options.predicted):
        options = _with_calls(profile, calls, truth, bool(people), options, log)
    if truth is not None and not (options.models or options.probabilities or options.confidence):
        options = _with_one_score(profile, free, truth, bool(people), options, log)
    if people and not (options.readers or options.aided):
        has_model = options.models or options.predicted or options.probabilities
        if has_model:
            log.likely["readers"] = people
        else:
            options = log.choose(options, readers=people)
    _point_out_unused(profile, [name for name in alike if name in people or not profile.is_coded(name)], fitting, options, log)
    return options


def _truth_keys(profile: Profile, options: Options) -> Keys | None:
    if one_hot := stated_group(profile, options.truth, options):
        return one_hot.top
    column = profile.column(options.truth) if options.truth else None
    return None if column is None else profile.keys(column.name)


def _model_names(titles: list[str]) -> list[str]:
    """What tells the columns apart: resnet and vit, for pred_resnet and pred_vit."""
    words = [re.findall(r"[^\W_]+", title) for title in titles]
    start = len(os.path.commonprefix(words))
    end = len(os.path.commonprefix([each[start:][::-1] for each in words]))
    names = ["_".join(each[start : len(each) - end]) for each in words]
    is_enough = all(re.search(r"[^\W\d]", name) for name in names) and len(set(names)) == len(names)
    return names if is_enough else ["_".join(each) or title for each, title in zip(words, titles, strict=True)]


def _with_scores(profile: Profile, groups: list[ScoreGroup], calls: dict[str, Keys], options: Options, log: Log) -> Options:
    if options.probabilities or options.confidence:
        return options
    own = profile.keys(column.name) if options.predicted and (column := profile.column(options.predicted)) else None
    if own is not None:
        groups = [each for each in groups if each.agreement(own) >= _IS_ITS_CALL]
    # Logits beside their probabilities are one model.
    groups = [each for each in groups if each.sums_to_1 or not any(other.sums_to_1 and agreement(each.top, other.top) == 1 for other in groups)]
    groups = [each for each in groups if not each.is_one_hot or is_call(each.title) or not options.predicted]
    if len(groups) > 1 and (options.rater or options.predicted):
        answers = (Answer("the model's scores", {"probabilities": each.wanted}) for each in groups)
        raise question("Several sets of columns hold scores of the classes.", "probabilities", *answers)
    if len(groups) > 1:
        models = {
            name: ModelColumns(predicted=_call_of(group, calls), probabilities=group.wanted)
            for name, group in zip(_model_names([each.title for each in groups]), groups, strict=True)
        }
        options = log.choose(options, models=models)
    else:
        wanted = groups[0].wanted if groups else _conventional_pattern(profile, options)
        options = log.choose(options, probabilities=wanted)
    if groups and all(suggests(each.title, "logits") and not each.sums_to_1 for each in groups) and "scale" not in log.given.model_fields_set:
        options = log.choose(options, scale="logit")
    return options


def _conventional_pattern(profile: Profile, options: Options) -> str | None:
    """Taken whatever the numbers in its columns, whose faults are then reported."""
    taken = spoken_for(profile.table, options)
    found = [
        pattern
        for pattern in CONVENTIONAL_PATTERNS
        if any(profile.holds_scores(name) and not suggests(label, "summary") for name, label in columns_fitting(pattern, profile.table, taken).items())
    ]
    if len(found) > 1:
        answers = (Answer("the model's scores", {"probabilities": pattern}) for pattern in found)
        raise question(f"Columns fit each of {quoted(found)}.", "probabilities", *answers)
    return next(iter(found), None)


def _call_of(group: ScoreGroup, calls: dict[str, Keys]) -> str | None:
    shares = {name: group.agreement(keys) for name, keys in calls.items()}
    fitting = [name for name, share in shares.items() if share >= (_IS_ITS_CALL if is_call(name) else 1)]
    return max(fitting, key=shares.__getitem__, default=None)


def _with_calls(profile: Profile, calls: dict[str, Keys], truth: Keys | None, has_people: bool, options: Options, log: Log) -> Options:
    if options.probabilities:
        group = stated_group(profile, options.probabilities, options)
        # The user who names the scores alone may want their top class, and not a call that another rule made.
        return options if log.given.probabilities or group is None else log.choose(options, predicted=_call_of(group, calls))
    if options.readers and not options.rater and log.given.readers:
        return options
    named = [name for name in calls if is_call(name)]
    unnamed = [name for name in calls if not profile.is_coded(name)]
    names = named or unnamed
    if len(named) > 1 and all(agreement(calls[one], calls[other]) == 0 for one, other in combinations(named, 2)):
        return log.choose(options, predicted=named[0], ranked=options.ranked or (not options.rater and {LONE_MODEL: tuple(named[1:])}))
    is_of_files = any(name.startswith(tuple(log.file_prefixes)) for name in names)
    if len(named) > 1 and not options.rater and not is_of_files:
        return log.choose(options, models={model: ModelColumns(predicted=name) for model, name in zip(_model_names(named), named, strict=True)})
    is_doubtful = not named and any(suggests(name, "provisional") or (truth is not None and agreement(calls[name], truth) == 1) for name in names)
    if len(names) == 1 and not is_doubtful:
        return log.choose(options, predicted=names[0])
    if has_people or options.readers or not calls or (not names and any(map(profile.is_fractional, profile.free(options)))):
        return options
    names = names or list(calls)
    answers = [Answer("the model's call", {"predicted": name}) for name in names]
    if len(names) > 1:
        answers[:0] = [Answer("they are people", {"readers": names}), Answer("they are models", {"models": dict(zip(_model_names(names), names, strict=True))})]
    raise question(f"It is not clear whose calls are in {quoted(names)}.", "predicted", *answers)


def _with_one_score(profile: Profile, free: list[str], truth: Keys, has_people: bool, options: Options, log: Log) -> Options:
    """A lone score is one class's where there are two, and otherwise the confidence of the call."""
    classes = sorted(set(profile.table.column(options.truth).as_classes().distinct().texts) if options.truth and profile.table.has(options.truth) else (), key=lambda text: text.lower() in _POSITIVE)
    classes = [text for text in classes if profile.key_of(text)]
    taken = spoken_for(profile.table, options)
    numeric = [name for name in free if name not in taken and profile.numbers(name) is not None and not name.startswith("(")]
    scores = [name for name in numeric if profile.is_fractional(name) and profile.is_from_0_to_1(name) and (suggests(name, "scores") or is_call(name))]
    if options.predicted:
        return log.choose(options, **_beside_calls(profile, scores, classes, options))
    if len(classes) != 2 or has_people or options.readers:
        return options
    named = {name: label for name in scores if (label := _class_in(name, classes))}
    if len(named) == len(scores) == 1:
        return log.choose(options, probabilities={named[scores[0]]: scores[0]})
    measured = scores or [name for name in numeric if not suggests(name, "identifier", "patient", "fold", "run") and len(profile.distinct(name).texts) > 2]
    answers = []
    if len(named) == len(scores) > 1:
        models = {model: {"probabilities": {named[name]: name}} for model, name in zip(_model_names(scores), scores, strict=True)}
        answers.append(Answer("each is a model", {"models": models}))
    for name in measured:
        scale = {} if profile.is_from_0_to_1(name) or "scale" in log.given.model_fields_set else {"scale": "logit" if suggests(name, "logits") else "score"}
        answers += [Answer(f"higher for {label}", {"probabilities": {label: name}} | scale) for label in ([named[name]] if name in named else classes[::-1])]
    if answers:
        raise question("There are no calls. It is not clear which score is the model's, or for which class it speaks.", "probabilities", *answers)
    return options


def _class_in(name: str, classes: list[str]) -> str | None:
    """The class that a score's name holds or, by convention, the positive one."""
    found = {place for _, part in splits(name) if (place := find_label(part, classes)) is not None}
    if len(found) == 1:
        return classes[found.pop()]
    is_conventional = classes[1].lower() in _POSITIVE and not suggests(name, "confidence of a call")
    return classes[1] if is_conventional and not found else None


def _beside_calls(profile: Profile, scores: list[str], classes: list[str], options: Options) -> dict[str, Any]:
    column = profile.column(str(options.predicted))
    calls = None if column is None else profile.keys(column.name)
    found: list[dict[str, Any]] = []
    for name in scores if calls is not None else ():
        values = profile.numbers(name)
        assert values is not None and calls is not None
        both = (calls != "") & ~np.isnan(values)
        by_cut_off = [label for label in classes if len(classes) == 2 and cuts_off(values[both], calls[both] == profile.key_of(label))]
        could_be_top = len(classes) > 2 or np.nanmin(values) >= 0.5
        if could_be_top and suggests(name, "confidence of a call", "bare score"):
            found.append({"confidence": name})
        elif by_cut_off and not could_be_top:
            found.append({"probabilities": {by_cut_off[0]: name}})
    return found[0] if len(found) == 1 and options.scale == "probability" else {}


def _point_out_unused(profile: Profile, alike: list[str], groups: list[ScoreGroup], options: Options, log: Log) -> None:
    """Where the user named every rater, the rest was left out on purpose."""
    given, taken = log.given, spoken_for(profile.table, options)
    if given.predicted or given.probabilities or given.models or given.readers:
        return
    in_use = [options.probabilities, *(each.probabilities for each in options.models.values())]
    unused = [name for name in alike if name not in taken] + [each.title for each in groups if each.wanted not in in_use and not each.is_one_hot]
    if not options.probabilities and not options.models:
        unused += [name for name in profile.free(options) if profile.is_fractional(name) and suggests(name, "scores") and not any(name in each.names for each in groups)]
    if unused:
        log.note(
            f"Not used, though holding diagnoses or scores: {counted(len(unused), 'column')}.",
            f"That is {quoted(unused)}. The options readers, models, probabilities and confidence can name them.",
        )
