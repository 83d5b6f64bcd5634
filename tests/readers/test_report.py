"""What a reader study prints, draws, lists in private and withholds."""

import itertools
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

from clineval.api import pipeline
from tests.document.building import abstract_sentence, by_name, figures_in, printed, tables_in
from tests.helpers import CLASSES, COLUMNS, limits, most_probable, row
from tests.printed import drawn
from tests.privacy.searching import files_by_side
from tests.readers.study import evaluated, side_by_side, simulate

CASES, READS = simulate(120, readers=6)
READS = READS.assign(confidence=READS["confidence"].map({1: "low", 2: "medium", 3: "high"}))
SCORES = [f"s_{name}" for name in CLASSES]
EVERY = READS.merge(CASES.assign(advice=most_probable(CASES)))
EVERY["right"] = EVERY["call"] == EVERY["truth"]
ALONE, AIDED = (EVERY[EVERY["arm"] == arm].reset_index(drop=True) for arm in ("no AI", "AI"))
BY_MODEL = "Effect of aid by whether the model was correct"
QUESTIONS = {
    *("Groups of readers", "Accuracy by the readers' confidence", "Differential diagnoses of equal length"),
    *(BY_MODEL, "Reading time", "Errors specific to the model"),
}
NAMES = ("Whitby", "Aksoy", "Lindqvist", "Moreau", "Tanabe", "Varga")
TOGETHER = "Model and reader combined, estimated from the unaided reads"


def results_of(table, **options):
    return pipeline.run(table, {"replicates": 50} | options)[0]


@pytest.fixture(scope="module")
def results():
    table, options = side_by_side(CASES, READS, "list", ("confidence", "seconds", *SCORES))
    return results_of(table, ranked=";", reader_scores="{reader}_s_{}", **options)


@pytest.fixture(scope="module")
def tables(results):
    return tables_in(results, "readers")


def first_number(text):
    return float(text.split()[0].replace("−", "-"))


def of_readers(reads, values):
    return values.groupby(reads["reader"]).mean().mean()


def test_a_question_is_printed_only_where_the_data_allow_it(tables):
    assert QUESTIONS - {"Errors specific to the model"} <= set(tables)
    table, options = side_by_side(CASES.drop(columns=COLUMNS), READS[READS["arm"] == "no AI"], extras=())
    alone = results_of(table, case="case", readers=options["readers"])
    assert not QUESTIONS & set(tables_in(alone, "readers"))
    assert not {TOGETHER, "ROC curves of the readers"} & set(figures_in(alone, "readers"))


def test_the_table_of_groups():
    senior, junior = (
        of_readers(own, own["right"])
        for own in (ALONE.query("grade == 'senior'"), ALONE.query("grade == 'junior'"))
    )
    data, options = side_by_side(CASES, READS)
    tables = tables_in(results_of(data, **options), "readers")
    table = tables["Groups of readers"]
    place = [(each.spanner, each.title) for each in table.columns].index(("Accuracy", "Estimate"))
    rows = printed(table)
    assert [each[:2] for each in rows[:3]] == [["senior", "3"], ["junior", "3"], ["senior minus junior", ""]]
    assert [first_number(each[place]) for each in rows[:3]] == approx(
        [senior, junior, senior - junior], abs=5e-4
    )
    assert "its results apply to these readers only" in table.caption
    assert "its results apply to these readers only" in tables["Reading time"].caption


def test_the_table_of_confidence_has_the_users_words_the_surest_first(tables):
    rows = by_name(tables["Accuracy by the readers' confidence"])
    assert list(rows) == ["high", "medium", "low"]
    for word, own in ALONE.groupby("confidence"):
        assert rows[word]["At this confidence n/N"] == f"{own['right'].sum()}/{len(own)}"
    share = first_number(rows["medium"]["At this confidence or more Share of reads"])
    assert share == approx((ALONE["confidence"] != "low").mean(), abs=5e-3)


def test_the_table_of_aid(tables):
    rows, wrong = by_name(tables[BY_MODEL]), ALONE["advice"] != ALONE["truth"]
    own = rows["Accuracy where the model was incorrect"]
    for column, reads in (("Without aid", ALONE[wrong]), ("With aid", AIDED[wrong])):
        assert first_number(own[column]) == approx(of_readers(reads, reads["right"]), abs=5e-4)
    at_risk = AIDED[wrong & ALONE["right"]]
    followed = (at_risk["call"] == at_risk["advice"]).sum()
    assert rows["Right reader follows a wrong model"]["Reads"] == f"{followed}/{len(at_risk)}"
    assert rows["Mean confidence when wrong"]["Reads"] == f"{sum(~ALONE['right'])} and {sum(~AIDED['right'])}"


def test_top_k_is_not_printed_as_a_difference_from_shorter_lists(tables, results):
    assert "Top-3 accuracy" not in by_name(tables["Model minus the average reader"])
    assert results.estimates.get("top3_accuracy", "model", versus="readers")
    length = first_number(printed(tables["Differential diagnoses of equal length"])[0][1])
    assert length == approx(of_readers(ALONE, ALONE["list"].str.count(";") + 1), abs=5e-3)


def test_working_together_is_drawn_against_the_workload(results):
    (axes,) = figures_in(results, "readers")[TOGETHER].axes
    flagged = ALONE["call"] != ALONE["advice"]
    line = drawn.curve(axes, "The model answers its most confident cases")
    ends = [[0, of_readers(ALONE, ALONE["advice"] == ALONE["truth"])], [1, of_readers(ALONE, ALONE["right"])]]
    assert line[[0, -1]] == approx(np.array(ends))
    ceiling = drawn.points(axes, "The same, if review never erred")[-1]
    assert ceiling == approx([1 + flagged.mean(), (flagged | ALONE["right"]).mean()])
    assert f"Errors flagged: {sum(flagged & ~ALONE['right'])}/{sum(~ALONE['right'])}" in drawn.above(axes)


def test_the_average_roc_curve_has_the_readers_mean_area(results):
    axes = drawn.panel(figures_in(results, "readers")["ROC curves of the readers"], "lung")
    areas = [roc_auc_score(own["truth"] == "lung", own["s_lung"]) for _, own in ALONE.groupby("reader")]
    x, y = drawn.curve(axes, "Average reader").T
    assert abs(np.trapezoid(y, x)) == approx(np.mean(areas), abs=2e-3)
    each = [abs(np.trapezoid(*line.T[::-1])) for line in drawn.curves(axes, "Each unaided reader")]
    assert each[-6:] == approx(areas, abs=2e-3)


def test_with_40_readers_the_questions_are_no_longer_and_no_numbers_overlap(tables):
    table, options = side_by_side(*simulate(60, readers=40, share_read=1))
    many = results_of(table, **options)
    for title in ("Groups of readers", BY_MODEL, "Reading time"):
        assert len(tables_in(many, "readers")[title].rows) == len(tables[title].rows)
    figure = figures_in(many, "readers")["Sensitivity by class and reader"]
    texts = [text for text, *_ in drawn.texts(figure)]
    assert {"Model", "Reader 39"} <= set(texts)
    assert not [text for text in texts if text.startswith("0.")]


@pytest.fixture(scope="module")
def planted():
    """Everyone calls four lung cases colon, and the model alone calls five breast cases ovary."""
    truth = np.repeat(["lung", "breast", "colon", "ovary"], 10).astype(object)
    table = pd.DataFrame(
        {"case": [f"slide{each:02}" for each in range(40)], "truth": truth, "predicted": truth}
    )
    table = table.assign(**dict.fromkeys(["Lee", "Ito", "Roy"], truth.copy()))
    table.loc[:3, ["predicted", "Lee", "Ito"]] = table.loc[3, "Roy"] = "colon"
    table.loc[10:14, "predicted"] = "ovary"
    return table, {"case": "case", "readers": ["Lee", "Ito", "Roy"], "formats": ["xlsx", "pdf"]}


def test_only_the_models_own_confusions_are_listed(planted):
    table = tables_in(results_of(planted[0], **planted[1]), "readers")["Errors specific to the model"]
    assert printed(table) == [["breast", "ovary", "5/10", "0/30"]]


def test_the_cases_in_doubt_are_listed_in_private_with_every_raters_call(planted, tmp_path):
    folder = evaluated(planted[0], **planted[1]).report(tmp_path / "out")
    book = openpyxl.load_workbook(folder / "private" / "errors.xlsx")
    assert book.sheetnames == ["Wrong calls", "Reference in doubt", "Model alone wrong"]
    doubt, own = (
        pd.DataFrame(list(each.values)[1:], columns=next(each.values)) for each in book.worksheets[1:]
    )
    assert doubt["Case"].tolist() == ["slide03", "slide00", "slide01", "slide02"]
    assert doubt["Call of Roy"].tolist() == ["colon", "lung", "lung", "lung"]
    assert doubt["Readers with that call"].tolist() == [3, 2, 2, 2]
    assert own["Case"].tolist() == [f"slide{each}" for each in range(10, 15)]
    public = " ".join(files_by_side(folder)[0].values())
    assert "most readers agreed against the reference numbered 4 of 40 " in public
    assert "slide03" not in public


def verdicts(frame):
    judged = frame[frame["note"].str.contains("non-inferior", na=False)]
    return list(zip(judged["rater"], judged["metric"], strict=True))


@pytest.fixture(scope="module")
def plain():
    table, options = side_by_side(CASES, READS, extras=())
    return table, options | {
        "margin": 0.1,
        "formats": ["text"],
        "metrics": ["accuracy", "balanced_accuracy", "kappa"],
    }


@pytest.mark.parametrize(
    ("template", "primary"), list(itertools.product(["tripod", "reader-study"], [None, "accuracy", "mcc"]))
)
def test_a_margin_gives_one_verdict_whatever_the_template(plain, template, primary):
    result = evaluated(plain[0], template=template, primary_metric=primary, **plain[1])
    assert verdicts(result.tidy()) == [("model", primary or "balanced_accuracy")]
    found = row(result.tidy(), primary or "balanced_accuracy", rater="model", versus="readers")
    verdict = "Non-inferiority of the model to the readers was not shown"
    if limits(found)[0] > -0.1:
        verdict = f"The model was non-inferior{' and superior' * int(limits(found)[0] > 0)} to the readers"
    assert re.search(rf"{verdict} \(difference in [^)]*; margin 0\.1\)", " ".join(result.findings()))
    assert ("No primary measure was stated" in " ".join(result.findings())) == (primary is None)


def test_a_report_that_names_the_primary_measure_moves_the_verdict(plain, tmp_path):
    folder = evaluated(plain[0], **plain[1]).report(tmp_path / "out", primary_metric="kappa")
    assert verdicts(pd.read_csv(folder / "results.csv")) == [("model", "kappa")]


def test_without_a_model_the_margin_is_for_the_aided_reads(plain):
    options = plain[1] | {"probabilities": None}
    assert verdicts(evaluated(plain[0].drop(columns=COLUMNS), **options).tidy()) == [
        ("aided", "balanced_accuracy")
    ]


def published_groups(tmp_path, groups, **options):
    """Those in results.csv, and all the text outside private/."""
    table, given = side_by_side(
        CASES, READS.replace({"reader": dict(zip(READS["reader"].unique(), NAMES, strict=True))})
    )
    members = {name: [NAMES[each - 1] for each in own] for name, own in groups.items()}
    given |= {
        "reader_groups": members,
        "metrics": ["accuracy", "mean_reading_time"],
        "formats": ["text", "docx"],
    }
    folder = evaluated(table, **given | options).report(tmp_path / "out")
    named = pd.read_csv(folder / "results.csv")["group"].dropna().astype(str).str.findall(r"=(.+?)(?: - |$)")
    return set(named.explode()), " ".join(files_by_side(folder)[0].values())


@pytest.mark.parametrize(
    ("groups", "shown"),
    [
        ({"Fellows": [1, 2], "Staff": [3, 4, 5, 6]}, {"Fellows", "Staff"}),
        ({"Chief": [1], "Staff": [2, 3, 4, 5, 6]}, set()),
        ({"Staff": [2, 3, 4, 5, 6]}, set()),
        ({"Chief": [1], "Fellows": [2, 3], "Staff": [4, 5, 6]}, {"Staff"}),
        ({"Chief": [1], "Visitor": [2], "Staff": [3, 4, 5, 6]}, {"Staff"}),
    ],
)
def test_no_groups_name_or_size_singles_out_a_reader(tmp_path, groups, shown):
    found, text = published_groups(tmp_path, groups)
    assert found == shown
    assert {name for name in groups if name in text} == shown
    assert ("could show who one reader is" in text) == (shown != set(groups))


def test_a_group_of_one_can_be_released(tmp_path):
    groups = {"Chief": [1], "Staff": [2, 3, 4, 5, 6]}
    assert published_groups(tmp_path, groups, publish=["Chief"])[0] == {"Chief", "Staff"}


def test_a_group_that_is_named_after_a_reader_gets_a_placeholder(tmp_path):
    found, text = published_groups(
        tmp_path, {"Whitby's team": [1, 2, 3], "Prof. Dr. Cemil Taşcıoğlu": [4, 5, 6]}
    )
    assert found == {"(withheld group 1)", "Prof. Dr. Cemil Taşcıoğlu"}
    assert "Whitby" not in text


def test_the_abstract_has_the_verdict_and_says_that_readers_were_few(plain):
    options = plain[1] | {"readers": ["dr01", "dr02"], "aided": {}, "reader_groups": None}
    text = abstract_sentence(results_of(plain[0], **options))
    assert text.startswith("The model was compared with two readers on 120 cases")
    assert re.search(
        r"Non-inferiority of the model to the two readers was not shown \([^)]*; margin 0\.1\)", text
    )


def test_readers_with_calls_and_scores_have_the_effect_of_aid_on_their_auroc(tables):
    def area(reads):
        return np.mean([roc_auc_score(reads["truth"] == name, reads[f"s_{name}"]) for name in CLASSES])

    before, after = (area(each[each["reader"] == "dr02"]) for each in (ALONE, AIDED))
    cell = by_name(tables["The effect of aid"])["Reader 2"]["Macro AUROC Difference"]
    assert first_number(cell) == approx(after - before, abs=5e-4)


def test_a_margin_is_not_judged_where_lower_is_better(plain):
    costs = pd.DataFrame(1 - np.eye(5), index=CLASSES, columns=CLASSES)
    result = evaluated(plain[0], costs=costs, primary_metric="expected_cost", **plain[1])
    assert verdicts(result.tidy()) == []
    assert "Non-inferiority was not tested" in " ".join(result.findings())
