"""Out-of-fold predictions under each method."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from sklearn.utils import _safe_indexing
from tqdm import tqdm

from clineval.errors import InputError
from clineval.inputs.cases import Cases, Floats, Ints
from clineval.rebalancing.learner import Learner
from clineval.rebalancing.methods import FITTED_METHODS, THRESHOLD_SHIFT, CannotRunError, Training
from clineval.results.keys import UNCORRECTED


@dataclass(frozen=True)
class Failure:
    reason: str
    message: str = ""  # another library's, which may quote a cell and so is not published


@dataclass(frozen=True)
class Protocol:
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
    calls: Ints
    probabilities: Floats | None


@dataclass
class CrossValidation:
    predictions: dict[str, Predictions] = field(default_factory=dict)
    not_run: dict[str, Failure] = field(default_factory=dict)  # by method
    unlearned: set[int] = field(default_factory=set)  # classes that some training fold lacks
    warned: set[str] = field(default_factory=set)  # kinds of warning that fitting gave


def _split(cases: Cases, protocol: Protocol) -> list[tuple[Ints, Ints]]:
    """Training and held-out rows. A case with no reference diagnosis never trains a model."""
    truth, folds = cases.truth, protocol.folds
    most = max(len(np.unique(cases.patient[truth == code])) for code in np.flatnonzero(cases.class_sizes))
    if folds > most:
        raise InputError(
            f"folds must be no more than the {most} patients of the largest class, got {folds}.",
            option="folds",
        )
    with warnings.catch_warnings():
        # Rare classes are expected here, and a class that a training fold lacks is reported.
        warnings.filterwarnings("ignore", "The least populated class")
        if cases.n_patients == len(cases):
            parts = StratifiedKFold(folds, shuffle=True, random_state=protocol.seed).split(truth, truth)
        else:
            # Its own shuffle loses the stratification in older scikit-learn, so the shuffle is done here.
            shuffled = np.random.default_rng(protocol.seed).permutation(cases.patient.max() + 1)
            parts = StratifiedGroupKFold(folds).split(truth, truth, shuffled[cases.patient])
        return [(train[truth[train] >= 0], test) for train, test in parts if len(test)]


def cross_validate(learner: Learner, features: Any, cases: Cases, protocol: Protocol) -> CrossValidation:
    outcome = CrossValidation()
    scores = {method: np.zeros((len(cases), len(cases.classes))) for method in FITTED_METHODS}
    training_shares = np.ones_like(scores[UNCORRECTED])
    for train, test in tqdm(_split(cases, protocol), "Folds", leave=False, disable=None):
        learned, truth = np.unique(cases.truth[train], return_inverse=True)
        names = tuple(cases.classes[code] for code in learned)
        if len(learned) < 2:
            raise InputError(
                f'A training fold holds only "{names[0]}". Cross-validation needs two classes with at least '
                "two patients each.",
                option="truth",
            )
        outcome.unlearned |= set(np.setdiff1d(np.flatnonzero(cases.class_sizes), learned).tolist())
        with _fitting(learner, outcome.warned):
            prepared, held_out = learner.prepare(
                _safe_indexing(features, train), truth, _safe_indexing(features, test)
            )
            training = Training(prepared, truth, names, protocol.seed, protocol.beta)
            for method, values in _each_method(learner, training, held_out, outcome.not_run):
                scores[method][np.ix_(test, learned)] = values
        training_shares[np.ix_(test, learned)] = training.sizes / len(train)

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
def _fitting(learner: Learner, warned: set[str]) -> Iterator[None]:
    """Gather the kinds of warning, which dozens of fits would repeat, and explain a failure."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            yield
        except ValueError as error:
            raise InputError(
                f"{learner.name} cannot be fitted to these data: {error}", option="estimator"
            ) from error
    warned.update(each.category.__name__ for each in caught)


def _each_method(
    learner: Learner, training: Training, held_out: Any, not_run: dict[str, Failure]
) -> Iterator[tuple[str, Floats]]:
    """Each method's probabilities, or its calls as ones and zeros. One that fails is added to `not_run`."""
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
