"""What is for the author alone: what is still to do, advice, and which of their text was published."""

import json
from collections.abc import Iterator, Mapping, Sequence

from clineval.core.flags import PUBLISH_SEPARATOR, format_flag_values, format_flags, format_publish_flags
from clineval.core.labels import format_list, format_quoted
from clineval.questions.checklist.report import list_missing_rows
from clineval.report.blocks import Block, Command, Figure, Heading, Listing, Paragraph, ReportTable
from clineval.report.console import build_finding_blocks, describe_input
from clineval.report.fonts import can_be_printed
from clineval.report.report import Report, add_heading
from clineval.report.sections import build_printed_section, build_section
from clineval.results.finished import RARE_CLASSES, UNDECLARED_RATERS, Disclosure, Withheld

_FORMATS_WITH_OUR_FONTS = {"pdf", "docx", "figures", "manuscript"}
_MAX_WITHHELD_SHOWN = 4  # for one reason; the key has them all
_MAX_COMMAND_ON_SCREEN = 1500  # characters
_MAX_FLAGS_IN_BRIEF = 95  # characters, so that they stay on one line
_FIRST_HEADINGS = ("Title", "Classes", "Models")
_DECLARABLE_REASONS = (RARE_CLASSES, UNDECLARED_RATERS)


def describe_unprintable_text(report: Report, disclosure: Disclosure) -> str:
    """Return a warning about published text that the PDF and the figures can show only as codes, or ""."""
    if _FORMATS_WITH_OUR_FONTS.isdisjoint(report.results.options.formats):
        return ""
    published = dict.fromkeys(text for texts in disclosure.published.values() for text in texts)
    if not (unprintable := [text for text in published if text and not can_be_printed(text)]):
        return ""
    return (
        f"The PDF and the figures cannot print {format_quoted(unprintable)}, and show codes such as [U+80BA] "
        "instead. For Chinese, Japanese or Korean, install a font such as Noto Sans CJK, or name one with "
        "the font option. For other scripts, give a label another name with rename."
    )


def list_to_dos(report: Report, *, in_full: bool = True) -> Iterator[str]:
    """Yield what the author should see to before sending the report. Unless `in_full`, rows are counted."""
    options = report.results.options
    template = report.template
    if not {"pdf", "docx"}.isdisjoint(options.formats) and (missing := list_missing_rows(report)):
        rows = ", ".join(f"{key} {topic}" for key, topic in missing)
        where = "in a copy of checklist.docx or " if "docx" in options.formats else ""
        if in_full:
            yield (
                f"Checklist rows that still need your text, {where}under [checklist] in a study file: {rows}."
            )
        else:
            yield f"Checklist rows that still need your text: {len(missing)}."
    for section in filter(template.list_chosen_exhibits, template.section_names):
        blocks = build_printed_section(section, report)
        shown = {block.anchor for block in blocks if isinstance(block, ReportTable | Figure)}
        if absent := [name for name in template.list_chosen_exhibits(section) if name not in shown]:
            names = format_quoted(absent)
            yield f"The template asks for {names} in {section}, which this study does not have."
    if options.earlier and "verdict" not in template.section_names:
        yield "This template has no place for the comparison with the earlier report. internal-review has."
    if "participants" in template.whole_sections and not options.excluded:
        yield (
            "If cases were left out before this file was made, the option excluded adds them to the flow "
            "diagram."
        )
    if report.results.list_raters("reader") and not options.nouns:
        yield "The report says reader and case. For pathologist and slide, see the option nouns."


def build_author_notes(
    report: Report, reader_names: Mapping[str, str], warning: str, to_do: Sequence[str]
) -> list[Block]:
    """Return the blocks of private/notes.txt: all that the console has no room for after a report."""
    return [
        Paragraph("For the authors. None of this is meant for the journal."),
        *add_heading("Warning", [Paragraph(warning)] if warning else []),
        *add_heading("Before you send the report", [Listing(to_do)] if to_do else []),
        *add_heading("How the input was read", describe_input(report, reader_names)),
        *build_section("judgements", report),
        *build_finding_blocks(report),
    ]


def build_disclosure(disclosure: Disclosure, *, in_full: bool = False) -> list[Block]:
    """Return, for the author to proofread, all of their text that the files hold, and what was withheld.

    Unless `in_full`, a very long line to copy is left to the file that has it.
    """
    published = disclosure.published
    headings = [heading for heading in _FIRST_HEADINGS if heading in published]
    headings += sorted(set(published).difference(headings))
    blocks: list[Block] = [
        Heading("Your text in the files outside private/. Read it before you send them", 2),
        Listing([f"{heading}: {PUBLISH_SEPARATOR.join(published[heading])}" for heading in headings]),
    ]
    for block in _describe_withheld(disclosure):
        if isinstance(block, Command) and len(block.text) > _MAX_COMMAND_ON_SCREEN and not in_full:
            block = Command("(The line is long, so it is in private/published.txt.)")
        blocks.append(block)
    return blocks


def _describe_withheld(disclosure: Disclosure) -> Iterator[Block]:
    by_reason: dict[str, list[Withheld]] = {}
    for item in sorted(disclosure.withheld, key=lambda item: item.reason not in _DECLARABLE_REASONS):
        by_reason.setdefault(item.reason, []).append(item)
    if by_reason:
        yield Heading("Withheld. private/withheld.xlsx has the whole key", 2)
    else:
        yield Paragraph(
            "Nothing was withheld, apart from identifiers, paths, columns' names and readers' names."
        )
    for reason, items in by_reason.items():
        yield from _describe_release(reason, items)
    if undeclared := [item.text for item in disclosure.withheld if item.reason in _DECLARABLE_REASONS]:
        yield Paragraph(
            "Or declare those labels and models in the study file, above any [section]. Strike out the same:"
        )
        yield Command(f"publish = {json.dumps([*disclosure.released, *undeclared], ensure_ascii=False)}")
    if disclosure.unused:
        yield Paragraph(_describe_unused(disclosure))


def _describe_release(reason: str, items: Sequence[Withheld]) -> Iterator[Block]:
    """Yield what was withheld for one reason, and the flag that releases it."""
    text = f"{reason}: {_name_withheld(items)}."
    if reason == RARE_CLASSES:
        text += " Each was scored as a class, so give any remark to --unknown, --abstain or --rename."
    if "publish" in items[0].release_options:
        yield Paragraph(f"{text} Strike out whatever could point to a person, and release the rest with:")
        values = [value for item in items for value in format_flag_values(item.release_options["publish"])]
        yield Command(format_publish_flags(values))
    else:
        yield Paragraph(f"{text} To release:")
        yield Command(
            format_flags({"min_patients": min(item.release_options["min_patients"] for item in items)})
        )


def summarise_disclosure(disclosure: Disclosure) -> Iterator[str]:
    """Yield a line on the user's text that was published, and one on anything withheld."""
    yield "Proofread private/published.txt: it lists all of your labels and text in the files to send."
    if disclosure.withheld:
        yield f"Withheld: {_name_withheld(disclosure.withheld)}. That file says why, and how to release each."
    undeclared = [item.text for item in disclosure.withheld if item.reason in _DECLARABLE_REASONS]
    if undeclared and len(flags := format_publish_flags(undeclared)) <= _MAX_FLAGS_IN_BRIEF:
        yield f"Unless one could point to a person, name them in the report with:\n{flags}"
    if disclosure.unused:
        yield _describe_unused(disclosure)


def _describe_unused(disclosure: Disclosure) -> str:
    return f"The option publish names {format_quoted(disclosure.unused)}, which the report has no place for."


def _name_withheld(items: Sequence[Withheld]) -> str:
    names = [
        f"{format_quoted([item.text])} is {item.placeholder}" if item.placeholder else item.text
        for item in items
    ]
    return format_list(names, _MAX_WITHHELD_SHOWN)
