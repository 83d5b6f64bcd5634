"""How often is the family right, where related classes are taken as one?"""

from clineval.questions import Question, Section
from clineval.questions.families.analysis import build_family_views
from clineval.questions.families.report import build_families_section, describe_family_methods

QUESTION = Question(
    build_views=build_family_views,
    sections=[
        Section("families", build_families_section, exhibits=["families", "each-family", "family-confusion"])
    ],
    methods={"Further analyses.": describe_family_methods},
)
