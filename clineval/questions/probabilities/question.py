"""Do a model's probabilities tell the classes apart, and are they calibrated?"""

from clineval.questions import Question, Section, Step
from clineval.questions.probabilities.analysis import class_to_watch, faults_of_probabilities
from clineval.questions.probabilities.analysis_curves import curves
from clineval.questions.probabilities.report import build_probabilities_section, describe_probability_methods
from clineval.questions.probabilities.report_findings import about_probabilities

QUESTION = Question(
    analyses={Step.CONCLUDE: [faults_of_probabilities, class_to_watch, curves]},
    sections=[
        Section(
            "probabilities",
            build_probabilities_section,
            exhibits=[
                "overall-probabilities",
                "roc",
                "class-probabilities",
                "precision-recall",
                "calibration",
                "class-calibration",
                "top-call",
            ],
        )
    ],
    findings=[about_probabilities],
    methods={"Probabilities.": describe_probability_methods},
)
