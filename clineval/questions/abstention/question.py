"""What does a rater gain by leaving some cases unanswered?"""

from clineval.questions import Question, Section, Step
from clineval.questions.abstention.analysis import among_the_answered
from clineval.questions.abstention.report import build_abstention_section, describe_abstention

QUESTION = Question(
    analyses={Step.SCORE_SUBSETS: [among_the_answered]},
    views=["answered"],
    sections=[
        Section(
            "abstention",
            build_abstention_section,
            exhibits=["abstention", "abstention-curve", "class-abstention"],
        )
    ],
    findings=[describe_abstention],
)
