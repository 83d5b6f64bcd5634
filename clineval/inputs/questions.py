"""Where the input allows more than one reading, the reading stops with a question."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from clineval.errors import Answer, InputError, Problem
from clineval.flag_text import as_flags
from clineval.options import RENAME_FILE
from clineval.validation import one_or_more

_MOST_ANSWERS = 60


def question(text: str, option: str, *answers: Answer, column: str | None = None) -> InputError:
    """Return an error whose message lists the flags to add for each answer, the likeliest first."""
    if len(answers) > _MOST_ANSWERS:  # the last is often "none of these"
        answers = (*answers[: _MOST_ANSWERS - 1], answers[-1])
    lines = [f"    {as_flags(answer.options)}   ({answer.meaning})" for answer in answers]
    message = "\n".join([text, f"  Add {'one of these' if len(answers) > 1 else 'this'}:", *lines])
    return InputError(Problem(message if answers else text, option, column, answers=answers))


def without_answers(problem: Problem) -> str:
    """Return the words of a question, for a screen that offers its answers itself."""
    return problem.message.rpartition("\n  Add ")[0]


def answered(given: Mapping[str, Any], answer: Answer) -> dict[str, Any]:
    """Return the options with an answer added, as its flags would add it."""
    merged = dict(given)
    for name, value in answer.options.items():
        before = given.get(name)
        if name == "rename" and isinstance(before, str | PathLike):
            before = {RENAME_FILE: before}
        if isinstance(value, dict) and isinstance(before, dict) and name != "probabilities":
            merged[name] = before | value
        elif before is not None and name in ("unknown", "abstain", "accept"):
            merged[name] = [*one_or_more(before), *value]
        else:
            merged[name] = value
    return merged
