"""Which model and which thresholds does the tuning cohort choose, and how do they do on new cases?"""

from clineval.questions import Question, Section, Step
from clineval.questions.choices.analysis import under_the_choices, winner
from clineval.questions.choices.analysis_tuning import choose
from clineval.questions.choices.report import build_choices_section
from clineval.questions.choices.report_findings import about_choices
from clineval.questions.choices.report_methods import of_choices
from clineval.questions.choices.report_selection import (
    build_selection_section,
    describe_selection,
    describe_selection_methods,
)

QUESTION = Question(
    analyses={Step.ESTIMATE: [winner, under_the_choices]},
    views=["candidates", "bias_corrected", "locked", "locked_all", "locked_any"],
    choose=choose,
    sections=[
        Section("selection", build_selection_section, exhibits=["ranking", "winner"]),
        Section(
            "choices",
            build_choices_section,
            exhibits=[
                "cut-offs",
                "aims-not-shown",
                "family-answers",
                "differentials",
                "model-differentials",
                "class-differentials",
                "pairs",
                "class-thresholds",
            ],
        ),
    ],
    findings=[about_choices, describe_selection],
    methods={"Comparisons.": describe_selection_methods, "Choices.": of_choices},
)
