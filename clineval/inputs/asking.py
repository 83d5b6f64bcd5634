"""Ask the user how to read an input that allows more than one reading, and apply the answer.

To ask is to raise an `InputError` whose problem lists the answers. Each answer is a set of options.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

from clineval.core.errors import Answer, InputError, Problem
from clineval.core.flags import format_flags
from clineval.core.general_options import RENAME_FILE
from clineval.core.validation import ensure_list

_MAX_ANSWERS = 60
_APPENDING_OPTIONS = ("unknown", "abstain", "accept")  # an answer adds to their lists


def ask(text: str, option: str, *answers: Answer, column: str | None = None) -> InputError:
    """Return an error to raise, whose message lists the flags to add for each answer, the likeliest first."""
    if len(answers) > _MAX_ANSWERS:  # the last is often "none of these"
        answers = (*answers[: _MAX_ANSWERS - 1], answers[-1])
    message = _format_with_answers(text, answers, {}) if answers else text
    return InputError(Problem(message, option, column, answers=answers, question=text))


def _format_with_answers(text: str, answers: Sequence[Answer], file_options: Mapping[str, Any]) -> str:
    which = "one of these" if len(answers) > 1 else "this"
    lines = [f"{text}\n  Add {which}:"]
    for answer in answers:
        merged = apply_answer(file_options, answer)
        flags = format_flags({name: merged[name] for name in answer.options})
        lines.append(f"    {flags}   ({answer.meaning})")
    return "\n".join(lines)


def include_file_options(problem: Problem, file_options: Mapping[str, Any]) -> Problem:
    """Return the problem with flags that repeat a study file's values, since a flag replaces those."""
    if not problem.answers:
        return problem
    return replace(problem, message=_format_with_answers(problem.question, problem.answers, file_options))


def strip_answers(problem: Problem) -> str:
    """Return a problem's message without its list of answers, for a screen that offers them itself."""
    return problem.question


def apply_answer(given: Mapping[str, Any], answer: Answer) -> dict[str, Any]:
    """Return the options with an answer added, as its flags would add it."""
    merged = dict(given)
    for name, value in answer.options.items():
        before = given.get(name)
        if name == "rename" and isinstance(before, str | PathLike):
            before = {RENAME_FILE: before}
        if isinstance(value, dict) and isinstance(before, dict) and name != "probabilities":
            merged[name] = before | value
        elif before is not None and name in _APPENDING_OPTIONS:
            merged[name] = [*ensure_list(before), *value]
        else:
            merged[name] = value
    return merged
