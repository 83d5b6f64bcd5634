"""Who is in some rows of a table: enough to know them again, and never published."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from pydantic import Field, ValidationError

from clineval.data_files import DataFile
from clineval.errors import InputError
from clineval.labels import fold
from clineval.results.lock import MadeOn

TUNING_PATIENTS = "tuning_patients.json"
Diagnoses = dict[str, list[str]]  # for each key, those of its rows; empty if they have none

_TOKEN = re.compile(r"[0-9]+|[^\W0-9_]+")
_THOUSANDS = re.compile(r"[0-9]{1,3}([,. '][0-9]{3})+")
_NO_IDENTIFIER = re.compile(r"unknown|missing|none|null|n\.a\.|[0-9]([.,][0-9]+)?e\+[0-9]+")


def identifier_key(text: str) -> str:
    """Return what stays of an identifier after a spreadsheet has changed it; empty if it names nobody.

    A long number that was saved as 1.23E+15 has lost its last digits.

    >>> [identifier_key(text) for text in ("000002", "2.0", '="02"', "p-02", "P2", "12,345", "1.23E+15")]
    ['2', '2', '2', 'p 2', 'p 2', '12345', '']
    """
    plain = fold(text)
    if _NO_IDENTIFIER.fullmatch(plain):
        return ""
    if _THOUSANDS.fullmatch(plain):
        plain = "".join(_TOKEN.findall(plain))
    return " ".join(token.lstrip("0") or "0" for token in _TOKEN.findall(plain))


def group_diagnoses(pairs: Iterable[tuple[str, str]]) -> Diagnoses:
    """Gather pairs of key and diagnosis by their key. A pair with no key is passed over."""
    grouped: defaultdict[str, set[str]] = defaultdict(set)
    for key, diagnosis in pairs:
        if key:
            grouped[key].add(diagnosis)
    return {key: sorted(grouped[key] - {""}) for key in sorted(grouped)}


class PatientList(DataFile):
    """Also the content of private/tuning_patients.json, which lists those behind a lock."""

    diagnoses: Diagnoses = Field(default_factory=dict)  # by patient
    cases: Diagnoses = Field(default_factory=dict)
    outputs: Diagnoses = Field(default_factory=dict)  # by the signature of a case's highest scores
    columns: dict[str, Diagnoses] = Field(default_factory=dict)  # by the table's other identifiers
    unidentified: int = 0  # rows with no identifier
    fingerprint: str = ""  # of the lock that it belongs to


def merge_lists(lists: Sequence[PatientList]) -> PatientList:
    """Join the lists. If only some know their patients, the cases of the others count as unidentified."""

    def merged(parts: Iterable[Diagnoses]) -> Diagnoses:
        return group_diagnoses((key, name) for part in parts for key in part for name in part[key] or [""])

    patients = merged(each.diagnoses for each in lists)
    columns = dict.fromkeys(name for each in lists for name in each.columns)
    unidentified = sum(each.unidentified for each in lists)
    unidentified += sum(len(each.cases) for each in lists if patients and not each.diagnoses)
    return PatientList(
        format=1,
        diagnoses=patients,
        cases=merged(each.cases for each in lists),
        outputs=merged(each.outputs for each in lists),
        columns={name: merged(each.columns.get(name, {}) for each in lists) for name in columns},
        unidentified=unidentified,
    )


def read_patient_list(lock_file: Path, made_on: MadeOn) -> PatientList | None:
    """Read the list beside a locked file. Return None if there is none, or if it is of another lock."""
    places = (lock_file.parent / "private" / TUNING_PATIENTS, lock_file.parent / TUNING_PATIENTS)
    if (path := next(filter(Path.is_file, places), None)) is None:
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
    typed = stored.diagnoses
    keyed = group_diagnoses((identifier_key(name), each) for name in typed for each in typed[name])
    unidentified = max(made_on.patients - len(typed), 0)
    return PatientList(format=1, diagnoses=keyed, cases=keyed, unidentified=unidentified)
