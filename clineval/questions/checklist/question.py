"""Which items of the reporting guidelines does the appendix answer?"""

from clineval.questions import Question, Section
from clineval.questions.checklist.report import build_checklist_section

QUESTION = Question(
    sections=[Section("checklist", build_checklist_section, exhibits=["checklist"], on_console=False)],
)
