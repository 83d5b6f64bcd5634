"""Tables of polars, Arrow and NumPy are matched by the names of their columns, as those of pandas are."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import clineval
from tests.helpers import tidy, value

CLASSES = ["a", "b", "c"]
TRUTH = list("aabbbc")
# A perfect model, whose columns are in another order than the classes.
PERFECT = {name: [float(label == name) for label in TRUTH] for name in "bca"}


def make_polars(columns):
    """Return a polars table, or skip the test without polars."""
    return pytest.importorskip("polars").DataFrame(columns)


def make_structured(columns):
    """Return a structured NumPy array."""
    return np.rec.fromarrays(list(columns.values()), names=list(columns))


@pytest.fixture(params=[pd.DataFrame, make_polars, pa.table, pa.record_batch, make_structured])
def make(request):
    """Give the function that makes each kind of table."""
    return request.param


def compute_accuracy(rater="model", **options):
    """Evaluate a study, and return one rater's accuracy."""
    return value(tidy(metrics="accuracy", replicates=20, **options), "accuracy", rater=rater)


@pytest.mark.parametrize("classes", [{}, {"classes": CLASSES}])
@pytest.mark.parametrize("prefix", ["", "p_"])
def test_probabilities(make, classes, prefix):
    table = make({prefix + name: column for name, column in PERFECT.items()})
    assert compute_accuracy(truth=TRUTH, probabilities=table, **classes) == 1


def test_one_hot_truth(make):
    assert compute_accuracy(truth=make(PERFECT), predicted=TRUTH, classes=CLASSES) == 1


def test_models(make):
    models = {"bare": make(PERFECT), "full": {"probabilities": make(PERFECT)}}
    assert [compute_accuracy(name, truth=TRUTH, models=models, classes=CLASSES) for name in models] == [1, 1]


def test_readers_and_subgroups(make):
    readers, by = make({"Ann": list("aabbba"), "Bob": list("abbbaa")}), make({"sex": list("FFFMMM")})
    result = clineval.evaluate(truth=TRUTH, predicted=list("aabbaa"), readers=readers, by=by, replicates=20)
    assert value(result.tidy(), "accuracy", rater="Ann") == 5 / 6
    assert value(result.tidy(), "accuracy", rater="model", group="sex=M") == 1 / 3
    assert "Reader 2 = Bob" in str(result)


@pytest.mark.parametrize("make_table", [pd.DataFrame, make_polars, pa.table])
def test_a_named_column(make_table):
    table = make_table({"ill": [0.9, 0.8, 0.3, 0.1], "sex": list("FMFM")})
    found = tidy(truth=["ill", "ill", "well", "well"], probabilities=table["ill"], by=table["sex"])
    assert value(found, "auroc", "ill") == value(found, "accuracy", group="sex=F") == 1


def test_such_a_table_has_no_index_to_disagree_with_that_of_pandas():
    truth = pd.Series(TRUTH, index=[5, 4, 3, 2, 1, 0])
    assert compute_accuracy(truth=truth, probabilities=pa.table(PERFECT)) == 1


def test_the_index_that_arrow_stores_is_no_class():
    table = pa.Table.from_pandas(pd.DataFrame(PERFECT, index=[9, 3, 7, 1, 2, 8]))
    assert compute_accuracy(truth=TRUTH, probabilities=table) == 1


def test_columns_without_names_follow_classes():
    polars, matrix = pytest.importorskip("polars"), pd.DataFrame(PERFECT).to_numpy()
    for unnamed in (polars.DataFrame(matrix), polars.Series("probabilities", matrix)):
        assert compute_accuracy(truth=TRUTH, probabilities=unnamed, classes=list(PERFECT)) == 1


def test_two_columns_of_one_name_are_refused():
    table = pa.table(list(PERFECT.values()), names=["a", "b", "b"])
    with pytest.raises(clineval.InputError, match="a class of its own"):
        compute_accuracy(truth=TRUTH, probabilities=table)


def test_an_arrow_table_is_read_by_its_names_as_the_table_or_as_a_matrix():
    counts = pa.table({"truth": ["a", "b"], "b": [1, 9], "a": [8, 2]})
    assert clineval.evaluate(counts, matrix="truth-in-rows", replicates=20).confusion().loc["a", "a"] == 8
    cases = pa.table({"truth": ["a", "b"], "p_b": [0.1, 0.8], "p_a": [0.9, 0.2]})
    assert clineval.evaluate(cases, replicates=20).glance()["accuracy"][0] == 1
