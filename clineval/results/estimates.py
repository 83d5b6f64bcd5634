"""The table of results, with one row for each number, and the caveats that its rows may have."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property
from math import isnan, nan
from typing import Any, Literal, NamedTuple

import pandas as pd

from clineval.results.keys import ALL_CASES, Group, View, name_difference
from clineval.results.metrics import Method, Metric
from clineval.results.wording import mark_number, render_wording

Direction = Literal["higher", "lower", ""]


class CaveatKind(Enum):
    """A kind of caveat. Its value is its wording, with a field for each detail and {s} for a plural."""

    UNDEFINED = "{0}"  # why, as the measure declares it
    REMARK = "{0!s}"  # the measure's own, such as the classes in an average; !s keeps the two kinds apart
    FEW_CASES = "only {0} $case{s}"
    NO_SPREAD = "these $cases show no variation, so this interval understates the uncertainty"
    UNADJUSTED_P = "unadjusted p = {0:.3g}"
    ADJUSTED_P = "p = {0:.3g} with Holm's adjustment for {1} comparisons"
    P_AGAINST_GUESSING = "p is one-sided, against the no-information rate"
    ONE_READER = "one $reader"
    MEAN_OF_READERS = "mean of {0} $readers"
    READERS_HAD_UNLIKE_CLASSES = "each over the classes that the $reader had"
    MEAN_OF_RUNS = "mean of {0} runs"  # keep these words: `earlier` finds them in stored results
    MEAN_OF_RUN_PAIRS = "mean of {0} pairs of runs"
    DIFFERENCE_OF_MEANS = "from means over runs"
    SOME_RUNS = "defined in only {0} of {1} runs, and averaged over those"
    POOLED_READS = "all $readers' paired reads"
    READS_OF_READERS = "all reads of {0} $reader{s}"
    BETWEEN_READERS = "{0} against {1} $readers"
    FROM_UNAIDED_READS = "estimated from the unaided reads, and not observed"
    NON_INFERIOR = "non-inferior at a margin of {0:g}"
    NON_INFERIORITY_NOT_SHOWN = "non-inferiority not shown at a margin of {0:g}"
    SHARED_CLASSES = "over the classes that both groups hold ({0} of {1}), on the $cases of those"
    SHARED_OUTPUTS = "over the classes that both models score ({0} of {1}), on the $cases of those"
    NO_SHARED_CLASS = "the groups have no class in common"
    GROUPS_TESTED = "{0} groups, {1} patients, df = {2}"
    QUADRATIC_WEIGHTS = "quadratic weights"
    TWO_CALLS = "$cases with two or more diagnoses"
    SCORED_WITH_TWO_CALLS = "scored $cases with two or more diagnoses"
    LACKS_TARGET_CLASSES = "no such $case of {0}, which the target mix needs"
    CORRECTED_TO_OWN_MIX = "corrected to this study's own class mix; predictions follow the new probabilities"
    CORRECTED_TO_TARGET = (
        "corrected to, and weighted to, the target mix; predictions follow the new probabilities"
    )
    CORRECTED_AS_TUNED = "corrected as on the tuning cohort; predictions follow the new probabilities"
    FITTED = "recalibration sets this to its ideal value, so it is no result"
    BEST_OF = "best of {0} candidates"
    UNRANKED = "no {0} for {1}"
    NOT_A_TEST = "the choices were made on these $cases, so this is no test"
    AMONG_THE_ANSWERED = "among the answered"
    BOTH_ANSWERED = "on the $cases that both answered"
    AT_CLASS_THRESHOLD = "at the class's own threshold"
    AIM = "for {0} of at least {1:g}"
    AIM_NOT_SHOWN = "{0} of {1:g} could not be shown on {2} patients; that would take about {3}"
    AIM_OUT_OF_REACH = "{0} of {1:g} could not be shown on {2} patients, and more are unlikely to help"


_OVER_RUNS = (
    CaveatKind.MEAN_OF_RUNS,
    CaveatKind.MEAN_OF_RUN_PAIRS,
    CaveatKind.DIFFERENCE_OF_MEANS,
    CaveatKind.SOME_RUNS,
)
MARGIN_VERDICTS = (CaveatKind.NON_INFERIOR, CaveatKind.NON_INFERIORITY_NOT_SHOWN)


@dataclass(frozen=True)
class _MarkedDetail:
    """A caveat's detail, which formats as its value does and marks a number as one."""

    value: str | float

    def __format__(self, spec: str) -> str:
        text = format(self.value, spec)
        return text if isinstance(self.value, str) else mark_number(text)

    def __str__(self) -> str:
        return format(self)


class Caveat(NamedTuple):
    """Something that must be known beside a number. Code asks for its kind, and never searches its words.

    >>> print(Caveat(CaveatKind.FEW_CASES, (3,)))
    only 3 cases
    """

    kind: CaveatKind
    details: tuple[str | float, ...] = ()  # numbers, or our own words, which `quote` any of the user's

    @property
    def wording(self) -> str:
        """Its words, with the marks and placeholders that `render_wording` resolves."""
        details = map(_MarkedDetail, self.details)
        return self.kind.value.format(*details, s="" if self.details == (1,) else "s")

    def __str__(self) -> str:
        return render_wording(self.wording)


def make_caveat(kind: CaveatKind, *details: str | float) -> Caveat:
    """Return a caveat whose details fill the fields of its kind's wording, in order."""
    return Caveat(kind, details)


def _format_caveats(caveats: Iterable[Caveat]) -> str:
    return "; ".join(map(str, caveats))


class Key(NamedTuple):
    """What a row of the results is about.

    Attributes:
        metric: The metric's name.
        rater: The model or the reader, or a name of ours such as that of the average reader.
        label: The class, if the metric has a value for each.
        group: The cases.
        view: The way in which they are looked at.
        versus: The other rater, of a difference or an agreement between raters.
        minus_group: The group that is subtracted, of a difference between groups.
        minus_view: The view that is subtracted, of a difference between views.
        threshold: The threshold, if the metric has a value for each.
    """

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


class Estimate(NamedTuple):
    """One row of the results. A number that does not apply, or is undefined, is NaN.

    Attributes:
        key: What the row is about.
        metric: The description of `key.metric`.
        estimate: The value.
        conf_low: The lower limit of its interval.
        conf_high: The upper limit.
        p_value: That of its test, after any adjustment for the number of tests.
        numerator: The count above the line, if the value is a ratio of counts.
        denominator: The count below it.
        cases: How many cases, of all classes, the row was computed on.
        methods: How the interval and the p value were made.
        caveats: What must be known beside the value, or why there is none.
        is_difference: Whether the value is one result less another.
        direction: Of a clear difference, which way it goes. Clear means that its interval leaves out zero,
            and not merely because many were compared.
        by_guessing: What one constant answer would score on the same cases.
        spread: How the value varies between the runs of which it is the mean.
        p_unadjusted: The same as `p_value`, unless that is adjusted.
        readers: How many readers the value is a mean over.
        groups: The groups that a test compares, from the most clearly better to the worse.
        fewest_patients: The patients that the row is about or, in a guarded view and if they are fewer,
            those that it leaves out. The gate reads this.
    """

    key: Key
    metric: Metric
    estimate: float = nan
    conf_low: float = nan
    conf_high: float = nan
    p_value: float = nan
    numerator: float = nan
    denominator: float = nan
    cases: int = 0
    methods: tuple[Method, ...] = ()
    caveats: tuple[Caveat, ...] = ()
    is_difference: bool = False
    direction: Direction = ""
    by_guessing: float = nan
    spread: Spread | None = None
    p_unadjusted: float = nan
    readers: int = 0
    groups: tuple[Group, ...] = ()
    fewest_patients: int | None = None

    @property
    def is_over_runs(self) -> bool:
        """Whether the value comes from a mean over a model's runs."""
        return any(caveat.kind in _OVER_RUNS for caveat in self.caveats)

    @property
    def n_patients(self) -> int:
        """`fewest_patients` or, if a question built the row without that count, its cases."""
        return self.cases if self.fewest_patients is None else self.fewest_patients

    @property
    def is_defined(self) -> bool:
        """Whether the row has a value."""
        return not isnan(self.estimate)

    @property
    def note(self) -> str:
        """The caveats as results.csv writes them. A report prints each with `Report.render` instead."""
        return _format_caveats(self.caveats)

    def get_caveat(self, kind: CaveatKind) -> Caveat | None:
        """Return the row's first caveat of this kind, or None."""
        return next((caveat for caveat in self.caveats if caveat.kind is kind), None)

    @property
    def margin_verdict(self) -> Caveat | None:
        """The caveat that says whether non-inferiority was shown, or None if it was not tested."""
        return next(filter(None, map(self.get_caveat, MARGIN_VERDICTS)), None)

    def with_caveat(self, caveat: Caveat) -> "Estimate":
        """Return a copy of the row with one more caveat."""
        return self._replace(caveats=(*self.caveats, caveat))


class Estimates:
    """All rows of the results, in order, and found by key. `metrics` are all those that are declared."""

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
        """Return the row with these fields of `Key`, or None. A name that is no metric raises `KeyError`."""
        if metric not in self._metric_names:
            raise KeyError(f'There is no metric "{metric}".')
        return self._by_key.get(Key(metric, rater, label, **keys))

    def get_related(self, row: Estimate, **changes: Any) -> Estimate | None:
        """Return the row whose key is that of `row` with these fields changed, or None."""
        return self._by_key.get(row.key._replace(**changes))

    def get_along_thresholds(self, metric: str, rater: str, label: str = "", **keys: Any) -> list[Estimate]:
        """Return the rows with these fields of `Key` at every threshold, from the lowest up."""
        rows = (self.get(metric, rater, label, threshold=threshold, **keys) for threshold in self._thresholds)
        return [row for row in rows if row]

    @cached_property
    def _thresholds(self) -> list[float]:
        return sorted({row.key.threshold for row in self._rows if row.key.threshold is not None})

    def to_frame(self) -> pd.DataFrame:
        """Return the table as `tidy()` and results.csv give it, with keys, methods and caveats as text."""
        rows = self._rows
        keys = [row.key for row in rows]
        # Most rows share these texts with many others.
        format_name = cache(name_difference)
        format_methods = cache(lambda methods: "".join(method.value for method in methods))
        format_note = cache(_format_caveats)

        def to_texts(values: Iterable[str]) -> pd.Series:
            return pd.Series(list(values), dtype=str)

        def get_numbers(*names: str) -> dict[str, pd.Series]:
            return {name: pd.Series([getattr(row, name) for row in rows], dtype=float) for name in names}

        return pd.DataFrame(
            {
                "group": to_texts(format_name(key.group, key.minus_group) for key in keys),
                "view": to_texts(format_name(key.view, key.minus_view) for key in keys),
                "rater": to_texts(key.rater for key in keys),
                "versus": to_texts(key.versus for key in keys),
                "metric": to_texts(key.metric for key in keys),
                "label": to_texts(key.label for key in keys),
                "threshold": pd.Series([key.threshold for key in keys], dtype=float),
                **get_numbers("estimate", "conf_low", "conf_high", "p_value"),
                "method": to_texts(format_methods(row.methods) for row in rows),
                **get_numbers("numerator", "denominator"),
                "note": to_texts(format_note(row.caveats) for row in rows),
                "run_sd": pd.Series([row.spread.sd if row.spread else nan for row in rows], dtype=float),
                **get_numbers("p_unadjusted"),
            }
        )
