"""What the analyses concluded, as facts. The document finds the words."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal, NamedTuple

from clineval.results.estimates import Estimate
from clineval.results.keys import Group

Verdict = Literal["met", "not met", "too few cases to say"]
Outcome = Literal["go", "no go", "not yet known"]


class FindingKind(Enum):
    """Each comment lists a finding's names, then its numbers."""

    NOT_ABOVE_GUESSING = auto()
    NOT_CLEARLY_ABOVE_GUESSING = auto()
    NEVER_FOUND = auto()  # classes; cases
    CANNOT_OUTPUT = auto()  # classes; cases
    ONLY_PREDICTED = auto()  # classes; calls
    SMALL_CLASSES = auto()  # the smallest classes; size, small, classes and, with calls, step
    NO_REFERENCE = auto()  # count, total
    REBALANCED = auto()  # rare_classes, observed, expected
    OVER_CONFIDENT = auto()
    UNDER_CONFIDENT = auto()
    NO_PROBABILITIES = auto()  # count, total
    CLIPPED = auto()  # cases
    FEW_READERS = auto()  # readers
    REFERENCE_IS_VOTE = auto()  # cases
    REFERENCE_IS_MEDIAN = auto()  # cases
    REFERENCE_IS_READER = auto()  # cases
    SHARED_PATIENTS = auto()  # patients
    SMALL_SUBGROUP = auto()  # patients
    LACKS_TARGET_CLASSES = auto()  # classes
    PATIENTS_ACROSS_FOLDS = auto()  # patients, cases
    WITHIN_SPREAD_OF_RUNS = auto()  # the other model, the metric, and the model whose runs vary the more
    WITHHELD_COHORTS = auto()  # groups, cases
    WITHHELD_VERDICTS = auto()  # claims, pass_marks
    WITHHELD_SUBGROUPS = auto()  # the column; groups, cases
    WITHHELD_OF_RATERS = auto()  # those who had too few patients of some subgroup; groups
    WITHHELD_FOLDS = auto()  # folds or runs of any model; groups
    WITHHELD_READER_GROUPS = auto()
    UNLIKE_DOCTORS = auto()  # their cases do not look as if they came at random; p
    NO_DOCTORS_TO_COMPARE = auto()  # least
    CORRECTIONS = auto()  # the models are one model's corrections for imbalance: the rare class to watch


@dataclass(frozen=True)
class Finding:
    kind: FindingKind
    group: Group
    rater: str = ""
    names: tuple[str, ...] = ()
    numbers: Mapping[str, float] = field(default_factory=dict)


class OtherDefinition(Enum):
    """What else the authors of a claim may have computed under the same name."""

    MICRO = "the micro average"
    MACRO = "the macro average"
    WEIGHTED = "the average weighted by class size"
    UNDEFINED_AS_ZERO = "a macro average that counts undefined values as 0, as scikit-learn does"
    TRANSPOSED_MACRO = "the macro average of the transposed table"
    TRANSPOSED = "the transposed table"
    OTHER_POSITIVE = "taking the other class as the positive class"
    F1_OF_MACROS = "the F1 of macro PPV and macro sensitivity"
    CARET_BALANCED = "the mean of caret's (sensitivity + specificity)/2"
    ONE_VS_REST = "the mean one-vs-rest accuracy"
    ANSWERED = "leaving out the cases with no answer"
    FAMILIES = "scoring families in place of classes"
    HAND_TILL = "the Hand–Till average over pairs of classes"
    ENSEMBLE = "the ensemble of the runs"
    BEST_RUN = "the best run"
    MEAN_OF_FOLDS = "the mean over folds"
    TOP_2 = "top-2 accuracy"
    TOP_3 = "top-3 accuracy"
    TOP_5 = "top-5 accuracy"


@dataclass(frozen=True)
class Claim:
    stated: str
    actual: Estimate
    holds: bool
    digits: int  # the decimals that show on which side of the rounding the result lies
    explanations: tuple[OtherDefinition, ...] = ()  # those that would give the stated figure


@dataclass(frozen=True)
class PassMark:
    mark: float
    at_least: bool  # otherwise at most
    actual: Estimate
    verdict: Verdict
    # With too few cases: how many more of the cohort's would settle it, if the estimate stayed as it is.
    more_cases: int | None = None

    @property
    def looks_met(self) -> bool:
        """By the estimate alone."""
        return self.actual.estimate >= self.mark if self.at_least else self.actual.estimate <= self.mark


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    is_tested: bool  # some mark was judged on patients who had no part in training or in the choices
    without_cases: tuple[Estimate, ...] = ()  # of the classes and subgroups that a mark asks for in vain


class FromEarlier(NamedTuple):
    """A name that an earlier output folder published."""

    text: str


class Change(NamedTuple):
    """A result of the leading model, beside that of the leading model in an earlier output folder."""

    now: Estimate
    before: Estimate  # under the same key
    cohort_before: FromEarlier


@dataclass(frozen=True)
class Since:
    lead: FromEarlier
    outcome: Outcome | None
    has_same_table: bool
    changes: tuple[Change, ...]


@dataclass(frozen=True)
class Selection:
    ranking: tuple[Estimate, ...]  # best first, on the cases that all candidates share
    corrected: Estimate
    share_won: Mapping[str, float]  # of the resamples

    @property
    def apparent(self) -> Estimate:
        return self.ranking[0]
