"""The results table: every number, one row each."""

from collections.abc import Iterable, Iterator
from math import isnan, nan
from typing import NamedTuple

import pandas as pd


class Estimate(NamedTuple):
    group: str = ""
    view: str = ""
    rater: str = ""
    versus: str = ""
    metric: str = ""
    label: str = ""
    threshold: float = nan
    estimate: float = nan
    conf_low: float = nan
    conf_high: float = nan
    p_value: float = nan
    method: str = ""
    numerator: float = nan
    denominator: float = nan
    note: str = ""

    @property
    def defined(self) -> bool:
        return not isnan(self.estimate)

    def noting(self, note: str) -> "Estimate":
        return self._replace(note="; ".join(filter(None, [self.note, note])))


class Estimates:
    def __init__(self, rows: Iterable[Estimate]) -> None:
        self._rows = list(rows)
        self._by_key: dict[tuple[str, ...], list[Estimate]] = {}
        for row in self._rows:
            self._by_key.setdefault(row[:6], []).append(row)

    def __iter__(self) -> Iterator[Estimate]:
        return iter(self._rows)

    def get(
        self,
        metric: str,
        rater: str,
        label: str = "",
        *,
        group: str = "",
        view: str = "",
        versus: str = "",
        threshold: float | None = None,
    ) -> Estimate | None:
        """The one row with these keys; None if it was not computed."""
        rows = self._by_key.get((group, view, rater, versus, metric, label), [])
        if threshold is None:
            return next((row for row in rows if isnan(row.threshold)), None)
        return next((row for row in rows if row.threshold == threshold), None)

    def along_thresholds(
        self, metric: str, rater: str, label: str = "", *, group: str = "", view: str = "", versus: str = ""
    ) -> list[Estimate]:
        rows = self._by_key.get((group, view, rater, versus, metric, label), [])
        return [row for row in rows if not isnan(row.threshold)]

    def frame(self) -> pd.DataFrame:
        columns = zip(*self._rows, strict=True) if self._rows else [()] * len(Estimate._fields)
        kinds = Estimate.__annotations__.items()
        return pd.DataFrame(
            {name: pd.Series(values, dtype=kind) for (name, kind), values in zip(kinds, columns, strict=True)}
        )
