import runpy
from pathlib import Path

import pandas as pd

import clineval
from clineval.core.data_files import DEMO_STUDY


def test_the_script_reproduces_the_bundled_table():
    simulated = runpy.run_path(str(DEMO_STUDY.with_name("simulate.py")))["simulate"]()
    texts = dict.fromkeys(simulated.filter(regex="_(confidence|seconds)$"), str)
    bundled = pd.read_csv(DEMO_STUDY.with_name("cases.csv"), keep_default_na=False, dtype=texts)
    # Another machine's arithmetic may round the last decimal the other way.
    pd.testing.assert_frame_equal(simulated, bundled, check_dtype=False, rtol=0, atol=1.1e-4)


REVIEW = Path(__file__).parents[1] / "examples" / "model_review"


def test_the_script_of_the_review_reproduces_its_files():
    for name, simulated in runpy.run_path(str(REVIEW / "simulate.py"))["simulate"]().items():
        pd.testing.assert_frame_equal(
            simulated, pd.read_csv(REVIEW / name), check_dtype=False, rtol=0, atol=1.1e-4
        )


def test_the_review_runs_to_its_verdict_and_then_the_next_quarter(tmp_path):
    quick = {"metrics": ["accuracy"], "replicates": 400, "formats": []}
    first = clineval.evaluate(REVIEW / "study.toml", **quick)
    folder = first.report(tmp_path / "review")
    later = clineval.evaluate(REVIEW / "next_quarter.toml", locked=folder, earlier=folder, **quick)
    assert (first.verdict, later.verdict) == ("go", "not yet known")
    assert "The best of four models by balanced accuracy was transformer" in " ".join(later.findings())
