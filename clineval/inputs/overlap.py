"""Check that each test patient is new, and is counted once.

A patient who is in a training or tuning cohort too is no test. One who counts as several narrows the
intervals, and can lift a result.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import combinations

import numpy as np

from clineval.core.cases import Cases, Flags, Ints, separate_blanks
from clineval.core.errors import InputError
from clineval.core.labels import format_count, format_list, natural_sort_key, normalise_label
from clineval.core.options import Options
from clineval.inputs.log import Log
from clineval.inputs.names import (
    IDENTIFIERS,
    is_for_testing,
    is_named,
    is_plain_training_name,
    list_development_cohorts,
    split_words,
)
from clineval.inputs.recognition.dividers import list_dividers
from clineval.inputs.records import (
    SIGNATURE_DECIMALS,
    Diagnoses,
    PatientList,
    Records,
    group_diagnoses,
    normalise_identifier,
    select_plain_columns,
)
from clineval.inputs.tables.cell_values import Labels
from clineval.inputs.tables.table import Table
from clineval.inputs.tables.workbooks import read_workbook
from clineval.questions.verdict.results import PatientMatching
from clineval.results.doubts import Doubt
from clineval.results.wording import (
    COLUMN_IN_QUOTES,
    mark_number,
    quote,
)

# Where each file numbers its patients anew, the same numbers come back with other diagnoses.
_MIN_AGREEMENT = 0.9
# Signatures that are equal by chance often have different diagnoses, and those of copies never do.
_MIN_COPIES = 10
_MIN_AGREEMENT_OF_COPIES = 0.95
_MAX_SHARE_OF_ONE_CLASS = 0.85  # among the cases that seem to be the same
_MAX_PARTS = 6  # of an identifier that is searched for another
_MIN_DECIMALS = 2  # to which a signature may have been rounded
_MIN_LIFT_IN_ACCURACY = 0.02
_MIN_Z = 3.1  # one-sided p = 0.001

# The test side comes first, and then the side that was used for training or tuning.
ListPair = tuple[PatientList, PatientList]
_DiagnosesPair = tuple[Diagnoses, Diagnoses]


# Patients of both the test and the training or tuning


def read_development_sheets(options: Options, log: Log) -> Iterator[PatientList]:
    """Yield who is on each sheet that was not read, and is named as for training or tuning."""
    wanted = {normalise_label(name) for name in (options.patient, options.case, options.truth) if name}
    for sheet in dict.fromkeys(log.sheets):
        was_read = sheet._replace(was_read=True) in log.sheets
        names_in_workbook = [other.name for other in log.sheets if other.path == sheet.path]
        if was_read or sheet.name not in list_development_cohorts(names_in_workbook):
            continue
        with suppress(InputError):  # then it is no table of cases
            table = read_workbook(sheet.path, sheet.name, wanted, "sheet", Log())
            has_identifiers = any(is_named(name, *IDENTIFIERS) for name in table.names)
            if has_identifiers or any(map(table.has, wanted)):  # and is not, say, a log of the training
                yield Records(table, options, log).list_patients(np.ones(len(table), dtype=bool))


def pair_within_folds(records: Records, tested: Flags, used: Flags) -> Iterator[tuple[Flags, Flags]]:
    """Yield masks of test rows, each with the rows that their model was developed on.

    Each fold and run is paired apart, since a fold's test patients rightly train the other folds' models.
    """
    codes = records.fold_and_run
    on_both_sides = np.intersect1d(codes[tested], codes[used])
    on_both_sides = on_both_sides[on_both_sides > 0]
    for code in on_both_sides.tolist():
        yield tested & (codes == code), used & np.isin(codes, (0, code))
    rest = tested & ~np.isin(codes, on_both_sides)
    if rest.any():
        yield rest, used


def _can_be_one_patient(test_diagnoses: set[str], used_diagnoses: set[str]) -> bool:
    return not test_diagnoses or not used_diagnoses or bool(test_diagnoses & used_diagnoses)


def _is_one_diagnosis(test_diagnoses: set[str], used_diagnoses: set[str]) -> bool:
    return len(test_diagnoses | used_diagnoses) == 1


class _Overlap:
    """The keys that test rows share with training or tuning rows, by whether their diagnoses agree."""

    def __init__(self, pairs: Iterable[_DiagnosesPair], agree: Callable[[set[str], set[str]], bool]) -> None:
        self.agreeing: set[str] = set()
        differing: set[str] = set()
        for tested, used in pairs:
            for key in tested.keys() & used.keys():
                if agree(set(map(normalise_label, tested[key])), set(map(normalise_label, used[key]))):
                    self.agreeing.add(key)
                else:
                    differing.add(key)
        self.keys = self.agreeing | differing
        self.agreement = len(self.agreeing) / max(len(self.agreeing) + len(differing), 1)


def match_patients(pairs: Sequence[ListPair], records: Records, log: Log) -> PatientMatching:
    """Compare each list of test patients with its list of training and tuning patients, and note any doubt.

    Return how many were compared on each side.
    """
    # An old list has the same keys as patients and as cases, and suits a table with either.
    by_patient = any(tested.diagnoses or used.diagnoses not in ({}, used.cases) for tested, used in pairs)
    test_lists = [tested for tested, _ in pairs]
    used_lists = [used for _, used in pairs]
    matching = PatientMatching(
        _count_keys(test_lists, by_patient), _count_keys(used_lists, by_patient), by_patient
    )

    patients = _Overlap(((tested.diagnoses, used.diagnoses) for tested, used in pairs), _can_be_one_patient)
    cases = _Overlap(((tested.cases, used.cases) for tested, used in pairs), _can_be_one_patient)
    for kind, overlap in (("patient", patients), ("$case", cases)):
        if overlap.agreement >= _MIN_AGREEMENT:
            shared = [records.spellings[key] for key in sorted(overlap.keys, key=natural_sort_key)]
            log.note(
                Doubt.SHARED_PATIENTS,
                f"The model was trained or tuned on {format_count(len(shared), kind)} of the test too.",
                f"Leave them out: {format_list(shared)}.",
                in_print=True,
                is_grave=True,
            )
            return matching

    _check_other_traces(pairs, log)
    n_shared = len(patients.keys if by_patient else cases.keys)
    if n_shared:
        log.note(
            Doubt.UNMATCHED_PATIENTS,
            f"The test shares {format_count(n_shared, 'identifier')} with training or tuning, but not all "
            "the diagnoses agree. The cohorts may be numbered separately.",
        )
    noun = "patient" if by_patient else "$case"
    for side, lists in (("test", test_lists), ("training or tuning", used_lists)):
        if any(part.unidentified or not _get_keys(part, by_patient) for part in lists):
            log.note(
                Doubt.UNMATCHED_PATIENTS,
                f"Some or all of the {side} rows have no {noun} identifier, so they cannot be matched.",
            )
    return matching


def _get_keys(patient_list: PatientList, by_patient: bool) -> Diagnoses:
    return patient_list.diagnoses if by_patient else patient_list.cases


def _count_keys(lists: Sequence[PatientList], by_patient: bool) -> int:
    return len({key for part in lists for key in _get_keys(part, by_patient)})


def _check_other_traces(pairs: Sequence[ListPair], log: Log) -> None:
    """Note a doubt if cases under different identifiers seem to be the same."""
    for trace, sides in _list_traces(pairs):
        overlap = _Overlap(sides, _is_one_diagnosis)
        if _is_beyond_chance(sides, overlap):
            log.note(
                Doubt.SAME_CASES,
                f"At least {format_count(len(overlap.agreeing), 'test $case')} share {trace} and the "
                "diagnosis with a training or tuning $case.",
                in_print=True,
                is_grave=True,
            )
            return


def _list_traces(pairs: Sequence[ListPair]) -> Iterator[tuple[str, list[_DiagnosesPair]]]:
    """Yield each further thing by which a case may be known again: its name, and both sides keyed by it."""
    sides = [(_key_by_parts(tested.diagnoses), used.diagnoses) for tested, used in pairs]
    yield "part of the identifier", sides
    sides = [(tested.diagnoses, _key_by_parts(used.diagnoses)) for tested, used in pairs]
    yield "part of the identifier", sides
    for decimals in range(
        SIGNATURE_DECIMALS, _MIN_DECIMALS - 1, -1
    ):  # one side may have been saved with fewer
        sides = [
            (_round_signatures(tested.outputs, decimals), _round_signatures(used.outputs, decimals))
            for tested, used in pairs
        ]
        yield "the scores", sides
    for name in dict.fromkeys(name for tested, _ in pairs for name in tested.columns):
        sides = [(tested.columns.get(name, {}), used.columns.get(name, {})) for tested, used in pairs]
        yield "another identifier", sides


def _key_by_parts(by_identifier: Diagnoses) -> Diagnoses:
    """Return the diagnoses under each part of their identifier that has a number: "p 1" of "p 1 b"."""
    pairs = []
    for key, diagnoses in by_identifier.items():
        tokens = key.split()
        if len(tokens) > _MAX_PARTS:
            continue
        for start, stop in combinations(range(len(tokens) + 1), 2):
            part = tokens[start:stop]
            if len(part) < len(tokens) and any(map(str.isdigit, part)):
                pairs += [(" ".join(part), diagnosis) for diagnosis in diagnoses]
    return group_diagnoses(pairs)


def _round_signatures(by_signature: Diagnoses, decimals: int) -> Diagnoses:
    pairs = []
    for signature, diagnoses in by_signature.items():
        rounded = " ".join(f"{float(score):.{decimals}f}" for score in signature.split())
        pairs += [(rounded, diagnosis) for diagnosis in diagnoses]
    return group_diagnoses(pairs)


def _is_beyond_chance(sides: Sequence[_DiagnosesPair], overlap: _Overlap) -> bool:
    """Return whether many keys agree in their diagnosis, and not merely because nearly all have the same."""
    if len(overlap.agreeing) < _MIN_COPIES or overlap.agreement < _MIN_AGREEMENT_OF_COPIES:
        return False
    diagnoses: Counter[str] = Counter()
    for tested, _ in sides:
        for key in overlap.agreeing:
            diagnoses.update(tested.get(key, ()))
    return max(diagnoses.values(), default=0) <= _MAX_SHARE_OF_ONE_CLASS * diagnoses.total()


def check_unnamed_cohorts(
    cohorts: Labels, records: Records, tested: Flags, used: Flags, is_selected_by: bool, log: Log
) -> None:
    """Note a doubt if the test shares patients with a cohort whose name does not say its use.

    If `where` selects by these cohorts, and none is named as a test, those that it keeps are the test.
    """
    is_held_out = cohorts.mask_cells([is_for_testing(name) for name in cohorts.texts])
    if is_selected_by and not is_held_out.any():
        is_held_out = np.isin(cohorts.codes, cohorts.codes[tested])
    codes = records.identifier.codes
    shared = set()
    for test, other in pair_within_folds(records, tested & is_held_out, ~used & ~is_held_out):
        shared |= set(np.intersect1d(codes[test], codes[other & (codes >= 0)]).tolist())
    if shared:
        log.note(
            Doubt.UNMATCHED_PATIENTS,
            f"The test shares {format_count(len(shared), 'identifier')} with a cohort that may have served "
            "for training or tuning.",
        )


def _read_training_columns(table: Table) -> Iterator[str]:
    """Yield the keys in each column that is named for training, if they seldom repeat, as identifiers do."""
    for name in filter(is_plain_training_name, table.names):
        with suppress(InputError):  # as for lists in its cells; it is reported if the column is used
            column = table.column(name)
            texts = column.to_levels().texts
            if len(texts) >= max(_MIN_COPIES, column.present.sum() / 2):
                yield from map(normalise_identifier, texts)


def check_training_columns(records: Records, tested: Flags, log: Log) -> None:
    """Note a doubt if a column that lists the training patients holds identifiers of the test."""
    if len(np.unique(records.fold_and_run[tested])) > 1:  # each fold's test is in the other folds' lists
        return
    test_keys = set()
    for identifiers in (records.patient, records.case):
        codes = np.unique(identifiers.codes[tested & (identifiers.codes >= 0)])
        test_keys |= {identifiers.texts[code] for code in codes}
    training_keys = {key for source in log.tables for key in _read_training_columns(source.table)}
    n_shared = len(test_keys & training_keys)
    if n_shared:
        text = (
            f"A column that is named for training lists {format_count(n_shared, 'identifier')} of the test."
        )
        log.note(Doubt.UNMATCHED_PATIENTS, text)


# Cases and patients that count more than once


def check_counted_once(table: Table, records: Records, tested: Flags, options: Options, log: Log) -> None:
    """Note a doubt if one case or patient seems to count as several."""
    has_rows_per_rater_or_run = bool(list_dividers(options))
    if has_rows_per_rater_or_run and not records.identifier.texts:
        return  # its rows are matched by their order
    _check_patient_columns(table, records, tested, options, log)
    is_by_patient = options.unit == "patient" or (has_rows_per_rater_or_run and not records.case.texts)
    identifiers = records.patient if is_by_patient else records.case
    rows = tested & (records.signature.codes >= 0)

    def count_distinct_by_signature(codes: Ints) -> Ints:
        pairs = np.unique(np.column_stack([records.signature.codes[rows], codes[rows]]), axis=0)
        return np.bincount(pairs[:, 0])

    is_repeated = count_distinct_by_signature(separate_blanks(identifiers.codes)) > 1
    has_one_diagnosis = count_distinct_by_signature(records.diagnosis.codes) == 1
    n_copies = int(np.count_nonzero(is_repeated & has_one_diagnosis))
    if n_copies >= max(_MIN_COPIES, _MIN_AGREEMENT_OF_COPIES * is_repeated.sum()):
        log.note(
            Doubt.REPEATED_CASES,
            f"At least {format_count(n_copies, '$case')} stand more than once, with the very same scores and "
            "diagnosis.",
        )


def _check_patient_columns(table: Table, records: Records, tested: Flags, options: Options, log: Log) -> None:
    """Note a doubt if a column of patients is not used, and has fewer patients than the study."""
    n_patients = len(np.unique(separate_blanks(records.identifier.codes)[tested]))
    for column in select_plain_columns(table, lambda name: is_named(name, "patient")):
        if "name" in split_words(column.name) or column.name in (options.patient or ""):
            continue
        n_values = len(np.unique(separate_blanks(column.to_levels().codes)[tested]))
        if 2 < n_values < n_patients:
            log.note(
                Doubt.REPEATED_CASES,
                f"{quote('column', column.name, pattern=COLUMN_IN_QUOTES)} has "
                f"{format_count(n_values, 'patient')}, but the intervals rest on {n_patients:,}.",
            )


def check_rows_per_patient(cases: Cases, log: Log) -> None:
    """Note a doubt if the patients whom the model gets right have clearly more rows.

    With neither scores nor identifiers of the cases, that is the only sign of rows that were pasted again.
    The test is the large-sample z of the correlation, over patients, between their rows and their accuracy.
    """
    model = cases.raters[0]
    scored = model.given & (cases.truth >= 0)
    if not scored.any():
        return
    _, patient = np.unique(cases.patient[scored], return_inverse=True)
    n_rows = np.bincount(patient)
    n_right = np.bincount(patient, (model.calls == cases.truth)[scored])
    accuracies = n_right / n_rows
    accuracy_by_row = n_right.sum() / n_rows.sum()
    accuracy_by_patient = accuracies.mean()
    if accuracy_by_row - accuracy_by_patient < _MIN_LIFT_IN_ACCURACY:
        return
    if np.corrcoef(n_rows, accuracies)[0, 1] * np.sqrt(len(n_rows)) > _MIN_Z:
        log.note(
            Doubt.REPEATED_CASES,
            "Patients whom the model gets right have more rows: its accuracy is "
            f"{mark_number(f'{accuracy_by_row:.3f}')} by row, and "
            f"{mark_number(f'{accuracy_by_patient:.3f}')} by patient.",
        )
