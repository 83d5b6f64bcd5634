"""What the gate withholds and counts where cohorts, cases, patients and scored cases all differ."""

import numpy as np
import pytest

from clineval.privacy.names import NameFinder, find_surnames
from clineval.privacy.text_rules import Ledger
from clineval.results.doubts import WithheldFinding
from tests.helpers import gated
from tests.privacy.test_patients_and_cases import cases, withheld
from tests.privacy.test_small_groups import shown_groups


def findings(published, kind):
    return [(each.group.name, each.names, dict(each.numbers)) for each in published.get_findings(kind)]


@pytest.fixture(scope="module")
def uneven():
    """Site X has 6 patients, of whom 4 were scored. Site B's ward q has 6, of whom 3 were."""
    in_q = [*[60, 61] * 3, *range(62, 66)]
    table = cases(
        82,
        site=np.repeat(list("XABY"), [8, 30, 42, 2]),
        ward=np.repeat(list("ppqrpqrp"), [8, 10, 10, 10, 20, 10, 12, 2]),
        patient=[0, 0, 1, 1, *range(2, 56), *in_q, *np.repeat(range(70, 76), 2), 80, 81],
    )
    table.loc[[6, 7, 65, 66, 67], "truth"] = None
    marks = {"accuracy@site=A": 0.5, "accuracy@site=B; ward=q": 0.5, "accuracy@site=B; ward=r": 0.5}
    claims = {"accuracy@site=A": 1, "accuracy@site=X": 1}
    return gated(table, cohort="site", by="ward", pass_marks=marks, claims=claims)


def test_a_cohort_is_small_by_its_scored_patients_and_is_counted_with_all_its_cases(uneven):
    published, _ = uneven
    assert [cohort.name for cohort in published.cohorts] == ["A", "B"]
    assert findings(published, WithheldFinding.WITHHELD_COHORTS) == [("", (), {"groups": 2, "cases": 10})]
    assert tuple(published.size) == (72, 62, {"lung": 35, "colon": 34})
    step = published.reading.flow[-1]
    assert (step.remaining, step.unit, step.excluded) == (72, "cases", 10)


def test_a_subgroup_is_small_by_its_scored_patients_and_in_its_own_cohort_alone(uneven):
    published, disclosure = uneven
    in_a = {f"site=A; ward={ward}" for ward in "pqr"}
    assert shown_groups(published) == {"site=A", "site=B", "site=B; ward=p"} | in_a
    assert findings(published, WithheldFinding.WITHHELD_SUBGROUPS) == [
        ("B", ("ward",), {"groups": 2, "cases": 19, "largest": 6})
    ]
    assert withheld(disclosure) == {
        "site=B; ward=q (3 patients)": {"min_patients": 3},
        "site=B; ward=r (6 patients)": {"min_patients": 3},
        "site=X (4 patients)": {"min_patients": 4},
        "site=Y (2 patients)": {"min_patients": 2},
    }


def test_withheld_claims_and_marks_are_counted_apart(uneven):
    assert findings(uneven[0], WithheldFinding.WITHHELD_VERDICTS) == [
        ("", (), {"claims": 1, "pass_marks": 2})
    ]


def test_nothing_of_a_withheld_group_is_left_in_sizes_matrices_or_differences(uneven):
    published, _ = uneven
    second = published.cohorts[1]
    assert [group.name for group in second.subgroups["ward"]] == ["p"]
    assert [group.name for group in second.get_rater("model").subgroups] == ["p"]
    assert {str(place.group) for place in published.matrices} <= shown_groups(published)
    assert {str(group) for pair in published.compared_groups for group in pair} <= shown_groups(published)
    assert {str(row.key.group) for row in published.group_tests if row.is_defined} <= {"site=A; ward=(all)"}


def test_a_readers_withheld_subgroups_are_counted_in_their_cohort_and_take_no_other_raters():
    table = cases(60, site=np.repeat(list("AB"), 30), ward=np.tile(np.repeat(list("pqr"), 10), 2))
    table["Kim"] = table["truth"]
    table["Lee"] = table["truth"].where(~table.index.isin([*range(32, 40), *range(47, 50)]))
    published, _ = gated(table, cohort="site", by="ward", readers=["Kim", "Lee"])
    assert findings(published, WithheldFinding.WITHHELD_OF_RATERS) == [
        ("B", ("Reader 2",), {"groups": 2, "largest": 7})
    ]
    assert not published.get_findings(WithheldFinding.WITHHELD_FOLDS)
    assert [
        "".join(group.name for group in cohort.get_rater(name).subgroups)
        for cohort in published.cohorts
        for name in ("Reader 1", "Reader 2")
    ] == ["pqr", "pqr", "pqr", "r"]
    rows = published.estimates.to_frame().query("group == 'site=B; ward=q'")
    assert {*rows["rater"], *rows["versus"]} == {"", "model", "Reader 1"}


def test_quartiles_are_withheld_where_the_numbers_could_be_dates_or_record_numbers():
    steps = np.arange(21)
    shown = {
        "years": 1900 + 10 * steps,
        "median_of_999": 989 + steps,
        "not_all_whole": 5000 + steps / 2,
        "upper_quartile_of_9999": 9991.5 + steps / 2,
    }
    hidden = {
        "from_1899": 1899 + steps,
        "to_2101": 2081 + steps,
        "median_of_1000": 990 + steps,
        "upper_quartile_of_10000": 9992.5 + steps / 2,
        "negative": -20_000.5 - steps,
    }
    _, disclosure = gated(cases(21, **shown, **hidden), characteristics=[*shown, *hidden])
    assert withheld(disclosure) == {name: {"publish": name} for name in hidden}


def test_placeholders_are_numbered_by_kind_and_pass_over_names_in_use():
    ledger = Ledger(["Free", "never seen"], ["rater 1"])
    asked = [("rater", "x"), ("label", "x"), ("rater", "y"), ("rater", "x"), ("label", "FREE")]
    assert [ledger.judge("Texts", noun, text, text, "rare") for noun, text in asked] == [
        "Rater 2",
        "(withheld label 1)",
        "Rater 3",
        "Rater 2",
        "FREE",
    ]
    found = ledger.disclosure
    assert (found.published, found.released, found.unused) == (
        {"Texts": ["FREE"]},
        ["Free", "never seen"],
        ["never seen"],
    )


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("Jäger", "Jaeger"),
        ("Schröder", "Schroeder"),
        ("Müller", "Mueller"),
        ("Håkon", "Haakon"),
        ("Søren", "Soeren"),
        ("Sæther", "Saether"),
    ],
)
def test_every_letter_that_is_written_out_is_known_both_ways(name, typed):
    assert NameFinder([name]).is_person(typed) and NameFinder([typed]).is_person(name)


def test_our_own_numbers_for_people_name_nobody():
    names = ["Reader 1", "rater_2", "Doctor 13", "Reader 1 aided"]
    assert not any(map(NameFinder(names).is_person, names))
    assert NameFinder(["Reader 1 Kim"]).is_person("reader 1 kim")


def test_a_surname_is_half_of_a_name_or_more_and_nobody_elses():
    assert sorted(find_surnames(["Dr Li", "Dr Okafor", "Ana Sato", "Ben Sato"])) == ["li", "okafor"]


@pytest.mark.parametrize(
    ("identifier", "typed", "is_replaced"),
    [
        ("abcde", "ABCDE", True),
        ("abcd", "abcd", False),
        ("a123", "a123", True),
        ("p53", "p53", False),
        ("54321", "54321", True),
        ("2019", "2019", False),
        ("H306-24", "H306/24", True),
        ("H30-24", "H30/24", False),
        ("ABC-123", "ABC/123", False),
        ("s12.a7.svs", "s12.a7", True),
    ],
)
def test_an_identifier_is_replaced_once_it_is_long_enough_to_point_to_someone(identifier, typed, is_replaced):
    found = NameFinder([], [np.array([identifier])]).replace(f"see {typed} here", lambda text: "*")
    assert found == f"see {'*' if is_replaced else typed} here"


def test_the_mean_of_aided_reads_is_withheld_with_one_readers_and_the_unaided_mean_stays():
    table = cases(45, ward=np.repeat(list("pqr"), 15))
    table = table.assign(Kim=table["truth"], Lee=table["truth"], Kim_ai=table["truth"])
    table["Lee_ai"] = table["truth"].where(table.index < 32)
    published, _ = gated(table, by="ward", readers=["Kim", "Lee"], aided={"Kim": "Kim_ai", "Lee": "Lee_ai"})
    rows = published.estimates.to_frame().query("versus == '' and metric == 'accuracy'")
    groups = {name: set(rows.loc[rows["rater"] == name, "group"]) for name in ("aided", "readers")}
    assert "ward=r" in groups["readers"] - groups["aided"] and "ward=q" in groups["aided"]


def test_the_cohort_of_the_target_mix_is_named_by_its_placeholder():
    table = cases(20, site=np.repeat(["North", "20240131"], 10))
    published, _ = gated(table, cohort="site", target_mix="20240131")
    assert published.target_cohort == published.cohorts[0].name == "(withheld level 1)"
