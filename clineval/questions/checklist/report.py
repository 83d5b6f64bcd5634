"""The reporting checklists: the rows that the appendix answers, and the whole form for the authors."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from clineval.core.data_files import (
    Checklist,
    ChecklistCondition,
    ChecklistRow,
    Template,
    list_bundled_checklists,
    load_checklist,
    load_template,
)
from clineval.core.errors import InputError, suggest_nearest
from clineval.core.options import Options
from clineval.questions import load_sections
from clineval.questions.checklist.options import ChecklistAnswer
from clineval.report.blocks import Block, Cell, Document, PageLink, PageSetup, ReportColumn, ReportTable
from clineval.report.report import Report, add_heading
from clineval.report.sections import check_sections, get_section_anchor, is_printed
from clineval.results.finished import FinishedResults

_ANSWER_TITLE = "In the manuscript, or the answer"


@dataclass(frozen=True)
class RowStatus:
    """How far the appendix and the authors answer one row of a checklist."""

    key: str
    row: ChecklistRow
    sections: list[str]  # the printed ones that address it
    in_full: bool  # they leave nothing for the authors to add
    answer: str  # the authors' own

    @property
    def is_missing(self) -> bool:
        """Whether the row still needs the authors' text."""
        return not (self.in_full or self.answer)

    @property
    def question(self) -> str:
        """The row's topic, and what it asks for."""
        return f"{self.row.topic}: {self.row.asks[0].lower()}{self.row.asks[1:]}"


def check_checklists(options: Options, template: Template) -> None:
    """Raise if a checklist names an unknown section or row, or an answer is to an unknown row.

    An answer may be to a row of any bundled checklist, so that one study file serves every template.
    """
    checklists = [load_checklist(name) for name in (*template.checklists, *list_bundled_checklists())]
    rows = [(checklist, row) for checklist in checklists for row in checklist.rows]
    keys = list(dict.fromkeys(checklist.get_row_key(row) for checklist, row in rows))
    # These come from the checklists themselves, so that a user's own is explained too.
    examples = dict.fromkeys(
        f"{checklist.get_row_key(checklist.rows[0])} ({checklist.title})"
        for checklist in checklists
        if checklist.rows
    )

    def describe_unknown(key: str) -> str:
        return (
            f'there is no row "{key}".{suggest_nearest(key, keys)} A row is named by its checklist\'s '
            f"prefix, if any, and its item, as in {', '.join(examples)}."
        )

    for checklist, row in rows:
        owner = f'Row {row.item} of the checklist "{checklist.title}"'
        check_sections(owner, row.answered_in + row.partly_in)
        if row.same_as and row.same_as not in keys:
            raise InputError(
                f"{owner} has a wrong same_as: {describe_unknown(row.same_as)}", option="template"
            )
    if problems := [f"checklist: {describe_unknown(key)}" for key in options.checklist if key not in keys]:
        raise InputError(*problems, option="checklist")


def _is_met(report: Report, condition: ChecklistCondition) -> bool:
    if condition == "all_metrics":
        return not report.results.options.metrics
    if condition == "several_classes":
        return len(report.results.size.classes) > 2
    # The remaining condition is that every rater's confusion matrix is printed.
    sections = [] if "confusion" in report.template.leave_out else report.template.whole_sections
    drawn = [(subject.cohort, subject.rater) for subject in report.subjects if "calls" in sections]
    return all(
        (cohort, rater.name) in drawn or (rater.role == "reader" and "reader_matrices" in sections)
        for cohort in report.cohorts
        for rater in cohort.raters
        if rater.role != "vote"
    )


def _format_answer(answer: ChecklistAnswer) -> str:
    parts = {"": answer.text, "Manuscript: ": answer.manuscript, "Not applicable: ": answer.not_applicable}
    return "\n".join(opening + text.strip() for opening, text in parts.items() if text and text.strip())


def _find_answer_key(answers: Mapping[str, ChecklistAnswer], checklist: Checklist, row: ChecklistRow) -> str:
    """Return the key of a row's answer, or "". A blank answer cannot hide that of the row's `same_as`."""
    keys = (checklist.get_row_key(row), row.same_as)
    return next((key for key in keys if key in answers and _format_answer(answers[key])), "")


def select_printed_answers(results: FinishedResults) -> dict[str, ChecklistAnswer]:
    """Return the answers that the template prints. The others may be meant for another, and are not sent."""
    answers = results.options.checklist
    template = load_template(results.options.template)
    has_checklist = "checklist" in template.section_names or "docx" in results.options.formats
    checklists = _load_checklists(results, template) if has_checklist else []
    keys = {_find_answer_key(answers, checklist, row) for checklist in checklists for row in checklist.rows}
    return {key: answer for key, answer in answers.items() if key in keys}


def _load_checklists(results: FinishedResults, template: Template) -> list[Checklist]:
    """Return the template's checklists. They are about accuracy, so a study of agreement alone has none."""
    return [load_checklist(path) for path in template.checklists] if results.has_reference else []


@lru_cache(maxsize=1)
def _list_cited_sections(report: Report) -> list[str]:
    """Return the sections that a checklist cites and that have something to print."""
    checklists = _load_checklists(report.results, report.template)
    rows = [row for checklist in checklists for row in checklist.rows]
    cited = {section for row in rows for section in row.answered_in + row.partly_in} - {"checklist"}
    return [name for name in report.template.section_names if name in cited and is_printed(name, report)]


def assess_checklists(report: Report) -> Iterator[tuple[Checklist, list[RowStatus]]]:
    """Yield each checklist of the template with the status of its rows."""
    template = report.template
    answers = report.results.options.checklist
    printed = _list_cited_sections(report)
    printed_whole = {
        name
        for name in template.whole_sections
        if name in printed and set(template.leave_out).isdisjoint(load_sections()[name].exhibits)
    }
    for checklist in _load_checklists(report.results, template):
        statuses = []
        for row in checklist.rows:
            sections = [section for section in printed if section in row.answered_in + row.partly_in]
            is_answered = any(section in printed_whole for section in row.answered_in)
            in_full = is_answered and all(_is_met(report, condition) for condition in row.only_if)
            answer_key = _find_answer_key(answers, checklist, row)
            answer = _format_answer(answers[answer_key]) if answer_key else ""
            statuses.append(RowStatus(checklist.get_row_key(row), row, sections, in_full, answer))
        yield checklist, statuses


def list_missing_rows(report: Report) -> list[tuple[str, str]]:
    """Return the key and the topic of each row that still needs the authors' text."""
    statuses = [status for _, statuses in assess_checklists(report) for status in statuses]
    return [(status.key, status.row.topic) for status in statuses if status.is_missing]


def _build_table(
    checklist: Checklist, titles: Sequence[str], entries: Sequence[tuple[RowStatus, list[Cell]]]
) -> ReportTable:
    """Return a table of rows, each followed by its cells under `titles`. Empty columns are left out."""
    titles = ["Item", "Applies", "What it asks for", *titles]
    rows = [[status.row.item, status.row.applies, status.question, *cells] for status, cells in entries]
    used = [index for index in range(len(titles)) if any(row[index] for row in rows)]
    columns = [
        ReportColumn(titles[index], "left", is_to_fill_in=titles[index] == _ANSWER_TITLE) for index in used
    ]
    rows = [[row[index] for index in used] for row in rows]
    return ReportTable("checklist", checklist.title, columns, rows, footnote=checklist.source)


def _build_location_cell(status: RowStatus) -> Cell:
    anchors = [get_section_anchor(section) for section in status.sections]
    if status.answer:
        return PageLink(anchors, status.answer + "\nSee also") if anchors else status.answer
    return PageLink(anchors, "" if status.in_full else "In part:")


def build_checklist_section(report: Report) -> Iterator[Block]:
    """Yield, for each checklist, a table of the rows that the appendix or the authors answer."""
    caption = (
        "The items that this appendix addresses. The list shows where an item is reported, not how well."
    )
    tables = []
    for checklist, statuses in assess_checklists(report):
        addressed = [status for status in statuses if status.sections or status.answer]
        if entries := [(status, [_build_location_cell(status)]) for status in addressed]:
            tables.append(
                replace(_build_table(checklist, ["Where it is reported"], entries), caption=caption)
            )
    yield from add_heading("Reporting checklist", tables)


def build_checklist_form(report: Report, locations: Mapping[str, str]) -> Document | None:
    """Return the checklists with every row, for the authors to finish, or None if there is no checklist.

    `locations` says, by anchor, where each section stands in the appendix.
    """

    def build_cells(status: RowStatus) -> list[Cell]:
        location = "; ".join(locations[get_section_anchor(section)] for section in status.sections)
        if location and not status.in_full:
            location = f"In part: {location}"
        return [location, "[To complete]" if status.is_missing else status.answer]

    tables = []
    for index, (checklist, statuses) in enumerate(assess_checklists(report)):
        entries = [(status, build_cells(status)) for status in statuses]
        table = _build_table(checklist, ["In the supplementary appendix", _ANSWER_TITLE], entries)
        tables.append(replace(table, anchor=f"checklist-{index}", numbered=False))
    layout = PageSetup(report.results.options.paper)
    return Document(report.title, "Reporting checklist", tables, layout) if tables else None
