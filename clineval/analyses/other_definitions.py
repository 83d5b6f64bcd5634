"""What else the authors of a figure may have computed under the same name."""

import numpy as np

from clineval.analyses.estimates import Estimate, Estimates
from clineval.analyses.setting import Setting
from clineval.inputs.cases import Floats
from clineval.measures.counts import confusion_counts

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


def _averages(matrix: Floats, name: str) -> dict[str, float]:
    hits, trials = _two_by_two(matrix)[name]
    true, values = matrix.sum(axis=1), np.nan_to_num(hits / trials)
    used = (true + matrix.sum(axis=0)) > 0
    return {
        "the micro average": hits.sum() / trials.sum(),
        "the macro average": values[true > 0].sum() / (true > 0).sum(),
        "the average weighted by class size": values @ true / true.sum(),
        "a macro average that counts undefined values as 0, as scikit-learn does": values[used].sum()
        / used.sum(),
    }


def _from_calls(counts: Floats, metric: str, index: int | None, classes: tuple[str, ...]) -> dict[str, float]:
    # No call becomes one more class, which no case belongs to.
    matrix, name = np.vstack([counts, np.zeros(counts.shape[1])]), _AVERAGED.get(metric, metric)
    ratios = {key: hits / trials for key, (hits, trials) in _two_by_two(matrix).items()}
    if name not in ratios:
        return {}
    found, present = _averages(matrix, name), matrix.sum(axis=1) > 0
    if index is None:
        found["the macro average of the transposed table"] = _averages(matrix.T, name)["the macro average"]
    else:
        found["the transposed table"] = np.divide(*_two_by_two(matrix.T)[name])[index]
        if len(classes) == 2:
            found[f'taking "{classes[1 - index]}" as the positive class'] = ratios[name][1 - index]
    if metric == "macro_f1":
        recall, precision = (np.nan_to_num(ratios[key][present]).mean() for key in ("sensitivity", "ppv"))
        found["the F1 of macro PPV and macro sensitivity"] = 2 * recall * precision / (recall + precision)
    if metric in ("accuracy", "balanced_accuracy"):
        halves = (ratios["sensitivity"] + ratios["specificity"])[present] / 2
        found["the mean of caret's (sensitivity + specificity)/2"] = halves.mean()
        right = _two_by_two(matrix)["sensitivity"][0] + _two_by_two(matrix)["specificity"][0]
        found["the mean one-vs-rest accuracy"] = right[present].mean() / matrix.sum()
    return found


def other_definitions(estimates: Estimates, setting: Setting, row: Estimate) -> dict[str, float]:
    found: dict[str, float] = {}
    rater = next((each for each in setting.cases.raters if each.name == row.rater), None)
    if rater is not None and (sample := setting.sample(rater)):
        classes = setting.cases.classes
        index = classes.index(row.label) if row.label else None
        found = _from_calls(confusion_counts(sample).astype(float), row.metric, index, classes)
    related = {
        "leaving out the cases with no call": (row.metric, "answered"),
        "scoring families in place of classes": (row.metric, "families"),
    }
    if row.metric == "macro_auroc":
        related["the Hand–Till average over pairs of classes"] = ("hand_till_auroc", "")
    if row.metric == "accuracy":
        related |= {f"top-{depth} accuracy": (f"top{depth}_accuracy", "") for depth in (2, 3, 5)}
    for name, (metric, view) in related.items():
        if other := estimates.get(metric, row.rater, row.label, group=row.group, view=view):
            found[name] = other.estimate
    return found
