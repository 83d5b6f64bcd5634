"""Each way of saving a file gives the cases of the clean one."""

import csv
import gzip
import hashlib
import io
import unicodedata

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt

from clineval.inputs.loading import load
from clineval.inputs.log import Log
from clineval.inputs.tables.files import FileSettings, read_file

HEADER = ["slide", "patient", "truth", "predicted", "p_Akciğer", "p_Colon, rectum", "p_İnce bağırsak"]
ROWS = [
    ["001", "P1", "Akciğer", "Akciğer", 0.8, 0.13, 0.07],
    ["002", "P1", "Akciğer", "İnce bağırsak", 0.3, 0.1, 0.6],
    ["003", "P2", "Colon, rectum", "Colon, rectum", 0.125, 0.75, 0.125],
    ["004", "P3", "İnce bağırsak", "İnce bağırsak", 0.1, 0.2, 0.7],
    ["005", "P4", "Colon, rectum", "Akciğer", 0.5, 0.4, 0.1],
    ["006", "P5", "Akciğer", "Akciğer", 0.9, 0.05, 0.05],
]
FRAME = pd.DataFrame(ROWS, columns=HEADER)
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
LINES = CLEAN.splitlines()


def format_csv(frame=FRAME, **options):
    """Return a frame as CSV, without its index."""
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **options})


def format_as_r(separator):
    """Return the table as R writes it: quoted, and with row names that have no header."""
    header, *rows = format_csv(sep=separator, quoting=2).splitlines()
    return "\n".join([header, *(f'"{number}"{separator}{row}' for number, row in enumerate(rows, 1))])


def format_percentages(suffix):
    """Return the table as CSV, with its probabilities as percentages."""
    return format_csv(
        FRAME.assign(**{name: [f"{100 * p:g}{suffix}" for p in FRAME[name]] for name in HEADER[4:]})
    )


TEXT_FORMS = {
    "tabs": format_csv(sep="\t"),
    "spaces": format_csv(sep=" "),
    "semicolons with decimal commas": format_csv(sep=";", decimal=","),
    "pandas index": format_csv(index=True),
    "R row names": format_as_r(","),
    "R write.table": format_as_r(" "),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": "Truth and predicted labels, 2024\n\n" + CLEAN,
    "padded title": "Study;;;;;;\nExported;today;;;;;\n" + format_csv(sep=";", decimal=","),
    "sep line": "sep=;\n" + format_csv(sep=";"),
    "empty rows": "\n".join(["", *LINES[:3], ",,,,,,", "  ", *LINES[3:], "", ""]),
    "empty columns": "\n".join(f",{line},," for line in LINES),
    "separator after data rows": "\n".join([LINES[0], *(line + "," for line in LINES[1:])]),
    "notes": CLEAN + "\nRead by two pathologists\n* simulated\n",
    "summary": CLEAN + "\nAccuracy,0.67,,,,,\n",
    "padded note": CLEAN + "Source: the archive,,,,,,\n",
    "total row": CLEAN + "Total,,,,2.725,1.63,1.645\n",
    "header again": "\n".join([*LINES[:3], LINES[0], *LINES[3:]]),
    "header case and spaces": CLEAN.replace("truth,predicted", " TRUTH , Predicted").replace("p_Ak", "P_AK"),
    "label case and spaces": CLEAN.replace("P5,Akciğer,Akciğer", "P5, AKCİĞER ,akciğer\u00a0"),
    "dotless i": CLEAN.replace("P3,İnce bağırsak,İnce bağırsak", "P3,İnce bağırsak,INCE BAĞIRSAK"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "header as words": CLEAN.replace("p_", "P "),
    "R header": CLEAN.replace("p_Colon, rectum", "p_Colon..rectum"),
    "percent signs": format_percentages("%"),
}


@pytest.fixture
def clean(content):
    """Give the content of the clean table, which every form must match."""
    return content(load(FRAME)[0])


def test_the_clean_file_is_read_as_written(write):
    path = write(CLEAN)
    study, _ = load(path, case="slide")
    model = study.cases.raters[0]
    assert study.cases.classes == ("Akciğer", "Colon, rectum", "İnce bağırsak")
    assert study.cases.truth.tolist() == [0, 0, 1, 2, 1, 0]
    assert (model.name, model.calls.tolist()) == ("model", [0, 2, 1, 2, 0, 0])
    assert model.probabilities.values.tolist() == [row[4:] for row in ROWS]
    assert study.identities.cases == ("001", "002", "003", "004", "005", "006")
    assert study.identities.rows == (2, 3, 4, 5, 6, 7)
    assert study.sources[0].sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    assert study.notes == ()


@pytest.mark.parametrize("form", TEXT_FORMS)
def test_text_forms(form, write, content, clean):
    assert content(load(write(TEXT_FORMS[form]), case="slide")[0]) == clean


@pytest.mark.parametrize("form", ["title", "notes", "total row", "label case and spaces", "R header"])
def test_what_was_left_out_or_merged_is_noted(form, write):
    assert len(load(write(TEXT_FORMS[form]))[0].notes) == 1


def test_bare_percentages(write, notes):
    study, _ = load(write(format_percentages("")))
    np.testing.assert_allclose(study.cases.raters[0].probabilities.values, FRAME.iloc[:, 4:], rtol=1e-15)
    assert "percentages" in notes(study)


def test_gzip_and_parquet(write, content, clean):
    assert content(load(write(gzip.compress(CLEAN.encode()), "cases.csv.gz"))[0]) == clean
    assert content(load(write(FRAME.to_parquet(), "cases.parquet"))[0]) == clean


@pytest.mark.parametrize("ending", ["xlsx", "ods"])
def test_workbook_with_an_empty_first_sheet_and_a_title(ending, tmp_path, content, clean):
    path = tmp_path / f"cases.{ending}"
    with pd.ExcelWriter(path, engine={"xlsx": "openpyxl", "ods": "odf"}[ending]) as writer:
        pd.DataFrame().to_excel(writer, sheet_name="Empty")
        cells = pd.DataFrame([["A title", *[None] * 6], HEADER, *ROWS])
        cells.to_excel(writer, sheet_name="Data", header=False, index=False, startrow=1, startcol=1)
    study, _ = load(path)
    assert content(study) == clean
    assert study.identities.rows[0] == 4


def test_xls_and_the_choice_of_sheet(tmp_path, content, clean, refusal):
    book = xlwt.Workbook()
    for name, rows in (("Pilot", ROWS[:3]), ("Main", ROWS)):
        sheet = book.add_sheet(name)
        for (row, column), value in np.ndenumerate(np.array([HEADER, *rows], dtype=object)):
            sheet.write(row, column, value)
    book.save(path := tmp_path / "cases.xls")
    assert content(load(path, sheet="main")[0]) == clean
    assert "--sheet Pilot" in refusal(path) and "--sheet Main" in refusal(path)
    assert '"Pilot", "Main"' in refusal(path, sheet="Final")


def test_a_cell_merged_over_a_patients_slides(tmp_path, content, clean):
    book = openpyxl.Workbook()
    for row in [HEADER, *ROWS]:
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.active.merge_cells("C2:C3")
    book.save(path := tmp_path / "cases.xlsx")
    assert content(load(path)[0]) == clean


@pytest.mark.parametrize("encoding", ["cp1254", "utf-16"])
def test_encodings_are_named_and_never_guessed(encoding, write, content, clean, refusal):
    path = write(CLEAN.encode(encoding))
    assert content(load(path, encoding=encoding)[0]) == clean
    assert all(words in refusal(path) for words in ("not UTF-8", "encoding", "cp1254", "CSV UTF-8"))


def test_floats_round_trip_exactly(write):
    values = np.random.default_rng(0).dirichlet([0.05] * 3, 300)
    frame = pd.DataFrame(values, columns=["p_a", "p_b", "p_c"]).assign(truth=list("abc") * 100)
    for text in (
        format_csv(frame),
        format_csv(frame, sep=";", decimal=","),
        format_csv(frame).replace(",", " ,"),
    ):
        assert (load(write(text))[0].cases.raters[0].probabilities.values == values).all()


@pytest.mark.parametrize("last", ["b,", "Cancer of unknown primary,"])
def test_a_last_case_with_a_blank_call_is_no_note(last, write):
    assert load(write(f"truth,predicted\na,a\na,\nb,b\n{last}\n"))[0].cases.raters[0].calls.tolist()[
        1::2
    ] == [-1, -1]


def test_a_sparse_case_after_an_empty_row_is_no_note(write):
    path = write("id,truth,r1,r2,r3,r4\n1,a,a,a,a,a\n\n2,b,b,b,b,b\n3,b,a,,,\n4,,,,,\n")
    study, _ = load(path, readers=["r1", "r2"])
    assert (study.flow[0].remaining, study.identities.rows) == (4, (2, 4, 5))  # nobody read the last


def test_sums_beside_the_table_do_not_hide_its_header(write):
    path = write("dx,ai,,,\na,a,,right,2\nb,b,,of,2\n")
    assert len(load(path, truth="dx", predicted="ai")[0].cases) == 2


def test_all_problems_come_in_one_list_with_spreadsheet_rows(write, refusal):
    text = "Title\n\n" + CLEAN.replace("002,", "001,").replace("0.75", "high")
    message = refusal(write(text), case="slide", by="pateint")
    assert message.startswith("3 problems")
    assert '"slide" (rows 4, 5) repeats "001"' in message
    assert '"p_Colon, rectum" (row 6) must hold numbers, got "high"' in message
    assert 'Did you mean "patient"?' in message


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("", "a.csv", "is empty"),
        (LINES[0], "a.csv", "no rows"),
        (
            "truth,predicted\na,a\nColon, rectum,a\nb,b\n",
            "a.csv",
            "more cells than its header has names, in rows 3",
        ),
        ('truth,predicted\na,"a\nb,b\n', "a.csv", "Row 2"),
        ("truth,truth,predicted\na,b,a\n", "a.csv", "same name disagree"),
        (CLEAN, "a.xlsx", "as a workbook"),
        (CLEAN, "a.parquet", "as Parquet"),
        (CLEAN, "a.csv.gz", "cannot be read"),
    ],
)
def test_broken_files_name_the_cause(text, name, cause, write, refusal):
    assert cause in refusal(write(text, name))


def test_what_is_no_file(write, refusal, tmp_path):
    write(CLEAN)
    assert 'Did you mean "cases.csv"?' in refusal(tmp_path / "case.csv")
    (tmp_path / "empty").mkdir()
    assert "has 0" in refusal(tmp_path / "empty")
    assert "Download it first" in refusal("https://example.invalid/cases.csv")
    assert "must be a pandas DataFrame" in refusal(io.StringIO(CLEAN))


def test_too_many_rows(write, refusal, monkeypatch):
    monkeypatch.setattr("clineval.inputs.limits.MAX_ROWS", 10)
    assert "past the limit of 10 rows" in refusal(write("truth,predicted\n" + "a,a\n" * 100))


ABOVE = "id,truth,predicted\n1,a,a\n2,b,b\n3,a,b\n,,\n"


@pytest.mark.parametrize(
    "foot",
    [
        "Not: boş tanılar İHK bekliyor,,\nHazırlayan:,Dr. Ayşe Yılmaz,\n",
        "Not: boş tanılar İHK bekliyor,,\nSon güncelleme,12.03.2025,\n",
        "Notlar,,\n,,\nHazırlayan,Dr. Ayşe Yılmaz,\n",
        "Son güncelleme,12.03.2025,\nHazırlayan:,Dr. Ayşe Yılmaz,\n",
    ],
)
def test_a_block_that_starts_with_a_note_is_notes(foot, write, notes):
    study, _ = load(write(ABOVE + foot))
    assert (study.cases.classes, len(study.cases)) == (("a", "b"), 3)
    assert "notes under the table: 2 rows" in notes(study)


def test_cases_under_a_subheading_are_kept(write):
    study, _ = load(
        write(ABOVE + "Not: ikinci parti,,\n4,c,\n5,b,b\nHazırlayan:,Dr. Ayşe Yılmaz,\n"), case="id"
    )
    assert study.identities.cases == ("1", "2", "3", "4", "5")


def test_a_matrix_given_as_a_table_is_recognised(write, refusal):
    assert "--matrix truth-in-rows" in refusal(write(",a,b\na,5,1\nb,2,7\n"))
    assert "--matrix" not in refusal(write("dx,ai\na,a\nb,b\n"))


SIX = "Lung,Lung\nColon,Colon\n" * 3


@pytest.mark.parametrize("header", ["truth,predicted", "truth,predicted,comment"])
@pytest.mark.parametrize("heading", ["Second batch,", "Second batch", "Batch 2:,", "Second batch,\nMarch,"])
def test_a_second_batch_with_new_classes_is_kept(header, heading, write, notes):
    study, _ = load(write(f"{header}\n{SIX}\n{heading}\nBreast,Ovary\nOvary,Ovary\nBreast,Breast\n"))
    assert sorted(study.cases.classes) == ["Breast", "Colon", "Lung", "Ovary"]
    assert (study.cases.truth == study.cases.raters[0].calls).tolist() == [True] * 6 + [False, True, True]
    assert "headings within the table" in notes(study)


@pytest.mark.parametrize(
    "last",
    [
        "Breast,Ovary",
        "Squamous cell carcinoma of the lung,Small cell carcinoma",
        "Grade: high,Grade: low",
        "Carcinoma n.o.s.,Lung",
        "N,Lung",
        "LUNG,",
    ],
)
def test_a_last_row_that_could_be_a_case_is_one(last, write):
    assert len(load(write(f"truth,predicted\n{SIX}\n{last}\n"))[0].cases) == 7


@pytest.mark.parametrize("last", ["Accuracy,1.0", "Correct,6", "Prepared by:,Dr Lee", "Note: a, b, c"])
def test_a_caption_and_its_value_are_no_case(last, write, notes):
    study, _ = load(write(f"truth,predicted\n{SIX}\n{last}\n"))
    assert len(study.cases) == 6
    assert "notes under the table: 1 row (at 9)" in notes(study)


def test_empty_rows_between_all_rows_set_none_apart(write):
    assert len(load(write(f"truth,predicted\n{SIX}Ovary,\n".replace("\n", "\r\r\n")))[0].cases) == 7


@pytest.mark.parametrize(
    ("separator", "name", "cell"),
    [
        (",", "Sex (0=F; 1=M)", "0"),
        (";", "Size, mm", "4,5"),
        (",", "differential", "a;b;c;d;e"),
        (";", "vector", "[" + "0.025," * 39 + "0.025]"),
        (",", "vector", "[" + "0.025 " * 39 + "0.025]"),
        ("\t", "prompt", '"' + 'Note: cough, 5 days; ""no"" rash.\n' * 60 + '"'),
        ("|", "comment", "one, two, and three"),
    ],
    ids=range(7),
)
def test_other_marks_within_cells_are_not_the_separator(separator, name, cell, write):
    rows = [["dx", "ai", name], *[["Lung cancer", "Colon", cell]] * 80]
    table = read_file(write("\n".join(map(separator.join, rows))), FileSettings(), (), "table", Log())
    assert (table.names, len(table)) == (["dx", "ai", name], 80)


def test_a_quotation_mark_far_down_a_file(write, refusal, monkeypatch):
    monkeypatch.setattr("clineval.inputs.tables.text._BLOCK_SIZE", 100)
    plain = "truth,predicted\r\n" + "a,a\r\n\r\nb,a\r\n" * 40
    study, _ = load(write(plain + '"b, c",a\r\n'))
    assert (study.cases.classes, study.identities.rows[-2:]) == (("a", "b", "b, c"), (121, 122))
    assert "Row 122" in refusal(write(plain + '"b,a\r\n'))


def test_a_very_long_cell(write):
    limit = csv.field_size_limit()
    long = "word, word\n" * 200_000
    assert len(load(write(f'truth\tpredicted\tprompt\na\ta\t"{long}"\nb\ta\tshort\n'))[0].cases) == 2
    assert csv.field_size_limit() == limit


def test_a_single_column_is_not_split_between_words(write):
    table = read_file(write("dx\nLung cancer\nColon cancer\n"), FileSettings(), (), "table", Log())
    assert table.column("dx").to_labels().texts == ["Lung cancer", "Colon cancer"]


def test_a_stated_separator(write, refusal):
    path = write("truth^predicted\na^a\nb^a\n")
    assert "separator option" in refusal(path)
    assert load(path, separator="^")[0].cases.raters[0].calls.tolist() == [0, 0]
    assert "separator option" in refusal(write(CLEAN), separator=";")


def test_a_header_of_unknown_names_may_lack_one(write):
    table = read_file(write("dx,ai,,site\na,a,1,x\nb,a,2,x\n"), FileSettings(), (), "table", Log())
    assert (table.names, len(table)) == (["dx", "ai", "(column 3)", "site"], 2)


def test_calls_without_a_truth_are_no_notes(write):
    path = write("truth,predicted\n,Lung\n,Colon\n,Lung\n\n,Ovary\n")
    assert len(read_file(path, FileSettings(), {"truth", "predicted"}, "table", Log())) == 4
