"""How often is incorporation bias found where the reference is the readers' own, and where it is not?

python -m benchmarks.incorporation [STUDIES]
"""

import sys
from itertools import product

import numpy as np

from clineval.questions.readers.analysis_incorporation import match_reference

N_CLASSES = 5
ACCURACIES = (0.7, 0.8, 0.9, 0.97)
PANELS = list(product((3, 6), (50, 150, 500)))  # readers, cases


def simulate_reads(rng, n_readers, n_cases, accuracy, shared=0.0, ordered=False):
    """Return the truth, and calls as cases by readers. `shared` of the reads follow the case's own luck."""
    truth, shape = rng.integers(N_CLASSES, size=n_cases), (n_cases, n_readers)
    steps = [-1, 1] if ordered else range(1, N_CLASSES)
    is_shared = rng.random(shape) < shared
    luck = np.where(is_shared, rng.random((n_cases, 1)), rng.random(shape))
    step = np.where(is_shared, rng.choice(steps, (n_cases, 1)), rng.choice(steps, shape))
    wrong = truth[:, None] + step
    if ordered:  # an error is one grade off, and stays on the scale
        wrong = np.where((wrong < 0) | (wrong == N_CLASSES), truth[:, None] - step, wrong)
    return truth, np.where(luck < accuracy, truth[:, None], wrong % N_CLASSES)


def vote(rng, calls):
    """Return the commonest call, with ties broken at random."""
    votes = (calls[:, :, None] == np.arange(N_CLASSES)).sum(axis=1)
    return (votes + rng.random(votes.shape) / 2).argmax(axis=1)


def finding_rate(reference, studies, *design, ordered=False, shared=0.0):
    """Return the share of studies with the finding. `reference` is "independent", "vote" or "reader"."""
    rng, found = np.random.default_rng(0), 0
    for _ in range(studies):
        truth, calls = simulate_reads(rng, *design, shared, ordered)
        truth = {"independent": truth, "vote": vote(rng, calls), "reader": calls[:, 0]}[reference]
        found += match_reference(truth, calls, np.arange(len(truth)), N_CLASSES, ordered) is not None
    return found / studies


if __name__ == "__main__":
    studies = int(sys.argv[1]) if sys.argv[1:] else 500
    print(f"Findings (%) for (readers, cases) = {PANELS}, unordered and then ordered")
    for reference, shared, accuracy in product(("independent", "vote", "reader"), (0, 0.4), ACCURACIES):
        rates = [
            100 * finding_rate(reference, studies, *panel, accuracy, ordered=ordered, shared=shared)
            for ordered, panel in product((False, True), PANELS)
        ]
        cells = " ".join(f"{rate:5.1f}" for rate in rates)
        print(
            f"{reference:11} shared {shared:.1f}, accuracy {accuracy:.2f}: {cells}; mean {np.mean(rates):.1f}"
        )
