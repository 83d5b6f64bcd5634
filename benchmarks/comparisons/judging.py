"""Studies become rates, and are held against the targets."""

import numpy as np
import pandas as pd

from benchmarks.comparisons.reader_study import LEVEL
from benchmarks.comparisons.worlds import EQUAL, REAL
from benchmarks.coverage.truths import choose_watched_classes

KEYS = ["kind", "metric", "class"]
ALPHA = 0.05
MOST_FALSE_ON_AVERAGE, MOST_FALSE, MOST_FALSE_NON_INFERIORITY = 0.065, 0.08, 0.04
LEAST_COVERAGE_ON_AVERAGE, LEAST_COVERAGE = 0.93, 0.91
LEAST_OF_STANDARD_POWER = 0.9
# With fewer intervals a cell is too noisy to judge; and so is a ratio of powers that are both low.
FEWEST_INTERVALS, LEAST_POWER_JUDGED = 200, 0.2
LARGE_CLASS = 30
# Among a thousand cells some pass a target by chance. Standard errors of the simulation that rule that out:
BEYOND_CHANCE = 3


@np.errstate(all="ignore")
def outcomes(world, seeds, **options):
    """A row for each difference of each study."""
    scenario, rows = world.scenario, []
    classes = {"": ("", None)} | {
        scenario.classes[at]: (name, at) for name, at in choose_watched_classes(scenario).items()
    }
    for seed in seeds:
        for comparison in world.study(
            np.random.default_rng([seed, scenario.n_classes, scenario.n_patients]), **options
        ):
            by_class, overall = comparison.true
            for row in (
                comparison.rows[comparison.rows["label"].isin(classes)].dropna(subset="conf_low").itertuples()
            ):
                name, at = classes[row.label]
                true = overall.get(row.metric) if at is None else by_class.get(row.metric, {at: None})[at]
                if true is not None:
                    is_null = comparison.kind == EQUAL or row.metric == comparison.equal_in
                    theirs = comparison.standard.get((row.metric, at), np.nan)
                    numbers = (row.estimate, row.conf_low, row.conf_high, row.p_unadjusted, theirs)
                    rows.append((comparison.kind, row.metric, name, is_null, true, *numbers))
    return pd.DataFrame(rows, columns=[*KEYS, "null", "true", "estimate", "low", "high", "p", "standard"])


@np.errstate(all="ignore")
def cells(world, rows):
    """One row for each kind of difference, metric and class. Width is in units of 3.92 SD of the error."""
    rows = rows[np.isfinite(rows["true"])]
    too_high, too_low = rows["low"] > rows["true"] + 1e-9, rows["high"] < rows["true"] - 1e-9
    found = (rows["low"] > 0) | (rows["high"] < 0)
    rates = rows[[*KEYS, "null", "true"]].assign(
        found=found,
        standard_found=(rows["standard"] < ALPHA).astype(float).where(rows["standard"].notna()),
        coverage=~(too_high | too_low),
        # With the true difference as the margin, the worse side passes for non-inferior.
        non_inferior=too_high.where(rows["true"] < 0, too_low),
        p_is_1=rows["p"] == 1,
        p_disagrees=(found != (rows["p"] < ALPHA)) & (rows["kind"] != LEVEL),
        width=rows["high"] - rows["low"],
    )
    table = rates.groupby(KEYS).mean().assign(intervals=rates.groupby(KEYS).size())
    against_standard = found - LEAST_OF_STANDARD_POWER * rates["standard_found"]
    table["power_error"] = against_standard.groupby([rows[key] for key in KEYS]).sem()
    table["width"] /= 3.92 * (rows["estimate"] - rows["true"]).groupby([rows[key] for key in KEYS]).std()
    sizes = {
        name: world.scenario.mix[at] * world.scenario.n_patients
        for name, at in choose_watched_classes(world.scenario).items()
    }
    table = table.reset_index().astype({"null": bool})
    return table.assign(
        patients=table["class"].map(sizes), study=type(world).__name__.lower(), world=str(world)
    )


def powers(table):
    """The real differences for which a standard test kept its level in the same world, with its power."""
    keys = ["world", "metric", "class"]
    valid = table[table["null"]].groupby(keys)["standard_found"].max() <= MOST_FALSE
    real = table[(table["kind"] == REAL) & ~(table["patients"] < LARGE_CLASS)].join(
        valid.rename("valid"), on=keys
    )
    return real[real["valid"].eq(True) & (real["standard_found"] >= LEAST_POWER_JUDGED)]


def misses(table, errors):
    """The cells that miss each target by more than this many standard errors. Means have no such margin."""
    table = table[table["intervals"] >= FEWEST_INTERVALS]
    null, real, power = table[table["null"]], table[~table["null"]], powers(table)

    def excess(frame, column, target):
        return (frame[column] - target) / np.sqrt(target * (1 - target) / frame["intervals"])

    def mean(frame, column):
        return frame.groupby(["metric", "class"])[column].transform("mean")

    shortfall = (LEAST_OF_STANDARD_POWER * power["standard_found"] - power["found"]) / power["power_error"]
    return {
        "false differences": null[excess(null, "found", MOST_FALSE) > errors],
        "false differences on average": null[mean(null, "found") > MOST_FALSE_ON_AVERAGE],
        "false non-inferiority": real[excess(real, "non_inferior", MOST_FALSE_NON_INFERIORITY) > errors],
        "coverage": real[-excess(real, "coverage", LEAST_COVERAGE) > errors],
        "coverage on average": real[mean(real, "coverage") < LEAST_COVERAGE_ON_AVERAGE],
        "power": power[shortfall > errors],
        "p agrees with its interval": table[table["p_disagrees"] > 0],
    }


def summary(table, by):
    """In percent: the mean over cells, and in brackets the worst."""
    table = table[table["intervals"] >= FEWEST_INTERVALS]

    def rates(values, worst):
        return f"{100 * values.mean():.1f} ({100 * values.agg(worst):.1f})" if len(values) else ""

    for name, own in table.groupby(by, sort=False):
        null, real = own[own["null"]], own[~own["null"]]
        columns = [
            rates(null["found"], "max"),
            rates(real["non_inferior"], "max"),
            rates(real["coverage"], "min"),
        ]
        yield "| " + " | ".join([name, str(len(own)), *columns, f"{own['width'].median():.2f}"]) + " |"
