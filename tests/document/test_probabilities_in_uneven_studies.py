"""Recalibration, costs, curves and faults of probabilities, where cohorts and models are unlike."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import log_loss

from clineval.questions.probabilities.report import describe_probability_methods
from clineval.questions.recalibration.report import describe_recalibration_methods
from clineval.report.blocks import Figure, ReportTable, Subhead
from tests.choices.counted import COLON, LUNG, OVARY, THREE, by_rater, counted
from tests.document.spelled import blocks_in, findings, report_of
from tests.printed import drawn
from tests.verdict.reviews import stack

UNSURE = (0.3, 0.5, 0.2)
LARGE = counted(
    THREE,
    *[(30, "lung", *LUNG), (6, "lung", *UNSURE)],
    *[(12, "colon", *COLON), (2, "colon", *LUNG), (10, "ovary", *OVARY)],
)
SMALL = counted(
    THREE,
    *[(8, "lung", *LUNG), (2, "lung", *UNSURE)],
    *[(5, "colon", *COLON), (2, "colon", *UNSURE), (3, "ovary", *OVARY)],
)
CLASSES = ["lung", "colon", "ovary"]
COLUMNS = [f"p_{label}" for label in CLASSES]
LONG = {"truth": "truth", "rater": "rater", "case": "case", "probabilities": "p_{}"}


def tables(report, section, anchor):
    return [block for block in blocks_in(report, section, ReportTable) if block.anchor == anchor]


def cells(table):
    """Each row as texts, without the intervals."""
    rows = (row for row in table.rows if not isinstance(row, Subhead))
    return [[str(cell).split(" (")[0] for cell in row] for row in rows]


def moved(table, factors, power=1):
    products = table[COLUMNS].to_numpy() ** power * factors
    return products / products.sum(axis=1, keepdims=True)


def loss(table, probabilities):
    return f"{log_loss(table['truth'].map(CLASSES.index), probabilities):.3f}"


@pytest.fixture(scope="module")
def recalibrated():
    return report_of(
        stack("cohort", tuning=LARGE, test=SMALL),
        truth="truth",
        cohort="cohort",
        probabilities="p_{}",
        training_mix={"lung": 0.2, "colon": 0.3, "ovary": 0.5},
        recalibrate=True,
        metrics=["log_loss", "oe_ratio", "calibration_intercept", "calibration_slope"],
    )


def test_the_test_cohort_takes_the_correction_and_the_fit_of_the_tuning_cohort(recalibrated):
    fit = recalibrated.results.lock.lead_choices.recalibration
    by_view = {
        "Original": moved(SMALL, 1),
        "Prior-corrected": moved(SMALL, np.array([36 / 0.2, 14 / 0.3, 10 / 0.5])),
        "Refitted": moved(SMALL, [fit.factors[label] for label in CLASSES], fit.power),
    }
    (overall,) = tables(recalibrated, "recalibration", "recalibration")
    assert cells(overall)[3:] == [[title, "20", loss(SMALL, each)] for title, each in by_view.items()]
    assert overall.caption == (
        "The predictions follow the new probabilities. Test cohorts use the recalibration fitted on "
        "the tuning cohort."
    )
    _, test = tables(recalibrated, "recalibration", "class-recalibration")
    ratios = np.transpose([np.array([10, 7, 3]) / each.sum(axis=0) for each in by_view.values()])
    assert np.array([row[1:4] for row in cells(test)], dtype=float) == pytest.approx(ratios, abs=0.0051)


def test_only_the_cohort_of_the_fit_withholds_what_the_fit_makes_ideal(recalibrated):
    tuning, test = tables(recalibrated, "recalibration", "class-recalibration")
    views = ["Original", "Prior-corrected", "Refitted"]
    assert [(column.spanner, column.title) for column in tuning.columns[1:]] == [
        *(("O:E", view) for view in views[:2]),
        *(("Calibration slope", view) for view in views),
    ]
    assert [(column.spanner, column.title) for column in test.columns[1:]] == [
        (metric, view) for metric in ("O:E", "Calibration intercept") for view in views
    ]
    assert tuning.caption.startswith("Results of the model in the tuning cohort. Refitting brings each O:E")
    assert test.caption == "Results of the model in the test cohort."
    assert [figure.title for figure in blocks_in(recalibrated, "recalibration", Figure)] == [
        f"Calibration curves after {how}: {cohort} cohort"
        for how in ("the prior correction", "refitting")
        for cohort in ("Tuning", "Test")
    ]


def test_the_methods_tell_of_both_recalibrations_and_where_each_was_made(recalibrated):
    prior, fit, taken, cross_fitted, _ = describe_recalibration_methods(recalibrated, str)
    assert prior.endswith("to the target mix or, without one, that of the tuning cohort.")
    assert fit.startswith("Recalibration fitted an intercept")
    assert taken == "Test cohorts used the fit from the tuning cohort."
    assert cross_fitted.startswith("Within that cohort it was cross-fitted")


def test_the_methods_name_no_calibration_measure_that_was_not_computed(recalibrated):
    text = " ".join(describe_probability_methods(recalibrated, str))
    assert "Calibration was assessed for each class, and for the top prediction, by" in text
    assert "The calibration intercept and slope come from" in text
    for absent in ("over pairs of classes", "(ICI)", "do not sum to 1"):
        assert absent not in text


def test_one_vs_rest_odds_move_from_the_stated_training_mix_and_an_absent_class_is_only_rare():
    table = counted(THREE, (6, "lung", 0.8, 0.5, 0.4), (4, "colon", 0.1, 0.6, 0.1))
    training = np.array([0.2, 0.3, 0.5])
    report = report_of(
        table,
        truth="truth",
        probabilities="p_{}",
        training_mix=dict(zip(CLASSES, training, strict=True)),
        metrics=["oe_ratio"],
    )
    given, mix = table[COLUMNS].to_numpy(), np.array([0.6, 0.4, 0.05])
    odds = given / (1 - given) * mix / (1 - mix) * (1 - training) / training
    rows = [report.subjects[0].get("oe_ratio", label=label, view="recalibrated") for label in CLASSES]
    assert [row.denominator for row in rows] == pytest.approx((odds / (1 + odds)).sum(axis=0))
    prior, last = describe_recalibration_methods(report, str)
    assert prior.endswith("without one, the study's own.")
    assert last == "After recalibration, each prediction is the most probable class."


@pytest.fixture(scope="module")
def priced(tmp_path_factory):
    """Missing a lung case costs much, so an unsure case is cheapest as lung."""
    path = tmp_path_factory.mktemp("costs") / "costs.csv"
    path.write_text("truth,lung,colon,ovary\nlung,0,9,8\ncolon,1,0,3\novary,2,5,0\n")
    table = stack("cohort", x=LARGE, y=SMALL)
    return report_of(
        table.assign(call="colon", doctor=table["truth"].replace("ovary", "lung").mask(table.index >= 78)),
        truth="truth",
        cohort="cohort",
        models={"one": "p_{}", "two": "call"},
        readers=["doctor"],
        costs=path,
        level=0.9,
        thresholds=[0.9, 0.3],
        metrics=[
            "accuracy",
            "expected_cost",
            "constant_call_cost",
            "net_benefit",
            "alert_rate",
            "found_rate",
            "missed_rate",
        ],
    )


def test_each_cohort_has_its_own_costs_and_a_model_without_probabilities_no_cheapest_calls(priced):
    (table,) = tables(priced, "utility", "costs")
    rows = [row for row in cells(table) if "eader" not in row[0]]
    assert [(name, count) for name, _, _, count, _ in rows] == [
        *[("one", "52/60"), ("one, least-cost predictions", "58/60"), ("two", "14/60")],
        ("Best constant answer", ""),
        *[("one", "18/20"), ("one, least-cost predictions", "18/20"), ("two", "7/20")],
        ("Best constant answer", ""),
    ]
    costs = [*np.array([56, 2, 374, 34]) / 60, *np.array([18, 2, 105, 13]) / 20]
    assert [float(row[2]) for row in rows] == pytest.approx(costs, abs=0.0051)
    assert "abstention" not in table.footnote


def test_the_workload_is_by_class_then_cohort_then_rising_threshold(priced):
    (table,) = tables(priced, "utility", "workload")
    subheads = [row.text for row in table.rows if isinstance(row, Subhead)]
    assert subheads == [f"{label}, Cohort {name}" for label in CLASSES for name in "xy"]
    expected = []
    for label in CLASSES:
        for cohort in (LARGE, SMALL):
            for threshold in (0.3, 0.9):
                flagged, true = cohort[f"p_{label}"] >= threshold, cohort["truth"] == label
                counts = (flagged, flagged & true, ~flagged & true)
                benefit = (flagged & true).mean() - (flagged & ~true).mean() * threshold / (1 - threshold)
                expected.append(
                    [str(threshold), *(f"{1000 * x.mean():.0f}" for x in counts), f"{benefit:.3f}"]
                )
    assert cells(table) == expected


def test_a_decision_curve_reaches_the_highest_threshold_and_has_the_readers_own_cases(priced):
    _, figure = blocks_in(priced, "utility", Figure)
    assert "The band is the 90% confidence interval for one in cohort y, on 20 cases." in figure.caption
    assert "on the 18 cases that they read." in figure.caption
    assert "other models" not in figure.caption
    lung = drawn.to_figure(figure.chart).axes[0]
    assert lung.get_xlim()[1] > 1
    x, y = drawn.curve(lung, "Each reader").T
    assert y == pytest.approx((10 - x / (1 - x)) / 18)
    x, y = drawn.curve(lung, "Treat all").T
    assert y == pytest.approx(0.5 - 0.5 * x / (1 - x))
    _, low, high = drawn.band(lung)
    _, y = drawn.curve(lung, "one").T
    assert (low <= y).all()
    assert (y <= high).all()


def test_the_points_of_calibration_have_the_studys_level_and_the_counts_of_their_bins(priced):
    """In cohort y, the four unsure cases are too few for a bin, and join those of 0.9."""
    one = priced.subjects_with_probabilities[1]
    curves = one.get_curves()
    colon = curves.calibration["colon"]
    assert colon.grouped.x == pytest.approx([(8 * 0.06 + 3 * 0.04) / 11, (4 * 0.5 + 5 * 0.9) / 9])
    assert colon.grouped.y == pytest.approx([0, 7 / 9])
    assert (colon.grouped.low[1], colon.grouped.high[1]) == pytest.approx(binomtest(7, 9).proportion_ci(0.9))
    assert [int(side.sum()) for side in colon.histograms[1:]] == [7, 13]
    assert curves.prevalence == pytest.approx({"lung": 0.5, "colon": 0.35, "ovary": 0.15})
    reader = priced.get_subject(one.cohort, one.cohort.readers[0]).get_curves()
    assert np.concatenate(reader.roc_points["lung"]).tolist() == [1 / 8, 1]


def test_a_roc_caption_counts_the_readers_cases_and_the_models_apart(priced):
    (roc,) = (figure for figure in blocks_in(priced, "probabilities", Figure) if figure.anchor == "roc")
    assert "on their own 18 to 60 cases; the model had 20 to 60." in roc.caption


def test_faults_of_probabilities_are_told_of_the_models_that_have_them():
    """`bold` lacks four cases, has no probabilities for three, and gives 0 to the true class of two."""
    timid = counted(
        THREE, (40, "lung", 0.4, 0.3, 0.3), (12, "colon", 0.3, 0.4, 0.3), (8, "ovary", 0.3, 0.3, 0.4)
    )
    bold = timid.assign(**dict(zip(COLUMNS, LUNG, strict=True)))
    bold.loc[[40, 41], COLUMNS] = (1, 0, 0)
    bold.loc[[0, 1, 2], COLUMNS] = np.nan
    table = by_rater(
        timid=timid.assign(call=timid["truth"]), bold=bold.assign(call="lung").drop([3, 4, 5, 6])
    )
    report = report_of(table, predicted="call", metrics=["top_call_oe_ratio"], **LONG)
    found = findings(report)
    over, under = found["Confidence"].split("timid ")
    ratio = "observed-to-expected ratio of correct predictions"
    assert over.startswith(f"bold was overconfident ({ratio} {33 / 48:.2f}, ")
    assert under.startswith(f"was underconfident ({ratio} {60 / 24:.2f}, ")
    (overall,) = tables(report, "probabilities", "overall-probabilities")
    assert cells(overall)[-1][1::2] == ["33/47.9", "60/24"]
    assert found["Cases without probabilities"] == (
        "bold gave no probabilities for 3 of 56 cases. The measures that need them exclude these cases."
    )
    assert "at or near 0 (2 cases for bold)." in found["Clipped probabilities"]
    assert found["Rare classes over-predicted"].startswith(
        "The probabilities of timid were too high for the two rarest classes (38 cases expected, 20 observed)"
    )


def test_models_that_over_predict_on_different_cases_each_have_their_counts():
    flat = counted(
        THREE, (70, "lung", 0.4, 0.3, 0.3), (12, "colon", 0.4, 0.3, 0.3), (8, "ovary", 0.4, 0.3, 0.3)
    )
    report = report_of(by_rater(one=flat, two=flat[:85]), metrics=["top_call_oe_ratio"], **LONG)
    found = findings(report)
    assert found["Rare classes over-predicted"].startswith(
        "The probabilities of one were too high for the two rarest classes (54 cases expected, 20 observed). "
        "Such probabilities should not be read as risks. The probabilities of two were too high for the two "
        "rarest classes (51 cases expected, 15 observed)."
    )
    claim = "was underconfident (observed-to-expected ratio of correct predictions"
    assert found["Confidence"].startswith(f"one {claim} 1.94, ")
    assert f"). two {claim} 2.06, " in found["Confidence"]


@pytest.mark.parametrize(("count", "last_shown"), [(21, False), (23, True)])
def test_a_long_ranking_keeps_the_first_twenty_the_last_and_the_leading_model(count, last_shown):
    """Model k has k errors, but the first has 21, and the second ties with the third."""
    errors = [21, 2, *range(2, count)]
    errors[-1] = 30
    truth = np.array(["a", "b"] * 50)
    calls = {f"m{k:02}": np.where(np.arange(100) < n, truth[::-1], truth) for k, n in enumerate(errors)}
    table = pd.DataFrame({"truth": truth, **calls})
    report = report_of(table, truth="truth", models={name: name for name in calls}, metrics=["accuracy"])
    (ranking,) = tables(report, "selection", "ranking")
    ranks = [(name, int(rank)) for name, rank, *_ in cells(ranking)]
    assert ranks[:3] == [("m01", 1), ("m02", 1), ("m03", 3)]
    assert ranks[19:] == (
        [("m20", 20), ("m00", 21), ("m22", 23)] if last_shown else [("m00", 20), ("m20", 21)]
    )
    assert ("The first 20 and the last are shown." in ranking.caption) == last_shown
    assert findings(report)["Model selection"] == (
        f"If m00 was chosen from the {count} models on these cases, its results are optimistic."
    )


def test_no_call_is_the_cheapest_only_where_it_costs_less_than_every_class(tmp_path):
    path = tmp_path / "costs.csv"
    path.write_text("truth,a,b,?\na,0,8,1\nb,4,0,1\n")
    table = counted("truth p_a p_b", (5, "a", 0.75, 0.25), (3, "b", 0.5, 0.5), (2, "b", 0.0625, 0.9375))
    report = report_of(
        table, truth="truth", probabilities="p_{}", abstain=["?"], costs=path, metrics=["expected_cost"]
    )
    matrix = report.results.matrices[report.subjects[0].get_key("least_cost")]
    assert matrix.counts.tolist() == [[5, 0, 0], [0, 2, 3]]
    assert report.subjects[0].get("expected_cost", view="least_cost").estimate == pytest.approx(0.3)


def test_of_one_vs_rest_scores_only_a_family_of_one_class_keeps_a_probability():
    table = counted(
        THREE, (6, "lung", 0.8, 0.5, 0.4), (4, "colon", 0.1, 0.6, 0.1), (2, "ovary", 0.3, 0.1, 0.4)
    )
    report = report_of(
        table, truth="truth", probabilities="p_{}", families={"both": ["lung", "colon"]}, metrics=["auroc"]
    )
    (view,) = report.results.hierarchy
    model = report.subjects[0]
    assert model.get_defined("auroc", label="both", view=view) is None
    assert model.get("auroc", label="ovary", view=view).estimate == pytest.approx((4 + 6 / 2) / 10)
