"""The errors and warnings that users are meant to see, when their input needs mending or raises a doubt."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any, NamedTuple

TOO_LITTLE_MEMORY = "This computer has too little memory for so many cases and classes."


class Answer(NamedTuple):
    """One way to read an input that allows several, and the options that choose it."""

    meaning: str
    options: Mapping[str, Any]


@dataclass(frozen=True)
class Problem:
    """One thing that the user must mend.

    Attributes:
        message: Its cause and its remedy.
        option: The option at fault, or the one that would mend it.
        column: The column at fault, if there is one.
        rows: The rows at fault, as the user's spreadsheet numbers them.
        answers: The ways to read the input, if the problem is a question.
        question: Of a question, the message without its list of answers.
    """

    message: str
    option: str | None = None
    column: str | None = None
    rows: tuple[int, ...] = ()
    answers: tuple[Answer, ...] = field(default=(), repr=False, compare=False)
    question: str = field(default="", repr=False, compare=False)

    def __str__(self) -> str:
        return self.message


class InputError(ValueError):
    """Something in the user's files or options needs mending. `problems` lists each thing.

    >>> InputError("seed must be a whole number.", option="seed").problems
    (Problem(message='seed must be a whole number.', option='seed', column=None, rows=()),)
    """

    def __init__(
        self,
        *problems: Problem | str,
        option: str | None = None,
        column: str | None = None,
        rows: Iterable[int] = (),
    ) -> None:
        row_numbers = tuple(map(int, rows))
        self.problems = tuple(
            Problem(problem, option, column, row_numbers) if isinstance(problem, str) else problem
            for problem in problems
        )
        super().__init__(*self.problems)

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0].message
        noun = "questions" if all(problem.answers for problem in self.problems) else "problems"
        return f"{len(self.problems)} {noun}:\n" + "\n".join(f"  - {problem}" for problem in self.problems)


class InputWarning(UserWarning):
    """The input was read, but in a way that may change how the results should be read."""


@contextmanager
def blame_option(option: str | None) -> Iterator[None]:
    """Attribute each problem that the block raises to this option, unless it names another."""
    try:
        yield
    except InputError as error:
        problems = [replace(problem, option=problem.option or option) for problem in error.problems]
        raise InputError(*problems) from None


def suggest_nearest(name: str, known: Iterable[str]) -> str:
    """Return a sentence, with a leading space, that offers the nearest known name, or "" if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f' Did you mean "{by_folded[nearest[0]]}"?' if nearest else ""
