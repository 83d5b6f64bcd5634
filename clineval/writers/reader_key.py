"""private/readers.xlsx: who Reader 1 is, and so which readers of two folders are the same people."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from clineval.labels import label_key
from clineval.writers.excel import write_sheet
from clineval.writers.record import PRIVATE

_FILE = "readers.xlsx"
_COLUMNS = ["In the report", "In the input"]


def write_key(readers: Mapping[str, str], folder: Path) -> None:
    write_sheet(pd.DataFrame(list(readers.items()), columns=_COLUMNS), folder / PRIVATE / _FILE, "Readers")


def _read_key(folder: Path) -> dict[str, str]:
    """Empty where the folder was shared without it, or it is no longer as it was written."""
    try:
        with CalamineWorkbook.from_path(folder / PRIVATE / _FILE) as workbook:
            rows = workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()
    except (CalamineError, OSError):
        return {}
    if not rows or rows[0][:2] != _COLUMNS:
        return {}
    return {str(row[0]): label_key(str(row[1])) for row in rows[1:] if row[0]}


def same_readers(old: Path, new: Path) -> dict[str, str | None] | None:
    """Each old reader's number in the new folder, or None for one who left. None without both keys."""
    before, after = _read_key(old), _read_key(new)
    numbers = {person: number for number, person in after.items()}
    return {number: numbers.get(person) for number, person in before.items()} if before and after else None
