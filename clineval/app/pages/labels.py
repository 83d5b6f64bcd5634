"""Step 3: match labels to classes, and say what codes stand for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flask import Blueprint, request

from clineval.app.editing import labels as editing
from clineval.app.editing.files import files_of_draft
from clineval.app.editing.labels import SIDES, Label
from clineval.app.pages.files import sheets_of
from clineval.app.pages.parts.role_lines import MOST_IN_A_MENU, entries_of
from clineval.app.pages.parts.routing import action, shown
from clineval.app.workspace import Workspace
from clineval.inputs.limits import MAX_CLASSES
from clineval.inputs.names import has_word
from clineval.inputs.study import FIRST_TABLE
from clineval.labels import find_label, probably_meant

page = Blueprint("labels", __name__)


@dataclass(frozen=True)
class Line:
    label: Label
    meaning: str
    others: list[str]  # that it can be matched to
    resembles: str | None
    is_a_class: bool | None  # None while the study cannot be read


def _lines(work: Workspace, labels: list[Label]) -> list[Line]:
    stated, study = work.stated, work.reading.study
    meanings = {each.text: editing.meaning_of(stated, each.text) for each in labels}
    known = [each.text for each in labels if each.is_known and not meanings[each.text]]
    targets = sorted({*known, *stated.get("rename", {}).values()}, key=str.casefold)
    lines, sizes = [], {each.text: each.counts.total() for each in labels}
    for label in labels:
        meaning, others = meanings[label.text], [each for each in targets if each != label.text]
        if label.is_known and len(others) > MOST_IN_A_MENU:  # such a label is merged by typing
            others = [each for each in others if meaning == f"rename:{each}"]
        commoner = [each for each in known if not label.is_known or sizes[each] > sizes[label.text]]
        resembles = None if meaning or label.has_scores else probably_meant(label.text, commoner)
        is_a_class = find_label(label.text, study.cases.classes) is not None if study else None
        lines.append(Line(label, meaning, others, resembles, is_a_class))
    return lines


@shown(page)
def show(work: Workspace) -> dict[str, Any]:
    if (table := work.reading.log.joined) is None:
        return {"lines": []}
    entries, reading = entries_of(work), work.reading
    labels = editing.labels_in(table, entries, reading.log.layout, reading.in_force.ranked_separator)
    files = {each.role: Path(each.file).name for each in work.reading.log.tables}
    codes = editing.codes_in(table, entries)
    return {
        "lines": _lines(work, labels[:MAX_CLASSES]),
        "left_out": len(labels[MAX_CLASSES:]),
        "sides": [
            side for side in dict.fromkeys(SIDES.values()) if any(side in each.counts for each in labels)
        ],
        "has_scores": sum(each.has_scores for each in labels) > 1,
        "codes": [
            (role if role == FIRST_TABLE else files[role], files[role], own)
            for role, own in codes.items()
            if len(own) <= MAX_CLASSES
        ],
        "words": [each.text for each in labels if not each.text.lstrip("-").isdigit()],
        "sheets": {
            f"{file.written}#{sheet}": f"{file.name}, sheet {sheet}"
            for file in (files_of_draft(work.draft) if codes else ())
            if len(sheets := sheets_of(file)) > 1
            for sheet in sorted(sheets, key=lambda name: not has_word(name, "codes"))
        },
    }


@action(page)
def meaning(work: Workspace) -> None:
    label, form = request.form["label"], request.form
    chosen = f"rename:{form['name'].strip()}" if "name" in form else form["meaning"]
    work.set(f"The label {label}", **editing.for_meaning(work.stated, label, chosen))


@action(page)
def codes(work: Workspace) -> None:
    form = request.form
    pairs = list(zip(form.getlist("code"), (text.strip() for text in form.getlist("label")), strict=True))
    items = [form["sheet"]] if form.get("sheet") else [f"{code}={label}" for code, label in pairs if label]
    work.change(
        work.draft.with_options(editing.with_codes(work.draft.options, form["target"], items)), "The codes"
    )
