"""Check published claims against the results, and look for another definition that explains a mismatch."""

from collections.abc import Iterator, Sequence
from decimal import Decimal, InvalidOperation

import numpy as np

from clineval.core.cases import Floats
from clineval.core.errors import InputError
from clineval.engine.context import Context
from clineval.engine.targets import find_target_rows
from clineval.questions.claims.results import Claim, OtherDefinition
from clineval.questions.runs.results import FoldSpread
from clineval.results.estimates import Estimate
from clineval.results.keys import RaterKey, name_family_view
from clineval.results.metrics import ROUNDING_ERROR
from clineval.results.summaries import Matrix

_MIN_DIGITS, _MAX_DIGITS = 3, 10
# For an overall metric, the metric of each class that it averages.
_CLASS_METRICS = {
    "accuracy": "sensitivity",
    "balanced_accuracy": "sensitivity",
    "macro_ppv": "ppv",
    "macro_specificity": "specificity",
    "macro_f1": "f1",
    "weighted_f1": "f1",
}


def check_claims(context: Context) -> Iterator[Claim]:
    """Yield each claim with whether it holds and, if not, the other definitions under which it would."""
    for key, stated in context.options.claims.items():
        rows = find_target_rows(context, "claims", key, context.cohorts)
        if len({row.key.group for row in rows}) > 1:
            group = rows[0].key.group
            kind, name = ("subgroup", str(group)) if group.subgroup else ("cohort", group.name)
            example = f"{key.partition('@')[0]}@{name}"
            raise InputError(f'claims: say which {kind} "{key}" is about, as in {example}.', option="claims")
        for row in rows:
            low, high = _parse_rounding_range(key, stated, row.metric.bounds)
            holds = low <= row.estimate <= high
            is_main = not (row.key.view or row.key.group.subgroup or row.is_difference)
            others = _compute_other_definitions(context, row) if is_main and not holds else {}
            explanations = tuple(definition for definition, value in others.items() if low <= value <= high)
            yield Claim(stated, row, holds, _choose_digits(row.estimate, low, high), explanations)


def _parse_rounding_range(key: str, stated: str, bounds: tuple[float, float]) -> tuple[float, float]:
    """Return the lowest and the highest value that round to a printed figure."""
    try:
        number = Decimal(stated.replace("·", ".").replace(",", ".").replace("−", "-").strip().strip("%"))
    except InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite():
        raise InputError(
            f'claims: "{key}" must be a number such as 0.84 or 84%, got "{stated}".', option="claims"
        )
    is_proportion = bounds[1] == 1
    # A figure that is too large for a proportion is in per cent. Only some scores can truly be under -1.
    is_too_large = number > 1 or (number < -1 and bounds[0] >= -1)
    scale = 100 if "%" in stated or (is_proportion and is_too_large) else 1
    exponent = int(number.as_tuple().exponent)
    if exponent == 0 and is_proportion and scale == 1:
        exponent = -2  # a proportion printed as 0 or 1 was not rounded to a whole number
    slack = 10.0**exponent / 2 + ROUNDING_ERROR
    return (float(number) - slack) / scale, (float(number) + slack) / scale


def _choose_digits(value: float, low: float, high: float) -> int:
    """Return the fewest decimals that show on which side of each limit the value lies.

    Printed as 0.725, a result of 0.7249 would seem to bear out a claim of 0.73.
    """

    def find_sides(number: float) -> list[float]:
        return [np.sign(round(number - limit, _MAX_DIGITS)) for limit in (low, high)]

    for digits in range(_MIN_DIGITS, _MAX_DIGITS):
        if not np.isfinite(value) or find_sides(round(value, digits)) == find_sides(value):
            return digits
    return _MAX_DIGITS


# What else the authors of a figure may have computed under the same name.


def _compute_other_definitions(context: Context, row: Estimate) -> dict[OtherDefinition, float]:
    """Return the row's value under each other definition that this study allows."""
    by_run = [_compute_from_matrix(matrix, row) for matrix in _find_matrices(context, row)]
    values = {}
    if by_run:
        values = {definition: float(np.mean([run[definition] for run in by_run])) for definition in by_run[0]}
    if row.spread and row.metric.better:
        is_higher_better = row.metric.better == "higher"
        values[OtherDefinition.BEST_RUN] = row.spread.highest if is_higher_better else row.spread.lowest
    if folds := dict(context.get_outputs(FoldSpread)).get(row.key):
        values[OtherDefinition.MEAN_OF_FOLDS] = folds.mean

    estimates = context.estimates
    related = {
        OtherDefinition.ENSEMBLE: estimates.get_related(row, view="ensemble"),
        OtherDefinition.ANSWERED: estimates.get_related(row, view="answered"),
        OtherDefinition.FAMILIES: estimates.get_related(row, view=name_family_view(0)),
    }
    if row.key.metric == "macro_auroc":
        related[OtherDefinition.HAND_TILL] = estimates.get_related(row, metric="hand_till_auroc")
    if row.key.metric == "accuracy":
        related[OtherDefinition.TOP_2] = estimates.get_related(row, metric="top2_accuracy")
        related[OtherDefinition.TOP_3] = estimates.get_related(row, metric="top3_accuracy")
        related[OtherDefinition.TOP_5] = estimates.get_related(row, metric="top5_accuracy")
    return values | {definition: other.estimate for definition, other in related.items() if other}


def _find_matrices(context: Context, row: Estimate) -> Sequence[Matrix]:
    """Return the confusion matrix of each run of which the row is the mean, or else that of its rater."""
    cohort = next(cohort.summary for cohort in context.cohorts if cohort.group == row.key.group.whole_cohort)
    facts = cohort.get_rater(row.key.rater)
    groups = list(facts.runs) if facts and facts.runs else [cohort.group]
    places = [RaterKey(row.key.rater, group) for group in groups]
    matrices = {matrix.key: matrix for matrix in context.get_outputs(Matrix)}
    return [matrices[place] for place in places if place in matrices]


def _count_fractions(counts: Floats) -> dict[str, tuple[Floats, Floats]]:
    """Return, for each metric of one class against the rest, every class's numerator and denominator."""
    tp, n_true, n_predicted, total = np.diag(counts), counts.sum(axis=1), counts.sum(axis=0), counts.sum()
    tn = total - n_true - n_predicted + tp
    return {
        "sensitivity": (tp, n_true),
        "ppv": (tp, n_predicted),
        "specificity": (tn, total - n_true),
        "npv": (tn, total - n_predicted),
        "f1": (2 * tp, n_true + n_predicted),
    }


def _average_over_classes(counts: Floats, metric: str) -> dict[OtherDefinition, float]:
    numerators, denominators = _count_fractions(counts)[metric]
    values = np.nan_to_num(numerators / denominators)
    n_true = counts.sum(axis=1)
    is_used = (n_true + counts.sum(axis=0)) > 0
    return {
        OtherDefinition.MICRO: numerators[is_used].sum() / denominators[is_used].sum(),
        OtherDefinition.MACRO: values[n_true > 0].mean(),
        OtherDefinition.WEIGHTED: values @ n_true / n_true.sum(),
        OtherDefinition.UNDEFINED_AS_ZERO: values[is_used].mean(),
    }


def _compute_from_matrix(matrix: Matrix, row: Estimate) -> dict[OtherDefinition, float]:
    """Return the row's value under each definition that needs only the confusion matrix."""
    # No call becomes one more class, which no case belongs to.
    counts = np.vstack([matrix.counts, np.zeros(matrix.counts.shape[1])])
    metric = _CLASS_METRICS.get(row.key.metric, row.key.metric)
    fractions = _count_fractions(counts)
    if metric not in fractions:
        return {}
    by_class = {name: np.divide(*fraction) for name, fraction in fractions.items()}
    is_present = counts.sum(axis=1) > 0
    values = _average_over_classes(counts, metric)
    if row.key.label:
        index = matrix.classes.index(row.key.label)
        values[OtherDefinition.TRANSPOSED] = np.divide(*_count_fractions(counts.T)[metric])[index]
        if len(matrix.classes) == 2:
            values[OtherDefinition.OTHER_POSITIVE] = by_class[metric][1 - index]
    else:
        transposed = _average_over_classes(counts.T, metric)
        values[OtherDefinition.TRANSPOSED_MACRO] = transposed[OtherDefinition.MACRO]
    if row.key.metric == "macro_f1":
        recall = np.nan_to_num(by_class["sensitivity"][is_present]).mean()
        precision = np.nan_to_num(by_class["ppv"][is_present]).mean()
        values[OtherDefinition.F1_OF_MACROS] = 2 * recall * precision / (recall + precision)
    if row.key.metric in ("accuracy", "balanced_accuracy"):
        balanced = (by_class["sensitivity"] + by_class["specificity"])[is_present] / 2
        values[OtherDefinition.CARET_BALANCED] = balanced.mean()
        n_right = fractions["sensitivity"][0] + fractions["specificity"][0]
        values[OtherDefinition.ONE_VS_REST] = n_right[is_present].mean() / counts.sum()
    return values
