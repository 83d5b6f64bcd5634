"""Which columns identify a case or a patient, and which rows they tie together."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from clineval.errors import Answer
from clineval.inputs.cases import Ints
from clineval.inputs.log import Log
from clineval.inputs.names import suggests
from clineval.inputs.questions import question
from clineval.inputs.recognition.profile import Profile
from clineval.inputs.tables.column import one_for_each
from clineval.labels import holds_a_date, quoted
from clineval.options import Options

_MANY = 10  # fewer different values may be kinds of thing, and no identifiers


def combined(profile: Profile, names: Sequence[str]) -> Ints:
    """A code for each row's values in these columns, numbered by first row."""
    codes = np.zeros(len(profile.table), dtype=np.int64)
    for name in names:
        found = profile.distinct(name)
        codes = pd.factorize(codes * (len(found.texts) + 1) + found.codes + 1)[0]
    return codes


def size(profile: Profile, name: str) -> int:
    return len(profile.distinct(name).texts)


def repeats(profile: Profile, key: str, *within: str) -> int:
    """The rows whose identifier an earlier row has too. A blank is no identifier."""
    codes = combined(profile, [key, *within])[profile.distinct(key).codes >= 0]
    return len(codes) - len(np.unique(codes))


def identifier_columns(profile: Profile, names: Sequence[str], options: Options) -> list[str]:
    """By their names, and values that bear the names out. The finest comes first."""

    def is_one(name: str) -> bool:
        if (
            not suggests(name, "identifier", "case", "patient")
            or suggests(name, "count")
            or profile.is_fractional(name)
        ):
            return False
        texts = profile.distinct(name).texts
        is_numbered = all(re.search(r"\d", text) for text in texts[:_MANY]) and set(texts) != {"0", "1"}
        if len(texts) >= _MANY or len(texts) == len(profile.table):
            return len(texts) > 1
        return len(texts) > 1 and is_numbered and share_with_one_truth(profile, name, options) >= 0.8

    return sorted(filter(is_one, names), key=lambda name: (-size(profile, name), suggests(name, "patient")))


def share_with_one_truth(profile: Profile, name: str, options: Options) -> float:
    """Of the rows whose identifier repeats: those of an identifier with one reference diagnosis."""
    found = profile.distinct(name)
    again = found.among(found.counts() > 1)
    if not options.truth or profile.column(options.truth) is None or not again.any():
        return 1.0
    return 1 - float(one_for_each(profile.table.column(options.truth), found.codes + 1)[1][again].mean())


def with_named_patient(profile: Profile, options: Options, log: Log) -> Options:
    if options.patient:
        return options
    passed = (*options.ignore, options.truth, options.predicted)
    usual = [name for name in profile.table.conventional("patient") if name not in passed]
    if usual and profile.column(usual[0]) is None:
        return log.choose(options, patient=usual[0])  # its problem is reported with the others
    named = [
        name
        for name in dict.fromkeys([*usual, *profile.free(options)])
        if _is_a_patient(profile, name, usual)
    ]
    if not named:
        return options
    # A name may be shared by two people, and a number may be missing; neither makes a rival.
    numbers = [name for name in named if size(profile, name) and not suggests(name, "personal name")] or named
    first = max(numbers, key=lambda name: np.count_nonzero(profile.distinct(name).codes >= 0))
    if not all(_group_alike(profile, first, other) for other in numbers):
        answers = (Answer(f"{size(profile, name):,} patients", {"patient": name}) for name in numbers)
        raise question(f"The columns {quoted(numbers)} could each be patient.", "patient", *answers)
    return log.choose(options, patient=first)


def _is_a_patient(profile: Profile, name: str, usual: list[str]) -> bool:
    if name in usual:  # unless it says whether the person is a patient
        texts = sorted(map(str.lower, profile.distinct(name).texts))
        return texts not in (["no", "yes"], ["false", "true"], ["inpatient", "outpatient"])
    if suggests(name, "hospital number"):
        return size(profile, name) >= _MANY
    return suggests(name, "patient") and size(profile, name) > 2


def _group_alike(profile: Profile, one: str, other: str) -> bool:
    both = (profile.distinct(one).codes >= 0) & (profile.distinct(other).codes >= 0)
    return (
        len({len(np.unique(combined(profile, each)[both])) for each in ([one], [other], [one, other])}) == 1
    )


def with_coarser_identifier(profile: Profile, case: str | None, options: Options, log: Log) -> Options:
    """Without a patient, the slides of one accession still belong together."""
    if options.patient or options.count or options.unit not in ("case", "patient"):
        return options
    cases = len(profile.table) if case is None else size(profile, case)
    free = [name for name in profile.free(options) if name != case]
    named = identifier_columns(profile, free, options)

    def ties_cases(name: str) -> bool:
        found = profile.distinct(name)
        filled = len(np.unique(combined(profile, [case])[found.codes >= 0])) if case else found.counts().sum()
        return 2 < len(found.texts) < filled

    if sure := list(filter(ties_cases, named)):
        return log.choose(options, patient=sure[-1])
    for name in (name for name in free if name in named or _looks_numbered(profile, name)):
        if ties_cases(name) and _could_be_people(profile, name, cases, options):
            raise question(
                f'Column "{name}" looks like an identifier, and {cases:,} cases have '
                f"{size(profile, name):,} different values of it.",
                "patient",
                Answer("it is the patient, whose cases are not independent", {"patient": name}),
                Answer("it is no patient", {"ignore": (*options.ignore, name)}),
                column=name,
            )
    return options


def _could_be_people(profile: Profile, name: str, cases: int, options: Options) -> bool:
    """Its values have a few cases each, or one diagnosis each, and are more than the classes."""
    classes = size(profile, options.truth) if options.truth and profile.column(options.truth) else 0
    have_few = size(profile, name) >= max(_MANY, cases / 5)
    return size(profile, name) > classes and (have_few or share_with_one_truth(profile, name, options) >= 0.8)


def _looks_numbered(profile: Profile, name: str) -> bool:
    column = profile.column(name)
    if column is None or profile.is_fractional(name) or suggests(name, "no person"):
        return False
    some = column.some(200).distinct()
    are_codes = all(
        re.fullmatch(r"(?=.*\d\d)\w[\w/-]{2,}", text) and not re.fullmatch(r"\d{1,4}", text)
        for text in some.texts
    )
    are_dates = any(map(holds_a_date, some.texts))
    return bool(some.texts) and not are_dates and (are_codes or suggests(name, "numbered"))
