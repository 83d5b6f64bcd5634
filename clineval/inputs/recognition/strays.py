"""A pattern passes over a column such as prob_max, which fits it and is no class."""

import numpy as np

from clineval.errors import Answer, InputError
from clineval.inputs.cases import Flags, Floats
from clineval.inputs.layout.roles import lone_model
from clineval.inputs.layout.score_columns import fit_better_elsewhere, pattern_of
from clineval.inputs.limits import MAX_CLASSES
from clineval.inputs.log import Log
from clineval.inputs.names import suggests
from clineval.inputs.questions import question
from clineval.inputs.recognition.profile import Profile, spoken_for
from clineval.inputs.recognition.score_groups import labels_of, numbers_in, stated_group, summing_to_1
from clineval.labels import counted, fitting_labels, quoted
from clineval.options import Options
from clineval.results.doubts import Informs


def without_strays(profile: Profile, options: Options, log: Log) -> Options:
    models, strays = list(options.models.values()) or [lone_model(options)], []
    for model in models:
        if isinstance(model.probabilities, str) and (
            pattern := pattern_of(model.probabilities, profile.table)
        ):
            taken = spoken_for(profile.table, options) | fit_better_elsewhere(model, models, profile.table)
            strays += _strays(profile, pattern, labels_of(profile, pattern, taken), model.predicted, options)
    if not strays:
        return options
    log.note(
        Informs.NOTE,
        f"Passed over, as fitting the pattern but being no class: {counted(len(strays), 'column')}.",
        f"That is {quoted(strays)}.",
    )
    return log.choose(options, ignore=(*options.ignore, *strays))


def _known_classes(profile: Profile, calls: str | None, options: Options) -> list[str]:
    classes = [*options.classes, *options.rename, *options.abstain]
    for column in filter(None, (profile.column(name or "") for name in (options.truth, calls))):
        texts = column.as_classes().unfiltered().distinct().texts
        classes += texts if len(texts) <= 4 * MAX_CLASSES else []
    one_hot = stated_group(profile, options.truth, options)
    return classes + (one_hot.labels if one_hot else [])


def _strays(
    profile: Profile, pattern: str, labels: dict[str, str], calls: str | None, options: Options
) -> list[str]:
    """A class may have no case, so its name alone does not settle it. The sums of the rows mostly do."""
    classes = _known_classes(profile, calls, options)
    doubtful = [name for name, label in labels.items() if not fitting_labels(label, classes)]
    in_words = [name for name in doubtful if not profile.holds_scores(name)]
    names = [name for name in labels if name not in in_words]
    if not doubtful or len(names) < 2:
        return in_words if names else []
    known, values = ~np.isin(names, doubtful), numbers_in(profile, names)
    mid_word = pattern.partition("{}")[0][-1:].isalpha()  # C{} fits Confidence, as "onfidence"
    summaries = np.array(
        [suggests(labels[name], "summary") or (mid_word and labels[name][0].islower()) for name in names]
    )
    kept = summing_to_1(values, known, summaries)
    if kept is None and known.any():
        kept = known | ~(summaries | _repeat_the_top(values))
        tops = np.array(names)[kept][np.unique(np.nan_to_num(values[:, kept], nan=-np.inf).argmax(axis=1))]
        for name in tops.tolist() if calls is None else ():
            if name in doubtful and not labels[name].isdigit():
                classes = [label for each, label in labels.items() if each not in doubtful or each == name]
                raise _is_it_a_class(name, labels[name], classes, options)
    return in_words + ([] if kept is None else np.array(names)[~kept].tolist())


def _repeat_the_top(values: Floats) -> Flags:
    filled = np.nan_to_num(values)
    second = np.partition(filled, -2, axis=1)[:, [-2]]
    return np.asarray((np.abs(filled - second) < 0.006).all(axis=0))


def _is_it_a_class(name: str, label: str, classes: list[str], options: Options) -> InputError:
    return question(
        f'Column "{name}" fits the pattern of the scores and would decide some calls, but no case is '
        f'"{label}", and the scores do not sum to 1.',
        "probabilities",
        Answer("it is no class", {"ignore": (*options.ignore, name)}),
        Answer("it is a class", {"classes": tuple(dict.fromkeys([*options.classes, *classes]))}),
        column=name,
    )
