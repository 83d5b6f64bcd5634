"""The questions that a study can ask, one folder each, and the declaration that registers a folder.

| File | Holds |
|---|---|
| `question.py` | `QUESTION = Question(...)`, which lists the rest. Any folder with this file is found |
| `options.py` | An `OptionGroup`, whose fields become keywords, flags and keys of the study file |
| `results.py` | The question's own result types and kinds of finding. Plain data, for both sides |
| `analysis*.py` | The analysis side, which sees the cases and yields requests and results |
| `measures.py` | Measures that only its analysis requests, declared with `needs="question"` |
| `report*.py` | The report side: tables, figures, findings and methods text. It sees results alone |

An analysis may yield any NamedTuple or dataclass, and the report side finds it with
`report.results.get_outputs(ItsType)`. The gate drops one that holds the `Group` of too few patients, and
takes any bare text in it for a class's label, so give a column's value as a `Level`. It cannot tell what
a bare number counts: count a choice of cases only if you also request a row on them, in one of your `views`.
report/findings.py and report/tables.py each open with an example.

The command line reads the options before NumPy is loaded, so this module imports nothing at run time.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from clineval.engine.cohorts import Chooser, ViewBuilder
    from clineval.engine.context import Analysis
    from clineval.report.blocks import Block
    from clineval.report.findings import Statement
    from clineval.report.phrases import Phrase
    from clineval.report.references import Citations
    from clineval.report.report import Report
    from clineval.results.finished import FinishedResults

# This orders the rows of results.csv, the options and the sentences of the methods. A folder that is not
# listed comes after these, so a new question need not be added.
_ORDER = (
    "summary",
    "methods",
    "performance",
    "runs",
    "abstention",
    "models",
    "readers",
    "agreement",
    "missing_reference",
    "groups",
    "participants",
    "target_mix",
    "probabilities",
    "recalibration",
    "families",
    "utility",
    "claims",
    "choices",
    "referrals",
    "verdict",
    "standard_methods",
    "checklist",
)


class Step(IntEnum):
    """When an analysis runs. Most belong to `ESTIMATE`, or to `CONCLUDE` if they read the estimates.

    The requests of all steps before `CONCLUDE` share one pass over the resamples.
    """

    SCORE = auto()  # each rater on all of their cases
    SCORE_SUBSETS = auto()  # the same on some of them, such as those answered
    ESTIMATE = auto()  # any other request, such as a comparison
    CONCLUDE = auto()  # may read `context.estimates`
    DECIDE = auto()  # may also read what was concluded


@dataclass(frozen=True)
class Section:
    """A section of the report, which is printed once a template lists its name.

    Attributes:
        name: Its name in a template.
        build: Yields its blocks, or nothing where the results do not allow it.
        exhibits: The names of its tables and figures, by which a template and `Result.table` choose them.
        on_console: Whether `print(result)` shows it too.
        opening: Returns the one or two sentences that give its result. Without any, the appendix opens it
            with its most important finding.
    """

    name: str
    build: Callable[[Report], Iterator[Block]]
    exhibits: Sequence[str] = ()
    on_console: bool = True
    opening: Callable[[Report], Sequence[Phrase]] | None = None


@dataclass(frozen=True)
class Question:
    """All that one folder adds to a run and to its report. Every part is optional.

    Attributes:
        analyses: For each step, functions that take the `Context` and yield requests and results.
        views: The names that its rows may have in the `view` column. The gate withholds such a row, and one
            of its own measures, if it is about too few patients or leaves out only a few. The question's
            `Finding`s and own results go with it, since they may count the same cases.
        unguarded_views: Views that single out no group of patients, and so are published however small:
            those of all the cases, or of the cases with some outcome, such as an answer or a wrong call.
        build_views: Yields further views of each cohort, in which every rater then gets every measure.
        choose: Makes the choices on which the cohorts depend, before any analysis. One question has this.
        finish: Returns the finished results with a judgement that depends on an option of the report, as
            non-inferiority does on `primary_metric`. It runs again when `Result.report` changes those.
        sections: Its sections of the report.
        findings: Functions that take the `Report` and yield a `Statement`, which is a finding in words.
            Most read the estimates. A fact that only the cases show comes from an analysis, as a `Finding`.
        methods: Sentences for the methods, as `{"Rare classes.": describe_methods}`. The key is the bold lead
            of a paragraph: a new one, or one of those in methods/report.py to add to. The function takes the
            `Report` and `cite`, which turns a full reference into "[3]". It is called for every study, so it
            yields nothing unless `report.results` has its rows. Under "Unpublished methods." it yields the
            name of each part that is clineval's own, and those are printed as a list.
    """

    analyses: Mapping[Step, Sequence[Analysis]] = field(default_factory=dict)
    views: Sequence[str] = ()
    unguarded_views: Sequence[str] = ()
    build_views: ViewBuilder | None = None
    choose: Chooser | None = None
    finish: Callable[[FinishedResults], FinishedResults] | None = None
    sections: Sequence[Section] = ()
    findings: Sequence[Callable[[Report], Iterable[Statement]]] = ()
    methods: Mapping[str, Callable[[Report, Citations], Iterable[str]]] = field(default_factory=dict)


def import_from_each_question(module: str) -> list[ModuleType]:
    """Import the module of this name from each folder that has one, and return them in order."""
    folders = {path.parent.name for path in Path(__file__).parent.glob(f"*/{module}.py")}
    listed = [name for name in _ORDER if name in folders]
    others = sorted(folders.difference(_ORDER))
    return [import_module(f"{__name__}.{name}.{module}") for name in listed + others]


@cache
def load_questions() -> tuple[Question, ...]:
    """Return the declaration of every question, in order."""
    return tuple(module.QUESTION for module in import_from_each_question("question"))


def list_analyses(before: Step | None = None) -> list[Analysis]:
    """Return the analyses in the order in which they run: all, or those of the steps before this one."""
    steps = [step for step in Step if before is None or step < before]
    return [
        analysis
        for step in steps
        for question in load_questions()
        for analysis in question.analyses.get(step, ())
    ]


def list_views() -> list[str]:
    """Return the names of all declared views. The levels of a hierarchy are named by `name_family_view`."""
    return [view for question in load_questions() for view in (*question.views, *question.unguarded_views)]


@cache
def list_guarded_views() -> frozenset[str]:
    """Return the names of the views whose rows the gate withholds if they are about too few patients."""
    return frozenset(view for question in load_questions() for view in question.views)


def find_packages_behind(view: str) -> set[str]:
    """Return the packages of the questions that may have asked for a guarded row in this view.

    That is the one that declares the view. If none does, the row is of a question's own measure.
    """
    modules = [module for module in import_from_each_question("question") if view in module.QUESTION.views]
    return {str(module.__package__) for module in modules or import_from_each_question("measures")}


@cache
def load_sections() -> dict[str, Section]:
    """Return every section by its name, in alphabetical order."""
    sections = {section.name: section for question in load_questions() for section in question.sections}
    return dict(sorted(sections.items()))
