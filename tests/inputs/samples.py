"""One simulated study, from which the tests make each layout, and what a reading of it must give."""

import numpy as np
import pandas as pd
import pytest

from clineval.errors import InputError
from clineval.inputs.loading import load

NAMES = ["Lung", "Breast", "Colon", "Kidney"]
SIZE = 60


def predictions(seed=0, truth=None, signal=1.5):
    """The true codes, and probabilities with four decimals."""
    random = np.random.default_rng(seed)
    truth = random.choice(4, SIZE, p=[0.4, 0.3, 0.2, 0.1]) if truth is None else truth
    odds = np.exp(signal * np.eye(4)[truth] + random.standard_normal((len(truth), 4)))
    return truth, (odds / odds.sum(axis=1, keepdims=True)).round(4)


TRUTH, SCORES = predictions()
CALLS = SCORES.argmax(axis=1)
RIGHT = int((CALLS == TRUTH).sum())
SLIDES = [f"S{number:03d}" for number in range(SIZE)]


def named(codes):
    return [NAMES[code] for code in codes]


def scores(pattern="p_{}", labels=NAMES, values=SCORES):
    return {pattern.format(label): column for label, column in zip(labels, values.T, strict=True)}


def frame(*parts, **columns):
    return pd.DataFrame({name: values for part in (*parts, columns) for name, values in part.items()})


def reads(seed, right=0.7):
    random = np.random.default_rng(seed)
    return np.where(random.random(SIZE) < right, TRUTH, random.integers(4, size=SIZE))


def right(study):
    """Each rater's correct calls and cases."""
    cases = study.cases.take(study.cases.truth >= 0)
    return {
        each.name: (int((each.calls == cases.truth).sum()), int(each.given.sum())) for each in cases.raters
    }


def of_truth(study):
    """The first model's probability of each case's true class."""
    cases = study.cases
    return cases.raters[0].probabilities.values[np.arange(len(cases)), cases.truth]


OF_TRUTH = SCORES[np.arange(SIZE), TRUTH]


def answers(table, **options):
    with pytest.raises(InputError) as caught:
        load(table, **options)
    return [dict(answer.options) for answer in caught.value.problems[0].answers]


PLAIN = frame(truth=named(TRUTH), predicted=named(CALLS))
