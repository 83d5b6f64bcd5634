"""Build the whole document in the order that a template gives, or any one of its figures by itself."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from clineval.core.data_files import load_template
from clineval.core.errors import InputError
from clineval.core.labels import resolve_label
from clineval.core.options import Options
from clineval.questions import load_questions
from clineval.questions.checklist.report import check_checklists
from clineval.report.blocks import Block, Document, Figure, PageSetup, ReportTable
from clineval.report.figures.charts import PLOT_KINDS
from clineval.report.figures.drawing import Drawing
from clineval.report.fonts import check_font
from clineval.report.manuscript import figures as panels  # noqa: F401  It declares kinds of plot of its own.
from clineval.report.numbers import load_style
from clineval.report.report import Report
from clineval.report.sections import build_printed_section, check_template
from clineval.results.metrics import Metric, check_can_lead


def check_layout(options: Options, metrics: Iterable[Metric]) -> None:
    """Check all that the report will need, so that a slip shows before the long computation."""
    template = load_template(options.template)
    check_template(template)
    load_style(options.style)
    check_can_lead("primary_metric", options.primary_metric or template.primary_metric, metrics)
    check_checklists(options, template)
    check_font(options.font)


def build_document(report: Report) -> Document:
    """Return the appendix. For a file that may be sent, the results must have passed the privacy gate."""
    sections = report.template.section_names
    all_blocks = (block for section in sections for block in build_printed_section(section, report))
    blocks: list[Block] = []
    sheets = []
    for block in _make_anchors_unique(all_blocks):
        if isinstance(block, ReportTable) and block.in_workbook_only:
            sheets.append(block)
        else:
            blocks.append(block)
    options = report.results.options
    setup = PageSetup(
        options.paper, options.first_page, options.prefix, options.first_table, options.first_figure
    )
    return Document(report.title, report.template.subtitle, blocks, setup, report.notice, sheets)


def _make_anchors_unique(blocks: Iterable[Block]) -> Iterator[Block]:
    counts: Counter[str] = Counter()
    for block in blocks:
        if isinstance(block, ReportTable | Figure):
            counts[block.anchor] += 1
            if counts[block.anchor] > 1:
                block = replace(block, anchor=f"{block.anchor}-{counts[block.anchor]}")
        yield block


def draw_plot(
    report: Report, kind: str, rater: str | None, cohort: str | None, classes: str | Sequence[str] | None
) -> Drawing:
    """Return the figure of a kind, for any rater, cohort and classes that the user names.

    Where the report has a figure for each model or cohort, this is the first, and it says whose it is.
    """
    load_questions()  # their figures declare the kinds as they are imported
    kind = resolve_label("plot", kind, sorted(PLOT_KINDS))
    report = _narrow_report(report, rater, cohort, classes)
    draw, needs = PLOT_KINDS[kind]
    if figure := next(draw(report), None):
        return figure.drawing
    if report.results.options.metrics or rater or cohort or classes is not None:
        needs += ", and its measures for the rater, cohort and classes asked for"
    message = f"The {kind} plot is not available here: it needs {needs}."
    if all(shown.size.classes.get(label, 0) < 2 for shown in report.cohorts for label in report.classes):
        message += " A curve needs two cases of the class or more."
    raise InputError(message)


def _narrow_report(
    report: Report, rater: str | None, cohort: str | None, classes: str | Sequence[str] | None
) -> Report:
    if cohort is not None:
        cohorts = {shown.name: shown for shown in report.cohorts if shown.name}
        report = replace(report, cohorts=[cohorts[resolve_label("cohort", cohort, list(cohorts))]])
    if rater is not None:
        raters = dict.fromkeys(facts.name for known in report.results.cohorts for facts in known.raters)
        report = replace(report, rater=resolve_label("rater", rater, list(raters)))
    if classes is not None:
        typed = [classes] if isinstance(classes, str | int) else classes
        labels = dict.fromkeys(resolve_label("class", label, report.results.classes) for label in typed)
        if not labels:
            raise InputError("classes is empty. Name at least one class, or leave classes out.")
        report = replace(report, classes=list(labels))
    return report
