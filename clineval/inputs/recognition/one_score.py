"""A lone score is one class's where there are two classes, and otherwise the confidence of the call."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from clineval.errors import Answer, InputError
from clineval.inputs.log import Log
from clineval.inputs.names import IDENTIFIERS, has_word, is_call, is_named, model_names, splits
from clineval.inputs.questions import question
from clineval.inputs.recognition.profile import Keys, Profile, spoken_for
from clineval.inputs.recognition.score_groups import cuts_off, numbers_in
from clineval.labels import find_label
from clineval.options import Options

_LEAST_CORRELATION = 0.3  # of a score with the truth
_NO_DIGITS = str.maketrans("", "", "0123456789")
_POSITIVE_AND_NEGATIVE = (
    *(("1", "0"), ("1", "-1"), ("true", "false")),
    *(("yes", "no"), ("positive", "negative"), ("pos", "neg")),
)


def choose_one_score(
    profile: Profile, loose: list[str], has_people: bool, options: Options, log: Log
) -> Options:
    """Choose the score beside the calls or, with two classes, the score that stands alone; or ask."""
    truth = profile.column(options.truth or "")
    if truth is None or options.models or options.probabilities or options.confidence:
        return options
    classes = [text for text in truth.as_classes().distinct().texts if profile.key_of(text)]
    classes.sort(key=lambda text: (text.lower() not in dict(_POSITIVE_AND_NEGATIVE), text))
    taken = spoken_for(profile.table, options)
    numeric = [name for name in loose if name not in taken and profile.numbers(name) is not None]
    shares = [name for name in numeric if profile.is_fractional(name) and profile.is_from_0_to_1(name)]
    scores = [name for name in shares if has_word(name, "scores") or is_call(name)]
    if options.predicted:
        found = list(_beside_calls(profile, shares, classes, options.predicted))
        found = [each for each in found if not _is_of_a_later_choice(profile, each, found)]
        return log.choose(options, **found[0]) if len(found) == 1 and not log.was_given("scale") else options
    if len(classes) != 2 or has_people or not numeric:
        return options
    named = {name: label for name in scores if (label := _class_in(name, classes))}
    if len(named) == len(scores) == 1:
        _check_is_no_call(profile, scores[0], named[scores[0]], options, log)
        return log.choose(options, probabilities={named[scores[0]]: scores[0]})
    if measured := scores or sorted(
        filter(partial(_could_rank, profile), numeric), key=lambda name: name not in shares
    ):
        raise _which(
            profile, measured, named, truth.name, classes, _offer_calls(profile, loose, classes), log
        )
    return options


def has_a_rival_score(profile: Profile, calls: Keys, truth: Keys, options: Options) -> bool:
    """Return whether a probability or a logit tells the two classes apart, and none decides these calls."""
    is_first, has_rival = truth == max(truth.tolist()), False
    for name in profile.free(options):
        values = profile.numbers(name)
        if values is None or not profile.is_fractional(name):
            continue
        if np.nanmin(values) >= 0 and not profile.is_from_0_to_1(name):  # a measurement, and no logit
            continue
        both = (calls != "") & ~np.isnan(values)
        is_called = calls[both] == max(calls.tolist())
        if (
            np.nanmin(values) >= 0.5
            or cuts_off(values[both], is_called)
            or cuts_off(values[both], ~is_called)
        ):
            return False
        with np.errstate(all="ignore"):
            has_rival |= abs(pd.Series(values).corr(pd.Series(is_first, dtype=float))) > _LEAST_CORRELATION
    return has_rival


def _is_of_a_later_choice(profile: Profile, choice: dict[str, Any], found: list[dict[str, Any]]) -> bool:
    """As top2_prob is beside top1_prob: numbered, and never the higher."""
    name, first = choice.get("confidence", ""), found[0].get("confidence", "")
    if name == first or not first or name.translate(_NO_DIGITS) != first.translate(_NO_DIGITS):
        return False
    return not np.any(np.diff(numbers_in(profile, [first, name])) > 0)


def _check_is_no_call(profile: Profile, score: str, label: str, options: Options, log: Log) -> None:
    """A "label" that the score decides, or whose confidence it is, is the model's own."""
    name, truth, values = str(options.truth), profile.keys(str(options.truth)), profile.numbers(score)
    if (
        log.was_given("truth")
        or has_word(name, "truth")
        or name in profile.table.conventional("truth")
        or truth is None
        or values is None
    ):
        return
    both = (truth != "") & ~np.isnan(values)
    if np.nanmin(values) >= 0.5 or cuts_off(values[both], truth[both] == profile.key_of(label)):
        raise question(
            f'"{name}" may be the model\'s own call, to judge by "{score}". If the truth is in another '
            "file, add --join FILE.",
            "truth",
            Answer("it is the reference standard", {"truth": name}),
        )


def _could_rank(profile: Profile, name: str) -> bool:
    return not is_named(name, *IDENTIFIERS, "fold", "run", "reader") and profile.size(name) > 2


def _names_a_class(name: str, classes: list[str]) -> bool:
    return any(not part.isdigit() and find_label(part, classes) is not None for _, part in splits(name))


def _class_in(name: str, classes: list[str]) -> str | None:
    """The class that a score's name holds or, by convention, the positive one."""
    parts = (part for _, part in splits(name))
    found = {place for part in parts if (place := find_label(part, classes)) is not None}
    if len(found) == 1:
        return classes[found.pop()]
    is_conventional = (classes[0].lower(), classes[1].lower()) in _POSITIVE_AND_NEGATIVE
    is_conventional = is_conventional and not has_word(name, "confidence")
    return classes[0] if is_conventional and not found else None


def _beside_calls(
    profile: Profile, scores: list[str], classes: list[str], predicted: str
) -> Iterator[dict[str, Any]]:
    """Of two classes, the top one has at least a half, and a class's own score decides the call."""
    calls = profile.keys(predicted)
    for name in scores:
        if calls is None or (values := profile.numbers(name)) is None:
            continue
        if len(classes) > 2 or np.nanmin(values) >= 0.5:
            if has_word(name, "scores") and not _names_a_class(name, classes):
                yield {"confidence": name}
            continue
        both = (calls != "") & ~np.isnan(values)
        for label in classes:
            if cuts_off(values[both], calls[both] == profile.key_of(label)):
                yield {"probabilities": {label: name}}


def _by_mean_score(profile: Profile, score: str, truth: str, classes: list[str]) -> list[str]:
    """Return the classes, first the one whose cases score higher."""
    means = pd.Series(profile.numbers(score)).groupby(profile.keys(truth)).mean()
    return sorted(classes, key=lambda label: -means.get(profile.key_of(label), -np.inf))


def _which(
    profile: Profile,
    names: list[str],
    named: dict[str, str],
    truth: str,
    classes: list[str],
    calls: list[Answer],
    log: Log,
) -> InputError:
    answers = []
    shares = names if len(named) == len(names) else list(filter(profile.is_from_0_to_1, names))
    if len(shares) > 1:
        labels = {
            name: named.get(name) or _by_mean_score(profile, name, truth, classes)[0] for name in shares
        }
        models = [{"probabilities": {label: name}} for name, label in labels.items()]
        answers.append(
            Answer("each is a model", {"models": dict(zip(model_names(shares), models, strict=True))})
        )
    for name in names:
        is_settled = profile.is_from_0_to_1(name) or log.was_given("scale")
        scale = {} if is_settled else {"scale": "logit" if has_word(name, "logits") else "score"}
        for label in [named[name]] if name in named else _by_mean_score(profile, name, truth, classes):
            answers.append(
                Answer(
                    f"higher for {label}; {profile.describe(name)}", {"probabilities": {label: name}} | scale
                )
            )
    text = "There are no calls, and it is not clear which score is the model's, or for which class it speaks."
    if calls:
        text = "It is not clear whether the model gives a score or calls, or for which class a score speaks."
    return question(text, "probabilities", *answers, *calls)


def _offer_calls(profile: Profile, names: list[str], classes: list[str]) -> list[Answer]:
    """Offer each column that holds just the classes, in words, as the model's calls."""
    keys = {"", *map(profile.key_of, classes)}
    return [
        Answer(f"the model's calls; {profile.describe(name)}", {"predicted": name})
        for name, cells in profile.labelled(names).items()
        if not profile.is_coded(name) and set(cells.tolist()) <= keys
    ]
