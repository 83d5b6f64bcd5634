"""How often is a difference invented, missed, or outside its interval?

    python -m benchmarks.comparisons [--runs 800] [--workers 2] [--keep DIR] [--tuning] [--studies NAME...]

Writes docs/comparisons.csv and prints the tables of docs/coverage.md. With --tuning it runs the worlds on
which the constants were chosen, and writes nothing. Studies that are not named keep their cells in that file.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks.comparisons import judging, reader_study, worlds
from benchmarks.coverage.checkpoints import BATCH, load_or_compute

STORED = Path(__file__).parents[2] / "docs" / "comparisons.csv"
STUDIES = ("models", "runs", "readers", "groups", "readerstudy")


def _cells(folder, runs, numbered):
    index, world = numbered
    with threadpool_limits(1), np.errstate(all="ignore"):
        vars(world)["truth"] = load_or_compute(folder / f"truth-{index}.pickle", lambda: world.truth)
        batches = (
            load_or_compute(
                folder / f"{index}-{start}.pickle",
                partial(judging.outcomes, world, range(start, start + BATCH)),
            )
            for start in range(0, runs, BATCH)
        )
        return judging.cells(world, pd.concat(batches, ignore_index=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=800)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--keep", type=Path, default=Path("build/comparisons"), help="empty it to redo them")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--studies", nargs="*", choices=STUDIES, default=STUDIES)
    arguments = parser.parse_args()
    name = "tuning" if arguments.tuning else "reported"
    every = [*getattr(worlds, name.upper()), *getattr(reader_study, name.upper())]
    chosen = [
        (index, world)
        for index, world in enumerate(every)
        if type(world).__name__.lower() in arguments.studies
    ]
    (folder := arguments.keep / name).mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(arguments.workers) as pool:
        done = pool.map(partial(_cells, folder, arguments.runs), chosen)
        table = pd.concat(tqdm(done, total=len(chosen), disable=None), ignore_index=True)
    path = folder / "cells.csv" if arguments.tuning else STORED
    if not arguments.tuning:
        stored = pd.read_csv(STORED).fillna({"class": ""})
        table = pd.concat([stored[~stored["study"].isin(arguments.studies)], table], ignore_index=True)
    table.to_csv(path, index=False, float_format="%.3g", lineterminator="\n")
    for by in ("study", "metric"):
        print(*judging.summary(table, by), "", sep="\n")
    shown = ["world", *judging.KEYS, "true", "found", "standard_found", "coverage", "non_inferior"]
    print(judging.powers(table).groupby(["study", "metric"])[["found", "standard_found"]].mean().round(3))
    for target, cells in judging.misses(table, errors=0).items():
        if len(cells):
            print(f"\n{len(cells)} cells miss: {target}\n{cells[shown].round(3).to_string(index=False)}")
    clear = {
        target: len(cells)
        for target, cells in judging.misses(table, judging.BEYOND_CHANCE).items()
        if len(cells)
    }
    print(f"\nMissed beyond chance: {clear or 'none'}")
    raise SystemExit(1 if clear else 0)


if __name__ == "__main__":
    main()
