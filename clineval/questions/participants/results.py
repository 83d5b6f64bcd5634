"""The characteristics of the cases."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from clineval.results.keys import Group
from clineval.results.summaries import Share


class Quartiles(NamedTuple):
    """The quartiles of a measurement, such as age."""

    lower: float
    median: float
    upper: float


@dataclass(frozen=True)
class Characteristic:
    """The distribution of one column, such as sex or age, in one cohort."""

    group: Group
    name: str
    levels: Mapping[str, Share | None]  # None if withheld; of a measurement, only those who lack it
    patients: Mapping[str, int]  # of each level
    quartiles: Quartiles | None = None  # of a measurement; NaN if nobody has it
    measured: int = 0  # the patients behind the quartiles
    # The gate takes out the levels of too few patients, and quartiles that could identify someone.
    pooled: Share | None = None
    has_withheld_quartiles: bool = False

    def without_quartiles(self) -> "Characteristic":
        """Return a copy whose quartiles are withheld."""
        return replace(self, quartiles=None, has_withheld_quartiles=True)
