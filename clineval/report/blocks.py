"""The blocks of a document, which belong to no file format.

All text is finished and plain: a writer prints it as typed, and reads no markup or placeholder in it.
An anchor is a block's unique name, by which links and templates refer to it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from clineval.report.figures.layout import AnyChart
    from clineval.results.estimates import Estimate

# Figures are drawn at their printed size, which leaves the page room for a heading and a caption.
FIGURE_WIDTH_INCHES = 6.7
FIGURE_MAX_HEIGHT_INCHES = {"a4": 8.6, "letter": 7.9}


@dataclass(frozen=True)
class Heading:
    """The title of a section (level 1) or of a part of one (level 2)."""

    text: str
    level: Literal[1, 2] = 1
    anchor: str | None = None
    new_page: bool = False


@dataclass(frozen=True)
class Paragraph:
    """A paragraph of running text."""

    text: str
    lead: str = ""  # a few bold words that open the paragraph
    kind: Literal["body", "small"] = "body"
    is_introduction: bool = False  # a line or two that belongs on the page of what follows it


@dataclass(frozen=True)
class Command(Paragraph):
    """A line to be copied, which a screen must not break."""


@dataclass(frozen=True)
class Listing:
    """A list with bullets or numbers."""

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


# An int lines up on its last digit. A str is words, even if it looks like a number.
Cell = str | int | AlignedText | PageLink


@dataclass(frozen=True)
class ReportColumn:
    """The heading and the alignment of a table's column."""

    title: str
    align: Literal["left", "right"] = "right"  # text wraps in a left column; numbers never wrap
    spanner: str = ""  # neighbours with the same spanner share a heading above their own
    is_to_fill_in: bool = False  # so it gets room, however little it holds


@dataclass(frozen=True)
class ReportTable:
    """A finished table, with a cell for each column in every row. `clineval.report.tables` builds them."""

    anchor: str  # ours and unique, never user text: it also names a sheet
    title: str  # short, for the contents
    columns: Sequence[ReportColumn]
    rows: Sequence[Sequence[Cell] | Subhead]
    caption: str = ""  # follows the title, so that the table stands alone
    footnote: str = ""
    numbered: bool = True
    in_workbook_only: bool = False  # it is secondary, or too long to print
    side_by_side: bool = False  # in print, the rows under each subhead stand beside the others'

    @property
    def cells(self) -> list[Cell]:
        """All the cells, row by row."""
        return [cell for row in self.rows if not isinstance(row, Subhead) for cell in row]


@dataclass(frozen=True)
class Figure:
    """A chart with its title and caption."""

    anchor: str  # ours and unique, never user text: it also names a file
    title: str
    chart: "AnyChart"
    caption: str = ""


@dataclass(frozen=True)
class Contents:
    """Where the list of sections, tables and figures goes."""


Block = Heading | Paragraph | Listing | ReportTable | Figure | Contents


@dataclass(frozen=True)
class PageSetup:
    """The paper, and how pages, tables and figures are numbered."""

    paper: Literal["a4", "letter"] = "a4"
    first_page: int = 1
    prefix: str = "S"  # before the number of a table or figure
    first_table: int = 1
    first_figure: int = 1


@dataclass(frozen=True)
class ExhibitLabel:
    """The label of a table, a figure or a panel, which prints as "Table S1" or "Figure 2A"."""

    kind: Literal["Table", "Figure"]
    prefix: str
    number: int
    panel: str = ""

    @property
    def short(self) -> str:
        """The label without its kind, such as "S1"."""
        return f"{self.prefix}{self.number}{self.panel}"

    def __str__(self) -> str:
        return f"{self.kind} {self.short}"


@dataclass(frozen=True)
class Document:
    """All that a writer needs to make an appendix or a main text."""

    title: str
    subtitle: str
    blocks: Sequence[Block]
    layout: PageSetup = PageSetup()
    notice: str = ""  # for the foot of every page and sheet
    sheets: Sequence[ReportTable] = ()  # further tables, for the workbook alone

    @property
    def figures(self) -> list[Figure]:
        """The figures, in order."""
        return [block for block in self.blocks if isinstance(block, Figure)]

    @property
    def all_tables(self) -> list[ReportTable]:
        """The tables that are printed, then those of the workbook alone."""
        return [*(block for block in self.blocks if isinstance(block, ReportTable)), *self.sheets]

    def number_exhibits(self) -> dict[str, ExhibitLabel]:
        """Return the label of each numbered table and figure, by its anchor."""
        tables = [block for block in self.blocks if isinstance(block, ReportTable) and block.numbered]
        prefix = self.layout.prefix
        table_labels = {
            table.anchor: ExhibitLabel("Table", prefix, number)
            for number, table in enumerate(tables, self.layout.first_table)
        }
        figure_labels = {
            figure.anchor: ExhibitLabel("Figure", prefix, number)
            for number, figure in enumerate(self.figures, self.layout.first_figure)
        }
        return table_labels | figure_labels

    def collect_labels(self) -> dict[str, str]:
        """Return each of those labels as it is printed, such as "Table S1", by its anchor."""
        return {anchor: str(label) for anchor, label in self.number_exhibits().items()}
