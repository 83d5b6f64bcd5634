"""The tables about the leading model, in both studies, against the raw table."""

from itertools import product

import pandas as pd
import pytest
from scipy.stats import binomtest

from tests.printed.oracle import Key
from tests.printed.reading import assert_says, reads
from tests.printed.study import CLASSES, COHORTS, MODELS, NO_CALL, THRESHOLDS
from tests.printed.titles import METRICS, RATERS

OF_CALLS = [
    *("Accuracy", "No-information rate", "Balanced accuracy", "Macro F1", "Macro PPV"),
    *("Macro specificity", "Weighted F1", "Kappa", "MCC"),
]
OF_PROBABILITIES = [
    *("Top-2 accuracy", "Top-3 accuracy", "Macro AUROC", "Micro AUROC", "Hand–Till AUROC"),
    "Macro average precision",
    *("Brier score", "Scaled Brier score", "Log loss", "Top-prediction O:E", "Mean confidence"),
    *("Top-prediction ICI", "Top-prediction ICI if calibrated"),
]
BY_CLASS = {
    "class-calls": ["Sensitivity", "Specificity", "PPV", "NPV"],
    "class-counts": ["F1", "LR+", "LR−"],
    "class-probabilities": ["Prevalence", "AUROC", "Average precision", "Brier score"],
    "class-calibration": ["O:E", "Intercept", "Slope", "ICI", "ICI if calibrated"],
}


def test_headline_of_models(run):
    names = {"Model": "model"} if run.lead == "model" else {name: name for name in MODELS}
    titles = ["Balanced accuracy", "Accuracy", "Macro AUROC", "Scaled Brier score"]
    for cohort, (name, model) in product(run.cohorts, names.items()):
        run.check_row("headline", (cohort, name), Key(rater=model, cohort=cohort), *titles)


def test_headline_of_readers(full):
    for cohort, name in product(COHORTS, ["Average reader", "Average aided reader"]):
        key = Key(rater=RATERS[name], cohort=cohort)
        full.check_row("headline", (cohort, name), key, "Balanced accuracy", "Accuracy")


def test_headline_of_guessing(run):
    for cohort in run.cohorts:
        row = cohort, "Majority-class baseline"
        run.check("headline", row, "Accuracy", Key("no_information_rate", run.lead, cohort))
        for title, value in {"Balanced accuracy": 1 / 4, "Macro AUROC": 0.5, "Scaled Brier score": 0}.items():
            assert reads(run.tables["headline"].cell(row, title), "{}", value), title


def test_sizes_and_shares_of_the_classes(run):
    table = run.tables["characteristics"]
    for cohort in run.cohorts:
        rows, column = run.oracle.rows(cohort), cohort or "All cases"
        if cohort:
            assert table.cell("Patients", column) == str(rows["patient"].nunique())
        else:  # the plain study names no patients, and none are made up
            assert table.names() == ["Cases"]
        assert table.cell("Cases", column) == str(len(rows))
        for label, count in rows["truth"].value_counts().items():
            text = table.cell(("Reference diagnosis", label), column)
            assert reads(text, "{} ({}%)", count, 100 * count / len(rows)), text


@pytest.mark.parametrize("cohort", COHORTS)
def test_shares_of_sex_and_quartiles_of_age(full, cohort):
    table, rows = full.tables["characteristics"], full.oracle.rows(cohort)
    for sex, count in rows["sex"].value_counts().items():
        assert reads(table.cell(("sex", sex), cohort), "{} ({}%)", count, 100 * count / len(rows))
    text = table.cell(("age", "Median (IQR)"), cohort)
    assert reads(text, "{ci}", rows["age"].quantile([0.5, 0.25, 0.75])), text


@pytest.mark.parametrize(
    ("anchor", "titles"),
    [("overall-calls", OF_CALLS), ("overall-probabilities", OF_PROBABILITIES)],
    ids=["calls", "probabilities"],
)
def test_results_over_all_classes(run, anchor, titles):
    for cohort, title in product(run.cohorts, titles):
        run.check(anchor, title, cohort, Key(METRICS[title], run.lead, cohort))
    for cohort in run.cohorts:
        assert run.tables[anchor].cell("Cases", (cohort, "Estimate")) == str(len(run.oracle.rows(cohort)))


def test_answer_rate(full):
    for cohort in COHORTS:
        full.check("overall-calls", "Answer rate", cohort, Key("answer_rate", "new", cohort))


def test_accuracy_against_guessing_for_independent_cases(plain):
    right, total = plain.oracle.value(Key("accuracy", "model"))
    p = binomtest(int(right), int(total), plain.value(Key("no_information_rate", "model")), "greater").pvalue
    assert plain.row(Key("accuracy", "model")).p_value == pytest.approx(p)
    assert p < 0.001
    wording = "One-sided test of accuracy against the no-information rate: p < 0.001"
    assert_says(plain.tables["overall-calls"].footnote, wording)


def test_accuracy_against_guessing_in_each_cohort(full):
    internal, external = (full.p_value(Key("accuracy", "new", cohort)) for cohort in COHORTS)
    assert internal < 0.001
    assert_says(full.tables["overall-calls"].footnote, "p < 0.001 (internal); p = {} (external)", external)


@pytest.mark.parametrize("anchor", BY_CLASS)
def test_results_by_class(run, anchor):
    for cohort, label in product(run.cohorts, CLASSES):
        run.check_row(anchor, (cohort, label), Key("", run.lead, cohort, label), *BY_CLASS[anchor])


def test_two_by_two_counts(run):
    for cohort, label in product(run.cohorts, CLASSES):
        cases = run.oracle.cases(Key("", run.lead, cohort))
        own, called = cases.truth == label, cases.call == label
        cells = {"TP": own & called, "FN": own & ~called, "FP": ~own & called, "TN": ~own & ~called}
        for title, among in {"Cases": own, **cells}.items():
            assert run.tables["class-counts"].cell((cohort, label), title) == str(among.sum())


def confusions(run, cohort):
    """The table's rows, and a like row for each wrong call that was made more than once."""
    titles = ["Classified as", "Of the class's cases", "Of all errors"]
    printed = [
        (truth, *(cells["", title] for title in titles))
        for (subhead, truth), cells in run.tables["confusions"].rows
        if subhead == cohort
    ]
    cases = run.oracle.cases(Key("", run.lead, cohort))
    wrong = pd.DataFrame({"truth": cases.truth, "call": cases.call})[~cases.right & (cases.call != NO_CALL)]
    return printed, [
        (truth, call, f"{count}/{(cases.truth == truth).sum()}", f"{count}/{len(wrong)}")
        for (truth, call), count in wrong.value_counts().items()
        if count > 1
    ]


def test_commonest_confusions(run):
    for cohort in run.cohorts:
        printed, repeated = confusions(run, cohort)
        assert set(printed) <= set(repeated)
        assert [row[-1] for row in printed] == [row[-1] for row in repeated[: max(len(printed), 5)]]


def test_no_confusion_is_left_out_unsaid(full):
    printed, repeated = confusions(full, "external")
    assert len(printed) == 5 < len(repeated)
    assert "by frequency, up to 5." in full.tables["confusions"].caption


def test_workload_is_per_1000_cases(run):
    assert_says(run.tables["workload"].caption, "per 1000 cases")
    for cohort, label, threshold in product(run.cohorts, CLASSES, THRESHOLDS):
        row = f"{label}, {cohort}" if cohort else label, str(threshold)
        key = Key("", run.lead, cohort, label, threshold=threshold)
        run.check_row("workload", row, key, "Flagged", "Found", "Missed", "Falsely flagged", scale=1000)
        run.check_row("workload", row, key, "Flagged per case found", "Net benefit")
