"""What would the results be under the class mix where the model will be used?"""

from clineval.questions import Question, Section, Step
from clineval.questions.target_mix import analysis, report

QUESTION = Question(
    analyses={Step.ESTIMATE: [analysis.find_absent_classes, analysis.request_mix_effect]},
    unguarded_views=["target"],
    build_views=analysis.build_target_view,
    sections=[
        Section(
            "target_mix",
            report.build_target_mix_section,
            exhibits=["target-mix", "class-target-mix"],
            opening=report.describe_main_results,
        )
    ],
    findings=[report.describe_target_mix],
    methods={"Further analyses.": report.describe_target_mix_methods},
)
