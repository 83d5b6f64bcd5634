"""Find the column of the reference standard. A model's own call must never be taken for it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from clineval.errors import Answer, InputError
from clineval.inputs.layout.roles import lone_model
from clineval.inputs.log import Log
from clineval.inputs.names import has_word, is_call, is_named, is_reader, words_of
from clineval.inputs.questions import question
from clineval.inputs.recognition.conventions import tool_of
from clineval.inputs.recognition.identifiers import share_with_one_truth
from clineval.inputs.recognition.profile import Keys, Profile, agreement, are_recodings, share_labels
from clineval.inputs.recognition.score_groups import ScoreGroup, loose_columns, stated_group
from clineval.inputs.tables.paths import SOURCE_FILE
from clineval.labels import quoted
from clineval.options import Options

# A column that agrees so often with the model may be its call, after a threshold or a correction.
_LIKE_THE_MODEL = 0.9
_ABOVE_CHANCE = 0.15


@dataclass(frozen=True, eq=False)
class _Raters:
    """The columns that are known to be a model's or a reader's."""

    scores: list[ScoreGroup]
    calls: dict[str, Keys]
    people: dict[str, Keys]

    @classmethod
    def find(cls, profile: Profile, groups: list[ScoreGroup], options: Options) -> Self:
        stated = [lone_model(options), *options.models.values()]
        scores = [group for each in stated if (group := stated_group(profile, each.probabilities, options))]
        scores += [each for each in groups if not each.is_one_hot or each.is_named_as_calls]
        loose = loose_columns(profile, groups, options)
        named = [column.name for each in stated if (column := profile.column(each.predicted or ""))]
        calls = profile.labelled(named or list(filter(is_call, loose)))
        others = profile.labelled([name for name in loose if name not in calls]).values()
        for name in [name for name in calls if is_named(name, "model") and not named]:
            if not any(share_labels(calls[name], keys) for keys in others):  # it names the models
                del calls[name]
        for name, keys in profile.labelled([name for name in loose if not has_word(name, "truth")]).items():
            if any(each.agreement(keys) == 1 for each in scores):
                calls[name] = keys
        people = [name for name in profile.names if name in options.readers or is_reader(name)]
        return cls(scores, calls, profile.labelled(people))

    @property
    def model_columns(self) -> list[str]:
        return [*self.calls, *(each.names[0] for each in self.scores)]

    def agreement(self, keys: Keys) -> float:
        """Return how often these labels are the model's call."""
        shares = [each.agreement(keys) for each in self.scores]
        return max([*shares, *(agreement(keys, calls) for calls in self.calls.values())], default=0.0)

    def beat_chance_on(self, keys: Keys) -> bool:
        shuffled = np.random.default_rng(0).permutation(keys)
        return self.agreement(keys) > self.agreement(shuffled) + _ABOVE_CHANCE

    def use_labels_of(self, keys: Keys) -> bool:
        if self.scores:
            return any(group.names_labels_of(keys) for group in self.scores)
        return any(share_labels(keys, calls) for calls in (self.calls | self.people).values())


def choose_truth(profile: Profile, groups: list[ScoreGroup], options: Options, log: Log) -> Options:
    """Take the one column that can be the truth, or ask. Readers alone need none."""
    if options.truth:
        return options
    raters = _Raters.find(profile, groups, options)
    candidates = _list_candidates(profile, groups, raters, options)
    if raters.model_columns or raters.people:
        fitting = {name: keys for name, keys in candidates.items() if raters.use_labels_of(keys)}
    else:
        fitting = {
            name: keys
            for name, keys in candidates.items()
            if any(share_labels(keys, other) for other in candidates.values() if other is not keys)
        }
    # The site of a biopsy has the model's labels too, but says nothing of its calls.
    telling = {name: keys for name, keys in fitting.items() if raters.beat_chance_on(keys) or _is_usual(name)}
    # Where no labels are shared, as with one score or with codes, only a name can speak.
    chosen = _pick_by_name(profile, telling or fitting or candidates, raters)
    if chosen := chosen or _pick_lone(profile, telling or fitting, raters):
        return log.choose(options, truth=chosen)
    has_readers_alone = options.readers or options.aided or (raters.people and not raters.model_columns)
    if has_readers_alone and not fitting:
        return options
    raise _ask_for_truth(profile, fitting, candidates, raters, options)


def _is_usual(name: str) -> bool:
    return has_word(name, "truth") or is_named(name, "label")


def _list_candidates(
    profile: Profile, groups: list[ScoreGroup], raters: _Raters, options: Options
) -> dict[str, Keys]:
    """Return the columns of labels that are no rater's, and the sets of one-hot columns."""
    names = [
        name
        for name in loose_columns(profile, groups, options)
        if name not in (*raters.calls, *raters.people, SOURCE_FILE)
        and not (is_call(name) or is_named(name, "fold", "run", "model"))
    ]
    one_hot = [each for each in groups if each not in raters.scores and isinstance(each.wanted, str)]
    return profile.labelled(names) | {each.title: each.top for each in one_hot}


def _drop_copies(profile: Profile, columns: dict[str, Keys]) -> dict[str, Keys]:
    """Keep one of the columns that say the same, such as the name of a class and its index."""
    kept: dict[str, Keys] = {}
    for name in sorted(columns, key=lambda name: (profile.is_coded(name), np.sum(columns[name] == ""))):
        keys = columns[name]
        if not any(agreement(keys, other) == 1 or are_recodings(keys, other) for other in kept.values()):
            kept[name] = keys
    return kept


def _pick_by_name(profile: Profile, columns: dict[str, Keys], raters: _Raters) -> str | None:
    """Return the column named as true_label is; or as label is, if no other could be the truth."""
    if marked := _drop_copies(profile, {name: columns[name] for name in columns if has_word(name, "truth")}):
        return next(iter(marked)) if len(marked) == 1 else None
    columns = {name: keys for name, keys in columns.items() if raters.agreement(keys) < 1}
    # Unrelated columns, such as sex, share the labels 0 and 1 too.
    rivals = _drop_copies(
        profile,
        {
            name: keys
            for name, keys in columns.items()
            if is_named(name, "label") or (raters.use_labels_of(keys) and not profile.is_coded(name))
        },
    )
    if len(rivals) != 1 or not is_named(name := next(iter(rivals)), "label"):
        return None
    has_only_a_score = profile.is_coded(name) and len(set(rivals[name].tolist()) - {""}) == 2
    return name if raters.model_columns or (has_only_a_score and not raters.people) else None


def _pick_lone(profile: Profile, fitting: dict[str, Keys], raters: _Raters) -> str | None:
    """Return the only column with the model's labels, unless it could be another model's call."""
    if len(fitting) == 1 and tool_of(profile.table):
        return next(iter(fitting))
    in_words = {
        name: keys for name, keys in fitting.items() if not profile.column(name) or not profile.is_coded(name)
    }
    lone = _drop_copies(profile, in_words or fitting)
    if len(lone) != 1 or not raters.model_columns:
        return None
    ((name, keys),) = lone.items()
    share, column = raters.agreement(keys), profile.column(name)
    if column is None:  # one-hot
        return name
    if not 0 < share < 1:  # a second choice never agrees with the first
        return None
    # As subtype stands beside subtype_pred, or beside subtype_A and subtype_B.
    is_their_stem = any(set(words_of(name)) < set(words_of(each)) for each in raters.model_columns)
    is_in_another_file = all(
        profile.table.column(each).source != column.source for each in raters.model_columns
    )
    is_not_its_call = bool(raters.scores) and (share < _LIKE_THE_MODEL or bool(raters.calls))
    is_the_answer = "correct" in words_of(name)  # no conventional name, as a column of 0 and 1 has it too
    is_settled = in_words and (is_in_another_file or is_not_its_call or is_the_answer)
    return name if is_their_stem or is_settled else None


def _measure_separation(profile: Profile, keys: Keys) -> float:
    """Return how well any column of fractions tells two labels apart; 0 for more labels."""
    if len(labels := set(keys.tolist()) - {""}) != 2:
        return 0.0
    is_first = pd.Series(keys == min(labels), dtype=float)
    scores = (profile.numbers(name) for name in profile.names if profile.is_fractional(name))
    with np.errstate(all="ignore"):
        return float(np.nanmax([0, *(abs(is_first.corr(pd.Series(each))) for each in scores)]))


def _ask_for_truth(
    profile: Profile, fitting: dict[str, Keys], candidates: dict[str, Keys], raters: _Raters, options: Options
) -> InputError:
    cases = [name for name in profile.names if is_named(name, "case") and profile.column(name)]

    def likelihood(name: str) -> tuple[bool, bool, bool, float]:
        """A case has one truth, and raters agree with it more often than with each other."""
        stated = options.model_copy(update={"truth": name})
        is_constant = all(share_with_one_truth(profile, case, stated) > 0.9 for case in cases)
        others = [agreement(fitting[name], keys) for other, keys in fitting.items() if other != name]
        shared = raters.agreement(fitting[name]) + sum(others)
        return is_constant, _is_usual(name), not profile.is_coded(name), shared

    names = [*sorted(fitting, key=likelihood, reverse=True), *raters.people]
    text = "It is not clear which column holds the reference standard."
    if not fitting:
        names += [name for name in raters.calls if not is_call(name) and name != options.predicted]
        repeating = [name for name, keys in candidates.items() if len(np.unique(keys)) < len(keys)]
        names += sorted(repeating, key=lambda name: -_measure_separation(profile, candidates[name]))
        text = "No column was found that surely holds the reference standard."
        text += f" The model's own call seems to be {quoted(raters.calls)}." if raters.calls else ""
    answers = [
        Answer(profile.describe(name) if profile.column(name) else "one-hot columns", {"truth": name})
        for name in names
    ]
    if options.readers or options.aided:
        answers.append(Answer("none: measure agreement alone", {"ignore": (*options.ignore, *fitting)}))
    elif len(fitting) + len(raters.people) > 1 and not raters.model_columns:
        answers.append(Answer("none: all are readers", {"readers": [*fitting, *raters.people]}))
    return question(f"{text} If the truth is in another file, add --join FILE.", "truth", *answers)
