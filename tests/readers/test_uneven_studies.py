"""Reader studies in which only some readers, cohorts or reads have what a result needs."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

import clineval
from clineval.app.option_rules import is_option_relevant
from clineval.core.option_group import StudyOutline
from tests.document.building import by_name, methods_paragraphs, printed
from tests.document.one_topic import analysed, calls, exhibits, finding
from tests.printed import drawn

TRUTH = list("ab" * 20)
READS = pd.DataFrame(
    {
        "truth": TRUTH,
        "predicted": calls(TRUTH, range(6)),
        "lee": calls(TRUTH, range(8)),
        "kim": calls(TRUTH, range(4, 14)),
        "lee_ai": calls(TRUTH, range(2)),
        "kim_ai": calls(TRUTH, range(6)),
    }
)
PANEL = {"truth": "truth", "readers": ["lee", "kim"]}
AIDED = PANEL | {"predicted": "predicted", "aided": {"lee": "lee_ai", "kim": "kim_ai"}}
RATED = PANEL | {"reader_scores": {"a": "{reader}_rating"}}


def only(places, values):
    return [value if at in places else None for at, value in enumerate(values)]


def ratings(missed):
    """Each b is rated 1. An a is rated 3, or 0 if it is among the first `missed` cases."""
    return [1 if label == "b" else 3 * (at >= missed) for at, label in enumerate(TRUTH)]


def estimates(table, column):
    return {name: row[column].split(" ")[0] for name, row in by_name(table).items()}


# Confidence, times and differentials


@pytest.mark.parametrize("metric", ["level_accuracy", "sure_accuracy"])
def test_the_table_of_confidence_is_of_the_unaided_reads_whichever_of_its_measures_are_chosen(metric):
    table = READS.assign(lee_sure=[1] * 10 + [2] * 30, lee_ai_sure=2)
    confidence = {"lee": "lee_sure", "lee_ai": "lee_ai_sure"}
    results = analysed(table, reader_confidence=confidence, metrics=["accuracy", metric], **AIDED)
    rows = printed(exhibits(results, "readers")["reader-confidence"])
    # Only Lee rated their confidence, and was right on 30 of 30 sure reads and 2 of 10 others.
    if metric == "level_accuracy":
        assert [row[:2] for row in rows] == [["2", "30/30"], ["1", "2/10"]]
    else:
        assert [(row[0], row[1][:4]) for row in rows] == [("2", "1.00"), ("1", "0.80")]


def test_a_reader_who_rated_no_read_adds_no_abstentions_to_the_least_sure():
    table = READS[["truth", "lee", "kim"]].assign(lee_sure=[1] * 10 + [2] * 30)
    table.loc[:9, "kim"] = "unsure"
    options = PANEL | {"abstain": ["unsure"], "metrics": ["accuracy", "sure_share"]}
    results = analysed(table, reader_confidence={"lee": "lee_sure"}, **options)
    rows = printed(exhibits(results, "readers")["reader-confidence"])
    assert [(row[0], row[1][:4]) for row in rows] == [("2", "0.75"), ("1", "1.00")]


def test_a_change_in_confidence_is_of_the_readers_who_rated_it_both_ways():
    table = READS.assign(lee_sure=[1, 2] * 20, lee_ai_sure=[2, 2, 2, 1] * 10, kim_ai_sure=1)
    confidence = {name: f"{name}_sure" for name in ("lee", "lee_ai", "kim_ai")}
    results = analysed(
        table, reader_confidence=confidence, metrics=["accuracy", "confidence_when_right"], **AIDED
    )
    row = by_name(exhibits(results, "readers")["aid-by-model"])["Mean confidence when right"]
    assert row["Reads"] == "32 and 38"
    assert (row["Without aid"][:4], row["With aid"][:4]) == ("1.50", f"{66 / 38:.2f}")


def test_reads_that_were_timed_only_with_aid_have_their_time_and_their_cases():
    table = READS.assign(lee_ai_seconds=[10, 30] * 20, kim_ai_seconds=40)
    times = {name: f"{name}_seconds" for name in ("lee_ai", "kim_ai")}
    results = analysed(table, reading_time=times, metrics=["accuracy", "mean_reading_time"], **AIDED)
    row = by_name(exhibits(results, "readers")["reading-time"])["All readers"]
    assert (list(row), row["Cases"], row["With aid"][:4]) == (["Cases", "With aid"], "40", "30.0")


def test_one_reader_with_a_differential_is_enough_to_compare_lists():
    table = READS[["truth", "predicted", "lee", "kim"]].assign(
        p_a=lambda own: 0.2 + 0.6 * (own["predicted"] == "a")
    )
    table.loc[:7, "lee"] += ";" + table["truth"]  # which mends all eight errors
    metrics = ["accuracy", "list_length", "list_accuracy"]
    results = analysed(
        table, predicted="predicted", probabilities="p_{}", ranked=";", metrics=metrics, **PANEL
    )
    (row,) = printed(exhibits(results, "readers")["reader-lists"])
    # Lee's lists hold 40 diagnoses and Kim's 30. At those lengths the model's hold 40 and 34.
    assert [cell.split(" ")[0] for cell in row[-5:-1]] == ["1.10", "0.875", "0.925", "0.050"]


# Aid


def test_a_model_that_names_no_class_is_never_right_or_wrong_as_an_aid():
    table = READS.drop(columns="predicted").assign(marker=ratings(4))
    options = AIDED | {"predicted": None, "probabilities": {"a": "marker"}, "scale": "score"}
    results = analysed(table, metrics=["accuracy", "wrong_to_right", "right_to_wrong"], **options)
    assert "aid-by-model" not in exhibits(results, "readers")
    assert finding(results, "Reading with aid").endswith(
        "Aid corrected 14 of 80 diagnoses and made 4 incorrect."
    )


def test_changed_diagnoses_are_counted_though_one_reader_read_no_case_both_ways():
    table = READS.assign(kim=only(range(20), READS["kim"]), kim_ai=only(range(20, 40), READS["kim_ai"]))
    results = analysed(table, metrics=["accuracy", "wrong_to_right", "right_to_wrong"], **AIDED)
    assert finding(results, "Reading with aid").endswith(
        "Aid corrected 6 of 40 diagnoses and made 0 incorrect."
    )


def test_the_finding_on_aid_gives_both_counts_of_changes_or_neither():
    text = finding(analysed(READS, metrics=["accuracy", "wrong_to_right"], **AIDED), "Reading with aid")
    assert re.fullmatch(
        r"The readers' accuracy was higher with the aid of the model \(difference 0\.125, [^)]*\)\.", text
    )


def test_a_margin_is_not_mentioned_where_nothing_is_compared_with_the_readers():
    assert not finding(analysed(READS[["truth", "lee", "kim"]], margin=0.1, **PANEL), "Margin")


# Groups


@pytest.mark.parametrize(
    ("size", "scope"), [(4, " The groups were small, so this applies to these readers only."), (5, "")]
)
def test_a_gap_between_groups_is_about_readers_in_general_from_five_in_each(size, scope):
    juniors = {f"junior{at}": calls(TRUTH, range(2 * at, 2 * at + 16)) for at in range(size)}
    seniors = {f"senior{at}": calls(TRUTH, range(at, at + 2)) for at in range(5)}
    groups = {"junior": list(juniors), "senior": list(seniors)}
    table = pd.DataFrame({"truth": TRUTH} | juniors | seniors)
    results = analysed(table, readers=[*juniors, *seniors], reader_groups=groups)
    gap, _, rest = finding(results, "Groups of readers").partition(").")
    assert gap.startswith("Accuracy was lower for group junior than for senior (difference −0.350, 95% CI ")
    assert rest == scope


# Ratings


@pytest.fixture(scope="module")
def rated():
    """The readers rated the first 20 cases, and nobody named a class."""
    table = pd.DataFrame({"truth": TRUTH, "marker": ratings(4)}).assign(
        lee_rating=only(range(20), ratings(8)), kim_rating=only(range(20), ratings(2))
    )
    return analysed(
        table, probabilities={"a": "marker"}, scale="score", metrics=["macro_auroc", "auroc"], **RATED
    )


def test_a_model_that_had_more_cases_than_were_rated_is_given_on_both(rated):
    shown = exhibits(rated, "readers")
    assert estimates(shown["readers"], "Macro AUROC") == {
        "Model": "0.900",
        "Model, on the cases read": "0.800",
        "Average reader": "0.750",
        "Reader 1": "0.600",
        "Reader 2": "0.900",
    }
    assert "abstention" not in shown["readers"].caption
    assert not exhibits(rated, "reader_matrices")


def test_ratings_in_one_cohort_are_enough_for_the_auroc_to_be_shown_and_explained():
    table = READS[["truth", "lee", "kim"]].assign(
        site=np.repeat(["East", "West"], 20),
        lee_rating=only(range(20), ratings(8)),
        kim_rating=only(range(20), ratings(2)),
    )
    results = analysed(table, cohort="site", metrics=["accuracy", "macro_auroc", "macro_f1"], **RATED)
    shown = exhibits(results, "readers")["readers"]
    assert "Macro F1" not in [column.title for column in shown.columns]
    assert [row[-1][:5] for row in printed(shown)] == ["0.750", "0.600", "0.900", "", "", ""]
    assert "gave an empirical AUROC" in methods_paragraphs(results)


def test_the_vote_is_explained_though_one_cohort_has_no_readers():
    table = READS[["truth", "predicted"]].assign(site=np.repeat(["East", "West"], 20))
    for name in ("lee", "kim", "kim_ai"):
        table[name.replace("kim_ai", "ito")] = only(range(20), READS[name])
    results = analysed(table, predicted="predicted", readers=["lee", "kim", "ito"], cohort="site")
    assert "The majority vote is the class that most readers named" in methods_paragraphs(results)


# Agreement


def test_without_a_reference_a_model_and_one_reader_have_cohens_kappa():
    results = analysed(READS[["predicted", "kim"]], predicted="predicted", readers=["kim"], metrics=[])
    kappa = cohen_kappa_score(READS["predicted"], READS["kim"])
    assert finding(results, "Agreement").startswith(
        f"Cohen's kappa between the model and Reader 1 was {kappa:.3f} ("
    )


def test_no_kappa_is_stated_where_the_shared_cases_are_all_of_one_class():
    table = pd.DataFrame({"lee": [*"aaaaaab", None], "kim": [*"aaaaaa", None, "b"]})
    assert finding(analysed(table, readers=["lee", "kim"], metrics=[]), "Agreement") == (
        "There was no reference standard, so these results show agreement and not accuracy."
    )


def test_the_extreme_pairs_on_the_console_are_of_those_that_have_a_kappa():
    errors = dict(zip("cdefg", (0, 1, 3, 7, 15), strict=True))
    table = pd.DataFrame({name: calls(TRUTH, range(count)) for name, count in errors.items()})
    table = table.assign(h=only([20, 22], TRUTH), i=only([20, 22], TRUTH))  # who met a single class
    text = str(clineval.evaluate(table, readers=list(table), replicates=20, metrics=["pairwise_kappa"]))
    kappas = {
        f"{first} and {second}": cohen_kappa_score(table[first], table[second])
        for first in errors
        for second in errors
        if first < second
    }
    ranked = sorted(kappas.values())
    shown = re.findall(r"^Reader \d and Reader \d\s+\d+\s+(\S+)", text, re.MULTILINE)
    assert shown == [f"{kappa:.3f}" for kappa in ranked[:3] + ranked[-3:]]


# The page


@pytest.mark.parametrize(
    ("option", "models", "aided", "is_shown"),
    [
        ("aided_by", ["new", "old"], ["lee_ai"], True),
        ("aided_by", ["new"], ["lee_ai"], False),
        ("aided_by", ["new", "old"], [], False),
        ("margin", ["new"], [], True),
        ("margin", [], [], False),
    ],
)
def test_the_page_asks_which_model_aided_only_of_several_and_for_a_margin_only_with_a_model(
    option, models, aided, is_shown
):
    study = StudyOutline({}, True, False, [], models, ["lee"], aided, ["a", "b"], [])
    assert is_option_relevant(option, study) == is_shown


# What is shown


def test_the_curves_of_readers_leave_out_a_lone_case_and_say_which_cases_the_model_is_on():
    truth = ["c", *TRUTH[1:]]
    table = pd.DataFrame({"truth": truth})
    for label in "abc":
        hint = (table["truth"] == label) * 2 + np.arange(40) % 3
        table[f"m_{label}"] = hint
        table[f"lee_{label}"] = table[f"kim_{label}"] = hint[:20]
    options = PANEL | {
        "probabilities": "m_{}",
        "scale": "score",
        "reader_scores": "{reader}_{}",
        "metrics": [],
    }

    def draw(table):
        return exhibits(analysed(table, **options), "readers")["reader-roc"]

    figure = draw(table)
    assert sorted(title[0] for title in drawn.titles(figure.chart)) == ["a", "b"]
    assert "The model's curve is on all of its cases." in figure.caption
    assert figure.caption.endswith("No curve is drawn through a single case.")
    caption = draw(table[1:20].replace({"truth": {"c": "a"}})).caption
    assert "all of its cases" not in caption and "single case" not in caption


@pytest.mark.parametrize("primary", ["accuracy", "top2_accuracy"])
def test_top_k_is_set_against_the_readers_only_if_it_is_the_primary_measure(primary):
    truth = list("abc" * 10)
    table = pd.DataFrame(
        {"truth": truth, "lee": [f"{label};a" if label != "a" else "a;b" for label in truth]}
    )
    table = table.assign(kim=["a;b"] * 6 + list(table["lee"][6:]))
    for label, bias in zip("abc", (0.2, 0.15, 0.05), strict=True):
        table[f"p_{label}"] = bias + 0.6 * (table["truth"] == label)
    metrics = ["accuracy", "top2_accuracy", "list_accuracy"]
    results = analysed(
        table, probabilities="p_{}", ranked=";", primary_metric=primary, metrics=metrics, **PANEL
    )
    names = list(by_name(exhibits(results, "readers")["model-readers"]))
    assert ("Top-2 accuracy" in names) == (primary == "top2_accuracy") and "Accuracy" in names


def test_a_long_table_of_matrices_is_printed_if_there_is_no_workbook_to_hold_it():
    truth = [f"class{at % 12}" for at in range(24)]
    readers = {f"dr{at}": [*truth[:at], truth[at + 1], *truth[at + 1 :]] for at in range(12)}
    table = pd.DataFrame({"truth": truth, "predicted": truth} | readers)
    for formats, is_moved in ((["pdf", "xlsx"], True), (["pdf"], False)):
        results = analysed(table, predicted="predicted", readers=list(readers), formats=formats)
        matrices = exhibits(results, "reader_matrices")["confusion-of-each"]
        assert (matrices.in_workbook_only, len(printed(matrices))) == (is_moved, 144)


def test_a_reader_whose_matrix_is_in_the_main_section_does_not_get_a_second():
    table = READS[["truth", "lee"]]
    assert not exhibits(analysed(table, readers=["lee"]), "reader_matrices")


def test_a_reader_who_shared_no_case_with_the_model_takes_no_part_in_its_confusions():
    parts = {"model": (range(20), "predicted"), "lee": (range(20), "truth"), "kim": (range(20, 40), "kim")}
    table = pd.concat(
        pd.DataFrame(
            {"case": cases, "truth": READS["truth"][cases], "rater": name, "call": READS[column][cases]}
        )
        for name, (cases, column) in parts.items()
    )
    options = PANEL | {"case": "case", "rater": "rater", "predicted": "call", "metrics": []}
    rows = printed(exhibits(analysed(table, **options), "readers")["own-confusions"])
    assert [[cell.split(" ")[0] for cell in row if "/" in cell] for row in rows] == [["3/10", "0/10"]] * 2


def test_grades_without_accuracy_are_given_no_rule_for_abstentions():
    options = PANEL | {"classes": ["a", "b"], "ordered": True}
    for metrics, has_rule in ((["weighted_kappa"], False), (["weighted_kappa", "accuracy"], True)):
        results = analysed(READS[["truth", "lee", "kim"]], metrics=metrics, **options)
        assert (
            "An abstention counts as an error" in exhibits(results, "readers")["readers"].caption
        ) == has_rule
