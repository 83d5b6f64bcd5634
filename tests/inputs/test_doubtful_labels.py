"""All labels that may be no class are one question, and a declared class is never merged."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from clineval import evaluate
from clineval.cli import main
from clineval.inputs.loading import load
from tests.helpers import value
from tests.inputs.samples import (
    CALLS,
    NAMES,
    PLAIN,
    RIGHT,
    SIZE,
    TRUTH,
    count_right,
    list_answers,
    load_and_count,
    make_frame,
    name_scores,
    to_names,
)


def with_truths(labels, table=PLAIN):
    """Return the table with these labels as its first truths."""
    return table.assign(truth=[*labels, *table["truth"][len(labels) :]])


def count_right_after(skipped):
    """Return the counts of the model without its first cases."""
    return {"model": (int((CALLS == TRUTH)[skipped:].sum()), SIZE - skipped)}


@pytest.mark.parametrize("code", [-100, -1, 9, 99, 999])
def test_a_code_for_missing_is_no_class(code):
    table = make_frame(name_scores("prob_{}", range(4)), y_true=[code, code, *TRUTH[2:]])
    assert load_and_count(table, **list_answers(table)[0]) == count_right_after(2)


@pytest.mark.parametrize(
    "remark", ["Lung - ask about the stain first", "Konsil erbeten, E/24/77123", "请复查切片后再报告"]
)
def test_a_remark_in_place_of_a_diagnosis_is_asked_about(remark):
    table = with_truths([remark, "Thymus"])
    likeliest = list_answers(table)[0]
    assert likeliest == {"unknown": [remark], "rename": {"Thymus": "Thymus"}}
    assert load_and_count(table, **likeliest) == {"model": (count_right_after(2)["model"][0], SIZE - 1)}


@pytest.mark.parametrize("label", ["Thymus", "Small cell carcinoma", "胃肠道间质瘤"])
def test_a_rare_class_that_is_never_called_raises_no_question(label):
    assert label in load(with_truths([label]))[0].cases.classes


def test_a_rare_numbered_class_raises_no_question():
    assert len(load(truth=[4, *TRUTH[1:]], predicted=CALLS)[0].cases.classes) == 5


@pytest.mark.parametrize("mark", ["#YOK", "#NV", "#Н/Д", "?", "--", "0"])
def test_a_mark_for_missing_is_no_class(mark):
    table = with_truths([mark])
    assert load_and_count(table, **list_answers(table)[0]) == count_right_after(1)


@pytest.mark.parametrize(("column", "error"), [("truth", "#WERT!"), ("truth", "#¡REF!"), ("patient", "#NV")])
def test_a_failed_formula_stops_the_run_in_any_language(column, error, refusal):
    table = PLAIN.assign(patient=[f"P{row}" for row in range(SIZE)])
    table.loc[2, column] = error
    assert f'"{column}" (row 3) holds "{error}"' in refusal(table)


def test_signs_are_classes():
    signs = np.array(["-", "+", "++", "+/-"])
    assert load_and_count(truth=signs[TRUTH], predicted=signs[CALLS]) == {"model": (RIGHT, SIZE)}


def test_a_common_label_that_no_model_gives_is_a_question():
    good = PLAIN.assign(predicted=to_names(np.where(np.arange(SIZE) % 10, TRUTH, (TRUTH + 1) % 4)))
    table = with_truths(["non biopsié"] * 7 + ["autre"] * 3, good)
    as_classes, as_missing = list_answers(table)
    assert load_and_count(table, **as_missing) == {"model": (45, 50)}
    assert len(load(table, **as_classes)[0].cases.classes) == 6
    assert len(load(with_truths(["Thymus"] * 2))[0].cases.classes) == 5


def test_a_label_without_a_probability_is_a_question_until_the_columns_are_named():
    table = with_truths(["unklar"], make_frame(name_scores(), truth=to_names(TRUTH)))
    assert list_answers(table)[1] == {"unknown": ["unklar"]}
    assert "unklar" in load(table, probabilities="p_{}")[0].cases.classes


def test_grades_that_a_spreadsheet_made_dates(tmp_path, refusal):
    grades = np.array(["0-1", "2-3", "4-5", "6-7"])
    stored = ["0-1", datetime(2024, 2, 3), datetime(2024, 5, 4), datetime(2024, 6, 7)]
    make_frame(truth=[stored[code] for code in TRUTH], predicted=grades[CALLS]).to_excel(
        path := tmp_path / "a.xlsx"
    )
    assert "a date, perhaps made by a spreadsheet" in refusal(path)
    assert load_and_count(path, **list_answers(path)[0]) == {"model": (RIGHT, SIZE)}


def test_all_kinds_are_one_question_with_their_counts(refusal):
    table = with_truths(["#YOK", "#YOK", "-", "Lungg"]).assign(predicted=["?", *to_names(CALLS[1:])])
    message = refusal(table)
    for line in (
        '"#YOK" (2 diagnoses)',
        '"-" (1 diagnosis)',
        '"Lungg" (1 diagnosis): perhaps "Lung"',
        '"?" (1 call)',
    ):
        assert line in message
    assert list_answers(table)[0] == {"unknown": ["#YOK", "-"], "abstain": ["?"], "rename": {"Lungg": "Lung"}}


def test_a_label_that_is_released_is_not_doubted():
    assert "Lungg" in load(with_truths(["Lungg"]), publish="Anus | Lungg")[0].cases.classes


def test_a_call_that_holds_a_class_is_asked_about():
    table = PLAIN.assign(
        predicted=[f"Answer: {name}" if row < 6 else name for row, name in enumerate(to_names(CALLS))]
    )
    assert load_and_count(table, **list_answers(table)[0]) == {"model": (RIGHT, SIZE)}


def test_an_answer_adds_to_what_was_stated(tmp_path, monkeypatch):
    monkeypatch.setattr("clineval.cli.init._is_interactive", lambda: True)
    with_truths(["CUP", "#YOK"]).to_csv(tmp_path / "a.csv", index=False)
    words = ["init", str(tmp_path / "a.csv"), "--unknown", "CUP", "-o", str(tmp_path / "study.toml")]
    CliRunner().invoke(main, words, input="1\n", catch_exceptions=False)
    assert load_and_count(tmp_path / "study.toml") == count_right_after(2)


@pytest.mark.parametrize("codes", [["250.0", "250.00", "250.01", "401.9"], ["ALL", "All", "a b", "ab"]])
def test_declared_classes_are_never_merged(codes, save):
    labels = np.array(codes)
    table = make_frame(name_scores(labels=codes), truth=labels[TRUTH], predicted=labels[CALLS])
    path = save(table)
    assert load(path, classes=codes)[0].cases.classes == tuple(codes)
    results = evaluate(path, classes=codes, replicates=20).tidy()
    assert value(results, "accuracy") == pytest.approx(RIGHT / SIZE)
    assert value(results, "sensitivity", codes[1]) == pytest.approx((CALLS[TRUTH == 1] == 1).mean())


def test_codes_that_are_one_number_are_a_question(save):
    labels = np.array(["250.0", "250.00", "250.01", "401.9"])
    path = save(make_frame(truth=labels[TRUTH], predicted=labels[CALLS]))
    apart, merged = list_answers(path)
    assert load_and_count(path, **apart) == {"model": (RIGHT, SIZE)}
    assert len(load(path, **merged)[0].cases.classes) == 3


SPELLINGS = pd.DataFrame(
    {
        "as typed": [*(f"{name} ca. {number}" for name in NAMES for number in range(50)), "to do"],
        "class": [*np.repeat(NAMES, 50), None],
    }
)
TYPED = PLAIN.assign(truth=[f"{name} ca. {row % 50}" for row, name in enumerate(to_names(TRUTH))])


@pytest.mark.parametrize("header", [True, False])
def test_rename_takes_a_file(header, write, notes):
    study, _ = load(
        TYPED, rename=write(SPELLINGS.sample(frac=1, random_state=0).to_csv(index=False, header=header))
    )
    assert count_right(study) == {"model": (RIGHT, SIZE)} and "nowhere" not in notes(study)


def test_rename_takes_a_sheet_beside_pairs_from_flags_and_from_a_study_file(tmp_path, in_tmp_path):
    with pd.ExcelWriter("book.xlsx") as book:
        TYPED.to_excel(book, sheet_name="Cases", index=False)
        SPELLINGS.to_excel(book, sheet_name="Map", index=False)
    flags = ["--rename", "book.xlsx#Map", "--rename", "unused=Lung", "-o", "paper/study.toml"]
    CliRunner().invoke(main, ["init", "book.xlsx#Cases", *flags], catch_exceptions=False)
    assert load_and_count("paper/study.toml") == {"model": (RIGHT, SIZE)}
    (tmp_path / "paper/own.toml").write_text('table = "../book.xlsx#Cases"\nrename = "../book.xlsx#Map"')
    assert load_and_count("paper/own.toml") == {"model": (RIGHT, SIZE)}


def test_a_file_for_rename_with_its_columns_the_wrong_way_round_is_refused(save, refusal):
    path = save(SPELLINGS[["class", "as typed"]])
    assert "Each old label must stand once, in the first column" in refusal(TYPED, rename=path)
