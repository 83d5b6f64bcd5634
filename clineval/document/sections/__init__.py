"""The sections of a report, one module each. Its `blocks(report)` yields nothing unless the data allow it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

from clineval.document.blocks import Block, Heading
from clineval.document.report import Report
from clineval.errors import InputError, did_you_mean

SECTIONS = tuple(module.name for module in iter_modules(__path__) if not module.ispkg)


def section_module(section: str) -> ModuleType:
    return import_module(f"{__name__}.{section}")


def blocks_of(section: str, report: Report) -> Iterator[Block]:
    """A section's blocks, made as they are asked for. Its first heading takes the section's anchor."""
    for place, block in enumerate(section_module(section).blocks(report)):
        yield replace(block, anchor=anchor_of(section)) if isinstance(block, Heading) and not place else block


def anchor_of(section: str) -> str:
    return f"section-{section}"


def check_sections(owner: str, sections: Iterable[str]) -> None:
    problems = [
        f'{owner} names an unknown section "{name}".'
        + (did_you_mean(name, SECTIONS) or f" The sections are {', '.join(SECTIONS)}.")
        for name in sections
        if name not in SECTIONS
    ]
    if problems:
        raise InputError(*problems, option="template")
