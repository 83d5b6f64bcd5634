"""Step 4: the further options that apply to this study."""

from typing import Any

from flask import Blueprint, request

from clineval.app.editing.further import NEVER_TYPED, Facts, applies
from clineval.app.pages.parts.fields import field_of, typed_value
from clineval.app.pages.parts.routing import action, shown
from clineval.app.workspace import Workspace
from clineval.options import sections

page = Blueprint("options", __name__)


def facts_of(work: Workspace) -> Facts:
    table = work.reading.log.joined
    return Facts(work.stated, table.names if table else [], work.reading.study)


@shown(page)
def show(work: Workspace) -> dict[str, Any]:
    facts, at_fault = facts_of(work), {each.option for each in work.problems}

    def is_shown(name: str) -> bool:
        return name not in NEVER_TYPED and (work.view.all_options or name in at_fault or applies(name, facts))

    groups = {
        heading: [field_of(name, facts, work.draft.options) for name in names if is_shown(name)]
        for heading, names in sections().items()
    }
    return {"groups": {heading: fields for heading, fields in groups.items() if fields}}


@action(page)
def value(work: Workspace) -> None:
    name, typed = typed_value(request.form)
    draft = work.draft.with_options({**work.draft.options, name: typed})
    work.change(draft, f"The option {name}", continues=name == "title")


@action(page)
def show_all(work: Workspace) -> None:
    work.view.all_options = "all" in request.form
