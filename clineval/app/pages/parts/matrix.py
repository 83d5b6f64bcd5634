"""The report's confusion matrix, as cells that can be clicked."""

import json
from typing import NamedTuple

import numpy as np

from clineval.questions.performance.report_matrices import confusion_grid
from clineval.report.figures.heat_map import Grid, shade_colours
from clineval.report.figures.looks import is_dark
from clineval.report.report import Report, Subject


class Cell(NamedTuple):
    text: str  # empty where there is no case
    colour: str = ""
    is_dark: bool = False
    value: str = ""  # the reference and the call, for the form


class Matrix(NamedTuple):
    grid: Grid
    cells: list[list[Cell]]
    key: list[str]  # the shades, from none to the whole row


def cell_value(truth: str | None, call: str | None) -> str:
    return json.dumps([truth, call])


def matrix_of(report: Report, subject: Subject) -> Matrix | None:
    if subject.place() not in report.results.matrices or (grid := confusion_grid(report, subject)) is None:
        return None
    calls = [*grid.columns[:-1], "" if subject.matrix.no_call else grid.columns[-1]]
    cells = [[Cell("")] * len(calls) for _ in grid.rows]
    filled = np.argwhere(~np.isnan(grid.shades)).tolist()
    colours = shade_colours(
        report.room.palette, np.array([grid.shades[row, column] for row, column in filled])
    )
    for (row, column), colour in zip(filled, colours, strict=True):
        value = cell_value(grid.rows[row], calls[column])
        cells[row][column] = Cell(grid.texts[row][column], colour, is_dark(colour), value)
    return Matrix(grid, cells, shade_colours(report.room.palette, np.linspace(0, 1, 11)))
