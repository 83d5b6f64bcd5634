"""Weighted kappa's limits, and the readers' median grade. benchmarks/coverage/graded.py measures coverage."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import bootstrap
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import cohens_kappa

import clineval
from benchmarks.coverage import graded
from benchmarks.coverage.graded_bootstrap import weighted_kappas
from benchmarks.coverage.graded_worlds import World
from tests.helpers import limits, row, value

GRADES = list("12345")
KAPPAS = ["weighted_kappa", "linear_weighted_kappa", "pairwise_kappa", "pairwise_linear_kappa"]
READERS = [f"dr{index}" for index in range(6)]
# Reference grade by the model's grade: 90 cases, and no error of more than one grade.
NEAR_MISSES = np.array(
    [[18, 2, 0, 0, 0], [4, 19, 7, 0, 0], [0, 4, 12, 4, 0], [0, 0, 3, 5, 2], [0, 0, 0, 2, 8]]
)


def cases_of(counts):
    truth, predicted = np.repeat(np.indices(counts.shape).reshape(2, -1), counts.ravel(), axis=1) + 1
    return pd.DataFrame({"truth": truth, "predicted": predicted})


def graded_study():
    """The near misses, with six readers who are each one grade off in about a third of the cases."""
    table, rng = cases_of(NEAR_MISSES), np.random.default_rng(0)
    for name in READERS:
        table[name] = np.clip(table["truth"] + rng.choice([-1, 0, 1], len(table), p=[0.17, 0.66, 0.17]), 1, 5)
    return table


def evaluate(table, **options):
    usual = {"truth": "truth", "classes": GRADES, "ordered": True, "metrics": KAPPAS, "replicates": 1000}
    return clineval.evaluate(table, **usual | options)


def quadratic(truth, calls):
    return cohen_kappa_score(truth, calls, weights="quadratic")


def test_near_misses_have_limits_close_to_the_standard_ones():
    table, standard = cases_of(NEAR_MISSES), cohens_kappa(NEAR_MISSES, wt="quadratic")
    found = row(evaluate(table).tidy(), "weighted_kappa")
    assert found["estimate"] == approx(standard.kappa)
    assert 0.8 < found["conf_low"] < standard.kappa_low
    columns = (table["truth"], table["predicted"])
    textbook = bootstrap(
        columns, quadratic, paired=True, n_resamples=400, method="percentile", random_state=0
    )
    assert np.ptp(limits(found)) < 1.5 * np.ptp(textbook.confidence_interval)


def test_a_perfect_rater_is_not_taken_for_certain():
    low, high = limits(row(evaluate(cases_of(np.diag([10] * 5))).tidy(), "weighted_kappa"))
    # Chance disagreement is 4, so one error of two grades in 50 would give 0.98, and one of four 0.92.
    assert 0.92 < low < 0.98 and high == approx(1)


@pytest.mark.parametrize("classes", [["0", *GRADES], [*GRADES, "6", "7"]])
def test_an_unused_grade_changes_nothing(classes):
    table = graded_study().astype(str).assign(site=["x", "y"] * 45)
    table.loc[[3, 50], "predicted"] = "unsure"
    options = {"predicted": "predicted", "readers": READERS, "by": ["site"], "abstain": "unsure"}
    plain, declared = (
        evaluate(table, **options, classes=class_list).tidy() for class_list in (GRADES, classes)
    )
    assert plain["group"].str.contains(" - ").any() and "readers" in set(plain["versus"])
    pd.testing.assert_frame_equal(plain, declared, rtol=1e-5)


def test_no_call_is_off_by_the_range_of_the_grades_that_occur():
    table = pd.DataFrame({"truth": list("2234"), "predicted": ["2", "3", "3", None]})
    found = evaluate(table).tidy()
    # The range is 2. Each reference against the calls 2, 3, 3 and none sums to 6, 6, 5 and 10 squared grades.
    assert value(found, "weighted_kappa") == approx(1 - (1 + 4) / (27 / 4))
    assert value(found, "linear_weighted_kappa") == approx(1 - (1 + 2) / ((4 + 4 + 3 + 6) / 4))


def test_differences_of_near_misses_are_narrow():
    table = graded_study()
    found = evaluate(table, predicted="predicted", readers=READERS[:1]).tidy()
    textbook = bootstrap(
        (table["truth"], table["predicted"], table["dr0"]),
        lambda truth, first, second: quadratic(truth, first) - quadratic(truth, second),
        paired=True,
        n_resamples=300,
        method="percentile",
        random_state=0,
    )
    ours = limits(row(found, "weighted_kappa", rater="model", versus="dr0"))
    assert np.ptp(ours) < 1.5 * np.ptp(textbook.confidence_interval)


def one_gross_error():
    """Ten cases of each grade, and the last, of grade 5, is called 1."""
    table = cases_of(np.diag([10] * 5))
    table.loc[49, "predicted"] = 1
    return table


def assert_cut_to_sides(difference, first, second):
    assert difference["conf_low"] == approx(first["conf_low"] - second["conf_high"])
    assert difference["conf_high"] <= first["conf_high"] - second["conf_low"]
    assert difference["method"].endswith("cut to what the limits of the two sides allow")
    assert (difference["p_unadjusted"] < 0.05) == (difference["conf_high"] < 0)


def test_a_difference_between_raters_stays_within_its_sides():
    table = one_gross_error()
    result = evaluate(table.assign(dr0=table["truth"]), predicted="predicted", readers=["dr0"])
    keys = [{"rater": "model", "versus": "dr0"}, {"rater": "model"}, {"rater": "dr0"}]
    assert_cut_to_sides(*(row(result.tidy(), "weighted_kappa", **key) for key in keys))


def test_a_difference_between_groups_stays_within_its_sides():
    table = pd.concat([one_gross_error().assign(site="x"), cases_of(np.diag([10] * 5)).assign(site="y")])
    found = evaluate(table, cohort="site").tidy()
    groups = ("site=x - site=y", "site=x", "site=y")
    assert_cut_to_sides(*(row(found, "weighted_kappa", group=group) for group in groups))


def test_the_average_reader_allows_for_large_errors_below():
    table = graded_study()
    table.loc[0, READERS] = 5
    ours, published = (
        row(evaluate(table, readers=READERS, **interval_options).tidy(), "weighted_kappa", rater="readers")
        for interval_options in ({}, {"interval": "percentile"})
    )
    assert ours["estimate"] == approx(
        np.mean([quadratic(table["truth"], table[reader]) for reader in READERS])
    )
    assert ours["conf_low"] < published["conf_low"] - 0.03
    assert ours["conf_high"] == approx(published["conf_high"])
    assert ours["method"] == "Obuchowski-Rockette-Hillis, with a score lower limit"


@pytest.mark.parametrize(
    ("grades", "median"),
    [
        ("112355", "3"),
        ("122345", "2"),
        ("111233", "1"),
        ("222333", "3"),
        ("111555", "5"),
        ("11345-", "3"),
        ("4-----", "4"),
    ],
)
def test_the_vote_is_the_median_grade_whatever_the_truth(grades, median):
    calls = dict(zip(READERS, grades.replace("-", "x"), strict=True))
    table = pd.DataFrame({"truth": GRADES} | calls)
    table.loc[len(table)] = ["1", *"xxxxxx"]
    matrix = evaluate(table, readers=READERS, abstain="x", replicates=20).confusion("majority")
    assert matrix[median].sum() == len(GRADES) == matrix[GRADES].to_numpy().sum()


def test_tied_votes_leave_the_majority_above_every_reader():
    table = graded_study()
    ties = table[READERS].mode(axis=1).notna().sum(axis=1) > 1
    assert ties.sum() >= 4

    def median(grades):
        lower, upper = sorted(grades)[2:4]
        return lower if list(grades).count(lower) > list(grades).count(upper) else upper

    expected = quadratic(table["truth"], table[READERS].apply(median, axis=1))
    found = evaluate(table, readers=READERS).tidy()
    assert value(found, "weighted_kappa", rater="majority") == approx(expected)
    assert expected > max(quadratic(table["truth"], table[reader]) for reader in READERS)


def test_the_benchmarks_kappas_are_scikit_learns():
    truth, calls = cases_of(NEAR_MISSES).to_numpy().T
    weights = np.random.default_rng(0).random(len(truth))
    expected = [
        cohen_kappa_score(truth, calls, weights=weighting, sample_weight=weights)
        for weighting in ("quadratic", "linear")
    ]
    assert weighted_kappas(truth, calls, weights[:, None])[:, 0] == approx(expected)


def test_the_benchmark_judges_every_result():
    cells = graded.summarise(graded.simulate(World((0.3, 0.4, 0.3), 60, 0.5), range(2)))
    assert set(cells["result"]) == set(graded.RESULTS) and cells.notna().all(axis=None)
