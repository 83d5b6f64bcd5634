"""Declare options. One field gives an option's keyword, flag, key in the study file and box on the page."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from types import UnionType
from typing import Any, ClassVar, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field


class Topic(Enum):
    """The headings of --help, of the manual and of the page, in their order."""

    COLUMNS = "Columns"
    FILES = "Files"
    CLASSES = "Classes"
    RATERS = "Raters"
    READER_STUDIES = "Reader studies"
    SETTINGS = "Groups and settings of use"
    CHOICES = "Choices"
    STATISTICS = "Statistics"
    REPORT = "Report"
    PRIVACY = "What is published"


class Names(Enum):
    """How an option names columns. In Python, all but a `PATTERN` also take arrays in place of names."""

    # A column about the cases, for any analysis: `cases.factors[context.get_column(option)]`. It is also
    # shown in the table of characteristics.
    FACTOR = auto()
    # The same, but a numeric column is kept as `Factor.numbers`. With ten values or fewer it is a grade or a
    # stage: `numbers` is then None, and the values are the `levels`.
    MEASUREMENT = auto()
    COLUMN = auto()  # a column that `inputs/` reads for a role of its own, such as the truth
    READ_COLUMN = auto()  # the same, in a table of reads or for each reader
    PATTERN = auto()  # columns chosen in a syntax of its own


class Publish(Enum):
    """What the published files may say of an option's text. Numbers, switches and `Literal`s always pass."""

    PRIVATE = auto()  # only that it was set. The report side reads "(private)" too
    NOTHING = auto()  # not even that
    PROSE = auto()  # the authors' words for print, less people's names and identifiers
    OUR_NAMES = auto()  # the value, if it is a name of ours, such as a metric or a bundled template
    CLASS_NAMES = auto()  # listed as private, but the report side gets each class or its placeholder
    COLUMN_NAME = auto()  # the same for the name of one column
    CLASS_KEYS = auto()  # a number for each class or its placeholder
    METRIC_KEYS = auto()  # keys such as sensitivity:Lung@external, judged part by part


class PageStep(Enum):
    """The step of the page on which an option is set. `OPTIONS` makes a box for any option by itself."""

    FILES = auto()
    COLUMNS = auto()
    LABELS = auto()
    OPTIONS = auto()
    REPORT = auto()


@dataclass(frozen=True)
class StudyOutline:
    """What a study has, which decides the options that the page shows and the choices that it offers."""

    options: Mapping[str, Any]  # stated or recognised
    is_readable: bool  # if not, the raters are those that the options name, and there is no class or cohort
    has_scores: bool
    columns: list[str]
    models: list[str]
    readers: list[str]
    aided_readers: list[str]
    classes: list[str]
    cohorts: list[str]

    def has_any(self, *options: str) -> bool:
        """Return whether any of these options has a value."""
        return any(option in self.options for option in options)


@dataclass(frozen=True)
class OptionTraits:
    """All that is declared of an option beside its type, default and description. See `option`."""

    names: Names | None
    publish: Publish
    page: PageStep
    shown_if: Callable[[StudyOutline], object] | None
    is_layout: bool
    metavar: str
    title: str


def option(
    description: str,
    default: Any = None,
    *,
    names: Names | None = None,
    publish: Publish = Publish.PRIVATE,
    page: PageStep = PageStep.OPTIONS,
    shown_if: Callable[[StudyOutline], object] | None = None,
    is_layout: bool = False,
    metavar: str = "",
    title: str = "",
    **limits: Any,
) -> Any:
    """Declare an option, as the default of a field in an `OptionGroup`.

    Args:
        description: One sentence for --help, the manual and the page.
        default: Its value when it is not given.
        names: How it names columns, if it does. One of type `Path` names a file, and needs nothing here.
        publish: What the published files may say of its text.
        page: The step of the page that sets it.
        shown_if: Whether the step Options shows it unasked. Without this it always does.
        is_layout: It changes how results are written, and no result, so `Result.report` takes it too.
        metavar: The form of its value in --help, where its type does not tell.
        title: A few words for its text or its column, in the list of what is published and on the page.
        limits: Bounds, as pydantic takes them: gt, ge, lt and le.
    """
    traits: Any = OptionTraits(names, publish, page, shown_if, is_layout, metavar, title)
    return Field(default, description=description, json_schema_extra={"traits": traits}, **limits)


def only_if_set(study: StudyOutline) -> bool:
    """Return False, as the `shown_if` of an option that the page shows only once it has a value."""
    return False


class OptionGroup(BaseModel):
    """Some options under one heading. `Options` inherits from every group."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    topic: ClassVar[Topic] = Topic.SETTINGS


def kinds_of(annotation: Any) -> dict[Any, Any]:
    """Return the types that an option may have, other than None, by their origin: dict for dict[str, str]."""
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    return {get_origin(member) or member: member for member in members if member is not type(None)}


def check_shares(mix: Any) -> Any:
    """Return the value of an option that may give each class a share, and raise if a share is negative."""
    if isinstance(mix, dict) and any(share < 0 for share in mix.values()):
        raise ValueError("be shares of 0 or more")
    return mix


def check_labels(labels: tuple[str, ...]) -> tuple[str, ...]:
    """Return the labels that an option lists, and raise if one is blank or stands twice."""
    if len(set(labels)) < len(labels) or not all(label.strip() for label in labels):
        raise ValueError("be different labels, none of them blank")
    return labels
