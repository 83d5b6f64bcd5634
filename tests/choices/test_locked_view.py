"""The results under the choices, against arithmetic on the table and the numbers in locked.toml."""

import numpy as np
import pandas as pd
import pytest

from clineval.questions.choices.results import DifferentialPair
from tests.choices.studies import TEST, evaluated, of_cohort, two_cohorts, with_old_model, written
from tests.helpers import CLASSES, COLUMNS, limits, row, value, with_readers, with_runs
from tests.printed.textbook import clopper_pearson

AIMS = {"accuracy": 0.9, "set_coverage": 0.9, "specificity:lung": 0.95, "sensitivity:kidney": 0.95}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    table, folder = two_cohorts(), tmp_path_factory.mktemp("locked")
    table["sex"] = np.resize(["F", "M"], len(table))
    result, lock = written(table, folder, aim=AIMS, by="sex", metrics=None)
    return result, lock["models"]["model"], *of_cohort(table, "test"), folder


def counts(found):
    return found["numerator"], found["denominator"]


def test_accuracy_is_among_the_answered_and_beside_their_share(study):
    result, choices, values, truth, _ = study
    rows, answered, right = (
        result.tidy(),
        values.max(axis=1) >= choices["cut_off"]["value"],
        values.argmax(axis=1) == truth,
    )
    assert value(rows, "cut_off", **TEST) == choices["cut_off"]["value"] and 100 < answered.sum() < 300
    assert counts(row(rows, "answer_rate", **TEST)) == (answered.sum(), 300)
    accuracy = row(rows, "accuracy", **TEST)
    assert limits(accuracy) == pytest.approx(clopper_pearson(right[answered].sum(), answered.sum()))
    assert "among the answered" in accuracy["note"] and "no test" not in accuracy["note"]
    assert "no test" in row(rows, "accuracy", group="cohort=tuning", view="locked")["note"]
    assert result.confusion(cohort="test", view="locked")["(no call)"].sum() == (~answered).sum()
    women = row(rows, "accuracy", view="locked", group="cohort=test; sex=F")
    assert counts(women) == ((right & answered)[::2].sum(), answered[::2].sum())


def test_a_class_with_a_threshold_is_scored_at_it_on_all_cases(study):
    result, choices, values, truth, _ = study
    rows, alert, own = result.tidy(), values[:, 1] >= choices["class_thresholds"]["lung"]["value"], truth == 1
    assert counts(row(rows, "sensitivity", "lung", **TEST)) == ((alert & own).sum(), own.sum())
    assert counts(row(rows, "specificity", "lung", **TEST)) == ((~alert & ~own).sum(), (~own).sum())
    assert counts(row(rows, "ppv", "lung", **TEST)) == ((alert & own).sum(), alert.sum())


def test_an_aim_that_was_not_shown_says_how_many_patients_it_would_take(study):
    result, choices, *_ = study
    assert "value" not in choices["class_thresholds"]["kidney"]
    found = row(result.tidy(), "sensitivity", "kidney", **TEST)
    assert np.isnan(found["estimate"]) and found["note"].endswith(
        "that would take about 72"
    )  # 0.95 ** 72 < 0.025
    assert any("For kidney, a sensitivity of 0.95 could not be shown" in each for each in result.findings())


def test_differentials_and_top_k_of_the_same_length(study):
    result, choices, values, truth, folder = study
    listed = (
        values / [choices["expected_shares"][name] for name in CLASSES] >= choices["differential"]["value"]
    )
    listed[np.arange(300), values.argmax(axis=1)] = True
    rows, holds, lengths = result.tidy(), listed[np.arange(300), truth], listed.sum(axis=1)
    assert counts(row(rows, "set_coverage", **TEST)) == (holds.sum(), 300)
    for metric, label in (("set_coverage", "kidney"), ("rare_set_coverage", "")):
        assert counts(row(rows, metric, label, **TEST)) == (holds[truth == 4].sum(), (truth == 4).sum())
    assert value(rows, "set_size", **TEST) == pytest.approx(lengths.mean())
    assert counts(row(rows, "single_set_rate", **TEST)) == ((lengths == 1).sum(), 300)
    rank, extra = (values > values[np.arange(300), truth][:, None]).sum(axis=1), lengths.mean() - 1
    assert 0 < extra < 1
    assert value(rows, "top_k_coverage", **TEST) == pytest.approx(
        np.mean(rank == 0) + extra * np.mean(rank == 1)
    )

    pair = next(
        each for each in result._results.get_outputs(DifferentialPair) if each.key.group.name == "test"
    )
    together = np.triu(listed.T.astype(int) @ listed, 1)
    both = listed[:, CLASSES.index(pair.first)] & listed[:, CLASSES.index(pair.second)]
    assert pair.of_lists == (together.max(), 300) == (both.sum(), 300)
    assert pair.holds_truth.part == np.isin(np.array(CLASSES)[truth[both]], [pair.first, pair.second]).sum()

    private = pd.read_excel(folder / "private" / "answers.xlsx", engine="openpyxl").query("Cohort == 'test'")
    assert [set(each.split("; ")) for each in private["Differential"]] == [
        set(np.array(CLASSES)[each]) for each in listed
    ]
    assert private["Patient"].iloc[0] == "test0"


def test_a_model_that_is_unsure_of_the_class_answers_with_the_family(tmp_path):
    table = two_cohorts(1500)
    # Colon and kidney cannot be told apart in a third of the cases.
    table.loc[::3, ["p_colon", "p_kidney"]] = np.outer(
        table.loc[::3, ["p_colon", "p_kidney"]].sum(axis=1), [0.49, 0.51]
    )
    result, lock = written(table, tmp_path, aim={"accuracy": 0.9}, families={"Abdomen": ["colon", "kidney"]})
    choices, (values, truth) = lock["models"]["model"], of_cohort(table, "test")
    sure = values.max(axis=1) >= choices["cut_off"]["value"]
    family = ~sure & (values[:, [0, 4]].sum(axis=1) >= max(choices["family_cut_offs"][0]["value"], 0.5))
    right, rows = np.isin(truth, [0, 4])[family].sum(), result.tidy()
    assert family.sum() > 10 and lock["families"] == [{"Abdomen": ["colon", "kidney"]}]
    assert counts(row(rows, "accuracy", **TEST | {"view": "locked_families"})) == (right, family.sum())
    in_all = right + (values.argmax(axis=1) == truth)[sure].sum(), family.sum() + sure.sum()
    assert counts(row(rows, "accuracy", **TEST | {"view": "locked_any"})) == in_all


def test_runs_share_a_cut_off_and_their_results_are_means(tmp_path):
    table = with_runs(two_cohorts().assign(predicted=""), noise=0.5)
    result, lock = written(table, tmp_path, aim={"accuracy": 0.9, "specificity:lung": 0.9}, case="case")
    choices, rows = lock["models"]["model"], result.tidy()
    of_runs = []
    for _, run in table.groupby("run"):
        values, truth = of_cohort(run, "test")
        answered = values.max(axis=1) >= choices["cut_off"]["value"]
        spared = values[truth != 1, 1] < choices["class_thresholds"]["lung"]["value"]
        of_runs.append([answered.mean(), (values.argmax(axis=1) == truth)[answered].mean(), spared.mean()])
    ours = [value(rows, *each, **TEST) for each in (["answer_rate"], ["accuracy"], ["specificity", "lung"])]
    assert ours == pytest.approx(np.mean(of_runs, axis=0)) and choices["runs"] == 3


def test_differences_under_the_choices():
    table = with_readers(with_old_model(two_cohorts()), [0.8, 0.7])
    options = {
        "models": {"new": "p_{}", "old": "old_{}"},
        "readers": ["dr0", "dr1"],
        "metrics": ["accuracy", "answer_rate"],
    }
    rows, test = evaluated(table, aim={"accuracy": 0.85}, **options).tidy(), table[table["cohort"] == "test"]
    new, old = (
        test[columns].max(axis=1) >= value(rows, "cut_off", rater=name, **TEST)
        for name, columns in (("new", COLUMNS), ("old", [f"old_{name}" for name in CLASSES]))
    )
    assert value(rows, "answer_rate", rater="new", versus="old", **TEST) == pytest.approx(
        new.mean() - old.mean()
    )
    own = test[new]
    lead = (own[COLUMNS].idxmax(axis=1).str[2:] == own["truth"]).mean() - own[["dr0", "dr1"]].eq(
        own["truth"], axis=0
    ).mean(axis=None)
    assert value(rows, "accuracy", rater="new", versus="readers", **TEST) == pytest.approx(lead)


def test_every_model_with_probabilities_has_the_curve():
    table = two_cohorts(60, 60)
    result, (values, _) = evaluated(table, metrics=None), of_cohort(table, "test")
    assert value(result.tidy(), "confident_share", threshold=0.9, group="cohort=test") == np.mean(
        values.max(axis=1) >= 0.9
    )
    assert "0.9" in [text.get_text() for axes in result.plot("abstention").axes for text in axes.texts]
