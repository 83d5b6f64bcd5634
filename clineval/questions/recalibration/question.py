"""What do recalibration, and corrections for class imbalance, do to a model's probabilities?"""

from clineval.questions import Question, Section
from clineval.questions.recalibration import analysis, report

QUESTION = Question(
    unguarded_views=["recalibrated", "refitted"],
    build_views=analysis.build_recalibrated_views,
    sections=[
        Section(
            "recalibration",
            report.build_recalibration_section,
            exhibits=["recalibration", "class-recalibration", "calibration"],
            opening=report.describe_recalibration,
        ),
        Section(
            "rebalancing",
            report.build_rebalancing_section,
            exhibits=["corrections", "rebalancing"],
            opening=report.describe_rebalancing,
        ),
    ],
    methods={"Recalibration.": report.describe_recalibration_methods},
)
