"""The counts of the flow diagram, and the medians in the table of characteristics."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from clineval.results.reading import FlowStep
from tests.document.building import printed
from tests.document.one_topic import analysed, calls, exhibits, labels
from tests.helpers import gated

TRUTH = list("ab" * 20)
SITES = np.repeat(list("uvwx"), 10)


def flow_of(results):
    """The text of each box, followed by that of the exclusions on the way to it."""
    return " ".join(labels(exhibits(results, "participants")["flow"]))


def first(count, values=TRUTH):
    return [value if at < count else None for at, value in enumerate(values)]


@pytest.fixture(scope="module")
def slides():
    """Seven patients, of whom the fifth has two diagnoses. Two slides of the other stain are not alone."""
    truth = list("aaaabbbbabab")
    patients = [1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 7]
    return pd.DataFrame(
        {
            "slide": range(12),
            "truth": truth,
            "predicted": truth,
            "patient": patients,
            "stain": list("xyxxxxxyxxxx"),
        }
    )


@pytest.mark.parametrize(("models", "lost"), [("m", "2 records"), ("mn", "4 entries")])
def test_rows_left_out_of_cases_that_remain_are_counted_as_what_they_are(slides, models, lost):
    table = pd.concat([slides.assign(model=name) for name in models])
    rater = {"rater": "model"} if len(models) > 1 else {"ignore": ["model"]}
    results = analysed(table, case="slide", unit="patient", patient="patient", where=["stain=x"], **rater)
    assert flow_of(results).startswith(
        "7 cases 8 cases with 10 records Records combined into one for each patient "
        "Includes 1 scored again, for another diagnosis or cohort "
        f"{lost} of the remaining cases left out: stain is not x Analysed 8 cases from 7 patients"
    )


def test_where_cases_cannot_be_counted_before_combining_each_step_counts_its_own_rows(slides):
    results = analysed(slides, case="slide", unit="patient", patient="patient")
    steps = (
        FlowStep("Rows read", 30, "rows"),
        FlowStep("stain is not x", 24, "rows", excluded=6),
        FlowStep("Rows matched", 12, "cases"),
        FlowStep("Records combined", 8, "cases", combines=True),
    )

    def flow(steps):
        return flow_of(replace(results, reading=replace(results.reading, flow=steps)))

    end = "12 records 8 cases Records combined Analysed 8 cases from 7 patients Model: 8 correct"
    assert flow(steps) == f"30 entries 24 entries 6 excluded stain is not x {end}"
    assert flow((FlowStep("Rows read", 24, "rows"), *steps[2:])) == end


def test_the_readers_of_many_cohorts_are_counted_over_them_all():
    table = pd.DataFrame({"truth": TRUTH, "predicted": calls(TRUTH, [0]), "site": SITES})
    table = table.assign(lee=first(25, calls(TRUTH, [1])), kim=first(15, calls(TRUTH, [2])))
    assert flow_of(analysed(table, readers=["lee", "kim"], predicted="predicted", cohort="site")).endswith(
        "Cohort x: 10 cases Read by 2 readers 25 cases 15 to 25 cases each 15 not read"
    )


def test_cohorts_beyond_twenty_are_counted_together():
    truth = list("ab" * 23)
    sites = [f"s{at // 2:02}" for at in range(46)]
    text = flow_of(analysed(pd.DataFrame({"truth": truth, "predicted": truth, "site": sites}), cohort="site"))
    assert text.count("Cohort s") == 20
    assert text.endswith("Cohort s19: 2 cases 3 more, 6 cases")


def test_many_cohorts_without_a_reference_count_only_the_cases_that_were_compared():
    table = pd.DataFrame({"lee": TRUTH, "kim": first(37, calls(TRUTH, [0])), "site": SITES})
    shown = analysed(table, readers=["lee", "kim"], cohort="site", metrics=["fleiss_kappa"])
    assert flow_of(shown) == (
        "40 cases Compared Cohort u: 10 cases Cohort v: 10 cases Cohort w: 10 cases Cohort x: 7 cases "
        "3 excluded Fewer than two diagnoses"
    )
    assert printed(exhibits(shown, "participants")["characteristics"]) == [["Cases", *["10"] * 4]]


def medians(results):
    table = exhibits(results, "participants")["characteristics"]
    (row,) = (row for row in printed(table) if row[0] == "Median (IQR)")
    return row[1:]


def with_values(**by_site):
    parts = [pd.DataFrame({"site": site, "value": values}) for site, values in by_site.items()]
    table = pd.concat(parts, ignore_index=True)
    truth = np.resize(["a", "b"], len(table))
    return table.assign(truth=truth, predicted=truth)


def test_small_medians_get_three_figures_by_the_quartile_that_is_furthest_from_zero():
    table = with_values(
        a=np.linspace(-44, 4, 21),
        b=np.linspace(-0.9, 0.22, 21),
        c=np.linspace(1, 5, 21),
        d=np.linspace(4, 12, 21),
        e=np.linspace(-20, 4, 21),
        f=[0] * 20 + [3],
        g=[np.nan] * 21,
    )
    assert medians(analysed(table, cohort="site", characteristics=["value"])) == [
        "−20.0 (−32.0 to −8.0)",
        "−0.340 (−0.620 to −0.060)",
        "3.00 (2.00, 4.00)",
        "8.0 (6.0, 10.0)",
        "−8.0 (−14.0 to −2.0)",
        "0.0 (0.0, 0.0)",
        "NA",
    ]


def test_a_median_of_a_few_patients_is_withheld_beside_one_that_is_not():
    table = with_values(a=np.linspace(10, 50, 21), b=[11.5, 12.5, *[np.nan] * 19])
    results = gated(table, cohort="site", characteristics=["value"])[0]
    assert medians(results) == ["30.0 (20.0, 40.0)", "withheld"]
