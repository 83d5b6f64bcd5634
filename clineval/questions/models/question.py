"""Is one model better than another, on the cases that both had?"""

from clineval.questions import Question, Section, Step
from clineval.questions.models.analysis import rater_against_rater
from clineval.questions.models.report import build_models_section, describe_models

QUESTION = Question(
    analyses={Step.ESTIMATE: [rater_against_rater]},
    sections=[
        Section(
            "models",
            build_models_section,
            exhibits=["models", "model-differences", "model-discordance", "model-forest"],
        )
    ],
    findings=[describe_models],
)
