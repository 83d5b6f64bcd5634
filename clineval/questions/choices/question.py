"""Which model and which thresholds does the tuning cohort choose, and how do they do on new cases?

Before any analysis, `choose` is given the tuning cohort's cases alone and makes a `Lock`, which is
locked.toml key for key. With the option `locked`, inputs/lock.py reads one instead, and from there the two
ways are one: analysis_applying.py turns a rater into the rater under the lock, and analysis.py asks the
usual measures of it.
"""

from clineval.questions import Question, Section, Step
from clineval.questions.choices import (
    analysis,
    analysis_tuning,
    report,
    report_findings,
    report_methods,
    report_selection,
)

QUESTION = Question(
    analyses={Step.ESTIMATE: [analysis.get_selection_results, analysis.request_locked_results]},
    unguarded_views=["candidates", "bias_corrected", "locked", "locked_all", "locked_any"],
    choose=analysis_tuning.choose,
    sections=[
        Section("selection", report_selection.build_selection_section, exhibits=["ranking", "winner"]),
        Section(
            "choices",
            report.build_choices_section,
            exhibits=[
                "cut-offs",
                "aims-not-shown",
                "family-answers",
                "differentials",
                "model-differentials",
                "class-differentials",
                "pairs",
                "class-thresholds",
            ],
            opening=report_findings.describe_main_results,
        ),
    ],
    findings=[report_findings.describe_choices, report_selection.describe_selection],
    methods={
        "Comparisons.": report_selection.describe_selection_methods,
        "Choices.": report_methods.describe_choice_methods,
        "Unpublished methods.": report_selection.list_unpublished_parts,
    },
)
