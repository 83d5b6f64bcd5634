"""What do recalibration, and corrections for class imbalance, do to a model's probabilities?"""

from clineval.questions import Question, Section
from clineval.questions.recalibration.analysis import build_recalibrated_views
from clineval.questions.recalibration.report import build_recalibration_section, of_recalibration
from clineval.questions.recalibration.report_rebalancing import build_rebalancing_section

QUESTION = Question(
    views=["recalibrated", "refitted"],
    build_views=build_recalibrated_views,
    sections=[
        Section(
            "recalibration",
            build_recalibration_section,
            exhibits=["recalibration", "class-recalibration", "calibration"],
        ),
        Section("rebalancing", build_rebalancing_section, exhibits=["corrections", "rebalancing"]),
    ],
    methods={"Recalibration.": of_recalibration},
)
