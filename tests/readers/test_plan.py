"""The plan of a reader study, against hand arithmetic. benchmarks/comparisons/planned.py checks its power."""

import numpy as np
import pytest
from click.testing import CliRunner
from pytest import approx
from scipy import stats

import clineval
from clineval.cli import main
from clineval.core.errors import InputError
from tests.helpers import most_probable
from tests.readers.study import side_by_side, simulate

CASES, READS = simulate(200, readers=6, share_read=1)
TABLE, OPTIONS = side_by_side(CASES, READS, extras=())
PILOT = OPTIONS | {"primary_metric": "accuracy"}


def power_by_hand(readers, patients, distance, cautious=False):
    right = TABLE[OPTIONS["readers"]].eq(TABLE["truth"], axis=0) * 1.0
    leads = right.rsub(most_probable(TABLE) == TABLE["truth"], axis=0)
    covariances = leads.cov().to_numpy() / len(leads)
    own, shared = np.diag(covariances).mean(), covariances[~np.eye(6, dtype=bool)].mean()
    spread = leads.mean().var() * (5 / stats.chi2.ppf(0.2, 5) if cautious else 1)
    between, scale = max(spread - own + shared, 0), len(leads) / patients
    total = between + scale * (own + (readers - 1) * shared)
    freedom = (readers - 1) * total**2 / (between + scale * (own - shared)) ** 2
    return stats.ncf.sf(stats.f.ppf(0.95, 1, freedom), 1, freedom, readers * distance**2 / total)


def of_model(plan):
    return plan.tidy().query("rater == 'model'").set_index(["readers", "cautious"])


@pytest.mark.parametrize(("readers", "cautious"), [(12, False), (30, False), (30, True)])
def test_the_patients_are_the_fewest_that_give_the_power(readers, cautious):
    plan = of_model(clineval.plan(TABLE, margin=0.08, difference=0.02, power=0.9, **PILOT))
    patients = plan.loc[(readers, cautious), "patients"]
    powers = [power_by_hand(readers, each, 0.1, cautious) for each in (patients - 1, patients)]
    assert powers[0] < 0.9 <= powers[1]


def test_the_power_of_a_given_size():
    plan = of_model(clineval.plan(TABLE, margin=0.1, patients=300, **PILOT))
    assert plan.loc[(8, False), "power"] == approx(power_by_hand(8, 300, 0.1), abs=1e-3)


def test_where_readers_differ_too_much_no_number_of_patients_is_promised():
    plan = clineval.plan(TABLE, margin=0.03, **PILOT)
    assert np.isnan(of_model(plan).loc[(5, False), "patients"])
    assert "with so few readers, no study of up to 20,000 patients is enough" in str(plan)


def test_a_reader_reads_the_same_share_as_in_the_pilot():
    table = TABLE.copy()
    for place, reader in enumerate(OPTIONS["readers"]):
        table.loc[table.index % 2 == place % 2, reader] = None
    found = of_model(clineval.plan(table, margin=0.15, **PILOT)).loc[20, False]
    assert found["cases_each"] == np.ceil(found["patients"] / 2)


def test_the_command_prints_each_comparison_and_no_name(tmp_path):
    TABLE.to_csv(tmp_path / "pilot.csv", index=False)
    flags = [f"--aided={reader}={aided}" for reader, aided in OPTIONS["aided"].items()]
    done = CliRunner().invoke(
        main, ["plan", str(tmp_path / "pilot.csv"), *flags, "--margin=0.1", "--power=90%"]
    )
    text = " ".join(done.output.split())
    assert "For a power of 90% to show non-inferiority at a margin of 0.1" in text
    assert "The model minus the average reader, in balanced accuracy" in text
    assert "Readers with aid minus without, in balanced accuracy" in text
    patients = of_model(clineval.plan(TABLE, margin=0.1, power=0.9, **OPTIONS)).loc[(40, False), "patients"]
    assert f" 40 {patients:,.0f} " in text
    assert "dr01" not in text


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"margin": None, "power": 0.8}, "nothing true to show"),
        ({"difference": -0.2}, "nothing true to show"),
        ({"power": 80}, "power must be from 0.5 to under 1"),
        ({"power": 0.8, "width": 0.1}, "width: a plan for power does not use this"),
        ({"patients": 5}, "30 or more patients"),
        ({"primary_metric": "macro_auroc"}, "no difference from its readers in macro_auroc"),
        ({"readers": [], "aided": {}, "reader_groups": None}, "needs a pilot with a reference diagnosis and"),
        ({"readers": ["dr01"], "aided": {}, "reader_groups": None}, "2 or more readers"),
    ],
)
def test_a_plan_that_cannot_be_made_says_why(changes, message):
    with pytest.raises(InputError, match=message):
        clineval.plan(TABLE, **PILOT | {"margin": 0.1} | changes)


def test_power_needs_a_pilot():
    with pytest.raises(InputError, match="needs a pilot"):
        clineval.plan(power=0.8, margin=0.05)
