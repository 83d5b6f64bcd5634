"""Whether the test patients are new: in no training or tuning cohort."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import combinations

import numpy as np

from clineval.errors import InputError
from clineval.inputs.cases import Flags
from clineval.inputs.cohort_names import is_for_testing, is_the_training_set, used_in_development
from clineval.inputs.log import Log
from clineval.inputs.names import IDENTIFIERS, is_named
from clineval.inputs.patient_list import Diagnoses, PatientList, group_diagnoses, identifier_key
from clineval.inputs.records import FEWEST_COPIES, LEAST_AGREEMENT_OF_COPIES, Records
from clineval.inputs.tables.label_codes import Labels
from clineval.inputs.tables.table import Table
from clineval.inputs.tables.workbooks import read_workbook
from clineval.labels import counted, label_key, listed, natural_order
from clineval.options import Options
from clineval.questions.verdict.results import Matching
from clineval.results.doubts import Doubt

# Where each file numbers its patients anew, the same numbers come back with other diagnoses.
_LEAST_AGREEMENT = 0.9
_LARGEST_CLASS = 0.85  # its share of the cases that seem to be the same
_MOST_PARTS = 6  # of an identifier that is searched for another


def read_development_sheets(options: Options, log: Log) -> Iterator[PatientList]:
    """Yield who is on each sheet that was not read, and is named as for training or tuning."""
    for sheet in dict.fromkeys(log.sheets):
        beside = [each.name for each in log.sheets if each.path == sheet.path]
        if sheet._replace(was_read=True) in log.sheets or sheet.name not in used_in_development(beside):
            continue
        wanted = set(map(label_key, filter(None, (options.patient, options.case, options.truth))))
        with suppress(InputError):  # then it is no table of cases
            table = read_workbook(sheet.path, sheet.name, wanted, "sheet", Log())
            is_of_cases = any(is_named(name, *IDENTIFIERS) for name in table.names)
            if is_of_cases or any(map(table.has, wanted)):  # and not, say, a log of the training
                yield Records(table, options, log).list_patients(np.ones(len(table), dtype=bool))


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
        self.keys = self.same | self.different
        self.agreement = len(self.same) / max(len(self.same) + len(self.different), 1)


def _by_parts(diagnoses: Diagnoses) -> Diagnoses:
    """Return the diagnoses under each part of their identifier that has a number: "p 1" of "p 1 b"."""
    pairs = []
    for key, own in diagnoses.items():
        parts = key.split()
        for start, stop in combinations(range(len(parts) + 1), 2):
            if stop - start < len(parts) <= _MOST_PARTS and any(map(str.isdigit, parts[start:stop])):
                pairs += [(" ".join(parts[start:stop]), name) for name in own]
    return group_diagnoses(pairs)


def _round_signatures(outputs: Diagnoses, decimals: int) -> Diagnoses:
    def rounded(signature: str) -> str:
        return " ".join(f"{float(score):.{decimals}f}" for score in signature.split())

    return group_diagnoses((rounded(key), name) for key, own in outputs.items() for name in own)


def _is_beyond_chance(sides: Sequence[tuple[Diagnoses, Diagnoses]], overlap: _Overlap) -> bool:
    """Whether many keys agree in their diagnosis, and not merely because nearly all have the same."""
    if len(overlap.same) < FEWEST_COPIES or overlap.agreement < LEAST_AGREEMENT_OF_COPIES:
        return False
    diagnoses = Counter(name for tested, _ in sides for key in overlap.same for name in tested.get(key, ()))
    return max(diagnoses.values(), default=0) <= _LARGEST_CLASS * diagnoses.total()


def _check_other_traces(pairs: Sequence[tuple[PatientList, PatientList]], log: Log) -> None:
    """Note a doubt if cases under different identifiers seem to be the same."""
    traces = [
        ("part of the identifier", [(_by_parts(tested.diagnoses), used.diagnoses) for tested, used in pairs]),
        ("part of the identifier", [(tested.diagnoses, _by_parts(used.diagnoses)) for tested, used in pairs]),
    ]
    for decimals in (4, 3, 2):  # one side may have been saved with fewer
        own = [
            (_round_signatures(tested.outputs, decimals), _round_signatures(used.outputs, decimals))
            for tested, used in pairs
        ]
        traces.append(("the scores", own))
    for name in dict.fromkeys(name for tested, _ in pairs for name in tested.columns):
        own = [(tested.columns.get(name, {}), used.columns.get(name, {})) for tested, used in pairs]
        traces.append(("another identifier", own))
    for trace, sides in traces:
        overlap = _Overlap(sides, _have_one_diagnosis)
        if _is_beyond_chance(sides, overlap):
            log.note(
                Doubt.SAME_CASES,
                f"At least {counted(len(overlap.same), 'test case')} share {trace} and the diagnosis with a "
                "training or tuning case.",
                in_print=True,
                is_grave=True,
            )
            return


def check_unnamed_cohorts(
    cohorts: Labels, records: Records, tested: Flags, used: Flags, is_selected_by: bool, log: Log
) -> None:
    """Note a doubt if the test shares patients with a cohort whose name does not say its use.

    If `where` selects by these cohorts, and none is named as a test, those that it keeps are the test.
    """
    is_held_out = cohorts.among([is_for_testing(name) for name in cohorts.texts])
    if is_selected_by and not is_held_out.any():
        is_held_out = np.isin(cohorts.codes, cohorts.codes[tested])
    codes, shared = records.identifier.codes, set()
    for test, other in pair_within_parts(records, tested & is_held_out, ~used & ~is_held_out):
        shared |= set(np.intersect1d(codes[test], codes[other & (codes >= 0)]).tolist())
    if shared:
        log.note(
            Doubt.UNMATCHED_PATIENTS,
            f"The test shares {counted(len(shared), 'identifier')} with a cohort that may have served for "
            "training or tuning.",
        )


def _read_training_columns(table: Table) -> Iterator[str]:
    """Yield the keys in each column that is named for training, if they seldom repeat, as identifiers do."""
    for name in filter(is_the_training_set, table.names):
        with suppress(InputError):  # as for lists in its cells; it is reported if the column is used
            column = table.column(name)
            if len(texts := column.distinct().texts) >= max(FEWEST_COPIES, column.present.sum() / 2):
                yield from map(identifier_key, texts)


def check_training_columns(records: Records, tested: Flags, log: Log) -> None:
    """Note a doubt if a column that lists the training patients holds identifiers of the test."""
    if len(np.unique(records.part[tested])) > 1:  # each fold's test is in the other folds' lists
        return
    keys = {
        each.texts[code]
        for each in (records.patient, records.case)
        for code in np.unique(each.codes[tested & (each.codes >= 0)])
    }
    listed_for_training = {key for each in log.tables for key in _read_training_columns(each.table)}
    if shared := len(keys & listed_for_training):
        text = f"A column that is named for training lists {counted(shared, 'identifier')} of the test."
        log.note(Doubt.UNMATCHED_PATIENTS, text)


def match_patients(pairs: Sequence[tuple[PatientList, PatientList]], records: Records, log: Log) -> Matching:
    """Compare each list of test patients with its list of training and tuning patients. Note any doubt."""
    patients = _Overlap(((tested.diagnoses, used.diagnoses) for tested, used in pairs), _could_be_one_patient)
    cases = _Overlap(((tested.cases, used.cases) for tested, used in pairs), _could_be_one_patient)
    # An old list has the same keys as patients and as cases, and suits a table with either.
    by_patient = any(tested.diagnoses or used.diagnoses not in ({}, used.cases) for tested, used in pairs)
    noun, field = ("patient", "diagnoses") if by_patient else ("case", "cases")
    sides = {"test": [each for each, _ in pairs], "training or tuning": [each for _, each in pairs]}
    n_tested, n_used = (len({key for each in own for key in getattr(each, field)}) for own in sides.values())
    for kind, overlap in (("patient", patients), ("case", cases)):
        if overlap.agreement >= _LEAST_AGREEMENT:
            shared = [records.spellings[key] for key in sorted(overlap.keys, key=natural_order)]
            log.note(
                Doubt.SHARED_PATIENTS,
                f"The model was trained or tuned on {counted(len(shared), kind)} of the test too.",
                f"Leave them out: {listed(shared)}.",
                in_print=True,
                is_grave=True,
            )
            return Matching(n_tested, n_used, by_patient)
    _check_other_traces(pairs, log)
    overlap = patients if by_patient else cases
    if recurring := len(overlap.keys):
        log.note(
            Doubt.UNMATCHED_PATIENTS,
            f"The test shares {counted(recurring, 'identifier')} with training or tuning, but not all the "
            "diagnoses agree. The cohorts may be numbered separately.",
        )
    for side, lists in sides.items():
        if any(each.unidentified or not getattr(each, field) for each in lists):
            log.note(
                Doubt.UNMATCHED_PATIENTS,
                f"Some or all of the {side} rows have no {noun} identifier, so they cannot be matched.",
            )
    return Matching(n_tested, n_used, by_patient)
