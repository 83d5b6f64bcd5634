"""What a paper's main text needs: methods and results, two tables, and lettered figures with legends."""

from dataclasses import dataclass, replace

from clineval.questions.participants.report import characteristics
from clineval.questions.summary.report import headline_table
from clineval.report.blocks import Block, Document, Heading, Layout
from clineval.report.figures.drawing import Drawing
from clineval.report.manuscript.citing import Citing
from clineval.report.manuscript.figures import main_figures, sought_class
from clineval.report.manuscript.methods import methods
from clineval.report.manuscript.results import results
from clineval.report.report import Report, headed


@dataclass(frozen=True)
class Manuscript:
    document: Document  # with the figures at the width of two columns
    narrow: dict[str, Drawing]  # the same figures at the width of one, by anchor


def build_manuscript(report: Report, appendix: Document) -> Manuscript:
    figures = list(main_figures(report))
    title = "Main results" if report.results.has_reference else "Agreement among the readers"
    tables = [
        replace(characteristics(report), anchor="table-1"),
        *(
            replace(each, title=title, numbered=True)
            for each in headline_table(report, sought=sought_class(report))
        ),
    ]
    exhibits: list[Block] = [
        *headed("Tables", tables, new_page=True),
        *headed("Figures", (each.wide for each in figures), new_page=True),
    ]
    document = Document(
        report.title, "For the main text", exhibits, Layout(report.results.options.paper, prefix="")
    )
    labels = document.labels()
    panels = {
        name: labels[each.wide.anchor] + letter for each in figures for name, letter in each.letters.items()
    }
    cite = Citing(labels | panels, appendix, report.results.with_role("model"))
    paragraphs, references = methods(report)
    blocks = [
        Heading("Methods"),
        *paragraphs,
        *headed("Results", results(report, cite)),
        *references,
        *exhibits,
    ]
    return Manuscript(
        replace(document, blocks=blocks),
        {each.wide.anchor: each.narrow for each in figures},
    )
