"""Which sets of columns are a model's probabilities."""

import numpy as np

from clineval.errors import Answer, InputError
from clineval.inputs.layout.score_columns import columns_fitting
from clineval.inputs.log import Log
from clineval.inputs.names import CONVENTIONAL_PATTERNS, has_word, is_call, model_names
from clineval.inputs.questions import question
from clineval.inputs.recognition.profile import Keys, Profile, agreement, spoken_for
from clineval.inputs.recognition.score_groups import ScoreGroup, stated_group
from clineval.labels import find_label, quoted
from clineval.options import ModelColumns, Options

_IS_ITS_CALL = 0.9  # a stated call may depart from the most probable class now and then


def choose_scores(
    profile: Profile, groups: list[ScoreGroup], calls: dict[str, Keys], options: Options, log: Log
) -> Options:
    """Take each set of scores as a model, with the column that holds its most probable class."""
    if options.models or options.probabilities or options.confidence:
        return options
    groups = _of_models(profile, groups, options)
    if not groups:
        return log.choose(options, probabilities=_conventional_pattern(profile, options))
    are_logits = all(has_word(each.title, "logits") and not each.sums_to_1 for each in groups)
    if are_logits and not log.was_given("scale"):
        options = log.choose(options, scale="logit")
    if len(groups) == 1:
        predicted = None if options.predicted else _call_of(groups[0], calls)
        return log.choose(options, probabilities=groups[0].wanted, predicted=predicted)
    if options.rater or options.predicted:
        raise _which([each.wanted for each in groups])
    models = [ModelColumns(predicted=_call_of(each, calls), probabilities=each.wanted) for each in groups]
    names = model_names([each.title for each in groups])
    return log.choose(options, models=dict(zip(names, models, strict=True)))


def check_are_of_classes(profile: Profile, options: Options, log: Log) -> None:
    """prob_0 to prob_4 may be five folds' scores. Those rise together, and those of classes compete."""
    group = stated_group(profile, log.chosen.get("probabilities"), options)
    truth = profile.keys(options.truth or "")
    if not group or truth is None or group.sums_to_1 or not all(map(str.isdigit, group.labels)):
        return
    classes, are_calls = sorted(set(truth.tolist()) - {""}), not any(map(profile.is_fractional, group.names))
    if not are_calls and not all(map(profile.is_from_0_to_1, group.names)):
        return  # logits may share an offset
    values = np.nan_to_num(group.values)
    rise_together = values.sum(axis=1).var() > 1.3 * values.var(axis=0).sum()
    if not rise_together and not len(classes) == 2 < len(group.labels):
        return
    answers = [Answer("one score for each class", {"probabilities": group.wanted})]
    if are_calls or len(classes) == 2:
        models = {name: name if are_calls else {"probabilities": {classes[1]: name}} for name in group.names}
        answers.insert(0, Answer("each is a model", {"models": models}))
    raise question(
        f"The columns {quoted(group.names, 3)} do not sum to 1, and may be numbered by model or run, and not "
        "by class. For a mean over runs, give each its own rows, with a column of the run.",
        "probabilities",
        *answers,
    )


def check_unmatched_scores(profile: Profile, groups: list[ScoreGroup], truth: Keys, options: Options) -> None:
    """Ask about columns that sum to 1, one for each class, but under other names than the truth's."""
    classes = sorted(set(truth.tolist()) - {""})
    for group in (each for each in groups if len(each.names) == len(classes)):
        from scipy.optimize import linear_sum_assignment  # slow to import

        column = profile.column(options.truth or "")
        spelled = (
            {profile.key_of(text): text for text in column.as_classes().distinct().texts} if column else {}
        )
        means = np.array([np.nan_to_num(group.values[truth == name]).mean(axis=0) for name in classes])
        places = linear_sum_assignment(means, maximize=True)[1].tolist()
        scores = {
            spelled.get(name, name): group.names[place] for name, place in zip(classes, places, strict=True)
        }
        raise question(
            f"The columns {quoted(group.names, 3)} sum to 1, but their names are not those of the classes.",
            "probabilities",
            Answer("a model's probabilities; check each class's column", {"probabilities": scores}),
            Answer("no probabilities", {"ignore": (*options.ignore, *group.names)}),
        )


def _of_models(profile: Profile, groups: list[ScoreGroup], options: Options) -> list[ScoreGroup]:
    if options.predicted and (stated := profile.keys(options.predicted)) is not None:
        # With no other set beside it, a model's probabilities may even be overruled quite often.
        least = 0.5 if len(groups) == 1 and groups[0].sums_to_1 else _IS_ITS_CALL
        groups = [each for each in groups if each.agreement(stated) >= least]
        groups = [each for each in groups if not each.is_one_hot]
    # Logits beside their probabilities are one model.
    tops = [each.top for each in groups if each.sums_to_1]
    groups = [each for each in groups if each.sums_to_1 or all(agreement(each.top, top) < 1 for top in tops)]
    if tops:  # then a number for each class that has no such name, such as an uncertainty, is no score
        groups = [each for each in groups if each.sums_to_1 or has_word(each.title, "scores")]
    return [each for each in groups if each.wanted in CONVENTIONAL_PATTERNS] or groups


def _call_of(group: ScoreGroup, calls: dict[str, Keys]) -> str | None:
    shares = {name: group.agreement(keys) for name, keys in calls.items()}
    fitting = [name for name, share in shares.items() if share >= (_IS_ITS_CALL if is_call(name) else 1)]
    return max(fitting, key=shares.__getitem__, default=None)


def _conventional_pattern(profile: Profile, options: Options) -> str | None:
    """Taken whatever the numbers in its columns, whose faults are then reported."""
    taken, truth = spoken_for(profile.table, options), profile.keys(options.truth or "")
    classes = [] if truth is None else np.unique(truth).tolist()

    def fits(pattern: str) -> bool:
        columns = columns_fitting(pattern, profile.table, taken).items()
        labels = [label for name, label in columns if profile.holds_scores(name)]
        # One alone, such as p_cal, may be named after anything.
        names_a_class = (
            each.isdigit() or find_label(profile.key_of(each), classes) is not None for each in labels
        )
        group = stated_group(profile, pattern, options)
        if group and group.is_by_rank and options.predicted:
            return False
        # With two classes, prob_lr and prob_svm are two models.
        return any(names_a_class) or bool(group and group.sums_to_1)

    if len(found := list(filter(fits, CONVENTIONAL_PATTERNS))) > 1:
        raise _which([*found])
    return next(iter(found), None)


def _which(wanted: list[str | dict[str, str]]) -> InputError:
    answers = (Answer("the model's scores", {"probabilities": each}) for each in wanted)
    return question("Several sets of columns hold scores of the classes.", "probabilities", *answers)
