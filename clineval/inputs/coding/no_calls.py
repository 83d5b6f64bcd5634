"""Why a rater made no call, counted in the very cases that the results count."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from clineval.inputs.cases import Flags, Ints
from clineval.inputs.log import Log
from clineval.results.doubts import Informs


class Reason(NamedTuple):
    note: str  # stands before the number of cases
    things: str  # what to call those that are no abstention in the results
    in_print: str = ""  # for the appendix, of a reason that the author should look into


TIED = Reason(
    "A tie among a patient's calls is no call",
    "ties among a patient's calls",
    "A tie among a patient's diagnoses counted as no answer",
)
TIED_IN_UNIT = Reason(
    "A tie among a unit's calls is no call",
    "ties among a unit's calls",
    "A tie among the diagnoses that were combined counted as no answer",
)
LISTED = Reason("Calls listed in abstain are no call", "calls listed in abstain")
IMPLIED = Reason('"Don\'t know" and the like are no call', 'answers such as "Don\'t know"')
BLANK_CALL = Reason(
    "A blank call is no call, and counts as not correct",
    "blank calls",
    "A blank prediction counted as no answer, and so as wrong",
)
BLANK_SCORES = Reason(
    "No probabilities, so no call, and left out of the measures that need them",
    "blank probabilities",
    "Missing probabilities counted as no answer, and have no part in the measures that need them",
)


def unsure(least: float) -> Reason:
    return Reason(f"No call, as the top probability is under {least:g}", f"top probabilities under {least:g}")


def count_no_calls(rater: str, reasons: Mapping[Reason, Flags], truth: Ints, log: Log) -> None:
    """Each case has one reason at most, so the notes add up to the rater's abstentions in the results."""
    scored = truth >= 0 if (truth >= 0).any() else np.ones(len(truth), dtype=bool)
    for reason, cases in reasons.items():
        consequence = Informs.WARNING if reason.in_print else Informs.NOTE
        log.tally(consequence, reason.note, rater, cases & scored, combined=True, in_print=reason.in_print)
    for reason, cases in reasons.items():
        if cases.any() and not (cases & scored).any():
            # So that it is not passed over; without a number, which would be taken for one of abstentions.
            log.note(
                Informs.NOTE,
                f"The cases left unscored, for want of a reference diagnosis, include {reason.things}.",
            )
