"""`Result.plot` in the user's own axes, size and colours; and tables as DataFrames."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

import clineval
from clineval import InputError
from tests.printed import drawn

TRUTH = np.repeat(["a", "b", "c"], [30, 20, 10])
SCORES = np.exp(np.random.default_rng(0).normal(size=(60, 3)) + 1.2 * (TRUTH[:, None] == ["a", "b", "c"]))
TABLE = pd.DataFrame(SCORES / SCORES.sum(axis=1, keepdims=True), columns=["p_a", "p_b", "p_c"]).assign(
    truth=TRUTH
)
CALLS = np.array(["a", "b", "c"])[SCORES.argmax(axis=1)]


@pytest.fixture(scope="module")
def result():
    return clineval.evaluate(TABLE, replicates=40)


def test_one_panel_goes_into_the_users_axes_in_its_own_units(result):
    figure = Figure()
    axes, other = figure.subplots(1, 2)
    assert result.plot("roc", classes="b", ax=axes, colours="teal") is figure
    curve = axes.lines[-1]
    assert np.trapezoid(*curve.get_data()[::-1]) == pytest.approx(roc_auc_score(TRUTH == "b", TABLE["p_b"]))
    assert to_hex(curve.get_color()) == to_hex("teal")
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("1 − specificity", "Sensitivity")
    assert figure.axes == [axes, other] and not other.has_data()
    figure.savefig(io.BytesIO())


def test_each_panel_takes_one_of_several_axes(result):
    grid = Figure().subplots(2, 2)
    result.plot("decision", ax=grid)
    assert [each.get_title()[:1] for each in grid.flat] == ["a", "b", "c", ""]
    assert [each.get_text() for each in grid[0, 0].get_legend().get_texts()] == [
        "Model",
        "Treat all",
        "Treat none",
    ]


@pytest.mark.parametrize("kind", ["confusion", "forest", "roc", "flow"])
def test_any_other_plot_stays_inside_the_axes(result, kind):
    figure = Figure((8, 4))
    _, axes = figure.subplots(1, 2)
    result.plot(kind, ax=axes)
    figure.savefig(io.BytesIO())
    box = axes.get_window_extent().padded(3)
    assert axes.texts
    for each in (*axes.texts, *axes.child_axes):
        assert all(box.contains(*corner) for corner in each.get_window_extent().corners())


@pytest.mark.parametrize("kind", ["confusion", "forest", "calibration", "flow"])
@pytest.mark.parametrize("size", [(3.5, 3), (9, 4), 3.5])
def test_a_size_is_kept_exactly(result, kind, size):
    inches = result.plot(kind, size=size).get_size_inches()
    assert list(inches[: np.size(size)]) == pytest.approx(np.ravel(size))


def test_a_narrow_plot_is_laid_out_again_and_not_shrunk(result):
    assert (
        min(
            each.get_fontsize()
            for each in result.plot("roc", size=3.5).findobj(
                lambda each: hasattr(each, "get_text") and each.get_text()
            )
        )
        >= 6
    )


def test_the_first_colour_shades_a_matrix_and_its_counts_stay_legible(result):
    figure = result.plot("confusion", colours=["gold"])
    cells = next(each for each in figure.artists if hasattr(each, "get_facecolors"))
    red, _, blue, _ = cells.get_facecolors()[0]
    assert red > blue + 0.3
    assert all(to_hex(each.get_color()) != "#ffffff" for each in figure.artists if hasattr(each, "get_text"))
    assert str(((TRUTH == "a") & (CALLS == "a")).sum()) in [text for text, *_ in drawn.texts(figure)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"classes": []}, "classes is empty"),
        ({"colours": "blu"}, "colours must be"),
        ({"size": (800, 600)}, "width in inches"),
        ({"size": "large"}, "width in inches"),
        ({"ax": Figure()}, "ax must be matplotlib axes"),
        ({"ax": Figure().subplots(), "size": 3}, "not both"),
        ({"ax": Figure().subplots(2)}, "one for each of its 3 panels"),
    ],
)
def test_a_wrong_argument_is_named(result, arguments, message):
    with pytest.raises(InputError, match=message):
        result.plot("roc", **arguments)


def test_a_table_as_it_is_printed_and_as_numbers(result):
    found = int(((TRUTH == "c") & (CALLS == "c")).sum())
    text = result.table("class-calls").set_index("Class")
    assert text.loc["c", "Sensitivity n/N"] == f"{found}/10"
    numbers = result.table("Sensitivity, specificity and predictive values", numbers=True).set_index("Class")
    row = result.tidy().query("metric == 'sensitivity' and label == 'c'").iloc[0]
    assert list(numbers.filter(like="Sensitivity").loc["c"].items()) == [
        ("Sensitivity n", found),
        ("Sensitivity N", 10),
        ("Sensitivity Estimate", found / 10),
        ("Sensitivity Estimate low", row.conf_low),
        ("Sensitivity Estimate high", row.conf_high),
    ]


def test_every_sheet_of_the_workbook_is_a_table(result, tmp_path):
    sheets = openpyxl.load_workbook(result.report(tmp_path, formats="xlsx") / "tables.xlsx").sheetnames[1:]
    for numbers in (False, True):
        tables = result.tables(numbers=numbers)
        assert list(tables) == sheets and all(
            len(each) and each.columns.is_unique for each in tables.values()
        )
    assert list(result.table("workload")["Group"].unique()) == ["a", "b", "c"]
    with pytest.raises(InputError, match='Did you mean "workload"'):
        result.table("worklod")
