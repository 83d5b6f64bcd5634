"""What a paper's main text needs: methods and results, two tables, and lettered figures with legends."""

from dataclasses import dataclass, replace

from clineval.document.blocks import Block, Document, Heading, Layout
from clineval.document.figures.drawing import Drawing
from clineval.document.manuscript.citing import Citing
from clineval.document.manuscript.figures import main_figures, sought_class
from clineval.document.manuscript.methods import methods
from clineval.document.manuscript.results import results
from clineval.document.report import Report, headed
from clineval.document.sections.participants import characteristics
from clineval.document.sections.summary import headline_table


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
        replace(document, blocks=report.nouns.throughout(blocks)),
        {each.wide.anchor: each.narrow for each in figures},
    )
