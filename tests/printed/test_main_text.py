"""The numbers of the abstract and the main text, against scikit-learn and statsmodels."""

import pytest
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

from tests.printed.reading import assert_says, read_tables, reads
from tests.printed.simulation import predict
from tests.printed.small_studies import READERS, reader_table, tuned_table
from tests.printed.study import plain_table
from tests.printed.transcript import read_word

# A study's name to its raw table, its leading model's columns, and what it calls a case.
STUDIES = {
    "plain": (plain_table, "model", "cases"),
    "readers": (reader_table, "p", "slides"),
    "tuned": (lambda: tuned_table().query("cohort == 'test'"), "new", "cases"),
}


def read_main_text(folder):
    return " ".join(read_word(folder / "manuscript" / "manuscript.docx"))


def with_exact_limits(is_right):
    return [is_right.mean(), *proportion_confint(is_right.sum(), len(is_right), method="beta")]


@pytest.mark.parametrize("study", STUDIES)
def test_the_commonest_error_names_the_truth_and_then_the_prediction(report_of, study):
    make_table, model, cases = STUDIES[study]
    table = make_table()
    table = table.assign(prediction=predict(table, model))
    errors = table.query("truth != prediction").value_counts(["truth", "prediction"])
    commonest = errors[errors == errors.max()].index
    assert not any((prediction, truth) in commonest for truth, prediction in commonest)
    text, sizes = read_main_text(report_of(study)[1]), table["truth"].value_counts()
    opening = "The most frequent error" if len(commonest) == 1 else "One of the most frequent errors"
    assert any(
        f"{opening} was {truth} classified as {prediction} ({errors.max()} of {sizes[truth]} {cases};" in text
        for truth, prediction in commonest
    )


def test_the_abstract_and_the_main_text_of_one_model(report_of):
    table, (_, folder) = plain_table(), report_of("plain")
    truth, predictions = table["truth"], predict(table, "model")
    labels = sorted(set(truth))
    probabilities = table[[f"model_{label}" for label in labels]]
    balanced, is_right = metrics.balanced_accuracy_score(truth, predictions), predictions == truth
    auroc = metrics.roc_auc_score(truth, probabilities, multi_class="ovr")

    abstract = (folder / "abstract.txt").read_text("utf-8")
    assert_says(abstract, "evaluated on {} cases (four classes). Balanced accuracy was {} (", 120, balanced)

    text = read_main_text(folder)
    assert_says(text, "The analysis included {} cases (", len(table))
    assert_says(text, "The balanced accuracy of the model was {} (", balanced)
    for printed in (abstract, text):
        wording = "Accuracy was {counted}. Macro AUROC was {} ("
        assert_says(printed, wording, with_exact_limits(is_right), is_right.sum(), 120, auroc)
    assert_says(text, "Top-3 accuracy was {} (", metrics.top_k_accuracy_score(truth, probabilities, k=3))

    # The main text has the lowest sensitivity, and leaves the limits and the highest to the appendix.
    sensitivities = is_right.groupby(truth).mean()
    lowest, highest = sensitivities.idxmin(), sensitivities.idxmax()
    found = is_right[truth == lowest]
    assert_says(text, f"Sensitivity was lowest for {lowest} ({found.sum()} of {len(found)} cases;")
    by_class = read_tables(folder / "tables.xlsx")["class-calls"]
    for label in (lowest, highest):
        cell = by_class.cell(label, ("Sensitivity", "Estimate"))
        assert reads(cell, "{ci}", with_exact_limits(is_right[truth == label])), cell


def test_the_abstract_and_the_main_text_of_a_reader_study(report_of):
    table, (_, folder) = reader_table(), report_of("readers")

    def mean_accuracy(predictions_of):
        """Return the mean over readers, each on the slides that they read."""
        scores = [(predictions_of(name) == table["truth"])[table[name].notna()].mean() for name in READERS]
        return sum(scores) / len(scores)

    model = mean_accuracy(lambda name: predict(table))
    alone = mean_accuracy(lambda name: table[name].str.partition(";")[0])
    aided = mean_accuracy(lambda name: table[f"{name}_ai"].str.partition(";")[0])
    text = read_main_text(folder)
    assert_says(text, "The mean accuracy of the five pathologists was {} (", alone)
    assert_says(text, "higher with the aid of the model (difference {}, 95% CI", aided - alone)
    headline = read_tables(folder / "tables.xlsx")["headline"]
    cell = headline.cell("Average aided pathologist", ("Accuracy", "Estimate"))
    assert reads(cell.partition(" (")[0], "{}", aided), cell
    for printed in (text, (folder / "abstract.txt").read_text("utf-8")):
        assert_says(printed, "to the pathologists (difference in accuracy {}, ", model - alone)
