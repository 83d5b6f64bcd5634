"""Tell the columns that identify a case from those that describe one, and choose the patient.

A patient's cases are not independent, and count as one person in what is published.
"""

import re
from collections.abc import Iterator, Sequence
from os.path import commonprefix

import numpy as np

from clineval.core.errors import Answer, InputError
from clineval.core.labels import format_quoted, is_date
from clineval.core.options import Options
from clineval.inputs.asking import ask
from clineval.inputs.log import Log
from clineval.inputs.names import IDENTIFIERS, is_named, split_words
from clineval.inputs.recognition.profile import Profile, have_same_labels, list_searched_columns
from clineval.inputs.tables.cell_values import Labels
from clineval.inputs.tables.column import Column, pick_row_per_group
from clineval.inputs.tables.splitting import extract_fields, make_column_template
from clineval.inputs.tables.table import Table

MIN_IDENTIFIERS = 10  # fewer different values may be categories
MOSTLY = 0.8  # the share of rows that must bear a rule out
_MAX_ROWS_PER_PATIENT = 10  # on average
_SIGNIFICANCE = 0.001
_TEXTS_JUDGED = 50  # of a column's different values, for their form
_LONGEST_NAME = 40
_HIGHEST_AGE = 120
# Letters with digits, numbers joined by a mark, or a number too long for a measurement.
_CODE = re.compile(r"(?=.*\d)(?![\d.,-]{1,5}$)[^\s:]+")
_DIAGNOSTIC_CODE = re.compile(r"[A-Z]\d\d\.\d\d?|M?-?[89]\d{3}/\d")  # of ICD-10 and ICD-O
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)  # may start with the time

# A column called patient may hold these, and then identifies nobody.
_PATIENT_CATEGORIES = (["no", "yes"], ["false", "true"], ["inpatient", "outpatient"])
_MAX_BLANK_SHARE = 0.2  # of a column of patients; more may be meant as "as above"
_PREFIX_COLUMN = "patient_in_id"  # is made from the start of an identifier
_MAX_PREFIX_PARTS = 6
_PREFIXES_JUDGED = 2000


def find_identifiers(profile: Profile, names: Sequence[str], options: Options) -> list[str]:
    """Return those of the columns that are named as identifiers and hold such values, the finest first."""

    def is_identifier(name: str) -> bool:
        if not is_named(name, *IDENTIFIERS) or profile.is_fractional(name):
            return False
        texts = profile.get_labels(name).texts
        if len(texts) <= 1:
            return False
        if len(texts) >= MIN_IDENTIFIERS or len(texts) == len(profile.table):
            return True
        is_numbered = all(re.search(r"\d", text) for text in texts) and set(texts) != {"0", "1"}
        return is_numbered and measure_truth_consistency(profile, name, options) >= MOSTLY

    identifiers = filter(is_identifier, names)
    return sorted(identifiers, key=lambda name: (-profile.count_values(name), is_named(name, "patient")))


def find_key_candidates(table: Table) -> dict[str, Labels]:
    """Return the values of each column that could be a join's key, by its name or by its many values."""
    min_values = max(2, min(MIN_IDENTIFIERS, len(table) / 2))
    candidates = {}
    for column in list_searched_columns(table):
        is_row_number = column.name.startswith("(column") and column.holds_numbers
        if is_row_number or not column.holds_plain_values or column.holds_fractions:
            continue
        labels = column.to_levels()
        if is_named(column.name, *IDENTIFIERS) or len(labels.texts) >= min_values:
            candidates[column.name] = labels
    return candidates


def measure_truth_consistency(profile: Profile, name: str, options: Options) -> float:
    """Return the share of the rows with a repeated identifier whose repeats all have the same truth."""
    labels = profile.get_labels(name)
    is_repeated = labels.mask_cells(labels.count_cells() > 1)
    if not options.truth or not profile.has_column(options.truth) or not is_repeated.any():
        return 1.0
    _, disagrees = pick_row_per_group(profile.table.column(options.truth), labels.codes + 1)
    return 1 - float(disagrees[is_repeated].mean())


def _has_repeats_with_one_truth(profile: Profile, name: str, options: Options) -> bool:
    """Return whether a column's values repeat with the same truth, far more often than by chance."""
    if not options.truth or not profile.has_column(options.truth):
        return False
    class_sizes = profile.get_labels(options.truth).count_cells()
    if profile.count_values(name) <= len(class_sizes):
        return False
    if measure_truth_consistency(profile, name, options) < MOSTLY:
        return False
    n_repeats = profile.count_repeats(name)
    n_same_truth = profile.count_repeats(name, options.truth)
    chance = float(np.sum((class_sizes / class_sizes.sum()) ** 2))
    return (
        n_same_truth >= MOSTLY * n_repeats
        and chance**n_same_truth < _SIGNIFICANCE
        and n_same_truth / n_repeats > (1 + chance) / 2
    )


def is_like_an_identifier(profile: Profile, name: str, options: Options) -> bool:
    """Return whether a column that repeats ties the rows of one person or case, by its values alone.

    Its repeats have one diagnosis; or they stand together; or it holds codes or names, most of them once.
    """
    column = profile.find_column(name)
    if column is None or profile.is_fractional(name):
        return False
    labels = profile.get_labels(name)
    n_values = len(labels.texts)
    n_filled = int(labels.count_cells().sum())
    texts = labels.texts[:: 1 + n_values // _TEXTS_JUDGED]
    if not 2 < n_values < n_filled or any(map(is_date, texts)) or any(map(_DIAGNOSTIC_CODE.fullmatch, texts)):
        return False

    numbers = profile.sample_numbers(name)
    are_codes = all(map(_CODE.fullmatch, texts))
    are_names = numbers is None and n_filled >= MOSTLY * len(column) and max(map(len, texts)) <= _LONGEST_NAME
    are_mostly_single = n_values >= max(2 * MIN_IDENTIFIERS, 0.6 * n_filled)
    has_few_rows_each = n_values >= n_filled / _MAX_ROWS_PER_PATIENT
    # A file may be sorted by a measurement, such as age. Numbers for people start at 1, or go higher.
    is_a_measurement = numbers is not None and np.nanmin(numbers) > 1 and np.nanmax(numbers) <= _HIGHEST_AGE

    ties_rows = (are_codes or has_few_rows_each) and _has_repeats_with_one_truth(profile, name, options)
    if not ties_rows and n_values >= MIN_IDENTIFIERS and not is_a_measurement:
        stand_together = has_few_rows_each and _has_adjacent_repeats(column)
        ties_rows = stand_together or ((are_codes or are_names) and are_mostly_single)
    return ties_rows and not _has_labels_of_another_column(profile, name)


def _has_adjacent_repeats(column: Column) -> bool:
    """Return whether equal values are neighbours in their own file far more often than by chance."""
    codes = column.to_levels().codes
    if column.picks is not None:
        codes = codes[np.unique(column.picks, return_index=True)[1]]
    codes = codes[codes >= 0]
    counts = np.bincount(codes)
    n_by_chance = np.sum(counts * (counts - 1)) / len(codes)
    return bool(np.count_nonzero(np.diff(codes) == 0) >= max(5, 4 * n_by_chance))


def _has_labels_of_another_column(profile: Profile, name: str) -> bool:
    """Return whether another column has the same labels, as columns of diagnostic codes have."""
    keys = profile.sample_keys(name)
    if keys is None or profile.is_coded(name):
        return False
    others = profile.find_label_columns([other for other in profile.names if other != name])
    return any(have_same_labels(keys, other) and (keys != other).any() for other in others.values())


def choose_named_patient(profile: Profile, options: Options, log: Log) -> Options:
    """Choose the column with a usual name for the patient. Ask if several group the rows differently."""
    if options.patient:
        return options
    excluded = (*options.ignore, options.truth, options.predicted)
    conventional = [name for name in profile.table.find_conventional_names("patient") if name not in excluded]
    if conventional and not profile.has_column(conventional[0]):
        return log.choose(options, patient=conventional[0])  # its problem is reported with the others
    names = [
        name
        for name in conventional
        if sorted(map(str.lower, profile.get_labels(name).texts)) not in _PATIENT_CATEGORIES
    ]
    names += [
        name
        for name in profile.list_free_columns(options)
        if is_named(name, "patient") and name not in conventional and profile.count_values(name) > 2
    ]
    if not names:
        return options

    # A name may be shared by two people, and a number may be missing; neither makes a rival.
    candidates = [
        name for name in names if profile.count_values(name) and "name" not in split_words(name)
    ] or names
    fullest = max(candidates, key=lambda name: profile.get_labels(name).count_cells().sum())
    if not all(_is_same_grouping(profile, fullest, name) for name in candidates):
        answers = (_offer_patient(profile, name) for name in candidates)
        raise ask(f"The columns {format_quoted(candidates)} could each be patient.", "patient", *answers)
    if profile.count_values(fullest) >= MIN_IDENTIFIERS and not profile.count_repeats(fullest):
        _check_blanks_are_not_dittos(profile, fullest)
    return log.choose(options, patient=fullest)


def _is_same_grouping(profile: Profile, first: str, second: str) -> bool:
    """Return whether two columns group the rows alike, where both have a value."""
    has_both = (profile.get_labels(first).codes >= 0) & (profile.get_labels(second).codes >= 0)

    def count_groups(*names: str) -> int:
        return len(np.unique(profile.group_rows(names)[has_both]))

    return count_groups(first) == count_groups(second) == count_groups(first, second)


def _check_blanks_are_not_dittos(profile: Profile, name: str) -> None:
    """Ask about many blanks, since people often type a patient on the first of their rows alone."""
    column = profile.table.column(name)
    is_blank = column.present & (column.to_levels().codes < 0)
    if is_blank.sum() > _MAX_BLANK_SHARE * len(column) and not is_blank[0]:
        raise ask(
            f'Column {column.locate(is_blank)} is blank, and no patient stands twice. If a blank means "as '
            'above", fill it in.',
            "patient",
            Answer("each blank is another patient", {"patient": name}),
            column=name,
        )


def _offer_patient(profile: Profile, name: str) -> Answer:
    return Answer(f"{profile.count_values(name):,} patients; {profile.describe(name)}", {"patient": name})


def choose_unnamed_patient(profile: Profile, case: str | None, options: Options, log: Log) -> Options:
    """Choose a coarser identifier, such as an accession, as the patient if there is none.

    Ask about any other column that ties cases together. `case` is the column of the case, if there is one.
    """
    if options.patient or options.count or options.unit not in ("case", "patient"):
        return options
    free = [
        name
        for name in profile.list_free_columns(options)
        if name != case and not is_named(name, "fold", "run")
    ]
    identifiers = [
        name
        for name in find_identifiers(profile, free, options)
        if 2 < profile.count_values(name) < profile.count_cases_with(name, case)
    ]
    coarsest = identifiers[-1] if identifiers else None

    # In a long table every column repeats, so each case counts once.
    case_profile = profile
    if case and profile.count_repeats(case):
        first_rows = np.unique(profile.group_rows([case]), return_index=True)[1]
        case_profile = Profile(profile.table.take(first_rows), options)
    candidates = [
        name
        for name in free
        if name not in identifiers
        and is_like_an_identifier(case_profile, name, options)
        and (not coarsest or profile.count_values(name) < profile.count_values(coarsest))
    ]
    if candidates:
        raise ask_for_patient(profile, candidates, options)
    if coarsest:
        return log.choose(options, patient=coarsest)

    searched = [case] if case else free
    for name in searched:
        if pattern := _find_patient_prefix(case_profile, name, options):
            raise ask(
                f'The identifiers in "{name}" share their start in small groups, as those of one patient do.',
                "patient",
                Answer("the start is the patient", {"extract": {name: pattern}, "patient": _PREFIX_COLUMN}),
                Answer(f"each is a patient; {profile.describe(name)}", {"patient": name}),
                column=name,
            )
    return options


def ask_for_patient(profile: Profile, names: list[str], options: Options) -> InputError:
    """Return a question that offers each column as the patient, first those whose repeats have one truth."""
    names = sorted(names, key=lambda name: -measure_truth_consistency(profile, name, options))
    answers: list[Answer] = []
    for name in names:
        answers += _offer_renumbered_patients(profile, name, options)
        answers.append(_offer_patient(profile, name))
    return ask(
        f"Several cases share a value of {format_quoted(names)}, and cases of one patient are not "
        "independent. If rows were saved twice, remove them.",
        "patient",
        *answers,
        Answer("no patient", {"ignore": (*options.ignore, *names)}),
        column=names[0],
    )


def _offer_renumbered_patients(profile: Profile, name: str, options: Options) -> Iterator[Answer]:
    """Offer the column together with any other, such as the centre, in which its numbers start again."""
    n_values = profile.count_values(name)
    n_stretches = 1 + np.count_nonzero(np.diff(profile.get_labels(name).codes))  # of equal neighbours
    if not n_values < n_stretches < len(profile.table):
        return
    for other in profile.list_free_columns(options):
        is_coarser = not profile.is_fractional(other) and 1 < profile.count_values(other) < n_values
        if is_coarser and profile.count_groups([other, name]) == n_stretches:
            meaning = f"{n_stretches:,} patients, numbered anew by {other}"
            yield Answer(meaning, {"patient": make_column_template([other, name])})


def _find_patient_prefix(profile: Profile, name: str, options: Options) -> str | None:
    """Return the pattern for `extract` that takes sub-003 from sub-003_rec-7, if cases share such a start."""
    if name in options.extract or profile.is_numeric(name) or profile.count_values(name) < len(profile.table):
        return None
    texts = profile.get_labels(name).texts
    # The folder of all the files, as it was typed: commonpath would change its slashes.
    folder = re.sub(r"[^/\\]*$", "", commonprefix(texts))  # noqa: RUF071
    if folder:
        texts = [text.removeprefix(folder) for text in texts]
    if re.search(r"[{}]", folder) or re.search(r"[\s{}]", texts[0]) or _UUID.search(texts[0]):
        return None

    marks = re.findall(r"[\W_]", texts[0])[:_MAX_PREFIX_PARTS]
    for depth, mark in enumerate(marks, 1):
        n_parts = marks[:depth].count(mark)
        if not all(text.count(mark) >= n_parts and text[0] != mark for text in texts):
            continue
        # The texts are in order, so those of one prefix are neighbours in the sample.
        sample = [text.split(mark, n_parts) for text in texts[:_PREFIXES_JUDGED]]
        prefixes = {mark.join(parts[:-1]) for parts in sample}
        suffixes = {parts[-1] for parts in sample}
        min_prefixes = max(MIN_IDENTIFIERS, len(sample) / _MAX_ROWS_PER_PATIENT)
        are_small_groups = min_prefixes <= len(prefixes) <= 0.9 * len(sample)
        if not are_small_groups or is_date(min(prefixes)):
            continue
        pattern = folder + f"{{{_PREFIX_COLUMN}}}{mark}" * n_parts + "{}"
        # Suffixes repeat if each patient's cases are numbered from 1. After a site or a year, they do not.
        if len(suffixes) <= len(sample) / 2:
            return pattern
        with_prefixes = Profile(extract_fields(profile.table, {name: pattern}), options)
        if _has_repeats_with_one_truth(with_prefixes, _PREFIX_COLUMN, options):
            return pattern
    return None
