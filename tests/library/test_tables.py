"""The tables of the report as DataFrames."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

import clineval
from clineval import InputError

TRUTH = np.repeat(["a", "b", "c"], [30, 20, 10])
SCORES = np.exp(np.random.default_rng(0).normal(size=(60, 3)) + 1.2 * (TRUTH[:, None] == ["a", "b", "c"]))
TABLE = pd.DataFrame(SCORES / SCORES.sum(axis=1, keepdims=True), columns=["p_a", "p_b", "p_c"]).assign(
    truth=TRUTH
)
CALLS = np.array(["a", "b", "c"])[SCORES.argmax(axis=1)]


@pytest.fixture(scope="module")
def result():
    return clineval.evaluate(TABLE, replicates=40)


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
