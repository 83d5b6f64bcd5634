"""Tables of estimates that some raters lack, and the small rules of numbers, lists and nouns."""

from dataclasses import replace
from math import nan

import pytest

from clineval.core.errors import InputError
from clineval.core.validation import validate_options
from clineval.report.blocks import ExhibitLabel, ReportTable
from clineval.report.numbers import MetricValue, load_style
from clineval.report.phrases import join_words
from clineval.report.references import join_labels
from clineval.report.tables import Caption, tabulate_down
from clineval.results.estimates import CaveatKind, Estimate, Estimates, Key, make_caveat
from clineval.results.metrics import Metric
from clineval.results.wording import Nouns, check_nouns
from tests.document.building import printed
from tests.document.spelled import blocks_in, report_of, spelled

PLAIN, PERCENT = load_style("r"), load_style("percent")
SHARE = Metric("share", "Share", "", is_share=True)


@pytest.fixture(scope="module")
def report():
    return report_of(spelled(truth="aaaaa bbb cc", predicted="aaaab bbc cc"))


def tabulate(report, **sources):
    """A table of three metrics. Each source gives its (value, cases, remark) for those that it has."""

    def make_getter(known):
        def get(name):
            if name not in known:
                return None
            value, cases, remark = known[name]
            caveats = (make_caveat(CaveatKind.REMARK, remark),) if remark else ()
            metric = report.results.get_metric(name)
            return Estimate(Key(name, "model"), metric, value, cases=cases, caveats=caveats)

        return get

    getters = [(name, make_getter(known)) for name, known in sources.items()]
    (table,) = tabulate_down(report, Caption("ours", ""), ["accuracy", "log_loss", "brier"], getters)
    return table


def test_a_metric_that_one_rater_lacks_keeps_its_row_and_the_largest_count_heads_each_column(report):
    table = tabulate(
        report, new={"accuracy": (0.8, 90, ""), "brier": (0.25, 100, "")}, old={"accuracy": (0.7, 50, "")}
    )
    assert printed(table) == [
        ["Cases", "100", "50"],
        ["Accuracy", "0.800, n = 90", "0.700"],
        ["Brier score", "0.250", ""],
    ]


def test_a_rater_without_any_result_has_no_column(report):
    table = tabulate(report, new={"accuracy": (0.8, 90, "")}, old={})
    assert [column.title for column in table.columns] == ["Measure", "new"]


@pytest.mark.parametrize(
    ("old", "footnote"),
    [
        ({}, "Accuracy: of two classes."),
        ({"accuracy": (nan, 9, "of none")}, "Accuracy: of two classes."),
        ({"accuracy": (0.7, 9, "of two classes")}, "Accuracy: of two classes."),
        ({"accuracy": (0.7, 9, "")}, "Accuracy: of two classes (new)."),
        ({"accuracy": (0.7, 9, "of one")}, "Accuracy: of two classes (new); of one (old)."),
    ],
)
def test_a_remark_names_its_rater_only_where_the_results_differ_in_it(report, old, footnote):
    assert tabulate(report, new={"accuracy": (0.8, 9, "of two classes")}, old=old).footnote == footnote


def test_settings_are_listed_as_they_would_be_typed(report):
    options = {
        "recalibrate": True,
        "models": {"new": {"predicted": "call", "probabilities": None}, "old": {"predicted": "old"}},
        "thresholds": list(range(1, 43)),
        "classes": list(range(1, 41)),
    }
    reading = replace(report.results.reading, options=options, hashes={})
    listed = replace(report, results=replace(report.results, reading=reading))
    forty = ", ".join(map(str, range(1, 41)))
    assert dict(printed(*blocks_in(listed, "reproducibility", ReportTable))) == {
        "recalibrate": "true",
        "models": "new (predicted = call); old (predicted = old)",
        "thresholds": f"{forty}, 2 more in record.json",
        "classes": forty,
    }


def test_without_results_there_is_nothing_to_define(report):
    results = replace(report.results, estimates=Estimates([], report.results.metrics))
    assert blocks_in(replace(report, results=results), "definitions") == []


def test_what_is_undefined_has_no_unit_and_no_counts():
    assert PLAIN.format_percent(nan, 1) == "NA"
    assert PERCENT.format_value(MetricValue(nan, SHARE, digits=3)) == "NA"
    assert PLAIN.format_fraction(Estimate(Key("share", "model"), SHARE, 0.5, numerator=3)) == ""


def test_a_share_that_can_be_negative_is_in_points_even_if_it_is_no_difference():
    row = Estimate(Key("share", "model"), SHARE, 0.052, 0.011, 0.093)
    assert PERCENT.format_interval(row) == "5.2% (1.1, 9.3)"
    assert PERCENT.format_interval(row._replace(metric=replace(SHARE, bounds=(-1, 1)))) == "5.2 pp (1.1, 9.3)"


def test_a_percentage_of_a_share_with_one_decimal_is_whole():
    assert PERCENT.format_value(MetricValue(0.62, SHARE, digits=1)) == "62%"
    assert (
        PERCENT.format_interval(Estimate(Key("share", "model"), SHARE, 0.62, 0.41, 0.83), 1) == "62% (41, 83)"
    )


def test_a_p_value_next_to_the_usual_limit_stops_at_six_decimals():
    assert PLAIN.format_p(0.049996) == "0.049996"
    assert PLAIN.format_p(0.04999999) == "0.050000"


@pytest.mark.parametrize(
    ("items", "text"),
    [
        (["Lung", "Colon", "Skin"], "Lung, Colon and Skin"),
        (["Lung", "Colon, left", "Skin"], "Lung; Colon, left; and Skin"),
        (["Lung", "Colon (left, right)", "Skin"], "Lung, Colon (left, right) and Skin"),
        (["Lung", "Colon, left"], "Lung and Colon, left"),
    ],
)
def test_one_comma_within_an_item_makes_a_list_take_semicolons(items, text):
    assert join_words(items) == text


@pytest.mark.parametrize(
    ("panels", "text"), [(("", "", ""), "Figures 1–3"), (("", "B", ""), "Figures 1, 2B and 3")]
)
def test_a_run_of_figures_is_a_range_unless_one_is_a_panel(panels, text):
    labels = [ExhibitLabel("Figure", "", number, panel) for number, panel in enumerate(panels, 1)]
    assert join_labels(labels) == text


@pytest.mark.parametrize(
    ("noun", "plural"),
    [("patch", "patches"), ("rash", "rashes"), ("thorax", "thoraxes"), ("radiograph", "radiographs")],
)
def test_a_noun_takes_its_english_plural(noun, plural):
    assert Nouns({"case": noun}).fill("3 $cases") == f"3 {plural}"


def test_where_rows_are_combined_a_word_for_the_case_needs_one_for_the_row():
    with pytest.raises(InputError, match=r'for each "accession"\. Is "slide" the word for a row'):
        check_nouns(validate_options({"unit": "accession", "nouns": {"case": "slide"}}))
    check_nouns(validate_options({"unit": "accession", "nouns": {"case": "specimen", "record": "slide"}}))
    check_nouns(validate_options({"unit": "accession", "nouns": {"reader": "pathologist"}}))
