"""The running account of one reading: its notes, its flow of rows, and its problems."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from clineval.errors import InputError
from clineval.inputs.study import FlowStep, Note, Source


@dataclass
class Log:
    """Problems go to the console and may name anything. All else is published, and names nobody."""

    notes: list[Note] = field(default_factory=list)
    flow: list[FlowStep] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    columns_used: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        self.notes.append(Note(text))

    def warn(self, text: str) -> None:
        self.notes.append(Note(text, warning=True))

    def exclude(self, reason: str, remaining: int) -> None:
        before = self.flow[-1]
        self.flow.append(FlowStep(reason, remaining, before.unit, before.remaining - remaining))

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Go on after a problem, so that the user gets all of them in one list."""
        try:
            yield
        except InputError as error:
            self.problems.extend(error.problems)

    def stop_on_problems(self) -> None:
        if self.problems:
            raise InputError(*dict.fromkeys(self.problems))
