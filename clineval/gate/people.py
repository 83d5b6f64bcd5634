"""Which raters may be people, and where their names stand in other text."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence

from clineval.inputs.names import is_call, is_reader, suggests
from clineval.inputs.plain_words import WORD, bare, is_letter, is_plain_name, is_plain_word, words_of
from clineval.inputs.study import Study
from clineval.inputs.tables.paths import SOURCE_FILE
from clineval.labels import find_label, fold
from clineval.options import Options
from clineval.results.keys import LONE_MODEL

_NUMERALS = {"one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"}
_TITLE = re.compile(r"(?<![^\W_])(?:Dr|Mr|Mrs|Ms|Miss|Prof|Professor)[. _]*(?:[A-Z][. ]+)*([^\W\d_])[^\W\d_]")
_MODELS_NAMED_AS_PEOPLE = {"claude", "gemma", "grok", "virchow", "watson"}
_SHORTEST_PART = 5  # a shorter name counts only as a whole word: Lee stands in spleen


def is_nobody(text: str) -> bool:
    """In a column of people, only a model, a role, a number or a letter is sure to be no name."""
    words = (word for word in words_of(text) if not is_letter(word))
    return is_plain_name(text) and (is_call(text) or all(suggests(word, "reader") for word in words))


def has_a_title(text: str) -> bool:
    """
    >>> has_a_title("ask Dr. Okafor"), has_a_title("Mild DR"), has_a_title("MR Enterography")
    (True, False, False)
    """
    return any(found[1].isupper() for found in _TITLE.finditer(text))


def is_a_proper_name(text: str) -> bool:
    """
    >>> [is_a_proper_name(name) for name in ("Okafor", "J. Okafor", "Okafor Net", "Okafor2", "SNV-WBC")]
    [True, True, False, False, False]
    """
    words = [word for word in words_of(text) if not is_letter(word)]
    is_known = any(is_plain_word(word, _MODELS_NAMED_AS_PEOPLE) for word in words)
    return bool(words) and text.istitle() and not is_known and not re.search(r"\d", text)


def possible_people(study: Study, options: Options) -> list[str]:
    """Raters who are analysed as models for want of the option readers, and may be people all the same."""
    models, column = study.cases.with_role("model"), study.columns_used.get("rater", "")
    scored = [
        each.name
        for each in models
        if each.name in study.origins.with_class_scores and each.probabilities is not None
    ]
    # "rater" is our own word for models and people alike, and a pathologist is a method too.
    of_people = suggests(column, "people") and fold(column) != "rater"
    of_models = column in ("", SOURCE_FILE) or (suggests(column, "rater") and words_of(column)[0] != "method")
    # Beside a rater called "AI", or with other output, the rest of a column `model` may be something else.
    is_mixed = (
        study.identities.readers or scored or any(suggests(each.name, "the machine") for each in models)
    )
    is_vouched_for = of_models and suggests(column, "rater") and not is_mixed

    def is_a_model(name: str) -> bool:
        if name in options.models or find_label(options.lead or "", [name]) == 0 or study.uncorrected:
            return True
        if name == LONE_MODEL:  # a person's calls may be given as the model's
            return bool(column) or not is_reader(study.columns_used.get("predicted", ""))
        if of_people:
            return is_plain_name(name) and is_call(name)
        if has_a_title(name) or (is_reader(name) and name not in scored):
            return False
        if name in scored:
            return of_models or not is_a_proper_name(name)
        return is_plain_name(name) or (is_vouched_for and not is_a_proper_name(name))

    return [each.name for each in models if not is_a_model(each.name)]


class Names:
    """Finds people's names, whole or by a word that tells them apart: Smith in `dx_Smith`."""

    def __init__(self, people: Sequence[str], harmless: Collection[str]) -> None:
        """`harmless` are words that these names may hold and that name nobody, as a class does."""
        names = [name.partition("@")[0] or name for name in people]
        own = [{word for word in words_of(name) if _tells(word, harmless)} for name in names]
        # What several names share, beside a part of their own, says what the column holds.
        shared = set.intersection(*own) if len(own) > 2 else set()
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
        """A short word in small letters is a common one: Dr Brown does not take away a brown stain."""

        def word(found: re.Match[str]) -> str:
            is_common = found[0].islower() and len(found[0]) <= _SHORTEST_PART
            is_a_name = found["whole"] or (not is_common and self.stand_in(found[0]))
            return by(found[0]) if is_a_name else found[0]

        return re.sub(rf"(?P<whole>{self._whole})|[^\W\d_]+", word, unicodedata.normalize("NFC", prose))


def _tells(word: str, harmless: Collection[str]) -> bool:
    return not (
        is_letter(word) or is_plain_word(word, harmless) or word in _NUMERALS or suggests(word, "reader")
    )


def _is_spaced(word: str) -> bool:
    """Chinese and Japanese have no spaces around a name."""
    return unicodedata.east_asian_width(word[0]) != "W"
