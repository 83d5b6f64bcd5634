"""Ask about a column that splits the rows into blocks which must not be pooled unasked."""

import numpy as np

from clineval.errors import Answer
from clineval.inputs.names import is_call, is_named
from clineval.inputs.questions import question
from clineval.inputs.recognition.conventions import is_open
from clineval.inputs.recognition.dividers import offer_to_pool
from clineval.inputs.recognition.profile import Profile, share_labels
from clineval.labels import quoted
from clineval.options import Options

_MOST_BLOCKS = 30
_FEWEST_ROWS = 10  # of a block
_FEWEST_ERRORS = 5  # with fewer, it says nothing that none crosses from one block to another


def check_blocks(profile: Profile, options: Options) -> None:
    """Ask about raters who each had their own cases, and about tasks that each have their own labels."""
    truth = profile.keys(options.truth or "")
    for name in profile.free(options):
        if profile.is_fractional(name) or not 1 < profile.size(name) < len(profile.table):
            continue
        keys = None if profile.is_coded(name) else profile.keys(name)
        if truth is not None and keys is not None and share_labels(keys, truth):
            continue  # a rater's calls
        values = profile.distinct(name).texts
        alone = Answer("one alone", {"where": (*options.where, f"{name}={values[0]}")})
        if _names_the_raters(name, options):
            answers = []
            if options.case and is_named(name, "model"):
                answers.append(Answer("models", {"rater": name}))
            elif options.case:
                people = [each for each in values if not is_call(each)]
                answers.append(
                    Answer("readers, each with their own cases", {"rater": name, "readers": people})
                )
            text = f'Column "{name}" holds {quoted(values, 3)}, whose calls would be pooled as one model\'s.'
            if not options.case:
                text += " To compare them, name the column of the case with the case option."
            raise question(text, "rater", *answers, alone, offer_to_pool(name, options), column=name)
        if len(values) <= _MOST_BLOCKS and _has_own_labels(profile, name, options):
            apart = [] if options.cohort else [Answer("each with its own results", {"cohort": name})]
            raise question(
                f'Column "{name}" ({quoted(values, 3)}) splits the rows into parts with different labels, as '
                "separate tasks have.",
                "where",
                alone,
                *apart,
                offer_to_pool(name, options),
                column=name,
            )


def _names_the_raters(name: str, options: Options) -> bool:
    if options.count:
        return is_named(name, "model", "reader", "doctor", "run")
    if not is_open("rater", options) or options.readers or not options.has_model:
        return False
    # Beside a model's output, a column such as pathologist says who signed the case out.
    is_a_models = options.probabilities or options.confidence
    is_predicted = is_call(options.predicted or "") and options.predicted != "call"
    return is_named(name, "model") or (
        not is_a_models and (is_named(name, "reader") or (is_named(name, "doctor") and not is_predicted))
    )


def _has_own_labels(profile: Profile, name: str, options: Options) -> bool:
    """Return whether a block has several classes that no other has, either as a diagnosis or as a call."""
    truth, calls, blocks = (profile.keys(each or "") for each in (options.truth, options.predicted, name))
    if truth is None or calls is None or blocks is None:
        return False
    known = (truth != "") & (calls != "")
    truth, calls, blocks = truth[known], calls[known], blocks[known]
    for block in np.unique(blocks).tolist():
        sides = (blocks == block, blocks != block)
        own, rest = ({*truth[rows].tolist(), *calls[rows].tolist()} for rows in sides)
        have_several = all(rows.sum() >= _FEWEST_ROWS and len(np.unique(truth[rows])) > 1 for rows in sides)
        if own.isdisjoint(rest) and have_several and np.count_nonzero(truth != calls) >= _FEWEST_ERRORS:
            return True
    return False
