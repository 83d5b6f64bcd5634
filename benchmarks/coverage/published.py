"""How often do `interval="standard"`, and the default for a function of the user's, hold the truth?

    python -m benchmarks.coverage.published [RUNS]

Prints the rows of the table in docs/intervals.md.
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.coverage import single, summary
from benchmarks.coverage.simulate import SCENARIOS
from benchmarks.coverage.truths import Truth
from clineval import score

METRICS = sorted({metric for metric, _, _ in summary.HEADLINE.values()})


def accuracy(y_true, y_pred, sample_weight):
    return sample_weight @ (y_true == y_pred) / sample_weight.sum()


def balanced_accuracy(y_true, y_pred, sample_weight):
    totals = np.bincount(y_true, sample_weight)
    return np.mean(np.bincount(y_true, sample_weight * (y_true == y_pred))[totals > 0] / totals[totals > 0])


def run_standard(scenario, truth, seed):
    return single.run(scenario, truth, seed, interval="standard", metrics=METRICS)


def run_own_functions(scenario, truth, seed):
    table, _, options = single.draw_study(scenario, seed, {})
    numbers = table["truth"].map(list(scenario.classes).index)
    calls = table.iloc[:, : scenario.n_classes].to_numpy().argmax(axis=1)
    found = {}
    for function in (accuracy, balanced_accuracy):
        own = score(numbers, calls, function, patient=table["patient"], **options)
        found["", function.__name__, "", None] = [own.estimate, own.conf_low, own.conf_high]
    return single.set_against_truth(found, table, scenario, truth)


def main(runs=200):
    truths = [Truth(scenario) for scenario in SCENARIOS]
    for run in (run_standard, run_own_functions):
        cells = []
        for scenario, truth in zip(SCENARIOS, truths, strict=True):
            rows = [row for seed in range(runs) for row in run(scenario, truth, seed)]
            cells.append(summary.cells(pd.DataFrame(rows, columns=summary.COLUMNS)))
        print(run.__name__)
        for title, key in summary.HEADLINE.items():
            if len(picked := summary.pick(pd.concat(cells), key)):
                print(f"| {title} | {summary.format_coverage_and_width(picked)} |", flush=True)


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main(*map(int, sys.argv[1:]))
