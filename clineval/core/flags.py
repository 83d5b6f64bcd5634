"""Convert between options and the texts that a user types, as flags or in a field on the page."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, get_args, get_origin

from pydantic import BaseModel

from clineval.core.errors import InputError, suggest_nearest
from clineval.core.general_options import RENAME_FILE
from clineval.core.option_group import kinds_of
from clineval.core.options import Options, get_metavar

PUBLISH_SEPARATOR = " | "  # between the texts within one item of `publish`

# The sign of KEY=VALUE. Labels such as =1+1 and >=50 hold one too. Any other can be written \=.
_EQUALS = re.compile(r"(?<=[^\\<>])=")
_SPECIAL_IN_DOUBLE_QUOTES = re.compile(r'["$`]|!(?![= ])|\\(\\|$)')


def parse_flags(params: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that the user typed, as keywords of `load`. Other parameters are passed over."""
    given = {}
    for name, field in Options.model_fields.items():
        value = params.get(name)
        if value is not None and value != ():
            kinds = kinds_of(field.annotation)
            given[name] = _parse_mapping(name, value, kinds) if dict in kinds else value
    return given


def _parse_mapping(name: str, texts: Sequence[str], kinds: Mapping[Any, Any]) -> Any:
    """Return the value of an option that takes KEY=VALUE texts. `kinds` are the types that it may have."""
    if name == "codes":
        return _parse_codes(texts)
    if len(kinds) > 1 and _is_single_value(name, texts):
        return texts[0]
    if name == "rename":
        texts = [f"{RENAME_FILE}={text}" if "=" not in text and "." in text else text for text in texts]
    value_type = get_args(kinds[dict])[1]
    is_numeric = value_type is float or name in ("claims", "excluded")
    pairs = [_split_pair(name, text, is_numeric) for text in texts]
    if isinstance(value_type, type) and issubclass(value_type, BaseModel):
        return _parse_nested(name, pairs, list(value_type.model_fields))
    grouped = _group_by_key(pairs)
    if get_origin(value_type) is tuple:
        return grouped
    return {key: _get_only_value(name, key, values) for key, values in grouped.items()}


def _is_single_value(name: str, texts: Sequence[str]) -> bool:
    """Return whether a flag that takes either was given one pattern, range or name, rather than pairs."""
    is_columns = name == "probabilities" and ("{}" in texts[0] or ":" in texts[0])
    return len(texts) == 1 and (is_columns or not _EQUALS.search(texts[0]))


def _split_pair(name: str, text: str, is_numeric: bool = False) -> tuple[str, str]:
    """Split KEY=VALUE at the first sign or, if the value is a number and so holds none, at the last."""
    signs = list(re.finditer(r"(?<=.)=", text) if is_numeric else _EQUALS.finditer(text))
    if not signs:
        raise InputError(
            f'{_spell_flag(name)} must be {get_metavar(name) or "KEY=VALUE"}, got "{text}".', option=name
        )
    sign = signs[-1] if is_numeric else signs[0]
    key, value = text[: sign.start()], text[sign.end() :]
    return key.replace("\\=", "=").strip(), value.replace("\\=", "=").strip()


def _group_by_key(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for key, value in pairs:
        grouped.setdefault(key, []).append(value)
    return grouped


def _parse_codes(texts: Sequence[str]) -> Any:
    """Return the value of `codes`. Texts without a key are the first table's."""
    pairs = (_split_pair("codes", text) if _EQUALS.search(text) else ("table", text) for text in texts)
    grouped = _group_by_key(pairs)
    return grouped["table"] if list(grouped) == ["table"] else grouped


def _get_only_value(name: str, key: str, values: Sequence[str]) -> str:
    if len(set(values)) > 1:
        raise InputError(
            f'{_spell_flag(name)} gives "{key}" both "{values[0]}" and "{values[-1]}". Keep one.', option=name
        )
    return values[0]


def _parse_nested(
    name: str, pairs: Sequence[tuple[str, str]], fields: list[str]
) -> dict[str, dict[str, Any]]:
    """Parse NAME.FIELD=VALUE. The default field is the first, or the probabilities for a pattern."""
    nested: dict[str, dict[str, Any]] = {}
    for key, value in pairs:
        owner, _, field = key.rpartition(".")
        # A name may hold a point, as in v1.2. A near miss of a field is left for validation to point out.
        if not owner or not suggest_nearest(field, fields):
            owner = key
            field = "probabilities" if "probabilities" in fields and "{}" in value else fields[0]
        nested.setdefault(owner, {}).setdefault(field, []).append(value)
    for owner, parts in nested.items():
        for field, values in parts.items():
            if field == "probabilities":
                parts[field] = _parse_mapping(field, values, kinds_of(str | dict[str, str]))
            else:
                parts[field] = _get_only_value(name, owner, values)
    return nested


def format_flag_values(value: Any, key: str = "") -> Iterator[str]:
    r"""Yield the text that follows each flag of one option. `key` is the path so far within a mapping.

    >>> list(format_flag_values({"GI": ["Colon", "Stomach"], "a=b": "c"}))
    ['GI=Colon', 'GI=Stomach', 'a\\=b=c']
    """
    if isinstance(value, Mapping):
        separator = "=" if key.endswith(".probabilities") else "."
        for inner_key, item in value.items():
            name = _EQUALS.sub(r"\\=", str(inner_key))
            yield from format_flag_values(item, f"{key}{separator}{name}" if key else name)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from format_flag_values(item, key)
    else:
        yield f"{key}={value}" if key else str(value)


def format_flags(options: Mapping[str, Any]) -> str:
    """Return the flags that give these options, quoted for a shell.

    >>> format_flags({"truth": "Final dx", "readers": ["a", "b"], "probabilities": {"1": "score"}})
    '--truth "Final dx" --readers a --readers b --probabilities 1=score'
    """
    return " ".join(
        f"{_spell_flag(name)} {_quote_for_shell(text)}"
        for name, value in options.items()
        for text in format_flag_values(value)
    )


def format_publish_flags(texts: Sequence[str]) -> str:
    """Return one flag that releases all these texts, and one more for each that holds the separator.

    >>> print(format_publish_flags(["Anus", "Ewing sarcoma", "A | B"]))
    --publish "Anus | Ewing sarcoma" --publish "A | B"
    """
    joined = PUBLISH_SEPARATOR.join(text for text in texts if "|" not in text)
    separate = [text for text in texts if "|" in text]
    return format_flags({"publish": [joined, *separate] if joined else separate})


def _spell_flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def _quote_for_shell(text: str) -> str:
    """Quote a text if it needs it, with double quotes where they are safe, since Windows knows no others."""
    if _SPECIAL_IN_DOUBLE_QUOTES.search(text):
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w.=:/-]+", text) else f'"{text}"'
