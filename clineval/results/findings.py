"""What the analyses concluded, as facts. The document finds the words."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

from clineval.results.doubts import Consequence, Doubt, Informs
from clineval.results.estimates import Estimate
from clineval.results.keys import Group


class FindingKind(Enum):
    """Each kind declares its consequence for the verdict. Its comment lists its names, then its numbers."""

    consequence: Consequence

    def __new__(cls, consequence: Consequence) -> "FindingKind":
        kind = object.__new__(cls)
        kind._value_ = len(cls.__members__)  # or kinds with one consequence would be aliases
        kind.consequence = consequence
        return kind

    NOT_ABOVE_GUESSING = Informs.NOTE
    NOT_CLEARLY_ABOVE_GUESSING = Informs.NOTE
    NEVER_FOUND = Informs.NOTE  # classes; cases
    CANNOT_OUTPUT = Informs.NOTE  # classes; cases
    ONLY_PREDICTED = Informs.NOTE  # classes; calls
    SMALL_CLASSES = Informs.NOTE  # the smallest classes; size, small, classes and, with calls, step
    NO_REFERENCE = Informs.NOTE  # count, total
    REBALANCED = Informs.NOTE  # rare_classes, observed, expected
    OVER_CONFIDENT = Informs.NOTE
    UNDER_CONFIDENT = Informs.NOTE
    NO_PROBABILITIES = Informs.NOTE  # count, total
    CLIPPED = Informs.NOTE  # cases
    FEW_READERS = Informs.NOTE  # readers
    # These three flatter the readers, and not the model.
    REFERENCE_IS_VOTE = Informs.NOTE  # cases
    REFERENCE_IS_MEDIAN = Informs.NOTE  # cases
    REFERENCE_IS_READER = Informs.NOTE  # cases
    SHARED_PATIENTS = Informs.NOTE  # patients
    SMALL_SUBGROUP = Informs.NOTE  # patients
    LACKS_TARGET_CLASSES = Informs.NOTE  # classes
    PATIENTS_ACROSS_FOLDS = Doubt.PATIENTS_ACROSS_FOLDS  # patients, cases
    # Names: the other model, the metric, and the model whose runs vary the more
    WITHIN_SPREAD_OF_RUNS = Informs.NOTE
    WITHHELD_COHORTS = Informs.NOTE  # groups, cases
    WITHHELD_VERDICTS = Informs.NOTE  # claims, pass_marks
    WITHHELD_SUBGROUPS = Informs.NOTE  # the column; groups, cases, largest (in patients)
    WITHHELD_OF_RATERS = Informs.NOTE  # those who had too few patients of some subgroup; groups, largest
    WITHHELD_FOLDS = Informs.NOTE  # folds or runs of any model; groups, largest
    WITHHELD_READER_GROUPS = Informs.NOTE
    UNLIKE_DOCTORS = Informs.NOTE  # their cases do not look as if they came at random; p
    NO_DOCTORS_TO_COMPARE = Informs.NOTE  # least
    # The models are one model's corrections for imbalance: the rare class to watch
    CORRECTIONS = Informs.NOTE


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
class Selection:
    ranking: tuple[Estimate, ...]  # best first, on the cases that all candidates share
    corrected: Estimate
    share_won: Mapping[str, float]  # of the resamples

    @property
    def apparent(self) -> Estimate:
        return self.ranking[0]
