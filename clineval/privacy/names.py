"""Find whole names of people, and identifiers of the study's cases, inside other text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import pairwise, permutations, product, starmap
from typing import Any

from clineval.core.labels import fold_text

_MAX_LENGTH = 120  # characters of a name or an identifier that is sought
_MAX_WORDS = 5  # of a name
_MAX_INITIALS = 2  # that stand together as one word
_MAX_CASE_ENDING = 3  # letters
_MIN_LOOSE_LENGTH = 6  # letters and digits of an identifier that is known however it is typed
# An identifier that is shorter than this is too ordinary to point to anyone.
_MIN_PLAIN_LENGTH = 5  # if it is all digits or all letters
_MIN_MIXED_LENGTH = 4
_FOUR_DIGITS = re.compile(r"(\d\D*){4}")
_LETTERS = re.compile(r"[^\W\d_]+")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe", "æ": "ae"})
_NEUTRAL_NAME = re.compile(r"(reader|rater|doctor)\d+(aided)?")


def normalise_name(text: str) -> str:
    """Return a name's key: its letters and digits, without accents, so that DR_LEFEVRE is Dr. Lefèvre."""
    return _NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFD", fold_text(text)))


def _make_name_keys(text: str) -> set[str]:
    """Return the keys of a name with and without its umlauts written out, so that Müller is Mueller."""
    if text.isascii():
        return {normalise_name(text)}
    written_out = unicodedata.normalize("NFC", text).lower().translate(_UMLAUTS)
    return {normalise_name(text), normalise_name(written_out)}


def _split_name(text: str) -> list[str]:
    """Return the key of each word."""
    return list(filter(None, map(normalise_name, _NOT_ALPHANUMERIC.split(text))))


def _make_loose_key(text: str) -> str:
    """Return what the ways of typing a long identifier share, and nothing for a short one.

    >>> [_make_loose_key(text) for text in ("004490323", "H306/24", "ŞİMŞEK, Elif", "p53")]
    ['4490323', 'h30624', 'elif simsek', '']
    """
    key = _NOT_ALPHANUMERIC.sub("", text).lower() if text.isascii() else normalise_name(text)
    if key.isalpha():
        words = _split_name(text)
        return " ".join(sorted(words)) if len(words) > 1 and len(key) >= _MIN_LOOSE_LENGTH else ""
    key = key.lstrip("0")
    return key if len(key) >= _MIN_LOOSE_LENGTH and _FOUR_DIGITS.search(key) else ""


def _are_in_one_word(left: str, right: str) -> bool:
    """Return whether two neighbouring characters belong together.

    Scripts without letter case may have no spaces either, so each of their characters stands alone.
    """
    are_cased = all(character.islower() or character.isupper() for character in (left, right))
    return (left + right).isdigit() or (are_cased and not (left.islower() and right.isupper()))


def _find_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each stretch of whole words, from the left and the longest first."""
    breaks = [index for index, pair in enumerate(pairwise(text), 1) if not _are_in_one_word(*pair)]
    edges = [0, *breaks, len(text)] if text else []
    for index, start in enumerate(edges[:-1]):
        for end in reversed(edges[index + 1 : index + _MAX_LENGTH]):
            if end - start <= _MAX_LENGTH and text[start].isalnum() and text[end - 1].isalnum():
                yield start, end


def find_surnames(people: Iterable[str]) -> list[str]:
    """Return the words that are half of one person's name or more, and part of no other's.

    >>> find_surnames(["OÄ Brändle", "resident_1", "resident_2"])
    ['brandle']
    """
    parts = {
        (normalise_name(name), normalise_name(name[start:end]))
        for name in people
        for start, end in _find_spans(name)
    }
    n_people = Counter(part for _, part in parts)
    return [
        part for name, part in parts if n_people[part] == 1 and max(2, len(name) / 2) <= len(part) < len(name)
    ]


def find_other_forms(people: Iterable[str]) -> list[str]:
    """Return the names in another order or without a word: two words or more, which fit one person alone.

    >>> sorted(find_other_forms(["Dr Li Na"]))[:4]
    ['dr li', 'dr li na', 'dr na', 'dr na li']
    """
    names = [_split_name(name) for name in set(people)]
    # Readers' columns may all end alike, as in "Dr Okafor diagnosis".
    while len(names) > 1 and all(len(name) > 1 and name[-1] == names[0][-1] for name in names):
        names = [name[:-1] for name in names]
    n_people: Counter[str] = Counter()
    for name in names:
        words = list(filter(str.isalpha, name))[:_MAX_WORDS]
        forms = (form for size in range(2, len(words) + 1) for form in permutations(words, size))
        min_length = len("".join(name)) / 2
        n_people.update({" ".join(form) for form in forms if len("".join(form)) >= min_length})
    return [form for form, count in n_people.items() if count == 1]


class FullNames:
    """Knows two or more capitalised words of one name, of which some may be initials or have case endings.

    >>> names = FullNames(["Tom Whitfield-Jones", "Jan Nowak"], lambda word: False)
    >>> [names.is_name(text) for text in ("T. Whitfield-Jones", "Nowak J", "Nowakiem J.", "Nowak", "t jones")]
    [True, True, True, False, False]
    """

    def __init__(self, people: Iterable[str], is_ordinary: Callable[[str], bool]) -> None:
        """One word must be distinctive: no other person has it, and it is not ordinary, as a title is."""
        self._names = [list(map(_make_name_keys, _LETTERS.findall(name))) for name in set(people)]
        n_people = Counter(key for name in self._names for key in set().union(*name))
        self._distinctive = {
            key
            for key in n_people
            if n_people[key] == 1 and len(key) > _MAX_INITIALS and not is_ordinary(key)
        }

    def is_name(self, text: str) -> bool:
        """Return whether the whole text is a form of one person's name."""
        words = list(filter(None, _NOT_ALPHANUMERIC.split(text)))
        if not 1 < len(words) <= _MAX_WORDS or not all(word[:1].isupper() for word in words):
            return False
        initials = [normalise_name(letter) for word in words if _are_initials(word) for letter in word]
        full_words = [_make_name_keys(word) for word in words if not _are_initials(word)]
        return any(self._is_match(full_words, initials, name) for name in self._names)

    def _is_match(self, full_words: list[set[str]], initials: list[str], name: list[set[str]]) -> bool:
        """Return whether each word and initial stands for another part of the name. A word is its keys."""
        unmatched = list(name)
        is_distinctive = False
        for word in full_words:
            part = next((part for part in unmatched if any(starmap(_is_form_of, product(word, part)))), None)
            if part is None:
                return False
            unmatched.remove(part)
            is_distinctive |= not self._distinctive.isdisjoint(part)
        return is_distinctive and Counter(initials) <= Counter(min(part)[:1] for part in unmatched)


def _are_initials(word: str) -> bool:
    return len(word) <= _MAX_INITIALS and word.isupper()


def _is_form_of(word: str, name: str) -> bool:
    """Return whether a word is the name, perhaps with a case ending, as in Russian or Polish.

    An ending may replace the last letter and add a few.
    """
    can_have_ending = len(name) > _MAX_CASE_ENDING and word.startswith(name[:-1])
    return word == name or (can_have_ending and 0 <= len(word) - len(name) <= _MAX_CASE_ENDING)


class NameFinder:
    """Finds the names of some people, and the values of some columns of identifiers, in a text."""

    def __init__(
        self, people: Iterable[str], identifiers: Iterable[Any] = (), full_names: FullNames | None = None
    ) -> None:
        """`identifiers` are arrays. A code such as A or R1 names nobody, but one Chinese character may."""
        keys = (key for name in people for key in _make_name_keys(name) if not _NEUTRAL_NAME.fullmatch(key))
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
        return set(map(_make_loose_key, self._identifiers))

    def is_person(self, text: str) -> bool:
        """Return whether the whole text is a person's name."""
        if self._people and not self._people.isdisjoint(_make_name_keys(text)):
            return True
        return self._full_names is not None and self._full_names.is_name(text)

    def _is_identifier(self, text: str) -> bool:
        """Return whether the whole text is an identifier, and no year, row's number or gene such as p53."""
        if text.isdecimal():
            is_distinctive = len(text) >= _MIN_PLAIN_LENGTH and (text[0] == "0" or not self._is_count(text))
        else:
            is_distinctive = len(text.encode()) >= (
                _MIN_PLAIN_LENGTH if text.isalpha() else _MIN_MIXED_LENGTH
            )
        if not is_distinctive:
            return False
        if text.lower() in self._identifiers:
            return True
        key = _make_loose_key(text)
        return key != "" and not self._is_count(key) and key in self._loose_keys

    def _is_count(self, text: str) -> bool:
        """Return whether a text is a number that may count the study's rows, as 100000 may."""
        return text.isdecimal() and int(text) <= len(self._identifiers)

    def contains_reader_name(self, text: str) -> bool:
        """Return whether the text holds the whole name of a reader, or of any other of these people."""
        return bool(self._people) and any(self.is_person(text[start:end]) for start, end in _find_spans(text))

    def replace(self, text: str, replacement: Callable[[str], str], terms: Iterable[str] = ()) -> str:
        """Replace each name and identifier that is no part of one of the `terms`. Leave all else as typed."""
        kept_terms = set(map(fold_text, terms))
        parts = []
        position = 0
        for start, end in _find_spans(text):
            if start < position:
                continue
            span = text[start:end]
            if self.is_person(span) or self._is_identifier(span):
                parts += [text[position:start], replacement(span)]
                position = end
            elif kept_terms and fold_text(span) in kept_terms:
                parts.append(text[position:end])
                position = end
        return "".join(parts) + text[position:]
