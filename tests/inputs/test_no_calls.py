"""The notes count the same cases without a call as the results do."""

import re
from collections import Counter

import numpy as np
import pytest

from clineval import evaluate
from clineval.core.cases import NO_CALL
from clineval.core.data_files import DEMO_STUDY
from clineval.inputs.loading import load

UNSCORED = "The cases left unscored, for want of a reference diagnosis, include "


def list_notes(**options):
    """Load a study, and return the texts of its notes."""
    return {note.text for note in load(**options)[0].notes}


def count_in_notes(study):
    """Return each rater's cases without a call, as the notes give them."""
    counts = Counter()
    for note in study.notes:
        if "no call" in note.text.lower():
            for number, rater in re.findall(r"(\d+) cases?(?: \((.+?)\))?", note.text):
                counts[rater or "model"] += int(number)
    return counts


def count_in_cases(study):
    """Return each rater's scored cases without a call."""
    cases = study.cases
    return Counter(
        {rater.name: int((rater.calls[cases.truth >= 0] == NO_CALL).sum()) for rater in cases.raters}
    )


def test_blanks_are_counted_after_combining():
    # Patient 1's blank is outvoted. Patients 2 and 3 have only blanks: four rows, and two cases.
    data = {
        "truth": list("aaaaabbb"),
        "predicted": ["a", None, None, None, "NA", None, "b", "b"],
        "patient": [1, 1, 2, 2, 2, 3, 4, 4],
    }
    assert "A blank call is no call, and counts as not correct: 5 cases." in list_notes(**data)
    assert {
        "A blank call is no call, and counts as not correct: 2 cases.",
        "In combining a patient's rows, blank calls gave way to the other rows: 1 row.",
    } <= list_notes(**data, unit="patient")
    assert evaluate(**data, unit="patient", replicates=20).confusion()["(no call)"].sum() == 2


def test_a_patient_has_one_reason():
    # In turn: listed twice; listed and implied; a tie beside an abstention; an answer beside one.
    reads = ["skip", "skip", "skip", "dk", "a", "b", "dk", "b", "dk"]
    notes = list_notes(
        truth=list("aaaabbbbb"),
        readers={"r": reads},
        patient=[1, 1, 2, 2, 3, 3, 3, 4, 4],
        abstain="skip",
        unit="patient",
    )
    assert {note for note in notes if "Reader 1" in note} == {
        "Calls listed in abstain are no call: 2 cases (Reader 1).",
        "A tie among a patient's calls is no call: 1 case (Reader 1).",
        "In combining a patient's rows, answers such as \"Don't know\" gave way to the other rows: "
        "3 rows (Reader 1).",
    }


def test_unscored_cases_are_not_counted_but_their_own_reasons_are_mentioned():
    scores = {"a": [0.55, 0.55, 0.55, 0.1, None], "b": [0.45, 0.45, 0.45, 0.9, None]}
    assert list_notes(
        truth=["a", None, "CUP", "b", None], probabilities=scores, unknown="CUP", min_confidence=0.6
    ) == {
        "No call, as the top probability is under 0.6: 1 case.",
        UNSCORED + "blank probabilities.",
    }


def test_without_a_reference_standard_every_case_counts():
    notes = list_notes(readers={"r": ["a", "dk", "dk"], "s": list("abb")})
    assert '"Don\'t know" and the like are no call: 2 cases (Reader 1).' in notes


def test_counts_before_combining_are_of_rows():
    notes = list_notes(
        truth=["a", None, "b", "b"],
        predicted=list("abbb"),
        probabilities={"a": [90, 80, 20, None], "b": [10, 20, 80, None]},
        patient=["x", "x", None, "y"],
        unit="patient",
    )
    counts = [count for note in notes for count in re.findall(r"\d+ (?:case|row)s?", note)]
    # Percentages in three rows; one row each without a diagnosis, a patient or scores, and one overruled.
    assert sorted(counts) == ["1 row", "1 row", "1 row", "1 row", "3 rows"]


@pytest.mark.parametrize("unit", ["case", "patient"])
def test_the_demo(unit):
    study, _ = load(DEMO_STUDY, unit=unit)
    assert count_in_notes(study) == count_in_cases(study) != Counter()


@pytest.mark.parametrize("unit", ["case", "patient"])
def test_every_reason_at_once(unit):
    random, size = np.random.default_rng(1), 400
    values = random.dirichlet([1, 1, 1], size)
    values[random.random(size) < 0.3] = np.nan
    scores = dict(zip(["a", "b", "skip"], values.T, strict=True))
    calls = random.choice(["a", "b", "skip", "", "NA", "no call"], size)
    study, _ = load(
        truth=random.choice(["a", "b", ""], size),
        models={
            "calls": {"predicted": calls},
            "scores": {"probabilities": scores},
            "both": {"predicted": calls, "probabilities": scores},
        },
        readers={"r": random.choice(["a", "b", "skip", "", "dk"], size)},
        patient=random.integers(120, size=size),
        cohort=random.choice(["x", "y"], size),
        abstain="skip",
        min_confidence=0.5,
        unit=unit,
    )
    assert count_in_notes(study) == count_in_cases(study)
