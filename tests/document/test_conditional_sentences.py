"""Each conditional sentence of the methods, against every one of a set of tiny studies.

A sentence must stand in the studies that are listed for it, and in no other.
"""

import re
from dataclasses import replace

import pandas as pd
import pytest
from clineval.report.manuscript.text import write_methods

from clineval.core.data_files import Template
from clineval.report.blocks import Paragraph, References, ReportTable, Subhead
from clineval.report.references import Citations
from clineval.results.estimates import Estimates
from clineval.results.metrics import Method
from tests.document.spelled import blocks_in, report_of, spelled, text_in, with_probabilities

TRUTH = "aaaaaa bbbb cc"
CALLS = "aaaabb bbba ca"
WORSE = "aaabbc bbac ca"
PATIENTS = "ppqqrs tuvv wx"
PLAIN = spelled(truth=TRUTH, predicted=CALLS)
CLUSTERED = spelled(truth=TRUTH, predicted=CALLS, patient=PATIENTS)
SCORED = with_probabilities(PLAIN, CALLS, top=[0.9, 0.8, 0.7, 0.6] * 3)
PAIR = spelled(truth=TRUTH, old=WORSE, new=CALLS)
PANEL = spelled(truth=TRUTH, r1=CALLS, r2=WORSE, r3="aaaaab bbbb cb")  # the vote is tied on one case
THREE = {"readers": ["r1", "r2", "r3"]}
MODELS = {"models": {"old": {"predicted": "old"}, "new": {"predicted": "new"}}}
ACCURACY = {"metrics": ["accuracy"]}
GRADES = {"classes": list("abc"), "ordered": True}


def two_sites(untidy):
    """Only the site of this name has unknown diagnoses, repeated patients, an abstention and readers."""
    north = spelled(truth="aaaa bbb", old="aabb bba", new="aaab bbb", patient="ABCD EFG")
    other = spelled(
        truth=TRUTH + "uu",
        old="aaabb? bbac ca ab",
        new=CALLS + "ab",
        patient=PATIENTS + "yz",
        r1="aaaa-- bba- cc --",
        r2="aab--- ba-- c- --",
    )
    return pd.concat([north.assign(site="north"), other.assign(site=untidy)], ignore_index=True)


SITES = MODELS | {
    "cohort": "site",
    "lead": "new",
    "readers": ["r1", "r2"],
    "unknown": ["u"],
    "abstain": ["?"],
}
STUDIES = {
    "plain": (PLAIN, {}),
    "untidy_last": (two_sites("south"), SITES),
    "untidy_first": (two_sites("east"), SITES | {"metrics": ["accuracy", "no_reference_rate"]}),
    "blank_truth": (spelled(truth=TRUTH + "-", predicted=CALLS + "a"), {"design": "fixed"}),
    "named_patients": (PLAIN.assign(patient=range(12)), ACCURACY),
    "by_patient": (CLUSTERED, ACCURACY | {"unit": "patient"}),
    "by_block": (CLUSTERED.rename(columns={"patient": "block"}), ACCURACY | {"unit": "block"}),
    "agreement": (PANEL.drop(columns="truth"), THREE | {"metrics": ["fleiss_kappa"], "design": "fixed"}),
    "agreement_percentile": (
        PANEL.drop(columns="truth"),
        THREE | {"metrics": ["fleiss_kappa"], "interval": "percentile"},
    ),
    "three_readers": (PANEL, THREE | ACCURACY),
    "five_readers": (PANEL.assign(r4=PANEL.r1, r5=PANEL.r3), ACCURACY | {"readers": ["r{}"]}),
    "percentile": (PAIR, MODELS | {"interval": "percentile"}),
    "delong": (SCORED, {"interval": "delong", "metrics": ["auroc"]}),
    "delong_clustered": (
        SCORED.assign(patient=CLUSTERED.patient),
        {"interval": "delong", "metrics": ["macro_auroc", "balanced_accuracy"]},
    ),
    "cut_off": (SCORED, ACCURACY | {"min_confidence": 0.65}),
    "one_reader": (SCORED.assign(r1=PANEL.r1), ACCURACY | {"readers": ["r1"]}),
    "lone_score": (
        spelled(
            truth="aaaaaaa bbbbb", p_b=[1, 2, 3, 4, 5, 8, 9, 6, 7, 10, 11, 12], sex="fm" * 6, ward="xxyy" * 3
        ),
        {"probabilities": {"b": "p_b"}, "scale": "score", "by": ["sex", "ward"], "metrics": ["macro_auroc"]},
    ),
    "quadratic": (PAIR, MODELS | GRADES | {"metrics": ["weighted_kappa", "sensitivity"]}),
    "linear": (PLAIN, GRADES | {"metrics": ["linear_weighted_kappa"]}),
    "grades_unweighted": (PLAIN, GRADES | {"metrics": ["balanced_accuracy"]}),
    "paired_clustered": (PAIR.assign(patient=CLUSTERED.patient), MODELS | ACCURACY),
    "subgroups": (PLAIN.assign(sex=list("fm") * 6), {"by": ["sex"], "metrics": ["balanced_accuracy"]}),
    "runs": (
        spelled(truth=TRUTH * 2, predicted=CALLS + WORSE, case=[*range(12)] * 2, run=[1] * 12 + [2] * 12),
        {},
    ),
    "aided_margin": (
        PANEL.assign(predicted=PLAIN.predicted),
        {"readers": ["r1", "r2"], "aided": {"r1": "r3"}, "margin": 0.1, "primary_metric": "accuracy"},
    ),
    "margin": (PANEL.assign(predicted=PLAIN.predicted), THREE | {"margin": 0.15}),
    "tuned": (
        pd.concat([SCORED.assign(site="tuning"), SCORED[1:].assign(site="test")], ignore_index=True),
        ACCURACY | {"cohort": "site", "tune_on": "tuning", "aim": {"accuracy": 0.2}},
    ),
}


def only(*names):
    return {name for text in names for name in text.split()}


def all_but(*names):
    return set(STUDIES) - only(*names)


UNTIDY = "untidy_first untidy_last"
AGREEMENT = "agreement agreement_percentile"
PERCENTILE = "percentile agreement_percentile"
REPEATED_PATIENTS = f"{UNTIDY} delong_clustered paired_clustered"
NO_ANSWER = f"{UNTIDY} cut_off by_patient by_block"  # the two calls of patient v are tied
PAIRED_BY_SCORE = f"{UNTIDY} one_reader quadratic paired_clustered aided_margin margin"
ALL_EXACT = "named_patients by_patient by_block cut_off tuned"
NO_BAYESIAN_BOOTSTRAP = f"{ALL_EXACT} {PERCENTILE} delong"
NONE_EXACT = (
    f"{AGREEMENT} delong delong_clustered linear grades_unweighted paired_clustered subgroups lone_score"
)

APPENDIX = {
    "Each patient was scored once, as one case, from the mean": only("by_patient"),
    "The records of each case were combined, from the mean": only("by_block"),
    "the cases of one patient were kept together in all resampling.": only(REPEATED_PATIENTS),
    "Each case was taken to come from a different patient.": all_but(REPEATED_PATIENTS, "by_patient"),
    "There was no reference standard, so only agreement was measured.": only(AGREEMENT),
    "Cases with no reference diagnosis were counted and left out; none was imputed.": only(
        UNTIDY, "blank_truth"
    ),
    "A model's prediction is the class that it reported or": only(
        "delong delong_clustered cut_off one_reader tuned"
    ),
    "The model gave scores, which rank the cases but are not probabilities": only("lone_score"),
    "A model gave no answer where its highest probability was under 0.65.": only("cut_off"),
    "A case with no answer counts as wrong and stays in the denominator": only(NO_ANSWER),
    "A case that a model or reader was not given has no part in their results.": only(UNTIDY),
    "Proportions of independent cases have exact (Clopper–Pearson) limits.": all_but(NONE_EXACT, PERCENTILE),
    "Prevalence and the no-information rate have exact (Clopper–Pearson) limits.": only("percentile"),
    "have DeLong's limits and test. Such": only("delong"),
    "have DeLong's limits and test, with each patient's cases as one cluster.": only("delong_clustered"),
    "Other limits are percentiles": only(
        "plain blank_truth three_readers five_readers percentile delong_clustered runs"
    ),
    "Other limits of single results are percentiles": only(
        UNTIDY, "one_reader quadratic aided_margin margin"
    ),
    "Limits are percentiles": only(AGREEMENT, "linear grades_unweighted"),
    "Limits of single results are percentiles": only("paired_clustered subgroups lone_score"),
    "20 bootstrap replicates, in which patients were drawn with replacement within strata of the true "
    "class, each": only("percentile"),
    "20 bootstrap replicates, in which patients were drawn with replacement, each": only(
        "agreement_percentile"
    ),
    "20 replicates of a Bayesian bootstrap, in which each patient drew one weight for all of their cases "
    "within strata of the true class.": all_but(NO_BAYESIAN_BOOTSTRAP, "agreement"),
    "drew one weight for all of their cases.": only("agreement"),
    "The class counts were held fixed, as the study chose them": only("blank_truth"),
    "The total weight of each class varied too": all_but(NO_BAYESIAN_BOOTSTRAP, "agreement blank_truth"),
    "each replicate also held an unseen patient": all_but(NO_BAYESIAN_BOOTSTRAP),
    "For a single proportion this gives the exact limits.": all_but(NO_BAYESIAN_BOOTSTRAP, "agreement"),
    "For weighted kappa, the unfavourable patient had a reduced weight": only("quadratic linear"),
    "This interval method is clineval's own": all_but(NO_BAYESIAN_BOOTSTRAP),
    "Differences between models or readers use the cases that both had": only(PAIRED_BY_SCORE, "percentile"),
    "Between groups, averages over classes used the cases of the classes that both held.": only(
        "untidy_last"
    ),
    "A difference has a score interval": only(PAIRED_BY_SCORE, "subgroups lone_score tuned"),
    "its p value inverts them": only("percentile"),
    "is instead from the exact McNemar test.": only("percentile one_reader quadratic aided_margin margin"),
    "is instead from an exact test that exchanges the two sides within each patient.": only(
        "paired_clustered"
    ),
    "is instead from the exact McNemar test or an exact test that exchanges": only(UNTIDY),
    "Tests of single classes have Holm's adjustment": only(
        "untidy_last percentile quadratic aided_margin margin"
    ),
    "A difference between groups counts as clear only after Holm's adjustment": only("lone_score"),
    "No interval is adjusted for the number of comparisons.": only(
        PAIRED_BY_SCORE, "percentile subgroups lone_score tuned"
    ),
}
MAIN_TEXT = {
    "The records of each patient were combined into one case, by their mean": only("by_patient"),
    "The records of each case were combined, by their mean": only("by_block"),
    "There was no reference standard, so only agreement was measured.": only(AGREEMENT),
    "Agreement among the readers was given by Fleiss' kappa.": only(AGREEMENT),
    "The main measure was balanced accuracy, the mean sensitivity over the classes.": only(
        "plain untidy_last blank_truth percentile delong_clustered grades_unweighted subgroups runs"
    ),
    "over the classes; no primary measure had been stated.": only("margin"),
    "The main measure was accuracy.": only(
        ALL_EXACT, "untidy_first one_reader three_readers five_readers paired_clustered aided_margin"
    ),
    "Each class was assessed against all the others.": all_but(AGREEMENT),
    "A model gave no answer where its highest probability was under 0.65.": only("cut_off"),
    "A case with no answer counted as wrong.": only(NO_ANSWER),
    "Probabilities were assessed for discrimination": only("delong delong_clustered"),
    "its results are means over those runs.": only("runs"),
    "Cut-offs and other choices were fixed on tuning data": only("tuned"),
    "at 95%, and are exact for proportions of independent cases": all_but(NONE_EXACT, PERCENTILE),
    "DeLong's for AUROCs": only("delong delong_clustered"),
    "from 20 replicates of a Bayesian bootstrap of patients": all_but(
        NO_BAYESIAN_BOOTSTRAP, "one_reader three_readers five_readers"
    ),
    "are percentiles of 20 stratified bootstrap replicates of patients.": only("percentile"),
    "are percentiles of 20 bootstrap replicates of patients.": only("agreement_percentile"),
    "Only the share of cases in a class has Clopper–Pearson limits.": only("percentile"),
    "Differences on the same cases were paired by patient": only(PAIRED_BY_SCORE),
    "used the Obuchowski–Rockette method": only("five_readers"),
    "An average over fewer than five readers is about those readers only.": only(
        UNTIDY, "one_reader three_readers aided_margin margin"
    ),
    "Non-inferiority": only("aided_margin margin"),
    "to the average unaided reader required the lower limit of the difference in accuracy to lie above "
    "−0.1.": only("aided_margin"),
    "to the average reader required the lower limit of the difference in balanced accuracy to lie above "
    "−0.15.": only("margin"),
    "Each case was taken to come from a different patient.": all_but(
        REPEATED_PATIENTS, "by_patient named_patients"
    ),
    "Cohorts were analysed separately.": only(UNTIDY, "tuned"),
}


@pytest.fixture(scope="module")
def reports():
    return {name: report_of(table, **options) for name, (table, options) in STUDIES.items()}


def without_citations(text):
    return re.sub(r" \[\d+\]", "", text)


@pytest.fixture(scope="module")
def appendices(reports):
    return {name: without_citations(text_in(report, "methods")) for name, report in reports.items()}


@pytest.fixture(scope="module")
def main_texts(reports):
    return {name: without_citations(write_methods(report, Citations())) for name, report in reports.items()}


@pytest.mark.parametrize("words", APPENDIX)
def test_the_appendix_says_it_only_of_the_studies_of_which_it_is_true(appendices, words):
    assert {name for name, text in appendices.items() if words in text} == APPENDIX[words]


@pytest.mark.parametrize("words", MAIN_TEXT)
def test_the_main_text_says_it_only_of_the_studies_of_which_it_is_true(main_texts, words):
    assert {name for name, text in main_texts.items() if words in text} == MAIN_TEXT[words]


def test_the_untidy_site_is_once_the_first_and_once_the_last(reports):
    names = [[cohort.name for cohort in reports[study].cohorts] for study in UNTIDY.split()]
    assert names == [["east", "north"], ["north", "south"]]


def test_the_bounds_on_accuracy_are_explained_if_any_cohort_has_them(appendices):
    words = "Bounds on accuracy count every prediction on these cases as wrong, and then as right."
    assert words in appendices["untidy_first"]
    assert words not in appendices["plain"]


@pytest.mark.parametrize(
    ("sections", "is_promised"), [(("calls", "methods"), True), (("calls", "definitions"), False)]
)
def test_the_full_methods_are_promised_only_if_the_appendix_has_them(reports, sections, is_promised):
    report = replace(reports["plain"], template=Template(format=1, sections=sections))
    assert write_methods(report, Citations()).endswith("gives the methods in full.") == is_promised


@pytest.mark.parametrize(
    ("study", "words", "author"),
    [
        ("plain", "(Clopper–Pearson) limits", "Clopper"),
        ("plain", "Bayesian bootstrap", "Rubin"),
        ("delong_clustered", "DeLong's limits and test", "DeLong"),
        ("delong_clustered", "as one cluster", "Obuchowski"),
        ("quadratic", "for the number of classes", "Holm"),
        ("lone_score", "only after Holm's adjustment", "Holm"),
    ],
)
def test_a_number_in_the_methods_leads_to_the_right_work(reports, study, words, author):
    number = re.search(re.escape(words) + r" \[(\d+)\]", text_in(reports[study], "methods"))[1]
    (references,) = blocks_in(reports[study], "methods", References)
    assert references.items[int(number) - 1].startswith(author)


def test_the_methods_use_the_studys_nouns_and_level():
    nouns = {"case": "slide", "reader": "pathologist"}
    report = report_of(two_sites("south"), **SITES, **ACCURACY, nouns=nouns, level=0.9)
    paragraphs = {block.lead: block.text for block in blocks_in(report, "methods", Paragraph)}
    assert list(paragraphs)[:5] == [
        *("Slides.", "Accuracy.", "Confidence intervals.", "Comparisons.", "Pathologists."),
    ]
    assert paragraphs["Confidence intervals."].startswith("Intervals are two-sided, at 90%.")
    main_text = write_methods(report, Citations())
    assert "Confidence intervals are two-sided at 90%" in main_text
    assert not re.search(r"\$|\bcases?\b|\breaders?\b", " ".join([*paragraphs.values(), main_text]))


@pytest.mark.parametrize("metric", ["pairwise_kappa", "pairwise_linear_kappa"])
def test_a_kappa_between_readers_is_explained_as_weighted_only_for_grades(metric):
    table = PANEL.drop(columns="truth")
    assert "For weighted kappa" in text_in(report_of(table, **THREE, **GRADES, metrics=[metric]), "methods")
    unordered = report_of(table, **THREE, metrics=["pairwise_kappa"])
    assert "For weighted kappa" not in text_in(unordered, "methods")


@pytest.mark.parametrize(
    ("method", "words"),
    [
        (Method.DELTA, "Cohen's kappa has delta-method limits."),
        (Method.CUT_TO_SIDES, "the limits of the two kappas allow, it was cut back to that."),
    ],
)
def test_a_rare_method_is_described_if_a_single_result_used_it(reports, method, words):
    def describe(report):
        return write_methods(report, Citations()) + text_in(report, "methods")

    report = reports["quadratic"]
    first, *others = report.results.estimates
    estimates = Estimates([first._replace(methods=(*first.methods, method)), *others], report.results.metrics)
    assert words not in describe(report)
    assert words in describe(replace(report, results=replace(report.results, estimates=estimates)))


def test_the_paragraphs_are_named_for_what_the_model_gave(reports):
    def leads(study):
        return {block.lead for block in blocks_in(reports[study], "methods", Paragraph)}

    assert leads("lone_score") >= {"Classes.", "Scores."}
    assert leads("one_reader") >= {"Accuracy.", "Probabilities."}


def test_the_definitions_are_of_the_computed_measures_and_mention_scores_only_if_there_are_some(reports):
    (calls,) = blocks_in(reports["quadratic"], "definitions", ReportTable)
    assert [row.text if isinstance(row, Subhead) else row[0] for row in calls.rows] == [
        *("Over all classes", "Weighted kappa (quadratic)", "For one class against the rest", "Sensitivity"),
    ]
    (scores,) = blocks_in(reports["lone_score"], "definitions", ReportTable)
    assert ["read its score for a probability" in table.caption for table in (calls, scores)] == [False, True]
