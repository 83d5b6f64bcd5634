"""Choose the column of the reference standard. A model's own call must never be taken for it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from clineval.core.errors import Answer, InputError
from clineval.core.labels import format_quoted
from clineval.core.options import Options
from clineval.inputs.asking import ask
from clineval.inputs.layout.roles import get_lone_model
from clineval.inputs.log import Log
from clineval.inputs.names import has_word, is_named, is_prediction_name, is_reader_name, split_words
from clineval.inputs.recognition.conventions import find_tool
from clineval.inputs.recognition.identifiers import measure_truth_consistency
from clineval.inputs.recognition.profile import (
    Keys,
    Profile,
    agreement,
    collect_classes,
    have_same_labels,
    is_recoding,
)
from clineval.inputs.recognition.score_groups import ScoreGroup, find_stated_group, list_ungrouped_columns
from clineval.inputs.tables.stacking import SOURCE_FILE

# A column that agrees so often with the model may be its call, after a threshold or a correction.
_CALL_LIKE_AGREEMENT = 0.9
_MIN_GAIN_OVER_CHANCE = 0.15  # in agreement
_MIN_CONSISTENCY = 0.9  # of the truth within a case


@dataclass(frozen=True, eq=False)
class _KnownRaters:
    """The columns that are known to be a model's or a reader's."""

    scores: list[ScoreGroup]
    calls: dict[str, Keys]  # of models
    readers: dict[str, Keys]

    @classmethod
    def from_profile(cls, profile: Profile, groups: list[ScoreGroup], options: Options) -> Self:
        """Return the raters that the options state, and those that names or scores give away."""
        models = [get_lone_model(options), *options.models.values()]
        stated_groups = (find_stated_group(profile, model.probabilities, options) for model in models)
        scores = [group for group in stated_groups if group]
        scores += [group for group in groups if not group.is_one_hot or group.is_named_as_calls]

        ungrouped = list_ungrouped_columns(profile, groups, options)
        stated = [column.name for model in models if (column := profile.find_column(model.predicted))]
        calls = profile.find_label_columns(stated) if stated else _find_named_calls(profile, ungrouped)
        for name, keys in profile.find_label_columns(ungrouped).items():
            if not has_word(name, "truth") and any(group.agreement(keys) == 1 for group in scores):
                calls[name] = keys

        readers = [name for name in profile.names if name in options.readers or is_reader_name(name)]
        return cls(scores, calls, profile.find_label_columns(readers))

    @property
    def model_columns(self) -> list[str]:
        """The columns of the models' calls, and the first of each set of scores."""
        return [*self.calls, *(group.names[0] for group in self.scores)]

    def agreement(self, keys: Keys) -> float:
        """Return how often a column's labels are the call of the model that agrees with them most."""
        shares = [group.agreement(keys) for group in self.scores]
        shares += [agreement(keys, calls) for calls in self.calls.values()]
        return max(shares, default=0.0)

    def can_predict(self, keys: Keys) -> bool:
        """Return whether a model agrees with a column clearly more than with the same labels shuffled."""
        shuffled = np.random.default_rng(0).permutation(keys)
        return self.agreement(keys) > self.agreement(shuffled) + _MIN_GAIN_OVER_CHANCE

    def has_classes_of(self, keys: Keys) -> bool:
        """Return whether the scores or, without any, the calls are of the same classes as a column."""
        if self.scores:
            return any(group.has_classes_of(keys) for group in self.scores)
        return any(have_same_labels(keys, calls) for calls in (self.calls | self.readers).values())


def _find_named_calls(profile: Profile, names: list[str]) -> dict[str, Keys]:
    """Return the columns that are named as a model's calls.

    A column called "model" that shares its labels with no other holds the names of models.
    """
    columns = profile.find_label_columns(names)
    others = [keys for name, keys in columns.items() if not is_prediction_name(name)]
    return {
        name: keys
        for name, keys in columns.items()
        if is_prediction_name(name)
        and (not is_named(name, "model") or any(have_same_labels(keys, other) for other in others))
    }


def choose_truth(profile: Profile, groups: list[ScoreGroup], options: Options, log: Log) -> Options:
    """Choose the one column that can be the truth, or ask. A study of readers alone needs none."""
    if options.truth:
        return options
    raters = _KnownRaters.from_profile(profile, groups, options)
    candidates = _find_candidates(profile, groups, raters, options)

    def has_raters_labels(keys: Keys) -> bool:
        if raters.model_columns or raters.readers:
            return raters.has_classes_of(keys)
        return any(have_same_labels(keys, other) for other in candidates.values() if other is not keys)

    matching = {name: keys for name, keys in candidates.items() if has_raters_labels(keys)}
    # The site of a biopsy has the model's labels too, but says nothing of its calls.
    likely = {
        name: keys for name, keys in matching.items() if raters.can_predict(keys) or _is_truth_name(name)
    }
    likely = likely or matching
    # Where no labels are shared, as with one score or with codes, only a name can tell.
    truth = _pick_by_name(profile, likely or candidates, raters) or _pick_only_match(profile, likely, raters)
    if truth:
        return log.choose(options, truth=truth)
    may_be_readers_alone = options.readers or options.aided or (raters.readers and not raters.model_columns)
    if may_be_readers_alone and not matching:
        return options
    raise _ask_for_truth(profile, matching, candidates, raters, options)


def _is_truth_name(name: str) -> bool:
    return has_word(name, "truth") or is_named(name, "label")


def _find_candidates(
    profile: Profile, groups: list[ScoreGroup], raters: _KnownRaters, options: Options
) -> dict[str, Keys]:
    """Return the columns of labels that are no rater's, and the sets of one-hot columns."""
    names = [
        name
        for name in list_ungrouped_columns(profile, groups, options)
        if name not in (*raters.calls, *raters.readers, SOURCE_FILE)
        and not (is_prediction_name(name) or is_named(name, "fold", "run", "model"))
    ]
    one_hot = [group for group in groups if group not in raters.scores and isinstance(group.selector, str)]
    return profile.find_label_columns(names) | {group.title: group.top_class for group in one_hot}


def _drop_copies(profile: Profile, columns: dict[str, Keys]) -> dict[str, Keys]:
    """Keep one of the columns that say the same, such as the name of a class and its index."""
    kept: dict[str, Keys] = {}
    for name in sorted(columns, key=lambda name: (profile.is_coded(name), np.sum(columns[name] == ""))):
        keys = columns[name]
        if not any(agreement(keys, other) == 1 or is_recoding(keys, other) for other in kept.values()):
            kept[name] = keys
    return kept


def _pick_by_name(profile: Profile, columns: dict[str, Keys], raters: _KnownRaters) -> str | None:
    """Return the column named as true_label is; or as label is, if no other could be the truth."""
    named = _drop_copies(profile, {name: keys for name, keys in columns.items() if has_word(name, "truth")})
    if named:
        return next(iter(named)) if len(named) == 1 else None

    def can_be_truth(name: str, keys: Keys) -> bool:
        if raters.agreement(keys) == 1:
            return False
        # Unrelated columns, such as sex, share the labels 0 and 1 too.
        return is_named(name, "label") or (raters.has_classes_of(keys) and not profile.is_coded(name))

    rivals = _drop_copies(profile, {name: keys for name, keys in columns.items() if can_be_truth(name, keys)})
    if len(rivals) != 1:
        return None
    name, keys = rivals.popitem()
    if not is_named(name, "label"):
        return None
    may_have_single_score = profile.is_coded(name) and len(collect_classes(keys)) == 2 and not raters.readers
    return name if raters.model_columns or may_have_single_score else None


def _pick_only_match(profile: Profile, columns: dict[str, Keys], raters: _KnownRaters) -> str | None:
    """Return the only column with the model's labels, unless it could be another model's call."""
    if len(columns) == 1 and find_tool(profile.table):
        return next(iter(columns))
    in_words = {
        name: keys
        for name, keys in columns.items()
        if not profile.has_column(name) or not profile.is_coded(name)
    }
    rivals = _drop_copies(profile, in_words or columns)
    if len(rivals) != 1 or not raters.model_columns:
        return None
    name, keys = rivals.popitem()
    column = profile.find_column(name)
    if column is None:  # a set of one-hot columns
        return name
    share = raters.agreement(keys)
    if not 0 < share < 1:  # a second choice never agrees with the first
        return None

    # As subtype stands beside subtype_pred, or beside subtype_A and subtype_B.
    is_stem = any(set(split_words(name)) < set(split_words(other)) for other in raters.model_columns)
    is_in_another_file = all(
        profile.table.column(other).source != column.source for other in raters.model_columns
    )
    is_no_call = bool(raters.scores) and (share < _CALL_LIKE_AGREEMENT or bool(raters.calls))
    is_the_answer = "correct" in split_words(name)  # no conventional name, as a column of 0 and 1 has it too
    if is_stem or (in_words and (is_in_another_file or is_no_call or is_the_answer)):
        return name
    return None


def _measure_separation(profile: Profile, keys: Keys) -> float:
    """Return how well any column of fractions tells two labels apart, as a correlation; 0 for more labels."""
    classes = collect_classes(keys)
    if len(classes) != 2:
        return 0.0
    is_first = pd.Series(keys == min(classes), dtype=float)
    scores = (
        pd.Series(profile.sample_numbers(name)) for name in profile.names if profile.is_fractional(name)
    )
    with np.errstate(all="ignore"):
        correlations = [abs(is_first.corr(score)) for score in scores]
        return float(np.nanmax([0, *correlations]))


def _ask_for_truth(
    profile: Profile,
    matching: dict[str, Keys],
    candidates: dict[str, Keys],
    raters: _KnownRaters,
    options: Options,
) -> InputError:
    """Return a question that offers the columns with the raters' labels or, without any, all candidates."""
    case_columns = [name for name in profile.names if is_named(name, "case") and profile.has_column(name)]

    def rate_as_truth(name: str) -> tuple[bool, bool, bool, float]:
        # A case has one truth, and raters agree with it more often than with each other.
        as_truth = options.model_copy(update={"truth": name})
        is_constant = all(
            measure_truth_consistency(profile, case, as_truth) > _MIN_CONSISTENCY for case in case_columns
        )
        with_others = [agreement(matching[name], keys) for other, keys in matching.items() if other != name]
        total_agreement = raters.agreement(matching[name]) + sum(with_others)
        return is_constant, _is_truth_name(name), not profile.is_coded(name), total_agreement

    names = [*sorted(matching, key=rate_as_truth, reverse=True), *raters.readers]
    text = "It is not clear which column holds the reference standard."
    if not matching:
        names += [name for name in raters.calls if not is_prediction_name(name) and name != options.predicted]
        repeating = [name for name, keys in candidates.items() if len(np.unique(keys)) < len(keys)]
        names += sorted(repeating, key=lambda name: -_measure_separation(profile, candidates[name]))
        text = "No column was found that surely holds the reference standard."
        if raters.calls:
            text += f" The model's own call seems to be {format_quoted(raters.calls)}."
    answers = [
        Answer(profile.describe(name) if profile.has_column(name) else "one-hot columns", {"truth": name})
        for name in names
    ]
    if options.readers or options.aided:
        answers.append(Answer("none: measure agreement alone", {"ignore": (*options.ignore, *matching)}))
    elif len(matching) + len(raters.readers) > 1 and not raters.model_columns:
        answers.append(Answer("none: all are readers", {"readers": [*matching, *raters.readers]}))
    return ask(f"{text} If the truth is in another file, add --join FILE.", "truth", *answers)
