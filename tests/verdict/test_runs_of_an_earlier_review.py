"""The runs of an earlier review are counted as those of this one are."""

import numpy as np
import pytest

import clineval
from clineval.api import pipeline
from clineval.questions.verdict.results import ReviewChanges
from tests.helpers import simulated, with_runs

OPTIONS = {"replicates": 20, "metrics": ["accuracy"], "pass_marks": {"accuracy": 0.3}}
RUNS = with_runs(simulated(30))
SITES = RUNS.assign(site=np.where(RUNS["case"] < 15, "A", "B"))


@pytest.mark.parametrize(
    ("table", "options", "runs"),
    [
        (RUNS.rename(columns={"run": "fold"}), {}, 3),
        (SITES.query("site == 'B' or run < 3"), {"cohort": "site"}, 3),
        (simulated(30).assign(run=["x", "y"] * 15), {"by": "run"}, 1),
    ],
    ids=["folds that overlap", "fewer in the first cohort", "subgroups by a column called run"],
)
def test_the_same_study_has_as_many_runs_as_it_had(tmp_path, table, options, runs):
    clineval.evaluate(table, **OPTIONS, **options).report(tmp_path, formats=[])
    since = pipeline.run(table, OPTIONS | options | {"earlier": tmp_path})[0].get_output(ReviewChanges)
    assert (since.runs_before, since.runs_now) == (runs, runs)
