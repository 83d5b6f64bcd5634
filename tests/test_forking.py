"""A report can be written in a forked worker, after its parent has written one."""

import multiprocessing
import sys

import pytest

import clineval
from tests.helpers import simulated


def write_figures(folder):
    """Write a small report, and return the bytes of each figure by its name."""
    clineval.evaluate(simulated(60), replicates=20, formats=["figures"]).report(folder)
    return {path.name: path.read_bytes() for path in (folder / "figures").iterdir()}


@pytest.mark.skipif(sys.platform != "linux", reason="only there is forking usual")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_forked_worker_writes_the_same_figures(tmp_path):
    first = write_figures(tmp_path / "first")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert first and pool.apply_async(write_figures, [tmp_path / "forked"]).get(60) == first
