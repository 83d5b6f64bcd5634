"""Is one model better than another, on the cases that both had?"""

from clineval.questions import Question, Section, Step
from clineval.questions.models import analysis, report

QUESTION = Question(
    analyses={Step.ESTIMATE: [analysis.compare_models]},
    sections=[
        Section(
            "models",
            report.build_models_section,
            exhibits=["models", "model-differences", "model-discordance", "model-forest"],
            opening=report.describe_comparisons,
        )
    ],
    findings=[report.describe_models],
)
