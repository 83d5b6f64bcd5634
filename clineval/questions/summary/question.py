"""What did the study find? The first page, the contents and the further findings."""

from clineval.questions import Question, Section
from clineval.questions.summary import report, report_findings
from clineval.report.descriptions import describe_withheld_cohorts

QUESTION = Question(
    sections=[
        Section("summary", report.build_summary_section, exhibits=["headline", "overview"], on_console=False),
        Section("contents", report.build_contents_section, on_console=False),
        Section("findings", report_findings.build_findings_section, on_console=False),
    ],
    findings=[describe_withheld_cohorts],
)
