"""A pass mark on any row, the cases that would settle it, and the verdict."""

import numpy as np
import pytest
from click.testing import CliRunner

import clineval
from clineval import InputError
from clineval.cli import main
from clineval.questions.verdict.results import PassMark
from tests.choices.studies import evaluated, two_cohorts, with_old_model
from tests.helpers import row, with_readers
from tests.printed.textbook import clopper_pearson

OPTIONS = {
    "models": {"new": "p_{}", "old": "old_{}"},
    "readers": ["dr0", "dr1"],
    "by": "sex",
    "aim": {"accuracy": 0.9},
}
# Each key, with the keys of its row in the results.
ROWS = {
    "accuracy": {"view": "locked"},
    "answer_rate": {"metric": "answer_rate", "view": "locked"},
    "main/accuracy": {},
    "balanced_accuracy": {"metric": "balanced_accuracy"},
    "old/locked/accuracy": {"rater": "old", "view": "locked"},
    "locked/old/answer_rate": {"metric": "answer_rate", "rater": "old", "view": "locked"},
    "families/sensitivity:Gut": {"metric": "sensitivity", "label": "Gut", "view": "families"},
    "accuracy@tuning": {"group": "cohort=tuning", "view": "locked"},
    "main/accuracy@sex=F": {"group": "cohort=test; sex=F"},
    "accuracy@tuning; sex=M": {"group": "cohort=tuning; sex=M", "view": "locked"},
    "accuracy@tuning - test": {"group": "cohort=tuning - cohort=test"},
    "accuracy@sex=F - sex=M": {"group": "cohort=test; sex=F - cohort=test; sex=M"},
    "accuracy vs old": {"versus": "old"},
    "answer_rate vs old@test": {"metric": "answer_rate", "versus": "old", "view": "locked"},
    "sensitivity:lung@test vs readers": {"metric": "sensitivity", "label": "lung", "versus": "readers"},
    "accuracy vs dr1": {"versus": "dr1"},
    "net_benefit:lung at 0.1": {"metric": "net_benefit", "label": "lung", "threshold": 0.1},
    "oe_ratio:lung <": {"metric": "oe_ratio", "label": "lung"},
}


@pytest.fixture(scope="module")
def table():
    return with_readers(with_old_model(two_cohorts()), [0.8, 0.7]).assign(sex=np.resize(["F", "M"], 900))


def test_each_key_finds_its_row(table):
    marks = dict.fromkeys([*ROWS, "old/accuracy vs new", "accuracy@sex=*"], 0.1)
    result = evaluated(table, pass_marks=marks, families={"Gut": ["colon", "kidney"]}, **OPTIONS)
    rows, (*judged, turned, women, men) = result.tidy(), result._results.get_outputs(PassMark)
    for (key, keys), mark in zip(ROWS.items(), judged, strict=True):
        expected = row(rows, **{"metric": "accuracy", "rater": "new", "group": "cohort=test"} | keys)
        assert mark.actual[2:5] == tuple(expected[["estimate", "conf_low", "conf_high"]]), key
        assert mark.at_least is not key.endswith("<")
    stored = row(rows, "accuracy", rater="new", versus="old", group="cohort=test")
    assert turned.actual[2:5] == tuple(-stored[["estimate", "conf_high", "conf_low"]])
    assert [each.actual.key.group.name for each in (women, men)] == ["F", "M"]


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("oe_ratio:lung", 'as in "oe_ratio:lung >"'),
        ("net_benefit:lung", 'write "net_benefit:lung at 0.1"'),
        ("accuracy vs new", "against itself"),
        ("accuracy vs olde", 'Did you mean "old"'),
        ("accuracy@sex=X", 'no cohort or subgroup "sex=X"'),
        ("target/accuracy", "gives no target/accuracy for new"),
        ("cut_off >", "no interval to judge"),
    ],
)
def test_a_key_without_a_row_is_refused(table, key, message):
    with pytest.raises(InputError, match=message):
        evaluated(table, pass_marks={key: 0.5}, **OPTIONS)


def counted(right, size, **options):
    calls = ["a"] * right + ["b"] * (size - right)
    return clineval.evaluate(
        truth=["a"] * size, predicted=calls, metrics="accuracy", replicates=20, **options
    )


@pytest.mark.parametrize(("right", "size", "mark"), [(95, 100, 0.9), (20, 20, 0.9), (42, 50, 0.9)])
def test_the_cases_needed_would_settle_the_mark_and_far_fewer_would_not(right, size, mark):
    def is_settled(cases):
        low, high = clopper_pearson(cases * right / size, cases)
        return not low < mark <= high

    result = counted(right, size, pass_marks={"accuracy": mark})
    more = result._results.get_outputs(PassMark)[0].more_cases
    assert (
        result.verdict == "not yet known" and is_settled(size + more) and not is_settled(size + 0.85 * more)
    )
    assert ("to fail" in str(result)) is (right / size < mark)


def test_an_estimate_on_the_mark_is_settled_by_no_number():
    assert "very many" in str(counted(90, 100, pass_marks={"accuracy": 0.9}))


def test_the_verdict(table):
    def verdict(cases=table, **options):
        return evaluated(cases, **{"aim": {"accuracy": 0.9}} | options).verdict

    assert verdict() is None
    assert verdict(pass_marks={"accuracy": 0.8, "answer_rate": 0.3}) == "go"
    assert verdict(pass_marks={"accuracy": 0.8, "answer_rate": 0.99}) == "no go"
    assert verdict(pass_marks={"accuracy@tuning": 0.8}) == "not yet known"
    assert verdict(table.drop(columns="cohort"), pass_marks={"accuracy": 0.8}) == "not yet known"
    for marks in ({"kappa": 0.1}, {"answer_rate": 0.3}):
        assert verdict(aim={"accuracy": 0.999}, pass_marks=marks) == "not yet known"


def test_require_pass_needs_a_go(table, tmp_path):
    def exit_code(cases):
        cases.to_csv(path := tmp_path / "cases.csv", index=False)
        flags = "--probabilities p_{} --cohort cohort --metrics accuracy --replicates 20 --aim accuracy=0.9"
        marks = ["--pass-marks", "accuracy=0.8", "--pass-marks", "oe_ratio:lung<=3", "--require-pass"]
        return (
            CliRunner()
            .invoke(main, ["summary", str(path), *flags.split(), *marks], catch_exceptions=False)
            .exit_code
        )

    cases = table[[name for name in table if not name.startswith(("old", "dr"))]]
    assert (exit_code(cases), exit_code(cases[cases["cohort"] == "tuning"])) == (0, 1)


def test_the_model_in_use_is_compared_among_very_many(table):
    calls = {f"m{place}": table["truth"].where(table.index % (place + 2) > 0, "lung") for place in range(12)}
    options = {
        "models": {name: name for name in calls},
        "select_by": "accuracy",
        "pass_marks": {"accuracy vs m0": 0},
    }
    assert evaluated(table[["truth", "cohort", "patient"]].assign(**calls), **options).verdict == "go"
