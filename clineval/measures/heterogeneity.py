"""The test of whether accuracy differs between cohorts or subgroups. analyses/groups.py gives its rows."""

from math import inf

from clineval.measures.measure import described
from clineval.results.metrics import GROUP_TEST

described(
    GROUP_TEST,
    "Chi-square between groups",
    "the generalised Cochran–Mantel–Haenszel statistic of correct against wrong, stratified by true class",
    needs="two cohorts",
    bounds=(0, inf),
    better=None,
    decimals=2,
)
