"""Tables with exact counts, and quick reviews of them."""

import numpy as np
import pandas as pd

import clineval
from clineval.questions.verdict.results import Decision
from clineval.report.report import Report
from clineval.report.sections import build_section

COUNTS, MISSING, RUNS = (
    "Every eligible case counts",
    "Holds if missing diagnoses are errors",
    "Holds for each run",
)


def scored(size, errors=0, first=0, **columns):
    """Cases of a and b in turn, of which the first `errors` are called wrongly."""
    truth = np.resize(["a", "b"], size)
    predicted = np.where(np.arange(size) < errors, np.resize(["b", "a"], size), truth)
    return pd.DataFrame({"case": first + np.arange(size), "truth": truth, "predicted": predicted, **columns})


def counted(*rows, columns=("truth", "predicted")):
    """Each row is a number of cases, followed by their values."""
    table = pd.DataFrame([values for count, *values in rows for _ in range(count)], columns=columns)
    return table.assign(case=range(len(table)))


def join(*tables):
    return pd.concat(tables, ignore_index=True)


def evaluate(table=None, marks=None, **options):
    quick = {"replicates": 20, "metrics": ["accuracy"], "formats": [], "pass_marks": marks or {}}
    return clineval.evaluate(table, **quick | options)


def doubts(result):
    return [concern.doubt.key for concern in result._results.get_output(Decision).concerns]


def missed(result):
    """The estimates of the one concern's worst cases."""
    (concern,) = result._results.get_output(Decision).concerns
    return [miss.mark.actual.estimate for miss in concern.misses]


def blocks(result, section):
    return list(build_section(section, Report.from_results(result._results)))


def titled(result, section, title):
    return next(block for block in blocks(result, section) if getattr(block, "title", "") == title)


def paragraph(result, lead):
    """The text of the paragraph on the first page that starts with these words; empty if there is none."""
    return next((block.text for block in blocks(result, "verdict") if getattr(block, "lead", "") == lead), "")
