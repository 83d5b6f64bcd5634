"""Compare pieces of text as labels, and format labels and counts for messages."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache

from clineval.core.errors import InputError, suggest_nearest

MISSING = frozenset({"", "na", "n/a", "nan", "#n/a", "<na>"})
# The two classes of which the second is the positive one by convention.
_NUMBERED_PAIRS = (("0", "1"), ("False", "True"), ("-1", "1"))
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff\u00ad"))
_INVISIBLE |= dict.fromkeys([*range(9), *range(14, 28), 127])  # control characters other than white space
# Turkish has four letters i, which upper and lower case pair differently from English.
_ALIKE = str.maketrans("ıİ‘’“”‐‑–—−", "ii''\"\"-----")
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")
# Punctuation that carries meaning: ER+, ER-, ER-/PR+, -1, <5, and the point of 1.1.
_SIGN = re.compile(r"[+<>≤≥]|-(?!\w)(?<!\s-)|-$|^-|(?<=\d)[\W_](?=\d)")
# As a spreadsheet writes a date in any language: 2024-03-04, 4.3.24 or 04-Mar.
_DATE = re.compile(r"\d{1,4}([-/.])(\d\d?|[^\W\d]{3,4})\1\d{1,4}([ T]\d\d?:.*)?|\d\d[-.] ?[^\W\d]{3}\.?")
_MIN_SIMILARITY = 0.8  # of a misspelling to its label, as difflib measures it
_MAX_QUOTED_LENGTH = 80


def clean_text(text: str) -> str:
    """Return the text as it is shown: composed accents, single spaces, and 2 for 2.0."""
    if text.isalnum() and text.isascii():
        return text
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    text = " ".join(text.split())
    if text.endswith("0") and (whole_number := _WHOLE_NUMBER.fullmatch(text)):
        return whole_number[1]
    return text


def fold_text(text: str) -> str:
    """Return the text without letter case, stray spaces or differences of Unicode form."""
    if text.isascii():
        return clean_text(text).lower()
    folded = unicodedata.normalize("NFKC", text).translate(_ALIKE).casefold()
    return clean_text(folded.replace("i\u0307", "i"))


@lru_cache(maxsize=65536)
def normalise_label(text: str) -> str:
    """Return a label's key. Labels with the same key are one label.

    The key has no letter case, no spaces, and no last full stop, with which a language model often answers.
    """
    return re.sub(r"(?<=[^.])[.。]$", "", fold_text(text).replace(" ", ""))


@lru_cache(maxsize=65536)
def _split_letters_and_signs(text: str) -> tuple[str, str]:
    """Return the letters and digits without accents, and the punctuation that carries meaning."""
    decomposed = unicodedata.normalize("NFD", fold_text(text))
    letters = "".join(filter(str.isalnum, decomposed))
    if not letters:
        return decomposed, ""
    signs = _SIGN.findall(re.sub(r"(?<=\d)-(?=\d)", ".", decomposed))
    return letters, "".join(sign if sign in "+-<>≤≥" else "." for sign in signs)


@lru_cache(maxsize=65536)
def _make_r_name(text: str) -> str:
    """Return the header that R's make.names gives the text, in lower case."""
    folded = fold_text(text)
    name = re.sub(r"[^\w.]", ".", folded)
    return name if re.match(r"[^\W\d_]|\.(?!\d)", folded) else "x" + name


def find_matching_labels(text: str, labels: Sequence[str]) -> list[int]:
    """Return the indices of the labels that match the text, under the strictest comparison that finds any."""
    if text in labels:
        return [labels.index(text)]
    for normalise in (normalise_label, _split_letters_and_signs):
        wanted = normalise(text)
        matches = [index for index, label in enumerate(labels) if normalise(label) == wanted]
        if matches:
            return matches
    folded = fold_text(text)
    # R puts an X before a name that starts with a digit, but not if the label ends a longer header.
    return [
        index
        for index, label in enumerate(labels)
        if folded in (_make_r_name(label), _make_r_name("x" + label)[1:])
    ]


def find_label(text: str, labels: Sequence[str]) -> int | None:
    """Return the index of the one label that the text names, allowing for case, spaces and punctuation.

    >>> find_label("colon.rectum", ["Lung", "Colon/Rectum"])
    1
    >>> find_label("ER+", ["ER-"]) is None
    True
    """
    matches = find_matching_labels(text, labels)
    return matches[0] if len(matches) == 1 else None


def find_numbered_pair(labels: Sequence[str]) -> tuple[str, str] | None:
    """Return the negative and the positive class, if the labels are 0 and 1, False and True, or -1 and 1."""
    return next((pair for pair in _NUMBERED_PAIRS if set(labels) <= set(pair)), None)


def resolve_label(noun: str, name: object, known: Sequence[str]) -> str:
    """Return the known label that the user means by `name`, or raise an error about the `noun`."""
    index = find_label(str(name), known)
    if index is not None:
        return known[index]
    hint = suggest_nearest(str(name), known)
    if known and not hint:
        hint = f" Choose from {format_list(known, 20)}."
    raise InputError(f'There is no {noun} "{name}".{hint}')


def choose_spelling(counts: Mapping[str, int]) -> str:
    """Return the commonest spelling without a full stop. In a tie, Lung comes before lung before LUNG."""
    return min(
        counts,
        key=lambda text: (text.endswith((".", "。")), -counts[text], text.isupper(), text.islower(), text),
    )


@lru_cache(maxsize=65536)
def _extract_stable_parts(label: str) -> tuple[str, ...]:
    """Return what a typo seldom changes: the first letter, signs, numbers, numerals and single letters."""
    letters, signs = _split_letters_and_signs(label)
    return letters[:1], signs, *re.findall(r"\d+|\b(?:[ivx]+[abc]?|\w)\b", fold_text(label))


def find_intended_label(text: str, labels: Iterable[str]) -> str | None:
    """Return the label of which the text is a misspelling, if any.

    Site C is no misspelling of Site D, nor male of female.

    >>> find_intended_label("Igdir", ["Ankara", "Iğdır"])
    'Iğdır'
    """
    stable_parts = _extract_stable_parts(text)
    candidates = [label for label in sorted(labels) if _extract_stable_parts(label) == stable_parts]
    by_letters = {_split_letters_and_signs(label)[0]: label for label in candidates}
    letters, _ = _split_letters_and_signs(text)
    nearest = get_close_matches(letters, by_letters, n=1, cutoff=_MIN_SIMILARITY)
    return by_letters[nearest[0]] if nearest else None


@lru_cache(maxsize=4096)
def natural_sort_key(text: str) -> tuple[list[tuple[float, str]], str]:
    """Return a sort key that puts "site 2" before "site 10"."""
    parts = re.findall(r"(^-?\d+(?:\.\d+)?|\d+)|(\D+)", fold_text(text))
    return [(float(number or "inf"), words) for number, words in parts], text


def is_date(text: str) -> bool:
    """Return whether the whole text is a date.

    >>> [is_date(text) for text in ("12/03/2021", "2021-03-12T09:00", "04-Mär", "2019-2021", "8140/3")]
    [True, True, True, False, False]
    """
    return _DATE.fullmatch(text) is not None


def strip_common_ends(sequences: Sequence[list[str]]) -> list[list[str]]:
    """Return the sequences without the start and the end that all of them share.

    >>> strip_common_ends([["pred", "vit", "test"], ["pred", "resnet", "test"]])
    [['vit'], ['resnet']]
    """
    stripped = list(sequences)
    while all(stripped) and len({parts[0] for parts in stripped}) == 1:
        stripped = [parts[1:] for parts in stripped]
    while all(stripped) and len({parts[-1] for parts in stripped}) == 1:
        stripped = [parts[:-1] for parts in stripped]
    return stripped


def format_list(items: Iterable[object], most: int = 8) -> str:
    """Join the first `most` items with commas, and say how many more there are."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def format_quoted(labels: Iterable[str], most: int = 8) -> str:
    """Return the labels as `format_list` does, each in double quotes, and cut short if it is very long."""
    return format_list((f'"{truncate(label, _MAX_QUOTED_LENGTH)}"' for label in labels), most)


def truncate(text: str, max_length: int) -> str:
    """Return the text, cut to `max_length` characters that end in "..." if it is longer."""
    if len(text) <= max_length:
        return text
    return text[: max_length - len("...")] + "..."


def format_count(number: int, noun: str, plural: str | None = None) -> str:
    """Return a number with its noun, as in "1 case" or "1,200 cases"."""
    if number != 1:
        noun = plural or noun + "s"
    return f"{number:,} {noun}"
