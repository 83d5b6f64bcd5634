"""What each column is taken for, and the options that give it another role.

A role is an option's name. Those of a model or a reader add whose it is, as in `predicted:Version 2`.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from itertools import count
from typing import Any, NamedTuple

from clineval.errors import InputError
from clineval.inputs.layout.derived import cut_points
from clineval.inputs.layout.score_columns import fit_better_elsewhere
from clineval.inputs.recognition.profile import Profile, spoken_for
from clineval.inputs.recognition.score_groups import labels_of, score_groups
from clineval.inputs.tables.table import Table
from clineval.labels import find_label
from clineval.options import ModelColumns, Options
from clineval.results.keys import LONE_MODEL

OF_ONE_COLUMN = (
    *("truth", "case", "patient", "cohort", "rater", "fold", "run", "count", "class_column", "referred_by"),
)
OF_SEVERAL = ("readers", "by", "characteristics")
OF_A_MODEL = ("predicted", "probabilities", "confidence")
SCORE_OF = "score"  # with a class: the first model's probability of it
UNUSED = "ignore"

Wanted = str | dict[str, str]


class Entry(NamedTuple):
    """One column, or the columns that hold a score for each class."""

    wanted: Wanted  # as an option names it
    names: list[str]
    role: str

    @property
    def title(self) -> str:
        return self.wanted if isinstance(self.wanted, str) else f"{self.names[0]} to {self.names[-1]}"


def models_of(options: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    lone = {name: options[name] for name in OF_A_MODEL if options.get(name)}
    return deepcopy(options.get("models") or ({LONE_MODEL: lone} if lone else {}))


def _with_models(options: Mapping[str, Any], models: dict[str, dict[str, Any]]) -> dict[str, Any]:
    models = {name: own for name, own in models.items() if own.get("predicted") or own.get("probabilities")}
    rest = {name: value for name, value in options.items() if name not in ("models", *OF_A_MODEL)}
    for name in ("lead", "aided_by"):
        if rest.get(name) in models_of(options).keys() - models.keys():
            del rest[name]
    return rest | (models[LONE_MODEL] if list(models) == [LONE_MODEL] else {"models": models})


def _named(options: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each role with the column that the options give it."""
    models = models_of(options)
    yield from ((role, options[role]) for role in OF_ONE_COLUMN[:1] if role in options)
    for model, own in models.items():
        yield from ((f"{part}:{model}", name) for part, name in own.items() if isinstance(name, str))
    for model, own in models.items():
        scores = own.get("probabilities")
        for label, name in scores.items() if isinstance(scores, dict) else ():
            yield f"{SCORE_OF}:{label}" if model == next(iter(models)) else f"probabilities:{model}", name
    yield from ((f"aided:{reader}", name) for reader, name in options.get("aided", {}).items())
    yield from (("readers", name) for name in (*options.get("readers", ()), *options.get("aided", ())))
    yield from ((role, options[role]) for role in OF_ONE_COLUMN[1:] if role in options)
    yield from (("by", cut_points(name)[0]) for name in options.get("by", ()))
    yield from (("characteristics", name) for name in options.get("characteristics", ()))


def _groups(table: Table, options: Mapping[str, Any], checked: Options) -> Iterator[Entry]:
    """Those in use, and then the others that could be."""
    profile, taken = Profile(table, checked), spoken_for(table, checked)
    found = score_groups(Profile(table, Options()), Options())
    models = {name: ModelColumns.model_construct(**own) for name, own in models_of(options).items()}
    stated = [("truth", options.get("truth"), set[str]())]
    stated += [
        (f"probabilities:{name}", own.probabilities, fit_better_elsewhere(own, models.values(), table))
        for name, own in models.items()
    ]
    for role, wanted, others in stated:
        if isinstance(wanted, str) or any(wanted == each.wanted for each in found):
            assert wanted is not None
            if len(names := list(labels_of(profile, wanted, taken | others))) > 1:
                yield Entry(wanted, names, role)
    yield from (Entry(each.wanted, each.names, UNUSED) for each in found if taken.isdisjoint(each.names))


def entries(table: Table, options: Mapping[str, Any], checked: Options) -> list[Entry]:
    """In the order of the table. `checked` are the same options, as `Options`."""
    roles: dict[str, str] = {}
    for role, name in _named(options):
        if "{}" not in name and (place := find_label(name, table.names)) is not None:
            roles.setdefault(table.names[place], role)
    grouped: dict[str, Entry] = {}
    with suppress(InputError):  # the reading reports it
        for group in _groups(table, options, checked):
            if grouped.keys().isdisjoint(group.names):
                grouped |= dict.fromkeys(group.names, group)
    return [
        grouped.get(name) or Entry(name, [name], roles.get(name, UNUSED))
        for name in table.names
        if name not in grouped or grouped[name].names[0] == name
    ]


def _released(options: Mapping[str, Any], entry: Entry) -> dict[str, Any]:
    """With no role for the entry."""

    def is_it(name: object) -> bool:
        return name == entry.wanted or (
            isinstance(name, str) and "{}" not in name and find_label(name, entry.names) is not None
        )

    new = {name: value for name, value in options.items() if not (name in OF_ONE_COLUMN and is_it(value))}
    for name in (*OF_SEVERAL, UNUSED):
        new[name] = [each for each in new.get(name, ()) if not is_it(each) and not is_it(cut_points(each)[0])]
    aided = new.get("aided", {})
    # A reader who is named in `aided` alone stays a reader.
    kept = [name for name in aided if is_it(aided[name]) and find_label(name, new["readers"]) is None]
    new["readers"] += kept
    new["aided"] = {one: other for one, other in aided.items() if not (is_it(one) or is_it(other))}
    if isinstance(groups := new.get("reader_groups"), dict):
        members = {group: [name for name in own if not is_it(name)] for group, own in groups.items()}
        new["reader_groups"] = {group: own for group, own in members.items() if own}
    return new | {
        "models": {
            model: {
                part: {label: name for label, name in value.items() if not is_it(name)}
                if isinstance(value, dict)
                else value
                for part, value in own.items()
                if not is_it(value)
            }
            for model, own in models_of(options).items()
        }
    }


def with_role(options: Mapping[str, Any], every: list[Entry], entry: Entry, role: str) -> dict[str, Any]:
    """A column that loses its role is ignored, or the next reading might recognise it again."""
    new, (option, _, owner) = _released(options, entry), role.partition(":")
    models, wanted = new.pop("models"), entry.wanted
    if option == "rater" and len(models) == 1:  # the column now names the models
        models = {LONE_MODEL: next(iter(models.values()))}
    if option in OF_ONE_COLUMN:
        new[option] = wanted
    elif option in (*OF_SEVERAL, UNUSED):
        new[option] += entry.names
    elif option == "aided":
        new[option][owner] = wanted
    elif option == SCORE_OF:
        first = models.setdefault(next(iter(models), LONE_MODEL), {})
        scores = first.get("probabilities")
        first["probabilities"] = (scores if isinstance(scores, dict) else {}) | {owner: wanted}
    elif option in OF_A_MODEL:
        free = (name for place in range(2, len(models) + 3) if (name := f"Model {place}") not in models)
        models.setdefault(owner or (next(free) if models else LONE_MODEL), {})[option] = wanted
    else:
        raise InputError(f'There is no role "{role}".')
    if option not in (*OF_SEVERAL, UNUSED):
        new[UNUSED] += [name for each in every if each.role == role and each != entry for name in each.names]
    new = _with_models({**new, "models": models_of(options)}, models)
    return with_model_named(new, LONE_MODEL, "Model 1") if LONE_MODEL in new.get("models", ()) else new


def with_model_named(options: Mapping[str, Any], old: str, name: str) -> dict[str, Any]:
    models = models_of(options)
    if name in models and name != old:
        raise InputError(f'Another model is called "{name}". Choose another name.')
    new = {
        key: name if key in ("lead", "aided_by") and value == old else value for key, value in options.items()
    }
    if isinstance(ranked := new.get("ranked"), dict):
        new["ranked"] = {name if key == old else key: value for key, value in ranked.items()}
    return _with_models(new, {name if key == old else key: own for key, own in models.items()})


def as_stated(
    edited: Mapping[str, Any], before: Mapping[str, Any], unconfirmed: Collection[str]
) -> dict[str, Any]:
    """After an edit, state all that was recognised, so that nothing else changes under the user's hands.

    To state a model would declare its name for print. So the `unconfirmed` ones are left to be recognised
    again or, if the edit is more than recognition could repeat, are numbered.
    """
    new, models = dict(edited), edited.get("models", {})
    if not any(name in unconfirmed for name in models):
        return new
    if len(models) > 1 and all(before["models"].get(name) == own for name, own in models.items()):
        del new["models"]
        return new
    for name in (name for name in models if name in unconfirmed):
        free = (f"Model {place}" for place in count(list(models).index(name) + 1))
        new = with_model_named(new, name, next(each for each in free if each not in new["models"]))
    return new


def with_cut_points(options: Mapping[str, Any], column: str, points: str) -> dict[str, Any]:
    written = f"{column}:{points.strip()}" if points.strip() else column
    if cut_points(written)[0] != column:
        raise InputError(f'Cut points are numbers with commas between them, as in 50,70; got "{points}".')
    by = [
        written if find_label(cut_points(each)[0], [column]) == 0 else each for each in options.get("by", ())
    ]
    return {**options, "by": by}
