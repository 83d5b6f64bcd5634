"""Who was studied, and who was left out?"""

from clineval.questions import Question, Section, Step
from clineval.questions.participants import analysis, report, report_sample

QUESTION = Question(
    analyses={Step.SCORE: [analysis.count_characteristics]},
    sections=[
        Section(
            "participants",
            report.build_participants_section,
            exhibits=["flow", "characteristics"],
            on_console=False,
            opening=report_sample.describe_sample,
        )
    ],
    findings=[report.describe_input_problems],
)
