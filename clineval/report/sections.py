"""Build the sections that a template lists, and check the names in it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from clineval.core.errors import InputError, did_you_mean
from clineval.core.templates import Template
from clineval.questions import load_sections
from clineval.report.blocks import Block, Figure, Heading, Table
from clineval.report.report import Report


def blocks_of(section: str, report: Report) -> Iterator[Block]:
    """A section's blocks, made as they are asked for. Its first heading takes the section's anchor."""
    for place, block in enumerate(load_sections()[section].build(report)):
        yield replace(block, anchor=anchor_of(section)) if isinstance(block, Heading) and not place else block


def _is_left_out(block: Block, template: Template) -> bool:
    return isinstance(block, Table | Figure) and block.anchor in template.leave_out


def printed_blocks(section: str, report: Report) -> Iterator[Block]:
    """Those that the template asks for, under the section's heading."""
    template, blocks = report.template, list(blocks_of(section, report))
    kept = [each for each in blocks if not _is_left_out(each, template)]
    if chosen := template.chosen_from(section):
        exhibits = [each for each in kept if isinstance(each, Table | Figure)]
        kept = [*blocks[:1], *(each for name in chosen for each in exhibits if each.anchor == name)]
    return iter(kept if any(not isinstance(each, Heading) for each in kept) else ())


def is_printed(section: str, report: Report) -> bool:
    """It makes no more of a whole section than it needs to tell."""
    if report.template.chosen_from(section):
        return any(printed_blocks(section, report))
    blocks = blocks_of(section, report)
    return any(not (isinstance(each, Heading) or _is_left_out(each, report.template)) for each in blocks)


def anchor_of(section: str) -> str:
    return f"section-{section}"


def check_sections(owner: str, sections: Iterable[str]) -> None:
    known = list(load_sections())
    problems = [
        f'{owner} names an unknown section "{name}".'
        + (did_you_mean(name, known) or f" The sections are {', '.join(known)}.")
        for name in sections
        if name not in known
    ]
    if problems:
        raise InputError(*problems, option="template")


def check_template(template: Template) -> None:
    check_sections("The template", template.section_names)
    every = [name for section in load_sections().values() for name in section.exhibits]
    problems = [
        f'The template leaves out "{name}", which is no table or figure.{did_you_mean(name, every)}'
        for name in template.leave_out
        if name not in every
    ]
    for section, _, name in (entry.partition("/") for entry in template.sections if "/" in entry):
        if name not in (known := load_sections()[section].exhibits):
            others = f"It has {', '.join(known)}." if known else "It has none."
            problems.append(f'The section {section} has no table or figure "{name}". {others}')
    if problems:
        raise InputError(*problems, option="template")
