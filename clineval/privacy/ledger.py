"""The gate's account: what it let through, and the placeholder for each thing that it did not."""

from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any, Literal

from clineval.core.labels import normalise_label
from clineval.results.published import Disclosure, Withheld

Noun = Literal["label", "level", "column", "name", "rater", "group"]


class Ledger:
    def __init__(self, released: Sequence[str], in_use: Collection[str]) -> None:
        """`released` are the texts of the option publish. No placeholder may be one of the names `in_use`."""
        self._released = {normalise_label(text): text for text in released}
        self._idle = dict(self._released)
        self._in_use = set(map(normalise_label, in_use))
        self._published: dict[str, dict[str, str]] = {}
        self._withheld: dict[Hashable, Withheld] = {}
        self._numbers: Counter[Noun] = Counter()

    def is_released(self, text: str) -> bool:
        self._idle.pop(normalise_label(text), None)
        return normalise_label(text) in self._released

    def publish(self, heading: str, text: str) -> str:
        self.is_released(text)
        self._published.setdefault(heading, {}).setdefault(normalise_label(text), text)
        return text

    def judge(self, heading: str, noun: Noun, key: Hashable, text: str, objection: str) -> str:
        """Return the text or, if there is an objection that the user has not overruled, its placeholder."""
        if not objection or self.is_released(text):
            return self.publish(heading, text) if heading else text
        if (noun, key) not in self._withheld:
            self._withheld[noun, key] = Withheld(text, self._placeholder(noun), objection, {"publish": text})
        return self._withheld[noun, key].placeholder

    def leave_out(self, what: str, why: str, release: Mapping[str, Any], instead: str = "") -> None:
        self._withheld.setdefault(what, Withheld(what, instead, why, release))

    def _placeholder(self, noun: Noun) -> str:
        while True:
            self._numbers[noun] += 1
            number = self._numbers[noun]
            text = f"Rater {number}" if noun == "rater" else f"(withheld {noun} {number})"
            if normalise_label(text) not in self._in_use:
                return text

    @property
    def disclosure(self) -> Disclosure:
        published = {heading: list(texts.values()) for heading, texts in self._published.items()}
        released, idle = list(self._released.values()), list(self._idle.values())
        return Disclosure(published, list(self._withheld.values()), released, idle)
