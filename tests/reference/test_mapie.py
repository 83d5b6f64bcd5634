"""The plain conformal rule, one threshold on the probability, against MAPIE's LAC sets."""

import json
from pathlib import Path

import numpy as np
import pytest

from clineval.questions.choices.analysis_thresholds import threshold_for_sensitivity
from tests.reference.make_mapie import AIM, SIZES, cases

STORED = json.loads(Path(__file__).with_name("mapie.json").read_text())


@pytest.mark.parametrize("size", SIZES)
def test_the_sets_are_those_of_mapie(size):
    (truth, values), new = cases(size, size), cases(150, 1)[1]
    threshold = threshold_for_sensitivity(
        values[np.arange(size), truth], np.arange(size), AIM, 0.95
    ).threshold
    assert ["".join(map(str, np.flatnonzero(members))) for members in new >= threshold] == STORED[str(size)][
        "sets"
    ].split(" ")
