"""Write and read results.csv: every number at full precision, and the same bytes on every platform."""

import csv
import re
from math import isnan
from pathlib import Path

import numpy as np
import pandas as pd

from clineval.core.errors import InputError

_TEXT_COLUMNS = ("group", "view", "rater", "versus", "metric", "label", "method", "note")
_COUNT_COLUMNS = ("numerator", "denominator")
_LATER_COLUMNS = ("run_sd", "p_unadjusted")  # the folders of earlier versions lack them
_NUMBER_COLUMNS = (
    "threshold",
    "estimate",
    "conf_low",
    "conf_high",
    "p_value",
    *_COUNT_COLUMNS,
    *_LATER_COLUMNS,
)
_ENCODING = "utf-8-sig"  # without the byte-order mark, Excel assumes the local code page

# Leading apostrophes count too, so that removing one always restores the text.
_FORMULA = re.compile(r"['\s]*[=+\-@\t\r]")
_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]*\.?[0-9]+")


def write_results(results: pd.DataFrame, path: Path) -> None:
    """Write the results as CSV. Text that a spreadsheet would run as a formula gets an apostrophe first."""
    columns = [_format_column(results[name]) for name in results.columns]
    with path.open("w", encoding=_ENCODING, newline="") as file:
        writer = csv.writer(file)
        writer.writerow(results.columns)
        writer.writerows(zip(*columns, strict=True))


def read_results(path: Path) -> pd.DataFrame:
    """Read a results.csv and return the table that was written, or raise InputError.

    An empty field is "" in a column of text, and NaN in a column of numbers.
    """
    try:
        results = pd.read_csv(path, encoding=_ENCODING, dtype=str, na_filter=False)
        for name in _LATER_COLUMNS:
            if name not in results:
                results[name] = ""
        for name in _TEXT_COLUMNS:
            results[name] = results[name].map(_unescape_formula)
        for name in _NUMBER_COLUMNS:
            results[name] = results[name].map(_parse_number).astype(float)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            f"{path} is missing, or is no longer as clineval wrote it (saving it from Excel can change it). "
            "Make that report again."
        ) from error
    return results


def _format_column(column: pd.Series) -> list[str]:
    """Return a column's fields. Each distinct value is formatted once, since most of them repeat."""
    if column.name in _NUMBER_COLUMNS:
        # Compared by their bits, which tell 0 from -0.
        codes, bits = pd.factorize(column.to_numpy(float).view(np.int64))
        is_count = column.name in _COUNT_COLUMNS
        fields = [_format_number(number, is_count) for number in bits.view(float).tolist()]
    else:
        codes, texts = pd.factorize(column.fillna(""))
        fields = [_escape_formula(text) for text in texts]
    return np.array(fields, dtype=object)[codes].tolist()


def _format_number(number: float, is_count: bool) -> str:
    if isnan(number):
        return ""
    return str(int(number)) if is_count and number.is_integer() else repr(number)


def _parse_number(field: str) -> float:
    return float(field or "nan")


def _is_like_formula(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _PLAIN_NUMBER.fullmatch(text)


def _escape_formula(text: str) -> str:
    return f"'{text}" if _is_like_formula(text) else text


def _unescape_formula(field: str) -> str:
    return field[1:] if field.startswith("'") and _is_like_formula(field[1:]) else field
