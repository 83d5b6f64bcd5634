"""Options as the flags that a user would type."""

import re
from collections.abc import Iterator, Mapping
from typing import Any


def _typed(option: str, value: Any, key: str = "") -> Iterator[str]:
    if isinstance(value, Mapping):
        for inner, item in value.items():
            mark = "=" if key.endswith(".probabilities") else "."
            yield from _typed(option, item, f"{key}{mark}{inner}" if key else inner)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _typed(option, item, key)
    else:
        text = f"{key}={value}" if key else str(value)
        plain = re.fullmatch(r"[\w.=:/-]+", text)
        yield f"--{option.replace('_', '-')} " + (text if plain else f'"{text}"')


def as_flags(options: Mapping[str, Any]) -> str:
    """
    >>> as_flags({"truth": "Final dx", "readers": ["a", "b"], "probabilities": {"1": "score"}})
    '--truth "Final dx" --readers a --readers b --probabilities 1=score'
    """
    return " ".join(flag for option, value in options.items() for flag in _typed(option, value))
