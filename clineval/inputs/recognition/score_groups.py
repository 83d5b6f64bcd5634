"""Find the sets of columns that hold a score for each class, and check that a chosen set is complete.

The columns of a set sum to 1, or are named as scores of the classes.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from clineval.core.cases import Flags, Floats, Ints
from clineval.core.errors import Answer, InputError
from clineval.core.labels import (
    find_label,
    find_matching_labels,
    format_count,
    format_quoted,
    normalise_label,
)
from clineval.core.options import Options
from clineval.inputs.asking import ask
from clineval.inputs.layout.columns import (
    decode_header_label,
    find_score_columns,
    find_score_pattern,
    match_longer_patterns,
)
from clineval.inputs.layout.roles import get_lone_model
from clineval.inputs.log import Log
from clineval.inputs.names import has_word, is_prediction_name, list_patterns
from clineval.inputs.recognition.profile import (
    MAX_LABELS,
    Keys,
    Profile,
    find_used_columns,
)
from clineval.inputs.tables.splitting import is_later_choice
from clineval.inputs.tables.table import is_generated_name
from clineval.results.doubts import Informs

# A set of columns as the option probabilities names it: a pattern, a range, or each class's column.
ColumnSelector = str | dict[str, str]

_BARE_PATTERN = "{}"  # of columns that have just the names of their classes
_TOTALS = (1, 100)  # of a row's probabilities, as shares and as percentages
_SUM_TOLERANCE = 0.05  # how far a row's sum may be off, for the columns to be taken as a whole
_EXACT_SUM_TOLERANCE = 1e-4
_ROUNDING_ERROR = 0.005  # of a score with two decimals
_COPY_TOLERANCE = 0.006  # between a score and its rounded copy
_MAX_UNKNOWN_COLUMNS = 100  # of a set, that name no class of any case


@dataclass(frozen=True, eq=False)
class ScoreGroup:
    """A set of columns with a score for each class."""

    selector: ColumnSelector
    names: list[str]
    labels: list[str]  # the keys of their classes
    values: Floats  # in the rows that are judged

    @property
    def title(self) -> str:
        """The pattern or range of the columns, or else the name of the first."""
        return self.selector if isinstance(self.selector, str) else self.names[0]

    @property
    def is_named_as_calls(self) -> bool:
        """Whether the columns share a pattern that is named as a model's, such as pred_{}."""
        return "{}" in self.title and is_prediction_name(self.title)

    @cached_property
    def is_by_rank(self) -> bool:
        """Whether the columns are the first, second and third highest scores, which name no class."""
        values = self.values[~np.isnan(self.values).any(axis=1)]
        return values.shape[1] > 2 and len(np.unique(values[:, 0])) > 4 and bool((np.diff(values) <= 0).all())

    @cached_property
    def sums_to_1(self) -> bool:
        """Whether nearly all rows sum to about 1, or to 100."""
        return _measure_sum_error(self.values) < _SUM_TOLERANCE

    @cached_property
    def is_one_hot(self) -> bool:
        """Whether the rows sum to 1 and hold only 0 and 1."""
        return self.sums_to_1 and bool(np.isin(np.nan_to_num(self.values), (0, 1)).all())

    @cached_property
    def top_class(self) -> Keys:
        """The class with the highest score in each row; "" in a row without scores."""
        best = np.array(self.labels)[np.nan_to_num(self.values, nan=-np.inf).argmax(axis=1)]
        return np.where(np.isnan(self.values).all(axis=1), "", best)

    def has_classes_of(self, keys: Keys) -> bool:
        """Return whether most of a column's labels have a score here.

        Any columns may be numbered, so labels that are numbers must also include most rows' top class.
        """
        has_label = keys != ""
        indices = self._find_column_indices(keys)[has_label]
        if not len(indices) or (indices >= 0).mean() < 0.5:
            return False
        if not np.char.isdigit(keys[has_label]).all():
            return True
        return bool(np.isin(self.top_class[self.top_class != ""], keys).mean() >= 0.5)

    def agreement(self, keys: Keys) -> float:
        """Return how often a column's label is the top class. With two classes, any threshold will do."""
        has_both = (keys != "") & (self.top_class != "")
        if not has_both.any():
            return 0.0
        indices = self._find_column_indices(keys)
        values = np.nan_to_num(self.values, nan=-np.inf)
        if len(self.labels) == 2 and is_separable(values[has_both, 1], indices[has_both] == 1):
            return 1.0
        score_of_label = np.where(indices < 0, -np.inf, values[np.arange(len(keys)), indices])
        return float((score_of_label == values.max(axis=1))[has_both].mean())

    def _find_column_indices(self, keys: Keys) -> Ints:
        """Return, for each row, the index of the column that scores its label, or -1."""
        texts, codes = np.unique(keys, return_inverse=True)
        classes = [text for text in texts.tolist() if text]
        column_of_class = {}
        for column_index, label in enumerate(self.labels):
            if (class_index := find_label(label, classes)) is not None:
                column_of_class[classes[class_index]] = column_index
        return np.array([column_of_class.get(text, -1) for text in texts.tolist()])[codes]


def is_separable(scores: Floats, is_positive: Flags) -> bool:
    """Return whether both sides have rows, and no positive row scores below a negative one."""
    if is_positive.all() or not is_positive.any():
        return False
    return bool(scores[is_positive].min() >= scores[~is_positive].max())


def stack_numbers(profile: Profile, names: Sequence[str]) -> Floats:
    """Return the judged rows of these columns as a matrix, with NaN for a column that holds no numbers."""
    columns = [profile.sample_numbers(name) for name in names]
    n_rows = next((len(numbers) for numbers in columns if numbers is not None), 1)
    return np.column_stack([np.full(n_rows, np.nan) if numbers is None else numbers for numbers in columns])


def _measure_sum_error(values: Floats) -> float:
    """Return how far nine rows in ten are, at most, from summing to 1, or to 100 as percentages."""
    sums = np.nansum(values[~np.isnan(values).all(axis=1)], axis=1)
    if not len(sums) or values.shape[1] < 2 or np.nanmin(values) < -1e-6 or not np.isfinite(sums).all():
        return np.inf
    return float(min(np.quantile(np.abs(sums / total - 1), 0.9) for total in _TOTALS))


def _select_columns_summing_to_1(values: Floats, is_known: Flags) -> Flags | None:
    """Flag the known columns and those others that the rows need to sum to 1; None if no choice does."""
    values = values[~np.isnan(values).all(axis=1)]
    max_rows = 200 + 4 * len(is_known)
    values = values[:: 1 + len(values) // max_rows]
    choices = [np.ones_like(is_known), is_known]
    if 0 < (~is_known).sum() <= _MAX_UNKNOWN_COLUMNS and _measure_sum_error(values) > _EXACT_SUM_TOLERANCE:
        filled = np.nan_to_num(values, posinf=0, neginf=0)
        unknown = filled[:, ~is_known]
        for total in _TOTALS:
            # By least squares, a column that belongs to the sum gets a weight near 1, and any other near 0.
            weights = np.linalg.lstsq(unknown, total - filled[:, is_known].sum(axis=1))[0]
            choice = is_known.copy()
            choice[~is_known] = (weights > 0.5) | ~unknown.any(axis=0)
            choices.append(choice)
    errors = [_measure_sum_error(values[:, choice]) for choice in choices]
    if min(errors) >= _SUM_TOLERANCE:
        return None
    nearly_least = 1.5 * min(errors) + _EXACT_SUM_TOLERANCE
    return next(choice for choice, error in zip(choices, errors, strict=True) if error <= nearly_least)


def _make_group(profile: Profile, selector: ColumnSelector, labels: dict[str, str]) -> ScoreGroup:
    names = list(labels)
    keys = [profile.make_key(label) for label in labels.values()]
    return ScoreGroup(selector, names, keys, stack_numbers(profile, names))


def find_score_labels(profile: Profile, selector: ColumnSelector, used: set[str]) -> dict[str, str]:
    """Return the class of each column that a selector stands for, by the column's name.

    The `used` columns have other roles. A faulty selector gives no columns, and is reported later.
    """
    try:
        columns = find_score_columns(selector, profile.table, used, "probabilities")
        return {column.name: label for label, column in columns}
    except InputError:
        return {}


def find_stated_group(
    profile: Profile, selector: ColumnSelector | None, options: Options
) -> ScoreGroup | None:
    """Return the group that an option's value stands for, or None unless that is several numeric columns."""
    if not selector:
        return None
    labels = find_score_labels(profile, selector, find_used_columns(profile.table, options))
    numeric = {name: label for name, label in labels.items() if profile.is_numeric(name)}
    return _make_group(profile, selector, numeric) if len(numeric) > 1 else None


def list_ungrouped_columns(profile: Profile, groups: Sequence[ScoreGroup], options: Options) -> list[str]:
    """Return the free columns that stand alone: in no group, and no later choice of a differential."""
    grouped = {name for group in groups for name in group.names}
    return [
        name
        for name in profile.list_free_columns(options)
        if name not in grouped and not is_later_choice(name)
    ]


def find_score_groups(profile: Profile, options: Options) -> list[ScoreGroup]:
    """Return the sets of free columns that sum to 1 or are named after the classes, in the table's order."""
    if options.truth and (options.probabilities or options.models):
        return []
    used = find_used_columns(profile.table, options)
    for selector in (options.truth, options.probabilities):
        if stated := find_stated_group(profile, selector, options):
            used.update(stated.names)

    class_sets = _collect_class_sets(profile, options)
    candidates = []
    for pattern, labels in _list_patterns(profile, used, frozenset().union(*class_sets)).items():
        parts = _split_into_neighbours(profile, labels) if pattern == _BARE_PATTERN else [labels]
        for part in parts:
            if len(part) > 1 and (candidate := _judge_group(profile, pattern, part, class_sets)):
                candidates.append(candidate)

    # A column belongs to the best of the groups that claim it.
    groups = []
    for _, group in sorted(candidates, key=lambda pair: (pair[0], pair[1].title), reverse=True):
        if used.isdisjoint(group.names):
            used.update(group.names)
            if not (group.is_by_rank and all(map(str.isdigit, group.labels))):
                groups.append(group)
    return sorted(groups, key=lambda group: profile.table.names.index(group.names[0]))


def _strip_marks(key: str) -> str:
    return "".join(filter(str.isalnum, key))


def _collect_class_sets(profile: Profile, options: Options) -> set[frozenset[str]]:
    """Return each column's labels and the stated classes, as sets of keys without spaces or marks."""
    key_lists = [np.unique(keys).tolist() for keys in profile.find_label_columns(profile.names).values()]
    key_lists.append([profile.make_key(label) for label in options.classes])
    return {frozenset(map(_strip_marks, keys)) - {""} for keys in key_lists}


def _list_patterns(profile: Profile, used: set[str], classes: frozenset[str]) -> dict[str, dict[str, str]]:
    """Return each pattern that numeric columns share, with the label that it leaves of each name."""
    patterns: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for name in profile.table.names:
        if name not in used and not is_generated_name(name):
            for pattern, label in {*list_patterns(name), (_BARE_PATTERN, name)}:
                patterns[pattern][name] = label

    searched = set(profile.names)
    numeric_patterns = {}
    for pattern, labels in patterns.items():
        if len(labels) > _MAX_UNKNOWN_COLUMNS and not has_word(
            pattern, "scores"
        ):  # features, or many classes
            known = {
                name for name, label in labels.items() if _strip_marks(normalise_label(label)) in classes
            }
            if 2 * len(known) < len(labels):
                labels = {name: label for name, label in labels.items() if name in known or name in searched}
        if len(labels) > 1:
            numeric_patterns[pattern] = {
                name: decode_header_label(label, profile.table.column(name))
                for name, label in labels.items()
                if profile.is_numeric(name)
            }
    return numeric_patterns


def _split_into_neighbours(profile: Profile, labels: dict[str, str]) -> Iterator[dict[str, str]]:
    """Yield the stretches of these columns that stand side by side, which is all that bare names share."""
    for is_score, names in groupby(
        profile.table.names, lambda name: name in labels and not is_prediction_name(name)
    ):
        if is_score:
            yield {name: labels[name] for name in names}


def _judge_group(
    profile: Profile, pattern: str, labels: dict[str, str], class_sets: set[frozenset[str]]
) -> tuple[tuple[int, ...], ScoreGroup] | None:
    """Return the merit and the group of the columns that share a pattern, or None if they are no scores.

    Merit goes first by how many columns name a class, then by a sum of 1, by size, and by the longer pattern.
    """
    keys = [profile.make_key(label) for label in labels.values()]
    stripped = [_strip_marks(key) for key in keys]
    is_known = max((np.array([key in classes for key in stripped]) for classes in class_sets), key=np.sum)
    is_bare = pattern == _BARE_PATTERN
    is_member = _select_columns_summing_to_1(stack_numbers(profile, list(labels)), is_known)
    sums_to_1 = is_member is not None
    if is_member is None:
        # Any columns may be numbered, so only words show by themselves that they are classes.
        are_words = not any(map(str.isdigit, keys)) and any(map(profile.is_fractional, labels))
        if is_known.sum() < 2 or not (are_words or (has_word(pattern, "scores") and not is_bare)):
            return None
        is_member = is_known if is_bare else np.ones_like(is_known)

    members = np.array(list(labels))[is_member].tolist()
    selector: ColumnSelector = pattern
    if is_bare:
        is_unbroken = np.ptp(np.flatnonzero(is_member)) < len(members)
        selector = f"{members[0]}:{members[-1]}" if is_unbroken else {name: name for name in members}
    merit = (int(is_known.sum()), sums_to_1, len(members), len(pattern))
    return merit, _make_group(profile, selector, {name: labels[name] for name in members})


def check_score_columns(profile: Profile, options: Options, log: Log) -> Options:
    """Check that each model's scores are of its classes, and return the options with any strays ignored.

    A stray, such as prob_max, fits the pattern and is no class. A column that the sums lack is asked about.
    """
    table = profile.table
    models = options.models or {"": get_lone_model(options)}
    strays: list[str] = []
    for model_name, model in models.items():
        if not model.probabilities:
            continue
        used = find_used_columns(table, options) | match_longer_patterns(model, models.values(), table)
        labels = find_score_labels(profile, model.probabilities, used)
        classes = _list_classes(profile, model.predicted, options)
        if isinstance(model.probabilities, str) and find_score_pattern(model.probabilities, table):
            strays += _find_strays(profile, labels, classes, options)
        labels = {name: label for name, label in labels.items() if name not in strays}
        if missing := _find_missing_column(profile, labels, options):
            raise _ask_about_missing_column(missing, labels, classes, model_name, options)
    if not strays:
        return options
    log.note(
        Informs.NOTE,
        f"Passed over, as fitting the pattern but being no class: {format_count(len(strays), 'column')}.",
        f"That is {format_quoted(strays)}.",
    )
    return log.choose(options, ignore=(*options.ignore, *strays))


def _list_classes(profile: Profile, predicted: str | None, options: Options) -> list[str]:
    """Return every label that the options, the truth or the calls name, also in rows that were left out."""
    classes = [*options.classes, *options.rename, *options.abstain]
    for name in (options.truth, predicted):
        if column := profile.find_column(name):
            texts = column.as_classes().with_all_rows().to_levels().texts
            if len(texts) <= MAX_LABELS:
                classes += texts
    if one_hot := find_stated_group(profile, options.truth, options):
        classes += one_hot.labels
    return classes


def _find_strays(profile: Profile, labels: dict[str, str], classes: list[str], options: Options) -> list[str]:
    """Return the columns that are no class.

    A class may have no case, so its name alone does not settle it. The sums of the rows mostly do.
    """
    doubtful = [name for name, label in labels.items() if not find_matching_labels(label, classes)]
    in_words = [name for name in doubtful if not profile.can_hold_scores(name)]
    names = np.array([name for name in labels if name not in in_words])
    if not len(names):
        return []
    if not doubtful or len(names) == 1:
        return in_words

    is_known = ~np.isin(names, doubtful)
    values = stack_numbers(profile, names.tolist())
    is_class = _select_columns_summing_to_1(values, is_known)
    if is_class is None:
        if not is_known.any():
            return in_words
        is_class = is_known | ~_flag_copies_of_top_score(values)
        top_indices = np.unique(np.nan_to_num(values[:, is_class], nan=-np.inf).argmax(axis=1))
        for name in names[is_class][top_indices].tolist():
            if name in doubtful and not labels[name].isdigit():
                raise _ask_if_a_class(name, labels, doubtful, options)
    return in_words + names[~is_class].tolist()


def _flag_copies_of_top_score(values: Floats) -> Flags:
    """Flag the columns that equal each row's second highest score, as a copy of the highest does."""
    filled = np.nan_to_num(values)
    second_highest = np.partition(filled, -2, axis=1)[:, [-2]]
    return np.asarray((np.abs(filled - second_highest) < _COPY_TOLERANCE).all(axis=0))


def _ask_if_a_class(name: str, labels: dict[str, str], doubtful: list[str], options: Options) -> InputError:
    classes = [label for column, label in labels.items() if column not in doubtful or column == name]
    return ask(
        f'Column "{name}" fits the pattern of the scores and is the highest for some cases, but no case is '
        f'"{labels[name]}", and the scores do not sum to 1.',
        "probabilities",
        Answer("it is no class", {"ignore": (*options.ignore, name)}),
        Answer("it is a class", {"classes": tuple(dict.fromkeys([*options.classes, *classes]))}),
        column=name,
    )


def _find_missing_column(profile: Profile, labels: dict[str, str], options: Options) -> str | None:
    """Return the free column with which the scores would sum to 1, or to 100."""
    if len(labels) < 2:
        return None
    sums = stack_numbers(profile, list(labels)).sum(axis=1)
    is_complete = ~np.isnan(sums)
    if not is_complete.any():
        return None
    for total in _TOTALS:
        shortfall = total - sums[is_complete]
        tolerance = total * min(_ROUNDING_ERROR * (len(labels) + 1), _SUM_TOLERANCE)
        if shortfall.min() < -tolerance or shortfall.max() <= 2 * tolerance:
            continue
        for name in profile.list_free_columns(options):
            values = None if name in labels else profile.sample_numbers(name)
            if values is not None and (np.abs(values[is_complete] - shortfall) <= tolerance).all():
                return name
    return None


def _ask_about_missing_column(
    missing: str, labels: dict[str, str], classes: list[str], model_name: str, options: Options
) -> InputError:
    """Return a question about which class the column scores. `model_name` is "" for a lone model."""
    unscored = [
        label
        for label in dict.fromkeys(classes)
        if not any(find_matching_labels(header, [label]) for header in labels.values())
    ]
    indices = (find_label(part, unscored) for _, part in list_patterns(missing))
    in_its_name = [unscored[index] for index in indices if index is not None]
    column_of_class = {label: name for name, label in labels.items()}
    answers = []
    for label in in_its_name[:1] or dict.fromkeys([*unscored, missing]):
        changes = {"probabilities": column_of_class | {label: missing}}
        if model_name:
            changes = {"models": options.model_dump(exclude_none=True)["models"] | {model_name: changes}}
        answers.append(Answer(f"it is the probability of {label}", changes))
    return ask(
        f'The probabilities sum to 1 only with column "{missing}", which is not among them.',
        "probabilities",
        *answers,
        Answer("it is no class", {"ignore": (*options.ignore, missing)}),
        column=missing,
    )
