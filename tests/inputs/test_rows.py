"""Rows never pass for so many independent patients, unless they are."""

import numpy as np
import pandas as pd
import pytest

from clineval.inputs.loading import load
from tests.inputs.samples import (
    PLAIN,
    RIGHT,
    SCORES,
    SIZE,
    SLIDES,
    TRUTH,
    answers,
    frame,
    named,
    predictions,
    reads,
    right,
    scores,
)

THREE_EACH = PLAIN.loc[PLAIN.index.repeat(3)]


@pytest.mark.parametrize(
    "name",
    [
        "mrn",
        "MRN",
        "PatientID",
        "NHS number",
        "pid",
        "patient_nbr",
        "bcr_patient_barcode",
        "case_id",
        "Accession",
    ],
)
def test_a_patient_is_never_passed_over(name):
    table = THREE_EACH.assign(**{name: np.repeat(SLIDES, 3), "slide": range(3 * SIZE)})
    assert load(table)[0].cases.n_patients == SIZE


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Biyopsi No", range(SIZE)),
        ("Fødselsnummer", range(4667626989, 4667626989 + SIZE)),
        ("Hospital No", SLIDES),
        ("患者", [f"患者{chr(0x4E00 + number)}" for number in range(SIZE)]),
        ("patient_ref", range(SIZE)),
        ("dossier", [f"AB-{number:04d}" for number in range(SIZE)]),
    ],
)
def test_what_only_looks_like_a_patient_is_a_question(name, values):
    table = THREE_EACH.assign(**{name: np.repeat(values, 3)})
    assert answers(table) == [{"patient": name}, {"ignore": (name,)}]
    assert load(table, ignore=name)[0].cases.n_patients == 3 * SIZE


def test_ordinary_columns_raise_no_question():
    table = PLAIN.assign(
        specimen=["biopsy", "resection"] * 30,
        site_id=np.arange(SIZE) % 3,
        age=20 + np.arange(SIZE) // 2,
        class_id=TRUTH,
        patient_age=30 + np.arange(SIZE) // 2,
        batch_id=[f"B{number // 12:03d}" for number in range(SIZE)],
        remark=["as TCGA-ZZ-9000", *["none"] * (SIZE - 1)],
        run=np.arange(SIZE) // 7,
        sample_id=SLIDES,
        n=np.arange(SIZE),
    )
    study, _ = load(table)
    assert (right(study), study.cases.n_patients) == ({"model": (RIGHT, SIZE)}, SIZE)


@pytest.mark.parametrize("prefix", ["", "/data/wsi/"])
def test_tcga_barcodes(prefix):
    slides = [f"{prefix}TCGA-ZZ-{9000 + number // 3}-01Z-00-DX{number % 3}.svs" for number in range(SIZE - 2)]
    assert load(PLAIN.assign(file=[*slides, "local_slide_001", "local_slide_002"]))[0].cases.n_patients == 22


def test_a_repeated_identifier_is_never_so_many_patients(refusal, notes):
    table = frame(scores(), case_id=SLIDES, truth=named(TRUTH))
    assert '66 rows are 60 different values of "case_id"' in refusal(pd.concat([table, table[:6]]))
    again = frame(scores(values=predictions(1, TRUTH)[1]), case_id=SLIDES, truth=named(TRUTH))
    overlapping, _ = load(pd.concat([table[:40], again[20:]]))
    assert (len(overlapping.cases), overlapping.cases.n_patients) == (80, 60)
    assert "80 rows are 60" in notes(overlapping)
    stacked = pd.concat([table.assign(setting="a"), again.assign(setting="b")])
    assert answers(stacked)[:2] == [{"rater": "setting"}, {"run": "setting"}]
    assert list(right(load(stacked.rename(columns={"setting": "model"}))[0])) == ["a", "b"]


def test_a_models_call_beside_each_read_is_not_the_readers():
    table = pd.concat(
        PLAIN.assign(case=SLIDES, reader=name, reader_dx=named(reads(seed))) for seed, name in enumerate("AB")
    )
    (answer,) = answers(table)
    hits = [(int((reads(seed) == TRUTH).sum()), SIZE) for seed in (0, 1)]
    assert right(load(table, **answer)[0]) == {
        "model": (RIGHT, SIZE),
        "Reader 1": hits[0],
        "Reader 2": hits[1],
    }


def test_readers_scores_in_a_long_table_are_read_and_only_rank():
    ill, scores = (TRUTH == 0).astype(int), {"AI": SCORES[:, 0], "R1": np.arange(60) % 5 + 1}
    table = pd.concat(
        frame(case=SLIDES, truth=ill, who=name, score=scores[name], call=ill) for name in scores
    )
    study, _ = load(table, rater="who", readers="R1", predicted="call", probabilities="1=score")
    held = study.cases.get_rater("Reader 1").probabilities
    assert held.are_scores
    assert held.values[:, study.cases.classes.index("1")].tolist() == scores["R1"].tolist()


def test_counts_are_never_passed_over():
    table = frame(truth=list("aabb"), predicted=list("abab"), n=[90, 10, 5, 95])
    assert (
        right(load(table)[0]) == right(load(table.rename(columns={"n": "Freq"}))[0]) == {"model": (185, 200)}
    )
    assert answers(table.rename(columns={"n": "Anzahl"}))[0] == {"count": "Anzahl"}
    assert answers(table.assign(age=[50, 61, 72, 43])) == [{"count": "n"}, {"ignore": ("n",)}]


def test_training_cases_do_not_pass_for_test_cases():
    assert answers(PLAIN.assign(split=["train", "test"] * 30)) == [
        {"cohort": "split"},
        {"where": ("split=test",)},
        {"ignore": ("split",)},
    ]


TWO_MODELS = pd.concat([PLAIN.assign(setting="a"), PLAIN.assign(setting="b", predicted=named(reads(1)))])
APART = {"a": (RIGHT, SIZE), "b": (int((reads(1) == TRUTH).sum()), SIZE)}


@pytest.mark.parametrize(
    "identifiers", [{}, {"patient": SLIDES * 2}, {"id": range(2 * SIZE), "case_id": SLIDES * 2}]
)
def test_stacked_models_are_never_pooled(identifiers):
    table = TWO_MODELS.assign(**identifiers)
    assert right(load(table.rename(columns={"setting": "algorithm"}))[0]) == APART
    assert right(load(table, **answers(table)[0])[0]) == APART


def test_a_hospital_is_no_patient_and_tiles_are_not_independent():
    assert (
        load(PLAIN.assign(hospital_id=[f"H{number % 8}" for number in range(SIZE)]))[0].cases.n_patients
        == SIZE
    )
    tiles = PLAIN.loc[PLAIN.index.repeat(30)].assign(tile_id=range(30 * SIZE), slide_id=np.repeat(SLIDES, 30))
    assert load(tiles)[0].cases.n_patients == SIZE


def test_the_counts_of_two_models_are_not_pooled():
    table = TWO_MODELS.rename(columns={"setting": "model"}).value_counts().reset_index(name="n")
    alone = answers(table, count="n")[0]
    assert right(load(table, count="n", **alone)[0]) == {"model": APART[alone["where"][0][-1]]}


def test_a_number_for_each_read_is_pointed_out(notes):
    table = TWO_MODELS.rename(columns={"setting": "reader"}).assign(case=SLIDES * 2, pom=range(2 * SIZE))
    assert "a number for each read: 1 column" in notes(load(table)[0])


def test_the_cases_that_tuned_a_fold_are_not_pooled_with_those_that_tested_it():
    tested = PLAIN.assign(case=SLIDES, fold=np.arange(SIZE) % 3, split="test")
    table = pd.concat([tested, tested.assign(fold=(tested["fold"] + 1) % 3, split="val")])
    assert answers(table)[0] == {"where": ("split=test",)}
    assert right(load(table, where="split=test")[0]) == {"model": (RIGHT, SIZE)}


def test_calls_in_folds_with_two_slides_for_each_patient():
    patients = np.arange(SIZE) // 2
    table = PLAIN.assign(slide_id=SLIDES, patient=patients, fold=patients % 5)
    study, _ = load(table)
    assert (len(study.cases), study.cases.n_patients) == (SIZE, SIZE // 2)


def test_a_patient_within_a_files_name():
    names = [f"patient_{number // 5:03d}_node_{number % 5}.tif" for number in range(SIZE)]
    assert load(PLAIN.assign(image=names))[0].cases.n_patients == 12


def test_numbered_runs_without_an_identifier_are_not_rows_of_classes():
    ill = (TRUTH == 0) * 1
    parts = [frame(y_true=ill, p_1=predictions(run, TRUTH)[1][:, 0]) for run in range(2)]
    assert {"run": "source_file", "case": "(position)"} in answers(parts)
    table = pd.concat(each.assign(k=run) for run, each in enumerate(parts))
    assert {"run": "k", "case": "(position)"} in answers(table)
