"""Models against readers and each other, and agreement."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import balanced_accuracy_score, cohen_kappa_score
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.inter_rater import aggregate_raters, cohens_kappa, fleiss_kappa
from statsmodels.stats.multitest import multipletests

import clineval
from clineval.intervals.analytic import sign_flip_p_value
from tests.helpers import CLASSES, limits, row, simulated, tidy, value, with_readers


def names(count):
    return [f"dr{index}" for index in range(count)]


def jackknifed_differences(table, readers):
    right = (table[["predicted", *readers]].to_numpy() == table[["truth"]].to_numpy()).astype(float)
    read = table[readers].notna().to_numpy()

    def differences(rows):
        return ((right[:, :1] - right[:, 1:]) * read)[rows].sum(axis=0) / read[rows].sum(axis=0)

    patients = table["patient"].unique()
    left_out = np.array([differences((table["patient"] != patient).to_numpy()) for patient in patients])
    return differences(slice(None)), np.cov(left_out.T, bias=True) * (len(patients) - 1)


@pytest.fixture(scope="module")
def partly_read():
    table = with_readers(simulated(150, slides=True), [0.5, 0.6, 0.7, 0.8, 0.9])
    table[names(5)] = table[names(5)].mask(np.random.default_rng(2).random((len(table), 5)) < 0.3)
    return table


def test_five_readers_are_a_sample(partly_read):
    d, covariance = jackknifed_differences(partly_read, names(5))
    pooled = d.var(ddof=1) + 5 * max(covariance[~np.eye(5, dtype=bool)].mean(), 0)
    spread = stats.t(4 * (pooled / d.var(ddof=1)) ** 2, d.mean(), np.sqrt(pooled / 5))
    found = row(
        tidy(partly_read, readers=names(5), metrics="accuracy"), "accuracy", rater="model", versus="readers"
    )
    assert limits(found) == approx(spread.interval(0.95))
    assert found["p_value"] == approx(2 * min(spread.cdf(0), spread.sf(0)))


def test_fewer_readers_are_fixed_and_the_output_says_so(partly_read):
    d, covariance = jackknifed_differences(partly_read, names(3))
    result = clineval.evaluate(partly_read, readers=names(3), replicates=50)
    found = row(result.tidy(), "accuracy", rater="model", versus="readers")
    assert limits(found) == approx(stats.norm(d.mean(), np.sqrt(covariance.mean())).interval(0.95))
    assert "these readers" in found["method"]
    assert "these" in " ".join(result.findings())


def test_a_macro_difference_uses_the_cases_that_each_reader_read(partly_read):
    found = tidy(partly_read, readers=names(5), metrics="balanced_accuracy")
    read = [partly_read.dropna(subset=name) for name in names(5)]
    expected = [
        balanced_accuracy_score(rows["truth"], rows["predicted"])
        - balanced_accuracy_score(rows["truth"], rows[name])
        for name, rows in zip(names(5), read, strict=True)
    ]
    assert value(found, "balanced_accuracy", rater="model", versus="readers") == approx(np.mean(expected))


def test_identical_readers_a_one_case_class_and_a_class_that_one_never_saw():
    truth = list("aaaaabbbbc")
    table = pd.DataFrame({"truth": truth, "predicted": truth, **dict.fromkeys(names(5), truth)})
    table.loc[9, "dr4"] = None
    found = tidy(table, readers=names(5)).query("versus == 'readers' and metric != 'pairwise_kappa'")
    assert (found["estimate"] == 0).all()
    assert ((found["conf_low"] < 0) & (found["conf_high"] > 0) & (found["p_value"] == 1)).all()
    assert "mean of 4 readers" in row(found, "sensitivity", "c", versus="readers")["note"]


@pytest.mark.parametrize(
    ("margin", "verdict"), [(0.3, "non-inferior at"), (0.01, "non-inferiority not shown")]
)
def test_non_inferiority_is_read_from_the_lower_limit(partly_read, margin, verdict):
    found = tidy(partly_read, readers=names(5), metrics="accuracy", margin=margin)
    difference = row(found, "accuracy", rater="model", versus="readers")
    assert -0.3 < difference["conf_low"] < -0.01
    assert verdict in difference["note"]


def test_the_vote_ignores_abstentions_and_a_tie_is_no_call():
    table = pd.DataFrame(
        {
            "truth": list("aaab"),
            "dr0": ["a", "a", "Don't know", None],
            "dr1": ["a", "b", "a", None],
            "dr2": ["b", None, "Don't know", None],
        }
    )
    matrix = clineval.evaluate(table, readers=names(3), replicates=50).confusion("majority")
    assert matrix.loc["a"].to_dict() == {"a": 2, "b": 0, "(no call)": 1}
    assert matrix.loc["b"].sum() == 0


def test_mcnemar_and_holm():
    table = with_readers(simulated(300), [0.5])
    found = tidy(table, readers="dr0")

    def exact_p(rows):
        return mcnemar(pd.crosstab(rows["predicted"] == rows["truth"], rows["dr0"] == rows["truth"])).pvalue

    assert row(found, "accuracy", rater="model", versus="dr0")["p_value"] == approx(exact_p(table))
    adjusted = multipletests([exact_p(table[table["truth"] == name]) for name in CLASSES], method="holm")[1]
    assert [row(found, "sensitivity", name, versus="dr0")["p_value"] for name in CLASSES] == approx(adjusted)


def test_the_sign_flip_test_swaps_whole_patients():
    # Of the 16 ways to sign 3, 2, 1, 1, the sums 7, 5, 5 and their negatives are as far from 0 as 5.
    assert sign_flip_p_value(np.array([3, 2, 1, -1, 0])) == approx(6 / 16)
    assert sign_flip_p_value(np.array([0, 0])) == 1


def test_net_benefit_treats_a_call_as_a_fixed_test():
    table = pd.DataFrame({"truth": list("1100"), "p_1": [0.9, 0.1, 0.1, 0.1], "dr": list("1110")})
    found = tidy(table, readers="dr")
    assert value(found, "net_benefit", "1", 0.2, rater="dr") == approx(2 / 4 - 1 / 4 / 4)
    assert value(found, "net_benefit", "1", 0.2, rater="model", versus="dr") == approx(1 / 4 - 7 / 16)


def test_aid_turns_calls_both_ways():
    table = pd.DataFrame(
        {
            "truth": list("aabb"),
            "x": list("abab"),
            "x_ai": list("aaba"),
            "y": ["b", "a", "b", None],
            "y_ai": list("aabb"),
        }
    )
    found = tidy(table, readers=["x", "y"], aided={"x": "x_ai", "y": "y_ai"})
    pair = {"rater": "aided", "versus": "readers"}
    assert value(found, "accuracy", **pair) == approx((1 / 4 + 1 / 3) / 2)
    assert tuple(row(found, "wrong_to_right", **pair)[["numerator", "denominator"]]) == (3, 7)
    assert row(found, "right_to_wrong", **pair)["numerator"] == 1


def test_a_ranked_differential_is_compared_with_the_models_ranking():
    table = pd.DataFrame(
        {"truth": list("abc"), "dr": ["b;a", "b", "a;b"], "p_a": 0.5, "p_b": 0.3, "p_c": 0.2}
    )
    found = tidy(table, readers="dr", ranked=";")
    assert row(found, "top2_accuracy", rater="dr")["numerator"] == 2
    assert value(found, "top2_accuracy", rater="model", versus="readers") == 0


def test_agreement_needs_no_reference_and_then_speaks_of_nothing_else():
    table = with_readers(simulated(120), [0.6, 0.7, 0.8])[names(3)]
    result = clineval.evaluate(table, readers=names(3), replicates=100)
    found = result.tidy()
    assert value(found, "fleiss_kappa") == approx(fleiss_kappa(aggregate_raters(table.to_numpy(str))[0]))
    assert value(found, "fleiss_kappa", "lung") == approx(fleiss_kappa(aggregate_raters(table == "lung")[0]))
    assert value(found, "pairwise_kappa", rater="dr0", versus="dr2") == approx(
        cohen_kappa_score(table["dr0"], table["dr2"])
    )
    before, caveat, after = " ".join(str(result).lower().split()).partition("agreement and not accuracy")
    assert caveat and "accuracy" not in before + after
    ordered = tidy(table, readers=names(3), classes=CLASSES, ordered=True)
    quadratic = cohen_kappa_score(table["dr0"], table["dr2"], labels=CLASSES, weights="quadratic")
    assert value(ordered, "pairwise_kappa", rater="dr0", versus="dr2") == approx(quadratic)


def test_krippendorffs_own_example_with_missing_calls():
    """Four observers and twelve units, from Computing Krippendorff's Alpha-Reliability (2011): 0.743."""
    calls = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    table = pd.DataFrame(
        {
            name: [None if call == "." else call for call in text]
            for name, text in zip(names(4), calls, strict=True)
        }
    )
    assert value(tidy(table, readers=names(4)), "krippendorff_alpha") == approx(0.743, abs=5e-4)


def test_kappa_of_a_large_sample_has_the_classical_limits():
    table = with_readers(simulated(600), [0.7, 0.8])[names(2)]
    found = row(tidy(table, readers=names(2)), "pairwise_kappa", versus="dr1")
    expected = cohens_kappa(pd.crosstab(table["dr0"], table["dr1"]))
    assert (found["estimate"], *limits(found)) == approx(
        (expected.kappa, expected.kappa_low, expected.kappa_upp)
    )


def test_ac1_by_hand():
    table = pd.DataFrame({"dr0": list("aaaaaaaabb"), "dr1": list("aaaaaaabab")})
    chance = 2 * 0.8 * 0.2
    found = tidy(table, readers=names(2))
    assert value(found, "gwet_ac1") == approx((0.8 - chance) / (1 - chance))
    assert value(found, "specific_agreement", "b") == approx(2 * 1 / (2 + 2))


def test_a_difference_in_specificity_counts_the_other_classes_cases():
    found = tidy(truth=["a"] * 90 + ["b"] * 10, predicted=["a"] * 100, readers={"dr": ["b"] * 100})
    assert [row(found, name, "a", versus="dr")["denominator"] for name in ("sensitivity", "specificity")] == [
        90,
        10,
    ]


def test_a_reader_cannot_take_a_name_that_the_results_use():
    with pytest.raises(clineval.InputError, match="cannot be called"):
        tidy(truth=list("ab"), predicted=list("ab"), readers={"model": list("ab")})
