"""From dropped files to a study, by pointing."""

import pandas as pd
import pytest
from jinja2 import UndefinedError

import clineval
from clineval.app.option_rules import NEVER_TYPED_OPTIONS
from clineval.core.flags import format_flag_values, parse_flags
from clineval.core.options import Options
from clineval.core.validation import validate_options
from tests.app.client import STEPS
from tests.app.studies import cases, csv, hospital, right, workbook
from tests.helpers import CLASSES, COLUMNS, with_runs

TABLE = cases()
PAIRS = TABLE[["truth", "predicted"]]


def test_each_column_shows_what_it_was_taken_for(app):
    app.drop(cases__csv=csv(TABLE))
    assert {name: role for name, role in app.roles.items() if role != "Not used"} == {
        "p_{}": "Model's probabilities",
        "truth": "Reference diagnosis",
        "predicted": "Model's call",
        "patient": "Patient identifier",
        "slide_id": "Case or slide identifier",
    }
    rows = app.page("columns").one(id="rows").rows
    assert rows[1][0] == "2" and rows[1][rows[0].index("slide_id")] == "S24-1000"
    assert right(TABLE) in app.headline


def test_readers_cohorts_and_subgroups_are_marked_with_menus(app):
    app.drop(cases__csv=csv(TABLE))
    for column, role in {
        "Okafor": "readers",
        "Lindqvist": "aided:Okafor",
        "town": "cohort",
        "age": "by",
    }.items():
        app.set_role(column, role)
    app.post("columns/set_cut_points", column="age", points="50,70")
    study = app.save_study()
    assert (study["readers"], study["aided"]) == (["Okafor"], {"Okafor": "Lindqvist"})
    assert (study["cohort"], study["by"]) == ("town", ["age:50,70"])
    assert right(TABLE[TABLE["town"] == "Leeds"], "Okafor") in app.headline
    assert "50,70" in app.post("columns/set_cut_points", column="age", points="old")


def test_a_column_that_loses_its_role_is_not_recognised_again(app):
    app.drop(cases__csv=csv(TABLE))
    app.set_role("patient", "ignore")
    app.set_role("Okafor", "truth")
    roles = app.roles
    assert (roles["patient"], roles["truth"], roles["Okafor"]) == (
        "Not used",
        "Not used",
        "Reference diagnosis",
    )
    assert right(TABLE.assign(truth=TABLE["Okafor"])) in app.headline


def test_a_second_model_is_published_under_a_name_only_once_that_is_typed(app):
    app.drop(cases__csv=csv(TABLE))
    app.set_role("Okafor", "predicted:")
    assert list(app.save_study()["models"]) == ["Model 1", "Model 2"]
    app.post("columns/rename_model", model="Model 2", name="Baseline")
    assert "Baseline" in app.headline and right(TABLE, "Okafor") in app.headline
    assert "Another model" in app.post("columns/rename_model", model="Model 1", name="Baseline")


def test_people_are_ticked_among_the_raters_of_a_long_table(app):
    calls = {"AI": "predicted", "Okafor": "Okafor"}
    parts = [
        TABLE[["slide_id", "truth"]].assign(who=who, predicted=TABLE[call]) for who, call in calls.items()
    ]
    app.drop(cases__csv=csv(pd.concat(parts)))
    app.set_role("who", "rater")
    app.set_role("slide_id", "case")
    app.post("columns/set_readers", reader=["Okafor"])
    assert app.save_study()["readers"] == ["Okafor"]
    assert "1 model, 1 reader" in app.page("columns").one(id="sizes").text


def test_rows_are_chosen_by_a_condition(app):
    app.drop(cases__csv=csv(TABLE))
    app.post("columns/add_condition", column="age", sign=">=", value="60")
    assert right(TABLE[TABLE["age"] >= 60]) in app.headline
    app.post("columns/drop_condition", condition="age>=60")
    assert right(TABLE) in app.headline


def test_a_problem_stands_beside_its_column_with_its_rows(app):
    table = TABLE.astype({"p_lung": object})
    table.loc[7, "p_lung"] = "see note"
    app.drop(cases__csv=csv(table))
    problem = app.page("columns").one("tbody", id="column-p_colon").one("div", **{"class": "problem "})
    assert '"p_lung" (row 9)' in problem.text
    assert [row[:1] + row[2:3] for row in problem.rows] == [["Row", "p_lung"], ["9", "see note"]]
    app.set_role("sex", "by")
    app.drop(cases__csv=csv(TABLE))
    assert not app.problems and app.save_study()["by"] == ["sex"]
    app.post("common/undo")
    assert "row 9" in app.problems


def test_a_hospitals_files_need_one_answer(app):
    table, files = hospital()
    app.drop_named(files)
    assert app.uses == {
        "slides.csv": "Predictions",
        "diagnoses.xlsx": "Join to the predictions",
        "form.xlsx": "Join to the predictions",
    }
    app.answer_question("This sheet")
    assert "60 of 60 rows matched" in app.page("files").text
    assert right(table) in app.headline and right(table[:20]) in app.headline


def test_the_predictions_may_come_after_the_diagnoses(app):
    table, files = hospital()
    app.drop_named({"diagnoses.xlsx": files["diagnoses.xlsx"]})
    app.drop_named({"slides.csv": files["slides.csv"]})
    app.post("labels/set_codes", target="table", sheet="diagnoses.xlsx#Codes")
    assert right(table) in app.headline


def test_codes_are_given_one_by_one(app):
    table, files = hospital()
    app.drop_named(files)
    codes = [field.attributes["value"] for field in app.page("labels").all("input", name="code")]
    assert codes == list("01234")
    app.post("labels/set_codes", target="table", code=codes, label=[*CLASSES[:2], "", "", ""])
    assert 'which class "p_2", "p_3", "p_4" is for' in app.problems
    fields = app.page("labels").all("input", name="label", list="words")
    assert [field.attributes["value"] for field in fields] == [*CLASSES[:2], "", "", ""]
    app.post("labels/set_codes", target="table", code=codes, label=CLASSES)
    assert right(table) in app.headline


@pytest.mark.parametrize("ending", ["", "_A1"])
def test_tables_are_joined_on_the_columns_pointed_at(app, ending):
    """The numbers overlap by chance too, and would pair each call with another case's truth."""
    numbers = [str(1000 + number) for number in range(len(TABLE))]
    calls = pd.DataFrame({"a": [number + ending for number in numbers], "predicted": TABLE["predicted"]})
    truths = pd.DataFrame({"x": numbers[::-1], "y": numbers, "truth": TABLE["truth"]})
    app.drop(calls__csv=csv(calls), truths__csv=csv(truths))
    assert app.problems
    for theirs in "xy":
        assert not app.post("files/set_join_key", file="truths.csv", ours="a", theirs=theirs)
    assert right(TABLE) in app.headline


def test_labels_are_matched_and_marked(app):
    table = PAIRS.replace(
        {"predicted": {"colon": "colonn", "ovary": "unsure"}, "truth": {"kidney": "pending"}}
    )
    app.drop(cases__csv=csv(table))
    assert "colonn resembles colon" in app.page("labels").text
    for label, meaning in {"colonn": "rename:colon", "unsure": "abstain", "pending": "unknown"}.items():
        app.post("labels/set_meaning", label=label, meaning=meaning)
    assert '"ovary"' in app.problems and "no model gives it" in app.problems
    app.answer_question("Each is a class")
    scored = TABLE[TABLE["truth"] != "kidney"].replace({"predicted": {"ovary": ""}})
    assert right(scored) in app.headline
    app.post("labels/set_meaning", label="colon", name="Colorectal")
    assert app.save_study()["rename"] == {"colonn": "Colorectal", "ovary": "ovary", "colon": "Colorectal"}
    assert right(scored) in app.headline


def test_encoding_and_sheet_are_chosen_for_one_file(app):
    table = PAIRS.replace("lung", "Akciğer")
    app.drop(cases__csv=csv(table).encode("cp1254"))
    assert "encoding" in app.problems
    app.post("files/change_setting", file="cases.csv", setting="encoding", value="cp1254")
    assert "Akciğer" in app.page("labels").text
    app.post("files/remove", file="cases.csv")
    app.drop(book__xlsx=workbook(Old=PAIRS[:30], New=PAIRS))
    app.post("files/change_setting", file="book.xlsx", setting="sheet", value="New")
    assert right(TABLE) in app.headline


def test_a_folder_of_runs_is_one_table(app):
    runs = with_runs(TABLE[[*COLUMNS, "truth", "predicted"]]).groupby("run")
    app.drop_named({f"out/seed{run}.csv": csv(rows.drop(columns="run")) for run, rows in runs})
    assert app.uses == {"out": "Predictions"}
    assert "120 cases" in (sizes := app.page("files").one(id="sizes").text) and "3 runs" in sizes


def test_a_later_copy_is_not_counted_twice(app):
    app.drop(cases__csv=csv(PAIRS))
    app.drop_named({"cases (1).csv": csv(PAIRS)})
    assert app.uses["cases (1).csv"] == "Not used" and right(TABLE) in app.headline


def test_a_dropped_file_replaces_its_namesake_from_the_command_line(app, tmp_path):
    (tmp_path / "cases.csv").write_text(csv(PAIRS))
    app.start_with(tmp_path / "cases.csv")
    assert app.save_study()["table"] == "cases.csv" and right(TABLE) in app.headline
    app.drop(cases__csv=csv(PAIRS[:50]))
    assert right(TABLE[:50]) in app.headline and app.save_study()["table"] == "cases.csv"


def test_a_study_file_asks_for_its_table_and_is_read_as_it_stands(app):
    app.drop(study__toml='table = "../data/cases.csv"\nreplicates = 50\ntitle = "Ours"\n')
    assert app.problems == "The study needs cases.csv. Drop it on this page."
    app.drop(cases__csv=csv(TABLE.rename(columns={"Okafor": "reader_1"})))
    assert right(TABLE) in app.headline
    assert app.save_study() == {
        "format": 1,
        "table": "../data/cases.csv",
        "replicates": 50,
        "title": "Ours",
        "checklist": {},
    }


def test_options_appear_when_they_apply_with_their_declared_help(app):
    def fields():
        forms = app.page("options").all("form", **{"class": "field"})
        return {form.one("input", name="option").attributes["value"]: form for form in forms}

    app.drop(cases__csv=csv(TABLE[["truth", "predicted", "Okafor"]]))
    assert fields().keys().isdisjoint({"margin", "min_confidence", "lead"})
    app.set_role("Okafor", "readers")
    assert Options.model_fields["margin"].description in fields()["margin"].text
    app.post("options/show_all", all="on")
    assert fields().keys() == Options.model_fields.keys() - set(NEVER_TYPED_OPTIONS)


@pytest.mark.parametrize(
    "options",
    [
        {"rename": {"a=b": "c", ">=50": "=1+1"}},
        {"families": {"GI": ["Colon", "Stomach"]}},
        {"models": {"v1.2": {"predicted": "a", "probabilities": "p_{}"}}},
        {"pass_marks": {"accuracy vs readers": -0.05}},
        {"probabilities": {"1": "score"}},
    ],
)
def test_a_field_reads_back_what_it_shows(options):
    typed = {name: tuple(format_flag_values(value)) for name, value in options.items()}
    assert validate_options(parse_flags(typed)) == validate_options(options)


def test_a_wrong_value_is_refused_and_changes_nothing(app):
    app.drop(cases__csv=csv(PAIRS))
    before = app.save_study()
    assert app.set_option("level", "95") == 'level must be under 1, got "95".'
    assert "Nothing was changed. level must" in app.page("options").text
    assert app.drop(study__toml="table = cases.csv").startswith("study.toml is not valid TOML")
    assert app.save_study() == before


def test_every_step_can_be_undone_and_redone(app):
    app.drop(cases__csv=csv(TABLE))
    for typed in ("O", "Our", "Our study"):
        app.set_option("title", typed)
    app.post("files/start_again")
    assert "No results yet" in app.page("results").text
    app.post("common/undo")
    assert app.save_study()["title"] == "Our study" and right(TABLE) in app.headline
    app.post("common/undo")
    assert "title" not in app.save_study()
    app.post("common/redo")
    assert app.save_study()["title"] == "Our study"


@pytest.mark.parametrize(
    "files",
    [
        {"empty.csv": ""},
        {"header.csv": "truth,predicted\n"},
        {"slide.png": b"\x89PNG\r\n\x1a\n\x00\x00"},
        {"broken.xlsx": b"PK\x03\x04 and no more"},
        {"one.csv": "a\n1\n2\n", "two.csv": "b\nx\ny\n"},
        {"study.toml": 'table = "cases.csv"\ntruth = "absent"', "cases.csv": csv(PAIRS)},
        {
            "study.toml": 'table = "cases.csv"\nstyle = "mine.toml"',
            "cases.csv": csv(PAIRS),
            "mine.toml": "format = 1\nx = 1",
        },
        {"study.toml": 'table = "cases.csv"\nclaims = { nonsense = 0.5 }', "cases.csv": csv(PAIRS)},
    ],
    ids=lambda files: "+".join(files),
)
def test_bad_input_gets_a_message_on_every_step(app, files):
    assert not app.drop_named(files)
    assert app.problems and "fault of its own" not in app.problems
    assert "private to the page" not in app.problems
    assert all(app.page(step).all("p", role="alert") for step in STEPS)


def test_a_fault_of_ours_leaves_a_page_that_works(app, monkeypatch):
    monkeypatch.setattr("clineval.app.tasks.analyse", lambda *given: 1 / 0)
    app.drop(cases__csv=csv(PAIRS))
    assert "fault of its own (ZeroDivisionError)" in app.page("results").text
    assert app.save_study()["table"] == "cases.csv"


def test_a_missing_attribute_in_a_template_is_an_error(app):
    template = app.http.application.jinja_env.from_string("{% if workspace.absent %}{% endif %}")
    with pytest.raises(UndefinedError):
        template.render(workspace=app.workspace)


def test_labels_are_counted_once_and_among_the_rows_kept(app):
    slides = pd.DataFrame(
        {"accession": ["S-1", "S-1", "S-2", "S-3"], "predicted": list("aabb"), "slide": list("wxyz")}
    )
    diagnoses = pd.DataFrame({"accession": ["S-1", "S-2", "S-3"], "truth": list("abc"), "site": list("XXY")})
    app.drop(slides__csv=csv(slides), diagnoses__csv=csv(diagnoses))
    app.post("columns/add_condition", column="site", sign="=", value="X")
    assert [row[:3] for row in app.page("labels").one(id="labels").rows[1:]] == [
        ["a", "1", "2"],
        ["b", "1", "1"],
    ]


def test_an_unused_column_of_diagnoses_is_pointed_out(app):
    app.drop(cases__csv=csv(TABLE))
    page = app.page("columns")
    assert "holds diagnoses" in page.one(id="column-Okafor").text
    assert "holds diagnoses" not in page.one(id="column-town").text


def test_a_confusion_matrix_needs_one_answer(app):
    app.drop(matrix__csv=pd.crosstab(TABLE["truth"], TABLE["predicted"]).to_csv())
    assert len(app.page("files").one(id="problems").all("p", role="alert")) == 1
    app.answer_question("Each row is a true class")
    assert right(TABLE) in app.headline


def test_a_redcap_dictionary_leaves_the_question_of_the_models_codes(app):
    table, files = hospital()
    reads = [
        pd.DataFrame(
            {"record_id": table["slide_id"], "reader": name, "primary": table[name].map(CLASSES.index) + 1}
        )
        for name in ("Okafor", "Lindqvist")
    ]
    choices = " | ".join(f"{code}, {name}" for code, name in enumerate(CLASSES, 1))
    fields = {"field_name": ["primary"], "field_type": "radio", "select_choices_or_calculations": choices}
    del files["form.xlsx"]
    app.drop_named(files | {"redcap.csv": csv(pd.concat(reads)), "dictionary.csv": csv(pd.DataFrame(fields))})
    app.answer_question("This sheet")
    assert app.save_study()["codes"] == ["dictionary.csv", "Codes"]
    average = ((table["Okafor"] == table["truth"]).mean() + (table["Lindqvist"] == table["truth"]).mean()) / 2
    assert right(table) in app.headline and f"{average:.3f}" in app.headline


def test_a_study_file_that_replaces_work_says_so(app):
    app.drop(cases__csv=csv(PAIRS))
    app.drop(study__toml='table = "cases.csv"')
    assert "which Undo brings back" in app.page("results").one(id="remark").text


def test_a_column_named_cohort_is_not_pooled_unsaid(app):
    table = PAIRS.assign(cohort=TABLE["town"])
    app.drop(cases__csv=csv(table))
    assert app.roles["cohort"] == "Cohort"
    with pytest.warns(clineval.InputWarning, match='"Leeds", "York", and these cases were pooled'):
        clineval.evaluate(table, replicates=20)
