"""The findings in words. The analyses made every test and count; these modules only tell them."""

from clineval.document.findings.choices import about_choices
from clineval.document.findings.classes import about_calls
from clineval.document.findings.groups import about_groups
from clineval.document.findings.probabilities import about_probabilities
from clineval.document.findings.raters import about_raters
from clineval.document.findings.readers import about_readers
from clineval.document.findings.referrals import about_referrals
from clineval.document.findings.runs import about_runs
from clineval.document.findings.statement import Statement
from clineval.document.findings.verdicts import about_input, about_verdicts
from clineval.document.findings.withheld import about_withheld_cohorts
from clineval.document.report import Report


def statements(report: Report) -> list[Statement]:
    """The weightiest first. Each covers all the classes, models and cohorts to which it applies."""
    topics = (
        about_verdicts,
        about_input,
        about_choices,
        about_referrals,
        about_withheld_cohorts,
        about_calls,
        about_probabilities,
        about_raters,
        about_readers,
        about_runs,
        about_groups,
    )
    told = [statement for about in topics for statement in about(report) if statement.sentences]
    return sorted(told, key=lambda statement: -statement.weight)
