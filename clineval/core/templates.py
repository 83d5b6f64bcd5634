"""A template lists a report's sections and checklists, and may set its primary metric and pass marks."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from clineval.core.data_files import TEMPLATES, DataFile, Strict, bundled_names, locate, read
from clineval.core.errors import InputError
from clineval.core.options import Options

# Of a run: no `metrics` option; more than two classes; a matrix given for every model and reader.
Condition = Literal["all_metrics", "several_classes", "every_matrix"]

_CHECKLISTS = TEMPLATES / "checklists"


class ChecklistRow(Strict):
    item: str
    topic: str
    asks: str
    applies: Literal["D", "E", "D;E", ""] = ""
    answered_in: tuple[str, ...] = ()  # sections that answer the row
    partly_in: tuple[str, ...] = ()  # sections that leave part of it to the authors
    only_if: tuple[Condition, ...] = ()  # unless these hold, no section answers more than a part
    same_as: str = ""  # the key of another checklist's row, whose answer serves if this one has none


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
    sections: tuple[str, ...]  # each a section, or one table or figure of it: calls/confusion
    leave_out: tuple[str, ...] = ()  # tables and figures, by name
    checklists: tuple[str, ...] = ()  # as loaded, the paths of their files
    primary_metric: str = "balanced_accuracy"
    pass_marks: dict[str, float] = Field(default_factory=dict)

    @property
    def section_names(self) -> list[str]:
        return list(dict.fromkeys(entry.partition("/")[0] for entry in self.sections))

    @property
    def whole_sections(self) -> list[str]:
        return [entry for entry in self.sections if "/" not in entry]

    def chosen_from(self, section: str) -> list[str]:
        """The single tables and figures that stand for a section, if it is not listed whole."""
        opening = f"{section}/"
        listed = (entry.removeprefix(opening) for entry in self.sections if entry.startswith(opening))
        return [] if section in self.sections else list(listed)

    def completed(self, options: Options) -> Options:
        """The options, with this template's primary metric and pass marks under the user's own.

        A margin is judged on the primary metric, which the choice of a bundled template must not decide.
        """
        is_stated = (
            "primary_metric" in self.model_fields_set
            and options.template.lower() not in bundled_names(TEMPLATES)
        )
        primary_metric = options.primary_metric or (
            self.primary_metric if is_stated or not options.margin else None
        )
        pass_marks = self.pass_marks | options.pass_marks
        return options.model_copy(update={"primary_metric": primary_metric, "pass_marks": pass_marks})


def bundled_checklists() -> list[str]:
    return bundled_names(_CHECKLISTS)


def load_checklist(name_or_path: str | Path) -> Checklist:
    return read(Checklist, "checklist", locate("checklist", name_or_path, _CHECKLISTS))


def load_template(name_or_path: str | Path) -> Template:
    path = locate("template", name_or_path, TEMPLATES)
    template = read(Template, "template", path)
    if not template.sections or len(set(template.sections)) < len(template.sections):
        raise InputError(
            f"The template {path.name} must list one or more sections, each once.", option="template"
        )
    found = (str(locate("checklist", name, _CHECKLISTS, path.parent)) for name in template.checklists)
    return template.model_copy(update={"checklists": tuple(dict.fromkeys(found))})
