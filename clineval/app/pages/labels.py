"""Step 3: match labels to classes, and say what codes stand for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from flask import Blueprint, request

from clineval.app.draft import Draft
from clineval.app.editing.files import list_draft_files, list_sheets
from clineval.app.editing.labels import (
    SOURCE_TITLES,
    LabelUsage,
    assign_codes,
    assign_meaning,
    count_labels,
    find_codes,
    get_meaning,
    is_code,
)
from clineval.app.pages.columns import get_column_roles
from clineval.app.pages.common import register_action, register_step
from clineval.app.pages.parts import MAX_MENU_ITEMS
from clineval.app.workspace import Workspace
from clineval.core.labels import find_intended_label, find_label
from clineval.inputs.limits import MAX_CLASSES
from clineval.inputs.names import has_word
from clineval.inputs.study import FIRST_TABLE

blueprint = Blueprint("labels", __name__)


@dataclass(frozen=True)
class LabelLine:
    """What the step shows of one label."""

    label: LabelUsage
    meaning: str
    targets: list[str]  # the labels that it can be matched to
    resembles: str | None
    is_a_class: bool | None  # None while the study cannot be read

    @property
    def default_title(self) -> str:
        """What the label counts as if it is given no meaning."""
        if self.is_a_class is None:
            return "As it stands"
        if self.is_a_class or self.meaning:
            return "A class of its own"
        return "Missing, as recognised" if self.label.is_known else "No answer, as recognised"


class CodeCard(NamedTuple):
    """The numbered classes of one file."""

    target: str  # its key in the option `codes`
    file_name: str
    labels: dict[str, str]  # by code; empty where none is given yet


@register_step(blueprint)
def show(workspace: Workspace) -> dict[str, Any]:
    """Return a line for each label, and a card for each file with codes."""
    reading = workspace.reading
    table = reading.log.joined
    if table is None:
        return {"lines": [], "code_cards": []}
    column_roles = get_column_roles(workspace)
    labels = count_labels(table, column_roles, reading.log.layout, reading.options_so_far.ranked_separator)
    sources_in_use = {source for label in labels for source in label.counts}
    codes_by_file = find_codes(table, column_roles)
    return {
        "lines": _build_lines(workspace, labels[:MAX_CLASSES]),
        "hidden_count": len(labels[MAX_CLASSES:]),
        "sources": {source: title for source, title in SOURCE_TITLES.items() if source in sources_in_use},
        "has_scores": sum(label.has_scores for label in labels) > 1,
        "code_cards": _build_code_cards(workspace, codes_by_file),
        "suggestions": [label.text for label in labels if not is_code(label.text)],
        "sheets": _list_code_sheets(workspace.draft) if codes_by_file else {},
    }


def _build_lines(workspace: Workspace, labels: list[LabelUsage]) -> list[LabelLine]:
    options = workspace.effective_options
    study = workspace.reading.study
    meanings = {label.text: get_meaning(options, label.text) for label in labels}
    totals = {label.text: label.counts.total() for label in labels}
    known = [label.text for label in labels if label.is_known and not meanings[label.text]]
    all_targets = sorted({*known, *options.get("rename", {}).values()}, key=str.casefold)
    lines = []
    for label in labels:
        meaning = meanings[label.text]
        targets = [target for target in all_targets if target != label.text]
        if label.is_known and len(targets) > MAX_MENU_ITEMS:  # such a label is merged by typing
            targets = [target for target in targets if meaning == f"rename:{target}"]
        resembles = None
        if not meaning and not label.has_scores:
            # A label of the reference can only be a misspelling of a commoner one.
            candidates = [text for text in known if not label.is_known or totals[text] > totals[label.text]]
            resembles = find_intended_label(label.text, candidates)
        is_a_class = find_label(label.text, study.cases.classes) is not None if study else None
        lines.append(LabelLine(label, meaning, targets, resembles, is_a_class))
    return lines


def _build_code_cards(workspace: Workspace, codes_by_file: dict[str, dict[str, str]]) -> list[CodeCard]:
    file_names = {source.role: Path(source.file).name for source in workspace.reading.log.tables}
    cards = []
    for role, labels in codes_by_file.items():
        if len(labels) <= MAX_CLASSES:
            target = role if role == FIRST_TABLE else file_names[role]
            cards.append(CodeCard(target, file_names[role], labels))
    return cards


def _list_code_sheets(draft: Draft) -> dict[str, str]:
    """Return the path and title of each sheet that could hold codes, the likeliest of a workbook first."""
    titles = {}
    for file in list_draft_files(draft):
        sheets = list_sheets(file)
        if len(sheets) > 1:
            for sheet in sorted(sheets, key=lambda name: not has_word(name, "codes")):
                titles[f"{file.path_text}#{sheet}"] = f"{file.name}, sheet {sheet}"
    return titles


@register_action(blueprint)
def set_meaning(workspace: Workspace) -> None:
    """Give a label the meaning that was chosen in its menu, or the name that was typed."""
    form = request.form
    label = form["label"]
    meaning = f"rename:{form['name'].strip()}" if "name" in form else form["meaning"]
    changes = assign_meaning(workspace.effective_options, label, meaning)
    workspace.update_options(changes, f"The label {label}")


@register_action(blueprint)
def set_codes(workspace: Workspace) -> None:
    """Set the labels of a file's codes, from a sheet or as they were typed."""
    form = request.form
    if form.get("sheet"):
        items = [form["sheet"]]
    else:
        pairs = zip(form.getlist("code"), form.getlist("label"), strict=True)
        items = [f"{code}={label.strip()}" for code, label in pairs if label.strip()]
    workspace.replace_options(assign_codes(workspace.draft.options, form["target"], items), "The codes")
