"""Read one cell as text, as a number, or as a spreadsheet's error."""

import re
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clineval.inputs.cases import Floats
from clineval.labels import MISSING, fold

# What a spreadsheet shows for a formula that failed, in any language. #NO VALUE! is our own mark for one that
# was never calculated. Those for a failed lookup, such as #NV and #YOK, have no mark at the end.
_FAILED_FORMULA = re.compile(r"#(?:[¡¿]?[^\W\d][\w/. ]*[!?]|GETTING_DATA)|Err:5\d\d")
_FAILED_LOOKUP = re.compile(r"#(?:[^\W\d]|[/.]){2,12}")
_NUMBER = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+))(?:e([+-]?\d{1,3}))?")
_AS_FLOATS = pc.CastOptions(pa.float64())  # made once, as that takes longer than a short column does


def cell_text(value: object) -> str:
    """Return a value as text, with 2.0 as "2"."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


def is_a_failed_formula(text: str) -> bool:
    """Return whether the text is an error that no label could be, such as #REF!."""
    return bool(_FAILED_FORMULA.fullmatch(text))


def is_an_error(text: str) -> bool:
    """Return whether the text is a spreadsheet's error, in any language.

    >>> [is_an_error(text) for text in ("#WERT!", "#YOK", "#Н/Д", "#12", "#tag")]
    [True, True, True, False, False]
    """
    return is_a_failed_formula(text) or bool(_FAILED_LOOKUP.fullmatch(text) and text.isupper())


@lru_cache(maxsize=4096)
def parse_number(text: str) -> float | None:
    """Return the number in a cell, NaN if it is missing, and None if it is not a number."""
    plain = fold(text)
    if plain in MISSING:
        return np.nan
    if plain in ("true", "false"):
        return float(plain == "true")
    digits = plain.strip("% ")
    if not (found := _NUMBER.fullmatch(digits)):
        return None
    # Moving the exponent, unlike dividing, makes 7% the very same number as 0.07.
    exponent = int(found[2] or 0) - (2 if "%" in plain else 0)
    return float(f"{found[1].replace(',', '.')}e{exponent}")


def cast_to_floats(text: pa.Array) -> Floats:
    """Convert plain numbers, with a decimal point or comma. Arrow raises an error at any other text."""
    try:
        numbers = pc.call_function("cast", [text], _AS_FLOATS)
    except pa.ArrowInvalid:
        numbers = pc.replace_substring(text, ",", ".").cast(pa.float64())
    return numbers.to_numpy(zero_copy_only=False, writable=True)
