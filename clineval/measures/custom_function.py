"""Call a function of the user's that has the signature of a scikit-learn metric.

It is called once for each replicate, with the replicate's weights as `sample_weight`.
"""

import inspect
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clineval.core.cases import Floats, Ints
from clineval.core.errors import InputError
from clineval.measures.bins import Bins
from clineval.measures.sample import Sample, Tally, memoize
from clineval.measures.unseen import Unseen
from clineval.results.metrics import Needs

MetricFunction = Callable[..., Any]

# How a function shows that its value is undefined, as in a subgroup that lacks a class.
_UNDEFINED = (ValueError, ArithmeticError, LookupError)


def unwrap_partial(function: MetricFunction) -> MetricFunction:
    """Return the function that a partial wraps, or else the function itself."""
    return function.func if isinstance(function, partial) else function


def get_function_name(function: MetricFunction) -> str:
    """Return a function's own name, or "custom" if it has none."""
    name = getattr(unwrap_partial(function), "__name__", "")
    return name if name.isidentifier() else "custom"


def get_second_parameter(function: MetricFunction) -> str:
    """Return the name of the parameter that takes the predictions."""
    return next(iter(list(inspect.signature(function).parameters)[1:]), "")


def find_needs(function: MetricFunction) -> Needs:
    """Return what the function takes, by the name of its second parameter, as scikit-learn names them."""
    second = get_second_parameter(function)
    # In older releases of scikit-learn, log loss calls its probabilities y_pred.
    if "prob" in second or get_function_name(function) in ("log_loss", "d2_log_loss_score"):
        return "probabilities"
    return "scores" if "score" in second or "decision" in second else "calls"


def decode_classes(classes: tuple[str, ...], as_text: bool) -> NDArray[Any]:
    """Return the labels as the user's code has them: booleans or whole numbers, unless they were text."""
    if not as_text and set(classes) <= {"False", "True"}:
        return np.array([name == "True" for name in classes])
    if not as_text and all(re.fullmatch(r"0|-?[1-9]\d{0,17}", name) for name in classes):
        return np.array([int(name) for name in classes])
    return np.array(classes)


class _Cells(NamedTuple):
    """Each pair of a truth and a call that occurs. To pass these is far quicker than to pass each case."""

    truth: Ints
    calls: Ints
    bins: Bins


@memoize
def _find_cells(sample: Sample) -> _Cells:
    cells, case_cells = np.unique(sample.truth * sample.n_classes + sample.calls, return_inverse=True)
    return _Cells(
        cells // sample.n_classes, cells % sample.n_classes, sample.build_bins(case_cells, len(cells))
    )


@dataclass(frozen=True, eq=False)
class CustomFunction:
    """A function of the user's, with what it takes.

    Attributes:
        name: The name of its metric.
        function: The function.
        needs: Whether it takes calls, scores or probabilities.
        labels: The label of each class, as the function is to get it.
        positive: Of two classes, the index of the one whose score it takes. By default the greater label's.
    """

    name: str
    function: MetricFunction
    needs: Needs
    labels: NDArray[Any]
    positive: int | None = None

    def lacks_answers(self, sample: Sample) -> bool:
        """Return whether a case has no call. Any stand-in would be taken for a further class."""
        return self.needs == "calls" and bool((sample.calls < 0).any())

    def _list_predictions(self, sample: Sample) -> NDArray[Any]:
        """Return each case's label or, as scikit-learn takes them, its scores by sorted label."""
        if self.needs == "calls":
            return self.labels[sample.calls]
        scored = np.flatnonzero(sample.probabilities.outputs)
        columns = scored[np.argsort(self.labels[scored])]
        if len(columns) > 2:
            return sample.probabilities.values[:, columns]
        return sample.probabilities.values[:, columns[-1] if self.positive is None else self.positive]

    def _call(self, truth: NDArray[Any], predictions: NDArray[Any], weights: Floats) -> float:
        """Return the function's value. It gets copies, which it is free to change."""
        value = self.function(truth.copy(), predictions.copy(), sample_weight=weights.astype(float))
        if np.size(value) != 1:
            raise TypeError(f"it must return one number, and returned {np.size(value)}")
        return float(np.asarray(value).item())

    def _explain(self, error: Exception) -> InputError:
        given = "scores, with a column for each class in sorted order, or with two, that of pos_label"
        if self.needs == "calls":
            given = "predicted labels. For probabilities, name its second parameter y_proba or y_score"
        cause = f"{type(error).__name__}: {str(error).rstrip('.')}"
        return InputError(
            f'The function for "{self.name}" failed with {cause}. It must work on any selection of the '
            f"cases, and was given {given}.",
            option="metrics",
        )

    def call_on_cases(self, sample: Sample) -> float:
        """Return the function's value with an entry for each case. Raise if it fails for any reason."""
        try:
            return self._call(self.labels[sample.truth], self._list_predictions(sample), sample.case_weights)
        except Exception as error:
            raise self._explain(error) from error

    def compute(self, tally: Tally, unseen: Unseen) -> Floats:
        """Return one row of replicates. No unseen patient can be placed in a function that is not ours."""
        sample, positions = tally.sample, np.arange(tally.weights.shape[1])
        if self.lacks_answers(sample):
            return np.full((1, len(positions)), np.nan)
        if self.needs == "calls":
            cells = _find_cells(sample)
            truth, predictions = self.labels[cells.truth], self.labels[cells.calls]
            # Most columns of a jackknife are then alike.
            columns, positions = np.unique((cells.bins @ tally.weights).T, axis=0, return_inverse=True)
        else:
            truth, predictions = self.labels[sample.truth], self._list_predictions(sample)
            columns = tally.weights[sample.rows].T
        values = np.full(len(columns), np.nan)
        with warnings.catch_warnings(action="ignore"):  # or each would come thousands of times
            for index, weights in enumerate(columns):
                try:
                    values[index] = self._call(truth, predictions, weights)
                except _UNDEFINED:
                    continue
                except Exception as error:
                    raise self._explain(error) from error
        return values[positions.reshape(1, -1)]
