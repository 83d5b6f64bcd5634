"""The sections of a report, one module each. Its `blocks(report)` yields nothing unless the data allow it."""

from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module

from clineval.document.blocks import Block, Heading
from clineval.document.report import Report


def blocks_of(section: str, report: Report) -> Iterator[Block]:
    """A section's blocks, made as they are asked for. Its first heading takes the section's anchor."""
    for place, block in enumerate(import_module(f"{__name__}.{section}").blocks(report)):
        yield replace(block, anchor=anchor_of(section)) if isinstance(block, Heading) and not place else block


def anchor_of(section: str) -> str:
    return f"section-{section}"
