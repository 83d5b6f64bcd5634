"""results.csv: every number at full precision, the same bytes on every platform."""

import csv
import re
from math import isnan
from pathlib import Path

import numpy as np
import pandas as pd

from clineval.errors import InputError

COLUMNS = (
    *("group", "view", "rater", "versus", "metric", "label", "threshold"),
    *("estimate", "conf_low", "conf_high", "p_value", "method", "numerator", "denominator", "note"),
)
LATER_COLUMNS = ("run_sd", "p_unadjusted")  # numbers that the folders of earlier versions lack
_COUNTS = ("numerator", "denominator")
_NUMBERS = ("threshold", "estimate", "conf_low", "conf_high", "p_value", *_COUNTS, *LATER_COLUMNS)
_ENCODING = "utf-8-sig"  # without the byte-order mark, Excel assumes the local code page

# Leading apostrophes count too, so that removing one always restores the text.
_FORMULA = re.compile(r"['\s]*[=+\-@\t\r]")
_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]*\.?[0-9]+")


def write_results(results: pd.DataFrame, path: Path) -> None:
    columns = [_fields(results[name]) for name in results.columns]
    with path.open("w", encoding=_ENCODING, newline="") as file:
        csv.writer(file).writerows([results.columns, *zip(*columns, strict=True)])


def read_results(path: Path) -> pd.DataFrame:
    """The table that was written. An empty field is "" in a column of text and NaN in one of numbers."""
    try:
        results = pd.read_csv(path, encoding=_ENCODING, dtype=str, na_filter=False)
        results = results.assign(**{name: "" for name in LATER_COLUMNS if name not in results})
        for name in (*COLUMNS, *LATER_COLUMNS):
            fields = results[name]
            results[name] = fields.map(_number).astype(float) if name in _NUMBERS else fields.map(_unguarded)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            f"{path} is missing, or is no longer as clineval wrote it (saving it from Excel can change it). "
            "Make that report again."
        ) from error
    return results


def _fields(column: pd.Series) -> list[str]:
    """Each distinct value is written out once, since most of them repeat."""
    if column.name not in _NUMBERS:
        places, texts = pd.factorize(column.fillna(""))
        written = [f"'{text}" if _looks_like_formula(text) else text for text in texts]
    else:
        # By their bits, which tell 0 from -0.
        places, bits = pd.factorize(column.to_numpy(float).view(np.int64))
        written = [_written(number, column.name in _COUNTS) for number in bits.view(float).tolist()]
    return np.array(written, dtype=object)[places].tolist()


def _written(number: float, is_count: bool) -> str:
    return "" if isnan(number) else str(int(number)) if is_count and number.is_integer() else repr(number)


def _looks_like_formula(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _PLAIN_NUMBER.fullmatch(text)


def _unguarded(field: str) -> str:
    return field[1:] if field.startswith("'") and _looks_like_formula(field[1:]) else field


def _number(field: str) -> float:
    return float(field or "nan")
