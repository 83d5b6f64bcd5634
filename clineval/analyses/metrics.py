"""Every metric name of the results table: the measures, and a few that reuse one under another name."""

from collections.abc import Iterable
from dataclasses import replace

from clineval.errors import InputError, did_you_mean
from clineval.measures.catalogue import CATALOGUE, find
from clineval.measures.measure import Measure

_REUSED = (
    (
        "kappa",
        "pairwise_kappa",
        "Cohen's kappa",
        "kappa between two raters; quadratic weights for ordered classes",
    ),
    (
        "kappa",
        "pairwise_linear_kappa",
        "Cohen's kappa (linear)",
        "the same with linear weights, for ordered classes",
    ),
    (
        "accuracy",
        "only_rater_right",
        "Only the first right",
        "shared cases that only `rater` got right / shared cases",
    ),
    (
        "accuracy",
        "only_versus_right",
        "Only the second right",
        "shared cases that only `versus` got right / shared cases",
    ),
    (
        "accuracy",
        "wrong_to_right",
        "Wrong to right",
        "reads that were wrong unaided and right aided / paired reads",
    ),
    (
        "accuracy",
        "right_to_wrong",
        "Right to wrong",
        "reads that were right unaided and wrong aided / paired reads",
    ),
    (
        "accuracy",
        "no_reference_rate",
        "No reference diagnosis",
        "cases with no reference diagnosis / all cases",
    ),
)
METRICS: tuple[Measure, ...] = CATALOGUE + tuple(
    replace(find(base), name=name, title=title, definition=definition, better=None)
    for base, name, title, definition in _REUSED
)
METRIC_NAMES = tuple(dict.fromkeys(metric.name for metric in METRICS))


def describe(name: str, per_class: bool = False) -> Measure:
    """The declaration behind a metric's rows: its title, definition, range and direction."""
    named = [metric for metric in METRICS if metric.name == name]
    return next((metric for metric in named if ("class" in metric.scope) == per_class), named[0])


def check_names(option: str, names: Iterable[str]) -> None:
    problems = [
        f'{option}: there is no metric "{name}".{did_you_mean(name, METRIC_NAMES)}'
        for name in names
        if name not in METRIC_NAMES
    ]
    if problems:
        raise InputError(*problems)
