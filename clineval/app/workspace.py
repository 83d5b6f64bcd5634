"""All that the page knows. It lives in the server, so a reload or a closed tab loses nothing."""

import json
import shutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from threading import RLock
from typing import Any

from clineval.api.pipeline import check_for_writing
from clineval.app import disk
from clineval.app.draft import Draft, History
from clineval.app.editing.corrections import Question, open_questions
from clineval.app.editing.reloading import reload_study
from clineval.app.package import Package, write_package
from clineval.app.reach import Reach
from clineval.app.reading import Reading, problems_of, read
from clineval.app.stages import COUNTING, Stages
from clineval.app.uploads import Uploads
from clineval.app.worker import Task, Worker
from clineval.errors import InputError, Problem
from clineval.inputs.starter import checklist_lines, stated_lines
from clineval.inputs.study_file import with_paths
from clineval.labels import listed
from clineval.options import LAYOUT_OPTIONS, Options
from clineval.report.report import Report
from clineval.results.finished import FinishedResults
from clineval.validation import validated

STUDY_FILE = "study.toml"


@dataclass
class View:
    """What the user is looking at. It changes no result, and is no step for Undo."""

    cohort: str = ""
    rater: str = ""
    subgroup: str = ""
    label: str = ""
    cut_off: str = ""
    section: str = ""
    listed: tuple[str | None, str | None] | None = None  # the reference and the call of the cases listed
    first_case: int = 0
    first_row: int = 0
    all_options: bool = False


def _key(options: Mapping[str, Any], but: Collection[str]) -> str:
    return json.dumps(sorted((name, value) for name, value in options.items() if name not in but))


class Workspace:
    def __init__(self, root: Path) -> None:
        self.lock = RLock()  # held by each request that reads or changes the draft
        self.uploads = Uploads(root)
        self.history = History(Draft(Reach(self.uploads.new_folder())))
        self.saved: Draft = self.draft  # as the user last had it on disk
        self.view = View()
        self.refusal: tuple[Problem, ...] = ()  # of the last thing that was tried
        self.remark = ""  # on the last thing that was done
        self.revision = 0
        self.reading = Reading()
        self.options: Options | None = None  # None while the input has problems
        self.stages: Stages | None = None
        self.analysing: Task | None = None
        self.writing: Task | None = None
        self.package: Package | None = None
        self.questions: list[Question] = []  # whether dropped files are corrections
        self._worker = Worker()
        self._snapshot: disk.Snapshot = {}  # of the files that are read in place, from before they were read
        self._problems: tuple[Problem, ...] = ()
        self._read_key = self._analysed_key = ""
        self._reports: dict[tuple[FinishedResults, str], Report] = {}

    @property
    def draft(self) -> Draft:
        return self.history.draft

    @property
    def stated(self) -> dict[str, Any]:
        """The options in force: the user's, and those that were recognised."""
        return {**self.draft.options, **self.reading.recognised}

    @property
    def problems(self) -> tuple[Problem, ...]:
        found = self._problems or (self.analysing.problems if self.analysing else ())
        return self.for_the_user(found)

    def for_the_user(self, problems: tuple[Problem, ...]) -> tuple[Problem, ...]:
        """With the files under the names that the user knows."""
        reach, options = self.draft.reach, self.draft.options
        return tuple(
            replace(
                each,
                message=reach.without_our_folder(each.message),
                answers=tuple(
                    one._replace(options=reach.as_written(one.options, options)) for one in each.answers
                ),
            )
            for each in problems
        )

    @property
    def is_unsaved(self) -> bool:
        return self.draft != self.saved and "table" in self.draft.options

    @property
    def running(self) -> Task | None:
        return next((task for task in (self.analysing, self.writing) if task and task.is_running), None)

    @property
    def stamp(self) -> str:
        """It changes whenever the page would."""
        states = (task and task.is_running for task in (self.analysing, self.writing))
        return "-".join(map(str, (self.revision, self.stages and self.stages.reached, *states)))

    @property
    def may_be_outdated(self) -> bool:
        """Whether a file on disk was touched since `follow_disk`. It opens no table, and needs no lock."""
        draft = self.draft
        if draft.study_on_disk and disk.read_status(draft.study_on_disk.path) != draft.study_on_disk.status:
            return True
        known = {path: state.status for path, state in self._snapshot.items()}
        return disk.read_statuses(draft.reach, draft.options) != known

    def follow_disk(self, *, hash_all: bool) -> None:
        """Read again if a file on disk has changed, which withdraws all that was made from it.

        Without `hash_all`, a file is taken to be unchanged if its size and times are.
        """
        had_package, earlier = self.package is not None, self._snapshot
        self._snapshot = disk.take_snapshot(self.draft.reach, self.draft.options, {} if hash_all else earlier)
        changed = disk.find_changed(earlier, self._snapshot) + self._follow_study_file()
        if changed:
            self.refresh()
            self.revision += 1
            names = listed(list(dict.fromkeys(path.name for path in changed)))
            self.remark = f"{names} changed on your computer, so the study was read again."
            if had_package:
                self.remark += " The report that you wrote before is out of date."

    def _follow_study_file(self) -> list[Path]:
        """Carry any edits to the study file into the draft. Return its path if that changes anything."""
        draft, study = self.draft, self.draft.study_on_disk
        if study is None:
            return []
        earlier_problems, edited = study.problems, reload_study(draft, study)
        if repr(edited.options) == repr(draft.options):
            return [] if study.problems == earlier_problems else [study.path]
        self.history.add(edited, f"The changes in {study.path.name}")
        if self.saved == draft:
            self.saved = edited
        return [study.path]

    def change(self, draft: Draft, title: str, *, continues: bool = False) -> None:
        if repr(draft) != repr(self.draft):  # unlike ==, this sees a new order, as of the models
            self.history.add(draft, title, continues=continues)
            self.refresh()

    def set(self, title: str, **options: Any) -> None:
        self.change(self.draft.with_options({**self.draft.options, **options}), title)

    def refresh(self) -> None:
        """Read and analyse again, as far as the draft's change calls for it."""
        self._drop_package()
        self.options, self._problems, self.questions = None, (), []
        try:
            self.questions = open_questions(self.draft)
            self._prepare()
        except Exception as error:
            self._problems = problems_of(error)
        if doubts := self._doubts_about_files():
            self.options, self._problems = None, doubts
        if self.reading.study is None:
            self.cancel()
            self.stages, self.analysing, self._analysed_key = None, None, ""

    def _doubts_about_files(self) -> tuple[Problem, ...]:
        """Return what leaves it uncertain which files and options the user means."""
        if self.questions:
            message = f"First answer the question about {self.questions[0].path.name}."
            return (Problem(message, "table"),)
        return self.draft.study_on_disk.problems if self.draft.study_on_disk else ()

    def _prepare(self) -> None:
        draft, earlier = self.draft, self.reading
        self.reading = Reading()
        # Before the reading, so that a change in the middle of it is noticed afterwards.
        self._snapshot = disk.take_snapshot(draft.reach, draft.options, self._snapshot)
        if "table" not in draft.options:
            self._read_key = ""
            if any(draft.reach.folder.iterdir()) or draft.options:
                raise InputError("No file is marked as the predictions. Drop or mark one.", option="table")
            return
        before, self._read_key = self._read_key, ""
        given = draft.reach.opened(draft.options)
        # min_patients also decides which groups take part in the test between groups.
        content = {
            name: value
            for name, value in given.items()
            if name not in LAYOUT_OPTIONS or name == "min_patients"
        }
        files = f"{draft.is_study_file} {disk.hashes_of(self._snapshot)}"
        self._read_key = f"{files} {_key(content, ())}"
        is_same = self._read_key == before
        self.reading = reading = (
            earlier if is_same else read(content, earlier, is_study_file=draft.is_study_file)
        )
        if reading.study is None or reading.options is None:
            raise InputError(*reading.problems)
        if (key := f"{files} {_key(content, ['viewer'])}") != self._analysed_key:
            self.cancel()
            self._analysed_key, self.stages, self._reports = key, Stages(reading.study, reading.options), {}
            self.resume()
        layout = validated({name: value for name, value in given.items() if name in LAYOUT_OPTIONS})
        options = reading.options.model_copy(
            update={name: getattr(layout, name) for name in layout.model_fields_set}
        )
        check_for_writing(reading.study, options)
        self.options = options

    def report_of(self, results: FinishedResults) -> Report:
        """In the present style. It has no title or answers, so that typing them does not make it anew."""
        assert self.options is not None
        options = self.options.model_copy(update={"title": None, "checklist": {}})
        key = (results, options.model_dump_json())
        if key not in self._reports:
            self._reports[key] = Report.of(replace(results, options=options))
        return self._reports[key]

    def resume(self) -> None:
        if (stages := self.stages) and not (self.analysing and self.analysing.is_running):
            self.analysing = self._worker.start(COUNTING, stages.complete)

    def cancel(self) -> None:
        for task in (self.analysing, self.writing):
            if task and task.is_running:
                task.is_cancelled = True

    def study_file(self) -> str:
        added = {} if self.draft.is_study_file else self.reading.to_save
        values = with_paths({**self.draft.options, **added}, self.draft.reach.make_portable)
        return "\n".join([*stated_lines(STUDY_FILE, values, added), *checklist_lines(values), ""])

    def write(self) -> None:
        self.follow_disk(hash_all=True)
        stages, study, options = self.stages, self.reading.study, self.options
        if stages is None or study is None or options is None:
            raise InputError(
                *self._doubts_about_files() or ["The input has a problem that must be mended first."]
            )
        self._drop_package()
        self.resume()
        study_file, folder = self.study_file(), self.uploads.new_folder()

        def work(task: Task) -> None:
            results = replace(stages.complete(task), options=options)
            task.begin("Writing the report")
            package = write_package(results, study, study_file, folder, task.progress)
            with self.lock:
                task.progress("", 1)  # a change meanwhile has cancelled it
                self.package = package

        self.writing = self._worker.start("Writing the report", work)

    def _drop_package(self) -> None:
        """So that nothing can be downloaded that the page no longer shows."""
        if self.writing:
            self.writing.is_cancelled = True
        if self.package:
            shutil.rmtree(self.package.folder, ignore_errors=True)
        self.package = self.writing = None

    def close(self) -> None:
        self.cancel()
        self._worker.close()
