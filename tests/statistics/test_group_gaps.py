"""Findings about cohorts and subgroups rest on a test that is stratified by true class."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import chi2, chi2_contingency
from sklearn.metrics import roc_auc_score
from statsmodels.stats.contingency_tables import StratifiedTable, mcnemar
from statsmodels.stats.multitest import multipletests

import clineval
from benchmarks.group_gaps import Design, rejection_rate
from clineval.api import pipeline
from tests.document.building import (
    abstract_sentence,
    by_name,
    main_text,
    methods_paragraphs,
    tables_in,
)
from tests.helpers import gated, row, tidy

TEST = "accuracy_heterogeneity"
# Each site's correct cases and all its cases, for each class. Three tiny classes blur balanced accuracy.
GAP = {
    "A": [(63, 70), (36, 40), (27, 30), (1, 2), (1, 2), (1, 2)],
    "B": [(48, 70), (27, 40), (20, 30), (1, 2), (1, 2), (1, 2)],
}
# Sensitivities are 0.9 and 0.5 at both sites.
MIX_ONLY = {"A": [(144, 160), (20, 40)], "B": [(36, 40), (80, 160)]}


def sites(counts):
    rows = [
        (site, f"c{label}", f"c{label}" if case < correct else f"c{int(label == 0)}")
        for site, classes in counts.items()
        for label, (correct, cases) in enumerate(classes)
        for case in range(cases)
    ]
    return pd.DataFrame(rows, columns=["site", "truth", "predicted"])


def by_statsmodels(counts, correction=False):
    strata = [
        [[right, cases - right] for right, cases in pair] for pair in zip(*counts.values(), strict=True)
    ]
    return StratifiedTable(np.moveaxis(strata, 0, -1)).test_null_odds(correction)


def run_group_test(table, **options):
    """The test by site, and the findings."""
    result = clineval.evaluate(table, replicates=20, **{"by": "site"} | options)
    return row(result.tidy(), TEST, group="site=(all)"), " ".join(result.findings())


@pytest.mark.parametrize(
    ("option", "noun", "where"),
    [("by", "subgroups", "for site = A than for B"), ("cohort", "cohorts", "in cohort A than in cohort B")],
)
def test_a_gap_in_the_common_classes_is_the_finding_in_every_text(option, noun, where):
    results, _ = pipeline.run(sites(GAP), {option: "site", "replicates": 20})
    test, expected = row(results.estimates.to_frame(), TEST, group="site=(all)"), by_statsmodels(GAP)
    assert (test["estimate"], test["p_value"]) == approx((expected.statistic, expected.pvalue))
    assert "Cochran-Mantel-Haenszel" in test["method"]

    finding = f"After adjustment for class mix, the accuracy of the model was higher {where} (p < 0.001)."
    paper = main_text(results)
    assert finding in paper and finding in abstract_sentence(results) and "clearly differ" not in paper
    first, second = where.split(" than ")
    accuracies = f"0.884 (0.820 to 0.931; 129 of 146) {first} and 0.671 (0.589 to 0.747; 98 of 146) {second}"
    assert accuracies in paper.replace("95% CI ", "")
    assert "compared between groups by the Cochran–Mantel–Haenszel test, stratified by class" in paper
    method = f"compared between {noun} by the generalised Cochran–Mantel–Haenszel"
    assert method in methods_paragraphs(results)
    table = tables_in(results, noun)[f"Results by {noun[:-1]}"]
    assert [cells["Stratified p"] for cells in by_name(table).values()] == ["< 0.001", ""]
    assert "Cochran–Mantel–Haenszel" in table.caption


@pytest.mark.parametrize("options", [{"metrics": "balanced_accuracy"}, {"primary_metric": "macro_f1"}])
def test_the_choice_of_measures_does_not_hide_the_gap(options):
    assert "was higher for site = A than for B" in run_group_test(sites(GAP), **options)[1]


@pytest.mark.parametrize("options", [{}, {"by": (), "cohort": "site"}])
def test_a_class_mix_is_no_gap(options):
    test, said = run_group_test(sites(MIX_ONLY), primary_metric="accuracy", **options)
    assert test["p_value"] == approx(1)
    assert "did not clearly differ" in said and "was higher" not in said


def test_the_direction_is_that_within_classes():
    counts = {"A": [(38, 40), (96, 160)], "B": [(136, 160), (12, 40)]}
    said = run_group_test(sites(counts))[1]
    assert "was higher for site = A than for B" in said
    assert "Unadjusted accuracy did not show this, and was 0.670 (" in said
    assert "134 of 200) for site = A and 0.740 (" in said


def test_many_groups_of_one_class_give_pearsons_chi_square():
    """Times (n − 1)/n. The class that is always correct adds nothing."""
    correct = {"A": 70, "B": 92, "C": 50, "D": 75}
    test, said = run_group_test(sites({site: [(right, 100), (5, 5)] for site, right in correct.items()}))
    statistic = chi2_contingency([[right, 100 - right] for right in correct.values()]).statistic * 399 / 400
    assert (test["estimate"], test["p_value"]) == approx((statistic, chi2.sf(statistic, 3)))
    assert "differed among four subgroups by site, most clearly between site = B and C" in said


def test_one_error_among_five_patients_is_no_finding():
    counts = {"A": [(198, 200), (99, 100)], "B": [(2, 3), (2, 2)]}
    test, _ = run_group_test(sites(counts))
    assert by_statsmodels(counts).pvalue < 0.001 and "continuity correction" in test["method"]
    assert test["p_value"] == approx(by_statsmodels(counts, correction=True).pvalue)
    assert test["p_value"] > 0.05


def test_copies_of_a_slide_or_of_a_run_add_nothing():
    table = sites(GAP).reset_index(names="patient")
    slides = table.loc[table.index.repeat(1 + table.index % 4)].assign(case=lambda rows: range(len(rows)))
    runs = pd.concat([table.assign(run=run, case=table.index) for run in (1, 2, 3)])
    for copies in (slides, runs):
        assert run_group_test(copies)[0]["estimate"] == approx(by_statsmodels(GAP).statistic, rel=1e-3)


@pytest.mark.parametrize("repeated", ["slides", "runs"])
def test_a_patient_is_scored_by_their_share_of_correct_cases(repeated):
    """With one class, the statistic is (n − 1)r², where r is the correlation of score and group."""
    rng, site = np.random.default_rng(0), np.repeat([0, 1], 60)
    correct = rng.random((3, 120)) < np.where(site, 0.6, 0.8)
    table = pd.DataFrame({"truth": "a", "predicted": np.where(correct, "a", "b").ravel()})
    table = table.assign(site=np.tile(site, 3), patient=np.tile(np.arange(120), 3), case=table.index)
    if repeated == "runs":
        table = table.assign(case=table["patient"], run=np.repeat([1, 2, 3], 120))
    expected = 119 * np.corrcoef(correct.mean(axis=0), site)[0, 1] ** 2
    assert run_group_test(table, classes=["a", "b"])[0]["estimate"] == approx(expected)


def test_the_same_patients_in_both_groups_are_paired():
    counts = [[140, 18], [4, 38]]
    first, second = (np.repeat(list(calls), np.ravel(counts)) for calls in ("aabb", "abab"))
    table = pd.DataFrame({"truth": "a", "predicted": [*first, *second], "patient": [*range(200)] * 2})
    table = table.assign(site=np.repeat(["A", "B"], 200), case=table.index)
    expected = mcnemar(counts, exact=False, correction=False).statistic
    assert run_group_test(table, classes=["a", "b"])[0]["estimate"] == approx(expected, rel=0.02)


def test_p_values_allow_for_the_number_of_columns():
    """The gap by site has p = 0.03. The other columns take their levels in turn."""
    table = sites({"A": [(51, 60), (48, 60)], "B": [(45, 60), (40, 60)]})
    table = table.assign(a=table.index % 2, b=table.index % 3, c=table.index % 4)
    result = clineval.evaluate(table, by=["site", *"abc"], metrics="accuracy", replicates=20)
    tests = result.tidy().query("metric == @TEST")
    assert list(tests["p_value"]) == approx(multipletests(tests["p_unadjusted"], method="holm")[1])
    assert tests["p_unadjusted"].min() < 0.05 < tests["p_value"].min()
    assert tests["method"].str.contains("Holm").all()
    said = " ".join(result.findings())
    assert "did not clearly differ by site, a, b or c" in said and "was higher" not in said
    assert f"smallest adjusted p = {tests['p_value'].min():.3f}" in said


def test_a_test_that_cannot_be_made_says_why():
    test, said = run_group_test(sites({"A": [(30, 40), (0, 0)], "B": [(0, 0), (10, 40)]}))
    assert np.isnan(test["p_value"])
    assert "accuracy of the model was not compared by site, as no class that the groups share" in said


@pytest.mark.parametrize("option", ["by", "cohort"])
def test_a_model_with_no_calls_is_compared_by_its_auroc(option):
    rng, truth, site = np.random.default_rng(0), np.tile([0, 1], 200), np.repeat(["A", "B"], 200)
    score = rng.normal(truth * np.where(site == "A", 2.5, 0.5))
    table = pd.DataFrame({"truth": truth, "risk": score, "site": site})
    options = {"probabilities": {"1": "risk"}, "scale": "score", "replicates": 20, option: "site"}
    results, _ = pipeline.run(table, options)
    first, second = (roc_auc_score(truth[site == name], score[site == name]) for name in "AB")
    paper = main_text(results)
    assert "AUROC" in paper and "was higher" in paper and f"B (difference {first - second:.3f}" in paper
    assert "Mantel" not in paper + methods_paragraphs(results)


def test_the_pairs_of_a_model_with_no_calls_allow_for_their_number():
    """Of 100 cases a class, 8 have a misleading score at site A and 15 at site B."""
    place, truth = np.tile(np.arange(100), 4), np.tile(np.repeat([0, 1], 100), 2)
    risk = np.where(place < np.repeat([8, 15], 200), 1 - truth, truth)
    table = pd.DataFrame(
        {"truth": truth, "risk": risk, "site": np.repeat(["A", "B"], 200), "turn": place % 3}
    )
    options = {"probabilities": {"1": "risk"}, "scale": "score", "metrics": "macro_auroc", "replicates": 20}
    result = clineval.evaluate(table, by=["site", "turn"], **options)
    gap = row(result.tidy(), "macro_auroc", group="site=A - site=B")
    assert (
        gap["p_value"] < 0.05 and f"p = {4 * gap['p_value']:.3g} with Holm's adjustment for 4" in gap["note"]
    )
    assert "between subgroups, none showed a clear difference" in " ".join(result.findings())


@pytest.mark.parametrize("option", ["by", "cohort"])
def test_a_withheld_group_has_no_part_in_the_published_test(option):
    table = sites(GAP | {"Tiny": [(0, 4)]})
    published, _ = gated(table, **{option: "site"})
    test = row(published.estimates.to_frame(), TEST, group="site=(all)")
    if option == "by":  # the next smallest is withheld too, and the test would give it away
        assert np.isnan(test["estimate"]) and "withheld" in test["note"]
        test = row(tidy(table, by="site", metrics=TEST), TEST, group="site=(all)")
    assert (test["estimate"], test["denominator"]) == approx((by_statsmodels(GAP).statistic, 292))
    assert "Tiny" not in main_text(published) + abstract_sentence(published)


def test_a_report_that_raises_min_patients_withholds_the_test(tmp_path):
    result = clineval.evaluate(sites(GAP | {"Tiny": [(0, 8)]}), by="site", metrics="accuracy", replicates=20)
    assert "Tiny" in " ".join(result.findings())
    folder = result.report(tmp_path, min_patients=10, formats=["text"])
    test = pd.read_csv(folder / "results.csv").query("metric == @TEST").iloc[0]
    assert test[["estimate", "p_value", "denominator"]].isna().all() and "withheld" in test["note"]
    assert not any("Tiny" in path.read_text("utf-8") for path in folder.glob("*.*"))


def test_a_blank_is_no_group():
    table = pd.concat([sites(GAP), sites({None: [(0, 30)]})], ignore_index=True)
    assert row(tidy(table, by="site", metrics=TEST), TEST, group="site=(all)")["denominator"] == 292


def test_error_rates_in_a_seeded_slice_of_the_benchmark():
    assert rejection_rate(Design((146, 146), accuracy_of_last=0.67), 200) >= 0.95
    for design in (Design((146,) * 5, 40, (5,)), Design((300, 60), most_slides=(8, 1)), Design((300, 5))):
        assert rejection_rate(design, 600) <= 0.06
