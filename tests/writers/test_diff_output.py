"""What `clineval diff` prints of two folders whose results are made by hand."""

from math import inf, nan
from textwrap import dedent

import pandas as pd
import pytest
from click.testing import CliRunner

from clineval.cli import main
from clineval.report.blocks import Paragraph
from clineval.results.finished import Withheld
from clineval.writers.cells import format_rows
from clineval.writers.diff import compare_folders
from clineval.writers.excel import frame_to_xlsx
from clineval.writers.folder import stage_output
from clineval.writers.keys import READERS, WITHHELD, build_people_key, build_placeholder_key
from clineval.writers.record import GroupKey
from clineval.writers.results_csv import write_results
from tests.writers.samples import record
from tests.writers.test_results_and_diff import results, tables

DOUBT = "so readers with the same number may not be the same people."


def write(path, rows=({},), options=(), private=(), **recorded):
    described = record(dict(options), 1, "a" * 64).model_copy(update=recorded)
    with stage_output(path, described, dict(private)) as staging:
        write_results(results(*rows), staging / "results.csv")
    return path


def write_both(folder, rows, **recorded):
    """A pair in a row is its old value and its new one."""

    def take(side):
        return [{key: v[side] if isinstance(v, tuple) else v for key, v in row.items()} for row in rows]

    return write(folder / "old", take(0), **recorded), write(folder / "new", take(1), **recorded)


def compare(folder, rows, limit=12, **recorded):
    return tables(compare_folders(*write_both(folder, rows, **recorded), limit=limit))


def names(table):
    return [row[0] for row in table.rows]


def said(old, new):
    return [block.text for block in compare_folders(old, new) if isinstance(block, Paragraph)]


def run_diff(*arguments):
    done = CliRunner().invoke(main, ["diff", *map(str, arguments)])
    assert done.exit_code == 0, done.output
    return done.output


def test_the_whole_output(tmp_path):
    def rows(accuracy, right, kappa, lung, ratio, site, benefit):
        counts = {"numerator": right, "denominator": 200}
        return [
            {"estimate": accuracy, "conf_low": 0.7, "conf_high": 0.86, "p_value": 0.0123, **counts},
            {"metric": "balanced_accuracy", "estimate": 0.7},
            {"metric": "kappa", "estimate": kappa},
            {"metric": "sensitivity", "label": "Lung", "estimate": lung},
            {"metric": "lr_positive", "label": "Lung", "estimate": ratio},
            {"group": "site=A", "view": "target", "estimate": site},
            {"metric": "net_benefit", "label": "Lung", "threshold": 0.25, "estimate": benefit},
        ]

    old = write(
        tmp_path / "old",
        [*rows(0.8, 160, 0.6, 0.9, 8, 0.5, 0.1), {"metric": "sensitivity", "label": "Ovary"}],
        {"level": 0.95},
    )
    new = write(
        tmp_path / "new",
        [*rows(0.78, 156, 0.65, 0.6, 12.5, 0.5004, -0.1), {"metric": "mcc"}],
        {"level": 0.9},
        seed=2,
    )
    assert run_diff(old, new) == dedent("""\
        Headline results
                                                           Old                           New  Change
        balanced_accuracy, model  0.700                         0.700                           none
        accuracy, model           0.800 (0.700, 0.860) 160/200  0.780 (0.700, 0.860) 156/200  -0.020

        Changed options
               Old   New
        level  0.95  0.9
        seed   1     2

        Numbers
        6 of the 7 results in both folders changed.

        Overall results
                                                   Old                                   New  Change
        kappa     0.600                                 0.650                                 +0.050
        accuracy  0.800 (0.700, 0.860) 160/200 p=0.012  0.780 (0.700, 0.860) 156/200 p=0.012  -0.020

        Results by class
                             Old    New  Change
        sensitivity, Lung  0.900  0.600  -0.300

        Subgroups, other views and differences
                                    Old    New    Change
        accuracy, site=A, target  0.500  0.500  +4.0e-04

        Ratios and other unbounded measures, by relative change
                             Old   New  Change
        lr_positive, Lung  8.000  12.5  +4.500

        Results at thresholds
                                     Old     New  Change
        net_benefit at 0.25, Lung  0.100  -0.100  -0.200

        Results only in the old folder
               Which  Results
        Class  Ovary        1

        Results only in the new folder
                Which  Results
        Metric  mcc          1
        """)


def test_ratios_are_ranked_by_change_relative_to_the_larger_value_or_to_one(tmp_path):
    changes = {
        "a tenth": (100, 90),
        "a half": (2, 4),
        "three quarters": (8, 2),
        "a twentieth of one": (0.01, 0.06),
        "three fifths": (-5, -2),
        "two fifths": (30, 50),
    }
    rows = [{"metric": "oe_ratio", "label": label, "estimate": pair} for label, pair in changes.items()]
    found = compare(tmp_path, rows)
    assert list(found) == ["unbounded"]
    order = ["three quarters", "three fifths", "a half", "two fifths", "a tenth", "a twentieth of one"]
    assert names(found["unbounded"]) == [f"oe_ratio, {label}" for label in order]


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("overall", {}),
        ("class", {"label": "Lung"}),
        ("further", {"view": "target"}),
        ("further", {"versus": "old", "label": "Lung"}),
        ("further", {"group": "sex=F"}),
    ],
)
def test_bounded_results_are_ranked_by_the_size_of_the_change_whatever_its_sign(tmp_path, kind, keys):
    changes = {"fourfold": (0.01, 0.04), "up": (0.8, 1.0), "down": (-0.7, -1.0), "same": (0.5, 0.5)}
    found = compare(tmp_path, [{"metric": name, "estimate": pair, **keys} for name, pair in changes.items()])
    assert list(found) == [kind]
    assert [str(row[3]) for row in found[kind].rows] == ["-0.300", "+0.200", "+0.030"]


def test_results_at_thresholds_are_ranked_by_absolute_change_even_if_unbounded(tmp_path):
    rows = [
        {"metric": "number_needed", "threshold": 0.1, "estimate": (2, 4)},
        {"metric": "number_needed", "threshold": 0.2, "estimate": (100, 90)},
    ]
    found = compare(tmp_path, rows)
    assert {kind: names(table) for kind, table in found.items()} == {
        "threshold": ["number_needed at 0.2", "number_needed at 0.1"]
    }


@pytest.mark.parametrize("beyond", [{"estimate": 3}, {"conf_high": (0.9, 1.2)}, {"conf_low": (-1.2, -0.9)}])
def test_one_value_beyond_one_makes_all_results_of_that_measure_unbounded(tmp_path, beyond):
    rows = [
        {"metric": "slope", "label": "Lung", "estimate": (0.5, 0.9), "group": "sex=F"},
        {"metric": "slope", "label": "Ovary", **beyond},
        {"metric": "ppv", "label": "Lung", "estimate": (0.5, 1)},
    ]
    found = compare(tmp_path, rows)
    assert (names(found["unbounded"])[0], names(found["class"])) == ("slope, Lung, sex=F", ["ppv, Lung"])


def test_undefined_values_come_first_and_limits_break_ties(tmp_path):
    changes = {
        "lower limit": {"conf_low": (0.3, 0.1)},
        "upper limit": {"conf_high": (0.6, 0.9)},
        "both limits": {"conf_low": (0.1, 0.25), "conf_high": (0.9, 0.7)},
        "estimate": {"estimate": (0.5, 0.51)},
        "defined": {"estimate": (nan, 0.01)},
    }
    found = compare(tmp_path, [{"metric": name, **change} for name, change in changes.items()])
    assert names(found["overall"]) == ["defined", "estimate", "both limits", "upper limit", "lower limit"]


@pytest.mark.parametrize(("cases", "is_last"), [((9, 9), True), ((9, 50), True), ((10, 10), False)])
def test_results_of_a_class_of_under_ten_cases_in_either_folder_come_last(tmp_path, cases, is_last):
    rows = [
        {"metric": "sensitivity", "label": "Anus", "estimate": (0.2, 0.6), "denominator": cases},
        {"metric": "specificity", "label": "Anus", "estimate": (0.2, 0.5), "denominator": 190},
        {"metric": "sensitivity", "label": "Lung", "estimate": (0.2, 0.4), "denominator": 90},
        {"metric": "ppv", "label": "Lung", "estimate": (0.2, 0.9), "denominator": 9},
    ]
    table = compare(tmp_path, rows, limit=3)["class"]
    few, many = ["sensitivity, Anus", "specificity, Anus"], ["sensitivity, Lung"]
    assert names(table) == ([*many, "ppv, Lung", few[0]] if is_last else few + many)
    assert table.footnote == "1 more not shown; results of under 10 cases come last."


@pytest.mark.parametrize(("cases", "order"), [(9, ["+0.100", "+0.300"]), (10, ["+0.300", "+0.100"])])
def test_a_group_is_as_large_as_its_largest_count_of_cases(tmp_path, cases, order):
    rows = [
        {"group": "sex=F", "denominator": cases},
        {"group": "sex=F", "rater": "Reader 1", "denominator": 3},
        {"group": "sex=F", "metric": "kappa", "estimate": (0.1, 0.4)},
        {"group": "sex=M", "metric": "kappa", "estimate": (0.1, 0.2)},
    ]
    assert [str(row[3]) for row in compare(tmp_path, rows)["further"].rows] == order


def test_twelve_changes_and_eight_names_are_listed_unless_all_are_asked_for(tmp_path):
    def rows(step):
        return [{"metric": "ppv", "label": f"c{number}", "estimate": number * step} for number in range(15)]

    old = write(tmp_path / "old", [*rows(0.01), *({"rater": f"gone{number}"} for number in range(8))])
    new = write(tmp_path / "new", [*rows(0.02), *({"rater": f"new{number}"} for number in range(10))])
    found = tables(compare_folders(old, new))
    assert names(found["class"]) == [f"ppv, c{number}" for number in range(14, 2, -1)]
    assert found["class"].footnote == "2 more not shown; none changed by more."
    assert found["gone"].rows == [["Rater", " | ".join(f"gone{number}" for number in range(8)), 8]]
    assert found["added"].rows[0][1].endswith("| new7 and 2 more")
    whole = run_diff(old, new, "--all")
    assert "ppv, c1 " in whole and "new9" in whole and "more" not in whole


def test_the_last_column_names_the_first_thing_that_changed(tmp_path):
    changes = {
        "counts": {"numerator": (1, 2), "conf_low": (0.1, 0.2)},
        "interval": {"conf_high": (0.8, 0.80002), "p_value": (0.1, 0.2)},
        "p value": {"p_value": (0.1, 0.2), "run_sd": (0.1, 0.2)},
        "SD of runs": {"run_sd": (0.1, 0.2), "method": ("exact", "bootstrap")},
        "method": {"method": ("exact", "bootstrap"), "note": ("", "only 3 cases")},
        "note": {"note": ("", "only 3 cases")},
        "+1.0e-07": {"estimate": (0.5, 0.5000001)},
        "-0.002": {"estimate": (0.5, 0.498)},
    }
    noise = {"metric": "noise", "estimate": (0.5, 0.5 + 1e-11), "conf_low": (0.4, 0.400001)}
    table = compare(tmp_path, [noise, *({"metric": name, **row} for name, row in changes.items())])["overall"]
    assert {row[0]: str(row[3]) for row in table.rows} == {name: name for name in changes}


def test_large_infinite_and_missing_numbers(tmp_path):
    rows = [
        {"metric": "a", "estimate": (9.5, inf), "conf_low": (2, 12.34), "conf_high": (nan, inf)},
        {"metric": "b", "estimate": (-12.34, -9.5), "numerator": (nan, 2.5), "denominator": 40},
    ]
    assert format_rows(compare(tmp_path, rows)["unbounded"], {}) == [
        ["a", "9.500 (2.000, NA)", "inf (12.3, inf)", "+inf"],
        ["b", "-12.3", "-9.500 2.5/40", "+2.840"],
    ]


def test_the_headline_is_the_leading_model_in_whole_cohorts_with_the_primary_measure_first(tmp_path):
    groups = {
        "site=A": GroupKey(is_subgroup=False),
        "site=B": GroupKey(is_subgroup=False),
        "site=A; sex=F": GroupKey(is_subgroup=True),
        "site=A - site=B": GroupKey(is_subgroup=False, between=("site=A", "site=B")),
    }
    keys = [
        {"rater": "first"},
        {"versus": "readers"},
        {"versus": "first"},
        {"view": "target"},
        *({"group": group} for group in groups),
        *({"metric": metric} for metric in ("macro_auroc", "scaled_brier", "mcc")),
        {"metric": "mcc", "label": "Lung"},
    ]
    rows = [{"rater": "best", "group": "site=A", "estimate": (0.5, 0.6)} | each for each in keys]
    found = compare(tmp_path, rows, options={"primary_metric": "mcc"}, lead="best", groups=groups)
    assert names(found["headline"]) == [
        "mcc, best, site=A",
        "accuracy, best, site=A",
        "accuracy, best, site=B",
        "macro_auroc, best, site=A",
        "accuracy, best v readers, site=A",
    ]
    assert "accuracy, first, site=A" in names(found["overall"])


@pytest.mark.parametrize(
    ("raters", "lead"),
    [
        ([{"rater": "a"}, {"rater": "b"}, {"rater": "b", "view": "bias_corrected"}], "b"),
        ([{"rater": name} for name in ("Reader 1", "Reader 1 aided", "majority", "aided", "a", "b")], "a"),
        ([{"rater": "Reader 1"}, {"rater": "readers"}], "readers"),
    ],
)
def test_without_a_recorded_lead_it_is_the_winner_the_first_model_or_the_readers(tmp_path, raters, lead):
    options = {"readers": ["Reader 1"], "aided": {"Reader 1": "Reader 1 aided"}}
    found = compare(tmp_path, [{"estimate": (0.5, 0.6)} | each for each in raters], options=options)
    assert names(found["headline"]) == [f"accuracy, {lead}"]


def test_without_recorded_groups_cohorts_are_told_from_subgroups_by_their_names(tmp_path):
    groups = ["site=A", "site=B", "site=A; sex=F", "site=A - site=B"]
    rows = [{"group": group, "estimate": (0.5, 0.6)} for group in groups]
    found = compare(tmp_path, rows, options={"cohort": "site"})
    assert names(found["overall"]) == [f"accuracy, {group}" for group in groups[:2]]
    assert names(found["further"]) == [f"accuracy, {group}" for group in groups[2:]]


def test_a_result_whose_keys_are_all_in_the_other_folder_is_named_in_full(tmp_path):
    shared = [{"label": "Lung"}, {"metric": "ppv"}]
    added = [{"metric": "ppv", "label": "Lung"}, {"view": "target"}, {"versus": "a"}, {"threshold": 0.5}]
    old, new = write(tmp_path / "old", shared), write(tmp_path / "new", shared + added)
    assert tables(compare_folders(old, new))["added"].rows == [
        ["Comparison with", "a", 1],
        ["View", "target", 1],
        ["Threshold", "0.5", 1],
        ["Other", "ppv, Lung, model", 1],
    ]


def test_with_no_change_the_results_are_counted(tmp_path):
    folders = write_both(tmp_path, [{"estimate": 0.5}, {"metric": "kappa"}])
    assert run_diff(*folders) == "Nothing changed: the same versions, inputs, options and 2 results.\n"


@pytest.mark.parametrize(
    ("old_count", "new_count", "changed", "is_doubted"),
    [
        (2, 3, {}, True),
        (2, 2, {}, False),
        (2, 2, {"versus": "Reader 2"}, True),
        (2, 0, {}, False),
        (0, 2, {}, False),
    ],
)
def test_without_a_key_readers_are_doubted_if_they_or_their_results_changed(
    tmp_path, old_count, new_count, changed, is_doubted
):
    def panel(name, count, estimate):
        options = {"readers": [f"Reader {number + 1}" for number in range(count)]}
        return write(tmp_path / name, [{"estimate": estimate, **changed}], options)

    assert (DOUBT in said(panel("old", old_count, 0.5), panel("new", new_count, 0.6))[0]) == is_doubted


def write_panel(path, people, key=None):
    numbers = {f"Reader {number}": person for number, person in enumerate(people, 1)}
    private = {READERS: key or build_people_key(numbers, "Readers")}
    return write(path, [{"rater": name} for name in numbers], {"readers": list(numbers)}, private)


def test_a_reader_who_left_is_named_and_one_who_stayed_is_not(tmp_path):
    old = write_panel(tmp_path / "old", ["Novak", "Okafor", "Sato"])
    new = write_panel(tmp_path / "new", ["NOVAK", "Sato"])
    assert said(old, new) == [
        "The readers changed: old Reader 2 has left; old Reader 3 is now Reader 2. Each is compared with "
        "themselves, under the new number.",
        "None of the 2 results in both folders changed.",
    ]


def test_a_key_whose_columns_were_edited_is_not_used(tmp_path):
    edited = frame_to_xlsx(pd.DataFrame({"Name": ["Novak"], "Number": ["Reader 1"]}), "Readers")
    old = write_panel(tmp_path / "old", ["Novak"], edited)
    assert DOUBT in said(old, write_panel(tmp_path / "new", ["Novak", "Sato"]))[0]


def test_a_class_and_a_level_of_one_text_each_follow_their_own_placeholder(tmp_path):
    def folder(name, number):
        label, level = f"(withheld label {number})", f"(withheld level {number})"
        key = build_placeholder_key(Withheld("Thymus", each, "", {}) for each in (label, level))
        return write(tmp_path / name, [{"label": label, "group": f"site={level}"}], private={WITHHELD: key})

    assert said(folder("old", 1), folder("new", 2))[0].startswith("Nothing changed")


def changed_options(tmp_path, old, new):
    """Each folder is its recorded options and the text of its private study file, if it has one."""
    folders = (
        write(tmp_path / name, options=options, private={"study.toml": text.encode()} if text else {})
        for name, (options, text) in {"old": old, "new": new}.items()
    )
    blocks = compare_folders(*folders)
    notes = [block.text for block in blocks if isinstance(block, Paragraph) and "Not compared" in block.text]
    return [row for table in tables(blocks).values() for row in table.rows] + notes


WHERE = {"where": "(private)"}
NOT_COMPARED = "Not compared, since private/study.toml is not in both folders: where."


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (({}, ""), (WHERE, ""), [["where", "not given", "given"]]),
        ((WHERE, ""), ({}, ""), [["where", "given", "not given"]]),
        ((WHERE, 'where = "a"'), (WHERE, 'where = "b"'), [["where", '"a"', '"b"']]),
        ((WHERE, 'where = "a"'), (WHERE, ""), [NOT_COMPARED]),
        ((WHERE, ""), (WHERE, 'where = "a"'), [NOT_COMPARED]),
        (({"costs": "(private)"}, 'costs = "a.csv"'), ({"costs": "(private)"}, 'costs = "b.csv"'), []),
        (({"style": "(private)"}, 'style = "a.toml"'), ({"style": "r"}, ""), [["style", "given", '"r"']]),
        (({"families": "(private)"}, 'families = "a"'), ({"families": "(private)"}, 'families = "b"'), []),
        (
            ({"families": "(private)"}, 'families = "a.csv"'),
            ({"families": "(private)"}, 'families = {Gut = ["Colon"]}'),
            [["families", "given", '{"Gut": ["Colon"]}']],
        ),
        (
            ({"ranked": "(private)"}, 'ranked = ";"'),
            ({"ranked": "(private)"}, 'ranked = {Okafor = ["second", "third"], Sato = ["other"]}'),
            [["ranked", '";"', "[2, 1] later choices"]],
        ),
        (
            ({"checklist": {"1": {"text": "a", "manuscript": None}, "2": {}}}, ""),
            ({"checklist": {"2": {}, "1": {"text": "a"}}}, ""),
            [],
        ),
    ],
)
def test_an_option_is_shown_as_far_as_both_folders_tell(tmp_path, old, new, expected):
    assert changed_options(tmp_path, old, new) == expected


@pytest.mark.parametrize("with_options", [["old"], ["new"], ["old", "new"]])
def test_a_changed_study_file_is_listed_unless_both_folders_have_their_options(tmp_path, with_options):
    def folder(name, digit):
        (source,) = record({}, 1, digit * 64).inputs
        private = {"study.toml": b"seed = 1"} if name in with_options else {}
        return write(
            tmp_path / name, private=private, inputs=[source.model_copy(update={"role": "study file"})]
        )

    found = tables(compare_folders(folder("old", "a"), folder("new", "b")))
    expected = [] if len(with_options) == 2 else [[["study file", "a" * 16, "b" * 16]]]
    assert [table.rows for table in found.values()] == expected


def test_the_headline_is_about_the_model_that_leads_now(tmp_path):
    old = write(
        tmp_path / "old", [{"rater": "cnn", "estimate": 0.6}, {"rater": "vit", "estimate": 0.5}], lead="cnn"
    )
    new = write(
        tmp_path / "new", [{"rater": "cnn", "estimate": 0.7}, {"rater": "vit", "estimate": 0.9}], lead="vit"
    )
    headline = run_diff(old, new).partition("Numbers")[0]
    assert "0.500" in headline and "0.900" in headline
    assert "0.600" not in headline and "0.700" not in headline
