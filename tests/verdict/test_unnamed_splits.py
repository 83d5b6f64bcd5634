"""Training rows and weak runs that the table shows without the usual names."""

import json

import numpy as np
import pandas as pd
import pytest

from clineval import InputError
from tests.helpers import COLUMNS
from tests.verdict.reviews import (
    failed,
    is_right,
    new_patients,
    offered,
    pages,
    predictions,
    review,
    stack,
    tuning,
)

TEST = new_patients()
MARK = {"accuracy": 0.75}
RUNS = "Holds for each run"


def calls(table, accuracy):
    """The table with calls in place of probabilities, right in exactly this share of its cases."""
    classes = [name.removeprefix("p_") for name in COLUMNS]
    wrong = table["truth"].map(dict(zip(classes, classes[1:] + classes[:1], strict=True)))
    right = table.reset_index().index < round(accuracy * len(table))
    return table[["patient", "truth"]].assign(predicted=table["truth"].where(right, wrong))


TRAINED_ON, FAILED = calls(tuning(), 1), calls(TEST, 0.6)


@pytest.mark.parametrize(
    ("column", "first", "second"),
    [
        ("is_valid", False, True),
        ("split", "tr", "te"),
        ("split", 0, 2),
        ("Test set", None, "x"),
        ("cohort", "internal", "external"),
    ],
)
@pytest.mark.filterwarnings("ignore::clineval.InputWarning")
def test_pooled_cohorts_block_a_go_only_if_one_is_clearly_worse(column, first, second):
    def pooled(one, other):
        return pd.concat([one.assign(**{column: first}), other.assign(**{column: second})], ignore_index=True)

    assert offered(review(pooled(calls(tuning(), 0.92), FAILED), MARK)) == ["pooled_cohorts"]
    if first is not None:  # nearly perfect rows are asked about, and pooling them still blocks a go
        with pytest.raises(InputError, match="as if it had been trained on the first"):
            review(pooled(TRAINED_ON, FAILED), MARK)
    stated = {} if first is None else {"ignore": column}
    assert offered(review(pooled(TRAINED_ON, FAILED), MARK, **stated)) == ["pooled_cohorts"]
    assert review(pooled(calls(tuning(), 0.9), calls(TEST, 0.87)), MARK).passed


@pytest.mark.parametrize(("column", "form"), [("path", "data/{}/{}.png"), ("image_id", "{}_{}")])
@pytest.mark.filterwarnings("ignore::clineval.InputWarning")
def test_a_split_that_paths_or_identifiers_spell_out(column, form):
    table = stack("side", train=TRAINED_ON, test=FAILED).reset_index()
    table[column] = list(map(form.format, table.pop("side"), table.pop("index")))
    assert offered(review(table, MARK)) == ["training_cases"]
    assert review(table.head(600), MARK).passed  # a public set may call every file train


def test_patients_of_a_cohort_that_a_flag_leaves_out():
    def selected(others):
        table = pd.concat([others.assign(is_valid=False), TEST.assign(is_valid=True)], ignore_index=True)
        return review(table, where=["is_valid=True"])

    assert offered(selected(TEST.head(100))) == ["unmatched_patients"]
    assert selected(tuning()).passed


def test_a_column_that_lists_the_training_patients():
    assert review(TEST.assign(train=tuning()["patient"].head(500))).passed
    leaky = [*TEST["patient"].drop_duplicates().head(7), *tuning()["patient"].head(493)]
    assert (
        "lists 7 identifiers of the test" in failed(review(TEST.assign(train=leaky)))["Test patients are new"]
    )


def test_years_of_training_are_no_list_of_patients():
    numbered = TEST.assign(patient=range(500), training=[number % 25 for number in range(500)])
    assert review(numbered).passed


@pytest.mark.parametrize(
    ("path", "doubts"),
    [("train/predictions.csv", ["training_cases"]), ("train/test.csv", []), ("training course/a.csv", [])],
)
def test_a_file_in_a_folder_named_for_training(path, doubts, tmp_path):
    (tmp_path / path).parent.mkdir()
    TEST.to_csv(tmp_path / path, index=False)
    assert offered(review(tmp_path / path)) == doubts


def test_test_rows_under_another_spelling_are_no_other_cohort():
    def selected(name):
        table = stack("split", test=calls(tuning(), 0.9), **{name: FAILED})
        return review(table, MARK, where=["split=test"])

    assert offered(selected("Test set")) == ["exclusions"]
    assert selected("external").passed


@pytest.mark.parametrize(("other", "doubts"), [(0.7, ["untested_runs"]), (0.88, [])])
def test_a_run_that_is_left_out(other, doubts):
    table = stack("seed", **{"0": calls(TEST, 0.9), "1": calls(TEST, other)})
    assert offered(review(table, MARK, where=["seed=0"])) == doubts


def test_models_that_differ_only_in_their_seed_are_runs():
    def of_models(first, second, accuracy):
        return review(stack("model", **{first: calls(TEST, 0.9), second: calls(TEST, accuracy)}), MARK)

    assert "350/500 in vit_seed1" in failed(of_models("vit_seed0", "vit_seed1", 0.7))[RUNS]
    for names in [("vit", "vit_seed1"), ("vit_fold0", "vit_fold1"), ("run1_20260101", "run2_20260102")]:
        assert offered(of_models(*names, 0.7)) == ["weak_run"]
    assert of_models("vit_seed0", "vit_seed1", 0.88).passed
    assert of_models("a_seed0", "b_seed0", 0.7).passed
    assert of_models("resnet18", "resnet50", 0.7).passed


@pytest.mark.parametrize(("other", "doubts"), [("vit_seed1", ["untested_runs"]), ("cnn_seed1", [])])
def test_a_seed_that_is_left_out_by_its_models_name(other, doubts):
    table = stack("model", vit_seed0=calls(TEST, 0.9), **{other: FAILED})
    assert offered(review(table, MARK, where=["model=vit_seed0"])) == doubts


@pytest.mark.parametrize(("options", "doubts"), [({}, ["weak_run"]), ({"select_by": "accuracy"}, [])])
def test_a_seed_that_was_selected_in_tuning_is_the_one_deployed(options, doubts):
    good = stack(tuning=calls(tuning(), 0.95), test=calls(TEST, 0.9))
    weak = stack(tuning=calls(tuning(), 0.9), test=FAILED)
    table = stack("model", vit_seed0=good, vit_seed1=weak)
    assert offered(review(table, MARK, cohort="cohort", tune_on="tuning", **options)) == doubts


def test_the_report_names_the_weak_seed(tmp_path):
    table = stack("model", vit_seed0=calls(TEST, 0.9), vit_seed1=FAILED)
    review(table, MARK, formats=["pdf"], template="internal-review", publish="vit_seed1").report(tmp_path)
    assert "300/500 in vit_seed1" in pages(tmp_path)[0]


def test_a_column_that_says_what_the_model_was_trained_on():
    assert review(TEST.assign(train_set="TCGA_train", test_set="CPTAC")).passed


@pytest.mark.parametrize("suffix", ["json", "npz"])
@pytest.mark.parametrize(
    ("name", "values", "doubts"),
    [
        ("train_ids", ["1", "2"], ["unmatched_patients"]),
        ("failed", ["1", "2"], ["no_prediction"]),
        ("failed", [], []),
        ("train_loss", [0.5, 0.2], []),
    ],
)
def test_a_list_beside_the_predictions(suffix, name, values, doubts, tmp_path):
    table, path = calls(TEST, 0.9), tmp_path / f"a.{suffix}"
    if suffix == "json":
        path.write_text(json.dumps({name: values, "results": table.to_dict("records")}))
    else:
        np.savez(path, **table.to_dict("list"), **{name: values})
    assert offered(review(path)) == doubts


class TestQuotationMarks:
    table = TEST.assign(predicted=predictions(TEST), comment="")[["patient", "truth", "predicted", "comment"]]

    @pytest.mark.parametrize("separator", [",", "\t", ";"])
    @pytest.mark.parametrize("last", [11, 110])
    def test_two_ditto_marks_do_not_swallow_the_rows_between(self, separator, last, tmp_path):
        table = self.table.copy()
        table.loc[[10, last], "comment"] = '"'
        (tmp_path / "a.csv").write_text("\n".join(map(separator.join, [table.columns, *table.to_numpy()])))
        with pytest.raises(InputError, match=f"quotation marks on lines 12 and {last + 2} of a.csv"):
            review(tmp_path / "a.csv")

    def test_nor_where_rows_lack_their_empty_last_cell(self, tmp_path):
        table = self.table.copy()
        table.loc[[10, 90], "comment"] = ['"see note', 'core 5"']
        lines = (",".join(row).rstrip(",") for row in [table.columns, *table.to_numpy()])
        (tmp_path / "a.csv").write_text("\n".join(lines))
        with pytest.raises(InputError, match="quotation marks on lines 12 and 92"):
            review(tmp_path / "a.csv")

    @pytest.mark.parametrize("separator", [",", ";"])
    def test_a_comment_of_several_lines_is_one_cell(self, separator, tmp_path):
        comment = "Stains:\n" + f"{separator} ".join(["CK7", "CK20", "TTF1", "p40"])
        self.table.assign(comment=comment).to_csv(tmp_path / "a.csv", sep=separator, index=False)
        assert f"{is_right(TEST).sum()}/500" in str(review(tmp_path / "a.csv"))


def test_runs_that_are_too_many_to_check_block_a_go():
    table = stack("seed", **{str(seed): calls(TEST[:100], 0.95) for seed in range(32)})
    result = review(table, MARK, where=["seed=0"])
    assert offered(result) == ["untested_runs"]
    assert "could not be scored one by one" in failed(result)[RUNS]


def test_a_run_that_cannot_be_scored_blocks_a_go():
    table = stack("seed", **{"0": calls(TEST, 0.9), "1": calls(TEST, 0.9).assign(predicted="crashed")})
    assert offered(review(table, MARK, where=["seed=0"])) == ["untested_runs"]


def test_pooled_cohorts_that_cannot_be_checked_block_a_go():
    table = calls(TEST, 0.9).reset_index(drop=True)
    assert review(table.assign(split=table.index % 30), MARK).passed
    assert offered(review(table.assign(split=table.index % 31), MARK)) == ["pooled_cohorts"]
    # Alone, these rows have no label in common with their calls.
    table["split"] = np.where((table.index >= 450) & (table["truth"] == table["truth"][499]), "b", "a")
    result = review(table, MARK)
    assert offered(result) == ["pooled_cohorts"]
    assert "could not be scored one by one" in " ".join(failed(result).values())
