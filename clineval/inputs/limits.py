"""Sizes well above real use. Past them the input is refused before it can fill the memory."""

from clineval.errors import InputError

MAX_ROWS = 2_000_000
MAX_COLUMNS = 20_000
MAX_CLASSES = 500
MAX_RATERS = 500
MAX_LEVELS = 50
MAX_PROBABILITIES = 200_000_000  # cases times classes, over all models


def check_size(cases: int, probabilities_of_each: int) -> None:
    if cases * probabilities_of_each > MAX_PROBABILITIES:
        raise InputError(
            f"There are {cases:,} cases with {probabilities_of_each:,} probabilities each, over all models "
            f"and runs, and the limit is {MAX_PROBABILITIES:,} in all. Evaluate fewer, or the calls alone."
        )
