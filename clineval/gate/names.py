"""Find whole names of people, and identifiers of the study's cases, inside other text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import pairwise, permutations
from typing import Any

from clineval.labels import fold

_LONGEST = 120  # characters of a name or an identifier that is sought
_MOST_WORDS = 5  # of a name
_LONG = 6  # letters and digits of an identifier
_FOUR_DIGITS = re.compile(r"(\d\D*){4}")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_OUR_OWN = re.compile(r"(reader|rater|doctor)\d+(aided)?")


def name_key(text: str) -> str:
    """Return a name's letters and digits, without accents, so that DR_LEFEVRE is Dr. Lefèvre."""
    return _NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFD", fold(text)))


def _words(text: str) -> list[str]:
    return list(filter(None, map(name_key, _NOT_ALPHANUMERIC.split(text))))


def _loose_key(text: str) -> str:
    """Return what the ways of typing a long identifier share, and nothing for a short one.

    >>> [_loose_key(text) for text in ("004490323", "H306/24", "ŞİMŞEK, Elif", "p53")]
    ['4490323', 'h30624', 'elif simsek', '']
    """
    key = _NOT_ALPHANUMERIC.sub("", text).lower() if text.isascii() else name_key(text)
    if key.isalpha():
        words = _words(text)
        return " ".join(sorted(words)) if len(words) > 1 and len(key) >= _LONG else ""
    key = key.lstrip("0")
    return key if len(key) >= _LONG and _FOUR_DIGITS.search(key) else ""


def _is_one_word(left: str, right: str) -> bool:
    """Scripts without letter case may have no spaces either, so each of their characters stands alone."""
    are_cased = all(each.islower() or each.isupper() for each in (left, right))
    return (left + right).isdigit() or (are_cased and not (left.islower() and right.isupper()))


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield each stretch of whole words, from the left and the longest first."""
    breaks = [place for place, pair in enumerate(pairwise(text), 1) if not _is_one_word(*pair)]
    edges = [0, *breaks, len(text)] if text else []
    for first, start in enumerate(edges[:-1]):
        for end in reversed(edges[first + 1 : first + _LONGEST]):
            if end - start <= _LONGEST and text[start].isalnum() and text[end - 1].isalnum():
                yield start, end


def find_surnames(people: Iterable[str]) -> list[str]:
    """Return the words that are half of one person's name or more, and part of no other's.

    >>> find_surnames(["OÄ Brändle", "resident_1", "resident_2"])
    ['brandle']
    """
    parts = {(name_key(name), name_key(name[start:end])) for name in people for start, end in _spans(name)}
    holders = Counter(part for _, part in parts)
    return [
        part for name, part in parts if holders[part] == 1 and max(2, len(name) / 2) <= len(part) < len(name)
    ]


def _split_names(people: Iterable[str]) -> list[list[str]]:
    """Return the words of each name, without those in which all end, as in "Dr Okafor diagnosis"."""
    names = [_words(name) for name in set(people)]
    while len(names) > 1 and all(len(each) > 1 and each[-1] == names[0][-1] for each in names):
        names = [each[:-1] for each in names]
    return names


def find_forms_with_initials(people: Iterable[str]) -> list[str]:
    """Return one word of each name, which no other name has, with initials of its other words beside it.

    >>> sorted(find_forms_with_initials(["Ann Lee"]))
    ['a lee', 'ann l', 'l ann', 'lee a']
    """
    names = [list(filter(str.isalpha, name))[:_MOST_WORDS] for name in _split_names(people)]
    holders = Counter(word for name in names for word in set(name))
    forms = set()
    for name in names:
        for word, *others in (each for size in (2, 3) for each in permutations(name, size)):
            if holders[word] == 1 and len(word) > 2:
                initials = " ".join(other[0] for other in others)
                forms |= {f"{word} {initials}", f"{initials} {word}"}
    return list(forms)


def _has_initials(text: str) -> bool:
    """Tell "A. Bell" and "Bell AG" from "a bell" and "Abell"."""
    words = _NOT_ALPHANUMERIC.split(text)
    return all(word[:1].isupper() for word in words) and any(
        len(word) < 3 and word.isupper() for word in words
    )


def find_other_forms(people: Iterable[str]) -> list[str]:
    """Return the names in another order or without a word: two words or more, which fit one person alone.

    >>> sorted(find_other_forms(["Dr Li Na"]))[:4]
    ['dr li', 'dr li na', 'dr na', 'dr na li']
    """
    forms: Counter[str] = Counter()
    for name in _split_names(people):
        words = list(filter(str.isalpha, name))[:_MOST_WORDS]
        chosen = (each for size in range(2, len(words) + 1) for each in permutations(words, size))
        forms.update({" ".join(each) for each in chosen if 2 * len("".join(each)) >= len("".join(name))})
    return [form for form, holders in forms.items() if holders == 1]


class Names:
    def __init__(
        self, people: Iterable[str], identifiers: Iterable[Any] = (), with_initials: Iterable[str] = ()
    ) -> None:
        """`identifiers` are arrays. A code such as A or R1 names nobody, but one Chinese character may."""
        keys = (key for key in map(name_key, people) if not _OUR_OWN.fullmatch(key))
        self._people = {key for key in keys if sum(map(str.isalpha, key)) > 1 or not key.isascii()}
        self._with_initials = set(map(name_key, with_initials))
        self._columns = list(identifiers)

    @cached_property
    def _identifiers(self) -> set[str]:
        texts = {str(value).strip().lower() for column in self._columns for value in column.tolist()}
        # A slide is also known without the ending of its file, and 4471923.0 as a whole number.
        return texts | {text.rpartition(".")[0] for text in texts if "." in text}

    @cached_property
    def _loose_keys(self) -> set[str]:
        return set(map(_loose_key, self._identifiers))

    def is_person(self, text: str) -> bool:
        if not self._people:
            return False
        key = name_key(text)
        return key in self._people or (key in self._with_initials and _has_initials(text))

    def _is_identifier(self, text: str) -> bool:
        """A year, a row's number or a gene such as p53 is too ordinary to point to anyone."""
        if text.isdecimal():
            is_distinctive = len(text) >= 5 and (text[0] == "0" or int(text) > len(self._identifiers))
        else:
            is_distinctive = len(text.encode()) >= (5 if text.isalpha() else 4)
        if not is_distinctive:
            return False
        key = _loose_key(text)
        is_a_count = key.isdecimal() and int(key) <= len(self._identifiers)  # as 100,000 is
        return text.lower() in self._identifiers or (key != "" and not is_a_count and key in self._loose_keys)

    def stand_in(self, text: str) -> bool:
        """Tell whether the text holds a person's whole name."""
        return bool(self._people) and any(self.is_person(text[start:end]) for start, end in _spans(text))

    def replace(self, text: str, by: Callable[[str], str], terms: Iterable[str] = ()) -> str:
        """Replace each name and identifier that is no part of one of the terms. Leave all else as typed."""
        parts, done, kept = [], 0, set(map(fold, terms))
        for start, end in _spans(text):
            if start < done:
                continue
            if self.is_person(found := text[start:end]) or self._is_identifier(found):
                parts += [text[done:start], by(found)]
                done = end
            elif kept and fold(found) in kept:
                parts.append(text[done:end])
                done = end
        return "".join(parts) + text[done:]
