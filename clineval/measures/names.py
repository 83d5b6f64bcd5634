"""Find our name for a metric that is named as in scikit-learn, caret or yardstick."""

import re

from clineval.core.errors import InputError, suggest_nearest
from clineval.measures.measure import MEASURES

# Other names for the same definition, in lower case, and without a last "_score" or "_vec".
_SYNONYMS = {
    "accuracy": "acc top1_accuracy f1_micro precision_micro recall_micro recall_weighted micro_f1",
    "no_information_rate": "accuracynull",
    "balanced_accuracy": "recall_macro macro_recall macro_sensitivity mean_sensitivity mean_recall",
    "macro_f1": "f1_macro mean_f1",
    "macro_ppv": "precision_macro macro_precision mean_precision mean_pos_pred_value",
    "macro_specificity": "mean_specificity",
    "weighted_f1": "f1_weighted",
    "kappa": "cohen_kappa kap",
    "weighted_kappa": "quadratic_weighted_kappa qwk",
    "mcc": "matthews_corrcoef",
    "top2_accuracy": "top_k_accuracy top_2_accuracy",
    "top3_accuracy": "top_3_accuracy",
    "top5_accuracy": "top_5_accuracy",
    "macro_auroc": "roc_auc_ovr roc_aunu macro_auc auroc_macro roc_auc_macro",
    "hand_till_auroc": "roc_auc_ovo",
    "scaled_brier": "d2_brier",
    "log_loss": "logloss mn_log_loss cross_entropy nll",
    "sensitivity": "recall sens tpr",
    "specificity": "spec tnr",
    "ppv": "precision pos_pred_value",
    "npv": "neg_pred_value",
    "f1": "f_meas f",
    "lr_positive": "positive_likelihood_ratio",
    "lr_negative": "negative_likelihood_ratio",
    "alert_rate": "detection_prevalence",
    "average_precision": "ap",
    "macro_average_precision": "map",
    "auroc": "roc_auc auc roc",
}
_OURS_BY_SYNONYM = {synonym: name for name, synonyms in _SYNONYMS.items() for synonym in synonyms.split()}

_OWN_FUNCTION = 'A function of your own can compute it: metrics={"name": function}, or in place of the name.'
_PER_CLASS_BALANCE = (
    'is the mean of sensitivity and specificity. Ours is "balanced_accuracy", the mean of the sensitivities, '
    "which is the same only with two classes."
)
_TRAPEZOIDS = (
    'is the area under the precision-recall curve by trapezoids. Ours is "average_precision", the step sum, '
    'or "macro_average_precision".'
)
_WEIGHTED_AUROC = (
    'weighs each class by its cases. Our "macro_auroc" and "hand_till_auroc" weigh them equally. '
    + _OWN_FUNCTION
)
_ERROR_RATE = 'is 1 minus our "accuracy".'
# What to say of a name whose definition is not ours.
_DIFFERENCES = {
    "bal_accuracy": _PER_CLASS_BALANCE,
    "mean_balanced_accuracy": _PER_CLASS_BALANCE,
    "pr_auc": _TRAPEZOIDS,
    "aupr": _TRAPEZOIDS,
    "auprc": _TRAPEZOIDS,
    "prauc": _TRAPEZOIDS,
    "roc_aunp": _WEIGHTED_AUROC,
    "roc_auc_ovr_weighted": _WEIGHTED_AUROC,
    "roc_auc_ovo_weighted": _WEIGHTED_AUROC,
    "zero_one_loss": _ERROR_RATE,
    "hamming_loss": _ERROR_RATE,
    "brier_class": 'is half of our overall "brier", which is summed over the classes.',
    "brier_score_loss": 'is our "brier": that of one class if there are two, and otherwise the overall one.',
    "neg_brier": 'is minus our "brier": that of one class if there are two, and otherwise the overall one.',
    "neg_log_loss": 'is minus our "log_loss".',
    "neg_negative_likelihood_ratio": 'is minus our "lr_negative".',
    "class_likelihood_ratios": 'is two of ours, "lr_positive" and "lr_negative".',
    "classification_cost": 'is computed from probabilities. Our "expected_cost" is that of the predictions.',
    "j_index": f'is our "sensitivity" plus "specificity", less 1. {_OWN_FUNCTION}',
    "detection_rate": f'is our "sensitivity" times "prevalence". {_OWN_FUNCTION}',
    "precision_weighted": f'weighs each class by its cases. Our "macro_ppv" does not. {_OWN_FUNCTION}',
    "mean_neg_pred_value": f'is the mean of our "npv" over the classes. {_OWN_FUNCTION}',
    **dict.fromkeys(
        ("jaccard", "jaccard_macro", "jaccard_micro", "jaccard_weighted"),
        f'is TP / (TP + FP + FN), of which our nearest is "f1". {_OWN_FUNCTION}',
    ),
    "fbeta": f'is our "f1" only where beta is 1. {_OWN_FUNCTION}',
    "d2_log_loss": f'is our "log_loss", scaled by that of the class mix. {_OWN_FUNCTION}',
}

# Of those, `score` takes the ones that are ours with two classes, and `scorer` the negated losses.
WITH_TWO_CLASSES = {"bal_accuracy": "balanced_accuracy", "brier_class": "brier", "brier_score_loss": "brier"}
NEGATED_LOSSES = {
    "neg_log_loss": "log_loss",
    "neg_brier": "brier_score_loss",
    "neg_negative_likelihood_ratio": "lr_negative",
}
# scikit-learn's averages, which count a class with no case or no value as 0.
FOREIGN_AVERAGES = ("f1_macro", "precision_macro", "recall_macro")

# The mean over the classes of each metric that has one.
MACRO_AVERAGES = {
    "sensitivity": "balanced_accuracy",
    **{name: f"macro_{name}" for name in ("ppv", "specificity", "f1", "auroc", "average_precision")},
}


def normalise_metric_name(name: str) -> str:
    """Return a name without the letter case, spaces and endings in which libraries differ.

    >>> normalise_metric_name("Pos Pred Value"), normalise_metric_name("f1_score")
    ('pos_pred_value', 'f1')
    """
    if name == "Balanced Accuracy":  # as caret prints it, with yardstick's definition and not ours
        return "bal_accuracy"
    return re.sub(r"[\s-]+", "_", name.strip().lower()).removesuffix("_score").removesuffix("_vec")


def translate_metric_name(name: str, option: str | None = None) -> str:
    """Return our name for a metric. Raise if there is none, or if ours has another definition.

    >>> translate_metric_name("recall"), translate_metric_name("Mean_F1")
    ('sensitivity', 'macro_f1')
    """
    key = normalise_metric_name(name)
    known = [measure.name for measure in MEASURES]
    if name in known:
        return name
    if key in known or key in _OURS_BY_SYNONYM:
        return _OURS_BY_SYNONYM.get(key, key)
    prefix = f"{option}: " if option else ""
    if key in _DIFFERENCES:
        raise InputError(f'{prefix}"{name}" {_DIFFERENCES[key]}', option=option)
    long_synonyms = [synonym for synonym in _OURS_BY_SYNONYM if "_" in synonym]  # short ones fit anything
    hint = suggest_nearest(name, known) or suggest_nearest(name, long_synonyms) or f" {_OWN_FUNCTION}"
    raise InputError(f'{prefix}{"there" if option else "There"} is no metric "{name}".{hint}', option=option)
