"""How often is each rater right, overall and class by class?"""

from clineval.questions import Question, Section, Step
from clineval.questions.performance.analysis import each_rater, matrices
from clineval.questions.performance.analysis_classes import against_guessing, small_and_missed_classes
from clineval.questions.performance.report import build_calls_section, describe_accuracy_methods
from clineval.questions.performance.report_findings import about_calls

QUESTION = Question(
    analyses={
        Step.SCORE: [matrices, each_rater],
        Step.CONCLUDE: [against_guessing, small_and_missed_classes],
    },
    sections=[
        Section(
            "calls",
            build_calls_section,
            exhibits=[
                "overall-calls",
                "confusion",
                "confusion-counts",
                "class-calls",
                "class-forest",
                "class-counts",
                "class-further-calls",
                "confusions",
            ],
        )
    ],
    findings=[about_calls],
    methods={"Accuracy.": describe_accuracy_methods},
)
