"""A table that is too large is refused before it is read, and a wide one is read cheaply."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest

from clineval.inputs.loading import load
from clineval.inputs.tables.files import FileSettings, measure_file
from clineval.inputs.tables.table import Table
from tests.inputs.samples import (
    count_right,
)

# The marks within its cells must not be counted.
FRAME = pd.DataFrame({"truth": list("ab") * 150, "predicted": "a", "remark": 'x, {"y", \\\n[z],\n,'})
WRITERS = {
    "csv": lambda path: FRAME.to_csv(path, index=False),
    "csv.gz": lambda path: path.write_bytes(gzip.compress(FRAME.to_csv(index=False).encode())),
    "json": lambda path: FRAME.to_json(path, orient="records"),
    "columns.json": lambda path: path.write_text(json.dumps(FRAME.to_dict("list"))),
    "jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "parquet": FRAME.to_parquet,
    "feather": FRAME.to_feather,
    "npz": lambda path: np.savez(path, **{name: np.array(cells, dtype=str) for name, cells in FRAME.items()}),
}
EXPENSIVE_STEPS = (
    "grid.CellGrid.from_batches",
    "text._parse_json",
    "table.Table.from_frame",
    "binary._normalise_array",
    "workbooks._Workbook.read_rows",
)


@pytest.fixture
def nothing_is_read(monkeypatch):
    """Fail the test if any cells are loaded."""
    for step in EXPENSIVE_STEPS:
        monkeypatch.setattr(f"clineval.inputs.tables.{step}", lambda *_: pytest.fail("the cells were read"))


@pytest.mark.parametrize("ending", WRITERS)
def test_a_file_is_measured_without_reading_it(ending, tmp_path, nothing_is_read):
    WRITERS[ending](path := tmp_path / f"a.{ending}")
    rows, columns = measure_file(path, FileSettings())
    assert rows == pytest.approx(300, abs=1) and columns == pytest.approx(3, abs=1)


@pytest.mark.parametrize(("limit", "size"), [("ROWS", 100), ("CELLS", 400), ("COLUMNS", 1)])
@pytest.mark.parametrize("ending", [*WRITERS, "xlsx"])
def test_each_limit_is_checked_first(ending, limit, size, tmp_path, monkeypatch, refusal):
    WRITERS.get(ending, FRAME.to_excel)(path := tmp_path / f"a.{ending}")
    monkeypatch.setattr(f"clineval.inputs.limits.MAX_{limit}", size)
    for step in EXPENSIVE_STEPS[:-1]:
        monkeypatch.setattr(f"clineval.inputs.tables.{step}", lambda *_: pytest.fail("the cells were read"))
    assert f"past the limit of {size} {limit.lower()}" in refusal(path)


@pytest.mark.parametrize("ending", WRITERS)
def test_the_limit_holds_for_a_stack(ending, tmp_path, monkeypatch, refusal, nothing_is_read):
    for fold in range(3):
        WRITERS[ending](tmp_path / f"fold{fold}.{ending}")
    monkeypatch.setattr("clineval.inputs.limits.MAX_ROWS", 700)
    assert "The table is past the limit of 700 rows" in refusal(tmp_path)


def test_records_beside_other_keys_are_counted(write, monkeypatch, refusal, nothing_is_read):
    monkeypatch.setattr("clineval.inputs.tables.text._BLOCK_SIZE", 1000)
    monkeypatch.setattr("clineval.inputs.limits.MAX_ROWS", 200)
    content = dict.fromkeys("abcde", 1) | {"rows": [{"truth": "a"}] * 300}
    assert "past the limit of 200 rows" in refusal(write(json.dumps(content), "a.json"))


def test_limits_on_the_length_of_a_file(tmp_path, monkeypatch, refusal, nothing_is_read):
    monkeypatch.setattr("clineval.inputs.tables.text.MAX_JSON_CHARACTERS", 5000)
    monkeypatch.setattr("clineval.inputs.tables.workbooks.MAX_SHEET_BYTES", 5000)
    FRAME.to_json(tmp_path / "a.json")
    FRAME.to_excel(tmp_path / "a.xlsx")
    assert "5,000 characters" in refusal(tmp_path / "a.json")
    assert "5,000 bytes" in refusal(tmp_path / "a.xlsx")


def test_two_thousand_classes():
    labels = [f"C{number}" for number in range(2000)]
    study, _ = load(truth=labels * 2, predicted=labels + labels[::-1])
    assert len(study.cases.classes) == 2000 and count_right(study) == {"model": (2000, 4000)}


def test_a_wide_table_under_a_title(write):
    names = ",".join(f"gene {number}" for number in range(3000))
    rows = "".join(f"{truth},a{',7' * 3000}\n" for truth in "aab" * 3)
    study, _ = load(write(f"Expression\n\n\nRun 2\ntruth,predicted,{names}\n{rows}"))
    assert count_right(study) == {"model": (6, 9)}


@pytest.mark.parametrize(
    ("asked", "name"),
    [("tumour  SIZE", "Tumour size"), ("X2nd.read", "2nd read"), ("igdir", "Iğdır"), ("er +", "ER+")],
)
def test_a_column_is_found_among_many_by_any_spelling(asked, name):
    table = Table.from_frame(
        pd.DataFrame(columns=["ER-", "Tumour size", "2nd read", "Iğdır", "ER+", *range(100)])
    )
    assert table.column(asked).name == name and not table.has("ER")


def test_what_a_column_holds_follows_its_rows():
    table = Table.from_frame(pd.DataFrame({"a": ["1", "2", "0,5", "high", "low"]}))
    parts = (table.take(np.arange(size)).take(np.arange(size)).column("a") for size in (2, 3, 5, 2))
    found = [(column.holds_numbers, column.holds_fractions) for column in parts]
    assert found == [(True, False), (True, True), (False, False), (True, False)]
