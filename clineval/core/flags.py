"""Options from the texts that a user typed: as flags, or as the lines of a field on the page."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args, get_origin

from pydantic import BaseModel

from clineval.core.errors import InputError, did_you_mean
from clineval.core.general_options import RENAME_FILE
from clineval.core.option_group import kinds_of
from clineval.core.options import Options, get_metavar


def given_options(params: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the user typed, as keywords of `load`. Other parameters are passed over."""
    given = {}
    for name, field in Options.model_fields.items():
        if (value := params.get(name)) is not None and value != ():
            kinds = kinds_of(field.annotation)
            given[name] = _from_pairs(name, value, kinds) if dict in kinds else value
    return given


def _is_plain(name: str, texts: Sequence[str]) -> bool:
    """Whether a flag that takes either was given one pattern, range or name, rather than pairs."""
    is_columns = name == "probabilities" and ("{}" in texts[0] or ":" in texts[0])
    return len(texts) == 1 and (is_columns or not FIRST_SIGN.search(texts[0]))


def _pair(name: str, text: str, numeric: bool = False) -> tuple[str, str]:
    signs = list(re.finditer(r"(?<=.)=", text) if numeric else FIRST_SIGN.finditer(text))
    if not signs:
        raise InputError(
            f'--{name.replace("_", "-")} must be {get_metavar(name) or "KEY=VALUE"}, got "{text}".',
            option=name,
        )
    sign = signs[-1 if numeric else 0]
    return text[: sign.start()].replace("\\=", "=").strip(), text[sign.end() :].replace("\\=", "=").strip()


def _from_pairs(name: str, texts: Sequence[str], kinds: Mapping[Any, Any]) -> Any:
    held = get_args(kinds[dict])[1]
    numeric = held is float or name in ("claims", "excluded")
    if name == "codes":
        return _codes(texts)
    if len(kinds) > 1 and _is_plain(name, texts):
        return texts[0]
    if name == "rename":
        texts = [f"{RENAME_FILE}={text}" if "=" not in text and "." in text else text for text in texts]
    pairs = [_pair(name, text, numeric) for text in texts]
    if isinstance(held, type) and issubclass(held, BaseModel):
        return _nested(name, pairs, list(held.model_fields))
    grouped: dict[str, list[str]] = {}
    for key, value in pairs:
        grouped.setdefault(key, []).append(value)
    if get_origin(held) is tuple:
        return grouped
    return {key: _only(name, key, values) for key, values in grouped.items()}


def _codes(texts: Sequence[str]) -> Any:
    """Those without a key are the first table's."""
    grouped: dict[str, list[str]] = {}
    for text in texts:
        key, value = _pair("codes", text) if FIRST_SIGN.search(text) else ("table", text)
        grouped.setdefault(key, []).append(value)
    return grouped["table"] if list(grouped) == ["table"] else grouped


def _only(name: str, key: str, values: Sequence[str]) -> str:
    if len(set(values)) > 1:
        raise InputError(
            f'--{name.replace("_", "-")} gives "{key}" both "{values[0]}" and "{values[-1]}". Keep one.',
            option=name,
        )
    return values[0]


def _nested(name: str, pairs: Sequence[tuple[str, str]], fields: list[str]) -> dict[str, dict[str, Any]]:
    """NAME.FIELD=VALUE. Without a field it is the first, or the probabilities for a pattern."""
    grouped: dict[str, dict[str, list[str]]] = {}
    for key, value in pairs:
        owner, _, field = key.rpartition(".")
        # A name may hold a point, as in v1.2; a near miss of a field is left for `validated` to point out.
        if not owner or not did_you_mean(field, fields):
            owner, field = key, "probabilities" if "probabilities" in fields and "{}" in value else fields[0]
        grouped.setdefault(owner, {}).setdefault(field, []).append(value)
    either = kinds_of(str | dict[str, str])
    return {
        owner: {
            field: _from_pairs(field, values, either)
            if field == "probabilities"
            else _only(name, owner, values)
            for field, values in parts.items()
        }
        for owner, parts in grouped.items()
    }


# Labels such as =1+1 and >=50 hold the sign too. Any other can be written \=.
FIRST_SIGN = re.compile(r"(?<=[^\\<>])=")

BETWEEN_TEXTS = " | "  # within one item of `publish`

_LIVE_IN_DOUBLE_QUOTES = re.compile(r'["$`]|!(?![= ])|\\(\\|$)')


def typed_texts(value: Any, key: str = "") -> Iterator[str]:
    r"""What follows each flag of one option.

    >>> list(typed_texts({"GI": ["Colon", "Stomach"], "a=b": "c"}))
    ['GI=Colon', 'GI=Stomach', 'a\\=b=c']
    """
    if isinstance(value, Mapping):
        for inner, item in value.items():
            mark = "=" if key.endswith(".probabilities") else "."
            name = FIRST_SIGN.sub(r"\\=", str(inner))
            yield from typed_texts(item, f"{key}{mark}{name}" if key else name)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from typed_texts(item, key)
    else:
        yield f"{key}={value}" if key else str(value)


def _flag(option: str, text: str) -> str:
    if _LIVE_IN_DOUBLE_QUOTES.search(text):
        text = shlex.quote(text)
    elif not re.fullmatch(r"[\w.=:/-]+", text):
        text = f'"{text}"'  # which Windows understands too
    return f"--{option.replace('_', '-')} {text}"


def publish_flags(texts: Sequence[str]) -> str:
    """Return one flag that releases all these texts, and one more for each that holds the separator.

    >>> print(publish_flags(["Anus", "Ewing sarcoma", "A | B"]))
    --publish "Anus | Ewing sarcoma" --publish "A | B"
    """
    joined = BETWEEN_TEXTS.join(text for text in texts if "|" not in text)
    return as_flags({"publish": [*filter(None, [joined]), *(text for text in texts if "|" in text)]})


def as_flags(options: Mapping[str, Any]) -> str:
    """
    >>> as_flags({"truth": "Final dx", "readers": ["a", "b"], "probabilities": {"1": "score"}})
    '--truth "Final dx" --readers a --readers b --probabilities 1=score'
    """
    return " ".join(_flag(option, text) for option, value in options.items() for text in typed_texts(value))
