"""What the commands and the methods of a result decide for themselves, on hand-made tables."""

import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure

import clineval
from clineval import InputError
from clineval.cli import main

LONG_NAME = "adenocarcinoma of the distal colon"
# 30 of 40 calls are right: 18 of 20 lung, and 12 of 20 colon.
CALLS = pd.DataFrame(
    {
        "truth": ["lung"] * 20 + ["colon"] * 20,
        "predicted": ["lung"] * 18 + ["colon"] * 14 + ["lung"] * 8,
    }
)


def evaluate(table=CALLS, **options):
    return clineval.evaluate(table, replicates=20, metrics="accuracy", **options)


def run(folder, table, command, *flags):
    table.to_csv(folder / "cases.csv", index=False)
    return CliRunner().invoke(main, [command, str(folder / "cases.csv"), *flags], catch_exceptions=False)


def read_first_cases(folder, table, *flags):
    """The cells of the table that `init` prints, row by row."""
    done = run(folder, table, "init", "-o", str(folder / "study.toml"), *flags)
    assert done.exit_code == 0, done.output
    lines = done.output.split("The first cases:\n")[1].split("\n\n")[0].splitlines()
    return [[cell.strip() for cell in line.split("  ") if cell] for line in lines]


@pytest.mark.parametrize(("sensitivity", "status"), [("0.90", 0), ("0.60", 1)])
def test_one_false_claim_among_true_ones_fails_the_command(tmp_path, sensitivity, status):
    claims = ["--claims", "accuracy=0.75", "--claims", f"sensitivity:lung={sensitivity}"]
    assert run(tmp_path, CALLS, "summary", "--replicates", "20", *claims).exit_code == status


def test_init_shows_an_abstention_and_cuts_a_long_label(tmp_path):
    table = CALLS.replace({"lung": LONG_NAME}).assign(case=range(101, 141))
    table.loc[1, "predicted"] = "unsure"
    rows = read_first_cases(tmp_path, table, "--abstain", "unsure", "--case", "case")
    assert rows[1][-2:] == ["adenocarcinoma of the...", "adenocarcinoma of the..."]
    assert rows[2][-2:] == ["adenocarcinoma of the...", "(no call)"]


def test_init_says_that_the_calls_of_several_runs_are_their_ensemble(tmp_path):
    table = CALLS.assign(case=range(40), p_lung=CALLS["predicted"].map({"lung": 0.8, "colon": 0.3}))
    table = table.drop(columns="predicted").assign(p_colon=1 - table["p_lung"])
    runs = pd.concat([table.assign(seed=1), table.assign(seed=2)])
    rows = read_first_cases(tmp_path, runs, "--run", "seed", "--case", "case")
    assert rows[0][-1].endswith(" (ensemble)")


def test_init_shows_no_truth_where_there_is_none(tmp_path):
    table = CALLS.set_axis(["ash", "birch"], axis="columns")
    rows = read_first_cases(tmp_path, table, "--readers", "ash", "--readers", "birch")
    assert rows[0][1:] == ["ash", "birch"]


def test_a_model_with_calls_alone_has_no_curves():
    with pytest.raises(InputError, match="has no probabilities here"):
        evaluate().curve("roc")


def test_a_model_with_confidence_alone_is_pointed_to_the_plot_of_its_top_call():
    table = CALLS.assign(sure=[0.9, 0.8, 0.7, 0.6] * 10)
    with pytest.raises(InputError, match=r'See plot\("top_call"\)'):
        evaluate(table, confidence="sure").curve("roc")


def test_the_confusion_matrix_is_not_among_the_tables():
    with pytest.raises(InputError, match=r"see confusion\(\)"):
        evaluate().table("confusion")


def test_counts_need_a_reference():
    result = clineval.evaluate(CALLS.set_axis(["ash", "birch"], axis="columns"), readers=["ash", "birch"])
    with pytest.raises(InputError, match="needs a reference standard"):
        result.confusion()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"size": (3.5, 90)}, "size must be a width, .* in inches up to 40"),
        ({"colours": "rg"}, "colours must be a colour"),
        ({"colours": 3}, "colours must be a colour"),
        ({"ax": []}, "ax must be matplotlib axes"),
        ({"ax": [Figure().subplots(), "axes"]}, "ax must be matplotlib axes"),
        ({"ax": Figure().subplots(2)}, "was given 2 axes, and needs one"),
    ],
)
def test_a_plot_refuses_a_setting_that_is_partly_wrong(keywords, message):
    with pytest.raises(InputError, match=message):
        evaluate().plot("confusion", **keywords)
