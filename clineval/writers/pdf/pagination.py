"""Deal strips to pages, moving figures among the text and tables so that no page is left half empty.

Text (which here includes tables) and figures each keep their own order. A beam search over the ways of
interleaving the two finds the one of least cost: for blank space, for a figure far from where the document
has it, and for a table that is split.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from clineval.report.blocks import Block, Contents, Figure, Heading, Paragraph, ReportTable
from clineval.writers.pdf.strips import Strip, keep_with_next, measure_height, split_at_breaks

PageStrips = list[tuple[float, Strip]]  # each strip, after its distance from the top of the text

# Shares of a page.
_FREE_GAP = 0.07  # so much may be blank at no cost
_GLARING_GAP = 0.33  # beyond this the cost rises steeply
_STUB = 0.18  # the end of a table that is shorter than this costs as much as another split

_GAP_COST = 12.0
_PAGE_COST = 0.1
_SPLIT_COST = 0.15
# For moving a figure.
_COST_PER_BLOCK = 0.02
_COST_PER_PAGE = 0.3
_COST_PER_HEADING = 0.25

_MAX_FIGURE_MOVE = 8  # blocks
_BEAM_WIDTH = 6  # arrangements of the same blocks that are kept, which differ in how full the last page is
_SIMILAR_FILL_POINTS = 20


@dataclass(frozen=True, eq=False)
class TypesetBlock:
    """A block of the document with its strips."""

    block: Block
    strips: Sequence[Strip]

    @cached_property
    def stays_with_next(self) -> bool:
        """Whether it must stand on the page of what follows, as a heading must."""
        return all(strip.keep_with_next for strip in self.strips)

    @cached_property
    def height(self) -> float:
        """The height in points, if it is not split."""
        return measure_height(self.strips)

    @cached_property
    def chunks(self) -> list[tuple[float, float]]:
        """Each unbreakable part's height, and what a repeated header adds to it at the top of a page."""
        return [
            (measure_height(chunk), measure_height(chunk[0].repeated_header) - chunk[0].space_above)
            for chunk in split_at_breaks(self.strips)
        ]


def paginate(title: Sequence[Strip], blocks: Sequence[TypesetBlock], page_height: float) -> list[PageStrips]:
    """Return the strips of each page, with the title first. `page_height` leaves out the margins."""
    filler = _PageFiller(page_height)
    filler.add(title)
    blocks = _keep_table_introductions([block for block in blocks if block.strips])
    pending: list[Strip] = []
    for block, starts_page in _OrderSearch(blocks, page_height).find_best_order(filler.used):
        if starts_page:
            filler.start_page()
        pending += block.strips
        if not block.stays_with_next:
            filler.add(pending)
            pending = []
    filler.add(pending)
    return filler.pages


def _keep_table_introductions(blocks: Sequence[TypesetBlock]) -> list[TypesetBlock]:
    """Keep a line or two between a heading and a table with the table, or the heading would look stranded."""
    adjusted = list(blocks)
    for index in range(1, len(blocks) - 1):
        before, middle, after = blocks[index - 1 : index + 2]
        is_short_paragraph = isinstance(middle.block, Paragraph) and len(middle.strips) <= 2
        if is_short_paragraph and isinstance(before.block, Heading) and isinstance(after.block, ReportTable):
            adjusted[index] = TypesetBlock(middle.block, keep_with_next(middle.strips))
    return adjusted


class _PageFiller:
    """Puts strips on pages in the order in which they come."""

    def __init__(self, page_height: float) -> None:
        self._page_height = page_height
        self.pages: list[PageStrips] = [[]]
        self.used = 0.0  # of the last page

    def start_page(self) -> None:
        """Start a new page, unless the last is still empty."""
        if self.pages[-1]:
            self.pages.append([])
            self.used = 0.0

    def add(self, strips: Sequence[Strip]) -> None:
        """Add strips, parting those that are kept together only if they are taller than a page."""
        for chunk in split_at_breaks(strips):
            if self.used + measure_height(chunk) > self._page_height:
                self.start_page()
            for strip in chunk:
                self._add_strip(strip)

    def _add_strip(self, strip: Strip) -> None:
        if self.used + strip.space_above + strip.height > self._page_height:
            self.start_page()
        if not self.used and measure_height(strip.repeated_header) < self._page_height / 2:
            for header_strip in strip.repeated_header:
                self._append(header_strip)
        self._append(strip)

    def _append(self, strip: Strip) -> None:
        top = self.used + strip.space_above if self.used else 0.0
        self.pages[-1].append((top, strip))
        self.used = top + strip.height


class _Arrangement(NamedTuple):
    """Some of the blocks in one order, as a linked list from the last block back."""

    cost: float
    used: float  # the height that is filled on the last page
    pending: float  # the height of the headings that wait for what follows
    last_step: tuple[TypesetBlock, bool] | None = None  # a block, and whether a page was started for it
    previous: "_Arrangement | None" = None


class _OrderSearch:
    """The search for the best order. A position is a number of text blocks that come before."""

    def __init__(self, blocks: Sequence[TypesetBlock], page_height: float) -> None:
        self._page_height = page_height
        self._texts: list[TypesetBlock] = []
        self._figures: list[TypesetBlock] = []
        self._homes: list[int] = []  # each figure's position in the document
        for block in blocks:
            if isinstance(block.block, Figure):
                self._figures.append(block)
                self._homes.append(len(self._texts))
            else:
                self._texts.append(block)
        self._pages_before = [0.0, *accumulate(text.height / page_height for text in self._texts)]
        self._headings_before = [0, *accumulate(isinstance(text.block, Heading) for text in self._texts)]

    def find_best_order(self, used: float) -> list[tuple[TypesetBlock, bool]]:
        """Return the blocks in order, each with whether it and the headings before it start a new page.

        `used` is the height that is already filled on the first page.
        """
        # Keyed by the numbers of text blocks and of figures that are placed.
        beams = {(0, 0): [_Arrangement(0, used, 0)]}
        for _ in range(len(self._texts) + len(self._figures)):
            candidates = defaultdict(list)
            for (position, figure_count), beam in beams.items():
                for arrangement in beam:
                    for key, extended in self._add_next_block(arrangement, position, figure_count):
                        candidates[key].append(extended)
            beams = {key: _prune(arrangements) for key, arrangements in candidates.items()}
        return _list_steps(beams[len(self._texts), len(self._figures)][0])

    def _add_next_block(
        self, arrangement: _Arrangement, position: int, figure_count: int
    ) -> Iterator[tuple[tuple[int, int], _Arrangement]]:
        """Yield each way to add the next figure or the next text block, after the key of its beam."""
        home = self._homes[figure_count] if figure_count < len(self._figures) else None
        if home is not None and self._can_add_figure(arrangement, position, home):
            cost = self._compute_move_cost(position, home)
            for extended in self._add_block(arrangement, self._figures[figure_count], cost):
                yield (position, figure_count + 1), extended
        if self._can_add_text(arrangement, position, home):
            for extended in self._add_block(arrangement, self._texts[position]):
                yield (position + 1, figure_count), extended

    def _follows_heading(self, position: int) -> bool:
        return position > 0 and isinstance(self._texts[position - 1].block, Heading)

    def _can_add_figure(self, arrangement: _Arrangement, position: int, home: int) -> bool:
        is_above_its_heading = self._headings_before[position] < self._headings_before[home]
        if is_above_its_heading or abs(position - home) > _MAX_FIGURE_MOVE:
            return False
        upcoming = self._texts[position].block if position < len(self._texts) else None
        if self._follows_heading(position) and isinstance(upcoming, Paragraph) and position < home:
            return False  # a section's opening sentences stay under its heading
        if not arrangement.pending or position == home:
            return True
        # What waits for the next block must be a heading of the figure's own section.
        return position < home and (self._follows_heading(position) or self._follows_heading(position - 1))

    def _can_add_text(self, arrangement: _Arrangement, position: int, home: int | None) -> bool:
        """Return whether the next text block may come before the next figure, whose position is `home`."""
        if position == len(self._texts):
            return False
        if home is None:
            return True
        if position - home >= _MAX_FIGURE_MOVE:
            return False
        block = self._texts[position].block
        if home <= position and isinstance(block, Heading):
            # No section is left empty, and no figure is put off past the contents or a page break.
            opens_contents = any(
                isinstance(text.block, Contents) for text in self._texts[position : position + 2]
            )
            return not (arrangement.pending or block.new_page or opens_contents)
        return True

    def _compute_move_cost(self, position: int, home: int) -> float:
        blocks = abs(position - home)
        pages = abs(self._pages_before[position] - self._pages_before[home])
        headings = self._headings_before[position] - self._headings_before[home]
        # A section that opens with a figure should not seem to consist of a line or two.
        if self._follows_heading(home) and position > home and pages < _STUB:
            headings += 1
        return sum([_COST_PER_BLOCK * blocks, _COST_PER_PAGE * pages, _COST_PER_HEADING * headings])

    def _compute_page_cost(self, used: float) -> float:
        """Return the cost of ending a page of which this height is filled."""
        gap = 1 - used / self._page_height
        return _PAGE_COST + _GAP_COST * (max(0.0, gap - _FREE_GAP) ** 2 + max(0.0, gap - _GLARING_GAP))

    def _add_block(
        self, arrangement: _Arrangement, block: TypesetBlock, move_cost: float = 0.0
    ) -> Iterator[_Arrangement]:
        """Yield the ways to add a block: where it falls and, if that splits a table, on a new page."""
        page_height = self._page_height
        cost = move_cost + arrangement.cost
        height = arrangement.pending + block.height
        if block.stays_with_next:
            wants_page = isinstance(block.block, Heading) and block.block.new_page
            starts_page = wants_page and arrangement.last_step is not None
            used = 0 if starts_page else arrangement.used
            yield _Arrangement(cost, used, height, (block, starts_page), arrangement)
            return

        is_split_table = isinstance(block.block, ReportTable) and height > page_height - arrangement.used
        could_be_whole = is_split_table and height <= page_height
        if could_be_whole:
            page_cost = self._compute_page_cost(arrangement.used)
            yield _Arrangement(cost + page_cost, height, 0, (block, True), arrangement)

        used, pending = arrangement.used, arrangement.pending
        for chunk_height, header_height in block.chunks:
            if used and used + pending + chunk_height > page_height:
                cost += self._compute_page_cost(used)
                used = 0 if pending else header_height
            used = used + pending + chunk_height
            pending = 0
            if used > page_height:
                used %= page_height
        if is_split_table and used < _STUB * page_height:
            cost += _SPLIT_COST
        if could_be_whole:
            cost += _SPLIT_COST
        yield _Arrangement(cost, used, 0, (block, False), arrangement)


def _prune(arrangements: list[_Arrangement]) -> list[_Arrangement]:
    """Return the cheapest few arrangements that leave the last page in different states, cheapest first."""
    cheapest_by_state: dict[tuple[int, bool], _Arrangement] = {}
    for arrangement in sorted(arrangements, key=lambda arrangement: arrangement.cost):
        state = (int(arrangement.used // _SIMILAR_FILL_POINTS), bool(arrangement.pending))
        cheapest_by_state.setdefault(state, arrangement)
    distinct = list(cheapest_by_state.values())
    # One with no heading pending can always go on, so the search cannot run into a dead end.
    fallbacks = [arrangement for arrangement in distinct[_BEAM_WIDTH:] if not arrangement.pending]
    return distinct[:_BEAM_WIDTH] + fallbacks[:1]


def _list_steps(arrangement: _Arrangement | None) -> list[tuple[TypesetBlock, bool]]:
    steps = []
    while arrangement and arrangement.last_step:
        steps.append(arrangement.last_step)
        arrangement = arrangement.previous
    return steps[::-1]
