"""The corrections. Each fits a fresh classifier to one training fold."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import has_fit_parameter

from clineval.inputs.cases import Floats, Ints
from clineval.rebalancing.learner import parameters_called
from clineval.results.keys import UNCORRECTED
from clineval.results.quotes import quote

THRESHOLD_SHIFT = "threshold_shift"
NEIGHBOURS = 5


class CannotRunError(Exception):
    """A method does not suit these data or this estimator. The other methods go on."""


@dataclass(frozen=True, eq=False)
class Training:
    features: Any
    truth: Ints  # indexes `classes`, each of which has a case
    classes: tuple[str, ...]
    seed: int
    beta: float

    @property
    def sizes(self) -> Ints:
        return np.bincount(self.truth)


def _uncorrected(classifier: Any, training: Training) -> Any:
    return classifier.fit(training.features, training.truth)


def _weighted(classifier: Any, training: Training, by_class: Floats) -> Any:
    # A mean weight of 1 leaves the strength of any penalty as it was.
    by_class = by_class / by_class[training.truth].mean()
    if has_fit_parameter(classifier, "sample_weight"):
        return classifier.fit(training.features, training.truth, sample_weight=by_class[training.truth])
    if keys := parameters_called("class_weight", classifier):
        return _uncorrected(
            classifier.set_params(**{key: dict(enumerate(by_class)) for key in keys}), training
        )
    raise CannotRunError(f"{type(classifier).__name__} takes neither sample_weight nor class_weight")


def _class_weight(classifier: Any, training: Training) -> Any:
    return _weighted(classifier, training, 1 / training.sizes)


def _effective_number(classifier: Any, training: Training) -> Any:
    """Cui et al., CVPR 2019."""
    return _weighted(classifier, training, (1 - training.beta) / (1 - training.beta**training.sizes))


def _resampled(module: str, sampler: str, classifier: Any, training: Training) -> Any:
    try:
        make_sampler = getattr(import_module(f"imblearn.{module}"), sampler)
    except ModuleNotFoundError as error:
        raise CannotRunError("They need imbalanced-learn: pip install imbalanced-learn") from error
    return classifier.fit(
        *make_sampler(random_state=training.seed).fit_resample(training.features, training.truth)
    )


def _undersample(classifier: Any, training: Training) -> Any:
    return _resampled("under_sampling", "RandomUnderSampler", classifier, training)


def _oversample(classifier: Any, training: Training) -> Any:
    return _resampled("over_sampling", "RandomOverSampler", classifier, training)


def _require_neighbours(training: Training) -> None:
    rarest = int(training.sizes.argmin())
    if training.sizes[rarest] <= NEIGHBOURS:
        raise CannotRunError(
            f"Interpolating between {NEIGHBOURS} neighbours needs {NEIGHBOURS + 1} cases of each class, "
            f"and a training fold has {training.sizes[rarest]} of "
            f"{quote('label', training.classes[rarest])}"
        )
    try:
        check_array(training.features, accept_sparse=True)
    except ValueError as error:
        raise CannotRunError("Interpolating needs features that are all numbers, with no blanks") from error


def _smote(classifier: Any, training: Training) -> Any:
    _require_neighbours(training)
    return _resampled("over_sampling", "SMOTE", classifier, training)


def _adasyn(classifier: Any, training: Training) -> Any:
    _require_neighbours(training)
    return _resampled("over_sampling", "ADASYN", classifier, training)


FITTED_METHODS: dict[str, Callable[[Any, Training], Any]] = {
    UNCORRECTED: _uncorrected,
    "class_weight": _class_weight,
    "effective_number": _effective_number,
    "undersample": _undersample,
    "oversample": _oversample,
    "smote": _smote,
    "adasyn": _adasyn,
}
