"""Doubts about the lists that a file holds beside its table."""

from collections.abc import Iterable

from clineval.inputs.cohort_names import is_the_training_set
from clineval.inputs.log import Log
from clineval.inputs.names import words_of
from clineval.results.doubts import Doubt

_FAILURES = {"failed", "failures", "skipped"}


def check_unread_lists(names: Iterable[str], log: Log) -> None:
    """Note a doubt for each list whose name says that it holds training patients, or cases that failed."""
    for name in names:
        if is_the_training_set(name):
            text = "The file has a list that is named for training, which was not read and so not matched."
            log.note(Doubt.UNMATCHED_PATIENTS, text)
        elif _FAILURES.intersection(words_of(name)):
            log.note(
                Doubt.NO_PREDICTION, "The file has a list of failed or skipped cases, which was not read."
            )
