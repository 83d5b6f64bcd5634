"""Choices where the models differ in what they give, or are not in every cohort."""

from math import log

import pytest

from clineval import InputError
from clineval.api import pipeline
from tests.choices.counted import (
    ALL_RIGHT,
    COLON,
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
from tests.helpers import limits, row, value
from tests.printed import drawn
from tests.verdict.reviews import stack

SURE = counted(THREE, *ALL_RIGHT)
HALF_SURE = counted(THREE, (10, "lung", 0.5, 0.3, 0.2), (10, "colon", *COLON))
BOTH = stack("cohort", tuning=SURE, test=HALF_SURE)
TUNING, TEST = BOTH[BOTH["cohort"] == "tuning"], BOTH[BOTH["cohort"] == "test"]
# By log loss `new` is the best, `fair` the second and `old` the worst. `plain` has calls alone.
CANDIDATES = BOTH.assign(o_lung=0.4, o_colon=0.3, o_ovary=0.3, call=BOTH["truth"]).join(
    (BOTH.filter(like="p_") / 2 + 1 / 6).rename(columns=lambda name: "f" + name[1:])
)
BY_LOG_LOSS = {
    "models": {"old": "o_{}", "plain": "call", "new": "p_{}", "fair": "f_{}"},
    "select_by": "log_loss",
}


def test_the_lowest_loss_wins_and_a_model_without_probabilities_is_not_ranked():
    result = scored(CANDIDATES, **BY_LOG_LOSS)
    ranking = printed(exhibits(result, "selection")["ranking"][0])
    assert [(name, rank, won) for name, rank, _, _, won in ranking] == [
        ("new", "1", "100.0%"),
        ("fair", "2", "0.0%"),
        ("old", "3", "0.0%"),
    ]
    assert "The best of three models by log loss was new." in finding(result, "Operating point")
    corrected = row(result.tidy(), "log_loss", group="cohort=tuning", view="bias_corrected")
    assert corrected["estimate"] == pytest.approx(-log(0.9), abs=0.02)
    assert "plain" in corrected["note"]
    # The limits span the apparent interval both where it is and moved by the correction.
    apparent = row(result.tidy(), "log_loss", rater="new", group="cohort=tuning", view="candidates")
    change = corrected["estimate"] - apparent["estimate"]
    assert change > 0
    assert limits(corrected) == pytest.approx((apparent["conf_low"], apparent["conf_high"] + change))


def test_the_first_look_is_led_by_the_same_winner():
    result = scored(CANDIDATES, **BY_LOG_LOSS)
    results = pipeline.analyse_first_look(
        result._study, result._results.options, lambda step, share: None, resample=False
    )
    assert [cohort.lead for cohort in results.cohorts] == ["new", "new"]


def test_no_winner_is_corrected_by_a_measure_that_the_patients_left_out_cannot_give():
    table = counted("truth a_ill b_ill", (1, "ill", 0.9, 0.7), (20, "well", 0.1, 0.2))
    models = {name: {"probabilities": {"ill": f"{name}_ill"}} for name in "ab"}
    with pytest.raises(InputError, match="macro_auroc is undefined on the left-out patients"):
        scored(table, models=models, select_by="macro_auroc")


def test_very_many_models_are_ranked_from_the_lowest_loss():
    shares = dict(
        zip("abcdefghijk", [0.7, 0.6, 0.9, 0.55, 0.8, 0.65, 0.95, 0.75, 0.85, 0.58, 0.62], strict=True)
    )
    tables = {
        name: counted("truth p_ill p_well", (5, "ill", share, 1 - share), (5, "well", 1 - share, share))
        for name, share in shares.items()
    }
    result = scored(by_rater(**tables), primary_metric="log_loss", metrics=["log_loss"])
    ranking = printed(exhibits(result, "selection")["ranking"][0])
    assert [line[0] for line in ranking] == sorted(shares, key=shares.get, reverse=True)


def test_nothing_is_chosen_for_a_leading_model_that_the_tuning_cohort_lacks():
    with pytest.raises(InputError, match="the model that leads has no case in the tuning cohort"):
        scored(by_rater(early=BOTH, late=TEST), lead="late", aim={"accuracy": 0.9})


@pytest.fixture(scope="module")
def with_a_late_model():
    table = by_rater(early=BOTH, late=TEST)
    return scored(table, aim={"accuracy": 0.9}, recalibrate=True, metrics=None)


def test_a_model_that_the_tuning_cohort_lacks_gets_no_choices(with_a_late_model):
    found = with_a_late_model.tidy()
    assert set(found.loc[found["view"].isin(["locked", "recalibrated"]), "rater"]) == {"early"}


def test_the_curves_of_confidence_say_whose_probabilities_were_recalibrated(with_a_late_model):
    (figure,) = exhibits(with_a_late_model, "abstention")["abstention-curve"]
    assert drawn.titles(figure.chart) == ["early, tuning", "early, test", "late, test"]
    assert "highest probability, after recalibration for early in each cohort, reaches" in figure.caption
    alone = scored(SURE, aim={"accuracy": 0.9}, recalibrate=True, metrics=None)
    (figure,) = exhibits(alone, "abstention")["abstention-curve"]
    assert "highest probability, after recalibration, reaches" in figure.caption


def test_a_cohort_that_lacks_the_locked_model_has_no_results_under_the_choices():
    result = scored(by_rater(early=TUNING, late=TEST), aim={"accuracy": 0.9}, recalibrate=True, metrics=None)
    found = result.tidy()
    assert set(found.loc[found["view"] == "locked", "group"]) == {"cohort=tuning"}
    assert "test cohort" not in finding(result, "Operating point")
    assert "Recalibration fitted an intercept for each class" in methods_paragraphs(result._results)
    (figure,) = exhibits(result, "recalibration")["calibration"]
    assert figure.title == "Calibration curves after refitting: early, tuning"


def test_a_cohort_in_which_nothing_reaches_the_cut_off_has_no_accuracy():
    unsure = counted(THREE, (10, "lung", 0.5, 0.3, 0.2), (10, "colon", 0.3, 0.5, 0.2))
    result = scored(stack("cohort", tuning=SURE, test=unsure), aim={"accuracy": 0.9, "set_coverage": 0.9})
    # The exact limits of 0 and of 20 out of 20.
    assert finding(result, "Operating point").endswith(
        "At the locked confidence cut-off, the answer rate of the model was 0.000 (95% CI 0.000 to 0.168; 0 "
        "of 20) in the test cohort. The coverage of the differential was 1.000 (0.832 to 1.000) at a mean "
        "length of 1.00."
    )
    assert [line[0] for line in printed(exhibits(result, "choices")["class-differentials"][0])] == [
        "lung",
        "colon",
    ]


def test_a_threshold_on_raw_scores_is_not_called_a_probability():
    table = counted("truth marker", (40, "ill", 7), (40, "well", 2), (4, "well", 8))
    result = scored(table, probabilities={"ill": "marker"}, scale="score", aim={"sensitivity:ill": 0.9})
    assert "The model predicts ill at a score of 7 or more" in finding(result, "Operating point")
    assert value(result.tidy(), "accuracy", view="locked") == pytest.approx(80 / 84)
    counts = result.confusion(view="locked")
    assert (counts.loc["ill", "ill"], counts.loc["well", "ill"], counts.loc["well", "well"]) == (40, 4, 40)
    assert "accuracy is given only at the locked threshold" in methods_paragraphs(result._results)
    assert "no confusion matrix" not in methods_paragraphs(result._results)


def test_the_methods_tell_of_runs_cross_fitting_and_families_if_any_model_has_them():
    table = by_rater(seeded=with_two_runs(SURE), plain=SURE[["truth"]].assign(predicted=SURE["truth"]))
    families = {"Belly": ["colon", "ovary"]}
    result = scored(table, lead="seeded", aim={"accuracy": 0.9}, recalibrate=True, families=families)
    methods = methods_paragraphs(result._results)
    assert "The runs of a model shared its thresholds" in methods
    assert "Thresholds were set on the cross-fitted probabilities." in methods
    assert "The cut-off for a family was set likewise" in methods
    assert result._results.lock.families == ({"Belly": ("colon", "ovary")},)


def test_a_mark_that_names_a_model_judges_that_models_changed_calls():
    # Under the prior correction by 4:2:1, the colon cases of `old` are called lung.
    old = counted(THREE, ALL_RIGHT[0], (20, "colon", 0.4, 0.5, 0.1), ALL_RIGHT[2])
    table = by_rater(
        **{
            name: stack("cohort", tuning=each, test=each)
            for name, each in [("new", SURE), ("old", old), ("other", old)]
        }
    )
    result = scored(table, tune_on="tuning", training_mix="balanced", pass_marks={"old/accuracy": 0.9})
    found = result.tidy()
    assert value(found, "accuracy", rater="old", group="cohort=test") == 1
    assert value(found, "accuracy", rater="old", group="cohort=test", view="locked_all") == pytest.approx(
        5 / 7
    )
    assert set(found.loc[found["view"] == "locked_all", "rater"]) == {"new", "old"}
    assert result.verdict == "no go"


def test_a_subgroup_has_the_recalibrated_calls_but_no_scores_or_curve_under_the_choices():
    table = SURE.assign(sex=["F", "M"] * 35)
    metrics = ["accuracy", "log_loss", "confident_share"]
    found = scored(table, aim={"accuracy": 0.9}, recalibrate=True, by="sex", metrics=metrics).tidy()
    locked = found[found["view"] == "locked"].groupby("group")["metric"].agg(set)
    assert locked[""] >= set(metrics)
    assert locked["sex=F"] & set(metrics) == {"accuracy"}


FOUR = "truth p_lung p_colon p_stomach p_ovary"
HIERARCHY = {"Gut": ["colon", "stomach"], "Belly": ["Gut", "ovary"]}
GUT, BELLY = (0.02, 0.5, 0.46, 0.02), (0.02, 0.3, 0.28, 0.4)
UNSURE_WITHIN_GUT = ((60, "lung", 0.94, 0.02, 0.02, 0.02), (20, "colon", *GUT), (20, "stomach", *GUT))
UNSURE_WITHIN_FAMILIES = counted(FOUR, *UNSURE_WITHIN_GUT, (20, "colon", *BELLY), (20, "ovary", *BELLY))


def test_each_level_of_families_answers_what_the_finer_ones_left():
    result = scored(UNSURE_WITHIN_FAMILIES, aim={"accuracy": 0.8}, families=HIERARCHY)
    rows = printed(exhibits(result, "choices")["family-answers"][0])
    assert [(line[0], line[1], line[2], line[4]) for line in rows] == [
        ("The class", "0.94", "60/140", "60/60"),
        ("A family of level 1", "0.96", "40/140", "40/40"),
        ("A family of level 2", "0.98", "40/140", "40/40"),
        ("Any of these", "", "140/140", "140/140"),
    ]


def test_answers_with_a_family_are_mentioned_if_one_level_alone_has_a_cut_off():
    table = counted(FOUR, *UNSURE_WITHIN_GUT)
    result = scored(table, aim={"accuracy": 0.9}, families=HIERARCHY)
    assert [each.value for each in result._results.lock.lead_choices.family_cut_offs] == [0.96, None]
    assert "When unsure of the class, it may answer with a family" in finding(result, "Operating point")


def test_a_family_that_differs_from_a_finer_one_only_by_a_class_unknown_in_tuning_is_not_offered():
    tuning = UNSURE_WITHIN_FAMILIES
    table = stack("cohort", tuning=tuning, test=tuning.replace({"truth": {"ovary": "liver"}}))
    families = {"Gut": ["colon", "stomach"], "Digestive": ["Gut", "liver"]}
    result = scored(table, aim={"accuracy": 0.8}, families=families, rename={"liver": "liver"})
    assert result._results.lock.families == ({"Gut": ("colon", "stomach")},)


def lock(folder, table=SURE, **options):
    return scored(table, formats=[], **options).report(folder)


def test_the_lock_brings_its_least_confidence_to_a_later_table(tmp_path):
    locked = lock(tmp_path, aim={"specificity:ovary": 0.9}, min_confidence=0.6)
    later = counted(
        THREE,
        (5, "lung", *LUNG),
        (4, "lung", 0.6, 0.3, 0.1),
        (3, "lung", 0.59, 0.31, 0.1),
        (6, "colon", *COLON),
    )
    calls = scored(later, locked=locked).confusion(view="locked")
    assert calls.loc["lung", ["lung", "(no call)"]].tolist() == [9, 3]


@pytest.mark.parametrize(
    ("made_with", "refused"),
    [
        ({"aim": {"accuracy": 0.9}}, {"recalibrate", "training_mix"}),
        ({"aim": {"accuracy": 0.9}, "training_mix": "balanced"}, {"recalibrate"}),
        ({"recalibrate": True, "training_mix": "balanced"}, set()),
    ],
)
def test_a_recalibration_that_the_lock_lacks_cannot_be_asked_for(tmp_path, made_with, refused):
    locked = lock(tmp_path, **made_with)
    for option, setting in {"recalibrate": True, "training_mix": "balanced"}.items():
        if option in refused:
            with pytest.raises(InputError, match=f"{option} asks for another choice than the locked one"):
                scored(HALF_SURE, locked=locked, **{option: setting})
        else:
            assert "recalibrated" in set(scored(HALF_SURE, locked=locked, **{option: setting}).tidy()["view"])


@pytest.mark.parametrize(
    ("kinds", "shares"),
    [(ALL_RIGHT, [0.5, 0.3, 0.2]), (ALL_RIGHT[:2], [40 / 60, 20 / 60, 0.5 / 60])],
    ids=["the target mix", "the cohort's own, with half a case of the absent class"],
)
def test_the_prior_correction_is_to_the_target_mix_only_if_tuning_has_all_its_classes(kinds, shares):
    target = {"lung": 0.5, "colon": 0.3, "ovary": 0.2}
    table = stack("cohort", tuning=counted(THREE, *kinds), test=SURE)
    result = scored(table, tune_on="tuning", training_mix="balanced", target_mix=target)
    factors = result._results.lock.lead_choices.recalibration.factors
    assert [factors[name] for name in target] == pytest.approx([3 * share for share in shares], rel=1e-4)
