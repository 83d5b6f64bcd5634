"""Do the raters agree with each other? This needs no reference standard."""

from clineval.questions import Question, Section, Step
from clineval.questions.agreement import analysis, report

QUESTION = Question(
    analyses={Step.ESTIMATE: [analysis.request_agreement]},
    sections=[
        Section(
            "agreement",
            report.build_agreement_section,
            exhibits=["agreement", "pairwise-agreement", "agreement-map", "class-agreement"],
            opening=report.describe_main_results,
        )
    ],
    findings=[report.describe_agreement],
    methods={"Agreement.": report.describe_agreement_methods},
)
