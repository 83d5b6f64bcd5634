"""Every constant of the intervals that was set by simulation and does not follow from theory.

docs/intervals.md says where each acts, and on which simulated studies it was chosen.
"""

# One rater's macro average shares base + growth * sqrt(sum of 1/n) unseen patients among its classes.
MACRO_UNSEEN_BASE = 0.5
MACRO_UNSEEN_GROWTH = 1.4
MAX_UNSEEN_PER_CLASS = 0.7
# Multiples of that total, for the lower limit and for the upper. A rare class's F1 runs low.
MACRO_F1_STRENGTH = (0.8, 1.6)
MACRO_AUROC_STRENGTH = (0.7, 1.3)

# Shares of a whole unseen patient.
RANDOM_RANK_SHARE = 0.85  # at a random rank, for the lower limit of an AUROC
LARGE_FIXED_CLASS_SHARE = 0.8  # in a large class, for net benefit under a fixed mix
LARGER_ERROR_SHARE = 0.5  # with a larger error than any that was seen, for weighted kappa

# Under a fixed mix, a stratum this small draws more variable weights, down to this Gamma shape.
SMALL_STRATUM = 100
MIN_GAMMA_SHAPE = 0.25

# Logits from a calibration curve, beyond which its Wald limits give way to those of the cases nearby.
MAX_WALD_DISTANCE = 3.0

# Patients who agree, and who disagree, from which a pairwise kappa has delta-method limits.
MIN_PATIENTS_FOR_DELTA_KAPPA = 100

# Under these numbers of patients a jackknife cannot be trusted alone: it does not know what was not seen.
FEW_IN_CLASS = 30
FEW_INFORMATIVE = 15
# The same for a panel's difference in AUROC, in patients times the better side's shortfall from 1.
FEW_MISRANKED = 2

# In a difference: the number of unseen patients in the test of no difference, and in the limits.
UNSEEN_IN_TEST, UNSEEN_IN_LIMITS = 0.25, 3.0
# The share that comes off the variance of a macro average in that test, if one patient outweighs all.
SHORT_TAIL_DISCOUNT = 0.4
# A likely bias adds this multiple of its square to the variance.
SQUARED_BIAS_WEIGHT = 1.5
# In a difference of scores, the unseen patient leads by this multiple of the largest lead that was seen,
LARGEST_LEAD_MULTIPLE = 2.0
# but by all that is possible in a class of up to this many patients.
TOO_FEW_TO_JUDGE_LEADS = 10
