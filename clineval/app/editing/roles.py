"""Find the role that the options give each column, and edit the options to give it another.

A role is an option's name. That of a model's or a reader's column adds its owner: `predicted:Version 2`.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from typing import Any, NamedTuple

from clineval.app.option_rules import (
    COLUMN_LIST_OPTIONS,
    MODEL_COLUMN_OPTIONS,
    MODEL_NAME_OPTIONS,
    SINGLE_COLUMN_OPTIONS,
)
from clineval.core.errors import InputError
from clineval.core.general_options import ModelColumns
from clineval.core.labels import find_label
from clineval.core.options import Options
from clineval.inputs.layout.columns import match_longer_patterns
from clineval.inputs.layout.derived import split_cut_points
from clineval.inputs.recognition.profile import Profile, find_used_columns
from clineval.inputs.recognition.score_groups import find_score_groups, find_score_labels
from clineval.inputs.tables.table import Table
from clineval.results.keys import LONE_MODEL

CLASS_SCORE = "score"  # a role whose owner is a class: the first model's probability of it
UNUSED = "ignore"
_LIST_ROLES = (*COLUMN_LIST_OPTIONS, UNUSED)

_Models = dict[str, dict[str, Any]]  # for each model, the columns of each of MODEL_COLUMN_OPTIONS


class ColumnRole(NamedTuple):
    """One column, or the columns that hold a score for each class, with their role."""

    selector: str | dict[str, str]  # as an option names them: a name, a pattern, or a column for each class
    names: list[str]
    role: str

    @property
    def title(self) -> str:
        """The name or pattern, or else the first and last columns."""
        return self.selector if isinstance(self.selector, str) else f"{self.names[0]} to {self.names[-1]}"


def split_role(role: str) -> tuple[str, str]:
    """Return a role's option and its owner, which may be empty."""
    option, _, owner = role.partition(":")
    return option, owner


def get_models(options: Mapping[str, Any]) -> _Models:
    """Return a copy of each model's columns, whether the options have `models` or describe a lone model."""
    if options.get("models"):
        return deepcopy(options["models"])
    lone_model = {option: options[option] for option in MODEL_COLUMN_OPTIONS if options.get(option)}
    return {LONE_MODEL: deepcopy(lone_model)} if lone_model else {}


def _replace_models(options: Mapping[str, Any], models: _Models) -> dict[str, Any]:
    """Return the options with these models. One with neither calls nor probabilities is dropped."""
    models = {
        name: columns
        for name, columns in models.items()
        if columns.get("predicted") or columns.get("probabilities")
    }
    dropped = get_models(options).keys() - models.keys()
    edited = {name: value for name, value in options.items() if name not in ("models", *MODEL_COLUMN_OPTIONS)}
    for option in MODEL_NAME_OPTIONS:
        if edited.get(option) in dropped:
            del edited[option]
    if list(models) == [LONE_MODEL]:
        return edited | models[LONE_MODEL]
    return edited | {"models": models}


def find_column_roles(table: Table, options: Mapping[str, Any], validated: Options) -> list[ColumnRole]:
    """Return each column or group of score columns with its role, in the order of the table.

    `validated` holds the same options as `options`.
    """
    roles: dict[str, str] = {}
    for role, name in _list_named_columns(options):
        index = None if "{}" in name else find_label(name, table.names)
        if index is not None:
            roles.setdefault(table.names[index], role)
    groups: dict[str, ColumnRole] = {}
    with suppress(InputError):  # the reading reports it
        for group in _find_score_groups(table, options, validated):
            if groups.keys().isdisjoint(group.names):
                groups |= dict.fromkeys(group.names, group)
    columns = []
    for name in table.names:
        if name not in groups:
            columns.append(ColumnRole(name, [name], roles.get(name, UNUSED)))
        elif groups[name].names[0] == name:
            columns.append(groups[name])
    return columns


def _list_named_columns(options: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield (role, column) for each column that the options name. A column shows its first role."""
    if "truth" in options:
        yield "truth", options["truth"]
    models = get_models(options)
    for model, columns in models.items():
        for option, name in columns.items():
            if isinstance(name, str):
                yield f"{option}:{model}", name
    for index, (model, columns) in enumerate(models.items()):
        if isinstance(columns.get("probabilities"), dict):
            for label, name in columns["probabilities"].items():
                role = f"{CLASS_SCORE}:{label}" if index == 0 else f"probabilities:{model}"
                yield role, name
    aided = options.get("aided", {})
    for reader, name in aided.items():
        yield f"aided:{reader}", name
    for name in (*options.get("readers", ()), *aided):
        yield "readers", name
    for option in SINGLE_COLUMN_OPTIONS:
        if option in options:
            yield option, options[option]
    for subgroup in options.get("by", ()):
        yield "by", _strip_cut_points(subgroup)
    for name in options.get("characteristics", ()):
        yield "characteristics", name


def _strip_cut_points(subgroup: str) -> str:
    return split_cut_points(subgroup)[0]


def _find_score_groups(table: Table, options: Mapping[str, Any], validated: Options) -> Iterator[ColumnRole]:
    """Yield the groups of a column for each class: those in use, and then the others that could be."""
    profile = Profile(table, validated)
    taken = find_used_columns(table, validated)
    candidates = find_score_groups(Profile(table, Options()), Options())
    models = {name: ModelColumns.model_construct(**columns) for name, columns in get_models(options).items()}
    stated: list[tuple[str, Any, set[str]]] = [("truth", options.get("truth"), set())]
    for name, model in models.items():
        of_other_models = match_longer_patterns(model, models.values(), table)
        stated.append((f"probabilities:{name}", model.probabilities, of_other_models))
    for role, selector, excluded in stated:
        if isinstance(selector, str) or any(selector == group.selector for group in candidates):
            names = list(find_score_labels(profile, selector, taken | excluded))
            if len(names) > 1:
                yield ColumnRole(selector, names, role)
    for group in candidates:
        if taken.isdisjoint(group.names):
            yield ColumnRole(group.selector, group.names, UNUSED)


def assign_role(
    options: Mapping[str, Any], all_columns: list[ColumnRole], column: ColumnRole, role: str
) -> dict[str, Any]:
    """Return the options with this role for the column, in place of the one that it had.

    Another column that loses the role becomes ignored, or the next reading might recognise it again.
    """
    option, owner = split_role(role)
    edited = _remove_from_options(options, column)
    models = _remove_from_models(get_models(options), column)
    if option == "rater" and len(models) == 1:  # the column now names the models
        models = {LONE_MODEL: next(iter(models.values()))}

    if option in SINGLE_COLUMN_OPTIONS:
        edited[option] = column.selector
    elif option in _LIST_ROLES:
        edited[option] += column.names
    elif option == "aided":
        edited[option][owner] = column.selector
    elif option == CLASS_SCORE:
        first_model = models.setdefault(next(iter(models), LONE_MODEL), {})
        if not isinstance(first_model.get("probabilities"), dict):
            first_model["probabilities"] = {}
        first_model["probabilities"][owner] = column.selector
    elif option in MODEL_COLUMN_OPTIONS:
        if not owner:
            owner = _find_free_model_name(models, start=2) if models else LONE_MODEL
        models.setdefault(owner, {})[option] = column.selector
    else:
        raise InputError(f'There is no role "{role}".')

    if option not in _LIST_ROLES:
        for other in all_columns:
            if other.role == role and other != column:
                edited[UNUSED] += other.names
    edited = _replace_models(edited, models)
    if LONE_MODEL in edited.get("models", ()):  # it is no longer alone
        return rename_model(edited, LONE_MODEL, "Model 1")
    return edited


def _is_selected(value: object, column: ColumnRole) -> bool:
    """Tell whether an option's value names this column, or one column of this group."""
    if value == column.selector:
        return True
    return isinstance(value, str) and "{}" not in value and find_label(value, column.names) is not None


def _remove_from_options(options: Mapping[str, Any], column: ColumnRole) -> dict[str, Any]:
    """Return the options with no role for the column, except in a model."""
    edited = dict(options)
    for option in SINGLE_COLUMN_OPTIONS:
        if _is_selected(edited.get(option), column):
            del edited[option]
    for option in _LIST_ROLES:
        edited[option] = [
            name
            for name in options.get(option, ())
            if not _is_selected(name, column) and not _is_selected(_strip_cut_points(name), column)
        ]

    readers = list(edited["readers"])
    edited["aided"] = {}
    for reader, aided_column in options.get("aided", {}).items():
        if _is_selected(aided_column, column):
            if find_label(reader, readers) is None:  # a reader who was named in `aided` alone stays a reader
                edited["readers"].append(reader)
        elif not _is_selected(reader, column):
            edited["aided"][reader] = aided_column

    if isinstance(options.get("reader_groups"), dict):
        edited["reader_groups"] = {}
        for group, members in options["reader_groups"].items():
            if remaining := [name for name in members if not _is_selected(name, column)]:
                edited["reader_groups"][group] = remaining
    return edited


def _remove_from_models(models: _Models, column: ColumnRole) -> _Models:
    edited: _Models = {model: {} for model in models}
    for model, columns in models.items():
        for option, selector in columns.items():
            if _is_selected(selector, column):
                continue
            if isinstance(selector, dict):
                selector = {label: name for label, name in selector.items() if not _is_selected(name, column)}
            edited[model][option] = selector
    return edited


def _find_free_model_name(taken: Collection[str], start: int) -> str:
    number = start
    while f"Model {number}" in taken:
        number += 1
    return f"Model {number}"


def rename_model(options: Mapping[str, Any], old: str, new: str) -> dict[str, Any]:
    """Return the options with a model's name changed wherever it occurs. Raise if the name is taken."""
    models = get_models(options)
    if new in models and new != old:
        raise InputError(f'Another model is called "{new}". Choose another name.')
    edited = dict(options)
    for option in MODEL_NAME_OPTIONS:
        if edited.get(option) == old:
            edited[option] = new
    if isinstance(edited.get("ranked"), dict):
        edited["ranked"] = _rename_key(edited["ranked"], old, new)
    return _replace_models(edited, _rename_key(models, old, new))


def _rename_key(mapping: Mapping[str, Any], old: str, new: str) -> dict[str, Any]:
    return {new if key == old else key: value for key, value in mapping.items()}


def withhold_unconfirmed_names(
    edited: Mapping[str, Any], before: Mapping[str, Any], unconfirmed: Collection[str]
) -> dict[str, Any]:
    """Return edited options that state no model under an `unconfirmed` name.

    To state a model would declare its name for print. So such models are left to be recognised again or, if
    the edit is more than recognition could repeat, are numbered.
    """
    options = dict(edited)
    models = edited.get("models", {})
    if not any(name in unconfirmed for name in models):
        return options
    if len(models) > 1 and all(before["models"].get(name) == columns for name, columns in models.items()):
        del options["models"]
        return options
    for number, name in enumerate(models, 1):
        if name in unconfirmed:
            options = rename_model(options, name, _find_free_model_name(options["models"], start=number))
    return options


def assign_cut_points(options: Mapping[str, Any], column: str, points: str) -> dict[str, Any]:
    """Return the options with a numeric subgroup column cut at these points, such as "50,70"."""
    new_subgroup = f"{column}:{points.strip()}" if points.strip() else column
    if _strip_cut_points(new_subgroup) != column:
        raise InputError(f'Cut points are numbers with commas between them, as in 50,70; got "{points}".')
    subgroups = []
    for subgroup in options.get("by", ()):
        is_this_column = find_label(_strip_cut_points(subgroup), [column]) is not None
        subgroups.append(new_subgroup if is_this_column else subgroup)
    return {**options, "by": subgroups}
