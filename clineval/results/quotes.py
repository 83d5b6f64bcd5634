"""The user's text inside our own sentences. It is marked, so that the gate can judge each piece."""

import re
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple, cast

from clineval.core.labels import format_list
from clineval.results.nouns import DEFAULT_NOUNS, Nouns

# A heading is the name of a column that the user asked to see in print. A level is any value of a column.
# Text has passed the gate, and a number is one of ours, whose decimal mark a style may change.
Kind = Literal["label", "rater", "column", "heading", "level", "text", "number"]

_MARKS = dict.fromkeys(map(ord, "\x02\x03\x1f"))
_QUOTE = re.compile("\x02(.*?)\x1f(.*?)\x1f(.*?)\x03", re.DOTALL)
_COLUMN = re.compile('([Cc]olumn )?"?\x02column\x1f([^\x1f]*)\x1f\x03"?')


class Quote(NamedTuple):
    kind: Kind
    text: str
    column: str  # of a level


def quote(kind: Kind, text: str, column: str = "") -> str:
    """
    >>> render_wording(f"The model always calls {quote('label', 'Lung')}.")
    'The model always calls Lung.'
    """
    return f"\x02{kind}\x1f{text.translate(_MARKS)}\x1f{column.translate(_MARKS)}\x03"


def quotes(kind: Kind, texts: Iterable[str], column: str = "") -> str:
    """A list of them, each between quotation marks."""
    return format_list(f'"{quote(kind, text, column)}"' for text in texts)


def reworded(wording: str, change: Callable[[Quote], str]) -> str:
    return _QUOTE.sub(lambda found: change(Quote(cast(Kind, found[1]), found[2], found[3])), wording)


def without_columns(wording: str, describe: Callable[[str], str]) -> str:
    """Replace each column that `describe` has other words for, with its quotation marks.

    >>> without_columns(f"Column {quotes('column', ['mrn'])} repeats.", lambda name: "a variable")
    'A variable repeats.'
    """

    def described(found: re.Match[str]) -> str:
        words = describe(found[2]) or found[0]
        return words[0].upper() + words[1:] if found.start() == 0 else words

    return _COLUMN.sub(described, wording)


def mark_number(number: str) -> str:
    """Mark a formatted number of ours, so that the report can give it the style's decimal mark."""
    return quote("number", number)


def render_wording(wording: str, nouns: Nouns = DEFAULT_NOUNS, decimal_mark: str = ".") -> str:
    """Return a wording as plain text. Only our own words get the nouns, and our numbers the decimal mark.

    >>> wording = f"{mark_number('0.5')} of the $cases are {quote('label', '8140.3')}."
    >>> render_wording(wording, Nouns({"case": "slide"}), "·")
    '0·5 of the slides are 8140.3.'
    """
    parts, done = [], 0
    for marked in _QUOTE.finditer(wording):
        kind, text = marked[1], marked[2]
        parts.append(nouns.fill(wording[done : marked.start()]))
        parts.append(text.replace(".", decimal_mark) if kind == "number" else text)
        done = marked.end()
    return "".join(parts) + nouns.fill(wording[done:])
