"""The order of the doctors, those left out, and why there may be no comparison with them."""

import pandas as pd
import pytest

import clineval
from tests.document.building import by_name
from tests.document.one_topic import analysed, exhibits, finding, paragraphs
from tests.helpers import gated
from tests.printed import drawn

OPTIONS = {"truth": "truth", "probabilities": "p_{}", "referred_by": "doctor"}
TOPIC = "Comparison with the referring doctors"
RISKS = [0.9, 0.8, 0.7, 0.6, 0.5, 0.5, 0.4, 0.3, 0.2, 0.1]
LENIENT, MIDDLING, STRICT, NEVER = "c-cbcbbcb-", "c-cb-cb-b-", "c-b-b--b--", "----------"


def seen(**doctors):
    """Each doctor's cases by falling risk: c is a cancer, b is benign, and a dash was not referred."""
    names = {"c": "cancer", "b": "benign", "-": ""}
    rows = [
        {"doctor": doctor, "truth": names[letter], "p_cancer": risk}
        for doctor, letters in doctors.items()
        for letter, risk in zip(letters, RISKS, strict=False)
    ]
    return pd.DataFrame(rows)


def of_strict_doctor(results, metric="cases_found"):
    rows = results.estimates.to_frame().query("view == 'contraction' and group == '' and versus == ''")
    return rows[rows["metric"] == metric].set_index("rater")


def test_doctors_stand_from_the_most_lenient_down_to_one_who_referred_nobody():
    table = seen(Strict=STRICT, Never=NEVER, Middling=MIDDLING, Lenient=LENIENT)
    rows = by_name(exhibits(analysed(table, **OPTIONS), "referrals")["referrals"]).values()
    assert [row["Referred n/N"] for row in rows] == ["8/10", "6/10", "4/10", "0/10", "10/30"]
    # The lenient doctor's first six referrals hold three cancers, and the first four two and a half.
    found = [row["Found per 1000 seen Model"].split(" ")[0] for row in rows]
    assert found == ["", "300", "250", "0", "183"]


def test_the_most_lenient_doctor_is_first_in_each_cohort_whatever_their_numbers():
    east = seen(Lee=LENIENT, Kim=STRICT).assign(site="East")
    west = seen(Lee=STRICT, Kim=MIDDLING, Few="c-b").assign(site="West")
    results = analysed(pd.concat([east, west]), cohort="site", **OPTIONS)
    rows = by_name(exhibits(results, "referrals")["referrals"])  # the last, of the West
    assert [row["Referred n/N"] for row in rows.values()] == ["6/10", "4/10"]
    assert list(rows) == ["Doctor 3", "Doctor 2"]  # numbered by their share in both cohorts
    assert paragraphs(results, "referrals").endswith(
        "(contraction). Left out in cohort West for having seen too few patients: 1 doctor, with 3 cases."
    )


def test_doctors_left_out_of_a_study_without_cohorts_are_counted():
    results = analysed(seen(Lee=LENIENT, Kim=STRICT, Few="c-b", Fewer="b-"), **OPTIONS)
    assert paragraphs(results, "referrals").endswith(
        "Left out for having seen too few patients: 2 doctors, with 5 cases."
    )


def test_the_reason_for_no_comparison_is_the_one_that_holds():
    start = "No comparison with the doctors was possible: "
    nobody_referred = analysed(seen(Lee=NEVER, Kim=NEVER, Few="c-b"), **OPTIONS)
    assert finding(nobody_referred, TOPIC) == start + "none who saw 5 patients or more referred any."
    table = seen(Lee=LENIENT, Kim=STRICT).drop(columns="p_cancer").assign(reader="benign")
    no_model = analysed(table, truth="truth", readers=["reader"], referred_by="doctor")
    assert finding(no_model, TOPIC) == start + "it needs a model, and two doctors who each saw 5 patients."


def test_a_model_that_scores_all_cases_alike_chooses_by_lot_and_raises_no_doubt():
    results = analysed(seen(Lee=LENIENT, Kim=STRICT).assign(p_cancer=0.5), **OPTIONS)
    assert of_strict_doctor(results).loc["model", "estimate"] == pytest.approx(4 / 8 * 4 / 10)
    assert "unfair" not in finding(results, TOPIC)


def test_a_model_with_runs_has_their_mean_and_says_so():
    once = seen(Lee=LENIENT, Kim=STRICT).assign(case=range(20))
    table = pd.concat([once.assign(run=1), once.assign(run=2, p_cancer=1 - once["p_cancer"])])
    rows = of_strict_doctor(analysed(table, case="case", run="run", **OPTIONS))
    # From the lowest risk up, the first four referrals hold one cancer and half of another.
    assert rows.loc["model", "estimate"] == pytest.approx((0.25 + 0.15) / 2)
    assert rows["note"].to_dict() == {"doctors": "", "model": "mean of 2 runs"}


def test_raw_scores_for_several_classes_rank_by_the_highest_and_are_not_added():
    table = seen(Lee="ccbb--", Kim="cb----").drop(columns="p_cancer")
    table.loc[1, "truth"] = "sarcoma"
    # By their sums, the two benign cases would come first.
    table = table.assign(s_cancer=[5, 0, 4, 4, 1, 1] * 2, s_sarcoma=[0, 5, 4, 4, 1, 1] * 2, s_benign=2)
    options = OPTIONS | {"probabilities": "s_{}", "scale": "score", "referred_for": ["cancer", "sarcoma"]}
    assert of_strict_doctor(analysed(table, **options)).loc["model", "estimate"] == pytest.approx(2 / 6)


def test_the_figure_shows_the_model_that_was_asked_for():
    table = seen(Lee=LENIENT, Kim=STRICT)
    table["q_cancer"] = 1 - table["p_cancer"]
    models = {"first": {"probabilities": "p_{}"}, "second": {"probabilities": "q_{}"}}
    result = clineval.evaluate(
        table, truth="truth", models=models, referred_by="doctor", replicates=20, metrics=["accuracy"]
    )
    for rater, found in {"first": 250, "second": 150}.items():
        (axes,) = result.plot("referrals", rater=rater).axes
        assert drawn.curve(axes, "The model, by contraction")[:, 1] == pytest.approx([400, found])


def test_single_doctors_withheld_in_one_cohort_are_mentioned():
    east = seen(Lee=LENIENT, Kim=STRICT).assign(site="East")
    west = seen(Ito=LENIENT, Roy=STRICT, Few="c-b").assign(site="West")
    note = "Results of single doctors are withheld"
    both = gated(pd.concat([east, west]), cohort="site", **OPTIONS)[0]
    assert note in paragraphs(both, "referrals")
    assert note not in paragraphs(gated(east, **OPTIONS)[0], "referrals")
