"""The class mix of a cohort that tests the choices has no part in a recalibration."""

import pytest

from tests.choices.studies import evaluated, two_cohorts


@pytest.mark.parametrize(("mix", "view"), [("tuning", "target"), ("test", "")])
def test_recalibration_starts_from_the_target_mix_only_if_that_is_the_tuning_cohorts(mix, view):
    result = evaluated(two_cohorts(100, 60), recalibrate=True, target_mix=mix, replicates=20)
    assert {cohort.name: cohort.before_recalibration for cohort in result._results.cohorts}["test"] == view
