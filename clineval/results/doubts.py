"""Findings, and the consequence that a finding or a doubt about the input has for the verdict.

A doubt that stops the run is raised as an `InputError`. Every other is recorded as a `Note` or a `Finding`,
and neither can be made without a consequence: `Informs`, or a `Doubt`, which blocks a go.

The command line imports this module at start-up, so it must not load NumPy or pandas.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

from clineval.results.keys import Group


class Informs(Enum):
    """The consequence of something that cannot make a model look better than it is."""

    NOTE = "note"  # says how the input was read
    WARNING = "warning"  # the user should look into it


class Check(Enum):
    """The evidence that a go needs. Each value is a row's title in the verdict's table, with placeholders."""

    NEW_PATIENTS = "Test patients are new"
    LOCK = "Lock is unedited"
    DENOMINATOR = "Every eligible $case counts"
    MISSING_DIAGNOSES = "Holds if missing diagnoses are errors"
    RUNS = "Holds for each run"
    OTHER = "No other doubt"


class Doubt(Enum):
    """The doubts that block a go. The option `accept` takes their names in lower case.

    Attributes:
        check: The check that it fails.
        remedy: What would settle it.
        assurance: What the user vouches for by accepting it. A doubt without one is a fact in the data, and
            cannot be accepted.

    Both texts hold placeholders for nouns.
    """

    TUNING_CASES = (
        Check.NEW_PATIENTS,
        "Judge the marks on a cohort of new patients, with the choices locked",
    )
    TRAINING_CASES = (
        Check.NEW_PATIENTS,
        "Judge the marks on test $cases alone",
        "the $cases named as training or tuning had no part in making this model",
    )
    SHARED_PATIENTS = (Check.NEW_PATIENTS, "Remove the training and tuning patients from the test")
    SAME_CASES = (
        Check.NEW_PATIENTS,
        "Remove the training and tuning $cases from the test",
        "the test $cases that resemble those are of other patients",
    )
    UNMATCHED_PATIENTS = (
        Check.NEW_PATIENTS,
        "Use the same patient identifiers throughout, and keep a lock beside its private folder",
        "the test patients are new",
    )
    PATIENTS_ACROSS_FOLDS = (
        Check.NEW_PATIENTS,
        "Split the folds by patient, and train again",
        "the model was not trained on the other folds",
    )
    EDITED_LOCK = (Check.LOCK, "Use the locked file as it was written, or tune again")
    AIM_NOT_SHOWN = (Check.LOCK, "Tune again with more patients or a lower aim")
    NO_PREDICTION = (
        Check.DENOMINATOR,
        "Add the missing predictions, or a blank one where the model failed",
        "the $cases without a prediction were never given to the model",
    )
    BLANK_PREDICTIONS = (
        Check.DENOMINATOR,
        "Fill in the blank predictions or, for a model that abstains, add a mark on answer_rate",
        "the blank predictions hide no failure of the model",
    )
    EXCLUSIONS = (
        Check.DENOMINATOR,
        "Judge the marks on the $cases that were left out too",
        "the model will not be used on $cases like those left out",
    )
    UNREAD_ROWS = (
        Check.DENOMINATOR,
        "Delete or complete the rows that were not read",
        "the rows that were not read hold no $case, and head no other cohort",
    )
    HIDDEN_ROWS = (
        Check.DENOMINATOR,
        "Show the hidden rows, or delete them",
        "the hidden rows are test $cases too",
    )
    REPEATED_CASES = (
        Check.DENOMINATOR,
        "Give each $case one row, and name the columns of the patient, run and fold",
        "no $case or patient is counted twice",
    )
    UNCLEAR_LABELS = (
        Check.DENOMINATOR,
        "Say what each such label means, with unknown, abstain, rename or classes",
        "every label is a class of its own",
    )
    MISSING_DIAGNOSES = (
        Check.MISSING_DIAGNOSES,
        "Add the missing diagnoses",
        "the $cases without a diagnosis hide no failure of the model",
    )
    WEAK_RUN = (
        Check.RUNS,
        "Test on more $cases, or review only the run that will be deployed",
        "a run that misses a mark will not be deployed",
    )
    UNTESTED_RUNS = (
        Check.RUNS,
        "Add the predictions of every run",
        "the run that will be deployed is among those tested",
    )
    NOTHING_TESTED = (Check.OTHER, "Set a mark that a poor model would fail, on $cases of several classes")
    CORRECTED_PREDICTIONS = (
        Check.OTHER,
        "Give the model's own predictions, and a reference standard that was made without them",
        "neither the predictions nor the reference standard was copied from the other",
    )
    MISMATCHED_CLASSES = (
        Check.OTHER,
        "Give the predictions and the reference standard the same classes",
        "the classes of the predictions are not swapped or shifted",
    )
    POOLED_COHORTS = (
        Check.OTHER,
        "Name that column as the cohort, and judge the marks on each test cohort",
        "the pooled cohorts are all test $cases, and the marks were set for them together",
    )
    LENIENT_INTERVAL = (
        Check.OTHER,
        "Use the default interval, at a level of 0.9 or more",
        "the review was planned with this interval and level",
    )
    CUSTOM_METRIC = (
        Check.OTHER,
        "Set each mark on a built-in metric",
        "the custom metric depends on no rare class",
    )

    def __init__(self, check: Check, remedy: str, assurance: str = "") -> None:
        self.check = check
        self.remedy = remedy
        self.assurance = assurance

    @property
    def key(self) -> str:
        """The name that the user types."""
        return self.name.lower()


Consequence = Informs | Doubt


class FindingKind(Enum):
    """The base of each question's kinds of finding. A member's value is its consequence for the verdict."""

    consequence: Consequence

    def __new__(cls, consequence: Consequence) -> "FindingKind":
        kind = object.__new__(cls)
        kind._value_ = len(cls.__members__)  # or kinds with one consequence would be aliases
        kind.consequence = consequence
        return kind


class WithheldFinding(FindingKind):
    """A count of what the privacy gate left out. Each comment lists the finding's names, then its numbers."""

    WITHHELD_COHORTS = Informs.NOTE  # groups, cases
    WITHHELD_VERDICTS = Informs.NOTE  # claims, pass_marks
    WITHHELD_SUBGROUPS = Informs.NOTE  # the column; groups, cases, largest (in patients)
    WITHHELD_OF_RATERS = Informs.NOTE  # those who had too few patients of some subgroup; groups, largest
    WITHHELD_FOLDS = Informs.NOTE  # folds or runs of any model; groups, largest
    WITHHELD_READER_GROUPS = Informs.NOTE
    WITHHELD_SUBSETS = Informs.NOTE  # rows


@dataclass(frozen=True)
class Finding:
    """Something that an analysis concluded, as facts. The report finds the words.

    Attributes:
        kind: What was found. Each kind says which names and numbers go with it.
        group: The cases in which it was found.
        rater: The rater whom it is about, if any.
        names: The classes, raters or columns that it is about, which the privacy gate judges.
        numbers: The counts and values that its sentence needs.
    """

    kind: FindingKind
    group: Group
    rater: str = ""
    names: tuple[str, ...] = ()
    numbers: Mapping[str, float] = field(default_factory=dict)
