"""A template lists a report's sections and checklists, and may set its primary metric and pass marks."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from clineval.analyses.findings.cohort import HEADLINE_CANDIDATES
from clineval.bundled import TEMPLATES
from clineval.document.data_files import DataFile, Strict, bundled_names, locate, read
from clineval.document.numbers import load_style
from clineval.errors import InputError, did_you_mean
from clineval.options import Options

# Each is a module of clineval.document.sections.
SECTIONS = (
    *("summary", "review", "contents", "findings", "methods", "participants", "selection", "rebalancing"),
    *("calls", "probabilities", "utility", "models", "readers", "reader_matrices", "agreement", "cohorts"),
    *("subgroups", "abstention", "missing_reference", "target_mix", "recalibration", "families"),
    *("judgements", "checklist", "definitions", "reproducibility"),
)
_CHECKLISTS = TEMPLATES / "checklists"


class ChecklistRow(Strict):
    item: str
    topic: str
    asks: str
    applies: Literal["D", "E", "D;E", ""] = ""
    answered_in: tuple[str, ...] = ()  # sections that answer the row
    partly_in: tuple[str, ...] = ()  # sections that leave part of it to the authors


class Checklist(DataFile):
    title: str
    source: str = ""
    key_prefix: str = ""  # tells its rows from another checklist's, in the checklist option
    rows: tuple[ChecklistRow, ...]

    def key(self, row: ChecklistRow) -> str:
        return self.key_prefix + row.item


class Template(DataFile):
    title: str = "Evaluation of a classifier"
    subtitle: str = ""
    sections: tuple[str, ...]
    checklists: tuple[str, ...] = ()  # as loaded, the paths of their files
    primary_metric: str = "balanced_accuracy"
    pass_marks: dict[str, float] = Field(default_factory=dict)


def _check_sections(owner: str, sections: tuple[str, ...]) -> None:
    problems = [
        f'{owner} names an unknown section "{name}".'
        + (did_you_mean(name, SECTIONS) or f" The sections are {', '.join(SECTIONS)}.")
        for name in sections
        if name not in SECTIONS
    ]
    if problems:
        raise InputError(*problems)


def load_checklist(name_or_path: str | Path) -> Checklist:
    path = locate("checklist", name_or_path, _CHECKLISTS)
    checklist = read(Checklist, "checklist", path)
    for row in checklist.rows:
        _check_sections(f"Row {row.item} of the checklist {path.name}", row.answered_in + row.partly_in)
    return checklist


def load_template(name_or_path: str | Path) -> Template:
    path = locate("template", name_or_path, TEMPLATES)
    template = read(Template, "template", path)
    _check_sections(f"The template {path.name}", template.sections)
    if not template.sections or len(set(template.sections)) < len(template.sections):
        raise InputError(f"The template {path.name} must list one or more sections, each once.")
    found = (str(locate("checklist", name, _CHECKLISTS, path.parent)) for name in template.checklists)
    return template.model_copy(update={"checklists": tuple(dict.fromkeys(found))})


def _check_primary_metric(name: str) -> None:
    if name not in HEADLINE_CANDIDATES:
        raise InputError(
            f'primary_metric must be an overall metric such as balanced_accuracy, got "{name}".'
            + did_you_mean(name, HEADLINE_CANDIDATES)
        )


def _check_answers(options: Options, template: Template) -> None:
    """A row of any bundled checklist is allowed, so that one study file serves every template."""
    checklists = map(load_checklist, [*bundled_names(_CHECKLISTS), *template.checklists])
    known = [checklist.key(row) for checklist in checklists for row in checklist.rows]
    problems = [
        f'checklist: there is no row "{key}".{did_you_mean(key, known)} '
        "Rows are named as in 5a for TRIPOD+AI, and stard-14 for STARD."
        for key in options.checklist
        if key not in known
    ]
    if problems:
        raise InputError(*problems)


def with_template_defaults(options: Options) -> Options:
    """The options with the template's primary metric and pass marks under the user's own.

    It checks all that the report will need, so that a slip shows before the long computation.
    """
    template = load_template(options.template)
    load_style(options.style)
    primary_metric = options.primary_metric or template.primary_metric
    _check_primary_metric(primary_metric)
    if options.checklist:
        _check_answers(options, template)
    pass_marks = template.pass_marks | options.pass_marks
    return options.model_copy(update={"primary_metric": primary_metric, "pass_marks": pass_marks})
