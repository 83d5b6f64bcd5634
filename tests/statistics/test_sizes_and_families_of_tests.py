"""What is counted of each cohort and rater, how readers vote, and which p values are adjusted together."""

from math import nan

import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from clineval.api import pipeline
from clineval.engine.estimates import adjust_for_multiplicity, compute_spreads, find_direction
from clineval.engine.raters import add_majority_vote
from clineval.inputs.loading import load
from clineval.results.estimates import CaveatKind, Estimate, Key
from clineval.results.keys import Group, Level, RaterKey, make_test_group
from clineval.results.metrics import GROUP_TEST, Method, Metric
from tests.document.spelled import spelled, with_probabilities

QUICK = {"replicates": 20, "metrics": ["accuracy"]}
NORTH, SOUTH = Level("site", "N"), Level("site", "S")


@pytest.fixture(scope="module")
def results():
    """Lee read only in the north. "u" is a diagnosis that was not reached, and "x" an abstention."""
    table = spelled(
        site="NNNNNNNN NNN SSSSS",
        sex="FFFMMMMM FFM FFFFF",
        patient="ppqrrrst ijk vvwyz",
        truth="aaaabbbc aaa aabbb",
        old="axaabbxc aaa aabba",
        Kim="aa---b-- a-- abb--",
        Lee="-ab--x-- --- -----",
    )
    table = with_probabilities(table, "abaabcbc aaa ababb")
    table.loc[8:10, "truth"] = [None, None, "u"]
    options = {"models": {"old": {"predicted": "old"}, "new": {"probabilities": "p_{}"}}, "lead": "new"}
    options |= {"readers": ["Kim", "Lee"], "abstain": ["x"], "unknown": ["u"], "cohort": "site", "by": "sex"}
    return pipeline.run(table, QUICK | options | {"patient": "patient"})[0]


def test_a_cohort_counts_its_entered_scored_and_read_cases_apart(results):
    north, south = results.cohorts
    assert tuple(results.size) == (16, 12, {"a": 6, "b": 6, "c": 1})
    assert tuple(north.entered) == (11, 8, {"a": 4, "b": 3, "c": 1})
    assert tuple(north.size) == (8, 5, {"a": 4, "b": 3, "c": 1})
    assert (north.unscored, south.unscored) == (
        {"no_reference": 2, "unknown": 1},
        {"no_reference": 0, "unknown": 0},
    )
    assert tuple(north.read) == (4, 3, {"a": 3, "b": 1})
    assert tuple(south.read) == (3, 2, {"a": 2, "b": 1})
    assert tuple(north.with_two_calls) == (7, 4, {"a": 4, "b": 2, "c": 1})


def test_subgroups_are_of_the_scored_cases_and_a_reader_has_only_their_own(results):
    def sizes(by_group):
        return {group.name: size[:2] for group, size in by_group.items()}

    north, south = results.cohorts
    assert sizes(north.subgroups["sex"]) == {"F": (3, 2), "M": (5, 3)}
    assert sizes(south.subgroups["sex"]) == {"F": (5, 4)}
    assert sizes(north.get_rater("Reader 1").subgroups) == {"F": (2, 1), "M": (1, 1)}
    assert sizes(north.get_rater("Reader 2").subgroups) == {"F": (2, 2), "M": (1, 1)}
    assert tuple(north.get_rater("Reader 1").size) == (3, 2, {"a": 2, "b": 1})


def test_the_facts_of_a_rater_are_those_of_the_cohort(results):
    north, south = results.cohorts
    assert (north.models, north.readers, south.readers) == (
        ("new", "old"),
        ["Reader 1", "Reader 2"],
        ["Reader 1"],
    )
    assert [rater.name for rater in north.raters if rater.abstains] == ["old", "Reader 2"]
    assert not any(rater.abstains for rater in south.raters)
    assert [rater.name for rater in north.raters if rater.has_probabilities] == ["new"]
    assert not any(rater.has_raw_scores or rater.has_confidence_alone for rater in north.raters)
    assert results.list_raters("reader") == north.readers and south.get_rater("Reader 2") is None
    assert results.get_cohort(Group(SOUTH, Level("sex", "F"))) is south


def test_a_matrix_counts_the_cases_that_its_rater_had_and_lacked(results):
    matrix = results.matrices[RaterKey("Reader 2", Group(NORTH))]
    assert (matrix.total, matrix.right, matrix.wrong, matrix.no_call, matrix.not_given) == (3, 1, 1, 1, 5)
    assert tuple(matrix.size) == (3, 3, {"a": 2, "b": 1})
    assert matrix.used_classes == {"a": 2, "b": 1}
    assert matrix.row_shares.tolist() == [[0.5, 0.5, 0, 0], [0, 0, 0, 1], [0, 0, 0, 0]]
    assert [tuple(each) for each in matrix.confusions] == [("a", "b", (1, 2), (1, 1))]


def test_a_row_rests_on_its_own_cases_and_patients(results):
    def counts(rater, **keys):
        row = results.estimates.get("accuracy", rater, group=Group(NORTH), **keys)
        return row.cases, row.n_patients, row.estimate

    assert counts("new") == (8, 5, 0.75)
    assert counts("Reader 1") == (3, 2, 1)
    assert counts("new", versus="Reader 1") == (3, 2, pytest.approx(-2 / 3))


def test_rows_are_in_the_order_of_the_cohorts_and_then_between_them(results):
    def place(key):
        is_between = key.minus_group and key.minus_group.cohort != key.group.cohort
        return 2 if is_between else {NORTH: 0, SOUTH: 1, None: 2}[key.group.cohort]

    places = [place(row.key) for row in results.estimates]
    assert places == sorted(places) and set(places) == {0, 1, 2}


READS = spelled(
    truth="abcd abcd ab",
    r1="aaab axx- ad",
    r2="aabb bxb- ad",
    r3="abdc dxx- ba",
    r4="cb-d d--- db",
)


@pytest.mark.parametrize(("ordered", "votes"), [(False, "a??b d?b- ad"), (True, "abbb d?b- ad")])
def test_the_vote_is_the_commonest_class_or_the_median_grade_with_the_higher_of_a_tie(ordered, votes):
    """In the votes, "?" is no call, and "-" a case that nobody read."""
    options = {"readers": ["r1", "r2", "r3", "r4"], "classes": list("abcd"), "abstain": ["x"]}
    study, _ = load(READS.assign(predicted="a"), ordered=ordered, **options)
    calls = add_majority_vote(study.cases).get_rater("majority").calls
    assert "".join("abcd-?"[call] for call in calls) == votes.replace(" ", "")


def pair(p_value, first, second, rater="m", metric="accuracy", scope="overall"):
    key = Key(metric, rater, group=first, minus_group=second)
    return Estimate(key, Metric(metric, "", "", scope), p_value=p_value, direction="higher")


def between(name):
    return Group(NORTH), Group(Level("site", name))


def within(name):
    return Group(NORTH, Level("sex", "F")), Group(NORTH, Level("sex", name))


def adjusted(row):
    caveat = row.get_caveat(CaveatKind.ADJUSTED_P)
    return caveat and pytest.approx(caveat.details)


def test_pairs_are_adjusted_by_rater_and_measure_and_apart_between_cohorts_and_subgroups():
    cohorts, subgroups = [0.01, 0.04, 0.3], [0.02, 0.06]
    rows = [pair(p, *between(str(p))) for p in cohorts] + [pair(p, *within(str(p))) for p in subgroups]
    alone = [
        pair(0.04, *between("S"), rater="other"),
        pair(0.04, *between("S"), metric="kappa"),
        pair(nan, *between("E")),
        *(pair(0.04, *between(name), metric="ppv", scope="class") for name in "SE"),
    ]
    found = adjust_for_multiplicity(rows + alone, 0.95)
    expected = [
        (p, len(each)) for each in (cohorts, subgroups) for p in multipletests(each, method="holm")[1]
    ]
    assert [adjusted(row) for row in found[:5]] == expected
    assert [row.p_value for row in found[:5]] == cohorts + subgroups
    assert [row.direction for row in found[:5]] == ["higher", "", "", "higher", ""]
    assert all(row is before for row, before in zip(found[5:], alone, strict=True))
    at_ninety = adjust_for_multiplicity(rows, 0.9)
    assert [row.direction for row in at_ninety] == ["higher", "higher", "", "higher", "higher"]


def test_a_rater_with_stratified_tests_has_those_adjusted_and_no_pairs():
    def stratified(p_value, column, cohort):
        return pair(p_value, make_test_group(column, cohort), None, metric=GROUP_TEST)

    rows = [stratified(0.01, "sex", NORTH), stratified(0.2, "sex", SOUTH), stratified(0.03, "site", None)]
    rows += [pair(0.04, *between(name), rater=rater) for rater in ("m", "other") for name in "SE"]
    found = adjust_for_multiplicity(rows, 0.95)
    assert [adjusted(row) for row in found] == [(0.02, 2), (0.2, 2), None, None, None, (0.08, 2), (0.08, 2)]
    assert [row.p_value for row in found[:3]] == pytest.approx([0.02, 0.2, 0.03])
    assert [Method.HOLM_OVER_TESTS in row.methods for row in found] == [True] * 2 + [False] * 5


@pytest.mark.parametrize(
    ("low", "high", "direction"),
    [(0.1, 0.2, "higher"), (-0.2, -0.1, "lower"), (0, 0.2, ""), (-0.2, 0, ""), (-1, 1, ""), (nan, nan, "")],
)
def test_an_interval_that_touches_zero_has_no_direction(low, high, direction):
    assert find_direction(low, high) == direction


def test_a_spread_is_over_the_runs_that_have_a_value_and_needs_two():
    values = np.array([[0.2, nan, nan, 0.1], [0.9, 0.5, 0.3, 0.1], [0.4, 0.7, nan, 0.1]])
    with np.errstate(all="ignore"):
        whole, partly, once, constant = compute_spreads(values)
    assert whole == pytest.approx((0.5, 0.13**0.5, 0.2, 0.9))
    assert partly == pytest.approx((0.6, 0.02**0.5, 0.5, 0.7))
    assert once is None and constant.sd == 0
