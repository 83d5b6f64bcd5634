"""The doctors who decided which cases got a reference diagnosis. The results know them by number."""

import numpy as np

from clineval.errors import InputError
from clineval.inputs.cases import NO_TRUTH, Factor, Ints
from clineval.inputs.coding.factors import MISSING_LEVEL, with_missing
from clineval.inputs.coding.patients import MIXED_LEVEL
from clineval.inputs.log import Log
from clineval.inputs.tables.column import Column
from clineval.labels import counted
from clineval.results.doubts import Informs
from clineval.results.keys import doctor_name


def doctors_in(column: Column, log: Log) -> Factor:
    found = column.distinct(log)
    return with_missing(list(found.texts), found.codes)


def numbered(doctors: Factor, truth: Ints, log: Log) -> tuple[Ints, dict[str, str]]:
    """Each case's doctor, and the doctors' names. Doctor 1 referred the largest share, so no name shows."""
    is_doctor = np.array([name not in (MISSING_LEVEL, MIXED_LEVEL) for name in doctors.levels])
    known, referred = is_doctor[doctors.codes], truth != NO_TRUTH
    seen, sent = (np.bincount(doctors.codes, each, len(is_doctor)) for each in (known, known & referred))
    if sent.sum() == seen.sum():
        raise InputError(
            "referred_by needs the cases that were not referred too, each with its doctor, the model's "
            "result and a blank reference diagnosis. Every case with a doctor has a diagnosis.",
            option="referred_by",
        )
    if not known.all():
        log.note(
            Informs.WARNING,
            f"No single doctor is named for {counted(int((~known).sum()), 'case')}, which the comparison "
            "with the doctors leaves out.",
            in_print=True,
        )
    order = sorted(np.flatnonzero(seen), key=lambda at: (-sent[at] / seen[at], -seen[at], doctors.levels[at]))
    places = np.full(len(is_doctor), -1)
    places[order] = np.arange(len(order))
    names = {doctor_name(place): doctors.levels[at] for place, at in enumerate(order)}
    return places[doctors.codes], names
