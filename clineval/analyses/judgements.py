"""Published claims and pass marks, held against the results."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

import numpy as np

from clineval.analyses.context import Context
from clineval.analyses.other_definitions import other_definitions
from clineval.errors import InputError, did_you_mean
from clineval.inputs.study import Study
from clineval.labels import chosen_label, find_label
from clineval.measures.catalogue import catalogue
from clineval.options import Options
from clineval.results.counts import Matrix
from clineval.results.estimates import Estimate, FoldSpread
from clineval.results.findings import Claim, PassMark
from clineval.results.keys import Place
from clineval.results.metrics import metric_named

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


def _check_names(option: str, names: Iterable[str]) -> None:
    known = [measure.name for measure in catalogue()]
    if unknown := [name for name in names if name not in known]:
        problems = (f'{option}: there is no metric "{name}".{did_you_mean(name, known)}' for name in unknown)
        raise InputError(*problems, option=option)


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
    _check_names(option, [metric])
    declared = metric_named(metric, catalogue(), bool(label))
    if declared.per_threshold:
        raise InputError(
            f"{option}: {metric} depends on a threshold, so it cannot be judged here.", option=option
        )
    if declared.per_class != bool(label):
        remedy = f"is not given by class: write {metric}" if label else f"needs a class: write {metric}:CLASS"
        raise InputError(f'{option}: in "{key}", {metric} {remedy}.', option=option)
    return Target(study.identities.public_name(rater), metric, label, cohort)


def wanted_metrics(study: Study, options: Options) -> frozenset[str]:
    """Those of the `metrics` option, and those that are to be judged; empty for all."""
    _check_names("metrics", options.metrics)
    judged = [
        parse_key(option, key, study).metric
        for option in ("claims", "pass_marks")
        for key in getattr(options, option)
    ]
    return frozenset([*options.metrics, *judged] if options.metrics else ())


def _rows(context: Context, option: str, key: str) -> Iterator[Estimate]:
    """The leading model's row in each cohort, unless the key names another rater or one cohort."""
    target, cohorts = parse_key(option, key, context.study), context.cohorts
    featured = [name for cohort in cohorts for name in cohort.featured]
    raters = list(dict.fromkeys([*featured, *(row.key.rater for row in context.estimates)]))
    rater = chosen_label("rater", target.rater or raters[0], raters)
    if target.cohort:
        name = chosen_label("cohort", target.cohort, [each.group.name for each in cohorts])
        cohorts = [each for each in cohorts if each.group.name == name]
    for cohort in cohorts:
        if target.label == "*":
            labels = list(cohort.finished.size.classes)
        else:
            labels = [target.label and chosen_label("class", target.label, context.study.cases.classes)]
        for label in labels:
            row = context.estimates.get(target.metric, rater, label, group=cohort.group)
            if row is None:
                where = (
                    f" in {cohort.group}. Name a cohort, as in {key}@COHORT" if cohort.group.cohort else ""
                )
                raise InputError(
                    f'{option}: "{key}" cannot be judged: '
                    f"the input gives no {target.metric} for {rater}{where}.",
                    option=option,
                )
            yield row


def _stated_range(key: str, stated: str, most: float) -> tuple[float, float]:
    """A printed figure stands for everything that rounds to it."""
    try:
        number = Decimal(stated.replace("·", ".").replace(",", ".").replace("−", "-").strip().strip("%"))
    except InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite():
        raise InputError(
            f'claims: "{key}" must be a number such as 0.84 or 84%, got "{stated}".', option="claims"
        )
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


def _runs_behind(context: Context, row: Estimate) -> list[Place]:
    """The place of each run of which the row is the mean, or else its own."""
    cohort = next(each.finished for each in context.cohorts if each.group == row.key.group)
    facts = cohort.rater(row.key.rater)
    return [Place(row.key.rater, group) for group in (facts and facts.runs) or [cohort.group]]


def claims(context: Context) -> Iterator[Claim]:
    matrices = {each.place: each for each in context.outputs(Matrix)}
    folds = dict(context.outputs(FoldSpread))
    for key, stated in context.options.claims.items():
        rows = list(_rows(context, "claims", key))
        if len({row.key.group for row in rows}) > 1:
            raise InputError(
                f'claims: say which cohort "{key}" is about, as in {key}@{rows[0].key.group.name}.',
                option="claims",
            )
        for row in rows:
            low, high = _stated_range(key, stated, row.metric.bounds[1])
            holds = low <= row.estimate <= high
            counted = [matrices[place] for place in _runs_behind(context, row) if place in matrices]
            others = {} if holds else other_definitions(row, context.estimates, counted, folds.get(row.key))
            fitting = tuple(kind for kind, value in others.items() if low <= value <= high)
            yield Claim(stated, row, holds, _telling_digits(row.estimate, low, high), fitting)


def pass_marks(context: Context) -> Iterator[PassMark]:
    for key, mark in context.options.pass_marks.items():
        for row in _rows(context, "pass_marks", key):
            if row.metric.better is None:
                raise InputError(
                    f"pass_marks: {row.metric.name} takes none, "
                    "since neither higher nor lower is always better.",
                    option="pass_marks",
                )
            least, most = row.metric.bounds
            if not least <= mark <= most:
                raise InputError(
                    f'pass_marks: "{key}" must be from {least:g} to {most:g}, got {mark:g}.',
                    option="pass_marks",
                )
            at_least = row.metric.better == "higher"
            margins = (np.array([row.conf_low, row.conf_high]) - mark) * (1 if at_least else -1)
            if (margins >= 0).all():
                yield PassMark(mark, at_least, row, "met")
            else:
                yield PassMark(
                    mark, at_least, row, "not met" if (margins < 0).all() else "too few cases to say"
                )
