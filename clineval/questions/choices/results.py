"""The counts that are reported for the differentials, beside their estimates."""

from typing import NamedTuple

from clineval.results.counts import Share
from clineval.results.keys import Place


class DifferentialPair(NamedTuple):
    """Two classes that stand in the same differential."""

    place: Place
    first: str
    second: str
    of_lists: Share  # the differentials that hold both
    holds_truth: Share  # of those, the ones whose true class is one of the two


Pair = DifferentialPair  # RENAMED
