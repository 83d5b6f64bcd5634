"""An option as a field of a form, made from its declaration."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from werkzeug.datastructures import MultiDict

from clineval.app.editing.further import Facts, choices
from clineval.errors import InputError
from clineval.flag_text import typed_texts
from clineval.options import Options, kinds_of
from clineval.typed_options import METAVARS, given_options


@dataclass(frozen=True)
class Field:
    name: str
    kind: str  # switch, menu, ticks, lines or text
    help: str
    values: list[str]
    default: list[str]
    choices: list[str]
    hint: str  # how a line is written
    is_recognised: bool

    @property
    def title(self) -> str:
        return self.name.replace("_", " ").capitalize()


def field_of(name: str, facts: Facts, given: Mapping[str, Any]) -> Field:
    declared = Options.model_fields[name]
    kinds, known = kinds_of(declared.annotation), choices(name, facts)
    values = list(typed_texts(facts.stated[name])) if name in facts.stated else []
    default = [] if declared.default is None else list(typed_texts(declared.default))
    if bool in kinds:
        kind = "switch"
    elif known:
        kind, known = "ticks" if tuple in kinds else "menu", list(dict.fromkeys([*known, *values]))
    else:
        kind = "lines" if tuple in kinds or dict in kinds else "text"
    hint = METAVARS.get(name, "KEY=VALUE" if dict in kinds else "")
    is_recognised = name in facts.stated and name not in given
    return Field(name, kind, str(declared.description), values, default, known, hint, is_recognised)


def typed_value(form: "MultiDict[str, str]") -> tuple[str, Any]:
    """The option of a field's form and its value, which is None if the field was left empty."""
    name = form["option"]
    if name not in Options.model_fields:
        raise InputError(f'There is no option "{name}".')
    kinds = kinds_of(Options.model_fields[name].annotation)
    lines = tuple(
        line.strip() for text in form.getlist("value") for line in text.splitlines() if line.strip()
    )
    if not lines:
        return name, None
    return name, given_options({name: lines if tuple in kinds or dict in kinds else lines[0]})[name]
