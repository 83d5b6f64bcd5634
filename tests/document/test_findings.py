import pandas as pd
import pytest

from clineval.report.findings import collect_statements
from clineval.report.report import Report
from tests.document.building import main_text


@pytest.fixture
def told(run):
    def by_topic(table, style="r", **options):
        report = Report.from_results(run(table, style=style, **options))
        return {each.topic: each.render(report) for each in collect_statements(report)}

    return by_topic


def calls(truth, predicted, **columns):
    return pd.DataFrame({"truth": list(truth), "predicted": list(predicted), **columns})


def test_always_no_stroke(told):
    found = told(calls(["none", "stroke"], ["none", "none"], n=[4861, 249]), count="n")
    assert list(found) == ["Accuracy not above the baseline", "Missed classes"]
    baseline = found["Accuracy not above the baseline"]
    assert "was not above the majority-class baseline (0.951, " in baseline
    assert baseline.endswith("; baseline 0.951).")
    assert found["Missed classes"] == "The sensitivity of the model was zero for stroke (0 of 249 cases)."


def test_small_classes_share_one_finding_in_the_style_asked_for(told):
    truth = "a" * 20 + "b" * 5 + "cd"
    assert told(calls(truth, truth), "lancet")["Small classes"] == (
        "Three of four classes had fewer than 10 cases. The smallest classes, c and d, had one case each, so "
        "one case changes balanced accuracy by 25·0 percentage points."
    )


def test_a_label_keeps_its_case_braces_and_point(told):
    truth = ["x"] * 20 + ["pT1.{a}"]
    assert "class, pT1.{a}, had one case" in told(calls(truth, truth), "lancet")["Small classes"]


def test_classes_only_predicted_and_never_output(told):
    table = pd.DataFrame(
        {"truth": list("aabd"), "p_a": [1, 0, 0, 1], "p_b": [0, 0, 1, 0], "p_c": [0, 1, 0, 0]}
    )
    found = told(table)
    assert "made 1 prediction of c," in found["Classes only predicted"]
    assert "had no output for d (1 case)" in found["Classes that cannot be predicted"]
    assert "(1 case for the model)." in found["Clipped probabilities"]
    assert "Missed classes" not in found


def test_abstention_and_missing_reference(told, run):
    table = calls([*"aabb", ""], ["a", "", "b", "b", "a"])
    found = told(table)
    assert found["Abstention"].startswith("The model gave no answer for 1 of 4 cases. ")
    assert "excluded, and not counted as errors, accuracy was 1.000 (" in found["Abstention"]
    assert "Accuracy was 0.750 (" in main_text(run(table))
    assert found["No reference diagnosis"].startswith(
        "One of 5 cases had no reference diagnosis and was excluded."
    )
    assert "could have been 0.600 to 0.800" in found["No reference diagnosis"]


def test_one_case_without_a_reference_is_not_spoken_of_as_several(told):
    text = told(calls([*"aabb", ""], "aabba"))["No reference diagnosis"]
    assert text.startswith(
        "One of 5 cases had no reference diagnosis and was excluded. Without this exclusion,"
    )


def test_only_the_rebalanced_model_is_named(told, simulation):
    table = simulation(500).probabilities("a_").probabilities("b_", balanced=True).table()
    text = told(table, models={"Plain": "a_{}", "Weighted": "b_{}"}, metrics="accuracy")[
        "Rare classes over-predicted"
    ]
    assert text.count("too high for the three rarest classes") == 1
    assert "Weighted" in text and "Plain" not in text
    assert all(words in text for words in ("underconfidence", "class mix", "not be read as risks"))
    assert "recalibrate" not in text


@pytest.mark.parametrize(("power", "side"), [(4, "overconfident"), (0.3, "underconfident")])
def test_confidence(told, simulation, power, side):
    table = simulation(500).probabilities(power=power).table()
    assert side in told(table, metrics="top_call_oe_ratio")["Confidence"]


@pytest.mark.parametrize(
    ("skill", "words"),
    [
        (0.95, ["was non-inferior and superior to the two readers"]),
        (0.1, ["Non-inferiority was not shown", "did worse than the two readers"]),
    ],
)
def test_model_against_few_readers(told, simulation, skill, words):
    table = simulation(300).calls("predicted", skill=skill).calls("x", "y", skill=0.6).table()
    text = told(table, readers=["x", "y"], margin=0.05, metrics="accuracy")["Comparison with readers"]
    assert all(
        each in text for each in [*words, "difference in accuracy", "margin 0.05", "these two readers only"]
    )


def test_aid_counts_the_calls_that_turned(told):
    table = pd.DataFrame({"truth": list("aaabbb"), "x": list("bbabbb"), "xa": list("aaabba")})
    text = told(table, readers=["x"], aided={"x": "xa"})["Reading with aid"]
    assert "Aid corrected 2 of 6 diagnoses and made 1 incorrect." in text


def test_a_gap_between_cohorts_that_is_all_mix(told):
    """Sensitivity is 1 for a and 0.5 for b in both cohorts."""
    table = calls("abbabb", "abaaba", n=[80, 10, 10, 20, 40, 40], site=["in"] * 3 + ["out"] * 3)
    text = told(table, count="n", cohort="site", target_mix="in")["Class mix"]
    assert "changed accuracy from 0.600 to 0.900" in text
    assert "(difference 0.300, 95% CI 0." in text


def test_shared_patients_and_small_subgroups(told):
    table = calls("aabbab", "aabbab", patient=[1, 2, 3, 4, 1, 5], site=list("xxxxyy"), sex=list("FFMMFF"))
    found = told(table, cohort="site", by="sex")
    assert found["Patients in several cohorts"].startswith("One patient had cases in more than one cohort")
    assert "too few patients to exclude a difference" in found["Subgroups"]


def test_failed_claims_come_first_then_pass_marks(told):
    table = calls("aabb", "abab", n=[14, 37, 54, 917])
    found = told(
        table, count="n", claims={"ppv:a": "0.78"}, pass_marks={"sensitivity:a": 0.8, "accuracy": 0.5}
    )
    assert list(found)[:2] == ["Claims", "Pass marks"]
    assert "PPV for a was 0.206, not 0.78" in found["Claims"]
    assert found["Pass marks"].startswith("Of two pass marks for the model, one was met and one was not met.")
    assert "Sensitivity for a was 0.27 (" in found["Pass marks"]
