"""Do the results differ between cohorts, or between subgroups?"""

from clineval.questions import Question, Section, Step
from clineval.questions.groups.analysis import between_cohorts, between_subgroups
from clineval.questions.groups.report_cohorts import build_cohorts_section
from clineval.questions.groups.report_findings import about_groups
from clineval.questions.groups.report_subgroups import build_subgroups_section
from clineval.questions.groups.report_tests import describe_group_methods

QUESTION = Question(
    analyses={Step.ESTIMATE: [between_subgroups, between_cohorts]},
    sections=[
        Section("cohorts", build_cohorts_section, exhibits=["cohorts", "cohort-differences"]),
        Section(
            "subgroups",
            build_subgroups_section,
            exhibits=["subgroups", "subgroup-forest", "subgroup-differences"],
        ),
    ],
    findings=[about_groups],
    methods={"Further analyses.": describe_group_methods},
)
