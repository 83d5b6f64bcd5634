"""Find, read and check our TOML files: templates and checklists, and the base of styles and locks.

A template, a checklist or a style is given by the name of a bundled one, or by the path of the user's own.
"""

import tomllib
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from clineval.core.errors import InputError, suggest_nearest
from clineval.core.options import Options

_PACKAGE = Path(__file__).parents[1]
# A wheel holds these folders inside the package; a checkout holds them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "report_templates").is_dir() else _PACKAGE.parent
TEMPLATES = _ROOT / "report_templates"
STYLES = TEMPLATES / "styles"
_CHECKLISTS = TEMPLATES / "checklists"
DEMO_STUDY = _ROOT / "examples" / "liver_biopsy" / "study.toml"

# Of a run: no `metrics` option; more than two classes; a matrix given for every model and reader.
ChecklistCondition = Literal["all_metrics", "several_classes", "every_matrix"]


class _StrictModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class DataFile(_StrictModel):
    """The base of each kind of TOML file. Its fields are the file's keys, and any other key is refused."""

    format: Literal[1]


FileType = TypeVar("FileType", bound=DataFile)


class ChecklistRow(_StrictModel):
    """One item of a reporting checklist, and the sections of the report that answer it."""

    item: str
    topic: str
    asks: str
    applies: Literal["D", "E", "D;E", ""] = ""  # to a model's development, its evaluation, or both
    answered_in: tuple[str, ...] = ()  # sections that answer the row
    partly_in: tuple[str, ...] = ()  # sections that leave part of it to the authors
    only_if: tuple[ChecklistCondition, ...] = ()  # unless these hold, no section answers more than a part
    same_as: str = ""  # the key of another checklist's row, whose answer serves if this one has none


class Checklist(DataFile):
    """A reporting checklist, such as TRIPOD+AI."""

    title: str
    source: str = ""
    key_prefix: str = ""  # tells its rows from another checklist's, in the checklist option
    rows: tuple[ChecklistRow, ...]

    def get_row_key(self, row: ChecklistRow) -> str:
        """Return the key under which the `checklist` option answers this row."""
        return self.key_prefix + row.item


class Template(DataFile):
    """A list of a report's sections and checklists. It may also set the primary metric and pass marks."""

    title: str = "Evaluation of a classifier"
    subtitle: str = ""
    sections: tuple[str, ...]  # each a section, or one table or figure of it: calls/confusion
    leave_out: tuple[str, ...] = ()  # tables and figures, by name
    secondary: tuple[str, ...] = ()  # tables for the workbook alone, and figures that are not drawn
    checklists: tuple[str, ...] = ()  # as loaded, the paths of their files
    primary_metric: str = "balanced_accuracy"
    pass_marks: dict[str, float] = Field(default_factory=dict)

    @property
    def section_names(self) -> list[str]:
        """The sections that it lists, whether whole or by single tables and figures."""
        return list(dict.fromkeys(entry.partition("/")[0] for entry in self.sections))

    @property
    def whole_sections(self) -> list[str]:
        """The sections that it lists whole."""
        return [entry for entry in self.sections if "/" not in entry]

    def list_chosen_exhibits(self, section: str) -> list[str]:
        """Return the single tables and figures that stand for a section, or none if it is listed whole."""
        if section in self.sections:
            return []
        prefix = f"{section}/"
        return [entry.removeprefix(prefix) for entry in self.sections if entry.startswith(prefix)]

    def apply_to(self, options: Options) -> Options:
        """Return the options with this template's primary metric and pass marks, where the user gave none.

        A margin is judged on the primary metric, which the choice of a bundled template must not decide.
        """
        is_bundled = options.template.lower() in list_bundled_names(TEMPLATES)
        is_stated_by_user = "primary_metric" in self.model_fields_set and not is_bundled
        default = self.primary_metric if is_stated_by_user or not options.margin else None
        primary_metric = options.primary_metric or default
        pass_marks = self.pass_marks | options.pass_marks
        return options.model_copy(update={"primary_metric": primary_metric, "pass_marks": pass_marks})


def load_template(name_or_path: str | Path) -> Template:
    """Read a template and return it, with the names of its checklists resolved to paths."""
    path = find_data_file("template", name_or_path, TEMPLATES)
    template = read_data_file(Template, "template", path)
    if not template.sections or len(set(template.sections)) < len(template.sections):
        raise InputError(
            f"The template {path.name} must list one or more sections, each once.", option="template"
        )
    paths = (str(find_data_file("checklist", name, _CHECKLISTS, path.parent)) for name in template.checklists)
    return template.model_copy(update={"checklists": tuple(dict.fromkeys(paths))})


def load_checklist(name_or_path: str | Path) -> Checklist:
    """Read a bundled checklist or the user's own, and return it."""
    return read_data_file(Checklist, "checklist", find_data_file("checklist", name_or_path, _CHECKLISTS))


def list_bundled_checklists() -> list[str]:
    """Return the names of the checklists that come with the package."""
    return list_bundled_names(_CHECKLISTS)


def list_bundled_names(folder: Path) -> list[str]:
    """Return the names of the TOML files in one of the package's folders, without their extension."""
    return sorted(path.stem for path in folder.glob("*.toml"))


def find_data_file(noun: str, name_or_path: str | Path, folder: Path, relative_to: Path = Path()) -> Path:
    """Return the path of the bundled file of this name in `folder`, or else of the user's own file.

    `noun` is what an error calls the file, such as "template".
    """
    name = str(name_or_path)
    known = list_bundled_names(folder)
    if name.lower() in known:
        return folder / f"{name.lower()}.toml"
    if (relative_to / name).is_file():
        return relative_to / name
    raise InputError(
        f'There is no {noun} "{name}".{suggest_nearest(name, known)} '
        f"Give {', '.join(known)} or the path of a TOML file."
    )


def read_data_file(kind: type[FileType], noun: str, path: Path) -> FileType:
    """Read a TOML file and return it as this type, or raise with all that is wrong, calling it `noun`."""
    subject = f"The {noun} {path.name}"
    try:
        return kind.model_validate(_parse_toml(path.read_text(encoding="utf-8-sig")))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{subject} must be a TOML file in UTF-8: {error}.") from None
    except ValidationError as failure:
        raise InputError(
            *(f"{subject} {_describe_error(kind, error)}" for error in failure.errors())
        ) from None


@lru_cache(maxsize=32)  # every evaluation checks its template and checklists, so the same texts recur
def _parse_toml(text: str) -> dict[str, Any]:
    return tomllib.loads(text)


def _describe_error(kind: type[DataFile], error: Mapping[str, Any]) -> str:
    """Return one of Pydantic's errors as the end of a sentence about the file. Items count from 1."""
    key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in error["loc"])
    if key == "format":
        return "must start with format = 1, the only format that this version of clineval reads."
    if error["type"] == "missing":
        return f'needs the key "{key}".'
    if error["type"] == "extra_forbidden":
        return f'has an unknown key "{key}".{suggest_nearest(key, kind.model_fields)}'
    return f'has a wrong value for "{key}": {error["msg"].lower()}, got {error["input"]!r}.'
