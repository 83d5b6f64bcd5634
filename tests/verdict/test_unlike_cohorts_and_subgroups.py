"""The verdict where cohorts, subgroups and models all differ, and the leading model is not the first."""

import re

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import beta

from clineval.questions.verdict import report as verdict_report
from clineval.questions.verdict.results import PassMark
from tests.choices.counted import finding
from tests.document.building import printed
from tests.verdict.by_hand import (
    COUNTS,
    MISSING,
    RUNS,
    blocks,
    counted,
    doubts,
    evaluate,
    join,
    missed,
    paragraph,
    scored,
    titled,
)
from tests.verdict.reviews import checks

SETTLE = "What would settle it."
OPTIONS = {"rater": "model", "lead": "new", "cohort": "site"}


def site(name, size, errors, first, women, **columns):
    """The women come first, and so do the errors."""
    return scored(size, errors, first, site=name, sex=np.repeat(["F", "M"], [women, size - women]), **columns)


def model(name, north, south):
    parts = (
        site("train", 30, 0, 0, 10),
        site("north", 100, north, 100, 60),
        site("south", 200, south, 300, 150),
    )
    return join(*parts).assign(model=name)


OLD, NEW = model("old", 20, 50), model("new", 6, 16)


def without(table, column, cases):
    return table.assign(**{column: table[column].mask(table["case"].isin(cases))})


def review(marks, old=OLD, new=NEW, **options):
    by = ["sex"] if any("sex=" in key for key in marks) else []
    return evaluate(join(old, new), marks, by=by, **OPTIONS | options)


def opening(result):
    return blocks(result, "verdict")[1].text


@pytest.fixture(scope="module")
def unsettled():
    marks = {
        "accuracy@sex=M": 0.8,
        "accuracy@sex=F": 0.85,
        "accuracy@north": 0.9,
        "accuracy@south <": 0.94,
        "sensitivity:a@south": 0.93,
        "sensitivity:b@north": 0.94,
    }
    return review(marks, template="internal-review")


@pytest.fixture(scope="module")
def failing():
    return review({"accuracy vs old": 0.05, "old/accuracy": 0.95, "old/accuracy@sex=F": 0.9})


class TestMarks:
    def test_the_cases_needed_are_of_the_mark_s_own_whole_cohort(self, unsettled):
        def needed(right, total, mark, cohort):
            def gap(size):
                return beta.ppf(0.025, size * right / total, size * (1 - right / total) + 1) - mark

            return (np.ceil(brentq(gap, total, 1e6)) / total - 1) * cohort

        # Where the upper limit decides, it is the lower limit of the errors.
        exact = [(54, 60, 0.85, 100), (134, 150, 0.85, 200), (94, 100, 0.9, 100), (16, 200, 0.06, 200)]
        expected = [np.ceil(needed(*each) / 10) * 10 for each in exact]
        expected.append(np.ceil(needed(8, 100, 0.07, 200) / 100) * 100)
        found = [mark.more_cases for mark in unsettled._results.get_outputs(PassMark)]
        assert found == [None, None, *expected, None] and expected == [240, 160, 130, 430, 5200]

    def test_each_cohort_is_asked_for_the_most_that_a_promising_mark_needs(self, unsettled):
        assert opening(unsettled) == (
            "Of eight pass marks for new in cohort north and cohort south, two were met and six were not "
            "settled."
        )
        assert paragraph(unsettled, SETTLE) == (
            "If the estimates hold, meeting 4 of the marks would take about 240 more cases in cohort north "
            "and about 430 more cases in cohort south. For 1 mark the estimate is so near that it would take "
            "very many more cases, or a better model. For 1 mark the estimate itself falls short, so more "
            "cases would probably settle it as not met."
        )

    def test_the_table_has_each_mark_s_side_counts_and_need_with_the_met_last(self, unsettled):
        rows = printed(titled(unsettled, "judgements", "Pass marks"))
        assert [(*row[:3], row[4]) for row in rows] == [
            ("Accuracy of new in cohort north, sex = F", "≥ 0.85", "54/60", "about 240"),
            ("Accuracy of new in cohort south, sex = F", "≥ 0.85", "134/150", "about 160"),
            ("Accuracy of new in cohort north", "≥ 0.9", "94/100", "about 130"),
            ("Accuracy of new in cohort south", "≤ 0.94", "184/200", "about 430"),
            ("Sensitivity for a of new in cohort south", "≥ 0.93", "92/100", "about 5200 to fail"),
            ("Sensitivity for b of new in cohort north", "≥ 0.94", "47/50", "very many"),
            ("Accuracy of new in cohort north, sex = M", "≥ 0.8", "40/40", ""),
            ("Accuracy of new in cohort south, sex = M", "≥ 0.8", "50/50", ""),
        ]

    def test_a_difference_needs_cases_by_the_root_of_their_number_on_either_side(self):
        result = review({"accuracy@north vs old": 0.1, "accuracy@south vs old": 0.2})
        north, south = result._results.get_outputs(PassMark)
        for mark, limit, size in [(north, north.actual.conf_low, 100), (south, south.actual.conf_high, 200)]:
            exact = size * (((limit - mark.actual.estimate) / (mark.mark - mark.actual.estimate)) ** 2 - 1)
            assert exact <= mark.more_cases < exact + 10

    def test_marks_about_two_models_are_said_to_be_for_neither(self, failing):
        assert opening(failing) == (
            "Of six pass marks in cohort north and cohort south, two were met and four were not met."
        )
        assert (failing.verdict, paragraph(failing, SETTLE)) == ("no go", "")

    def test_the_finding_gives_the_counts_the_verdict_and_two_failures(self, failing):
        assert re.sub(r" \([^)]*\)", "", finding(failing, "Pass marks")) == (
            "Of six pass marks in cohort north and cohort south, two were met and four were not met. "
            "The verdict is no go. "
            f"Accuracy of old in cohort north was {80 / 100:.3f}, against a mark of 0.95. "
            f"Accuracy of old in cohort south was {150 / 200:.3f}, against a mark of 0.95."
        )

    def test_a_limit_that_is_exactly_the_mark_meets_it_and_does_not_fail_it(self, failing):
        row = failing._results.get_outputs(PassMark)[2].actual
        verdicts = [
            PassMark.from_estimate(row, limit, at_least).verdict
            for at_least in (True, False)
            for limit in (row.conf_low, row.conf_high)
        ]
        assert verdicts == ["met", "too few cases to say", "too few cases to say", "met"]

    def test_a_mark_on_a_subgroup_asks_for_cases_only_in_the_cohort_that_it_names(self):
        old, new = (table[~table["case"].between(450, 499)] for table in (OLD, NEW))
        assert review({"accuracy@north; sex=*": 0.6}, old, new).verdict == "go"
        for key in ("accuracy@south; sex=*", "accuracy@sex=M"):
            assert paragraph(review({key: 0.6}, old, new), SETTLE) == (
                "Add cases by which to judge accuracy in cohort south, sex = M."
            )


class TestFigure:
    @pytest.fixture
    def drawn(self, monkeypatch):
        rows, draw = [], verdict_report.lay_out_pass_marks

        def record(frame, marks, level):
            rows[:] = marks
            return draw(frame, marks, level)

        monkeypatch.setattr(verdict_report, "lay_out_pass_marks", record)
        return rows

    def test_its_rows_keep_their_order_and_name_only_a_model_that_does_not_lead(self, drawn):
        marks = {"accuracy@north": 0.9, "old/accuracy@south; sex=F <": 0.66, "accuracy@north vs old": 0.05}
        blocks(review(marks), "verdict")
        assert [(row.label, row.counts, row.needed) for row in drawn] == [
            ("Accuracy in cohort north", "94/100", "about 130 more cases"),
            ("Accuracy of old in cohort south, sex = F", "100/150", "very many to fail"),
            ("Accuracy minus that of old in cohort north", "100 cases", ""),
        ]
        assert [row.bound for row in drawn] == ["≥ 0.9", "≤ 0.66", "≥ 0.05"]
        assert [row.result[:5] for row in drawn] == ["0.940", "0.667", "0.140"]


class TestDoubts:
    @pytest.mark.parametrize(
        ("key", "expected"),
        [
            ("accuracy@south; sex=M", ["patients_across_folds"]),
            ("accuracy@north; sex=M", []),
            ("old/accuracy@south; sex=M", []),
        ],
    )
    def test_patients_across_folds_block_the_subgroups_of_that_cohort_and_model(self, key, expected):
        cases = NEW["case"]
        patient = cases.where(cases < 300, cases // 4 * 4 + cases % 2)  # two cases of each in the south
        old, new = OLD.assign(patient=patient, fold=patient % 3), NEW.assign(patient=patient, fold=cases % 3)
        result = review({key: 0.5}, old, new)
        assert (doubts(result), result.verdict) == (expected, "not yet known" if expected else "go")

    @pytest.mark.parametrize(
        ("keys", "options", "expected"),
        [
            (["accuracy@north; sex=M"], {"tune_on": "north"}, ["tuning_cases"]),
            (["accuracy@train; sex=M", "accuracy@north; sex=M"], {}, []),
            (["accuracy@train; sex=M", "accuracy@north; sex=F"], {}, ["training_cases"]),
            (["old/accuracy@train", "accuracy@north"], {}, ["training_cases"]),
            (["accuracy@train - north"], {}, []),
            (["accuracy@north - train"], {}, []),
        ],
    )
    def test_a_mark_off_the_test_needs_the_same_mark_on_it(self, keys, options, expected):
        assert doubts(review(dict.fromkeys(keys, 0.02), **options)) == expected

    def test_errors_that_no_mark_is_about_are_those_of_the_judged_model_and_are_counted_by_cohort(self):
        new = model("new", 50, 120)
        result = review({"accuracy@sex=M": 0.8}, new=new)
        assert checks(result)[COUNTS] == (
            "Not passed",
            "The model does far worse on 60 cases that no mark is about. "
            "The model does far worse on 150 cases that no mark is about.",
        )
        assert opening(result) == (
            "Both pass marks for new were met in cohort north and cohort south. "
            "A go also needs every check to pass, and one did not."
        )
        assert review({"old/accuracy@sex=M": 0.8}, new=new).verdict == "go"
        assert doubts(review({"accuracy@sex=M - sex=F": 0.1}, new=new)) == []

    @pytest.mark.parametrize(
        ("errors", "blanks", "expected"), [(4, 0, []), (5, 0, ["exclusions"]), (4, 9, [])]
    )
    def test_five_errors_with_no_mark_are_a_doubt_and_cases_with_no_diagnosis_are_none(
        self, errors, blanks, expected
    ):
        table = without(site("north", 60, errors + blanks, 0, errors + blanks), "truth", range(blanks))
        assert doubts(evaluate(table, {"accuracy@sex=M": 0.8}, by="sex")) == expected

    def test_a_patient_shared_with_a_cohort_that_has_no_mark_is_a_doubt(self):
        old, new = (table.assign(patient=table["case"].replace(498, 198)) for table in (OLD, NEW))
        assert checks(review({"accuracy@north": 0.8}, old, new))["Test patients are new"] == (
            "Not passed",
            "The test shares patients with a cohort that has no mark.",
        )
        assert doubts(review({"accuracy@north; sex=F": 0.7}, old, new)) == []

    @pytest.mark.parametrize(("level", "expected"), [(0.9, []), (0.89, ["lenient_interval"])])
    def test_a_level_of_90_per_cent_is_not_lenient(self, level, expected):
        assert doubts(evaluate(scored(40), {"accuracy": 0.7}, level=level)) == expected

    def test_checks_are_counted_and_not_doubts_and_only_those_not_accepted_get_a_remedy(self):
        new = without(NEW, "predicted", range(170, 190))
        marks, options = {"ppv:a@north": 0.8, "accuracy@train": 0.5}, {"level": 0.8}
        result = review(marks, new=new, accept=["Training-Cases", " lenient interval"], **options)
        assert opening(result).endswith("A go also needs every check to pass, and one did not.")
        assert paragraph(result, "Accepted without evidence.").endswith(
            "this model (training_cases); the review was planned with this interval and level "
            "(lenient_interval)."
        )
        assert paragraph(result, SETTLE) == (
            "Fill in the blank predictions or, for a model that abstains, add a mark on answer_rate. Or, if "
            "you have checked that the blank predictions hide no failure of the model, add --accept "
            "blank_predictions."
        )


class TestWhatIsMissing:
    # In the north 3 women and 2 men have no diagnosis, and in the south 20 women.
    pending = (*range(150, 153), 198, 199, *range(400, 420))
    old, new = without(OLD, "truth", pending), without(NEW, "truth", pending)

    def test_the_evidence_counts_the_whole_of_each_judged_cohort_and_only_the_judged_model(self):
        old = without(self.old, "predicted", range(170, 179))
        new = without(self.new, "predicted", [130, 180, 181, *range(470, 477)])
        found = checks(review({"accuracy@north; sex=M": 0.6}, old, new))
        assert found[COUNTS] == (
            "Passed",
            "The model's output is missing for 3 of 100 cases, and every mark holds with those counted.",
        )
        assert found[MISSING] == (
            "Passed",
            "Every mark holds if the 5 cases without a diagnosis all go against the model.",
        )
        found = checks(review({"accuracy": 0.6, "accuracy@north": 0.99}, old, new))
        assert found[COUNTS][1] == (
            "The model's output is missing for 10 of 300 cases, and each mark that is met holds with those "
            "counted."
        )
        assert found[MISSING][1].startswith("Each mark that is met holds if the 25 cases without")

    def test_a_subgroup_s_worst_case_has_only_its_own_missing_diagnoses(self):
        marks = {"accuracy@north; sex=M": 0.9, "accuracy@south; sex=F": 0.78, "accuracy@south; sex=M": 0.9}
        result = review(marks, self.old, self.new)
        assert missed(result) == pytest.approx([38 / 40, 114 / 150])
        text = checks(result)[MISSING][1]
        assert text.startswith(
            "If the 25 cases without a diagnosis all go against the model, accuracy in cohort south, sex = F "
            "is 0.760"
        )
        assert text.endswith(", 114/150, against a mark of 0.78 (and 1 more miss).")

    def test_in_a_difference_between_groups_the_subtracted_group_s_are_right(self):
        key = "accuracy@north; sex=F - north; sex=M"
        new = without(model("new", 66, 16), "truth", range(180, 200))
        old = without(OLD, "truth", range(180, 200))
        (mark,) = review({key: -1}, old, new)._results.get_outputs(PassMark)
        assert mark.actual.estimate == pytest.approx(0 - 14 / 20)
        assert missed(review({key: mark.actual.conf_low}, old, new)) == pytest.approx([0 - 34 / 40])

    def test_a_subgroup_s_worst_case_has_only_its_own_absent_predictions(self):
        new = NEW[~NEW["case"].isin([*range(130, 140), *range(190, 194)])]
        result = review({"accuracy@north; sex=M": 0.88}, new=new)
        assert doubts(result) == ["no_prediction"] and missed(result) == [36 / 40]

    def test_the_rival_s_blanks_are_right_and_the_model_s_own_are_wrong(self):
        old, new = without(OLD, "predicted", range(100, 112)), without(NEW, "predicted", [198, 199])
        result = review({"accuracy@north vs old": 0.02}, old, new)
        assert doubts(result) == ["blank_predictions"] and missed(result) == pytest.approx([(92 - 92) / 100])

    @pytest.mark.parametrize(
        ("rate", "expected"),
        [
            ("answer_rate@north", []),
            ("answer_rate@south", ["blank_predictions"]),
            ("old/answer_rate@north", ["blank_predictions"]),
        ],
    )
    def test_a_mark_on_the_answer_rate_covers_the_blanks_of_its_own_model_and_cohort(self, rate, expected):
        old, new = (without(table, "predicted", [*range(170, 190), 499]) for table in (OLD, NEW))
        assert doubts(review({"ppv:a@north": 0.75, rate: 0.5}, old, new)) == expected

    def test_missing_diagnoses_are_added_to_the_absent_predictions_unless_those_are_accepted(self):
        old = without(scored(100, 30, model="old"), "truth", range(90, 96))
        new = without(scored(100, model="new"), "truth", range(90, 96))[4:]
        options = {"marks": {"accuracy": 0.88}, "rater": "model", "lead": "new"}
        assert missed(evaluate(join(old, new), **options)) == [90 / 100]
        assert missed(evaluate(join(old, new), accept="no_prediction", **options)) == [90 / 96]

    def test_a_blank_is_a_call_of_the_commonest_class_or_where_that_is_right_of_the_next(self):
        rows = [(10, "a", "a"), (50, "b", "b"), (30, "c", "c"), (6, "b", None), (3, "a", None)]
        result = evaluate(counted(*rows), {"ppv:b": 0.9, "ppv:c": 0.85, "ppv:a": 0.6})
        assert sorted(missed(result)) == pytest.approx([10 / 16, 30 / 39, 50 / 53])


def test_a_run_is_judged_in_the_mark_s_own_cohort_and_subgroup():
    runs = [
        join(site("north", 100, north, 100, 60), site("south", 60, south, 300, 40)).assign(run=run)
        for run, (north, south) in enumerate([(2, 4), (14, 6), (1, 30)], 1)
    ]
    result = evaluate(join(*runs), {"accuracy@north; sex=F": 0.7}, cohort="site", by="sex", run="run")
    assert missed(result) == [46 / 60]
    assert checks(result)[RUNS][1].endswith("46/60 in run 2, against a mark of 0.7.")
