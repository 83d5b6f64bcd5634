"""A column of text as its distinct values, with an integer code for each cell."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clineval.inputs.cases import Flags, Ints

BLANK = -1


class Labels(NamedTuple):
    """Text coded as indices into `texts`. A negative code has no text."""

    texts: list[str]
    codes: Ints

    def counts(self) -> Ints:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.texts))

    def recode(self, new: Sequence[int] | Ints | Flags) -> Ints:
        """Each cell's entry in `new`, which has one for each text. Negative codes stay."""
        lookup = np.array([*new, 0], dtype=np.int64)
        return np.where(self.codes < 0, self.codes, lookup[np.maximum(self.codes, 0)])

    def among(self, chosen: Sequence[bool] | Flags) -> Flags:
        """The cells whose text is chosen. `chosen` has one entry for each text."""
        return self.recode(chosen) == 1

    def relabel(self, new: Sequence[str | int]) -> "Labels":
        """Replace each text by another text, or by a negative code."""
        places: dict[str, int] = {}
        codes = [item if isinstance(item, int) else places.setdefault(item, len(places)) for item in new]
        return Labels(list(places), self.recode(codes))

    def spelled_out(self) -> tuple[str, ...]:
        return tuple(np.array([*self.texts, ""], dtype=object)[self.codes].tolist())
