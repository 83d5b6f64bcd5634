"""What a report decides, against SciPy, statsmodels, scikit-learn and arithmetic on the raw table."""

import tomllib

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import accuracy_score, balanced_accuracy_score, brier_score_loss, f1_score
from statsmodels.stats.proportion import proportion_confint

from tests.printed.reading import assert_says, read_tables, reads
from tests.printed.simulation import Cohort, predict, stack
from tests.printed.small_studies import (
    GROUPS,
    READERS,
    THREE,
    evaluate,
    name_models,
    reader_table,
    scale,
)

QUICK = {"metrics": ["accuracy"], "formats": []}
TAIL = 0.025


def make_lock(table, folder, **options):
    """Return the choices for the one model, as locked.toml has them."""
    evaluate(table, **QUICK | options).report(folder)
    return tomllib.loads((folder / "locked.toml").read_text("utf-8"))["models"]["model"]


def repeat_slides(table, copies):
    """Return the table with each patient's slide so many times."""
    return stack(*(table.assign(case=table["case"] + str(copy)) for copy in range(copies)))


def count_allowed_errors(n_patients, aim):
    """Return the most errors with which the exact lower limit still reaches the aim."""
    errors = np.arange(n_patients)
    lower, _ = proportion_confint(n_patients - errors, n_patients, 2 * TAIL, method="beta")
    return errors[lower >= aim].max()


@pytest.fixture(scope="module")
def patients():
    """One slide from each patient."""
    return Cohort(scale(THREE, 4), 101).add_model(signal=2.2).table


@pytest.mark.parametrize("copies", [1, 3])
def test_class_thresholds_allow_the_errors_that_the_patients_do(patients, tmp_path, copies):
    aims = {"sensitivity:lung": 0.8, "specificity:colon": 0.9}
    locked = make_lock(repeat_slides(patients, copies), tmp_path, aim=aims)["class_thresholds"]

    lung = np.sort(patients.loc[patients["truth"] == "lung", "p_lung"])
    assert locked["lung"]["patients"] == len(lung)
    assert locked["lung"]["value"] == lung[count_allowed_errors(len(lung), 0.8)]

    others = np.sort(patients.loc[patients["truth"] != "colon", "p_colon"])[::-1]
    highest_negative = others[count_allowed_errors(len(others), 0.9)]
    assert locked["colon"]["patients"] == len(others)
    assert highest_negative < locked["colon"]["value"] <= others[others > highest_negative].min()


def test_more_slides_of_the_same_patients_change_no_choice(patients, tmp_path):
    aims = {"accuracy": 0.9, "ppv:colon": 0.85, "set_coverage": 0.9}
    one, three = (make_lock(repeat_slides(patients, n), tmp_path / str(n), aim=aims) for n in (1, 3))
    assert one["cut_off"]["patients"] == three["cut_off"]["patients"] == len(patients)
    # The candidates are spaced by the number of slides, so a cut-off may move to a neighbour.
    confidence = patients.filter(regex="^p_").max(axis=1)
    answered = [(confidence >= choices["cut_off"]["value"]).sum() for choices in (one, three)]
    assert answered[1] == pytest.approx(answered[0], rel=0.02)
    assert three["differential"]["value"] == pytest.approx(one["differential"]["value"], rel=0.02)
    assert three["class_thresholds"]["colon"]["patients"] == len(patients)


@pytest.mark.parametrize("copies", [1, 4])
def test_a_cut_off_is_the_lowest_that_a_binomial_test_of_patients_passes(tmp_path, copies):
    # Four levels of confidence, of 60 patients each. Counted as slides, the third level would pass too.
    confidence, errors = [0.95, 0.85, 0.75, 0.65], [0, 4, 9, 30]
    is_wrong = np.concatenate([np.arange(60) < count for count in errors])
    table = pd.DataFrame({"truth": np.where(is_wrong, "lung", "colon"), "p_colon": np.repeat(confidence, 60)})
    table = table.assign(p_lung=1 - table["p_colon"], patient=table.index, case=table.index.astype(str) + "-")
    sizes, wrong = 60 * np.arange(1, 5), np.cumsum(errors)
    by_patient, by_slide = (stats.binom.cdf(n * wrong, n * sizes, 0.1) for n in (1, 4))
    assert (by_patient[:2] < 0.05 / 4).all() and (by_patient[2:] > 0.05).all() and by_slide[2] < 0.05 / 4

    locked = make_lock(repeat_slides(table, copies), tmp_path, aim={"accuracy": 0.9})["cut_off"]
    assert (locked["value"], locked["patients"]) == (0.85, 240)


def test_too_few_patients_get_no_threshold_however_many_slides_they_have(patients, tmp_path):
    table = repeat_slides(patients.groupby("truth").head(20), 5)
    locked = make_lock(table, tmp_path, aim={"sensitivity:lung": 0.9})["class_thresholds"]["lung"]
    needed = next(n for n in range(1, 99) if proportion_confint(n, n, method="beta")[0] >= 0.9)
    assert locked == {"metric": "sensitivity", "aim": 0.9, "patients": 20, "patients_needed": needed}


def test_the_results_at_a_cut_off_are_those_of_the_slides_that_reach_it(tmp_path):
    tuning, test = Cohort(scale(THREE, 4), 102, "tuning", 3), Cohort(scale(THREE, 2), 103, "test", 3)
    table = stack(tuning.add_model(signal=2.4), test.add_model(signal=2.2))
    cut_off = make_lock(table, tmp_path, aim={"accuracy": 0.9}, formats=["text"])["cut_off"]["value"]
    answered = test.table[test.table.filter(regex="^p_").max(axis=1) >= cut_off]
    n_right = accuracy_score(answered["truth"], predict(answered), normalize=False)
    abstract = (tmp_path / "abstract.txt").read_text("utf-8")
    in_test = abstract.partition("in the test cohort (three classes). ")[2]
    assert "cohort" not in in_test
    for opening, count, total in [
        (
            "At the locked confidence cut-off, the answer rate of the model was",
            len(answered),
            len(test.table),
        ),
        ("Accuracy on the answered cases was", n_right, len(answered)),
    ]:
        assert_says(in_test, opening + " {} (", count / total)
        assert in_test.partition(opening)[2].partition(")")[0].endswith(f"; {count:.0f} of {total}")


def score_brier(table, model):
    return -sum(brier_score_loss(table["truth"] == label, table[f"{model}_{label}"]) for label in THREE)


MERITS = {
    "accuracy": lambda table, model: accuracy_score(table["truth"], predict(table, model)),
    "balanced_accuracy": lambda table, model: balanced_accuracy_score(table["truth"], predict(table, model)),
    "macro_f1": lambda table, model: f1_score(table["truth"], predict(table, model), average="macro"),
    "brier": score_brier,
}


def test_the_winner_is_the_best_in_the_tuning_cohort_by_the_metric_asked_for(tmp_path):
    tuning, test = (
        Cohort({"colon": 90, "lung": 20, "breast": 10}, 104, "tuning", 2),
        Cohort(THREE, 105, "test"),
    )
    tuning.add_model("poor", 0.8).add_model("usual", 1.3).add_model("even", 2.0, balanced=True)
    test.add_model("poor", 4).add_model("usual", 1).add_model("even", 1)
    models, winners = name_models("poor", "usual", "even"), set()
    names = dict(zip(MERITS, ["accuracy", "balanced accuracy", "macro F1", "Brier score"], strict=True))
    for metric, score in MERITS.items():
        result = evaluate(
            stack(test, tuning), models=models, select_by=metric, **QUICK | {"metrics": [metric]}
        )
        lock = tomllib.loads((result.report(tmp_path / metric) / "locked.toml").read_text("utf-8"))
        merits = {model: score(tuning.table, model) for model in models}
        assert lock["model"] == max(merits, key=merits.get), metric
        said = f"The best of three models by {names[metric]} was {lock['model']}."
        assert said in " ".join(result.findings())
        winners.add(lock["model"])
    assert winners == {"usual", "even"}


@pytest.mark.parametrize(
    ("limit", "shift", "verdict"),
    [(0, -0.001, "go"), (0, 0.001, "not yet known"), (1, -0.001, "not yet known"), (1, 0.001, "no go")],
)
def test_the_verdict_turns_at_the_exact_limits_of_the_worst_mark(patients, limit, shift, verdict):
    is_found = predict(patients)[patients["truth"] == "lung"] == "lung"
    limits = proportion_confint(is_found.sum(), len(is_found), method="beta")
    marks = {"accuracy": 0.5, "sensitivity:lung": round(limits[limit] + shift, 4)}
    result = evaluate(patients, pass_marks=marks, **QUICK)
    assert (result.verdict, result.passed) == (verdict, verdict == "go")


@pytest.mark.parametrize(("shift", "verdict"), [(-0.001, "go"), (0.001, "not yet known")])
def test_a_go_holds_with_the_missing_diagnoses_as_errors(patients, shift, verdict):
    table = patients.assign(truth=patients["truth"].where(patients.index >= 12))
    lower, _ = proportion_confint((predict(table) == table["truth"]).sum(), len(table), method="beta")
    assert evaluate(table, pass_marks={"accuracy": round(lower + shift, 4)}, **QUICK).verdict == verdict


@pytest.mark.parametrize(("shift", "is_shown"), [(0.002, True), (-0.002, False)])
def test_non_inferiority_turns_where_the_margin_passes_the_lower_limit(shift, is_shown):
    table = Cohort(scale(THREE, 2), 106).add_calls(model=2, ash=1.8, birch=2.4, cedar=2.2).table
    options = {"predicted": "model", "readers": READERS[:3], "primary_metric": "accuracy", **QUICK}
    difference = (
        evaluate(table, **options).tidy().query("versus == 'readers' and metric == 'accuracy'").iloc[0]
    )
    is_right = table[["model", *READERS[:3]]].eq(table["truth"], axis=0)
    gains = is_right["model"] - is_right[READERS[:3]].mean(axis=1)
    # With three readers the limit is about these readers, so it is near that of a paired t test.
    assert difference["estimate"] == pytest.approx(gains.mean())
    paired = stats.ttest_1samp(gains, 0).confidence_interval()
    assert difference["conf_low"] == pytest.approx(paired.low, abs=0.01)

    findings = " ".join(
        evaluate(table, margin=round(shift - difference["conf_low"], 4), **options).findings()
    )
    assert ("was non-inferior to" in findings, "not shown" in findings) == (is_shown, not is_shown)


@pytest.mark.parametrize(("row", "readers"), [("All pathologists", READERS), *GROUPS.items()])
def test_each_group_has_its_own_readers_time(report_of, row, readers):
    printed = read_tables(report_of("readers")[1] / "tables.xlsx")["reading-time"]
    alone, aided = (reader_table()[[f"{name}{arm}_seconds" for name in readers]] for arm in ("", "_ai"))
    means = [times.mean().mean() for times in (alone, aided)]
    typical = [stats.gmean(stats.gmean(times, nan_policy="omit")) for times in (alone, aided)]
    expected = {
        "Mean; the change is a difference": [*means, means[1] - means[0]],
        "Geometric mean; the change is a ratio": [*typical, typical[1] / typical[0]],
    }
    for subhead, values in expected.items():
        for column, value in zip(["Without aid", "With aid", "Change"], values, strict=True):
            cell = printed.cell((subhead, row), column)
            assert reads(cell.partition(" (")[0], "{}", value), f"{subhead}, {column}: {cell} is not {value}"
