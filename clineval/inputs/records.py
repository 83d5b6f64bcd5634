"""Who is in each row of a table: enough to match test cases against other cases, and never published."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from pydantic import Field, ValidationError

from clineval.core.cases import Flags, Ints
from clineval.core.data_files import DataFile
from clineval.core.errors import InputError
from clineval.core.labels import fold_text, normalise_label
from clineval.core.options import Options
from clineval.inputs.layout.derived import POSITION, add_composed_columns
from clineval.inputs.log import Log
from clineval.inputs.names import is_named
from clineval.inputs.recognition.conventions import add_barcode_patients
from clineval.inputs.recognition.pooling import list_output_columns
from clineval.inputs.tables.cell_values import BLANK, Labels
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.splitting import extract_fields
from clineval.inputs.tables.table import Table
from clineval.results.lock import MadeOn

TUNING_PATIENTS = "tuning_patients.json"
Diagnoses = dict[str, list[str]]  # for each key, those of its rows; empty if they have none

_TOKEN = re.compile(r"[0-9]+|[^\W0-9_]+")
_THOUSANDS = re.compile(r"[0-9]{1,3}([,. '][0-9]{3})+")
_NO_IDENTIFIER = re.compile(r"unknown|missing|none|null|n\.a\.|[0-9]([.,][0-9]+)?e\+[0-9]+")

# A case's signature is its highest scores, by which it is known again under another identifier.
_SCORES_IN_SIGNATURE = 3
SIGNATURE_DECIMALS = 4
_NEAR_CERTAIN = 0.95  # a top probability from here up is shared with other cases by chance


def normalise_identifier(text: str) -> str:
    """Return an identifier's key: what stays of it after a spreadsheet has changed it.

    The key is empty if the text names nobody. So is that of 1.23E+15, which has lost its last digits.

    >>> texts = ["000002", "2.0", '="02"', "p-02", "P2", "12,345", "1.23E+15"]
    >>> [normalise_identifier(text) for text in texts]
    ['2', '2', '2', 'p 2', 'p 2', '12345', '']
    """
    folded = fold_text(text)
    if _NO_IDENTIFIER.fullmatch(folded):
        return ""
    if _THOUSANDS.fullmatch(folded):
        folded = "".join(_TOKEN.findall(folded))
    return " ".join(token.lstrip("0") or "0" for token in _TOKEN.findall(folded))


def group_diagnoses(pairs: Iterable[tuple[str, str]]) -> Diagnoses:
    """Gather pairs of key and diagnosis by their key. A pair with no key is skipped."""
    grouped: defaultdict[str, set[str]] = defaultdict(set)
    for key, diagnosis in pairs:
        if key:
            grouped[key].add(diagnosis)
    return {key: sorted(grouped[key] - {""}) for key in sorted(grouped)}


class PatientList(DataFile):
    """The patients and cases in some rows, by their keys, each with its diagnoses.

    It is also the content of private/tuning_patients.json, which lists those behind a lock.
    """

    diagnoses: Diagnoses = Field(default_factory=dict)  # by patient
    cases: Diagnoses = Field(default_factory=dict)
    outputs: Diagnoses = Field(default_factory=dict)  # by the signature of a case's highest scores
    columns: dict[str, Diagnoses] = Field(default_factory=dict)  # by the table's other identifiers
    unidentified: int = 0  # rows with no identifier
    fingerprint: str = ""  # of the lock that it belongs to


def _merge_diagnoses(mappings: Iterable[Diagnoses]) -> Diagnoses:
    pairs = []
    for mapping in mappings:
        for key, diagnoses in mapping.items():
            pairs += [(key, diagnosis) for diagnosis in diagnoses or [""]]
    return group_diagnoses(pairs)


def merge_patient_lists(lists: Sequence[PatientList]) -> PatientList:
    """Join the lists. If only some know their patients, the cases of the others count as unidentified."""
    patients = _merge_diagnoses(part.diagnoses for part in lists)
    unidentified = sum(part.unidentified for part in lists)
    if patients:
        unidentified += sum(len(part.cases) for part in lists if not part.diagnoses)
    columns = {}
    for name in dict.fromkeys(name for part in lists for name in part.columns):
        columns[name] = _merge_diagnoses(part.columns.get(name, {}) for part in lists)
    return PatientList(
        format=1,
        diagnoses=patients,
        cases=_merge_diagnoses(part.cases for part in lists),
        outputs=_merge_diagnoses(part.outputs for part in lists),
        columns=columns,
        unidentified=unidentified,
    )


def read_patient_list(lock_file: Path, made_on: MadeOn) -> PatientList | None:
    """Read the list beside a locked file. Return None if there is none, or if it is of another lock."""
    path = lock_file.parent / "private" / TUNING_PATIENTS
    if not path.is_file():
        path = lock_file.parent / TUNING_PATIENTS
    if not path.is_file():
        return None
    try:
        stored = PatientList.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        raise InputError(
            f"{path} is damaged, or from a newer clineval. Restore it, or move it away.", option="locked"
        ) from None
    if stored.fingerprint:
        return stored if stored.fingerprint == made_on.fingerprint else None
    # The first lists had one mapping, of patients or else of cases, with the identifiers as typed.
    pairs = []
    for identifier, diagnoses in stored.diagnoses.items():
        pairs += [(normalise_identifier(identifier), diagnosis) for diagnosis in diagnoses]
    by_key = group_diagnoses(pairs)
    unidentified = max(made_on.patients - len(stored.diagnoses), 0)
    return PatientList(format=1, diagnoses=by_key, cases=by_key, unidentified=unidentified)


def add_identifier_columns(table: Table, options: Options, log: Log) -> Table:
    """Add the columns that recognition derived from others to a table whose rows it did not see."""
    table = extract_fields(table, log.chosen.get("extract", {}))
    table = add_composed_columns(table, options)
    return add_barcode_patients(table, options, Log())[0]


def select_plain_columns(table: Table, is_wanted: Callable[[str], bool]) -> list[Column]:
    """Return the columns with a wanted name, apart from those with lists or mappings in their cells."""
    columns = [table.column(name) for name in table.names if is_wanted(name)]
    return [column for column in columns if column.holds_plain_values]


class Records:
    """The identifiers, diagnosis and signature of each row of a table, each coded by its key.

    A column that the table lacks is blank throughout.
    """

    def __init__(self, table: Table, options: Options, log: Log) -> None:
        with suppress(InputError):  # then its rows count as having no identifier
            table = add_identifier_columns(table, options, log)
        case_column = options.case if options.unit in ("case", "patient") else options.unit
        other_columns = select_plain_columns(
            table,
            lambda name: is_named(name, "patient", "case") and name not in (options.patient, case_column),
        )
        # Further columns of identifiers, by the key of their name.
        self.other_identifiers = {
            normalise_label(column.name): _recode_by_key(column.to_levels(), normalise_identifier)
            for column in other_columns
        }
        cases = _read_values(table, case_column)
        patients = _read_values(table, options.patient)
        keys = {text: normalise_identifier(text) for text in (*cases.texts, *patients.texts)}
        self.spellings = {key: text for text, key in keys.items()}  # each identifier as it was typed
        self.case = _recode_by_key(cases, keys.get)
        self.patient = _recode_by_key(patients, keys.get)
        self.identifier = self.patient if self.patient.texts else self.case
        truth = _read_values(table, options.truth)
        self.diagnosis = _recode_by_key(truth, normalise_label)
        self.signature = _compute_signatures(table, truth.codes >= 0, options)
        # Each fold and run may split the patients anew. The code is 0 for a row that has neither.
        fold = _number_folds_or_runs(table, "fold", options)
        run = _number_folds_or_runs(table, "run", options)
        self.fold_and_run = fold * (run.max() + 1) + run

    def list_patients(self, rows: Flags) -> PatientList:
        """Return the list of the patients and cases in these rows."""
        return PatientList(
            format=1,
            diagnoses=self._group_diagnoses(self.patient, rows),
            cases=self._group_diagnoses(self.case, rows),
            outputs=self._group_diagnoses(self.signature, rows),
            columns={
                name: self._group_diagnoses(keys, rows) for name, keys in self.other_identifiers.items()
            },
            unidentified=int(np.count_nonzero(self.identifier.codes[rows] < 0)),
        )

    def _group_diagnoses(self, keys: Labels, rows: Flags) -> Diagnoses:
        pairs = np.unique(np.column_stack([keys.codes[rows], self.diagnosis.codes[rows]]), axis=0)
        # A blank has the code -1, and so takes the last entry.
        key_texts = [*keys.texts, ""]
        diagnosis_texts = [*self.diagnosis.texts, ""]
        return group_diagnoses(
            (key_texts[key], diagnosis_texts[diagnosis]) for key, diagnosis in pairs.tolist()
        )


def _make_blank_values(table: Table) -> Labels:
    return Labels([], np.full(len(table), BLANK))


def _read_values(table: Table, name: str | None) -> Labels:
    """Return the values of a column; blank throughout if the table lacks it."""
    if name and name != POSITION and table.has(name):
        return table.column(name).to_levels()
    return _make_blank_values(table)


def _recode_by_key(values: Labels, key: Callable[[str], str | None]) -> Labels:
    """Replace each text by its key. A text without one is blank."""
    return values.relabel([key(text) or BLANK for text in values.texts])


def _number_folds_or_runs(table: Table, option: str, options: Options) -> Ints:
    """Return each row's fold or run as a number from 1, or 0 if it has none.

    The column is also sought by its name, since the selected rows may have had no need of it.
    """
    column = getattr(options, option) or next((name for name in table.names if is_named(name, option)), None)
    return _read_values(table, column).codes + 1


def _compute_signatures(table: Table, has_diagnosis: Flags, options: Options) -> Labels:
    """Return the first model's three highest scores in each row, as text.

    Blank for a row whose top probability is so near 1 that other cases have the same by chance, and for a row
    with no diagnosis, by which copies are told from chance.
    """
    columns = [column.to_numbers_or_none() for column in next(list_output_columns(table, options), [])]
    scores = [numbers for numbers in columns if numbers is not None]
    if len(scores) < _SCORES_IN_SIGNATURE:
        return _make_blank_values(table)
    values = np.nan_to_num(np.column_stack(scores), nan=-np.inf, posinf=np.inf, neginf=-np.inf)
    highest = np.sort(values, axis=1)[:, -_SCORES_IN_SIGNATURE:].round(SIGNATURE_DECIMALS)
    is_near_certain = (highest[:, -1] >= _NEAR_CERTAIN) & (highest[:, -1] <= 1)
    has_signature = np.isfinite(highest).all(axis=1) & ~is_near_certain & has_diagnosis
    distinct, inverse = np.unique(highest[has_signature], axis=0, return_inverse=True)
    codes = np.full(len(table), BLANK)
    codes[has_signature] = inverse.ravel()
    return Labels([" ".join(map(str, row)) for row in distinct.tolist()], codes)
