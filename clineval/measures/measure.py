"""The `Measure` type, and the decorators that declare one. Tables, text and docs read the declaration.

Each decorator takes a name, a title and a definition, and any other field of `Measure` by keyword.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clineval.core.cases import Flags, Floats
from clineval.measures.sample import Sample, Tally
from clineval.measures.unseen import NEITHER, GammaSource, Unseen, draw_zeros
from clineval.results.metrics import Method, Metric

UNBOUNDED = (-np.inf, np.inf)

Outcomes = NDArray[np.int8]  # cases by rows: 1 a success, 0 a failure, or NOT_A_TRIAL
NOT_A_TRIAL = np.int8(-1)


class FittedValue(NamedTuple):
    """One value of a measure that brings its own interval."""

    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan
    method: Method | None = None
    why_undefined: str = ""


ComputeFunction = Callable[[Tally, Unseen], Floats]  # returns rows by replicates
CountFunction = Callable[[Tally], tuple[Floats, Floats]]  # returns numerators and denominators
FitFunction = Callable[[Sample, float], list[FittedValue]]  # takes the confidence level


@dataclass(frozen=True, eq=False)
class Measure(Metric):
    """A metric, and how to compute it."""

    # A measure has `compute` if the resampler gives its limits, and `fit` if it brings its own.
    compute: ComputeFunction | None = None
    fit: FitFunction | None = None
    counts: CountFunction | None = None
    binomial: bool = False  # the counts are successes and trials
    outcomes: Callable[[Sample], Outcomes] | None = None  # for paired tests
    # Masks, as cases by rows, of the kinds of case of which a jackknife needs several. By default these are
    # the successes and the failures.
    informative_cases: Callable[[Sample], list[Flags]] | None = None
    applies: Callable[[Sample], bool] = lambda sample: True
    undefined: str | Callable[[Sample, int], str] = ""  # why a row has no value
    remark: Callable[[Sample], str] | None = None
    rests_on_class: bool = False  # the class's own cases limit its precision
    is_macro: bool = False  # a plain mean over classes
    is_graded: bool = False  # errors count by their size in grades, so a few large ones can outweigh the rest
    of_each_class: ComputeFunction | None = None  # what a macro average is the mean of, for its differences
    # The likely upward bias from small classes: of each class for a macro average, otherwise of each row.
    bias: Callable[[Tally], Floats] | None = None
    describes_mix: bool = False  # it has no sampling error when the class mix is fixed
    by_guessing: Callable[[Sample], float] | None = None  # what one constant answer scores
    sample_bounds: Callable[[Sample], tuple[float, float]] | None = None  # where a study narrows `bounds`
    # Whether `compute` may be given this sample with runs, and takes their mean faster than run by run.
    can_pool_runs: Callable[[Sample], bool] = lambda sample: False

    @cached_property
    def metric(self) -> Metric:
        """The description alone, which is all that the results keep."""
        metric = Metric(**{field.name: getattr(self, field.name) for field in fields(Metric)})
        return replace(metric, is_share=self.is_share or self.binomial)

    def applies_to(self, sample: Sample) -> bool:
        """Return whether the measure makes sense for the sample, or for any of its runs."""
        return any(self.applies(run) for run in sample.runs_or_self)

    def get_bounds(self, sample: Sample) -> tuple[float, float]:
        """Return the least and the greatest value that the measure can take in this sample."""
        return self.bounds if self.sample_bounds is None else self.sample_bounds(sample)


MEASURES: list[Measure] = []


def compute_once(
    compute: ComputeFunction, tally: Tally, side: int = NEITHER, gamma: GammaSource = draw_zeros
) -> Floats:
    """Return a measure's rows by replicates, cached on the tally for the other contrasts that need them."""
    key = (compute, side)
    if key not in tally.cache:
        tally.cache[key] = compute(tally, Unseen(tally.sample, side, gamma))
    return tally.cache[key]


def declare_metric(name: str, title: str, definition: str, **traits: Any) -> None:
    """Add a metric to the catalogue. If it has no `compute` or `fit`, an analysis must give its rows."""
    MEASURES.append(Measure(name, title, definition, **traits))


def measure(
    name: str, title: str, definition: str, **traits: Any
) -> Callable[[ComputeFunction], ComputeFunction]:
    """Declare the decorated function as a measure whose interval comes from the resampler."""

    def declare(compute: ComputeFunction) -> ComputeFunction:
        declare_metric(name, title, definition, compute=compute, **traits)
        return compute

    return declare


def make_proportion_traits(counts: CountFunction) -> dict[str, Any]:
    """Return the fields of a `Measure` that is a proportion. Its unseen patient fails or succeeds."""
    return {
        "counts": counts,
        "binomial": True,
        "compute": lambda tally, unseen: unseen.mean(*counts(tally)),
    }


def proportion(
    name: str, title: str, definition: str, **traits: Any
) -> Callable[[CountFunction], CountFunction]:
    """Declare a proportion, by a function that returns its successes and its trials."""

    def declare(counts: CountFunction) -> CountFunction:
        declare_metric(name, title, definition, **make_proportion_traits(counts) | traits)
        return counts

    return declare


def fitted_measure(
    name: str, title: str, definition: str, **traits: Any
) -> Callable[[FitFunction], FitFunction]:
    """Declare a measure by a function that returns each row's estimate with its own limits."""

    def declare(fit: FitFunction) -> FitFunction:
        declare_metric(name, title, definition, fit=fit, better=None, **traits)
        return fit

    return declare


def macro_average(values: Floats, class_mask: Flags, class_totals: Floats) -> Floats:
    """Return the plain mean of `values` over the classes of the mask, as one row.

    A class whose total is 0 is left out of that replicate's mean. That happens only among left-out
    patients, since strata keep every class in every resample.
    """
    if class_mask.all() and class_totals.all():
        return values.mean(axis=0, keepdims=True)
    has_weight = class_totals[class_mask] > 0
    return np.sum(values[class_mask], axis=0, where=has_weight, keepdims=True) / has_weight.sum(axis=0)


def describe_macro_average(class_mask: Flags) -> str:
    """Return a remark such as "mean of 12 classes"."""
    count = int(class_mask.sum())
    return f"mean of {count} {'class' if count == 1 else 'classes'}"
