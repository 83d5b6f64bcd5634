"""Read SPSS and Stata files, whose numbers may have labels."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from clineval.inputs.limits import MAX_ROWS, check_extent
from clineval.inputs.log import Log
from clineval.inputs.tables.cell_values import cell_text
from clineval.inputs.tables.damage import reading_as
from clineval.inputs.tables.table import Table, from_frame
from clineval.labels import counted, tidy
from clineval.results.doubts import Informs


def read_labelled(path: Path, role: str, log: Log) -> Table:
    import pyreadstat

    is_stata = path.suffix.lower() == ".dta"
    read: Any = pyreadstat.read_dta if is_stata else pyreadstat.read_sav
    kind, errors = (
        "Stata data" if is_stata else "SPSS data",
        (pyreadstat.ReadstatError, pyreadstat.PyreadstatError),
    )
    with (
        reading_as(kind, path, *errors, advice="Save it again, or export it as CSV"),
        path.open("rb") as file,
    ):
        _, about = read(file, metadataonly=True)
        check_extent(path.name, about.number_rows or 0, about.number_columns)
        file.seek(0)
        # Some writers do not state the number of rows.
        frame, about = read(file, user_missing=True, row_limit=MAX_ROWS + 1)
    check_extent(path.name, *frame.shape)
    blanked = 0
    for name in {*about.missing_ranges, *about.missing_user_values}:
        missing = _declared_missing(frame[name], about)
        blanked += int(missing.sum())
        frame[name] = frame[name].mask(missing).infer_objects()
    if blanked:
        log.note(
            Informs.NOTE,
            f"Read as blank, as values that the {role} declares missing: {counted(blanked, 'cell')}.",
        )
    table = from_frame(frame)
    columns = (
        replace(column, codes=_codes(about.variable_value_labels.get(name, {})))
        for name, column in zip(frame.columns, table.columns, strict=True)
    )
    return replace(table, columns=tuple(columns))


def _declared_missing(cells: "pd.Series[Any]", about: Any) -> "pd.Series[bool]":
    """Stata has the values .a to .z, and SPSS has values and ranges."""
    missing = cells.isin(about.missing_user_values.get(cells.name, []))
    for span in about.missing_ranges.get(cells.name, []):
        low, high = span["lo"], span["hi"]
        missing |= cells.isin([low]) if low == high else cells.between(low, high)
    return missing


def _codes(labels: dict[Any, str]) -> dict[str, str] | None:
    return {tidy(cell_text(value)): label for value, label in labels.items() if label.strip()} or None
