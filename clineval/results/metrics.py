"""The description of a metric, the methods of intervals and tests, and the limits that the report cites."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Literal

from clineval.core.errors import InputError, suggest_nearest

FEW_CASES = 10  # a class with fewer is called small, and has no calibration slope or curve
MIN_RANDOM_READERS = 5  # with fewer, an average is about these readers only
MIN_VOTERS = 3  # between two readers, every disagreement would be a tie
MIN_READERS_IN_GROUP = 2  # the results of one would say who that reader is
RARER_IN_READERS = 3  # a confusion is the model's own if the readers made it so many times less often
FEW_WITH_ERRORS = 5  # patients; with fewer, the largest error in grades says little of the next
ROUNDING_ERROR = 1e-12  # slack in a comparison of floats: 3 × 2/40 comes out a hair above 3/20
CLIP = 1e-6  # the least probability, inside logarithms only


Scope = Literal["overall", "class", "class and threshold", "threshold"]
Needs = Literal[
    "calls",
    "scores",  # anything that orders the cases of each class: probabilities or raw scores
    "probabilities",
    "top call",  # its probability, with or without those of the other classes
    "ranking",
    "decisions",
    "confidence",
    "agreement",
    "two raters",
    "two cohorts",
    "unscored",
    "lists",  # a differential of any length for each case
    "choice",
    "referrals",
    "reads",  # of a reader, alone or beside a model
    "question",  # computed only where a question requests it, on the sample that it gives
]


_NEVER_LEAD = ("agreement", "lists", "referrals", "reads", "question")
# The one order in which measures lead a table or a sentence, after the primary metric.
HEADLINES = ("balanced_accuracy", "accuracy", "macro_auroc", "scaled_brier", "macro_f1", "kappa")
GROUP_TEST = "accuracy_heterogeneity"  # the metric on which findings about cohorts and subgroups rest


@dataclass(frozen=True, eq=False)
class Metric:
    """All that the report needs to name, explain and print a metric.

    Attributes:
        name: Its name in results.csv and in options.
        title: Its name in print. It may hold placeholders for nouns, so print it with `Report.title_of`.
        definition: One line for the table of definitions, which may hold placeholders too.
        scope: Whether it has one value, or one for each class, each threshold or both.
        needs: The kind of input from which it is computed.
        bounds: The least and the greatest value that it can take.
        better: Which way is better. With None it has no order of merit, and so no differences.
        decimals: How many to print, where its usual size needs other than the default of `digits`.
        is_share: Whether it is a share of cases or reads, which a style may print as a percentage.
        is_custom: Whether it is a function of the user's, given in `metrics`.
    """

    name: str
    title: str
    definition: str
    scope: Scope = "overall"
    needs: Needs = "calls"
    bounds: tuple[float, float] = (0.0, 1.0)
    better: Literal["higher", "lower"] | None = "higher"
    decimals: int | None = None
    is_share: bool = False
    is_custom: bool = False

    @property
    def per_class(self) -> bool:
        """Whether it has a value for each class."""
        return self.scope in ("class", "class and threshold")

    @property
    def per_threshold(self) -> bool:
        """Whether it has a value for each threshold."""
        return self.scope in ("threshold", "class and threshold")

    @property
    def digits(self) -> int:
        """The decimals to print: by default two for a class, and otherwise three."""
        return self.decimals or (2 if self.per_class else 3)

    @property
    def is_comparable(self) -> bool:
        """Whether a difference between two raters means something."""
        # Macro PPV covers the classes that a rater happens to call, so two values are not of the same thing.
        return (self.better is not None or self.is_custom) and self.name != "macro_ppv"

    @property
    def can_lead(self) -> bool:
        """Whether raters can be ranked by it."""
        return self.scope == "overall" and self.better is not None and self.needs not in _NEVER_LEAD


def select_metric(name: str, metrics: Iterable[Metric], per_class: bool = False) -> Metric:
    """Return the metric of this name. `per_class` decides where two have it, as with brier."""
    named = [metric for metric in metrics if metric.name == name]
    if not named:
        raise KeyError(f'There is no metric "{name}".')
    return next((metric for metric in named if metric.per_class == per_class), named[0])


def check_can_lead(option: str, name: str, metrics: Iterable[Metric]) -> None:
    """Raise an `InputError` unless the option names a metric by which raters can be ranked."""
    known = [metric.name for metric in metrics if metric.can_lead]
    if name not in known:
        raise InputError(
            f'{option} must be an overall metric such as balanced_accuracy, got "{name}".'
            + suggest_nearest(name, known),
            option=option,
        )


class Method(Enum):
    """A way to make an interval or a p value.

    A row has one for its limits, and then any additions. Their joined values are its `method` column.
    """

    CLOPPER_PEARSON = "exact (Clopper-Pearson)"
    REPAIRED = "stratified bootstrap with unseen patients"
    PERCENTILE = "stratified percentile bootstrap"
    BAYESIAN = "stratified Bayesian bootstrap"
    BCA = "BCa bootstrap"
    STRATIFIED_BCA = "stratified BCa bootstrap"
    WILSON = "Wilson"
    WILSON_CLUSTERED = "Wilson, on the Rao-Scott effective sample size"
    NEWCOMBE = "Newcombe-Wilson"
    NEWCOMBE_PAIRED = "Newcombe-Wilson, paired"
    LOG = "log method"
    WALD = "Wald"
    ROBUST_WALD = "Wald, cluster-robust by patient"
    SCORE = "jackknife score interval"
    DELONG = "DeLong"
    RANDOM_READERS = "Obuchowski-Rockette-Hillis"
    FIXED_READERS = "jackknife, these readers only"
    PROFILE = "robust profile likelihood with an unseen patient"
    DELTA = "delta method, by patient"
    BIAS_CORRECTED = "bootstrap bias correction: chosen on the drawn patients, scored on those left out"
    NOT_ASKED = "no interval: replicates is 0"
    FIXED_MIX = "no interval: the class mix is fixed"
    FOLD_OF_RUNS = "no interval: one fold, averaged over runs"
    ONE_PATIENT = "no interval: DeLong's method needs two patients on either side"
    BIASED_UPWARD = "no interval: biased upward in small samples"
    CHOSEN = "no interval: a choice, not an estimate"
    REFERENCE_VALUE = "reference value, not an estimate"
    STRATIFIED_TEST = "generalised Cochran-Mantel-Haenszel test, stratified by true class, by patient"

    # Additions
    WIDENED = ", widened for few cases"
    AS_SCORE = ", as a score interval for few cases"
    SCORE_BELOW = ", with a score lower limit"
    CUT_TO_SIDES = ", cut to what the limits of the two sides allow"
    MEAN_OF_LIMITS = ", limits averaged over runs"
    MCNEMAR = "; p by exact McNemar"
    SIGN_FLIP = "; p by exact sign-flip test of patients"
    CHI_SQUARE = "; p by chi-square test"
    HOLM = "; Holm-adjusted across classes"
    CONTINUITY = ", with a continuity correction"
    HOLM_OVER_TESTS = "; Holm-adjusted across columns and cohorts"


WILSON_METHODS = frozenset({Method.WILSON, Method.WILSON_CLUSTERED})
BCA_METHODS = frozenset({Method.BCA, Method.STRATIFIED_BCA})
