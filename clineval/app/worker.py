"""Long work runs beside the page, one task at a time, and can be cancelled."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from clineval.app.reading import problems_of
from clineval.errors import Problem


class _CancelledError(Exception):
    pass


@dataclass(eq=False)
class Task:
    step: str
    share: float = 0
    is_cancelled: bool = False
    is_over: bool = False
    problems: tuple[Problem, ...] = ()

    @property
    def is_running(self) -> bool:
        return not (self.is_cancelled or self.is_over)

    def begin(self, step: str) -> None:
        self.step = step
        self.progress(step, 0)

    def progress(self, _: str, share: float) -> None:
        if self.is_cancelled:
            raise _CancelledError
        self.share = share


class Worker:
    """One thread, since an analysis limits the threads of the whole process to keep its sums in order."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)

    def start(self, step: str, work: Callable[[Task], object]) -> Task:
        task = Task(step)
        self._thread.submit(self._run, task, work)
        return task

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    @staticmethod
    def _run(task: Task, work: Callable[[Task], object]) -> None:
        try:
            task.begin(task.step)
            work(task)
        except _CancelledError:
            pass
        except Exception as error:
            task.problems = problems_of(error)
        task.is_over = True
