"""Sets of columns that hold a score for each class, and the columns that only look as if they belonged."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clineval.errors import Answer, InputError
from clineval.inputs.cases import Flags, Floats
from clineval.inputs.layout.roles import lone_model
from clineval.inputs.layout.score_columns import fit_better_elsewhere, header_label, pattern_of, score_columns
from clineval.inputs.limits import MAX_CLASSES
from clineval.inputs.log import Log
from clineval.inputs.names import splits, suggests
from clineval.inputs.questions import question
from clineval.inputs.recognition.profile import Keys, Profile, spoken_for
from clineval.labels import counted, find_label, quoted
from clineval.options import ModelColumns, Options

_NEAR_1 = 0.05  # how far a row's sum may be, for the columns to be taken as a whole


@dataclass(frozen=True, eq=False)
class ScoreGroup:
    wanted: str | dict[str, str]  # as the probabilities option names it
    names: list[str]
    labels: list[str]  # the keys of their classes
    values: Floats  # on the rows that are judged

    @property
    def title(self) -> str:
        return self.wanted if isinstance(self.wanted, str) else self.names[0]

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

    def places(self, keys: Keys) -> np.ndarray:
        """Each row's column, or -1."""
        texts, codes = np.unique(keys, return_inverse=True)
        found = [find_label(text, self.labels) if text else None for text in texts.tolist()]
        found = [_as_header(text, self.labels) if place is None else place for text, place in zip(texts.tolist(), found, strict=True)]
        return np.array(found)[codes]

    def names_labels_of(self, keys: Keys) -> bool:
        """Whether most of the labels have a column, and the top class is mostly among them."""
        places = self.places(keys)[keys != ""]
        if not len(places) or (places >= 0).mean() < 0.5:
            return False
        return not np.char.isdigit(keys[keys != ""]).all() or np.isin(self.top[self.top != ""], keys).mean() >= 0.5

    def agreement(self, keys: Keys) -> float:
        """How often the label is the top class. Of two classes, any cut-off of the score explains it as well."""
        places, values = self.places(keys), np.nan_to_num(self.values, nan=-np.inf)
        both = (keys != "") & (self.top != "")
        if not both.any():
            return 0.0
        if len(self.labels) == 2 and cuts_off(values[both, 1], places[both] == 1):
            return 1.0
        own = np.where(places < 0, -np.inf, values[np.arange(len(keys)), places])
        return float((own == values.max(axis=1))[both].mean())


def _as_header(label: str, headers: list[str]) -> int:
    return next((place for place, header in enumerate(headers) if label and find_label(header, [label]) == 0), -1)


def cuts_off(scores: Floats, positive: Flags) -> bool:
    return bool(positive.any() and not positive.all() and scores[positive].min() >= scores[~positive].max())


def _gap(values: Floats) -> float:
    """How far the rows are from summing to 1, or to 100 as percentages."""
    sums = np.nansum(values[~np.isnan(values).all(axis=1)], axis=1)
    if not len(sums) or values.shape[1] < 2 or np.nanmin(values) < -1e-6 or not np.isfinite(sums).all():
        return np.inf
    return float(min(np.quantile(np.abs(sums / total - 1), 0.9) for total in (1, 100)))


def _summing(values: Floats, known: Flags, summaries: Flags) -> Flags | None:
    """The known columns, and those others that their rows need to sum to 1; None if no choice does."""
    choices = [known | ~summaries, np.ones_like(known), known]
    filled = np.nan_to_num(values[~np.isnan(values).all(axis=1)][:1000], posinf=0, neginf=0)
    for total in (1, 100) if not known.all() and _gap(values[:, choices[0]]) > 1e-4 else ():
        shares = np.linalg.lstsq(filled[:, ~known], total - filled[:, known].sum(axis=1))[0]
        choices.append(known.copy())
        choices[-1][~known] = (shares > 0.5) | ~filled[:, ~known].any(axis=0)
    gaps = [_gap(values[:, each]) for each in choices]
    best = next(each for each, gap in zip(choices, gaps, strict=True) if gap <= 1.5 * min(gaps) + 1e-4)
    return best if min(gaps) < _NEAR_1 else None


def _values(profile: Profile, names: Sequence[str]) -> Floats:
    columns = [profile.numbers(name) for name in names]
    size = next((len(each) for each in columns if each is not None), 1)
    return np.column_stack([np.full(size, np.nan) if each is None else each for each in columns])


def _group(profile: Profile, wanted: str | dict[str, str], labels: dict[str, str]) -> ScoreGroup:
    return ScoreGroup(wanted, list(labels), [profile.key_of(each) for each in labels.values()], _values(profile, list(labels)))


def _labels(profile: Profile, wanted: str | dict[str, str], taken: set[str]) -> dict[str, str]:
    """The label of each column that an option stands for. Its problems are reported later, with all others."""
    try:
        return {column.name: label for label, column in score_columns(wanted, profile.table, taken, "probabilities")}
    except InputError:
        return {}


def stated_group(profile: Profile, wanted: str | dict[str, str] | None, options: Options) -> ScoreGroup | None:
    labels = _labels(profile, wanted, spoken_for(profile.table, options)) if wanted else {}
    labels = {name: label for name, label in labels.items() if profile.numbers(name) is not None}
    return _group(profile, wanted, labels) if wanted and len(labels) > 1 else None


def score_groups(profile: Profile, options: Options) -> list[ScoreGroup]:
    """Among the free columns: those that sum to 1, and those that are named as scores of the classes."""
    if options.truth and (options.probabilities or options.models):
        return []
    stated = [stated_group(profile, each, options) for each in (options.truth, options.probabilities)]
    used = {name for group in stated if group for name in group.names}
    numeric = [name for name in profile.free(options) if name not in used and profile.numbers(name) is not None]
    patterns: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for name in numeric:
        for pattern, label in {*splits(name), ("{}", name)}:
            patterns[pattern][name] = header_label(label, profile.table.column(name))
    labelled = profile.labelled(profile.table.names).values()
    sets = {tuple(np.unique(keys[keys != ""]).tolist()) for keys in labelled} | {tuple(map(profile.key_of, options.classes))}
    sets = {each for each in sets if 0 < len(each) <= MAX_CLASSES}
    found = [
        each
        for pattern, labels in patterns.items()
        for part in (_runs(profile, labels) if pattern == "{}" else [labels])
        if 1 < len(part) <= 2 * MAX_CLASSES and (each := _judged(profile, pattern, part, sets))
    ]
    groups = []
    for _, group in sorted(found, key=lambda each: each[0], reverse=True):
        if used.isdisjoint(group.names):
            used.update(group.names)
            groups.append(group)
    return sorted(groups, key=lambda group: profile.table.names.index(group.names[0]))


def _runs(profile: Profile, labels: dict[str, str]) -> Iterator[dict[str, str]]:
    """Bare names have nothing in common but their place: numeric columns side by side."""
    run: dict[str, str] = {}
    for name in [*profile.table.names, ""]:
        if name in labels:
            run[name] = labels[name]
        elif run:
            yield run
            run = {}


def _judged(
    profile: Profile, pattern: str, labels: dict[str, str], sets: set[tuple[str, ...]]
) -> tuple[tuple[int, ...], ScoreGroup] | None:
    """The group with its merit, if there is evidence for it."""
    keys, names = [profile.key_of(label) for label in labels.values()], np.array(list(labels))
    known = max((np.array([find_label(key, each) is not None for key in keys]) for each in sets), key=sum, default=None)
    known = np.zeros(len(keys), dtype=bool) if known is None else known
    summaries = np.array([suggests(label, "summary") for label in labels.values()])
    kept = _summing(_values(profile, list(labels)), known, summaries)
    sums = kept is not None
    if kept is None:
        by_name = suggests(pattern, "scores") or (pattern == "{}" and not any(map(str.isdigit, keys)))
        if not by_name or known.sum() < 2 or (pattern == "{}" and not any(map(profile.is_fractional, labels))):
            return None
        kept = known if pattern == "{}" else known | ~summaries
    members = names[kept].tolist()
    wanted: str | dict[str, str] = pattern
    if pattern == "{}":
        wanted = f"{members[0]}:{members[-1]}" if np.ptp(np.flatnonzero(kept)) < len(members) else {name: name for name in members}
    merit = (int(known.sum()), sums, len(members), len(pattern))
    return merit, _group(profile, wanted, {name: labels[name] for name in members})


def without_strays(profile: Profile, options: Options, log: Log) -> Options:
    """A pattern passes over a column such as prob_max, which fits it and is no class."""
    models = list(options.models.values()) or [lone_model(options)]
    strays = []
    for model in models:
        if isinstance(model.probabilities, str) and (pattern := pattern_of(model.probabilities, profile.table)):
            taken = spoken_for(profile.table, options) | fit_better_elsewhere(model, models, profile.table)
            strays += _strays(profile, pattern, _labels(profile, pattern, taken), model.predicted, options)
    if not strays:
        return options
    log.note(f"Passed over, as fitting the pattern of the scores but being no class: {counted(len(strays), 'column')}.", f"That is {quoted(strays)}.")
    return log.choose(options, ignore=(*options.ignore, *strays))


def _strays(profile: Profile, pattern: str, labels: dict[str, str], calls: str | None, options: Options) -> list[str]:
    classes = [*options.classes, *options.rename, *options.abstain]
    for name in filter(profile.table.has, filter(None, (options.truth, calls))):
        if (column := profile.column(name)) and len(texts := column.as_classes().distinct().texts) <= 4 * MAX_CLASSES:
            classes += texts
    if truth := stated_group(profile, options.truth, options):
        classes += truth.labels
    is_class = {name: any(find_label(label, [each]) == 0 for each in classes) for name, label in labels.items()}
    if all(is_class.values()):
        return []
    in_words = [name for name in labels if not is_class[name] and not profile.holds_scores(name)]
    names = [name for name in labels if name not in in_words]
    if len(names) < 2:
        return in_words if names else []
    known, values = np.array([is_class[name] for name in names]), _values(profile, names)
    # C{} fits Confidence, as "onfidence".
    mid_word = pattern.partition("{}")[0][-1:].isalpha()
    summaries = np.array([suggests(labels[name], "summary") or (mid_word and labels[name][0].islower()) for name in names])
    kept = _summing(values, known, summaries)
    if kept is None and known.any():
        kept = known | ~(summaries | _repeats_the_top(values, known))
        tops = np.nan_to_num(values[:, kept], nan=-np.inf).argmax(axis=1)
        for name in np.array(names)[kept][np.unique(tops)].tolist() if calls is None else ():
            if not is_class[name] and not labels[name].isdigit():
                raise question(
                    f'Column "{name}" fits the pattern "{pattern}" and would decide some calls, but no case is '
                    f'"{labels[name]}", and the scores do not sum to 1.',
                    "probabilities",
                    Answer("it is no class", {"ignore": (*options.ignore, name)}),
                    Answer("it is a class", {"classes": (*options.classes, *(each for own, each in labels.items() if (is_class[own] or own == name) and each not in options.classes))}),
                    column=name,
                )
    return in_words + ([] if kept is None else np.array(names)[~kept].tolist())


def _repeats_the_top(values: Floats, known: Flags) -> Flags:
    filled = np.nan_to_num(values)
    return np.array(
        [not own and np.allclose(filled[:, place], np.delete(filled, place, axis=1).max(axis=1), atol=0.006) for place, own in enumerate(known)]
    )
