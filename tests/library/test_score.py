"""`score` and `compare`: against scikit-learn, against `evaluate`, and on arrays of every kind."""

import subprocess
import sys
from functools import partial
from math import isnan

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import logit
from sklearn import metrics

import clineval
from clineval import InputError, InputWarning, compare, evaluate, score
from tests.helpers import CLASSES, COLUMNS, limits, row, simulated

pytestmark = pytest.mark.filterwarnings("error::clineval.InputWarning")

TABLE = simulated(160, signal=1.4)
NAMES, MATRIX = TABLE["truth"].to_numpy(str), TABLE[COLUMNS].to_numpy()
NUMBERS = np.array([CLASSES.index(name) for name in NAMES])
CALLS = MATRIX.argmax(axis=1)
IS_LUNG, P_LUNG = (NUMBERS == 1).astype(int), MATRIX[:, 1]
LUNG_OR_NOT = np.where(IS_LUNG, "lung", "other")
estimate = partial(score, replicates=0)


class Tensor:
    """Behaves as a PyTorch tensor does that is still in the graph: NumPy gets it only once it is detached."""

    def __init__(self, values, dtype="torch.float32", requires_grad=True):
        self.values, self.dtype, self.requires_grad = np.asarray(values), dtype, requires_grad

    def __len__(self):
        return len(self.values)

    def detach(self):
        return Tensor(self.values, self.dtype, requires_grad=False)

    def float(self):
        return Tensor(self.values, "torch.float32", self.requires_grad)

    def __array__(self, dtype=None, copy=None):
        if self.requires_grad or self.dtype == "torch.bfloat16":
            raise RuntimeError("cannot be converted")
        return self.values


def numbers_of(found):
    return found.estimate, found.conf_low, found.conf_high


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("accuracy_score", metrics.accuracy_score(NUMBERS, CALLS)),
        ("f1_micro", metrics.f1_score(NUMBERS, CALLS, average="micro")),
        ("f1_macro", metrics.f1_score(NUMBERS, CALLS, average="macro")),
        ("f1_weighted", metrics.f1_score(NUMBERS, CALLS, average="weighted")),
        ("recall_weighted", metrics.recall_score(NUMBERS, CALLS, average="weighted")),
        ("Mean_Sensitivity", metrics.balanced_accuracy_score(NUMBERS, CALLS)),
        ("precision_macro", metrics.precision_score(NUMBERS, CALLS, average="macro")),
        ("kap", metrics.cohen_kappa_score(NUMBERS, CALLS)),
        ("weighted_kappa", metrics.cohen_kappa_score(NUMBERS, CALLS, weights="quadratic")),
        ("matthews_corrcoef", metrics.matthews_corrcoef(NUMBERS, CALLS)),
        ("top_k_accuracy", metrics.top_k_accuracy_score(NUMBERS, MATRIX)),
        ("roc_auc_ovr", metrics.roc_auc_score(NUMBERS, MATRIX, multi_class="ovr")),
        ("roc_auc_ovo", metrics.roc_auc_score(NUMBERS, MATRIX, multi_class="ovo")),
        ("mn_log_loss", metrics.log_loss(NUMBERS, MATRIX)),
        ("brier_score_loss", ((MATRIX - np.eye(5)[NUMBERS]) ** 2).sum(axis=1).mean()),
    ],
)
def test_names_from_other_libraries_give_their_values_for_many_classes(metric, expected):
    assert estimate(NUMBERS, MATRIX, metric).estimate == pytest.approx(expected)


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("recall", metrics.recall_score(IS_LUNG, P_LUNG > 0.5)),
        ("Pos Pred Value", metrics.precision_score(IS_LUNG, P_LUNG > 0.5)),
        ("spec_vec", metrics.recall_score(IS_LUNG, P_LUNG > 0.5, pos_label=0)),
        ("f_meas", metrics.f1_score(IS_LUNG, P_LUNG > 0.5)),
        ("bal_accuracy", metrics.balanced_accuracy_score(IS_LUNG, P_LUNG > 0.5)),
        ("positive_likelihood_ratio", metrics.class_likelihood_ratios(IS_LUNG, P_LUNG > 0.5)[0]),
        ("roc_auc_score", metrics.roc_auc_score(IS_LUNG, P_LUNG)),
        ("average_precision", metrics.average_precision_score(IS_LUNG, P_LUNG)),
        ("brier_class", metrics.brier_score_loss(IS_LUNG, P_LUNG)),
        ("brier", 2 * metrics.brier_score_loss(IS_LUNG, P_LUNG)),
        ("logLoss", metrics.log_loss(IS_LUNG, P_LUNG)),
    ],
)
def test_one_vector_serves_two_classes(metric, expected):
    for truth in (IS_LUNG, IS_LUNG == 1, 2 * IS_LUNG - 1, IS_LUNG.astype(float)):
        assert estimate(truth, P_LUNG, metric).estimate == pytest.approx(expected)
    for predictions, options in (
        (P_LUNG, {"classes": ["other", "lung"]}),
        ({"lung": P_LUNG}, {}),
        (pd.Series(P_LUNG, name="p_lung"), {}),
    ):
        assert estimate(LUNG_OR_NOT, predictions, metric, **options).estimate == pytest.approx(expected)


@pytest.mark.parametrize(
    ("metric", "ours"),
    [
        ("bal_accuracy", '"balanced_accuracy"'),
        ("Balanced Accuracy", "mean of sensitivity and specificity"),
        ("pr_auc", '"average_precision"'),
        ("prAUC", '"macro_average_precision"'),
        ("brier_class", 'half of our overall "brier"'),
        ("neg_log_loss", 'minus our "log_loss"'),
        ("roc_aunp", '"macro_auroc"'),
        ("roc_auc", '"macro_auroc", or for "hand_till_auroc"'),
        ("recall", 'Give label as one of .* "balanced_accuracy"'),
        ("jaccard", "function of your own"),
        ("macro_f2", 'Did you mean "macro_f1"'),
        ("fleiss_kappa", "Use evaluate"),
        ("net_benefit", "needs a threshold"),
        (["accuracy", "kappa"], "For several metrics, use evaluate"),
    ],
)
def test_a_name_that_is_not_ours_gets_an_error_that_gives_ours(metric, ours):
    with pytest.raises(InputError, match=ours):
        estimate(NUMBERS, MATRIX, metric)


def test_evaluate_takes_those_names_too():
    names = {"metrics": ["recall", "Mean_F1"], "claims": {"precision:1": "0.5"}, "primary_metric": "f1_macro"}
    result = evaluate(NUMBERS, MATRIX, replicates=20, **names)
    assert {"sensitivity", "macro_f1", "ppv"} == set(result.tidy()["metric"])
    with pytest.raises(InputError, match='metrics: "pr_auc" is the area'):
        evaluate(NUMBERS, MATRIX, metrics="pr_auc")


@pytest.mark.parametrize(
    "options", [{}, {"design": "fixed", "level": 0.9, "seed": 4}, {"interval": "standard"}], ids=str
)
@pytest.mark.parametrize("slides", [False, True])
def test_each_score_is_the_row_of_evaluate(options, slides):
    table = simulated(90, seed=3, signal=1.3, slides=slides)
    truth, matrix = table["truth"], table[COLUMNS]
    options = options | {"patient": table["patient"], "replicates": 60}
    frame = evaluate(truth, matrix, **options).tidy()
    frame = frame[frame["label"].isin(["", "breast"]) & (frame["threshold"].fillna(0.2) == 0.2)]
    assert len(frame) > 40
    for found in frame.itertuples():
        threshold = None if isnan(found.threshold) else found.threshold
        ours = score(truth, matrix, found.metric, label=found.label or None, threshold=threshold, **options)
        expected = (*numbers_of(found), found.numerator, found.denominator)
        actual = (*numbers_of(ours), ours.numerator, ours.denominator)
        assert actual == pytest.approx(expected, abs=1e-13, nan_ok=True), found.metric
        assert ours.method == found.method


@pytest.mark.parametrize("predictions", [P_LUNG, P_LUNG.round(1), np.column_stack([1 - P_LUNG, P_LUNG])])
def test_two_classes_have_the_limits_of_evaluate(predictions):
    frame = evaluate(IS_LUNG, predictions, replicates=100).tidy()
    for metric, label in (("auroc", "1"), ("auroc", "0"), ("macro_auroc", None), ("average_precision", "1")):
        found = score(IS_LUNG, predictions, metric, label=label, replicates=100)
        assert (found.conf_low, found.conf_high) == limits(row(frame, metric, label or ""))


def test_untidy_labels_are_read_as_evaluate_reads_them():
    truth, calls = NAMES.astype(object), TABLE["predicted"].to_numpy(object).copy()
    truth[[7, 20]], calls[[8, 30]] = None, np.nan
    truth[truth == "lung"] = "Lung "
    with pytest.warns(InputWarning):
        frame = evaluate(truth, calls, replicates=50).tidy()
    with pytest.warns(InputWarning) as caught:
        found = score(truth, calls, "macro_f1", replicates=50)
    assert numbers_of(found) == tuple(row(frame, "macro_f1")[["estimate", "conf_low", "conf_high"]])
    assert [str(warning.message) for warning in caught] == [
        "A blank call is no call, and counts as not correct: 2 cases.",
        "Left out, with no true class: 2 cases of 160.",
    ]
    assert found.note.endswith("2 left out for a missing value")
    assert found.n_cases == 158 and {warning.filename for warning in caught} == {__file__}


@pytest.mark.parametrize(
    "metric", ["accuracy", "macro_f1", "macro_auroc", "log_loss", "sensitivity", "auroc"]
)
@pytest.mark.parametrize("interval", [None, "standard"])
def test_each_comparison_is_the_row_of_evaluate(metric, interval):
    other = np.sqrt(MATRIX + np.random.default_rng(0).random(MATRIX.shape) / 2)
    other /= other.sum(axis=1, keepdims=True)
    options = {"interval": interval, "replicates": 60}
    frame = evaluate(truth=NUMBERS, models={"a": MATRIX, "b": other}, metrics=metric, **options).tidy()
    label = "2" if metric in ("sensitivity", "auroc") else None
    found = compare(NUMBERS, MATRIX, other, metric, label=label, **options)
    expected = row(frame, metric, label or "", versus="b")
    assert (*numbers_of(found), found.p_value) == pytest.approx(
        (*numbers_of(expected), expected["p_unadjusted"])
    )
    alone = [estimate(NUMBERS, matrix, metric, label=label).estimate for matrix in (MATRIX, other)]
    assert found.estimate == pytest.approx(alone[0] - alone[1])


@pytest.mark.parametrize("metric", ["macro_ppv", "mean_confidence", "top_call_ici"])
def test_a_difference_that_evaluate_lacks_is_refused(metric):
    with pytest.raises(InputError, match=f'no difference in "{metric}"'):
        compare(NUMBERS, MATRIX, MATRIX, metric)


def test_it_prints_one_line():
    truth = list("aaaaabbbbb")
    assert str(score(truth, truth, "recall", label="a")) == (
        "Sensitivity of a: 1.000 (95% CI 0.478 to 1.000); 5/5 in 10 cases; only 5 cases"
    )
    assert repr(estimate(list("aabb"), list("aaab"), "macro_f1", patient=[1, 1, 2, 3])) == (
        "Macro F1: 0.733; 4 cases from 3 patients; mean of 2 classes"
    )
    assert (
        str(score(truth, ["a"] * 10, "ppv", label="b"))
        == "PPV of b: undefined; 0/0 in 10 cases; never predicted"
    )
    line = str(compare(truth, truth, list("bbbaaaaabb"), "accuracy", level=0.9))
    assert line.startswith("Accuracy, first minus second: +0.600 (90% CI ")
    assert line.endswith("), p = 0.031; 10 cases")  # 2 / 2**6
    found = estimate(truth, list("aaaaabbbba"), "accuracy")
    assert (
        (float(found), f"{found:.1%}") == (0.9, "90.0%") and isnan(found.conf_low) and isnan(found.conf_high)
    )


@pytest.mark.parametrize(
    ("truth", "predictions"),
    [
        (NUMBERS.tolist(), MATRIX.tolist()),
        (tuple(NUMBERS), list(MATRIX)),
        (NUMBERS.astype(np.uint8)[:, None], np.asfortranarray(MATRIX)),
        (NUMBERS.astype(float), pd.DataFrame(MATRIX)),
        (NUMBERS + 1, MATRIX),
        (NUMBERS + 1, pd.DataFrame(MATRIX)),
        (NUMBERS + 6, MATRIX),
        (pd.Series(NUMBERS, dtype="Int64"), pd.Series(list(MATRIX))),
        (pd.Categorical(NAMES), TABLE[COLUMNS[::-1]]),
        (TABLE[["truth"]], dict(zip(CLASSES, MATRIX.T, strict=True))),
        (pl.Series(NAMES), pl.DataFrame(MATRIX, schema=CLASSES)),
        (pl.Series(NUMBERS), pl.DataFrame(MATRIX)),
        (pl.Series(NUMBERS), pl.Series(MATRIX)),
        (Tensor(NUMBERS), Tensor(MATRIX)),
        ([Tensor(number) for number in NUMBERS], Tensor(MATRIX, "torch.bfloat16")),
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_kind_of_array_gives_the_same_number(truth, predictions):
    expected = pytest.approx(metrics.roc_auc_score(NUMBERS, MATRIX, multi_class="ovr"))
    assert estimate(truth, predictions, "macro_auroc").estimate == expected
    result = evaluate(truth, predictions, metrics="macro_auroc", replicates=20)
    assert result.glance().loc[0, "macro_auroc"] == expected


def test_a_bare_matrix_serves_wherever_evaluate_takes_probabilities():
    expected = pytest.approx(metrics.log_loss(NUMBERS, MATRIX))
    quick = partial(evaluate, metrics="log_loss", replicates=20)
    for result in (
        quick(truth=NUMBERS, probabilities=MATRIX),
        quick(NUMBERS, probabilities=Tensor(MATRIX)),
        quick(pd.DataFrame({"y": NUMBERS}), truth="y", probabilities=MATRIX),
        quick(truth=NAMES, predictions=MATRIX, classes=CLASSES),
        quick(np.eye(5)[NUMBERS], MATRIX, classes=range(5)),
    ):
        assert result.glance().loc[0, "log_loss"] == expected
    with pytest.raises(InputError, match=r"evaluate\(y, p\), or a table"):
        evaluate(TABLE, "truth")


def test_the_arrays_are_left_as_they_were():
    truth, matrix = NUMBERS.copy(), MATRIX * 100
    score(truth, matrix, "brier", scale="percent", replicates=20)
    assert truth.flags.writeable and matrix.flags.writeable
    assert (truth == NUMBERS).all() and (matrix == MATRIX * 100).all()


@pytest.mark.parametrize(
    ("truth", "predictions", "options", "message"),
    [
        (NAMES, MATRIX, {}, "do not tell which is which. .* classes=model.classes_"),
        (pd.Categorical(NAMES), pd.DataFrame(MATRIX), {}, "classes=model.classes_"),
        (NUMBERS.clip(1, 4), MATRIX, {}, r"classes=range\(5\)"),  # 0 is absent, or 5 is
        (np.where(NUMBERS == 4, -100, NUMBERS), MATRIX, {}, "do not tell which is which"),
        (NUMBERS * 10, MATRIX, {}, "do not tell which is which"),
        (NAMES, MATRIX, {"classes": CLASSES[:4]}, "must name the 5 columns .* got 4 names"),
        (LUNG_OR_NOT, P_LUNG, {}, 'One score must name its class, which could be either of "lung", "other"'),
        (IS_LUNG + 1, P_LUNG, {}, "One score must name its class"),
        (
            LUNG_OR_NOT,
            P_LUNG,
            {"classes": ["lung", "other"], "label": "lung"},
            "One score must name its class",
        ),
        (NUMBERS, P_LUNG, {}, "5 classes and one score"),
        (NUMBERS, np.log(MATRIX), {}, "logit"),
        (NUMBERS, CALLS, {}, "needs probabilities, and got labels"),
        (IS_LUNG, IS_LUNG, {}, "needs probabilities, and got labels"),
        (P_LUNG, IS_LUNG, {}, "truth must hold classes"),
        (NUMBERS[1:], MATRIX, {}, "159 for truth"),
        (np.eye(5)[NUMBERS], MATRIX, {}, "If it is one-hot"),
        (NAMES, MATRIX, {"classes": set(CLASSES)}, "a set has none"),
        (NAMES, CALLS, {}, "no label in common. Give both the same labels"),
        ([], [], {}, "no cases"),
        ([[0, 1], [0]], MATRIX, {}, "concatenate"),
        ("truth", MATRIX, {}, "truth must be an array"),
        (pd.Series(NUMBERS)[::-1], pd.DataFrame(MATRIX), {}, "same pandas index in different orders"),
        (NUMBERS, MATRIX, {"label": 1}, "metric of all classes"),
        (NUMBERS, MATRIX, {"level": 95}, "level must be under 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_input_that_is_wrong_or_ambiguous_is_refused(truth, predictions, options, message):
    with pytest.raises(InputError, match=message):
        estimate(truth, predictions, "log_loss", **options)


def test_logits_and_ratings():
    expected = pytest.approx(metrics.roc_auc_score(IS_LUNG, P_LUNG))
    assert estimate(IS_LUNG, logit(P_LUNG), "auroc").estimate == expected
    assert estimate(IS_LUNG, P_LUNG.argsort().argsort(), "auroc").estimate == expected
    assert estimate(LUNG_OR_NOT, P_LUNG, "auroc", label="lung").estimate == expected
    loss = estimate(NUMBERS, np.log(MATRIX) + 3, "log_loss", scale="logit")
    assert loss.estimate == pytest.approx(metrics.log_loss(NUMBERS, MATRIX))


@pytest.mark.parametrize(
    ("truth", "predictions", "metric", "expected"),
    [
        ([0, 0, 1, 1, 2], [0, 0, 0, 0, 0], "balanced_accuracy", 1 / 3),  # as after the first step of training
        ([0, 0], [1, 1], "accuracy", 0),
        ([0, 0], [0.2, 0.7], "accuracy", 0.5),
        ([1, 1], [0.2, 0.7], "recall", 0.5),
        ([True, True, False], [1, 0, 0], "recall", 0.5),
        ([1, 1, 0], np.array([True, False, False]), "recall", 0.5),
        ([1, 2, 3], [1.0, 2.0, 3.0], "accuracy", 1),
        ([1.5, 2.0, 2.5], [1.5, 2.0, 2.0], "accuracy", 2 / 3),
        ([0, 1, 1], [0.0, 1.0, 1.0], "auroc", 1),
        ([0, 0, 2], [[0.6, 0.3, 0.1], [0.2, 0.7, 0.1], [0.1, 0.1, 0.8]], "macro_f1", (2 / 3 + 1) / 2),
        ([0, 1, 3, 3], [0, 1, 1, 3], "linear_weighted_kappa", 1 - 0.5 / 1.375),  # grade 2 keeps its place
    ],
)
def test_small_batches_by_hand(truth, predictions, metric, expected):
    assert estimate(truth, predictions, metric).estimate == pytest.approx(expected)


def test_grades_that_are_words_need_their_order():
    truth, calls = ["low", "mid", "high", "high"], ["low", "high", "high", "mid"]
    with pytest.raises(InputError, match="order of the grades"):
        estimate(truth, calls, "weighted_kappa")
    found = estimate(truth, calls, "weighted_kappa", classes=["low", "mid", "high"])
    assert found.estimate == pytest.approx(
        metrics.cohen_kappa_score([0, 1, 2, 2], [0, 2, 2, 1], weights="quadratic")
    )


@pytest.mark.parametrize(
    ("predictions", "metric", "options", "message"),
    [
        (
            MATRIX,
            "accuracy",
            {"classes": [1, 0, 2, 3, 4]},
            'wrong order. It predicts most cases of "1" as "0"',
        ),
        (
            pd.DataFrame(np.eye(4)[CALLS.clip(0, 3)], columns=list("0123")),
            "accuracy",
            {},
            'no column .* for "4"',
        ),
        (np.where(np.arange(160) == 9, 7, CALLS), "f1_macro", {}, "predicted but has no case"),
        (MATRIX * 0.5, "macro_auroc", {}, "did not sum to 1"),
    ],
    ids=["swapped", "no column", "other average", "sums"],
)
def test_each_doubt_is_one_warning(predictions, metric, options, message):
    with pytest.warns(InputWarning, match=message) as caught:
        score(NUMBERS, predictions, metric, replicates=20, **options)
    assert len(caught) == 1


def test_a_class_that_classes_lacks_is_named_once():
    with pytest.warns(InputWarning, match='classes lacks "255"') as caught:
        estimate(np.where(NUMBERS == 4, 255, NUMBERS), MATRIX, "accuracy", classes=range(5))
    assert len(caught) == 1


def test_an_ignore_index_is_no_class_unless_it_is_listed():
    truth = np.where(NUMBERS == 4, -100, NUMBERS)
    for predictions, options in ((CALLS, {}), (MATRIX, {"classes": range(5)})):
        with pytest.raises(InputError, match='truth holds "-100", which no prediction has'):
            estimate(truth, predictions, "accuracy", **options)
    assert estimate([-1, 0, 1, 2], [0, 0, 1, 2], "accuracy", classes=[-1, 0, 1, 2]).estimate == 0.75


def test_a_score_that_label_gives_to_the_wrong_class_is_doubted():
    with pytest.warns(InputWarning, match='read as that of "other", but is lower in that class') as caught:
        estimate(LUNG_OR_NOT, P_LUNG, "recall", label="other")
    assert len(caught) == 1
    assert estimate(IS_LUNG, 1 - P_LUNG, "auroc").estimate < 0.2  # as an untrained network may, unwarned


def test_what_a_network_gives():
    logits = np.log(MATRIX)
    assert estimate(IS_LUNG, logit(P_LUNG)[:, None], "auroc") > 0.8
    assert estimate(NUMBERS, CALLS, "accuracy", scale="logit").estimate == np.mean(NUMBERS == CALLS)
    assert compare(NUMBERS, logits, CALLS, "accuracy", scale="logit").estimate == 0
    masked = np.column_stack([logits, np.full(160, -np.inf)])
    for metric in ("log_loss", "macro_auroc"):
        found = score(NUMBERS, masked, metric, scale="logit", replicates=20)
        assert found.estimate == pytest.approx(estimate(NUMBERS, MATRIX, metric).estimate)
    for diverged in (
        logits * np.nan,
        np.where(logits < -8, np.nan, logits),
        np.where(logits < -8, np.inf, logits),
    ):
        with pytest.raises(InputError, match="NaN or infinite"):
            estimate(NUMBERS, diverged, "log_loss", scale="logit")
    with pytest.raises(InputError, match='"second" sum to 1 in every case'):
        compare(NUMBERS, logits, MATRIX, "log_loss", scale="logit")
    with pytest.warns(InputWarning, match="all lie between 0 and 1"):
        estimate(IS_LUNG, P_LUNG, "accuracy", scale="logit")


def test_scikit_learns_macro_precision_is_refused_where_ours_would_be_higher():
    with pytest.raises(InputError, match=r'"1" is never predicted, .* "macro_ppv"'):
        estimate([0, 0, 1], [0, 0, 0], "precision_macro")
    assert estimate([0, 0, 1], [0, 0, 0], "macro_ppv").estimate == pytest.approx(2 / 3)


def test_scores_can_be_ranked_and_name_a_method_that_was_asked_for():
    worse, better = estimate([0, 1, 1], [0, 1, 0], "accuracy"), estimate([0, 1], [0, 1], "accuracy")
    assert max(worse, better) is better and 0.6 < worse <= 0.7 and round(worse, 2) == 0.67
    found = score(NUMBERS, CALLS, "macro_f1", interval="wilson", replicates=20)
    assert str(found).endswith("; stratified bootstrap with unseen patients")


def test_a_comparison_with_a_cut_off_is_read_by_the_truths_own_pair():
    is_high = np.array([0.1, 0.9, 0.2, 0.8]) >= 0.3
    assert estimate([-1, 1, -1, 1], is_high, "accuracy").estimate == 1
    for truth, predictions in (([1, 2, 1, 2], is_high), ([-1, 1, -1, 1], is_high.astype(int))):
        with pytest.raises(InputError, match="truth holds"):
            estimate(truth, predictions, "accuracy")


def test_whole_numbers_are_logits_unless_they_are_labels():
    assert estimate([0, 0, 1, 1], [-3, -2, 1, 4], "accuracy", scale="logit").estimate == 1
    assert estimate([1, 1, 2, 2], [1.0, 1.0, 2.0, 2.0], "accuracy", scale="logit").estimate == 1
    with pytest.raises(InputError, match="sum to 1 in every case"):
        estimate(NUMBERS, MATRIX.round(2), "log_loss", scale="logit")
    with pytest.warns(InputWarning, match="Left out, with no score: 1 case"):
        estimate([0, 1, 0, 1], [-2, 3, np.nan, 2], "auroc")


@pytest.mark.parametrize("classes", [[0.0, 1.0], np.array([0, 1], np.float32), Tensor([0, 1]), range(2)])
def test_classes_may_be_numbers_of_any_type(classes):
    for predictions in ([0.1, 0.9, 0.7], [0, 1, 1], [[0.9, 0.1], [0.1, 0.9], [0.3, 0.7]]):
        assert estimate([0, 1, 0], predictions, "accuracy", classes=classes).estimate == pytest.approx(2 / 3)


def test_the_library_is_quiet(tmp_path):
    code = """
import os, sys, threading
sys.stderr.isatty = lambda: True
import clineval
assert "numpy" not in sys.modules
clineval.score([0, 1, 1], [0.2, 0.9, 0.6], "auroc")
assert not {"clineval.report", "clineval.inputs.loading", "sklearn", "statsmodels"} & set(sys.modules)
clineval.evaluate([0, 1, 1], [0.2, 0.9, 0.6], replicates=20).to_dict()
assert not {"tqdm", "clineval.api.publish"} & set(sys.modules)
assert threading.active_count() == 1 and not os.listdir()
"""
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, cwd=tmp_path, check=False
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_the_help_of_evaluate_opens_with_five_options():
    most_used = clineval.evaluate.__doc__.split("Most used:")[1].split("Columns:")[0]
    names = [line.split(":")[0].strip() for line in most_used.splitlines() if line[8:9].isalpha()]
    assert names == ["truth", "predicted", "probabilities", "classes", "patient"]
