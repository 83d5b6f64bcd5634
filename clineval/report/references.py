"""The works that the methods cite, numbered in the order of first citation; and how a table is cited."""

import re
from collections.abc import Iterable

_WORKS = {
    "angelopoulos": "Angelopoulos AN, Bates S, Candès EJ, Jordan MI, Lei L. Learn then test: calibrating "
    "predictive algorithms to achieve risk control. arXiv:2110.01052; 2021.",
    "austin": "Austin PC, Steyerberg EW. The Integrated Calibration Index (ICI) and related metrics for "
    "quantifying the calibration of logistic regression models. Stat Med 2019;38:4051–65.",
    "clopper": "Clopper CJ, Pearson ES. The use of confidence or fiducial limits illustrated in the case of "
    "the binomial. Biometrika 1934;26:404–13.",
    "delong": "DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the areas under two or more correlated "
    "receiver operating characteristic curves: a nonparametric approach. Biometrics 1988;44:837–45.",
    "ding": "Ding T, Fermanian JB, Salmon J. Conformal prediction for long-tailed classification. "
    "arXiv:2507.06867; 2025.",
    "fleiss": "Fleiss JL. Measuring nominal scale agreement among many raters. Psychol Bull 1971;76:378–82.",
    "goorbergh": "van den Goorbergh R, van Smeden M, Timmerman D, Van Calster B. The harm of class imbalance "
    "corrections for risk prediction models: illustration and simulation using logistic regression. "
    "J Am Med Inform Assoc 2022;29:1525–34.",
    "gwet": "Gwet KL. Computing inter-rater reliability and its variance in the presence of high agreement. "
    "Br J Math Stat Psychol 2008;61:29–48.",
    "gwet handbook": "Gwet KL. Handbook of inter-rater reliability. 4th ed. Advanced Analytics; 2014.",
    "hand": "Hand DJ, Till RJ. A simple generalisation of the area under the ROC curve for multiple class "
    "classification problems. Mach Learn 2001;45:171–86.",
    "hillis": "Hillis SL. A comparison of denominator degrees of freedom methods for multiple observer ROC "
    "analysis. Stat Med 2007;26:596–619.",
    "holm": "Holm S. A simple sequentially rejective multiple test procedure. Scand J Stat 1979;6:65–70.",
    "krippendorff": "Krippendorff K. Content analysis: an introduction to its methodology. "
    "2nd ed. Sage; 2004.",
    "lakkaraju": "Lakkaraju H, Kleinberg J, Leskovec J, Ludwig J, Mullainathan S. The selective labels "
    "problem: evaluating algorithmic predictions in the presence of unobservables. Proc KDD 2017:275–84.",
    "landis": "Landis JR, Heyman ER, Koch GG. Average partial association in three-way contingency tables: "
    "a review and discussion of alternative tests. Int Stat Rev 1978;46:237–54.",
    "obuchowski": "Obuchowski NA. Nonparametric analysis of clustered ROC curve data. "
    "Biometrics 1997;53:567–78.",
    "opitz": "Opitz J, Burst S. Macro F1 and Macro F1. arXiv:1911.03347; 2019.",
    "rubin": "Rubin DB. The Bayesian bootstrap. Ann Stat 1981;9:130–4.",
    "saerens": "Saerens M, Latinne P, Decaestecker C. Adjusting the outputs of a classifier to new a priori "
    "probabilities: a simple procedure. Neural Comput 2002;14:21–41.",
    "tsamardinos": "Tsamardinos I, Greasidou E, Borboudakis G. Bootstrapping the out-of-sample predictions "
    "for efficient and accurate cross-validation. Mach Learn 2018;107:1895–922.",
    "van calster": "Van Calster B, Nieboer D, Vergouwe Y, De Cock B, Pencina MJ, Steyerberg EW. "
    "A calibration hierarchy for risk models was defined: from utopia to empirical data. "
    "J Clin Epidemiol 2016;74:167–76.",
    "vickers": "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating prediction "
    "models. Med Decis Making 2006;26:565–74.",
    "vovk": "Vovk V. Conditional validity of inductive conformal predictors. Proc Mach Learn Res "
    "2012;25:475–90.",
    "wiens": "Wiens BL. A fixed sequence Bonferroni procedure for testing multiple endpoints. "
    "Pharm Stat 2003;2:211–5.",
}


class Citations:
    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def __call__(self, work: str) -> str:
        return f"[{self._numbers.setdefault(work, len(self._numbers) + 1)}]"

    @property
    def works(self) -> list[str]:
        return [_WORKS[work] for work in self._numbers]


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
