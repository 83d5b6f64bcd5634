"""Which column is the reference standard. A model's own call must never be taken for it."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from clineval.errors import Answer, InputError
from clineval.inputs.layout.roles import lone_model
from clineval.inputs.log import Log
from clineval.inputs.names import is_call, is_reader, suggests
from clineval.inputs.questions import MOST_ANSWERS, question
from clineval.inputs.recognition.conventions import tool_of
from clineval.inputs.recognition.profile import Keys, Profile, agreement, are_recodings, share_labels
from clineval.inputs.recognition.score_groups import ScoreGroup, loose_columns, stated_group
from clineval.inputs.tables.paths import SOURCE_FILE
from clineval.labels import label_key, quoted
from clineval.options import Options
from clineval.results.doubts import Informs

_AS_THE_MODEL = 0.98  # an unnamed column that agrees so often with a model may be its call


class Name(IntEnum):
    """How strongly a column's name speaks for it."""

    NONE = 0
    LIKELY = 1  # label, diagnosis: a model's output may be called so too
    STRONG = 2  # final, expected
    SURE = 3  # truth, gold


@dataclass(frozen=True, eq=False)
class _Candidate:
    name: str
    keys: Keys
    is_coded: bool
    evidence: Name
    could_be_a_model: bool = False  # nothing in its name or its place says otherwise


@dataclass(frozen=True, eq=False)
class _Raters:
    """What is known to be a model's or a reader's."""

    scores: list[ScoreGroup]
    calls: dict[str, Keys]
    people: dict[str, Keys]

    @classmethod
    def of(cls, profile: Profile, groups: list[ScoreGroup], options: Options) -> Self:
        stated = [lone_model(options), *options.models.values()]
        scores = [group for each in stated if (group := stated_group(profile, each.probabilities, options))]
        scores += [each for each in groups if not each.is_one_hot or each.is_named_as_calls]
        calls = [column.name for each in stated if (column := profile.column(each.predicted or ""))]
        calls = calls or list(filter(is_call, loose_columns(profile, groups, options)))
        people = [name for name in profile.table.names if name in options.readers or is_reader(name)]
        return cls(scores, profile.labelled(calls), profile.labelled(people))

    @property
    def has_model(self) -> bool:
        return bool(self.scores or self.calls)

    def as_the_model(self, candidate: _Candidate) -> float:
        shares = [each.agreement(candidate.keys) for each in self.scores]
        return max([*shares, *(agreement(candidate.keys, keys) for keys in self.calls.values())], default=0.0)


def with_truth(profile: Profile, groups: list[ScoreGroup], options: Options, log: Log) -> Options:
    if options.truth:
        return options
    raters = _Raters.of(profile, groups, options)
    candidates = _candidates(profile, groups, raters, options)
    # Where no labels are shared, as with one score or with codes, the name alone must speak.
    found = _sharing_labels(candidates, raters) or [each for each in candidates if _by_name(each, raters)]
    if chosen := _the_one(found, raters, is_of_a_tool=tool_of(profile.table) is not None):
        return log.choose(options, truth=chosen)
    if found and (options.readers or options.aided):
        log.note(
            Informs.WARNING,
            "A column holds diagnoses and is not named as the truth, so only agreement is measured.",
            f"The truth option can name {quoted(each.name for each in found)}.",
        )
    if options.readers or options.aided or (raters.people and not found and not raters.has_model):
        return options
    raise _which(profile, found, candidates, raters)


def _evidence(name: str, scores: list[ScoreGroup]) -> Name:
    if suggests(name, "provisional"):
        return Name.NONE
    if suggests(name, "surely truth"):
        return Name.SURE
    # STAMP names each class's column after the truth's: subtype, subtype_A, subtype_B.
    heads = {label_key(each.title.partition("{}")[0].rstrip("_-. ")) for each in scores}
    if suggests(name, "truth") or label_key(name) in heads:
        return Name.STRONG
    return Name.LIKELY if suggests(name, "like truth") else Name.NONE


def _candidates(
    profile: Profile, groups: list[ScoreGroup], raters: _Raters, options: Options
) -> list[_Candidate]:
    passed = {*filter(is_call, profile.table.names), *raters.people, SOURCE_FILE}
    names = [name for name in loose_columns(profile, groups, options) if name not in passed]
    columns = profile.labelled(
        [name for name in names if not suggests(name, "fold", "run", "rater", "verdict")]
    )
    of_model = [*raters.calls, *(each.names[0] for each in raters.scores)]
    sources = {profile.table.column(name).source for name in of_model}
    found = []
    for name, keys in columns.items():
        could_be_a_model = profile.table.column(name).source in sources and not suggests(name, "finding")
        found.append(
            _Candidate(name, keys, profile.is_coded(name), _evidence(name, raters.scores), could_be_a_model)
        )
    for group in groups:
        if group not in raters.scores and isinstance(group.wanted, str):
            found.append(
                _Candidate(group.title, group.top, False, max(_evidence(group.title, []), Name.LIKELY))
            )
    return found


def _sharing_labels(candidates: list[_Candidate], raters: _Raters) -> list[_Candidate]:
    """With the model or the readers; or, where neither is known, with each other."""
    if raters.scores:
        return [
            each for each in candidates if any(group.names_labels_of(each.keys) for group in raters.scores)
        ]
    if calls := list((raters.calls | raters.people).values()):
        return [each for each in candidates if any(share_labels(each.keys, keys) for keys in calls)]

    def is_a_pair(one: _Candidate, other: _Candidate) -> bool:
        is_telling = one.evidence or other.evidence or not one.is_coded
        return one is not other and bool(is_telling) and share_labels(one.keys, other.keys)

    return [each for each in candidates if any(is_a_pair(each, other) for other in candidates)]


def _by_name(candidate: _Candidate, raters: _Raters) -> bool:
    is_binary = len(set(candidate.keys.tolist()) - {""}) == 2
    return candidate.evidence == Name.SURE or (
        candidate.evidence > Name.NONE and (raters.has_model or is_binary)
    )


def _the_one(found: list[_Candidate], raters: _Raters, is_of_a_tool: bool) -> str | None:
    if is_of_a_tool and len(found) == 1:
        return found[0].name
    # One that always says what the model says is its call, under whatever name.
    limits = {Name.NONE: _AS_THE_MODEL, Name.LIKELY: 1, Name.STRONG: 1, Name.SURE: np.inf}
    found = [each for each in found if raters.as_the_model(each) < limits[each.evidence]]
    if not found:
        return None
    best = max(found, key=lambda each: (each.evidence, np.count_nonzero(each.keys != ""), not each.is_coded))
    if any(_is_a_rival(each, best, raters) for each in found):
        return None
    if best.evidence >= Name.STRONG:
        return best.name
    if best.evidence == Name.LIKELY:
        return best.name if raters.has_model or (best.is_coded and not raters.people) else None
    # A second choice shares the labels too, and never agrees with the first.
    is_plausible = raters.as_the_model(best) > 0 and not suggests(best.name, "provisional")
    return best.name if is_plausible and not best.is_coded and not best.could_be_a_model else None


def _is_a_rival(other: _Candidate, best: _Candidate, raters: _Raters) -> bool:
    """Numbers under no telling name, such as sex, are none, if the model is known."""
    if agreement(other.keys, best.keys) == 1 or other.evidence < best.evidence == Name.SURE:
        return False
    if other.is_coded and not best.is_coded and are_recodings(other.keys, best.keys):
        return False
    is_telling = best.evidence == Name.LIKELY and not other.is_coded
    return other.evidence > Name.NONE or best.evidence == Name.NONE or is_telling or not raters.has_model


def _which(
    profile: Profile, found: list[_Candidate], candidates: list[_Candidate], raters: _Raters
) -> InputError:
    echoes = [each.name for each in found if raters.as_the_model(each) >= _AS_THE_MODEL]

    def meaning(name: str) -> str:
        if name in echoes:
            return "it agrees with the model so well that it may be the model's own call"
        column = profile.column(name)
        return "one-hot columns" if column is None else f"it holds {quoted(column.distinct().texts, 3)}"

    text = "It is not clear which column holds the reference standard."
    if len(echoes) == len(found):
        text = "No column was found that surely holds the reference standard."
        text += f" The model's own call seems to be {quoted(raters.calls)}." if raters.calls else ""
        text += " If the truth is in another file, add --join FILE."
        text += " If it is in this one, name it with the truth option."
    others = [each for each in candidates if not found and len(np.unique(each.keys)) < len(each.keys)]
    names = [each.name for each in sorted(found, key=lambda each: -each.evidence)]
    names += [*raters.people, *(each.name for each in others)]
    answers = [Answer(meaning(name), {"truth": name}) for name in names]
    if len(found) > 1 and not raters.has_model:
        readers = [*(each.name for each in found), *raters.people]
        answers.insert(
            min(len(answers), MOST_ANSWERS - 1), Answer("none: all are readers", {"readers": readers})
        )
    return question(text, "truth", *answers)
