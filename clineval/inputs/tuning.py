"""Which cohort the choices are made on. Every other is a test of them."""

from collections.abc import Sequence

import numpy as np

from clineval.errors import Answer, InputError
from clineval.inputs.cases import Cases, Flags
from clineval.inputs.cohort_names import beyond_doubt, named_for_tuning
from clineval.inputs.lock import fingerprint
from clineval.inputs.log import Log
from clineval.inputs.questions import question
from clineval.inputs.study import Identities, Tuning
from clineval.labels import chosen_label, counted, listed, quoted
from clineval.options import Options
from clineval.results.doubts import Informs
from clineval.results.lock import Lock

_CHOICES = ("select_by", "recalibrate", "aim")


def _to_choose_on(cohorts: Sequence[str], choices: Sequence[str], log: Log) -> str:
    if len(cohorts) == 1:
        return cohorts[0]
    if (name := beyond_doubt(cohorts)) is None:
        raise question(
            f"{' and '.join(choices)} must choose on one cohort alone, so that the others can test the "
            f"choice. Say which of {quoted(cohorts)} that is, with tune_on.",
            "tune_on",
            *(Answer(f"choose on {name}, and test on the rest", {"tune_on": name}) for name in cohorts),
        )
    log.chosen["tune_on"] = name
    return name


def _of_a_lock(lock: Lock, cases: Cases, rows: dict[str, Flags]) -> str | None:
    """The cohort on which it was made, if this file holds that too."""
    same = (
        name for name in rows if fingerprint(cases.take(rows[name]), lock.model) == lock.made_on.fingerprint
    )
    return next(same, next(iter(named_for_tuning(list(rows))), None))


def _without_shared(name: str, rows: Flags, cases: Cases, identities: Identities, log: Log) -> Flags:
    shared = rows & np.isin(cases.patient, cases.patient[~rows])
    if not shared.any():
        return rows
    count = counted(len(np.unique(cases.patient[shared])), "patient")
    who = listed(dict.fromkeys((identities.patients or ())[origin] for origin in cases.origin[shared]))
    if not (rows & ~shared & (cases.truth >= 0)).any():
        raise InputError(
            f'Every patient of the tuning cohort "{name}" is in another cohort too ({who}), so that none is '
            "a test on new patients. If each cohort numbers its own patients, make patient of both columns, "
            "as in {cohort}-{patient}."
        )
    log.note(
        Informs.WARNING,
        f"The tuning cohort shares {count} with another cohort. A test must be of new patients, so "
        "their cases had no part in any choice.",
        f"Keep each in one cohort: {who}.",
        is_grave=True,
        in_print=True,
    )
    return rows & ~shared


def tuning_of(
    cases: Cases, column: str | None, lock: Lock | None, identities: Identities, options: Options, log: Log
) -> Tuning | None:
    choices = [option for option in _CHOICES if getattr(options, option)]
    if not cases.has_reference or not (choices or lock or options.tune_on):
        return None
    rows = {"": np.ones(len(cases), dtype=bool)}
    if column is not None:
        factor = cases.factors[column]
        rows = {name: own for place, name in enumerate(factor.levels) if (own := factor.codes == place).any()}
    if lock:
        name = _of_a_lock(lock, cases, rows)
        # A study file that made the lock still names its tuning cohort, which a later table need not hold.
        if options.tune_on in rows and options.tune_on != name:
            raise InputError(
                f'tune_on names "{options.tune_on}", whose cases are not those on which the lock was made. '
                "If they are new patients, leave out tune_on. Otherwise leave out that cohort, with where."
            )
        return None if name is None else Tuning(name, rows[name], rows[name])
    if options.tune_on is None:
        name = _to_choose_on(list(rows), choices, log)
    elif column is None:
        raise InputError(
            f'tune_on names the cohort "{options.tune_on}", but there are none. Name their column with '
            "cohort.",
            option="cohort",
        )
    else:
        name = chosen_label("cohort", options.tune_on, list(rows))
    return Tuning(name, rows[name], _without_shared(name, rows[name], cases, identities, log))
