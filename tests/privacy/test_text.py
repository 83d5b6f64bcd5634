"""Which text passes the gate, what stands for the rest, and that the advice releases it."""

import ast
import re
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import clineval
from clineval.api import pipeline
from clineval.core.flags import format_flag_values
from clineval.privacy import apply_gate
from clineval.privacy.names import NameFinder
from clineval.questions.participants.results import Characteristic
from clineval.questions.probabilities.results import ProbabilityFinding
from clineval.report.report import Report
from clineval.results.doubts import Finding, Informs
from clineval.results.keys import ALL_CASES
from clineval.results.reading import Note
from clineval.results.wording import COLUMN_IN_QUOTES, quote, quote_column
from tests.helpers import gated

SIZE = 30
TABLE = pd.DataFrame({"truth": ["Lung", "Colon", "Breast"] * 10, "predicted": ["Lung", "Colon"] * 15})


def with_cells(column, cells, rest=None):
    """The first rows get these cells, and the others the truth or `rest`."""
    others = TABLE["truth"][len(cells) :] if rest is None else [rest] * (SIZE - len(cells))
    return TABLE.assign(**{column: [*cells, *others]})


def reasons(table, **options):
    """Why rows were left out, as the flow diagram says it."""
    return [step.reason for step in gated(table, **options)[0].reading.flow if step.excluded]


def notes(table, **options):
    return " ".join(note.text for note in gated(table, **options)[0].reading.notes)


def groups(table, **options):
    return [
        group
        for group in gated(table, **options)[0].estimates.to_frame()["group"].unique()
        if " - " not in group and not group.endswith("=(all)")
    ]


def raters(table, **options):
    return gated(table, **options)[0].list_raters("model")


@pytest.mark.parametrize(
    ("patients", "shown"), [(4, "not meeting selection criterion 1"), (5, "site is East")]
)
def test_a_condition_on_a_printed_column_needs_five_patients(patients, shown):
    assert reasons(with_cells("site", ["East"] * patients, "A"), where="site!=East", by="site") == [shown]


def test_a_condition_on_any_other_column_is_printed_only_if_declared():
    table = TABLE.assign(split=["old", "new", "new"] * 10, age=range(30, 60))
    where = ["split=new", "age>=35"]
    assert reasons(table, where=where) == [f"not meeting selection criterion {number}" for number in (1, 2)]
    assert reasons(table, where=where, publish="split=new")[0] == "split is not new"


@pytest.mark.parametrize(
    "whose",
    [
        {"mrn": [0] * 6 + [*range(1, 25)]},
        {"slide_id": [f"TCGA-AA-{max(row, 5):04}-01Z-00-DX{row}" for row in range(SIZE)]},
    ],
)
def test_six_slides_of_one_patient_are_one_patient(whose):
    table = with_cells("note", ["moved to Okafor"] * 6, "none").assign(**whose)
    assert reasons(table, where="note!=moved to Okafor", by="note") == ["not meeting selection criterion 1"]


def test_six_models_rows_of_one_case_are_one_patient():
    table = with_cells("note", ["moved to Okafor"], "none")
    long = pd.concat(table.assign(model=f"m{number}") for number in range(6))
    assert reasons(long, where="note!=moved to Okafor", by="note") == ["not meeting selection criterion 1"]


@pytest.mark.parametrize(("site", "is_shown"), [("Bursa", True), ("Konya", False)])
def test_a_row_of_counts_is_that_many_patients(site, is_shown):
    counts = TABLE[:6].assign(n=[9, 2, 9, 9, 9, 9], site=["Bursa", "Konya", *"AAAA"])
    assert (site in reasons(counts, count="n", where=f"site!={site}", by="site")[0]) == is_shown


def test_a_bound_on_a_measurement_passes_and_one_on_a_date_does_not():
    table = TABLE.assign(age=range(30, 60), day=range(20210301, 20210331))
    assert reasons(table, where=["age>=35", "day<20210325"], characteristics=["age", "day"]) == [
        "age is not at least 35",
        "not meeting selection criterion 2",
    ]


@pytest.mark.parametrize("column", ["truth", "predicted", "dr"])
@pytest.mark.parametrize("label", ["Ewing sarcoma", "Melanoma", "Lung (Mrs Whitby)", "93143009", "肉腫"])
def test_a_class_needs_five_patients_whatever_it_looks_like(label, column):
    for patients, shown in ((4, "(withheld label 1)"), (5, label)):
        table = with_cells(column, [label] * patients).assign(
            **({} if column == "dr" else {"dr": TABLE["truth"]})
        )
        published, _ = gated(table, readers="dr", rename={label: label})  # a class, and no spelling of Lung
        assert set(published.classes) == {"Lung", "Colon", "Breast", shown}


def test_the_five_may_have_it_in_different_columns_and_min_patients_may_ask_for_more():
    table = with_cells("truth", ["Anus"] * 3)
    table.loc[2:4, "predicted"] = "Anus"
    assert "Anus" in gated(table)[0].classes
    assert "Anus" not in gated(table, min_patients=6)[0].classes
    assert "Anus" not in gated(table[1:], min_patients=1)[0].classes


@pytest.mark.parametrize(
    "options",
    [
        {"publish": "Anus"},
        {"publish": "Thymus | Anus"},
        {"classes": ["Lung", "Colon", "Breast", "Anus"]},
        {"rename": {"Anal canal": "Anus"}},
        {"families": {"Gut": ["Colon", "Anus"]}},
    ],
)
def test_each_way_to_declare_a_class(options):
    assert "Anus" in gated(with_cells("truth", ["Anus"]), **options)[0].classes


def test_a_class_that_a_model_scores_or_a_list_of_codes_names_is_declared():
    scores = {"p_Lung": 0.4, "p_Colon": 0.3, "p_Breast": 0.2, "p_Anus": 0.1}
    assert "Anus" in gated(with_cells("truth", ["Anus"]).assign(predicted="Lung", **scores))[0].classes
    coded = pd.DataFrame({"truth": [2] + [0, 1] * 10, "predicted": [0] + [0, 1] * 10})
    assert "Anus" in gated(coded, codes=["Lung", "Colon", "Anus"])[0].classes


def test_the_value_labels_of_a_file_are_declared(tmp_path):
    names = pd.CategoricalDtype(["Lung", "Colon", "Breast", "Anus"])
    with_cells("truth", ["Anus"]).astype(names).to_stata(tmp_path / "cases.dta", write_index=False)
    assert "Anus" in gated(tmp_path / "cases.dta")[0].classes


def test_an_item_of_publish_is_matched_whole_before_it_is_split():
    table = with_cells("truth", ["Anus | Rectum", "Anus", "Rectum"])
    assert set(gated(table, publish="Anus | Rectum")[0].classes) & {"Anus | Rectum", "Anus"} == {
        "Anus | Rectum"
    }


def test_a_later_choice_of_a_reader_is_a_readers_label_too():
    published, _ = gated(with_cells("dr", ["Lung; ask Okafor"]), readers="dr", ranked=";")
    assert published.classes[-1] == "(withheld label 1)"


def test_a_withheld_class_is_withheld_in_the_notes_of_results_too():
    table = TABLE.assign(truth=["Lung, see 4471923"] * 20 + ["Lung"] * 10, patient=[0] * 20 + [*range(1, 11)])
    notes = set(gated(table, metrics="no_information_rate")[0].estimates.to_frame()["note"])
    assert notes == {'always "(withheld label 1)"'}


def test_the_remark_of_a_forgotten_reader_is_no_models_class():
    long = pd.concat(
        [TABLE.assign(rater="AI"), with_cells("predicted", ["ask Okafor"]).assign(rater="Resident 1")]
    )
    assert gated(long.reset_index(names="case"), rater="rater")[0].classes[-1] == "(withheld label 1)"


def test_labels_that_options_take_away():
    table = with_cells("truth", ["Lung (F, 67)", *["CRC"] * 5])
    told = notes(table, rename={"CRC": "Colon", "Lung (F, 67)": "Lung"})
    assert '"CRC" to "Colon" (5), "(withheld label 1)" to "Lung" (1)' in told


def test_no_column_pattern_or_raw_option_is_published():
    scores = {"p_Lung": 0.5, "p_Colon": 0.3, "p_Breast": 0.2}
    table = TABLE.assign(predicted="Lung", accession=range(SIZE), stain=["HE", "HE", None] * 10, **scores)
    table = table.assign(age=[None, *range(41, 70)])
    options = {
        "truth": "truth",
        "probabilities": "p_{}",
        "unit": "accession",
        "where": ["stain=HE", "age>44"],
    }
    published, _ = gated(table, **options, unknown="pending", seed=3)
    assert {name: published.reading.options[name] for name in options} == dict.fromkeys(options, "(private)")
    assert published.reading.options["seed"] == 3
    said = str(published.reading) + str(published.options.__dict__)
    assert not re.search(r"accession|\bstain|\bage\b|p_\{|pending|withheld", said)
    assert published.reading.flow[-1].reason == "Records combined into one for each case"


@pytest.mark.parametrize(
    ("reader", "column"),
    [
        ("Dr Okafor", "dr_okafor_sure"),
        ("Müller", "MÜLLER confidence"),
        ("Lee", "LeeSure"),
        ("Lefèvre", "LEFEVRE avis"),
        ("Dott. Esposito", "Amb. Esposito"),
        ("王芳", "王芳的信心"),
        ("pathologist_a", "pathologist_a_grade"),
    ],
)
def test_a_readers_name_in_another_column(reader, column):
    table = TABLE.assign(**{reader: TABLE["truth"], column: ["high", "low"] * 15})
    assert {group.partition("=")[0] for group in groups(table, readers=reader, by=column)[1:]} == {
        "(withheld column 1)"
    }


@pytest.mark.parametrize(
    ("reader", "level"),
    [
        ("Lee", "Spleen"),
        ("A", "A"),
        ("r1", "R1"),
        ("lung_expert", "Lung"),
        ("lung_dr", "Lung"),
        ("Frank", "Frankfurt"),
    ],
)
def test_what_only_resembles_a_readers_name_stays(reader, level):
    table = TABLE.assign(**{reader: TABLE["truth"], "site": level})
    assert groups(table, readers=reader, by="site") == ["", f"site={level}"]


@pytest.mark.parametrize(("reader", "surname"), [("OÄ Brändle", "Brändle"), ("高橋先生", "高橋")])
def test_a_readers_surname_marks_a_column_of_people(reader, surname):
    table = TABLE.assign(**{reader: TABLE["truth"], "owner": [surname, "Novak"] * 15})
    assert groups(table, readers=reader, by="owner")[1:] == [f"owner=(withheld level {n})" for n in (1, 2)]


def test_readers_who_are_numbered_in_the_input_keep_their_own_results():
    table = TABLE.assign(**{"Reader 3": TABLE["truth"], "Reader 1": TABLE["predicted"]})
    published, _ = gated(table, readers=["Reader 3", "Reader 1"], pass_marks={"Reader 3/accuracy": 0.5})
    right = {name: published.estimates.get("accuracy", name).numerator for name in ("Reader 1", "Reader 2")}
    assert right == {"Reader 1": 30, "Reader 2": 10}
    assert published.reading.options["pass_marks"] == {"Reader 1/accuracy": 0.5}


def test_a_model_keeps_its_name_beside_the_reads_that_it_aided():
    table = TABLE.assign(Okafor=TABLE["truth"], Okafor_Osprey=TABLE["predicted"])
    options = {"models": {"Osprey": "predicted"}, "aided": {"Okafor": "Okafor_Osprey"}}
    assert raters(table, **options) == ["Osprey"]


@pytest.mark.parametrize("column", ["signed_by", "Pathologist 1", "Reader (primary)", "Endoscopist", "owner"])
def test_levels_that_are_people_but_no_readers(column):
    table = TABLE.assign(
        **{"Okafor": TABLE["truth"], column: ["Okafor" if column == "owner" else "Yildiz", "Novak"] * 15}
    )
    assert groups(table, readers="Okafor", by=column)[1:] == [
        f"{column}=(withheld level {n})" for n in (1, 2)
    ]


@pytest.mark.parametrize(
    ("column", "levels"),
    [
        ("Grade WHO", ["II", "III"]),
        ("Hospital", ["Dr. Horst Schmidt Kliniken", "Prof. Dr. Cemil Taşcıoğlu"]),
        ("DR grade", ["Mild DR", "Proliferative"]),
        ("Income", ["25000-49999", "50000-74999"]),
        ("Series", ["GSE90496", "NCT01234567"]),
    ],
)
def test_honest_levels_stay(column, levels):
    table = pd.concat([TABLE, TABLE]).assign(**{column: levels * SIZE})
    assert groups(table, by=column)[1:] == [f"{column}={each}" for each in levels]


@pytest.mark.parametrize("level", ["RX7756430", "2021-03-12", "20210312"])
def test_a_level_with_many_digits_needs_twenty_patients(level):
    assert (
        groups(with_cells("opinion", [level] * 9, "none"), by="opinion").count("opinion=(withheld level 1)")
        == 1
    )


def test_a_column_that_holds_an_undeclared_raters_name_is_one_of_people():
    table = TABLE[["truth"]].assign(
        pred_Okafor=TABLE["predicted"], pred_Novak=TABLE["truth"], Befunder=["Okafor", "Yildiz"] * 15
    )
    assert groups(table, by="Befunder")[1:] == [f"Befunder=(withheld level {number})" for number in (1, 2)]


def test_to_release_one_text_releases_no_other():
    table = with_cells("Okafor", ["ask Okafor"]).assign(Okafor_sure="yes")
    published, _ = gated(table, readers="Okafor", by="Okafor_sure", publish="ask Okafor")
    assert (published.classes[-1], *published.cohorts[0].subgroups) == ("ask Okafor", "(withheld column 1)")


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("Brown stains in Frankfurt, by Dr Novak on 12/03/2021", None),
        ("Dr. Brown read them", "(withheld name 1) read them"),
        ("Slide S21-1003, and s21-1004.", "Slide (withheld name 1), and (withheld name 2)."),
        ("Slide S21-1000 was left out", "Slide (withheld name 1) was left out"),
        ("Record 447-1925 and slide S21 1003", "Record (withheld name 1) and slide (withheld name 2)"),
        ("患者4471925は", "患者(withheld name 1)は"),
        ("Not S21-10031 or 44719250, nor 12 slides of 2021", None),
    ],
)
def test_prose_is_as_typed_but_for_whole_names_and_identifiers(typed, shown):
    table = TABLE.assign(
        Dr_Brown=TABLE["truth"],
        case=[f"S21-{1000 + row}.svs" for row in range(SIZE)],
        patient=[12, 2021, *range(4471923, 4471951)][::-1],
    )
    prose = {"title": typed, "checklist": {"8b": typed}, "excluded": {typed: 3}}
    published, disclosure = gated(table, readers="Dr_Brown", case="case", where="case!=S21-1000.svs", **prose)
    options = published.options
    assert {options.title, options.checklist["8b"].text, *options.excluded} == {shown or typed}
    assert (
        disclosure.published["Title"] == disclosure.published["Answers to the checklist"] == [shown or typed]
    )
    assert any(each.placeholder == "(withheld name 1)" for each in disclosure.withheld) == bool(shown)


@pytest.mark.parametrize("typed", ["IŞIL KARAGÖZLÜ", "Karagözlü, Işıl", "Dr Karagözlü", "Isil Karagozlu"])
def test_a_readers_name_is_replaced_in_any_order_and_without_its_title(typed):
    table = TABLE.assign(**{"Dr. Işıl Karagözlü": TABLE["truth"]})
    published, _ = gated(table, readers="Dr. Işıl Karagözlü", title=f"Read by {typed}")
    assert published.options.title == "Read by (withheld name 1)"


@pytest.mark.parametrize("typed", ["Dra. Iturbe", "ŞİMŞEK, Elif", "Elif Simsek", "H306-24", "004490323"])
def test_other_ways_to_type_a_name_or_an_identifier(typed):
    readers = dict.fromkeys(("Dra. Iturbe Diagnóstico", "Dr. Salcedo Diagnóstico"), TABLE["truth"])
    table = TABLE.assign(
        **readers,
        patient=["Elif Şimşek", *map(str, range(4490323, 4490322 + SIZE))],
        case=[f"H{300 + row}/24" for row in range(SIZE)],
    )
    published, _ = gated(table, readers=list(readers), case="case", title=f"Without {typed}")
    assert published.options.title == "Without (withheld name 1)"


def test_a_count_is_not_taken_for_the_number_of_a_row():
    assert (
        NameFinder([], [np.arange(120_000)]).replace("On 100,000 tiles", lambda _: "?") == "On 100,000 tiles"
    )


def test_prose_is_searched_quickly_for_a_million_identifiers():
    names = NameFinder([], [np.array([f"S{number:08}" for number in range(1_000_000)], dtype=object)])
    started = time.process_time()
    assert names.replace("A long answer. " * 200 + "S00999999", lambda _: "?").endswith(". ?")
    assert time.process_time() - started < 5


@pytest.mark.parametrize("column", ["model", "rater", "Befunder"])
@pytest.mark.parametrize(
    "scores", [{}, {"p_Lung": 0.5, "p_Colon": 0.3, "p_Breast": 0.2, "predicted": "Lung"}]
)
def test_an_undeclared_rater_has_a_number_whatever_the_name(column, scores):
    names = ["AI", "Okafor", "Rater 1", "ResNet-50"]
    long = pd.concat(TABLE.assign(**{column: name}, **scores) for name in names).reset_index(names="case")
    assert raters(long, rater=column, case="case") == ["Rater 2", "Rater 3", "Rater 4", "Rater 5"]
    declared = raters(long, rater=column, case="case", lead="ResNet-50", publish="AI")
    assert declared == ["ResNet-50", "AI", "Rater 2", "Rater 3"]
    assert set(clineval.evaluate(long, rater=column, replicates=20).tidy()["rater"]) == set(names)


def test_models_are_declared_if_stated_and_not_if_recognised():
    table = TABLE[["truth"]].assign(pred_okafor=TABLE["predicted"], pred_vit=TABLE["truth"])
    published, _ = gated(table)
    assert published.list_raters("model") == ["Rater 1", "Rater 2"]
    assert "okafor" not in str(published.reading).lower()
    assert raters(table, models={"GPT-4o": "pred_okafor", "vit": "pred_vit"}) == ["GPT-4o", "vit"]


def test_numbered_raters_do_not_take_away_numbered_classes():
    coded = TABLE.replace({"Lung": "0", "Colon": "1", "Breast": "2"}).reset_index(names="case")
    published, _ = gated(pd.concat(coded.assign(model=name) for name in ("1", "2")))
    assert (sorted(published.classes), published.list_raters("model")) == (["0", "1", "2"], ["1", "2"])


def test_a_field_in_a_path_declares_models_only_if_it_is_called_model(tmp_path):
    for name in ("Heron", "Osprey"):
        TABLE.reset_index(names="case").to_csv(tmp_path / f"{name}.csv", index=False)
    assert raters(tmp_path / "{model}.csv") == ["Heron", "Osprey"]
    assert raters(tmp_path / "{who}.csv", rater="who") == ["Rater 1", "Rater 2"]


def test_the_settings_of_caret_and_tidymodels_are_models():
    caret = TABLE.set_axis(["obs", "pred"], axis=1).reset_index(names="rowIndex")
    assert raters(pd.concat(caret.assign(mtry=each) for each in (2, 4))) == ["mtry 2", "mtry 4"]
    tidy = TABLE.set_axis(["truth", ".pred_class"], axis=1).reset_index(names=".row")
    assert raters(pd.concat(tidy.assign(**{".config": each}) for each in ("M1", "M2"))) == ["M1", "M2"]
    people = pd.concat(caret.assign(Befunder=each) for each in ("Novak", "Okafor"))
    assert raters(people, rater="Befunder") == ["Rater 1", "Rater 2"]


@pytest.mark.parametrize(
    ("name", "numbers", "is_shown"),
    [
        ("age", np.arange(40, 70), True),
        ("ki67", np.arange(SIZE) * 2.5, True),
        ("ldh", np.arange(SIZE) * 23 + 140, True),
        ("year", np.arange(1990, 2020), True),
        ("tile_count", np.arange(SIZE) * 977 + 20011, False),
        ("nhs", np.arange(SIZE) * 977 + 4667626989, False),
        ("seen", np.arange(SIZE) * 7.25 + 44267, False),
        ("lab", np.arange(SIZE) * 211 + 1204, False),
        ("histo", np.arange(SIZE) * 301 + 100, False),
        ("Postcode area", np.arange(SIZE) * 977 + 20011, False),
        ("dob", np.arange(SIZE) * 97 + 10203, False),
    ],
)
def test_quartiles(name, numbers, is_shown):
    table = TABLE.assign(**{name: numbers})
    median = (
        gated(table, characteristics=name, publish=name)[0].get_outputs(Characteristic)[0].quartiles.median
    )
    assert median == np.median(numbers)
    assert (
        gated(table, characteristics=name)[0].get_outputs(Characteristic)[0].quartiles is not None
    ) == is_shown


def test_following_the_advice_releases_everything():
    table = with_cells("dx_Okafor", ["ask Novak"]).assign(day=["2021-03-12", "2021-05-19"] * 15)
    table = table.assign(note=["", "Yildiz left", *[""] * 28], site=["A"] * 28 + ["B"] * 2)
    options = {
        "readers": "dx_Okafor",
        "by": ["day", "site"],
        "where": "note!=Yildiz left",
        "title": "By dx_Okafor",
    }
    advice = [each.release_options for each in gated(table, **options)[1].withheld]
    released = {
        "publish": [text for each in advice for text in format_flag_values(each.get("publish", []))],
        "min_patients": min(each["min_patients"] for each in advice if "min_patients" in each),
    }
    assert (len(released["publish"]), released["min_patients"]) == (5, 2)
    # A small group's name is asked about once the group is shown, since it may be a remark.
    assert [each.release_options for each in gated(table, **options, **released)[1].withheld] == [
        {"publish": "B"}
    ]
    released["publish"].append("B")
    published, disclosure = gated(table, **options, **released)
    assert (disclosure.withheld, disclosure.unused) == ([], [])
    assert published.list_raters("reader") == ["Reader 1"]


def test_a_low_min_patients_releases_no_remark():
    table = with_cells("note", ["Okafor left"], "")
    assert reasons(table, where="note!=Okafor left", min_patients=1) == ["not meeting selection criterion 1"]


@pytest.mark.parametrize("value", ["case-control", "$cases", "8140.3", "{0}"])
def test_a_condition_is_printed_as_typed_whatever_the_nouns_and_the_style(value):
    table = with_cells("$case type", [value] * 6, "other")
    where = f"$case type!={value}"
    published, _ = gated(table, where=where, publish=where, nouns={"case": "slide"}, style="lancet")
    assert (
        Report.from_results(published).render(published.reading.flow[-1].wording) == f"$case type is {value}"
    )


def test_a_withheld_condition_leaves_no_trace_in_the_flow():
    published, _ = gated(with_cells("note", ["Okafor left"], ""), where="note!=Okafor left")
    assert "Okafor" not in repr(published.reading.flow)


def test_a_note_has_the_nouns_and_the_decimal_mark_of_the_study():
    truth = ["8140.3"] * 16 + ["8070.3"] * 14
    table = TABLE.assign(truth=truth, predicted=truth, specimen=np.arange(SIZE) // 2, site=["A", "B"] * 15)
    options = {"unit": "specimen", "cohort": "site", "target_mix": {"8140.3": 0.5}, "style": "lancet"}
    published, _ = gated(table, **options, nouns={"case": "image", "record": "tile"})
    report = Report.from_results(published)
    assert {report.render(note.in_print) for note in published.reading.notes} == {
        "An image in several cohorts is scored once in each, which adds 15 images.",
        "The stated shares of a class mix summed to 0·5, and were rescaled.",
        'The target mix has no "8070.3".',
    }
    assert report.render(published.reading.flow[-1].wording) == "Tiles combined into one for each image"
    assert published.reading.flow[-1].reason == "Records combined into one for each case"


@pytest.mark.parametrize(
    ("column", "shown"),
    [("site", 'Column "site" repeats "site".'), ("dx_Okafor", "A variable repeats a variable.")],
)
def test_a_column_that_is_not_shown_is_described_without_its_quotation_marks(column, shown):
    results, study = pipeline.run(TABLE.assign(site=["A", "B"] * 15), {"by": "site", "replicates": 20})
    wording = f"{quote('column', column, pattern=COLUMN_IN_QUOTES)} repeats {quote_column(column)}."
    reading = replace(results.reading, notes=(Note(Informs.NOTE, wording, in_print=wording),))
    published, _ = apply_gate(replace(results, reading=reading), study)
    assert published.reading.notes[0].text == shown


def test_results_of_a_new_kind_do_not_pass_unseen():
    @dataclass(frozen=True)
    class Novel:
        text: str

    results, study = pipeline.run(TABLE, {"replicates": 20})
    odd = Finding(ProbabilityFinding.CLIPPED, ALL_CASES, names=("Okafor",))
    published, _ = apply_gate(replace(results, findings=(odd, Novel("Novak"))), study)
    assert (published.findings[0].names, published.findings[1].text) == (
        ("(withheld label 1)",),
        "(withheld label 2)",
    )
    with pytest.raises(TypeError, match="no rule for bytes"):
        apply_gate(replace(results, findings=(b"Okafor",)), study)


# What the wording of a note, a step of the flow or a caveat may take in: counts, quotes, and our own words.
AFTER_A_CONSEQUENCE = ("note", "tally", "exclude", "Note")
WORDERS = (*AFTER_A_CONSEQUENCE, "FlowStep", "Failure", "CannotRunError")
SAFE_CALLS = ("format_count", "quote", "quote_column", "quote_list", "mark_number", "_format_rows")
OUR_WORDS = {
    # Numbers
    *("n_unused", "NEIGHBOURS", "NEIGHBOURS + 1", "best.number + 1", "len(candidates)"),
    *("settings.folds", "training.sizes[rarest]"),
    # Words of ours, and the names of Python's classes
    *("MIXED_LEVEL", "THRESHOLD_SHIFT", "UNCORRECTED", "method", "option", "role"),
    *("reason", "side", "trace", "value", "reason.note", "reason.in_print", "reason.plural"),
    *("note.wording", "self._unit_noun", "learner.name", "sorted(outcome.warned)"),
    *("type(classifier).__name__", "type(learner.classifier).__name__"),
    # Wordings that were made with `quote`
    *("condition.reason", "failure.reason", "groups.noun", "rater.title", "reader.title", "str(error)"),
}


def unquoted(node, assigned):
    """The expressions in a wording that could be the user's text."""
    match node:
        case ast.Constant() | ast.FormattedValue(format_spec=ast.JoinedStr()):
            parts = []
        case ast.JoinedStr(values=parts):
            pass
        case ast.FormattedValue(value=value):
            parts = [value]
        case ast.BoolOp(op=ast.And(), values=[_, words]):
            parts = [words]
        case ast.IfExp(body=body, orelse=other):
            parts = [body, other]
        case ast.Call(func=function) if ast.unparse(function).endswith(SAFE_CALLS):
            parts = []
        case ast.Call(args=[items, *_]) if ast.unparse(node.func).endswith(("format_list", "join")):
            parts = [items]
        case ast.ListComp(elt=item) | ast.GeneratorExp(elt=item):
            parts = [item]
        case ast.Name(id=name) if name in assigned:
            parts = [assigned[name]]
        case _:
            return {ast.unparse(node)}
    return set().union(*(unquoted(part, assigned) for part in parts))


def test_no_note_takes_in_text_without_quoting_it():
    found, package = set(), Path(clineval.__file__).parent
    for path in (*package.glob("inputs/**/*.py"), *package.glob("rebalancing/*.py")):
        for function in (
            each for each in ast.walk(ast.parse(path.read_bytes())) if isinstance(each, ast.FunctionDef)
        ):
            nodes = list(ast.walk(function))
            assigned = {
                ast.unparse(each.targets[0]): each.value for each in nodes if isinstance(each, ast.Assign)
            }
            for call in (each for each in nodes if isinstance(each, ast.Call) and each.args):
                if ast.unparse(call.func).rpartition(".")[2] in WORDERS and path.name != "log.py":
                    name = ast.unparse(call.func).rpartition(".")[2]
                    found |= unquoted(call.args[1 if name in AFTER_A_CONSEQUENCE else 0], assigned)
                for wording in (each.value for each in call.keywords if each.arg == "in_print"):
                    found |= unquoted(wording, assigned) if path.name != "log.py" else set()
    assert found == OUR_WORDS


def test_an_identifier_in_a_column_with_no_role_is_replaced_in_an_answer():
    table = TABLE.assign(
        Eingangsnummer=[f"E{4700 + row}/23" for row in range(SIZE)],
        Datum=pd.date_range("2021-03-01", periods=SIZE),
    )
    options = gated(table, checklist={"5a": "From 2021-03-01; E4711/23 was cut again."})[0].options
    assert options.checklist["5a"].text == "From 2021-03-01; (withheld name 1) was cut again."


def test_a_phrase_from_a_column_of_comments_stays_in_a_title():
    table = TABLE.assign(comment=["frozen section", *(f"{'ab' * row} stain" for row in range(1, SIZE))])
    assert gated(table, title="A model for frozen section")[0].options.title == "A model for frozen section"


@pytest.mark.parametrize(
    ("reader", "typed", "shown"),
    [
        ("Иванова Мария Петровна", "Чтение: Иванова М.П.", "Чтение: (withheld name 1)."),
        ("Иванова Мария Петровна", "М. Иванова читала", "(withheld name 1) читала"),
        ("Dr Anna Grace Bell", "Read by Bell AG", "Read by (withheld name 1)"),
        ("Anna Bell", "Read by A. Bell", "Read by (withheld name 1)"),
        ("Anna Bell", "A bell curve, a Bell test and Abell", "A bell curve, a Bell test and Abell"),
        ("Tom Whitfield-Jones", "By T. Whitfield-Jones", "By (withheld name 1)"),
        ("María José García Fernández", "Por M.J. García Fernández", "Por (withheld name 1)"),
        ("Шевченко Андрей Иванович", "Отклонено Андреем Шевченко", "Отклонено (withheld name 1)"),
        ("Anna Kowalska", "Ocena Anny Kowalskiej", "Ocena (withheld name 1)"),
        ("Dr. med. Jürgen Müller", "Durch Juergen Mueller", "Durch (withheld name 1)"),
        ("Mueller", "Durch Müller", "Durch (withheld name 1)"),
        ("Du", "Lost due to folds", "Lost due to folds"),
        ("Tom Rain", "Train and test", "Train and test"),
    ],
)
def test_a_readers_name_is_replaced_with_initials_endings_or_umlauts_written_out(reader, typed, shown):
    assert (
        gated(TABLE.assign(**{reader: TABLE["truth"]}), readers=reader, title=typed)[0].options.title == shown
    )


@pytest.mark.parametrize("remark", ["ver com Conceição Araújo", "Conceição?", "ask C. Araújo"])
@pytest.mark.parametrize("column", ["truth", "Rui Melo"])
def test_a_shared_label_with_a_readers_name_is_withheld_until_it_is_declared(remark, column):
    readers = ["Rui Melo", "Conceição Araújo"]
    table = with_cells(column, [remark] * 6)
    table = table.assign(**{name: TABLE["truth"] for name in readers if name != column})
    options = {"readers": readers, "rename": {remark: remark}}
    assert remark not in gated(table, **options)[0].classes
    assert remark in gated(table, **options, publish=remark)[0].classes


def test_a_class_that_shares_a_readers_name_stays_in_the_results_and_in_the_title():
    table = TABLE.assign(Hodgkin=TABLE["truth"]).replace("Lung", "Hodgkin lymphoma")
    published, _ = gated(table, readers="Hodgkin", title="Hodgkin lymphoma, as read by Hodgkin")
    assert "Hodgkin lymphoma" in published.classes
    assert published.options.title == "Hodgkin lymphoma, as read by (withheld name 1)"


def test_the_full_name_of_an_undeclared_rater_is_replaced_in_prose_and_a_models_one_word_is_not():
    raters = ["Gülşen Öztürk (asistan)", "TiroNet"]
    table = pd.concat(TABLE.assign(case=range(SIZE), who=name) for name in raters)
    options = {"rater": "who", "title": "TiroNet ve Gülşen Öztürk"}
    assert gated(table, **options)[0].options.title == "TiroNet ve (withheld name 1)"
    assert gated(table, **options, publish=raters)[0].options.title == options["title"]
