"""The numbers and words of the two studies' findings, summary and abstract, against the raw table."""

import pandas as pd
import pytest

from tests.printed.oracle import Key
from tests.printed.reading import assert_says, reads
from tests.printed.study import COHORTS, MARGIN, MODELS, NO_CALL, READERS
from tests.printed.transcript import read_word

each_cohort = pytest.mark.parametrize("cohort", COHORTS)
IN_WORDS = {4: "four", 6: "six", 7: "seven", 14: "fourteen"}


def test_sizes_in_the_summary(full):
    cohorts = [full.oracle.rows(cohort) for cohort in COHORTS]
    sizes = pd.concat(rows["truth"].value_counts() for rows in cohorts)
    wording = (
        "{} cases from {} patients in internal and {} cases from {} patients in external. "
        "There were four classes, each with {} to {} cases per cohort."
    )
    counts = [(len(rows), rows["patient"].nunique()) for rows in cohorts]
    assert_says(full.appendix, wording, *counts, sizes.min(), sizes.max())


def test_notes_on_the_input_count_the_calls_not_made(full):
    table = pd.concat(map(full.oracle.rows, COHORTS))  # the scored cases, as in the results
    unsure = [(table.filter(regex=f"^{name}_").max(axis=1) < 0.5).sum() for name in MODELS]
    notes = (full.written / "private" / "notes.txt").read_text("utf-8")
    assert_says(notes, "top probability is under 0.5: {} cases (new), {} cases (old)", unsure)
    for reader, count in (table.filter(like="Reader") == NO_CALL).sum().items():
        if count:
            assert_says(notes, f"{count} {'case' if count == 1 else 'cases'} ({reader})")


def test_accuracy_not_above_guessing(full):
    wording = (
        "The accuracy of old was not clearly above the majority-class baseline "
        "in internal ({ci}; baseline {}) or external ({ci}; baseline {})."
    )
    numbers = []
    for cohort in COHORTS:
        accuracy, rate = Key("accuracy", "old", cohort), Key("no_information_rate", "old", cohort)
        assert full.p_value(accuracy) >= 0.025
        numbers += [full.interval(accuracy), full.value(rate)]
    assert_says(full.findings, wording, *numbers)


AGAINST_READERS = (
    "new was non-inferior and superior to the readers in internal (difference in balanced accuracy {ci}; "
    "margin {}). Non-inferiority was not shown in external ({ci})."
)


def test_model_against_readers(full):
    internal, external = (
        full.interval(Key("balanced_accuracy", "new", cohort, versus="readers")) for cohort in COHORTS
    )
    assert internal[1] > 0
    assert external[1] < -MARGIN < 0 < external[2]
    assert_says(full.findings, AGAINST_READERS, internal, MARGIN, external)


def test_model_against_model(full):
    internal, external = (
        full.interval(Key("balanced_accuracy", "new", each, versus="old")) for each in COHORTS
    )
    assert internal[1] > 0
    assert external[1] < 0 < external[2]
    wording = (
        "Balanced accuracy was higher for new than for old in internal (difference {ci}). "
        "Balanced accuracy did not clearly differ between new and old in external (difference {ci})."
    )
    assert_says(full.findings, wording, internal, external)


def test_cohorts(full):
    wording = (
        "After adjustment for class mix, the accuracy of new was higher in internal than in external "
        "(p < 0.001). The unadjusted difference, internal minus external, was {ci}. "
        "Unadjusted accuracy was {counted} in internal and {counted} in external."
    )
    each = [full.counted(Key("accuracy", "new", cohort)) for cohort in COHORTS]
    assert_says(full.findings, wording, full.interval(Key("accuracy", "new", "internal - external")), *each)


def test_reading_with_aid(full):
    keys = [Key("balanced_accuracy", "aided", cohort, versus="readers") for cohort in COHORTS]
    internal, external = map(full.interval, keys)
    assert internal[1] > 0
    assert external[1] < 0 < external[2]
    wording = (
        "The readers' balanced accuracy was higher with aid in internal (difference {ci}). "
        "There was no clear difference in external ({ci})."
    )
    assert_says(full.findings, wording, internal, external)
    for key in keys:
        gained, lost = (
            full.oracle.value(key.but(metric=name)) for name in ("wrong_to_right", "right_to_wrong")
        )
        wording = f"In {key.cohort}," + " aid corrected {} of {} diagnoses and made {} incorrect."
        assert_says(full.findings, wording, gained.numerator, gained.denominator, lost.numerator)


@each_cohort
def test_rebalanced_probabilities(full, cohort):
    rows = full.oracle.rows(cohort)
    sizes = rows["truth"].value_counts()
    rare = sizes[sizes < sizes.mean()]
    expected = rows[[f"old_{label}" for label in rare.index]].to_numpy().sum()
    (finding,) = [text for text in full.result.findings() if "too high for the" in text]
    assert len(rare) == 2
    assert finding.startswith("The probabilities of old were too high for the two rarest classes in the")
    assert_says(finding, cohort + " ({} cases expected, {} observed)", expected, rare.sum())
    assert "should not be read as risks" in finding and "rebalanced training" in finding
    assert "new" not in finding


def test_small_classes(run):
    for cohort in run.cohorts:
        size = (run.oracle.rows(cohort)["truth"] == "thyroid").sum()
        wording = f"In {cohort}, the" if cohort else "The"
        wording += f" smallest class, thyroid, had {IN_WORDS[size]} cases, "
        wording += "so one case changes balanced accuracy by {} percentage points."
        assert_says(run.findings, wording, 100 / (4 * size))


def test_no_reference_diagnosis(full):
    keys = [Key("accuracy", "new", cohort) for cohort in COHORTS]
    shares = [full.oracle.value(key.but(metric="no_reference_rate")) for key in keys]
    excluded, everyone = map(sum, zip(*shares, strict=True))
    wording = (
        f"{IN_WORDS[excluded].capitalize()} of {everyone} cases had no reference diagnosis and were excluded."
        " Without this exclusion, the accuracy of new could have been {} to {} in internal and {} to {} in"
        " external."
    )
    bounds = [full.value(key.but(view=view)) for key in keys for view in ("worst_case", "best_case")]
    assert_says(full.findings, wording, bounds)


def test_abstention(full):
    keys = [Key("accuracy", "new", cohort) for cohort in COHORTS]
    calls = [full.oracle.cases(key).call for key in keys]
    wording = (
        "new gave no answer for {} of {} cases in internal and {} of {} cases in external. With unanswered "
        "cases excluded, and not counted as errors, accuracy was {ci} in internal and {ci} in external."
    )
    counts = [((each == NO_CALL).sum(), len(each)) for each in calls]
    assert_says(full.findings, wording, *counts, *(full.interval(key.but(view="answered")) for key in keys))


@pytest.mark.parametrize(
    ("study", "key", "opening"),
    [
        ("full", Key("top_call_oe_ratio", "new", "external"), "new was overconfident in external"),
        ("plain", Key("top_call_oe_ratio", "model"), "The model was underconfident"),
    ],
    ids=["over", "under"],
)
def test_confidence(request, study, key, opening):
    run = request.getfixturevalue(study)
    right, promised = run.oracle.value(key)
    assert (right < promised) == ("overconfident" in opening)
    wording = opening + " (observed-to-expected ratio of correct predictions {ci})."
    assert_says(run.findings, wording, run.interval(key))
    assert run.findings.count("erconfident") == 1
    run.check_counts("overall-probabilities", "Top-prediction O:E", (key.cohort, "n/N"), key)


def test_the_subgroup_difference_that_was_planted(full):
    wording = (
        "After adjustment for class mix, the accuracy of new was higher for sex = F than for M in external "
        "(adjusted p = {}). In external, unadjusted accuracy was {counted} for sex = F and {counted} for M."
    )
    p_value = full.row(Key("accuracy_heterogeneity", "new", "external", sex="(all)")).p_value
    each = [full.counted(Key("accuracy", "new", "external", sex=sex)) for sex in "FM"]
    assert_says(full.findings, wording, p_value, *each)
    assert_says(full.findings, "the accuracy of new did not clearly differ by sex in internal")


def test_agreement(full):
    wording = (
        "Fleiss' kappa among the five readers was {ci} on {} cases in internal and {ci} on {} cases in "
        "external."
    )
    numbers = []
    for cohort in COHORTS:
        read_twice = full.oracle.votes("readers", cohort).sum(axis=1) >= 2
        numbers += [full.interval(Key("fleiss_kappa", "readers", cohort)), read_twice.sum()]
    assert_says(full.findings, wording, *numbers)


def test_abstract_of_the_plain_study(plain):
    wording = (
        "The model was evaluated on 120 cases (four classes). Balanced accuracy was {ci}. "
        "Accuracy was {counted}. Macro AUROC was {ci}."
    )
    balanced, auroc = (plain.interval(Key(name, "model")) for name in ("balanced_accuracy", "macro_auroc"))
    text = (plain.written / "abstract.txt").read_text("utf-8")
    assert reads(text, wording, balanced, plain.counted(Key("accuracy", "model")), auroc), text


def test_abstract_of_the_full_study(full):
    keys = [Key("balanced_accuracy", "new", cohort) for cohort in COHORTS]
    results = [[*full.interval(key), len(full.oracle.rows(key.cohort))] for key in keys]
    internal, external = (full.interval(key.but(versus="readers")) for key in keys)
    wording = (
        "With unanswered cases (confidence below 0.5) counted as errors, the balanced accuracy of new was "
        f"{{ci}} on {{}} cases in internal and {{ci}} on {{}} cases in external. {AGAINST_READERS} After "
        "adjustment for class mix, the accuracy of new was higher for sex = F than for M in external "
        "(adjusted p = 0.001)."
    )
    text = (full.written / "abstract.txt").read_text("utf-8")
    assert reads(text, wording, *results, internal, MARGIN, external), text


def test_the_summary_and_the_main_text_say_that_readers_read_only_some_cases(full):
    wording = (
        "Each reader is scored on the cases that they read: {} to {} in internal and {} to {} in external."
    )
    read = [(full.oracle.rows(cohort)[READERS] != "").sum() for cohort in COHORTS]
    main_text = " ".join(read_word(full.written / "manuscript" / "manuscript.docx"))
    for text in (full.appendix, main_text):
        assert_says(text, wording, *((each.min(), each.max()) for each in read))
