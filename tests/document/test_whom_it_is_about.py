"""Every page says whose cases its numbers are about, and what it leaves out. All studies are simulated."""

import re

import docx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from pypdf import PdfReader

import clineval
from clineval.report.blocks import ReportTable
from clineval.writers.diff import compare_folders
from clineval.writers.text import to_text
from tests.document.building import (
    abstract_sentence,
    build_document,
    main_text,
    methods_text,
    missing_checklist_rows,
    printed,
    table_of,
)
from tests.helpers import row, tidy
from tests.printed import drawn


def called(truth, right):
    """Right where `right` says so, and otherwise the other of two classes."""
    return np.where(right, truth, np.where(truth == "a", "b", "a"))


def subset_read():
    """The model has 45 of 60 right, but 12 of the 24 that were read. Each reader has 18 of those."""
    truth, place = np.resize(["a", "b"], 60), np.arange(60)
    table = pd.DataFrame({"truth": truth, "predicted": called(truth, (place >= 12) & (place < 57))})
    reads = {"r1": called(truth, place < 18), "r2": called(truth, place >= 6)}
    return table.assign(**{name: np.where(place < 24, calls, "") for name, calls in reads.items()})


class TestWhereReadersReadASubset:
    ON_THOSE_CASES = (
        "On the 24 cases that the readers read, the accuracy of the model was 0.500 (0.291 to 0.709; 12 of 24"
    )

    @pytest.fixture
    def results(self, run):
        return run(subset_read(), readers=["r1", "r2"], primary_metric="accuracy")

    def test_page_one_has_the_model_on_those_cases(self, results):
        document = build_document(results)
        # binom.test(12, 24) in R gives 0.291 to 0.709.
        assert [cells[:3] for cells in printed(table_of(document, "headline"))] == [
            ["Model", "60", "45/60"],
            ["Majority-class baseline", "60", "30/60"],
            ["Model, on the cases read", "24", "12/24"],
            ["Average reader", "24", ""],
            ["Majority-class baseline, on the cases read", "24", "12/24"],
        ]
        assert printed(table_of(document, "headline"))[2][3] == "0.500 (0.291, 0.709)"
        assert self.ON_THOSE_CASES in to_text(document.blocks[:8], 999)

    def test_the_abstract_says_that_the_difference_is_on_other_cases(self, results):
        said = abstract_sentence(results)
        assert said.startswith("The model was evaluated on 60 cases (two classes). Accuracy was 0.750")
        assert re.search(r"than for the two readers \(difference −0\.250, [^;]+; 24 shared cases\)", said)

    def test_the_main_text_sets_like_beside_like(self, results):
        said = main_text(results)
        assert self.ON_THOSE_CASES in said
        assert re.search(r"mean accuracy of the two readers was 0\.750 \([^()]+\) on 24 cases", said)

    def test_the_figures_draw_the_model_on_those_cases(self):
        result = clineval.evaluate(subset_read(), readers=["r1", "r2"], replicates=50)
        marks = {
            name: (text, limits[0]) for name, text, limits in drawn.forest(result.plot("readers"), "Accuracy")
        }
        assert marks["Model, on the cases read"] == ("0.500 (0.291, 0.709) 12/24", 0.5)
        assert marks["Model"][0].endswith("45/60") and marks["Average reader"][0].endswith("n = 24")
        grid = drawn.HeatMap(result.plot("sensitivity_map"))
        assert grid.cells["", "a", "Model"][0] == "0.50"
        assert result.confusion(view="read").to_numpy().tolist() == [[6, 6], [6, 6]]


def test_a_measure_on_fewer_cases_than_its_neighbours_says_so(run, simulation):
    table = simulation().probabilities().calls("predicted").table()
    table.loc[:2, table.columns.str.startswith("p_")] = np.nan
    results = run(table)
    first = printed(table_of(build_document(results), "headline"))[0]
    assert first[2].endswith("/120") and first[4].endswith(", n = 117") and "n =" not in first[1]
    assert abstract_sentence(results).endswith(") on 117 cases.")


@pytest.fixture(scope="module")
def read_unequally(run):
    table = subset_read()
    table.loc[58:, "truth"], table.loc[:3, "r2"] = "c", ""
    return run(table, readers=["r1", "r2"])


def test_readers_who_read_unequally_and_not_every_class_are_said_to(read_unequally):
    headline = table_of(build_document(read_unequally), "headline")
    assert "On the 24 cases in 2 of 3 classes that the readers read" in main_text(read_unequally)
    assert "Each reader is scored on the cases that they read: 20 to 24." in headline.footnote
    assert [cells[2] for cells in printed(headline) if cells[0].startswith("Majority")] == ["0.333", "0.500"]


def test_a_difference_from_readers_who_read_unequally_counts_the_cases_of_each(read_unequally):
    """The model has 0.500 and the readers 0.825, yet it is −0.275, since one pair shares only 20 cases."""
    for said in (main_text(read_unequally), abstract_sentence(read_unequally)):
        assert "difference −0.275" in said and "20 to 24" in said


def test_models_that_had_different_cases_say_so_and_share_no_decision_curves(run, simulation):
    table = simulation(60).probabilities().table(case=range(60))
    stacked = pd.concat([table[10:].assign(model="m1"), table[:45].assign(model="m2")])
    results = run(stacked, rater="model", case="case")
    document = build_document(results)
    text = to_text(document.blocks, 999)
    assert "; 35 shared cases)" in text
    assert "among the 50 cases of m1." in text
    decisions = [each for each in document.blocks if getattr(each, "title", "").startswith("Decision curves")]
    assert [each.title for each in decisions] == ["Decision curves: m1", "Decision curves: m2"]
    assert "for m2, on 45 cases" in decisions[1].caption


def many_models(simulation, count, cohorts):
    names = [f"m{number}" for number in range(1, count + 1)]
    table = simulation(200).calls(*names).table(site=cohorts)
    return table, {"models": {name: name for name in names}, "cohort": "site"}


def test_the_headline_has_four_models_in_four_cohorts(run, simulation):
    table, options = many_models(simulation, 4, ["one", "two", "three", "four"])
    document = build_document(run(table, **options))
    names = [cells[0] for cells in printed(table_of(document, "headline"))]
    assert names == ["m1", "m2", "m3", "m4", "Majority-class baseline"] * 4
    assert "Not in this table: the models m2, m3 and m4." in table_of(document, "class-calls").footnote
    text = to_text(document.blocks, 999)
    assert "the one cohort" not in text and "In cohort one, " in text


def test_the_headline_names_the_models_and_cohorts_for_which_it_has_no_room(run, simulation):
    table, options = many_models(simulation, 7, list("ABCDEF"))
    footnote = table_of(build_document(run(table, metrics="accuracy", **options)), "headline").footnote
    assert "Not in this table: cohort F; the models m4, m5, m6 and m7." in footnote


def test_a_table_names_a_class_that_one_cohort_lacks_and_a_model_without_such_results(run, simulation):
    table = simulation().probabilities().calls("plain").table(site=["x", "y"])
    table.loc[table.truth == "Kidney", "site"] = "x"
    document = build_document(run(table, models={"full": "p_{}", "plain": "plain"}, cohort="site"))
    footnote = table_of(document, "class-calibration").footnote
    assert "Not in this table: the model plain; in cohort y, the class Kidney." in footnote


def test_every_page_under_min_confidence_states_it(simulation, tmp_path):
    result = clineval.evaluate(
        simulation(60, ("a", "b")).probabilities().table(), min_confidence=0.8, replicates=20
    )
    said = "A model gave no answer when its highest probability was below 0.8."
    result.report(tmp_path / "all", formats=["pdf", "docx", "xlsx", "text"])
    result.report(tmp_path / "review", formats="pdf", template="internal-review")
    for folder in ("all", "review"):
        assert all(
            said in page.extract_text() for page in PdfReader(tmp_path / folder / "appendix.pdf").pages
        )
    (section,) = docx.Document(tmp_path / "all/appendix.docx").sections
    assert all(said in footer.paragraphs[0].text for footer in (section.footer, section.first_page_footer))
    sheets = openpyxl.load_workbook(tmp_path / "all/tables.xlsx").worksheets[1:]
    assert all(said in str(list(sheet.values)) for sheet in sheets)
    abstract = (tmp_path / "all/abstract.txt").read_text("utf-8")
    assert "With unanswered cases (confidence below 0.8) counted as errors," in abstract
    assert said in str(result)
    for kind in ("confusion", "forest"):
        assert said in [text for text, _, _ in drawn.texts(result.plot(kind))]


def test_the_limits_of_a_cost_stay_within_the_costs():
    truth = np.resize(["a", "b"], 30)
    table = pd.DataFrame({"truth": truth, "x": called(truth, np.arange(30) > 0), "y": truth})
    costs = pd.DataFrame([[0, 5], [5, 0]], index=["a", "b"], columns=["a", "b"])
    average = row(tidy(table, readers=["x", "y"], costs=costs), "expected_cost", rater="readers")
    assert (average["conf_low"], average["estimate"]) == (0, pytest.approx(5 / 60))


def test_a_cohort_that_lacks_a_class_of_the_target_mix_loses_that_view_alone(simulation):
    table = simulation().probabilities().table(site=["A", "B", "C"])
    table.loc[(table.truth == "Kidney") & (table.site == "B"), "site"] = "A"
    table.loc[[2, 3], ["truth", "site"]] = [["Kidney", "C"], ["Kidney", "A"]]
    result = clineval.evaluate(table, cohort="site", target_mix="A", training_mix="balanced", replicates=50)
    found = result.tidy()
    lost = row(found, "accuracy", group="site=B", view="target")
    assert np.isnan(lost["estimate"]) and "no such case of Kidney" in lost["note"]
    kept = [("site=B", ""), ("site=B", "recalibrated"), ("site=C", "target")]
    assert all(row(found, "accuracy", group=group, view=view)["estimate"] > 0 for group, view in kept)
    assert (
        "In cohort B, there was no case of Kidney, so there are no results under the target mix."
        in result.findings()
    )
    assert "No such case of Kidney" in " ".join(str(result).split())


def test_the_winner_is_not_chosen_in_a_cohort_called_test():
    truth, is_test = np.resize(["a", "b"], 80), np.arange(80) < 40
    table = pd.DataFrame({"truth": truth, "m1": called(truth, ~is_test), "m2": called(truth, is_test)})
    table["cohort"] = np.where(is_test, "test", "validation")
    found = tidy(table, cohort="cohort", models={"m1": "m1", "m2": "m2"}, select_by="accuracy")
    assert found.query("view == 'bias_corrected'")[["group", "rater"]].to_numpy().tolist() == [
        ["cohort=validation", "m1"]
    ]


def test_a_cohorts_name_is_never_read_as_a_difference(run, simulation):
    table = simulation().calls("predicted").table(age="40 - 49")
    assert "differences" not in to_text(methods_text(run(table, cohort="age")))


def test_diff_keeps_cohorts_whose_names_hold_signs(simulation, tmp_path):
    table = (
        simulation()
        .calls("predicted")
        .table(age=["age>=50", "age<50", "40 - 49", "a; sex=F"], sex=list("FFFMM"))
    )
    for name, rows in (("old", table), ("new", table[8:])):
        clineval.evaluate(rows, cohort="age", by="sex", replicates=20).report(tmp_path / name, formats="text")
    headline = compare_folders(tmp_path / "old", tmp_path / "new")[0]
    assert {cells[0] for cells in headline.rows if cells[0].startswith("accuracy")} == {
        f"accuracy, model, age={name}" for name in table["age"]
    }


def test_the_methods_say_what_is_our_own(run, simulation):
    table = simulation().calls(*"uvxy").table()
    said = to_text(
        methods_text(run(table, models={"u": "u", "v": "v"}, readers=["x", "y"], select_by="accuracy")), 9999
    )
    for words in (
        "clineval's own",
        "tuned by simulation",
        "adapted from Tsamardinos",
        "Gwet's generalisation",
        "Opitz J",
    ):
        assert words in said


def test_ama_puts_a_comma_after_the_level(run):
    table = pd.DataFrame({"truth": list("ab") * 5, "predicted": list("ab") * 3 + list("aaba")})
    # binom.test(7, 10) in R gives 0.348 to 0.933.
    assert "Accuracy was 0.700 (95% CI, 0.348-0.933; 7 of 10)" in abstract_sentence(
        run(table, style="ama", primary_metric="accuracy")
    )


@pytest.mark.parametrize(
    ("classes", "models", "options", "answered"),
    [
        (("a", "b", "c"), 1, {}, {"stard-ai-18", "stard-ai-26b", "stard-ai-30", "stard-ai-31"}),
        (("a", "b"), 1, {}, {"stard-ai-18", "stard-ai-30", "stard-ai-31"}),
        (("a", "b", "c"), 4, {}, {"stard-ai-18", "stard-ai-26b", "stard-ai-31"}),
        (("a", "b", "c"), 1, {"metrics": "kappa"}, {"stard-ai-18", "stard-ai-26b", "stard-ai-30"}),
    ],
)
def test_a_checklist_row_is_answered_only_if_these_pages_answer_all_of_it(
    run, simulation, classes, models, options, answered
):
    names = [f"m{number}" for number in range(models)]
    table = simulation(60, classes).calls(*names).table()
    results = run(table, models={name: name for name in names}, template="reader-study", **options)
    missing = dict(missing_checklist_rows(results))
    assert {"stard-ai-20", "12e", "21", "23a"} <= set(missing)
    stard = next(
        each
        for each in build_document(results).blocks
        if isinstance(each, ReportTable) and "STARD" in each.title
    )
    assert {f"stard-ai-{cells[0]}" for cells in stard.rows} - set(missing) == answered
