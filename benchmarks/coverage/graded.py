"""Coverage, width and power of weighted kappa in simulated grading studies.

    python -m benchmarks.coverage.graded [--runs 2000] [--keep DIR] [--tuning]

Writes docs/coverage_graded.csv and prints the tables of docs/coverage.md. With --tuning it runs the worlds on
which the method was chosen, and writes nothing.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import clineval
from benchmarks.coverage.checkpoints import BATCH, load_or_compute
from benchmarks.coverage.graded_bootstrap import POWERS, Floats, draw_counts, weighted_kappas
from benchmarks.coverage.graded_worlds import REPORTED, TUNING, Slides, World
from clineval.questions.agreement import analysis as agreement
from clineval.questions.groups.analysis import compare_cohorts
from clineval.questions.models.analysis import compare_models
from clineval.questions.performance.analysis import score_each_rater
from clineval.questions.readers.analysis import compare_models_with_readers, score_average_readers

STORED = Path(__file__).parents[2] / "docs" / "coverage_graded.csv"
REPLICATES = 1000
LEAST_COVERAGE, MOST_WIDTH = 0.93, 1.5
MODELS = ("model", "twin", "weaker")
PAIRWISE = {"weighted_kappa": "pairwise_kappa", "linear_weighted_kappa": "pairwise_linear_kappa"}
# The `rater`, `versus` and `group` of each result.
RESULTS = {
    "One rater": ("model", "", ""),
    "Agreement of two raters": ("model", "twin", ""),
    "Average reader": ("readers", "", ""),
    "Model minus an equal model": ("model", "twin", ""),
    "Model minus a weaker model": ("model", "weaker", ""),
    "Model minus readers": ("model", "readers", ""),
    "Weaker model minus readers": ("weaker", "readers", ""),
    "Between equal groups": ("model", "", "site=x - site=y"),
}
# The other analyses would add time, and change none of these results.
OF_RATERS = (
    score_each_rater,
    score_average_readers,
    compare_models,
    compare_models_with_readers,
    agreement.request_agreement,
)


def _results_from(kappas: dict[str, Any]) -> dict[str, Any]:
    """Return each of `RESULTS`, from true kappas or from their replicates."""
    return {
        "One rater": kappas["model"],
        "Agreement of two raters": kappas["pair"],
        "Average reader": kappas["readers"],
        "Model minus an equal model": kappas["model"] - kappas["twin"],
        "Model minus a weaker model": kappas["model"] - kappas["weaker"],
        "Model minus readers": kappas["model"] - kappas["readers"],
        "Weaker model minus readers": kappas["weaker"] - kappas["readers"],
        "Between equal groups": kappas["x"] - kappas["y"],
    }


def _draw_study(world: World, rng: np.random.Generator) -> pd.DataFrame:
    slides = Slides(world, rng, world.n_patients, world.several_slides)
    noise = dict(zip(MODELS, (world.noise, world.noise, world.weaker_noise), strict=True))
    noise |= {f"reader{index}": reader_noise for index, reader_noise in enumerate(world.draw_readers(rng))}
    calls = {name: slides.grade(rater_noise) for name, rater_noise in noise.items()}
    site = np.where(slides.patient % 2, "y", "x")
    return pd.DataFrame({"truth": slides.truth, "patient": slides.patient, "site": site} | calls)


def _evaluate(world: World, table: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Return clineval's results, indexed by metric, rater, versus and group."""
    options: dict[str, Any] = {
        "truth": "truth",
        "patient": "patient",
        "classes": [str(grade) for grade in range(len(world.mix))],
        "ordered": True,
        "metrics": [*PAIRWISE, *PAIRWISE.values()],
        "replicates": REPLICATES,
        "seed": seed,
    }
    models = {name: {"predicted": name} for name in MODELS}
    readers = list(table.filter(like="reader"))
    # Of all the pairs of raters, only the first is judged.
    first_pair = patch("clineval.questions.agreement.analysis.combinations", lambda raters, _: [raters[:2]])
    with patch("clineval.engine.run.list_analyses", return_value=OF_RATERS), first_pair:
        of_raters = clineval.evaluate(table, models=models, readers=readers, **options).tidy()
    with patch("clineval.engine.run.list_analyses", return_value=(score_each_rater, compare_cohorts)):
        of_groups = clineval.evaluate(table, predicted="model", cohort="site", **options).tidy()
    found = pd.concat([of_raters, of_groups]).query("view == ''")
    return found.set_index(["metric", "rater", "versus", "group"])


def _bootstrap(
    world: World, table: pd.DataFrame, rng: np.random.Generator, stratified: bool
) -> dict[str, Floats]:
    """Return each result's percentile limits (rows) by metric. Random readers are resampled too."""
    truth, grades = table["truth"].to_numpy(), table.groupby("patient")["truth"].first().to_numpy()
    weights = draw_counts(rng, grades * stratified, REPLICATES)[table["patient"]]
    kappas = {name: weighted_kappas(truth, table[name].to_numpy(), weights) for name in MODELS}
    kappas["pair"] = weighted_kappas(table["model"].to_numpy(), table["twin"].to_numpy(), weights)
    for site, rows in table.groupby("site").indices.items():
        kappas[site] = weighted_kappas(truth[rows], table["model"].to_numpy()[rows], weights[rows])
    readers = np.array(
        [
            weighted_kappas(truth, reader_calls, weights)
            for reader_calls in table.filter(like="reader").values.T
        ]
    )
    if world.has_random_readers:
        readers *= draw_counts(rng, np.zeros(len(readers), dtype=int), REPLICATES)[:, None]
    kappas["readers"] = readers.mean(axis=0)
    return {
        name: np.quantile(replicates, [0.025, 0.975], axis=1)
        for name, replicates in _results_from(kappas).items()
    }


def _study(world: World, seed: int) -> Iterator[dict[str, Any]]:
    """Yield a row for each result and metric of one simulated study."""
    rng = np.random.default_rng([seed, len(world.mix), world.n_patients])
    table = _draw_study(world, rng)
    found = _evaluate(world, table, seed)
    ordinary, stratified = (_bootstrap(world, table, rng, by_stratum) for by_stratum in (False, True))
    for column, metric in enumerate(POWERS):
        kappas = world.true_kappas[metric]
        true = _results_from(kappas | dict.fromkeys(("twin", "x", "y"), kappas["model"]))
        rows = dict(zip(found.index, found[["estimate", "conf_low", "conf_high"]].to_numpy(), strict=True))
        for result, key in RESULTS.items():
            name = PAIRWISE[metric] if result == "Agreement of two raters" else metric
            if (name, *key) not in rows:  # a panel has only the quadratic kappa
                continue
            estimate, *limits = rows[name, *key]
            methods = {
                "clineval": limits,
                "bootstrap": ordinary[result][:, column],
                "stratified": stratified[result][:, column],
            }
            for method, (low, high) in methods.items():
                labels = {"result": result, "metric": metric, "method": method}
                yield labels | {"true": true[result], "estimate": estimate, "low": low, "high": high}


def simulate(world: World, seeds: range) -> pd.DataFrame:
    """Return the intervals of one study for each seed, by each method."""
    with threadpool_limits(1), np.errstate(all="ignore"):
        return pd.DataFrame(row for seed in seeds for row in _study(world, seed))


def summarise(intervals: pd.DataFrame) -> pd.DataFrame:
    """Return each method's coverage, mean width and share of intervals above or below zero, by result."""
    low, high, true = intervals["low"], intervals["high"], intervals["true"]
    rates = intervals.assign(
        coverage=(low <= true) & (true <= high), width=high - low, found=(low > 0) | (high < 0)
    )
    cells = rates.pivot_table(["coverage", "width", "found"], ["result", "metric"], "method", sort=False)
    cells.columns = [name if method == "clineval" else f"{method}_{name}" for name, method in cells.columns]
    ours = intervals[intervals["method"] == "clineval"].groupby(["result", "metric"])
    return cells.assign(true=ours["true"].mean(), studies=ours.size()).reset_index()


def _print_tables(cells: pd.DataFrame) -> None:
    """Print the mean over worlds, with the worst in brackets; then the power."""
    for (metric, result), own in cells.groupby(["metric", "result"], sort=False):
        columns = [f"`{metric}`", result]
        for coverage in (
            100 * own["coverage"],
            100 * own["bootstrap_coverage"],
            100 * own["stratified_coverage"],
        ):
            columns.append(f"{coverage.mean():.1f} ({coverage.min():.1f})")
        for ratio in (own["width"] / own["bootstrap_width"], own["width"] / own["stratified_width"]):
            columns.append(f"{ratio.mean():.2f} ({ratio.max():.2f})")
        print("|", " | ".join(columns), "|")
    real = cells[cells["result"].str.contains("weaker", case=False)]
    print(100 * real.groupby(["metric", "result"])[["found", "bootstrap_found"]].mean().round(3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--keep", type=Path, default=Path("build/graded"), help="empty it to redo them")
    parser.add_argument("--tuning", action="store_true")
    arguments = parser.parse_args()
    folder = arguments.keep / ("tuning" if arguments.tuning else "reported")
    folder.mkdir(parents=True, exist_ok=True)
    of_worlds = []
    for index, world in enumerate(TUNING if arguments.tuning else REPORTED):
        batches = [
            load_or_compute(
                folder / f"{index}-{start}.pickle", partial(simulate, world, range(start, start + BATCH))
            )
            for start in range(0, arguments.runs, BATCH)
        ]
        of_worlds.append(summarise(pd.concat(batches)).assign(world=str(world)))
    cells = pd.concat(of_worlds, ignore_index=True)
    if not arguments.tuning:
        cells.to_csv(STORED, index=False, float_format="%.4g", lineterminator="\n")
    _print_tables(cells)
    cells["ratio"] = cells["width"] / cells["bootstrap_width"]
    misses = cells[(cells["coverage"] < LEAST_COVERAGE) | (cells["ratio"] > MOST_WIDTH)]
    print(f"\n{len(misses)} of {len(cells)} cells miss a target")
    print(misses[["world", "result", "metric", "coverage", "ratio"]].round(3).to_string(index=False))
    raise SystemExit(1 if len(misses) else 0)


if __name__ == "__main__":
    main()
