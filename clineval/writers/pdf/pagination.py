"""Deal strips to pages. A figure that does not fit waits for the next page while the text goes on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from clineval.document.blocks import Block, Figure, Heading
from clineval.writers.pdf.strips import Strip, height

# A waiting figure stays in its section unless that would leave more than this share of a page blank.
_LARGEST_GAP = 0.35

Page = list[tuple[float, Strip]]  # each strip, after its distance from the top


@dataclass
class _Passage:
    """A block, with any headings that lead to it."""

    headings: list[Heading]
    heading_strips: list[Strip]
    strips: Sequence[Strip]
    is_figure: bool = False
    inherited_headings: bool = False  # from a figure, which now waits for this passage

    @property
    def whole(self) -> list[Strip]:
        return [*self.heading_strips, *self.strips]


@dataclass(frozen=True)
class _Waiting:
    strips: Sequence[Strip]
    since_page: int


class _Pages:
    def __init__(self, text_height: float) -> None:
        self.text_height = text_height
        self.pages: list[Page] = [[]]
        self.used = 0.0
        self.waiting: list[_Waiting] = []

    def turn(self) -> None:
        if self.pages[-1]:
            self.pages.append([])
            self.used = 0.0

    def can_start(self, strips: Sequence[Strip]) -> bool:
        return not self.used or self.used + height(next(_chains(strips), [])) <= self.text_height

    def add(self, strips: Sequence[Strip]) -> None:
        for chain in _chains(strips):
            if not self.can_start(chain):
                self.turn()
            for strip in chain:
                self._add_strip(strip)

    def add_figure(self, strips: Sequence[Strip]) -> None:
        self.waiting.append(_Waiting(strips, len(self.pages)))
        self.settle()

    def settle(self) -> None:
        while self.waiting and self.can_start(self.waiting[0].strips):
            self.add(self.waiting.pop(0).strips)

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
    pages.add(title)
    passages = _passages(blocks)
    for passage, following in zip(passages, [*passages[1:], None], strict=False):
        if passage.is_figure and not passage.heading_strips:
            pages.add_figure(passage.strips)
            continue
        while pages.waiting and not _may_overtake(passage, pages):
            pages.turn()
            pages.settle()
        if passage is not passages[0] and any(heading.new_page for heading in passage.headings):
            pages.turn()
        blocked = passage.is_figure and not pages.can_start(passage.whole)
        if blocked and _takes_headings(following, passage, pages):
            pages.waiting.append(_Waiting(passage.strips, len(pages.pages)))
        else:
            pages.add(passage.whole)
            pages.settle()
    for figure in pages.waiting:
        pages.add(figure.strips)
    return pages.pages


def _may_overtake(passage: _Passage, pages: _Pages) -> bool:
    """What fits on this page may pass a waiting figure. More, or a heading, only to avoid a large gap."""
    if passage.is_figure or any(heading.new_page for heading in passage.headings):
        return False
    if not passage.headings and (
        passage.inherited_headings or pages.used + height(passage.whole) <= pages.text_height
    ):
        return True
    large_gap = pages.used < (1 - _LARGEST_GAP) * pages.text_height
    overdue = pages.waiting[0].since_page < len(pages.pages)
    return large_gap and not overdue and pages.can_start(passage.whole)


def _takes_headings(following: _Passage | None, figure: _Passage, pages: _Pages) -> bool:
    """Hand a figure's headings to the text that follows it, if they can start on this page."""
    if following is None or following.is_figure or following.headings:
        return False
    if not pages.can_start([*figure.heading_strips, *following.whole]):
        return False
    following.heading_strips = [*figure.heading_strips, *following.heading_strips]
    following.inherited_headings = True
    return True


def _passages(blocks: Sequence[tuple[Block, Sequence[Strip]]]) -> list[_Passage]:
    passages = [_Passage([], [], [])]
    for block, strips in blocks:
        passage = passages[-1]
        if isinstance(block, Heading):
            passage.headings.append(block)
        if isinstance(block, Heading) or all(strip.keep for strip in strips):
            passage.heading_strips += strips
        else:
            passage.strips, passage.is_figure = strips, isinstance(block, Figure)
            passages.append(_Passage([], [], []))
    return [passage for passage in passages if passage.whole]


def _chains(strips: Sequence[Strip]) -> Iterator[Sequence[Strip]]:
    """The stretches between the places where a page may end."""
    start = 0
    for end, strip in enumerate(strips, 1):
        if not strip.keep or end == len(strips):
            yield strips[start:end]
            start = end
