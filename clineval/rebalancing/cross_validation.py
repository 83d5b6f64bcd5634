"""Make out-of-fold predictions under each method."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from sklearn.utils import _safe_indexing  # public, despite its underscore
from tqdm import tqdm

from clineval.core.cases import Cases, Floats, Ints
from clineval.core.errors import InputError
from clineval.rebalancing.methods import (
    FITTED_METHODS,
    THRESHOLD_SHIFT,
    CannotRunError,
    Learner,
    TrainingFold,
)
from clineval.results.keys import UNCORRECTED


@dataclass(frozen=True)
class Failure:
    """Why a method was not run."""

    reason: str
    message: str = ""  # another library's, which may quote a cell and so is not published


@dataclass(frozen=True)
class FoldSettings:
    """The number of folds, the seed, and the beta of `effective_number`."""

    folds: int = 5
    seed: int = 1
    beta: float = 0.999

    def __post_init__(self) -> None:
        if not (isinstance(self.folds, Integral) and self.folds >= 2):
            raise InputError(f"folds must be a whole number of at least 2, got {self.folds}.", option="folds")
        if not 0 < self.beta < 1:
            raise InputError(
                f"beta must be above 0 and under 1, such as 0.999, got {self.beta}.", option="beta"
            )


@dataclass(frozen=True, eq=False)
class Predictions:
    """One method's out-of-fold call for each case, and any probabilities, as cases by classes."""

    calls: Ints
    probabilities: Floats | None


@dataclass
class CrossValidation:
    """The predictions of each method that ran, and what went wrong on the way."""

    predictions: dict[str, Predictions] = field(default_factory=dict)
    not_run: dict[str, Failure] = field(default_factory=dict)  # by method
    missing_classes: set[int] = field(default_factory=set)  # classes that some training fold lacks
    warned: set[str] = field(default_factory=set)  # kinds of warning that fitting gave


def take_feature_rows(features: Any, rows: Ints) -> Any:
    """Return these rows of an array, a sparse matrix, a data frame or a list."""
    return _safe_indexing(features, rows)


def _split_folds(cases: Cases, settings: FoldSettings) -> list[tuple[Ints, Ints]]:
    """Return each fold's training and held-out rows. A case with no reference diagnosis never trains."""
    truth = cases.truth
    folds = settings.folds
    max_folds = cases.count_patients(len(cases.classes), truth).max()
    if folds > max_folds:
        raise InputError(
            f"folds must be no more than the {max_folds} patients of the largest class, got {folds}.",
            option="folds",
        )
    with warnings.catch_warnings():
        # Rare classes are expected here, and a class that a training fold lacks is reported.
        warnings.filterwarnings("ignore", "The least populated class")
        if cases.n_patients == len(cases):
            splits = StratifiedKFold(folds, shuffle=True, random_state=settings.seed).split(truth, truth)
        else:
            # Its own shuffle loses the stratification in older scikit-learn, so the shuffle is done here.
            shuffled = np.random.default_rng(settings.seed).permutation(cases.patient.max() + 1)
            splits = StratifiedGroupKFold(folds).split(truth, truth, shuffled[cases.patient])
        return [(train[truth[train] >= 0], test) for train, test in splits if len(test)]


def cross_validate(
    learner: Learner, features: Any, cases: Cases, settings: FoldSettings, show_bar: bool = False
) -> CrossValidation:
    """Fit each method to each training fold, and return its predictions for the held-out cases."""
    outcome = CrossValidation()
    scores = {method: np.zeros((len(cases), len(cases.classes))) for method in FITTED_METHODS}
    training_shares = np.ones_like(scores[UNCORRECTED])
    splits = _split_folds(cases, settings)
    for train, test in tqdm(splits, "Folds", leave=False, disable=None) if show_bar else splits:
        codes, truth = np.unique(cases.truth[train], return_inverse=True)
        names = tuple(cases.classes[code] for code in codes)
        if len(codes) < 2:
            raise InputError(
                f'A training fold holds only "{names[0]}". Cross-validation needs two classes with at least '
                "two patients each.",
                option="truth",
            )
        outcome.missing_classes |= set(np.setdiff1d(np.flatnonzero(cases.class_sizes), codes).tolist())
        with _catch_fit_problems(learner, outcome.warned):
            prepared, held_out = learner.preprocess(
                take_feature_rows(features, train), truth, take_feature_rows(features, test)
            )
            training = TrainingFold(prepared, truth, names, settings.seed, settings.beta)
            for method, values in _predict_by_method(learner, training, held_out, outcome.not_run):
                scores[method][np.ix_(test, codes)] = values
        training_shares[np.ix_(test, codes)] = training.sizes / len(train)

    for method, values in scores.items():
        if method not in outcome.not_run:
            probabilities = values if learner.gives_probabilities else None
            outcome.predictions[method] = Predictions(values.argmax(axis=1), probabilities)
    if learner.gives_probabilities:
        shifted = (scores[UNCORRECTED] / training_shares).argmax(axis=1)
        outcome.predictions[THRESHOLD_SHIFT] = Predictions(shifted, scores[UNCORRECTED])
    else:
        outcome.not_run[THRESHOLD_SHIFT] = Failure(
            f"{type(learner.classifier).__name__} gives no probabilities"
        )
    return outcome


@contextmanager
def _catch_fit_problems(learner: Learner, warned: set[str]) -> Iterator[None]:
    """Add to `warned` the kinds of warning, which dozens of fits would repeat, and explain a failure."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            yield
        except ValueError as error:
            raise InputError(
                f"{learner.name} cannot be fitted to these data: {error}", option="estimator"
            ) from error
    warned.update(warning.category.__name__ for warning in caught)


def _predict_by_method(
    learner: Learner, training: TrainingFold, held_out: Any, not_run: dict[str, Failure]
) -> Iterator[tuple[str, Floats]]:
    """Yield each method with its probabilities, or its one-hot calls. Add one that fails to `not_run`."""
    for method, fit in FITTED_METHODS.items():
        if method in not_run:
            continue
        try:
            model = fit(clone(learner.classifier), training)
            if learner.gives_probabilities:
                yield method, model.predict_proba(held_out)
            else:
                yield method, np.eye(len(training.classes))[model.predict(held_out)]
        except CannotRunError as error:
            not_run[method] = Failure(str(error))
        except (ValueError, RuntimeError) as error:
            if method == UNCORRECTED:
                raise
            not_run[method] = Failure("Fitting failed", str(error).partition("\n")[0])
