"""What is counted of the differentials, beside their estimates."""

from typing import NamedTuple

from clineval.results.counts import Share
from clineval.results.keys import Place


class Pair(NamedTuple):
    """Two classes that stand in the same differential."""

    place: Place
    first: str
    second: str
    of_lists: Share
    holds_truth: Share  # of those lists, the ones whose true class is one of the two
