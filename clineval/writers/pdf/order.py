"""Where the figures go among the text and tables, so that no page is left half empty.

Text and figures each keep their own order. The ways of interleaving the two are searched for the one of
least cost: for blank space, for a figure far from its place, and for a table that is split.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from clineval.report.blocks import Block, Figure, Heading, Table
from clineval.writers.pdf.strips import Strip, chains, height

_FREE_GAP, _GAP_COST = 0.07, 12.0  # a blank share of a page costs this times the square of its excess
_GLARING_GAP = 0.33  # beyond which the cost rises steeply
_PAGE_COST, _SPLIT_COST = 0.1, 0.15
_COST_OF_PASSING = {"passage": 0.02, "page": 0.3, "heading": 0.25}  # for a figure
_STUB = 0.18  # of a page: the end of a table that is shorter costs as much again
_FURTHEST = 8  # passages by which a figure may move
_KEPT = 6  # ways of reaching one point, which differ in how full they leave the page


@dataclass(frozen=True, eq=False)
class Passage:
    block: Block
    strips: Sequence[Strip]

    @cached_property
    def leads(self) -> bool:
        """Whether it must stand on the page of what follows, as a heading must."""
        return all(strip.keep for strip in self.strips)

    @cached_property
    def height(self) -> float:
        return height(self.strips)

    @cached_property
    def pieces(self) -> list[tuple[float, float]]:
        """Each unbreakable stretch's height, and what a repeated header adds to it at the top of a page."""
        return [(height(each), height(each[0].reopening) - each[0].space) for each in chains(self.strips)]


class _Way(NamedTuple):
    cost: float
    used: float  # of the last page
    held: float  # the height of headings that wait for what follows
    last: tuple[Passage, bool] | None = None  # and whether the page was turned for it
    before: "_Way | None" = None


def _gap_cost(used: float, page: float) -> float:
    gap = 1 - used / page
    return _PAGE_COST + _GAP_COST * (max(0.0, gap - _FREE_GAP) ** 2 + max(0.0, gap - _GLARING_GAP))


def _with(way: _Way, passage: Passage, page: float, cost: float = 0.0) -> Iterator[_Way]:
    """The ways of adding a passage."""
    cost += way.cost
    if passage.leads:
        turns = isinstance(passage.block, Heading) and passage.block.new_page and way.last is not None
        yield _Way(cost, 0 if turns else way.used, way.held + passage.height, (passage, turns), way)
        return
    whole = way.held + passage.height
    is_split = isinstance(passage.block, Table) and page - way.used < whole <= page
    if is_split:
        yield _Way(cost + _gap_cost(way.used, page), whole, 0, (passage, True), way)
    used, held = way.used, way.held
    for size, at_top in passage.pieces:
        if used and used + held + size > page:
            cost, used = cost + _gap_cost(used, page), 0 if held else at_top
        used, held = used + held + size, 0
        used = used % page if used > page else used
    if isinstance(passage.block, Table) and whole > page - way.used and used < _STUB * page:
        cost += _SPLIT_COST
    yield _Way(cost + (_SPLIT_COST if is_split else 0), used, 0, (passage, False), way)


def best_order(passages: Sequence[Passage], used: float, page: float) -> list[tuple[Passage, bool]]:
    """Each passage, and whether it and the headings before it start a new page."""
    texts = [each for each in passages if not isinstance(each.block, Figure)]
    figures = [each for each in passages if isinstance(each.block, Figure)]
    # A figure's place, like every position here, is the number of texts before it.
    counts = accumulate(not isinstance(each.block, Figure) for each in passages)
    places = [count for count, each in zip(counts, passages, strict=True) if isinstance(each.block, Figure)]
    depth = [0.0, *accumulate(each.height / page for each in texts)]
    headings = [0, *accumulate(isinstance(each.block, Heading) for each in texts)]

    def figure_cost(way: _Way, at: int, place: int) -> float | None:
        passed, last = headings[at] - headings[place], texts[at - 1].block if at else None
        # What waits for the next passage must be a heading of the figure's own section, or its own opening.
        may_follow = not way.held or at == place or (at < place and isinstance(last, Heading))
        if passed < 0 or abs(at - place) > _FURTHEST or not may_follow:
            return None
        moved = {"passage": abs(at - place), "page": abs(depth[at] - depth[place]), "heading": passed}
        # A section that opens with a figure should not seem to consist of a line or two.
        if place and isinstance(texts[place - 1].block, Heading) and at > place and moved["page"] < _STUB:
            moved["heading"] += 1
        return sum(_COST_OF_PASSING[kind] * amount for kind, amount in moved.items())

    def may_go_on(way: _Way, at: int, waiting: int | None) -> bool:
        block = texts[at].block
        if waiting is None or waiting > at or not isinstance(block, Heading):
            return waiting is None or at - waiting < _FURTHEST
        # No section is left empty, and none that starts a page is passed.
        return not (way.held or block.new_page) and at - waiting < _FURTHEST

    ways = {(0, 0): [_Way(0, used, 0)]}
    for _ in passages:
        reached: dict[tuple[int, int], list[_Way]] = {}
        for (at, shown), alike in ways.items():
            waiting = places[shown] if shown < len(figures) else None
            for way in alike:
                if waiting is not None and (cost := figure_cost(way, at, waiting)) is not None:
                    reached.setdefault((at, shown + 1), []).extend(_with(way, figures[shown], page, cost))
                if at < len(texts) and may_go_on(way, at, waiting):
                    reached.setdefault((at + 1, shown), []).extend(_with(way, texts[at], page))
        ways = {point: _best_few(found) for point, found in reached.items()}
    return _steps(ways[len(texts), len(figures)][0])


def _best_few(ways: list[_Way]) -> list[_Way]:
    unlike: dict[tuple[int, bool], _Way] = {}
    for way in sorted(ways, key=lambda each: each.cost):
        unlike.setdefault((int(way.used // 20), bool(way.held)), way)
    kept = list(unlike.values())
    # One with no heading in hand can always go on.
    return [*kept[:_KEPT], *[each for each in kept[_KEPT:] if not each.held][:1]]


def _steps(way: _Way | None) -> list[tuple[Passage, bool]]:
    steps = []
    while way and way.last:
        steps.append(way.last)
        way = way.before
    return steps[::-1]
