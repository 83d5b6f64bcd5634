"""The study's own words for a case, a reader and a record, such as slide and pathologist.

Our text has a placeholder wherever one of them goes: `$case`, `$cases`, `$Case`, `$Cases`, `$a_case` or
`$A_case`, and the same for reader and record. It is filled in before any of the user's text joins it.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from clineval.core.errors import InputError
from clineval.core.options import Options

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
        return _PLACEHOLDER.sub(self._fill_one, template) if "$" in template else template

    def _fill_one(self, placeholder: re.Match[str]) -> str:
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
