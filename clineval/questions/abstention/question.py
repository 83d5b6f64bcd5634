"""What does a rater gain by leaving some cases unanswered?"""

from clineval.questions import Question, Section, Step
from clineval.questions.abstention import analysis, report

QUESTION = Question(
    analyses={Step.SCORE_SUBSETS: [analysis.score_answered_cases]},
    unguarded_views=["answered"],
    sections=[
        Section(
            "abstention",
            report.build_abstention_section,
            exhibits=["abstention", "abstention-curve", "class-cut-offs", "class-abstention"],
            opening=report.describe_main_results,
        )
    ],
    findings=[report.describe_abstention],
)
