"""Where the input allows more than one reading, the reading stops with a question."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from clineval.errors import Answer, InputError, Problem

MOST_ANSWERS = 8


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


def question(text: str, option: str, *answers: Answer, column: str | None = None) -> InputError:
    """Its message lists the flags to add for each answer. `init` offers the answers on a terminal."""
    shown = answers[:MOST_ANSWERS]
    lines = [f"    {as_flags(answer.options)}   ({answer.meaning})" for answer in shown]
    message = "\n".join([text, f"  Add {'one of these' if len(shown) > 1 else 'this'}:", *lines])
    return InputError(Problem(message if shown else text, option, column, answers=shown))


def without_answers(problem: Problem) -> str:
    return "\n".join(problem.message.split("\n")[: -len(problem.answers) - 1])
