"""Whether a published figure holds, and which other definition would give it."""

import numpy as np
import pytest
from sklearn.metrics import log_loss

from clineval import InputError
from tests.verdict.by_hand import counted, evaluate, join, scored

HOLDS, FAILS = ("Holds", ""), ("Does not hold", "")
TWO_MODELS = join(scored(100, 25, model="new"), scored(100, 20, model="old"))


def judge(table, claims, **options):
    """Each claim's verdict, with the definitions that would fit it."""
    found = evaluate(table, claims=claims, **options).table("claims")
    fits = found.get("The stated figure would fit", [""] * len(found))
    return list(zip(found["Verdict"], fits, strict=True))


def with_probabilities(table):
    p_a = np.where(table["predicted"] == "a", 0.9, 0.1)
    return table.assign(p_a=p_a, p_b=1 - p_a)


class TestRuns:
    runs = [with_probabilities(scored(50, errors, run=errors)) for errors in (10, 5, 21)]  # noqa: RUF012
    table = join(*runs)

    def test_the_best_run_has_the_lowest_loss_and_the_highest_accuracy(self):
        losses = [log_loss(run["truth"], run[["p_a", "p_b"]]) for run in self.runs]
        best = {"log_loss": f"{min(losses):.3f}", "accuracy": "0.90"}
        worst = {"log_loss": f"{max(losses):.3f}", "accuracy": "0.58"}
        assert judge(self.table, best) == [("Does not hold", "the best run")] * 2
        assert judge(self.table, worst) == [FAILS] * 2

    def test_no_run_is_best_where_neither_way_is_better(self):
        # The runs expect 25, 24.2 and 24.2 cases of a, and there are 25.
        for stated in ("1.000", f"{25 / 24.2:.3f}"):
            ((verdict, fits),) = judge(self.table, {"oe_ratio:a": stated})
            assert verdict == "Does not hold" and "best run" not in fits


def test_other_definitions_are_of_the_whole_cohort_and_so_explain_no_part_of_it():
    rows = [(40, "a", "a"), (10, "b", "b"), (10, "b", "a"), (20, "c", "c"), (20, "c", None)]
    table = counted(*rows).assign(sex=lambda table: np.where(table["case"] % 20 < 7, "F", "M"))
    table = join(table.assign(model="new"), table.assign(model="old", predicted="a"))
    macro = f"{(1 + 0.5 + 0.5) / 3:.3f}"
    keys = ["accuracy", "accuracy@sex=F", "answered/accuracy", "accuracy vs old"]
    whole, *parts = judge(table, dict.fromkeys(keys, macro), by="sex", rater="model", lead="new")
    assert whole[1].startswith("the macro average") and parts == [FAILS] * 3


@pytest.mark.parametrize(
    ("stated", "holds"),
    [("-0.05", True), ("−5%", True), ("-5.0", True), ("-5", True), ("5.0", False), ("-6", False)],
)
def test_a_negative_difference_may_be_in_points(stated, holds):
    found = judge(TWO_MODELS, {"accuracy vs old": stated}, rater="model", lead="new")
    assert found == [HOLDS if holds else FAILS]


def test_a_figure_beyond_1_is_no_percentage_where_the_measure_can_reach_it():
    table = with_probabilities(scored(100, 80))
    # The log loss is 1.863. The Brier score is 0.8 * 1.62 + 0.2 * 0.02 = 1.3, against 0.5 for the class mix.
    assert (
        judge(table, {"log_loss": "1.86", "scaled_brier": "-1.6"}, accept="mismatched_classes") == [HOLDS] * 2
    )
    assert judge(table, {"log_loss": "2", "accuracy": "20"}, accept="mismatched_classes") == [HOLDS] * 2


def test_a_proportion_of_1_was_not_rounded_to_a_whole_number():
    assert judge(scored(100, 4), {"accuracy": "1"})[0][0] == "Does not hold"


def test_an_undefined_result_bears_out_no_claim():
    assert judge(counted((30, "a", "b"), (30, "b", "b")), {"ppv:a": "0.9"}) == [FAILS]


def test_a_claim_about_a_rater_with_no_matrix():
    table = scored(100, 10).assign(dr1=scored(100, 20)["predicted"], dr2=scored(100, 30)["predicted"])
    assert judge(table, {"readers/accuracy": "0.75"}, readers=["dr1", "dr2"]) == [HOLDS]
    assert judge(table, {"readers/accuracy": "0.90"}, readers=["dr1", "dr2"]) == [FAILS]


@pytest.mark.parametrize("stated", ["high", "inf", "0.8 (0.7, 0.9)"])
def test_a_claim_must_be_one_number(stated):
    with pytest.raises(InputError, match=r'"accuracy" must be a number such as 0\.84 or 84%'):
        judge(scored(20), {"accuracy": stated})


def test_a_claim_must_name_one_of_several_cohorts():
    table = join(scored(20, 2, cohort="north"), scored(20, 4, 100, cohort="south"))
    with pytest.raises(InputError, match='say which cohort "accuracy" is about, as in accuracy@north'):
        judge(table, {"accuracy": "0.9"}, cohort="cohort")
    assert judge(table, {"accuracy@south": "0.80"}, cohort="cohort") == [HOLDS]


def test_a_claim_about_every_subgroup_is_shown_a_key_that_works():
    table = scored(80, 8, site=["north", "south"] * 40)
    with pytest.raises(InputError, match=r"as in accuracy@site=north\.$"):
        evaluate(table, by="site", claims={"accuracy@site=*": 0.9})
    evaluate(table, by="site", claims={"accuracy@site=north": 0.9})
