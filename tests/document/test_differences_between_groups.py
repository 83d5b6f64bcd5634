"""Which gaps between cohorts and subgroups the findings name, and in what order."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from statsmodels.stats.contingency_tables import StratifiedTable

from tests.document.building import methods_paragraphs, printed
from tests.document.one_topic import analysed, calls, exhibits, finding, labels, paragraphs
from tests.helpers import gated

SCORES = {
    "truth": "truth",
    "probabilities": {"a": "marker"},
    "scale": "score",
    "metrics": ["macro_auroc"],
}
WITHHELD_COHORT = "Comparisons with a cohort that is withheld count in the adjustment."
WITHHELD_SUBGROUPS = "Adjusted p values allow for the withheld comparisons too."


def with_aurocs(n=40, **aurocs):
    """At each site, that share of the n cases of a score above all n of b, and the rest below them all."""
    parts = []
    for site, auroc in aurocs.items():
        marker = (
            np.r_[np.where(np.arange(n) < round(auroc * n), 100, -100), np.zeros(n)] + np.arange(2 * n) % n
        )
        parts.append(pd.DataFrame({"site": site, "truth": np.repeat(["a", "b"], n), "marker": marker}))
        assert roc_auc_score(parts[-1]["truth"] == "a", marker) == pytest.approx(auroc)
    return pd.concat(parts, ignore_index=True)


def without_limits(text):
    return re.sub(r", (95% CI )?[−\d.]+ to [−\d.]+", "", text)


def said(table, topic, **options):
    return without_limits(finding(analysed(table, **SCORES | options), topic))


def test_the_largest_differences_between_cohorts_lead_whatever_their_sign():
    # The six differences, in the order of the pairs: 0.5, −0.4, 0.3, −0.9, −0.2 and 0.7.
    text = said(with_aurocs(East=0.6, North=0.1, South=1, West=0.3), "Cohorts", cohort="site")
    assert text.split(". ")[1:] == [
        "The macro AUROC of the model was lower in cohort North than in cohort South (difference −0.900)",
        "The macro AUROC of the model was higher in cohort South than in cohort West (difference 0.700)",
        "The macro AUROC of the model was higher in cohort East than in cohort North (difference 0.500).",
    ]


def test_the_clear_differences_are_counted_and_only_they_are_named():
    assert said(with_aurocs(East=0.55, North=0.5, South=1), "Cohorts", cohort="site") == (
        "Of 3 comparisons of the macro AUROC of the model between cohorts, 2 showed a clear difference after "
        "Holm's adjustment. "
        "The macro AUROC of the model was lower in cohort North than in cohort South (difference −0.500). "
        "The macro AUROC of the model was lower in cohort East than in cohort South (difference −0.450)."
    )


def test_with_no_clear_difference_the_largest_is_named_though_it_is_negative():
    # 0.05, −0.1 and −0.15.
    assert said(with_aurocs(East=0.7, North=0.65, South=0.8), "Cohorts", cohort="site") == (
        "Of 3 comparisons of the macro AUROC of the model between cohorts, none showed a clear difference "
        "after Holm's adjustment. The macro AUROC of the model did not clearly differ between "
        "cohort North and cohort South (difference −0.150)."
    )


def test_the_three_largest_differences_between_subgroups_are_named_and_the_rest_counted():
    # 0.6, −0.4, 0.325, −1, −0.275 and 0.725.
    assert said(with_aurocs(East=0.6, North=0, South=1, West=0.275), "Subgroups", by="site") == (
        "Macro AUROC was lower for site = North than for South (difference −1.000). "
        "Macro AUROC was higher for site = South than for West (difference 0.725). "
        "Macro AUROC was higher for site = East than for North (difference 0.600). "
        "It also differed in 3 more pairs of subgroups. "
        "Of 6 comparisons of the macro AUROC of the model between subgroups, 6 showed a clear difference "
        "after Holm's adjustment."
    )


def test_three_clear_differences_between_subgroups_leave_none_to_count():
    assert said(with_aurocs(East=0.6, North=0.1, South=1), "Subgroups", by="site").startswith(
        "Macro AUROC was lower for site = North than for South (difference −0.900). "
        "Macro AUROC was higher for site = East than for North (difference 0.500). "
        "Macro AUROC was lower for site = East than for South (difference −0.400). Of 3 comparisons"
    )


def test_a_cohort_of_one_class_has_no_auroc_to_compare():
    table = with_aurocs(East=0.6, North=0.3, South=0.95).query("site != 'North' or truth == 'a'")
    assert said(table, "Cohorts", cohort="site") == (
        "The macro AUROC of the model was lower in cohort East than in cohort South (difference −0.350)."
    )


def test_a_subgroup_without_scores_is_in_no_row_and_no_comparison():
    table = with_aurocs(East=0.6, North=0.3, South=0.95)
    results = analysed(
        table.assign(marker=table["marker"].mask(table["site"] == "South")), by="site", **SCORES
    )
    assert without_limits(finding(results, "Subgroups")) == (
        "Macro AUROC was higher for site = East than for North (difference 0.300). "
        "One comparison of the macro AUROC of the model between subgroups was made."
    )
    shown = exhibits(results, "subgroups")
    assert [row[0] for row in printed(shown["subgroups"])] == ["East", "North"]
    assert [row[0] for row in printed(shown["subgroup-differences"])] == ["East minus North"]
    assert "site: South" not in labels(shown["subgroup-forest"])


def test_a_small_subgroup_is_too_small_to_tell_only_if_it_showed_no_gap():
    table = pd.concat([with_aurocs(East=1, North=0.5), with_aurocs(10, West=0), with_aurocs(2, Yard=0.5)])
    table = table.query("site != 'Yard' or truth == 'a'")
    assert said(table, "Subgroups", by="site").endswith(
        ". There were too few patients to exclude a difference for site = Yard (2 patients)."
    )


def test_a_difference_says_when_it_is_over_the_shared_classes_alone():
    truth = list("ab" * 10 + "abc" * 10)
    table = pd.DataFrame({"truth": truth, "site": ["East"] * 20 + ["West"] * 30})
    for label in "abc":  # they tell nothing in the East, and all in the West
        table[f"p_{label}"] = np.where(
            table["site"] == "East", 1 / 3, np.where(table["truth"] == label, 0.8, 0.1)
        )
    results = analysed(table, probabilities="p_{}", cohort="site", metrics=["macro_auroc"])
    assert without_limits(finding(results, "Cohorts")) == (
        "The macro AUROC of the model was lower in cohort East than in cohort West (difference −0.500; "
        "2 shared classes)."
    )


@pytest.mark.parametrize("makes_calls", [False, True])
def test_withheld_groups_count_in_the_adjustment_only_where_pairs_are_adjusted(makes_calls):
    table = pd.concat([with_aurocs(10, East=0.6, North=0.3), with_aurocs(2, West=0.5, Yard=0.5)])
    options = SCORES
    if makes_calls:
        table["call"] = np.where(table["marker"] > 50, "a", "b")
        options = {"truth": "truth", "predicted": "call", "ignore": ["marker"]}
    caption = exhibits(gated(table, cohort="site", **options)[0], "cohorts")["cohort-differences"].caption
    note = paragraphs(gated(table, by="site", **options)[0], "subgroups")
    assert note.startswith("Two subgroups by site of fewer than 5 patients are withheld (8 cases).")
    assert (WITHHELD_COHORT in caption, WITHHELD_SUBGROUPS in note) == (not makes_calls, not makes_calls)


def test_of_the_columns_without_a_gap_the_smallest_p_value_is_given():
    truth, index = list("ab" * 60), np.arange(120)
    table = pd.DataFrame({"truth": truth, "predicted": calls(truth, range(40))})
    # Of the 40 errors the first level has 20, 26 and 22, and of all cases it has half.
    for column, errors in {"sex": 20, "stain": 26, "site": 22}.items():
        table[column] = np.where((index < errors) | (index >= 60 + errors), "x", "y")
    by_class = [
        pd.crosstab(own["stain"], own["truth"] == own["predicted"]) for _, own in table.groupby("truth")
    ]
    adjusted = 3 * StratifiedTable([each.to_numpy() for each in by_class]).test_null_odds().pvalue
    assert finding(analysed(table, by=["sex", "stain", "site"]), "Subgroups") == (
        "After adjustment for class mix, the accuracy of the model did not clearly differ by sex, stain or "
        f"site (smallest adjusted p = {adjusted:.3f})."
    )


@pytest.mark.parametrize(("least", "expected"), [(1, []), (2, ["2 patients"])])
def test_the_methods_name_a_least_size_of_group_only_if_there_is_one(least, expected):
    truth = list("ab" * 10)
    table = pd.DataFrame({"truth": truth, "predicted": calls(truth, range(5)), "site": list("xxyy" * 5)})
    text = methods_paragraphs(analysed(table, by="site", min_patients=least))
    assert "Cochran–Mantel–Haenszel" in text
    assert re.findall("Groups of fewer than (.+?) were not tested", text) == expected
