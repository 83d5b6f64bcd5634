"""The counts that are reported for the differentials, beside their estimates."""

from typing import NamedTuple

from clineval.results.keys import RaterKey
from clineval.results.summaries import Share


class DifferentialPair(NamedTuple):
    """Two classes that stand in the same differential."""

    key: RaterKey
    first: str
    second: str
    of_lists: Share  # the differentials that hold both
    holds_truth: Share  # of those, the ones whose true class is one of the two
