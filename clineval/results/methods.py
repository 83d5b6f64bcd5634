"""The ways in which an interval or a p value can be made, and the fixed rules that the methods cite."""

from enum import Enum

FEW_CASES = 10  # a class with fewer is called small, and has no calibration slope or curve
MIN_RANDOM_READERS = 5  # with fewer, an average is about these readers only
MIN_VOTERS = 3  # between two readers, every disagreement would be a tie
FEWEST_IN_A_GROUP = 2  # readers; the results of one would say who that reader is
RARER_IN_READERS = 3  # a confusion is the model's own if the readers made it so many times less often
FEW_WITH_ERRORS = 5  # patients; with fewer, the largest error in grades says little of the next
CLIP = 1e-6  # the least probability, inside logarithms only


class Method(Enum):
    """A row has one way to its limits, and then any additions. Their values, joined, are its `method`."""

    CLOPPER_PEARSON = "exact (Clopper-Pearson)"
    REPAIRED = "stratified bootstrap with unseen patients"
    PERCENTILE = "stratified percentile bootstrap"
    SCORE = "jackknife score interval"
    DELONG = "DeLong"
    RANDOM_READERS = "Obuchowski-Rockette-Hillis"
    FIXED_READERS = "jackknife, these readers only"
    PROFILE = "robust profile likelihood with an unseen patient"
    DELTA = "delta method, by patient"
    BIAS_CORRECTED = "bootstrap bias correction: chosen on the drawn patients, scored on those left out"
    FIXED_MIX = "no interval: the class mix is fixed"
    FOLD_OF_RUNS = "no interval: one fold, averaged over runs"
    ONE_PATIENT = "no interval: DeLong's method needs two patients on either side"
    BIASED_UPWARD = "no interval: biased upward in small samples"
    CHOSEN = "no interval: a choice, not an estimate"
    REFERENCE_VALUE = "reference value, not an estimate"
    STRATIFIED_TEST = "generalised Cochran-Mantel-Haenszel test, stratified by true class, by patient"

    WIDENED = ", widened for few cases"
    AS_SCORE = ", as a score interval for few cases"
    SCORE_BELOW = ", with a score lower limit"
    CUT_TO_SIDES = ", cut to what the limits of the two sides allow"
    MEAN_OF_LIMITS = ", limits averaged over runs"
    MCNEMAR = "; p by exact McNemar"
    SIGN_FLIP = "; p by exact sign-flip test of patients"
    HOLM = "; Holm-adjusted across classes"
    CONTINUITY = ", with a continuity correction"
    HOLM_OVER_TESTS = "; Holm-adjusted across columns and cohorts"
