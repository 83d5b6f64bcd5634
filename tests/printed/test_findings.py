"""The numbers and words of the two studies' findings, summary and abstract, against the raw table."""

import pandas as pd
import pytest

from tests.printed.oracle import Key
from tests.printed.reading import assert_says
from tests.printed.study import COHORTS, MARGIN, MODELS, NO_CALL, READERS

each_cohort = pytest.mark.parametrize("cohort", COHORTS)


@each_cohort
def test_sizes_in_the_summary(full, cohort):
    rows = full.oracle.rows(cohort)
    sizes = rows["truth"].value_counts()
    wording = "{} cases from {} patients in " + cohort + " (4 classes of {} to {} cases)"
    assert_says(full.appendix, wording, len(rows), rows["patient"].nunique(), sizes.min(), sizes.max())


def test_notes_on_the_input_count_the_calls_not_made(full):
    table = pd.concat(map(full.oracle.rows, COHORTS))  # the scored cases, as in the results
    unsure = [(table.filter(regex=f"^{name}_").max(axis=1) < 0.5).sum() for name in MODELS]
    notes = (full.written / "private" / "notes.txt").read_text("utf-8")
    assert_says(notes, "top probability is under 0.5: {} cases (new), {} cases (old)", unsure)
    for reader, count in (table.filter(like="Reader") == NO_CALL).sum().items():
        if count:
            assert_says(notes, f"{count} {'case' if count == 1 else 'cases'} ({reader})")


@each_cohort
def test_accuracy_not_above_guessing(full, cohort):
    wording = (
        f"In {cohort}," + " the accuracy of old, {ci}, is not clearly above the no-information rate of {},"
    )
    accuracy, rate = Key("accuracy", "old", cohort), Key("no_information_rate", "old", cohort)
    assert full.p_value(accuracy) >= 0.025
    assert_says(full.findings, wording, full.interval(accuracy), full.value(rate))


def test_model_against_readers(full):
    internal, external = (
        full.interval(Key("balanced_accuracy", "new", cohort, versus="readers")) for cohort in COHORTS
    )
    assert internal[1] > 0
    assert external[1] < -MARGIN < 0 < external[2]
    wording = (
        "In internal, new had higher balanced accuracy than the average reader: difference {ci}, "
        "non-inferior at a margin of {}. In external, new did not clearly differ from the average reader in "
        "balanced accuracy: difference {ci}, non-inferiority not shown at a margin of {}."
    )
    assert_says(full.findings, wording, internal, MARGIN, external, MARGIN)


def test_model_against_model(full):
    internal, external = (
        full.interval(Key("balanced_accuracy", "new", each, versus="old")) for each in COHORTS
    )
    assert internal[1] > 0
    assert external[1] < 0 < external[2]
    wording = (
        "In internal, new had higher balanced accuracy than old: difference {ci}. "
        "In external, new did not clearly differ from old in balanced accuracy: difference {ci}."
    )
    assert_says(full.findings, wording, internal, external)


def assert_gap(run, claim, *keys):
    """The claim is followed by each group's accuracy, with its limits and counts."""
    wording = claim + ", allowing for class mix: {} ({}, {}; {}/{}) against {} ({}, {}; {}/{}), "
    numbers = [[*run.interval(key), *run.oracle.value(key)] for key in keys]
    assert_says(run.findings, wording, *numbers)


def test_cohorts(full):
    keys = [Key("accuracy", "new", cohort) for cohort in ("internal", "external")]
    assert_gap(full, "The accuracy of new was higher in internal than in external", *keys)


@each_cohort
def test_reading_with_aid(full, cohort):
    key = Key("balanced_accuracy", "aided", cohort, versus="readers")
    gained, lost = (full.oracle.value(key.but(metric=name)) for name in ("wrong_to_right", "right_to_wrong"))
    verb = "was higher" if full.interval(key)[1] > 0 else "did not clearly change"
    wording = f"In {cohort}, the readers' balanced accuracy {verb} with aid: "
    wording += "difference {ci}, with {} of {} diagnoses turned from wrong to right and {} the other way."
    assert_says(
        full.findings, wording, full.interval(key), gained.numerator, gained.denominator, lost.numerator
    )


@each_cohort
def test_rebalanced_probabilities(full, cohort):
    rows = full.oracle.rows(cohort)
    sizes = rows["truth"].value_counts()
    rare = sizes[sizes < sizes.mean()]
    expected = rows[[f"old_{label}" for label in rare.index]].to_numpy().sum()
    assert full.findings.count("The probabilities of old look rebalanced: in the internal") == 1
    wording = f"in {cohort}, " + "{} cases of the {} rarer classes were expected and {} occurred"
    assert_says(full.findings, wording, expected, len(rare), rare.sum())
    assert "new look rebalanced" not in full.findings


def test_small_classes(run):
    for cohort in run.cohorts:
        size = (run.oracle.rows(cohort)["truth"] == "thyroid").sum()
        wording = "thyroid has {} cases, so one case moves balanced accuracy by {} percentage points"
        assert_says(run.findings, f"in {cohort}, " * bool(cohort) + wording, size, 100 / (4 * size))


@each_cohort
def test_no_reference_diagnosis(full, cohort):
    key = Key("accuracy", "new", cohort)
    wording = f"in {cohort}," + " {} of {}, and with them the accuracy of new could be anything from {} to {}"
    bounds = [full.value(key.but(view=view)) for view in ("worst_case", "best_case")]
    assert_says(full.findings, wording, full.oracle.value(key.but(metric="no_reference_rate")), bounds)


@each_cohort
def test_abstention(full, cohort):
    key = Key("accuracy", "new", cohort)
    calls = full.oracle.cases(key).call
    wording = f"in {cohort}," + " {} of {}, with an accuracy of {} on all cases and {ci} on those answered"
    answered = full.interval(key.but(view="answered"))
    assert_says(full.findings, wording, (calls == NO_CALL).sum(), len(calls), full.value(key), answered)


@pytest.mark.parametrize(
    ("study", "key", "opening"),
    [
        ("full", Key("top_call_oe_ratio", "new", "external"), "In external, new was over-confident"),
        ("plain", Key("top_call_oe_ratio", "model"), "The model was under-confident"),
    ],
    ids=["over", "under"],
)
def test_confidence(request, study, key, opening):
    run = request.getfixturevalue(study)
    right, promised = run.oracle.value(key)
    assert (right < promised) == ("over-confident" in opening)
    wording = opening + ": {} top predictions were right where {} were expected, a ratio of {ci}."
    assert_says(run.findings, wording, right, promised, run.interval(key))
    assert run.findings.count("-confident") == 1


def test_the_subgroup_difference_that_was_planted(full):
    keys = [Key("accuracy", "new", "external", sex=sex) for sex in "FM"]
    assert_gap(full, "In external, the accuracy of new was higher for sex = F than for M", *keys)
    assert_says(full.findings, "In internal, the accuracy of new did not clearly differ by sex")


@each_cohort
def test_agreement(full, cohort):
    read_twice = full.oracle.votes("readers", cohort).sum(axis=1) >= 2
    wording = f"in {cohort}," + " {ci} on {} cases"
    assert "Agreement among the 5 readers was measured by Fleiss' kappa: in the internal" in full.findings
    assert_says(
        full.findings, wording, full.interval(Key("fleiss_kappa", "readers", cohort)), read_twice.sum()
    )


HEADLINES = ["balanced_accuracy", "accuracy", "macro_auroc"]
HAD = "had balanced accuracy {ci}, accuracy {ci} and macro AUROC {ci}"


def test_abstract_of_the_plain_study(plain):
    intervals = [plain.interval(Key(metric, "model")) for metric in HEADLINES]
    text = (plain.written / "abstract.txt").read_text("utf-8")
    assert_says(text, f"On 120 cases in 4 classes, the model {HAD}.", *intervals)


@pytest.mark.parametrize(
    ("cohort", "compared"),
    [
        ("internal", "had higher balanced accuracy than the average reader"),
        ("external", "did not clearly differ from the average reader in balanced accuracy"),
    ],
)
def test_abstract_of_the_full_study(full, cohort, compared):
    rows = full.oracle.rows(cohort)
    intervals = [full.interval(Key(metric, "new", cohort)) for metric in HEADLINES]
    intervals.append(full.interval(Key("balanced_accuracy", "new", cohort, versus="readers")))
    wording = f"In {cohort}, on {len(rows)} cases from {rows['patient'].nunique()} patients in 4 classes, "
    wording += f"new {HAD}; new {compared}: difference {{ci}}, "
    wording += "non-inferior" if intervals[-1][1] > -MARGIN else "non-inferiority not shown"
    wording += f" at a margin of {MARGIN}, "
    wording += "each reader being compared on the {} to {} cases that they read."
    read = (rows[READERS] != "").sum()
    text = (full.written / "abstract.txt").read_text("utf-8")
    assert_says(text, wording, *intervals, read.min(), read.max())
