"""Which column is the reference standard. A model's own call must never be taken for it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clineval.errors import Answer
from clineval.inputs.log import Log
from clineval.inputs.names import is_call, is_reader, suggests
from clineval.inputs.questions import question
from clineval.inputs.recognition.conventions import tool_of
from clineval.inputs.recognition.profile import Keys, Profile, agreement, share_labels
from clineval.inputs.recognition.score_groups import ScoreGroup, stated_group
from clineval.labels import label_key, quoted
from clineval.options import Options

SURE, LIKELY, UNNAMED = 2, 1, 0
_AS_THE_MODEL = 0.98  # a column that agrees so often with a model may be its call


class _Candidate(NamedTuple):
    name: str
    keys: Keys
    is_coded: bool
    rank: int


def _rank(name: str, groups: Sequence[ScoreGroup]) -> int:
    """STAMP names each class's column after the truth's: subtype, subtype_A, subtype_B."""
    heads_scores = any(label_key(each.title.partition("{}")[0].rstrip("_-. ")) == label_key(name) for each in groups)
    if suggests(name, "provisional"):
        return UNNAMED
    return SURE if suggests(name, "truth") or heads_scores else LIKELY if suggests(name, "like truth") else UNNAMED


def with_truth(profile: Profile, groups: list[ScoreGroup], options: Options, log: Log) -> Options:
    if options.truth:
        return options
    free = profile.labelled([name for name in profile.free(options) if not any(name in each.names for each in groups)])
    stated = [options.probabilities, *(each.probabilities for each in options.models.values())]
    scores = [group for each in stated if (group := stated_group(profile, each, options))]
    scores += [each for each in groups if not each.is_one_hot or is_call(each.title)]
    stated_calls = [options.predicted, *(each.predicted for each in options.models.values())]
    calls = {name: keys for name, keys in free.items() if is_call(name)}
    calls |= profile.labelled([profile.table.column(name).name for name in stated_calls if name and profile.column(name)])
    people = profile.labelled([name for name in profile.table.names if name in options.readers or is_reader(name)])
    others = [
        *(_Candidate(name, keys, profile.is_coded(name), _rank(name, scores)) for name, keys in free.items() if name not in calls and name not in people),
        *(_Candidate(each.title, each.top, False, max(_rank(each.title, ()), LIKELY)) for each in groups if each not in scores and isinstance(each.wanted, str)),
    ]
    if scores:
        found = [each for each in others if any(group.names_labels_of(each.keys) for group in scores)]
    else:
        anchors = calls | people or {each.name: each.keys for each in others}
        found = [each for each in others if any(share_labels(each.keys, keys) for name, keys in anchors.items() if name != each.name)]
    # Where no labels are shared, as with one score or with codes, the name alone must speak.
    found = found or [each for each in others if each.rank and (each.name in free) and _is_all_but_named(each, profile, bool(scores or calls))]
    has_model = bool(scores or calls or not people)
    if chosen := _the_one(found, scores, calls, has_model, tool_of(profile.table) is not None):
        return log.choose(options, truth=chosen)
    if options.readers or options.aided:
        if found:
            log.warn("A column holds diagnoses and is not named as the truth, so only agreement is measured.", f"The truth option can name {quoted(each.name for each in found)}.")
        return options
    if people and not found and not has_model:
        return options
    raise _which(found or [each for each in others if len(np.unique(each.keys)) < len(each.keys)], bool(found), scores, calls)


def _is_all_but_named(candidate: _Candidate, profile: Profile, has_classes: bool) -> bool:
    return candidate.rank == SURE or has_classes or len(set(candidate.keys.tolist()) - {""}) == 2


def _as_the_model(candidate: _Candidate, scores: Sequence[ScoreGroup], calls: dict[str, Keys]) -> float:
    shares = [*(each.agreement(candidate.keys) for each in scores), *(agreement(candidate.keys, keys) for keys in calls.values())]
    return max(shares, default=0.0)


def _the_one(
    found: list[_Candidate], scores: Sequence[ScoreGroup], calls: dict[str, Keys], has_model: bool, is_of_a_tool: bool
) -> str | None:
    best = max((each.rank for each in found), default=UNNAMED)
    if best < SURE:
        # One that is always the most probable class is the call, under whatever name.
        limit = {LIKELY: 1, UNNAMED: _AS_THE_MODEL}
        is_known = is_of_a_tool and len(found) == 1
        found = [each for each in found if is_known or _as_the_model(each, scores, calls) < limit[each.rank]]
        best = max((each.rank for each in found), default=UNNAMED)
    rivals = [each for each in found if each.rank == best or (best < SURE and not each.is_coded)]
    if not rivals or any(agreement(rivals[0].keys, each.keys) < 1 for each in rivals[1:]):
        return None
    first = max(rivals, key=lambda each: (each.rank, np.count_nonzero(each.keys != "")))
    if best == SURE or (best == LIKELY and has_model):
        return first.name
    # A second choice shares the labels too, and never agrees with the first.
    is_plausible = _as_the_model(first, scores, calls) > 0 and not suggests(first.name, "provisional")
    return first.name if (scores or calls) and is_plausible and (not first.is_coded or is_of_a_tool) else None


def _which(
    found: list[_Candidate], share: bool, scores: Sequence[ScoreGroup], calls: dict[str, Keys]
) -> Exception:
    echoes = [each.name for each in found if _as_the_model(each, scores, calls) >= _AS_THE_MODEL] if share else []
    text = "It is not clear which column holds the reference standard."
    if not share or len(echoes) == len(found):
        text = "No column was found that holds the reference standard. If it is in another file, add --join FILE."
        if own := [*echoes, *calls]:
            text += f" The model's own call seems to be {quoted(own)}."
        text += " If it is in this one, name it with the truth option."
    found = sorted(found, key=lambda each: -each.rank)
    answers = (Answer("only if the model is hardly ever wrong" if each.name in echoes else f"it holds {quoted(np.unique(each.keys[each.keys != '']).tolist(), 3)}", {"truth": each.name}) for each in found)
    return question(text, "truth", *answers)
