"""What is known of a metric once it has been computed: enough to name it, explain it and print it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from clineval.core.errors import InputError, did_you_mean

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
]

_NEVER_LEAD = ("agreement", "lists", "referrals", "reads")
# The one order in which measures lead a table or a sentence, after the primary metric.
HEADLINES = ("balanced_accuracy", "accuracy", "macro_auroc", "scaled_brier", "macro_f1", "kappa")
GROUP_TEST = "accuracy_heterogeneity"  # the metric on which findings about cohorts and subgroups rest


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    title: str
    definition: str
    scope: Scope = "overall"
    needs: Needs = "calls"
    bounds: tuple[float, float] = (0.0, 1.0)
    better: Literal["higher", "lower"] | None = "higher"  # None: no order of merit, so no differences
    decimals: int | None = None  # where its usual size needs other than three overall, or two for a class
    is_share: bool = False  # of cases or reads, so a style may print it as a percentage

    @property
    def per_class(self) -> bool:
        return self.scope in ("class", "class and threshold")

    @property
    def per_threshold(self) -> bool:
        return self.scope in ("threshold", "class and threshold")

    @property
    def digits(self) -> int:
        return self.decimals or (2 if self.per_class else 3)

    @property
    def can_lead(self) -> bool:
        """Whether raters can be ranked by it."""
        return self.scope == "overall" and self.better is not None and self.needs not in _NEVER_LEAD


def metric_named(name: str, metrics: Iterable[Metric], per_class: bool = False) -> Metric:
    """A few names, such as brier, exist both overall and by class."""
    named = [metric for metric in metrics if metric.name == name]
    if not named:
        raise KeyError(f'There is no metric "{name}".')
    return next((metric for metric in named if metric.per_class == per_class), named[0])


def check_can_lead(option: str, name: str, metrics: Iterable[Metric]) -> None:
    known = [metric.name for metric in metrics if metric.can_lead]
    if name not in known:
        raise InputError(
            f'{option} must be an overall metric such as balanced_accuracy, got "{name}".'
            + did_you_mean(name, known),
            option=option,
        )
