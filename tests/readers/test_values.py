"""Each answer against pandas and scikit-learn, and the panel's limits against the textbook's formulas."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import roc_auc_score

from tests.helpers import CLASSES, COLUMNS, limits, most_probable, row, value
from tests.readers.study import evaluated, side_by_side, simulate

CASES, READS = simulate(300, readers=10, share_read=1)
SCORES = [f"s_{name}" for name in CLASSES]
ABOUT = CASES.assign(advice=most_probable(CASES), top=CASES[COLUMNS].max(axis=1))
EVERY = READS.merge(ABOUT).assign(right=lambda reads: reads["call"] == reads["truth"])
ALONE, AIDED = (EVERY[EVERY["arm"] == arm].reset_index(drop=True) for arm in ("no AI", "AI"))
MODEL_RIGHT = ALONE["advice"] == ALONE["truth"]
GAIN = {"rater": "aided", "versus": "readers"}
BESIDE = {"rater": "model", "view": "with_readers"}
BETWEEN = "reader_groups=senior - reader_groups=junior"


@pytest.fixture(scope="module")
def found():
    table, options = side_by_side(CASES, READS, "list", ("confidence", "seconds", *SCORES))
    return evaluated(table, ranked=";", reader_scores="{reader}_s_{}", **options).tidy()


def by_case(values):
    """Cases by readers."""
    return ALONE.assign(value=values * 1.0).pivot(index="case", columns="reader", values="value")


def hillis(*panels):
    """The limits and p value of one panel's mean, or of the first's less the second's (Hillis 2007, 2014)."""
    covariances = np.cov(np.hstack(panels).T) / len(panels[0])
    sizes, means = np.array([each.shape[1] for each in panels]), [each.mean() for each in panels]
    spreads = np.array([each.var() for each in means]) / sizes
    blocks = [covariances[: sizes[0], : sizes[0]], covariances[sizes[0] :, sizes[0] :]][: len(panels)]
    shared = sum(each[~np.eye(len(each), dtype=bool)].mean() for each in blocks)
    difference = means[0].mean()
    if len(panels) > 1:
        shared -= 2 * covariances[: sizes[0], sizes[0] :].mean()
        difference -= means[1].mean()
    variance = spreads.sum() + max(shared, 0)
    t = stats.t(variance**2 / (spreads**2 / (sizes - 1)).sum(), difference, np.sqrt(variance))
    return difference, *t.interval(0.95), 2 * min(t.cdf(0), t.sf(0))


def assert_is_hillis(result, *panels):
    assert (result["estimate"], *limits(result), result["p_unadjusted"]) == approx(hillis(*panels), rel=1e-4)


def test_groups_by_themselves_against_the_model_and_with_aid(found):
    right, gain, lead = by_case(ALONE["right"]), by_case(AIDED["right"]), by_case(MODEL_RIGHT)
    gain, lead = gain - right, lead - right
    seniors, juniors = right.columns[:5], right.columns[5:]
    for name, own in (("reader_groups=senior", seniors), ("reader_groups=junior", juniors)):
        assert value(found, "accuracy", rater="readers", group=name) == approx(right[own].mean().mean())
        assert_is_hillis(row(found, "accuracy", rater="model", versus="readers", group=name), lead[own])
        assert_is_hillis(row(found, "accuracy", group=name, **GAIN), gain[own])
    assert_is_hillis(row(found, "accuracy", rater="readers", group=BETWEEN), right[seniors], right[juniors])
    assert_is_hillis(row(found, "accuracy", group=BETWEEN, **GAIN), gain[seniors], gain[juniors])


@pytest.mark.parametrize("level", [1, 2, 3])
def test_accuracy_by_confidence_with_the_model_at_the_same_share(found, level):
    at, sure = ALONE[ALONE["confidence"] == level], ALONE[ALONE["confidence"] >= level]
    result = row(found, "level_accuracy", threshold=level, rater="readers")
    assert (result["numerator"], result["denominator"]) == (at["right"].sum(), len(at))
    assert value(found, "sure_share", threshold=level, rater="readers") == approx(len(sure) / len(ALONE))
    answered = pd.concat(ABOUT.nlargest(count, "top") for count in sure["reader"].value_counts())
    matched = (answered["advice"] == answered["truth"]).mean()
    assert value(found, "sure_accuracy", threshold=level, **BESIDE) == approx(matched)
    lead = value(found, "sure_accuracy", threshold=level, versus="readers", **BESIDE)
    assert lead == approx(matched - sure["right"].mean())


@pytest.mark.parametrize(
    ("metric", "right"), [("confidence_when_right", True), ("confidence_when_wrong", False)]
)
def test_what_aid_does_to_confidence(found, metric, right):
    before, after = (each[each["right"] == right].groupby("reader")["confidence"] for each in (ALONE, AIDED))
    result = row(found, metric, rater="readers", view="both_ways")
    assert (result["estimate"], result["denominator"]) == approx((before.mean().mean(), before.size().sum()))
    assert value(found, metric, view="both_ways", **GAIN) == approx((after.mean() - before.mean()).mean())


def test_reading_time(found):
    before, after = by_case(ALONE["seconds"]), by_case(AIDED["seconds"])
    assert value(found, "mean_reading_time", rater="aided") == approx(AIDED["seconds"].mean())
    assert value(found, "typical_reading_time", rater="readers") == approx(stats.gmean(ALONE["seconds"]))
    assert_is_hillis(row(found, "mean_reading_time", **GAIN), after - before)
    ratio = row(found, "reading_time_ratio", **GAIN)
    assert (ratio["estimate"], *limits(ratio)) == approx(np.exp(hillis(np.log(after / before))[:3]), rel=1e-4)


def test_the_readers_areas_and_the_models_difference_from_them(found):
    def area(table, columns):
        pairs = zip(CLASSES, columns, strict=True)
        return np.mean([roc_auc_score(table["truth"] == name, table[column]) for name, column in pairs])

    areas = [area(own, SCORES) for _, own in ALONE.groupby("reader")]
    assert value(found, "macro_auroc", rater="dr03") == approx(areas[2])
    assert value(found, "macro_auroc", rater="readers") == approx(np.mean(areas))
    lead = value(found, "macro_auroc", rater="model", versus="readers")
    assert lead == approx(area(CASES, COLUMNS) - np.mean(areas))


def test_a_differential_meets_the_models_list_of_the_same_length(found):
    lists = ALONE["list"].str.split(";")
    own = pd.Series([truth in each for truth, each in zip(ALONE["truth"], lists, strict=True)])
    ranks = ALONE[COLUMNS].rank(axis=1, ascending=False).to_numpy()
    models = ranks[ALONE.index, ALONE["truth"].map(CLASSES.index)] <= lists.str.len()
    assert value(found, "list_length", rater="readers", view="with_readers") == approx(lists.str.len().mean())
    assert value(found, "list_accuracy", **BESIDE) == approx(models.mean())
    assert_is_hillis(row(found, "list_accuracy", versus="readers", **BESIDE), by_case(models) - by_case(own))


def test_aid_is_split_by_whether_the_model_was_right(found):
    gain = by_case(AIDED["right"]) - by_case(ALONE["right"])
    was_right = by_case(MODEL_RIGHT).iloc[:, 0] == 1
    assert_is_hillis(row(found, "accuracy", view="model_right", **GAIN), gain[was_right])
    assert value(found, "accuracy", view="model_wrong", **GAIN) == approx(gain[~was_right].mean().mean())
    for metric, view, could, did in (
        (
            "follows_wrong_model",
            "model_wrong",
            ALONE["right"] & ~MODEL_RIGHT,
            AIDED["call"] == AIDED["advice"],
        ),
        ("ignores_right_model", "model_right", ~ALONE["right"] & MODEL_RIGHT, ~AIDED["right"]),
    ):
        result = row(found, metric, rater="aided", view=view)
        assert (result["numerator"], result["denominator"]) == ((could & did).sum(), could.sum())


@pytest.mark.parametrize("workload", [0, 0.3, 1])
def test_the_model_answers_when_confident_and_the_reader_reads_the_rest(found, workload):
    passed_on = ALONE["case"].isin(ABOUT.nsmallest(round(workload * len(CASES)), "top")["case"])
    result = row(found, "triage_accuracy", threshold=workload, **BESIDE)
    assert result["estimate"] == approx(ALONE["right"].where(passed_on, MODEL_RIGHT).mean())
    assert "estimated from the unaided reads" in result["note"]


def test_the_model_as_second_reader(found):
    flagged, wrong = ALONE["call"] != ALONE["advice"], ~ALONE["right"]
    for metric, part, whole in (
        ("review_rate", flagged, ALONE.index >= 0),
        ("errors_flagged", flagged, wrong),
    ):
        result = row(found, metric, **BESIDE)
        assert (result["numerator"], result["denominator"]) == ((part & whole).sum(), whole.sum())
    pairs = ALONE.assign(flagged=flagged).merge(ALONE, on="case").query("reader_x != reader_y")
    reviewed = pairs["right_y"].where(pairs["flagged"], pairs["right_x"]).mean()
    assert value(found, "review_accuracy", **BESIDE) == approx(reviewed)
    assert value(found, "review_ceiling", **BESIDE) == approx((flagged | ~wrong).mean())


def test_where_the_model_makes_no_call_the_reader_does():
    table, options = side_by_side(CASES, READS[READS["arm"] == "no AI"], extras=())
    results, passed_on = evaluated(table, min_confidence=0.7, **options).tidy(), ALONE["top"] < 0.7
    assert value(results, "handover_rate", **BESIDE) == approx(passed_on.mean())
    together = ALONE["right"].where(passed_on, MODEL_RIGHT).mean()
    assert value(results, "handover_accuracy", **BESIDE) == approx(together)


def test_errors_that_most_readers_share_and_those_that_they_do_not(found):
    with_model, right = (
        by_case(each).mean(axis=1) > 0.5 for each in (ALONE["call"] == ALONE["advice"], ALONE["right"])
    )
    wrong = by_case(MODEL_RIGHT).iloc[:, 0] == 0
    doubt, own = (row(found, metric, **BESIDE) for metric in ("reference_in_doubt", "own_errors"))
    assert (doubt["numerator"], doubt["denominator"]) == ((wrong & with_model).sum(), len(CASES))
    assert (own["numerator"], own["denominator"]) == ((wrong & right).sum(), wrong.sum())
    assert min(doubt["numerator"], own["numerator"]) > 0


def test_the_upper_limit_of_a_mean_time_allows_for_slow_readers(found):
    mean, low, high, _ = hillis(by_case(ALONE["seconds"]))
    result = row(found, "mean_reading_time", rater="readers")
    assert limits(result) == approx((low, mean * np.exp((high - mean) / mean)), rel=1e-4)


@pytest.mark.parametrize(("separation", "is_plain"), [(1.5, True), (3, False)])
def test_near_an_auroc_of_1_a_difference_from_the_panel_allows_for_unseen_patients(separation, is_plain):
    rng, ill = np.random.default_rng(0), np.arange(160) % 2
    scores = {name: separation * ill + rng.standard_normal(160) for name in ["score", *"abcde"]}
    options = {"probabilities": "1=score", "scale": "score", "reader_scores": "1={reader}"}
    results = evaluated(pd.DataFrame(scores).assign(truth=ill), readers=list("abcde"), **options).tidy()
    method = row(results, "macro_auroc", rater="model", versus="readers")["method"]
    assert (method == "Obuchowski-Rockette-Hillis") == is_plain


def test_a_gain_that_no_case_shows_still_has_a_width():
    table, options = side_by_side(CASES, READS[READS["arm"] == "no AI"], extras=())
    results = evaluated(table, min_confidence=1, metrics=["handover_accuracy"], **options).tidy()
    low, high = limits(row(results, "handover_accuracy", versus="readers", **BESIDE))
    assert low < -1 / len(CASES) < 1 / len(CASES) < high
