"""The works that the methods cite, numbered in the order of first citation; and how a table is cited."""

import re
from collections.abc import Iterable

# Those that several parts of the report cite. Any other stands beside the text that cites it.
CLOPPER_1934 = (
    "Clopper CJ, Pearson ES. The use of confidence or fiducial limits illustrated in the case of the "
    "binomial. Biometrika 1934;26:404–13."
)
DELONG_1988 = (
    "DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the areas under two or more correlated receiver "
    "operating characteristic curves: a nonparametric approach. Biometrics 1988;44:837–45."
)
FLEISS_1971 = "Fleiss JL. Measuring nominal scale agreement among many raters. Psychol Bull 1971;76:378–82."
HILLIS_2007 = (
    "Hillis SL. A comparison of denominator degrees of freedom methods for multiple observer ROC "
    "analysis. Stat Med 2007;26:596–619."
)
RUBIN_1981 = "Rubin DB. The Bayesian bootstrap. Ann Stat 1981;9:130–4."
VAN_CALSTER_2016 = (
    "Van Calster B, Nieboer D, Vergouwe Y, De Cock B, Pencina MJ, Steyerberg EW. A calibration hierarchy "
    "for risk models was defined: from utopia to empirical data. J Clin Epidemiol 2016;74:167–76."
)
HOLM_1979 = "Holm S. A simple sequentially rejective multiple test procedure. Scand J Stat 1979;6:65–70."


class Citations:
    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def __call__(self, work: str) -> str:
        """Take a full reference, and return its number in brackets."""
        return f"[{self._numbers.setdefault(work, len(self._numbers) + 1)}]"

    @property
    def works(self) -> list[str]:
        return list(self._numbers)


def cited(labels: Iterable[str]) -> str:
    """Labels such as "Table S2", in order, as "Tables S2–S5; Figure S1"."""
    numbers: dict[str, list[str]] = {}
    for label in dict.fromkeys(labels):
        kind, _, number = label.partition(" ")
        numbers.setdefault(kind, []).append(number)
    return "; ".join(
        f"{kind}s {_run(each)}" if each[1:] else f"{kind} {each[0]}" for kind, each in numbers.items()
    )


def _run(numbers: list[str]) -> str:
    digits = [int(found[0]) if (found := re.search(r"\d+$", each)) else 0 for each in numbers]
    if len(numbers) > 2 and digits == list(range(digits[0], digits[0] + len(digits))):
        return f"{numbers[0]}–{numbers[-1]}"
    return f"{', '.join(numbers[:-1])} and {numbers[-1]}"
