"""`Options`, which joins the general options with those of every question, and ways to list them."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast, get_args

from clineval.core import general_options
from clineval.core.option_group import Names, OptionGroup, OptionTraits, Topic, kinds_of
from clineval.questions import import_from_each_question


def _find_groups() -> list[type[OptionGroup]]:
    """Return every group of options by topic. Within one, the general group comes before the questions'."""
    groups = [
        member
        for module in (general_options, *import_from_each_question("options"))
        for member in vars(module).values()
        if isinstance(member, type)
        and issubclass(member, OptionGroup)
        and member.__module__ == module.__name__
    ]
    # Of two fields or validators with one name, inheritance would silently keep the first.
    names = Counter(
        name for group in groups for name in (*group.model_fields, *vars(group)) if _is_declared(group, name)
    )
    if repeated := [name for name, count in names.items() if count > 1]:
        raise TypeError(f"Two groups of options declare {', '.join(repeated)}.")
    return sorted(groups, key=lambda group: list(Topic).index(group.topic))


def _is_declared(group: type[OptionGroup], name: str) -> bool:
    return name in group.model_fields or isinstance(vars(group)[name], classmethod)


OPTION_GROUPS = _find_groups()

if TYPE_CHECKING:
    from clineval.core._all_groups import AllGroups
else:
    # Pydantic lists the fields of the last base first.
    class AllGroups(*reversed(OPTION_GROUPS)):
        """The fields of all the groups."""


class Options(AllGroups):
    """Every option of a study, validated. Each is a keyword, a key of the study file and a flag."""

    @property
    def reader_names(self) -> tuple[str, ...]:
        """The readers as they were given, with the names of the aided reads. A name may stand twice."""
        return (*self.readers, *self.aided, *self.aided.values())

    @property
    def has_model(self) -> bool:
        """Whether any option names a model's calls or scores."""
        return bool(self.models or self.predicted or self.probabilities)

    @property
    def ranked_separator(self) -> str | None:
        """What separates the choices of a differential within a cell, if `ranked` gives that."""
        return self.ranked if isinstance(self.ranked, str) else None


def get_traits(name: str) -> OptionTraits:
    """Return what an option's declaration says of columns, publishing and the page."""
    return cast(dict[str, OptionTraits], Options.model_fields[name].json_schema_extra)["traits"]


def get_types(name: str) -> dict[Any, Any]:
    """Return the types that an option may have, as `kinds_of` gives them."""
    return kinds_of(Options.model_fields[name].annotation)


def get_metavar(name: str) -> str:
    """Return the form of an option's value for --help, or "" where its type tells."""
    traits = get_traits(name)
    return traits.metavar or ("COLUMN" if traits.names else "")


def select_options(condition: Callable[[OptionTraits], object]) -> tuple[str, ...]:
    """Return the names of the options whose declaration meets a condition, in their order."""
    return tuple(name for name in Options.model_fields if condition(get_traits(name)))


def list_options_by_topic() -> dict[str, list[str]]:
    """Return the names of the options under each heading, for --help, the page and the study file."""
    by_topic: dict[str, list[str]] = {}
    for group in OPTION_GROUPS:
        by_topic.setdefault(group.topic.value, []).extend(group.model_fields)
    return by_topic


def _takes_path(annotation: Any) -> bool:
    return annotation is Path or any(map(_takes_path, get_args(annotation)))


COLUMN_OPTIONS = select_options(lambda traits: traits.names)
FACTOR_OPTIONS = select_options(lambda traits: traits.names in (Names.FACTOR, Names.MEASUREMENT))
LAYOUT_OPTIONS = select_options(lambda traits: traits.is_layout)
PATH_OPTIONS = tuple(name for name, field in Options.model_fields.items() if _takes_path(field.annotation))

# A confusion matrix has no rows of cases and no columns to name. Three options do no harm beside one.
_NEED_CASES = [name for name in COLUMN_OPTIONS if name not in ("ignore", "ranked", "unit")]
NOT_TOGETHER = {
    "models": ("predicted", "probabilities", "confidence", "rater"),
    "confidence": ("probabilities",),
    "rater": ("count",),
    "run": ("count",),
    "matrix": (*_NEED_CASES, "join", "where", "extract", "viewer"),
}
