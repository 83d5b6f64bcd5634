"""Claims and pass marks, in their tables and in the findings."""

from collections import Counter

import pytest

from tests.printed.oracle import Key
from tests.printed.reading import assert_says
from tests.printed.run import Run
from tests.printed.study import COHORTS, PLAIN_OPTIONS, plain_table

# The study's claims and pass marks, under the names that the report gives them.
CLAIMS = {
    "Accuracy of new in internal": (Key("accuracy", "new", "internal"), "0.87"),
    "Sensitivity for colon of old in external": (Key("sensitivity", "old", "external", "colon"), "0.99"),
}
MARKS = {
    f"{name} in {cohort}": (key.but(cohort=cohort), sign, mark)
    for cohort in COHORTS
    for name, key, sign, mark in [
        ("Accuracy of new", Key("accuracy", "new"), "≥", 0.7),
        ("Accuracy of old", Key("accuracy", "old"), "≥", 0.85),
        ("Sensitivity for thyroid of new", Key("sensitivity", "new", label="thyroid"), "≥", 0.5),
        ("Brier score of new", Key("brier", "new"), "≤", 0.4),
    ]
}


def verdict(run, key, sign, mark):
    reached = [limit >= mark if sign == "≥" else limit <= mark for limit in run.interval(key)[1:]]
    return "Met" if all(reached) else "Too few cases to say" if any(reached) else "Not met"


def test_table_of_claims(full):
    table = full.tables["claims"]
    for name, (key, stated) in CLAIMS.items():
        full.check("claims", name, "From these cases", key)
        full.check_counts("claims", name, "n/N", key)
        assert table.cell(name, "Stated") == stated
        assert table.cell(name, "Verdict") == (
            "Holds" if f"{full.value(key):.2f}" == stated else "Does not hold"
        )
    assert {table.cell(name, "Verdict") for name in CLAIMS} == {"Holds", "Does not hold"}


def test_finding_on_claims(full):
    wording = "One of two claims did not hold. Sensitivity for colon of old in external was {}, not 0.99."
    assert_says(full.findings, wording, full.value(Key("sensitivity", "old", "external", "colon")))
    assert not full.result.passed


def test_table_of_pass_marks(full):
    table = full.tables["pass-marks"]
    for name, (key, sign, mark) in MARKS.items():
        full.check("pass-marks", name, "", key)
        assert table.cell(name, "Mark") == f"{sign} {mark}"
        assert table.cell(name, "Verdict") == verdict(full, key, sign, mark), name


def test_finding_on_pass_marks(full):
    verdicts = {name: verdict(full, *mark) for name, mark in MARKS.items()}
    assert Counter(verdicts.values()) == {"Met": 2, "Not met": 2, "Too few cases to say": 4}
    wording = (
        "Of eight pass marks in internal and external, two were met, two were not met and four were not "
        "settled. The verdict is no go."
    )
    numbers = []
    for name, (key, _, mark) in MARKS.items():
        if verdicts[name] == "Not met":  # the others are left to the table
            wording += f" {name} was {{ci}}, against a mark of {{}}."
            numbers += [full.interval(key), mark]
    assert_says(full.findings, wording, *numbers)


@pytest.mark.parametrize(
    ("mark", "said"),
    [(0.717, "was met"), (0.718, "is not settled"), (0.867, "is not settled"), (0.868, "was not met")],
)
def test_a_verdict_turns_at_the_exact_limits(mark, said):
    # 96 of 120 has the limits 0.7172 and 0.8675.
    options = {"metrics": ["accuracy"], "claims": {"accuracy": "80%"}, "pass_marks": {"accuracy": mark}}
    run = Run(plain_table(), PLAIN_OPTIONS | options)
    assert run.oracle.value(Key("accuracy", "model")) == (96, 120)
    assert run.result.findings()[0].startswith(f"The pass mark for the model {said}.")
    assert_says(run.findings, "Every claim held")
    assert run.result.passed == (said == "was met")
