"""Every constant of the intervals that was set by simulation and does not follow from theory.

docs/intervals.md says where each acts, and on which simulated studies it was chosen.
"""

# One rater's macro average shares a + b * sqrt(sum of 1/n) unseen patients among its classes.
MACRO_TOTAL = (0.5, 1.4)
MOST_IN_ONE_CLASS = 0.7
# Multiples of that total, for the lower limit and for the upper. A rare class's F1 runs low.
MACRO_F1_STRENGTH = (0.8, 1.6)
MACRO_AUROC_STRENGTH = (0.7, 1.3)

# Shares of a whole unseen patient: at a random rank in an AUROC, and in net benefit under a fixed mix.
AT_RANDOM_RANK = 0.85
IN_LARGE_FIXED_CLASS = 0.8

# Weighted kappa's unseen patient errs by more than any that was seen, and so counts as this share of one.
WITH_LARGER_ERROR = 0.5

# Under a fixed mix, a stratum this small draws more variable weights, down to this Gamma shape.
SMALL_STRATUM, LEAST_SHAPE = 100, 0.25

# Logits from a calibration curve, beyond which its Wald limits give way to those of the cases nearby.
TRUSTED_REACH = 3.0

# Patients who agree, and who disagree, from which a pairwise kappa has delta-method limits.
PLENTY_FOR_KAPPA = 100

# Under these numbers of patients a jackknife cannot be trusted alone: it does not know what was not seen.
FEW_IN_CLASS = 30
FEW_INFORMATIVE = 15
# The same for a panel's difference in AUROC, in patients times the better side's shortfall from 1.
FEW_MISRANKED = 2

# In a difference: the number of unseen patients in the test of no difference, and in the limits.
UNSEEN_IN_TEST, UNSEEN_IN_LIMITS = 0.25, 3.0
# The share that comes off the variance of a macro average in that test, if one patient outweighs all.
SHORTER_TAILS = 0.4
# A likely bias adds this multiple of its square to the variance.
FOR_SQUARED_BIAS = 1.5
# In a difference of scores, that patient leads by this multiple of the largest lead that was seen,
BEYOND_LARGEST_LEAD = 2.0
# but by all that is possible in a class of up to this many patients.
TOO_FEW_TO_JUDGE_LEADS = 10
