"""A measure is declared once. Tables, methods text and docs read the declaration."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clineval.core.cases import Flags, Floats
from clineval.measures.sample import Sample, Tally
from clineval.measures.unseen import NEITHER, GammaSource, Unseen, no_gamma
from clineval.results.methods import Method
from clineval.results.metrics import Metric

Compute = Callable[[Tally, Unseen], Floats]
Outcomes = NDArray[np.int8]  # cases by rows: 1 a success, 0 a failure, -1 not a trial
Counts = Callable[[Tally], tuple[Floats, Floats]]


class Fitted(NamedTuple):
    """One value of a measure that brings its own interval."""

    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan
    method: Method | None = None
    why_undefined: str = ""


@dataclass(frozen=True, eq=False)
class Measure(Metric):
    """A metric, and how to compute it."""

    # Either rows by replicates, with the unseen patients placed, or values with their own limits at a level.
    compute: Compute | None = None
    fit: Callable[[Sample, float], list[Fitted]] | None = None
    counts: Counts | None = None  # numerator and denominator
    binomial: bool = False  # the counts are successes and trials
    outcomes: Callable[[Sample], Outcomes] | None = None  # for paired tests
    # Where `outcomes` cannot tell: kinds of case, as cases by rows. A jackknife needs several of each.
    informative: Callable[[Sample], list[Flags]] | None = None
    applies: Callable[[Sample], bool] = lambda sample: True
    undefined: str | Callable[[Sample, int], str] = ""  # why a row has no value
    remark: Callable[[Sample], str] | None = None
    rests_on_class: bool = False  # the class's own cases limit its precision
    is_macro: bool = False  # a plain mean over classes
    is_graded: bool = False  # errors count by their size in grades, so a few large ones can outweigh the rest
    of_each_class: Compute | None = None  # what a macro average is the mean of, for its differences
    runs_high_by: Callable[[Tally], Floats] | None = None  # the likely bias in small classes, by part
    describes_mix: bool = False  # it has no sampling error when the class mix is fixed
    by_guessing: Callable[[Sample], float] | None = None  # what one constant answer scores
    bounds_in: Callable[[Sample], tuple[float, float]] | None = None  # where the study narrows the bounds
    # Whether `compute` may be given this sample with runs, and takes their mean faster than run by run.
    pools_runs: Callable[[Sample], bool] = lambda sample: False

    @cached_property
    def metric(self) -> Metric:
        """The description alone, which is all that the results keep."""
        described = Metric(*(getattr(self, field.name) for field in fields(Metric)))
        return replace(described, is_share=self.is_share or self.binomial)

    def applies_to(self, sample: Sample) -> bool:
        return any(map(self.applies, sample.each_run))

    def range_in(self, sample: Sample) -> tuple[float, float]:
        return self.bounds if self.bounds_in is None else self.bounds_in(sample)


MEASURES: list[Measure] = []


def value_of(compute: Compute, tally: Tally, side: int = NEITHER, gamma: GammaSource = no_gamma) -> Floats:
    """Computed once for each tally, however many contrasts ask."""
    key = (compute, side)
    if key not in tally.values:
        tally.values[key] = compute(tally, Unseen(tally.sample, side, gamma))
    return tally.values[key]


def measure(name: str, title: str, definition: str, **traits: Any) -> Callable[[Compute], Compute]:
    """Declare a measure whose interval comes from the resampler."""

    def declare(compute: Compute) -> Compute:
        MEASURES.append(Measure(name, title, definition, compute=compute, **traits))
        return compute

    return declare


def as_proportion(counts: Counts) -> dict[str, Any]:
    """The traits of a proportion. Its unseen patients are one failure and one success."""
    return {
        "counts": counts,
        "binomial": True,
        "compute": lambda tally, unseen: unseen.mean(*counts(tally)),
    }


def proportion(name: str, title: str, definition: str, **traits: Any) -> Callable[[Counts], Counts]:
    """Declare a proportion by its counts."""

    def declare(counts: Counts) -> Counts:
        MEASURES.append(Measure(name, title, definition, **as_proportion(counts) | traits))
        return counts

    return declare


def fitted(name: str, title: str, definition: str, **traits: Any) -> Callable[[Any], Any]:
    """Declare a measure with an analytic interval."""

    def declare(fit: Callable[[Sample, float], list[Fitted]]) -> Any:
        MEASURES.append(Measure(name, title, definition, fit=fit, better=None, **traits))
        return fit

    return declare


def described(name: str, title: str, definition: str, **traits: Any) -> None:
    """Declare a metric that is no function of one rater's sample, and whose analysis gives its rows."""
    MEASURES.append(Measure(name, title, definition, **traits))


def over_classes(values: Floats, classes: Flags, weight: Floats) -> Floats:
    """The plain mean over the chosen classes, as one row.

    Strata keep every class in every replicate. Only among left-out patients can a class have no weight.
    """
    if classes.all() and weight.all():
        return values.mean(axis=0, keepdims=True)
    held = weight[classes] > 0
    return np.sum(values[classes], axis=0, where=held, keepdims=True) / held.sum(axis=0)


def mean_of(classes: Flags) -> str:
    count = int(classes.sum())
    return f"mean of {count} {'class' if count == 1 else 'classes'}"
