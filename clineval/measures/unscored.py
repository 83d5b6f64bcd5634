"""Measures of cases among which some have no reference diagnosis."""

from typing import Any

from clineval.core.cases import Floats
from clineval.measures.counts import cases_where
from clineval.measures.measure import described, proportion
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


_OF_REFERRALS: dict[str, Any] = {"is_share": True, "needs": "referrals", "decimals": 3}
described("referral_rate", "Referred", "cases referred / cases seen", better=None, **_OF_REFERRALS)
for _scope, _sought in (("overall", "of the classes sought"), ("class", "of the class")):
    described(
        "cases_found", "Share found", f"referred cases {_sought} / cases seen", scope=_scope, **_OF_REFERRALS
    )
    described(
        "contraction_bound",
        "Bound",
        "cases that the model would refer and that the most lenient doctor did not / cases seen",
        scope=_scope,
        better=None,
        **_OF_REFERRALS,
    )
