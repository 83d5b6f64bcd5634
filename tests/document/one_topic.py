"""From a small table to what is said of it on one topic, or in one section."""

from clineval.api import pipeline
from clineval.report.blocks import Figure, Paragraph, ReportTable
from clineval.report.findings import collect_statements
from clineval.report.report import Report
from clineval.report.sections import build_section
from tests.printed import drawn


def analysed(table, **options):
    return pipeline.run(table, {"replicates": 20, "metrics": ["accuracy"]} | options)[0]


def plain(text):
    return " ".join(text.split())


def finding(results, topic):
    """The text of the finding on a topic, or "" if there is none."""
    report = Report.from_results(results)
    return plain(" ".join(each.render(report) for each in collect_statements(report) if each.topic == topic))


def exhibits(results, section):
    """A section's tables and figures, by their anchors."""
    blocks = build_section(section, Report.from_results(results))
    return {block.anchor: block for block in blocks if isinstance(block, ReportTable | Figure)}


def paragraphs(results, section):
    blocks = build_section(section, Report.from_results(results))
    return plain(" ".join(block.text for block in blocks if isinstance(block, Paragraph)))


def labels(figure):
    """A figure's lines of text, in the order in which they were drawn."""
    return drawn.labels(figure.chart)


def calls(truth, wrong=()):
    """Calls of the classes a and b that are right but at these places."""
    wrong = set(wrong)
    return [{"a": "b", "b": "a"}[label] if at in wrong else label for at, label in enumerate(truth)]
