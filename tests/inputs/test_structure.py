"""Checks that hold in any language lead to the right reading or to a question."""

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook
from sklearn.metrics import roc_auc_score
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from clineval import InputError, evaluate
from clineval.inputs.loading import load
from tests.helpers import value
from tests.inputs.samples import (
    CALLS,
    NAMES,
    OF_TRUTH,
    PLAIN,
    RIGHT,
    SCORES,
    SIZE,
    SLIDES,
    TRUTH,
    answers,
    frame,
    named,
    of_truth,
    predictions,
    reads,
    right,
    scores,
)

ORDER = np.argsort(-SCORES, axis=1)
GOOD = predictions(3, TRUTH, signal=3)[1]
GOOD_CALLS = GOOD.argmax(axis=1)
GOOD_RIGHT = int((GOOD_CALLS == TRUTH).sum())


def hits(calls):
    return int((calls == TRUTH).sum()), SIZE


def test_tasks_on_the_same_patients_are_not_pooled():
    random = np.random.default_rng(0)
    tasks = {name: (random.integers(2, size=SIZE), random.random(SIZE)) for name in ("BRAF", "KRAS", "MSI")}
    table = pd.concat(
        frame(belirteç=name, patient_id=SLIDES, y_true=truth, oof_proba=risk)[place:]
        for place, (name, (truth, risk)) in enumerate(tasks.items())
    )
    apart = answers(table)[0]
    assert apart == {"cohort": "belirteç"}
    results = evaluate(table, **apart, replicates=20, metrics="auroc").tidy()
    for place, (name, (truth, risk)) in enumerate(tasks.items()):
        expected = roc_auc_score(truth[place:], risk[place:])
        assert value(results, "auroc", "1", group=f"belirteç={name}") == pytest.approx(expected)


def test_tasks_with_their_own_labels_are_not_pooled():
    grades = frame(truth=[f"G{code}" for code in TRUTH], predicted=[f"G{code}" for code in reads(1)])
    table = pd.concat([PLAIN.assign(Aufgabe="Herkunft"), grades.assign(Aufgabe="Grad")])
    assert right(load(table, where="Aufgabe=Herkunft")[0]) == {"model": (RIGHT, SIZE)}
    assert answers(table) == [{"where": ("Aufgabe=Grad",)}, {"cohort": "Aufgabe"}, {"ignore": ("Aufgabe",)}]


def test_a_column_that_follows_from_the_diagnosis_is_no_task():
    table = PLAIN.assign(system=np.where(TRUTH < 2, "thorax", "abdomen"))
    assert right(load(table)[0]) == {"model": (RIGHT, SIZE)}


def test_a_tally_of_answers_is_a_question():
    random = np.random.default_rng(0)
    rows = [
        (f"story {chr(97 + story)}", NAMES[story % 3], call, int(random.integers(1, 7)))
        for story in range(20)
        for call in NAMES[: 3 - (story % 4 == 0)]
    ]
    table = pd.DataFrame(rows, columns=["Vignette", "truth", "predicted", "Fois"])
    expected = (table["Fois"][table["truth"] == table["predicted"]].sum(), table["Fois"].sum())
    assert right(load(table, **answers(table)[0])[0]) == {"model": expected}


def test_readers_who_each_had_their_own_cases_are_not_one_model():
    table = frame(
        reader=np.repeat(["R1", "R2", "R3"], 20), case_id=SLIDES, truth=named(TRUTH), call=named(CALLS)
    )
    each = (CALLS == TRUTH).reshape(3, 20).sum(axis=1)
    assert list(right(load(table, **answers(table)[0])[0]).values()) == [(count, 20) for count in each]
    signed = table.rename(columns={"reader": "pathologist", "call": "predicted"})
    assert right(load(signed)[0]) == {"model": (RIGHT, SIZE)}


def test_a_model_among_numbered_readers_is_a_question():
    calls = {"R1": reads(1), "R2": reads(2), "CNN": CALLS}
    table = pd.concat(
        frame(case=SLIDES, truth=named(TRUTH), reader=who, call=named(calls[who])) for who in calls
    )
    expected = {"CNN": (RIGHT, SIZE), "Reader 1": hits(reads(1)), "Reader 2": hits(reads(2))}
    assert right(load(table, **answers(table)[0])[0]) == expected


def test_a_matrix_is_no_table_of_three_cases(write):
    path = write("Truth,Lung,Colon,Breast\nLung,90,7,3\nColon,20,70,10\nBreast,25,25,50\n")
    assert answers(path) == [{"matrix": "truth-in-rows"}, {"matrix": "truth-in-columns"}]


def test_a_list_of_the_errors_alone_is_a_question(refusal):
    table = PLAIN[CALLS != TRUTH].value_counts().reset_index().assign(count=lambda rows: 3 * rows["count"])
    assert f"None of the {3 * (SIZE - RIGHT)} calls" in refusal(table)
    assert right(load(table, **answers(table)[0])[0]) == {"model": (0, 3 * (SIZE - RIGHT))}


@pytest.mark.parametrize("order", [[1, 0, 2, 3], [1, 2, 0, 3], [3, 2, 1, 0]])
@pytest.mark.parametrize("output", ["scores", "calls", "both"])
def test_swapped_classes_are_a_question_whose_answers_mend_them(order, output, refusal):
    table = frame(
        scores(labels=named(order), values=GOOD) if output != "calls" else {},
        {"predicted": named(np.array(order)[GOOD_CALLS])} if output != "scores" else {},
        truth=named(TRUTH),
    )
    assert f"would make {GOOD_RIGHT} of {SIZE} calls right" in refusal(table)
    *mends, as_it_is = answers(table)
    assert [right(load(table, **each)[0]) for each in mends] == [{"model": (GOOD_RIGHT, SIZE)}] * 2
    assert right(load(table, classes=NAMES, **as_it_is)[0]) == {"model": hits(np.array(order)[GOOD_CALLS])}


def test_arrays_whose_classes_are_named_in_the_wrong_order_are_a_question(refusal):
    assert "seem to be swapped" in refusal(truth=named(TRUTH), probabilities=GOOD, classes=sorted(NAMES))


@pytest.mark.parametrize("seed", range(20))
def test_a_model_that_guesses_is_not_taken_for_a_slip(seed):
    calls = np.random.default_rng(seed).permutation(TRUTH)
    assert right(load(truth=TRUTH, predicted=calls)[0]) == {"model": hits(calls)}


def test_a_call_beside_its_own_differential_is_one_model():
    other = np.argsort(-GOOD, axis=1)
    table = frame(
        true_diagnosis=named(TRUTH),
        cnn_pred=named(CALLS),
        cnn_top3=[str(named(row)) for row in ORDER[:, :3]],
        llm_pred=named(GOOD_CALLS),
        llm_ranked=[str(named(row)) for row in other[:, :3]],
    )
    results = evaluate(table, replicates=20).tidy()
    assert set(results["rater"]) == {"cnn", "llm"}
    for name, order in (("cnn", ORDER), ("llm", other)):
        expected = (order[:, :2] == TRUTH[:, None]).any(axis=1).mean()
        assert value(results, "top2_accuracy", rater=name) == pytest.approx(expected)


@pytest.mark.parametrize(("case", "rank"), [("case_id", "rank"), ("Fall", "Platz")])
def test_a_row_for_each_rank_is_a_differential(case, rank):
    table = frame(
        {case: np.repeat(SLIDES, 3), rank: [1, 2, 3] * SIZE},
        truth=named(TRUTH.repeat(3)),
        predicted=named(ORDER[:, :3].ravel()),
    ).sample(frac=1, random_state=0)
    results = evaluate(table, replicates=20).tidy()
    assert value(results, "accuracy") == pytest.approx(RIGHT / SIZE)
    assert value(results, "top2_accuracy") == pytest.approx(
        (ORDER[:, :2] == TRUTH[:, None]).any(axis=1).mean()
    )


def test_a_measurement_that_repeats_is_no_patient():
    tokens = 12200 + np.random.default_rng(0).integers(40, size=SIZE)
    assert load(PLAIN.assign(case_id=SLIDES, input_tokens=tokens))[0].cases.n_patients == SIZE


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
    assert answers(table) == [{"patient": "Patientennummer"}, {"ignore": ("Patientennummer",)}]


def test_dates_that_repeat_are_no_patients():
    days = pd.date_range("2021-03-01", periods=SIZE // 2).repeat(2).strftime("%d.%m.%Y")
    assert load(PLAIN.assign(Eingang=days))[0].cases.n_patients == SIZE


def test_every_column_that_fits_is_offered_with_its_values_and_the_likeliest_first(refusal):
    raters = {f"method_{seed}": named(reads(seed)) for seed in range(12)}
    table = frame(raters, Obduktion=named(TRUTH))
    offered = [each["truth"] for each in answers(table) if "truth" in each]
    assert (offered[0], len(offered)) == ("Obduktion", 13)
    assert '--truth Obduktion   (it holds "Lung"' in refusal(table)


def test_the_questions_come_in_one_round():
    table = frame(
        Fall=np.repeat(SLIDES, 2),
        Befund=named(TRUTH.repeat(2)),
        KI=named(np.column_stack([CALLS, GOOD_CALLS]).ravel()),
        Zweitmeinung=named(np.column_stack([reads(1), reads(2)]).ravel()),
    )
    with pytest.raises(InputError, match="3 questions") as caught:
        load(table)
    assert [each.option for each in caught.value.problems] == ["truth", "predicted", "patient"]


def test_a_long_table_of_readers_needs_no_truth_and_no_answer():
    votes = np.random.default_rng(0).random((30, 4)) < np.linspace(0.05, 0.95, 30)[:, None]
    table = frame(
        caseID=np.repeat([f"roi{number}" for number in range(30)], 4),
        readerID=[f"expert{number}" for number in range(4)] * 30,
        evaluable=votes.ravel(),
        experience=[5, 8, 11, 14] * 30,
    )
    results = evaluate(table, replicates=20).tidy()
    assert value(results, "fleiss_kappa") == pytest.approx(fleiss_kappa(aggregate_raters(votes * 1)[0]))


def test_a_long_table_in_another_language_is_asked_about():
    table = pd.concat(
        PLAIN.assign(Fall=SLIDES, Netz=name, predicted=named(calls)).sample(frac=1, random_state=len(name))
        for name, calls in (("klein", CALLS), ("gross2", GOOD_CALLS))
    )
    models = answers(table)[0]
    assert models == {"case": "Fall", "rater": "Netz"}
    assert right(load(table, **models)[0]) == {"gross2": (GOOD_RIGHT, SIZE), "klein": (RIGHT, SIZE)}


@pytest.mark.parametrize("extra", ["Niere", "P (Kidney)"])
@pytest.mark.parametrize("stated", [{}, {"probabilities": "p_{}"}])
def test_a_column_that_completes_the_probabilities_is_a_question(extra, stated):
    table = frame(scores(), truth=named(TRUTH)).rename(columns={"p_Kidney": extra})
    study, _ = load(table, **answers(table, **stated)[0])
    assert of_truth(study).tolist() == OF_TRUTH.tolist() and study.cases.raters[0].probabilities.exclusive


def test_probabilities_and_a_truth_under_any_names_need_no_answer():
    table = frame({"Olgu": SLIDES, "Kesin tanı": named(TRUTH)}, scores("{} olasılığı"))
    assert right(load(table)[0]) == {"model": (RIGHT, SIZE)}


@pytest.mark.parametrize("readers", ["Arzt {}", "Arzt 1:Arzt 3"])
def test_readers_as_a_pattern_or_a_range(readers, refusal):
    table = PLAIN.assign(**{f"Arzt {seed}": named(reads(seed)) for seed in (1, 2, 3)}, **{"Arzt 1 Zeit": 3})
    expected = {"model": (RIGHT, SIZE)} | {f"Reader {seed}": hits(reads(seed)) for seed in (1, 2, 3)}
    assert right(load(table, readers=readers)[0]) == expected
    assert "fits none" in refusal(table, readers="Dr {}")


def test_a_pattern_of_readers_in_a_long_table():
    calls = {"dr_a": reads(1), "dr_b": reads(2), "net": CALLS}
    table = pd.concat(PLAIN.assign(case=SLIDES, who=name, predicted=named(calls[name])) for name in calls)
    assert list(right(load(table, rater="who", readers="dr_{}")[0])) == ["net", "Reader 1", "Reader 2"]


def test_names_that_repeat_in_a_joined_file_are_asked_about():
    surnames = ["Иванов", "Петров", "Козлов", "Орлов", "Попов"]
    people = [f"{surnames[row % 5]} {'АБВГДЕИКЛМ'[row % 50 // 5]}." for row in range(SIZE)]
    truths = frame(slide=SLIDES, ФИО=people, truth=named(TRUTH))
    calls = frame(slide=SLIDES, pred=named(CALLS))[::-1]
    assert load(calls, join=truths, **answers(calls, join=truths)[0])[0].cases.n_patients == 50


@pytest.mark.parametrize(
    ("column", "form"),
    [("record", "sub-{:03}_rec-{}"), ("path", "data/test/P{:03}/img_{}.png"), ("slide", "H24-1{:02}-{}")],
)
def test_a_patient_at_the_start_of_an_identifier_is_asked_about(column, form):
    table = PLAIN.assign(**{column: [form.format(row // 3, row % 3) for row in range(SIZE)]}).sample(
        frac=1, random_state=0
    )
    assert [load(table, **each)[0].cases.n_patients for each in answers(table)] == [20, SIZE]


def test_a_patients_folder_is_asked_about_if_its_images_have_one_diagnosis():
    table = frame(
        path=[f"P{row // 3}/IMG{row}.png" for row in range(SIZE)], truth=named(TRUTH[:20].repeat(3))
    )
    table["predicted"] = named(CALLS)
    assert load(table, **answers(table)[0])[0].cases.n_patients == 20


def test_a_year_at_the_start_of_an_identifier_is_no_patient():
    assert (
        load(PLAIN.assign(slide=[f"S{21 + row % 3}-{row}" for row in range(SIZE)]))[0].cases.n_patients
        == SIZE
    )


def test_patients_who_are_numbered_anew_in_each_centre():
    table = PLAIN.assign(Centro=np.repeat(["Milano", "Roma"], 30), Paziente=1 + np.arange(SIZE) % 30 // 2)
    assert load(table, **answers(table)[0])[0].cases.n_patients == 30


def test_a_patient_who_is_typed_on_the_first_row_alone(refusal):
    table = PLAIN.assign(patient_id=[None if row % 2 else f"P{row}" for row in range(SIZE)])
    assert 'If a blank means "as above", fill it in' in refusal(table)
    assert load(table, **answers(table)[0])[0].cases.n_patients == SIZE


def test_a_patient_has_two_eyes():
    table = PLAIN.assign(patient_id=np.arange(SIZE) // 2, eye=["OD", "OS"] * 30)
    assert load(table)[0].cases.n_patients == 30


@pytest.mark.parametrize("shares", [["22.5%", "2.5%", "7.5%", "67.5%"], [22, 3, 8, 67]])
def test_counts_beside_their_percentages(shares):
    table = frame(
        {"reference": list("aabb"), "predicted": list("abab"), "No. of patients": [45, 5, 15, 135]},
        Anteil=shares,
    )
    assert right(load(table, **answers(table)[0])[0]) == {"model": (180, 200)}


def test_shuffled_copies_of_the_cases_are_not_pooled():
    table = pd.concat(
        PLAIN.assign(step=step, predicted=named(reads(step))).sample(frac=1, random_state=step)
        for step in (1, 2)
    )
    assert answers(table) == [{"cohort": "step"}, {"ignore": ("step",)}]


def test_the_calls_for_one_eye_are_not_scored_against_the_other():
    table = frame(
        {
            "Truth OD": named(TRUTH),
            "AI OS": named(CALLS[::-1]),
            "Truth OS": named(TRUTH[::-1]),
            "AI OD": named(CALLS),
        }
    )
    assert answers(table, truth="Truth OD") == [{"predicted": "AI OD"}, {"predicted": "AI OS"}]


def test_the_outcome_that_a_score_predicts_is_offered_first():
    table = frame(
        diabetes=np.arange(SIZE) % 2, died=(TRUTH == 0) * 1, female=np.arange(SIZE) // 30, phat=GOOD[:, 0]
    )
    assert answers(table)[0] == {"truth": "died"}


@pytest.mark.parametrize("stated", [{}, {"patient": "osoba"}, {"patient": "osoba", "class_column": "klasa"}])
def test_a_row_for_each_case_and_class_under_foreign_names(stated):
    cases = frame(
        zdjęcie=SLIDES,
        osoba=[f"os{row}" if row % 3 else f"os{row + 1}" for row in range(SIZE)],
        rozpoznanie=named(TRUTH),
    )
    table = pd.concat(cases.assign(klasa=name, wynik=GOOD[:, code]) for code, name in enumerate(NAMES))
    stated = stated or {"ignore": "osoba"}
    study, _ = load(table.sample(frac=1, random_state=0), truth="rozpoznanie", **stated)
    assert right(study) == {"model": (GOOD_RIGHT, SIZE)}


def test_columns_that_never_agree_are_offered_as_a_differential():
    choices = {f"Tahmin {rank + 1}": named(ORDER[:, rank]) for rank in range(2)}
    table = frame({"Ön tanı": named(reads(1)), **choices}, truth=named(TRUTH))
    study, _ = load(table, **answers(table)[0])
    assert right(study) == {"model": hits(ORDER[:, 0]), "Reader 1": hits(reads(1))}
    assert (np.take(study.cases.classes, study.cases.raters[0].ranked[:, 1]) == named(ORDER[:, 1])).all()


@pytest.mark.parametrize(
    "header",
    [
        "truth,A,,B,\n,önce,sonra,önce,sonra",
        ",A,,B,\ntruth,önce,sonra,önce,sonra",
        "truth,A,A,B,B\n,önce,sonra,önce,sonra",
    ],
)
def test_a_header_of_two_rows(header, tmp_path):
    rows = zip(named(TRUTH), *(named(reads(seed)) for seed in range(4)), strict=True)
    (tmp_path / "a.csv").write_text("\n".join([header, *map(",".join, rows)]), encoding="utf-8")
    study, _ = load(tmp_path / "a.csv", readers=["A önce", "A sonra", "B önce", "B sonra"])
    assert list(right(study).values()) == [hits(reads(seed)) for seed in range(4)]


def test_a_first_case_of_a_rare_class_is_no_second_row_of_the_header(tmp_path):
    (tmp_path / "a.csv").write_text("truth,predicted,\nAnus,Anus,ask\n" + "Lung,Lung,\nColon,Lung,\n" * 5)
    assert right(load(tmp_path / "a.csv")[0]) == {"model": (6, 11)}


def test_probabilities_under_headers_without_spaces():
    classes = np.array(["肺腺癌", "肺鳞癌", "小细胞癌", "良性"])
    columns = {f"{name}概率": GOOD[:, code] for code, name in enumerate(classes)}
    table = frame(columns, truth=classes[TRUTH], 张医生=classes[reads(1)])
    assert right(load(table)[0]) == {"model": (GOOD_RIGHT, SIZE)}


def test_probabilities_that_name_no_class_are_asked_about_before_a_doctor_is_taken_for_the_model():
    columns = {name: GOOD[:, code] for code, name in enumerate(["Lunge", "Mamma", "Darm", "Niere"])}
    table = frame(columns, truth=named(TRUTH), Zhang=named(reads(1)))
    as_scores, as_none = (right(load(table, **each)[0])["model"] for each in answers(table))
    assert (as_scores, as_none) == ((GOOD_RIGHT, SIZE), hits(reads(1)))


def test_the_correct_answer_beside_the_predicted_one_needs_no_question():
    table = frame({"Correct Triage": named(TRUTH), "Predicted Triage": named(CALLS)})
    assert right(load(table)[0]) == {"model": (RIGHT, SIZE)}


def test_rows_by_class_are_matched_by_order_and_not_by_an_age():
    cases = frame(age=30 + np.arange(SIZE) % 40, truth=named(TRUTH))
    table = pd.concat(cases.assign(kind=name, p=GOOD[:, code]) for code, name in enumerate(NAMES))
    assert right(load(table, class_column="kind")[0]) == {"model": (GOOD_RIGHT, SIZE)}


def test_the_patient_is_asked_about_where_cases_are_matched_by_position():
    cases = PLAIN.assign(रोगी=[f"R{row // 2}" for row in range(SIZE)])
    table = pd.concat(
        cases.assign(model=name, predicted=named(reads(seed))) for seed, name in enumerate("ab")
    )
    stated = {"case": "(position)", "rater": "model"}
    assert load(table, **stated, **answers(table, **stated)[0])[0].cases.n_patients == 30


def test_the_answer_that_all_are_models_keeps_the_pathologist():
    table = frame(truth=named(TRUTH), resnet50=named(CALLS), vit=named(reads(1)), pathologist=named(reads(2)))
    (answer,) = (each for each in answers(table) if "models" in each)
    assert list(right(load(table, **answer)[0]).values()) == [hits(CALLS), hits(reads(1)), hits(reads(2))]


@pytest.mark.parametrize(
    "header",
    [
        "Nr,truth,predicted,Pathologen,,Noot\n,,,de Vries,Jansen,",
        "Nr,truth,predicted,Pathologen,Pathologen,Noot\n,,,de Vries,Jansen,",
        "Nr,truth,predicted,Pathologen,,Noot\nNr,truth,predicted,de Vries,Jansen,Noot",
        "Nr,truth,predicted,de Vries,Jansen,Noot\nNr,truth,predicted,(klasse),(klasse),Noot",
    ],
)
def test_a_second_row_of_the_header_that_repeats_no_name_is_no_case(header, tmp_path):
    rows = zip(SLIDES, *map(named, (TRUTH, CALLS, reads(1), reads(2))), ["-"] * SIZE, strict=True)
    (tmp_path / "a.csv").write_text("\n".join([header, *map(",".join, rows)]), encoding="utf-8")
    study, _ = load(tmp_path / "a.csv", readers=["de Vries", "Jansen"])
    assert list(right(study).values()) == [hits(CALLS), hits(reads(1)), hits(reads(2))]


@pytest.mark.parametrize("classes", [NAMES, ["0", "1", "2", "3"]])
@pytest.mark.parametrize("is_merged", [True, False])
def test_classes_under_one_heading_of_a_sheet(classes, is_merged, tmp_path):
    book = Workbook()
    book.active.append(["Coupe", "Diagnose", "Kans"])
    book.active.append([None, None, *classes])
    for slide, code, row in zip(SLIDES, TRUTH, SCORES.tolist(), strict=True):
        book.active.append([slide, classes[code], *row])
    for cells in ("A1:A2", "B1:B2", "C1:F1") if is_merged else ():
        book.active.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    assert of_truth(load(tmp_path / "a.xlsx", truth="Diagnose")[0]) == pytest.approx(OF_TRUTH)


@pytest.mark.parametrize("first", [101, 301, 998])
def test_patients_who_are_numbered_from_anywhere_are_asked_about(first):
    table = PLAIN.assign(رقم=first + np.arange(SIZE) // 2)
    assert answers(table)[0] == {"patient": "رقم"}


def test_a_file_that_is_sorted_by_age_needs_no_answer():
    ages = np.sort(np.random.default_rng(0).normal(62, 8, SIZE).round())
    assert right(load(PLAIN.assign(yaş=ages))[0]) == {"model": (RIGHT, SIZE)}


def memorised(training="eğitim", test="sınama"):
    """240 cases in one mix of classes. The model is right in all 160 of training, and in 60 of 80 others."""
    truth, place = np.arange(240) % 4, np.random.default_rng(0).permutation(240)
    calls = np.where(place < 20, (truth + 1) % 4, truth)
    return truth, calls, np.where(place < 80, test, training)


@pytest.mark.parametrize("output", ["calls", "probabilities", "one score"])
def test_training_rows_under_a_foreign_name_are_asked_about(output):
    truth, calls, split = memorised()
    top = np.random.default_rng(1).uniform(0.55, 0.95, len(truth))
    values = np.where(np.eye(4)[calls] == 1, top[:, None], (1 - top[:, None]) / 3)
    table = {
        "calls": frame(truth=named(truth), predicted=named(calls)),
        "probabilities": frame(scores(values=values), truth=named(truth)),
        "one score": frame(truth=truth % 2, prob=np.where(calls % 2, top, 1 - top)),
    }[output].assign(küme=split)
    assert answers(table) == [{"cohort": "küme"}, {"where": ("küme=sınama",)}, {"ignore": ("küme",)}]
    with pytest.raises(InputError, match='160 of 160 rows with "eğitim" but in 60 of 80 others'):
        load(table)
    assert right(load(table, where="küme=sınama")[0]) == {"model": (60, 80)}


@pytest.mark.parametrize(
    ("training", "test"), [("apprentissage", "test"), ("entrenamiento", "prueba"), ("训练集", "测试集")]
)
def test_a_larger_part_beside_the_test_is_asked_about_whatever_the_accuracy(training, test):
    table = PLAIN.assign(jeu=[training, training, test] * (SIZE // 3))
    assert answers(table)[:2] == [{"cohort": "jeu"}, {"where": (f"jeu={test}",)}]


def test_columns_that_follow_from_the_result_or_the_class_are_no_training_rows():
    truth, calls, split = memorised("hoch", "niedrig")
    table = frame(truth=named(truth), predicted=named(calls))
    top = np.where(split == "hoch", 0.9, 0.6)
    for columns in (
        {"richtig": np.where(truth == calls, "ja", "nein")},
        {"Band": split, "confidence": top},
        {
            "predicted": named(np.where(np.arange(240) % 12 == 3, 0, truth)),
            "Art": np.where(truth < 3, "a", "b"),
        },
    ):
        assert right(load(table.assign(**columns))[0]) == {"model": (220, 240)}


def test_the_likelier_class_of_a_lone_score_is_offered_first():
    is_ill = TRUTH == 0
    for well, ill in (("benign", "malign"), ("sağlam", "hasta")):
        table = frame(truth=np.where(is_ill, ill, well), olasılık=GOOD[:, 0])
        assert answers(table)[0] == {"probabilities": {ill: "olasılık"}}


@pytest.mark.parametrize("is_a_folder", [True, False])
def test_a_file_of_diagnoses_among_the_predictions_is_offered_as_a_join(is_a_folder, tmp_path):
    frame(slide=SLIDES, truth=named(TRUTH)).to_csv(tmp_path / "labels.csv", index=False)
    for name, values in (("abmil", SCORES), ("transmil", GOOD)):
        frame(scores(values=values), slide=SLIDES).to_csv(tmp_path / f"{name}.csv", index=False)
    table = tmp_path if is_a_folder else sorted(tmp_path.glob("*.csv"))
    assert answers(table) == [{"join": [(tmp_path / "labels.csv").as_posix()]}]
    study, _ = load(table, join=tmp_path / "labels.csv", rater="source_file")
    assert right(study) == {"abmil": (RIGHT, SIZE), "transmil": (GOOD_RIGHT, SIZE)}


def test_the_flags_of_an_answer_repeat_what_they_would_replace_in_the_study_file(tmp_path):
    PLAIN.assign(truth=["yok", "?", *named(TRUTH)[2:]]).to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "study.toml").write_text('table = "a.csv"\nunknown = ["yok"]\n')
    with pytest.raises(InputError, match=r'--unknown yok --unknown "\?"'):
        load(tmp_path / "study.toml")


def test_numbered_biopsies_are_first_offered_as_cases_of_one_patient():
    patients = np.repeat(np.arange(30), [1, 2, 3] * 10)
    truth = named(TRUTH[patients])
    table = frame(patient=patients, truth=truth, predicted=named(CALLS))
    table["Biopt"] = table.groupby("patient").cumcount() + 1
    assert answers(table)[0] == {"patient": "patient", "ignore": ("Biopt",)}


def test_a_marker_with_the_truths_two_labels_is_not_taken_for_the_model_beside_its_scores():
    is_ill, labels = TRUTH == 0, np.array(["음성", "양성"])
    marker = labels[np.where(np.arange(SIZE) % 5, is_ill, ~is_ill).astype(int)]  # agrees in 80%
    table = frame(truth=labels[is_ill.astype(int)], ER=marker, 가=GOOD[:, 0], 나=SCORES[:, 0])
    offered = answers(table)
    assert offered[0] == {"models": {name: {"probabilities": {"양성": name}} for name in "가나"}}
    assert offered[-1] == {"predicted": "ER"}
    calls = table.drop(columns="나").assign(ER=labels[(GOOD[:, 0] > 0.5).astype(int)])
    assert right(load(calls)[0]) == {"model": (int(((GOOD[:, 0] > 0.5) == is_ill).sum()), SIZE)}


def test_an_unnamed_column_that_agrees_with_the_truth_only_by_chance_is_asked_about():
    table = frame(truth=named(TRUTH), Entnahmeort=named(np.random.default_rng(0).permutation(TRUTH)))
    assert answers(table) == [{"predicted": "Entnahmeort"}]


@pytest.mark.parametrize(
    "path",
    ["/home/a b/x/y/z/data/sub-{:03}/slice_{}.png", "D:\\Daten\\P{}\\{}.tif", "./img/{:02}/{}.jpg"],
)
def test_the_patient_may_be_a_folder_in_a_path(path):
    table = PLAIN.assign(path=[path.format(number // 3, number % 3) for number in range(SIZE)])
    assert load(table, **answers(table)[0])[0].cases.n_patients == SIZE // 3


def test_a_matrix_with_a_caption_over_each_side(tmp_path):
    (tmp_path / "a.csv").write_text(
        "Tabla 2,,,,\n,,Modelo,,\n,,Normal,LSIL,Total\nReal,Normal,81,4,85\n,LSIL,5,74,79\n,Total,86,78,164\n"
    )
    assert answers(tmp_path / "a.csv")[0] == {"matrix": "truth-in-rows"}
    assert right(load(tmp_path / "a.csv", matrix="truth-in-rows")[0]) == {"model": (155, 164)}


@pytest.mark.parametrize(
    "text", ["One sentence.", "Results, by site\n\nAsk us, if unsure, by post.\nThanks\n"]
)
def test_a_readme_in_a_folder_is_passed_over_and_counted(text, tmp_path):
    (tmp_path / "README.txt").write_text(text)
    PLAIN[:30].to_csv(tmp_path / "north.csv", index=False)
    PLAIN[30:].to_csv(tmp_path / "south.txt", index=False)
    study, _ = load(tmp_path)
    assert right(study) == {"model": (RIGHT, SIZE)}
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
    assert right(study) == {"model": (RIGHT, SIZE)}
    assert any("Passed over in the folder" in note.text and "2 files" in note.text for note in study.notes)


@pytest.mark.parametrize("rows", [1, 20])
def test_a_site_with_other_headings_is_not_passed_over(rows, tmp_path, refusal):
    PLAIN[rows:].to_csv(tmp_path / "north.csv", index=False)
    frame(epoch=range(SIZE), Befund=named(TRUTH), KI=named(CALLS))[:rows].to_csv(
        tmp_path / "south.csv", index=False
    )
    assert "must have the same columns" in refusal(tmp_path)


def test_remarks_under_the_heading_obs_are_not_the_truth():
    table = frame(Obs=["ver com João", *[None] * (SIZE - 1)], AP=named(TRUTH), IA=named(CALLS))
    assert {"truth": "AP"} in answers(table)


def test_the_column_that_is_constant_in_a_case_is_offered_first_as_the_truth():
    table = pd.concat(
        frame(Case=SLIDES, Wer=name, Diagnosis=named(reads(seed)), Konsens=named(TRUTH))
        for seed, name in enumerate("ABC")
    )
    assert answers(table)[0] == {"truth": "Konsens"}


def test_unnamed_calls_in_a_table_of_counts_need_no_answer():
    table = frame(truth=["Lung", "Lung", "Colon", "Colon"], KI=["Lung", "Colon"] * 2, n=[40, 5, 3, 30])
    assert right(load(table)[0]) == {"model": (70, 78)}
