"""A go needs every eligible case counted once, and marks that hold whatever is missing."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, cohen_kappa_score, roc_auc_score

from clineval import InputError
from clineval.questions.verdict.results import Decision, PassMark
from tests.helpers import CLASSES, COLUMNS, row, value, with_runs
from tests.verdict.reviews import (
    checks,
    cohort,
    failed,
    is_right,
    lower_limit,
    new_patients,
    offered,
    predictions,
    review,
    stack,
    tuning,
)

COUNTS, MISSING, RUNS = (
    "Every eligible case counts",
    "Holds if missing diagnoses are errors",
    "Holds for each run",
)
CASES = new_patients()
RIGHT = int(is_right(CASES).sum())
ERRORS = CASES.index[~is_right(CASES)]


def worst_case(result):
    (concern,) = result._results.get_output(Decision).concerns
    return min(each.mark.actual.estimate for each in concern.misses)


def without_diagnoses(table, rows, label=None):
    return table.assign(truth=table["truth"].mask(table.index.isin(rows), label))


def without_probabilities(table, rows):
    return table.assign(**table[COLUMNS].mask(pd.Series(table.index.isin(rows)), axis=0))


class TestCasesWithNoPrediction:
    slides, scored = CASES[["patient", "truth"]], CASES.drop(columns="truth")

    def test_they_are_in_the_locked_answer_rate_unless_the_user_says_otherwise(self, lock):
        options = {"join": self.slides, "locked": lock}
        result = review(self.scored[:250], {"answer_rate": 0.55}, **options)
        cut_off = value(result.tidy(), "cut_off", view="locked")
        answered = (CASES[COLUMNS][:250].max(axis=1) >= cut_off).sum()
        accepted = review(self.scored[:250], {"answer_rate": 0.55}, accept="no_prediction", **options)
        for each, total, verdict in ((result, 500, "no go"), (accepted, 250, "go")):
            rate = row(each.tidy(), "answer_rate", view="locked")
            assert (rate["numerator"], rate["denominator"], each.verdict) == (answered, total, verdict)
        assert checks(accepted)[COUNTS][0] == "Accepted"

    @pytest.mark.parametrize("is_locked", [True, False])
    def test_errors_cannot_be_deleted_from_the_predictions(self, is_locked, lock):
        options = {"join": self.slides, "locked": lock if is_locked else None}
        result = review(self.scored.drop(ERRORS), {"accuracy": 0.95, "answer_rate": 0.1}, **options)
        assert (result.verdict, offered(result)) == ("not yet known", ["no_prediction"])

    def test_nor_from_one_model_of_a_long_table(self):
        table = pd.concat([CASES.drop(ERRORS).assign(model="new"), CASES.assign(model="old")])
        result = review(table, {"accuracy": 0.95}, rater="model", lead="new")
        assert offered(result) == ["no_prediction"] and f"{RIGHT}/500" in failed(result)[COUNTS]

    def test_nor_by_a_condition_that_a_blank_fails(self):
        result = review(self.scored.drop(ERRORS), {"accuracy": 0.95}, join=self.slides, where="p_lung>=0")
        assert offered(result) == ["no_prediction"]


class TestCasesWithNoProbabilities:
    def test_they_are_misses_at_a_threshold_and_in_a_differential(self):
        test = without_probabilities(CASES, range(125))
        aims = {"sensitivity:colon": 0.9, "set_coverage": 0.9}
        result = review(
            stack(tuning=tuning(), test=test), {"sensitivity:colon": 0.8}, cohort="cohort", aim=aims
        )
        frame, keys, colon = (
            result.tidy(),
            {"group": "cohort=test", "view": "locked"},
            test["truth"] == "colon",
        )
        found = (colon & (test["p_colon"] >= value(frame, "cut_off", "colon", **keys))).sum()
        sensitivity = row(frame, "sensitivity", "colon", **keys)
        assert (sensitivity["numerator"], sensitivity["denominator"]) == (found, colon.sum())
        assert result.verdict != "go"
        assert [row(frame, name, **keys)["denominator"] for name in ("set_coverage", "set_size")] == [
            500,
            375,
        ]

    @pytest.mark.parametrize("marks", [{"macro_auroc": 0.97}, {"brier": 0.15}, {"specificity:colon": 0.97}])
    def test_blanking_the_errors_earns_no_go(self, marks):
        result = review(without_probabilities(CASES, ERRORS), marks)
        assert (result.verdict, offered(result)) == ("not yet known", ["blank_predictions"])

    def test_under_a_cut_off_they_need_a_mark_on_the_answer_rate(self, lock):
        table = without_probabilities(CASES, ERRORS)
        assert offered(review(table, {"accuracy": 0.95}, locked=lock)) == ["blank_predictions"]
        assert review(table, {"accuracy": 0.95, "answer_rate": 0.5}, locked=lock).verdict == "go"

    def test_a_few_that_cannot_change_the_verdict_do_not_block(self):
        result = review(without_probabilities(CASES, range(3)), {"macro_auroc": 0.85})
        assert result.verdict == "go" and "missing for 3 of 500 cases" in checks(result)[COUNTS][1]


class TestMissingDiagnoses:
    pending = without_diagnoses(CASES, ERRORS[:50])

    @pytest.mark.parametrize("step", [-0.001, 0.001])
    def test_the_mark_must_hold_with_all_of_them_wrong(self, step):
        result = review(self.pending, {"accuracy": lower_limit(RIGHT, 500) + step})
        assert result._results.get_outputs(PassMark)[0].verdict == "met"
        assert (result.verdict, result.passed) == (("go", True) if step < 0 else ("not yet known", False))
        assert step < 0 or f"{RIGHT}/500" in failed(result)[MISSING]

    def test_a_label_for_no_diagnosis_is_missing_too(self):
        table = without_diagnoses(CASES, ERRORS[:50], "Pending")
        assert offered(review(table, {"accuracy": 0.88}, unknown="Pending")) == ["missing_diagnoses"]
        assert (
            review(table, {"accuracy": 0.88}, unknown="Pending", accept="missing_diagnoses").verdict == "go"
        )

    def test_the_best_case_is_no_way_round(self):
        assert offered(review(self.pending, {"best_case/accuracy": 0.88})) == ["missing_diagnoses"]

    def test_for_a_class_each_that_the_model_did_not_call_is_a_miss(self):
        called, truth = predictions(CASES) == "colon", self.pending["truth"]
        found, cases = (called & (truth == "colon")).sum(), (truth == "colon").sum()
        result = review(self.pending, {"sensitivity:colon": lower_limit(found, cases) - 0.001})
        assert worst_case(result) == pytest.approx(found / (cases + (truth.isna() & ~called).sum()))

    def test_for_balanced_accuracy_no_way_to_fill_them_in_is_worse(self):
        table, calls = without_diagnoses(CASES, ERRORS[:3]), predictions(CASES)
        every = []
        for labels in np.stack(np.meshgrid(*[CLASSES] * 3), axis=-1).reshape(-1, 3):
            every.append(balanced_accuracy_score(table["truth"].fillna(pd.Series(labels, ERRORS[:3])), calls))
        mark = row(review(table, {"balanced_accuracy": 0}, replicates=5000).tidy(), "balanced_accuracy")[
            "conf_low"
        ]
        assert worst_case(
            review(table, {"balanced_accuracy": mark - 1e-6}, replicates=5000)
        ) == pytest.approx(min(every))

    @pytest.mark.parametrize("key", ["auroc:lung", "kappa", "accuracy vs old"])
    def test_the_worst_case_is_no_better_than_the_diagnoses_that_were_hidden(self, key):
        old = CASES["truth"].mask(CASES.index % 4 == 0, "kidney")
        truly = {
            "auroc:lung": roc_auc_score(CASES["truth"] == "lung", CASES["p_lung"]),
            "kappa": cohen_kappa_score(CASES["truth"], predictions(CASES)),
            "accuracy vs old": (RIGHT - (old == CASES["truth"]).sum()) / 500,
        }
        table, models = self.pending.assign(old=old), {"new": "p_{}", "old": "old"}
        mark = review(table, {key: 0}, models=models)._results.get_outputs(PassMark)[0].actual.conf_low
        assert worst_case(review(table, {key: mark - 1e-6}, models=models)) <= truly[key]

    def test_under_a_lock_they_are_errors_among_the_answered(self, lock):
        result = review(self.pending, {"accuracy": 0.95}, locked=lock)
        answered = CASES[COLUMNS].max(axis=1) >= value(result.tidy(), "cut_off", view="locked")
        assert worst_case(result) == pytest.approx(is_right(CASES)[answered].mean())


class TestRuns:
    good = with_runs(CASES.assign(predicted=""), runs=5, noise=0.2)
    weak = with_runs(CASES.assign(predicted=""), runs=1, noise=4).assign(run=6)
    table = pd.concat([good, weak], ignore_index=True)

    def test_one_weak_run_blocks_a_go_although_the_mean_passes(self):
        result = review(self.table, {"accuracy": 0.7})
        assert result._results.get_outputs(PassMark)[0].verdict == "met" and offered(result) == ["weak_run"]
        assert f"{is_right(self.weak).sum()}/500 in run 6, against a mark of 0.7" in failed(result)[RUNS]

    @pytest.mark.parametrize("step", [-0.001, 0.001])
    def test_each_run_is_judged_on_its_own_interval(self, step):
        result = review(self.table, {"accuracy": lower_limit(is_right(self.weak).sum(), 500) + step})
        assert checks(result)[RUNS][0] == ("Passed" if step < 0 else "Not passed")

    @pytest.mark.parametrize("key", ["accuracy@run=1", "ensemble/accuracy"])
    def test_a_mark_may_name_what_is_deployed(self, key):
        assert review(self.table, {key: 0.75}).verdict == "go"

    def test_a_run_cannot_hide_its_errors(self):
        table = pd.concat([self.good, self.weak[is_right(self.weak)]])
        assert review(table, {"accuracy": 0.7}).verdict == "not yet known"

    def test_nor_be_absent_from_a_cohort(self):
        table = self.table.assign(site=np.where(self.table["case"] < 250, "A", "B"))
        table = table[(table["run"] < 6) | (table["site"] == "A")]
        assert offered(review(table, {"accuracy@B": 0.7}, cohort="site")) == ["untested_runs"]


class TestExclusions:
    table = CASES.assign(quality=np.where(is_right(CASES), "good", "poor"), age=CASES.index % 60 + 10)

    @pytest.mark.parametrize(
        "where", ["quality=good", [f"patient!={each}" for each in CASES["patient"][ERRORS]]]
    )
    def test_a_condition_that_removes_the_errors_blocks_a_go(self, where):
        result = review(self.table, {"accuracy": 0.95}, where=where)
        assert offered(result) == ["exclusions"]
        assert f"right in 0 of the {len(ERRORS)} cases that the selection left out" in failed(result)[COUNTS]

    def test_so_does_one_that_removes_the_missing_diagnoses(self):
        result = review(without_diagnoses(CASES, ERRORS), {"accuracy": 0.95}, where="truth!=")
        assert offered(result) == ["exclusions"]

    def test_a_rule_of_eligibility_is_shown_and_does_not_block(self):
        result = review(self.table, where="age>=18", excluded={"No tumour": 4})
        left_out = (self.table["age"] < 18).sum()
        assert result.verdict == "go"
        assert f"{left_out} rows (age is not at least 18) and 4 before the file" in checks(result)[COUNTS][1]


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (pd.concat([CASES] * 3).drop(columns="patient"), {}),
        (pd.concat([CASES] * 3).assign(patient=range(1500)), {}),
        (new_patients(slides=True), {"ignore": "patient"}),
    ],
    ids=["rows pasted again", "under new identifiers", "patients ignored"],
)
def test_cases_that_count_twice_block_a_go(table, options):
    assert offered(review(table, **options)) == ["repeated_cases"]


def test_several_slides_of_a_patient_are_no_copies():
    assert review(new_patients(slides=True, decimals=2)).verdict == "go"


def test_predictions_that_someone_corrected_block_a_go():
    assert offered(review(CASES.assign(predicted=CASES["truth"]), {"accuracy": 0.95})) == [
        "corrected_predictions"
    ]
    by_a_rule = predictions(CASES).mask(CASES["p_kidney"] > 0.2, "kidney")
    assert review(CASES.assign(predicted=by_a_rule)).verdict == "go"


@pytest.mark.parametrize("options", [{"level": 0.5}, {"interval": "percentile"}])
def test_a_lenient_interval_blocks_a_go(options):
    assert offered(review(CASES, **options)) == ["lenient_interval"]


def test_delong_blocks_a_go_only_where_a_mark_has_its_limits():
    assert offered(review(CASES, {"macro_auroc": 0.7}, interval="delong")) == ["lenient_interval"]
    assert review(CASES, {"macro_auroc": 0.7}).verdict == "go"
    assert review(CASES, {"accuracy": 0.7}, interval="delong").verdict == "go"


def test_an_interval_with_no_width_meets_no_mark():
    perfect = pd.DataFrame({"truth": list("aabb"), "predicted": list("aabb")})
    result = review(perfect, {"accuracy": 0.99}, interval="percentile", accept="lenient_interval")
    assert result.verdict == "not yet known"


class TestBlankCalls:
    calls = CASES[["patient", "truth"]].assign(predicted=predictions(CASES).where(is_right(CASES)))

    @pytest.mark.parametrize("key", ["specificity:colon", "ppv:lung", "answered/accuracy"])
    def test_they_are_set_against_the_model_unless_a_mark_counts_them(self, key):
        assert offered(review(self.calls, {key: 0.9})) == ["blank_predictions"]
        assert offered(review(self.calls, {key: 0.9, "answer_rate": 0})) == ["blank_predictions"]
        result = review(self.calls, {key: 0.9, "answer_rate": 0.75})
        assert result.verdict == "go" and f"missing for {len(ERRORS)} of 500" in checks(result)[COUNTS][1]

    def test_an_abstention_by_a_stated_rule_is_no_blank(self):
        assert review(CASES, {"answered/accuracy": 0.9}, min_confidence=0.9).verdict == "go"

    def test_many_blank_slides_of_patients_who_have_others(self):
        slides = new_patients(slides=True)
        blanked = without_probabilities(slides, slides.index[~is_right(slides)])
        assert "blank_predictions" in offered(review(blanked, unit="patient"))


def test_slides_that_failed_cannot_be_selected_away_in_a_manifest():
    manifest = CASES[["patient", "truth"]].assign(status=np.where(is_right(CASES), "done", "failed"))
    result = review(CASES.drop(ERRORS).drop(columns="truth"), join=manifest, where="status=done")
    assert offered(result) == ["no_prediction"]


def test_errors_cannot_be_made_a_cohort():
    table = CASES.assign(cohort=np.where(is_right(CASES), "test", "other"))
    assert offered(review(table, where="cohort=test")) == ["exclusions"]
    assert offered(review(table, {"accuracy@test": 0.9}, cohort="cohort")) == ["exclusions"]
    by_quality = table.rename(columns={"cohort": "quality"})
    assert offered(review(by_quality, {"accuracy@quality=test": 0.9}, by="quality")) == ["exclusions"]
    weaker = stack(internal=CASES, external=cohort(500, 3, first=8001, signal=1.2))
    assert review(weaker, where="cohort=internal").verdict == "go"


def test_right_calls_that_were_pasted_again():
    calls = CASES[["patient", "truth"]].assign(predicted=predictions(CASES))
    assert offered(review(pd.concat([calls, calls.drop(ERRORS)]))) == ["repeated_cases"]
    slides = new_patients(slides=True)
    assert review(slides[["patient", "truth"]].assign(predicted=predictions(slides))).verdict == "go"


@pytest.mark.parametrize(("mark", "options"), [(0, {}), (0.9, {"rename": dict.fromkeys(CLASSES, "tumour")})])
def test_marks_that_nothing_could_fail(mark, options):
    result = review(CASES, {"accuracy": mark}, **options)
    assert failed(result) == {"No other doubt": "No result could have failed the marks."}


class TestLabelsThatAreNoClass:
    calls = CASES[["patient", "truth"]].assign(predicted=predictions(CASES))

    def test_a_word_for_a_missing_diagnosis(self):
        table = without_diagnoses(CASES, ERRORS, "pending")
        with pytest.raises(InputError, match=r'"pending" .* no model gives it'):
            review(table, {"sensitivity:colon": 0.95})
        assert review(table, {"sensitivity:colon": 0.95}, classes=[*CLASSES, "pending"]).verdict == "go"

    def test_too_many_such_words_to_ask_about(self):
        table = CASES.copy()
        table.loc[ERRORS, "truth"] = np.resize(
            ["pending", "awaited", "lost", "to follow"], len(table.loc[ERRORS])
        )
        assert offered(review(table, {"sensitivity:colon": 0.95})) == ["unclear_labels"]
        assert review(table, {"accuracy": 0.75}).verdict == "go"

    @pytest.mark.parametrize("key", ["specificity:colon", "answer_rate"])
    def test_a_word_for_a_failure(self, key):
        table = self.calls.assign(predicted=self.calls["predicted"].where(is_right(CASES), "ERROR"))
        assert offered(review(table, {key: 0.95})) == ["unclear_labels"]

    def test_a_few_that_cannot_decide_a_mark(self):
        table = without_diagnoses(self.calls, range(2), "lost")
        assert review(table, {"sensitivity:colon": 0.8}).verdict == "go"

    @pytest.mark.parametrize(("label", "doubt"), [(None, "blank_predictions"), ("not run", "unclear_labels")])
    def test_the_model_in_use_cannot_be_handicapped(self, label, doubt):
        table = self.calls.assign(old=CASES["truth"].mask(CASES.index < 200, label))
        assert offered(review(table, {"accuracy vs old": 0}, models={"new": "predicted", "old": "old"})) == [
            doubt
        ]

    def test_nor_can_the_readers(self):
        table = self.calls.assign(dr=CASES["truth"].replace("colon", "CRC"))
        assert offered(review(table, {"accuracy vs readers": 0}, readers="dr")) == ["unclear_labels"]


@pytest.mark.parametrize("parts", [2, 3])
def test_runs_that_each_have_their_own_split_lack_nothing(parts):
    table = with_runs(CASES.assign(predicted=""), runs=3, noise=0.2)
    table["split"] = np.where(table["case"] % parts == table["run"] % parts, "test", "train")
    assert review(table, where="split=test").verdict == "go"


def test_the_models_own_column_is_no_reference():
    table = CASES.assign(prediction=predictions(CASES))
    assert offered(review(table, truth="prediction")) == ["corrected_predictions"]
