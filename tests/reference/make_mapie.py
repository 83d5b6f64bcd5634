"""Store MAPIE's split-conformal sets for test_mapie.py. With mapie installed: python make_mapie.py"""

import json
from pathlib import Path

import numpy as np
from scipy.special import softmax
from scipy.stats import binom

CLASSES, SIZES, AIM = 6, (60, 203, 1000), 0.9


def cases(size, seed):
    """Simulated, and without ties."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(CLASSES, size, p=[0.4, 0.25, 0.15, 0.1, 0.06, 0.04])
    return truth, softmax(rng.standard_normal((size, CLASSES)) + 1.8 * np.eye(CLASSES)[truth], axis=1)


def compute_answers():
    import mapie
    from mapie.classification import SplitConformalClassifier
    from sklearn.base import BaseEstimator, ClassifierMixin

    class Given(ClassifierMixin, BaseEstimator):
        """Its features are its probabilities."""

        def fit(self, features, truth):
            self.classes_, self.n_features_in_ = np.arange(CLASSES), CLASSES
            return self

        def predict_proba(self, features):
            return np.asarray(features)

        def predict(self, features):
            return np.argmax(features, axis=1)

    answers = {"version": mapie.__version__}
    for size in SIZES:
        truth, values = cases(size, size)
        # The level at which the plain rule holds the aim in 97.5% of studies, and not only on average.
        misses = int(binom.ppf(0.025, size, 1 - AIM)) - 1
        level = (size - misses) / (size + 1) - 1e-9
        conformal = SplitConformalClassifier(Given().fit(values, truth), level, "lac", prefit=True)
        sets = conformal.conformalize(values, truth).predict_set(cases(150, 1)[1])[1][:, :, 0]
        answers[size] = {
            "level": level,
            "sets": " ".join("".join(map(str, np.flatnonzero(members))) for members in sets),
        }
    return answers


if __name__ == "__main__":
    Path(__file__).with_name("mapie.json").write_text(json.dumps(compute_answers(), indent=1) + "\n")
