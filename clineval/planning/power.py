"""The power of a reader study, after Hillis, Obuchowski and Berbaum (Acad Radiol 2011;18:129)."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from scipy.special import chdtri, nctdtr, stdtrit

from clineval.errors import InputError
from clineval.inputs.cases import Floats, Ints
from clineval.planning.reader_pilot import PilotDifference

PANELS = (5, 6, 8, 10, 12, 15, 20, 30, 40)  # under 5, a report is about those readers only
USUAL_POWER = 0.8
FEWEST_PATIENTS, MOST_PATIENTS = 30, 20_000
CAUTION = 0.8  # the confidence with which the readers' spread is no larger than a cautious plan assumes
_NORMAL = 1e6  # degrees of freedom


@dataclass(frozen=True)
class Aim:
    """To show, with the lower limit of an interval, that a difference is above minus the margin."""

    margin: float
    difference: float  # as it is taken to be in truth
    power: float
    level: float

    def __post_init__(self) -> None:
        if not 0.5 <= self.power < 1:
            raise InputError(f"power must be from 0.5 to under 1, such as 0.8, got {self.power:g}.")
        if not -1 < self.difference < 1:
            raise InputError(f"difference must be between -1 and 1, such as 0.05, got {self.difference:g}.")
        if not self.difference + self.margin > 0:
            raise InputError(
                f"With a true difference of {self.difference:g} and a margin of {self.margin:g}, there is "
                "nothing true to show. Give a margin for non-inferiority, or a difference above 0."
            )


@dataclass(frozen=True)
class Size:
    pilot: PilotDifference
    readers: int
    is_cautious: bool
    patients: int | None  # None where no number is enough
    power: float  # with so many, or else with the most


def between_readers(pilot: PilotDifference) -> float:
    """The variance of the readers' true differences: their spread, less what their cases explain."""
    return max(pilot.spread - (pilot.variance - pilot.covariance), 0)


def cautious(pilot: PilotDifference) -> PilotDifference:
    freedom = pilot.readers - 1
    return replace(pilot, spread=pilot.spread * freedom / float(chdtri(freedom, CAUTION)))


def power_of(pilot: PilotDifference, aim: Aim, readers: int, patients: Ints) -> Floats:
    shrinkage = pilot.patients / patients
    spread = between_readers(pilot) + shrinkage * (pilot.variance - pilot.covariance)
    variance = spread / readers + shrinkage * pilot.covariance
    with np.errstate(divide="ignore"):
        freedom = np.minimum((readers - 1) * (readers * variance / spread) ** 2, _NORMAL)
    signal = (aim.difference + aim.margin) / np.sqrt(variance)
    missed = nctdtr(freedom, signal, stdtrit(freedom, (1 + aim.level) / 2))
    return 1 - np.nan_to_num(missed)  # it is NaN so far into the tail that nothing is missed


def _fewest_patients(pilot: PilotDifference, aim: Aim, readers: int) -> int | None:
    """Power need not rise all the way, since more patients also mean fewer degrees of freedom."""
    least = FEWEST_PATIENTS
    while least <= MOST_PATIENTS:
        sizes = np.arange(least, min(ceil(least * 1.5), MOST_PATIENTS + 1))
        if (enough := power_of(pilot, aim, readers, sizes) >= aim.power).any():
            return int(sizes[enough.argmax()])
        least = int(sizes[-1]) + 1
    return None


def sizes_for(pilot: PilotDifference, aim: Aim, patients: int | None) -> list[Size]:
    """For each panel, the patients that it needs, or the power that it has with these."""
    if patients is not None and patients < FEWEST_PATIENTS:
        raise InputError(f"A plan for power needs {FEWEST_PATIENTS} or more patients, got {patients}.")
    found = []
    for readers in sorted({*PANELS, max(pilot.readers, PANELS[0])}):
        for is_cautious, assumed in ((False, pilot), (True, cautious(pilot))):
            size = patients or _fewest_patients(assumed, aim, readers)
            (power,) = power_of(assumed, aim, readers, np.array([size or MOST_PATIENTS])).tolist()
            found.append(Size(pilot, readers, is_cautious, size, power))
    return found
