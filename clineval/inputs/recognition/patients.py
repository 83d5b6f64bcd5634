"""Find the patient, whose cases are not independent and count as one person in what is published."""

import re
from collections.abc import Iterator
from os.path import commonprefix

import numpy as np

from clineval.errors import Answer, InputError
from clineval.inputs.log import Log
from clineval.inputs.names import is_named, words_of
from clineval.inputs.questions import question
from clineval.inputs.recognition.identifiers import (
    find_identifiers,
    looks_like_an_identifier,
    repeats_with_one_truth,
    share_with_one_truth,
)
from clineval.inputs.recognition.profile import Profile
from clineval.inputs.tables.extract import extracted, template_of
from clineval.labels import is_a_date, quoted
from clineval.options import Options

_PART = "patient_in_id"  # the column that is made from the start of an identifier
_MOST_PARTS = 6
_SAMPLE = 2000  # identifiers
_FEWEST_PATIENTS = 10
_MOST_CASES = 10  # of a patient, on average
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)  # may start with the time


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
    if profile.size(first) >= 10 and not profile.count_repeats(first):
        _check_is_not_ditto(profile, first)
    return log.choose(options, patient=first)


def _check_is_not_ditto(profile: Profile, name: str) -> None:
    """People often type a patient on the first of their rows alone."""
    column = profile.table.column(name)
    is_blank = column.present & (column.distinct().codes < 0)
    if is_blank.sum() > 0.2 * len(column) and not is_blank[0]:
        raise question(
            f'Column {column.locate(is_blank)} is blank, and no patient stands twice. If a blank means "as '
            'above", fill it in.',
            "patient",
            Answer("each blank is another patient", {"patient": name}),
            column=name,
        )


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
    if others:
        raise ask_for_patient(profile, others, options)
    for name in () if named else [case] if case else free:
        if pattern := _find_shared_start(of_cases, name, options):
            raise question(
                f'The identifiers in "{name}" share their start in small groups, as those of one patient do.',
                "patient",
                Answer("the start is the patient", {"extract": {name: pattern}, "patient": _PART}),
                Answer(f"each is a patient; {profile.describe(name)}", {"patient": name}),
                column=name,
            )
    return log.choose(options, patient=named[-1] if named else None)


def ask_for_patient(profile: Profile, names: list[str], options: Options) -> InputError:
    """Offer each of these columns as the patient, first those whose repeats have one diagnosis."""
    names = sorted(names, key=lambda name: -share_with_one_truth(profile, name, options))
    return question(
        f"Several cases share a value of {quoted(names)}, and cases of one patient are not independent. "
        "If rows were saved twice, remove them.",
        "patient",
        *(each for name in names for each in _offer_numbered_patient(profile, name, profile.free(options))),
        Answer("no patient", {"ignore": (*options.ignore, *names)}),
        column=names[0],
    )


def _offer_numbered_patient(profile: Profile, name: str, free: list[str]) -> Iterator[Answer]:
    """Offer the column, but first with any other, such as the centre, in which its numbers start again."""
    runs = 1 + np.count_nonzero(np.diff(profile.distinct(name).codes))
    for part in free if runs > profile.size(name) else ():
        is_coarse = not profile.is_fractional(part) and 1 < profile.size(part) < profile.size(name)
        if is_coarse and profile.number_rows([part, name]).max() + 1 == runs < len(profile.table):
            yield Answer(
                f"{runs:,} patients, numbered anew by {part}", {"patient": template_of([part, name])}
            )
    yield _offer_patient(profile, name)


def _find_shared_start(profile: Profile, name: str, options: Options) -> str | None:
    """Return the pattern for `extract` that takes sub-003 from sub-003_rec-7, if cases share such a start."""
    if (
        name in options.extract
        or profile.numbers(name) is not None
        or profile.size(name) < len(profile.table)
    ):
        return None
    texts = profile.distinct(name).texts
    # The folder of all the files, as it was typed: commonpath would change its slashes.
    folder = re.sub(r"[^/\\]*$", "", commonprefix(texts))  # noqa: RUF071
    texts = [text.removeprefix(folder) for text in texts] if folder else texts
    if re.search(r"[{}]", folder) or re.search(r"[\s{}]", texts[0]) or _UUID.search(texts[0]):
        return None
    marks = re.findall(r"[\W_]", texts[0])[:_MOST_PARTS]
    for depth, mark in enumerate(marks, 1):
        parts = marks[:depth].count(mark)
        if not all(text.count(mark) >= parts and text[0] != mark for text in texts):
            continue
        # The texts are in order, so those of one start are neighbours in the sample.
        split = [text.split(mark, parts) for text in texts[:_SAMPLE]]
        starts, ends = {mark.join(each[:-1]) for each in split}, {each[-1] for each in split}
        are_small_groups = max(_FEWEST_PATIENTS, len(split) / _MOST_CASES) <= len(starts) <= 0.9 * len(split)
        if not are_small_groups or is_a_date(min(starts)):
            continue
        pattern = folder + f"{{{_PART}}}{mark}" * parts + "{}"
        # The ends repeat if each patient's cases are numbered from 1. After a site or a year, they do not.
        if len(ends) <= len(split) / 2:
            return pattern
        if repeats_with_one_truth(
            Profile(extracted(profile.table, {name: pattern}), options), _PART, options
        ):
            return pattern
    return None
