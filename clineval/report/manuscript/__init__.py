"""What a paper's main text needs: methods and results, two tables, and lettered figures with legends."""

from dataclasses import dataclass, replace

from clineval.questions.participants.report import build_characteristics_table
from clineval.questions.summary.report import build_headline_table
from clineval.report.blocks import Block, Document, Heading, PageSetup, Paragraph, References
from clineval.report.figures.layout import AnyChart
from clineval.report.manuscript.cross_references import CrossReferences
from clineval.report.manuscript.figures import draw_main_figures
from clineval.report.manuscript.methods import write_methods
from clineval.report.manuscript.results import build_result_paragraphs
from clineval.report.references import Citations
from clineval.report.report import Report, add_heading


@dataclass(frozen=True)
class Manuscript:
    """The main text, with each figure at two widths."""

    document: Document  # with the figures at the width of two columns
    charts: dict[str, AnyChart]  # those, and the same at the width of one column, by the stems of their files


def build_manuscript(report: Report, appendix: Document) -> Manuscript:
    """Return the main text, which cites its own tables and figures and those of the appendix."""
    figures = draw_main_figures(report)
    title = "Main results" if report.results.has_reference else report.words("Agreement among the $readers")
    tables = [replace(build_characteristics_table(report), anchor="table-1")]
    for table in build_headline_table(report, positive_class=report.positive_class):
        tables.append(replace(table, title=title, numbered=True))
    exhibits = [
        *add_heading("Tables", tables, new_page=True),
        *add_heading("Figures", [figure.wide for figure in figures], new_page=True),
    ]
    layout = PageSetup(report.results.options.paper, prefix="")
    document = Document(report.title, "For the main text", exhibits, layout)
    labels = document.number_exhibits()
    charts: dict[str, AnyChart] = {}
    for figure in figures:
        label = labels[figure.wide.anchor]
        stem = str(label).replace(" ", "_")
        charts |= {stem: figure.wide.chart, f"{stem}_one_column": figure.narrow}
        labels |= {name: replace(label, panel=letter) for name, letter in figure.letters.items()}
    references = CrossReferences(labels, appendix, report.results.list_raters("model"))

    cite = Citations()
    blocks: list[Block] = [
        Heading("Methods"),
        Paragraph(write_methods(report, cite, references), lead="Statistical analysis."),
        *add_heading("Results", build_result_paragraphs(report, references)),
    ]
    if cite.works:
        blocks += [Heading("References"), References(cite.works, numbered=True, kind="small")]
    return Manuscript(replace(document, blocks=blocks + exhibits), charts)
