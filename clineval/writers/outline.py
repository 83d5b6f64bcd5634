"""What a document's blocks are called, alike in every format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from clineval.report.blocks import Block, Contents, Document, Figure, Heading, Paragraph, Table
from clineval.report.references import cited

# Office files must carry a date. The true one would make two runs differ.
FIXED_DATE = datetime(2000, 1, 1)


@dataclass(frozen=True)
class Entry:
    """A line of the contents."""

    anchor: str
    label: str
    title: str


def anchored(document: Document) -> Document:
    """The document with a heading above its contents and an anchor on every heading."""
    blocks: list[Block] = []
    for block in document.blocks:
        if isinstance(block, Contents) and not (blocks and isinstance(blocks[-1], Heading)):
            blocks.append(Heading("Contents", anchor=f"heading {len(blocks)}"))
        if isinstance(block, Heading) and block.anchor is None:
            block = replace(block, anchor=f"heading {len(blocks)}")
        blocks.append(block)
    return replace(document, blocks=blocks)


def contents(document: Document) -> dict[str, list[Entry]]:
    """The lists of sections, tables and figures of an anchored document, without the empty ones."""
    labels = document.labels()
    lists: dict[str, list[Entry]] = {"Sections": [], "Tables": [], "Figures": []}
    for block, following in zip(document.blocks, [*document.blocks[1:], None], strict=False):
        if isinstance(block, Heading) and block.anchor and block.level == 1:
            if not isinstance(following, Contents):
                lists["Sections"].append(Entry(block.anchor, "", block.text))
        elif isinstance(block, Table | Figure) and block.anchor in labels:
            kind = "Tables" if isinstance(block, Table) else "Figures"
            lists[kind].append(Entry(block.anchor, labels[block.anchor], block.title))
    return {kind: entries for kind, entries in lists.items() if entries}


def titles(blocks: Sequence[Block]) -> dict[str, str]:
    """Each anchor to the title of its heading, table or figure."""
    return {
        block.anchor: block.text if isinstance(block, Heading) else block.title
        for block in blocks
        if isinstance(block, Heading | Table | Figure) and block.anchor
    }


def names(document: Document) -> dict[str, str]:
    """Each anchor to its label, such as "Table S1", or else to its title."""
    return titles(document.blocks) | document.labels()


def places(document: Document) -> dict[str, str]:
    """Each anchor to words that find it without a page number, such as "Predictions (Tables S2–S5)"."""
    labels, found = document.labels(), names(document)
    within: dict[str | None, list[str]] = {}
    section = None
    for block in document.blocks:
        if isinstance(block, Heading) and block.level == 1:
            section = block.anchor
        elif isinstance(block, Table | Figure) and block.anchor in labels:
            within.setdefault(section, []).append(labels[block.anchor])
    return found | {anchor: f"{found[anchor]} ({cited(each)})" for anchor, each in within.items() if anchor}


def caption_lead(block: Table | Figure, labels: Mapping[str, str]) -> str:
    """The bold opening of a caption: "Table S1. Results by class."."""
    lead = ". ".join(part for part in (labels.get(block.anchor), block.title) if part)
    return lead + "." if lead and not lead.endswith((".", "?", "!", ":")) else lead


def introduces(paragraph: Paragraph) -> bool:
    """Whether a paragraph is a line or two that belongs on the page of what follows it."""
    return not paragraph.text or (paragraph.text.endswith(":") and len(paragraph.text) < 250)
