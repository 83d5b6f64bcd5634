"""The findings in words. The analyses made every test and count; the report side only tells them."""

from clineval.questions import load_questions
from clineval.report.report import Report
from clineval.report.statement import Statement


def statements(report: Report) -> list[Statement]:
    """Return what every question has to say, the most important first.

    Each statement covers all the classes, models and cohorts to which it applies.
    """
    collected = [
        statement
        for question in load_questions()
        for describe in question.findings
        for statement in describe(report)
        if statement.sentences
    ]
    return sorted(collected, key=lambda statement: statement.priority)
