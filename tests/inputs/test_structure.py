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
    GOOD,
    GOOD_CALLS,
    GOOD_RIGHT,
    NAMES,
    OF_TRUTH,
    ORDER,
    PLAIN,
    RIGHT,
    SCORES,
    SIZE,
    SLIDES,
    TRUTH,
    count_hits,
    count_right,
    get_truth_scores,
    list_answers,
    load_and_count,
    make_frame,
    name_scores,
    simulate_reads,
    to_names,
)


def test_tasks_on_the_same_patients_are_not_pooled():
    random = np.random.default_rng(0)
    tasks = {name: (random.integers(2, size=SIZE), random.random(SIZE)) for name in ("BRAF", "KRAS", "MSI")}
    table = pd.concat(
        make_frame(belirteç=name, patient_id=SLIDES, y_true=truth, oof_proba=risk)[place:]
        for place, (name, (truth, risk)) in enumerate(tasks.items())
    )
    apart = list_answers(table)[0]
    assert apart == {"cohort": "belirteç"}
    results = evaluate(table, **apart, replicates=20, metrics="auroc").tidy()
    for place, (name, (truth, risk)) in enumerate(tasks.items()):
        expected = roc_auc_score(truth[place:], risk[place:])
        assert value(results, "auroc", "1", group=f"belirteç={name}") == pytest.approx(expected)


def test_tasks_with_their_own_labels_are_not_pooled():
    grades = make_frame(
        truth=[f"G{code}" for code in TRUTH], predicted=[f"G{code}" for code in simulate_reads(1)]
    )
    table = pd.concat([PLAIN.assign(Aufgabe="Herkunft"), grades.assign(Aufgabe="Grad")])
    assert load_and_count(table, where="Aufgabe=Herkunft") == {"model": (RIGHT, SIZE)}
    assert list_answers(table) == [
        {"where": ("Aufgabe=Grad",)},
        {"cohort": "Aufgabe"},
        {"ignore": ("Aufgabe",)},
    ]


def test_a_column_that_follows_from_the_diagnosis_is_no_task():
    table = PLAIN.assign(system=np.where(TRUTH < 2, "thorax", "abdomen"))
    assert load_and_count(table) == {"model": (RIGHT, SIZE)}


def test_a_tally_of_answers_is_a_question():
    random = np.random.default_rng(0)
    rows = [
        (f"story {chr(97 + story)}", NAMES[story % 3], call, int(random.integers(1, 7)))
        for story in range(20)
        for call in NAMES[: 3 - (story % 4 == 0)]
    ]
    table = pd.DataFrame(rows, columns=["Vignette", "truth", "predicted", "Fois"])
    expected = (table["Fois"][table["truth"] == table["predicted"]].sum(), table["Fois"].sum())
    assert load_and_count(table, **list_answers(table)[0]) == {"model": expected}


def test_readers_who_each_had_their_own_cases_are_not_one_model():
    table = make_frame(
        reader=np.repeat(["R1", "R2", "R3"], 20), case_id=SLIDES, truth=to_names(TRUTH), call=to_names(CALLS)
    )
    hits = (CALLS == TRUTH).reshape(3, 20).sum(axis=1)
    assert list(load_and_count(table, **list_answers(table)[0]).values()) == [(count, 20) for count in hits]
    signed = table.rename(columns={"reader": "pathologist", "call": "predicted"})
    assert load_and_count(signed) == {"model": (RIGHT, SIZE)}


def test_a_model_among_numbered_readers_is_a_question():
    calls = {"R1": simulate_reads(1), "R2": simulate_reads(2), "CNN": CALLS}
    table = pd.concat(
        make_frame(case=SLIDES, truth=to_names(TRUTH), reader=who, call=to_names(calls[who])) for who in calls
    )
    expected = {
        "CNN": (RIGHT, SIZE),
        "Reader 1": count_hits(simulate_reads(1)),
        "Reader 2": count_hits(simulate_reads(2)),
    }
    assert load_and_count(table, **list_answers(table)[0]) == expected


def test_a_matrix_is_no_table_of_three_cases(write):
    path = write("Truth,Lung,Colon,Breast\nLung,90,7,3\nColon,20,70,10\nBreast,25,25,50\n")
    assert list_answers(path) == [{"matrix": "truth-in-rows"}, {"matrix": "truth-in-columns"}]


def test_a_list_of_the_errors_alone_is_a_question(refusal):
    table = PLAIN[CALLS != TRUTH].value_counts().reset_index().assign(count=lambda rows: 3 * rows["count"])
    assert f"None of the {3 * (SIZE - RIGHT)} calls" in refusal(table)
    assert load_and_count(table, **list_answers(table)[0]) == {"model": (0, 3 * (SIZE - RIGHT))}


@pytest.mark.parametrize("order", [[1, 0, 2, 3], [1, 2, 0, 3], [3, 2, 1, 0]])
@pytest.mark.parametrize("output", ["scores", "calls", "both"])
def test_swapped_classes_are_a_question_whose_answers_mend_them(order, output, refusal):
    table = make_frame(
        name_scores(labels=to_names(order), values=GOOD) if output != "calls" else {},
        {"predicted": to_names(np.array(order)[GOOD_CALLS])} if output != "scores" else {},
        truth=to_names(TRUTH),
    )
    assert f"would make {GOOD_RIGHT} of {SIZE} calls right" in refusal(table)
    *mends, as_it_is = list_answers(table)
    assert [load_and_count(table, **answer) for answer in mends] == [{"model": (GOOD_RIGHT, SIZE)}] * 2
    assert load_and_count(table, classes=NAMES, **as_it_is) == {
        "model": count_hits(np.array(order)[GOOD_CALLS])
    }


def test_arrays_whose_classes_are_named_in_the_wrong_order_are_a_question(refusal):
    assert "seem to be swapped" in refusal(truth=to_names(TRUTH), probabilities=GOOD, classes=sorted(NAMES))


@pytest.mark.parametrize("seed", range(20))
def test_a_model_that_guesses_is_not_taken_for_a_slip(seed):
    calls = np.random.default_rng(seed).permutation(TRUTH)
    assert load_and_count(truth=TRUTH, predicted=calls) == {"model": count_hits(calls)}


def test_a_call_beside_its_own_differential_is_one_model():
    other = np.argsort(-GOOD, axis=1)
    table = make_frame(
        true_diagnosis=to_names(TRUTH),
        cnn_pred=to_names(CALLS),
        cnn_top3=[str(to_names(row)) for row in ORDER[:, :3]],
        llm_pred=to_names(GOOD_CALLS),
        llm_ranked=[str(to_names(row)) for row in other[:, :3]],
    )
    results = evaluate(table, replicates=20).tidy()
    assert set(results["rater"]) == {"cnn", "llm"}
    for name, order in (("cnn", ORDER), ("llm", other)):
        expected = (order[:, :2] == TRUTH[:, None]).any(axis=1).mean()
        assert value(results, "top2_accuracy", rater=name) == pytest.approx(expected)


@pytest.mark.parametrize(("case", "rank"), [("case_id", "rank"), ("Fall", "Platz")])
def test_a_row_for_each_rank_is_a_differential(case, rank):
    table = make_frame(
        {case: np.repeat(SLIDES, 3), rank: [1, 2, 3] * SIZE},
        truth=to_names(TRUTH.repeat(3)),
        predicted=to_names(ORDER[:, :3].ravel()),
    ).sample(frac=1, random_state=0)
    results = evaluate(table, replicates=20).tidy()
    assert value(results, "accuracy") == pytest.approx(RIGHT / SIZE)
    assert value(results, "top2_accuracy") == pytest.approx(
        (ORDER[:, :2] == TRUTH[:, None]).any(axis=1).mean()
    )


def test_every_column_that_fits_is_offered_with_its_values_and_the_likeliest_first(refusal):
    raters = {f"method_{seed}": to_names(simulate_reads(seed)) for seed in range(12)}
    table = make_frame(raters, Obduktion=to_names(TRUTH))
    offered = [answer["truth"] for answer in list_answers(table) if "truth" in answer]
    assert (offered[0], len(offered)) == ("Obduktion", 13)
    assert '--truth Obduktion   (it holds "Lung"' in refusal(table)


def test_the_questions_come_in_one_round():
    table = make_frame(
        Fall=np.repeat(SLIDES, 2),
        Befund=to_names(TRUTH.repeat(2)),
        KI=to_names(np.column_stack([CALLS, GOOD_CALLS]).ravel()),
        Zweitmeinung=to_names(np.column_stack([simulate_reads(1), simulate_reads(2)]).ravel()),
    )
    with pytest.raises(InputError, match="3 questions") as caught:
        load(table)
    assert [problem.option for problem in caught.value.problems] == ["truth", "predicted", "patient"]


def test_a_long_table_of_readers_needs_no_truth_and_no_answer():
    votes = np.random.default_rng(0).random((30, 4)) < np.linspace(0.05, 0.95, 30)[:, None]
    table = make_frame(
        caseID=np.repeat([f"roi{number}" for number in range(30)], 4),
        readerID=[f"expert{number}" for number in range(4)] * 30,
        evaluable=votes.ravel(),
        experience=[5, 8, 11, 14] * 30,
    )
    results = evaluate(table, replicates=20).tidy()
    assert value(results, "fleiss_kappa") == pytest.approx(fleiss_kappa(aggregate_raters(votes * 1)[0]))


def test_a_long_table_in_another_language_is_asked_about():
    table = pd.concat(
        PLAIN.assign(Fall=SLIDES, Netz=name, predicted=to_names(calls)).sample(frac=1, random_state=len(name))
        for name, calls in (("klein", CALLS), ("gross2", GOOD_CALLS))
    )
    models = list_answers(table)[0]
    assert models == {"case": "Fall", "rater": "Netz"}
    assert load_and_count(table, **models) == {"gross2": (GOOD_RIGHT, SIZE), "klein": (RIGHT, SIZE)}


@pytest.mark.parametrize("extra", ["Niere", "P (Kidney)"])
@pytest.mark.parametrize("stated", [{}, {"probabilities": "p_{}"}])
def test_a_column_that_completes_the_probabilities_is_a_question(extra, stated):
    table = make_frame(name_scores(), truth=to_names(TRUTH)).rename(columns={"p_Kidney": extra})
    study, _ = load(table, **list_answers(table, **stated)[0])
    assert (
        get_truth_scores(study).tolist() == OF_TRUTH.tolist()
        and study.cases.raters[0].probabilities.exclusive
    )


def test_probabilities_and_a_truth_under_any_names_need_no_answer():
    table = make_frame({"Olgu": SLIDES, "Kesin tanı": to_names(TRUTH)}, name_scores("{} olasılığı"))
    assert load_and_count(table) == {"model": (RIGHT, SIZE)}


@pytest.mark.parametrize("readers", ["Arzt {}", "Arzt 1:Arzt 3"])
def test_readers_as_a_pattern_or_a_range(readers, refusal):
    table = PLAIN.assign(
        **{f"Arzt {seed}": to_names(simulate_reads(seed)) for seed in (1, 2, 3)}, **{"Arzt 1 Zeit": 3}
    )
    expected = {"model": (RIGHT, SIZE)} | {
        f"Reader {seed}": count_hits(simulate_reads(seed)) for seed in (1, 2, 3)
    }
    assert load_and_count(table, readers=readers) == expected
    assert "fits none" in refusal(table, readers="Dr {}")


def test_a_pattern_of_readers_in_a_long_table():
    calls = {"dr_a": simulate_reads(1), "dr_b": simulate_reads(2), "net": CALLS}
    table = pd.concat(PLAIN.assign(case=SLIDES, who=name, predicted=to_names(calls[name])) for name in calls)
    assert list(load_and_count(table, rater="who", readers="dr_{}")) == ["net", "Reader 1", "Reader 2"]


@pytest.mark.parametrize("shares", [["22.5%", "2.5%", "7.5%", "67.5%"], [22, 3, 8, 67]])
def test_counts_beside_their_percentages(shares):
    table = make_frame(
        {"reference": list("aabb"), "predicted": list("abab"), "No. of patients": [45, 5, 15, 135]},
        Anteil=shares,
    )
    assert load_and_count(table, **list_answers(table)[0]) == {"model": (180, 200)}


def test_shuffled_copies_of_the_cases_are_not_pooled():
    table = pd.concat(
        PLAIN.assign(step=step, predicted=to_names(simulate_reads(step))).sample(frac=1, random_state=step)
        for step in (1, 2)
    )
    assert list_answers(table) == [{"cohort": "step"}, {"ignore": ("step",)}]


def test_the_calls_for_one_eye_are_not_scored_against_the_other():
    table = make_frame(
        {
            "Truth OD": to_names(TRUTH),
            "AI OS": to_names(CALLS[::-1]),
            "Truth OS": to_names(TRUTH[::-1]),
            "AI OD": to_names(CALLS),
        }
    )
    assert list_answers(table, truth="Truth OD") == [{"predicted": "AI OD"}, {"predicted": "AI OS"}]


def test_the_outcome_that_a_score_predicts_is_offered_first():
    table = make_frame(
        diabetes=np.arange(SIZE) % 2, died=(TRUTH == 0) * 1, female=np.arange(SIZE) // 30, phat=GOOD[:, 0]
    )
    assert list_answers(table)[0] == {"truth": "died"}


@pytest.mark.parametrize("stated", [{}, {"patient": "osoba"}, {"patient": "osoba", "class_column": "klasa"}])
def test_a_row_for_each_case_and_class_under_foreign_names(stated):
    cases = make_frame(
        zdjęcie=SLIDES,
        osoba=[f"os{row}" if row % 3 else f"os{row + 1}" for row in range(SIZE)],
        rozpoznanie=to_names(TRUTH),
    )
    table = pd.concat(cases.assign(klasa=name, wynik=GOOD[:, code]) for code, name in enumerate(NAMES))
    stated = stated or {"ignore": "osoba"}
    study, _ = load(table.sample(frac=1, random_state=0), truth="rozpoznanie", **stated)
    assert count_right(study) == {"model": (GOOD_RIGHT, SIZE)}


def test_columns_that_never_agree_are_offered_as_a_differential():
    choices = {f"Tahmin {rank + 1}": to_names(ORDER[:, rank]) for rank in range(2)}
    table = make_frame({"Ön tanı": to_names(simulate_reads(1)), **choices}, truth=to_names(TRUTH))
    study, _ = load(table, **list_answers(table)[0])
    assert count_right(study) == {"model": count_hits(ORDER[:, 0]), "Reader 1": count_hits(simulate_reads(1))}
    assert (np.take(study.cases.classes, study.cases.raters[0].ranked[:, 1]) == to_names(ORDER[:, 1])).all()


@pytest.mark.parametrize(
    "header",
    [
        "truth,A,,B,\n,önce,sonra,önce,sonra",
        ",A,,B,\ntruth,önce,sonra,önce,sonra",
        "truth,A,A,B,B\n,önce,sonra,önce,sonra",
    ],
)
def test_a_header_of_two_rows(header, tmp_path):
    rows = zip(to_names(TRUTH), *(to_names(simulate_reads(seed)) for seed in range(4)), strict=True)
    (tmp_path / "a.csv").write_text("\n".join([header, *map(",".join, rows)]), encoding="utf-8")
    study, _ = load(tmp_path / "a.csv", readers=["A önce", "A sonra", "B önce", "B sonra"])
    assert list(count_right(study).values()) == [count_hits(simulate_reads(seed)) for seed in range(4)]


def test_a_first_case_of_a_rare_class_is_no_second_row_of_the_header(tmp_path):
    (tmp_path / "a.csv").write_text("truth,predicted,\nAnus,Anus,ask\n" + "Lung,Lung,\nColon,Lung,\n" * 5)
    assert load_and_count(tmp_path / "a.csv") == {"model": (6, 11)}


def test_probabilities_under_headers_without_spaces():
    classes = np.array(["肺腺癌", "肺鳞癌", "小细胞癌", "良性"])
    columns = {f"{name}概率": GOOD[:, code] for code, name in enumerate(classes)}
    table = make_frame(columns, truth=classes[TRUTH], 张医生=classes[simulate_reads(1)])
    assert load_and_count(table) == {"model": (GOOD_RIGHT, SIZE)}


def test_probabilities_that_name_no_class_are_asked_about_before_a_doctor_is_taken_for_the_model():
    columns = {name: GOOD[:, code] for code, name in enumerate(["Lunge", "Mamma", "Darm", "Niere"])}
    table = make_frame(columns, truth=to_names(TRUTH), Zhang=to_names(simulate_reads(1)))
    as_scores, as_none = (load_and_count(table, **answer)["model"] for answer in list_answers(table))
    assert (as_scores, as_none) == ((GOOD_RIGHT, SIZE), count_hits(simulate_reads(1)))


def test_the_correct_answer_beside_the_predicted_one_needs_no_question():
    table = make_frame({"Correct Triage": to_names(TRUTH), "Predicted Triage": to_names(CALLS)})
    assert load_and_count(table) == {"model": (RIGHT, SIZE)}


def test_rows_by_class_are_matched_by_order_and_not_by_an_age():
    cases = make_frame(age=30 + np.arange(SIZE) % 40, truth=to_names(TRUTH))
    table = pd.concat(cases.assign(kind=name, p=GOOD[:, code]) for code, name in enumerate(NAMES))
    assert load_and_count(table, class_column="kind") == {"model": (GOOD_RIGHT, SIZE)}


def test_the_answer_that_all_are_models_keeps_the_pathologist():
    table = make_frame(
        truth=to_names(TRUTH),
        resnet50=to_names(CALLS),
        vit=to_names(simulate_reads(1)),
        pathologist=to_names(simulate_reads(2)),
    )
    (answer,) = (answer for answer in list_answers(table) if "models" in answer)
    assert list(load_and_count(table, **answer).values()) == [
        count_hits(CALLS),
        count_hits(simulate_reads(1)),
        count_hits(simulate_reads(2)),
    ]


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
    rows = zip(
        SLIDES,
        *map(to_names, (TRUTH, CALLS, simulate_reads(1), simulate_reads(2))),
        ["-"] * SIZE,
        strict=True,
    )
    (tmp_path / "a.csv").write_text("\n".join([header, *map(",".join, rows)]), encoding="utf-8")
    study, _ = load(tmp_path / "a.csv", readers=["de Vries", "Jansen"])
    assert list(count_right(study).values()) == [
        count_hits(CALLS),
        count_hits(simulate_reads(1)),
        count_hits(simulate_reads(2)),
    ]


@pytest.mark.parametrize("classes", [NAMES, ["0", "1", "2", "3"]])
@pytest.mark.parametrize("is_merged", [True, False])
def test_classes_under_one_heading_of_a_sheet(classes, is_merged, tmp_path):
    book = Workbook()
    book.active.append(["Coupe", "Diagnose", "Kans"])
    book.active.append([None, None, *classes])
    for slide, code, row in zip(SLIDES, TRUTH, SCORES.tolist(), strict=True):
        book.active.append([slide, classes[code], *row])
    if is_merged:
        for cells in ("A1:A2", "B1:B2", "C1:F1"):
            book.active.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    assert get_truth_scores(load(tmp_path / "a.xlsx", truth="Diagnose")[0]) == pytest.approx(OF_TRUTH)


def test_a_file_that_is_sorted_by_age_needs_no_answer():
    ages = np.sort(np.random.default_rng(0).normal(62, 8, SIZE).round())
    assert load_and_count(PLAIN.assign(yaş=ages)) == {"model": (RIGHT, SIZE)}


def simulate_memorised_split(training="eğitim", test="sınama"):
    """240 cases in one mix of classes. The model is right in all 160 of training, and in 60 of 80 others."""
    truth, place = np.arange(240) % 4, np.random.default_rng(0).permutation(240)
    calls = np.where(place < 20, (truth + 1) % 4, truth)
    return truth, calls, np.where(place < 80, test, training)


@pytest.mark.parametrize("output", ["calls", "probabilities", "one score"])
def test_training_rows_under_a_foreign_name_are_asked_about(output):
    truth, calls, split = simulate_memorised_split()
    top = np.random.default_rng(1).uniform(0.55, 0.95, len(truth))
    values = np.where(np.eye(4)[calls] == 1, top[:, None], (1 - top[:, None]) / 3)
    table = {
        "calls": make_frame(truth=to_names(truth), predicted=to_names(calls)),
        "probabilities": make_frame(name_scores(values=values), truth=to_names(truth)),
        "one score": make_frame(truth=truth % 2, prob=np.where(calls % 2, top, 1 - top)),
    }[output].assign(küme=split)
    assert list_answers(table) == [{"cohort": "küme"}, {"where": ("küme=sınama",)}, {"ignore": ("küme",)}]
    with pytest.raises(InputError, match='160 of 160 rows with "eğitim" but in 60 of 80 others'):
        load(table)
    assert load_and_count(table, where="küme=sınama") == {"model": (60, 80)}


@pytest.mark.parametrize(
    ("training", "test"), [("apprentissage", "test"), ("entrenamiento", "prueba"), ("训练集", "测试集")]
)
def test_a_larger_part_beside_the_test_is_asked_about_whatever_the_accuracy(training, test):
    table = PLAIN.assign(jeu=[training, training, test] * (SIZE // 3))
    assert list_answers(table)[:2] == [{"cohort": "jeu"}, {"where": (f"jeu={test}",)}]


def test_columns_that_follow_from_the_result_or_the_class_are_no_training_rows():
    truth, calls, split = simulate_memorised_split("hoch", "niedrig")
    table = make_frame(truth=to_names(truth), predicted=to_names(calls))
    top = np.where(split == "hoch", 0.9, 0.6)
    for columns in (
        {"richtig": np.where(truth == calls, "ja", "nein")},
        {"Band": split, "confidence": top},
        {
            "predicted": to_names(np.where(np.arange(240) % 12 == 3, 0, truth)),
            "Art": np.where(truth < 3, "a", "b"),
        },
    ):
        assert load_and_count(table.assign(**columns)) == {"model": (220, 240)}


def test_the_likelier_class_of_a_lone_score_is_offered_first():
    is_ill = TRUTH == 0
    for well, ill in (("benign", "malign"), ("sağlam", "hasta")):
        table = make_frame(truth=np.where(is_ill, ill, well), olasılık=GOOD[:, 0])
        assert list_answers(table)[0] == {"probabilities": {ill: "olasılık"}}


def test_the_flags_of_an_answer_repeat_what_they_would_replace_in_the_study_file(tmp_path):
    PLAIN.assign(truth=["yok", "?", *to_names(TRUTH)[2:]]).to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "study.toml").write_text('table = "a.csv"\nunknown = ["yok"]\n')
    with pytest.raises(InputError, match=r'--unknown yok --unknown "\?"'):
        load(tmp_path / "study.toml")


def test_a_marker_with_the_truths_two_labels_is_not_taken_for_the_model_beside_its_scores():
    is_ill, labels = TRUTH == 0, np.array(["음성", "양성"])
    marker = labels[np.where(np.arange(SIZE) % 5, is_ill, ~is_ill).astype(int)]  # agrees in 80%
    table = make_frame(truth=labels[is_ill.astype(int)], ER=marker, 가=GOOD[:, 0], 나=SCORES[:, 0])
    offered = list_answers(table)
    assert offered[0] == {"models": {name: {"probabilities": {"양성": name}} for name in "가나"}}
    assert offered[-1] == {"predicted": "ER"}
    calls = table.drop(columns="나").assign(ER=labels[(GOOD[:, 0] > 0.5).astype(int)])
    assert load_and_count(calls) == {"model": (int(((GOOD[:, 0] > 0.5) == is_ill).sum()), SIZE)}


def test_an_unnamed_column_that_agrees_with_the_truth_only_by_chance_is_asked_about():
    table = make_frame(
        truth=to_names(TRUTH), Entnahmeort=to_names(np.random.default_rng(0).permutation(TRUTH))
    )
    assert list_answers(table) == [{"predicted": "Entnahmeort"}]


def test_a_matrix_with_a_caption_over_each_side(tmp_path):
    (tmp_path / "a.csv").write_text(
        "Tabla 2,,,,\n,,Modelo,,\n,,Normal,LSIL,Total\nReal,Normal,81,4,85\n,LSIL,5,74,79\n,Total,86,78,164\n"
    )
    assert list_answers(tmp_path / "a.csv")[0] == {"matrix": "truth-in-rows"}
    assert load_and_count(tmp_path / "a.csv", matrix="truth-in-rows") == {"model": (155, 164)}


def test_remarks_under_the_heading_obs_are_not_the_truth():
    table = make_frame(Obs=["ver com João", *[None] * (SIZE - 1)], AP=to_names(TRUTH), IA=to_names(CALLS))
    assert {"truth": "AP"} in list_answers(table)


def test_the_column_that_is_constant_in_a_case_is_offered_first_as_the_truth():
    table = pd.concat(
        make_frame(Case=SLIDES, Wer=name, Diagnosis=to_names(simulate_reads(seed)), Konsens=to_names(TRUTH))
        for seed, name in enumerate("ABC")
    )
    assert list_answers(table)[0] == {"truth": "Konsens"}


def test_unnamed_calls_in_a_table_of_counts_need_no_answer():
    table = make_frame(truth=["Lung", "Lung", "Colon", "Colon"], KI=["Lung", "Colon"] * 2, n=[40, 5, 3, 30])
    assert load_and_count(table) == {"model": (70, 78)}


@pytest.mark.parametrize(
    ("option", "order", "skipped"),
    [
        ("readers", "r4 r3 r1 r2", "r2"),
        ("readers", "r1 r4 r2 r3", 'r2", "r3'),
        ("probabilities", "r1 r2 r4 r3", "r3"),
    ],
)
def test_a_range_that_skips_a_numbered_column_is_refused(option, order, skipped):
    cells = ["r1", "r2"] if option == "readers" else [0.25, 0.25]
    table = pd.DataFrame({"truth": ["r1", "r2"], **dict.fromkeys(order.split(), cells)})
    with pytest.raises(InputError, match=f'"r1:r4" follows the order .* leaves out "{skipped}"'):
        evaluate(table, truth="truth", **{option: "r1:r4"})
