"""One page of the cases behind a cell or a class."""

from typing import NamedTuple

import pandas as pd

from clineval.api.case_lists import CaseColumn, CaseField
from clineval.document.report import Report

CASES_SHOWN = 50


class CaseCell(NamedTuple):
    """One cell in the list of cases."""

    text: str
    kind: str = ""  # number, correct or wrong
    links: tuple[str, ...] = ()


def cells_of(report: Report, frame: pd.DataFrame) -> list[list[CaseCell]]:
    rows = []
    for record in frame.to_dict("records"):
        reference = record[CaseColumn(CaseField.REFERENCE)]
        rows.append([_format_case_cell(report, key.field, value, reference) for key, value in record.items()])
    return rows


def _format_case_cell(report: Report, field: CaseField, value: object, reference: str) -> CaseCell:
    """Return one cell of the list of cases. A call is marked as correct or wrong against the reference."""
    if field is CaseField.VIEWER:
        return CaseCell("", links=tuple(str(value).splitlines()))
    if isinstance(value, float):
        if pd.isna(value):
            return CaseCell("", "number")
        if field in (CaseField.CALL_PROBABILITY, CaseField.REFERENCE_PROBABILITY):
            return CaseCell(report.style.number(value, 3), "number")
        return CaseCell(f"{value:g}", "number")
    if value and field in (CaseField.CALL, CaseField.OTHER_CALL):
        return CaseCell(str(value), "correct" if value == reference else "wrong")
    return CaseCell(str(value))
