"""How were the results computed, and how can they be reproduced?"""

from clineval.questions import Question, Section
from clineval.questions.methods import report, report_intervals

QUESTION = Question(
    sections=[
        Section("methods", report.build_methods_section, on_console=False),
        Section("definitions", report.build_definitions_section, exhibits=["definitions"], on_console=False),
        Section("reproducibility", report.build_reproducibility_section, ["options"], on_console=False),
    ],
    methods={
        "Cases.": report.describe_case_methods,
        "Cross-validation.": report.describe_cross_validation_methods,
        "Confidence intervals.": report_intervals.describe_interval_methods,
        "Comparisons.": report_intervals.describe_comparison_methods,
        "Unpublished methods.": report_intervals.list_unpublished_parts,
    },
)
