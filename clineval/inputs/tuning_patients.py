"""Who a lock was tuned on. The list lies in private/, and tells a later table's new patients from those."""

from pathlib import Path

import numpy as np
from pydantic import ValidationError

from clineval.data_files import DataFile
from clineval.errors import InputError
from clineval.inputs.cases import Cases, Flags
from clineval.inputs.lock import lock_path
from clineval.inputs.log import Log
from clineval.inputs.study import Identities, Study, Tuning
from clineval.labels import counted, listed

TUNING_PATIENTS = "tuning_patients.json"
# Where each quarter numbers its patients anew, the same numbers come back with other diagnoses.
_LEAST_AGREEMENT = 0.9


class _Patients(DataFile):
    diagnoses: dict[str, list[str]]  # by identifier


def _diagnoses(cases: Cases, rows: Flags, identities: Identities) -> dict[str, list[str]]:
    names, found = identities.patients or identities.cases, dict[str, set[str]]()
    for origin, truth in zip(cases.origin[rows].tolist(), cases.truth[rows].tolist(), strict=True):
        if names and names[origin] and truth >= 0:
            found.setdefault(names[origin], set()).add(cases.classes[truth])
    return {name: sorted(each) for name, each in sorted(found.items())}


def tuning_patients(study: Study) -> bytes | None:
    """None where the cases have no identifiers."""
    diagnoses = study.tuning and _diagnoses(study.cases, study.tuning.rows, study.identities)
    return _Patients(format=1, diagnoses=diagnoses).model_dump_json().encode() if diagnoses else None


def has_tuning_patients(
    lock: Path, cases: Cases, tuning: Tuning | None, identities: Identities, log: Log
) -> bool:
    """Outside the tuning cohort itself. It cannot be known of a lock that was passed on without private/."""
    folder = lock_path(lock).parent
    path = next(filter(Path.is_file, (folder / "private" / TUNING_PATIENTS, folder / TUNING_PATIENTS)), None)
    if path is None:
        return False
    try:
        then = _Patients.model_validate_json(path.read_bytes()).diagnoses
    except (OSError, ValidationError):
        raise InputError(
            f"{path} is damaged, or from a newer clineval. Restore it, or move it away.", option="locked"
        ) from None
    now = _diagnoses(cases, ~tuning.all_rows if tuning else np.ones(len(cases), dtype=bool), identities)
    known = [name for name in now if name in then]
    same = [name for name in known if set(now[name]) & set(then[name])]
    if not same or len(same) < _LEAST_AGREEMENT * len(known):
        return False
    log.warn(
        f"The locked choices were made on {counted(len(same), 'patient')} of this study too, who cannot test "
        "them.",
        f"Leave them out: {listed(same)}.",
        is_grave=True,
    )
    return True
