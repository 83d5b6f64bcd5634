"""Time `score` on simulated cases, in processor time and by turns with each peer.

    python -m benchmarks.library [estimates] [intervals] [metrics]

`intervals` needs rapidstats, which is no dependency: pip install rapidstats.
"""

import os
import sys
import time
import warnings
from functools import partial

import numpy as np
from scipy.special import softmax
from sklearn import metrics as sklearn_metrics

import clineval
from clineval.measures.catalogue import PERFORMANCE_NEEDS, list_measures

REPLICATES = 2000


def simulate(n_cases, n_classes):
    """Return the truth and the probabilities. Class sizes fall as 1/rank, and are in no order."""
    rng = np.random.default_rng(n_cases + n_classes)
    mix = rng.permutation(1 / np.arange(1, n_classes + 1))
    truth = rng.permutation(
        [*range(n_classes), *rng.choice(n_classes, n_cases - n_classes, p=mix / mix.sum())]
    )
    return truth, softmax(rng.normal(size=(n_cases, n_classes)) + 2 * np.eye(n_classes)[truth], axis=1)


def time_by_turns(works, repeats):
    """Return the median milliseconds of each, after one call that is not timed."""
    times = np.zeros((repeats + 1, len(works)))
    for turn in times:
        for index, work in enumerate(works):
            start = time.process_time()
            work()
            turn[index] = time.process_time() - start
    return 1000 * np.median(times[1:], axis=0)


def list_peers(n_classes):
    """Yield each metric that scikit-learn has, its function there, and whether that takes labels."""
    yield "accuracy", sklearn_metrics.accuracy_score, True
    yield "balanced_accuracy", sklearn_metrics.balanced_accuracy_score, True
    yield "macro_f1", partial(sklearn_metrics.f1_score, average="macro"), True
    yield "kappa", sklearn_metrics.cohen_kappa_score, True
    yield "mcc", sklearn_metrics.matthews_corrcoef, True
    yield "log_loss", sklearn_metrics.log_loss, False
    yield "brier_score_loss", sklearn_metrics.brier_score_loss, False
    if n_classes == 2:
        yield "auroc", sklearn_metrics.roc_auc_score, False
        yield "average_precision", sklearn_metrics.average_precision_score, False
    else:
        yield "macro_auroc", partial(sklearn_metrics.roc_auc_score, multi_class="ovr"), False
        yield "top2_accuracy", sklearn_metrics.top_k_accuracy_score, False


def estimates():
    """One number with no interval: our time as a multiple of scikit-learn's."""
    for n_cases, repeats in ((100, 101), (10_000, 31), (1_000_000, 3)):
        for n_classes in (2, 10):
            truth, matrix = simulate(n_cases, n_classes)
            scores = matrix[:, 1].copy() if n_classes == 2 else matrix
            print(f"{n_cases:,} cases, {n_classes} classes", flush=True)
            for name, peer, takes_labels in list_peers(n_classes):
                given = matrix.argmax(axis=1) if takes_labels else scores
                works = [
                    partial(clineval.score, truth, given, name, replicates=0),
                    partial(peer, truth, given),
                ]
                assert np.isclose(works[0]().estimate, works[1]()), name
                ours, theirs = time_by_turns(works, repeats)
                print(f"  {name:20}{ours:9.2f} ms against {theirs:9.2f}: {ours / theirs:.2f}", flush=True)


def intervals():
    """The AUROC with its interval, against the default bootstrap of rapidstats."""
    os.environ.setdefault("RUST_MIN_STACK", str(2**28))  # with less, its threads can overflow their stacks
    import rapidstats

    bootstrap = rapidstats.Bootstrap(iterations=REPLICATES, seed=1)
    for n_cases, n_classes in ((500, 2), (5000, 2), (5000, 20)):
        truth, matrix = simulate(n_cases, n_classes)
        pairs = [
            (truth == index, matrix[:, index]) for index in ([1] if n_classes == 2 else range(n_classes))
        ]
        given, name = (matrix[:, 1], "auroc") if n_classes == 2 else (matrix, "macro_auroc")
        works = [
            partial(clineval.score, truth, given, name, replicates=REPLICATES),
            lambda pairs=pairs: [bootstrap.roc_auc(*pair) for pair in pairs],
        ]
        ours, theirs = time_by_turns(works, 21 if n_classes == 2 else 2)
        print(
            f"{n_cases:,} cases, {n_classes} classes: {ours:.0f} ms against {theirs:.0f}, "
            f"{theirs / ours:.0f} times as fast",
            flush=True,
        )


def metrics():
    """Every metric on 5,000 cases of 20 classes: without its interval, with it, and compared."""
    truth, matrix = simulate(5000, 20)
    other = softmax(np.log(matrix) + np.random.default_rng(0).normal(size=matrix.shape), axis=1)
    rows = []
    for measure in list_measures(*PERFORMANCE_NEEDS, "confidence"):
        options = {
            "label": 0 if measure.per_class else None,
            "threshold": 0.2 if measure.per_threshold else None,
        }
        score = partial(clineval.score, truth, matrix, measure.name, **options)
        works = [partial(score, replicates=0), score]
        if measure.is_comparable:
            works.append(partial(clineval.compare, truth, matrix, other, measure.name, **options))
        try:
            rows.append((time_by_turns(works, 3), f"{measure.name} ({measure.scope})"))
        except clineval.InputError:  # it needs costs, families or abstentions
            continue
    for times, name in sorted(rows, key=lambda row: -row[0][1]):
        print(f"{name:50}" + "".join(f"{milliseconds:9.1f} ms" for milliseconds in times))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (estimates, intervals, metrics)}
    for part in sys.argv[1:] or parts:
        parts[part]()
