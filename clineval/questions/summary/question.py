"""What did the study find? The first page, the contents and the further findings."""

from clineval.questions import Question, Section
from clineval.questions.summary.report import build_summary_section
from clineval.questions.summary.report_contents import build_contents_section
from clineval.questions.summary.report_findings import build_findings_section
from clineval.report.withheld import about_withheld_cohorts

QUESTION = Question(
    sections=[
        Section("summary", build_summary_section, exhibits=["headline", "overview"], on_console=False),
        Section("contents", build_contents_section, on_console=False),
        Section("findings", build_findings_section, on_console=False),
    ],
    findings=[about_withheld_cohorts],
)
