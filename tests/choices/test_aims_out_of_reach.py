"""Aims that tuning cannot show or a model cannot serve, and what is then said."""

import pytest

from clineval import InputError
from tests.choices.counted import ALL_RIGHT, COLON, LUNG, OVARY, THREE, counted, exhibits, finding, scored
from tests.document.building import printed
from tests.helpers import row

SURE = counted(THREE, *ALL_RIGHT)
# With no failure, an exact test at 0.025 shows 0.9 on 36 patients and 0.95 on 72. At 0.05 it shows 0.9 on 29.


def test_several_classes_without_a_threshold_are_told_the_least_that_any_needs():
    result = scored(SURE, aim={"sensitivity:*": 0.9, "sensitivity:colon": 0.95})
    assert finding(result, "Aim not shown") == (
        "Two of three classes have no threshold, since tuning could not show their aim (colon and ovary). "
        "Each would need 36 patients or more."
    )
    assert printed(exhibits(result, "choices")["aims-not-shown"][0]) == [
        ["colon", "Sensitivity 0.95", "20", "72"],
        ["ovary", "Sensitivity 0.9", "10", "36"],
    ]


def test_no_number_of_patients_is_promised_if_more_would_not_help_one_of_the_classes():
    table = counted(THREE, *ALL_RIGHT, (20, "lung", *COLON))
    result = scored(table, aim={"ppv:colon": 0.9, "sensitivity:ovary": 0.9})
    assert finding(result, "Aim not shown") == (
        "No class has a threshold, since tuning could not show their aim (colon and ovary)."
    )
    assert printed(exhibits(result, "choices")["aims-not-shown"][0]) == [
        ["colon", "PPV 0.9", "90", "More are unlikely to help"],
        ["ovary", "Sensitivity 0.9", "10", "36"],
    ]


@pytest.mark.parametrize(
    ("patients", "ending"), [(28, ", and would need about 29."), (29, ", and more are unlikely to help.")]
)
def test_a_poor_model_is_given_up_only_on_enough_patients(patients, ending):
    table = counted(THREE, (15, "lung", *LUNG), (patients - 15, "colon", *LUNG)).rename_axis("patient")
    two_slides_each = table.loc[table.index.repeat(2)].reset_index()
    assert finding(scored(two_slides_each, aim={"accuracy": 0.9}), "Aim not shown") == (
        f"An accuracy of 0.9 on answered cases could not be shown on {patients} patients{ending}"
    )


def test_patients_with_unequal_numbers_of_slides_raise_the_number_needed():
    table = SURE.rename_axis("patient")
    table = table.loc[table.index.repeat([1] * 50 + [3] * 10 + [1] * 10)].reset_index()
    # Of the 20 with colon, half have three slides: a design effect of 20 * 100 / 40 ** 2, on 36 patients.
    assert finding(scored(table, aim={"sensitivity:colon": 0.9}), "Aim not shown") == (
        "For colon, a sensitivity of 0.9 could not be shown on 20 patients, and would need about 45."
    )


def test_no_differential_covers_a_class_that_the_model_cannot_output():
    table = counted(THREE, *ALL_RIGHT, (15, "skin", *OVARY))
    result = scored(table, rename={"skin": "skin"}, aim={"set_coverage": 0.9})
    assert finding(result, "Aim not shown") == (
        "A coverage of 0.9 could not be shown on 85 patients, and more are unlikely to help."
    )
    assert "differential" not in finding(result, "Operating point")


def test_two_classes_keep_their_calls_if_the_deciding_threshold_was_not_shown():
    table = counted("truth p_ill p_well", (8, "ill", 0.8, 0.2), (2, "ill", 0.3, 0.7), (40, "well", 0.1, 0.9))
    result = scored(table, aim={"sensitivity:ill": 0.9})
    assert result.confusion(view="locked").loc["ill"].to_dict() == {"ill": 8, "well": 2}
    assert finding(result, "Aim not shown") == (
        "A sensitivity of 0.9 could not be shown on 10 patients, and would need about 36."
    )
    assert finding(result, "Operating point") == (
        "The choices were made on 50 patients. No cohort here tests these choices on new patients."
    )


@pytest.fixture(scope="module")
def unequal_models():
    """`full` scores three classes, `narrow` two, and `plain` only names one."""
    table = SURE.assign(q_lung=SURE["p_lung"], q_colon=1 - SURE["p_lung"], call=SURE["truth"])

    def evaluate(aim, lead="full"):
        models = {"full": "p_{}", "narrow": "q_{}", "plain": "call"}
        return scored(table, models=models, lead=lead, aim=aim)

    return evaluate


def test_a_model_that_does_not_lead_skips_the_aims_that_it_cannot_serve(unequal_models):
    found = unequal_models({"specificity:ovary": 0.9, "sensitivity:lung": 0.9}).tidy()
    thresholds = found[found["metric"] == "cut_off"]
    assert set(zip(thresholds["rater"], thresholds["label"], strict=True)) == {
        ("full", "lung"),
        ("full", "ovary"),
        ("narrow", "lung"),
    }


def test_an_aim_for_one_model_overrides_that_for_all(unequal_models):
    found = unequal_models({"narrow/sensitivity:lung": 0.95, "sensitivity:lung": 0.9}).tidy()
    cut_offs = [row(found, "cut_off", "lung", rater=name, view="locked") for name in ("full", "narrow")]
    assert cut_offs[0]["estimate"] == 0.9
    assert "72" in cut_offs[1]["note"]


@pytest.mark.parametrize(
    ("key", "lead", "message"),
    [
        ("narrow/specificity:ovary", "full", 'narrow gives no score for "ovary"'),
        ("specificity:ovary", "narrow", 'narrow gives no score for "ovary"'),
        ("plain/accuracy", "full", "needs probabilities or a confidence, and plain gives calls alone"),
        ("plain/set_coverage", "full", "needs probabilities, and plain gives calls alone"),
        ("set_coverage:lung", "full", 'no choice can promise "set_coverage:lung"'),
    ],
)
def test_an_aim_is_refused_if_the_model_that_must_meet_it_cannot(unequal_models, key, lead, message):
    with pytest.raises(InputError, match=message):
        unequal_models({key: 0.9}, lead)


@pytest.mark.parametrize("wrong", [0, 1, 95])
def test_one_impossible_aim_among_sound_ones_is_refused(wrong):
    with pytest.raises(InputError, match="above 0 and under 1"):
        scored(SURE, aim={"accuracy": 0.9, "set_coverage": wrong})
