"""The tables that compare models, readers, cohorts and subgroups, against the raw table."""

from itertools import product

import pandas as pd
import pytest
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from tests.printed.oracle import Key
from tests.printed.reading import assert_says, reads_p
from tests.printed.run import Run
from tests.printed.study import CLASSES, COHORTS, MARGIN, MODELS, READERS, full_table
from tests.printed.titles import METRICS, RATERS

ACCURACIES = ["Balanced accuracy", "Accuracy"]
HEADLINES = [*ACCURACIES, "Macro AUROC"]


def test_models_side_by_side(full):
    for cohort, model in product(COHORTS, MODELS):
        titles = [*HEADLINES, "Scaled Brier score", "Top-prediction O:E"]
        full.check_row("models", (cohort, model), Key("", model, cohort), *titles)


@pytest.mark.parametrize("cohort", COHORTS)
def test_differences_between_models(full, cohort):
    titles = [
        *(*HEADLINES, "Macro F1", "Macro specificity", "Weighted F1", "Kappa", "MCC", "Top-2 accuracy"),
        *("Top-3 accuracy", "Hand–Till AUROC", "Macro average precision", "Brier score"),
        *("Scaled Brier score", "Log loss", "Expected cost"),
    ]
    for title in titles:
        key = Key(METRICS[title], "new", cohort, versus="old")
        full.check("model-differences", title, f"new minus old, {cohort}", key)


@pytest.mark.parametrize("cohort", COHORTS)
def test_cases_on_which_the_models_differed(full, cohort):
    titles = ["Only the first right", "Only the second right", "Accuracy"]
    full.check_row(
        "model-discordance", (cohort, "new minus old"), Key("", "new", cohort, versus="old"), *titles
    )


def test_independent_cases_get_mcnemars_exact_p(tmp_path):
    table = full_table().drop_duplicates("patient").query("truth in @CLASSES")
    models = {name: {"probabilities": name + "_{}"} for name in MODELS}
    run = Run(table, {"models": models, "metrics": ["accuracy"], "replicates": 50}, tmp_path)
    key = Key("accuracy", "new", versus="old")
    new, old = run.oracle.pair(key)
    p = mcnemar(pd.crosstab(new.right, old.right), exact=True).pvalue
    assert 0.001 < p < 1
    assert run.p_value(key) == pytest.approx(p)
    run.check("model-differences", "Accuracy", "new minus old", key)


def test_results_of_each_rater(full):
    for cohort, (name, rater) in product(COHORTS, RATERS.items()):
        full.check_row("readers", (cohort, name), Key("", rater, cohort), *ACCURACIES, "Macro F1", "Kappa")


def test_model_minus_the_average_reader(full):
    for cohort, model, title in product(COHORTS, MODELS, [*ACCURACIES, "Macro F1", "Kappa", "Expected cost"]):
        key = Key(METRICS[title], model, cohort, versus="readers")
        full.check("model-readers", title, f"{model}, {cohort}", key)


def test_non_inferior_means_a_lower_limit_above_minus_the_margin(full):
    table, seen = full.tables["model-readers"], set()
    assert_says(table.caption, "required a lower limit above {}", -MARGIN)
    for cohort, model in product(COHORTS, MODELS):
        column = f"{model}, {cohort}", "Non-inferior"
        for title in ("Accuracy", "Macro F1", "Kappa", "Expected cost"):
            assert table.cell(title, column) == "", "only the primary measure has a verdict"
        low = full.row(Key("balanced_accuracy", model, cohort, versus="readers")).conf_low
        assert table.cell("Balanced accuracy", column) == ("Yes" if low > -MARGIN else "Not shown"), column
        seen.add(low > -MARGIN)
    assert len(seen) == 2, "the study should show both verdicts"


def test_model_against_each_reader(full):
    counts = {"Only model correct": "only_rater_right", "Only reader correct": "only_versus_right"}
    for cohort, name in product(COHORTS, [*READERS, "Majority vote"]):
        row, key = (cohort, name), Key("", "new", cohort, versus=RATERS[name])
        full.check_row("model-each-reader", row, key, *ACCURACIES)
        for title, metric in counts.items():
            full.check_counts("model-each-reader", row, title, key.but(metric=metric))


def test_effect_of_aid(full):
    pairs = {"Average reader": ("aided", "readers"), **{name: (f"{name} aided", name) for name in READERS}}
    for cohort, (name, (aided, unaided)) in product(COHORTS, pairs.items()):
        row, key = (cohort, name), Key("", aided, cohort, versus=unaided)
        full.check_row("aid", row, key, *ACCURACIES)
        full.check_counts("aid", row, "Wrong to right", key.but(metric="wrong_to_right"))
        full.check_counts("aid", row, "Right to wrong", key.but(metric="right_to_wrong"))


def test_agreement(full):
    titles = ["Observed agreement", "Fleiss' kappa", "Krippendorff's alpha", "Gwet's AC1"]
    for cohort, (name, panel) in product(COHORTS, {"Readers": "readers", "Aided readers": "aided"}.items()):
        full.check_row("agreement", (cohort, name), Key("", panel, cohort), *titles)
        read_twice = full.oracle.votes(panel, cohort).sum(axis=1) >= 2
        assert full.tables["agreement"].cell((cohort, name), "Cases") == str(read_twice.sum())


def test_agreement_by_class(full):
    for cohort, label, title in product(COHORTS, CLASSES, ["Specific agreement", "Fleiss' kappa"]):
        full.check("class-agreement", label, (cohort, title), Key(METRICS[title], "readers", cohort, label))


def test_results_by_cohort(full):
    for cohort in COHORTS:
        for model in MODELS:
            full.check_row("cohorts", (model, cohort), Key("", model, cohort), *HEADLINES)
        full.check_row("cohorts", ("Average reader", cohort), Key("", "readers", cohort), *ACCURACIES)


def test_differences_between_cohorts(full):
    for model in MODELS:
        key = Key("", model, "internal - external")
        full.check_row("cohort-differences", (model, "internal minus external"), key, *HEADLINES)


def test_results_by_subgroup(full):
    for cohort, sex in product(COHORTS, "FM"):
        row, rows = (f"{cohort}; by sex", sex), full.oracle.rows(cohort, sex)
        full.check_row("subgroups", row, Key("", "new", cohort, sex=sex), *HEADLINES)
        assert full.tables["subgroups"].cell(row, "Patients") == str(rows["patient"].nunique())
        assert full.tables["subgroups"].cell(row, "Classes") == str(rows["truth"].nunique())


def test_differences_between_subgroups(full):
    for cohort in COHORTS:
        key = Key("", "new", cohort, sex="F - M")
        full.check_row("subgroup-differences", (f"{cohort}; by sex", "F minus M"), key, *HEADLINES)


def test_the_tests_between_subgroups_are_adjusted_over_both_cohorts(full):
    tests = [full.row(Key("accuracy_heterogeneity", "new", cohort, sex="(all)")) for cohort in COHORTS]
    adjusted = multipletests([test.p_unadjusted for test in tests], method="holm")[1]
    for cohort, p_value in zip(COHORTS, adjusted, strict=True):
        assert reads_p(full.tables["subgroups"].cell((f"{cohort}; by sex", "F"), "Stratified p"), p_value)
