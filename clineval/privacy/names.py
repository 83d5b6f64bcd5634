"""Find whole names of people, and identifiers of the study's cases, inside other text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import pairwise, permutations, product, starmap
from typing import Any

from clineval.core.labels import fold_text

_LONGEST = 120  # characters of a name or an identifier that is sought
_MOST_WORDS = 5  # of a name
_LONG = 6  # letters and digits of an identifier
_FOUR_DIGITS = re.compile(r"(\d\D*){4}")
_LETTERS = re.compile(r"[^\W\d_]+")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_WRITTEN_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe", "æ": "ae"})
_OUR_OWN = re.compile(r"(reader|rater|doctor)\d+(aided)?")


def name_key(text: str) -> str:
    """Return a name's letters and digits, without accents, so that DR_LEFEVRE is Dr. Lefèvre."""
    return _NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFD", fold_text(text)))


def _name_keys(text: str) -> set[str]:
    """Return the keys of a name with and without its umlauts written out, so that Müller is Mueller."""
    if text.isascii():
        return {name_key(text)}
    return {name_key(text), name_key(unicodedata.normalize("NFC", text).lower().translate(_WRITTEN_OUT))}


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


def find_other_forms(people: Iterable[str]) -> list[str]:
    """Return the names in another order or without a word: two words or more, which fit one person alone.

    >>> sorted(find_other_forms(["Dr Li Na"]))[:4]
    ['dr li', 'dr li na', 'dr na', 'dr na li']
    """
    names = [_words(name) for name in set(people)]
    # Readers' columns may all end alike, as in "Dr Okafor diagnosis".
    while len(names) > 1 and all(len(each) > 1 and each[-1] == names[0][-1] for each in names):
        names = [each[:-1] for each in names]
    forms: Counter[str] = Counter()
    for name in names:
        words = list(filter(str.isalpha, name))[:_MOST_WORDS]
        chosen = (each for size in range(2, len(words) + 1) for each in permutations(words, size))
        forms.update({" ".join(each) for each in chosen if 2 * len("".join(each)) >= len("".join(name))})
    return [form for form, holders in forms.items() if holders == 1]


class FullNames:
    """Knows two or more capitalised words of one name, of which some may be initials or have case endings.

    >>> names = FullNames(["Tom Whitfield-Jones", "Jan Nowak"], lambda word: False)
    >>> [names.fit(text) for text in ("T. Whitfield-Jones", "Nowak J", "Nowakiem J.", "Nowak", "t jones")]
    [True, True, True, False, False]
    """

    def __init__(self, people: Iterable[str], is_ordinary: Callable[[str], bool]) -> None:
        """One word must be the person's own: no other has it, and it is not ordinary, as a title is."""
        self._names = [list(map(_name_keys, _LETTERS.findall(name))) for name in set(people)]
        holders = Counter(key for name in self._names for key in set().union(*name))
        self._own = {key for key in holders if holders[key] == 1 and len(key) > 2 and not is_ordinary(key)}

    def fit(self, text: str) -> bool:
        words = list(filter(None, _NOT_ALPHANUMERIC.split(text)))
        if not 1 < len(words) <= _MOST_WORDS or not all(word[:1].isupper() for word in words):
            return False
        initials = [name_key(letter) for word in words if _are_initials(word) for letter in word]
        whole = [_name_keys(word) for word in words if not _are_initials(word)]
        return any(self._fit_one(whole, initials, name) for name in self._names)

    def _fit_one(self, whole: list[set[str]], initials: list[str], name: list[set[str]]) -> bool:
        rest, has_own = list(name), False
        for word in whole:
            part = next((part for part in rest if any(starmap(_is_form_of, product(word, part)))), None)
            if part is None:
                return False
            rest.remove(part)
            has_own = has_own or not self._own.isdisjoint(part)
        return has_own and not Counter(initials) - Counter(min(part)[:1] for part in rest)


def _are_initials(word: str) -> bool:
    return len(word) < 3 and word.isupper()


def _is_form_of(word: str, name: str) -> bool:
    """A case ending, as in Russian or Polish, may replace the last letter and add a few."""
    return word == name or (len(name) > 3 and word.startswith(name[:-1]) and 0 <= len(word) - len(name) <= 3)


class Names:
    def __init__(
        self, people: Iterable[str], identifiers: Iterable[Any] = (), full_names: FullNames | None = None
    ) -> None:
        """`identifiers` are arrays. A code such as A or R1 names nobody, but one Chinese character may."""
        keys = (key for name in people for key in _name_keys(name) if not _OUR_OWN.fullmatch(key))
        self._people = {key for key in keys if sum(map(str.isalpha, key)) > 1 or not key.isascii()}
        self._full_names = full_names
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
        if self._people and not self._people.isdisjoint(_name_keys(text)):
            return True
        return self._full_names is not None and self._full_names.fit(text)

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
        parts, done, kept = [], 0, set(map(fold_text, terms))
        for start, end in _spans(text):
            if start < done:
                continue
            if self.is_person(found := text[start:end]) or self._is_identifier(found):
                parts += [text[done:start], by(found)]
                done = end
            elif kept and fold_text(found) in kept:
                parts.append(text[done:end])
                done = end
        return "".join(parts) + text[done:]
