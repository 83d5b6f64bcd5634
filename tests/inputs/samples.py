"""One simulated study, from which the tests make each layout, and what a reading of it must give."""

import numpy as np
import pandas as pd
import pytest

from clineval.core.errors import InputError
from clineval.inputs.loading import load

NAMES = ["Lung", "Breast", "Colon", "Kidney"]
SIZE = 60


def simulate_scores(seed=0, truth=None, signal=1.5):
    """Return the true codes, and a model's probabilities with four decimals."""
    random = np.random.default_rng(seed)
    truth = random.choice(4, SIZE, p=[0.4, 0.3, 0.2, 0.1]) if truth is None else truth
    odds = np.exp(signal * np.eye(4)[truth] + random.standard_normal((len(truth), 4)))
    return truth, (odds / odds.sum(axis=1, keepdims=True)).round(4)


SLIDES = [f"S{number:03d}" for number in range(SIZE)]
TRUTH, SCORES = simulate_scores()
CALLS = SCORES.argmax(axis=1)
RIGHT = int((CALLS == TRUTH).sum())
ORDER = np.argsort(-SCORES, axis=1)  # each case's classes, the likeliest first
OF_TRUTH = SCORES[np.arange(SIZE), TRUTH]

# A better model of the same cases.
GOOD = simulate_scores(3, TRUTH, signal=3)[1]
GOOD_CALLS = GOOD.argmax(axis=1)
GOOD_RIGHT = int((GOOD_CALLS == TRUTH).sum())


def simulate_reads(seed, skill=0.7):
    """Return the codes that a reader calls, who knows this share of the cases and guesses the rest."""
    random = np.random.default_rng(seed)
    return np.where(random.random(SIZE) < skill, TRUTH, random.integers(4, size=SIZE))


def to_names(codes):
    """Return the name of each code's class."""
    return [NAMES[code] for code in codes]


def name_scores(pattern="p_{}", labels=NAMES, values=SCORES):
    """Return the columns of a matrix of scores, each under the pattern filled in with its label."""
    return {pattern.format(label): column for label, column in zip(labels, values.T, strict=True)}


def make_frame(*parts, **columns):
    """Return a DataFrame of the columns in the mappings, followed by those given by keyword."""
    return pd.DataFrame({name: values for part in (*parts, columns) for name, values in part.items()})


PLAIN = make_frame(truth=to_names(TRUTH), predicted=to_names(CALLS))
CLAM = make_frame({"slide_id": SLIDES, "Y": TRUTH * 1.0, "Y_hat": CALLS * 1.0}, name_scores(labels=range(4)))
STAMP = make_frame(
    {"PATIENT": SLIDES, "origin": to_names(TRUTH), "pred": to_names(CALLS)},
    name_scores("origin_{}"),
    loss=0.5,
)


def count_hits(calls):
    """Return what `count_right` must give for a rater with these calls."""
    return int((calls == TRUTH).sum()), SIZE


def count_right(study):
    """Return each rater's numbers of correct calls and of cases."""
    cases = study.cases.take(study.cases.truth >= 0)
    return {
        rater.name: (int((rater.calls == cases.truth).sum()), int(rater.given.sum()))
        for rater in cases.raters
    }


def load_and_count(*table, **options):
    """Load a study, and return its `count_right`."""
    return count_right(load(*table, **options)[0])


def count_patients(*table, **options):
    """Load a study, and return its number of patients."""
    return load(*table, **options)[0].cases.n_patients


def get_truth_scores(study):
    """Return the first model's probability of each case's true class."""
    cases = study.cases
    return cases.raters[0].probabilities.values[np.arange(len(cases)), cases.truth]


def catch_error(table=None, **options):
    """Return the InputError with which `load` turns the input down."""
    with pytest.raises(InputError) as caught:
        load(table, **options)
    return caught.value


def list_answers(table, **options):
    """Return the options of each answer to the first question that `load` asks."""
    return [dict(answer.options) for answer in catch_error(table, **options).problems[0].answers]


def join_notes(study):
    """Return the notes of a study or a log, one to a line."""
    return "\n".join(note.text for note in study.notes)
