"""Options as the flags that a user would type."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

# Labels such as =1+1 and >=50 hold the sign too. Any other can be written \=.
FIRST_SIGN = re.compile(r"(?<=[^\\<>])=")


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
    return f"--{option.replace('_', '-')} " + (text if re.fullmatch(r"[\w.=:/-]+", text) else f'"{text}"')


def as_flags(options: Mapping[str, Any]) -> str:
    """
    >>> as_flags({"truth": "Final dx", "readers": ["a", "b"], "probabilities": {"1": "score"}})
    '--truth "Final dx" --readers a --readers b --probabilities 1=score'
    """
    return " ".join(_flag(option, text) for option, value in options.items() for text in typed_texts(value))
