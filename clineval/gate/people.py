"""Which raters may be people, and where their names stand in other text."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence

from clineval.inputs.names import is_call, suggests
from clineval.inputs.plain_words import WORD, bare, is_letter, is_plain_name, is_plain_word, words_of
from clineval.inputs.study import Study
from clineval.labels import find_label, fold
from clineval.options import Options
from clineval.results.keys import LONE_MODEL

_NUMERALS = {"one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"}
_SHORTEST_PART = 5  # a shorter name counts only as a whole word: Lee stands in spleen


def is_nobody(text: str) -> bool:
    """In a column of people, only a model, a role, a number or a letter is sure to be no name."""
    words = (word for word in words_of(text) if not is_letter(word))
    return is_plain_name(text) and (is_call(text) or all(suggests(word, "reader") for word in words))


def _reads_as_a_person(name: str) -> bool:
    """
    >>> [_reads_as_a_person(name) for name in ("Prof Okafor", "J. Okafor", "Okafor Net", "SNV-WBC")]
    [True, True, False, False]
    """
    is_full_name = re.fullmatch(r"\w+\.?,?( \w+\.?)+", name) and name.istitle()
    return suggests(name, "reader", "title") or bool(
        is_full_name and not any(map(is_plain_word, words_of(name)))
    )


def possible_people(study: Study, options: Options) -> list[str]:
    """Raters who are analysed as models for want of the option readers, and may be people all the same."""
    models, column = study.cases.with_role("model"), study.columns_used.get("rater", "")
    scored = [
        each.name
        for each in models
        if each.name in study.origins.with_class_scores and each.probabilities is not None
    ]
    # "rater" is our own word for models and people alike.
    of_people = suggests(column, "people") and fold(column) != "rater"
    # Beside a rater called "AI", or with other output, the rest of a column `model` may be something else.
    is_mixed = (
        study.identities.readers or scored or any(suggests(each.name, "the machine") for each in models)
    )
    of_models = suggests(column, "rater") and words_of(column)[:1] != ["method"] and not is_mixed

    def is_a_model(name: str) -> bool:
        is_stated = name in options.models or find_label(options.lead or "", [name]) == 0
        if is_stated or name == LONE_MODEL or study.uncorrected is not None:
            return True
        if of_people:
            return is_plain_name(name) and is_call(name)
        return (of_models or name in scored or is_plain_name(name)) and not _reads_as_a_person(name)

    return [each.name for each in models if not is_a_model(each.name)]


class Names:
    """Finds people's names, whole or by a word that tells them apart: Smith in `dx_Smith`."""

    def __init__(self, people: Sequence[str], harmless: Collection[str]) -> None:
        """`harmless` are words that these names may hold and that name nobody, as a class does."""
        names = [name.partition("@")[0] or name for name in people]
        own = [{word for word in words_of(name) if _tells(word, harmless)} for name in names]
        # What several names share, beside a part of their own, says what the column holds.
        shared = set.intersection(*own) if len(own) > 1 else set()
        self._words = {word for each in own for word in each - shared or each}
        self._parts = {word for word in self._words if len(word) >= _SHORTEST_PART or not _is_spaced(word)}
        whole = [
            unicodedata.normalize("NFC", name)
            for name, words in zip(people, own, strict=True)
            if bare(name) not in harmless and (words or len(words_of(name)) > 1)
        ]
        either = "|".join(map(re.escape, sorted(whole, key=len, reverse=True))) or "(?!)"
        self._whole = rf"(?<![^\W_])(?:{either})(?![^\W_])"

    def _is_a_name(self, word: str) -> bool:
        plain = bare(word)
        return plain in self._words or any(part in plain for part in self._parts)

    def stand_in(self, text: str) -> bool:
        text = unicodedata.normalize("NFC", text)
        words: Iterable[str] = (*WORD.findall(text), *re.findall(r"[^\W\d_]+", text))
        return any(map(self._is_a_name, words)) or bool(re.search(self._whole, text, re.IGNORECASE))

    def replaced(self, prose: str, by: Callable[[str], str]) -> str:
        """In sentences a part of a name has a capital, so Dr Brown does not take away a brown stain."""

        def word(found: re.Match[str]) -> str:
            is_a_name = found["whole"] or (not found[0].islower() and self.stand_in(found[0]))
            return by(found[0]) if is_a_name else found[0]

        return re.sub(rf"(?P<whole>{self._whole})|[^\W\d_]+", word, unicodedata.normalize("NFC", prose))


def _tells(word: str, harmless: Collection[str]) -> bool:
    return not (
        is_letter(word) or is_plain_word(word, harmless) or word in _NUMERALS or suggests(word, "reader")
    )


def _is_spaced(word: str) -> bool:
    """Chinese and Japanese have no spaces around a name."""
    return unicodedata.east_asian_width(word[0]) != "W"
