"""Convert cells to text and numbers, recognise a spreadsheet's errors, and hold text as integer codes."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clineval.core.cases import Flags, Floats, Ints, count_codes
from clineval.core.labels import MISSING, fold_text

BLANK = -1  # the code of an empty cell, and the index of an absent row
NO_VALUE = "#NO VALUE!"  # our own mark for a formula that was never calculated

# What a spreadsheet shows for a formula that failed, in any language.
_FAILED_FORMULA = re.compile(r"#(?:[¡¿]?[^\W\d][\w/. ]*[!?]|GETTING_DATA)|Err:5\d\d")
_FAILED_LOOKUP = re.compile(r"#(?:[^\W\d]|[/.]){2,12}")  # as #NV and #YOK, with no mark at the end
_NUMBER = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+))(?:e([+-]?\d{1,3}))?")
_AS_FLOATS = pc.CastOptions(pa.float64())  # made once, as that takes longer than casting a short column


class Labels(NamedTuple):
    """A column of text as its distinct texts, and each cell's index into them. A negative code is no text."""

    texts: list[str]
    codes: Ints

    def count_cells(self) -> Ints:
        """Return the number of cells that hold each text."""
        return count_codes(self.codes, len(self.texts))

    def recode(self, new: Sequence[int] | Ints | Flags) -> Ints:
        """Return each cell's entry in `new`, which has one for each text. Negative codes are kept."""
        lookup = np.array([*new, 0], dtype=np.int64)
        return np.where(self.codes < 0, self.codes, lookup[np.maximum(self.codes, 0)])

    def mask_cells(self, chosen: Sequence[bool] | Flags) -> Flags:
        """Return a mask of the cells whose text is chosen. `chosen` has one entry for each text."""
        return self.recode(chosen) == 1

    def relabel(self, new: Sequence[str | int]) -> "Labels":
        """Return labels in which each text is replaced by its entry in `new`: a text or a negative code."""
        code_of: dict[str, int] = {}
        codes = [item if isinstance(item, int) else code_of.setdefault(item, len(code_of)) for item in new]
        return Labels(list(code_of), self.recode(codes))

    def decode(self) -> tuple[str, ...]:
        """Return the text of each cell, with "" for a blank."""
        return tuple(np.array([*self.texts, ""], dtype=object)[self.codes].tolist())


def cell_to_text(value: object) -> str:
    """Return a value as text, with 2.0 as "2"."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


def is_failed_formula(text: str) -> bool:
    """Return whether the text is an error that no label could be, such as #REF!."""
    return bool(_FAILED_FORMULA.fullmatch(text))


def is_spreadsheet_error(text: str) -> bool:
    """Return whether the text is a failed formula or a failed lookup, in any language.

    >>> [is_spreadsheet_error(text) for text in ("#WERT!", "#YOK", "#Н/Д", "#12", "#tag")]
    [True, True, True, False, False]
    """
    return is_failed_formula(text) or bool(_FAILED_LOOKUP.fullmatch(text) and text.isupper())


@lru_cache(maxsize=4096)
def parse_number(text: str) -> float | None:
    """Return the number in a cell, NaN if it is missing, and None if it is not a number."""
    folded = fold_text(text)
    if folded in MISSING:
        return np.nan
    if folded in ("true", "false"):
        return float(folded == "true")
    match = _NUMBER.fullmatch(folded.strip("% "))
    if not match:
        return None
    exponent = int(match[2] or 0)
    if "%" in folded:
        exponent -= 2  # unlike dividing, this makes 7% the very same number as 0.07
    return float(f"{match[1].replace(',', '.')}e{exponent}")


def cast_to_floats(text: pa.Array) -> Floats:
    """Convert plain numbers, with a decimal point or comma. Arrow raises an error at any other text."""
    try:
        numbers = pc.call_function("cast", [text], _AS_FLOATS)
    except pa.ArrowInvalid:
        numbers = pc.replace_substring(text, ",", ".").cast(pa.float64())
    return numbers.to_numpy(zero_copy_only=False, writable=True)
