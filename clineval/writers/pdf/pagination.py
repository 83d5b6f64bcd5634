"""Deal strips to pages, in the order that `order` finds."""

from collections.abc import Sequence

from clineval.report.blocks import Block, Heading, Paragraph, Table
from clineval.writers.pdf.order import Passage, best_order
from clineval.writers.pdf.strips import Strip, chains, height, kept

Page = list[tuple[float, Strip]]  # each strip, after its distance from the top


class _Pages:
    def __init__(self, text_height: float) -> None:
        self.text_height = text_height
        self.pages: list[Page] = [[]]
        self.used = 0.0

    def turn(self) -> None:
        if self.pages[-1]:
            self.pages.append([])
            self.used = 0.0

    def add(self, strips: Sequence[Strip]) -> None:
        for chain in chains(strips):
            if self.used + height(chain) > self.text_height:
                self.turn()
            for strip in chain:
                self._add_strip(strip)

    def _add_strip(self, strip: Strip) -> None:
        if self.used + strip.space + strip.height > self.text_height:
            self.turn()
        repeats = not self.used and height(strip.reopening) < self.text_height / 2
        for each in [*strip.reopening, strip] if repeats else [strip]:
            top = self.used + each.space if self.used else 0.0
            self.pages[-1].append((top, each))
            self.used = top + each.height


def paginate(
    title: Sequence[Strip], blocks: Sequence[tuple[Block, Sequence[Strip]]], text_height: float
) -> list[Page]:
    pages = _Pages(text_height)
    held: list[Strip] = []
    pages.add(title)
    passages = [Passage(block, strips) for block, strips in blocks if strips]
    for at, (heading, line, table) in enumerate(zip(passages, passages[1:], passages[2:], strict=False), 1):
        # A heading with only a line or two under it would seem to be stranded.
        if (
            isinstance(heading.block, Heading)
            and isinstance(line.block, Paragraph)
            and isinstance(table.block, Table)
            and len(line.strips) <= 2
        ):
            passages[at] = Passage(line.block, kept(line.strips))
    for passage, turns in best_order(passages, pages.used, text_height):
        if turns:
            pages.turn()
        held += passage.strips
        if not passage.leads:
            pages.add(held)
            held = []
    pages.add(held)
    return pages.pages
