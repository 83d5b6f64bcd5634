"""Limits and p values that come from resampling have no oracle, so they are pinned for the studies' seed.

A change here is a change of statistical method: check its coverage (docs/intervals.md) before you run
`pytest tests/printed --update-snapshots`.
"""

import difflib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.printed.run import KEYS
from tests.printed.study import MODELS

SNAPSHOTS = Path(__file__).with_name("snapshots")
NUMBERS = ["estimate", "conf_low", "conf_high", "p_value"]
TOLERANCE = {"atol": 2e-5, "rtol": 1e-4}


def kind_of(rater):
    return "model" if rater in MODELS else rater.translate(str.maketrans("", "", "12345"))


def one_of_each_kind(tidy):
    """A row for each metric in each kind of result. Where there is a choice, of a small class."""
    rows = tidy[tidy["conf_low"].notna() & (tidy["threshold"].isna() | tidy["threshold"].isin([0.1, 0.8]))]
    rows = rows.sort_values("label", key=lambda label: label != "breast", kind="stable")
    kinds = pd.DataFrame(
        {
            "group": rows["group"].str.replace(r"=\w+", "", regex=True),
            "view": rows["view"],
            "rater": rows["rater"].map(kind_of),
            "versus": rows["versus"].map(kind_of),
            "metric": rows["metric"],
            "of_class": rows["label"] != "",
            "at_threshold": rows["threshold"].notna(),
        }
    )
    return rows[~kinds.duplicated()].sort_values(KEYS)


def lines(rows):
    return rows[KEYS + NUMBERS].to_csv(index=False, float_format="%.5f").splitlines()


@pytest.mark.parametrize("study", ["full", "plain"])
def test_limits_and_p_values_are_as_stored(request, study):
    path, tidy = SNAPSHOTS / f"{study}_limits.csv", request.getfixturevalue(study).tidy
    if request.config.getoption("--update-snapshots"):
        path.write_text("\n".join(lines(one_of_each_kind(tidy))) + "\n", "utf-8", newline="\n")
    stored = pd.read_csv(path, dtype=dict.fromkeys(KEYS[:-1], str)).fillna(dict.fromkeys(KEYS[:-1], ""))
    now = stored[KEYS].merge(tidy, how="left", on=KEYS, validate="one_to_one")
    moved = ~np.isclose(now[NUMBERS], stored[NUMBERS], equal_nan=True, **TOLERANCE).all(axis=1)
    if moved.any():
        changes = difflib.unified_diff(lines(stored[moved]), lines(now[moved]), path.name, "now", lineterm="")
        pytest.fail("\n".join([f"{moved.sum()} of {len(stored)} rows moved.", *changes]), pytrace=False)
