"""Do the conclusions hold under standard published methods, in place of clineval's own intervals?

The analysis is no step of a run: `add_standard_results` is called when a report is made.
"""

from clineval.questions import Question, Section
from clineval.questions.standard_methods import report

QUESTION = Question(
    sections=[
        Section(
            "standard_methods",
            report.build_standard_section,
            exhibits=["standard-methods"],
            on_console=False,
            opening=report.describe_agreement_of_methods,
        )
    ],
    findings=[report.describe_changed_conclusions],
    methods={"Confidence intervals.": report.describe_standard_methods},
)
