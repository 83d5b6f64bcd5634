"""The tables of recalibration, costs, target mix, families, abstention and unscored cases."""

from itertools import product

import pytest

from tests.printed.oracle import Key
from tests.printed.study import CLASSES, COHORTS, COSTS, MODELS, NO_CALL, READERS, TARGET_MIX
from tests.printed.titles import METRICS, RATERS

BEFORE_AND_AFTER = {"Original": "target", "Prior-corrected": "recalibrated"}
UNSCORED = {"No reference diagnosis": "no_reference", "Diagnosis not reached": "unknown"}


def test_before_and_after_recalibration(full):
    titles = ["Macro AUROC", "Scaled Brier score", "Log loss", "Top-prediction O:E", "Balanced accuracy"]
    for cohort, model, (name, view) in product(COHORTS, MODELS, BEFORE_AND_AFTER.items()):
        full.check_row(
            "recalibration", (f"{model}, {cohort}", name), Key("", model, cohort, view=view), *titles
        )


def test_recalibration_by_class(full):
    anchors = {"internal": "class-recalibration", "external": "class-recalibration-2"}
    for cohort, label, title in product(COHORTS, CLASSES, ["O:E", "Calibration intercept"]):
        for name, view in BEFORE_AND_AFTER.items():
            key = Key(METRICS[title], "new", cohort, label, view=view)
            full.check(anchors[cohort], label, (title, name), key)


@pytest.mark.parametrize("cohort", COHORTS)
def test_expected_cost(full, cohort):
    keys = {
        name: Key("", RATERS[name], cohort) for name in [*MODELS, "Average reader", "Average aided reader"]
    }
    keys |= {
        f"{model}, least-cost predictions": Key("", model, cohort, view="least_cost") for model in MODELS
    }
    for name, key in keys.items():
        full.check_row("costs", (cohort, name), key, "Expected cost", "Accuracy")
    cheapest = COSTS.loc[full.oracle.rows(cohort)["truth"], CLASSES].mean().idxmin()
    row = cohort, f'Best constant answer (always "{cheapest}")'
    full.check("costs", row, "Expected cost", Key("constant_call_cost", "new", cohort))


def test_target_mix(full):
    titles = ["Accuracy", "Macro PPV", "Kappa", "Scaled Brier score", "Top-prediction O:E"]
    for cohort, (name, view) in product(COHORTS, {"Study mix": "", "Target mix": "target"}.items()):
        full.check_row("target-mix", (cohort, name), Key("", "new", cohort, view=view), *titles)


def test_target_mix_by_class(full):
    for cohort, label in product(COHORTS, CLASSES):
        row, key = (cohort, label), Key("", "new", cohort, label)
        full.check_counts("class-target-mix", row, ("Study mix", "Cases"), key.but(metric="prevalence"))
        full.check("class-target-mix", row, ("Study mix", "PPV"), key.but(metric="ppv"))
        assert (
            float(full.tables["class-target-mix"].cell(row, ("Target mix", "Prevalence")))
            == TARGET_MIX[label]
        )
        for title in ["PPV", "NPV", "O:E"]:
            under_target = key.but(metric=METRICS[title], view="target")
            full.check("class-target-mix", row, ("Target mix", title), under_target)


def test_families(full):
    for cohort, name in product(COHORTS, [*MODELS, "Average reader"]):
        row, key = (cohort, name), Key("", RATERS[name], cohort)
        for title in ["Accuracy", "Balanced accuracy"]:
            full.check("families", row, f"{title} by family", key.but(metric=METRICS[title], view="families"))
        if name in MODELS:
            full.check_row("families", row, key, "Errors within a family")


def test_each_family(full):
    for cohort in COHORTS:
        key = Key("", "new", cohort, "thoracic", view="families")
        full.check_row("each-family", (cohort, "thoracic"), key, "Sensitivity", "PPV", "AUROC", "O:E")


def test_abstention_of_each_rater_who_abstained(full):
    for cohort, rater in product(COHORTS, [*MODELS, *READERS]):
        row, key = (cohort, rater), Key("accuracy", rater, cohort)
        if (full.oracle.cases(key).call == NO_CALL).any():
            full.check_row("abstention", row, key, "Answer rate")
            full.check("abstention", row, "Accuracy, all cases", key)
            for title in ["Accuracy", "Balanced accuracy"]:
                answered = key.but(metric=METRICS[title], view="answered")
                full.check("abstention", row, f"{title}, answered", answered)


def test_abstention_by_class(full):
    for label in CLASSES:
        keys = [Key("answer_rate", "new", cohort, label) for cohort in COHORTS]
        if all(full.value(key) == 1 for key in keys):
            assert label not in full.tables["class-abstention"].names()
            continue
        for key in keys:
            full.check("class-abstention", label, key.cohort, key)


@pytest.mark.parametrize("cohort", COHORTS)
def test_bounds_on_accuracy(full, cohort):
    key = Key("accuracy", "new", cohort)
    full.check("accuracy-bounds", cohort, "Cases not scored", key.but(metric="no_reference_rate"))
    full.check("accuracy-bounds", cohort, "Accuracy as scored", key)
    full.check("accuracy-bounds", cohort, "If all were incorrect", key.but(view="worst_case"))
    full.check("accuracy-bounds", cohort, "If all were correct", key.but(view="best_case"))


def test_unscored_cases(full):
    for cohort, (name, view) in product(COHORTS, UNSCORED.items()):
        row, key = (cohort, name), Key("mean_confidence", "new", cohort, view=view)
        full.check_row("unscored", row, key, "Answer rate", "Mean confidence")
        full.check(
            "unscored", row, "Confidence, minus that of scored cases", key.but(view=f"{view} - scored")
        )


def test_calls_on_unscored_cases(full):
    for label in CLASSES:
        keys = {
            (cohort, name): Key("alert_rate", "new", cohort, label, view=view)
            for cohort, (name, view) in product(COHORTS, UNSCORED.items())
        }
        if any(map(full.value, keys.values())):
            for column, key in keys.items():
                full.check_counts("unscored-calls", label, column, key)
