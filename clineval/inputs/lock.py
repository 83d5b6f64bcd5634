"""Read locked.toml, and refuse one that does not fit the model or the classes of this study."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
from pydantic import Field

from clineval.data_files import DataFile, read
from clineval.errors import InputError
from clineval.inputs.cases import Cases, Rater
from clineval.inputs.log import Log
from clineval.inputs.tables.files import file_source
from clineval.labels import counted, find_label, label_key, quoted
from clineval.options import Options
from clineval.results.doubts import Doubt, Informs
from clineval.results.keys import LONE_MODEL
from clineval.results.lock import LOCK_FILE, LOCK_ROLE, PROBABILITIES, Lock, MadeOn, ModelChoices, Unit
from clineval.results.quotes import quote, quotes

Value = TypeVar("Value")

# A model with calls alone may now call a rare class that it never did in tuning, but not often.
_MOST_NEW_CALLS = 0.05
_PLACEHOLDER = re.compile(r"\(withheld \w+ \d+\)|Rater \d+")


class _LockFile(DataFile):
    checksum: str = ""
    model: str
    level: float = Field(ge=0.5, lt=1)
    made_on: MadeOn
    models: dict[str, ModelChoices]
    min_confidence: float | None = None
    families: tuple[dict[str, tuple[str, ...]], ...] = ()


def unit_of(options: Options) -> Unit:
    return "case" if options.unit == "case" else "patient" if options.unit == "patient" else "column"


def fingerprint(cases: Cases, model: str) -> str:
    """Of a model's results on the cases with a diagnosis, whatever their order or their last digits."""
    rater, names = cases.rater(model), np.array(cases.classes)
    entries: list[str] = []
    for run in rater.runs or (rater,):
        rows, calls = run.given & (cases.truth >= 0), np.where(run.calls >= 0, names[run.calls], "")
        entries += map("{}|{}".format, names[cases.truth[rows]], calls[rows])
        entries.append(f"{np.nansum(run.highest[rows]) / max(rows.sum(), 1):.3f}")
    return hashlib.sha256("\n".join(sorted(entries)).encode()).hexdigest()


def _faults(choices: ModelChoices, lock: Lock) -> Iterator[str]:
    """What an edit by hand may have broken."""
    classes, recalibration = set(choices.classes), choices.recalibration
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
    cut_offs = (each.value or 0 for each in (choices.cut_off, *choices.family_cut_offs) if each)
    if not all(0 <= value <= 1 for value in cut_offs):
        yield "a cut-off must be from 0 to 1"


def lock_path(path: Path) -> Path:
    """The option may name the file, or its folder."""
    return path / LOCK_FILE if path.is_dir() else path


def _read(path: Path, log: Log) -> Lock:
    if not path.is_file():
        raise InputError(f"There is no file {path}. A report writes {LOCK_FILE} when it makes a choice.")
    log.sources.append(file_source(path, LOCK_ROLE))
    content = read(_LockFile, "locked file", path)
    lock = Lock(**{each.name: getattr(content, each.name) for each in fields(Lock)})
    faults = [f'for "{name}", {fault}' for name, each in lock.models.items() for fault in _faults(each, lock)]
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


def _hint(names: Sequence[str]) -> str:
    if any(map(_PLACEHOLDER.fullmatch, names)):
        return f" That name was withheld. The real one is in private/{LOCK_FILE} of the same folder."
    return ""


def _lead_here(lock: Lock, models: Sequence[str], log: Log) -> str:
    if (place := find_label(lock.model, models)) is not None:
        return models[place]
    columns = " ".join(log.columns_used.get(option, "") for option in ("probabilities", "predicted"))
    is_named = re.search(rf"(?<![^\W_]){re.escape(lock.model)}(?![^\W_])", columns, re.IGNORECASE)
    if len(models) == 1 and (lock.model == LONE_MODEL or (models[0] == LONE_MODEL and is_named)):
        return models[0]
    remedy = "If one of them is that model, give it that name, with models or in the column of raters."
    if lock.model == LONE_MODEL:
        remedy = "Keep only the one for which they were made."
    found = "an unnamed model" if list(models) == [LONE_MODEL] else quoted(models) or "no model"
    whose = "one unnamed model" if lock.model == LONE_MODEL else f'the model "{lock.model}"'
    raise InputError(
        f"The locked choices are for {whose}, and this input holds {found}. {remedy}{_hint([lock.model])}"
    )


def _check_classes(choices: ModelChoices, model: Rater, cases: Cases, log: Log) -> None:
    known = np.array([label_key(name) in map(label_key, choices.classes) for name in cases.classes])
    if model.probabilities is None:
        calls = np.concatenate([run.calls[run.calls >= 0] for run in model.runs or (model,)])
        new, lacking = cases.classes_where(~known & np.isin(np.arange(len(known)), calls)), []
        if new and np.mean(~known[calls]) <= _MOST_NEW_CALLS:
            who = quote("rater", model.name)
            text = f"{who} now predicts {quotes('label', new)}, as it never did in tuning."
            log.note(Informs.WARNING, text, in_print=True)
            return
    else:
        new, scored = (cases.classes_where(model.probabilities.outputs & each) for each in (~known, known))
        lacking = [name for name in choices.classes if label_key(name) not in map(label_key, scored)]
    if new or lacking:
        parts = [f"lacks {quoted(lacking)}" if lacking else "", f"has {quoted(new)} too" if new else ""]
        raise InputError(
            f'The locked choices were made for other classes: here, "{model.name}" '
            f"{' and '.join(filter(None, parts))}. If only their names changed, use rename. Otherwise this "
            f"is another model, and needs its own tuning.{_hint(lacking)}"
        )


def _check_output(choices: ModelChoices, model: Rater) -> None:
    # Rounding may move a row's sum. That matters only where probabilities are rescaled or added.
    are_alike = {model.output, choices.output} <= set(PROBABILITIES)
    if model.output != choices.output and (not are_alike or choices.recalibration or choices.family_cut_offs):
        sums = " Probabilities that do not sum to 1 for each case are one-vs-rest." if are_alike else ""
        raise InputError(
            f'The locked choices are for a model that gives {choices.output}, and here "{model.name}" gives '
            f"{model.output}. Name the same kind of columns, on the same scale.{sums}"
        )


def _check_runs(choices: ModelChoices, model: Rater, log: Log) -> None:
    """Raise a doubt if some of the runs that were tuned are not here to be tested."""
    runs = max(len(model.runs), 1)
    if runs < choices.runs:
        log.note(
            Doubt.UNTESTED_RUNS,
            f"The choices for {quote('rater', model.name)} were made on {counted(choices.runs, 'run')}, and "
            f"this study has {runs:,}. They suit a single run like those, and not the runs' ensemble.",
            in_print=True,
            is_grave=True,
        )


def _in_names_of(own: Mapping[str, str], choices: ModelChoices) -> ModelChoices:
    """Respell the classes as this study does. `own` has its classes by their keys."""

    def renamed(values: Mapping[str, Value]) -> dict[str, Value]:
        return {own.get(label_key(name), name): value for name, value in values.items()}

    recalibration = choices.recalibration
    return replace(
        choices,
        classes=tuple(name for name in renamed(dict.fromkeys(choices.classes)) if name in own.values()),
        recalibration=recalibration and replace(recalibration, factors=renamed(recalibration.factors)),
        class_thresholds=renamed(choices.class_thresholds),
        expected_shares=renamed(choices.expected_shares),
    )


def fitted_lock(path: Path, cases: Cases, options: Options, log: Log) -> Lock:
    """With the models that this study holds, under its own names for them and for the classes."""
    lock, models = _read(lock_path(path), log), {each.name: each for each in cases.with_role("model")}
    if unit_of(options) != lock.made_on.unit:
        raise InputError(
            f"The locked choices were made with one result for each {lock.made_on.unit}, and here there is "
            f"one for each {unit_of(options)}. Give the same unit as then.",
            option="unit",
        )
    if options.min_confidence not in (None, lock.min_confidence):
        raise InputError(
            "min_confidence would change the locked choices. Leave it out.", option="min_confidence"
        )
    lead = _lead_here(lock, list(models), log)
    by_key = {label_key(name): each for name, each in lock.models.items() if name != lock.model}
    kept = {lead: lock.of_lead} | {
        name: by_key[label_key(name)] for name in models if name != lead and label_key(name) in by_key
    }
    for name, choices in kept.items():
        _check_output(choices, models[name])
        _check_classes(choices, models[name], cases, log)
    _check_runs(lock.of_lead, models[lead], log)
    own = {label_key(name): name for name in cases.classes}
    families = tuple(
        {
            family: tuple(own[label_key(name)] for name in members if label_key(name) in own)
            for family, members in level.items()
        }
        for level in lock.families
    )
    in_own_names = {name: _in_names_of(own, each) for name, each in kept.items()}
    return replace(lock, model=lead, models=in_own_names, families=families)
