"""When two pieces of text are the same label, and how labels are quoted in messages."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache

from clineval.errors import InputError, did_you_mean

MISSING = frozenset({"", "na", "n/a", "nan", "#n/a", "<na>"})
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff\u00ad"))
_INVISIBLE |= dict.fromkeys([*range(9), *range(14, 28), 127])  # control characters other than white space
# Turkish has four letters i, which upper and lower case pair differently from English.
_ALIKE = str.maketrans("ıİ‘’“”‐‑–—−", "ii''\"\"-----")
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")
# Punctuation that carries meaning: ER+, ER-, ER-/PR+, -1, <5, and the point of 1.1.
_SIGN = re.compile(r"[+<>≤≥]|-(?!\w)(?<!\s-)|-$|^-|(?<=\d)[\W_](?=\d)")
# As a spreadsheet writes a date in any language: 2024-03-04, 4.3.24 or 04-Mar.
_DATE = re.compile(r"\d{1,4}([-/.])(\d\d?|[^\W\d]{3,4})\1\d{1,4}([ T]\d\d?:.*)?|\d\d[-.] ?[^\W\d]{3}\.?")


def tidy(text: str) -> str:
    """The text as it is shown: composed accents, single spaces, and 2 for 2.0."""
    if text.isalnum() and text.isascii():
        return text
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    text = " ".join(text.split())
    whole = text.endswith("0") and _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def fold(text: str) -> str:
    """The text without letter case, stray spaces or differences of Unicode form."""
    if text.isascii():
        return tidy(text).lower()
    return tidy(unicodedata.normalize("NFKC", text).translate(_ALIKE).casefold().replace("i\u0307", "i"))


@lru_cache(maxsize=65536)
def label_key(text: str) -> str:
    """Labels with the same key are one label. A language model often ends its answer with a full stop."""
    return re.sub(r"(?<=[^.])[.。]$", "", fold(text).replace(" ", ""))


@lru_cache(maxsize=65536)
def _without_punctuation(text: str) -> tuple[str, str]:
    plain = unicodedata.normalize("NFD", fold(text))
    signs = "".join(
        sign if sign in "+-<>≤≥" else "." for sign in _SIGN.findall(re.sub(r"(?<=\d)-(?=\d)", ".", plain))
    )
    letters = "".join(filter(str.isalnum, plain))
    return (letters, signs) if letters else (plain, "")


@lru_cache(maxsize=65536)
def _as_r_header(text: str) -> str:
    name = re.sub(r"[^\w.]", ".", fold(text))
    return name if re.match(r"[^\W\d_]|\.(?!\d)", fold(text)) else "x" + name


def fitting_labels(text: str, labels: Sequence[str]) -> list[int]:
    """The labels that the text could stand for, under the strictest comparison that finds any."""
    if text in labels:
        return [labels.index(text)]
    for form in (label_key, _without_punctuation):
        wanted = form(text)
        if found := [index for index, label in enumerate(labels) if form(label) == wanted]:
            return found
    folded = fold(text)
    return [
        index
        for index, label in enumerate(labels)
        if folded in (_as_r_header(label), _as_r_header("x" + label)[1:])
    ]


def find_label(text: str, labels: Sequence[str]) -> int | None:
    """The index of the one label that the text names, allowing for case, spaces and punctuation.

    >>> find_label("colon.rectum", ["Lung", "Colon/Rectum"])
    1
    >>> find_label("ER+", ["ER-"]) is None
    True
    """
    found = fitting_labels(text, labels)
    return found[0] if len(found) == 1 else None


def usual_spelling(counts: Mapping[str, int]) -> str:
    """The commonest without a full stop; in a tie, Lung before lung before LUNG."""
    return min(
        counts,
        key=lambda text: (text.endswith((".", "。")), -counts[text], text.isupper(), text.islower(), text),
    )


@lru_cache(maxsize=65536)
def _telling_marks(label: str) -> tuple[str, ...]:
    """Return what a slip seldom changes: the first letter, signs, numbers, numerals and single letters."""
    letters, signs = _without_punctuation(label)
    return letters[:1], signs, *re.findall(r"\d+|\b(?:[ivx]+[abc]?|\w)\b", fold(label))


def probably_meant(text: str, labels: Iterable[str]) -> str | None:
    """The label of which the text is a misspelling. Site C and Site D, or male and female, are not such.

    >>> probably_meant("Igdir", ["Ankara", "Iğdır"])
    'Iğdır'
    """

    letters, marks = _without_punctuation(text)[0], _telling_marks(text)
    by_letters = {
        _without_punctuation(label)[0]: label for label in sorted(labels) if _telling_marks(label) == marks
    }
    nearest = get_close_matches(letters, by_letters, n=1, cutoff=0.8)
    return by_letters[nearest[0]] if nearest else None


def natural_order(text: str) -> tuple[list[tuple[float, str]], str]:
    """A sort key that puts "site 2" before "site 10"."""
    parts = re.findall(r"(^-?\d+(?:\.\d+)?|\d+)|(\D+)", fold(text))
    return [(float(number or "inf"), words) for number, words in parts], text


def is_a_date(text: str) -> bool:
    """Return whether the whole text is a date.

    >>> [is_a_date(text) for text in ("12/03/2021", "2021-03-12T09:00", "04-Mär", "2019-2021", "8140/3")]
    [True, True, True, False, False]
    """
    return _DATE.fullmatch(text) is not None


def listed(items: Iterable[object], most: int = 8) -> str:
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def quoted(labels: Iterable[str], most: int = 8) -> str:
    return listed((f'"{label if len(label) <= 80 else label[:77] + "..."}"' for label in labels), most)


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def chosen_label(noun: str, name: object, known: Sequence[str]) -> str:
    """The known label that the user means by `name`."""
    index = find_label(str(name), known)
    if index is None:
        hint = did_you_mean(str(name), known) or (f" Choose from {listed(known, 20)}." if known else "")
        raise InputError(f'There is no {noun} "{name}".{hint}')
    return known[index]


def differing_parts(sequences: Sequence[list[str]]) -> list[list[str]]:
    """Each without the start and the end that all share.

    >>> differing_parts([["pred", "vit", "test"], ["pred", "resnet", "test"]])
    [['vit'], ['resnet']]
    """
    parts = list(sequences)
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while all(parts) and len({each[end] for each in parts}) == 1:
            parts = [each[rest] for each in parts]
    return parts
