import runpy

import pandas as pd

from clineval.bundled import DEMO_STUDY


def test_the_script_reproduces_the_bundled_table():
    simulated = runpy.run_path(str(DEMO_STUDY.with_name("simulate.py")))["simulate"]()
    bundled = pd.read_csv(DEMO_STUDY.with_name("cases.csv"), keep_default_na=False)
    # Another machine's arithmetic may round the last decimal the other way.
    pd.testing.assert_frame_equal(simulated, bundled, check_dtype=False, rtol=0, atol=1.1e-4)
