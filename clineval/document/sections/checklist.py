"""The reporting checklists: for each row, the page here, the authors' answer, or that it is still missing."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from clineval.document.blocks import Block, Cell, Column, PageLink, Table
from clineval.document.report import Report, headed
from clineval.document.sections import anchor_of, blocks_of, check_sections
from clineval.errors import InputError, did_you_mean
from clineval.options import ChecklistAnswer, Options
from clineval.templates import (
    Checklist,
    ChecklistRow,
    Condition,
    Template,
    bundled_checklists,
    load_checklist,
)


@dataclass(frozen=True)
class _Status:
    key: str
    row: ChecklistRow
    sections: list[str]
    in_full: bool
    answer: str

    @property
    def missing(self) -> bool:
        return not (self.in_full or self.answer)


def _naming(checklists: Iterable[Checklist]) -> str:
    """From the checklists themselves, so that a user's own is explained too."""
    examples = dict.fromkeys(f"{each.key(each.rows[0])} ({each.title})" for each in checklists if each.rows)
    return f"A row is named by its checklist's prefix, if any, and its item, as in {', '.join(examples)}."


def check_checklists(options: Options, template: Template) -> None:
    """An answer may be to a row of any bundled checklist, so that one study file serves every template."""
    checklists = [load_checklist(name) for name in (*template.checklists, *bundled_checklists())]
    rows = [(checklist, row) for checklist in checklists for row in checklist.rows]
    known = list(dict.fromkeys(checklist.key(row) for checklist, row in rows))

    def no_row(key: str) -> str:
        return f'there is no row "{key}".{did_you_mean(key, known)} {_naming(checklists)}'

    for checklist, row in rows:
        owner = f'Row {row.item} of the checklist "{checklist.title}"'
        check_sections(owner, row.answered_in + row.partly_in)
        if row.same_as and row.same_as not in known:
            raise InputError(f"{owner} has a wrong same_as: {no_row(row.same_as)}", option="template")
    if problems := [f"checklist: {no_row(key)}" for key in options.checklist if key not in known]:
        raise InputError(*problems, option="checklist")


def _holds(report: Report, condition: Condition) -> bool:
    if condition == "all_metrics":
        return not report.results.options.metrics
    if condition == "several_classes":
        return len(report.results.size.classes) > 2
    sections = report.template.sections
    drawn = [(each.cohort, each.rater) for each in report.subjects if "calls" in sections]
    return all(
        (cohort, rater.name) in drawn or (rater.role == "reader" and "reader_matrices" in sections)
        for cohort in report.cohorts
        for rater in cohort.raters
        if rater.role != "vote"
    )


def _worded(answer: ChecklistAnswer) -> str:
    parts = {"": answer.text, "Manuscript: ": answer.manuscript, "Not applicable: ": answer.not_applicable}
    return "\n".join(opening + text.strip() for opening, text in parts.items() if text and text.strip())


def _answer(answers: Mapping[str, ChecklistAnswer], key: str, same_as: str) -> str:
    """A blank answer counts as none, so that it cannot hide the one under `same_as`."""
    worded = (_worded(answers[each]) for each in (key, same_as) if each in answers)
    return next(filter(None, worded), "")


def _statuses(report: Report, checklist: Checklist) -> list[_Status]:
    cited = {section for row in checklist.rows for section in row.answered_in + row.partly_in} - {"checklist"}
    present = [
        section
        for section in report.template.sections
        if section in cited and any(blocks_of(section, report))
    ]
    answers = report.results.options.checklist
    return [
        _Status(
            checklist.key(row),
            row,
            [section for section in present if section in row.answered_in + row.partly_in],
            any(section in present for section in row.answered_in)
            and all(_holds(report, condition) for condition in row.only_if),
            _answer(answers, checklist.key(row), row.same_as),
        )
        for row in checklist.rows
    ]


def _checklists(report: Report) -> list[Checklist]:
    """They are about accuracy, so a study of agreement alone has none."""
    return [load_checklist(path) for path in report.template.checklists if report.results.has_reference]


def missing_rows(report: Report) -> list[tuple[str, str]]:
    checklists = _checklists(report)
    return [
        (each.key, each.row.topic)
        for checklist in checklists
        for each in _statuses(report, checklist)
        if each.missing
    ]


def _cells(status: _Status) -> list[Cell]:
    row, anchors = status.row, [anchor_of(section) for section in status.sections]
    if not anchors:
        place: Cell = status.answer or "Still missing"
    elif status.answer:
        place = PageLink(anchors, status.answer + "\nSee also")
    else:
        place = PageLink(anchors, "Here," if status.in_full else "To complete; in part on")
    return [row.item, row.applies, f"{row.topic}: {row.asks[0].lower()}{row.asks[1:]}", place]


def _table(report: Report, checklist: Checklist) -> Table:
    statuses = _statuses(report, checklist)
    titles = ("Item", "Applies", "What it asks for", "Where it is, or the authors' answer")
    rows = [_cells(status) for status in statuses]
    used = [index for index in range(len(titles)) if any(row[index] for row in rows)]
    missing = sum(status.missing for status in statuses)
    caption = f"The authors have still to answer {missing} of the {len(statuses)} rows. " if missing else ""
    caption += "The checklist shows where an item is reported, not how well."
    columns = [Column(titles[index], "left") for index in used]
    return Table(
        "checklist",
        checklist.title,
        columns,
        [[row[index] for index in used] for row in rows],
        caption,
        checklist.source,
    )


def blocks(report: Report) -> Iterator[Block]:
    return headed("Reporting checklist", (_table(report, each) for each in _checklists(report)))
