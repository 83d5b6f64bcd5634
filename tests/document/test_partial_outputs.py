"""What is said of models that leave cases unanswered or unscored, or give unlike outputs."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import clineval
from clineval import InputError
from tests.choices.counted import (
    ALL_RIGHT,
    LUNG,
    THREE,
    by_rater,
    counted,
    exhibits,
    finding,
    scored,
    with_two_runs,
)
from tests.document.building import methods_paragraphs, printed
from tests.helpers import value
from tests.printed import drawn
from tests.verdict.reviews import stack

SURE = counted(THREE, *ALL_RIGHT)
CALLS = SURE[["truth"]].assign(predicted=SURE["truth"])
ONE_VS_REST = counted(
    THREE, (40, "lung", 0.8, 0.3, 0.2), (20, "colon", 0.2, 0.7, 0.4), (10, "ovary", 0.1, 0.1, 0.5)
)


def test_a_model_that_never_answers_has_no_accuracy_among_the_answered():
    result = scored(CALLS.assign(predicted="unsure"), abstain="unsure")
    assert finding(result, "Abstention") == "The model gave no answer for 70 of 70 cases."
    assert "Unanswered cases counted as errors" in methods_paragraphs(result._results)


def test_a_cut_off_whose_accuracy_is_under_the_axis_gets_no_label():
    table = counted(THREE, (8, "colon", *LUNG), (16, "lung", 0.55, 0.25, 0.2), (16, "colon", 0.25, 0.55, 0.2))
    result = scored(table, metrics=["confident_share", "confident_accuracy"])
    (figure,) = exhibits(result, "abstention")["abstention-curve"]
    # The eight at 0.9, all wrong, are too few to set the axis. At 0.5 all 40 are answered, and 32 are right.
    (axes,) = drawn.to_figure(figure.chart).axes
    assert axes.get_yticks()[0] == pytest.approx(0.7)
    assert drawn.points(axes).tolist() == [[1, 0.8]]


def test_raw_scores_that_are_missing_are_called_scores_and_move_no_accuracy():
    table = counted("truth marker", (5, "ill", 7), (40, "well", 2), (4, "well", 8), (2, "well", None))
    result = scored(table, probabilities={"ill": "marker"}, scale="score", metrics=["auroc"])
    assert finding(result, "Cases without probabilities") == (
        "The model gave no scores for 2 of 51 cases. The measures that need them exclude these cases."
    )
    assert (
        finding(result, "Small classes")
        == "One of two classes had fewer than 10 cases. The smallest class, ill, had five cases."
    )


def test_the_step_of_one_case_is_not_given_where_the_runs_had_other_cases():
    table = (
        counted("truth predicted", (20, "lung", "lung"), (4, "colon", "colon"))
        .rename_axis("case")
        .reset_index()
    )
    runs = with_two_runs(table)
    assert finding(scored(runs), "Small classes").endswith(
        "colon, had four cases, so one case changes balanced accuracy by 12.5 percentage points."
    )
    assert finding(scored(runs.iloc[:-1]), "Small classes").endswith("colon, had four cases.")


def test_no_bounds_on_accuracy_are_given_for_a_model_that_had_no_unscored_case():
    everyone = counted(THREE, *ALL_RIGHT, (6, None, *LUNG))
    result = scored(by_rater(narrow=SURE, wide=everyone), lead="narrow")
    assert finding(result, "No reference diagnosis") == (
        "Six of 76 cases had no reference diagnosis and were excluded."
    )
    bounds = printed(exhibits(result, "missing_reference")["accuracy-bounds"][0])
    assert [[line[0], *line[1::2]] for line in bounds] == [
        ["narrow", "70/70", "", ""],
        ["wide", "70/70", "70/76", "76/76"],
    ]


def test_a_confidence_given_only_for_unscored_cases_is_compared_with_nothing():
    table = counted(
        "truth predicted confidence",
        (10, "lung", "lung", None),
        (10, "colon", "colon", None),
        (6, None, "lung", 0.7),
    )
    found = scored(table, confidence="confidence", metrics=["mean_confidence"]).tidy()
    assert found.loc[found["metric"] == "mean_confidence", "estimate"].tolist() == pytest.approx([0.7])


def test_the_effect_of_the_mix_needs_accuracy_but_not_the_model_in_the_target_cohort():
    here = counted("truth predicted", (30, "lung", "lung"), (5, "colon", "colon"), (5, "colon", "lung"))
    there = counted("truth predicted", (10, "lung", "lung"), (6, "colon", "colon"), (24, "colon", "lung"))
    both = stack("cohort", here=here, there=there)
    effect = (
        "In cohort here, reweighting to the class mix of cohort there changed accuracy from 0.875 to 0.625 "
        "(difference −0.250, "
    )
    assert finding(scored(both, target_mix="there"), "Class mix").startswith(effect)
    assert "0.400 (" in finding(scored(both, target_mix="there"), "Cohorts")
    apart = by_rater(first=both[:40], second=both[40:])
    assert finding(scored(apart, target_mix="there"), "Class mix").startswith(effect)
    assert finding(scored(both, target_mix="there", metrics=["kappa"]), "Class mix") is None


def test_the_methods_tell_of_a_confidence_that_one_model_alone_gives():
    table = CALLS.assign(other=CALLS["truth"], sure=0.8)
    models = {"plain": "predicted", "rated": {"predicted": "other", "confidence": "sure"}}
    methods = methods_paragraphs(scored(table, models=models, metrics=None)._results)
    assert "Calibration was assessed for the top prediction by" in methods


@pytest.fixture(scope="module")
def unlike_models():
    runs = pd.concat([SURE.assign(run=1), SURE.replace({0.9: 0.8, 0.06: 0.16}).assign(run=2)])
    table = by_rater(seeded=runs, separate=ONE_VS_REST, plain=CALLS)
    return scored(table, lead="seeded", metrics=None, training_mix="balanced", thresholds=[0.9, 0.1, 0.9])


def test_what_holds_of_one_model_among_others_is_still_said(unlike_models):
    assert "Scores that do not sum to 1 were not rescaled" in methods_paragraphs(unlike_models._results)
    (overall,) = exhibits(unlike_models, "probabilities")["overall-probabilities"]
    assert (
        "For O:E, n/N is the number of correct top predictions over the sum of their probabilities."
        in overall.footnote
    )


def test_a_model_with_calls_alone_has_no_place_among_the_recalibrated(unlike_models):
    (table,) = exhibits(unlike_models, "recalibration")["recalibration"]
    assert [line.text for line in table.rows if hasattr(line, "text")] == ["seeded", "separate"]


@pytest.mark.parametrize("kind", ["abstention", "top_call"])
def test_a_plot_of_one_rater_has_that_raters_panel_alone(unlike_models, kind):
    assert len(unlike_models.plot(kind).axes) == 2
    (axes,) = unlike_models.plot(kind, rater="separate").axes
    assert drawn.title(axes).lower().startswith("separate")


def test_a_decision_curve_of_one_rater_names_no_other_and_reaches_the_highest_threshold(unlike_models):
    figure = unlike_models.plot("decision", rater="separate", classes="lung")
    texts = {text.lower() for text, *_ in drawn.texts(figure)}
    assert texts & {"seeded", "separate"} == {"separate"}
    assert figure.axes[0].get_xlim()[1] == pytest.approx(1, abs=0.05)


def test_thresholds_are_tabulated_once_each_from_the_lowest(unlike_models):
    (table,) = exhibits(unlike_models, "utility")["workload"]
    assert [line[0] for line in printed(table)] == ["0.1", "0.9"] * 3


@pytest.mark.parametrize("wrong", [0, 1, 20])
def test_one_impossible_threshold_among_sound_ones_is_refused(wrong):
    with pytest.raises(InputError, match="above 0 and under 1"):
        scored(SURE, thresholds=[0.1, wrong])


def test_a_console_without_room_for_every_class_has_the_workload_of_the_largest():
    thresholds = np.arange(1, 135) / 200  # 400 rows hold two classes
    result = scored(
        SURE, classes=["ovary", "colon", "lung"], thresholds=thresholds.tolist(), metrics=["found_rate"]
    )
    workload = str(result).split("Workload at decision thresholds")[1]
    assert [line for line in workload.splitlines() if line.endswith(":")] == ["colon:", "lung:"]


def test_one_vs_rest_odds_are_moved_from_the_stated_training_mix_to_the_studys():
    training = {"lung": 0.2, "colon": 0.3, "ovary": 0.5}
    found = scored(ONE_VS_REST, training_mix=training, metrics=["oe_ratio"]).tidy()
    for label, trained in training.items():
        share = (ONE_VS_REST["truth"] == label).mean()
        moved = expit(logit(ONE_VS_REST[f"p_{label}"]) + logit(share) - logit(trained))
        assert value(found, "oe_ratio", label, view="recalibrated") == pytest.approx(share / moved.mean())


def test_a_lone_logit_keeps_its_ranking_in_a_family_of_one_and_after_the_prior_correction():
    # As probabilities, 40 and 50 would both be 1.
    table = counted("truth z", (10, "lung", 50), (5, "lung", -1), (10, "colon", 40), (10, "ovary", -2))
    found = scored(
        table.assign(predicted=table["truth"]),
        predicted="predicted",
        probabilities={"lung": "z"},
        scale="logit",
        training_mix="balanced",
        families={"Belly": ["colon", "ovary"]},
        metrics=["auroc"],
    ).tidy()
    expected = roc_auc_score(table["truth"] == "lung", table["z"])
    for view in ("", "families", "recalibrated"):
        assert value(found, "auroc", "lung", view=view) == pytest.approx(expected)


def test_scores_that_do_not_sum_to_1_cannot_be_refitted():
    with pytest.raises(InputError, match="recalibrate needs probabilities that sum to 1"):
        scored(ONE_VS_REST, recalibrate=True)


def test_a_reader_who_only_rates_gets_no_point_beside_the_roc_curve():
    table = counted("truth p_ill lee_rating", (12, "ill", 0.8, 4), (12, "well", 0.3, 2))
    options = {
        "probabilities": {"ill": "p_ill"},
        "readers": ["lee"],
        "reader_scores": {"ill": "{reader}_rating"},
    }
    (figure,) = exhibits(scored(table, metrics=None, **options), "probabilities")["roc"]
    assert "Open symbols" not in figure.caption


def test_least_cost_predictions_are_explained_if_any_cohort_has_them():
    both = stack("cohort", north=SURE, south=SURE)
    table = by_rater(scoring=both[:70], plain=both[["truth", "cohort"]].assign(predicted=both["truth"]))
    names = ["lung", "colon", "ovary"]
    costs = pd.DataFrame(1 - np.eye(3), names, names)
    (shown,) = exhibits(scored(table, costs=costs, metrics=None), "utility")["costs"]
    assert "A least-cost prediction is the class with" in shown.caption


def test_the_ensembles_curves_come_on_demand_where_one_cohort_alone_has_runs():
    both = stack("cohort", north=SURE, south=SURE)
    result = scored(by_rater(seeded=with_two_runs(both[:70]), single=both))
    result.curve("roc", "seeded", "north")
    assert set(result.curve("roc", "seeded", "north", view="ensemble")["label"]) == {"lung", "colon", "ovary"}


def test_rare_confusions_are_worded_as_means_if_any_model_has_runs():
    table = CALLS.assign(predicted=["colon"] * 3 + CALLS["truth"][3:].tolist())
    (shown,) = exhibits(scored(by_rater(seeded=with_two_runs(table), single=table)), "calls")["confusions"]
    assert "Those made once or less are left out." in shown.caption


def family_matrices(north, south, name="F"):
    """The titles of the matrices of families, where each cohort has so many, each of two classes."""
    families = {f"{name}{index}": [f"a{index}", f"b{index}"] for index in range(max(north, south))}
    kinds = [(3, label, label) for members in families.values() for label in members]
    tables = {"north": kinds[: 2 * north], "south": kinds[: 2 * south]}
    table = stack("cohort", **{name: counted("truth predicted", *own) for name, own in tables.items()})
    return [
        figure.title for figure in exhibits(scored(table, families=families), "families")["family-confusion"]
    ]


def test_cohorts_share_a_matrix_of_families_only_with_the_same_rows_and_room_for_both():
    apart = [f"Confusion matrix of families: Cohort {name}" for name in ("north", "south")]
    assert family_matrices(13, 13) == ["Confusion matrix of families"]
    assert family_matrices(14, 14) == apart
    assert family_matrices(3, 2) == apart
    assert (
        family_matrices(13, 13, "Carcinomas of the upper and lower tract, not otherwise specified, type ")
        == apart
    )


@pytest.mark.parametrize(("sizes", "watched"), [((30, 9, 6), "c"), ((30, 10, 6), "b")])
def test_corrections_are_judged_on_the_rarest_class_of_ten_cases_unless_that_is_the_largest(sizes, watched):
    truth = np.repeat(["a", "b", "c"], sizes)
    features = np.random.default_rng(0).normal(size=(len(truth), 2)) + (truth == "a")[:, None]
    result = clineval.compare_rebalancing(
        LogisticRegression(),
        features,
        truth,
        folds=2,
        replicates=20,
        metrics=["accuracy", "calibration_intercept"],
    )
    (table,) = exhibits(result, "rebalancing")["corrections"]
    assert f"Calibration intercept, class {watched}" in [column.title for column in table.columns]
