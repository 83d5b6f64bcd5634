"""What users are meant to see when their input needs mending, or raises a doubt."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any, NamedTuple

TOO_LITTLE_MEMORY = "This computer has too little memory for so many cases and classes."


class Answer(NamedTuple):
    """One way to read an input that allows several."""

    meaning: str
    options: Mapping[str, Any]  # that say so


@dataclass(frozen=True)
class Problem:
    """One thing to mend. The message names its cause and remedy; the rest says where it is, if known."""

    message: str
    option: str | None = None  # the option at fault, or the one that would mend it
    column: str | None = None
    rows: tuple[int, ...] = ()  # as the user's spreadsheet numbers them
    answers: tuple[Answer, ...] = field(default=(), repr=False, compare=False)  # if it is a question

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
        place = (option, column, tuple(map(int, rows)))
        self.problems = tuple(Problem(each, *place) if isinstance(each, str) else each for each in problems)
        super().__init__(*self.problems)

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0].message
        noun = "questions" if all(problem.answers for problem in self.problems) else "problems"
        return f"{len(self.problems)} {noun}:\n" + "\n".join(f"  - {problem}" for problem in self.problems)


class InputWarning(UserWarning):
    """The input was read, but in a way that may change how the results should be read."""


@contextmanager
def about(option: str | None) -> Iterator[None]:
    """A problem raised within belongs to this option, unless it names another."""
    try:
        yield
    except InputError as error:
        raise InputError(*(replace(each, option=each.option or option) for each in error.problems)) from None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest known name; empty if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f' Did you mean "{by_folded[nearest[0]]}"?' if nearest else ""
