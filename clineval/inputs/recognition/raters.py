"""Choose the columns of the models and the readers, among those that hold the truth's labels."""

import re
from itertools import combinations
from typing import Any

import pandas as pd

from clineval.core.errors import Answer, InputError, blame_option
from clineval.core.general_options import ModelColumns
from clineval.core.labels import format_count, format_quoted, strip_common_ends
from clineval.core.options import Options
from clineval.inputs.asking import ask
from clineval.inputs.layout.columns import expand_column_range
from clineval.inputs.log import Log
from clineval.inputs.names import derive_model_names, has_word, is_named, is_prediction_name, is_reader_name
from clineval.inputs.recognition.profile import (
    Keys,
    Profile,
    agreement,
    collect_classes,
    find_used_columns,
    have_same_labels,
    is_recoding,
)
from clineval.inputs.recognition.score_groups import ScoreGroup, find_stated_group, list_ungrouped_columns
from clineval.inputs.recognition.scores import (
    check_numbered_scores,
    check_unmatched_scores,
    choose_score_groups,
    choose_single_score,
    has_rival_score,
)
from clineval.inputs.tables.splitting import is_later_choice, name_later_choice
from clineval.inputs.tables.table import Table, match_column_names
from clineval.results.doubts import Informs
from clineval.results.keys import LONE_MODEL

_MAX_MIXED_ANSWERS = 6  # that offer one column as a model and the rest as readers
_MIN_ROWS_FOR_RANKS = 10
_MIN_KAPPA = 0.2  # of a column that is taken for the model's calls with no name to say so


def expand_readers(table: Table, options: Options, log: Log) -> Options:
    """Return the options with each pattern or range in `readers` replaced by the readers it stands for.

    Those are columns or, in a long table, values of the rater's column.
    """
    if not any(map(_is_pattern_or_range, options.readers)):
        return options
    if options.rater and table.has(options.rater):
        available = table.column(options.rater).to_levels().texts
    else:
        used = find_used_columns(table, options)
        available = [name for name in table.names if name not in used and not is_later_choice(name)]
    readers = []
    aided = dict(options.aided)
    for entry in options.readers:
        if entry in table.names or entry in available or not _is_pattern_or_range(entry):
            readers.append(entry)
            continue
        with blame_option("readers"):
            matches = (
                match_column_names(entry, available)
                if "{}" in entry
                else expand_column_range(entry, table, "readers")
            )
        names = [name for name in matches if name in available]
        if not names:
            message = f'readers has "{entry}", which fits none of {format_quoted(available, 12)}.'
            raise InputError(message, option="readers")
        new_readers, new_aided = _pair_aided(names)
        readers += new_readers
        aided |= new_aided
    return log.choose(options, readers=tuple(readers), aided=aided)


def _is_pattern_or_range(text: str) -> bool:
    return "{}" in text or ":" in text


def _pair_aided(names: list[str]) -> tuple[tuple[str, ...], dict[str, str]]:
    """Return the options readers and aided. A column such as r1_aided or r1_time is no further reader."""
    readers = []
    aided = {}
    for name in names:
        owners = [other for other in names if re.match(rf"{re.escape(other)}[\W_]", name)]
        if not owners:
            readers.append(name)
        elif has_word(name, "aided"):
            aided[max(owners, key=len)] = name
    return tuple(readers), aided


def find_list_separator(profile: Profile, options: Options) -> tuple[str | None, list[str]]:
    """Return the separator in cells such as "Lung; Breast", whose parts are classes, and their columns.

    Without such cells, return None and no columns.
    """
    truth = profile.sample_keys(options.truth) if options.truth and not options.ranked else None
    if truth is None:
        return None, []
    classes = collect_classes(truth)

    def is_list_of_classes(text: str, separator: str) -> bool:
        if separator not in text:
            return False
        first, *later = map(profile.make_key, text.split(separator))
        return first in classes and not classes.isdisjoint(later)

    columns = profile.find_label_columns(profile.names)
    other_labels = {name: collect_classes(keys) - classes for name, keys in columns.items()}
    for separator in ";|,":
        names = [
            name
            for name, texts in other_labels.items()
            if 2 * sum(is_list_of_classes(text, separator) for text in texts) > len(texts)
        ]
        if names:
            return separator, names
    return None, []


def choose_raters(profile: Profile, groups: list[ScoreGroup], options: Options, log: Log) -> Options:
    """Choose the models' scores and calls and, where there is no model, the readers."""
    one_hot_truth = find_stated_group(profile, options.truth, options)
    truth = one_hot_truth.top_class if one_hot_truth else _find_reference_labels(profile, options)
    if truth is None:
        return options
    if one_hot_truth:
        groups = [group for group in groups if set(group.names).isdisjoint(one_hot_truth.names)]
    ungrouped = list_ungrouped_columns(
        profile, [*groups, one_hot_truth] if one_hot_truth else groups, options
    )

    class_groups = [group for group in groups if group.has_classes_of(truth)]
    summing_groups = [group for group in groups if group.sums_to_1]
    # Scores of numbered classes, beside named diagnoses, are still the model's: they only lack their codes.
    score_groups = class_groups or [group for group in summing_groups if has_word(group.title, "scores")]
    diagnoses = {
        name: keys
        for name, keys in profile.find_label_columns(ungrouped).items()
        if have_same_labels(keys, truth)
        or (is_prediction_name(name) and any(group.has_classes_of(keys) for group in class_groups))
    }
    readers = [name for name in diagnoses if is_reader_name(name)]
    calls = {
        name: keys for name, keys in diagnoses.items() if name not in readers and not has_word(name, "truth")
    }
    has_readers = bool(readers or options.readers)

    options = _prefer_names_to_indices(profile, calls, options, log)
    options = choose_score_groups(profile, score_groups, calls, options, log)
    check_numbered_scores(profile, options, log)
    if not options.has_model:
        if not any(map(is_prediction_name, calls)):
            unmatched = [group for group in summing_groups if not group.is_one_hot]
            check_unmatched_scores(profile, unmatched, truth, options)
        options = _choose_calls(profile, calls, truth, readers, options, log)
    options = choose_single_score(profile, ungrouped, has_readers, options, log)
    if not has_readers and not options.has_model:
        # It shares no label with the truth, and that is then reported as the cause.
        named = list(profile.find_label_columns(list(filter(is_prediction_name, ungrouped))))
        if len(named) == 1:
            options = log.choose(options, predicted=named[0])
    options = _choose_readers(readers, options, log)
    _note_unused_columns(profile, list(diagnoses), ungrouped, score_groups or summing_groups, options, log)
    return options


def _find_reference_labels(profile: Profile, options: Options) -> Keys | None:
    """Return the truth's labels or, in a study of agreement, the model's or a reader's."""
    if options.truth:
        return profile.sample_keys(options.truth)
    names = [name for name in options.readers if name in profile.names]
    if not names:
        # A column such as reader says who read, and holds no calls.
        names = [name for name in profile.names if is_reader_name(name) and not is_named(name, "reader")]
    if options.predicted:
        names.insert(0, options.predicted)
    return next(iter(profile.find_label_columns(names).values()), None)


def _prefer_names_to_indices(profile: Profile, calls: dict[str, Keys], options: Options, log: Log) -> Options:
    """Choose the call's column of class names, if it stands beside the column of indices that was chosen."""
    indices = profile.sample_keys(options.predicted)
    if indices is None or log.is_given("predicted") or not profile.is_coded(str(options.predicted)):
        return options
    for name, keys in calls.items():
        if is_prediction_name(name) and is_recoding(indices, keys) and not profile.is_coded(name):
            return log.choose(options, predicted=name)
    return options


def _choose_readers(names: list[str], options: Options, log: Log) -> Options:
    """Choose these columns as the readers if there is no model. Beside one, only suggest them."""
    if not names or options.readers or options.aided:
        return options
    readers, aided = _pair_aided(names)
    if not options.has_model:
        return log.choose(options, readers=readers, aided=aided)
    log.likely["readers"] = readers
    if aided:
        log.likely["aided"] = aided
    return options


def _choose_calls(
    profile: Profile, calls: dict[str, Keys], truth: Keys, readers: list[str], options: Options, log: Log
) -> Options:
    """Choose the columns named as predictions, or else the only one with the truth's labels; or ask."""
    named = [name for name in calls if is_prediction_name(name)]
    if log.given.readers and not options.rater:  # any other column may be a reader's who was left out
        named = [name for name in named if not name.startswith(options.readers)]
        return _choose_models(profile, calls, named, options, log) if named else options
    if len(named) > 1 and _has_second_truth(profile, truth, options):
        named.sort(key=lambda name: -agreement(calls[name], truth))
        raise ask(
            "There are several columns of truth, and of calls. Say which calls belong to this truth or, to "
            "score all together, give each case a row of its own.",
            "predicted",
            *(Answer(profile.describe(name), {"predicted": name}) for name in named),
        )
    if named:
        return _choose_models(profile, calls, named, options, log)
    return _choose_unnamed_calls(profile, calls, truth, readers, options, log)


def _has_second_truth(profile: Profile, truth: Keys, options: Options) -> bool:
    """Return whether there is another truth, such as the other eye's, to which some calls may belong."""
    others = profile.find_label_columns(
        [name for name in profile.list_free_columns(options) if has_word(name, "truth")]
    )
    return any(have_same_labels(keys, truth) and agreement(keys, truth) < 1 for keys in others.values())


def _choose_unnamed_calls(
    profile: Profile, calls: dict[str, Keys], truth: Keys, readers: list[str], options: Options, log: Log
) -> Options:
    """Choose the only column with the truth's labels, if it agrees with the truth as calls would; or ask."""
    is_binary = len(collect_classes(truth)) <= 2
    names = [name for name in calls if not profile.is_coded(name)]
    if not names and not is_binary:  # unrelated columns, such as sex, share the labels 0 and 1 too
        names = list(calls)
    if len(names) == 1:
        keys = calls[names[0]]
        if is_binary and has_rival_score(profile, keys, truth, options):
            if not (readers or options.readers):
                return options  # it is offered in the question about that score
        elif agreement(keys, truth) < 1:
            # In a table of counts each pair of labels stands once, so its rows agree only by chance.
            has_counts = options.count or any(is_named(name, "count") for name in profile.names)
            if has_counts or _is_better_than_chance(keys, truth):
                return log.choose(options, predicted=names[0])
    has_a_score = any(map(profile.is_fractional, profile.list_free_columns(options)))
    if not calls or (not names and (readers or has_a_score)):
        return options
    names = sorted(names or calls, key=lambda name: -agreement(calls[name], truth))
    raise _ask_whose_calls(profile, names, readers)


def _is_better_than_chance(calls: Keys, truth: Keys) -> bool:
    """Return whether the calls agree with the truth clearly more than unrelated labels would."""
    has_both = (calls != "") & (truth != "")
    call_shares = pd.Series(calls[has_both]).value_counts(normalize=True)
    truth_shares = pd.Series(truth[has_both]).value_counts(normalize=True)
    chance = float((call_shares * truth_shares).sum())
    return agreement(calls, truth) > chance + _MIN_KAPPA * (1 - chance)


def _choose_models(
    profile: Profile, calls: dict[str, Keys], names: list[str], options: Options, log: Log
) -> Options:
    """Choose several columns as several models or, if they never agree, as one model's ranked choices."""
    # A model's call may stand again at the head of its differential. Then the differential is the
    # model's column, and the call gives the model its name.
    differentials = [name for name in names if name_later_choice(name, 2) in profile.table.names]
    titles = {}
    for name in sorted(names, key=lambda name: name not in differentials):
        column = next((other for other in differentials if (calls[other] == calls[name]).all()), name)
        titles[column] = name
    columns = sorted(titles, key=names.index)
    if len(columns) == 1:
        return log.choose(options, predicted=columns[0])

    are_ranks = all(agreement(calls[first], calls[second]) == 0 for first, second in combinations(columns, 2))
    if are_ranks and not options.rater and not options.ranked:
        return log.choose(options, predicted=columns[0], ranked={LONE_MODEL: tuple(columns[1:])})
    if options.rater or are_ranks:
        raise _ask_whose_calls(profile, columns, [])
    models = zip(derive_model_names([titles[column] for column in columns]), columns, strict=True)
    return log.choose(options, models={model: ModelColumns(predicted=column) for model, column in models})


def _ask_whose_calls(profile: Profile, names: list[str], readers: list[str]) -> InputError:
    """Return a question about these columns, given with the likeliest first. `readers` are known as such."""
    text = f"It is not clear whose calls are in {format_quoted(names)}."
    alone = [Answer(f"this model alone; {profile.describe(name)}", {"predicted": name}) for name in names]
    if len(names) == 1:
        return ask(text, "predicted", *alone)

    in_order = sorted(names, key=profile.table.names.index)
    others = {name: [other for other in in_order if other != name] for name in names}
    # Readers' columns are named alike, so the model's is the one without which the rest share most.
    likeness = {name: _count_shared_letters(rest) for name, rest in others.items()}
    mixed = [
        Answer("a model and people", {"predicted": name, "readers": [*others[name], *readers]})
        for name in sorted(names, key=lambda name: -likeness[name])[:_MAX_MIXED_ANSWERS]
    ]
    as_models: dict[str, Any] = {"models": dict(zip(derive_model_names(in_order), in_order, strict=True))}
    if readers:
        as_models["readers"] = readers
    uniform = [
        Answer("all are people", {"readers": [*in_order, *readers]}),
        Answer("all are models", as_models),
    ]
    has_odd_name = len(set(likeness.values())) > 1
    together = [*mixed, *uniform] if has_odd_name else [*uniform, *mixed]
    return ask(text, "predicted", *_offer_ranks(profile, in_order, readers), *together, *alone)


def _offer_ranks(profile: Profile, names: list[str], readers: list[str]) -> list[Answer]:
    """Offer the columns that never agree with each other as one model's first and later choices."""
    calls = profile.find_label_columns(names)
    ranks: set[str] = set()
    for first, second in combinations(calls, 2):
        if agreement(calls[first], calls[second]) == 0:
            ranks |= {first, second}
    if len(profile.table) < _MIN_ROWS_FOR_RANKS or not ranks:
        return []
    predicted, *later = (name for name in names if name in ranks)
    changes = {"predicted": predicted, "ranked": {LONE_MODEL: later}}
    people = [name for name in names if name not in ranks] + readers
    if people:
        return [Answer("a model's ranked choices, and people", {**changes, "readers": people})]
    return [Answer("a model's ranked choices", changes)]


def _count_shared_letters(names: list[str]) -> int:
    """Count the letters with which two or more names all start and end."""
    if len(names) < 2:
        return 0
    return len(names[0]) - len(strip_common_ends([list(name) for name in names])[0])


def _note_unused_columns(
    profile: Profile,
    diagnoses: list[str],
    ungrouped: list[str],
    groups: list[ScoreGroup],
    options: Options,
    log: Log,
) -> None:
    """Note the columns of diagnoses or scores that got no role.

    Where the user named a model or the readers, the others of that kind were left out on purpose.
    """
    if log.given.has_model:
        return
    names = [name for name in diagnoses if is_reader_name(name) or not profile.is_coded(name)]
    if not options.probabilities and not options.models:
        names += [name for name in ungrouped if profile.is_numeric(name) and has_word(name, "scores")]
    if options.rater and options.readers:  # their confidence is found later
        names = [name for name in names if not has_word(name, "confidence")]
    if log.given.readers:
        names = [name for name in names if not is_reader_name(name)]
    used = find_used_columns(profile.table, options)
    used_groups = [options.probabilities, *(model.probabilities for model in options.models.values())]
    unused = [name for name in names if name not in used]
    unused += [group.title for group in groups if group.selector not in used_groups and not group.is_one_hot]
    if unused:
        log.note(
            Informs.NOTE,
            f"Not used, though holding diagnoses or scores: {format_count(len(unused), 'column')}.",
            f"The options readers, models, probabilities and confidence can name {format_quoted(unused)}.",
        )
