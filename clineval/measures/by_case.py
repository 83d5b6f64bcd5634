"""Measures of a reader study. Each is a ratio of two sums over cases, so it only says what a case adds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from clineval.core.cases import Flags, Floats, Rater
from clineval.measures.measure import MEASURES, Measure
from clineval.measures.sample import Sample, Tally, kept
from clineval.measures.unseen import Unseen

# What each case adds to the numerator and to the denominator, with a column for each threshold, if any.
Parts = Callable[[Sample], tuple[Floats | Flags, Floats | Flags | float]]
Extremes = Callable[[Sample], tuple[float, float]]


def is_right(sample: Sample, rater: Rater) -> Flags:
    return rater.calls[sample.rows] == sample.truth


def among_the_highest(values: Floats, counts: Floats) -> Floats:
    """Cases by counts: 1 for so many of the highest values. Those that tie for the last places share them."""
    ordered = np.sort(values)
    first, last = (np.searchsorted(ordered, values, side)[:, None] for side in ("left", "right"))
    return np.clip((counts - (len(values) - last)) / (last - first), 0, 1)


class _Terms(NamedTuple):
    added: Floats  # cases by rows
    counted: Floats  # the same, or one column for all rows
    summing: Floats  # both, as `Tally.bulk_sums` takes them


@dataclass(frozen=True, eq=False)
class _Ratio:
    parts: Parts
    ends: Extremes
    is_share: bool

    def _of_cases(self, sample: Sample) -> _Terms:
        known = _known(sample)
        if self.parts not in known:
            added, counted = (
                np.reshape(each if np.ndim(each) else np.full(len(sample), each), (len(sample), -1))
                for each in self.parts(sample)
            )
            known[self.parts] = _Terms(
                added, counted, sample.spread(np.hstack([added, counted], dtype=float))
            )
        return known[self.parts]

    def counts(self, tally: Tally) -> tuple[Floats, Floats]:
        terms = self._of_cases(tally.sample)
        if self.parts not in tally.values:
            tally.values[self.parts] = tally.bulk_sums(terms.summing)
        sums, rows = tally.values[self.parts], terms.added.shape[1]
        return sums[:rows], sums[rows:] if len(sums) == 2 * rows else sums[rows:].repeat(rows, axis=0)

    def compute(self, tally: Tally, unseen: Unseen) -> Floats:
        return unseen.mean(*self.counts(tally), *self.ends(tally.sample))

    def informative(self, sample: Sample) -> list[Flags]:
        added, counted, _ = self._of_cases(sample)
        is_counted, is_success = np.broadcast_to(counted > 0, added.shape), 2 * added >= counted
        return [is_counted & is_success, is_counted & ~is_success] if self.is_share else [is_counted]

    def declare(self, name: str, title: str, definition: str, **traits: Any) -> Parts:
        own: dict[str, Any] = {
            "compute": self.compute,
            "counts": self.counts,
            "informative": self.informative,
        }
        MEASURES.append(
            Measure(name, title, definition, needs="reads", binomial=self.is_share, **own | traits)
        )
        return self.parts


@kept
def _known(sample: Sample) -> dict[Parts, _Terms]:
    return {}


def share_of_reads(name: str, title: str, definition: str, **traits: Any) -> Callable[[Parts], Parts]:
    return lambda parts: _Ratio(parts, lambda sample: (0, 1), True).declare(name, title, definition, **traits)


def mean_of_reads(
    name: str, title: str, definition: str, ends: Extremes, **traits: Any
) -> Callable[[Parts], Parts]:
    """`ends` are the least and the most that an unseen patient could add."""
    traits = {"better": None, "decimals": 2} | traits
    return lambda parts: _Ratio(parts, ends, False).declare(name, title, definition, **traits)
