"""Findings that the two studies do not raise, on tables small enough to count by hand."""

import numpy as np
import pandas as pd

import clineval
from tests.helpers import limits, row, tidy
from tests.printed.reading import assert_says
from tests.printed.textbook import clopper_pearson


def findings(columns, **options):
    """Each letter of a column's text is a case."""
    table = pd.DataFrame({name: list(values) for name, values in columns.items()})
    return " ".join(clineval.evaluate(table, replicates=50, **options).findings())


def test_worse_than_guessing_with_a_class_never_found_and_one_only_predicted():
    said = findings({"truth": "aaaaaaabbbcc", "predicted": "aaaabbzbzaab"})
    wording = "The accuracy of the model was not above the majority-class baseline ({ci}; baseline {})."
    assert_says(said, wording, 5 / 12, clopper_pearson(5, 12), 7 / 12)
    assert_says(said, "The sensitivity of the model was zero for c (0 of 2 cases).")
    assert_says(said, "The model made 2 predictions of z, which had no true case.")
    wording = (
        "Every class had fewer than 10 cases. The smallest class, c, had two cases, "
        "so one case changes balanced accuracy by {} percentage points."
    )
    assert_says(said, wording, 100 / (3 * 2))


def test_probabilities_that_are_absent_or_zero():
    p = np.array([0.9, 0.8, 0, np.nan, np.nan, 0.3, 0.2, 0.6, 0.4, 0.7])
    said = findings({"truth": "aaaabbbccc", "p_a": p, "p_b": 1 - p})
    assert_says(said, "The model had no output for c (3 cases).")
    assert_says(said, "The model gave no probabilities for 2 of 10 cases")
    assert_says(said, "The true class sometimes had a probability at or near 0 (1 case for the model).")


def test_the_share_of_a_gap_that_the_class_mix_explains():
    # Internal: 7/8 of a and 1/2 of b are right. External: 3/4 and 1/6, which with the internal mix is 0.633.
    columns = {
        "truth": "aaaaaaaabb" + "aaaabbbbbb",
        "predicted": "aaaaaaabba" + "aaabbaaaaa",
        "site": ["internal"] * 10 + ["external"] * 10,
        "patient": "ABCDEFGHIJ" + "ABMNOPQRST",
    }
    said, reweighted = findings(columns, cohort="site", target_mix="internal"), 0.8 * 3 / 4 + 0.2 * 1 / 6
    wording = (
        "In external, reweighting to the class mix of internal changed accuracy from {} to {} "
        "(difference {ci})."
    )
    table = pd.DataFrame({name: list(values) for name, values in columns.items()})
    found = tidy(table, cohort="site", target_mix="internal", replicates=50)
    effect = row(found, "mix_effect", group="site=external", view="target")
    assert_says(said, wording, 0.4, reweighted, np.array([reweighted - 0.4, *limits(effect)]))
    assert_says(said, "Unadjusted accuracy was {counted} in internal", 0.8, clopper_pearson(8, 10), 8, 10)
    assert_says(said, "Two patients had cases in more than one cohort")


def test_the_winner_of_several_models():
    columns = {"truth": "aaaaaabbbb", "x": "aaabbbbbaa", "y": "aaaaabbbba", "z": "aaaabbbbaa"}
    options = {"models": {name: {"predicted": name} for name in "xyz"}, "select_by": "accuracy"}
    said = findings(columns, **options)
    table = pd.DataFrame({name: list(values) for name, values in columns.items()})
    corrected = row(tidy(table, replicates=50, **options), "accuracy", view="bias_corrected")
    assert corrected["estimate"] < 0.8
    wording = (
        "The accuracy of y was {} before and {ci} after correction for its selection among three models."
    )
    assert_says(said, wording, 0.8, corrected["estimate"], limits(corrected))


def test_agreement_without_a_reference():
    # They agree on 8 of 10. Their pooled mix is 0.6 and 0.4, so chance agreement is 0.52.
    said = findings({"one": "aaaaaabbbb", "two": "aaaaababbb"}, readers=["one", "two"])
    assert_says(said, "Fleiss' kappa among the two readers was {} (", (0.8 - 0.52) / (1 - 0.52))


def test_small_subgroups_are_counted_in_patients():
    columns = {"truth": "aabbaabb", "predicted": "abbbaaab", "sex": "FFFFMMMM", "patient": "AABCDEFG"}
    wording = "too few patients to exclude a difference for sex = F ({} patients) and sex = M ({} patients)."
    assert_says(findings(columns, by="sex"), wording, 3, 4)
