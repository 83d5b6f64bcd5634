"""Where the input allows more than one reading, the reading stops with a question."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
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
    message = _with_flags(text, answers, {}) if answers else text
    return InputError(Problem(message, option, column, answers=answers))


def _with_flags(text: str, answers: Sequence[Answer], written: Mapping[str, Any]) -> str:
    lines = [text, f"  Add {'one of these' if len(answers) > 1 else 'this'}:"]
    for answer in answers:
        merged = answered(written, answer)
        lines.append(f"    {as_flags({name: merged[name] for name in answer.options})}   ({answer.meaning})")
    return "\n".join(lines)


def include_written(problem: Problem, written: Mapping[str, Any]) -> Problem:
    """Return the problem with flags that repeat a study file's values, since a flag replaces those."""
    if not problem.answers:
        return problem
    return replace(problem, message=_with_flags(without_answers(problem), problem.answers, written))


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
