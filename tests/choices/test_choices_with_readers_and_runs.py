"""Locked choices beside readers, over runs that disagree, and against the options of a later study."""

from dataclasses import replace

import pytest

from clineval import InputError
from clineval.api import pipeline
from clineval.questions.choices.analysis_tuning import choose
from clineval.questions.choices.results import DifferentialPair
from clineval.questions.probabilities.results import ProbabilityFinding
from clineval.results.keys import AVERAGE_READER
from tests.choices.counted import COLON, LUNG, OVARY, THREE, counted, scored
from tests.helpers import row, value
from tests.verdict.reviews import stack

UNSURE = (0.5, 0.4, 0.1)
TUNING = counted(
    THREE, (40, "lung", *LUNG), (20, "colon", *COLON), (10, "ovary", *OVARY), (6, "colon", *UNSURE)
)
AIMS = {"accuracy": 0.95, "set_coverage": 0.9, "sensitivity:lung": 0.8}
QUICK = {"truth": "truth", "probabilities": "p_{}", "replicates": 20, "metrics": ["accuracy"]}
TEST = {"group": "cohort=test"}


@pytest.fixture(scope="module")
def tuned():
    return pipeline.run(TUNING, QUICK | {"aim": AIMS})


@pytest.mark.parametrize(
    ("given", "refused"),
    [
        ({}, None),
        ({"aim": {}}, None),
        ({"aim": AIMS | {"accuracy": 0.9}}, "aim"),
        ({"aim": AIMS | {"set_coverage": 0.8}}, "aim"),
        ({"aim": AIMS | {"sensitivity:lung": 0.7}}, "aim"),
        ({"aim": {"accuracy": 0.95, "set_coverage": 0.9, "ppv:lung": 0.8}}, "aim"),
        ({"select_by": "accuracy"}, "select_by"),
        ({"training_mix": "balanced"}, "training_mix"),
    ],
)
def test_a_lock_takes_the_options_that_made_it_and_refuses_each_change(tuned, given, refused):
    results, study = tuned
    arguments = (None, replace(study, lock=results.lock), results.options.model_copy(update=given), print)
    if refused:
        with pytest.raises(InputError, match=f"{refused} asks for another choice"):
            choose(*arguments)
    else:
        assert choose(*arguments).lock == results.lock


def test_readers_meet_the_model_on_its_answers_and_a_mark_takes_all_cases():
    """The correction turns the unsure cases to colon, and the cut-off then leaves them out."""
    columns = THREE + " ann bob"
    test = counted(
        columns,
        *[(6, "lung", *LUNG, "lung", "lung"), (2, "lung", *LUNG, "colon", "lung")],
        *[(3, "colon", *COLON, "colon", "lung"), (1, "colon", *LUNG, "colon", "colon")],
        *[(4, "ovary", *OVARY, "ovary", "ovary")],
        *[(3, "colon", *UNSURE, "lung", "lung"), (1, "lung", *UNSURE, "lung", "lung")],
    )
    tuning = counted(
        THREE, (40, "lung", *LUNG), (20, "colon", *COLON), (10, "ovary", *OVARY), (10, "lung", *UNSURE)
    )
    frame = scored(
        stack("cohort", tuning=tuning, test=test),
        probabilities="p_{}",
        readers=["ann", "bob"],
        training_mix={"lung": 0.75, "colon": 0.15, "ovary": 0.1},
        aim={"accuracy": 0.95},
        pass_marks={f"accuracy vs {AVERAGE_READER}": -0.5},
        metrics=["accuracy", "balanced_accuracy"],
    ).tidy()
    assert value(frame, "answer_rate", view="locked", **TEST) == pytest.approx(16 / 20)
    versus = {"rater": "model", "versus": AVERAGE_READER, **TEST}
    assert value(frame, "accuracy", view="locked", **versus) == pytest.approx((15 - (14 + 13) / 2) / 16)
    balanced = (2 + 3 / 4) / 3 - ((2 + 6 / 8) + (2 + 1 / 4)) / 6
    assert value(frame, "balanced_accuracy", view="locked", **versus) == pytest.approx(balanced)
    assert value(frame, "accuracy", view="locked_all", **versus) == pytest.approx((18 - (15 + 14) / 2) / 20)


def test_pairs_in_the_differentials_are_counted_as_means_over_runs():
    first = counted(THREE, (10, "lung", *LUNG), (3, "colon", *UNSURE), (2, "ovary", *UNSURE))
    second = counted(THREE, (10, "lung", *LUNG), (3, "colon", *COLON), (2, "ovary", *UNSURE))
    runs = {
        name: stack("cohort", tuning=TUNING, test=test).reset_index(names="case")
        for name, test in {"r1": first, "r2": second}.items()
    }
    result = scored(stack("run", **runs), probabilities="p_{}", aim={"set_coverage": 0.95})
    (pair,) = (
        pair for pair in result._results.get_outputs(DifferentialPair) if pair.key.group.name == "test"
    )
    assert (pair.first, pair.second) == ("colon", "lung")
    assert (tuple(pair.of_lists), tuple(pair.holds_truth)) == ((3.5, 15), (1.5, 3.5))
    assert row(result.tidy(), "set_size", view="locked", **TEST)["estimate"] == pytest.approx(18.5 / 15)


@pytest.mark.parametrize(("flat_runs", "expected"), [(2, []), (3, [(2, 20, 48)])])
def test_a_model_looks_rebalanced_only_if_most_of_its_runs_do(flat_runs, expected):
    sure = counted(THREE, (60, "lung", 1, 0, 0), (12, "colon", 0, 1, 0), (8, "ovary", 0, 0, 1))
    runs = {}
    for run in range(4):
        share = 0.29 + 0.01 * run
        flat = sure.assign(p_lung=1 - 2 * share, p_colon=share, p_ovary=share)
        runs[f"r{run}"] = (flat if run < flat_runs else sure).reset_index(names="case")
    results = scored(stack("run", **runs), probabilities="p_{}")._results
    found = results.get_findings(ProbabilityFinding.REBALANCED, results.cohorts[0])
    numbers = [[each.numbers[name] for name in ("rare_classes", "observed", "expected")] for each in found]
    assert numbers == [pytest.approx(each) for each in expected]
