"""Each text names only the methods of intervals that ran."""

import pytest

from clineval.api import pipeline
from clineval.questions.probabilities.analysis import add_deferred_curves
from clineval.report.console import build_full_summary
from tests.document.building import abstract_sentence, main_text, methods_paragraphs
from tests.helpers import simulated, with_readers

# Words of a text, and what the column `method` of the results must then hold somewhere.
NAMES = {
    "Clopper": "Clopper",
    "exact for": "Clopper",
    "DeLong": "DeLong",
    "Bayesian bootstrap": "unseen patients",
    "with pseudo-patients": "unseen patients",
    "pseudo-patient of random weight": "unseen patients",
    "jackknife score": "jackknife score",
    "stratified bootstrap replicates": "stratified",
    "stratified percentile bootstrap": "stratified",
}


def texts_of(table, **options):
    results = add_deferred_curves(*pipeline.run(table, {"replicates": 20} | options))
    texts = {
        "main": main_text(results) + abstract_sentence(results),
        "methods": methods_paragraphs(results),
        "console": build_full_summary(results, {})[-1].text,
    }
    return texts, results.estimates.to_frame()


@pytest.mark.parametrize("metrics", [["accuracy"], ["accuracy", "no_information_rate", "macro_auroc"]])
@pytest.mark.parametrize("slides", [False, True])
@pytest.mark.parametrize("interval", ["repaired", "percentile", "delong"])
def test_a_method_is_named_only_if_it_ran(interval, slides, metrics):
    table = with_readers(simulated(60, slides=slides), [0.7])
    texts, rows = texts_of(table, interval=interval, metrics=metrics, readers=["dr0"])
    ran = " ".join(set(rows["method"]))
    of_accuracy = rows.query("metric == 'accuracy' and rater == 'model' and versus == ''")["method"].item()
    for name, text in texts.items():
        assert [words for words, method in NAMES.items() if words in text and method not in ran] == [], name
        assert ("roportions of independent cases" in text) == ("Clopper" in of_accuracy), name
        assert ("DeLong" in text) == ("DeLong" in ran), name


def test_the_main_text_names_the_percentile_bootstrap():
    main = texts_of(simulated(60)[["truth", "predicted"]], interval="percentile")[0]["main"]
    assert "came from a stratified percentile bootstrap of patients (20 replicates)." in main
    assert "exact" not in main


def test_without_a_reference_there_are_no_strata():
    table = with_readers(simulated(60), [0.7, 0.8, 0.9])[["dr0", "dr1", "dr2"]]
    texts, _ = texts_of(table, readers=list(table), interval="percentile")
    assert not any("strat" in text for text in texts.values())
