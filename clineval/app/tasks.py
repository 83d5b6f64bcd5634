"""Long work that runs in the background and can be cancelled: the analysis, and writing the report."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from clineval.api.pipeline import analyse_first_look
from clineval.api.publish import Written, publish
from clineval.app.reading import explain_error
from clineval.core.errors import Problem
from clineval.core.options import Options
from clineval.engine.run import Progress, analyse
from clineval.inputs.study import Study
from clineval.questions.probabilities.analysis import add_deferred_curves
from clineval.results.finished import FinishedResults
from clineval.writers.record import PRIVATE

FIRST_STAGE_TITLE = "Counting"
JOURNAL_ARCHIVE = "for-the-journal.zip"
PRIVATE_ARCHIVE = "PRIVATE-do-not-send.zip"


class _CancelledError(Exception):
    """Unwinds a task that was cancelled."""


@dataclass(eq=False)
class Task:
    """The state of one piece of background work. Set `is_cancelled` to stop it at its next report."""

    step: str  # what it is doing, as the page words it
    share: float = 0  # of that step, from 0 to 1
    is_cancelled: bool = False
    is_finished: bool = False
    problems: tuple[Problem, ...] = ()

    @property
    def is_running(self) -> bool:
        """Whether it is queued or at work."""
        return not (self.is_cancelled or self.is_finished)

    def begin_step(self, step: str) -> None:
        """Start the next step. Raise if the task was cancelled."""
        self.step = step
        self.report_progress(step, 0)

    def report_progress(self, _: str, share: float) -> None:
        """Record progress, as a `Progress` callback. Raise if the task was cancelled."""
        if self.is_cancelled:
            raise _CancelledError
        self.share = share


class TaskQueue:
    """A queue that runs tasks one at a time.

    It has one thread, since an analysis limits the threads of the whole process to keep its sums in order.
    """

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(1)

    def submit(self, step: str, function: Callable[[Task], object]) -> Task:
        """Queue a function and return its task. Whatever it raises becomes the task's problems."""
        task = Task(step)
        self._executor.submit(_run_task, task, function)
        return task

    def close(self) -> None:
        """Drop the queued tasks, and wait for the one that is running."""
        self._executor.shutdown(cancel_futures=True)


def _run_task(task: Task, function: Callable[[Task], object]) -> None:
    try:
        task.begin_step(task.step)
        function(task)
    except _CancelledError:
        pass
    except Exception as error:
        task.problems = explain_error(error)
    task.is_finished = True


@dataclass(eq=False)
class StagedResults:
    """The results of one study, as they come: estimates, then their intervals, then all the rest."""

    study: Study
    options: Options
    without_intervals: FinishedResults | None = None
    with_intervals: FinishedResults | None = None
    full: FinishedResults | None = None

    @property
    def preview(self) -> FinishedResults | None:
        """The later of the first two stages, which the matrix and the tables of classes are drawn from."""
        return self.with_intervals or self.without_intervals

    @property
    def stages_done(self) -> int:
        """The number of stages that have results."""
        return sum(stage is not None for stage in (self.without_intervals, self.with_intervals, self.full))

    def compute(self, task: Task) -> FinishedResults:
        """Compute the stages that are missing, as after a cancelled task, and return the full results."""
        study, options, progress = self.study, self.options, task.report_progress
        if self.without_intervals is None:
            task.begin_step(FIRST_STAGE_TITLE)
            self.without_intervals = analyse_first_look(study, options, progress, resample=False)
        if self.with_intervals is None:
            task.begin_step("Working out the intervals")
            self.with_intervals = analyse_first_look(study, options, progress, resample=True)
        if self.full is None:
            task.begin_step("Comparisons, curves and findings")
            self.full = add_deferred_curves(analyse(study, options, progress), study)
        return self.full


@dataclass(frozen=True)
class ReportPackage:
    """The output folder as two downloads: what may be sent to a journal, and private/."""

    folder: Path  # with both archives
    report_folder: Path
    contents: dict[str, list[str]]  # the names of the files in each archive
    written: Written


def write_package(
    results: FinishedResults, study: Study, study_file: str, folder: Path, progress: Progress
) -> ReportPackage:
    """Write the report and its two archives into the folder. `study_file` is the text to store with it."""
    report_folder = folder / "report"
    written = publish(results, study, report_folder, progress, study_file)
    paths = [path.relative_to(report_folder) for path in report_folder.rglob("*") if path.is_file()]
    contents: dict[str, list[str]] = {JOURNAL_ARCHIVE: [], PRIVATE_ARCHIVE: []}
    for path in sorted(paths):
        if not path.name.startswith("."):
            archive = PRIVATE_ARCHIVE if path.parts[0] == PRIVATE else JOURNAL_ARCHIVE
            contents[archive].append(path.as_posix())
    for archive, names in contents.items():
        with ZipFile(folder / archive, "w", ZIP_DEFLATED, compresslevel=1) as zip_file:
            for name in names:
                zip_file.write(report_folder / name, name)
    return ReportPackage(folder, report_folder, contents, written)
