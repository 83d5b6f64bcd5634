"""Options as the flags that a user would type."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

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
