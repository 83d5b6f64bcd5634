"""Neutral blocks. All text is plain: a writer prints it as typed and never reads markup in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from clineval.report.figures.drawing import Drawing
    from clineval.results.estimates import Estimate

# Figures are drawn at their printed size, which leaves the page room for a heading and a caption.
FIGURE_WIDTH_INCHES = 6.7
FIGURE_MAX_HEIGHT_INCHES = {"a4": 8.6, "letter": 7.9}


@dataclass(frozen=True)
class Heading:
    text: str
    level: Literal[1, 2] = 1
    anchor: str | None = None
    new_page: bool = False


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""  # a few bold words that open the paragraph
    kind: Literal["body", "small"] = "body"


@dataclass(frozen=True)
class Command(Paragraph):
    """A line to be copied, which a screen must not break."""


@dataclass(frozen=True)
class Listing:
    items: Sequence[str]
    numbered: bool = False
    kind: Literal["body", "small"] = "body"


@dataclass(frozen=True)
class References(Listing):
    """The numbered list of the works that are cited."""


@dataclass(frozen=True)
class PageLink:
    """A table cell that ends in the pages on which these headings, tables or figures stand."""

    anchors: Sequence[str]
    text: str = ""


@dataclass(frozen=True)
class Subhead:
    """A row that spans the table and names the rows under it."""

    text: str


@dataclass(frozen=True)
class AlignedText:
    """A cell that starts with a number, and lines up with its column where the whole part of that ends."""

    text: str
    head: str | None  # the text up to there, such as the 23 of 23/25; None for a word, such as NA

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Quantity(AlignedText):
    """A cell of numbers: its text in the report's style, and the values behind it, unrounded."""

    values: tuple[float, ...]  # in the order in which they are printed
    source: "Estimate | None" = None
    is_fraction: bool = False  # the values are a count and its denominator


Cell = str | int | AlignedText | PageLink


@dataclass(frozen=True)
class Column:
    title: str
    align: Literal["left", "right"] = "right"  # text wraps in a left column; numbers never wrap
    spanner: str = ""  # neighbours with the same spanner share a heading above their own
    is_to_fill_in: bool = False  # so it gets room, however little it holds


@dataclass(frozen=True)
class Table:
    anchor: str  # ours and unique, never user text: it also names a sheet
    title: str  # short, for the contents
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell] | Subhead]
    caption: str = ""  # follows the title, so that the table stands alone
    footnote: str = ""
    numbered: bool = True
    in_workbook_only: bool = False  # it is too long to print

    @property
    def cells(self) -> list[Cell]:
        return [cell for row in self.rows if not isinstance(row, Subhead) for cell in row]


@dataclass(frozen=True)
class Figure:
    anchor: str  # ours and unique, never user text: it also names a file
    title: str
    drawing: "Drawing"
    caption: str = ""


@dataclass(frozen=True)
class Contents:
    """Where the list of sections, tables and figures goes."""


Block = Heading | Paragraph | Listing | Table | Figure | Contents


@dataclass(frozen=True)
class Layout:
    paper: Literal["a4", "letter"] = "a4"
    first_page: int = 1
    prefix: str = "S"
    first_table: int = 1
    first_figure: int = 1


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    blocks: Sequence[Block]
    layout: Layout = Layout()
    notice: str = ""  # for the foot of every page and sheet
    sheets: Sequence[Table] = ()  # further tables, for the workbook alone

    @property
    def figures(self) -> list[Figure]:
        return [block for block in self.blocks if isinstance(block, Figure)]

    @property
    def every_table(self) -> list[Table]:
        """Those that are printed, then those of the workbook alone."""
        return [*(block for block in self.blocks if isinstance(block, Table)), *self.sheets]

    def labels(self) -> dict[str, str]:
        """Each numbered table's and figure's anchor to its label, such as "Table S1"."""
        tables = [block for block in self.blocks if isinstance(block, Table) and block.numbered]
        prefix = self.layout.prefix
        return {
            table.anchor: f"Table {prefix}{number}"
            for number, table in enumerate(tables, self.layout.first_table)
        } | {
            figure.anchor: f"Figure {prefix}{number}"
            for number, figure in enumerate(self.figures, self.layout.first_figure)
        }
