"""What would acting on a model bring, in net benefit, workload and cost?"""

from clineval.questions import Question, Section
from clineval.questions.utility import analysis, report

QUESTION = Question(
    unguarded_views=["least_cost"],
    build_views=analysis.build_least_cost_view,
    sections=[
        Section(
            "utility",
            report.build_utility_section,
            exhibits=["decision", "workload", "costs"],
            opening=report.describe_main_results,
        )
    ],
    methods={"Utility.": report.describe_utility_methods},
)
