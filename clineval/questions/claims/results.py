"""A published figure, and whether these cases give it."""

from dataclasses import dataclass
from enum import Enum

from clineval.results.estimates import Estimate


class OtherDefinition(Enum):
    """What else the authors of a claim may have computed under the same name. Each value is our text."""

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
    ANSWERED = "leaving out the $cases with no answer"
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
    """A published figure, the result that it is about, and whether that result rounds to it."""

    stated: str  # as the user typed it
    actual: Estimate
    holds: bool
    digits: int  # the decimals that show on which side of the rounding the result lies
    explanations: tuple[OtherDefinition, ...] = ()  # those that would give the stated figure
