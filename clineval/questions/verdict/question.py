"""Does the model meet its pass marks, on evidence that allows a go?"""

from clineval.questions import Question, Section, Step
from clineval.questions.verdict.analysis import decide
from clineval.questions.verdict.analysis_changes import since_earlier
from clineval.questions.verdict.report import build_verdict_section
from clineval.questions.verdict.report_findings import describe_pass_mark_methods, describe_pass_marks
from clineval.questions.verdict.report_marks import build_judgements_section
from clineval.questions.verdict.report_review import build_review_section

QUESTION = Question(
    analyses={Step.DECIDE: [decide, since_earlier]},
    sections=[
        Section("verdict", build_verdict_section, exhibits=["checks", "marks", "headline", "changes"]),
        Section("review", build_review_section, exhibits=["abstention-curve", "pass-marks", "classes"]),
        Section("judgements", build_judgements_section, exhibits=["claims", "checks", "pass-marks"]),
    ],
    findings=[describe_pass_marks],
    methods={"Further analyses.": describe_pass_mark_methods},
)
