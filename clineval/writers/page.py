"""The page's measures in points, for the PDF and Word alike."""

from dataclasses import dataclass

from reportlab.lib.pagesizes import A4, LETTER

from clineval.report.blocks import FIGURE_WIDTH_INCHES, Document, Layout
from clineval.writers.typography import CONTENTS_SIZE, NOTE_SIZE, Run, TextLine, ems, wrap

TEXT_WIDTH = FIGURE_WIDTH_INCHES * 72
TOP_MARGIN = 60.0
BOTTOM_MARGIN = 54.0


@dataclass(frozen=True)
class Paper:
    width: float
    height: float

    @classmethod
    def of(cls, layout: Layout) -> "Paper":
        return cls(*(A4 if layout.paper == "a4" else LETTER))

    @property
    def side_margin(self) -> float:
        return (self.width - TEXT_WIDTH) / 2

    @property
    def text_height(self) -> float:
        return self.height - TOP_MARGIN - BOTTOM_MARGIN


def running_title(document: Document) -> TextLine:
    """The title, cut to one line."""
    first, *rest = wrap([Run(document.title)], TEXT_WIDTH / NOTE_SIZE - 2)
    return [*first, Run(" …")] if rest else first


def contents_indent(document: Document) -> float:
    """Where titles start in the contents, after the widest label."""
    return min((max(map(ems, document.labels().values()), default=0) + 1) * CONTENTS_SIZE, TEXT_WIDTH / 2)
