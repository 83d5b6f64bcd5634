"""Turn options from any source into `Options`, and say in plain words what is wrong with them."""

import re
from collections.abc import Iterable, Mapping
from numbers import Real
from os import PathLike
from textwrap import shorten
from typing import Any, get_args

from pydantic import ValidationError

from clineval.core.errors import InputError, Problem, suggest_nearest
from clineval.core.general_options import RENAME_FILE, ModelColumns
from clineval.core.option_group import kinds_of
from clineval.core.options import NOT_TOGETHER, Options
from clineval.questions.checklist.options import ChecklistAnswer

_MODELS_WITH_RATER = (
    "The rater column names the models: leave out models, and choose the leading one with lead."
)
# Our words for the first word of the type of a Pydantic error, and for the bounds in its context.
_TYPE_WORDS = {
    "string": "text",
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "bool": "true or false",
    "path": "the path of a file",
    "tuple": "a list",
    "dict": "a mapping (KEY=VALUE)",
    "model": "text or a mapping",
}
_BOUND_WORDS = {"gt": "above", "ge": "at least", "lt": "under", "le": "at most"}
_UNION_MEMBER = re.compile(r"str|[\w-]+\[.*\]")  # a union adds each type that it tried to an error's location
_MAX_VALUE_WIDTH = 80


def validate_options(raw: Mapping[str, Any]) -> Options:
    """Return the checked options, or raise with all that is wrong with them. None means not given."""
    fields = Options.model_fields
    given = {name: value for name, value in raw.items() if value is not None or name not in fields}
    if isinstance(given.get("where"), Mapping):
        given["where"] = _format_conditions(given["where"])
    if isinstance(given.get("rename"), str | PathLike):
        given["rename"] = {RENAME_FILE: given["rename"]}
    if isinstance(given.get("families"), Mapping):
        given["families"] = _flatten_families(given["families"])
    if isinstance(given.get("claims"), Mapping):
        given["claims"] = {key: _restore_last_zero(value) for key, value in given["claims"].items()}
    for name, value in given.items():
        if name in fields:
            given[name] = _coerce(value, fields[name].annotation)
    try:
        options = Options.model_validate(given)
    except ValidationError as failure:
        raise InputError(*_describe_errors(failure)) from None
    _check_compatible(options)
    return options


def dump_options(options: Options) -> dict[str, Any]:
    """Return the stated options as the text, numbers, lists and mappings that a study file holds."""
    return options.model_dump(mode="json", exclude_unset=True, exclude_none=True)


def normalise_number(text: str) -> str:
    """Return a number such as 0,8 or 80% or %80 as Python reads it, and any other text as it is.

    1,250 could mean two things, so it is left to be refused.
    """
    digits = text.strip().strip("%").strip()
    if not re.fullmatch(r"[+-]?\d*[.,]?\d+", digits) or re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        return text
    return digits.replace(",", ".") + ("e-2" if "%" in text else "")


def ensure_list(value: Any) -> list[Any]:
    """Return the items of something that may be given as one item or as a list."""
    return list(value) if isinstance(value, list | tuple) else [value]


def _coerce(value: Any, annotation: Any) -> Any:
    """Convert what is plainly meant: a number to a label, and one item or an array to a list."""
    kinds = kinds_of(annotation)
    if dict in kinds and hasattr(value, "items"):
        return {_coerce(key, str): _coerce(item, get_args(kinds[dict])[1]) for key, item in value.items()}
    if tuple in kinds and not isinstance(value, Mapping):
        items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        return [_coerce(item, get_args(kinds[tuple])[0]) for item in items]
    if ModelColumns in kinds and isinstance(value, Mapping):
        return {key: _coerce(item, str | dict[str, str]) for key, item in value.items()}
    if getattr(value, "ndim", None) == 0:  # a NumPy scalar
        value = value.item()
    if str in kinds and isinstance(value, PathLike | Real):
        return str(value)
    if float in kinds and isinstance(value, str):
        return normalise_number(value)
    return value


def _restore_last_zero(claim: Any) -> Any:
    """Write 0.8 as "0.80". Python drops the last zero, and a claim of 0.8 would hold from 0.75 to 0.85."""
    return f"{claim}0" if isinstance(claim, Real) and re.fullmatch(r"-?[01]\.\d", str(claim)) else claim


def _format_conditions(where: Mapping[Any, Any]) -> list[str]:
    """Return a COLUMN=VALUE text for each value that the mapping keeps. None keeps the blank cells."""
    conditions = []
    for column, given in where.items():
        values = _coerce(given, tuple[str, ...])
        if not values:
            raise InputError(f'where must give "{column}" a value to keep, got none.', option="where")
        conditions += [f"{column}={'' if value is None else value}" for value in values]
    return conditions


def _flatten_families(families: Mapping[Any, Any]) -> dict[Any, list[Any]]:
    """Return each family's members. A family that is written within another becomes a member of it."""
    flat: dict[Any, list[Any]] = {}
    for name, members in families.items():
        for member in ensure_list(members):
            inner = _flatten_families(member) if isinstance(member, Mapping) else {}
            flat.setdefault(name, []).extend(_coerce(list(member) if inner else member, tuple[str, ...]))
            for inner_name, inner_members in inner.items():
                flat.setdefault(inner_name, []).extend(inner_members)
    return flat


def _check_compatible(options: Options) -> None:
    problems = []
    for name, others in NOT_TOGETHER.items():
        for other in others:
            if getattr(options, name) and getattr(options, other):
                advice = (
                    _MODELS_WITH_RATER if (name, other) == ("models", "rater") else "Leave one of them out."
                )
                problems.append(Problem(f"{name} cannot be used together with {other}. {advice}", name))
    if problems:
        raise InputError(*problems)


def _describe_errors(failure: ValidationError) -> list[Problem]:
    """Return Pydantic's errors in plain words: first the unknown keys, and then one for each wrong value."""
    errors = failure.errors()
    paths = [_extract_key_path(error) for error in errors]
    problems = []
    requirements: dict[tuple[str, str], list[str]] = {}
    for path, error in zip(paths, errors, strict=True):
        if error["type"] == "extra_forbidden":
            problems.append(Problem(_describe_unknown_key(path), path[0]))
        # Of the types of a union, the one that got furthest is the one that was meant.
        elif not any(len(other) > len(path) and other[: len(path)] == path for other in paths):
            value = f'"{error["input"]}"' if isinstance(error["input"], str) else repr(error["input"])
            key = (".".join(path), shorten(value, _MAX_VALUE_WIDTH))
            requirements.setdefault(key, []).append(_describe_requirement(error))
    for (name, value), alternatives in requirements.items():
        message = f"{name} must {' or '.join(dict.fromkeys(alternatives))}, got {value}."
        problems.append(Problem(message, name.partition(".")[0]))
    return problems


def _extract_key_path(error: Mapping[str, Any]) -> list[str]:
    return [part for part in error["loc"] if isinstance(part, str) and not _UNION_MEMBER.fullmatch(part)]


def _describe_requirement(error: Mapping[str, Any]) -> str:
    """Return the words that follow "must", such as "be at least 1"."""
    context = error.get("ctx", {})
    if error["type"] == "value_error":
        return str(context["error"])
    if error["type"] == "literal_error":
        return "be " + str(context["expected"]).replace("'", '"')
    for bound, words in _BOUND_WORDS.items():
        if bound in context:
            return f"be {words} {context[bound]:,}".removesuffix(".0")
    return f"be {_TYPE_WORDS.get(error['type'].split('_')[0], 'of another kind')}"


def _describe_unknown_key(path: list[str]) -> str:
    if len(path) == 1:
        return f'There is no option "{path[0]}".{suggest_nearest(path[0], Options.model_fields)}'
    known = list((ModelColumns if path[0] == "models" else ChecklistAnswer).model_fields)
    hint = suggest_nearest(path[-1], known) or f" Its keys are {', '.join(known)}."
    if path[-1] in Options.model_fields:
        hint += f" The option {path[-1]} must stand above any [section] of a study file."
    return f'{".".join(path[:-1])} has no key "{path[-1]}".{hint}'
