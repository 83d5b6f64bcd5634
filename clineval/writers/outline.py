"""Name a document's headings, tables and figures and list its contents, alike in every format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import zip_longest

from clineval.report.blocks import Block, Contents, Document, ExhibitLabel, Figure, Heading, ReportTable
from clineval.report.references import join_labels

# Office files must carry a date. The true one would make two runs differ.
FIXED_DATE = datetime(2000, 1, 1)


@dataclass(frozen=True)
class ContentsEntry:
    """A line of the table of contents."""

    anchor: str
    label: str  # such as "Table S1"; empty for a section
    title: str


def add_anchors(document: Document) -> Document:
    """Return the document with a heading above its contents and an anchor on every heading."""
    blocks: list[Block] = []
    for block in document.blocks:
        follows_heading = bool(blocks) and isinstance(blocks[-1], Heading)
        if isinstance(block, Contents) and not follows_heading:
            blocks.append(Heading("Contents", anchor=f"heading {len(blocks)}"))
        if isinstance(block, Heading) and block.anchor is None:
            block = replace(block, anchor=f"heading {len(blocks)}")
        blocks.append(block)
    return replace(document, blocks=blocks)


def list_contents(document: Document) -> dict[str, list[ContentsEntry]]:
    """Return the entries under "Sections", "Tables" and "Figures", leaving out a list that is empty.

    The document must have been through `add_anchors`.
    """
    labels = document.collect_labels()
    contents: dict[str, list[ContentsEntry]] = {"Sections": [], "Tables": [], "Figures": []}
    for block, next_block in zip_longest(document.blocks, document.blocks[1:]):
        if isinstance(block, Heading) and block.anchor and block.level == 1:
            if not isinstance(next_block, Contents):
                contents["Sections"].append(ContentsEntry(block.anchor, "", block.text))
        elif isinstance(block, ReportTable | Figure) and block.anchor in labels:
            kind = "Tables" if isinstance(block, ReportTable) else "Figures"
            contents[kind].append(ContentsEntry(block.anchor, labels[block.anchor], block.title))
    return {kind: entries for kind, entries in contents.items() if entries}


def collect_titles(blocks: Sequence[Block]) -> dict[str, str]:
    """Return the title of each heading, table and figure, by anchor."""
    return {
        block.anchor: block.text if isinstance(block, Heading) else block.title
        for block in blocks
        if isinstance(block, Heading | ReportTable | Figure) and block.anchor
    }


def collect_names(document: Document) -> dict[str, str]:
    """Return each anchor's label, such as "Table S1", or its title if it has no label."""
    return collect_titles(document.blocks) | document.collect_labels()


def describe_locations(document: Document) -> dict[str, str]:
    """Return words that locate each anchor without a page number, such as "Predictions (Tables S2–S5)"."""
    labels = document.number_exhibits()
    labels_by_section: dict[str, list[ExhibitLabel]] = {}
    section = None
    for block in document.blocks:
        if isinstance(block, Heading) and block.level == 1:
            section = block.anchor
        elif section and isinstance(block, ReportTable | Figure) and block.anchor in labels:
            labels_by_section.setdefault(section, []).append(labels[block.anchor])
    locations = collect_names(document)
    for section, section_labels in labels_by_section.items():
        locations[section] += f" ({join_labels(section_labels)})"
    return locations


def format_caption_lead(block: ReportTable | Figure, labels: Mapping[str, str]) -> str:
    """Return the bold opening of a caption, such as "Table S1. Results by class."."""
    lead = ". ".join(part for part in (labels.get(block.anchor), block.title) if part)
    if lead and not lead.endswith((".", "?", "!", ":")):
        return lead + "."
    return lead
