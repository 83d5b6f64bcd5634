"""Choose a model's scores: a set of columns with one for each class, or a single column.

A single score is one class's where there are two classes, and otherwise the confidence of the call.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from clineval.core.errors import Answer, InputError
from clineval.core.general_options import ModelColumns
from clineval.core.labels import find_label, format_quoted
from clineval.core.options import Options
from clineval.inputs.asking import ask
from clineval.inputs.layout.columns import match_score_pattern
from clineval.inputs.log import Log
from clineval.inputs.names import (
    CONVENTIONAL_PATTERNS,
    IDENTIFIERS,
    derive_model_names,
    has_word,
    is_named,
    is_prediction_name,
    list_patterns,
)
from clineval.inputs.recognition.profile import Keys, Profile, agreement, collect_classes, find_used_columns
from clineval.inputs.recognition.score_groups import (
    ColumnSelector,
    ScoreGroup,
    find_stated_group,
    is_separable,
    stack_numbers,
)

_MIN_CALL_AGREEMENT = 0.9  # a stated call may depart from the most probable class now and then
_MIN_CORRELATION = 0.3  # of a score with the truth
_MAX_VARIANCE_RATIO = 1.3  # the variance of the rows' sums over that which independent columns would give
_WITHOUT_DIGITS = str.maketrans("", "", "0123456789")
_POSITIVE_AND_NEGATIVE = (
    ("1", "0"),
    ("1", "-1"),
    ("true", "false"),
    ("yes", "no"),
    ("positive", "negative"),
    ("pos", "neg"),
)
_POSITIVE = {positive for positive, _ in _POSITIVE_AND_NEGATIVE}


def choose_score_groups(
    profile: Profile, groups: list[ScoreGroup], calls: dict[str, Keys], options: Options, log: Log
) -> Options:
    """Choose each set of scores as a model, with the one of `calls` that holds its most probable class."""
    if options.models or options.probabilities or options.confidence:
        return options
    groups = _select_model_groups(profile, groups, options)
    if not groups:
        return log.choose(options, probabilities=_find_conventional_pattern(profile, options))
    are_logits = all(has_word(group.title, "logits") and not group.sums_to_1 for group in groups)
    if are_logits and not log.is_given("scale"):
        options = log.choose(options, scale="logit")
    if len(groups) == 1:
        predicted = None if options.predicted else _find_calls_of_group(groups[0], calls)
        return log.choose(options, probabilities=groups[0].selector, predicted=predicted)
    if options.rater or options.predicted:
        raise _ask_which_group([group.selector for group in groups])
    names = derive_model_names([group.title for group in groups])
    models = {
        name: ModelColumns(predicted=_find_calls_of_group(group, calls), probabilities=group.selector)
        for name, group in zip(names, groups, strict=True)
    }
    return log.choose(options, models=models)


def _select_model_groups(profile: Profile, groups: list[ScoreGroup], options: Options) -> list[ScoreGroup]:
    """Return the groups that are a model's scores, and that bear out its calls if those are known."""
    if options.predicted and (calls := profile.sample_keys(options.predicted)) is not None:
        # With no other set beside it, a model's probabilities may even be overruled quite often.
        min_agreement = 0.5 if len(groups) == 1 and groups[0].sums_to_1 else _MIN_CALL_AGREEMENT
        groups = [
            group for group in groups if group.agreement(calls) >= min_agreement and not group.is_one_hot
        ]
    top_classes = [group.top_class for group in groups if group.sums_to_1]

    def is_further_model(group: ScoreGroup) -> bool:
        # Logits beside their probabilities are one model, and an uncertainty for each class is no score.
        is_new = all(agreement(group.top_class, top_class) < 1 for top_class in top_classes)
        return is_new and has_word(group.title, "scores")

    if top_classes:
        groups = [group for group in groups if group.sums_to_1 or is_further_model(group)]
    return [group for group in groups if group.selector in CONVENTIONAL_PATTERNS] or groups


def _find_calls_of_group(group: ScoreGroup, calls: dict[str, Keys]) -> str | None:
    """Return the column that holds the top class: always, or nearly always if it is named as a call."""
    shares = {name: group.agreement(keys) for name, keys in calls.items()}
    names = [
        name
        for name, share in shares.items()
        if share >= (_MIN_CALL_AGREEMENT if is_prediction_name(name) else 1)
    ]
    return max(names, key=lambda name: shares[name], default=None)


def _find_conventional_pattern(profile: Profile, options: Options) -> str | None:
    """Return the conventional pattern that fits, whatever its numbers, whose faults are then reported."""
    used = find_used_columns(profile.table, options)
    truth = profile.sample_keys(options.truth)
    classes = [] if truth is None else np.unique(truth).tolist()

    def is_class(label: str) -> bool:
        return label.isdigit() or find_label(profile.make_key(label), classes) is not None

    def is_of_classes(pattern: str) -> bool:
        columns = match_score_pattern(pattern, profile.table, used)
        labels = [label for name, label in columns.items() if profile.can_hold_scores(name)]
        group = find_stated_group(profile, pattern, options)
        if group and group.is_by_rank and options.predicted:
            return False
        # p_cal may be named after anything, and with two classes prob_lr and prob_svm are two models.
        return any(map(is_class, labels)) or bool(group and group.sums_to_1)

    patterns = list(filter(is_of_classes, CONVENTIONAL_PATTERNS))
    if len(patterns) > 1:
        raise _ask_which_group(patterns)
    return patterns[0] if patterns else None


def _ask_which_group(selectors: Sequence[ColumnSelector]) -> InputError:
    answers = (Answer("the model's scores", {"probabilities": selector}) for selector in selectors)
    return ask("Several sets of columns hold scores of the classes.", "probabilities", *answers)


def check_numbered_scores(profile: Profile, options: Options, log: Log) -> None:
    """Ask if the chosen scores, such as prob_0 to prob_4, may be numbered by fold and not by class.

    The scores of folds rise together, and those of classes compete.
    """
    group = find_stated_group(profile, log.chosen.get("probabilities"), options)
    truth = profile.sample_keys(options.truth)
    if not group or truth is None or group.sums_to_1 or not all(map(str.isdigit, group.labels)):
        return
    are_calls = not any(map(profile.is_fractional, group.names))
    if not are_calls and not all(map(profile.is_from_0_to_1, group.names)):
        return  # logits may share an offset
    classes = sorted(collect_classes(truth))
    is_binary = len(classes) == 2
    values = np.nan_to_num(group.values)
    rise_together = values.sum(axis=1).var() > _MAX_VARIANCE_RATIO * values.var(axis=0).sum()
    if not rise_together and not (is_binary and len(group.labels) > 2):
        return
    answers = [Answer("one score for each class", {"probabilities": group.selector})]
    if are_calls or is_binary:
        models = {name: name if are_calls else {"probabilities": {classes[1]: name}} for name in group.names}
        answers.insert(0, Answer("each is a model", {"models": models}))
    raise ask(
        f"The columns {format_quoted(group.names, 3)} do not sum to 1, and may be numbered by model or "
        "run, and not by class. For a mean over runs, give each its own rows, with a column of the run.",
        "probabilities",
        *answers,
    )


def check_unmatched_scores(profile: Profile, groups: list[ScoreGroup], truth: Keys, options: Options) -> None:
    """Ask about columns that sum to 1, one for each class, but under other names than the truth's."""
    classes = sorted(collect_classes(truth))
    group = next((group for group in groups if len(group.names) == len(classes)), None)
    if group is None:
        return
    from scipy.optimize import linear_sum_assignment  # slow to import

    truth_column = profile.find_column(options.truth)
    texts = truth_column.as_classes().to_levels().texts if truth_column else []
    spellings = {profile.make_key(text): text for text in texts}
    mean_scores = np.array([np.nan_to_num(group.values[truth == key]).mean(axis=0) for key in classes])
    indices = linear_sum_assignment(mean_scores, maximize=True)[1].tolist()
    columns = {
        spellings.get(key, key): group.names[index] for key, index in zip(classes, indices, strict=True)
    }
    raise ask(
        f"The columns {format_quoted(group.names, 3)} sum to 1, but their names are not those of the "
        "classes.",
        "probabilities",
        Answer("a model's probabilities; check each class's column", {"probabilities": columns}),
        Answer("no probabilities", {"ignore": (*options.ignore, *group.names)}),
    )


def choose_single_score(
    profile: Profile, ungrouped: list[str], has_readers: bool, options: Options, log: Log
) -> Options:
    """Choose the score beside the calls or, with two classes, the score that stands alone; or ask.

    `ungrouped` are the columns to choose from.
    """
    truth = profile.find_column(options.truth)
    if truth is None or options.models or options.probabilities or options.confidence:
        return options
    classes = [text for text in truth.as_classes().to_levels().texts if profile.make_key(text)]
    classes.sort(key=lambda text: (text.lower() not in _POSITIVE, text))
    used = find_used_columns(profile.table, options)
    numeric = [name for name in ungrouped if name not in used and profile.is_numeric(name)]
    proportions = [name for name in numeric if profile.is_fractional(name) and profile.is_from_0_to_1(name)]
    if options.predicted:
        return _choose_score_beside_calls(profile, proportions, classes, options, log)
    if len(classes) != 2 or has_readers or not numeric:
        return options

    scores = [name for name in proportions if has_word(name, "scores") or is_prediction_name(name)]
    class_of_score = {name: label for name in scores if (label := _find_scored_class(name, classes))}
    if len(class_of_score) == len(scores) == 1:
        score = scores[0]
        _check_truth_is_no_call(profile, score, class_of_score[score], options, log)
        return log.choose(options, probabilities={class_of_score[score]: score})
    if not scores:
        scores = [name for name in numeric if _can_rank_cases(profile, name)]
        scores.sort(key=lambda name: name not in proportions)
    if not scores:
        return options

    score_answers = _offer_single_scores(profile, scores, class_of_score, truth.name, classes, log)
    call_answers = _offer_calls(profile, ungrouped, classes)
    text = "There are no calls, and it is not clear which score is the model's, or for which class it speaks."
    if call_answers:
        text = "It is not clear whether the model gives a score or calls, or for which class a score speaks."
    raise ask(text, "probabilities", *score_answers, *call_answers)


def _choose_score_beside_calls(
    profile: Profile, scores: list[str], classes: list[str], options: Options, log: Log
) -> Options:
    """Choose the confidence or one class's probability, if just one of the columns can be either."""
    choices = list(_list_score_choices(profile, scores, classes, options))
    choices = [choice for choice in choices if not _is_later_confidence(profile, choice, choices[0])]
    if len(choices) == 1 and not log.is_given("scale"):
        return log.choose(options, **choices[0])
    return options


def _list_score_choices(
    profile: Profile, scores: list[str], classes: list[str], options: Options
) -> Iterator[dict[str, Any]]:
    """Yield the option that each score beside the calls could fill, with its value.

    Of two classes, the top one has at least a half, and a class's own score decides the call.
    """
    calls = profile.sample_keys(options.predicted)
    for name in scores:
        values = profile.sample_numbers(name)
        if calls is None or values is None:
            continue
        if len(classes) > 2 or np.nanmin(values) >= 0.5:
            if has_word(name, "scores") and not _has_class_in_name(name, classes):
                yield {"confidence": name}
            continue
        has_both = (calls != "") & ~np.isnan(values)
        for label in classes:
            if is_separable(values[has_both], calls[has_both] == profile.make_key(label)):
                yield {"probabilities": {label: name}}


def _is_later_confidence(profile: Profile, choice: dict[str, Any], first_choice: dict[str, Any]) -> bool:
    """Return whether a confidence is as top2_prob is beside top1_prob: numbered, and never the higher."""
    name = choice.get("confidence", "")
    first = first_choice.get("confidence", "")
    if name == first or not first or name.translate(_WITHOUT_DIGITS) != first.translate(_WITHOUT_DIGITS):
        return False
    return not np.any(np.diff(stack_numbers(profile, [first, name])) > 0)


def _has_class_in_name(name: str, classes: list[str]) -> bool:
    return any(
        not part.isdigit() and find_label(part, classes) is not None for _, part in list_patterns(name)
    )


def _find_scored_class(name: str, classes: list[str]) -> str | None:
    """Return the one of two classes that a score's name holds or, by convention, the positive one."""
    indices = {index for _, part in list_patterns(name) if (index := find_label(part, classes)) is not None}
    if indices:
        return classes[indices.pop()] if len(indices) == 1 else None
    has_positive_class = (classes[0].lower(), classes[1].lower()) in _POSITIVE_AND_NEGATIVE
    return classes[0] if has_positive_class and not has_word(name, "confidence") else None


def _check_truth_is_no_call(profile: Profile, score: str, label: str, options: Options, log: Log) -> None:
    """Ask about a "label" that the score decides, or whose confidence it is: that is the model's own call."""
    name = str(options.truth)
    truth = profile.sample_keys(name)
    values = profile.sample_numbers(score)
    is_sure = (
        log.is_given("truth")
        or has_word(name, "truth")
        or name in profile.table.find_conventional_names("truth")
    )
    if is_sure or truth is None or values is None:
        return
    has_both = (truth != "") & ~np.isnan(values)
    if np.nanmin(values) >= 0.5 or is_separable(values[has_both], truth[has_both] == profile.make_key(label)):
        raise ask(
            f'"{name}" may be the model\'s own call, to judge by "{score}". If the truth is in another '
            "file, add --join FILE.",
            "truth",
            Answer("it is the reference standard", {"truth": name}),
        )


def _can_rank_cases(profile: Profile, name: str) -> bool:
    return not is_named(name, *IDENTIFIERS, "fold", "run", "reader") and profile.count_values(name) > 2


def _offer_single_scores(
    profile: Profile,
    scores: list[str],
    class_of_score: dict[str, str],
    truth: str,
    classes: list[str],
    log: Log,
) -> list[Answer]:
    """Offer the scores as one model each, and then each alone for either class that it may speak for."""

    def list_likely_classes(score: str) -> list[str]:
        """Return the class in its name, or else both, first the one whose cases score higher."""
        if score in class_of_score:
            return [class_of_score[score]]
        means = pd.Series(profile.sample_numbers(score)).groupby(profile.sample_keys(truth)).mean()
        return sorted(classes, key=lambda label: -means.get(profile.make_key(label), -np.inf))

    answers = []
    proportions = list(filter(profile.is_from_0_to_1, scores))
    if len(proportions) > 1:
        models = {
            model_name: {"probabilities": {list_likely_classes(score)[0]: score}}
            for model_name, score in zip(derive_model_names(proportions), proportions, strict=True)
        }
        answers.append(Answer("each is a model", {"models": models}))
    for score in scores:
        scale = {}
        if score not in proportions and not log.is_given("scale"):
            scale = {"scale": "logit" if has_word(score, "logits") else "score"}
        for label in list_likely_classes(score):
            meaning = f"higher for {label}; {profile.describe(score)}"
            answers.append(Answer(meaning, {"probabilities": {label: score}, **scale}))
    return answers


def _offer_calls(profile: Profile, names: list[str], classes: list[str]) -> list[Answer]:
    """Offer each column that holds just the classes, in words, as the model's calls."""
    class_keys = set(map(profile.make_key, classes))
    return [
        Answer(f"the model's calls; {profile.describe(name)}", {"predicted": name})
        for name, keys in profile.find_label_columns(names).items()
        if not profile.is_coded(name) and collect_classes(keys) <= class_keys
    ]


def has_rival_score(profile: Profile, calls: Keys, truth: Keys, options: Options) -> bool:
    """Return whether a probability or a logit tells the two classes apart, and none decides these calls."""
    is_positive = pd.Series(truth == max(truth.tolist()), dtype=float)
    has_rival = False
    for name in profile.list_free_columns(options):
        values = profile.sample_numbers(name)
        if values is None or not profile.is_fractional(name):
            continue
        if np.nanmin(values) >= 0 and not profile.is_from_0_to_1(name):  # a measurement, and no logit
            continue
        if np.nanmin(values) >= 0.5:  # the confidence of the calls
            return False
        has_both = (calls != "") & ~np.isnan(values)
        is_called = calls[has_both] == max(calls.tolist())
        if is_separable(values[has_both], is_called) or is_separable(values[has_both], ~is_called):
            return False
        with np.errstate(all="ignore"):
            has_rival |= abs(pd.Series(values).corr(is_positive)) > _MIN_CORRELATION
    return has_rival
