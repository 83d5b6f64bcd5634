"""The works that the methods cite, numbered in the order of first citation; and how a table is cited."""

from collections.abc import Iterable
from itertools import pairwise

from clineval.report.blocks import ExhibitLabel

# Those that several parts of the report cite. Any other stands beside the text that cites it.
CLOPPER_1934 = (
    "Clopper CJ, Pearson ES. The use of confidence or fiducial limits illustrated in the case of the "
    "binomial. Biometrika 1934;26:404–13."
)
DELONG_1988 = (
    "DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the areas under two or more correlated receiver "
    "operating characteristic curves: a nonparametric approach. Biometrics 1988;44:837–45."
)
EFRON_1987 = "Efron B. Better bootstrap confidence intervals. J Am Stat Assoc 1987;82:171–85."
NEWCOMBE_PAIRED_1998 = (
    "Newcombe RG. Improved confidence intervals for the difference between binomial proportions based on "
    "paired data. Stat Med 1998;17:2635–50."
)
WILSON_1927 = (
    "Wilson EB. Probable inference, the law of succession, and statistical inference. J Am Stat Assoc "
    "1927;22:209–12."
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
    """Numbers the works of one document. Call it wherever one is cited: `f"resampled {cite(RUBIN_1981)}"`."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def __call__(self, work: str) -> str:
        """Take a full reference, and return its number in brackets."""
        return f"[{self._numbers.setdefault(work, len(self._numbers) + 1)}]"

    @property
    def works(self) -> list[str]:
        """The full references, in the order of their numbers."""
        return list(self._numbers)


def join_labels(labels: Iterable[ExhibitLabel]) -> str:
    """Return labels, which must be in order, as "Tables S2–S5; Figure S1"."""
    labels_by_kind: dict[str, list[ExhibitLabel]] = {}
    for label in dict.fromkeys(labels):
        labels_by_kind.setdefault(label.kind, []).append(label)
    return "; ".join(map(_join_labels_of_kind, labels_by_kind.values()))


def _join_labels_of_kind(labels: list[ExhibitLabel]) -> str:
    first, last = labels[0], labels[-1]
    if len(labels) == 1:
        return str(first)
    is_consecutive = all(later.number == earlier.number + 1 for earlier, later in pairwise(labels))
    if len(labels) > 2 and is_consecutive and not any(label.panel for label in labels):
        return f"{first.kind}s {first.short}–{last.short}"
    return f"{first.kind}s {', '.join(label.short for label in labels[:-1])} and {last.short}"
