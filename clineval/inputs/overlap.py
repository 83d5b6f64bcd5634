"""Whether the test patients are new: in no training or tuning cohort, and each counted once."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from clineval.errors import InputError
from clineval.inputs.cases import Flags, Ints
from clineval.inputs.cohort_names import used_in_development
from clineval.inputs.log import Log
from clineval.inputs.names import suggests
from clineval.inputs.patient_list import Diagnoses, PatientList
from clineval.inputs.recognition.dividers import dividers
from clineval.inputs.records import Records
from clineval.inputs.tables.table import Table
from clineval.inputs.tables.workbooks import read_workbook
from clineval.labels import counted, label_key, listed, natural_order
from clineval.options import Options
from clineval.results.doubts import Doubt
from clineval.results.quotes import quotes
from clineval.results.verdict import Matching

# Where each file numbers its patients anew, the same numbers come back with other diagnoses.
_LEAST_AGREEMENT = 0.9
# Scores that are equal by chance often have different diagnoses, and copies never do.
_FEWEST_COPIES, _LEAST_AGREEMENT_OF_COPIES = 10, 0.95


def read_development_sheets(options: Options, log: Log) -> Iterator[PatientList]:
    """Yield who is on each sheet that was not read, and is named as for training or tuning."""
    for sheet in dict.fromkeys(log.sheets):
        beside = [each.name for each in log.sheets if each.path == sheet.path]
        if sheet._replace(was_read=True) in log.sheets or sheet.name not in used_in_development(beside):
            continue
        wanted = set(map(label_key, filter(None, (options.patient, options.case, options.truth))))
        try:
            table = read_workbook(sheet.path, sheet.name, wanted, "sheet", Log())
            yield Records.read(table, options, log).list_patients(np.ones(len(table), dtype=bool))
        except InputError:
            yield PatientList(format=1, unidentified=1)


def pair_within_parts(records: Records, tested: Flags, used: Flags) -> Iterator[tuple[Flags, Flags]]:
    """Yield test rows with the rows that their model was developed on.

    In a cross-validation, a fold's test patients rightly train the other folds' models.
    """
    in_both = np.intersect1d(records.part[tested], records.part[used])
    in_both = in_both[in_both > 0]
    for part in in_both.tolist():
        yield tested & (records.part == part), used & np.isin(records.part, (0, part))
    if (rest := tested & ~np.isin(records.part, in_both)).any():
        yield rest, used


def _could_be_one_patient(now: set[str], then: set[str]) -> bool:
    return bool(now & then) or not (now and then)


def _have_one_diagnosis(now: set[str], then: set[str]) -> bool:
    return len(now | then) == 1


class _Overlap:
    """The keys that test rows share with training or tuning rows, by whether their diagnoses agree."""

    def __init__(
        self, pairs: Iterable[tuple[Diagnoses, Diagnoses]], agree: Callable[[set[str], set[str]], bool]
    ) -> None:
        self.same: set[str] = set()
        self.different: set[str] = set()
        for tested, used in pairs:
            for key in tested.keys() & used.keys():
                now, then = (set(map(label_key, each[key])) for each in (tested, used))
                (self.same if agree(now, then) else self.different).add(key)

    @property
    def agreement(self) -> float:
        return len(self.same) / max(len(self.same) + len(self.different), 1)


def match_patients(pairs: Sequence[tuple[PatientList, PatientList]], records: Records, log: Log) -> Matching:
    """Compare each list of test patients with its list of training and tuning patients. Note any doubt."""
    patients = _Overlap(((tested.diagnoses, used.diagnoses) for tested, used in pairs), _could_be_one_patient)
    cases = _Overlap(((tested.cases, used.cases) for tested, used in pairs), _could_be_one_patient)
    copies = _Overlap(((tested.outputs, used.outputs) for tested, used in pairs), _have_one_diagnosis)
    # An old list has the same keys as patients and as cases, and suits a table with either.
    by_patient = any(tested.diagnoses or used.diagnoses not in ({}, used.cases) for tested, used in pairs)
    noun, field = ("patient", "diagnoses") if by_patient else ("case", "cases")
    n_tested, n_used = (
        len({key for each in side for key in getattr(each, field)}) for side in zip(*pairs, strict=True)
    )
    for kind, overlap in (("patient", patients), ("case", cases)):
        if overlap.agreement >= _LEAST_AGREEMENT:
            shared = [
                records.spellings[key] for key in sorted(overlap.same | overlap.different, key=natural_order)
            ]
            log.note(
                Doubt.SHARED_PATIENTS,
                f"The model was trained or tuned on {counted(len(shared), kind)} of the test too.",
                f"Leave them out: {listed(shared)}.",
                in_print=True,
                is_grave=True,
            )
            return Matching(n_tested, n_used, by_patient)
    if len(copies.same) >= _FEWEST_COPIES and copies.agreement >= _LEAST_AGREEMENT_OF_COPIES:
        log.note(
            Doubt.COPIED_PREDICTIONS,
            f"At least {counted(len(copies.same), 'test case')} have the very scores and diagnosis of a "
            "training or tuning case.",
            in_print=True,
            is_grave=True,
        )
    overlap = patients if by_patient else cases
    if recurring := len(overlap.same | overlap.different):
        log.note(
            Doubt.UNMATCHED_PATIENTS,
            f"The test shares {counted(recurring, 'identifier')} with training or tuning, but not all the "
            "diagnoses agree. The cohorts may be numbered separately.",
        )
    sides = {"test": [each for each, _ in pairs], "training or tuning": [each for _, each in pairs]}
    for side, lists in sides.items():
        if any(each.unidentified or not getattr(each, field) for each in lists):
            log.note(
                Doubt.UNMATCHED_PATIENTS,
                f"Some or all of the {side} rows have no {noun} identifier, so they cannot be matched.",
            )
    return Matching(n_tested, n_used, by_patient)


def _number_rows(codes: Ints) -> Ints:
    """Give each row with a blank a code of its own."""
    return np.where(codes < 0, -1 - np.arange(len(codes)), codes)


def _check_patient_columns(table: Table, records: Records, tested: Flags, options: Options, log: Log) -> None:
    """Note a doubt if a column of patients is passed over, and has fewer patients than the study."""
    n_people = len(np.unique(_number_rows(records.identifier.codes)[tested]))
    for name in table.names:
        is_of_patients = suggests(name, "patient") and not suggests(name, "personal name")
        if not is_of_patients or name in (options.patient or "") or not table.column(name).holds_plain_values:
            continue
        n_values = len(np.unique(_number_rows(table.column(name).distinct().codes)[tested]))
        if 2 < n_values < n_people:
            log.note(
                Doubt.REPEATED_CASES,
                f"Column {quotes('column', [name])} has {counted(n_values, 'patient')}, but the intervals "
                f"rest on {n_people:,}.",
            )


def check_counted_once(table: Table, records: Records, tested: Flags, options: Options, log: Log) -> None:
    """Note a doubt if one case or patient seems to count as several."""
    if dividers(options) and not records.identifier.texts:
        return  # its rows are matched by their order
    _check_patient_columns(table, records, tested, options, log)
    is_by_patient = options.unit == "patient" or (dividers(options) and not records.case.texts)
    case = _number_rows((records.patient if is_by_patient else records.case).codes)
    rows = tested & (records.signature.codes >= 0)

    def count_by_signature(codes: Ints) -> Ints:
        pairs = np.unique(np.column_stack([records.signature.codes[rows], codes[rows]]), axis=0)
        return np.bincount(pairs[:, 0])

    is_repeated = count_by_signature(case) > 1
    copies = int(np.count_nonzero(is_repeated & (count_by_signature(records.diagnosis.codes) == 1)))
    if copies >= max(_FEWEST_COPIES, _LEAST_AGREEMENT_OF_COPIES * is_repeated.sum()):
        log.note(
            Doubt.REPEATED_CASES,
            f"At least {counted(copies, 'case')} stand more than once, with the very same scores and "
            "diagnosis.",
        )
