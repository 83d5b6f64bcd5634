"""Find the columns that identify a case or a patient."""

import re
from collections.abc import Sequence

import numpy as np

from clineval.errors import Answer
from clineval.inputs.log import Log
from clineval.inputs.names import IDENTIFIERS, is_named, words_of
from clineval.inputs.questions import question
from clineval.inputs.recognition.profile import Profile, share_labels
from clineval.inputs.tables.column import one_for_each
from clineval.labels import is_a_date, quoted
from clineval.options import Options

_MANY = 10  # fewer different values may be kinds of thing, and no identifiers
_MOSTLY = 0.8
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


def _repeats_with_one_truth(profile: Profile, name: str, options: Options) -> bool:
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

    Its repeats have one diagnosis; or they stand together; or it holds codes, most of which stand once.
    """
    column = profile.column(name)
    if (
        column is None
        or profile.is_fractional(name)
        or not 2 < profile.size(name) < profile.distinct(name).counts().sum()
    ):
        return False
    found = profile.distinct(name)
    some, codes = found.texts[:: 1 + len(found.texts) // 50], found.codes[found.codes >= 0]
    if any(map(is_a_date, some)) or any(map(_DIAGNOSTIC_CODE.fullmatch, some)):
        return False
    are_codes, size = all(map(_CODE.fullmatch, some)), len(found.texts)
    has_few_rows_each = size >= len(codes) / 10
    if (are_codes or has_few_rows_each) and _repeats_with_one_truth(profile, name, options):
        return not _shares_words(profile, name)
    numbers = profile.numbers(name)
    # A file may be sorted by a measurement, such as age. Numbers for people start at 1, or are long.
    is_a_measurement = numbers is not None and 1 < np.nanmin(numbers) < 1000
    stand_together = np.count_nonzero(np.diff(codes) == 0) >= _MOSTLY * (len(codes) - size)
    if size < _MANY or is_a_measurement:
        return False
    is_one = (stand_together and has_few_rows_each) or (are_codes and size >= len(codes) / 2)
    return bool(is_one) and not _shares_words(profile, name)


def _shares_words(profile: Profile, name: str) -> bool:
    """Return whether another column has the same labels, as columns of diagnostic codes have."""
    keys = profile.keys(name)
    if keys is None or profile.is_coded(name):
        return False
    others = profile.labelled(
        [each for each in profile.names if each != name and not profile.is_fractional(each)]
    )
    return any(share_labels(keys, other) and (keys != other).any() for other in others.values())


def choose_named_patient(profile: Profile, options: Options, log: Log) -> Options:
    """Take the column with a usual name for the patient. Ask if several group the rows differently."""
    if options.patient:
        return options
    passed = (*options.ignore, options.truth, options.predicted)
    usual = [name for name in profile.table.conventional("patient") if name not in passed]
    if usual and profile.column(usual[0]) is None:
        return log.choose(options, patient=usual[0])  # its problem is reported with the others
    answers = (["no", "yes"], ["false", "true"], ["inpatient", "outpatient"])
    named = [name for name in usual if sorted(map(str.lower, profile.distinct(name).texts)) not in answers]
    named += [
        name
        for name in profile.free(options)
        if is_named(name, "patient") and name not in usual and profile.size(name) > 2
    ]
    if not named:
        return options
    # A name may be shared by two people, and a number may be missing; neither makes a rival.
    numbers = [name for name in named if profile.size(name) and "name" not in words_of(name)] or named
    first = max(numbers, key=lambda name: profile.distinct(name).counts().sum())
    if not all(_group_alike(profile, first, other) for other in numbers):
        raise question(
            f"The columns {quoted(numbers)} could each be patient.",
            "patient",
            *(_offer_patient(profile, name) for name in numbers),
        )
    return log.choose(options, patient=first)


def _offer_patient(profile: Profile, name: str) -> Answer:
    return Answer(f"{profile.size(name):,} patients; {profile.describe(name)}", {"patient": name})


def _group_alike(profile: Profile, one: str, other: str) -> bool:
    both = (profile.distinct(one).codes >= 0) & (profile.distinct(other).codes >= 0)
    return (
        len({len(np.unique(profile.number_rows(each)[both])) for each in ([one], [other], [one, other])}) == 1
    )


def choose_unnamed_patient(profile: Profile, case: str | None, options: Options, log: Log) -> Options:
    """Without a patient, ask about each column that ties cases together. An accession does so unasked."""
    if options.patient or options.count or options.unit not in ("case", "patient"):
        return options

    def ties_cases(name: str) -> bool:
        filled = profile.distinct(name).codes >= 0
        cases = len(np.unique(profile.number_rows([case])[filled])) if case else filled.sum()
        return bool(2 < profile.size(name) < cases)

    free = [name for name in profile.free(options) if name != case and not is_named(name, "fold", "run")]
    named = list(filter(ties_cases, find_identifiers(profile, free, options)))
    # In a long table every column repeats, so each case counts once.
    of_cases = profile
    if case and profile.count_repeats(case):
        first = np.unique(profile.number_rows([case]), return_index=True)[1]
        of_cases = Profile(profile.table.take(first), options)
    others = [
        name
        for name in free
        if name not in named
        and looks_like_an_identifier(of_cases, name, options)
        and (not named or profile.size(name) < profile.size(named[-1]))
    ]
    if not others:
        return log.choose(options, patient=named[-1] if named else None)
    others.sort(key=lambda name: -share_with_one_truth(profile, name, options))
    raise question(
        f"Several cases share a value of {quoted(others)}. Cases of one patient are not independent, and "
        "count as one person in what is published.",
        "patient",
        *(_offer_patient(profile, name) for name in others),
        Answer("no patient", {"ignore": (*options.ignore, *others)}),
        column=others[0],
    )
