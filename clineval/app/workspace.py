"""All the state of the page. It lives in the server, so a reload or a closed tab loses nothing."""

import json
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from threading import RLock
from typing import Any

from clineval.api.pipeline import check_for_writing
from clineval.app import file_access
from clineval.app.draft import Draft, UndoHistory, reload_study_file
from clineval.app.editing.new_files import CorrectionQuestion, list_correction_questions
from clineval.app.file_access import FileAccess
from clineval.app.option_rules import ANALYSED_LAYOUT_OPTIONS, UNANALYSED_INPUT_OPTIONS
from clineval.app.private_folder import UploadStore
from clineval.app.reading import DraftReading, explain_error, read_draft
from clineval.app.tasks import FIRST_STAGE_TITLE, ReportPackage, StagedResults, Task, TaskQueue, write_package
from clineval.core.errors import InputError, Problem
from clineval.core.labels import format_list
from clineval.core.options import LAYOUT_OPTIONS, Options
from clineval.core.validation import validate_options
from clineval.inputs.starter import format_checklist_lines, format_option_lines
from clineval.inputs.study_file import map_paths
from clineval.report.report import Report
from clineval.results.finished import FinishedResults

STUDY_FILE = "study.toml"


@dataclass
class ViewState:
    """What the user is looking at. It changes no result, and is no step for Undo."""

    cohort: str = ""
    rater: str = ""
    subgroup: str = ""
    label: str = ""
    cut_off: str = ""
    section: str = ""
    cell: tuple[str | None, str | None] | None = None  # the reference and the call of the cases listed
    first_case: int = 0
    first_row: int = 0
    shows_all_options: bool = False


class Workspace:
    """The draft, and all that was made from it: its reading, its results and its written report."""

    def __init__(self, root: Path) -> None:
        self.lock = RLock()  # held by each request that reads or changes the draft
        self.uploads = UploadStore(root)
        self.history = UndoHistory(self.create_empty_draft())
        self.saved_draft: Draft = self.draft  # as the user last had it on disk
        self.view = ViewState()
        self.refusal: tuple[Problem, ...] = ()  # why the last action changed nothing
        self.remark = ""  # on the last action
        self.revision = 0
        self.reading = DraftReading()
        self.options: Options | None = None  # None while the input has problems
        self.results: StagedResults | None = None
        self.analysis_task: Task | None = None
        self.writing_task: Task | None = None
        self.package: ReportPackage | None = None
        self.questions: list[CorrectionQuestion] = []
        self._queue = TaskQueue()
        self._snapshot: file_access.Snapshot = {}  # of the files read in place, from before they were read
        self._input_problems: tuple[Problem, ...] = ()
        self._reading_key = ""  # the files and options that `reading` was made from
        self._analysis_key = ""  # likewise for `results`
        self._reports: dict[tuple[FinishedResults, str], Report] = {}

    @property
    def draft(self) -> Draft:
        """The present draft."""
        return self.history.draft

    @property
    def effective_options(self) -> dict[str, Any]:
        """The user's options, and those that were recognised."""
        return {**self.draft.options, **self.reading.recognised}

    @property
    def problems(self) -> tuple[Problem, ...]:
        """The problems of the input or, if it has none, of the analysis."""
        problems = self._input_problems
        if not problems and self.analysis_task:
            problems = self.analysis_task.problems
        return self.restore_file_names(problems)

    @property
    def is_unsaved(self) -> bool:
        """Whether quitting would lose choices."""
        return self.draft != self.saved_draft and "table" in self.draft.options

    @property
    def running_task(self) -> Task | None:
        """The task that is at work, if any."""
        for task in (self.analysis_task, self.writing_task):
            if task and task.is_running:
                return task
        return None

    @property
    def stamp(self) -> str:
        """A text that changes whenever the page would. The browser polls it."""
        results = self.results  # read once, since a poll does not hold the lock
        stages_done = results.stages_done if results else None
        running = [task.is_running if task else None for task in (self.analysis_task, self.writing_task)]
        return "-".join(map(str, [self.revision, stages_done, *running]))

    @property
    def may_be_outdated(self) -> bool:
        """Whether a file on disk was touched since `follow_disk`. It opens no table, and needs no lock."""
        draft = self.draft
        study = draft.study_on_disk
        if study and file_access.read_status(study.path) != study.status:
            return True
        statuses = {path: state.status for path, state in self._snapshot.items()}
        return file_access.read_statuses(draft.access, draft.options) != statuses

    def create_empty_draft(self) -> Draft:
        """Return a draft without files or options."""
        return Draft(FileAccess(self.uploads.create_folder()))

    def restore_file_names(self, problems: tuple[Problem, ...]) -> tuple[Problem, ...]:
        """Return the problems with their files under the names that the user knows."""
        access, options = self.draft.access, self.draft.options
        restored = []
        for problem in problems:
            answers = tuple(
                answer._replace(options=access.restore_paths(answer.options, options))
                for answer in problem.answers
            )
            message, question = access.hide_folder(problem.message), access.hide_folder(problem.question)
            restored.append(replace(problem, message=message, question=question, answers=answers))
        return tuple(restored)

    def change(self, draft: Draft, title: str, *, merge: bool = False) -> None:
        """Make this the present draft, as a step for Undo, and refresh. See `UndoHistory.add` for `merge`."""
        if repr(draft) != repr(self.draft):  # unlike ==, this sees a new order, as of the models
            self.history.add(draft, title, merge=merge)
            self.refresh()

    def replace_options(self, options: Mapping[str, Any], title: str) -> None:
        """Change the draft to have these options and no others."""
        self.change(self.draft.with_options(options), title)

    def update_options(self, changes: Mapping[str, Any], title: str, *, merge: bool = False) -> None:
        """Change some of the draft's options. An empty value removes one."""
        self.change(self.draft.with_options({**self.draft.options, **changes}), title, merge=merge)

    def follow_disk(self, *, hash_all: bool) -> None:
        """Read again if a file on disk has changed, which withdraws all that was made from it.

        Without `hash_all`, a file is taken to be unchanged if its size and times are.
        """
        had_package = self.package is not None
        before = self._snapshot
        reusable = {} if hash_all else before
        self._snapshot = file_access.take_snapshot(self.draft.access, self.draft.options, reusable)
        changed = file_access.find_changed_files(before, self._snapshot) + self._follow_study_file()
        if changed:
            self.refresh()
            self.revision += 1
            names = format_list(list(dict.fromkeys(path.name for path in changed)))
            self.remark = f"{names} changed on your computer, so the study was read again."
            if had_package:
                self.remark += " The report that you wrote before is out of date."

    def _follow_study_file(self) -> list[Path]:
        """Carry any edits to the study file into the draft. Return its path if that changes anything."""
        draft = self.draft
        study = draft.study_on_disk
        if study is None:
            return []
        earlier_problems = study.problems
        edited = reload_study_file(draft, study)
        if repr(edited.options) == repr(draft.options):
            return [] if study.problems == earlier_problems else [study.path]
        self.history.add(edited, f"The changes in {study.path.name}")
        if self.saved_draft == draft:
            self.saved_draft = edited
        return [study.path]

    def refresh(self) -> None:
        """Read and analyse again, as far as the draft's change calls for it."""
        self._discard_package()
        self.options = None
        self._input_problems = ()
        self.questions = []
        try:
            self.questions = list_correction_questions(self.draft)
            self._read_and_analyse()
        except Exception as error:
            self._input_problems = explain_error(error)
        if problems := self._find_file_problems():
            self.options = None
            self._input_problems = problems
        if self.reading.study is None:
            self.cancel()
            self.results = None
            self.analysis_task = None
            self._analysis_key = ""

    def _find_file_problems(self) -> tuple[Problem, ...]:
        """Return what leaves it uncertain which files and options the user means."""
        if self.questions:
            message = f"First answer the question about {self.questions[0].path.name}."
            return (Problem(message, "table"),)
        return self.draft.study_on_disk.problems if self.draft.study_on_disk else ()

    def _read_and_analyse(self) -> None:
        """Bring `reading`, `results` and `options` up to date. Raise if the input has problems."""
        draft = self.draft
        earlier_reading, earlier_key = self.reading, self._reading_key
        self.reading, self._reading_key = DraftReading(), ""
        # Before the reading, so that a change in the middle of it is noticed afterwards.
        self._snapshot = file_access.take_snapshot(draft.access, draft.options, self._snapshot)
        if "table" not in draft.options:
            if any(draft.access.folder.iterdir()) or draft.options:
                raise InputError("No file is marked as the predictions. Drop or mark one.", option="table")
            return

        given = draft.access.resolve_paths(draft.options)
        inputs = {
            name: value
            for name, value in given.items()
            if name not in LAYOUT_OPTIONS or name in ANALYSED_LAYOUT_OPTIONS
        }
        self._reading_key = self._make_cache_key(inputs)
        if self._reading_key == earlier_key:
            self.reading = earlier_reading
        else:
            self.reading = read_draft(inputs, earlier_reading, is_from_study_file=draft.is_from_study_file)
        study, options = self.reading.study, self.reading.options
        if study is None or options is None:
            raise InputError(*self.reading.problems)

        analysed = {name: value for name, value in inputs.items() if name not in UNANALYSED_INPUT_OPTIONS}
        analysis_key = self._make_cache_key(analysed)
        if analysis_key != self._analysis_key:
            self.cancel()
            self._analysis_key = analysis_key
            self.results = StagedResults(study, options)
            self._reports = {}
            self.resume()

        options = _apply_layout_options(options, given)
        check_for_writing(study, options)
        self.options = options

    def _make_cache_key(self, options: Mapping[str, Any]) -> str:
        """Return a text that changes with these options, or with the content of a file read in place."""
        hashes = file_access.get_hashes(self._snapshot)
        return f"{self.draft.is_from_study_file} {hashes} {json.dumps(sorted(options.items()))}"

    def get_report(self, results: FinishedResults) -> Report:
        """Return a cached report of the results, in the present style.

        It has no title or checklist answers, so that typing them does not make it anew.
        """
        assert self.options is not None
        options = self.options.model_copy(update={"title": None, "checklist": {}})
        key = (results, options.model_dump_json())
        if key not in self._reports:
            self._reports[key] = Report.from_results(replace(results, options=options))
        return self._reports[key]

    def resume(self) -> None:
        """Start the analysis from the stage that it has reached, unless it is running."""
        if self.results and not (self.analysis_task and self.analysis_task.is_running):
            self.analysis_task = self._queue.submit(FIRST_STAGE_TITLE, self.results.compute)

    def cancel(self) -> None:
        """Cancel the analysis and the writing of the report."""
        for task in (self.analysis_task, self.writing_task):
            if task and task.is_running:
                task.is_cancelled = True

    def format_study_file(self) -> str:
        """Return the text of a study file that repeats the present study."""
        added = {} if self.draft.is_from_study_file else self.reading.options_to_save
        values = map_paths({**self.draft.options, **added}, self.draft.access.make_portable)
        return "\n".join(
            [*format_option_lines(STUDY_FILE, values, added), *format_checklist_lines(values), ""]
        )

    def start_writing(self) -> None:
        """Queue the writing of the report, which then becomes `package`. Raise if the input has problems."""
        self.follow_disk(hash_all=True)
        results, study, options = self.results, self.reading.study, self.options
        if results is None or study is None or options is None:
            if problems := self._find_file_problems():
                raise InputError(*problems)
            raise InputError("The input has a problem that must be mended first.")
        self._discard_package()
        self.resume()
        study_file = self.format_study_file()
        folder = self.uploads.create_folder()

        def write(task: Task) -> None:
            full_results = replace(results.compute(task), options=options)
            task.begin_step("Writing the report")
            package = write_package(full_results, study, study_file, folder, task.report_progress)
            with self.lock:
                task.report_progress("", 1)  # raises if a change meanwhile has cancelled the task
                self.package = package

        self.writing_task = self._queue.submit("Writing the report", write)

    def _discard_package(self) -> None:
        """Remove the written report, so that nothing can be downloaded that the page no longer shows."""
        if self.writing_task:
            self.writing_task.is_cancelled = True
        if self.package:
            shutil.rmtree(self.package.folder, ignore_errors=True)
        self.package = None
        self.writing_task = None

    def close(self) -> None:
        """Cancel all background work, and wait for it to stop."""
        self.cancel()
        self._queue.close()


def _apply_layout_options(options: Options, given: Mapping[str, Any]) -> Options:
    """Return the options with those of `given` that affect the report's layout."""
    layout = validate_options({name: value for name, value in given.items() if name in LAYOUT_OPTIONS})
    return options.model_copy(update={name: getattr(layout, name) for name in layout.model_fields_set})
