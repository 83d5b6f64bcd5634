"""Options from any source become `Options`, and what is wrong with them is said in plain words."""

import re
from collections.abc import Iterable, Mapping
from numbers import Real
from os import PathLike
from textwrap import shorten
from typing import Any, get_args

from pydantic import ValidationError

from clineval.core.errors import InputError, Problem, did_you_mean
from clineval.core.general_options import RENAME_FILE, ModelColumns
from clineval.core.option_group import kinds_of
from clineval.core.options import NOT_TOGETHER, Options
from clineval.questions.checklist.options import ChecklistAnswer

_INSTEAD = {
    (
        "models",
        "rater",
    ): "The rater column names the models: leave out models, and choose the leading one with lead."
}
_KINDS = {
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
_BOUNDS = {"gt": "above", "ge": "at least", "lt": "under", "le": "at most"}


def plain_number(text: str) -> str:
    """0,8 and 80% and %80 as Python reads them. 1,250 could mean two things, and is left to be refused."""
    digits = text.strip().strip("%").strip()
    if not re.fullmatch(r"[+-]?\d*[.,]?\d+", digits) or re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        return text
    return digits.replace(",", ".") + ("e-2" if "%" in text else "")


def one_or_more(value: Any) -> list[Any]:
    """The items of something that may be given as one item or as a list."""
    return list(value) if isinstance(value, list | tuple) else [value]


def _coerced(value: Any, annotation: Any) -> Any:
    """Allow what is plainly meant: a number as a label, one item as a list, an array as a list."""
    kinds = kinds_of(annotation)
    if dict in kinds and hasattr(value, "items"):
        return {_coerced(key, str): _coerced(item, get_args(kinds[dict])[1]) for key, item in value.items()}
    if tuple in kinds and not isinstance(value, Mapping):
        several = isinstance(value, Iterable) and not isinstance(value, str)
        return [_coerced(item, get_args(kinds[tuple])[0]) for item in (value if several else [value])]
    if ModelColumns in kinds and isinstance(value, Mapping):
        return {key: _coerced(item, str | dict[str, str]) for key, item in value.items()}
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if str in kinds and isinstance(value, PathLike | Real):
        return str(value)
    if float in kinds and isinstance(value, str):
        return plain_number(value)
    return value


def _claimed(value: Any) -> Any:
    """Python drops the last zero of 0.80, and a claim of 0.8 would hold from 0.75 to 0.85."""
    return f"{value}0" if isinstance(value, Real) and re.fullmatch(r"-?[01]\.\d", str(value)) else value


def _conditions(where: Mapping[Any, Any]) -> list[str]:
    if empty := [column for column, values in where.items() if not _coerced(values, tuple[str, ...])]:
        raise InputError(f'where must give "{empty[0]}" a value to keep, got none.', option="where")
    return [
        f"{column}={'' if value is None else value}"
        for column, values in where.items()
        for value in _coerced(values, tuple[str, ...])
    ]


def _flat(families: Mapping[Any, Any]) -> dict[Any, list[Any]]:
    """Families written within families become members of them."""
    flat: dict[Any, list[Any]] = {}
    for name, members in families.items():
        for member in one_or_more(members):
            inner = _flat(member) if isinstance(member, Mapping) else {}
            flat.setdefault(name, []).extend(_coerced(list(member) if inner else member, tuple[str, ...]))
            for family, own in inner.items():
                flat.setdefault(family, []).extend(own)
    return flat


def _problems(failure: ValidationError) -> list[Problem]:
    """Pydantic's errors in plain words."""
    # A union adds the name of each type that it tried.
    errors = [
        (
            [
                part
                for part in error["loc"]
                if isinstance(part, str) and not re.fullmatch(r"str|[\w-]+\[.*\]", part)
            ],
            error,
        )
        for error in failure.errors()
    ]
    problems = [
        Problem(_unknown(path), path[0]) for path, error in errors if error["type"] == "extra_forbidden"
    ]
    wanted: dict[tuple[str, str], list[str]] = {}
    for path, error in errors:
        # Of the types of a union, the one that got furthest is the one that was meant.
        outdone = any(len(other) > len(path) and other[: len(path)] == path for other, _ in errors)
        if error["type"] != "extra_forbidden" and not outdone:
            got = f'"{error["input"]}"' if isinstance(error["input"], str) else repr(error["input"])
            wanted.setdefault((".".join(path), shorten(got, 80)), []).append(_wanted(error))
    return problems + [
        Problem(f"{name} must {' or '.join(dict.fromkeys(ways))}, got {got}.", name.partition(".")[0])
        for (name, got), ways in wanted.items()
    ]


def _wanted(error: Mapping[str, Any]) -> str:
    context, kind = error.get("ctx", {}), error["type"]
    if kind == "value_error":
        return str(context["error"])
    if kind == "literal_error":
        return "be " + str(context["expected"]).replace("'", '"')
    if bounds := [f"{words} {context[bound]:,}" for bound, words in _BOUNDS.items() if bound in context]:
        return f"be {bounds[0].removesuffix('.0')}"
    return f"be {_KINDS.get(kind.split('_')[0], 'of another kind')}"


def _unknown(path: list[str]) -> str:
    if len(path) == 1:
        return f'There is no option "{path[0]}".{did_you_mean(path[0], Options.model_fields)}'
    known = list((ModelColumns if path[0] == "models" else ChecklistAnswer).model_fields)
    hint = did_you_mean(path[-1], known) or f" Its keys are {', '.join(known)}."
    if path[-1] in Options.model_fields:
        hint += f" The option {path[-1]} must stand above any [section] of a study file."
    return f'{".".join(path[:-1])} has no key "{path[-1]}".{hint}'


def validated(raw: Mapping[str, Any]) -> Options:
    """Check options from any source, and report all that is wrong with them at once. None means not given."""
    fields = Options.model_fields
    given = {name: value for name, value in raw.items() if value is not None or name not in fields}
    if isinstance(given.get("where"), Mapping):
        given["where"] = _conditions(given["where"])
    if isinstance(given.get("rename"), str | PathLike):
        given["rename"] = {RENAME_FILE: given["rename"]}
    if isinstance(given.get("families"), Mapping):
        given["families"] = _flat(given["families"])
    if isinstance(given.get("claims"), Mapping):
        given["claims"] = {key: _claimed(value) for key, value in given["claims"].items()}
    try:
        options = Options.model_validate(
            {
                name: _coerced(value, fields[name].annotation) if name in fields else value
                for name, value in given.items()
            }
        )
    except ValidationError as failure:
        raise InputError(*_problems(failure)) from None
    if clashes := [
        Problem(
            f"{name} cannot be used together with {other}. "
            + _INSTEAD.get((name, other), "Leave one of them out."),
            name,
        )
        for name, others in NOT_TOGETHER.items()
        for other in others
        if getattr(options, name) and getattr(options, other)
    ]:
        raise InputError(*clashes)
    return options


def plain(options: Options) -> dict[str, Any]:
    """Those that were stated, as the text, numbers, lists and mappings that a study file holds."""
    return options.model_dump(mode="json", exclude_unset=True, exclude_none=True)
