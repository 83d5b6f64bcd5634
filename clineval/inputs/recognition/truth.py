"""Which column is the reference standard. A model's own call must never be taken for it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clineval.errors import Answer, InputError
from clineval.inputs.layout.roles import lone_model
from clineval.inputs.log import Log
from clineval.inputs.names import is_call, is_reader, suggests
from clineval.inputs.questions import MOST_ANSWERS, question
from clineval.inputs.recognition.conventions import tool_of
from clineval.inputs.recognition.profile import Keys, Profile, agreement, share_labels
from clineval.inputs.recognition.score_groups import ScoreGroup, stated_group
from clineval.inputs.tables.cells import is_later_choice
from clineval.inputs.tables.paths import SOURCE_FILE
from clineval.labels import label_key, quoted
from clineval.options import Options

SURE, LIKELY, UNNAMED = 2, 1, 0
_AS_THE_MODEL = 0.98  # a column that agrees so often with a model may be its call


@dataclass(frozen=True, eq=False)
class _Candidate:
    name: str
    keys: Keys
    is_coded: bool
    rank: int


def _rank(name: str, groups: Sequence[ScoreGroup]) -> int:
    """STAMP names each class's column after the truth's: subtype, subtype_A, subtype_B."""
    heads_scores = any(
        label_key(each.title.partition("{}")[0].rstrip("_-. ")) == label_key(name) for each in groups
    )
    if suggests(name, "provisional"):
        return UNNAMED
    return (
        SURE
        if suggests(name, "truth") or heads_scores
        else LIKELY
        if suggests(name, "like truth")
        else UNNAMED
    )


def _models(
    profile: Profile, groups: list[ScoreGroup], options: Options
) -> tuple[list[ScoreGroup], dict[str, Keys]]:
    """The scores and the calls that are known to be a model's."""
    stated = [lone_model(options), *options.models.values()]
    scores = [group for each in stated if (group := stated_group(profile, each.probabilities, options))]
    scores += [each for each in groups if not each.is_one_hot or is_call(each.title)]
    calls = [column.name for each in stated if each.predicted and (column := profile.column(each.predicted))]
    calls += [
        name for name in _loose(profile, groups, options) if is_call(name) and not is_later_choice(name)
    ]
    return scores, profile.labelled(calls)


def _loose(profile: Profile, groups: list[ScoreGroup], options: Options) -> list[str]:
    in_groups = {name for group in groups for name in group.names}
    return [name for name in profile.free(options) if name not in in_groups]


def with_truth(profile: Profile, groups: list[ScoreGroup], options: Options, log: Log) -> Options:
    if options.truth:
        return options
    scores, calls = _models(profile, groups, options)
    people = profile.labelled(
        [name for name in profile.table.names if name in options.readers or is_reader(name)]
    )
    names = [
        name
        for name in _loose(profile, groups, options)
        if not (is_call(name) or name in people or is_later_choice(name))
    ]
    others = [
        _Candidate(name, keys, profile.is_coded(name), _rank(name, scores))
        for name, keys in profile.labelled(names).items()
        if not suggests(name, "fold", "run", "rater") and name != SOURCE_FILE
    ]
    one_hot = [each for each in groups if each not in scores and isinstance(each.wanted, str)]
    others += [
        _Candidate(each.title, each.top, False, max(_rank(each.title, ()), LIKELY)) for each in one_hot
    ]
    found = _sharing_labels(others, scores, calls | people)
    # Where no labels are shared, as with one score or with codes, the name alone must speak.
    found = found or [
        each for each in others if each.rank == SURE or (each.rank and (scores or calls or _is_binary(each)))
    ]
    has_model = bool(scores or calls) or all(each.is_coded for each in found)
    if chosen := _the_one(
        found,
        scores,
        calls,
        has_model and bool(scores or calls or not people),
        tool_of(profile.table) is not None,
    ):
        return log.choose(options, truth=chosen)
    if options.readers or options.aided:
        if found:
            log.warn(
                "A column holds diagnoses and is not named as the truth, so only agreement is measured.",
                f"The truth option can name {quoted(each.name for each in found)}.",
            )
        return options
    if people and not (found or scores or calls):
        return options
    raise _which(profile, found, others, scores, calls)


def _sharing_labels(
    others: list[_Candidate], scores: list[ScoreGroup], raters: dict[str, Keys]
) -> list[_Candidate]:
    """With the model or the readers; or, where neither is known, with each other."""
    if scores:
        return [each for each in others if any(group.names_labels_of(each.keys) for group in scores)]
    anchors = raters or {each.name: each.keys for each in others if each.rank or not each.is_coded}
    found = [
        each
        for each in others
        if any(share_labels(each.keys, keys) for name, keys in anchors.items() if name != each.name)
    ]
    return (
        found
        if raters
        else [
            each
            for each in others
            if each in found or (each.rank and any(share_labels(each.keys, other.keys) for other in found))
        ]
    )


def _is_binary(candidate: _Candidate) -> bool:
    return len(set(candidate.keys.tolist()) - {""}) == 2


def _as_the_model(candidate: _Candidate, scores: Sequence[ScoreGroup], calls: dict[str, Keys]) -> float:
    shares = [
        *(each.agreement(candidate.keys) for each in scores),
        *(agreement(candidate.keys, keys) for keys in calls.values()),
    ]
    return max(shares, default=0.0)


def _the_one(
    found: list[_Candidate],
    scores: Sequence[ScoreGroup],
    calls: dict[str, Keys],
    has_model: bool,
    is_of_a_tool: bool,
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
    profile: Profile,
    found: list[_Candidate],
    others: list[_Candidate],
    scores: Sequence[ScoreGroup],
    calls: dict[str, Keys],
) -> InputError:
    def meaning(candidate: _Candidate) -> str:
        if candidate in found and _as_the_model(candidate, scores, calls) >= _AS_THE_MODEL:
            return "it agrees with the model so well that it may be the model's own call"
        column = profile.column(candidate.name)
        return "one-hot columns" if column is None else f"it holds {quoted(column.distinct().texts, 3)}"

    text = "It is not clear which column holds the reference standard."
    if all(_as_the_model(each, scores, calls) >= _AS_THE_MODEL for each in found):
        text = "No column was found that surely holds the reference standard."
        text += f" The model's own call seems to be {quoted(calls)}." if calls else ""
        text += " If the truth is in another file, add --join FILE; if in this one, name it with the truth option."
    offered = found or [each for each in others if len(np.unique(each.keys)) < len(each.keys)]
    answers = [
        Answer(meaning(each), {"truth": each.name}) for each in sorted(offered, key=lambda each: -each.rank)
    ]
    if len(found) > 1 and not (scores or calls):
        answers.insert(
            min(len(answers), MOST_ANSWERS - 1),
            Answer("none: they are readers", {"readers": [each.name for each in found]}),
        )
    return question(text, "truth", *answers)
