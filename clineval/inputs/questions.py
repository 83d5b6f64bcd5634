"""Where the input allows more than one reading, the reading stops with a question."""

from clineval.errors import Answer, InputError, Problem
from clineval.flag_text import as_flags

MOST_ANSWERS = 8


def question(text: str, option: str, *answers: Answer, column: str | None = None) -> InputError:
    """Its message lists the flags to add for each answer. `init` offers the answers on a terminal."""
    shown = answers[:MOST_ANSWERS]
    lines = [f"    {as_flags(answer.options)}   ({answer.meaning})" for answer in shown]
    message = "\n".join([text, f"  Add {'one of these' if len(shown) > 1 else 'this'}:", *lines])
    return InputError(Problem(message if shown else text, option, column, answers=shown))


def without_answers(problem: Problem) -> str:
    return "\n".join(problem.message.split("\n")[: -len(problem.answers) - 1])
