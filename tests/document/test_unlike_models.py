"""Models that differ in their cases, their outputs, their runs or their folds."""

import numpy as np
import pandas as pd
import pytest

import clineval
from tests.document.building import methods_paragraphs, printed
from tests.document.one_topic import analysed, calls, exhibits, finding, labels
from tests.printed import drawn

LONG = {"truth": "truth", "predicted": "call", "case": "case", "rater": "model"}
TRUTH = list("ab" * 30)
ERRORS = {"lead": range(12), "best": (), "worst": range(28), "alike": range(1, 13)}


def rows_of(model, wrong, n=60, **columns):
    table = {"case": range(n), "truth": TRUTH[:n], "model": model, "call": calls(TRUTH[:n], wrong)}
    return pd.DataFrame(table | columns)


@pytest.mark.parametrize(("n", "where"), [(60, ""), (50, ", on shared cases")])
def test_cases_are_said_to_be_shared_with_the_one_rival_that_had_fewer(n, where):
    table = pd.concat([rows_of(name, wrong, n if name == "alike" else 60) for name, wrong in ERRORS.items()])
    assert finding(analysed(table, lead="lead", **LONG), "Comparison of models") == (
        f"The accuracy of lead did not clearly differ from that of alike{where}. "
        "The accuracy of lead was lower than that of best. "
        "The accuracy of lead was higher than that of worst."
    )


def test_every_rival_is_named_where_they_are_compared_in_different_measures():
    is_a = np.array(TRUTH) == "a"
    table = pd.DataFrame({name: calls(TRUTH, wrong) for name, wrong in ERRORS.items()}).assign(
        truth=TRUTH, weak=is_a + np.arange(60) % 5, perfect=5 * is_a + np.arange(60) % 3
    )
    models = {
        "lead": {"predicted": "lead", "probabilities": {"a": "weak"}},
        "marker": {"probabilities": {"a": "perfect"}},
        "best": {"predicted": "best"},
        "worst": {"predicted": "worst"},
    }
    results = analysed(
        table, truth="truth", scale="score", models=models, metrics=["accuracy", "macro_auroc"]
    )
    assert finding(results, "Comparison of models") == (
        "The macro AUROC of lead was lower than that of marker. "
        "The accuracy of lead was lower than that of best. "
        "The accuracy of lead was higher than that of worst."
    )


def test_models_are_compared_if_any_cohort_has_two():
    site = np.repeat(["East", "West"], 30)
    table = pd.concat([rows_of("new", range(3), site=site), rows_of("old", range(9), 30, site="East")])
    shown = exhibits(analysed(table, cohort="site", **LONG), "models")
    assert [row[0] for row in printed(shown["models"])] == ["new", "old", "new"]
    assert any(cell.startswith("0.200 (") for cell in printed(shown["model-differences"])[-1])


def with_runs(**counts):
    """Run r of each model is wrong on r mod 5 of 20 cases."""
    return pd.concat(
        [rows_of(name, range(run % 5), 20, run=run) for name, n in counts.items() for run in range(1, n + 1)]
    )


@pytest.mark.parametrize(("n", "is_listed"), [(25, True), (26, False)])
def test_runs_are_listed_one_by_one_up_to_25(n, is_listed):
    shown = exhibits(analysed(with_runs(many=n, few=2), lead="many", run="run", **LONG), "runs")
    each = [f"Run {run}" for run in range(1, n + 1)] if is_listed else []
    summaries = ["SD", "Range", "Ensemble"]
    assert [row[0] for row in printed(shown["runs"])] == [
        *[*each, f"Mean of {n} runs", *summaries],
        *["Run 1", "Run 2", "Mean of 2 runs", *summaries],
    ]
    assert ("More than 25 are not listed one by one" in shown["runs"].footnote) != is_listed
    assert [text for text in labels(shown["runs-forest"]) if text.startswith("Run ")] == each


def test_the_figure_of_runs_shows_only_the_model_that_was_asked_for():
    table = with_runs(first=2, second=3)
    result = clineval.evaluate(table, run="run", replicates=20, metrics=["accuracy"], **LONG)
    axes = drawn.panel(result.plot("runs", rater="second"), "Accuracy")
    assert drawn.points(axes)[:4, 0] == pytest.approx([0.95, 0.9, 0.85, 0.9])
    assert len(drawn.points(axes)) == 5


def test_folds_are_said_to_be_means_over_runs_if_any_model_has_runs():
    table = with_runs(once=1, twice=2)
    table["fold"] = table["case"] // 10 + 1
    mixed = analysed(table, run="run", fold="fold", **LONG)
    single = analysed(table.query("run == 1").drop(columns="run"), fold="fold", **LONG)
    assert "With several runs, a fold's result is the mean" in exhibits(mixed, "runs")["folds"].caption
    assert "predictions were pooled within each run." in methods_paragraphs(mixed)
    assert "With several runs" not in exhibits(single, "runs")["folds"].caption
    assert "predictions were pooled." in methods_paragraphs(single)


def test_a_model_without_calls_has_no_spread_of_accuracy():
    table = with_runs(caller=2, marker=2)
    is_marker = table["model"] == "marker"
    score = (table["call"] == "a") + table["case"] / 100
    wide = table[~is_marker].assign(score=score[is_marker].to_numpy(), fold=lambda own: own["case"] // 10 + 1)
    results = analysed(
        wide.drop(columns="model"),
        truth="truth",
        case="case",
        run="run",
        fold="fold",
        scale="score",
        models={"caller": {"predicted": "call"}, "marker": {"probabilities": {"a": "score"}}},
        metrics=["accuracy", "macro_auroc"],
    )
    # A run is wrong on one case or two, all in the first fold.
    for anchor, accuracies in {"runs": "0.900 to 0.950", "folds": "0.850 to 1.000"}.items():
        table = exhibits(results, "runs")[anchor]
        assert [column.spanner or column.title for column in table.columns[2:4]] == [
            "Macro AUROC",
            "Accuracy",
        ]
        caller, marker = (row[2:] for row in printed(table) if row[0] == "Range")
        assert caller == ["", "", accuracies]
        assert " to " in marker[0] and marker[1:] == ["", ""]


def in_folds(**split_patients):
    """Ten patients with two cases each, of whom each model has so many in both folds."""
    patient, is_second = np.divmod(np.arange(20), 2)
    return pd.concat(
        rows_of(name, range(3), 20, patient=patient, fold=1 + (patient + is_second * (patient < count)) % 2)
        for name, count in split_patients.items()
    )


@pytest.mark.parametrize(
    ("first", "rest"), [(0, ""), (1, ". Other models also had patients in several folds")]
)
def test_the_models_with_the_most_patients_across_folds_are_named_first(first, rest):
    results = analysed(in_folds(m1=first, m2=2, m3=3, m4=3), fold="fold", patient="patient", **LONG)
    assert finding(results, "Patients in several folds").startswith(
        "For m3 and m4, 3 patients had cases in different folds (6 cases in all). "
        f"For m2, 2 patients had cases in different folds (4 cases in all){rest}. These patients"
    )


def test_a_model_has_no_row_for_a_subgroup_in_which_it_had_no_case():
    sex = np.repeat(["F", "M"], 30)
    table = pd.concat([rows_of("new", range(3), sex=sex), rows_of("old", range(9), 30, sex="F")])
    rows = printed(exhibits(analysed(table, by="sex", **LONG), "subgroups")["subgroups"])
    assert [(row[0], row[3]) for row in rows] == [("F", "27/30"), ("M", "30/30"), ("F", "21/30")]


def test_the_figure_of_subgroups_shows_cohorts_where_there_are_no_others_and_else_is_refused():
    table = rows_of("model", range(3), site=np.repeat(["East", "West"], 30))
    options = {"truth": "truth", "predicted": "call", "replicates": 20, "metrics": ["accuracy"]}
    figure = clineval.evaluate(table, cohort="site", **options).plot("subgroups")
    assert drawn.points(drawn.panel(figure, "Accuracy"))[:, 0] == pytest.approx([0.9, 1])
    with pytest.raises(clineval.InputError, match="the option by or cohort"):
        clineval.evaluate(table, **options).plot("subgroups")


def test_folds_are_not_described_without_a_reference():
    table = pd.concat([rows_of(name, wrong, fold=np.arange(60) // 30) for name, wrong in ERRORS.items()])
    options = {"predicted": "call", "case": "case", "rater": "model", "fold": "fold", "metrics": []}
    results = analysed(table.drop(columns="truth"), readers=["best"], **options)
    assert results.cohorts[0].get_rater("lead").folds
    assert "tested in one of" not in methods_paragraphs(results) and not exhibits(results, "runs")
