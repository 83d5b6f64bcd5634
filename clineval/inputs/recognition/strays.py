"""Check that a model's scores are of its classes: none too many, such as prob_max, and none missing."""

import numpy as np

from clineval.errors import Answer, InputError
from clineval.inputs.cases import Flags, Floats
from clineval.inputs.layout.roles import lone_model
from clineval.inputs.layout.score_columns import fit_better_elsewhere, pattern_of
from clineval.inputs.limits import MAX_CLASSES
from clineval.inputs.log import Log
from clineval.inputs.names import splits
from clineval.inputs.questions import question
from clineval.inputs.recognition.profile import Profile, spoken_for
from clineval.inputs.recognition.score_groups import labels_of, numbers_in, stated_group, summing_to_1
from clineval.labels import counted, find_label, fitting_labels, quoted
from clineval.options import Options
from clineval.results.doubts import Informs


def check_score_columns(profile: Profile, options: Options, log: Log) -> Options:
    """Ignore the columns that fit a pattern and are no class, and ask about one that the sums lack."""
    models, strays = options.models or {"": lone_model(options)}, []
    for name, model in models.items():
        if not model.probabilities:
            continue
        taken = spoken_for(profile.table, options) | fit_better_elsewhere(
            model, models.values(), profile.table
        )
        labels = labels_of(profile, model.probabilities, taken)
        classes = _list_classes(profile, model.predicted, options)
        if isinstance(model.probabilities, str) and pattern_of(model.probabilities, profile.table):
            strays += _find_strays(profile, labels, classes, options)
        labels = {column: label for column, label in labels.items() if column not in strays}
        if extra := _find_missing_column(profile, labels, options):
            raise _ask_about_missing(extra, labels, classes, name, options)
    if not strays:
        return options
    log.note(
        Informs.NOTE,
        f"Passed over, as fitting the pattern but being no class: {counted(len(strays), 'column')}.",
        f"That is {quoted(strays)}.",
    )
    return log.choose(options, ignore=(*options.ignore, *strays))


def _list_classes(profile: Profile, calls: str | None, options: Options) -> list[str]:
    classes = [*options.classes, *options.rename, *options.abstain]
    for column in filter(None, (profile.column(name or "") for name in (options.truth, calls))):
        texts = column.as_classes().unfiltered().distinct().texts
        classes += texts if len(texts) <= 4 * MAX_CLASSES else []
    one_hot = stated_group(profile, options.truth, options)
    return classes + (one_hot.labels if one_hot else [])


def _find_strays(profile: Profile, labels: dict[str, str], classes: list[str], options: Options) -> list[str]:
    """A class may have no case, so its name alone does not settle it. The sums of the rows mostly do."""
    doubtful = [name for name, label in labels.items() if not fitting_labels(label, classes)]
    in_words = [name for name in doubtful if not profile.holds_scores(name)]
    names = [name for name in labels if name not in in_words]
    if not doubtful or len(names) < 2:
        return in_words if names else []
    known, values = ~np.isin(names, doubtful), numbers_in(profile, names)
    kept = summing_to_1(values, known)
    if kept is None and known.any():
        kept = known | ~_repeat_the_top(values)
        tops = np.array(names)[kept][np.unique(np.nan_to_num(values[:, kept], nan=-np.inf).argmax(axis=1))]
        for name in tops.tolist():
            if name in doubtful and not labels[name].isdigit():
                classes = [label for each, label in labels.items() if each not in doubtful or each == name]
                raise _ask_if_a_class(name, labels[name], classes, options)
    return in_words + ([] if kept is None else np.array(names)[~kept].tolist())


def _repeat_the_top(values: Floats) -> Flags:
    filled = np.nan_to_num(values)
    second = np.partition(filled, -2, axis=1)[:, [-2]]
    return np.asarray((np.abs(filled - second) < 0.006).all(axis=0))


def _ask_if_a_class(name: str, label: str, classes: list[str], options: Options) -> InputError:
    return question(
        f'Column "{name}" fits the pattern of the scores and is the highest for some cases, but no case is '
        f'"{label}", and the scores do not sum to 1.',
        "probabilities",
        Answer("it is no class", {"ignore": (*options.ignore, name)}),
        Answer("it is a class", {"classes": tuple(dict.fromkeys([*options.classes, *classes]))}),
        column=name,
    )


def _find_missing_column(profile: Profile, labels: dict[str, str], options: Options) -> str | None:
    """Return the free column with which the scores would sum to 1, or to 100."""
    if len(labels) < 2:
        return None
    sums = numbers_in(profile, list(labels)).sum(axis=1)
    known = ~np.isnan(sums)
    for total in (1, 100) if known.any() else ():
        lacking, slack = total - sums[known], total * min(0.005 * (len(labels) + 1), 0.05)
        if lacking.min() < -slack or lacking.max() <= 2 * slack:
            continue
        for name in profile.free(options):
            values = None if name in labels else profile.numbers(name)
            if values is not None and (np.abs(values[known] - lacking) <= slack).all():
                return name
    return None


def _ask_about_missing(
    extra: str, labels: dict[str, str], classes: list[str], model: str, options: Options
) -> InputError:
    headers = list(labels.values())
    unscored = [
        label
        for label in dict.fromkeys(classes)
        if not any(fitting_labels(each, [label]) for each in headers)
    ]
    in_name = [unscored[at] for _, part in splits(extra) if (at := find_label(part, unscored)) is not None]
    answers = []
    for label in in_name[:1] or dict.fromkeys([*unscored, extra]):
        scores = {each: name for name, each in labels.items()} | {label: extra}
        own = {
            "models": {**options.model_dump(exclude_none=True)["models"], model: {"probabilities": scores}}
        }
        answers.append(
            Answer(f"it is the probability of {label}", own if model else {"probabilities": scores})
        )
    return question(
        f'The probabilities sum to 1 only with column "{extra}", which is not among them.',
        "probabilities",
        *answers,
        Answer("it is no class", {"ignore": (*options.ignore, extra)}),
        column=extra,
    )
