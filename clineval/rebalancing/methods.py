"""The corrections for imbalance, each of which fits a fresh classifier to one training fold.

They act between the preprocessing and the classifier, so the user's estimator is first split there.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import check_array
from sklearn.utils.validation import has_fit_parameter

from clineval.core.cases import Floats, Ints
from clineval.core.errors import InputError
from clineval.results.keys import UNCORRECTED
from clineval.results.wording import (
    quote,
)

THRESHOLD_SHIFT = "threshold_shift"  # fits nothing of its own, so it is not among FITTED_METHODS
NEIGHBOURS = 5  # the default of SMOTE and ADASYN


class CannotRunError(Exception):
    """A method does not suit these data or this estimator. The other methods go on."""


@dataclass(frozen=True)
class Learner:
    """The user's estimator as unfitted, seeded copies of its steps. The original is left as it is."""

    preprocessing: tuple[Any, ...]
    classifier: Any
    had_class_weight: bool

    @classmethod
    def from_estimator(cls, estimator: Any, seed: int) -> "Learner":
        """Copy and split an estimator. Seed what is not seeded, and remove any class weights."""
        if (
            isinstance(estimator, type)
            or not hasattr(estimator, "get_params")
            or not is_classifier(estimator)
        ):
            raise InputError(
                "estimator must be a scikit-learn classifier, such as LogisticRegression(), "
                f"got {estimator!r}.",
                option="estimator",
            )
        estimator = clone(estimator)
        unseeded = [
            key for key, value in _find_parameters(estimator, "random_state").items() if value is None
        ]
        weighted = [key for key, value in _find_parameters(estimator, "class_weight").items() if value]
        estimator.set_params(**dict.fromkeys(unseeded, seed), **dict.fromkeys(weighted, None))
        *preprocessing, classifier = _flatten_steps(estimator)
        samplers = [type(step).__name__ for step in preprocessing if hasattr(step, "fit_resample")]
        if samplers:
            raise InputError(
                f"The pipeline already resamples, with {samplers[0]}, so it has no uncorrected form. "
                "Take that step out: each method adds its own.",
                option="estimator",
            )
        return cls(tuple(preprocessing), classifier, had_class_weight=bool(weighted))

    @property
    def name(self) -> str:
        """The class names of the steps, as in "StandardScaler then LogisticRegression"."""
        return " then ".join(type(step).__name__ for step in (*self.preprocessing, self.classifier))

    @property
    def gives_probabilities(self) -> bool:
        """Whether the classifier has `predict_proba`."""
        return hasattr(self.classifier, "predict_proba")

    def preprocess(self, training: Any, truth: Any, held_out: Any) -> tuple[Any, Any]:
        """Return both sets of features after preprocessing, which learns from the training cases alone."""
        if not self.preprocessing:
            return training, held_out
        steps = clone(make_pipeline(*self.preprocessing))
        return steps.fit_transform(training, truth), steps.transform(held_out)


def _find_parameters(estimator: Any, name: str) -> dict[str, Any]:
    """Return the estimator's parameters of this name, and those of any estimator inside it."""
    return {key: value for key, value in estimator.get_params().items() if key.split("__")[-1] == name}


def _flatten_steps(estimator: Any) -> list[Any]:
    if isinstance(estimator, Pipeline):
        return [inner for _, step in estimator.steps for inner in _flatten_steps(step)]
    return [] if estimator in (None, "passthrough") else [estimator]


@dataclass(frozen=True, eq=False)
class TrainingFold:
    """The preprocessed training cases of one fold, with the settings that the methods need."""

    features: Any
    truth: Ints  # indexes `classes`, each of which has a case
    classes: tuple[str, ...]
    seed: int
    beta: float

    @property
    def sizes(self) -> Ints:
        """The number of cases of each class."""
        return np.bincount(self.truth)


def _fit_uncorrected(classifier: Any, training: TrainingFold) -> Any:
    return classifier.fit(training.features, training.truth)


def _fit_weighted(classifier: Any, training: TrainingFold, class_weights: Floats) -> Any:
    # A mean weight of 1 leaves the strength of any penalty as it was.
    class_weights = class_weights / class_weights[training.truth].mean()
    if has_fit_parameter(classifier, "sample_weight"):
        return classifier.fit(training.features, training.truth, sample_weight=class_weights[training.truth])
    parameters = _find_parameters(classifier, "class_weight")
    if not parameters:
        raise CannotRunError(f"{type(classifier).__name__} takes neither sample_weight nor class_weight")
    classifier.set_params(**{key: dict(enumerate(class_weights)) for key in parameters})
    return classifier.fit(training.features, training.truth)


def _fit_inverse_frequency(classifier: Any, training: TrainingFold) -> Any:
    return _fit_weighted(classifier, training, 1 / training.sizes)


def _fit_effective_number(classifier: Any, training: TrainingFold) -> Any:
    """Weight each class by the inverse of its effective number of cases (Cui et al., CVPR 2019)."""
    return _fit_weighted(classifier, training, (1 - training.beta) / (1 - training.beta**training.sizes))


def _fit_resampled(module: str, sampler_name: str, classifier: Any, training: TrainingFold) -> Any:
    """Fit after resampling with a sampler of imbalanced-learn, which need not be installed."""
    try:
        sampler_class = getattr(import_module(f"imblearn.{module}"), sampler_name)
    except ModuleNotFoundError as error:
        raise CannotRunError("They need imbalanced-learn: pip install imbalanced-learn") from error
    features, truth = sampler_class(random_state=training.seed).fit_resample(
        training.features, training.truth
    )
    return classifier.fit(features, truth)


def _fit_interpolated(sampler_name: str, classifier: Any, training: TrainingFold) -> Any:
    """Fit after oversampling with new cases that lie between neighbours."""
    rarest = int(training.sizes.argmin())
    if training.sizes[rarest] <= NEIGHBOURS:
        raise CannotRunError(
            f"Interpolating between {NEIGHBOURS} neighbours needs {NEIGHBOURS + 1} $cases of each class, "
            f"and a training fold has {training.sizes[rarest]} of "
            f"{quote('label', training.classes[rarest])}"
        )
    try:
        check_array(training.features, accept_sparse=True)
    except ValueError as error:
        raise CannotRunError("Interpolating needs features that are all numbers, with no blanks") from error
    return _fit_resampled("over_sampling", sampler_name, classifier, training)


FITTED_METHODS: dict[str, Callable[[Any, TrainingFold], Any]] = {
    UNCORRECTED: _fit_uncorrected,
    "class_weight": _fit_inverse_frequency,
    "effective_number": _fit_effective_number,
    "undersample": partial(_fit_resampled, "under_sampling", "RandomUnderSampler"),
    "oversample": partial(_fit_resampled, "over_sampling", "RandomOverSampler"),
    "smote": partial(_fit_interpolated, "SMOTE"),
    "adasyn": partial(_fit_interpolated, "ADASYN"),
}
