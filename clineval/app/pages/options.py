"""Step 4: the further options that apply to this study, as form fields made from their declarations."""

from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from flask import Blueprint, request

from clineval.app.editing.roles import get_models
from clineval.app.option_rules import MODEL_NAME_OPTIONS, NEVER_TYPED_OPTIONS, is_option_relevant
from clineval.app.pages.common import register_action, register_step
from clineval.app.workspace import Workspace
from clineval.core.data_files import STYLES, TEMPLATES, list_bundled_names
from clineval.core.errors import InputError
from clineval.core.flags import format_flag_values, parse_flags
from clineval.core.option_group import StudyOutline, kinds_of
from clineval.core.options import Options, get_metavar, list_options_by_topic
from clineval.measures.catalogue import list_metrics
from clineval.results.doubts import Doubt

blueprint = Blueprint("options", __name__)

_FieldKind = Literal["switch", "menu", "ticks", "lines", "text"]


@dataclass(frozen=True)
class OptionField:
    """An option as a field of a form."""

    name: str
    kind: _FieldKind
    help: str
    values: list[str]
    default: list[str]
    choices: list[str]
    hint: str  # how a line is written
    is_recognised: bool

    @property
    def title(self) -> str:
        """The option's name in words."""
        return self.name.replace("_", " ").capitalize()


def outline_study(workspace: Workspace) -> StudyOutline:
    """Return what the study has, from its cases or, while it cannot be read, from its options."""
    options = workspace.effective_options
    study = workspace.reading.study
    table = workspace.reading.log.joined
    model_columns = get_models(options)
    if study:
        models = [rater.name for rater in study.cases.select_raters("model")]
        readers = [rater.name for rater in study.cases.select_raters("reader")]
        aided_readers = [rater.name for rater in study.cases.select_raters("aided")]
    else:
        models = list(model_columns)
        readers = list(options.get("readers", ()))
        aided_readers = list(options.get("aided", ()))
    return StudyOutline(
        options=options,
        is_readable=study is not None,
        has_scores=any(columns.keys() - {"predicted"} for columns in model_columns.values()),
        columns=table.names if table else [],
        models=models,
        readers=readers,
        aided_readers=aided_readers,
        classes=list(study.cases.classes) if study else [],
        cohorts=list(study.cases.factors[study.cohort].levels) if study and study.cohort else [],
    )


def build_field(workspace: Workspace, name: str, study: StudyOutline) -> OptionField:
    """Return the form field of an option, with its present value."""
    declaration = Options.model_fields[name]
    types = kinds_of(declaration.annotation)
    values = list(format_flag_values(study.options[name])) if name in study.options else []
    choices = _list_choices(name, study)
    kind: _FieldKind
    if bool in types:
        kind = "switch"
    elif choices:
        kind = "ticks" if tuple in types else "menu"
        choices = list(dict.fromkeys([*choices, *values]))
    else:
        kind = "lines" if tuple in types or dict in types else "text"
    return OptionField(
        name=name,
        kind=kind,
        help=str(declaration.description),
        values=values,
        default=[] if declaration.default is None else list(format_flag_values(declaration.default)),
        choices=choices,
        hint=get_metavar(name) or ("KEY=VALUE" if dict in types else ""),
        is_recognised=name in study.options and name not in workspace.draft.options,
    )


def _list_choices(name: str, study: StudyOutline) -> list[str]:
    """List the values that an option can have in this study. The list is empty where any text will do."""
    types = kinds_of(Options.model_fields[name].annotation)
    item_type = get_args(types[tuple])[0] if tuple in types else types.get(Literal)
    if get_origin(item_type) is Literal and dict not in types:
        return list(get_args(item_type))
    primary_metrics = list(dict.fromkeys(metric.name for metric in list_metrics() if metric.can_lead))
    choices_by_option = {
        **dict.fromkeys(MODEL_NAME_OPTIONS, study.models),
        "primary_metric": primary_metrics,
        "select_by": primary_metrics,
        "tune_on": study.cohorts,
        "accept": [doubt.key for doubt in Doubt if doubt.assurance],
        "referred_for": study.classes,
        "unit": list(dict.fromkeys(["case", "patient", *study.columns])),
        "template": list_bundled_names(TEMPLATES),
        "style": list_bundled_names(STYLES),
    }
    return choices_by_option.get(name, [])


def _parse_field(name: str, texts: list[str]) -> Any:
    """Return the option's value from the texts that its field sent, or None if it was left empty."""
    if name not in Options.model_fields:
        raise InputError(f'There is no option "{name}".')
    lines = tuple(line.strip() for text in texts for line in text.splitlines() if line.strip())
    if not lines:
        return None
    types = kinds_of(Options.model_fields[name].annotation)
    takes_several = tuple in types or dict in types
    return parse_flags({name: lines if takes_several else lines[0]})[name]


@register_step(blueprint)
def show(workspace: Workspace) -> dict[str, Any]:
    """Return the fields to show, by the heading of their group."""
    study = outline_study(workspace)
    at_fault = {problem.option for problem in workspace.problems}

    def is_shown(name: str) -> bool:
        if name in NEVER_TYPED_OPTIONS:
            return False
        return workspace.view.shows_all_options or name in at_fault or is_option_relevant(name, study)

    groups = {}
    for heading, names in list_options_by_topic().items():
        if fields := [build_field(workspace, name, study) for name in names if is_shown(name)]:
            groups[heading] = fields
    return {"groups": groups}


@register_action(blueprint)
def set_value(workspace: Workspace) -> None:
    """Set an option from its field, on whichever step that is."""
    name = request.form["option"]
    value = _parse_field(name, request.form.getlist("value"))
    workspace.update_options({name: value}, f"The option {name}", merge=name == "title")


@register_action(blueprint)
def show_all(workspace: Workspace) -> None:
    """Switch between all options and those that apply."""
    workspace.view.shows_all_options = "all" in request.form
