"""Do a model's probabilities tell the classes apart, and are they calibrated?"""

from clineval.questions import Question, Section, Step
from clineval.questions.probabilities import analysis, report, report_findings

QUESTION = Question(
    analyses={
        Step.CONCLUDE: [
            analysis.find_probability_faults,
            analysis.find_class_to_watch,
            analysis.compute_curves,
        ]
    },
    sections=[
        Section(
            "probabilities",
            report.build_probabilities_section,
            exhibits=[
                "overall-probabilities",
                "roc",
                "class-probabilities",
                "precision-recall",
                "calibration",
                "class-calibration",
                "top-call",
                "confidence-histograms",
            ],
            opening=report_findings.describe_main_results,
        )
    ],
    findings=[report_findings.describe_probabilities],
    methods={
        "Probabilities.": report.describe_probability_methods,
        "Unpublished methods.": report.list_unpublished_parts,
    },
)
