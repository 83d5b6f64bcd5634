"""Which measures the average reader has, in which groups, and the edges of the rules on errors."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics

from tests.document.building import by_name, methods_paragraphs, printed
from tests.document.one_topic import analysed, calls, exhibits, finding
from tests.helpers import value

CLASSES = list("abcdef")
READERS = ["lee", "kim"]


def ranked(table, name):
    return table[name].str.split(";")


def top(size):
    def compute(table, name):
        return np.mean(
            [truth in own[:size] for truth, own in zip(table["truth"], ranked(table, name), strict=True)]
        )

    return compute


def of_calls(function, **keywords):
    return lambda table, name: function(table["truth"], ranked(table, name).str[0], **keywords)


MEASURES = {
    "accuracy": of_calls(metrics.accuracy_score),
    "balanced_accuracy": of_calls(metrics.balanced_accuracy_score),
    "macro_f1": of_calls(metrics.f1_score, average="macro"),
    "kappa": of_calls(metrics.cohen_kappa_score),
    "weighted_kappa": of_calls(metrics.cohen_kappa_score, weights="quadratic"),
    "mcc": of_calls(metrics.matthews_corrcoef),  # only since it is the primary measure
    "top2_accuracy": top(2),
    "top3_accuracy": top(3),
    "top5_accuracy": top(5),
}


@pytest.fixture(scope="module")
def graded():
    rng = np.random.default_rng(2)
    truth = np.repeat(np.arange(6), [20, 14, 10, 8, 6, 6])
    table = pd.DataFrame({"truth": np.array(CLASSES)[truth], "sex": np.resize(list("FFM"), len(truth))})
    for name, skill in {"model": 1.5, "lee": 0.4, "kim": 1, "lee_ai": 1.2, "kim_ai": 1.6}.items():
        scores = np.exp(skill * np.eye(6)[truth] + rng.standard_normal((len(truth), 6)))
        table[name] = [";".join(np.array(CLASSES)[np.argsort(-each)[:5]]) for each in scores]
    results = analysed(
        table,
        truth="truth",
        predicted="model",
        ranked=";",
        readers=READERS,
        aided={name: f"{name}_ai" for name in READERS},
        reader_groups={"junior": ["lee"], "senior": ["kim"]},
        classes=CLASSES,
        ordered=True,
        by=["sex"],
        primary_metric="mcc",
        margin=0.2,
        metrics=[*MEASURES, "sensitivity", "specificity", "ppv"],
    )
    return table, results, results.estimates.to_frame()


@pytest.mark.parametrize("metric", MEASURES)
def test_the_average_reader_has_each_usual_measure_and_the_primary_one(graded, metric):
    table, _, frame = graded

    def mean(suffix=""):
        return np.mean([MEASURES[metric](table, name + suffix) for name in READERS])

    assert value(frame, metric, rater="readers") == approx(mean())
    assert value(frame, metric, rater="aided", versus="readers") == approx(mean("_ai") - mean())
    lead = MEASURES[metric](table, "model") - mean()
    assert value(frame, metric, rater="model", versus="readers") == approx(lead)


def test_the_average_reader_has_results_by_class_and_by_subgroup(graded):
    table, _, frame = graded
    is_b, called_b = table["truth"] == "b", table[READERS].apply(lambda own: own.str[0] == "b")
    assert value(frame, "sensitivity", "b", rater="readers") == approx(called_b[is_b].mean().mean())
    assert value(frame, "specificity", "b", rater="readers") == approx(1 - called_b[~is_b].mean().mean())
    men = table[table["sex"] == "M"]
    expected = np.mean([MEASURES["accuracy"](men, name) for name in READERS])
    assert value(frame, "accuracy", rater="readers", group="sex=M") == approx(expected)


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "mcc"])
def test_groups_of_readers_have_the_primary_measure_too(graded, metric):
    table, _, frame = graded
    found = value(frame, metric, rater="readers", group="reader_groups=senior")
    assert found == approx(MEASURES[metric](table, "kim"))


def test_subgroups_are_compared_in_the_sensitivity_and_ppv_of_a_class(graded):
    table, _, frame = graded
    for metric, function in (("sensitivity", metrics.recall_score), ("ppv", metrics.precision_score)):
        women, men = (
            function(own["truth"] == "a", own["model"].str[0] == "a") for _, own in table.groupby("sex")
        )
        assert value(frame, metric, "a", rater="model", group="sex=F - sex=M") == approx(women - men)


def test_a_stated_primary_measure_has_the_margin_and_no_finding_about_it(graded):
    _, results, _ = graded
    shown = exhibits(results, "readers")
    rows = by_name(shown["model-readers"])
    assert [name for name, cells in rows.items() if cells["Non-inferior"]] == [
        results.get_metric("mcc").title
    ]
    assert not finding(results, "Margin")
    assert (
        "Non-inferiority to the unaided readers required the lower confidence limit of the difference in MCC "
        "to exceed −0.2. No other measure was tested for it."
    ) in methods_paragraphs(results)
    assert "No primary measure" not in methods_paragraphs(results)
    assert [column.title for column in shown["readers"].columns][-2:] == [
        results.get_metric(name).title for name in ("weighted_kappa", "top3_accuracy")
    ]


# Errors


def test_a_confusion_is_the_models_alone_if_the_readers_made_it_at_most_a_third_as_often():
    def column(**errors):
        """Twenty cases of each class, of which the first few are taken for another."""
        return [(errors.get(label, "") + label * 20)[at] for label in "abcde" for at in range(20)]

    table = pd.DataFrame(
        {
            "truth": column(),
            "model": column(a="bb", b="ccc", c="dddd", d="eeeee", e="a"),
            "lee": column(b="cc", c="dd"),
            "kim": column(c="d", e="bbb"),
        }
    )
    results = analysed(table, predicted="model", readers=READERS)
    shown = exhibits(results, "readers")["own-confusions"]
    assert [[cell.split(" ")[0] for cell in cells] for cells in printed(shown)] == [
        ["d", "e", "5/20", "0/40"],
        ["b", "c", "3/20", "2/40"],
        ["a", "b", "2/20", "0/40"],
    ]
    assert shown.caption.endswith("Rarer ones are not shown (1).")


def test_half_of_the_readers_are_not_most_of_them():
    truth = list("ab" * 10)
    table = pd.DataFrame(
        {
            "truth": truth,
            "model": calls(truth, range(4)),
            "lee": calls(truth, range(4)),
            "kim": calls(truth, [9]),
        }
    )
    results = analysed(
        table, predicted="model", readers=READERS, metrics=["own_errors", "reference_in_doubt"]
    )
    text = finding(results, "Shared errors")
    assert text.startswith("Of the cases that the model got wrong, most readers were correct on 0 of 4 ")
    assert "agreed against the reference" not in text
