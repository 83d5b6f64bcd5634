"""Runs, folds, subgroups and characteristics in cohorts that differ in what they have, by hand."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.document.building import methods_paragraphs, printed
from tests.document.one_topic import analysed, calls, exhibits, finding, labels, plain
from tests.document.spelled import labels_of


def slides(size, errors, first=0, **columns):
    """Two slides for each patient, of the classes a, a and b in turn. These slides are called wrongly."""
    number = first + np.arange(size)
    truth = np.resize(list("aaaabb"), size)
    return pd.DataFrame(
        {"case": number, "patient": number // 2, "truth": truth, "predicted": calls(truth, errors), **columns}
    )


def bare(text):
    """The text without its confidence intervals."""
    text = re.sub(r"\((\d+% CI )?[−\d.]+(,| to) [−\d.]+; ", "(", plain(text))
    return re.sub(r" \((\d+% CI )?[−\d.]+(,| to) [−\d.]+\)", "", text)


def lines(table, width=None):
    return [" ".join(filter(None, map(bare, cells[:width]))) for cells in printed(table)]


COLUMNS = {name: name for name in ("case", "patient", "truth", "predicted")}


# Runs and folds


@pytest.fixture(scope="module")
def runs():
    """In the East, old has two runs and new three. In the West new has two, one of which lacks cases."""
    east = {"old": (42, 30), "new": (3, 6, 12)}
    parts = [
        slides(60, range(errors), site="East", rater=model, run=run)
        for model, counts in east.items()
        for run, errors in enumerate(counts, 1)
    ]
    parts += [
        slides(40, range(4), 60, site="West", rater="new", run=1),
        slides(30, range(9), 60, site="West", rater="new", run=2),
    ]
    return analysed(pd.concat(parts), rater="rater", run="run", cohort="site", lead="new", **COLUMNS)


def test_each_model_in_each_cohort_has_its_own_runs_spread_and_ensemble(runs):
    table = exhibits(runs, "runs")["runs"]
    # Where two runs disagree, their ensemble names no class.
    assert lines(table) == [
        *("Run 1 60 57/60 0.950", "Run 2 60 54/60 0.900", "Run 3 60 48/60 0.800"),
        *("Mean of 3 runs 60 53/60 0.883", "SD 0.076", "Range 0.800 to 0.950", "Ensemble 60 54/60 0.900"),
        *("Run 1 60 18/60 0.300", "Run 2 60 30/60 0.500"),
        *("Mean of 2 runs 60 24/60 0.400", "SD 0.141", "Range 0.300 to 0.500", "Ensemble 60 18/60 0.300"),
        *("Run 1 40 36/40 0.900", "Run 2 30 21/30 0.700"),
        *("Mean of 2 runs 40 0.800", "SD 0.141", "Range 0.700 to 0.900", "Ensemble 40 31/40 0.775"),
    ]
    assert "Runs with different cases also differ for that reason." in table.caption
    assert bare(finding(runs, "Runs")) == (
        "Across three runs, the accuracy of new ranged from 0.800 to 0.950 (SD 0.076) in cohort East. "
        "Across two runs, the accuracy of new ranged from 0.700 to 0.900 (SD 0.141) in cohort West. "
        "The accuracy of their ensemble was 0.900 in cohort East and 0.775 in cohort West."
    )


def test_a_cohorts_figure_of_runs_has_only_its_own_runs_and_models(runs):
    west = exhibits(runs, "runs")["runs-forest"]
    labels = [text for text in labels_of(west.chart) if text[0] in "CRME"]
    assert labels == ["Run 1", "Run 2", "Mean", "Ensemble", "Cohort West"]
    assert west.caption.startswith("Each run of new in cohort West,")


def test_the_methods_give_the_range_of_runs_and_only_what_was_done_with_them(runs):
    text = methods_paragraphs(runs)
    assert "are means over 2 to 3 runs" in text and "A case's score was its mean over runs." in text
    assert "Comparisons use the difference of the means" in text
    assert "pairs of runs" not in text and "Subgroups were formed" not in text


@pytest.mark.parametrize("lead", ["steady", "unsteady"])
def test_a_difference_of_either_sign_is_held_against_the_wider_spread_in_its_own_cohort(lead):
    errors = {
        "East": {"steady": (0, 2), "unsteady": (50, 52)},
        "West": {"steady": (0, 2), "unsteady": (10, 70)},
    }
    table = pd.concat(
        slides(120, range(count), 200 * (site == "West"), site=site, rater=model, run=run)
        for site, models in errors.items()
        for model, counts in models.items()
        for run, count in enumerate(counts)
    )
    results = analysed(table, rater="rater", run="run", cohort="site", lead=lead, **COLUMNS)
    pair, gap = ("steady and unsteady", "0.325") if lead == "steady" else ("unsteady and steady", "−0.325")
    text = finding(results, "Comparison of models")
    assert text.count("within the range") == 1 and text.endswith(
        f"The difference in accuracy between {pair} was within the range between runs in cohort West ({gap}; "
        "runs of unsteady, 0.417 to 0.917). Retraining could therefore change the ranking."
    )


@pytest.mark.parametrize(("errors", "is_within"), [((10, 28), True), ((14, 40), True), ((11, 28), False)])
def test_a_difference_that_equals_the_range_of_the_runs_is_no_larger_than_it(errors, is_within):
    table = pd.concat(
        slides(120, range(count), rater=model, run=run)
        for model, counts in {"steady": (0, 2), "unsteady": errors}.items()
        for run, count in enumerate(counts)
    )
    text = finding(analysed(table, rater="rater", run="run", **COLUMNS), "Comparison of models")
    assert text.startswith("Accuracy was higher for steady than for unsteady")
    assert ("was within the range between runs" in text) == is_within


@pytest.fixture(scope="module")
def folds():
    """Old split patients into two folds. In the East, new split slides into three, parting two pairs."""
    parts = [
        slides(60, range(12), site="East", rater="old", fold=np.repeat([1, 2], [20, 40])),
        slides(60, [0, 1, 2, 12, 13, 40], site="East", rater="new", fold=np.repeat([1, 2, 3], [11, 20, 29])),
        slides(40, range(5), 60, site="West", rater="old", fold=np.repeat([1, 2], [10, 30])),
        slides(40, [0, 39], 60, site="West", rater="new", fold=np.repeat([1, 2], [32, 8])),
    ]
    return analysed(pd.concat(parts), rater="rater", fold="fold", cohort="site", lead="new", **COLUMNS)


def test_each_model_in_each_cohort_has_its_own_folds_whose_mean_is_not_the_pooled_result(folds):
    table = exhibits(folds, "runs")["folds"]
    assert lines(table) == [
        *("Fold 1 11 8/11 0.727", "Fold 2 20 18/20 0.900", "Fold 3 29 28/29 0.966"),
        *("Mean of 3 folds 0.864", "SD 0.123", "Range 0.727 to 0.966", "Pooled 60 54/60 0.900"),
        *("Fold 1 20 8/20 0.400", "Fold 2 40 40/40 1.000"),
        *("Mean of 2 folds 0.700", "SD 0.424", "Range 0.400 to 1.000", "Pooled 60 48/60 0.800"),
        *("Fold 1 32 31/32 0.969", "Fold 2 8 7/8 0.875"),
        *("Mean of 2 folds 0.922", "SD 0.066", "Range 0.875 to 0.969", "Pooled 40 38/40 0.950"),
        *("Fold 1 10 5/10 0.500", "Fold 2 30 30/30 1.000"),
        *("Mean of 2 folds 0.750", "SD 0.354", "Range 0.500 to 1.000", "Pooled 40 35/40 0.875"),
    ]
    assert "With several runs" not in table.caption
    assert finding(folds, "Folds") == (
        "Across three folds, the accuracy of new ranged from 0.727 to 0.966 (SD 0.123) in cohort East. "
        "Across two folds, the accuracy of new ranged from 0.875 to 0.969 (SD 0.066) in cohort West."
    )
    assert "one of 2 to 3 folds, and the folds' predictions were pooled." in methods_paragraphs(folds)


def test_patients_across_folds_are_found_for_the_one_model_and_cohort_that_has_them(folds):
    assert finding(folds, "Patients in several folds").startswith(
        "In cohort East, for new, 2 patients had cases in different folds (4 cases in all). These patients"
    )


def test_a_patient_is_across_folds_if_one_run_parted_their_cases_though_one_has_no_diagnosis():
    table = pd.concat(
        slides(24, [0], run=run, fold=np.repeat([1, 2], [first, 24 - first]))
        for run, first in ((1, 12), (2, 13))
    )
    table.loc[table["case"] == 12, "truth"] = None
    assert finding(
        analysed(table, run="run", fold="fold", **COLUMNS), "Patients in several folds"
    ).startswith("For the model, 1 patient had cases in different folds (2 cases in all).")


# Subgroups


@pytest.fixture(scope="module")
def subgroups():
    """New fails on scanner Q in the West alone. Old fails on scanner P everywhere."""
    parts = []
    for site, sizes, first, errors in (
        ("East", [60, 58, 24], 0, [0, 2, 4, 62, 64, 66, 120]),
        ("West", [24, 36, 72], 200, [0, *range(24, 51)]),
    ):
        size = sum(sizes)
        columns = {
            "site": site,
            "scanner": np.repeat(list("PQR"), sizes),
            "sex": np.resize(list("FFFFMMFFMMMMMMFFFF"), size),
            "age": 30.0 + first / 10 + (np.arange(size) // 2) ** 2 / 100,
        }
        parts.append(slides(size, range(20), first, rater="old", **columns))
        parts.append(slides(size, errors, first, rater="new", **columns))
    table = pd.concat(parts, ignore_index=True)
    table.loc[table["case"].between(260, 271), "truth"] = None
    table.loc[table["case"].between(0, 13), "age"] = None
    options = {"rater": "rater", "cohort": "site", "lead": "new", "by": ["sex", "scanner"]}
    return table, analysed(
        table, characteristics=["age"], excluded={"No consent": 7, "Blurred": 2}, **options, **COLUMNS
    )


def test_subgroups_count_scored_patients_and_have_their_own_cohorts_test(subgroups):
    shown = exhibits(subgroups[1], "subgroups")
    assert lines(shown["subgroups"], 4) == [
        *("F 39 2 76/78", "M 32 2 59/64", "P 30 2 57/60", "Q 29 2 55/58", "R 12 2 23/24"),
        *("F 34 2 54/68", "M 26 2 38/52", "P 12 2 23/24", "Q 18 2 9/36", "R 30 2 60/60"),
    ]
    p_values = [cells[-1] for cells in printed(shown["subgroups"])]
    assert [at for at, text in enumerate(p_values) if text] == [0, 2, 5, 7]
    assert [at for at, text in enumerate(p_values) if "<" in text] == [7]
    assert lines(shown["subgroup-differences"], 3) == [
        *("F minus M 142 0.052", "P minus Q 118 0.002", "P minus R 84 −0.008", "Q minus R 82 −0.010"),
        *("F minus M 120 0.063", "P minus Q 60 0.708", "P minus R 84 −0.042", "Q minus R 96 −0.750"),
    ]
    sizes = [int(text[4:]) for text in labels(shown["subgroup-forest"]) if text.startswith("n = ")]
    assert sizes == [142, 78, 64, 60, 58, 24, 120, 68, 52, 24, 36, 60]


def test_the_gap_is_that_of_the_leading_model_in_the_cohort_that_has_it(subgroups):
    text = bare(finding(subgroups[1], "Subgroups"))
    assert text.startswith(
        "After adjustment for class mix, the accuracy of new differed among three subgroups by scanner, most "
        "clearly between scanner = R and Q in cohort West (adjusted p < 0.001). In cohort West, unadjusted "
        "accuracy was 1.000 (60 of 60) for scanner = R and 0.250 (9 of 36) for Q. After adjustment for class "
        "mix, the accuracy of new did not clearly differ by sex or scanner in cohort East (smallest "
        "adjusted p = "
    )
    assert "class mix, the accuracy of new did not clearly differ by sex in cohort West (adjusted p" in text
    # Thirty patients are enough, and a subgroup at either end of a gap is not too small to tell.
    assert text.endswith(
        "In cohort East, there were too few patients to exclude a difference for scanner = Q (29 patients) "
        "and scanner = R (12 patients). In cohort West, there were too few patients to exclude a difference "
        "for sex = M (26 patients) and scanner = P (12 patients)."
    )


def test_each_model_has_its_own_test_between_cohorts(subgroups):
    _, results = subgroups
    assert bare(finding(results, "Cohorts")) == (
        "After adjustment for class mix, the accuracy of new was higher in cohort East than in cohort West "
        f"(p < 0.001). The unadjusted difference, East minus West, was {135 / 142 - 92 / 120:.3f}. "
        "Unadjusted accuracy was 0.951 (135 of 142) in cohort East and 0.767 (92 of 120) in cohort West."
    )
    table = exhibits(results, "cohorts")["cohorts"]
    assert lines(table, 2) == ["East 135/142", "West 92/120", "East 122/142", "West 100/120"]
    assert [plain(cells[-1])[:1] for cells in printed(table)] == ["<", "", "0", ""]
    assert "Holm" not in table.caption and "Holm" in exhibits(results, "subgroups")["subgroups"].caption
    text = methods_paragraphs(results)
    assert "Subgroups were formed by sex and scanner, within each cohort." in text
    assert "Accuracy was compared between cohorts and between subgroups by" in text


def test_characteristics_are_of_the_scored_cases_of_each_cohort(subgroups):
    table, results = subgroups
    scored = [own for _, own in table.query("rater == 'new'").dropna(subset="truth").groupby("site")]
    rows = {cells[0]: cells[1:] for cells in printed(exhibits(results, "participants")["characteristics"])}
    expected = {"Patients": ["71", "60"], "Cases": ["142", "120"], "(missing)": ["14 (9.9%)", "0 (0.0%)"]}
    for column in ("sex", "scanner", "truth"):
        for level in set(table[column].dropna()):
            flags = [own[column] == level for own in scored]
            expected[level] = [f"{each.sum()} ({each.mean():.1%})" for each in flags]
    expected["Median (IQR)"] = [
        "{:.1f} ({:.1f}, {:.1f})".format(*own["age"].quantile([0.5, 0.25, 0.75])) for own in scored
    ]
    assert {name: list(map(plain, cells)) for name, cells in rows.items()} == expected


def test_the_flow_parts_the_cases_considered_entered_and_scored(subgroups):
    figure = exhibits(subgroups[1], "participants")["flow"]
    assert labels(figure) == [
        *("283 cases considered", "274 cases", "9 excluded", "No consent: 7", "Blurred: 2"),
        *("Cohort East", "142 cases from 71 patients", "Analysed", "142 cases from 71 patients"),
        *("new: 135 correct, 7 incorrect", "old: 122 correct, 20 incorrect"),
        *("Cohort West", "132 cases from 66 patients", "Analysed", "120 cases from 60 patients"),
        *(
            "new: 92 correct, 28 incorrect",
            "old: 100 correct, 20 incorrect",
            "12 excluded",
            "No reference diagnosis",
        ),
    ]
    assert figure.caption == "Cases considered, excluded and analysed."


def test_many_cohorts_are_listed_by_their_scored_cases_with_the_exclusions_of_them_all():
    table = slides(48, [0], site=np.repeat(list("ABCD"), 12))
    table.loc[[0, 1, 46], "truth"] = None
    figure = exhibits(analysed(table, cohort="site", **COLUMNS), "participants")["flow"]
    assert labels(figure)[1:] == [
        *("Analysed", "Cohort A: 10 cases from 5 patients", "Cohort B: 12 cases from 6 patients"),
        *("Cohort C: 12 cases from 6 patients", "Cohort D: 11 cases from 6 patients"),
        *("3 excluded", "No reference diagnosis"),
    ]


def test_patients_in_several_cohorts_count_once_however_many_cases_and_cohorts_they_have():
    table = slides(48, [0], site=np.repeat(list("ABC"), 16))
    table["patient"] = table["patient"].replace({9: 0, 18: 0, 19: 1})
    results = analysed(table, cohort="site", **COLUMNS)
    assert finding(results, "Patients in several cohorts").startswith(
        "Two patients had cases in more than one"
    )
    methods = methods_paragraphs(results)
    assert "Cohorts were analysed separately." in methods and "No patient was in more" not in methods


@pytest.mark.parametrize("count", [6, 7])
def test_more_than_six_subgroups_are_each_set_against_the_largest(count):
    wards = np.repeat(list("ABCDEFG"), [10, 12, 16, 10, 10, 10, 10])[: 68 + 10 * (count - 6)]
    results = analysed(slides(len(wards), [0, 20], ward=wards), by=["ward"], **COLUMNS)
    names = [cells[0] for cells in printed(exhibits(results, "subgroups")["subgroup-differences"])]
    assert len(names) == 15 if count == 6 else names == [f"{ward} minus C" for ward in "ABDEFG"]


@pytest.mark.parametrize(
    ("level", "claim"),
    [
        (0.95, "did not clearly differ by sex (p = 0.055)"),
        (
            0.9,
            "was higher for sex = M than for F (p = 0.055). Unadjusted accuracy was 0.860 (43 of 50) for "
            "sex = M and 0.700 (35 of 50) for F",
        ),
    ],
)
def test_the_test_between_subgroups_follows_the_confidence_level(level, claim):
    # Of 50 cases each, 15 and 7 are wrong. Chi-square is 99 * 400**2 / (50 * 50 * 22 * 78), or 3.69.
    table = slides(100, [], sex=np.repeat(["F", "M"], 50)).assign(truth="a", patient=range(100))
    table["predicted"] = calls(table["truth"], [*range(15), *range(50, 57)])
    text = bare(finding(analysed(table, by=["sex"], level=level, **COLUMNS), "Subgroups"))
    assert text == f"After adjustment for class mix, the accuracy of the model {claim}."


def test_rivals_stand_on_their_own_side_of_a_leading_model_that_is_not_the_first():
    errors = {"best": 0, "worst": 58, "chosen": 24, "alike": 26, "weak": 54}
    table = pd.concat(slides(120, range(count), rater=name) for name, count in errors.items())
    assert finding(analysed(table, rater="rater", lead="chosen", **COLUMNS), "Comparison of models") == (
        "The accuracy of chosen did not clearly differ from that of alike. "
        "The accuracy of chosen was lower than that of best. "
        "The accuracy of chosen was higher than that of weak and worst."
    )
