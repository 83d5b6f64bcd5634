"""What the calibration figures draw, against the raw table."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from matplotlib.axes import Axes
from numpy.testing import assert_allclose

from tests.printed import drawn, textbook
from tests.printed.oracle import Key
from tests.printed.reading import assert_says
from tests.printed.study import CLASSES, MODELS

BINS = 40


class Panel(NamedTuple):
    axes: Axes
    key: Key  # of its O:E
    cases: pd.DataFrame  # with the columns p, outcome and patient


def _panels(run):
    def panel(axes, key, p, outcome):
        return Panel(axes, key, pd.DataFrame({"p": p, "outcome": outcome, "patient": cases.patient}))

    top_calls = run.result.plot("top_call")
    for cohort in run.cohorts:
        figure, cases = (
            run.result.plot("calibration", cohort=cohort or None),
            run.oracle.cases(Key("", run.lead, cohort)),
        )
        for label in CLASSES:
            key = Key("oe_ratio", run.lead, cohort, label)
            yield panel(drawn.panel(figure, label), key, cases.probabilities[label], cases.truth == label)
        for model in MODELS if cohort else ["model"]:
            key = Key("top_call_oe_ratio", model, cohort)
            cases, axes = (
                run.oracle.cases(key),
                drawn.panel(top_calls, f"{model}, {cohort}" if cohort else "Model"),
            )
            yield panel(axes, key, cases.confidence, cases.top_right)


@pytest.fixture(scope="module")
def panels(full, plain):
    """Every panel of a class or of the top call, with its study."""
    return [(run, *panel) for run in (full, plain) for panel in _panels(run)]


def test_grouped_points_have_exact_bars(panels):
    for _, axes, key, cases in panels:
        points, bars = [], []
        for group in textbook.calibration_groups(cases):
            # Kish's effective size, which is the number of cases where each has their own patient.
            size = len(group) ** 2 / (group["patient"].value_counts() ** 2).sum()
            x, y = group["p"].mean(), group["outcome"].mean()
            points.append((x, y))
            bars.append([(x, limit) for limit in textbook.clopper_pearson(y * size, size)])
        assert_allclose(drawn.points(axes, "Grouped cases"), points, err_msg=str(key))
        assert_allclose(drawn.bars(axes, "Grouped cases"), bars, atol=1e-9, err_msg=str(key))


def test_the_smooth_is_a_logistic_spline_where_there_are_ten_patients(panels):
    for _, axes, key, cases in panels:
        if textbook.too_thin(cases["outcome"], cases["patient"]):
            assert not drawn.curves(axes, "Smooth curve"), key
            continue
        x, y = drawn.curve(axes, "Smooth curve").T
        assert_allclose([x.min(), x.max()], [cases["p"].min(), cases["p"].max()], atol=0.01)
        assert_allclose(y, textbook.smooth(cases["outcome"], cases["p"], x), atol=1e-5, err_msg=str(key))
        _, low, high = drawn.band(axes)
        assert ((low < y) & (y < high)).all(), key


def test_the_smooth_and_its_band_are_those_of_curve(panels):
    for run, axes, key, _ in panels:
        if key.label and drawn.bands(axes):
            rows = (
                run.result.curve("calibration", cohort=key.cohort or None).set_index("label").loc[key.label]
            )
            assert_allclose(drawn.curve(axes, "Smooth curve"), rows[["probability", "estimate"]])
            assert_allclose(np.transpose(drawn.band(axes)), rows[["probability", "conf_low", "conf_high"]])


def test_the_ideal_is_the_diagonal_and_the_note_is_the_oe_ratio(panels):
    for run, axes, key, _ in panels:
        assert drawn.curve(axes, "Ideal").tolist() == [[0, 0], [1, 1]]
        assert_says(drawn.above(axes), "O:E {ci}", run.interval(key))


@pytest.mark.parametrize(("outcome", "sign"), [(True, 1), (False, -1)], ids=["upward", "downward"])
def test_strips_are_histograms_on_a_square_root_scale(panels, outcome, sign):
    for _, axes, key, cases in panels:
        counts, edges = np.histogram(cases["p"][cases["outcome"] == outcome], BINS, (0, 1))
        strokes = [(x, sign * height) for x, height in drawn.strip(axes)]
        x, height = np.transpose(sorted(stroke for stroke in strokes if stroke[1] > 0))
        assert_allclose(x, (edges[:-1] + 0.5 / BINS)[counts > 0], err_msg=str(key))
        # A stroke that would be too short to see is drawn a little longer.
        expected, share = np.sqrt(counts[counts > 0] / counts.max()), height / height.max()
        assert_allclose(share, np.maximum(expected, share.min()), err_msg=str(key))
        assert share.min() == pytest.approx(expected.min(), abs=0.05), key
