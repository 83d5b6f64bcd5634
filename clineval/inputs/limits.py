"""Sizes well above real use. Past them the input is refused before it can fill the memory."""

from clineval.core.errors import InputError

MAX_ROWS = 2_000_000
MAX_COLUMNS = 20_000
MAX_JSON_CHARACTERS = 500_000_000  # parsed, they take several times the room
MAX_SHEET_BYTES = 3_000_000_000  # unpacked; MAX_CELLS take more
MAX_CLASSES = 2000
MAX_RATERS = 500
MAX_LEVELS = 50
MAX_PROBABILITIES = 200_000_000  # cases times classes, over all models
MAX_CELLS = MAX_PROBABILITIES * 5 // 4  # with room for the other columns


def check_extent(name: str, rows: int, columns: int) -> None:
    """Refuse a table that is too large. `rows` and `columns` may be only those that were seen so far."""
    sizes = {
        "rows": (rows, MAX_ROWS),
        "columns": (columns, MAX_COLUMNS),
        "cells": (rows * columns, MAX_CELLS),
    }
    for noun, (size, limit) in sizes.items():
        if size > limit:
            raise InputError(
                f"{name} is past the limit of {limit:,} {noun}. Save only the rows and columns that you need."
            )


def check_size(cases: int, probabilities_of_each: int) -> None:
    """Refuse a study with too many probabilities. `probabilities_of_each` counts all models and runs."""
    if cases * probabilities_of_each > MAX_PROBABILITIES:
        raise InputError(
            f"There are {cases:,} cases with {probabilities_of_each:,} probabilities each, over all models "
            f"and runs, and the limit is {MAX_PROBABILITIES:,} in all. Evaluate fewer, or the calls alone."
        )
