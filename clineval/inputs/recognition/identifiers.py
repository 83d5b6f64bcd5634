"""Tell the columns that identify a case or a patient from those that describe one."""

import re
from collections.abc import Sequence

import numpy as np

from clineval.inputs.names import IDENTIFIERS, is_named
from clineval.inputs.recognition.profile import Profile, share_labels
from clineval.inputs.tables.column import Column, one_for_each
from clineval.labels import is_a_date
from clineval.options import Options

_MANY = 10  # fewer different values may be kinds of thing, and no identifiers
_MOSTLY = 0.8
_FEW_ROWS = 10  # of one patient
_LONGEST_NAME = 40
_HIGHEST_AGE = 120
# Letters with digits, numbers joined by a mark, or a number too long for a measurement.
_CODE = re.compile(r"(?=.*\d)(?![\d.,-]{1,5}$)[^\s:]+")
_DIAGNOSTIC_CODE = re.compile(r"[A-Z]\d\d\.\d\d?|M?-?[89]\d{3}/\d")  # of ICD-10 and ICD-O


def find_identifiers(profile: Profile, names: Sequence[str], options: Options) -> list[str]:
    """Return the columns that are named as identifiers and hold such values, the finest first."""

    def is_one(name: str) -> bool:
        if not is_named(name, *IDENTIFIERS) or profile.is_fractional(name):
            return False
        texts = profile.distinct(name).texts
        if len(texts) >= _MANY or len(texts) == len(profile.table):
            return len(texts) > 1
        is_numbered = all(re.search(r"\d", text) for text in texts) and set(texts) != {"0", "1"}
        return len(texts) > 1 and is_numbered and share_with_one_truth(profile, name, options) >= _MOSTLY

    return sorted(filter(is_one, names), key=lambda name: (-profile.size(name), is_named(name, "patient")))


def share_with_one_truth(profile: Profile, name: str, options: Options) -> float:
    """Return the share of the rows with a repeated identifier that have one reference diagnosis."""
    found = profile.distinct(name)
    again = found.among(found.counts() > 1)
    if not options.truth or profile.column(options.truth) is None or not again.any():
        return 1.0
    return 1 - float(one_for_each(profile.table.column(options.truth), found.codes + 1)[1][again].mean())


def repeats_with_one_truth(profile: Profile, name: str, options: Options) -> bool:
    """Return whether its values repeat with the same diagnosis, which chance would do once in 1,000."""
    if not options.truth or profile.column(options.truth) is None:
        return False
    truth = profile.distinct(options.truth).counts()
    if profile.size(name) <= len(truth) or share_with_one_truth(profile, name, options) < _MOSTLY:
        return False
    repeats, alike = profile.count_repeats(name), profile.count_repeats(name, options.truth)
    chance = float(np.sum((truth / truth.sum()) ** 2))
    return alike >= _MOSTLY * repeats and chance**alike < 0.001 and alike / repeats > (1 + chance) / 2


def looks_like_an_identifier(profile: Profile, name: str, options: Options) -> bool:
    """Judge by its values alone whether a column that repeats ties the rows of one person or case.

    Its repeats have one diagnosis; or they stand together; or it holds codes or names, most of them once.
    """
    column = profile.column(name)
    if column is None or profile.is_fractional(name):
        return False
    found = profile.distinct(name)
    size, filled = len(found.texts), int(found.counts().sum())
    some = found.texts[:: 1 + size // 50]
    if not 2 < size < filled or any(map(is_a_date, some)) or any(map(_DIAGNOSTIC_CODE.fullmatch, some)):
        return False
    numbers, are_codes = profile.numbers(name), all(map(_CODE.fullmatch, some))
    are_names = numbers is None and filled >= _MOSTLY * len(column) and max(map(len, some)) <= _LONGEST_NAME
    has_few_rows_each = size >= filled / _FEW_ROWS
    # A file may be sorted by a measurement, such as age. Numbers for people start at 1, or go higher.
    is_a_measurement = numbers is not None and np.nanmin(numbers) > 1 and np.nanmax(numbers) <= _HIGHEST_AGE
    is_one = (are_codes or has_few_rows_each) and repeats_with_one_truth(profile, name, options)
    if size >= _MANY and not is_a_measurement:
        is_one = is_one or (has_few_rows_each and _repeats_in_runs(column))
        is_one = is_one or ((are_codes or are_names) and size >= max(2 * _MANY, 0.6 * filled))
    return is_one and not _shares_words(profile, name)


def _repeats_in_runs(column: Column) -> bool:
    """Return whether equal values are neighbours in their own file far more often than by chance."""
    codes = column.distinct().codes
    if column.picks is not None:
        codes = codes[np.unique(column.picks, return_index=True)[1]]
    codes = codes[codes >= 0]
    counts = np.bincount(codes)
    by_chance = np.sum(counts * (counts - 1)) / len(codes)
    return bool(np.count_nonzero(np.diff(codes) == 0) >= max(5, 4 * by_chance))


def _shares_words(profile: Profile, name: str) -> bool:
    """Return whether another column has the same labels, as columns of diagnostic codes have."""
    keys = profile.keys(name)
    if keys is None or profile.is_coded(name):
        return False
    others = profile.labelled(
        [each for each in profile.names if each != name and not profile.is_fractional(each)]
    )
    return any(share_labels(keys, other) and (keys != other).any() for other in others.values())
