"""A go needs test patients who are in no training or tuning cohort."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import clineval
from clineval import InputError
from tests.helpers import COLUMNS, row, simulated
from tests.verdict.reviews import (
    checks,
    cohort,
    console,
    failed,
    is_right,
    make_lock,
    new_patients,
    offered,
    review,
    stack,
    tuning,
)

NEW = "Test patients are new"


def test_an_honest_review_says_go_and_shows_its_evidence(lock):
    result = review(new_patients(), {"accuracy": 0.88}, locked=lock)
    assert (result.verdict, result.passed) == ("go", True)
    assert checks(result) == {
        NEW: ("Passed", "None of the 500 test patients is among the 600 of training or tuning."),
        "Lock is unedited": ("Passed", "Its checksum matches its content."),
        "Every eligible case counts": ("Passed", "The model gave its output for all 500 cases."),
        "Holds if missing diagnoses are errors": ("Passed", "No diagnosis is missing."),
        "Holds for each run": ("Not needed", "No mark is about a mean over runs."),
    }


def test_with_no_lock_or_training_cohort_there_is_nothing_to_match():
    result = review(new_patients().drop(columns="patient"))
    assert result.verdict == "go" and "there was nothing to match" in checks(result)[NEW][1]


@pytest.mark.parametrize("name", ["training", "Train set", "tuning", "development", "val"])
def test_test_patients_who_are_in_a_development_cohort(name):
    again = cohort(300, seed=0).assign(truth=tuning()["truth"][:300])  # other slides of the same patients
    again[COLUMNS] = cohort(600, seed=0, signal=2.2)[COLUMNS][:300]
    result = review(stack(**{name: tuning(), "test": again}), cohort="cohort")
    assert (result.verdict, result.passed, offered(result)) == ("not yet known", False, [])
    assert failed(result) == {NEW: "The model was trained or tuned on 300 patients of the test too."}


def test_one_shared_patient_is_enough(lock):
    table = pd.concat([new_patients(), tuning()[7:8]])
    assert "on 1 patient of the test" in failed(review(table, locked=lock))[NEW]


@pytest.mark.parametrize(
    ("then", "now"),
    [
        ("{:06}", "{}"),
        ("{}", "{}.0"),
        ("PT-{:04}", "pt-{:04}"),
        ("PT-{:04}", "PT{}"),
        ("{:06}", '="{:06}"'),
        ("10{:03}", "10,{:03}"),
    ],
)
def test_identifiers_that_a_spreadsheet_changed_are_the_same_patients(then, now, tmp_path):
    table = tuning().assign(patient=[then.format(number) for number in range(600)])
    later = table.assign(patient=[now.format(number) for number in range(600)])[1:]
    results = [
        review(later, locked=make_lock(tmp_path, table)),
        review(stack(training=table, test=later), cohort="cohort"),
    ]
    for result in results:
        assert result.verdict == "not yet known" and "on 599 patients of the test" in failed(result)[NEW]


def test_a_lock_without_its_list_of_patients_blocks_until_the_user_vouches(lock, tmp_path):
    away = shutil.copy(lock, tmp_path)
    result = review(tuning()[1:], locked=away)
    assert (result.verdict, offered(result)) == ("not yet known", ["unmatched_patients"])
    assert "list of tuning patients was not found" in failed(result)[NEW]
    accepted = review(new_patients(), locked=away, accept="unmatched-patients")
    assert (accepted.verdict, checks(accepted)[NEW][0]) == ("go", "Accepted")
    assert "The user states that the test patients are new (unmatched_patients)" in console(accepted)


def test_the_list_of_another_lock_is_no_evidence(lock, tmp_path):
    other = make_lock(tmp_path, cohort(600, seed=3, first=9001))
    shutil.copy(lock, other)
    assert offered(review(tuning()[1:], locked=other)) == ["unmatched_patients"]


def test_a_list_in_its_first_form_that_lacks_patients_is_no_evidence(lock, tmp_path):
    away = shutil.copy(lock, tmp_path)
    known = {name: [truth] for name, truth in zip(tuning()["patient"], tuning()["truth"], strict=True)}
    for diagnoses, verdict in ((known, "go"), (dict(list(known.items())[:9]), "not yet known")):
        (tmp_path / "tuning_patients.json").write_text(json.dumps({"format": 1, "diagnoses": diagnoses}))
        assert review(new_patients(), locked=away).verdict == verdict
        assert review(tuning()[:9].assign(patient=range(1, 10)), {"accuracy": 0}, locked=away).verdict != "go"


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.drop(columns="patient"),
        lambda table: table.rename(columns={"patient": "slide_id"}),
        lambda table: table.assign(patient=table["patient"].mask(table.index < 3)),
        lambda table: table.assign(patient=table["patient"].mask(table.index < 3, "1.23457E+15")),
        lambda table: table.assign(patient=range(1, 501)),
    ],
    ids=["no identifiers", "slides alone", "blanks", "cut short", "numbered anew"],
)
def test_patients_who_cannot_be_matched_have_not_passed(change, lock):
    result = review(change(new_patients()), locked=lock)
    assert (result.verdict, offered(result)) == ("not yet known", ["unmatched_patients"])


def test_a_training_cohort_without_identifiers_cannot_be_matched():
    table = stack(training=tuning(), test=new_patients()).drop(columns="patient")
    assert offered(review(table, cohort="cohort")) == ["unmatched_patients"]


@pytest.mark.parametrize("decimals", [4, 3])
def test_tuning_cases_under_new_identifiers_are_known_by_their_scores(decimals, lock):
    renamed = tuning()[1:].assign(patient=[f"X{number}" for number in range(599)]).round(decimals)
    assert offered(review(renamed, locked=lock)) == ["same_cases"]


@pytest.mark.parametrize("decimals", [1, 2, 4])
def test_scores_that_are_equal_by_chance_are_no_copies(decimals):
    table = stack(training=cohort(4000, 5, decimals=decimals), test=new_patients(4000, decimals=decimals))
    assert review(table, cohort="cohort").verdict == "go"


def test_a_lock_remembers_the_training_cohort_too(tmp_path):
    trained_on = cohort(300, seed=4, first=2001)
    table = stack(training=trained_on, tuning=tuning(), test=new_patients())
    lock = make_lock(tmp_path, table, cohort="cohort")
    assert "on 300 patients" in failed(review(trained_on, locked=lock))[NEW]
    assert review(cohort(400, seed=8, first=8001), locked=lock).verdict == "go"


def test_an_edited_lock_cannot_be_accepted(lock, tmp_path):
    shutil.copytree(lock.parent, tmp_path, dirs_exist_ok=True)
    edited = tmp_path / "locked.toml"
    edited.write_text(edited.read_text().replace("\nvalue = 0.", "\nvalue = 0.9"))
    result = review(new_patients(), locked=edited)
    assert (result.verdict, list(failed(result))) == ("not yet known", ["Lock is unedited"])
    with pytest.raises(InputError, match="not name edited_lock, which is a fact in the data"):
        review(new_patients(), locked=edited, accept="edited_lock")


class TestPooledRows:
    table = stack("split", train=tuning(), test=new_patients())

    @pytest.mark.parametrize(
        "table",
        [
            table,
            table.rename(columns={"split": "usage"}),
            table.assign(is_train=(table["split"] == "train").astype(int)).drop(columns="split"),
            table.replace({"split": {"train": "val"}}),
        ],
        ids=["split", "any name", "flag", "validation"],
    )
    def test_they_are_a_question_with_or_without_marks(self, table):
        with pytest.raises(InputError, match=r"trained or tuned\.\n(.*\n)+.*--where") as raised:
            clineval.evaluate(table)
        alone = next(each.options for each in raised.value.problems[0].answers if "where" in each.options)
        result = review(table, **alone)
        accuracy = row(result.tidy(), "accuracy")
        assert (accuracy["numerator"], accuracy["denominator"]) == (is_right(new_patients()).sum(), 500)
        assert result.verdict == "go" and "among the 600 of training" in checks(result)[NEW][1]

    def test_also_beside_another_cohort(self):
        with pytest.raises(InputError, match='Column "split" holds'):
            review(self.table.assign(site=np.resize(["A", "B"], 1100)), cohort="site")

    @pytest.mark.parametrize("option", ["ignore", "by"])
    def test_pooling_them_on_purpose_blocks_a_go(self, option):
        result = review(self.table, **{option: "split"})
        assert (result.verdict, offered(result)) == ("not yet known", ["training_cases"])

    def test_the_training_rows_alone_are_no_test(self):
        assert offered(review(self.table, where="split=train")) == ["training_cases"]

    def test_a_mark_on_the_training_cohort_is_not_made_good_by_another_on_the_test(self):
        marks = {"accuracy@train": 0.7, "answer_rate@test": 0.1}
        assert offered(review(self.table, marks, cohort="split")) == ["training_cases"]

    def test_rows_that_were_left_out_are_still_matched(self):
        table = stack("split", train=tuning(), test=tuning()[:200])
        assert "on 200 patients" in failed(review(table, where="split=test"))[NEW]

    def test_a_list_of_all_slides_beside_the_test_predictions(self):
        slides, predicted = self.table.drop(columns=COLUMNS), new_patients().drop(columns="truth")
        result = review(predicted, join=slides)
        assert result.verdict == "go" and "among the 600 of training" in checks(result)[NEW][1]

    def test_in_a_cross_validation_each_fold_has_its_own_training_patients(self):
        cases = new_patients()
        folds = [
            cases.assign(fold=fold, split=np.where(cases.index % 2 == fold, "test", "train"))
            for fold in (0, 1)
        ]
        assert review(pd.concat(folds), where="split=test").verdict == "go"
        leaky = pd.concat([*folds, folds[0][:1].assign(split="train")])
        assert "on 1 patient" in failed(review(leaky, where="split=test"))[NEW]


def test_a_patient_in_two_folds_blocks_a_go():
    table = simulated(400, slides=True).assign(
        fold=lambda table: table.index % 5, case=lambda table: table.index
    )
    assert offered(review(table)) == ["patients_across_folds"]
    assert review(table.assign(fold=table["patient"] % 5)).verdict == "go"


class TestSheets:
    def write(self, path, **sheets):
        with pd.ExcelWriter(path, engine="openpyxl") as book:
            for name, table in sheets.items():
                table.to_excel(book, sheet_name=name, index=False)
        return path

    def test_several_that_fit_are_a_question(self, tmp_path):
        path = self.write(
            tmp_path / "book.xlsx", Training=tuning().assign(case=range(600)), Test=new_patients()
        )
        with pytest.raises(InputError, match=r"several sheets(.*\n)+.*--sheet Training.*\n.*--sheet Test"):
            clineval.evaluate(path)
        assert review(path, sheet="Test").verdict == "go"
        assert offered(review(path, sheet="Training")) == ["training_cases"]

    def test_the_training_sheet_is_matched(self, tmp_path):
        path = self.write(tmp_path / "book.xlsx", Training=tuning(), Test=tuning()[:200])
        assert "on 200 patients" in failed(review(path, sheet="Test"))[NEW]

    def test_one_that_cannot_be_matched_has_not_passed(self, tmp_path):
        training = tuning()[["patient"]].rename(columns={"patient": "MRN"})
        path = self.write(tmp_path / "book.xlsx", Training=training, Test=new_patients())
        assert offered(review(path, sheet="Test")) == ["unmatched_patients"]

    def test_a_sheet_of_notes_is_no_rival(self, tmp_path):
        notes = pd.DataFrame({"Version": ["1"], "Remark": ["Simulated"]})
        assert (
            review(
                self.write(tmp_path / "book.xlsx", **{"Training log": notes, "Data": new_patients()})
            ).verdict
            == "go"
        )


class TestOtherTraces:
    """The tuning patients come back with other scores, and not under the identifiers that are matched."""

    again = cohort(600, seed=0, signal=2.2)[:200]

    @pytest.mark.parametrize("form", ["HOSP-P{}", "P{}-B", "{}"])
    def test_an_identifier_within_another(self, form, tmp_path):
        lock = make_lock(tmp_path, tuning().assign(patient="P" + tuning()["patient"]))
        assert offered(
            review(self.again.assign(patient=self.again["patient"].map(form.format)), locked=lock)
        ) == ["same_cases"]

    def test_a_column_of_patients_that_is_passed_over(self):
        table = stack(training=tuning(), test=self.again).assign(
            slide_id=[f"S{number}" for number in range(800)]
        )
        assert "same_cases" in offered(review(table, cohort="cohort", patient="slide_id"))

    @pytest.mark.parametrize("name", ["fit", "Lernen", "pretraining"])
    def test_a_cohort_whose_name_does_not_say_its_use(self, name):
        assert offered(review(stack(**{name: tuning(), "test": self.again}), cohort="cohort")) == [
            "unmatched_patients"
        ]
        assert review(stack(**{name: tuning(), "test": new_patients()}), cohort="cohort").verdict == "go"

    def test_also_where_no_name_says_anything_and_that_cohort_has_no_mark(self):
        table = stack(one=tuning(), two=self.again)
        assert offered(review(table, {"accuracy@two": 0.7}, cohort="cohort")) == ["unmatched_patients"]

    def test_also_where_that_cohort_is_left_out(self):
        table = stack("split", fit=tuning(), test=self.again)
        assert offered(review(table, where="split=test")) == ["unmatched_patients"]

    def test_a_joined_list_of_training_patients(self, tmp_path):
        self.again[["patient"]].assign(batch="first").to_csv(tmp_path / "train.csv", index=False)
        assert offered(review(self.again, join=tmp_path / "train.csv")) == ["training_cases"]


def test_marks_are_not_judged_on_a_training_cohort():
    result = review(stack(train=cohort(10), test=new_patients()), cohort="cohort")
    assert result.verdict == "go" and "for the model in the test cohort was met" in console(result)


@pytest.mark.parametrize(
    ("name", "values"), [("reader_in_training", ["yes", "no"]), ("phase", ["development", "maintenance"])]
)
def test_a_column_that_only_sounds_like_a_split_is_no_question(name, values):
    assert review(new_patients().assign(**{name: np.resize(values, 500)})).verdict == "go"
