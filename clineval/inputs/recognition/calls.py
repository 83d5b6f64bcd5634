"""Where a model has no probabilities: which column holds its calls."""

from itertools import combinations

from clineval.errors import Answer, InputError
from clineval.inputs.log import Log
from clineval.inputs.names import is_call, model_names, suggests
from clineval.inputs.questions import question
from clineval.inputs.recognition.profile import Keys, Profile, agreement, are_recodings
from clineval.labels import quoted
from clineval.options import ModelColumns, Options
from clineval.results.keys import LONE_MODEL


def with_calls(
    profile: Profile, calls: dict[str, Keys], has_people: bool, options: Options, log: Log
) -> Options:
    """`calls` are the columns that share the truth's labels and are not named as a reader's."""
    if options.models or options.predicted or options.probabilities:
        return options
    named = [name for name in calls if is_call(name)]
    if log.given.readers and not options.rater:  # any other column may be a reader's who was left out
        named = [
            name for name in named if not suggests(name, "aided") and not name.startswith(options.readers)
        ]
        if len(named) < 2:
            return log.choose(options, predicted=named[0]) if named else options
    if len(named) > 1:
        return _with_several(calls, named, options, log)
    # Numbers are labels that a column such as sex shares too.
    names = named or [name for name in calls if not profile.is_coded(name)]
    if len(names) == 1 and (named or not _may_be_the_truth_again(profile, names[0], options)):
        return log.choose(options, predicted=names[0])
    has_a_score = any(map(profile.is_fractional, profile.free(options)))
    if has_people or not calls or (has_a_score and not names):
        return options
    raise _whose(names or list(calls))


def in_the_truths_words(profile: Profile, calls: dict[str, Keys], options: Options, log: Log) -> Options:
    """A call may stand twice, as the index of its class and as its name, of which the truth has one."""
    own = profile.keys(options.predicted or "")
    if own is None or log.was_given("predicted") or not profile.is_coded(str(options.predicted)):
        return options
    for name, keys in calls.items():
        if is_call(name) and are_recodings(own, keys) and not profile.is_coded(name):
            return log.choose(options, predicted=name)
    return options


def _with_several(calls: dict[str, Keys], names: list[str], options: Options, log: Log) -> Options:
    """A model's later choices never agree with its first, and two models often do."""
    are_ranks = all(agreement(calls[one], calls[other]) == 0 for one, other in combinations(names, 2))
    if are_ranks and not options.rater and not options.ranked:
        return log.choose(options, predicted=names[0], ranked={LONE_MODEL: tuple(names[1:])})
    # A file's name may be a reader's, and a model's name is published.
    if options.rater or are_ranks or any(name.startswith(tuple(log.file_prefixes)) for name in names):
        raise _whose(names)
    models = {
        model: ModelColumns(predicted=name) for model, name in zip(model_names(names), names, strict=True)
    }
    return log.choose(options, models=models)


def _may_be_the_truth_again(profile: Profile, name: str, options: Options) -> bool:
    own, truth = profile.keys(name), profile.keys(options.truth or "")
    is_a_copy = own is not None and truth is not None and agreement(own, truth) == 1
    return is_a_copy or suggests(name, "provisional")


def _whose(names: list[str]) -> InputError:
    answers = [Answer("the model's call", {"predicted": name}) for name in names]
    if len(names) > 1:
        models = dict(zip(model_names(names), names, strict=True))
        answers[:0] = [Answer("people", {"readers": names}), Answer("models", {"models": models})]
    return question(f"It is not clear whose calls are in {quoted(names)}.", "predicted", *answers)
