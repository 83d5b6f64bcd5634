"""The plan for the widths of intervals, against published sizes and simulated studies."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.special import ndtri, softmax
from scipy.stats import binomtest

import clineval
from clineval import InputError
from clineval.cli import main
from clineval.core.data_files import DEMO_STUDY


def tidy_by_metric(plan):
    """Return the plan's numbers, indexed by metric and class."""
    return plan.tidy().set_index(["metric", "label"]).sort_index()


def run_command(*arguments):
    """Run `clineval plan` with these arguments."""
    return CliRunner().invoke(main, ["plan", *arguments])


def test_patients_needed_match_pmvalsampsize():
    plan = clineval.plan(mix={"event": 0.018}, auroc=0.8, width={"oe_ratio": 1, "auroc": 0.1})
    assert tidy_by_metric(plan).patients["oe_ratio", "event"] == pytest.approx(905, abs=1)
    assert tidy_by_metric(plan).patients["auroc", "event"] == pytest.approx(4252, abs=1)


@pytest.mark.parametrize("level", [0.9, 0.95])
@pytest.mark.parametrize(("patients", "true_positives", "cases"), [(50, 4, 5), (1000, 80, 100)])
def test_sensitivity_is_planned_for_exact_limits(patients, true_positives, cases, level):
    low, high = binomtest(true_positives, cases).proportion_ci(level, method="exact")
    plan = clineval.plan(mix={"a": 0.1}, sensitivity=0.8, patients=patients, level=level)
    assert tidy_by_metric(plan).width["sensitivity", "a"] == pytest.approx(high - low)


def test_the_patients_needed_are_the_fewest_that_buy_the_width():
    study = {"mix": {"a": 70, "b": 25, "c": 5}, "sensitivity": {"a": 0.9, "b": 0.8, "c": 0.6}, "auroc": 0.9}
    needed = tidy_by_metric(clineval.plan(**study, width=0.15)).patients
    assert len(needed) == 10
    for key, patients in needed.items():
        width = tidy_by_metric(clineval.plan(**study, patients=patients)).width[key]
        width_with_one_fewer = tidy_by_metric(clineval.plan(**study, patients=patients - 1)).width[key]
        assert width <= 0.15 < width_with_one_fewer


def test_balanced_accuracy_tends_to_the_wald_width_in_a_large_study():
    plan = clineval.plan(mix={"a": 0.8, "b": 0.2}, sensitivity={"a": 0.9, "b": 0.7}, patients=1_000_000)
    wald = 3.92 * np.sqrt(0.9 * 0.1 / 800_000 + 0.7 * 0.3 / 200_000) / 2
    assert tidy_by_metric(plan).width["balanced_accuracy", ""] == pytest.approx(wald, rel=0.005)


def simulate_study(shares, patients, rng):
    """Simulate a calibrated model that sees each class shifted by 2.5 on an axis of its own."""
    truth = rng.choice(len(shares), patients, p=shares)
    seen = 2.5 * np.eye(len(shares))[truth] + rng.normal(size=(patients, len(shares)))
    return truth, softmax(2.5 * seen + np.log(shares), axis=1)


@pytest.mark.parametrize(("classes", "patients"), [(5, 150), (15, 300), (15, 2000)])
def test_planned_widths_are_those_of_simulated_studies(classes, patients):
    """Run with -s to see the reported widths as multiples of the planned ones."""
    rng = np.random.default_rng(1)
    shares = np.geomspace(20, 1, classes) / np.geomspace(20, 1, classes).sum()
    truth, probabilities = simulate_study(shares, 50_000, rng)
    plan = clineval.plan(
        pd.DataFrame(probabilities).add_prefix("p_").assign(truth=truth),
        mix=dict(enumerate(shares)),
        patients=patients,
    )
    reported = pd.concat(
        clineval.evaluate(
            truth=truth,
            probabilities=probabilities,
            classes=range(classes),
            metrics=["balanced_accuracy", "sensitivity", "auroc", "oe_ratio"],
            replicates=500,
        ).tidy()
        for truth, probabilities in (simulate_study(shares, patients, rng) for _ in range(30))
    )
    widths = (reported.conf_high - reported.conf_low).groupby([reported.metric, reported.label]).mean()
    ratio = widths / tidy_by_metric(plan).width
    print(f"\n{classes} classes, {patients} patients, rarest {shares[-1] * patients:.1f}")
    print(ratio.groupby("metric").agg(["min", "max"]).round(2))
    assert ratio["balanced_accuracy", ""] == pytest.approx(1, abs=0.15)
    assert ratio["sensitivity"].to_numpy() == pytest.approx(1, abs=0.2)
    assert ratio[["auroc", "oe_ratio"]].max() < 1.5


PILOT = pd.DataFrame({"truth": list("aaaaaaabbb"), "p_b": [0.1] * 7 + [0.9] * 3, "patient": range(10)})


def test_a_perfect_pilot_of_three_does_not_promise_a_tiny_study():
    plan = clineval.plan(PILOT, probabilities={"b": "p_b"}, width=0.2)
    planned = tidy_by_metric(plan)
    assert planned.expected["sensitivity", "b"] == planned.expected["auroc", "b"] == pytest.approx(4 / 5)
    assert planned.expected["sensitivity", "a"] == pytest.approx(8 / 9)
    assert planned.patients["sensitivity", "b"] * 0.3 > 0.8 * 0.2 * (ndtri(0.975) / 0.1) ** 2
    assert "3 right out of 3 is 0.8" in " ".join(str(plan).split())


def test_several_slides_count_as_one_patient():
    repeated = PILOT.loc[PILOT.index.repeat([1] * 7 + [5] * 3)]
    once = clineval.plan(PILOT, probabilities={"b": "p_b"}, patients=200)
    often = clineval.plan(repeated, probabilities={"b": "p_b"}, patients=200)
    pd.testing.assert_frame_equal(tidy_by_metric(once), tidy_by_metric(often))


def test_what_is_stated_overrides_the_pilot():
    plan = clineval.plan(
        PILOT, probabilities={"b": "p_b"}, mix={"a": 0.85, "b": 0.1, "c": 0.05}, sensitivity={"a": 0.6}
    )
    assert tidy_by_metric(plan).expected["sensitivity"].to_dict() == pytest.approx({"a": 0.6, "b": 0.8})
    assert tidy_by_metric(plan).share["oe_ratio"].to_dict() == pytest.approx({"a": 0.85, "b": 0.1, "c": 0.05})
    assert "balanced_accuracy" not in set(plan.tidy().metric)
    assert "No expected sensitivity is known for c" in str(plan)


def test_a_pilot_does_not_pool_cohorts():
    plan = clineval.plan(DEMO_STUDY, where="cohort=internal", patients=400)
    assert tidy_by_metric(plan).share["oe_ratio", "Thyroid"] == pytest.approx(3 / 410)
    assert "Cohorts are never pooled" in str(clineval.plan(DEMO_STUDY, patients=400))


def test_a_class_too_rare_to_turn_up_has_no_width():
    plan = clineval.plan(mix={"rare": 0.001}, sensitivity=0.8, patients=200)
    assert np.isnan(tidy_by_metric(plan).width[[("sensitivity", "rare"), ("balanced_accuracy", "")]]).all()
    assert "less than one patient" in str(plan)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"mix": None}, "needs the class mix"),
        ({"mix": {"a": 0.3, "b": 0.3}}, "sums to 0.6"),
        ({"mix": {"a": 1, "b": 0}}, "above 0"),
        ({"mix": {"a": 5}}, "share under 1"),
        ({"sensitivity": 80}, "such as 0.85"),
        ({"sensitivity": 1}, "under 1"),
        ({"sensitivity": "high"}, "must be a number"),
        ({"auroc": {"Lungs": 0.9}}, 'Did you mean "Lung"'),
        ({"width": {"sensitivty": 0.1}}, 'Did you mean "sensitivity"'),
        ({"width": {"auroc": 0.1}}, "needs an expected auroc"),
        ({"width": 10, "sensitivity": 0.8}, "5 points either way"),
        ({"patients": 0}, "at least 1"),
        ({"level": 95}, "level must be under 1"),
        ({"truth": "diagnosis"}, "only a pilot"),
    ],
)
def test_bad_input_names_its_cause(given, message):
    with pytest.raises(InputError, match=message):
        clineval.plan(**{"mix": {"Lung": 0.2}} | given)


def test_the_command_prints_the_plan():
    result = run_command(
        "--mix", "stroke=1.8%", "--auroc", "0.8", "--width", "auroc=0.1", "--patients", "500"
    )
    assert result.exit_code == 0
    assert "4,252 patients meet every wanted width" in result.output
    assert "Widths with 500 patients" in result.output


def test_the_command_reads_a_pilot_with_the_ordinary_flags(tmp_path):
    PILOT.rename(columns={"truth": "dx"}).to_csv(tmp_path / "pilot.csv", index=False)
    result = run_command(str(tmp_path / "pilot.csv"), "--truth", "dx", "--probabilities", "b=p_b")
    assert result.output == f"{clineval.plan(PILOT, probabilities={'b': 'p_b'})}\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--mix", "0.2"], "CLASS=NUMBER"),
        (["--mix", "a=few"], "must be a number"),
        (["--mix", "a=0.2", "--mix", "a=0.8"], "twice"),
        (["--mix", "a=0.2", "--width", "0.1", "--width", "auroc=0.1"], "one value for all"),
    ],
)
def test_the_command_explains_a_bad_flag(arguments, message):
    result = run_command(*arguments)
    assert result.exit_code != 0
    assert message in result.output
