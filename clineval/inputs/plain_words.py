"""The words of a text, and whether they are all plain ones of this field, which can name nobody."""

import re
import unicodedata
from collections.abc import Collection
from functools import cache
from pathlib import Path

from clineval.labels import fold, holds_a_date

# A run of letters, which a capital after a small letter ends.
WORD = re.compile(r"(?:[^\W\d_](?:(?!(?<=[a-z])[A-Z])[^\W\d_])*)")
_INITIALS = re.compile(r"(?<![^\W_])([A-Za-z])[ ._-]+([A-Za-z])(?![^\W_])")
_LONG_NUMBER = re.compile(
    r"(?<!\d)(?<!\b0[.,])(?!\d{1,3}(?:000+|999+)(?!\d))\d{5,}"  # but not 0.00001, or 25000-49999
    r"|[^\W\d_]\d+[-/_]\d{3,}|[^\W\d_]{2}[-/_]?\d{4}(?!\d)(?<!(?:19|20)\d\d)"  # S21-1234, RX7756
    r"|\d{2,}[- ]\d{2,}[- ]\d{3,}"
)


@cache
def _plain_words() -> frozenset[str]:
    lines = Path(__file__).with_name("plain_words.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())


def bare(word: str) -> str:
    """Without case and accents, so that Müller is Muller."""
    return "".join(
        each for each in unicodedata.normalize("NFD", fold(word)) if not unicodedata.combining(each)
    )


def words_of(text: str) -> list[str]:
    """
    >>> words_of("DrMüller_ResNet2")
    ['dr', 'muller', 'resnet']
    """
    runs = re.findall(r"[^\W\d_]+", unicodedata.normalize("NFC", text))
    return [
        bare(word) for run in runs for word in ([run] if bare(run) in _plain_words() else WORD.findall(run))
    ]


def is_letter(word: str) -> bool:
    return len(word) == 1 and word.isascii()


def is_plain_word(word: str, also: Collection[str] = ()) -> bool:
    return (
        word in also or word in _plain_words() or (len(word) > 3 and word.removesuffix("s") in _plain_words())
    )


def holds_an_identifier(text: str) -> bool:
    """A date, or a number as long as that of a record.

    >>> [holds_an_identifier(text) for text in ("MRN 4471923", "20210312", "S21-1234", "943 476 5919")]
    [True, True, True, True]
    >>> [holds_an_identifier(text) for text in ("2019-2021", "8140/3", "0.00001", ">=25000", "wave2021")]
    [False, False, False, False, False]
    """
    return holds_a_date(text) or bool(_LONG_NUMBER.search(text))


def holds_a_code(text: str) -> bool:
    """Its only long numbers follow letters, as a data set's or a scanner's do, and are no dates.

    >>> [holds_a_code(text) for text in ("GSE90496", "Hamamatsu C13220", "MRN 4471923", "run20210312")]
    [True, True, False, False]
    """
    rest = re.sub(r"(?<=[^\W\d_])(?!(?:19|20)\d\d[01]\d[0-3]\d)\d+", "", text)
    return rest != text and not holds_an_identifier(rest) and not holds_a_date(text)


def is_plain_name(text: str, also: Collection[str] = ()) -> bool:
    """Of a column or a model: plain words, short numbers, and letters that are no pair of initials.

    >>> [is_plain_name(text) for text in ("y_true", "label_1st", "v2_{}", "dx_Smith", "dx J.S.")]
    [True, True, True, False, False]
    """
    words = words_of(text.replace("one-hot", ""))
    initials = (pair for pair in _INITIALS.findall(text) if not any(bare(each) in also for each in pair))
    return (
        all(is_letter(word) or is_plain_word(word, also) for word in words)
        and not any(initials)
        and not holds_an_identifier(text)
    )


def is_plain_label(text: str, also: Collection[str] = ()) -> bool:
    """A label may be about one patient, so it may hold no letter or number, which could be a sex or an age.

    >>> is_plain_label("Cancer of unknown primary"), is_plain_label("Lung (F, 67)")
    (True, False)
    """
    words = words_of(re.sub(r"['’]t\b|(?i:^n/a$)", "", text))
    return all(is_plain_word(word, also) for word in words) and not re.search(r"\d", text.removeprefix("-1"))
