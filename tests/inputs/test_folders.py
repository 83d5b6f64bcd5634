"""A folder loses no file silently, and each tool's folder is read as the tool lays it out."""

import numpy as np
import pytest

from clineval.inputs.loading import load
from clineval.inputs.log import Log
from clineval.inputs.tables.files import find_files
from clineval.inputs.tables.reading import read_tables
from tests.helpers import published_account
from tests.inputs.samples import (
    CALLS,
    RIGHT,
    SCORES,
    SIZE,
    SLIDES,
    TRUTH,
    answers,
    frame,
    named,
    predictions,
    right,
    scores,
)

STAMP = frame(
    {"PATIENT": SLIDES, "origin": named(TRUTH), "pred": named(CALLS)}, scores("origin_{}"), loss=0.5
)
CLAM = frame({"slide_id": SLIDES, "Y": TRUTH * 1.0, "Y_hat": CALLS * 1.0}, scores(labels=range(4)))
EPOCHS = {1: predictions(1, TRUTH, signal=0.3)[1], 2: SCORES}


@pytest.fixture
def save(write):
    return lambda table, name: write(table.to_csv(index=False), name)


def sizes(study):
    cohort = study.cases.factors[study.cohort]
    return dict(zip(cohort.levels, np.bincount(cohort.codes).tolist(), strict=True))


@pytest.mark.parametrize(
    "deployed",
    [["patient-preds.csv"], ["patient-preds-0.csv", "patient-preds-1.csv", "patient-preds.csv"]],
)
def test_a_cross_validation_beside_a_deployment_is_a_question(deployed, save, tmp_path):
    for fold in range(2):
        save(STAMP[fold:40:2], f"crossval/split-{fold}/patient-preds.csv")
    for name in (*deployed, "patient-preds_95_confidence_interval.csv"):
        save(STAMP[40:], f"deploy/{name}")
    apart, *_, deploy_alone = answers(tmp_path)
    study, _ = load(tmp_path, **apart)
    assert right(study) == {"model": (RIGHT, SIZE)} and sizes(study) == {"crossval": 40, "deploy": 20}
    assert len(load(tmp_path, **deploy_alone)[0].cases) == 20


@pytest.mark.parametrize("other", ["b/patient-preds.csv", "a/patient-preds.csv"])
def test_files_that_a_tool_names_in_two_ways_are_all_read(other, save, tmp_path):
    save(STAMP[:25], "a/patient-preds-0.csv")
    save(STAMP[25:], other)
    assert right(load(tmp_path)[0]) == {"model": (RIGHT, SIZE)}


def test_what_is_passed_over_is_counted_and_named_only_in_private(save, write, tmp_path):
    for fold in range(2):
        save(CLAM[fold::2], f"fold_{fold}.csv")
    save(CLAM, "SECRET merged.csv")
    write(",folds,test_auc\n0,0,0.9\n", "summary.csv")
    write("{'task': 'a', 'split': 'test'}", "eval_experiment_a.txt")
    write("", "split_0_results.pkl")
    study, _ = load(tmp_path)
    assert right(study) == {"model": (RIGHT, SIZE)}
    tables, others = (note for note in study.notes if "Passed over" in note.text)
    assert "2 files" in tables.text and "SECRET merged.csv" in tables.advice and "2 files" in others.text
    assert "SECRET" not in published_account(tmp_path)


def test_a_table_with_other_cases_is_not_passed_over(save, refusal, tmp_path):
    save(CLAM[:20], "fold_0.csv")
    save(CLAM[40:], "Izmir.csv")
    assert len(load(tmp_path)[0].cases) == 40
    save(CLAM[20:40], "fold_1.csv")
    assert 'but not "Izmir.csv"' in refusal(tmp_path)


@pytest.mark.parametrize("first", ["truth", "id"])
def test_labels_and_row_numbers_do_not_show_that_cases_are_the_same(first, save, tmp_path):
    for name, rows in (("predictions.csv", slice(40)), ("Izmir.csv", slice(40, None))):
        table = frame(truth=named(TRUTH[rows]), predicted=named(CALLS[rows]))
        save(table.rename_axis("id").reset_index() if first == "id" else table, name)
    assert len(read_tables(tmp_path, {}, Log())[0]) == SIZE


def test_predictions_of_another_form_are_not_passed_over(save, write, refusal, tmp_path):
    save(CLAM, "fold_0.csv")
    write("truth,predicted\nLung,Lung\n", "more.csv")
    assert "more.csv" in refusal(tmp_path)
    write("truth,predicted\nAkciğer,Lung\n".encode("cp1254"), "more.csv")
    assert "more.csv is not UTF-8" in refusal(tmp_path)


def test_a_linked_folder_is_read_once(save, tmp_path):
    save(CLAM[:30], "all/a/fold_0.csv")
    save(CLAM[30:], "elsewhere/fold_1.csv")
    try:
        (tmp_path / "all/a/b").symlink_to(tmp_path / "elsewhere")
        (tmp_path / "all/a/loop").symlink_to(tmp_path / "all")
    except OSError:
        pytest.skip("links cannot be made here")
    assert [each.path.name for each in find_files(tmp_path / "all", ())] == ["fold_1.csv", "fold_0.csv"]


def save_slideflow(tmp_path, epochs_by_fold):
    for fold, epochs in enumerate(epochs_by_fold, 1):
        (folder := tmp_path / f"0000{fold}-origin-HP0-kfold{fold}").mkdir()
        (folder / "params.json").write_text(
            '{"k_fold_i": 1, "outcomes": ["origin"], "hp": {"epochs": [1, 2]}}'
        )
        for epoch in epochs:
            values = scores("origin-y_pred{}", range(4), EPOCHS[epoch])
            for level, key in (("slide", "slide"), ("tile", "slide"), ("patient", "patient")):
                table = frame({key: SLIDES}, values, {"origin-y_true": TRUTH * 1.0})[fold - 1 :: 3]
                table.to_parquet(folder / f"{level}_predictions_val_epoch{epoch}.parquet.gzip")


def test_folds_by_epochs_are_pooled_once_the_epoch_is_given(tmp_path):
    save_slideflow(tmp_path, [(1, 2)] * 3)
    last, first, each = answers(tmp_path)
    early = int((EPOCHS[1].argmax(axis=1) == TRUTH).sum())
    study, _ = load(tmp_path, **last)
    assert right(study) == {"model": (RIGHT, SIZE)} and study.cases.raters[0].folds.levels == ("1", "2", "3")
    assert right(load(tmp_path, **first)[0]) == {"model": (early, SIZE)}
    assert right(load(tmp_path, **each)[0]) == {"epoch 1": (early, SIZE), "epoch 2": (RIGHT, SIZE)}


def test_folds_that_each_stopped_at_one_epoch_need_no_answer(tmp_path):
    save_slideflow(tmp_path, [(1,), (2,), (2,)])
    assert [cases for _, cases in right(load(tmp_path)[0]).values()] == [SIZE]


def test_an_epoch_that_a_fold_lacks_is_not_offered(tmp_path):
    save_slideflow(tmp_path, [(1, 2), (1,), (1, 2)])
    assert [each["where"] for each in answers(tmp_path) if "where" in each] == [("epoch=1",)]


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("g/**.csv", {"a/1.csv": {}, "a/22.csv": {}, "b/c/3.csv": {}, "s4.csv": {}}),
        ("g/*{run}.csv", {"s4.csv": {"run": "s4"}}),
        ("g/{m}/?.csv", {"a/1.csv": {"m": "a"}}),
        ("g/{m}/[0-9][0-9].csv", {"a/22.csv": {"m": "a"}}),
        ("g/**/c/{run}.csv", {"b/c/3.csv": {"run": "3"}}),
        ("g/{m}/**/3.csv", {"b/c/3.csv": {"m": "b"}}),
    ],
)
def test_wildcards_beside_fields(pattern, found, write, tmp_path):
    for name in ("a/1.csv", "a/22.csv", "b/c/3.csv", "s4.csv"):
        write("", f"g/{name}")
    files = find_files(tmp_path / pattern, ())
    assert {each.path.relative_to(tmp_path / "g").as_posix(): each.fields for each in files} == found
