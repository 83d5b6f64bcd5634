"""The numbers of the abstract and the main text, against scikit-learn and statsmodels."""

import pytest
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

from tests.printed.reading import assert_says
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
    assert any(
        f"was to take {truth} for {prediction}: {errors.max()} of {sizes[truth]} {cases}" in text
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
    assert_says(abstract, "On {} cases in {} classes, the model had balanced accuracy {} (", 120, 4, balanced)
    assert_says(abstract, ", accuracy {ci} and macro AUROC {} (", with_exact_limits(is_right), auroc)

    text = read_main_text(folder)
    assert_says(text, "balanced accuracy of the model on {} cases was {} (", len(table), balanced)
    assert_says(text, "accuracy was {} ({}, {}; {}/{})", with_exact_limits(is_right), is_right.sum(), 120)
    assert_says(text, "macro AUROC of the model on 120 cases was {} (", auroc)
    assert_says(text, "top-3 accuracy was {} (", metrics.top_k_accuracy_score(truth, probabilities, k=3))
    sensitivities = is_right.groupby(truth).mean()
    for opening, label in [("from", sensitivities.idxmin()), ("to", sensitivities.idxmax())]:
        found = is_right[truth == label]
        wording = opening + " {} ({}, {}; {}/{}) for " + label
        assert_says(text, wording, with_exact_limits(found), found.sum(), len(found))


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
    assert_says(text, "average accuracy of the 5 pathologists was {} (", alone)
    assert_says(text.partition("5 pathologists was")[2].partition("with aid")[0], ", and {} (", aided)
    assert_says(text, "with aid: difference {} (", aided - alone)
    for printed in (text, (folder / "abstract.txt").read_text("utf-8")):
        assert_says(printed, "difference {} (", model - alone)
