"""How do the cases with no reference diagnosis differ, and what accuracy do they allow?"""

from clineval.questions import Question, Section, Step
from clineval.questions.missing_reference.analysis import unscored_cases
from clineval.questions.missing_reference.report import (
    build_missing_reference_section,
    describe_missing_reference,
)

QUESTION = Question(
    analyses={Step.ESTIMATE: [unscored_cases]},
    views=["scored", "no_reference", "unknown", "worst_case", "best_case"],
    sections=[
        Section(
            "missing_reference",
            build_missing_reference_section,
            exhibits=["accuracy-bounds", "unscored", "unscored-calls"],
        )
    ],
    findings=[describe_missing_reference],
)
