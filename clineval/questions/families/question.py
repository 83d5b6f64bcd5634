"""How often is the family right, where related classes are taken as one?"""

from clineval.questions import Question, Section
from clineval.questions.families import analysis, report

QUESTION = Question(
    build_views=analysis.build_family_views,
    sections=[
        Section(
            "families",
            report.build_families_section,
            exhibits=["families", "each-family", "family-confusion"],
            opening=report.describe_main_results,
        )
    ],
    methods={"Further analyses.": report.describe_family_methods},
)
