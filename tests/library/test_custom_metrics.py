"""The user's own function as a metric."""

from functools import partial
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from clineval import InputError, compare, evaluate, score
from tests.helpers import COLUMNS, limits, row, simulated, value, with_readers, with_runs

TABLE = with_readers(simulated(120, signal=1.3), [0.7, 0.8]).assign(sex=np.resize(["F", "M", "M"], 120))


def error_rate(y_true, y_pred, sample_weight=None):
    return np.average(y_true != y_pred, weights=sample_weight)


def mean_log(y_true, y_proba, sample_weight=None):
    columns = np.searchsorted(["breast", "colon", "kidney", "lung", "ovary"], y_true)
    return np.average(-np.log(y_proba[np.arange(len(y_true)), columns]), weights=sample_weight)


@pytest.fixture(scope="module")
def result():
    functions = {"Errors": error_rate, "my_loss": mean_log}
    return evaluate(TABLE, readers=["dr0", "dr1"], by="sex", metrics=functions, replicates=100)


def test_it_gets_subgroups_differences_and_the_average_reader(result):
    frame = result.tidy()
    own = frame[frame["metric"] == "Errors"]
    keys = ["group", "view", "rater", "versus"]
    both = own.merge(frame[frame["metric"] == "accuracy"], on=keys, how="outer", suffixes=("", "_accuracy"))
    is_difference = (both["versus"] != "") | both["group"].str.contains(" - ")
    assert is_difference.sum() >= 4 and {"sex=F", "sex=M"} <= set(both["group"])
    assert both["estimate"].tolist() == pytest.approx((~is_difference - both["estimate_accuracy"]).tolist())
    assert (both["conf_low"] < both["conf_high"]).all() and both["p_value"][is_difference].notna().all()
    assert value(frame, "my_loss") == pytest.approx(value(frame, "log_loss"))
    assert row(frame, "Errors", rater="model")["method"] == "stratified Bayesian bootstrap"


def test_its_limits_are_percentiles_of_the_function_under_the_same_weights(result):
    replicates = result.replicates("Errors")
    assert replicates.to_numpy() == pytest.approx(1 - result.replicates("accuracy").to_numpy(), abs=1e-6)
    found = row(result.tidy(), "Errors", rater="model")
    assert limits(found) == pytest.approx(replicates.quantile([0.025, 0.975]).tolist(), abs=1e-6)


def test_it_has_a_place_in_the_report(result, tmp_path):
    assert "Errors :" in str(result)
    folder = result.report(tmp_path / "out", formats=["text", "manuscript"])
    text = " ".join((folder / "methods.txt").read_text("utf-8").split())
    assert "The authors' own measures, and their differences, have the percentile limits of 100" in text
    assert {"Errors", "my_loss"} <= set(pd.read_csv(folder / "results.csv")["metric"])
    assert "Your metrics: Errors | my_loss" in (folder / "private" / "published.txt").read_text("utf-8")
    tables = {name: table.to_csv() for name, table in result.tables().items()}
    assert sum("Errors" in text for name, text in tables.items() if name != "definitions") >= 1
    assert "my_loss,The authors' own function of the reference and the probabilities" in tables["definitions"]


def test_published_bootstraps_give_it_the_limits_of_the_same_built_in_measure():
    for interval in ("percentile", "bca"):
        options = {"interval": interval, "replicates": 40}
        own = score(TABLE["truth"], TABLE["predicted"], metrics.balanced_accuracy_score, **options)
        ours = score(TABLE["truth"], TABLE["predicted"], "balanced_accuracy", **options)
        assert (own.conf_low, own.conf_high) == pytest.approx((ours.conf_low, ours.conf_high), abs=1e-6)
        assert own.method == ours.method


def test_it_can_be_judged_chosen_by_and_averaged_over_runs():
    listed = ["accuracy", {"errors": error_rate}]
    options = {"metrics": listed, "replicates": 40}
    judged = evaluate(TABLE, pass_marks={"errors": 0.01}, primary_metric="errors", **options)
    assert judged.verdict == "no go" and set(judged.tidy()["metric"]) == {"accuracy", "errors"}
    models = {"guess": "dr0", "truth": "truth"}
    chosen = evaluate(truth=TABLE["truth"], models={name: TABLE[column] for name, column in models.items()},
                      select_by="errors", **options)  # fmt: skip
    assert row(chosen.tidy(), "errors", view="bias_corrected")["rater"] == "truth"
    frame = evaluate(with_runs(simulated(60)), **options).tidy()
    assert value(frame, "errors") == pytest.approx(1 - value(frame, "accuracy"))


def test_it_gets_the_labels_and_scores_that_scikit_learn_would_give():
    truth, calls = np.array([2, 10, 10, 7, 2, 7]), np.array([2, 7, 10, 10, 2, 7])
    found = score(truth, calls, metrics.mean_absolute_error, replicates=0)
    assert found.estimate == pytest.approx(1)
    is_lung, p_lung = TABLE["truth"] == "lung", TABLE["p_lung"]
    for function in (metrics.average_precision_score, metrics.log_loss):
        found = score(is_lung, p_lung, function, replicates=0)
        assert found.estimate == pytest.approx(function(is_lung, p_lung))
    f2 = partial(metrics.fbeta_score, beta=2, labels=["lung"], average="macro")
    difference = compare(TABLE["truth"], TABLE[COLUMNS], TABLE["dr0"], f2, replicates=20)
    expected = f2(TABLE["truth"], TABLE["predicted"]) - f2(TABLE["truth"], TABLE["dr0"])
    assert difference.estimate == pytest.approx(expected) and 0 < difference.p_value <= 1


def test_with_two_named_classes_pos_label_says_whose_score_it_gets():
    truth, scores = ["cancer", "cancer", "normal", "normal"], {"cancer": [0.9, 0.8, 0.2, 0.1]}
    for function, expected in (
        (partial(metrics.average_precision_score, pos_label="cancer"), 1),
        (partial(metrics.brier_score_loss, pos_label="cancer"), 0.025),
        (metrics.roc_auc_score, 1),
    ):
        assert score(truth, scores, function, replicates=0).estimate == pytest.approx(expected)
    with pytest.raises(InputError, match="pos_label=1, or pos_label=2"):
        score([1, 2], [[0.9, 0.1], [0.1, 0.9]], lambda y_true, y_prob, sample_weight: 0)
    with pytest.raises(InputError, match="a parameter such as pos_label='cancer'"):
        score(
            truth, scores, lambda y_true, y_score, sample_weight: np.average(y_score, weights=sample_weight)
        )


@pytest.mark.parametrize(("truth_class", "call"), list(permutations(range(3), 2)))
def test_a_loss_that_counts_one_kind_of_error_is_read_as_a_loss(truth_class, call):
    def missed(y_true, y_pred, sample_weight):
        return np.average(y_pred == call, weights=sample_weight * (y_true == truth_class))

    truth = np.repeat([0, 1, 2], 30)
    calls = np.where((truth == truth_class) & (np.arange(90) % 3 > 0), call, truth)
    options = {"metrics": ["accuracy", missed], "pass_marks": {"missed": 0.05}, "replicates": 20}
    assert evaluate(truth, calls, **options).verdict == "no go"


def test_a_mark_on_it_gives_no_go_until_its_narrow_interval_is_accepted():
    def mean_recall(y_true, y_pred, sample_weight):
        is_right = y_true == y_pred
        masks = [y_true == name for name in np.unique(y_true)]
        return np.mean([np.average(is_right[mask], weights=sample_weight[mask]) for mask in masks])

    # Three right out of three allow a sensitivity of 0.29, and so a mean of (0.9 + 0.9 + 0.29) / 3 = 0.70.
    truth = np.repeat(["A", "B", "C"], [200, 200, 3])
    calls = np.repeat(["B", "A", "A", "B", "C"], [20, 180, 20, 180, 3])
    judge = partial(evaluate, truth, calls, patient=np.arange(403), metrics=mean_recall, replicates=200)
    assert judge(pass_marks={"balanced_accuracy": 0.85}).verdict == "not yet known"
    blocked = judge(pass_marks={"mean_recall": 0.85})
    assert blocked.verdict == "not yet known" and "custom_metric" in str(blocked)
    assert judge(pass_marks={"mean_recall": 0.85}, accept="custom_metric").verdict == "go"
    assert judge(pass_marks={"accuracy": 0.8}).verdict == "go"


def test_a_function_with_no_better_side_has_differences_but_no_mark_without_a_side():
    def share_called(y_true, y_pred, sample_weight):
        return np.average(y_pred == 0, weights=sample_weight)

    truth, calls = [0, 0, 1, 1] * 3, [0, 1, 1, 1] * 3
    assert compare(truth, calls, truth, share_called, replicates=20).estimate == -0.25
    with pytest.raises(InputError, match="share_called"):
        evaluate(truth, calls, metrics=share_called, pass_marks={"share_called": 0.3}, replicates=20)


def test_a_case_with_no_answer_is_never_passed_as_a_class():
    functions = ["macro_f1", {"F": partial(metrics.f1_score, average="macro")}]
    frame = evaluate(
        TABLE["truth"], TABLE[COLUMNS], min_confidence=0.5, metrics=functions, replicates=20
    ).tidy()
    assert np.isnan(value(frame, "F")) and "cannot take a case with no answer" in row(frame, "F")["note"]
    assert value(frame, "F", view="answered") == pytest.approx(value(frame, "macro_f1", view="answered"))


def test_digits_that_were_text_stay_text():
    def share_of_ones(y_true, y_pred, sample_weight):
        return np.average(y_true == "1", weights=sample_weight)

    table = pd.DataFrame({"truth": list("0112"), "predicted": list("0102")})
    assert score(table["truth"], table["predicted"], share_of_ones, replicates=0).estimate == 0.5
    assert value(evaluate(table, metrics=share_of_ones, replicates=20).tidy(), "share_of_ones") == 0.5


def test_under_bca_the_class_mix_varies_for_it_as_for_a_ppv():
    truth = np.arange(600) < 60
    calls = np.where(np.arange(600) % 7 == 0, ~truth, truth)
    options = {"interval": "bca", "replicates": 40}
    own, ours = (score(truth, calls, metric, **options) for metric in (metrics.precision_score, "ppv"))
    assert (own.conf_low, own.conf_high) == pytest.approx((ours.conf_low, ours.conf_high), abs=1e-6)


def test_a_name_that_would_publish_a_readers_is_refused(tmp_path):
    table = TABLE.rename(columns={"dr0": "Okafor"})
    result = evaluate(
        table, readers=["Okafor", "dr1"], metrics=["accuracy", {"Okafor index": error_rate}], replicates=20
    )
    with pytest.raises(InputError, match="would be published"):
        result.report(tmp_path / "out", formats="text")


def test_a_group_in_which_it_is_undefined_has_no_value():
    def kidney_recall(y_true, y_pred, sample_weight):
        return np.average(y_pred == "kidney", weights=sample_weight * (y_true == "kidney"))

    table = TABLE.assign(site=np.where(TABLE["truth"].isin(["kidney", "lung"]), "a", "b"))
    frame = evaluate(
        table, ignore=["dr0", "dr1"], by="site", metrics=["accuracy", kidney_recall], replicates=20
    ).tidy()
    assert (
        row(frame, "kidney_recall", group="site=b")["note"] == "the function gives no value for these cases"
    )
    assert value(frame, "kidney_recall", group="site=a") == value(frame, "kidney_recall")


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        ({"m": lambda y_true, y_pred: 1.0}, "cannot be called as .* sample_weight"),
        ({"m": lambda y_true, y_pred, **_: np.mean(y_true == y_pred)}, "does not use sample_weight"),
        ({"m": metrics.fbeta_score}, "missing a required.* 'beta'.* functools.partial"),
        ({"m": metrics.f1_score}, "failed with ValueError: Target is multiclass"),
        ({"m": partial(metrics.f1_score, average=None)}, "must return one number"),
        ({"m": lambda y, p, sample_weight: p[:, 0].mean()}, "name its second parameter y_proba"),
        ({"m": metrics.make_scorer(metrics.accuracy_score)}, "is a scorer"),
        ({"m": "accuracy"}, "Give built-in metrics as a list"),
        ({"m": lambda y, p, sample_weight: np.mean((y == "lung") & (p == "colon"))}, "does not use"),
        ({"m": metrics.hinge_loss}, "raw scores"),
        ({"n": error_rate}, "built-in metric or column"),
        ({"PPV at 0.9": error_rate}, 'without "at"'),
        ({"accuracy": error_rate}, "name of a built-in metric"),
        ({"=$case{}": error_rate}, "must start with a letter"),
        ([error_rate, error_rate], "Two functions"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_function_that_cannot_serve_is_refused(functions, message):
    with pytest.raises(InputError, match=message):
        evaluate(TABLE["truth"], TABLE[COLUMNS], metrics=functions)
