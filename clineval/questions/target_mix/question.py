"""What would the results be under the class mix where the model will be used?"""

from clineval.questions import Question, Section, Step
from clineval.questions.target_mix.analysis import build_target_view, effect_of_the_mix, lacking_classes
from clineval.questions.target_mix.report import (
    build_target_mix_section,
    describe_target_mix,
    describe_target_mix_methods,
)

QUESTION = Question(
    analyses={Step.ESTIMATE: [lacking_classes, effect_of_the_mix]},
    views=["target"],
    build_views=build_target_view,
    sections=[Section("target_mix", build_target_mix_section, exhibits=["target-mix", "class-target-mix"])],
    findings=[describe_target_mix],
    methods={"Further analyses.": describe_target_mix_methods},
)
