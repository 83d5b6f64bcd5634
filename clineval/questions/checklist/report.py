"""The reporting checklists: the rows that the appendix answers, and the whole form for the authors."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from clineval.core.errors import InputError, did_you_mean
from clineval.core.options import Options
from clineval.core.templates import (
    Checklist,
    ChecklistRow,
    Condition,
    Template,
    bundled_checklists,
    load_checklist,
    load_template,
)
from clineval.questions import load_sections
from clineval.questions.checklist.options import ChecklistAnswer
from clineval.report.blocks import Block, Cell, Column, Document, Layout, PageLink, Table
from clineval.report.report import Report, headed
from clineval.report.sections import anchor_of, check_sections, is_printed
from clineval.results.finished import FinishedResults

_ANSWER, _TO_COMPLETE = "In the manuscript, or the answer", "[To complete]"


@dataclass(frozen=True)
class Status:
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
    template = report.template
    sections = [] if "confusion" in template.leave_out else template.whole_sections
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


def _answered_under(answers: Mapping[str, ChecklistAnswer], key: str, same_as: str) -> str:
    """Return the key of a row's answer. A blank one counts as none, and cannot hide that of `same_as`."""
    return next((each for each in (key, same_as) if each in answers and _worded(answers[each])), "")


def _answer(answers: Mapping[str, ChecklistAnswer], key: str, same_as: str) -> str:
    found = _answered_under(answers, key, same_as)
    return found and _worded(answers[found])


def printed_answers(results: FinishedResults) -> dict[str, ChecklistAnswer]:
    """Return the answers that the template prints. The others may be meant for another, and are not sent."""
    answers, template = results.options.checklist, load_template(results.options.template)
    has_a_place = "checklist" in template.section_names or "docx" in results.options.formats
    checklists = map(load_checklist, template.checklists if has_a_place and results.has_reference else ())
    keys = {_answered_under(answers, each.key(row), row.same_as) for each in checklists for row in each.rows}
    return {key: answer for key, answer in answers.items() if key in keys}


@lru_cache(maxsize=1)
def _present(report: Report) -> list[str]:
    """The cited sections that have something to print."""
    rows = [row for checklist in _checklists(report) for row in checklist.rows]
    cited = {section for row in rows for section in row.answered_in + row.partly_in} - {"checklist"}
    return [name for name in report.template.section_names if name in cited and is_printed(name, report)]


def _statuses(report: Report, checklist: Checklist) -> list[Status]:
    template, answers, present = report.template, report.results.options.checklist, _present(report)
    whole = [
        name
        for name in template.whole_sections
        if set(template.leave_out).isdisjoint(load_sections()[name].exhibits)
    ]
    return [
        Status(
            checklist.key(row),
            row,
            [section for section in present if section in row.answered_in + row.partly_in],
            any(section in present and section in whole for section in row.answered_in)
            and all(_holds(report, condition) for condition in row.only_if),
            _answer(answers, checklist.key(row), row.same_as),
        )
        for row in checklist.rows
    ]


def _checklists(report: Report) -> list[Checklist]:
    """They are about accuracy, so a study of agreement alone has none."""
    return [load_checklist(path) for path in report.template.checklists if report.results.has_reference]


def every_status(report: Report) -> list[tuple[Checklist, list[Status]]]:
    return [(checklist, _statuses(report, checklist)) for checklist in _checklists(report)]


def missing_rows(report: Report) -> list[tuple[str, str]]:
    return [(each.key, each.row.topic) for _, own in every_status(report) for each in own if each.missing]


def asks(row: ChecklistRow) -> str:
    return f"{row.topic}: {row.asks[0].lower()}{row.asks[1:]}"


def _table(
    checklist: Checklist, titles: Sequence[str], rows: Sequence[Sequence[Cell]], caption: str
) -> Table:
    used = [index for index in range(len(titles)) if any(row[index] for row in rows)]
    columns = [Column(titles[index], "left", is_to_fill_in=titles[index] == _ANSWER) for index in used]
    cells = [[row[index] for index in used] for row in rows]
    return Table("checklist", checklist.title, columns, cells, caption, checklist.source)


def _place(status: Status) -> Cell:
    anchors = [anchor_of(section) for section in status.sections]
    if status.answer:
        return PageLink(anchors, status.answer + "\nSee also") if anchors else status.answer
    return PageLink(anchors, "" if status.in_full else "In part:")


def _answered(report: Report, checklist: Checklist) -> Iterator[Table]:
    statuses = [each for each in _statuses(report, checklist) if each.sections or each.answer]
    caption = (
        "The items that this appendix addresses. The list shows where an item is reported, not how well."
    )
    if rows := [[each.row.item, each.row.applies, asks(each.row), _place(each)] for each in statuses]:
        yield _table(
            checklist, ("Item", "Applies", "What it asks for", "Where it is reported"), rows, caption
        )


def whole_form(report: Report, places: Mapping[str, str]) -> Document | None:
    """Every row, for the authors to finish. `places` says where each section stands in the appendix."""

    def cells(status: Status) -> list[Cell]:
        row, here = status.row, "; ".join(places[anchor_of(section)] for section in status.sections)
        here = f"In part: {here}" if here and not status.in_full else here
        return [
            row.item,
            row.applies,
            asks(row),
            here,
            status.answer or (_TO_COMPLETE if status.missing else ""),
        ]

    titles = (
        "Item",
        "Applies",
        "What it asks for",
        "In the supplementary appendix",
        _ANSWER,
    )
    tables = [
        replace(
            _table(each, titles, list(map(cells, _statuses(report, each))), ""),
            anchor=f"checklist-{place}",
            numbered=False,
        )
        for place, each in enumerate(_checklists(report))
    ]
    layout = Layout(report.results.options.paper)
    return Document(report.title, "Reporting checklist", tables, layout) if tables else None


def build_checklist_section(report: Report) -> Iterator[Block]:
    return headed(
        "Reporting checklist", (table for each in _checklists(report) for table in _answered(report, each))
    )
