"""The rows of a table as records of who they are, by which test cases are matched against others."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from clineval.errors import InputError
from clineval.inputs.cases import Flags, Ints
from clineval.inputs.layout.derived import POSITION
from clineval.inputs.log import Log
from clineval.inputs.names import is_named
from clineval.inputs.patient_list import Diagnoses, PatientList, group_diagnoses, identifier_key
from clineval.inputs.recognition.splits import output_columns
from clineval.inputs.sharing import add_identifier_columns
from clineval.inputs.tables.column import BLANK, Labels
from clineval.inputs.tables.table import Table
from clineval.labels import label_key
from clineval.options import Options

_SCORES_IN_SIGNATURE = 3
# Signatures that are equal by chance often have different diagnoses, and those of copies never do.
FEWEST_COPIES, LEAST_AGREEMENT_OF_COPIES = 10, 0.95


def _blank(table: Table) -> Labels:
    return Labels([], np.full(len(table), BLANK))


def _values(table: Table, name: str | None) -> Labels:
    return table.column(name).distinct() if name and name != POSITION and table.has(name) else _blank(table)


def _part_column(table: Table, kind: str, options: Options) -> str | None:
    """Return the column of the fold or run. The selected rows may have had no need of it."""
    return getattr(options, kind) or next((name for name in table.names if is_named(name, kind)), None)


def _other_identifiers(table: Table, taken: Collection[str | None]) -> dict[str, Labels]:
    """Return the columns that are named as identifiers, and that the study does not use as such."""
    others = {}
    for name in table.names:
        if is_named(name, "patient", "case") and name not in taken and table.column(name).holds_plain_values:
            found = table.column(name).distinct()
            others[label_key(name)] = found.relabel([identifier_key(text) or BLANK for text in found.texts])
    return others


def _signatures(table: Table, has_diagnosis: Flags, options: Options) -> Labels:
    """Return the first model's three highest scores in each row, as text.

    Blank for a row whose top probability is so near 1 that other cases have the same by chance.
    """
    columns = next(output_columns(table, options), [])
    scores = [each for each in (column.numbers_or_none() for column in columns) if each is not None]
    if len(scores) < _SCORES_IN_SIGNATURE:
        return _blank(table)
    values = np.nan_to_num(np.column_stack(scores), nan=-np.inf, posinf=np.inf, neginf=-np.inf)
    highest = np.sort(values, axis=1)[:, -_SCORES_IN_SIGNATURE:].round(4)
    is_telling = np.isfinite(highest).all(axis=1) & ~((highest[:, -1] >= 0.95) & (highest[:, -1] <= 1))
    is_telling &= has_diagnosis  # by which copies are told from chance
    distinct, places = np.unique(highest[is_telling], axis=0, return_inverse=True)
    codes = np.full(len(table), BLANK)
    codes[is_telling] = places.ravel()
    return Labels([" ".join(map(str, row)) for row in distinct.tolist()], codes)


@dataclass(frozen=True, eq=False)
class Records:
    """Each field has an entry for each row. A column that the table lacks is blank throughout."""

    patient: Labels
    case: Labels
    others: Mapping[str, Labels]  # further columns of identifiers, by the key of their name
    signature: Labels
    diagnosis: Labels
    part: Ints  # the fold and run, each of which may split the patients anew
    spellings: Mapping[str, str]  # each identifier's key to the identifier as it was typed

    @classmethod
    def read(cls, table: Table, options: Options, log: Log) -> Self:
        with suppress(InputError):  # then its rows count as having no identifier
            table = add_identifier_columns(table, options, log)
        unit = None if options.unit in ("case", "patient") else options.unit
        truth = _values(table, options.truth)
        fold, run = (_values(table, _part_column(table, kind, options)).codes + 1 for kind in ("fold", "run"))
        patient, case = (_values(table, name) for name in (options.patient, unit or options.case))
        keys = {text: identifier_key(text) for text in (*case.texts, *patient.texts)}
        return cls(
            patient.relabel([keys[text] or BLANK for text in patient.texts]),
            case.relabel([keys[text] or BLANK for text in case.texts]),
            _other_identifiers(table, {options.patient, unit or options.case}),
            _signatures(table, truth.codes >= 0, options),
            truth.relabel([label_key(text) or BLANK for text in truth.texts]),
            fold * (run.max() + 1) + run,
            {key: text for text, key in keys.items()},
        )

    @property
    def identifier(self) -> Labels:
        """The patient or, without one, the case."""
        return self.patient if self.patient.texts else self.case

    def _by_key(self, keys: Labels, rows: Flags) -> Diagnoses:
        pairs = np.unique(np.column_stack([keys.codes[rows], self.diagnosis.codes[rows]]), axis=0)
        names, diagnoses = [*keys.texts, ""], [*self.diagnosis.texts, ""]
        return group_diagnoses((names[key], diagnoses[diagnosis]) for key, diagnosis in pairs.tolist())

    def list_patients(self, rows: Flags) -> PatientList:
        return PatientList(
            format=1,
            diagnoses=self._by_key(self.patient, rows),
            cases=self._by_key(self.case, rows),
            outputs=self._by_key(self.signature, rows),
            columns={name: self._by_key(keys, rows) for name, keys in self.others.items()},
            unidentified=int(np.count_nonzero(self.identifier.codes[rows] < 0)),
        )
