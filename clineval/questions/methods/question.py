"""How were the results computed, and how can they be reproduced?"""

from clineval.questions import Question, Section
from clineval.questions.methods.report import build_methods_section, describe_cases, describe_cross_validation
from clineval.questions.methods.report_definitions import build_definitions_section
from clineval.questions.methods.report_intervals import of_differences, sentences
from clineval.questions.methods.report_reproducibility import build_reproducibility_section

QUESTION = Question(
    sections=[
        Section("methods", build_methods_section, on_console=False),
        Section("definitions", build_definitions_section, exhibits=["definitions"], on_console=False),
        Section("reproducibility", build_reproducibility_section, exhibits=["options"], on_console=False),
    ],
    methods={
        "Cases.": describe_cases,
        "Cross-validation.": describe_cross_validation,
        "Confidence intervals.": sentences,
        "Comparisons.": of_differences,
    },
)
