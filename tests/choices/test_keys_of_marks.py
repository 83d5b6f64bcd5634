"""The row at which the key of a pass mark points, and what is said if there is none."""

import numpy as np
import pandas as pd
import pytest

import clineval
from clineval import InputError
from clineval.questions.verdict.results import PassMark


def calls(right):
    """Twenty cases in each group, of which the first few are called rightly."""
    truth = np.resize(["lung", "colon"], 20)
    return np.concatenate([np.where(np.arange(20) < count, truth, np.roll(truth, 1)) for count in right])


TABLE = pd.DataFrame(
    {
        "case": range(80),
        "truth": calls([20] * 4),
        "predicted": calls([19, 12, 16, 6]),
        "site": np.repeat(["North", "South"], 40),
        "sex": np.repeat(list("FMFM"), 20),
    }
)


def evaluate(table=TABLE, **options):
    return clineval.evaluate(table, **{"replicates": 20, "metrics": ["accuracy"]} | options)


def judged(keys, table=TABLE, **options):
    result = evaluate(table, pass_marks=dict.fromkeys(keys, 0.1), **options)
    return [mark.actual for mark in result._results.get_outputs(PassMark)]


def refusal(key, table=TABLE, **options):
    with pytest.raises(InputError) as raised:
        judged([key], table, **options)
    return str(raised.value)


@pytest.mark.parametrize(
    ("key", "remedy"),
    [
        ("accuracy:lung", "accuracy is not given by class: write accuracy."),
        ("sensitivity", "sensitivity needs a class: write sensitivity:CLASS."),
        ("accuracy at 0.2", "accuracy has no threshold."),
        ("net_benefit:lung", 'net_benefit depends on a threshold: write "net_benefit:lung at 0.1".'),
    ],
)
def test_a_key_with_a_part_too_many_or_too_few_is_told_which(key, remedy):
    assert refusal(key) == f'pass_marks: in "{key}", {remedy}'


@pytest.mark.parametrize(
    ("group", "options", "hint"),
    [
        ("Zzz", {"cohort": "site"}, " The cohorts are North, South."),
        ("Nort", {"cohort": "site"}, ' Did you mean "North"?'),
        ("Zzz", {}, ""),
    ],
)
def test_an_unknown_group_gets_the_nearest_name_or_the_cohorts(group, options, hint):
    assert refusal(f"accuracy@{group}", **options) == (
        f'pass_marks: There is no cohort or subgroup "{group}" with a result for accuracy.{hint}'
    )


def test_a_cohort_is_suggested_only_to_a_key_that_names_none():
    table = TABLE.assign(dr=TABLE["truth"].where(TABLE["site"] == "North"))
    options = {"cohort": "site", "readers": ["dr"]}
    lacking = "the input gives no accuracy vs Reader 1 for model in site=South."
    hint = "Name a cohort, as in accuracy vs dr@COHORT."
    assert refusal("accuracy vs dr", table, **options).endswith(f"{lacking} {hint}")
    assert refusal("accuracy vs dr@South", table, **options).endswith(lacking)


def test_a_class_may_have_vs_in_its_name():
    table = TABLE.replace({"lung": "graft vs host"}).assign(dr=lambda table: table["truth"])
    alone, paired = judged(
        ["sensitivity:graft vs host", "sensitivity:graft vs host vs dr"], table, readers=["dr"]
    )
    assert (alone.numerator, alone.denominator) == (10 + 6 + 8 + 3, 40)
    assert paired.estimate == pytest.approx(27 / 40 - 1)


def test_a_difference_may_be_asked_for_either_way_round():
    first, second = judged(["accuracy@North - South", "accuracy@South - North"], cohort="site")
    assert (first.estimate, second.estimate) == pytest.approx((9 / 40, -9 / 40))
    assert (second.conf_low, second.conf_high) == (-first.conf_high, -first.conf_low)
    keys = ["accuracy@sex=F - sex=M", "accuracy@sex=M - sex=F"]
    assert [row.direction for row in judged(keys, by="sex")] == ["higher", "lower"]


def test_the_wildcard_is_each_class_that_the_subgroup_has():
    table = TABLE.copy()
    table.loc[[0, 2], "truth"] = "ovary"
    for sex, classes in {"F": ["colon", "lung", "ovary"], "M": ["colon", "lung"]}.items():
        assert (
            sorted(row.key.label for row in judged([f"sensitivity:*@sex={sex}"], table, by="sex")) == classes
        )


def test_a_cohort_with_no_diagnosis_is_refused():
    table = TABLE.assign(truth=TABLE["truth"].where(TABLE["site"] == "North"))
    with pytest.raises(InputError, match=r"No case of site=South has a reference diagnosis\. Leave that"):
        evaluate(table, cohort="site")


def test_metrics_that_the_input_cannot_give_are_refused():
    with pytest.raises(InputError, match="gives none of the metrics asked for: auroc, brier"):
        evaluate(metrics=["auroc", "brier"])


def test_tune_on_makes_a_lock_apply_to_a_lone_cohort():
    options = {"models": {"a": "predicted", "b": "other"}, "select_by": "accuracy", "cohort": "site"}
    table = TABLE[:40].assign(other=calls([10, 10]))
    for tune_on, is_locked in {"North": True, None: False}.items():
        (cohort,) = evaluate(table, tune_on=tune_on, **options)._results.cohorts
        assert ("locked" in cohort.views) == is_locked


def test_of_many_models_only_the_leader_and_the_rival_in_a_mark_are_compared():
    names = [f"m{letter}" for letter in "abcdefghijk"]
    table = TABLE[:20].assign(**{name: calls([20 - place]) for place, name in enumerate(names)})
    options = {"models": {name: name for name in names}, "pass_marks": {"accuracy": 0, "accuracy vs md": 0}}
    rows = evaluate(table, **options).tidy().query("versus != ''")
    assert rows[["rater", "versus", "estimate"]].values.tolist() == [["ma", "md", pytest.approx(3 / 20)]]
