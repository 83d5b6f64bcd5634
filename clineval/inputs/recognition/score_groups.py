"""Sets of columns that hold a score for each class: they sum to 1, or are named as scores of the classes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clineval.errors import InputError
from clineval.inputs.cases import Flags, Floats, Ints
from clineval.inputs.layout.score_columns import header_label, score_columns
from clineval.inputs.names import has_word, is_call, splits
from clineval.inputs.recognition.profile import Keys, Profile, spoken_for
from clineval.inputs.tables.cells import is_later_choice
from clineval.labels import find_label, label_key
from clineval.options import Options

_NEAR_1 = 0.05  # how far a row's sum may be, for the columns to be taken as a whole
_MOST_UNKNOWN = 100  # columns of a set that name no class of any case


@dataclass(frozen=True, eq=False)
class ScoreGroup:
    wanted: str | dict[str, str]  # as the probabilities option names it
    names: list[str]
    labels: list[str]  # the keys of their classes
    values: Floats  # on the rows that are judged

    @property
    def title(self) -> str:
        return self.wanted if isinstance(self.wanted, str) else self.names[0]

    @property
    def is_named_as_calls(self) -> bool:
        return "{}" in self.title and is_call(self.title)

    @cached_property
    def is_by_rank(self) -> bool:
        """The first, second and third highest scores, which name no class."""
        values = self.values[~np.isnan(self.values).any(axis=1)]
        return values.shape[1] > 2 and len(np.unique(values[:, 0])) > 4 and bool((np.diff(values) <= 0).all())

    @cached_property
    def sums_to_1(self) -> bool:
        return _gap(self.values) < _NEAR_1

    @cached_property
    def is_one_hot(self) -> bool:
        return self.sums_to_1 and bool(np.isin(np.nan_to_num(self.values), (0, 1)).all())

    @cached_property
    def top(self) -> Keys:
        best = np.array(self.labels)[np.nan_to_num(self.values, nan=-np.inf).argmax(axis=1)]
        return np.where(np.isnan(self.values).all(axis=1), "", best)

    def places(self, keys: Keys) -> Ints:
        """Each row's column, or -1."""
        texts, codes = np.unique(keys, return_inverse=True)
        labels = [text for text in texts.tolist() if text]
        owners = {
            labels[at]: place
            for place, header in enumerate(self.labels)
            if (at := find_label(header, labels)) is not None
        }
        return np.array([owners.get(text, -1) for text in texts.tolist()])[codes]

    def names_labels_of(self, keys: Keys) -> bool:
        """Whether most of the labels have a column, and the top class is mostly among them."""
        places = self.places(keys)[keys != ""]
        if not len(places) or (places >= 0).mean() < 0.5:
            return False
        return (
            not np.char.isdigit(keys[keys != ""]).all()
            or np.isin(self.top[self.top != ""], keys).mean() >= 0.5
        )

    def agreement(self, keys: Keys) -> float:
        """How often the label is the top class. Of two classes, any cut-off of the score may explain it."""
        places, values = self.places(keys), np.nan_to_num(self.values, nan=-np.inf)
        both = (keys != "") & (self.top != "")
        if not both.any():
            return 0.0
        if len(self.labels) == 2 and cuts_off(values[both, 1], places[both] == 1):
            return 1.0
        own = np.where(places < 0, -np.inf, values[np.arange(len(keys)), places])
        return float((own == values.max(axis=1))[both].mean())


def cuts_off(scores: Floats, positive: Flags) -> bool:
    return bool(positive.any() and not positive.all() and scores[positive].min() >= scores[~positive].max())


def _gap(values: Floats) -> float:
    """How far the rows are from summing to 1, or to 100 as percentages."""
    sums = np.nansum(values[~np.isnan(values).all(axis=1)], axis=1)
    if not len(sums) or values.shape[1] < 2 or np.nanmin(values) < -1e-6 or not np.isfinite(sums).all():
        return np.inf
    return float(min(np.quantile(np.abs(sums / total - 1), 0.9) for total in (1, 100)))


def summing_to_1(values: Floats, known: Flags) -> Flags | None:
    """Flag the known columns, and those others that their rows need to sum to 1. None if no choice does."""
    choices = [np.ones_like(known), known]
    values = values[~np.isnan(values).all(axis=1)]
    values = values[:: 1 + len(values) // (200 + 4 * len(known))]
    filled = np.nan_to_num(values, posinf=0, neginf=0)
    for total in (1, 100) if 0 < (~known).sum() <= _MOST_UNKNOWN and _gap(values) > 1e-4 else ():
        shares = np.linalg.lstsq(filled[:, ~known], total - filled[:, known].sum(axis=1))[0]
        choices.append(known.copy())
        choices[-1][~known] = (shares > 0.5) | ~filled[:, ~known].any(axis=0)
    gaps = [_gap(values[:, each]) for each in choices]
    best = next(each for each, gap in zip(choices, gaps, strict=True) if gap <= 1.5 * min(gaps) + 1e-4)
    return best if min(gaps) < _NEAR_1 else None


def numbers_in(profile: Profile, names: Sequence[str]) -> Floats:
    columns = [profile.numbers(name) for name in names]
    size = next((len(each) for each in columns if each is not None), 1)
    return np.column_stack([np.full(size, np.nan) if each is None else each for each in columns])


def _group(profile: Profile, wanted: str | dict[str, str], labels: dict[str, str]) -> ScoreGroup:
    return ScoreGroup(
        wanted,
        list(labels),
        [profile.key_of(each) for each in labels.values()],
        numbers_in(profile, list(labels)),
    )


def labels_of(profile: Profile, wanted: str | dict[str, str], taken: set[str]) -> dict[str, str]:
    """The label of each column that an option stands for. Its problems are reported later."""
    try:
        return {
            column.name: label
            for label, column in score_columns(wanted, profile.table, taken, "probabilities")
        }
    except InputError:
        return {}


def stated_group(
    profile: Profile, wanted: str | dict[str, str] | None, options: Options
) -> ScoreGroup | None:
    labels = labels_of(profile, wanted, spoken_for(profile.table, options)) if wanted else {}
    labels = {name: label for name, label in labels.items() if profile.numbers(name) is not None}
    return _group(profile, wanted, labels) if wanted and len(labels) > 1 else None


def loose_columns(profile: Profile, groups: Sequence[ScoreGroup], options: Options) -> list[str]:
    """The free columns that stand alone: in no group, and no later choice of a differential."""
    in_groups = {name for group in groups for name in group.names}
    return [name for name in profile.free(options) if name not in in_groups and not is_later_choice(name)]


def score_groups(profile: Profile, options: Options) -> list[ScoreGroup]:
    """Return the sets of free columns that sum to 1, or whose names hold the classes."""
    if options.truth and (options.probabilities or options.models):
        return []
    stated = [stated_group(profile, each, options) for each in (options.truth, options.probabilities)]
    used = {name for group in stated if group for name in group.names} | spoken_for(profile.table, options)
    columns = [np.unique(keys).tolist() for keys in profile.labelled(profile.names).values()]
    sets = {
        frozenset(map(_letters, each)) - {""} for each in (*columns, map(profile.key_of, options.classes))
    }
    found = [
        each
        for pattern, labels in _list_patterns(profile, used, frozenset().union(*sets)).items()
        for part in (_runs(profile, labels) if pattern == "{}" else [labels])
        if len(part) > 1 and (each := _judged(profile, pattern, part, sets))
    ]
    groups: list[ScoreGroup] = []
    for _, group in sorted(found, key=lambda each: (each[0], each[1].title), reverse=True):
        if used.isdisjoint(group.names):
            used.update(group.names)
            groups += [] if group.is_by_rank and all(map(str.isdigit, group.labels)) else [group]
    return sorted(groups, key=lambda group: profile.table.names.index(group.names[0]))


def _list_patterns(profile: Profile, used: set[str], known: frozenset[str]) -> dict[str, dict[str, str]]:
    """Return each pattern that numeric columns share, with the label that it leaves of each name."""
    patterns: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for name in profile.table.names:
        for pattern, label in () if name in used or name[:1] == "(" else {*splits(name), ("{}", name)}:
            patterns[pattern][name] = label
    numeric, searched = {}, set(profile.names)
    for pattern, labels in patterns.items():
        if len(labels) > _MOST_UNKNOWN and not has_word(pattern, "scores"):  # features, or many classes
            classes = {name for name, label in labels.items() if _letters(label_key(label)) in known}
            if 2 * len(classes) < len(labels):
                labels = {name: labels[name] for name in labels if name in classes or name in searched}
        if len(labels) > 1:
            numeric[pattern] = {
                name: header_label(label, profile.table.column(name))
                for name, label in labels.items()
                if profile.numbers(name) is not None
            }
    return numeric


def _letters(key: str) -> str:
    return "".join(filter(str.isalnum, key))


def _runs(profile: Profile, labels: dict[str, str]) -> Iterator[dict[str, str]]:
    """Bare names have nothing in common but their place: numeric columns side by side."""
    run: dict[str, str] = {}
    for name in [*profile.table.names, ""]:
        if name in labels and not is_call(name):
            run[name] = labels[name]
        elif run:
            yield run
            run = {}


def _judged(
    profile: Profile, pattern: str, labels: dict[str, str], sets: set[frozenset[str]]
) -> tuple[tuple[int, ...], ScoreGroup] | None:
    """The group with its merit, if there is evidence for it."""
    keys, names = [profile.key_of(label) for label in labels.values()], np.array(list(labels))
    letters = list(map(_letters, keys))
    known = max((np.array([each in classes for each in letters]) for classes in sets), key=np.sum)
    kept, is_bare = summing_to_1(numbers_in(profile, list(labels)), known), pattern == "{}"
    sums = kept is not None
    if kept is None:
        # Any columns may be numbered, so only words show by themselves that they are classes.
        are_words = not any(map(str.isdigit, keys)) and any(map(profile.is_fractional, labels))
        if known.sum() < 2 or not (are_words or (has_word(pattern, "scores") and not is_bare)):
            return None
        kept = known if is_bare else np.ones_like(known)
    members = names[kept].tolist()
    wanted: str | dict[str, str] = pattern
    if is_bare:
        is_unbroken = np.ptp(np.flatnonzero(kept)) < len(members)
        wanted = f"{members[0]}:{members[-1]}" if is_unbroken else {name: name for name in members}
    merit = (int(known.sum()), sums, len(members), len(pattern))
    return merit, _group(profile, wanted, {name: labels[name] for name in members})
