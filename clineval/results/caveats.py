"""What must be known beside a number. Code asks for a caveat's kind, and never searches its words."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from clineval.results.quotes import mark_number, render_wording


class CaveatKind(Enum):
    """Each value is the wording of the `note` column, with fields for the caveat's details."""

    UNDEFINED = "{0}"  # why, as the measure declares it
    REMARK = "{0!s}"  # the measure's own, such as the classes in an average; !s keeps the two kinds apart
    FEW_CASES = "only {0} case{s}"
    NO_SPREAD = "these cases show no variation, so this interval understates the uncertainty"
    UNADJUSTED_P = "unadjusted p = {0:.3g}"
    ADJUSTED_P = "p = {0:.3g} with Holm's adjustment for {1} comparisons"
    P_AGAINST_GUESSING = "p is one-sided, against the no-information rate"
    ONE_READER = "one reader"
    MEAN_OF_READERS = "mean of {0} readers"
    READERS_HAD_UNLIKE_CLASSES = "each over the classes that the reader had"
    MEAN_OF_RUNS = "mean of {0} runs"
    MEAN_OF_RUN_PAIRS = "mean of {0} pairs of runs"
    DIFFERENCE_OF_MEANS = "from means over runs"
    SOME_RUNS = "defined in only {0} of {1} runs, and averaged over those"
    POOLED_READS = "all readers' paired reads"
    READS_OF_READERS = "all reads of {0} reader{s}"
    BETWEEN_READERS = "{0} against {1} readers"
    FROM_UNAIDED_READS = "estimated from the unaided reads, and not observed"
    NON_INFERIOR = "non-inferior at a margin of {0:g}"
    NON_INFERIORITY_NOT_SHOWN = "non-inferiority not shown at a margin of {0:g}"
    SHARED_CLASSES = "over the classes that both groups hold ({0} of {1}), on the cases of those"
    SHARED_OUTPUTS = "over the classes that both models score ({0} of {1}), on the cases of those"
    NO_SHARED_CLASS = "the groups have no class in common"
    GROUPS_TESTED = "{0} groups, {1} patients, df = {2}"
    QUADRATIC_WEIGHTS = "quadratic weights"
    TWO_CALLS = "cases with two or more diagnoses"
    SCORED_WITH_TWO_CALLS = "scored cases with two or more diagnoses"
    LACKS_TARGET_CLASSES = "no such case of {0}, which the target mix needs"
    CORRECTED_TO_OWN_MIX = "corrected to this study's own class mix; predictions follow the new probabilities"
    CORRECTED_TO_TARGET = (
        "corrected to, and weighted to, the target mix; predictions follow the new probabilities"
    )
    CORRECTED_AS_TUNED = "corrected as on the tuning cohort; predictions follow the new probabilities"
    FITTED = "recalibration sets this to its ideal value, so it is no result"
    BEST_OF = "best of {0} candidates"
    UNRANKED = "no {0} for {1}"
    NOT_A_TEST = "the choices were made on these cases, so this is no test"
    AMONG_THE_ANSWERED = "among the answered"
    BOTH_ANSWERED = "on the cases that both answered"
    AT_CLASS_THRESHOLD = "at the class's own threshold"
    AIM = "for {0} of at least {1:g}"
    AIM_NOT_SHOWN = "{0} of {1:g} could not be shown on {2} patients; that would take about {3}"
    AIM_OUT_OF_REACH = "{0} of {1:g} could not be shown on {2} patients, and more are unlikely to help"


OVER_RUNS = (
    CaveatKind.MEAN_OF_RUNS,
    CaveatKind.MEAN_OF_RUN_PAIRS,
    CaveatKind.DIFFERENCE_OF_MEANS,
    CaveatKind.SOME_RUNS,
)


MARGIN_VERDICTS = (CaveatKind.NON_INFERIOR, CaveatKind.NON_INFERIORITY_NOT_SHOWN)


@dataclass(frozen=True)
class _MarkedDetail:
    """Formats as its value does, and marks a number as one."""

    value: str | float

    def __format__(self, spec: str) -> str:
        text = format(self.value, spec)
        return text if isinstance(self.value, str) else mark_number(text)

    def __str__(self) -> str:
        return format(self)


class Caveat(NamedTuple):
    """
    >>> print(Caveat(CaveatKind.FEW_CASES, (3,)))
    only 3 cases
    """

    kind: CaveatKind
    details: tuple[str | float, ...] = ()  # numbers, or our own words, which `quote` any of the user's

    @property
    def wording(self) -> str:
        """Its words, with the marks and placeholders that `render_wording` resolves."""
        details = map(_MarkedDetail, self.details)
        return self.kind.value.format(*details, s="" if self.details == (1,) else "s")

    def __str__(self) -> str:
        return render_wording(self.wording)


def caveat(kind: CaveatKind, *details: str | float) -> Caveat:
    return Caveat(kind, details)
