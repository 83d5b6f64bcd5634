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
    CLAM,
    GOOD,
    GOOD_RIGHT,
    PLAIN,
    RIGHT,
    SCORES,
    SIZE,
    SLIDES,
    STAMP,
    TRUTH,
    count_right,
    list_answers,
    load_and_count,
    make_frame,
    name_scores,
    simulate_scores,
    to_names,
)

EPOCHS = {1: simulate_scores(1, TRUTH, signal=0.3)[1], 2: SCORES}


def count_by_cohort(study):
    """Return the number of cases in each cohort."""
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
    apart, *_, deploy_alone = list_answers(tmp_path)
    study, _ = load(tmp_path, **apart)
    assert count_right(study) == {"model": (RIGHT, SIZE)} and count_by_cohort(study) == {
        "crossval": 40,
        "deploy": 20,
    }
    assert len(load(tmp_path, **deploy_alone)[0].cases) == 20


@pytest.mark.parametrize("other", ["b/patient-preds.csv", "a/patient-preds.csv"])
def test_files_that_a_tool_names_in_two_ways_are_all_read(other, save, tmp_path):
    save(STAMP[:25], "a/patient-preds-0.csv")
    save(STAMP[25:], other)
    assert load_and_count(tmp_path) == {"model": (RIGHT, SIZE)}


def test_what_is_passed_over_is_counted_and_named_only_in_private(save, write, tmp_path):
    for fold in range(2):
        save(CLAM[fold::2], f"fold_{fold}.csv")
    save(CLAM, "SECRET merged.csv")
    write(",folds,test_auc\n0,0,0.9\n", "summary.csv")
    write("{'task': 'a', 'split': 'test'}", "eval_experiment_a.txt")
    write("", "split_0_results.pkl")
    study, _ = load(tmp_path)
    assert count_right(study) == {"model": (RIGHT, SIZE)}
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
        table = make_frame(truth=to_names(TRUTH[rows]), predicted=to_names(CALLS[rows]))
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
    assert [file.path.name for file in find_files(tmp_path / "all", ())] == ["fold_1.csv", "fold_0.csv"]


def save_slideflow(tmp_path, epochs_by_fold):
    """Write a folder for each fold, as Slideflow does."""
    for fold, epochs in enumerate(epochs_by_fold, 1):
        (folder := tmp_path / f"0000{fold}-origin-HP0-kfold{fold}").mkdir()
        (folder / "params.json").write_text(
            '{"k_fold_i": 1, "outcomes": ["origin"], "hp": {"epochs": [1, 2]}}'
        )
        for epoch in epochs:
            values = name_scores("origin-y_pred{}", range(4), EPOCHS[epoch])
            for level, key in (("slide", "slide"), ("tile", "slide"), ("patient", "patient")):
                table = make_frame({key: SLIDES}, values, {"origin-y_true": TRUTH * 1.0})[fold - 1 :: 3]
                table.to_parquet(folder / f"{level}_predictions_val_epoch{epoch}.parquet.gzip")


def test_folds_by_epochs_are_pooled_once_the_epoch_is_given(tmp_path):
    save_slideflow(tmp_path, [(1, 2)] * 3)
    last, first, as_models = list_answers(tmp_path)
    early = int((EPOCHS[1].argmax(axis=1) == TRUTH).sum())
    study, _ = load(tmp_path, **last)
    assert count_right(study) == {"model": (RIGHT, SIZE)} and study.cases.raters[0].folds.levels == (
        "1",
        "2",
        "3",
    )
    assert load_and_count(tmp_path, **first) == {"model": (early, SIZE)}
    assert load_and_count(tmp_path, **as_models) == {"epoch 1": (early, SIZE), "epoch 2": (RIGHT, SIZE)}


def test_folds_that_each_stopped_at_one_epoch_need_no_answer(tmp_path):
    save_slideflow(tmp_path, [(1,), (2,), (2,)])
    assert [cases for _, cases in load_and_count(tmp_path).values()] == [SIZE]


def test_an_epoch_that_a_fold_lacks_is_not_offered(tmp_path):
    save_slideflow(tmp_path, [(1, 2), (1,), (1, 2)])
    assert [answer["where"] for answer in list_answers(tmp_path) if "where" in answer] == [("epoch=1",)]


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
    assert {file.path.relative_to(tmp_path / "g").as_posix(): file.fields for file in files} == found


def test_stamps_folders(save, tmp_path):
    for fold in range(2):
        save(STAMP[fold::2], f"cv/split-{fold}/patient-preds.csv")
        save(STAMP[["PATIENT"]], f"cv/split-{fold}/train.csv")
    study, _ = load(tmp_path / "cv")
    assert count_right(study) == {"model": (RIGHT, SIZE)} and study.cases.raters[0].folds.levels == ("0", "1")


def test_slideflows_folders(tmp_path):
    table = make_frame(
        {"slide": SLIDES}, name_scores("origin-y_pred{}", range(4)), {"origin-y_true": TRUTH * 1.0}
    )
    for fold in (1, 2):
        (folder := tmp_path / f"0000{fold}-origin-HP0-kfold{fold}").mkdir()
        for level in ("slide", "tile"):
            table[fold - 1 :: 2].to_parquet(folder / f"{level}_predictions_val_epoch1.parquet.gzip")
    study, _ = load(tmp_path)
    assert count_right(study) == {"model": (RIGHT, SIZE)} and study.cases.raters[0].folds.levels == ("1", "2")


@pytest.mark.parametrize("is_a_folder", [True, False])
def test_a_file_of_diagnoses_among_the_predictions_is_offered_as_a_join(is_a_folder, tmp_path):
    make_frame(slide=SLIDES, truth=to_names(TRUTH)).to_csv(tmp_path / "labels.csv", index=False)
    for name, values in (("abmil", SCORES), ("transmil", GOOD)):
        make_frame(name_scores(values=values), slide=SLIDES).to_csv(tmp_path / f"{name}.csv", index=False)
    table = tmp_path if is_a_folder else sorted(tmp_path.glob("*.csv"))
    assert list_answers(table) == [{"join": [(tmp_path / "labels.csv").as_posix()]}]
    study, _ = load(table, join=tmp_path / "labels.csv", rater="source_file")
    assert count_right(study) == {"abmil": (RIGHT, SIZE), "transmil": (GOOD_RIGHT, SIZE)}


@pytest.mark.parametrize(
    "text", ["One sentence.", "Results, by site\n\nAsk us, if unsure, by post.\nThanks\n"]
)
def test_a_readme_in_a_folder_is_passed_over_and_counted(text, tmp_path):
    (tmp_path / "README.txt").write_text(text)
    PLAIN[:30].to_csv(tmp_path / "north.csv", index=False)
    PLAIN[30:].to_csv(tmp_path / "south.txt", index=False)
    study, _ = load(tmp_path)
    assert count_right(study) == {"model": (RIGHT, SIZE)}
    assert any(note.text.startswith("Passed over in the folder") for note in study.notes)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("log.csv", "epoch,loss\n0,0.9\n1,0.5\n"),
        ("history.csv", ",step,val_acc\n0,10,0.5\n1,20,0.7\n"),
        ("metrics.csv", "accuracy,auc\n0.81,0.93\n"),
    ],
)
def test_logs_beside_each_folds_predictions_are_passed_over_and_counted(name, text, tmp_path):
    for fold in range(2):
        (folder := tmp_path / f"fold_{fold}").mkdir()
        PLAIN.assign(slide=SLIDES)[fold::2].to_csv(folder / "test_preds.csv")
        (folder / name).write_text(text)
    study, _ = load(tmp_path)
    assert count_right(study) == {"model": (RIGHT, SIZE)}
    assert any("Passed over in the folder" in note.text and "2 files" in note.text for note in study.notes)


@pytest.mark.parametrize("rows", [1, 20])
def test_a_site_with_other_headings_is_not_passed_over(rows, tmp_path, refusal):
    PLAIN[rows:].to_csv(tmp_path / "north.csv", index=False)
    make_frame(epoch=range(SIZE), Befund=to_names(TRUTH), KI=to_names(CALLS))[:rows].to_csv(
        tmp_path / "south.csv", index=False
    )
    assert "must have the same columns" in refusal(tmp_path)


def test_an_empty_path_is_checked_as_any_folder_is(save, write, in_tmp_path):
    save(PLAIN)
    write("One sentence.", "README.txt")
    assert load_and_count("") == load_and_count(".") == {"model": (RIGHT, SIZE)}
