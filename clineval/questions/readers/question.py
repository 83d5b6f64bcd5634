"""How good are the readers, alone and with aid, and how does the model compare with them?

| What a reader study gets | Computed in | Shown by |
|---|---|---|
| Each reader, the average reader, the model against them, non-inferiority | `analysis` | `report` |
| The effect of aid, groups of readers, reading times | `analysis_aid` | `report_aid` |
| Confidence, differentials, working together, shared errors | `analysis_case_level` | `report_case_level` |
| A check that the reference was not made from the reads | `analysis_incorporation` | `report_findings` |

`report` also puts the sections together, and `report_methods` has the methods text. `report_findings` has
the main findings, and whatever else the summary and the main text need. Agreement is a question of its own.
"""

from clineval.questions import Question, Section, Step
from clineval.questions.readers import (
    analysis,
    analysis_aid,
    analysis_case_level,
    analysis_incorporation,
    report,
    report_aid,
    report_case_level,
    report_findings,
    report_methods,
)

QUESTION = Question(
    analyses={
        Step.SCORE: [analysis.score_average_readers],
        Step.SCORE_SUBSETS: [analysis.score_models_on_cases_read],
        Step.ESTIMATE: [
            analysis.compare_models_with_readers,
            analysis_aid.compare_aided_with_unaided,
            analysis_aid.compare_aid_by_model_call,
            analysis_aid.compare_confidence_with_aid,
            analysis_aid.compare_reader_groups,
            analysis_case_level.request_accuracy_by_confidence,
            analysis_aid.request_reading_times,
            analysis_case_level.compare_differentials,
            analysis_case_level.request_teamwork,
            analysis_case_level.compare_errors,
            analysis_incorporation.find_incorporation_bias,
        ],
    },
    unguarded_views=["read", "with_readers", "both_ways", "model_right", "model_wrong", "model_no_call"],
    finish=analysis.judge_non_inferiority,
    sections=[
        Section(
            "readers",
            report.build_readers_section,
            exhibits=[
                "readers",
                "reader-forest",
                "model-readers",
                "model-readers-forest",
                "model-each-reader",
                "reader-roc",
                "sensitivity-map",
                "reader-groups",
                "reader-confidence",
                "reader-lists",
                "aid",
                "aid-by-model",
                "reading-time",
                "working-together",
                "own-confusions",
            ],
            opening=report_findings.describe_main_results,
        ),
        Section(
            "reader_matrices",
            report.build_reader_matrices_section,
            exhibits=["confusion", "confusion-counts", "confusion-of-each"],
        ),
    ],
    findings=[
        report_findings.describe_model_against_readers,
        report_findings.describe_aid,
        report_findings.describe_margin,
        report_aid.describe_aid_from_wrong_model,
        report_aid.describe_reader_groups,
        report_case_level.describe_differing_errors,
    ],
    methods={
        "Readers.": report_methods.describe_panel_methods,
        "Unpublished methods.": report_methods.list_unpublished_parts,
    },
)
