"""What an option's one declaration gives it: arrays, and a refusal beside a confusion matrix."""

import numpy as np
import pandas as pd
import pytest

import clineval
from clineval.core.options import COLUMN_OPTIONS, get_types
from clineval.inputs.loading import load
from tests.helpers import simulated
from tests.readers.study import simulate

QUICK = {"replicates": 20, "metrics": ["accuracy"]}


def assert_arrays_read_as_columns(table, columns, **options):
    """`columns` gives each option its column, which is then taken out of the table and given as an array."""
    by_name = clineval.evaluate(table, **columns, **options).tidy()
    arrays = {option: table[column].to_numpy() for option, column in columns.items()}
    by_array = clineval.evaluate(table.drop(columns=list(columns.values())), **arrays, **options).tidy()
    assert len(by_name)
    pd.testing.assert_frame_equal(by_array, by_name)


def test_the_referring_doctor_may_be_an_array():
    table = simulated(400)
    table["doctor"] = np.resize(["Ames", "Birk", "Cole", "Dahl"], len(table))
    table.loc[np.random.default_rng(0).random(len(table)) < 0.4, "truth"] = None
    options = {"truth": "truth", "probabilities": "p_{}", "referred_for": "colon", "replicates": 20}
    assert_arrays_read_as_columns(table, {"referred_by": "doctor"}, **options)


def test_the_class_of_a_row_may_be_an_array():
    wide = simulated(60).drop(columns="predicted").assign(case=range(60))
    long = wide.melt(["case", "patient", "truth"], var_name="of", value_name="p")
    long["of"] = long["of"].str.removeprefix("p_")
    assert_arrays_read_as_columns(
        long, {"class_column": "of"}, case="case", truth="truth", probabilities="p", **QUICK
    )


def test_the_columns_of_a_table_of_reads_may_be_arrays():
    cases, reads = simulate(60, readers=3)
    table = reads[["case", "reader", "arm", "call"]].merge(cases[["case", "truth"]])
    columns = {"read_by": "reader", "condition": "arm", "reads": "call"}
    assert_arrays_read_as_columns(table, columns, case="case", truth="truth", aided={"no AI": "AI"}, **QUICK)


def test_the_unit_may_be_an_array():
    table = simulated(120, slides=True)
    study, _ = load(table.drop(columns="patient"), truth="truth", probabilities="p_{}", unit=table["patient"])
    assert len(study.cases) == table["patient"].nunique() < len(table)


@pytest.mark.parametrize(
    "option",
    [
        name
        for name in COLUMN_OPTIONS
        if name not in ("ignore", "ranked", "unit") and dict not in get_types(name)
    ],
)
def test_a_confusion_matrix_has_no_column_to_name(option):
    matrix = pd.DataFrame([[5, 1], [2, 7]], index=["a", "b"], columns=["a", "b"])
    with pytest.raises(clineval.InputError, match=f"matrix cannot be used together with {option}"):
        clineval.evaluate(matrix, matrix="truth-in-rows", **{option: "x"})
