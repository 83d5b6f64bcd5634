"""Does the model meet its pass marks, on evidence that allows a go?

Each note, exclusion and kind of finding declares its consequence where it is raised (results/doubts.py).
analysis.py judges the marks and gathers the doubts. analysis_stress.py judges the marks again for each run,
and in the worst cases that analysis_worst_cases.py builds. They make the one `Decision` that every output
follows.
"""

from clineval.questions import Question, Section, Step
from clineval.questions.verdict import analysis, analysis_changes, report

QUESTION = Question(
    analyses={Step.DECIDE: [analysis.decide, analysis_changes.compare_with_earlier]},
    sections=[
        Section("verdict", report.build_verdict_section, exhibits=["checks", "marks", "headline", "changes"]),
        Section(
            "review", report.build_review_section, exhibits=["abstention-curve", "pass-marks", "classes"]
        ),
        Section("judgements", report.build_judgements_section, exhibits=["claims", "checks", "pass-marks"]),
    ],
    findings=[report.describe_pass_marks],
    methods={"Further analyses.": report.describe_pass_mark_methods},
)
