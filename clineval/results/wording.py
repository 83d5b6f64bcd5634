"""Wordings: sentences of ours that are written before it is known how they may be printed.

A wording has placeholders and marks, which `render_wording` resolves.

- A placeholder stands wherever the study's own word for a case, a reader or a record goes, such as slide or
  pathologist: `$case`, `$cases`, `$Case`, `$Cases`, `$a_case` or `$A_case`, and the same for the other two.
- `quote` marks each piece of the user's text, so that the privacy gate can judge it, and so that it is
  otherwise printed as typed.
- `mark_number` marks each decimal number of ours, so that a style can change its decimal mark.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, cast

from clineval.core.errors import InputError
from clineval.core.labels import format_list
from clineval.core.options import Options

QuoteKind = Literal[
    "label",
    "rater",
    "column",  # the name of a column, which the gate may describe instead
    "heading",  # the name of a column that the user asked to see in print
    "level",  # any value of a column
    "text",  # has passed the gate
    "number",  # one of ours
]

# Patterns for the name of a column. Where the gate describes the column instead, all of the pattern goes.
IN_QUOTES = '"{}"'
COLUMN_IN_QUOTES = 'Column "{}"'
WITH_ARTICLE = "A {}"

_MARK = re.compile("\x02(.*?)\x1f(.*?)\x1f(.*?)\x1f(.*?)\x03", re.DOTALL)
_MARK_CHARACTERS = dict.fromkeys(map(ord, "\x02\x03\x1f"))
_PLACEHOLDER = re.compile(r"\$(?:(?P<article>[Aa])_)?(?P<word>[Cc]ase|[Rr]eader|[Rr]ecord)(?P<plural>s?)\b")
_VOWEL_SOUND = re.compile(r"[aeioAEIO]|[uU][^aeiou]{2}|[FHLMNRSX][A-Z&]")  # an ultrasound, an MRI


def _inflect(noun: str) -> tuple[str, str]:
    """Return the singular and the plural of a noun, which may be given with its plural as focus/foci."""
    singular, _, plural = (part.strip() for part in noun.partition("/"))
    if plural:
        return singular, plural
    if re.search("[^aeiou]y$", singular):
        return singular, singular[:-1] + "ies"
    return singular, singular + ("es" if singular.endswith(("x", "ch", "sh")) else "s")


@dataclass(frozen=True)
class Nouns:
    """The words of the option `nouns`. With none, the placeholders read case, reader and record."""

    words: Mapping[str, str] = field(default_factory=dict, hash=False)  # ours to the study's

    def fill(self, template: str) -> str:
        """Return our text with its placeholders filled in.

        >>> Nouns({"case": "image"}).fill("$A_case of a case-control study; $Readers saw 3 $cases.")
        'An image of a case-control study; Readers saw 3 images.'
        """
        return _PLACEHOLDER.sub(self._fill_placeholder, template) if "$" in template else template

    def _fill_placeholder(self, placeholder: re.Match[str]) -> str:
        word = placeholder["word"]
        singular, plural = _inflect(self.words.get(word.lower(), word))
        noun = plural if placeholder["plural"] else singular
        if word[0].isupper():
            noun = noun[0].upper() + noun[1:]
        if not placeholder["article"]:
            return noun
        ending = "n" if _VOWEL_SOUND.match(noun) else ""
        return f"{placeholder['article']}{ending} {noun}"


DEFAULT_NOUNS = Nouns()


def check_nouns(options: Options) -> None:
    """Raise if rows are combined into cases, and a word for the rows could be put on counts of cases."""
    noun = options.nouns.get("case", "")
    if options.unit == "patient" and noun and _inflect(noun)[0] != "patient":
        raise InputError(
            f'Each patient is scored as one case, so a case cannot be called "{noun}". In nouns, write '
            f"record={noun} for what was combined, and case=patient if you wish.",
            option="nouns",
        )
    if options.unit not in ("case", "patient") and noun and "record" not in options.nouns:
        raise InputError(
            f'Rows are combined into one case for each "{options.unit}". Is "{noun}" the word for a row, or '
            "for what is scored? In nouns, give record for the first and case for the second.",
            option="nouns",
        )


class Quote(NamedTuple):
    """One marked piece of a wording: the arguments of `quote`, and whether the wording starts with it."""

    kind: QuoteKind
    text: str
    column: str
    pattern: str
    is_first: bool


def quote(kind: QuoteKind, text: str, column: str = "", *, pattern: str = "{}") -> str:
    """Return the user's text, marked for a wording.

    `column` is that of a level. `pattern` holds any words of ours that go with the text alone.

    >>> render_wording(f"{quote('column', 'site', pattern=COLUMN_IN_QUOTES)} has {quote('level', '$cases')}.")
    'Column "site" has $cases.'
    """
    fields = (kind, text.translate(_MARK_CHARACTERS), column.translate(_MARK_CHARACTERS), pattern)
    return "\x02" + "\x1f".join(fields) + "\x03"


def quote_column(name: str) -> str:
    """Return the marked name of a column, between quotation marks."""
    return quote("column", name, pattern=IN_QUOTES)


def quote_list(kind: QuoteKind, texts: Iterable[str], column: str = "") -> str:
    """Return a list of marked texts, each between quotation marks."""
    return format_list(quote(kind, text, column, pattern=IN_QUOTES) for text in texts)


def mark_number(number: str) -> str:
    """Mark a formatted number of ours, so that the report can give it the style's decimal mark."""
    return quote("number", number)


def replace_quotes(wording: str, replacement: Callable[[Quote], str]) -> str:
    """Return the wording with each marked piece replaced by what `replacement` returns for it."""

    def replace_mark(mark: re.Match[str]) -> str:
        kind, text, column, pattern = mark.groups()
        return replacement(Quote(cast(QuoteKind, kind), text, column, pattern, is_first=mark.start() == 0))

    return _MARK.sub(replace_mark, wording)


def render_wording(wording: str, nouns: Nouns = DEFAULT_NOUNS, decimal_mark: str = ".") -> str:
    """Return a wording as plain text. Only our own words get the nouns, and our numbers the decimal mark.

    >>> wording = f"{mark_number('0.5')} of the $cases are {quote('label', '8140.3')}."
    >>> render_wording(wording, Nouns({"case": "slide"}), "·")
    '0·5 of the slides are 8140.3.'
    """
    parts = []
    position = 0
    for mark in _MARK.finditer(wording):
        kind, text, _, pattern = mark.groups()
        parts.append(nouns.fill(wording[position : mark.start()]))
        parts.append(text.replace(".", decimal_mark) if kind == "number" else pattern.format(text))
        position = mark.end()
    return "".join(parts) + nouns.fill(wording[position:])
