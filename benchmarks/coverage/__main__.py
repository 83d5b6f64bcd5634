"""How often do the intervals hold the truth?

    python -m benchmarks.coverage [--runs 1000] [--workers 2] [--keep DIR] [--studies NAME...]

Writes docs/coverage.csv and docs/coverage.png, and prints the tables of docs/coverage.md. Studies that are
not named keep their cells in that file.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks.coverage import panels, single, summary, views
from benchmarks.coverage.checkpoints import BATCH, load_or_compute
from benchmarks.coverage.simulate import SCENARIOS
from benchmarks.coverage.truths import Truth

DOCS = Path(__file__).parents[2] / "docs"
TEXTBOOK_METRICS = ["accuracy", "balanced_accuracy", "macro_f1", "sensitivity", "auroc", "net_benefit"]
# Each study's scenarios, its truth, one run, and its share of --runs.
STUDIES = {
    "default": (SCENARIOS, Truth, single.run, 1),
    "options": (SCENARIOS, Truth, single.run_with_options, 0.3),
    "panels": (panels.PANELS, panels.PanelTruth, panels.run, 1),
    "views": (views.SCENARIOS, views.ViewTruth, views.run, 0.6),
    "textbook": (SCENARIOS, Truth, partial(single.run, interval="percentile", metrics=TEXTBOOK_METRICS), 0.2),
}


@cache
def _truth(folder, kind, index, scenario):
    return load_or_compute(folder / f"{kind.__name__}-{index}.pickle", lambda: kind(scenario))


def _batches(folder, runs, job):
    name, index = job
    scenarios, kind, run, share = STUDIES[name]
    scenario = scenarios[index]

    def batch(start):
        truth = _truth(folder, kind, index, scenario)
        rows = [row for seed in range(start, start + BATCH) for row in run(scenario, truth, seed)]
        return pd.DataFrame(rows, columns=summary.COLUMNS)

    with threadpool_limits(1), np.errstate(all="ignore"):
        starts = range(0, round(runs * share), BATCH)
        rows = pd.concat(
            [
                load_or_compute(folder / f"{name}-{index}-{start}.pickle", partial(batch, start))
                for start in starts
            ]
        )
    return summary.cells(rows).assign(study=name, scenario=str(scenario))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--workers", type=int)
    parser.add_argument(
        "--keep", type=Path, default=Path("build/coverage"), help="finished runs; empty it to redo them"
    )
    parser.add_argument("--studies", nargs="*", choices=list(STUDIES), default=list(STUDIES))
    arguments = parser.parse_args()
    arguments.keep.mkdir(parents=True, exist_ok=True)
    jobs = [(name, index) for name in arguments.studies for index in range(len(STUDIES[name][0]))]
    stored = pd.read_csv(DOCS / "coverage.csv").fillna({"view": "", "class": ""})
    with ProcessPoolExecutor(arguments.workers) as pool:
        done = pool.map(partial(_batches, arguments.keep, arguments.runs), jobs)
        cells = pd.concat(
            [stored[~stored["study"].isin(arguments.studies)], *tqdm(done, total=len(jobs), disable=None)],
            ignore_index=True,
        )
    raise SystemExit(0 if summary.report(cells, DOCS) else 1)


if __name__ == "__main__":
    main()
