"""What else the authors of a figure may have computed under the same name."""

from collections.abc import Sequence

import numpy as np

from clineval.core.cases import Floats
from clineval.questions.claims.results import OtherDefinition
from clineval.results.counts import Matrix
from clineval.results.estimates import Estimate, Estimates, Spread
from clineval.results.keys import family_view

_AVERAGED = {
    "accuracy": "sensitivity",
    "balanced_accuracy": "sensitivity",
    "macro_ppv": "ppv",
    "macro_specificity": "specificity",
    "macro_f1": "f1",
    "weighted_f1": "f1",
}


def _two_by_two(matrix: Floats) -> dict[str, tuple[Floats, Floats]]:
    """Each class's numerators and denominators."""
    tp, true, called, total = np.diag(matrix), matrix.sum(axis=1), matrix.sum(axis=0), matrix.sum()
    tn = total - true - called + tp
    return {
        "sensitivity": (tp, true),
        "ppv": (tp, called),
        "specificity": (tn, total - true),
        "npv": (tn, total - called),
        "f1": (2 * tp, true + called),
    }


def _averages(matrix: Floats, name: str) -> dict[OtherDefinition, float]:
    hits, trials = _two_by_two(matrix)[name]
    true, values = matrix.sum(axis=1), np.nan_to_num(hits / trials)
    used = (true + matrix.sum(axis=0)) > 0
    return {
        OtherDefinition.MICRO: hits.sum() / trials.sum(),
        OtherDefinition.MACRO: values[true > 0].sum() / (true > 0).sum(),
        OtherDefinition.WEIGHTED: values @ true / true.sum(),
        OtherDefinition.UNDEFINED_AS_ZERO: values[used].sum() / used.sum(),
    }


def _from_calls(counted: Matrix, metric: str, label: str) -> dict[OtherDefinition, float]:
    # No call becomes one more class, which no case belongs to.
    matrix = np.vstack([counted.counts, np.zeros(counted.counts.shape[1])])
    name, cells = _AVERAGED.get(metric, metric), _two_by_two(matrix)
    ratios = {key: hits / trials for key, (hits, trials) in cells.items()}
    if name not in ratios:
        return {}
    found, present = _averages(matrix, name), matrix.sum(axis=1) > 0
    if label:
        index = counted.classes.index(label)
        found[OtherDefinition.TRANSPOSED] = np.divide(*_two_by_two(matrix.T)[name])[index]
        if len(counted.classes) == 2:
            found[OtherDefinition.OTHER_POSITIVE] = ratios[name][1 - index]
    else:
        found[OtherDefinition.TRANSPOSED_MACRO] = _averages(matrix.T, name)[OtherDefinition.MACRO]
    if metric == "macro_f1":
        recall, precision = (np.nan_to_num(ratios[key][present]).mean() for key in ("sensitivity", "ppv"))
        found[OtherDefinition.F1_OF_MACROS] = 2 * recall * precision / (recall + precision)
    if metric in ("accuracy", "balanced_accuracy"):
        halves = (ratios["sensitivity"] + ratios["specificity"])[present] / 2
        found[OtherDefinition.CARET_BALANCED] = halves.mean()
        right = cells["sensitivity"][0] + cells["specificity"][0]
        found[OtherDefinition.ONE_VS_REST] = right[present].mean() / matrix.sum()
    return found


def other_definitions(
    row: Estimate, estimates: Estimates, matrices: Sequence[Matrix], folds: Spread | None
) -> dict[OtherDefinition, float]:
    """`matrices` has one for each run."""
    related = {
        OtherDefinition.ENSEMBLE: estimates.like(row, view="ensemble"),
        OtherDefinition.ANSWERED: estimates.like(row, view="answered"),
        OtherDefinition.FAMILIES: estimates.like(row, view=family_view(0)),
    }
    if row.key.metric == "macro_auroc":
        related[OtherDefinition.HAND_TILL] = estimates.like(row, metric="hand_till_auroc")
    if row.key.metric == "accuracy":
        related[OtherDefinition.TOP_2] = estimates.like(row, metric="top2_accuracy")
        related[OtherDefinition.TOP_3] = estimates.like(row, metric="top3_accuracy")
        related[OtherDefinition.TOP_5] = estimates.like(row, metric="top5_accuracy")
    of_runs = [_from_calls(matrix, row.key.metric, row.key.label) for matrix in matrices]
    found = {kind: float(np.mean([each[kind] for each in of_runs])) for kind in (of_runs or [{}])[0]}
    if row.spread and row.metric.better:
        is_higher = row.metric.better == "higher"
        found[OtherDefinition.BEST_RUN] = row.spread.highest if is_higher else row.spread.lowest
    if folds:
        found[OtherDefinition.MEAN_OF_FOLDS] = folds.mean
    return found | {kind: other.estimate for kind, other in related.items() if other}
