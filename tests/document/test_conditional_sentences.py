"""Each conditional sentence of the methods, against every one of a set of tiny studies.

A sentence must stand in the studies that are listed for it, and in no other.
"""

import re
from dataclasses import replace

import pandas as pd
import pytest

from clineval.core.data_files import Template
from clineval.report.blocks import Document, Listing, Paragraph, References, ReportTable, Subhead
from clineval.report.manuscript.cross_references import CrossReferences
from clineval.report.manuscript.methods import write_methods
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
JACKKNIFE = f"{PAIRED_BY_SCORE} subgroups lone_score tuned"
FEW_READERS = f"{UNTIDY} one_reader three_readers aided_margin margin"
ALL_EXACT = "named_patients by_patient by_block cut_off tuned"
NO_BAYESIAN_BOOTSTRAP = f"{ALL_EXACT} {PERCENTILE} delong"
NONE_EXACT = (
    f"{AGREEMENT} delong delong_clustered linear grades_unweighted paired_clustered subgroups lone_score"
)

APPENDIX = {
    "The most frequent record-level diagnosis was used for each patient.": only("by_patient"),
    "The most frequent record-level diagnosis was used for each case.": only("by_block"),
    "The cases of one patient were kept together in all resampling.": only(REPEATED_PATIENTS),
    "Each case was assumed to come from a different patient.": all_but(REPEATED_PATIENTS, "by_patient"),
    "There was no reference standard, so only agreement was measured.": only(AGREEMENT),
    "Cases with no reference diagnosis were excluded, without imputation.": only(UNTIDY, "blank_truth"),
    "A model's prediction is the class that it reported or": only(
        "delong delong_clustered cut_off one_reader tuned"
    ),
    "The model gave scores and not probabilities, so there is no calibration": only("lone_score"),
    "A model gave no answer when its highest probability was below 0.65.": only("cut_off"),
    "Unanswered cases counted as errors, except in results on answered cases.": only(NO_ANSWER),
    "Each model or reader was scored only on the cases that they were given.": only(UNTIDY),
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
    "20 replicates of a Bayesian bootstrap of patients, stratified by true class.": all_but(
        NO_BAYESIAN_BOOTSTRAP, "agreement"
    ),
    "20 replicates of a Bayesian bootstrap of patients.": only("agreement"),
    "Class counts were held fixed by design": only("blank_truth"),
    "The total weight of each class also varied": all_but(NO_BAYESIAN_BOOTSTRAP, "agreement blank_truth"),
    "each replicate included a pseudo-patient": all_but(NO_BAYESIAN_BOOTSTRAP),
    "For a single proportion, this reproduces the exact limits.": all_but(NO_BAYESIAN_BOOTSTRAP, "agreement"),
    "For weighted kappa, the unfavourable pseudo-patient had a reduced weight": only("quadratic linear"),
    "The pseudo-patients of the bootstrap, whose constants were tuned": all_but(NO_BAYESIAN_BOOTSTRAP),
    "The parts listed below are clineval's own": all_but(PERCENTILE, "named_patients by_patient by_block"),
    "The jackknife score interval and test for a difference.": only(JACKKNIFE),
    "Differences between models or readers were paired by patient, on shared cases.": only(
        PAIRED_BY_SCORE, "percentile"
    ),
    "Between groups, macro averages used only the classes present in both.": only("untidy_last"),
    "A difference has a score interval": only(JACKKNIFE),
    "its p value inverts them": only("percentile"),
    "is instead from the exact McNemar test.": only("percentile one_reader quadratic aided_margin margin"),
    "is instead from an exact permutation test within patients.": only("paired_clustered"),
    "is instead from the exact McNemar test or an exact permutation test": only(UNTIDY),
    "Tests of single classes have Holm's adjustment": only(
        "untidy_last percentile quadratic aided_margin margin"
    ),
    "Pairwise comparisons of macro AUROC between subgroups had Holm's adjustment": only("lone_score"),
    "No interval is adjusted for the number of comparisons.": only(
        PAIRED_BY_SCORE, "percentile subgroups lone_score tuned"
    ),
    "Each class was assessed against all others": all_but(AGREEMENT),
    "Cohorts were analysed separately.": only(UNTIDY, "tuned"),
    "so such a mean applies to those readers only.": only(FEW_READERS),
    "No primary measure had been stated.": only("margin"),
    "Non-inferiority to the unaided readers required": only("aided_margin"),
    "Non-inferiority to the readers required": only("margin"),
}
MAIN_TEXT = {
    "The most frequent record-level diagnosis was used for each patient.": only("by_patient"),
    "The most frequent record-level diagnosis was used for each case.": only("by_block"),
    "There was no reference standard, so only agreement was measured.": only(AGREEMENT),
    "Agreement among the readers was measured by Fleiss' kappa.": only(AGREEMENT),
    "The main measure was balanced accuracy (the mean sensitivity over classes).": only(
        "plain untidy_last blank_truth percentile delong_clustered grades_unweighted subgroups runs margin"
    ),
    "The main measure was accuracy.": only(
        ALL_EXACT, "untidy_first one_reader three_readers five_readers paired_clustered aided_margin"
    ),
    "A model gave no answer when its highest probability was below 0.65.": only("cut_off"),
    "Unanswered cases counted as errors.": only(NO_ANSWER),
    "Discrimination was measured by the area under": only("delong delong_clustered lone_score"),
    "(AUROC), averaged over classes.": only("delong delong_clustered"),
    "Results are means over 2 runs.": only("runs"),
    "Cut-offs and other choices were fixed on tuning data": only("tuned"),
    # Of a model with runs, only the share of cases in a class is exact, which the appendix says.
    "The 95% confidence intervals (CIs) were exact for proportions of independent cases": all_but(
        NONE_EXACT, PERCENTILE, "runs"
    ),
    "DeLong's for AUROCs": only("delong delong_clustered"),
    "came from a Bayesian bootstrap of patients (20 replicates)": all_but(
        NO_BAYESIAN_BOOTSTRAP, "one_reader three_readers five_readers"
    ),
    "came from a stratified percentile bootstrap of patients (20 replicates).": only("percentile"),
    "came from a percentile bootstrap of patients (20 replicates).": only("agreement_percentile"),
    "jackknife": only(JACKKNIFE),
    "an unpublished adjustment for small classes.": all_but(
        NO_BAYESIAN_BOOTSTRAP, "three_readers five_readers"
    )
    | only(JACKKNIFE),
    "used the Obuchowski–Rockette method": only("five_readers"),
    "The readers were analysed as fixed effects.": only(UNTIDY, "three_readers aided_margin margin"),
    "Non-inferiority": only("aided_margin margin"),
    "required the lower confidence limit of the difference in accuracy to exceed −0.1.": only("aided_margin"),
    "required the lower confidence limit of the difference in balanced accuracy to exceed −0.15.": only(
        "margin"
    ),
    "Each case was assumed to come from a different patient.": all_but(
        REPEATED_PATIENTS, "by_patient named_patients"
    ),
}


@pytest.fixture(scope="module")
def reports():
    return {name: report_of(table, **options) for name, (table, options) in STUDIES.items()}


def main_methods(report):
    return write_methods(report, Citations(), CrossReferences({}, Document("", "", []), []))


def full_methods(report):
    """The paragraphs, and the list of the unpublished parts."""
    parts = [item for block in blocks_in(report, "methods", Listing) for item in block.items]
    return " ".join([text_in(report, "methods"), *parts])


def without_citations(text):
    return re.sub(r" \[\d+\]", "", text)


@pytest.fixture(scope="module")
def appendices(reports):
    return {name: without_citations(full_methods(report)) for name, report in reports.items()}


@pytest.fixture(scope="module")
def main_texts(reports):
    return {name: without_citations(main_methods(report)) for name, report in reports.items()}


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
    words = "Bounds on accuracy count every prediction on these cases as incorrect, and then as correct."
    assert words in appendices["untidy_first"]
    assert words not in appendices["plain"]


@pytest.mark.parametrize(
    ("sections", "is_promised"), [(("calls", "methods"), True), (("calls", "definitions"), False)]
)
def test_the_full_methods_are_promised_only_if_the_appendix_has_them(reports, sections, is_promised):
    report = replace(reports["plain"], template=Template(format=1, sections=sections))
    assert main_methods(report).endswith("gives the full methods.") == is_promised


@pytest.mark.parametrize(
    ("study", "words", "author"),
    [
        ("plain", "(Clopper–Pearson) limits", "Clopper"),
        ("plain", "Bayesian bootstrap of patients", "Rubin"),
        ("delong_clustered", "DeLong's limits and test", "DeLong"),
        ("delong_clustered", "as one cluster", "Obuchowski"),
        ("quadratic", "for the number of classes", "Holm"),
        ("lone_score", "subgroups had Holm's adjustment", "Holm"),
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
    main_text = main_methods(report)
    assert "The 90% confidence intervals (CIs) were" in main_text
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
        (Method.DELTA, "With enough agreements and disagreements, its interval is from the delta method."),
        (Method.CUT_TO_SIDES, "a difference in weighted kappa to what the two kappas' intervals allow."),
    ],
)
def test_a_rare_method_is_described_if_a_single_result_used_it(reports, method, words):
    def describe(report):
        return main_methods(report) + full_methods(report)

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
