"""One page of the cases behind a cell or a class."""

from typing import NamedTuple

import pandas as pd

from clineval.api.wrong_calls import VIEWER
from clineval.report.report import Report

CASES_SHOWN = 50


class Cell(NamedTuple):
    text: str
    kind: str = ""  # number, correct or wrong
    links: tuple[str, ...] = ()


def cells_of(report: Report, frame: pd.DataFrame) -> list[list[Cell]]:
    """Each call is marked by whether it is the reference."""

    def cell(title: str, value: object, reference: str) -> Cell:
        if title == VIEWER:
            return Cell("", links=tuple(str(value).splitlines()))
        if isinstance(value, float):
            is_share = title.startswith("Probability of")
            return Cell(
                "" if pd.isna(value) else report.style.number(value, 3) if is_share else f"{value:g}",
                "number",
            )
        if value and (title == "Call" or title.startswith("Call of ")):
            return Cell(str(value), "correct" if value == reference else "wrong")
        return Cell(str(value))

    return [
        [cell(title, value, row["Reference"]) for title, value in row.items()]
        for row in frame.to_dict("records")
    ]
