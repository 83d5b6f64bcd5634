"""Rows never pass for so many independent patients, unless they are."""

import numpy as np
import pandas as pd
import pytest

from clineval.inputs.loading import load
from tests.inputs.samples import (
    CALLS,
    PLAIN,
    RIGHT,
    SCORES,
    SIZE,
    SLIDES,
    TRUTH,
    count_hits,
    count_patients,
    count_right,
    list_answers,
    load_and_count,
    make_frame,
    name_scores,
    simulate_reads,
    simulate_scores,
    to_names,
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
    assert count_patients(table) == SIZE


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
    assert list_answers(table) == [{"patient": name}, {"ignore": (name,)}]
    assert count_patients(table, ignore=name) == 3 * SIZE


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
    assert (count_right(study), study.cases.n_patients) == ({"model": (RIGHT, SIZE)}, SIZE)


@pytest.mark.parametrize("prefix", ["", "/data/wsi/"])
def test_tcga_barcodes(prefix):
    slides = [f"{prefix}TCGA-ZZ-{9000 + number // 3}-01Z-00-DX{number % 3}.svs" for number in range(SIZE - 2)]
    assert count_patients(PLAIN.assign(file=[*slides, "local_slide_001", "local_slide_002"])) == 22


def test_a_repeated_identifier_is_never_so_many_patients(refusal, notes):
    table = make_frame(name_scores(), case_id=SLIDES, truth=to_names(TRUTH))
    assert '66 rows are 60 different values of "case_id"' in refusal(pd.concat([table, table[:6]]))
    again = make_frame(
        name_scores(values=simulate_scores(1, TRUTH)[1]), case_id=SLIDES, truth=to_names(TRUTH)
    )
    overlapping, _ = load(pd.concat([table[:40], again[20:]]))
    assert (len(overlapping.cases), overlapping.cases.n_patients) == (80, 60)
    assert "80 rows are 60" in notes(overlapping)
    stacked = pd.concat([table.assign(setting="a"), again.assign(setting="b")])
    assert list_answers(stacked)[:2] == [{"rater": "setting"}, {"run": "setting"}]
    assert list(load_and_count(stacked.rename(columns={"setting": "model"}))) == ["a", "b"]


def test_a_models_call_beside_each_read_is_not_the_readers():
    table = pd.concat(
        PLAIN.assign(case=SLIDES, reader=name, reader_dx=to_names(simulate_reads(seed)))
        for seed, name in enumerate("AB")
    )
    (answer,) = list_answers(table)
    assert load_and_count(table, **answer) == {
        "model": (RIGHT, SIZE),
        "Reader 1": count_hits(simulate_reads(0)),
        "Reader 2": count_hits(simulate_reads(1)),
    }


def test_readers_scores_in_a_long_table_are_read_and_only_rank():
    ill = (TRUTH == 0).astype(int)
    by_rater = {"AI": SCORES[:, 0], "R1": np.arange(60) % 5 + 1}
    table = pd.concat(
        make_frame(case=SLIDES, truth=ill, who=name, score=by_rater[name], call=ill) for name in by_rater
    )
    study, _ = load(table, rater="who", readers="R1", predicted="call", probabilities="1=score")
    held = study.cases.get_rater("Reader 1").probabilities
    assert held.are_scores
    assert held.values[:, study.cases.classes.index("1")].tolist() == by_rater["R1"].tolist()


def test_counts_are_never_passed_over():
    table = make_frame(truth=list("aabb"), predicted=list("abab"), n=[90, 10, 5, 95])
    assert (
        load_and_count(table) == load_and_count(table.rename(columns={"n": "Freq"})) == {"model": (185, 200)}
    )
    assert list_answers(table.rename(columns={"n": "Anzahl"}))[0] == {"count": "Anzahl"}
    assert list_answers(table.assign(age=[50, 61, 72, 43])) == [{"count": "n"}, {"ignore": ("n",)}]


def test_training_cases_do_not_pass_for_test_cases():
    assert list_answers(PLAIN.assign(split=["train", "test"] * 30)) == [
        {"cohort": "split"},
        {"where": ("split=test",)},
        {"ignore": ("split",)},
    ]


TWO_MODELS = pd.concat(
    [PLAIN.assign(setting="a"), PLAIN.assign(setting="b", predicted=to_names(simulate_reads(1)))]
)
APART = {"a": (RIGHT, SIZE), "b": count_hits(simulate_reads(1))}


@pytest.mark.parametrize(
    "identifiers", [{}, {"patient": SLIDES * 2}, {"id": range(2 * SIZE), "case_id": SLIDES * 2}]
)
def test_stacked_models_are_never_pooled(identifiers):
    table = TWO_MODELS.assign(**identifiers)
    assert load_and_count(table.rename(columns={"setting": "algorithm"})) == APART
    assert load_and_count(table, **list_answers(table)[0]) == APART


NO_PATIENTS = {
    "a hospital": {"hospital_id": [f"H{number % 8}" for number in range(SIZE)]},
    "a measurement": {
        "case_id": SLIDES,
        "input_tokens": 12200 + np.random.default_rng(0).integers(40, size=SIZE),
    },
    "a date": {"Eingang": pd.date_range("2021-03-01", periods=SIZE // 2).repeat(2).strftime("%d.%m.%Y")},
    "a year at the start of an identifier": {"slide": [f"S{21 + row % 3}-{row}" for row in range(SIZE)]},
}


@pytest.mark.parametrize("kind", NO_PATIENTS)
def test_other_values_that_repeat_are_no_patients(kind):
    assert count_patients(PLAIN.assign(**NO_PATIENTS[kind])) == SIZE


def test_tiles_are_not_independent():
    tiles = PLAIN.loc[PLAIN.index.repeat(30)].assign(tile_id=range(30 * SIZE), slide_id=np.repeat(SLIDES, 30))
    assert count_patients(tiles) == SIZE


def test_the_counts_of_two_models_are_not_pooled():
    table = TWO_MODELS.rename(columns={"setting": "model"}).value_counts().reset_index(name="n")
    alone = list_answers(table, count="n")[0]
    assert load_and_count(table, count="n", **alone) == {"model": APART[alone["where"][0][-1]]}


def test_a_number_for_each_read_is_pointed_out(notes):
    table = TWO_MODELS.rename(columns={"setting": "reader"}).assign(case=SLIDES * 2, pom=range(2 * SIZE))
    assert "a number for each read: 1 column" in notes(load(table)[0])


def test_the_cases_that_tuned_a_fold_are_not_pooled_with_those_that_tested_it():
    tested = PLAIN.assign(case=SLIDES, fold=np.arange(SIZE) % 3, split="test")
    table = pd.concat([tested, tested.assign(fold=(tested["fold"] + 1) % 3, split="val")])
    assert list_answers(table)[0] == {"where": ("split=test",)}
    assert load_and_count(table, where="split=test") == {"model": (RIGHT, SIZE)}


def test_calls_in_folds_with_two_slides_for_each_patient():
    patients = np.arange(SIZE) // 2
    table = PLAIN.assign(slide_id=SLIDES, patient=patients, fold=patients % 5)
    study, _ = load(table)
    assert (len(study.cases), study.cases.n_patients) == (SIZE, SIZE // 2)


def test_a_patient_within_a_files_name():
    names = [f"patient_{number // 5:03d}_node_{number % 5}.tif" for number in range(SIZE)]
    assert count_patients(PLAIN.assign(image=names)) == 12


def test_numbered_runs_without_an_identifier_are_not_rows_of_classes():
    ill = (TRUTH == 0) * 1
    parts = [make_frame(y_true=ill, p_1=simulate_scores(run, TRUTH)[1][:, 0]) for run in range(2)]
    assert {"run": "source_file", "case": "(position)"} in list_answers(parts)
    table = pd.concat(part.assign(k=run) for run, part in enumerate(parts))
    assert {"run": "k", "case": "(position)"} in list_answers(table)


@pytest.mark.parametrize(
    "people",
    [
        [f"H{row // 6}" for row in range(SIZE)],
        [1 + row // 2 for row in range(SIZE)],
        [f"23-{4711 + row % 55}" for row in range(SIZE)],
    ],
)
def test_a_patient_with_several_diagnoses_is_asked_about_under_any_name(people):
    table = PLAIN.assign(case=SLIDES, Patientennummer=people)
    assert list_answers(table) == [{"patient": "Patientennummer"}, {"ignore": ("Patientennummer",)}]


def test_names_that_repeat_in_a_joined_file_are_asked_about():
    surnames = ["Иванов", "Петров", "Козлов", "Орлов", "Попов"]
    people = [f"{surnames[row % 5]} {'АБВГДЕИКЛМ'[row % 50 // 5]}." for row in range(SIZE)]
    truths = make_frame(slide=SLIDES, ФИО=people, truth=to_names(TRUTH))
    calls = make_frame(slide=SLIDES, pred=to_names(CALLS))[::-1]
    assert count_patients(calls, join=truths, **list_answers(calls, join=truths)[0]) == 50


@pytest.mark.parametrize(
    ("column", "form"),
    [("record", "sub-{:03}_rec-{}"), ("path", "data/test/P{:03}/img_{}.png"), ("slide", "H24-1{:02}-{}")],
)
def test_a_patient_at_the_start_of_an_identifier_is_asked_about(column, form):
    table = PLAIN.assign(**{column: [form.format(row // 3, row % 3) for row in range(SIZE)]}).sample(
        frac=1, random_state=0
    )
    assert [count_patients(table, **answer) for answer in list_answers(table)] == [20, SIZE]


def test_a_patients_folder_is_asked_about_if_its_images_have_one_diagnosis():
    table = make_frame(
        path=[f"P{row // 3}/IMG{row}.png" for row in range(SIZE)], truth=to_names(TRUTH[:20].repeat(3))
    )
    table["predicted"] = to_names(CALLS)
    assert count_patients(table, **list_answers(table)[0]) == 20


@pytest.mark.parametrize(
    "path",
    ["/home/a b/x/y/z/data/sub-{:03}/slice_{}.png", "D:\\Daten\\P{}\\{}.tif", "./img/{:02}/{}.jpg"],
)
def test_the_patient_may_be_a_folder_in_a_path(path):
    table = PLAIN.assign(path=[path.format(number // 3, number % 3) for number in range(SIZE)])
    assert count_patients(table, **list_answers(table)[0]) == SIZE // 3


def test_patients_who_are_numbered_anew_in_each_centre():
    table = PLAIN.assign(Centro=np.repeat(["Milano", "Roma"], 30), Paziente=1 + np.arange(SIZE) % 30 // 2)
    assert count_patients(table, **list_answers(table)[0]) == 30


def test_a_patient_who_is_typed_on_the_first_row_alone(refusal):
    table = PLAIN.assign(patient_id=[None if row % 2 else f"P{row}" for row in range(SIZE)])
    assert 'If a blank means "as above", fill it in' in refusal(table)
    assert count_patients(table, **list_answers(table)[0]) == SIZE


def test_a_patient_has_two_eyes():
    table = PLAIN.assign(patient_id=np.arange(SIZE) // 2, eye=["OD", "OS"] * 30)
    assert count_patients(table) == 30


def test_the_patient_is_asked_about_where_cases_are_matched_by_position():
    cases = PLAIN.assign(रोगी=[f"R{row // 2}" for row in range(SIZE)])
    table = pd.concat(
        cases.assign(model=name, predicted=to_names(simulate_reads(seed))) for seed, name in enumerate("ab")
    )
    stated = {"case": "(position)", "rater": "model"}
    assert count_patients(table, **stated, **list_answers(table, **stated)[0]) == 30


@pytest.mark.parametrize("first", [101, 301, 998])
def test_patients_who_are_numbered_from_anywhere_are_asked_about(first):
    table = PLAIN.assign(رقم=first + np.arange(SIZE) // 2)
    assert list_answers(table)[0] == {"patient": "رقم"}


def test_numbered_biopsies_are_first_offered_as_cases_of_one_patient():
    patients = np.repeat(np.arange(30), [1, 2, 3] * 10)
    truth = to_names(TRUTH[patients])
    table = make_frame(patient=patients, truth=truth, predicted=to_names(CALLS))
    table["Biopt"] = table.groupby("patient").cumcount() + 1
    assert list_answers(table)[0] == {"patient": "patient", "ignore": ("Biopt",)}
