"""The user's estimator, split at the point where a correction acts."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline, make_pipeline

from clineval.errors import InputError


@dataclass(frozen=True)
class Learner:
    """Unfitted, seeded copies. The user's own objects are never fitted or changed."""

    preprocessing: tuple[Any, ...]
    classifier: Any
    had_class_weight: bool

    @property
    def name(self) -> str:
        return " then ".join(type(step).__name__ for step in (*self.preprocessing, self.classifier))

    @property
    def gives_probabilities(self) -> bool:
        return hasattr(self.classifier, "predict_proba")

    def prepare(self, training: Any, truth: Any, held_out: Any) -> tuple[Any, Any]:
        """Both sets of features after preprocessing, which learns from the training cases alone."""
        if not self.preprocessing:
            return training, held_out
        steps = clone(make_pipeline(*self.preprocessing))
        return steps.fit_transform(training, truth), steps.transform(held_out)


def parameters_called(name: str, estimator: Any) -> dict[str, Any]:
    """The estimator's parameters of this name, and those of any estimator inside it."""
    return {key: value for key, value in estimator.get_params().items() if key.split("__")[-1] == name}


def _steps(estimator: Any) -> list[Any]:
    if isinstance(estimator, Pipeline):
        return [inner for _, step in estimator.steps for inner in _steps(step)]
    return [] if estimator in (None, "passthrough") else [estimator]


def as_learner(estimator: Any, seed: int) -> Learner:
    if isinstance(estimator, type) or not hasattr(estimator, "get_params") or not is_classifier(estimator):
        raise InputError(
            f"estimator must be a scikit-learn classifier, such as LogisticRegression(), got {estimator!r}.",
            option="estimator",
        )
    estimator = clone(estimator)
    unseeded = [key for key, value in parameters_called("random_state", estimator).items() if value is None]
    weighted = [key for key, value in parameters_called("class_weight", estimator).items() if value]
    estimator.set_params(**dict.fromkeys(unseeded, seed), **dict.fromkeys(weighted))
    *preprocessing, classifier = _steps(estimator)
    if samplers := [type(step).__name__ for step in preprocessing if hasattr(step, "fit_resample")]:
        raise InputError(
            f"The pipeline already resamples, with {samplers[0]}, so it has no uncorrected form. "
            "Take that step out: each method adds its own.",
            option="estimator",
        )
    return Learner(tuple(preprocessing), classifier, had_class_weight=bool(weighted))
