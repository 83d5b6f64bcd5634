"""The study's own words for a reader and a case, such as pathologist and slide, in place of ours."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

from clineval.errors import InputError
from clineval.options import Options

Whole = TypeVar("Whole")

# Terms of their own, in which another noun would read oddly.
_IDIOMS = (
    "worst case",
    "best case",
    "Worst case",
    "Best case",
    "true case",
    "expected case",
    "second reader",
)
_VOWEL_SOUND = re.compile(r"[aeioAEIO]|[uU][^aeiou]{2}|[FHLMNRSX][A-Z&]")  # an ultrasound, an MRI


def _singular_and_plural(noun: str) -> tuple[str, str]:
    singular, _, plural = (each.strip() for each in noun.partition("/"))
    ending = "es" if re.search("(x|ch|sh)$", singular) else "s"
    return singular, plural or (
        singular[:-1] + "ies" if re.search("[^aeiou]y$", singular) else singular + ending
    )


def check_nouns(options: Options, labels: Iterable[str]) -> None:
    """Where rows are combined, a word for the rows must not be put on the counts of what they became."""
    Nouns.of(options.nouns, labels)
    noun = options.nouns.get("case", "")
    if options.unit == "patient" and noun and _singular_and_plural(noun)[0] != "patient":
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


@dataclass(frozen=True)
class Nouns:
    own: Mapping[str, str] = field(default_factory=dict, hash=False)  # our word to the study's
    labels: tuple[str, ...] = ()  # the user's text, which stays as typed

    @classmethod
    def of(cls, own: Mapping[Any, str], labels: Iterable[str]) -> "Nouns":
        if not own:
            return cls()
        ours = re.compile(rf"\b({'|'.join(own)})s?\b", re.IGNORECASE)
        kept = sorted(
            {label for label in labels if ours.search(label)}, key=lambda label: (-len(label), label)
        )
        if clash := next((label for label in kept if ours.fullmatch(label)), None):
            raise InputError(
                f'The study has the label "{clash}", which could not be told from the word that nouns '
                "replaces. Rename that label, or leave the word out of nouns.",
                option="nouns",
            )
        return cls(own, tuple(kept))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        kept = "|".join(map(re.escape, (*self.labels, *_IDIOMS)))
        words = "|".join(f"[{word[0].upper()}{word[0]}]{word[1:]}" for word in self.own)
        return re.compile(rf"{kept}|(?:\b(?P<article>[Aa]) )?\b(?P<word>{words})(?P<plural>s?)\b")

    def _replaced(self, hit: re.Match[str]) -> str:
        if not (word := hit["word"]):
            return hit[0]
        noun = _singular_and_plural(self.own[word.lower()])[bool(hit["plural"])]
        noun = noun[0].upper() + noun[1:] if word[0].isupper() else noun
        article = hit["article"] and hit["article"] + ("n " if _VOWEL_SOUND.match(noun) else " ")
        return (article or "") + noun

    def in_text(self, text: str) -> str:
        return self._pattern.sub(self._replaced, text) if self.own else text

    def throughout(self, whole: Whole) -> Whole:
        """All the text within lists and records. A record lists the fields to pass over as `as_typed`."""
        return self._within(whole) if self.own else whole

    def _within(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.in_text(value)
        if type(value) in (list, tuple):
            return type(value)(map(self._within, value))
        if is_dataclass(value) and not isinstance(value, type):
            names = (each.name for each in fields(value) if each.name not in getattr(value, "as_typed", ()))
            return replace(value, **{name: self._within(getattr(value, name)) for name in names})
        return value
