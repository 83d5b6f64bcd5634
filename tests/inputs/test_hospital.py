"""Slides, a workbook of diagnoses, and reads from a form or from REDCap, as a hospital has them."""

import numpy as np
import pandas as pd
import pytest

from clineval import evaluate
from clineval.inputs.loading import load
from tests.helpers import published_account, row
from tests.inputs.samples import (
    CALLS,
    NAMES,
    OF_TRUTH,
    RIGHT,
    SCORES,
    SIZE,
    SLIDES,
    TRUTH,
    count_hits,
    count_patients,
    count_right,
    get_truth_scores,
    load_and_count,
    make_frame,
    name_scores,
    simulate_reads,
    simulate_scores,
    to_names,
)

# Sixty accessions, of which the first twenty have two slides, from 58 patients. Readers read every third.
ACCESSIONS = [f"H24-{100 + number}" for number in range(SIZE)]
OF_SLIDE = np.r_[np.arange(SIZE), np.arange(20)]
ON_SLIDES = simulate_scores(5, TRUTH[OF_SLIDE])[1]
MEANS = pd.DataFrame(ON_SLIDES).groupby(OF_SLIDE).mean().to_numpy().argmax(axis=1)
READ = np.arange(0, SIZE, 3)
READS = {"SECRET Zed": simulate_reads(1), "SECRET Ay": simulate_reads(2, 0.4)}
EXPECTED = {"model": count_hits(MEANS)} | {
    f"Reader {number}": (int((calls == TRUTH)[READ].sum()), 20)
    for number, calls in enumerate(READS.values(), 1)
}


@pytest.fixture
def files(in_tmp_path):
    """Write the hospital's files into the working folder."""
    slides = [f"{ACCESSIONS[place]}_A{1 + number // SIZE}_HE" for number, place in enumerate(OF_SLIDE)]
    make_frame(
        {"slide_id": slides, "Y_hat": ON_SLIDES.argmax(axis=1)},
        name_scores(labels=range(4), values=ON_SLIDES),
    ).to_csv("slides.csv", index=False)
    patients = [f"P{max(number, 2):04d}" for number in range(SIZE)]
    with pd.ExcelWriter("SECRET.xlsx") as book:
        make_frame(code=range(4), label=NAMES).to_excel(book, sheet_name="Codes", index=False)
        cases = {
            "Accession No": ACCESSIONS,
            "MRN": patients,
            "Age": np.arange(SIZE) + 30,
            "Final diagnosis": to_names(TRUTH),
        }
        make_frame(cases).to_excel(book, sheet_name="Cases", index=False)
    form = {"ID": [1, 2], "Email": ["z@example.org", "a@example.org"], "Name": list(READS)}
    for place in READ:
        form[f"{ACCESSIONS[place]}: primary"] = [NAMES[calls[place]] for calls in READS.values()]
        form[f"{ACCESSIONS[place]}: confidence"] = ["High", "Low"]
    make_frame(form).to_excel("form.xlsx", index=False)
    parts = [
        make_frame(
            record_id=np.take(ACCESSIONS, READ),
            reader=number,
            primary=calls[READ] + 1,
            seconds=READ + number,
            read_complete=2,
        )
        for number, calls in enumerate(READS.values(), 1)
    ]
    pd.concat([make_frame(record_id=np.take(ACCESSIONS, READ)), *parts]).to_csv(
        "redcap.csv", index=False, sep=";", encoding="utf-16"
    )
    choices = " | ".join(f"{code}, {name}" for code, name in enumerate(NAMES, 1))
    fields = {
        "Variable / Field Name": ["record_id", "primary"],
        "Field Type": ["text", "radio"],
        "Choices, Calculations, OR Slider Labels": ["", choices],
    }
    make_frame(fields).to_csv("dictionary.csv", index=False)


REDCAP = {"join": ["SECRET.xlsx", "redcap.csv"], "encoding": {"redcap": "utf-16"}}
WAYS = {
    "a form": {"join": ["SECRET.xlsx", "form.xlsx"], "codes": "Codes"},
    "the form first": {"join": ["form.xlsx", "SECRET.xlsx"], "codes": "SECRET.xlsx#Codes"},
    "REDCap": REDCAP | {"codes": ["Codes", "dictionary.csv"]},
    "lists for each file": REDCAP | {"codes": {"slides.csv": NAMES, "primary": NAMES}},
    "all stated": {
        "join": ["SECRET.xlsx#Cases", "form.xlsx"],
        "extract": {"slide_id": "{accession}_{}"},
        "join_on": {"accession": "Accession No"},
        "codes": dict(enumerate(NAMES)),
        "reads": "{}: primary",
        "read_by": "Name",
        "unit": "accession",
        "patient": "MRN",
    },
}


@pytest.mark.parametrize("way", WAYS)
def test_a_reader_study_from_raw_files(way, files):
    study, _ = load("slides.csv", **WAYS[way])
    assert (count_right(study), study.cases.n_patients) == (EXPECTED, 58)
    assert "SECRET" not in published_account("slides.csv", **WAYS[way])


def test_the_model_is_set_against_the_readers_on_their_accessions(files):
    results = evaluate("slides.csv", **WAYS["a form"], replicates=20).tidy()
    found = row(results, "accuracy", rater="model", view="read")
    assert (found["numerator"], found["denominator"]) == ((MEANS == TRUTH)[READ].sum(), 20)


def test_each_level_can_be_scored(files):
    given = {"join": "SECRET.xlsx", "codes": NAMES}
    on_slides = int((ON_SLIDES.argmax(axis=1) == TRUTH[OF_SLIDE]).sum())
    assert load_and_count("slides.csv", **given) == {"model": (on_slides, 80)}
    assert load_and_count("slides.csv", **given, unit="Accession No") == {"model": EXPECTED["model"]}
    by_patient = load("slides.csv", **given, unit="patient")[0].cases
    assert len(by_patient) == 57 + len(set(TRUTH[:3]))
    assert count_patients("slides.csv", **given, ignore="MRN") == SIZE


def test_cut_points_and_bounds(files):
    study, _ = load(
        "slides.csv",
        join="SECRET.xlsx",
        codes=NAMES,
        unit="Accession No",
        by="age:50,70",
        where="Age<85",
        characteristics="Age",
    )
    bands = study.cases.factors["Age group"]
    assert (bands.levels, np.bincount(bands.codes).tolist()) == (("<50", "50 to <70", ">=70"), [20, 20, 15])
    assert study.flow[1].title == "Left out, Age is not under 85"


def test_a_condition_on_the_reads_leaves_the_models_cases(files):
    study, _ = load("slides.csv", **WAYS["REDCap"], where="seconds>30")
    assert [cases for _, cases in count_right(study).values()] == [SIZE, 10, 10]


def test_codes_are_never_guessed(files, refusal):
    assert "--codes Codes" in refusal("slides.csv", join="SECRET.xlsx")
    assert "codes must say" in refusal("slides.csv", **REDCAP, codes="Codes")
    table = make_frame(truth=[1, 2, 1], predicted=[2, 2, 1])
    assert "--codes table=0=Lung" in refusal(table, codes=NAMES)
    assert load(table, codes=["0=Lung", "1=Breast", "2=Colon"])[0].cases.classes == ("Breast", "Colon")
    assert load(table.assign(truth=[1, 2, 4]), codes=NAMES)[0].cases.classes == ("Breast", "Kidney", "Lung")
    assert '"7", which its codes do not explain' in refusal(table.assign(truth=[0, 1, 7]), codes=NAMES)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("label,index\nLung,0\nBreast,1\nColon,2\nKidney,3\n", "codes.csv"),
        ("0,Lung\n1,Breast\n2,Colon\n3,Kidney\n", "codes.csv"),
        ('{"Lung": 0, "Breast": 1, "Colon": 2, "Kidney": 3}', "class_to_idx.json"),
        ('{"0": "Lung", "1": "Breast", "2": "Colon", "3": "Kidney"}', "id2label.json"),
    ],
)
def test_files_of_codes(text, name, write):
    table = make_frame(name_scores(labels=range(4)), truth=to_names(TRUTH), sex=np.arange(SIZE) % 2)
    study, _ = load(table, codes=write(text, name), by="sex")
    assert get_truth_scores(study).tolist() == OF_TRUTH.tolist()
    assert study.cases.factors["sex"].levels == ("0", "1")


def test_a_vector_takes_the_order_of_the_classes():
    study, _ = load(
        make_frame(truth=to_names(TRUTH), probs=SCORES.tolist()), probabilities="probs", classes=NAMES
    )
    assert get_truth_scores(study).tolist() == OF_TRUTH.tolist()


@pytest.mark.parametrize("given", [{}, {"truth": "grade", "predicted": "grade"}])
def test_two_files_with_one_name_for_truth_and_call(given, save, refusal):
    def save_file(codes, name):
        return save(make_frame(image_id=SLIDES, grade=codes), f"{name}.csv")

    calls, truth = save_file(CALLS, "SECRET_submission"), save_file(TRUTH, "SECRET_solution")
    study, _ = load(calls, join=truth, **given)
    assert count_right(study) == {"model": (RIGHT, SIZE)}
    assert study.cases.class_sizes.tolist() == sorted(np.bincount(TRUTH), reverse=True)
    assert "SECRET" not in published_account(calls, join=truth, **given)
    assert "--truth a.grade" in refusal(save_file(CALLS, "a"), join=save_file(TRUTH, "b"), **given)


def test_one_hot_truth_and_probabilities_under_the_same_names(save, refusal):
    def save_file(values, name):
        return save(make_frame({"image": SLIDES}, name_scores("{}", values=values)), name)

    assert (
        get_truth_scores(
            load(save_file(SCORES, "a.csv"), join=save_file(np.eye(4)[TRUTH], "b.csv"))[0]
        ).tolist()
        == OF_TRUTH.tolist()
    )
    twice = np.eye(4)[TRUTH]
    twice[4] = 1
    assert "one 1 in a row" in refusal(
        make_frame(name_scores("t_{}", values=twice), name_scores()), truth="t_{}"
    )


def test_extract_names_what_does_not_fit(refusal):
    table = make_frame(slide=["A1_x", "A1_y", "B2"], truth=list("aab"), pred=list("abb"))
    assert '(row 3) holds "B2", which does not fit' in refusal(table, extract={"slide": "{patient}_{}"})
    assert count_patients(table, extract={"slide": "{patient:2}"}) == 2


def test_a_second_answer_from_one_reader_is_a_stop(files, refusal):
    form = pd.read_excel("form.xlsx", engine="openpyxl")
    pd.concat([form, form[:1]]).to_excel("form.xlsx", index=False)
    assert 'for the reader "SECRET Zed"' in refusal("slides.csv", **WAYS["a form"])


@pytest.mark.parametrize("given", [{}, {"reads": "{}"}])
def test_a_form_headed_by_bare_identifiers_keeps_its_other_columns_out(given):
    questions = {SLIDES[place]: [NAMES[calls[place]] for calls in READS.values()] for place in READ}
    form = make_frame(
        {"Timestamp": ["1/2/2024", "2/2/2024"], "Who": list(READS), "S000 confidence": [3, 4]}, questions
    )
    study, _ = load(make_frame(case=SLIDES, truth=to_names(TRUTH), pred=to_names(CALLS)), join=form, **given)
    assert count_right(study) == EXPECTED | {"model": (RIGHT, SIZE)} and set(study.cases.classes) == set(
        NAMES
    )


def test_a_key_of_two_columns():
    keys = {"patient": np.arange(SIZE) // 2, "side": ["left", "right"] * 30}
    truths = make_frame(keys, truth=to_names(TRUTH)).rename(columns={"side": "Eye"})[::-1]
    study, _ = load(
        make_frame(keys, pred=to_names(CALLS)), join=truths, join_on={"patient": "patient", "side": "Eye"}
    )
    assert (count_right(study), study.cases.n_patients) == ({"model": (RIGHT, SIZE)}, 30)


@pytest.mark.parametrize("slide", ["{}-1", "{}-A1-HE.svs", "{}_A1", "scans/2024/{}-B12.ndpi"])
def test_an_accession_of_any_length_is_found_within_a_slides_name(slide):
    accessions = [f"S22-{number}" for number in range(1, SIZE + 1)]
    slides = make_frame(slide=[slide.format(accession) for accession in accessions], pred=to_names(CALLS))
    study, _ = load(slides, join=make_frame(Accession=accessions, Diagnosis=to_names(TRUTH))[::-1])
    assert count_right(study) == {"model": (RIGHT, SIZE)}


def test_a_vector_takes_classes_that_are_numbered_from_1():
    study, _ = load(make_frame(truth=TRUTH + 1, probs=SCORES.tolist()), classes=[1, 2, 3, 4], ordered=True)
    assert get_truth_scores(study).tolist() == OF_TRUTH.tolist()


def test_a_very_wide_table_of_reads_keeps_its_columns_about_the_case():
    cases = np.tile(np.arange(SIZE), 2)
    features = pd.DataFrame(np.random.default_rng(0).random((2 * SIZE, 400))).add_prefix("feature_")
    # Far from both ends, and spelled differently beside the two reads.
    features.insert(
        200, "sex", np.r_[np.resize(["Male", "Female"], SIZE), np.resize(["male", "female"], SIZE)]
    )
    table = pd.DataFrame({"accession": ACCESSIONS, "truth": to_names(TRUTH), "predicted": to_names(CALLS)})
    read = table.iloc[cases, :2].set_axis(["accession", "answer"], axis=1).reset_index(drop=True)
    study, _ = load(table, join=read.assign(reader=np.repeat(["R1", "R2"], SIZE)).join(features), by="sex")
    assert [rater.name for rater in study.cases.raters] == ["model", "Reader 1", "Reader 2"]
    assert [level.lower() for level in study.cases.factors["sex"].levels] == ["female", "male"]
    assert any("400 columns about each read" in note.text for note in study.notes)
