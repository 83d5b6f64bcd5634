"""Do the results differ between cohorts, or between subgroups?"""

from clineval.questions import Question, Section, Step
from clineval.questions.groups import analysis, report, report_findings

QUESTION = Question(
    analyses={Step.ESTIMATE: [analysis.compare_subgroups, analysis.compare_cohorts]},
    sections=[
        Section("cohorts", report.build_cohorts_section, exhibits=["cohorts", "cohort-differences"]),
        Section(
            "subgroups",
            report.build_subgroups_section,
            exhibits=["subgroups", "subgroup-forest", "subgroup-differences"],
        ),
    ],
    findings=[report_findings.describe_groups],
    methods={
        "Further analyses.": report.describe_group_methods,
        "Unpublished methods.": report.list_unpublished_parts,
    },
)
