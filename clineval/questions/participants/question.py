"""Who was studied, and who was left out?"""

from clineval.questions import Question, Section, Step
from clineval.questions.participants.analysis import characteristics
from clineval.questions.participants.report import about_input, build_participants_section

QUESTION = Question(
    analyses={Step.SCORE: [characteristics]},
    sections=[
        Section(
            "participants", build_participants_section, exhibits=["flow", "characteristics"], on_console=False
        )
    ],
    findings=[about_input],
)
