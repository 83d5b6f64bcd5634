"""Studies so small that each column is spelled out, a letter for each case, and a way to read them."""

import pandas as pd

from clineval.api import pipeline
from clineval.questions.probabilities.analysis import add_deferred_curves
from clineval.report.blocks import Figure, Heading, Paragraph, ReportTable
from clineval.report.findings import collect_statements
from clineval.report.report import Report
from clineval.report.sections import build_printed_section
from tests.printed import drawn

CALLS = ["accuracy", "balanced_accuracy", "sensitivity", "no_information_rate"]


def spelled(**columns):
    """A table. In a column that is given as one text, spaces are for the eye and "-" is a blank."""

    def read(column):
        if isinstance(column, str):
            return [None if letter == "-" else letter for letter in column.replace(" ", "")]
        return column

    return pd.DataFrame({name: read(column) for name, column in columns.items()})


def with_probabilities(table, calls, prefix="p_", top=0.8):
    """The table with probabilities that give `top` to each call, and share the rest among the others."""
    classes, called = sorted(set(table["truth"])), pd.Series(list(calls.replace(" ", "")))
    top = pd.Series(top, index=called.index)
    rest = (1 - top) / (len(classes) - 1)
    return table.assign(**{prefix + name: top.where(called == name, rest) for name in classes})


def report_of(table, **options):
    options = {"replicates": 20, "metrics": CALLS} | options
    return Report.from_results(add_deferred_curves(*pipeline.run(table, options)))


def blocks_in(report, section, kind=object):
    return [block for block in build_printed_section(section, report) if isinstance(block, kind)]


def text_in(report, section):
    return " ".join(block.text for block in blocks_in(report, section, Paragraph))


def findings(report):
    """The text of each finding, by its topic."""
    return {each.topic: each.render(report) for each in collect_statements(report)}


def headings_in(report, section):
    return [block.text for block in blocks_in(report, section, Heading)]


def exhibits_in(report, section):
    return [block.anchor for block in blocks_in(report, section, ReportTable | Figure)]


def labels_of(chart):
    """The texts of a chart, from the top down and then from the left."""
    return [
        text
        for text, _, _ in sorted(
            drawn.texts(drawn.to_figure(chart)), key=lambda text: (-round(text[2], 1), text[1])
        )
    ]
