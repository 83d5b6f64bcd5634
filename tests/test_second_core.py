"""The report is the same, byte for byte, whether or not a second process helps."""

import json
import multiprocessing
import subprocess
import sys
import threading

import numpy as np
import pytest

import clineval
from clineval.intervals import second_core
from tests.helpers import simulated, with_readers

TABLE = with_readers(simulated(120), [0.7, 0.8]).assign(site=np.resize(["a", "b", "c"], 120))
OPTIONS = {"readers": ["dr0", "dr1"], "cohort": "site", "replicates": 50}


@pytest.fixture
def helpers(monkeypatch):
    """Those that are started, however small the study."""
    started, start = [], subprocess.Popen
    monkeypatch.setattr(second_core, "_is_worthwhile", lambda batches: len(batches) > 1)
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1])
    return started


def test_its_intervals_are_used_and_change_no_byte(request, monkeypatch, tmp_path):
    alone = clineval.evaluate(TABLE, **OPTIONS).report(tmp_path / "alone")
    started, own, estimate = request.getfixturevalue("helpers"), [], second_core.estimate
    hand_over, is_done = second_core._hand_over, threading.Event()

    def waiting(*arguments):
        assert is_done.wait(60)
        own.append(arguments)
        return estimate(*arguments)

    monkeypatch.setattr(second_core, "_hand_over", lambda *arguments: (hand_over(*arguments), is_done.set()))
    monkeypatch.setattr(second_core, "estimate", waiting)
    helped = clineval.evaluate(TABLE, **OPTIONS).report(tmp_path / "helped")
    assert len(started) == len(own) == 1  # of four batches or more
    hashes = [json.loads((folder / "record.json").read_text())["outputs"] for folder in (alone, helped)]
    assert hashes[0] == hashes[1] and "manuscript/Figure_2.tiff" in hashes[0]


def test_a_helper_that_dies_changes_nothing(request, monkeypatch):
    alone = clineval.evaluate(TABLE, **OPTIONS).tidy()
    started, hand_over = request.getfixturevalue("helpers"), second_core._hand_over
    monkeypatch.setattr(
        second_core, "_hand_over", lambda helper, *rest: (helper.kill(), hand_over(helper, *rest))
    )
    assert clineval.evaluate(TABLE, **OPTIONS).tidy().equals(alone) and started


def test_a_helper_that_cannot_start_changes_nothing(request, monkeypatch, tmp_path):
    alone = clineval.evaluate(TABLE, **OPTIONS).tidy()
    started = request.getfixturevalue("helpers")
    monkeypatch.setattr(sys, "executable", str(tmp_path / "no-python"))
    assert clineval.evaluate(TABLE, **OPTIONS).tidy().equals(alone) and not started


def figures_of_a_report(folder):
    clineval.evaluate(simulated(60), replicates=20, formats=["figures"]).report(folder)
    return {each.name: each.read_bytes() for each in (folder / "figures").iterdir()}


@pytest.mark.skipif(sys.platform != "linux", reason="only there is forking usual")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_forked_worker_writes_the_same_figures(tmp_path):
    first = figures_of_a_report(tmp_path / "first")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert first and pool.apply_async(figures_of_a_report, [tmp_path / "forked"]).get(60) == first


def test_cancelling_ends_it(helpers):
    def cancel(step, share):
        if step == "Resampling" and helpers:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        clineval.evaluate(TABLE, progress=cancel, **OPTIONS)
    assert [each.poll() is not None for each in helpers] == [True]
