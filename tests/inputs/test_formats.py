"""Each format gives the cells that were put into it, or is refused by name."""

import gzip
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter
import xlwt

from clineval.core.errors import InputError
from clineval.inputs.loading import load
from clineval.inputs.log import Log
from clineval.inputs.tables.files import FileSettings, is_table_file, read_file
from tests.inputs.samples import (
    join_notes,
    load_and_count,
)

CELLS = {"id": ["007", "008", "010"], "dx": ["Lung", "Colon", "Lung"], "score": ["0.25", "0.5", "0.125"]}
FRAME = pd.DataFrame(CELLS).astype({"score": float})
RECORDS = FRAME.to_dict("records")


def read(path, wanted=(), sheet=None):
    """Return a file's table, and the notes on reading it."""
    log = Log()
    table = read_file(path, FileSettings(sheet), wanted, "table", log)
    return table, join_notes(log)


def read_cells(path, **given):
    """Return the text of a file's cells, by column."""
    return {column.name: list(column.to_labels().decode()) for column in read(path, **given)[0].columns}


def catch_message(path):
    """Return the message with which a file is refused."""
    with pytest.raises(InputError) as caught:
        read(path)
    return str(caught.value)


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split"])
def test_json_as_pandas_writes_it(orient, write):
    assert read_cells(write(FRAME.to_json(orient=orient), "a.json")) == CELLS


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
def test_json_keeps_the_names_of_rows(orient, write):
    path = write(FRAME.set_index("id").to_json(orient=orient), "a.json")
    assert list(read_cells(path).values()) == list(CELLS.values())


@pytest.mark.parametrize("content", [RECORDS, FRAME.to_dict("list")])
def test_json_keys_beside_the_rows_are_counted(content, write):
    wrapped = {"results": content} if isinstance(content, list) else content
    path = write(json.dumps({"model": "SECRET", **wrapped}), "a.json")
    assert read_cells(path) == CELLS
    assert read(path)[1].endswith(": 1 JSON key.")


def test_json_lines(write):
    text = "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS))
    assert read_cells(write(text, "a.ndjson")) == CELLS
    assert read_cells(write(gzip.compress(text.encode()), "a.JSONL.gz")) == CELLS


def test_json_nesting_lists_and_long_numbers(write):
    records = [
        {"id": 2**53 + 1, "n": 1, "p": {"Lung": 0.75}, "top": ["a", "b"]},
        {"id": None, "n": None, "p": None, "top": [1, 0.5]},
    ]
    table, _ = read(write(json.dumps(records), "a.json"))
    assert sorted(table.names) == ["id", "n", "p.Lung", "top"]
    assert table.column("id").to_labels().decode() == ("9007199254740993", "")
    assert table.column("n").to_labels().decode() == ("1", "")
    np.testing.assert_array_equal(table.column("p.Lung").to_numbers(), [0.75, np.nan])
    assert table.column("top").values.tolist() == [["a", "b"], [1, 0.5]]


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ('{"a": 1}\n{"a": 2}', "a.json", ".jsonl is for one record on each line"),
        ('{"a": 1}\n\n{"a": \n', "a.jsonl", "Line 3"),
        ('{"val": [{"a": 1}], "test": [{"a": 2}]}', "a.json", '"val" has 1, "test" has 1'),
        ('{"a": [1, 2], "b": [1]}', "a.json", '"a" has 2, "b" has 1'),
        ('{"s1": {"a": 1}, "s1": {"a": 2}}', "a.json", '"s1" is repeated'),
        ('[{"a": 1}, null]', "a.json", "These do not: 2"),
        ('{"accuracy": 0.5}', "a.json", "does not hold one table"),
        ("[]", "a.json", "no records"),
        ("a,b", "a.npz", "as NumPy arrays"),
        ("a,b", "a.sav", "as SPSS data"),
        ("a,b", "a.dta", "as Stata data"),
        ("a,b", "a.feather", "as Feather"),
        ("a,b", "a.ods", "as a workbook"),
    ],
)
def test_what_is_no_table(text, name, cause, write):
    assert cause in catch_message(write(text, name))


@pytest.mark.parametrize("ending", ["parquet", "feather"])
def test_the_index_and_long_numbers_of_an_arrow_file(ending, tmp_path):
    table = FRAME.assign(n=pd.array([2**53 + 1, None, 1], dtype="Int64")).set_index("id")
    getattr(table, f"to_{ending}")(path := tmp_path / f"a.{ending}")
    assert read_cells(path) == CELLS | {"n": ["9007199254740993", "", "1"]}


def test_feather(tmp_path):
    FRAME.to_feather(path := tmp_path / "a.feather")
    assert read_cells(path) == CELLS


@pytest.fixture
def npz(tmp_path):
    """Give a function that saves a small archive, with these arrays added or replaced."""

    def npz(**arrays):
        usual = {"y_true": [1, 0, 1], "probs": [[0.25, 0.75], [0.5, 0.5], [0.125, 0.875]]}
        np.savez_compressed(tmp_path / "a.npz", **usual | arrays)
        return tmp_path / "a.npz"

    return npz


def test_npz(npz):
    path = npz(id=[b"007", b"008", b"010"], fold=[[0], [0], [1]], class_names=["Lung", "Colon"], epoch=3)
    assert read_cells(path) == {
        "y_true": ["1", "0", "1"],
        "probs.0": ["0.25", "0.5", "0.125"],
        "probs.1": ["0.75", "0.5", "0.875"],
        "id": ["007", "008", "010"],
        "fold": ["0", "0", "1"],
    }
    table, notes = read(path)
    assert table.column("y_true").as_classes().to_labels().decode() == ("Colon", "Lung", "Colon")
    assert table.column("probs.1").codes == {"0": "Lung", "1": "Colon"}
    assert notes.endswith(": 1 array.")


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"id": np.array(["a", "b", "c"], dtype=object)}, '"id" as an object array'),
        ({"names": ["Lung", "Colon"]}, 'named by "names"'),
        ({"y_true": [1, 0, 1, 1]}, '"y_true" (4,), "probs" (3, 2)'),
        ({"probs": np.zeros((3, 20_001))}, "past the limit"),
    ],
)
def test_npz_refusals(arrays, cause, npz):
    assert cause in catch_message(npz(**arrays))


def test_the_classes_of_an_npz_name_its_labels_whatever_they_are_called(tmp_path):
    arrays = {"Befund": [1, 0, 1], "Antwort": [1, 1, 1], "Ort": [0, 1, 0], "classes": ["Lunge", "Kolon"]}
    np.savez(path := tmp_path / "a.npz", **arrays)
    cases = load(path, truth="Befund", predicted="Antwort", by="Ort")[0].cases
    assert [cases.classes[code] for code in cases.truth] == ["Kolon", "Lunge", "Kolon"]
    assert [cases.classes[code] for code in cases.raters[0].calls] == ["Kolon"] * 3
    assert cases.factors["Ort"].levels == ("0", "1")


def test_a_label_of_an_npz_that_its_classes_lack_is_refused(npz, refusal):
    path = npz(classes=["Lung", "Colon"], y_true=[1, 2, 1])
    assert '(row 2) holds "2", which its codes do not explain' in refusal(path)


@pytest.mark.parametrize("truth", [[1, 0, 1], ["Lung", "Colon", "Lung"]])
def test_stacked_npz_files_must_list_the_same_classes(truth, tmp_path, refusal):
    for fold, classes in enumerate([["Lung", "Colon"], ["Colon", "Lung"]]):
        np.savez(tmp_path / f"fold{fold}.npz", y_true=truth, probs=[[0.2, 0.8]] * 3, classes=classes)
    assert "must list the same classes" in refusal(tmp_path)


def test_maps_of_identifier_to_label_are_joined(write):
    truth = write(json.dumps({"c3": "Lung", "c2": "Colon", "c1": "Lung"}), "truth_map.json")
    calls = write(json.dumps({"c1": "Lung", "c2": "Colon", "c3": "Colon"}), "predictions_map.json")
    assert load_and_count(calls, join=truth) == {"model": (2, 3)}
    assert read_cells(write('{"c1": "Lung", "c2": null}', "befund.json")) == {
        "id": ["c1", "c2"],
        "befund": ["Lung", ""],
    }


@pytest.mark.parametrize("codes", [{"Colon": 1, "Lung": 0}, {"1": "Colon", "0": "Lung"}])
def test_a_map_of_classes_and_codes(codes, write):
    cases = load(write("truth,predicted\n0,0\n0,1\n1,1\n"), codes=str(write(json.dumps(codes), "a.json")))[
        0
    ].cases
    assert [cases.classes[code] for code in cases.truth] == ["Lung", "Lung", "Colon"]


@pytest.mark.parametrize("cell", ['="{}"', '"=""{}"""'])
def test_text_that_an_export_wrote_as_a_formula(cell, write):
    rows = "".join(f"{cell.format(key)},{label}\n" for key, label in [("008", "Colon"), ("007", "Lung")])
    truth = write(f"Specimen,truth\n{rows}", "export.csv")
    assert read_cells(truth)["Specimen"] == ["008", "007"]
    calls = write("Specimen,predicted\n007,Lung\n008,Lung\n")
    assert load_and_count(calls, join=truth) == {"model": (1, 2)}


@pytest.mark.parametrize("ending", ["sav", "zsav"])
def test_spss_labels_and_declared_missing_values(ending, tmp_path):
    frame = pd.DataFrame({"id": ["007", "x", "010"], "dx": [1.0, 9.0, 2.0], "age": [40.0, 998.0, np.nan]})
    pyreadstat.write_sav(
        frame,
        path := tmp_path / f"şa.{ending}",
        compress=ending == "zsav",
        variable_value_labels={"dx": {1.0: "Akciğer", 2.0: "Colon", 9.0: "Not known"}},
        missing_ranges={"id": ["x"], "dx": [9.0], "age": [{"lo": 990, "hi": 999}]},
    )
    assert read_cells(path) == {
        "id": ["007", "", "010"],
        "dx": ["Akciğer", "", "Colon"],
        "age": ["40", "", ""],
    }
    table, notes = read(path)
    np.testing.assert_array_equal(table.column("dx").to_numbers(), [1, np.nan, 2])
    assert notes.endswith("declares missing: 3 cells.")


def test_stata_labels_and_declared_missing_values(tmp_path):
    path = tmp_path / "a.dta"
    FRAME.astype({"dx": "category"}).to_stata(path, write_index=False)
    assert read_cells(path) == CELLS
    assert read(path)[0].column("dx").codes == {"0": "Colon", "1": "Lung"}
    pyreadstat.write_dta(pd.DataFrame({"n": [1.5, "a", 2.0]}), path, missing_user_values={"n": ["a"]})
    assert read_cells(path) == {"n": ["1.5", "", "2"]}
    assert read(path)[1].endswith("declares missing: 1 cell.")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("a.rds", "write.csv(readRDS("),
        ("a.RData", "write.csv(get(load("),
        ("a.pkl", "pandas.read_pickle("),
        ("a.pkl.gz", "never loaded"),
        ("a.joblib", "never loaded"),
        ("a.pth", "never loaded"),
        ("a.npy", "numpy.savez("),
        ("a.h5", "HDF5"),
        ("a.mat", "MATLAB"),
        ("a.sas7bdat", "SAS"),
        ("a.csv.zip", "Unpack"),
        ("a.xlsx.gz", "Unpack"),
        ("a.pdf", "PDF"),
        ("a.docx", "Word"),
        ("a.numbers", "Numbers"),
    ],
)
def test_other_formats_are_named(name, words, write):
    path = write(pickle.dumps(FRAME), name)
    assert words in catch_message(path)
    assert not is_table_file(path)


def test_the_endings_of_tables():
    assert all(is_table_file(Path(name)) for name in ("a.CSV", "a.tsv.gz", "a.ods", "a.jsonl", "a.dta"))
    assert not any(is_table_file(Path(name)) for name in ("a.png", "a.toml", "csv", "a.gz"))


def make_workbook(*rows):
    """Return a workbook with these rows under the header dx, ai."""
    book = openpyxl.Workbook()
    for row in [["dx", "ai"], *rows]:
        book.active.append(row)
    return book


def rewrite(path, member, old, new):
    """Replace text in one member of a zip archive."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert old.encode() in members[member]
    members[member] = members[member].replace(old.encode(), new.encode())
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def test_errors_and_formulas_without_a_value_keep_a_text(tmp_path):
    book = make_workbook(["a", "#REF!"], ["a", "#N/A"], ["a", "=A4"], ["a", "#DIV/0!"], ["=A2", "=A2"])
    book.save(path := tmp_path / "a.xlsx")
    assert read_cells(path) == {
        "dx": ["a", "a", "a", "a", "#NO VALUE!"],
        "ai": ["#REF!", "#N/A", "#NO VALUE!", "#DIV/0!", "#NO VALUE!"],
    }


def test_the_zero_that_xlsxwriter_stores_for_a_formula_is_no_value(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["dx", 0, 0, 0, 0])
        sheet.write_column(0, 1, ["ai", "=A2", 0])
        sheet.write_formula(3, 1, "=A4+1", value=1)
        sheet.write_formula(4, 1, '=""', value="EMPTY")
    rewrite(path, "xl/worksheets/sheet1.xml", "EMPTY", "")
    assert read_cells(path)["ai"] == ["#NO VALUE!", "0", "1", ""]
    rewrite(path, "xl/workbook.xml", ' fullCalcOnLoad="1"', "")  # as Excel saves it
    assert read_cells(path)["ai"] == ["0", "0", "1", ""]


def test_an_error_in_xls(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Cases")
    for row, column, text in [(0, 0, "dx"), (0, 1, "ai"), (1, 0, "a")]:
        sheet.write(row, column, text)
    sheet.row(1).set_cell_error(1, "#REF!")
    book.save(path := tmp_path / "a.xls")
    assert read_cells(path)["ai"] == ["#REF!"]


def test_hidden_rows_are_read_and_counted(tmp_path):
    book = make_workbook(["a", "a"], ["b", "a"], ["b", "b"])
    for row in (3, 4, 9):  # the last is empty
        book.active.row_dimensions[row].hidden = True
    book.save(path := tmp_path / "a.xlsx")
    table, notes = read(path)
    assert len(table) == 3
    assert notes.endswith("hidden or filtered out in the table: 2 rows.")


@pytest.mark.parametrize("on_another_sheet", [False, True])
def test_a_far_cell_is_named_whatever_size_the_sheet_states(on_another_sheet, tmp_path):
    book = make_workbook(["a", "a"])
    (book.create_sheet("Other") if on_another_sheet else book.active)["XFD1048576"] = "x"
    book.save(path := tmp_path / "a.xlsx")
    rewrite(path, f"xl/worksheets/sheet{1 + on_another_sheet}.xml", "<dimension ", "<unknown ")
    assert "reaches to XFD1048576" in catch_message(path)
    if on_another_sheet:
        assert read_cells(path, sheet="Sheet") == {"dx": ["a"], "ai": ["a"]}


def test_a_far_cell_that_is_only_formatted_does_no_harm(tmp_path):
    book = make_workbook(["a", "a"])
    book.active["XFD1048576"].number_format = "0.00"
    book.save(path := tmp_path / "a.xlsx")
    assert read_cells(path) == {"dx": ["a"], "ai": ["a"]}


def test_ods_errors_formulas_hidden_rows_and_far_cells(tmp_path):
    pd.DataFrame({"dx": ["a"], "ai": ["a"]}).to_excel(path := tmp_path / "a.ods", index=False, engine="odf")
    calc = 'xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"'
    text = '<table:table-cell office:value-type="string"><text:p>b</text:p></table:table-cell>'
    error = (
        f'<table:table-cell {calc} table:formula="of:=1/0" office:value-type="string" office:string-value="" '
        'calcext:value-type="error"><text:p>#DIV/0!</text:p></table:table-cell>'
    )
    rows = (
        f'<table:table-row table:visibility="filter">{text}{error}</table:table-row>'
        f'<table:table-row>{text}<table:table-cell table:formula="of:=[.A2]"/></table:table-row>'
    )
    rewrite(path, "content.xml", "</table:table>", f"{rows}</table:table>")
    assert read_cells(path)["ai"] == ["a", "#DIV/0!", "#NO VALUE!"]
    assert read(path)[1].endswith("filtered out in the table: 1 row.")
    far = (
        '<table:table-row table:number-rows-repeated="999995"><table:table-cell/></table:table-row>'
        f'<table:table-row><table:table-cell table:number-columns-repeated="26"/>{text}</table:table-row>'
    )
    rewrite(path, "content.xml", "</table:table>", f"{far}</table:table>")
    assert "reaches to AA1000000" in catch_message(path)
