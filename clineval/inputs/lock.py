"""Find the tuning cohort, on which the choices are made, or read earlier choices from locked.toml.

Every other cohort is a test of those choices. A lock that does not fit this study's model or classes is
refused.
"""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
from pydantic import Field

from clineval.core.cases import Cases, Flags, Rater
from clineval.core.data_files import DataFile, read_data_file
from clineval.core.errors import Answer, InputError
from clineval.core.labels import (
    find_label,
    format_count,
    format_list,
    format_quoted,
    normalise_label,
    resolve_label,
)
from clineval.core.options import Options
from clineval.inputs.asking import ask
from clineval.inputs.log import Log
from clineval.inputs.names import infer_tuning_cohort, list_tuning_cohorts
from clineval.inputs.study import Study, Tuning
from clineval.inputs.tables.files import fingerprint_source
from clineval.results.doubts import Doubt, Informs
from clineval.results.keys import LONE_MODEL
from clineval.results.lock import LOCK_FILE, LOCK_ROLE, PROBABILITY_OUTPUTS, Lock, MadeOn, ModelChoices, Unit
from clineval.results.wording import (
    quote,
    quote_list,
)

Value = TypeVar("Value")

# A model with calls alone may now call a rare class that it never did in tuning, but not often.
_MAX_SHARE_OF_NEW_CALLS = 0.05
_PLACEHOLDER = re.compile(r"\(withheld \w+ \d+\)|Rater \d+")
_CHOOSING_OPTIONS = ("select_by", "recalibrate", "aim")
_MODEL_COLUMN_OPTIONS = ("probabilities", "predicted")


class _LockFile(DataFile):
    """The content of locked.toml: the fields of `Lock`, and their checksum."""

    checksum: str = ""
    model: str
    level: float = Field(ge=0.5, lt=1)
    made_on: MadeOn
    models: dict[str, ModelChoices]
    min_confidence: float | None = None
    families: tuple[dict[str, tuple[str, ...]], ...] = ()


def get_lock_unit(options: Options) -> Unit:
    """Return the unit as a lock records it, where "column" stands for any column that combines rows."""
    if options.unit == "case":
        return "case"
    return "patient" if options.unit == "patient" else "column"


def compute_fingerprint(cases: Cases, model: str) -> str:
    """Return a hash of a model's results on the cases with a diagnosis, by which they are known again.

    It does not depend on the order of the cases, or on the last digits of their scores.
    """
    rater = cases.get_rater(model)
    class_names = np.array(cases.classes)
    entries: list[str] = []
    for run in rater.runs or (rater,):
        rows = run.given & (cases.truth >= 0)
        calls = np.where(run.calls >= 0, class_names[run.calls], "")
        entries += map("{}|{}".format, class_names[cases.truth[rows]], calls[rows])
        mean_top_score = np.nansum(run.top_scores[rows]) / max(rows.sum(), 1)
        entries.append(f"{mean_top_score:.3f}")
    return hashlib.sha256("\n".join(sorted(entries)).encode()).hexdigest()


# The tuning cohort


def find_tuning(study: Study, options: Options, log: Log) -> Tuning | None:
    """Return the cohort on which the choices are made or, under a lock, were made.

    Return None if nothing is chosen, or if the lock was made on cases that this study does not hold.
    """
    choices = [option for option in _CHOOSING_OPTIONS if getattr(options, option)]
    if not study.cases.has_reference or not (choices or study.lock or options.tune_on):
        return None
    masks = _mask_cohorts(study)
    if study.lock:
        name = _find_cohort_of_lock(study.lock, study.cases, masks)
        # A study file that made the lock still names its tuning cohort, which a later table need not hold.
        if options.tune_on in masks and options.tune_on != name:
            raise InputError(
                f'tune_on names "{options.tune_on}", whose cases are not those on which the lock was made. '
                "If they are new patients, leave out tune_on. Otherwise leave out that cohort, with where."
            )
        return None if name is None else Tuning(name, masks[name], masks[name])
    if options.tune_on is None:
        name = _choose_tuning_cohort(list(masks), choices, log)
    elif study.cohort is None:
        raise InputError(
            f'tune_on names the cohort "{options.tune_on}", but there are none. Name their column with '
            "cohort.",
            option="cohort",
        )
    else:
        name = resolve_label("cohort", options.tune_on, list(masks))
    return Tuning(name, masks[name], _drop_shared_patients(name, masks[name], study, log))


def _mask_cohorts(study: Study) -> dict[str, Flags]:
    """Return a mask of each cohort that has cases. A study without cohorts is one, with an empty name."""
    if study.cohort is None:
        return {"": np.ones(len(study.cases), dtype=bool)}
    factor = study.cases.factors[study.cohort]
    masks = {name: factor.codes == code for code, name in enumerate(factor.levels)}
    return {name: mask for name, mask in masks.items() if mask.any()}


def _choose_tuning_cohort(cohorts: Sequence[str], choices: Sequence[str], log: Log) -> str:
    """Return the only cohort, or the one that the names leave no doubt about. Otherwise ask the user."""
    if len(cohorts) == 1:
        return cohorts[0]
    name = infer_tuning_cohort(cohorts)
    if name is None:
        raise ask(
            f"{' and '.join(choices)} must choose on one cohort alone, so that the others can test the "
            f"choice. Say which of {format_quoted(cohorts)} that is, with tune_on.",
            "tune_on",
            *(Answer(f"choose on {cohort}, and test on the rest", {"tune_on": cohort}) for cohort in cohorts),
        )
    log.chosen["tune_on"] = name
    return name


def _find_cohort_of_lock(lock: Lock, cases: Cases, masks: Mapping[str, Flags]) -> str | None:
    """Return the cohort that has the lock's fingerprint, or else the first that is named for tuning."""
    for name, mask in masks.items():
        if compute_fingerprint(cases.take(mask), lock.model) == lock.made_on.fingerprint:
            return name
    named = list_tuning_cohorts(list(masks))
    return named[0] if named else None


def _drop_shared_patients(name: str, rows: Flags, study: Study, log: Log) -> Flags:
    """Return the mask of the tuning cohort without the patients who are in another cohort too."""
    cases = study.cases
    shared = rows & np.isin(cases.patient, cases.patient[~rows])
    if not shared.any():
        return rows
    count = format_count(len(np.unique(cases.patient[shared])), "patient")
    patient_ids = study.identities.patients or ()
    who = format_list(dict.fromkeys(patient_ids[origin] for origin in cases.origin[shared]))
    if not (rows & ~shared & (cases.truth >= 0)).any():
        raise InputError(
            f'Every patient of the tuning cohort "{name}" is in another cohort too ({who}), so that none is '
            "a test on new patients. If each cohort numbers its own patients, make patient of both columns, "
            "as in {cohort}-{patient}."
        )
    log.note(
        Informs.WARNING,
        f"The tuning cohort shares {count} with another cohort. A test must be of new patients, so "
        "their $cases had no part in any choice.",
        f"Keep each in one cohort: {who}.",
        is_grave=True,
        in_print=True,
    )
    return rows & ~shared


# Reading a lock


def resolve_lock_path(path: Path) -> Path:
    """Return the path of the locked file. The option `locked` may name the file, or its folder."""
    return path / LOCK_FILE if path.is_dir() else path


def load_lock(path: Path, cases: Cases, options: Options, log: Log) -> Lock:
    """Read a locked file, check it against this study, and return the lock.

    It has only the models that this study holds, under the study's names for them and for the classes.
    """
    lock = _read_lock_file(resolve_lock_path(path), log)
    _check_options(lock, options)
    models = {model.name: model for model in cases.select_raters("model")}
    lead = _find_lead(lock, list(models), log)
    other_choices = {normalise_label(name): lock.models[name] for name in lock.models if name != lock.model}
    choices_by_model = {lead: lock.lead_choices}
    for name in models:
        if name != lead and normalise_label(name) in other_choices:
            choices_by_model[name] = other_choices[normalise_label(name)]
    for name, choices in choices_by_model.items():
        _check_output(choices, models[name])
        _check_classes(choices, models[name], cases, log)
    _check_runs(lock.lead_choices, models[lead], log)

    class_by_key = {normalise_label(name): name for name in cases.classes}
    return replace(
        lock,
        model=lead,
        models={name: _respell_choices(choices, class_by_key) for name, choices in choices_by_model.items()},
        families=tuple(_respell_families(level, class_by_key) for level in lock.families),
    )


def _read_lock_file(path: Path, log: Log) -> Lock:
    """Read a locked file. Refuse one that is damaged, and note a doubt if it was edited."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. A report writes {LOCK_FILE} when it makes a choice.")
    log.sources.append(fingerprint_source(path, LOCK_ROLE))
    content = read_data_file(_LockFile, "locked file", path)
    lock = Lock(**{field.name: getattr(content, field.name) for field in fields(Lock)})
    faults = []
    for name, choices in lock.models.items():
        faults += [f'for "{name}", {fault}' for fault in _find_faults(choices, lock)]
    if lock.model not in lock.models:
        faults.append(f'it has no choices for its model "{lock.model}"')
    if faults:
        raise InputError(
            f"The locked file {path.name} is damaged: {faults[0]}. Use the one that was written."
        )
    if content.checksum != lock.checksum:
        log.note(
            Doubt.EDITED_LOCK,
            "The locked file was changed after it was written, so its values may not keep its aims.",
            is_grave=True,
            in_print="The locked choices were edited after they were made, so they may not keep their aims.",
        )
    return lock


def _find_faults(choices: ModelChoices, lock: Lock) -> Iterator[str]:
    """Yield a description of each thing that an edit by hand has broken in one model's choices."""
    classes = set(choices.classes)
    recalibration = choices.recalibration
    if recalibration and (set(recalibration.factors) != classes or min(recalibration.factors.values()) < 0):
        yield "its recalibration needs a factor of 0 or more for each class"
    if recalibration and recalibration.power is not None and recalibration.power <= 0:
        yield "its recalibration needs a power above 0"
    if min(choices.expected_shares.values(), default=1) <= 0:
        yield "an expected share must be above 0"
    if choices.differential and set(choices.expected_shares) != classes:
        yield "its differential needs an expected share for each class"
    if not classes.issuperset(choices.class_thresholds):
        yield "it has a threshold for a class that it does not list"
    if len(choices.family_cut_offs) > len(lock.families):
        yield "it has more cut-offs for families than there are levels"
    cut_offs = [cut_off for cut_off in (choices.cut_off, *choices.family_cut_offs) if cut_off]
    if not all(cut_off.value is None or 0 <= cut_off.value <= 1 for cut_off in cut_offs):
        yield "a cut-off must be from 0 to 1"


def _check_options(lock: Lock, options: Options) -> None:
    unit = get_lock_unit(options)
    if unit != lock.made_on.unit:
        raise InputError(
            f"The locked choices were made with one result for each {lock.made_on.unit}, and here there is "
            f"one for each {unit}. Give the same unit as then.",
            option="unit",
        )
    if options.min_confidence not in (None, lock.min_confidence):
        raise InputError(
            "min_confidence would change the locked choices. Leave it out.", option="min_confidence"
        )


def _explain_placeholders(names: Sequence[str]) -> str:
    if any(map(_PLACEHOLDER.fullmatch, names)):
        return f" That name was withheld. The real one is in private/{LOCK_FILE} of the same folder."
    return ""


def _find_lead(lock: Lock, models: Sequence[str], log: Log) -> str:
    """Return this study's name for the lock's leading model, or refuse a study that does not hold it."""
    index = find_label(lock.model, models)
    if index is not None:
        return models[index]
    is_lock_unnamed = lock.model == LONE_MODEL
    is_model_unnamed = list(models) == [LONE_MODEL]
    columns = " ".join(log.columns_used.get(option, "") for option in _MODEL_COLUMN_OPTIONS)
    is_in_columns = re.search(rf"(?<![^\W_]){re.escape(lock.model)}(?![^\W_])", columns, re.IGNORECASE)
    if (is_lock_unnamed and len(models) == 1) or (is_model_unnamed and is_in_columns):
        return models[0]

    if is_lock_unnamed:
        expected = "one unnamed model"
        remedy = "Keep only the one for which they were made."
    else:
        expected = f'the model "{lock.model}"'
        remedy = "If one of them is that model, give it that name, with models or in the column of raters."
    actual = "an unnamed model" if is_model_unnamed else format_quoted(models)
    raise InputError(
        f"The locked choices are for {expected}, and this input holds {actual or 'no model'}. {remedy}"
        + _explain_placeholders([lock.model])
    )


def _check_classes(choices: ModelChoices, model: Rater, cases: Cases, log: Log) -> None:
    """Refuse a model whose classes are not those for which the choices were made."""
    locked_keys = set(map(normalise_label, choices.classes))
    is_locked = np.array([normalise_label(name) in locked_keys for name in cases.classes])
    if model.probabilities is None:
        calls = np.concatenate([run.calls[run.calls >= 0] for run in model.runs or (model,)])
        is_called = np.isin(np.arange(len(cases.classes)), calls)
        new = cases.select_classes(is_called & ~is_locked)
        lacking = []
        if new and np.mean(~is_locked[calls]) <= _MAX_SHARE_OF_NEW_CALLS:
            who = quote("rater", model.name)
            text = f"{who} now predicts {quote_list('label', new)}, as it never did in tuning."
            log.note(Informs.WARNING, text, in_print=True)
            return
    else:
        new = cases.select_classes(model.probabilities.outputs & ~is_locked)
        scored_keys = set(map(normalise_label, cases.select_classes(model.probabilities.outputs)))
        lacking = [name for name in choices.classes if normalise_label(name) not in scored_keys]

    differences = []
    if lacking:
        differences.append(f"lacks {format_quoted(lacking)}")
    if new:
        differences.append(f"has {format_quoted(new)} too")
    if differences:
        raise InputError(
            f'The locked choices were made for other classes: here, "{model.name}" '
            f"{' and '.join(differences)}. If only their names changed, use rename. Otherwise this "
            f"is another model, and needs its own tuning.{_explain_placeholders(lacking)}"
        )


def _check_output(choices: ModelChoices, model: Rater) -> None:
    """Refuse a model that gives another kind of output than it did in tuning."""
    if model.output == choices.output:
        return
    # Rounding may move a row's sum. That matters only where probabilities are rescaled or added.
    are_both_probabilities = model.output in PROBABILITY_OUTPUTS and choices.output in PROBABILITY_OUTPUTS
    if are_both_probabilities and not (choices.recalibration or choices.family_cut_offs):
        return
    message = (
        f'The locked choices are for a model that gives {choices.output}, and here "{model.name}" gives '
        f"{model.output}. Name the same kind of columns, on the same scale."
    )
    if are_both_probabilities:
        message += " Probabilities that do not sum to 1 for each case are one-vs-rest."
    raise InputError(message)


def _check_runs(choices: ModelChoices, model: Rater, log: Log) -> None:
    """Note a doubt if some of the runs that were tuned are not here to be tested."""
    n_runs = max(len(model.runs), 1)
    if n_runs < choices.runs:
        log.note(
            Doubt.UNTESTED_RUNS,
            f"The choices for {quote('rater', model.name)} were made on {format_count(choices.runs, 'run')}, "
            f"and this study has {n_runs:,}. They suit a single run like those, and not the runs' ensemble.",
            in_print=True,
            is_grave=True,
        )


def _respell_classes(names: Sequence[str], class_by_key: Mapping[str, str]) -> tuple[str, ...]:
    """Return the classes as this study spells them, without those that it lacks."""
    return tuple(class_by_key[key] for key in map(normalise_label, names) if key in class_by_key)


def _respell_families(
    level: Mapping[str, Sequence[str]], class_by_key: Mapping[str, str]
) -> dict[str, tuple[str, ...]]:
    return {family: _respell_classes(members, class_by_key) for family, members in level.items()}


def _respell_choices(choices: ModelChoices, class_by_key: Mapping[str, str]) -> ModelChoices:
    def respell_keys(by_class: Mapping[str, Value]) -> dict[str, Value]:
        return {class_by_key.get(normalise_label(name), name): value for name, value in by_class.items()}

    recalibration = choices.recalibration
    if recalibration:
        recalibration = replace(recalibration, factors=respell_keys(recalibration.factors))
    return replace(
        choices,
        classes=tuple(dict.fromkeys(_respell_classes(choices.classes, class_by_key))),
        recalibration=recalibration,
        class_thresholds=respell_keys(choices.class_thresholds),
        expected_shares=respell_keys(choices.expected_shares),
    )
