"""Measures of cases among which some have no reference diagnosis."""

from clineval.inputs.cases import Floats
from clineval.measures.counts import cases_where
from clineval.measures.measure import proportion
from clineval.measures.sample import Tally


@proportion(
    "no_reference_rate",
    "No reference diagnosis",
    "cases with no reference diagnosis / all cases",
    needs="unscored",
    better=None,
)
def no_reference_rate(tally: Tally) -> tuple[Floats, Floats]:
    return cases_where(tally, tally.sample.truth < 0)


def accuracy_at_best(tally: Tally) -> tuple[Floats, Floats]:
    """With every call on an unscored case taken to be right. Plain accuracy takes them all to be wrong."""
    calls, truth = tally.sample.calls, tally.sample.truth
    return cases_where(tally, (calls >= 0) & ((calls == truth) | (truth < 0)))
