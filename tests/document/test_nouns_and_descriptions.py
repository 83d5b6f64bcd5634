"""Plurals and articles of the study's nouns, and what the result types say of themselves."""

import pytest

from clineval.core.errors import InputError
from clineval.core.options import Options
from clineval.results.doubts import Check, Doubt, Informs
from clineval.results.estimates import CaveatKind, Estimate, Key, make_caveat
from clineval.results.finished import is_fully_published
from clineval.results.lock import ModelChoices, Recalibration, Threshold
from clineval.results.metrics import Metric, select_metric
from clineval.results.reading import Note
from clineval.results.wording import Nouns, check_nouns


@pytest.mark.parametrize(
    ("noun", "filled"),
    [
        ("biopsy", "a biopsy, Biopsies"),
        ("assay", "an assay, Assays"),
        ("survey", "a survey, Surveys"),
        ("toy", "a toy, Toys"),
        ("thorax", "a thorax, Thoraxes"),
        ("patch", "a patch, Patches"),
        ("brush", "a brush, Brushes"),
        ("focus / foci", "a focus, Foci"),
        ("eye", "an eye, Eyes"),
        ("image", "an image, Images"),
        ("ovary", "an ovary, Ovaries"),
        ("ECG", "an ECG, ECGs"),
        ("ultrasound", "an ultrasound, Ultrasounds"),
        ("unit", "a unit, Units"),
        ("urine sample", "a urine sample, Urine samples"),
        ("CT scan", "a CT scan, CT scans"),
        ("H&E slide", "an H&E slide, H&E slides"),
        ("Smear", "a Smear, Smears"),
        *((f"{letter}R", f"an {letter}R, {letter}Rs") for letter in "AFILMNORSX"),
    ],
)
def test_a_noun_has_its_own_article_and_plural(noun, filled):
    for word in ("case", "reader", "record"):
        assert Nouns({word: noun}).fill(f"$a_{word}, ${word.capitalize()}s") == filled


@pytest.mark.parametrize(
    ("unit", "nouns", "problem"),
    [
        ("patient", {"case": "slide"}, 'cannot be called "slide". In nouns, write record=slide'),
        ("patient", {"case": "slide", "record": "tile"}, "cannot be called"),
        ("accession", {"case": "slide"}, 'each "accession". Is "slide" the word for a row'),
        ("patient", {"case": "patient/patients"}, None),
        ("patient", {"record": "slide"}, None),
        ("accession", {"case": "biopsy", "record": "slide"}, None),
        ("accession", {"reader": "pathologist"}, None),
        ("case", {"case": "slide"}, None),
    ],
)
def test_combined_rows_are_not_given_the_word_for_a_row(unit, nouns, problem):
    options = Options(unit=unit, nouns=nouns)
    if problem is None:
        check_nouns(options)
    else:
        with pytest.raises(InputError, match=problem):
            check_nouns(options)


def test_each_doubt_fails_its_own_check_and_facts_cannot_be_accepted():
    assert {check: " ".join(doubt.key for doubt in Doubt if doubt.check is check) for check in Check} == {
        Check.NEW_PATIENTS: "tuning_cases training_cases shared_patients same_cases unmatched_patients "
        "patients_across_folds",
        Check.LOCK: "edited_lock aim_not_shown",
        Check.DENOMINATOR: "no_prediction blank_predictions exclusions unread_rows hidden_rows "
        "repeated_cases unclear_labels",
        Check.MISSING_DIAGNOSES: "missing_diagnoses",
        Check.RUNS: "weak_run untested_runs",
        Check.OTHER: "nothing_tested corrected_predictions mismatched_classes pooled_cohorts "
        "lenient_interval custom_metric",
    }
    facts = {"tuning_cases", "shared_patients", "edited_lock", "aim_not_shown", "nothing_tested"}
    assert {doubt.key for doubt in Doubt if not doubt.assurance} == facts


def test_a_doubt_is_a_warning_too():
    kinds = (Informs.NOTE, Informs.WARNING, Doubt.EXCLUSIONS)
    assert [Note(kind, "").warning for kind in kinds] == [False, True, True]


@pytest.mark.parametrize(
    ("kind", "details", "note", "is_over_runs"),
    [
        (CaveatKind.MEAN_OF_RUNS, (3,), "mean of 3 runs", True),
        (CaveatKind.MEAN_OF_RUN_PAIRS, (6,), "mean of 6 pairs of runs", True),
        (CaveatKind.DIFFERENCE_OF_MEANS, (), "from means over runs", True),
        (CaveatKind.SOME_RUNS, (2, 3), "defined in only 2 of 3 runs, and averaged over those", True),
        (CaveatKind.READS_OF_READERS, (1,), "all reads of 1 reader", False),
        (CaveatKind.READS_OF_READERS, (2,), "all reads of 2 readers", False),
    ],
)
def test_a_caveat_says_what_a_row_is_the_mean_of(kind, details, note, is_over_runs):
    row = Estimate(Key("f1", "m"), Metric("f1", "", ""), caveats=(make_caveat(CaveatKind.FEW_CASES, 1),))
    row = row.with_caveat(make_caveat(kind, *details))
    assert (row.note, row.is_over_runs) == (f"only 1 case; {note}", is_over_runs)


def test_the_scope_of_a_measure_decides_its_digits_and_whether_it_can_lead():
    scopes = ("overall", "class", "threshold", "class and threshold")
    metrics = [Metric("brier", "", "", scope, better="lower") for scope in scopes]
    assert [(each.per_class, each.per_threshold, each.digits, each.can_lead) for each in metrics] == [
        (False, False, 3, True),
        (True, False, 2, False),
        (False, True, 3, False),
        (True, True, 2, False),
    ]
    assert select_metric("brier", metrics, per_class=True) is metrics[1]
    assert select_metric("brier", metrics[1:2]) is metrics[1]
    for needs in ("agreement", "lists", "referrals", "reads", "question"):
        assert not Metric("other", "", "", needs=needs).can_lead
    assert not Metric("other", "", "", better=None).can_lead


SHOWN, UNSHOWN = Threshold("ppv", 0.9, 50, 0.0), Threshold("ppv", 0.9, 50)


@pytest.mark.parametrize(
    ("classes", "choices", "deciding", "changes_calls", "unshown"),
    [
        ("ab", {"class_thresholds": {"b": SHOWN}}, "b", True, 0),
        ("ab", {"class_thresholds": {"b": UNSHOWN}}, "b", True, 1),
        ("abc", {"class_thresholds": {"b": UNSHOWN}}, None, False, 0),
        ("ab", {"class_thresholds": {"a": UNSHOWN, "b": SHOWN}}, None, False, 0),
        ("ab", {"class_thresholds": {"b": UNSHOWN}, "cut_off": SHOWN}, None, False, 0),
        ("abc", {"cut_off": UNSHOWN, "differential": UNSHOWN}, None, False, 2),
        ("abc", {"family_cut_offs": (UNSHOWN,), "recalibration": Recalibration({})}, None, True, 0),
    ],
)
def test_one_threshold_makes_the_calls_only_of_two_classes_without_a_cut_off(
    classes, choices, deciding, changes_calls, unshown
):
    found = ModelChoices("probabilities", tuple(classes), **choices)
    assert (found.deciding_class, found.changes_calls) == (deciding, changes_calls)
    assert len(found.unshown_thresholds) == unshown


def test_a_recorded_option_with_any_placeholder_is_not_all_there():
    partial = ["(private)", "(withheld)", {"ppv:(withheld label 12)": 0.9}, ["accuracy vs Rater 2"]]
    assert not any(map(is_fully_published, partial))
    assert all(map(is_fully_published, ["Reader 2", "InterRater 2", 0.9, {"ppv:Lung": 0.9}]))
