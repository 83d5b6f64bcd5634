"""The results table: every number, one row each."""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from math import isnan, nan
from typing import Any, Literal, NamedTuple

import pandas as pd

from clineval.results.caveats import OVER_RUNS, Caveat, CaveatKind
from clineval.results.keys import ALL_CASES, Group, View, difference_name
from clineval.results.methods import Method
from clineval.results.metrics import Metric

Direction = Literal["higher", "lower", ""]


class Key(NamedTuple):
    """What a row is about. A difference names the other rater, group or view that is taken from it."""

    metric: str
    rater: str
    label: str = ""
    group: Group = ALL_CASES
    view: View = ""
    versus: str = ""
    minus_group: Group | None = None
    minus_view: View | None = None
    threshold: float | None = None


class Spread(NamedTuple):
    """How a measure varies between runs, or between folds: those in which it is defined, two at least."""

    mean: float
    sd: float  # with n − 1 as the divisor
    lowest: float
    highest: float


def _note(caveats: Iterable[Caveat]) -> str:
    return "; ".join(map(str, caveats))


class Estimate(NamedTuple):
    key: Key
    metric: Metric
    estimate: float = nan
    conf_low: float = nan
    conf_high: float = nan
    p_value: float = nan
    numerator: float = nan
    denominator: float = nan
    cases: int = 0  # of all classes, on which the row was computed
    methods: tuple[Method, ...] = ()
    caveats: tuple[Caveat, ...] = ()
    is_difference: bool = False
    direction: Direction = ""  # of a clear difference: its interval leaves out zero, and not by multiplicity
    by_guessing: float = nan  # what one constant answer would score on the same cases
    spread: Spread | None = None  # between the runs of which it is the mean
    p_unadjusted: float = nan  # the same as `p_value`, unless that is adjusted for the number of tests
    readers: int = 0  # over whom it is a mean
    groups: tuple[Group, ...] = ()  # those that a test compares, from the most clearly better to the worse

    @property
    def is_over_runs(self) -> bool:
        return any(each.kind in OVER_RUNS for each in self.caveats)

    @property
    def defined(self) -> bool:
        return not isnan(self.estimate)

    def caveat(self, kind: CaveatKind) -> Caveat | None:
        return next((each for each in self.caveats if each.kind is kind), None)

    def with_caveat(self, caveat: Caveat) -> "Estimate":
        return self._replace(caveats=(*self.caveats, caveat))

    @property
    def note(self) -> str:
        return _note(self.caveats)


class Estimates:
    def __init__(self, rows: Iterable[Estimate], metrics: Iterable[Metric]) -> None:
        self._rows = list(rows)
        self._by_key = {row.key: row for row in self._rows}
        self.metrics = tuple(metrics)
        self._metric_names = {metric.name for metric in self.metrics}

    def __iter__(self) -> Iterator[Estimate]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def get(self, metric: str, rater: str, label: str = "", **keys: Any) -> Estimate | None:
        """The row with this `Key`; None if it was not computed. A name that is no metric raises."""
        if metric not in self._metric_names:
            raise KeyError(f'There is no metric "{metric}".')
        return self._by_key.get(Key(metric, rater, label, **keys))

    def along_thresholds(self, metric: str, rater: str, label: str = "", **keys: Any) -> list[Estimate]:
        rows = (self.get(metric, rater, label, threshold=at, **keys) for at in self._thresholds)
        return [row for row in rows if row]

    @cached_property
    def _thresholds(self) -> list[float]:
        return sorted({row.key.threshold for row in self._rows if row.key.threshold is not None})

    def like(self, row: Estimate, **changes: Any) -> Estimate | None:
        return self._by_key.get(row.key._replace(**changes))

    def frame(self) -> pd.DataFrame:
        """As `tidy()` and results.csv give it, with keys, methods and caveats written out."""
        rows, named = self._rows, cache(difference_name)
        keys = [row.key for row in rows]
        method_text = cache(lambda methods: "".join(method.value for method in methods))
        note_text = cache(_note)

        def texts(values: Iterable[str]) -> pd.Series:
            return pd.Series(list(values), dtype=str)

        def numbers(*names: str) -> dict[str, pd.Series]:
            return {name: pd.Series([getattr(row, name) for row in rows], dtype=float) for name in names}

        return pd.DataFrame(
            {
                "group": texts(named(key.group, key.minus_group) for key in keys),
                "view": texts(named(key.view, key.minus_view) for key in keys),
                **{
                    name: texts(getattr(key, name) for key in keys)
                    for name in ("rater", "versus", "metric", "label")
                },
                "threshold": pd.Series([key.threshold for key in keys], dtype=float),
                **numbers("estimate", "conf_low", "conf_high", "p_value"),
                "method": texts(method_text(row.methods) for row in rows),
                **numbers("numerator", "denominator"),
                "note": texts(note_text(row.caveats) for row in rows),
                "run_sd": pd.Series([row.spread.sd if row.spread else nan for row in rows], dtype=float),
                **numbers("p_unadjusted"),
            }
        )
