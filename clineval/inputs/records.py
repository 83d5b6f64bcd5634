"""The rows of a table as records of who they are, by which test cases are matched against others."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from clineval.errors import InputError
from clineval.inputs.cases import Flags
from clineval.inputs.layout.derived import POSITION
from clineval.inputs.log import Log
from clineval.inputs.names import is_named
from clineval.inputs.patient_list import Diagnoses, PatientList, group_diagnoses, identifier_key
from clineval.inputs.recognition.splits import output_columns
from clineval.inputs.sharing import add_identifier_columns
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.label_codes import BLANK, Labels
from clineval.inputs.tables.table import Table
from clineval.labels import label_key
from clineval.options import Options

_SCORES_IN_SIGNATURE = 3
# Signatures that are equal by chance often have different diagnoses, and those of copies never do.
FEWEST_COPIES, LEAST_AGREEMENT_OF_COPIES = 10, 0.95


def plain_columns(table: Table, is_wanted: Callable[[str], bool]) -> list[Column]:
    """Return the columns with a wanted name, apart from those with lists or mappings in their cells."""
    return [each for each in map(table.column, filter(is_wanted, table.names)) if each.holds_plain_values]


def _values(table: Table, name: str | None) -> Labels:
    """Return the values of a column; blank throughout if the table lacks it."""
    is_there = name and name != POSITION and table.has(name)
    return table.column(str(name)).distinct() if is_there else Labels([], np.full(len(table), BLANK))


def _by_key(found: Labels, key: Callable[[str], str | None]) -> Labels:
    """Replace each text by its key. A text without one is blank."""
    return found.relabel([key(text) or BLANK for text in found.texts])


def _part_column(table: Table, kind: str, options: Options) -> str | None:
    """Return the column of the fold or run. The selected rows may have had no need of it."""
    return getattr(options, kind) or next((name for name in table.names if is_named(name, kind)), None)


def _signatures(table: Table, has_diagnosis: Flags, options: Options) -> Labels:
    """Return the first model's three highest scores in each row, as text.

    Blank for a row whose top probability is so near 1 that other cases have the same by chance.
    """
    columns = next(output_columns(table, options), [])
    scores = [each for each in (column.numbers_or_none() for column in columns) if each is not None]
    if len(scores) < _SCORES_IN_SIGNATURE:
        return _values(table, None)
    values = np.nan_to_num(np.column_stack(scores), nan=-np.inf, posinf=np.inf, neginf=-np.inf)
    highest = np.sort(values, axis=1)[:, -_SCORES_IN_SIGNATURE:].round(4)
    is_telling = np.isfinite(highest).all(axis=1) & ~((highest[:, -1] >= 0.95) & (highest[:, -1] <= 1))
    is_telling &= has_diagnosis  # by which copies are told from chance
    distinct, places = np.unique(highest[is_telling], axis=0, return_inverse=True)
    codes = np.full(len(table), BLANK)
    codes[is_telling] = places.ravel()
    return Labels([" ".join(map(str, row)) for row in distinct.tolist()], codes)


class Records:
    """Who is in each row of a table. A column that the table lacks is blank throughout."""

    def __init__(self, table: Table, options: Options, log: Log) -> None:
        with suppress(InputError):  # then its rows count as having no identifier
            table = add_identifier_columns(table, options, log)
        case = options.case if options.unit in ("case", "patient") else options.unit
        others = plain_columns(
            table, lambda name: is_named(name, "patient", "case") and name not in (options.patient, case)
        )
        # Further columns of identifiers, by the key of their name.
        self.others = {label_key(each.name): _by_key(each.distinct(), identifier_key) for each in others}
        cases, patients = _values(table, case), _values(table, options.patient)
        keys = {text: identifier_key(text) for text in (*cases.texts, *patients.texts)}
        self.spellings = {key: text for text, key in keys.items()}  # each identifier as it was typed
        self.case, self.patient = _by_key(cases, keys.get), _by_key(patients, keys.get)
        self.identifier = self.patient if self.patient.texts else self.case
        truth = _values(table, options.truth)
        self.diagnosis = _by_key(truth, label_key)
        self.signature = _signatures(table, truth.codes >= 0, options)
        fold, run = (_values(table, _part_column(table, kind, options)).codes + 1 for kind in ("fold", "run"))
        self.part = fold * (run.max() + 1) + run  # each fold and run may split the patients anew

    def _diagnoses(self, keys: Labels, rows: Flags) -> Diagnoses:
        pairs = np.unique(np.column_stack([keys.codes[rows], self.diagnosis.codes[rows]]), axis=0)
        names, diagnoses = [*keys.texts, ""], [*self.diagnosis.texts, ""]
        return group_diagnoses((names[key], diagnoses[diagnosis]) for key, diagnosis in pairs.tolist())

    def list_patients(self, rows: Flags) -> PatientList:
        return PatientList(
            format=1,
            diagnoses=self._diagnoses(self.patient, rows),
            cases=self._diagnoses(self.case, rows),
            outputs=self._diagnoses(self.signature, rows),
            columns={name: self._diagnoses(keys, rows) for name, keys in self.others.items()},
            unidentified=int(np.count_nonzero(self.identifier.codes[rows] < 0)),
        )
