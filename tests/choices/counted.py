"""Tables with exact counts, and the parts of a report that they lead to."""

import pandas as pd

import clineval
from clineval.report.blocks import Figure, ReportTable
from clineval.report.report import Report
from clineval.report.sections import build_section
from tests.document.spelled import findings
from tests.verdict.reviews import stack

THREE = "truth p_lung p_colon p_ovary"
LUNG, COLON, OVARY = (0.9, 0.06, 0.04), (0.06, 0.9, 0.04), (0.06, 0.04, 0.9)
ALL_RIGHT = ((40, "lung", *LUNG), (20, "colon", *COLON), (10, "ovary", *OVARY))


def counted(columns, *kinds):
    """Each kind of case is its number of rows, and then its value in each column."""
    return pd.DataFrame([values for count, *values in kinds for _ in range(count)], columns=columns.split())


def scored(table, **options):
    usual = {"truth": "truth", "replicates": 20, "metrics": ["accuracy"]}
    usual |= {name: name for name in ("cohort", "rater", "run", "case", "patient") if name in table}
    return clineval.evaluate(table, **usual | options)


def finding(result, topic):
    """What the findings say on one topic, or None."""
    return findings(Report.from_results(result._results)).get(topic)


def exhibits(result, section):
    """One section's tables and figures, as lists by their anchors."""
    found = {}
    for block in build_section(section, Report.from_results(result._results)):
        if isinstance(block, ReportTable | Figure):
            found.setdefault(block.anchor, []).append(block)
    return found


def by_rater(**tables):
    """One long table of several models. Rows with the same index are the same case."""
    return stack("rater", **{name: table.assign(case=table.index) for name, table in tables.items()})


def with_two_runs(table):
    return pd.concat([table.assign(run=1), table.assign(run=2)])
