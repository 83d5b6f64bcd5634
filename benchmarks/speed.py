"""Time and memory on simulated studies, against a scikit-learn loop in the same run.

    python -m benchmarks.speed [memory] [timings] [demo] [runs]

`confidenceinterval` (pip) and R's pROC are timed too, where they are installed.
"""

import compileall
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn import metrics

import clineval
from benchmarks.coverage.simulate import Scenario

REPLICATES = 2000
PROC = """
library(pROC); cases <- read.csv(commandArgs(TRUE)[1]); options(pROCProgress = list(name = "none"))
cat(system.time(for (name in unique(cases$truth)) {
  curve <- roc(cases$truth == name, cases[[paste0("p_", name)]], direction = "<", quiet = TRUE)
  ci.auc(curve, method = "bootstrap", boot.n = 100)
})[["elapsed"]])
"""


def study(n_cases, n_classes):
    """Class sizes fall as 1/rank."""
    scenario, rng = Scenario(n_classes, n_cases, "good"), np.random.default_rng(0)
    vars(scenario)["mix"] = 1 / np.arange(1, n_classes + 1) / (1 / np.arange(1, n_classes + 1)).sum()
    return scenario.study(rng).drop(columns="patient")


def seeds_and_folds(n_cases=5000, n_classes=40, models=4, seeds=3, folds=5):
    """One long table. The models differ in skill; each seed has its own noise and its own split."""
    cases, rng, parts = study(n_cases, n_classes), np.random.default_rng(3), []
    columns = list(cases.filter(like="p_"))
    logs = np.log(cases[columns].to_numpy())
    splits = [rng.permutation(n_cases) % folds for _ in range(seeds)]
    for model in range(models):
        own = logs + rng.normal(0, 0.5 + 0.2 * model, logs.shape)
        for seed, split in enumerate(splits, 1):
            scores = pd.DataFrame(softmax(own + rng.normal(0, 0.5, logs.shape), axis=1), columns=columns)
            keys = {"model": f"m{model}", "run": seed, "fold": split, "case": np.arange(n_cases)}
            parts.append(scores.assign(**keys, truth=cases["truth"].to_numpy()))
    return pd.concat(parts, ignore_index=True)


def as_separate_models(table):
    return table.assign(model=table["model"] + "_" + table["run"].astype(str)).drop(columns=["run", "fold"])


def seconds(work, repeats=5, clock=time.perf_counter):
    """The median of a few runs."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return float(np.median(times))


def encode_table(table):
    return table["truth"].str[1:].astype(int).to_numpy(), table.filter(like="p_").to_numpy()


def scikit_learn_loop(table, replicates=10):
    (truth, probabilities), rng = encode_table(table), np.random.default_rng(1)
    strata = [np.flatnonzero(truth == index) for index in range(probabilities.shape[1])]
    for _ in range(replicates):
        rows = np.concatenate([rng.choice(stratum, len(stratum)) for stratum in strata])
        y, p = truth[rows], probabilities[rows]
        calls = p.argmax(axis=1)
        metrics.precision_recall_fscore_support(y, calls, zero_division=0)
        for index in range(len(strata)):
            for score in (metrics.roc_auc_score, metrics.average_precision_score, metrics.brier_score_loss):
                score(y == index, p[:, index])
        for score in (metrics.balanced_accuracy_score, metrics.cohen_kappa_score, metrics.matthews_corrcoef):
            score(y, calls)
        metrics.log_loss(y, p)


def evaluate_fully(table, **options):
    result = clineval.evaluate(table, **options)
    return result.tidy(), result.curve("calibration")


def with_readers(table, count):
    rng = np.random.default_rng(2)
    return table.assign(
        **{
            f"r{index}": table["truth"].where(rng.random(len(table)) < 0.7, rng.permutation(table["truth"]))
            for index in range(count)
        }
    )


def with_confidence_and_times(table, readers):
    rng = np.random.default_rng(3)
    ranges = {"confidence": (1, 6), "seconds": (10, 300)}
    return table.assign(
        **{f"{name}_{kind}": rng.integers(*ranges[kind], len(table)) for name in readers for kind in ranges}
    )


def peak(n_cases, n_classes, replicates):
    """Seconds, and the gigabytes of the whole process, table included."""
    table = study(n_cases, n_classes)
    elapsed = seconds(lambda: evaluate_fully(table, replicates=replicates), 1)
    return elapsed, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e6
    )


def other_tools(table, path):
    if find_spec("confidenceinterval"):
        import confidenceinterval

        truth, probabilities = encode_table(table)
        options = {"average": "macro", "method": "bootstrap_percentile", "n_resamples": 200}
        elapsed = seconds(
            lambda: confidenceinterval.f1_score(truth, probabilities.argmax(axis=1), **options), 1
        )
        print(f"confidenceinterval, macro F1 alone: {elapsed * REPLICATES / 200:.1f} s (scaled from 200)")
    if shutil.which("Rscript"):
        done = subprocess.run(["Rscript", "-e", PROC, path], capture_output=True, text=True, check=False)
        if done.returncode == 0:
            print(f"pROC, the AUROCs alone: {float(done.stdout) * REPLICATES / 100:.1f} s (scaled from 100)")


def memory():
    """Before the timings, since a new process starts from its parent's peak."""
    for size in ((5000, 20, 2000), (5000, 20, 20_000), (200_000, 50, 2000)):
        with get_context("spawn").Pool(1) as pool:
            print(
                "{:,} cases, {} classes, {:,} replicates: {:.1f} s, {:.2f} GB".format(
                    *size, *pool.apply(peak, size)
                ),
                flush=True,
            )


def command(*arguments, cores=None):
    """Run clineval into a new folder. Only Linux can hold it to so many cores."""
    held = cores and hasattr(os, "sched_setaffinity")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [sys.executable, "-m", "clineval", *arguments, "-o", folder],
            check=True,
            capture_output=True,
            preexec_fn=partial(os.sched_setaffinity, 0, sorted(os.sched_getaffinity(0))[:cores])
            if held
            else None,
        )


def demo():
    both, one = (seconds(partial(command, "demo", cores=cores)) for cores in (None, 1))
    print(f"clineval demo: {both:.1f} s, and {one:.1f} s on one core", flush=True)


def timings():
    table = study(5000, 20)
    loop = seconds(lambda: scikit_learn_loop(table)) * REPLICATES / 10
    ours = seconds(lambda: evaluate_fully(table))
    print(f"{os.cpu_count()} cores. scikit-learn loop: {loop:.0f} s (scaled from 10 replicates)")
    print(f"evaluate: {ours:.2f} s, {loop / ours:.0f} times as fast", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cases.csv"
        table.to_csv(path, index=False)
        five = [f"--formats={name}" for name in ("pdf", "docx", "xlsx", "figures", "text")]
        for title, flags, cores in (
            ("without manuscript/", five, None),
            ("the same on one core", five, 1),
            ("with manuscript/", [], None),
        ):
            report = seconds(partial(command, "report", path, *flags, cores=cores))
            print(f"clineval report, {title}: {report:.1f} s, {loop / report:.0f} times as fast", flush=True)
        other_tools(table, path)
    larger = study(50_000, 20)
    print(
        f"Ten times the cases: {seconds(lambda: evaluate_fully(larger), 3) / ours:.1f} times the time",
        flush=True,
    )
    small = study(2000, 20)
    read, readers = with_readers(small, 20), [f"r{index}" for index in range(20)]
    alone, panel = (
        seconds(lambda: evaluate_fully(small)),
        seconds(lambda: evaluate_fully(read, readers=readers), 3),
    )
    print(f"20 readers on 2,000 cases: {panel:.2f} s, {panel / alone:.1f} times the model alone", flush=True)
    timed, groups = with_confidence_and_times(read, readers), {"a": readers[:10], "b": readers[10:]}
    panel = seconds(lambda: evaluate_fully(timed, readers=readers, reader_groups=groups), 3)
    print(f"With their confidence, times and groups: {panel:.2f} s, {panel / alone:.1f} times", flush=True)


def runs():
    """In processor time and by turns, so that other work on the machine disturbs the ratio less."""
    table = seeds_and_folds()
    works = [partial(evaluate_fully, layout, rater="model") for layout in (as_separate_models(table), table)]
    times = [[seconds(work, 1, time.process_time) for work in works] for _ in range(5)]
    separate, together = np.median(times, axis=0)
    print(
        f"4 models by 3 seeds by 5 folds, 5,000 cases, 40 classes: {together:.1f} s, "
        f"{together / separate:.2f} times the {separate:.1f} s of the same twelve as separate models",
        flush=True,
    )


if __name__ == "__main__":
    # As pip does. A checkout where Python writes no bytecode would be compiled again for each command.
    compileall.compile_dir(Path(clineval.__file__).parent, quiet=1)
    parts = {part.__name__: part for part in (memory, timings, demo, runs)}
    for name in sys.argv[1:] or parts:
        parts[name]()
