"""Published claims and pass marks, held against the results."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

import numpy as np

from clineval.analyses.estimates import Estimate
from clineval.analyses.metrics import check_names, describe
from clineval.analyses.other_definitions import other_definitions
from clineval.analyses.results import Claim, PassMark, Population, Results
from clineval.errors import InputError
from clineval.inputs.study import Study
from clineval.labels import chosen_label, find_label

_SYNONYMS = {
    "recall": "sensitivity",
    "precision": "ppv",
    "auc": "auroc",
    "macro_recall": "balanced_accuracy",
    "macro_precision": "macro_ppv",
}
_AVERAGES = {
    "sensitivity": "balanced_accuracy",
    **{name: f"macro_{name}" for name in ("ppv", "specificity", "f1", "auroc", "average_precision")},
}


@dataclass(frozen=True)
class Target:
    """What a key such as `v2/sensitivity:Lung@external` points at."""

    rater: str
    metric: str
    label: str
    cohort: str


def parse_key(option: str, key: str, study: Study) -> Target:
    """A cohort is recognised by its name, since a class may hold an @ too."""
    rest, _, cohort = key.rpartition("@")
    if not rest or study.cohort is None or find_label(key.partition(":")[2], study.cases.classes) is not None:
        rest, cohort = key, ""
    subject, _, label = (part.strip() for part in rest.partition(":"))
    rater, _, metric = subject.rpartition("/")
    metric = metric.strip().lower()
    metric = _SYNONYMS.get(metric, metric)
    if not label and len(study.cases.classes) > 2:
        metric = _AVERAGES.get(metric, metric)
    check_names(option, [metric])
    if "threshold" in describe(metric, bool(label)).scope:
        raise InputError(f"{option}: {metric} depends on a threshold, so it cannot be judged here.")
    if ("class" in describe(metric, bool(label)).scope) != bool(label):
        remedy = f"is not given by class: write {metric}" if label else f"needs a class: write {metric}:CLASS"
        raise InputError(f'{option}: in "{key}", {metric} {remedy}.')
    return Target(study.identities.public_name(rater), metric, label, cohort)


def _rows(results: Results, option: str, key: str) -> Iterator[tuple[Population, Estimate]]:
    """The leading model's row in each cohort, unless the key names another rater or one cohort."""
    classes = results.study.cases.classes
    target, populations = parse_key(option, key, results.study), list(results.populations)
    if target.cohort:
        name = chosen_label("cohort", target.cohort, [each.name for each in populations])
        populations = [each for each in populations if each.name == name]
    featured = [name for population in results.populations for name in population.featured]
    raters = list(dict.fromkeys([*featured, *(row.rater for row in results.estimates)]))
    rater = chosen_label("rater", target.rater or raters[0], raters)
    for population in populations:
        if target.label == "*":
            labels = [
                name for name, size in zip(classes, population.main.cases.class_sizes, strict=True) if size
            ]
        else:
            labels = [target.label and chosen_label("class", target.label, classes)]
        for label in labels:
            row = results.estimates.get(target.metric, rater, label, group=population.group)
            if row is None:
                raise InputError(
                    f'{option}: "{key}" cannot be judged: the input gives no {target.metric} for {rater}'
                    + (
                        f" in {population.group}. Name a cohort, as in {key}@COHORT."
                        if population.group
                        else "."
                    )
                )
            yield population, row


def _stated_range(key: str, stated: str, most: float) -> tuple[float, float]:
    """A printed figure stands for everything that rounds to it."""
    try:
        number = Decimal(stated.replace("·", ".").replace(",", ".").replace("−", "-").strip().strip("%"))
    except InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite():
        raise InputError(f'claims: "{key}" must be a number such as 0.84 or 84%, got "{stated}".')
    scale = 100 if "%" in stated or (most == 1 and number > 1) else 1
    # A proportion printed as 0 or 1 is not one that was rounded to a whole number.
    exponent = int(number.as_tuple().exponent) or (-2 if most == 1 and scale == 1 else 0)
    slack = 10.0**exponent / 2 + 1e-12
    return (float(number) - slack) / scale, (float(number) + slack) / scale


def _telling_digits(value: float, low: float, high: float) -> int:
    """Printed as 0.725, a result of 0.7249 would seem to bear out a claim of 0.73."""

    def sides(number: float) -> list[float]:
        return [np.sign(round(number - edge, 10)) for edge in (low, high)]

    if not np.isfinite(value):
        return 3
    return next((digits for digits in range(3, 10) if sides(round(value, digits)) == sides(value)), 10)


def check_claims(results: Results) -> Iterator[Claim]:
    for key, stated in results.options.claims.items():
        rows = list(_rows(results, "claims", key))
        if len({population for population, _ in rows}) > 1:
            raise InputError(f'claims: say which cohort "{key}" is about, as in {key}@{rows[0][0].name}.')
        for population, row in rows:
            low, high = _stated_range(key, stated, describe(row.metric, bool(row.label)).bounds[1])
            holds = low <= row.estimate <= high
            others = {} if holds else other_definitions(results.estimates, population.main, row)
            yield Claim(
                stated,
                row,
                holds,
                _telling_digits(row.estimate, low, high),
                tuple(name for name, value in others.items() if low <= value <= high),
            )


def judge_pass_marks(results: Results) -> Iterator[PassMark]:
    for key, mark in results.options.pass_marks.items():
        for _, row in _rows(results, "pass_marks", key):
            metric = describe(row.metric, bool(row.label))
            if metric.better is None:
                raise InputError(
                    f"pass_marks: {row.metric} takes none, since neither higher nor lower is always better."
                )
            least, most = metric.bounds
            if not least <= mark <= most:
                raise InputError(f'pass_marks: "{key}" must be from {least:g} to {most:g}, got {mark:g}.')
            at_least = metric.better == "higher"
            margins = (np.array([row.conf_low, row.conf_high]) - mark) * (1 if at_least else -1)
            if (margins >= 0).all():
                yield PassMark(mark, at_least, row, "met")
            else:
                yield PassMark(
                    mark, at_least, row, "not met" if (margins < 0).all() else "too few cases to say"
                )
