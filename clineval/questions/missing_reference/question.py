"""How do the cases with no reference diagnosis differ, and what accuracy do they allow?"""

from clineval.questions import Question, Section, Step
from clineval.questions.missing_reference import analysis, report

QUESTION = Question(
    analyses={Step.ESTIMATE: [analysis.assess_unscored_cases]},
    # These go by an outcome. A view of cases that are chosen in any other way belongs in `views`.
    unguarded_views=["scored", "no_reference", "unknown", "worst_case", "best_case"],
    sections=[
        Section(
            "missing_reference",
            report.build_missing_reference_section,
            exhibits=["accuracy-bounds", "unscored", "unscored-calls"],
        )
    ],
    findings=[report.describe_missing_reference],
)
