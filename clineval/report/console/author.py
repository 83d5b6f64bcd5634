"""What is for the author alone: how the input was read, advice, and what is still to do."""

from collections.abc import Iterator, Sequence

from clineval.core.labels import format_quoted
from clineval.questions.checklist.report import missing_rows
from clineval.report.blocks import Block, Figure, Heading, Listing, Paragraph, Table
from clineval.report.findings import statements
from clineval.report.fonts import can_be_printed
from clineval.report.report import Report, headed
from clineval.report.sections import printed_blocks
from clineval.results.published import Disclosure

_DRAWN = {"pdf", "docx", "figures", "manuscript"}


def unprintable(report: Report, disclosure: Disclosure) -> str:
    """The warning for any of the published text that the PDF and the figures can show only as codes."""
    options = report.results.options
    texts = [text for each in disclosure.published.values() for text in each]
    if _DRAWN.isdisjoint(options.formats):
        return ""
    if not (lost := [text for text in dict.fromkeys(texts) if text and not can_be_printed(text)]):
        return ""
    return (
        f"The PDF and the figures cannot print {format_quoted(lost)}, and show codes such as [U+80BA] "
        "instead. For Chinese, Japanese or Korean, install a font such as Noto Sans CJK, or name one with "
        "the font option. For other scripts, give a label another name with rename."
    )


def _to_do(report: Report) -> Iterator[str]:
    options = report.results.options
    if not {"pdf", "docx"}.isdisjoint(options.formats) and (missing := missing_rows(report)):
        rows = ", ".join(f"{row} {topic}" for row, topic in missing)
        where = "in a copy of checklist.docx or " if "docx" in options.formats else ""
        yield f"Checklist rows that still need your text, {where}under [checklist] in a study file: {rows}."
    template = report.template
    for section in (each for each in template.section_names if template.chosen_from(each)):
        shown = {each.anchor for each in printed_blocks(section, report) if isinstance(each, Table | Figure)}
        if absent := [name for name in template.chosen_from(section) if name not in shown]:
            yield (
                f"The template asks for {format_quoted(absent)} in {section}, which this study does not have."
            )
    if options.earlier and "verdict" not in template.section_names:
        yield "This template has no place for the comparison with the earlier report. internal-review has."
    if "participants" in report.template.whole_sections and not options.excluded:
        yield (
            "If cases were left out before this file was made, the option excluded adds them to the flow "
            "diagram."
        )
    if report.results.with_role("reader") and not options.nouns:
        yield "The report says reader and case. For pathologist and slide, see the option nouns."


def to_do_blocks(report: Report) -> list[Block]:
    items = list(_to_do(report))
    return [Heading("Before you send the report", 2), Listing(items)] if items else []


def author_blocks(report: Report, warning: str, to_do: Sequence[Block]) -> list[Block]:
    """All of it, for private/."""
    notes = [note.with_advice for note in report.results.reading.notes]
    advice = [f"{each.text(report)} {each.advice}" for each in statements(report) if each.advice]
    return [
        Paragraph("For the authors. None of this is meant for the journal."),
        *headed("Warning", [Paragraph(warning)] if warning else []),
        *to_do,
        *headed("Advice on the findings", [Listing(advice)] if advice else []),
        *headed("How the input was read", [Listing(notes)] if notes else []),
    ]
