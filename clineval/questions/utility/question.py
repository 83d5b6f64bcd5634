"""What would acting on a model bring, in net benefit, workload and cost?"""

from clineval.questions import Question, Section
from clineval.questions.utility.analysis import build_least_cost_view
from clineval.questions.utility.report import build_utility_section, describe_utility_methods

QUESTION = Question(
    views=["least_cost"],
    build_views=build_least_cost_view,
    sections=[Section("utility", build_utility_section, exhibits=["decision", "workload", "costs"])],
    methods={"Utility.": describe_utility_methods},
)
