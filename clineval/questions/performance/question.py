"""How often is each rater right, overall and class by class?"""

from clineval.questions import Question, Section, Step
from clineval.questions.performance import analysis, report, report_findings

QUESTION = Question(
    analyses={
        Step.SCORE: [analysis.count_confusions, analysis.score_each_rater],
        Step.CONCLUDE: [analysis.compare_with_guessing, analysis.find_small_and_missed_classes],
    },
    sections=[
        Section(
            "calls",
            report.build_calls_section,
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
            opening=report_findings.describe_main_results,
        )
    ],
    findings=[report_findings.describe_performance],
    methods={"Accuracy.": report.describe_accuracy_methods},
)
