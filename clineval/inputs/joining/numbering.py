"""Who is Reader 1, where the user gave the readers in no order."""

import re
from collections.abc import Iterable, Sequence
from hashlib import sha256

from clineval.labels import fold, natural_order

_NUMBER_OR_LETTER = re.compile(r"\d+|(?<![^\W\d_])[^\W\d_](?![^\W\d_])")


def in_order_of_numbers(readers: Sequence[str], cases: Iterable[str]) -> list[str]:
    """Codes keep their order. Names are shuffled, or a paper's list of authors would tell who is who.

    The shuffle rests on the cases' identifiers, which are private and the same in any order of rows.

    >>> in_order_of_numbers(["R10", "R2", "R1"], []), in_order_of_numbers(["reader b", "reader a"], [])
    (['R1', 'R2', 'R10'], ['reader a', 'reader b'])
    """
    if len({_NUMBER_OR_LETTER.sub("", fold(name)) for name in readers}) <= 1:
        return sorted(readers, key=natural_order)
    secret = "\n".join(sorted(map(fold, cases)))
    return sorted(
        readers, key=lambda name: sha256(f"{fold(name)}\n{secret}".encode(errors="replace")).digest()
    )
