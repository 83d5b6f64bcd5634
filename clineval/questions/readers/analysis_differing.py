"""Which errors do the model and the readers share, and which are the model's alone?"""

from collections.abc import Iterator, Sequence

import numpy as np

from clineval.core.cases import NO_CALL, NOT_GIVEN, Cases, Rater
from clineval.engine.case_set import CaseSet
from clineval.engine.context import Context, Output
from clineval.engine.voting import votes_of
from clineval.measures.catalogue import find_measure
from clineval.measures.counts import confusion_counts, mean_confusion_counts
from clineval.questions.readers.analysis_terms import calling_readers, sample_beside, studies
from clineval.questions.readers.results import OwnConfusion
from clineval.results.counts import Share
from clineval.results.keys import MAJORITY
from clineval.results.methods import RARER_IN_READERS


def most_readers(cases: Cases) -> Rater:
    """The call of more than half of those who read a case, unaided. The majority vote needs only the most."""
    readers = cases.readers_with_calls
    votes, read = votes_of(cases, readers), np.sum([each.given for each in readers], axis=0)
    calls = np.where(2 * votes.max(axis=1) > read, votes.argmax(axis=1), NO_CALL)
    return Rater(MAJORITY, "vote", np.where(read > 0, calls, NOT_GIVEN))


def _own_confusions(case_set: CaseSet, model: Rater, readers: Sequence[Rater]) -> Iterator[OwnConfusion]:
    """The commonest first and, among equals, those that the readers made least."""
    if not (read := case_set.sample(model, among=np.any([each.given for each in readers], axis=0))):
        return
    own, classes = mean_confusion_counts(read), case_set.cases.classes
    samples = (case_set.sample(each, among=model.given) for each in readers)
    theirs = np.sum([confusion_counts(each) for each in samples if each], axis=0)
    found = [
        OwnConfusion(
            case_set.place(model),
            classes[truth],
            classes[call],
            *(Share(counts[truth, call].item(), counts[truth].sum().item()) for counts in (own, theirs)),
        )
        for truth, call in np.argwhere(own[:, :-1])
        if truth != call
    ]
    rarer = (each for each in found if each.by_readers.value * RARER_IN_READERS <= each.by_model.value)
    yield from sorted(rarer, key=lambda each: (-each.by_model.part, each.by_readers.value))


def where_they_differ(context: Context) -> Iterator[Output]:
    for case_set, model in studies(context):
        if not (model and model.makes_calls and (readers := calling_readers(case_set))):
            continue
        most = most_readers(case_set.cases)
        if sample := sample_beside(case_set, model, most, lambda run, most: run.given & most.given):
            for metric in ("reference_in_doubt", "own_errors"):
                yield case_set.request_one(find_measure(metric), sample, view="with_readers")
            yield from _own_confusions(case_set, model, readers)
